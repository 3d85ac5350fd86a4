"""Spanning trees, against Kruskal's method on the table of all distances."""

import nearz
import numpy as np
import oracle
import pytest
from oracle import ENGINES
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree


def kruskal(table, min_points, ids=None):
    """The edges go to scipy as their ranks, which neither tie nor are zero."""
    cores = np.sort(table, axis=1)[:, min_points - 1]
    first, second = np.triu_indices(len(table), 1)
    weights = np.maximum(table[first, second], np.maximum(cores[first], cores[second]))
    order = np.argsort(weights, kind="stable")
    ranks = coo_matrix((np.arange(1.0, len(order) + 1), (first[order], second[order])), table.shape)
    chosen = order[np.sort(minimum_spanning_tree(ranks).data).astype(int) - 1]
    ids = np.arange(len(table)) if ids is None else ids
    return ids[first[chosen]], ids[second[chosen]], weights[chosen]


def by_id(distances, ids):
    return np.take_along_axis(distances, np.argsort(ids, axis=1), 1)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def make(shape, count=400, dims=3):
    random = np.random.default_rng(dims)
    uniform = random.random((count, dims))
    island = random.integers(0, 5, count)
    return {
        "uniform": uniform,
        "lattice": random.integers(0, 8, (count, dims)).astype(float),
        # Sums that differ in the last place, and yet have the same root.
        "tenths": random.integers(0, 9, (count, dims)) * 0.1,
        "equal": np.ones((count, dims)),
        "piles": uniform[island],
        "islands": uniform * 10.0 ** -island[:, None] + 1000 * uniform[island],
        "tiny": uniform * np.where(island < 3, 1e-30, 1)[:, None] ** island[:, None],
    }[shape]


SHAPES = ["uniform", "lattice", "tenths", "equal", "piles", "islands", "tiny"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("dims", [1, 2, 3, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_euclidean(shape, dims, dtype):
    points = make(shape, dims=dims).astype(dtype)
    table = oracle.distances(points, points)
    for min_points in 1, 2, 5, 60, len(points):
        expected = kruskal(table, min_points)
        for engine in ENGINES:
            assert_same(nearz.Index(points, engine=engine).spanning_tree(min_points), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "space",
    [
        {"metric": "manhattan"},
        {"metric": "chebyshev", "box": [0.9, 0]},
        {"box": 0.9},
        {"metric": "minkowski", "p": 2.5},
        {"metric": "cosine"},
        {"metric": "haversine"},
    ],
    ids=str,
)
def test_other_spaces(space, shape, dtype):
    """Other tests check the distances, so here the table comes from a search for all of them."""
    points = make(shape, 300, 2)
    if space.get("metric") == "haversine":
        points = (points * 180 % 180 - 90) * [1, 2]
    points = (points + (space.get("metric") == "cosine")).astype(dtype)
    table = by_id(*nearz.Index(points, **space).graph(len(points), include_self=True))
    for min_points in 1, 4:
        expected = kruskal(table, min_points)
        for engine in ENGINES:
            index = nearz.Index(points, engine=engine, **space)
            assert_same(index.spanning_tree(min_points), expected)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shape", ["lattice", "islands"])
@pytest.mark.parametrize("shown", [1, 0.6, 0.03])
def test_hidden_and_removed_points_take_no_part(engine, shape, shown):
    points = make(shape, 600)
    index = nearz.Index(points[:450], engine=engine)
    index.add(points[450:])
    index.remove(np.arange(0, 600, 7))
    mask = np.random.default_rng(1).random(600) < shown
    ids = np.flatnonzero(mask & (np.arange(600) % 7 > 0))
    table = oracle.distances(points[ids], points[ids])
    for min_points in 1, 6:
        found = index.spanning_tree(min_points, mask=None if shown == 1 else mask)
        assert_same(found, kruskal(table, min_points, ids))


@pytest.mark.parametrize("shape", ["tenths", "islands", "uniform"])
def test_engines_and_threads_agree_on_many_points(shape):
    points = make(shape, 6000)
    first, second, _ = expected = nearz.Index(points, engine="scan", threads=1).spanning_tree(4)
    graph = coo_matrix((np.ones(5999), (first, second)), (6000, 6000))
    assert connected_components(graph, directed=False)[0] == 1
    for engine in ENGINES:
        assert_same(nearz.Index(points, engine=engine, threads=5).spanning_tree(4), expected)


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_points_have_no_edges(count):
    edges = nearz.Index(np.zeros((count, 2), np.float32)).spanning_tree(3)
    assert_same(edges, (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)))


def test_refusals():
    index = nearz.Index(make("uniform", 10))
    with pytest.raises(ValueError, match="min_points"):
        index.spanning_tree(0)
    with pytest.raises(ValueError, match="only 10 points"):
        index.spanning_tree(10**30)
    with pytest.raises(ValueError, match="only 4 points"):
        index.spanning_tree(5, mask=np.arange(10) < 4)


def test_progress_and_cancelling():
    index, reports = nearz.Index(make("uniform", 5000)), []
    index.spanning_tree(progress=lambda *report: reports.append(report))
    assert reports == sorted(reports)
    assert reports[-1] == (5000, 5000)
    with pytest.raises(ZeroDivisionError):
        index.spanning_tree(progress=lambda done, total: 1 / 0)
