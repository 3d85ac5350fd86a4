"""The first pass over the chunks: it checks them as one Index would, and samples them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz import Index
from nearz._inputs import Floats, as_floats
from nearz.dask._parcels import Parcel, take
from nearz.dask._space import Space


class Survey(NamedTuple):
    sample: Parcel  # global ids and rows
    corners: Floats  # of the mapped rows' box; none for an empty chunk
    corner_ids: NDArray[np.int64]


def survey(
    space: Space, what: str, chunk: NDArray[Any], first: int, share: float
) -> Survey | ValueError:
    """An error is returned, so that the one to be raised is the first by row and not by time."""
    try:
        rows = as_floats(chunk, what)
        if rows.dtype != space.dtype:  # Rows must be fit for their own type too.
            replace(space, dtype=rows.dtype).map(rows)
        mapped = space.map(rows := space.rows(rows))
    except ValueError as error:
        return _renumbered(error, what, lambda row: first + row)
    # Seeded, since a task that runs again after a worker is lost must give the same.
    chosen = np.random.default_rng(first).choice(len(rows), ceil(len(rows) * share), replace=False)
    corners, places = _extremes(mapped) if len(rows) else (mapped, np.empty(mapped.shape, np.intp))
    return Survey((first + chosen, *take((rows,), chosen)), corners, first + places)


def check(
    space: Space,
    points_dtype: np.dtype[Any],
    points: Sequence[Survey | ValueError],
    queries: Sequence[Survey | ValueError],
) -> None:
    """Raise what one Index would. Range errors depend only on the box, so corners stand in."""
    corners, ids = _corners(points)
    if space.metric in ("cosine", "haversine"):  # Unit vectors are always in range.
        _corners(queries)
        return
    try:
        index = Index(corners.astype(points_dtype), metric=space.metric, p=space.p, threads=1)
    except ValueError as error:
        raise _at_corner(error, "points", ids) from None
    if queries:
        corners, ids = _corners(queries)
        try:
            index.query(corners)
        except ValueError as error:
            raise _at_corner(error, "queries", ids) from None


def _extremes(mapped: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return the box around some rows as its two corners, and the row that sets each bound."""
    columns = np.ascontiguousarray(mapped.T)  # NumPy is slow down the columns of a narrow array.
    rows = np.array([columns.argmin(axis=1), columns.argmax(axis=1)])
    return np.take_along_axis(mapped, rows, axis=0), rows


def _corners(surveys: Sequence[Survey | ValueError]) -> tuple[Floats, NDArray[np.int64]]:
    sound = []
    for outcome in surveys:
        if isinstance(outcome, ValueError):
            raise outcome
        sound.append(outcome)
    corners = np.concatenate([each.corners for each in sound] or [np.empty((0, 0))])
    ids = np.concatenate([each.corner_ids for each in sound] or [np.empty((0, 0), np.int64)])
    if not len(corners):
        return corners, ids
    corners, places = _extremes(corners)
    return corners, np.take_along_axis(ids, places, axis=0)


def _at_corner(error: ValueError, what: str, ids: NDArray[np.int64]) -> ValueError:
    column = re.search(r"in column (\d+)", str(error))
    return _renumbered(error, what, lambda row: ids[row, int(column[1])]) if column else error


def _renumbered(error: ValueError, what: str, global_row: Callable[[int], int]) -> ValueError:
    return ValueError(
        re.sub(r"^\w+: row (\d+)", lambda m: f"{what}: row {global_row(int(m[1]))}", str(error))
    )
