"""Every question in every space, against the oracle. The C tests sweep more shapes and sizes."""

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same

f4, f8 = np.float32, np.float64
COUNT = 300
SPACES = [
    {"metric": "euclidean"},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"metric": "euclidean", "box": 3.3},
    {"metric": "manhattan", "box": [8, 0, 0.7]},
    {"metric": "chebyshev", "box": [0, 4, 4]},
    {"metric": "minkowski", "p": 1.1},
    {"metric": "minkowski", "p": 7, "box": 3.3},
    {"metric": "cosine"},
    {"metric": "haversine"},
]


def make_rows(space, count, dtype, rng):
    """Half are tenths, whose distances tie or differ in the last place."""
    dims = {"haversine": 2, "cosine": 12}.get(space["metric"], 3)
    rows = rng.uniform(-2, 2, (count, dims))
    rows[::2] = rows[::2].round(1)
    rows[::30] = 1
    return (rows * [45, 200] if space["metric"] == "haversine" else rows).astype(dtype)


def rank(points, queries, space):
    """Where the contract fixes no bits, they come from a search that can prune nothing."""
    if space["metric"] in ("euclidean", "manhattan", "chebyshev"):
        return oracle.ranking(points, queries, **space)
    dtype = np.result_type(points, queries)
    found = nearz.Index(points.astype(dtype), engine="kdtree", **space).query(queries, len(points))
    expected = np.take_along_axis(oracle.precise(points, queries[:9], **space), found.ids[:9], 1)
    eps = np.finfo(dtype).eps
    slack = {"minkowski": 0, "cosine": 2 * eps, "haversine": 1e-6}[space["metric"]]
    np.testing.assert_allclose(found.distances[:9], expected, rtol=8 * eps, atol=slack)
    return found


@pytest.fixture(params=SPACES, ids=lambda space: "-".join(map(str, space.values())))
def space(request):
    return request.param


@pytest.fixture
def points(space, dtype, rng):
    return make_rows(space, COUNT, dtype, rng)


@pytest.fixture
def index(points, space, engine):
    return nearz.Index(points, engine=engine, **space)


@pytest.fixture
def masks(rng):
    return None, rng.random(COUNT) < 0.6


def check_lists(index, queries, ranked, radius, mask):
    def expected(sort):
        return oracle.within(ranked, radius, own=queries is None, mask=mask, sort=sort)

    offsets, ids, distances = expected("id")
    assert_same(index.within(queries, radius, mask=mask), expected(True))
    assert_same(index.within(queries, radius, mask=mask, sort="id"), (offsets, ids, distances))
    bare = index.within(queries, radius, mask=mask, sort=False, distances=False, threads=3)
    assert bare.distances is None
    in_order = bare.ids[np.lexsort((bare.ids, oracle.rows_of(bare.offsets)))]
    assert_same((bare.offsets, in_order), (offsets, ids))
    counts = [index.count(queries, radius, mask=mask, cap=cap) for cap in (None, 4)]
    assert_same(counts, [np.diff(offsets), np.minimum(np.diff(offsets), 4)])


@pytest.mark.parametrize("query_type", [f4, f8])
def test_outside_queries(index, points, space, query_type, masks, rng):
    queries = make_rows(space, 70, query_type, rng)
    distances, ids = rank(points, queries, space)
    for count, mask in zip((1, 70, 70, 5), masks * 2, strict=True):
        ranked = distances[:count], ids[:count]
        radii = distances[np.arange(count), rng.integers(0, 40, count)]
        for radius in (radii, np.nextafter(f8(radii), 0), radii[0]):
            check_lists(index, queries[:count], ranked, radius, mask)
        shown = oracle.within(ranked, np.inf, mask=mask)[:0:-1]
        nearest = [part.reshape(count, -1)[:, :6] for part in shown]
        assert_same(index.query(queries[:count], 6, mask=mask), nearest)

    steps = [distances[3, 50], 0, np.inf, distances[0, 9]]
    weights, other_weights = rng.integers(-5, 9, COUNT) / 4, rng.integers(0, 9, 70)
    inside = f8(distances) <= np.reshape(f8(steps), (-1, 1, 1))
    assert index.count_pairs(steps, queries).tolist() == inside.sum(axis=(1, 2)).tolist()
    sums = index.count_pairs(steps, queries, weights=weights, other_weights=other_weights)
    assert sums.tolist() == (inside * weights[ids] * other_weights[:, None]).sum((1, 2)).tolist()


def test_own_points(index, points, space, masks, rng):
    ranked = rank(points, points, space)
    radius = float(ranked.distances[7, 20])
    weights = rng.integers(-5, 9, COUNT) / 4
    for mask in masks:
        check_lists(index, None, ranked, ranked.distances[:, 9], mask)
        first, second, _ = expected = oracle.pairs(ranked, radius, mask)
        assert_same(index.pairs(radius, mask=mask), expected)
        assert index.count_pairs(radius, mask=mask) == len(first)
        weighed = index.count_pairs(radius, weights=weights, mask=mask)
        assert weighed == weights[first] @ weights[second]
        matrix = index.sparse_graph(radius=radius, mask=mask)
        lists = f8(matrix.indptr), f8(matrix.indices), f8(matrix.data)
        assert_same(lists, map(f8, oracle.within(ranked, radius, own=True, mask=mask)))
    others = oracle.within(ranked, np.inf, own=True)[:0:-1]
    assert_same(index.graph(12), [part.reshape(COUNT, -1)[:, :12] for part in others])
    assert index.count_pairs(radius, index) == (f8(ranked.distances) <= radius).sum()


def test_a_returned_distance_as_a_radius_finds_its_neighbour(index, space, rng):
    for queries in (make_rows(space, 200, f4, rng), make_rows(space, 200, f8, rng)):
        distances, ids = index.query(queries, 3)
        lists = index.within(queries, distances[:, 2])
        assert (lists.ids[lists.offsets[:-1] + 2] == ids[:, 2]).all()
        assert (index.count(queries, np.nextafter(f8(distances[:, 2]), 0)) < 3)[
            distances[:, 2] > 0
        ].all()
        assert index.query(queries[1], 3, max_distance=distances[1, 2]).ids[2] == ids[1, 2]


def test_the_points_come_back_as_the_same_index(index, space, rng):
    queries = make_rows(space, 20, f8, rng)
    assert_same(nearz.Index(index.points(), **space).query(queries, 5), index.query(queries, 5))
