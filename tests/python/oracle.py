"""The exactness contract in NumPy, by brute force. It shares no code with the library."""

import math
from functools import reduce
from typing import NamedTuple

import nearz
import numpy as np

ENGINES = ("zcurve", "kdtree", "scan")
EARTH_RADIUS = 6_371_008.8


class Ranking(NamedTuple):
    """Every point for each query, nearest first. The answer to any question follows from it."""

    distances: np.ndarray
    ids: np.ndarray


def _wrapped(values, period, dtype):
    """Values from minus half the period up to a whole one stay, and others are centred."""
    values = values.astype(np.float64)
    stay = (-period / 2 <= values) & (values < period)
    centred = [math.remainder(value, period) for value in values]
    return np.where(stay, values, centred).astype(dtype).astype(np.float64)


def _nearest_image(start, end, period, dtype):
    """The exact difference, or its distance from the period, rounded once."""
    high, low = np.maximum(start, end), np.minimum(start, end)
    direct = high - low
    lost = np.where(abs(high) >= abs(low), (high - direct) - low, high - (direct + low))
    around = (direct - period) + (lost if dtype is np.float64 else 0)
    return np.minimum(direct, abs(around)).astype(dtype)


def gaps(points, queries, box=None):
    """Yield a (queries, points) table for each axis, in float32 only if both are."""
    points, queries = np.asarray(points), np.asarray(queries)
    dtype = np.float32 if points.dtype == queries.dtype == np.float32 else np.float64
    periods = np.broadcast_to(0 if box is None else box, points.shape[1])
    for start, end, period in zip(queries.T, points.T, periods, strict=True):
        if period:
            start, end = _wrapped(start, period, dtype), _wrapped(end, period, dtype)
            yield _nearest_image(start[:, None], end, np.float64(period), dtype)
        else:
            yield abs(start.astype(dtype)[:, None] - end.astype(dtype))


def unrooted(points, queries, metric="euclidean", box=None):
    """Axis by axis: NumPy's own sum would add pairwise, and so round differently."""
    if metric == "inner_product":
        dtype = np.float32 if points.dtype == queries.dtype == np.float32 else np.float64
        products = map(np.outer, queries.T.astype(dtype), points.T.astype(dtype))
        return reduce(np.subtract, products, np.zeros((len(queries), len(points)), dtype))
    if metric != "euclidean":
        combine = {"manhattan": np.add, "chebyshev": np.maximum}[metric]
        return reduce(combine, gaps(points, queries, box))
    sums = reduce(np.add, map(np.square, gaps(points, queries, box)))
    least, scale = np.finfo(sums.dtype).tiny, _tiny_scale(sums.dtype)
    if (sums >= least).all():
        return sums
    with np.errstate(over="ignore"):
        scaled = reduce(np.add, (np.square(gap * scale) for gap in gaps(points, queries, box)))
    return np.where(sums < least, _flip(np.minimum(scaled, least * scale * scale)), sums)


def _tiny_scale(dtype):
    return dtype.type(2.0**86 if dtype == np.float32 else 2.0**563)


def _flip(values):
    """Put sums of scaled differences below 0, in their order and with all their bits, or back."""
    bits = np.dtype(f"u{values.itemsize}")
    return (np.finfo(values.dtype).min.view(bits) - values.view(bits)).view(values.dtype)


def _root(values, metric):
    if metric != "euclidean":
        return values
    tiny = values < 0
    roots = np.sqrt(np.where(tiny, _flip(values), values), dtype=np.float64)
    return np.where(tiny, roots / _tiny_scale(values.dtype), roots).astype(values.dtype)


def distances(points, queries):
    return _root(unrooted(points, queries), "euclidean")


def ranking(points, queries, metric="euclidean", box=None):
    table = unrooted(points, queries, metric, box)
    ids = np.argsort(table, kind="stable")
    return Ranking(_root(np.take_along_axis(table, ids, 1), metric), ids)


def precise(points, queries, metric, p=None, box=None):
    """Return the table of distances by a textbook formula, in long doubles."""
    if metric == "minkowski":
        terms = np.array(list(gaps(points, queries, box)), np.longdouble)
        largest = np.maximum(terms.max(axis=0), 1e-300)
        return largest * ((terms / largest) ** p).sum(axis=0) ** (1 / np.longdouble(p))
    start, end = np.asarray(queries, np.longdouble), np.asarray(points, np.longdouble)
    if metric == "cosine":
        return 1 - start @ end.T / np.sqrt(np.outer((start**2).sum(axis=1), (end**2).sum(axis=1)))
    start, end = _on_sphere(start)[:, None], _on_sphere(end)
    across = np.sqrt((np.cross(start, end) ** 2).sum(axis=2))
    return EARTH_RADIUS * np.arctan2(across, (start * end).sum(axis=2))


def _on_sphere(places):
    latitude, longitude = np.radians(np.fmod(places, 360)).T
    ring = np.cos(latitude)
    return np.c_[ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]


def within(ranked, radius, *, own=False, mask=None, sort=True):
    """Return offsets, ids and distances. With `own`, row i of `ranked` is that of point i."""
    distances, ids = ranked
    if sort is not True:
        distances, ids = (np.take_along_axis(part, ids.argsort(), 1) for part in ranked)
    inside = distances.astype(np.float64) <= np.reshape(radius, (-1, 1))
    if own:
        inside &= ids != np.arange(len(ids))[:, None]
    if mask is not None:
        inside &= mask[ids]
    return np.r_[0, inside.sum(axis=1).cumsum()], ids[inside], distances[inside]


def rows_of(offsets):
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def pairs(ranked, radius, mask=None):
    offsets, second, distances = within(ranked, radius, mask=mask, sort="id")
    first = rows_of(offsets)
    kept = (first < second) & (True if mask is None else mask[first])
    return first[kept], second[kept], distances[kept]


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
        roots = _root(values[order[:k]], metric)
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
