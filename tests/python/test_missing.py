"""Empty input, k beyond the number of points, and the one marker for a missing neighbour."""

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same, checked_graph, checked_query

inf = np.inf


def test_k_beyond_the_points(engine):
    distances, ids = checked_query([[0.0], [5]], [1.0], 4, engine)
    assert (ids.tolist(), distances.tolist()) == ([0, 1, 2, 2], [1, 4, inf, inf])


def test_a_lone_point(engine):
    assert checked_graph(np.zeros((1, 3)), 2, engine).ids.tolist() == [[1, 1]]
    assert checked_graph(np.zeros((1, 3)), 2, engine, include_self=True).ids.tolist() == [[0, 1]]


def test_a_cap_leaves_the_same_marker(engine, pad):
    points = pad([[0.0], [1], [50]])
    distances, ids = checked_query(points, [0.0], 3, engine, max_distance=2)
    assert (ids.tolist(), distances.tolist()) == ([0, 1, len(points)], [0, 1, inf])
    with pytest.raises(IndexError):
        points[ids]


@pytest.mark.parametrize("repeats", [1, 100])
def test_nothing_is_left_over_from_the_row_before(engine, pad, repeats):
    points = pad(np.arange(8.0)[:, None])
    ids = checked_query(points, [[3.0], [99]] * repeats, 3, engine, max_distance=1.5).ids
    assert ids.tolist() == [[3, 2, 4], [len(points)] * 3] * repeats


def test_a_cap_of_zero_finds_equal_points(engine, pad):
    points = pad([[1.0], [1], [4]])
    ids = checked_graph(points, 1, engine, max_distance=0).ids
    assert ids[:3, 0].tolist() == [1, 0, len(points)]


def test_an_empty_index_finds_nothing(engine, dtype, rng):
    points = np.empty((0, 2), dtype)
    for count in range(66):
        assert (checked_query(points, rng.random((count, 2)), 3, engine).distances == inf).all()
    assert checked_graph(points, 3, engine).ids.shape == (0, 3)


def test_no_queries(engine, rng):
    assert checked_query(rng.random((99, 3)), np.empty((0, 3)), 4, engine).ids.shape == (0, 4)


def test_every_k_up_to_beyond_the_points(engine, rng):
    points = rng.random((200, 2))
    index = nearz.Index(points, engine=engine)
    expected = oracle.graph(points, 202)
    for k in range(1, 203):
        assert_same(index.graph(k), [part[:, :k] for part in expected])


def test_k_in_the_thousands(engine, rng):
    checked_query(rng.random((20_000, 3)), rng.random((3, 3)), 10_000, engine)
