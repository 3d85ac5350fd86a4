"""Errors are relative to the answer. The expected values come from exact fractions."""

import pickle
from fractions import Fraction
from itertools import pairwise

import dask.array
import nearz
import nearz.dask
import numpy as np
import oracle
import pytest

f4 = np.float32


def exact_squares(points, query, box=None):
    def gap(start, end):
        difference = abs(Fraction(float(start)) - Fraction(float(end)))
        if box is None:
            return difference
        return min(difference % Fraction(box), -difference % Fraction(box))

    return [sum(gap(*pair) ** 2 for pair in zip(row, query, strict=True)) for row in points]


def assert_true_ranking(index, points, queries, box=None):
    """Each distance is right to a few units in its last place, and so is the order."""
    kind = np.finfo(points.dtype)
    slack, least = Fraction(8 * float(kind.eps)), Fraction(float(kind.smallest_subnormal))
    for query, distances, ids in zip(queries, *index.query(queries, len(points)), strict=True):
        squares = exact_squares(points[ids], query, box)
        for distance, square in zip(map(Fraction, distances.tolist()), squares, strict=True):
            low, high = max(distance * (1 - slack) - least, 0), distance * (1 + slack) + least
            assert low**2 <= square <= high**2
            assert (distance == 0) == (square == 0)
        assert all(near <= far * (1 + slack) for near, far in pairwise(squares))


def near_zero(rng, dtype, shape):
    exponents = rng.integers(np.finfo(dtype).minexp - 20, 1, (shape[0], 1))
    return np.ldexp(rng.uniform(-1, 1, shape), exponents).astype(dtype)


def test_distinct_points_are_never_equal(engine, dtype):
    tiny = 1e-23 if dtype == f4 else 1e-200
    index = nearz.Index(dtype([[tiny], [0], [1]]), engine=engine)
    distances, ids = index.query(dtype([0]), 2)
    assert (ids.tolist(), distances.tolist()) == ([1, 0], [0, dtype(tiny)])
    assert index.count(dtype([[0], [0]]), [0, dtype(tiny)]).tolist() == [1, 2]
    assert index.count_pairs([0, tiny / 2, 2 * tiny]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("dims", [1, 3, 12])
def test_the_order_is_true_at_every_scale(engine, dtype, dims, rng):
    points = np.r_[near_zero(rng, dtype, (80, dims)), np.ones((1, dims), dtype)]
    assert_true_ranking(nearz.Index(points, engine=engine), points, points[:3] / 2)


def test_tiny_values_are_noticed_wherever_they_come_from(engine, dtype):
    tiny = np.finfo(dtype).tiny
    ordinary = dtype([[0, 0], [1, 1], [0, 1]])
    assert nearz.Index(ordinary, engine=engine).query(dtype([tiny, 0])).distances == tiny
    index = nearz.Index(ordinary, engine=engine)
    for factor in (3, 2):
        index.add(dtype([[factor * tiny, 0]]))
    for remaining in (5, 3):
        for each in index, pickle.loads(pickle.dumps(index)):
            assert each.query(ordinary[0], 3).ids.tolist() == [0, 4, 3]
        index.remove([1, 2] if remaining == 5 else [])
    saved = pickle.dumps(nearz.Index(np.r_[dtype([[tiny, 0]]), ordinary], engine=engine))
    assert pickle.loads(saved).query(ordinary[0], 2).ids.tolist() == [1, 0]


def test_rows_of_a_sharp_softmax(engine, rng):
    logits = rng.normal(size=(400, 10)) * 5
    logits[:, 0] += 90
    logits[-1] = 0
    rows = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(f4)
    exact = oracle.graph(rows.astype(np.float64), 1)
    distances, ids = nearz.Index(rows, engine=engine).graph(1)
    np.testing.assert_allclose(distances, exact[0], rtol=1e-6, atol=2e-45)
    assert (ids[:-1] == exact[1][:-1]).mean() > 0.95


def test_shards_agree_on_tiny_distances(dtype, rng):
    points = np.r_[
        near_zero(rng, dtype, (300, 2)), dtype([[0, 0]] * 3), rng.random((300, 2), dtype)
    ]
    found = nearz.dask.graph(dask.array.from_array(points, chunks=(150, 2)), 5, shard_size=100)
    oracle.assert_same(dask.compute(*found, scheduler="sync"), oracle.graph(points, 5))


@pytest.mark.parametrize("box", [1000, 2 * np.pi, 0.1])
@pytest.mark.parametrize("seam", [-0.5, 0, 0.5, 1])
def test_a_periodic_distance_is_as_accurate_as_an_open_one(engine, dtype, box, seam, rng):
    offsets = np.ldexp(rng.uniform(-1, 1, (70, 2)), rng.integers(-40, -1, (70, 1))) * box
    images = rng.integers(-1, 1, (70, 2)) if seam > 0 else rng.integers(0, 2, (70, 2))
    points = ((seam + images) * box + offsets).astype(dtype)
    if dtype == f4 and f4(box) != np.float64(box):  # moving such a point by a period would round it
        points = points[((-box / 2 <= points.astype(float)) & (points.astype(float) < box)).all(1)]
    assert_true_ranking(nearz.Index(points, engine=engine, box=box), points, points[:4], box)


def test_a_box_centred_on_zero(engine):
    index = nearz.Index(f4([[-2e-5], [-1e-5]]), box=1000, engine=engine)
    for each in index, pickle.loads(pickle.dumps(index)):
        oracle.assert_same(each.query(f4([0]), 2), (f4([1e-5, 2e-5]), np.int64([1, 0])))
        assert each.in_box([-1.5e-5], [0]).tolist() == [1]
        assert each.in_box([999], [np.inf]).tolist() == [0, 1]
        assert each.in_box([-np.inf], [999]).tolist() == []


def test_many_small_minkowski_terms_add_up(engine):
    points = np.zeros((2, 1000), f4)
    points[0], points[:, 0] = 6e-3, [1, 1.00005]
    index = nearz.Index(points, metric="minkowski", p=3, engine=engine)
    distances, ids = index.query(np.zeros(1000, f4), 2)
    assert ids.tolist() == [1, 0]
    assert distances[1] == pytest.approx((1 + 999 * 6e-3**3) ** (1 / 3), rel=1e-6)


def test_no_cosine_distance_exceeds_two(engine, dtype, rng):
    points = rng.normal(size=(500, 7)).astype(dtype)
    index = nearz.Index(points, metric="cosine", engine=engine)
    assert (index.count(-points, 2) == len(points)).all()


@pytest.mark.parametrize("queries", [1, 100])
def test_haversine_is_right_to_a_millimetre_at_the_antipode(engine, queries, rng):
    offsets = np.ldexp(rng.uniform(-1, 1, (200, 2)), rng.integers(-26, 0, (200, 1)))
    points, starts = np.add(offsets, [-40, 170]), np.add(offsets[:queries] * 1e-3, [40, -10])
    index = nearz.Index(points, metric="haversine", engine=engine)
    precise = oracle.precise(points, starts, "haversine")
    for k in (3, 200):
        distances, ids = index.query(starts, k)
        assert abs(distances - np.take_along_axis(precise, ids, 1)).max() < 1e-4
        assert abs(distances - np.sort(precise)[:, :k]).max() < 1e-4
    assert (index.count(starts, distances[:, 150]) == 151).all()
