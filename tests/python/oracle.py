"""The exactness contract in NumPy, by brute force. It shares no code with the library."""

from collections.abc import Callable
from typing import NamedTuple

import nearz
import numpy as np

ENGINES = ("zcurve", "kdtree", "scan")


class Metric(NamedTuple):
    """Neighbours are ranked by `unrooted(queries, points)`, and reported as its `root`."""

    unrooted: Callable
    root: Callable


def _sum_of_squares(queries, points):
    # Axis by axis: NumPy's own sum would add pairwise, and so round differently.
    total = np.zeros((len(queries), len(points)), points.dtype)
    for query_axis, point_axis in zip(queries.T, np.ascontiguousarray(points.T), strict=True):
        total += np.square(query_axis[:, None] - point_axis)
    return total


METRICS = {"euclidean": Metric(_sum_of_squares, np.sqrt)}


def unrooted(points, queries, metric="euclidean"):
    """Return the (queries, points) table, in float32 only if both are."""
    points, queries = np.asarray(points), np.asarray(queries)
    dtype = np.float32 if points.dtype == queries.dtype == np.float32 else np.float64
    return METRICS[metric].unrooted(queries.astype(dtype), points.astype(dtype))


def _nearest(table, k, max_distance, metric, own_ids=None, include_self=False):
    rows, count = table.shape
    distances = np.full((rows, k), np.inf, table.dtype)
    ids = np.full((rows, k), count, np.int64)
    for row, values in enumerate(table):
        # Sorting only what can be among the first k + 1 keeps large inputs quick.
        near = np.flatnonzero(values <= (np.partition(values, k)[k] if k < count else np.inf))
        order = near[np.argsort(values[near], kind="stable")]
        if own_ids is not None:
            order = order[order != own_ids[row]]
            if include_self:
                order = np.r_[own_ids[row], order]
        roots = METRICS[metric].root(values[order[:k]])
        inside = np.count_nonzero(roots.astype(np.float64) <= max_distance)
        distances[row, :inside], ids[row, :inside] = roots[:inside], order[:inside]
    return distances, ids


def query(points, queries, k, *, max_distance=np.inf, metric="euclidean"):
    table = unrooted(points, np.atleast_2d(queries), metric)
    distances, ids = _nearest(table, k, max_distance, metric)
    return (distances[0], ids[0]) if np.ndim(queries) == 1 else (distances, ids)


def graph(points, k, *, rows=None, include_self=False, max_distance=np.inf, metric="euclidean"):
    points = np.asarray(points)
    own_ids = np.asarray(range(len(points)) if rows is None else rows, np.int64)
    table = unrooted(points, points[own_ids], metric)
    return _nearest(table, k, max_distance, metric, own_ids, include_self)


def assert_same(found, expected):
    """Equal in shape, type and every value."""
    for found_part, expected_part in zip(found, expected, strict=True):
        np.testing.assert_array_equal(found_part, expected_part, strict=True)


def checked_query(points, queries, k, engine, **options):
    """Return the library's answer, once it is known to equal the oracle's."""
    found = nearz.Index(points, engine=engine).query(queries, k, **options)
    assert_same(found, query(points, queries, k, **options))
    return found


def checked_graph(points, k, engine, **options):
    """The same for a graph. Of a large one, a sample of rows is checked."""
    found = nearz.Index(points, engine=engine).graph(k, **options)
    count = len(found.ids)
    sampled = min(count, max(8, 2_000_000 // max(1, np.size(points))))
    rows = np.linspace(0, count - 1, sampled).astype(np.int64)
    assert_same([part[rows] for part in found], graph(points, k, rows=rows, **options))
    return found
