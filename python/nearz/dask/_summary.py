"""The first pass over the chunks: it checks them as one Index would, and samples them."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz import Index, RowError
from nearz._inputs import Floats, as_floats
from nearz._metrics import metric_info
from nearz.dask._arrays import Declared
from nearz.dask._batches import Batch, take
from nearz.dask._space import Space


class Summary(NamedTuple):
    sample: Batch  # global ids and rows
    corners: Floats  # of the mapped rows' box; none for an empty chunk
    corner_ids: NDArray[np.int64]


def summarize(
    space: Space, chunk: NDArray[Any], declared: Declared, share: float
) -> Summary | ValueError:
    """Errors are returned, so that `check` raises the first by row and not the first in time."""
    what, first = declared.what, declared.first
    try:
        rows = as_floats(declared.check(chunk), what)
        if rows.dtype != space.dtype:  # One Index would also check the rows in their own type.
            replace(space, dtype=rows.dtype).index().map(rows)
        mapped = space.index().map(rows := space.rows(rows))
    except RowError as error:
        return RowError(what, first + error.row, error.detail, error.column)
    except ValueError as error:
        return error
    # Seeded, since a task that runs again after a worker is lost must give the same.
    chosen = np.random.default_rng(first).choice(len(rows), ceil(len(rows) * share), replace=False)
    corners, places = _extremes(mapped) if len(rows) else (mapped, np.empty(mapped.shape, np.intp))
    return Summary((first + chosen, *take((rows,), chosen)), corners, first + places)


def check(
    space: Space,
    points_dtype: np.dtype[Any],
    points: Sequence[Summary | ValueError],
    queries: Sequence[Summary | ValueError],
) -> None:
    """Raise what one Index would. A range error depends only on the corners of the box."""
    corners, ids = _corners(points)
    if metric_info(space.metric).maps:  # Unit vectors are always in range.
        _corners(queries)
        return
    try:
        index = Index(corners.astype(points_dtype), metric=space.metric, p=space.p, threads=1)
    except RowError as error:
        raise _at_corner(error, "points", ids) from None
    if queries:
        corners, ids = _corners(queries)
        if len(corners) and metric_info(space.metric).signed:  # Products go by magnitudes alone.
            larger = np.abs(corners).argmax(axis=0)[None]
            corners = np.take_along_axis(corners, larger, axis=0)
            ids = np.take_along_axis(ids, larger, axis=0)
        try:
            index.query(corners)
        except RowError as error:
            raise _at_corner(error, "queries", ids) from None


def _extremes(mapped: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return the box around some rows as its two corners, and the row that sets each bound."""
    columns = np.ascontiguousarray(mapped.T)  # NumPy is slow down the columns of a narrow array.
    rows = np.array([columns.argmin(axis=1), columns.argmax(axis=1)])
    return np.take_along_axis(mapped, rows, axis=0), rows


def _corners(summaries: Sequence[Summary | ValueError]) -> tuple[Floats, NDArray[np.int64]]:
    valid = []
    for outcome in summaries:
        if isinstance(outcome, ValueError):
            raise outcome
        valid.append(outcome)
    corners = np.concatenate([each.corners for each in valid] or [np.empty((0, 0))])
    ids = np.concatenate([each.corner_ids for each in valid] or [np.empty((0, 0), np.int64)])
    if not len(corners):
        return corners, ids
    corners, places = _extremes(corners)
    return corners, np.take_along_axis(ids, places, axis=0)


def _at_corner(error: RowError, what: str, ids: NDArray[np.int64]) -> RowError:
    """Name the row that put the corner where it is, on the axis at fault."""
    return RowError(what, ids[error.row, error.column or 0], error.detail, error.column)
