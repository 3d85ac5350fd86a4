"""Reads arguments by scipy's conventions, which are looser than those of Index."""

import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike, NDArray

from nearz._inputs import FLOAT64, INT64, MOST_THREADS, Floats


def as_float64(values: ArrayLike) -> Floats:
    """Return a contiguous array with at least one axis: `values` itself where it is one."""
    array = np.asarray(values)
    if array.dtype is not FLOAT64 and array.dtype.kind == "c":
        raise TypeError("a k-d tree cannot take complex data")
    array = np.ascontiguousarray(array, FLOAT64)
    return array if array.flags.aligned else array.copy()


def as_data(values: ArrayLike, copy: bool) -> NDArray[Any]:
    """Leave a narrow type as it is. It is copied, as scipy's conversion to float64 would do."""
    array = np.asarray(values)
    if array.dtype.kind in "biuf" and array.itemsize <= (4 if array.dtype.kind == "f" else 1):
        return np.array(array, array.dtype.newbyteorder("="), order="C", ndmin=1)
    return as_float64(array).copy() if copy else as_float64(array)


def as_queries(x: ArrayLike, dims: int) -> tuple[Floats, tuple[int, ...]]:
    """Return the queries as one flat point or as rows, and their leading shape."""
    if type(x) is ndarray and x.dtype is FLOAT64 and x.shape == (dims,) and x.flags.carray:
        return x, ()  # This shortcut matters in loops over single points.
    array = as_float64(x)
    shape = array.shape
    if shape[-1] != dims:
        raise ValueError(f"x must hold vectors of length {dims}, but has shape {shape}")
    return array if len(shape) < 3 else array.reshape(-1, dims), shape[:-1]


def explain(error: ValueError, points: Floats, name: str) -> ValueError:
    """Add the words by which callers of scipy recognise NaN and infinity."""
    return error if np.isfinite(points).all() else ValueError(f"{name} must be finite; {error}")


def as_periods(boxsize: ArrayLike, data: Floats) -> Floats:
    """Return a length for each axis. Index would wrap the points outside, where scipy refuses."""
    periods = np.full(data.shape[1], as_float64(boxsize))
    for axis in np.flatnonzero(periods > 0):
        column, period = as_float64(data[:, axis]), periods[axis]
        if column.min(initial=0) < 0 or column.max(initial=0) >= period:
            row = np.argmax((column < 0) | (column >= period))
            raise ValueError(
                f"data: row {row} has {column[row]} in column {axis}, "
                f"which is outside the periodic box [0, {period})"
            )
    return periods


def as_ranks(k: ArrayLike) -> int | NDArray[np.int64]:
    """Return how many neighbours are wanted, or which of them, counting from 1."""
    ranks = np.asarray(k)
    if ranks.dtype.kind not in "biuf" or ranks.ndim > 1 or (ranks % 1).any():
        raise ValueError(f"k must be an integer or a list of integers, not {k!r}")
    if not ranks.size or ranks.min() < 1:
        raise ValueError(f"k counts from 1 and cannot be {k!r}")
    return ranks.astype(INT64) if ranks.ndim else int(ranks)


def as_threads(workers: SupportsIndex) -> int | None:
    count = operator.index(workers)
    if count < 1 and count != -1:
        raise ValueError(f"workers must be -1 or positive, not {count}")
    return None if count == -1 else min(count, MOST_THREADS)


def as_weights(weights: Any, same_tree: bool) -> tuple[Floats | None, Floats | None]:
    """Return the weights of the points on each side of a pair."""
    if weights is None:
        return None, None
    if not isinstance(weights, tuple):
        if not same_tree:
            raise ValueError("two different trees need a tuple with the weights of each")
        weights = weights, weights
    first, second = (None if side is None else as_float64(side) for side in weights)
    return first, second
