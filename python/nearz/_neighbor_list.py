"""Neighbour lists for crystals, molecules and batches of them."""

import math
import sys
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._inputs import (
    FLOAT32,
    FLOAT64,
    INT64,
    Floats,
    Progress,
    as_floats,
    as_number,
    at_least,
    options,
    refuse_any,
    unmasked,
)


class NeighborList(NamedTuple):
    """The vector of a pair is `points[second] - points[first] + shifts @ cell`.

    Pairs are in order of first, and then nearest first. Without a cell, `shifts` is None.
    """

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    shifts: NDArray[np.int32] | None
    distances: Floats


def neighbor_list(
    points: ArrayLike,
    radius: SupportsFloat | None = None,
    *,
    k: SupportsIndex | None = None,
    cell: ArrayLike | None = None,
    periodic: ArrayLike = True,
    groups: ArrayLike | None = None,
    half: bool = False,
    threads: SupportsIndex | None = None,
    progress: Progress | None = None,
) -> NeighborList:
    """List each point's neighbours within `radius`, its `k` nearest, or its `k` nearest within it.

    The rows of `cell` are its vectors, and `periodic` has one flag for all or one for each. Every
    periodic image counts, a point's own included. `groups` has an integer from 0 for each point,
    and pairs never cross groups; `cell` and `periodic` may then have an entry for each group.
    `half=True` lists each pair once. A result that cannot fit raises MemoryError.
    """
    if radius is None and k is None:
        raise ValueError("give a radius, k, or both")
    array = as_floats(points, "points")
    if array.ndim != 2:
        raise ValueError(f"points must have shape (n, d), not {array.shape}")
    count, dims = array.shape
    cells = None if cell is None else _as_cells(cell, dims, count)
    flags: NDArray[np.bool_] | None = None if periodic is True else _as_flags(periodic, dims, count)
    if cells is None and flags is not None:
        if flags.any() and np.ndim(periodic) > 0:
            raise ValueError("periodic axes need a cell")
        flags = None
    first, second, shifts, distances = _core.neighbor_list(
        options(threads, progress, None),
        array,
        math.inf if radius is None else _as_radius(radius),
        0 if k is None else min(at_least(1, k, "k"), sys.maxsize),
        bool(half),
        None if groups is None else _as_groups(groups, count),
        cells,
        len(cells) if cells is not None and cells.ndim == 3 else 0,
        flags,
        len(flags) if flags is not None and flags.ndim == 2 else 0,
    )
    single = array.dtype == FLOAT32 and (cells is None or cells.dtype == FLOAT32)
    return NeighborList(
        np.frombuffer(first, INT64),
        np.frombuffer(second, INT64),
        None if shifts is None else np.frombuffer(shifts, np.int32).reshape(-1, dims),
        np.frombuffer(distances, FLOAT32 if single else FLOAT64),
    )


def _as_radius(radius: Any) -> float:
    if type(radius) is float:
        return radius
    if np.ndim(as_number(radius, "radius")) or isinstance(radius, str | bytes):
        raise ValueError(f"radius must be one number, not {radius!r}")
    return float(radius)


def _as_cells(cell: ArrayLike, dims: int, count: int) -> Floats:
    cells = as_floats(cell, "cell")
    if cells.ndim > 3 or cells.shape[-2:] != (dims, dims) or (count and not len(cells)):
        raise ValueError(
            f"cell must have shape ({dims}, {dims}) or (groups, {dims}, {dims}), not {cells.shape}"
            + ("; numpy.diag makes a cell from a box's lengths" if cells.shape == (dims,) else "")
        )
    return cells


def _as_flags(periodic: ArrayLike, dims: int, count: int) -> NDArray[np.bool_]:
    flags = np.asarray(unmasked(periodic, "periodic"))
    # Other numbers are refused, as they could as well be the numbers of axes or their lengths.
    if flags.dtype != np.bool_ and not (flags.dtype.kind in "iuf" and np.isin(flags, (0, 1)).all()):
        raise ValueError(f"periodic must be true or false for each vector, not {periodic!r}")
    if flags.ndim == 0:
        return np.full(dims, flags, np.bool_)
    if flags.ndim > 2 or flags.shape[-1] != dims or (count and not len(flags)):
        raise ValueError(
            f"periodic must be one flag or have shape ({dims},) or (groups, {dims}), "
            f"not {flags.shape}"
        )
    return np.ascontiguousarray(flags, np.bool_)


def _as_groups(groups: ArrayLike, count: int) -> NDArray[np.int64]:
    array = np.asarray(unmasked(groups, "groups"))
    if array.shape != (count,):
        raise ValueError(f"groups must have shape ({count},), one per point, not {array.shape}")
    if count and array.dtype.kind not in "iu":
        raise ValueError(f"groups must be integers, not {array.dtype}")
    if array.dtype == np.uint64:
        refuse_any(array > np.iinfo(INT64).max, "groups", "does not fit in int64")
    return np.require(array, INT64, ["C", "A"])
