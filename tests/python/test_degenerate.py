"""Repeated, gridded and sorted data, collapsed keys, ties, and self among equal points."""

import nearz
import numpy as np
import pytest
from oracle import assert_same, checked_graph, checked_query


def lattice(*sides):
    return np.indices(sides).reshape(len(sides), -1).T * 1.0


def quarter_equal(rng):
    points = rng.random((100_000, 2))
    points[::4] = 0.5
    return points


LARGE = {
    "tiled": lambda rng: np.tile(rng.random((200, 3)), (500, 1)),
    "a quarter equal": quarter_equal,
    "skewed and rounded": lambda rng: (rng.random((200_000, 1)) ** 8).round(3),
    "nearly all zero": lambda rng: np.r_[np.zeros((100_000, 3)), rng.random((10, 3))],
    "far outlier": lambda rng: np.r_[rng.random((100_000, 3)) * 1e-3, [[1e7] * 3]],
    "outliers at each scale": lambda rng: np.r_[
        rng.random((50_000, 2)), 3.0 ** np.arange(60).reshape(30, 2) ** 0.85
    ],
    "diagonal": lambda rng: np.repeat(np.arange(50_000.0)[:, None], 3, axis=1),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_degenerate_data(name, tree, dtype, rng):
    checked_graph(LARGE[name](rng).astype(dtype), 8, tree)


def test_a_million_equal_points(tree):
    distances, ids = nearz.Index(np.full((1_000_000, 3), -7.25), engine=tree).graph(2)
    assert not distances.any()
    assert ids[:2].tolist() == [[1, 2], [0, 2]]
    assert (ids[2:] == [0, 1]).all()


def test_the_order_of_a_lattice_changes_no_distance(tree, rng):
    points = lattice(30, 30, 30)
    distances = checked_graph(points, 7, tree).distances
    for order in (np.arange(len(points))[::-1], rng.permutation(len(points))):
        assert (checked_graph(points[order], 7, tree).distances == distances[order]).all()


def test_a_constant_axis(engine):
    points = np.c_[np.full(10_000, 2.0), np.arange(10_000)]
    distances, ids = checked_query(points, [2, 7.25], 2, engine)
    assert (ids.tolist(), distances.tolist()) == ([7, 8], [0.25, 0.75])


def test_each_row_finds_its_twin(engine, rng):
    distances, ids = checked_graph(np.repeat(rng.random((75, 4)), 2, 0), 1, engine)
    assert (ids[:, 0] == np.arange(150) ^ 1).all()
    assert not distances.any()


def test_points_at_the_top_edge_of_the_keys(engine, dtype):
    points = np.array([-1, 0, np.nextafter(dtype(1), dtype(0)), 1], dtype)[:, None]
    points = np.r_[points, np.linspace(-1, 0.5, 500, dtype=dtype)[:, None]]
    assert checked_query(points, dtype([1]), 2, engine).ids.tolist() == [3, 2]


def test_queries_far_outside_the_points(engine, rng):
    queries = rng.normal(size=(200, 3)) * 10.0 ** rng.integers(0, 30, (200, 1))
    checked_query(rng.random((3000, 3)), queries, 5, engine)


def test_ties_go_to_the_lower_id(engine, dtype):
    points = lattice(30, 30).astype(dtype)
    assert checked_query(points, dtype([4.5, 4.5]), 2, engine).ids.tolist() == [124, 125]
    checked_query(points, points + dtype(0.5), 3, engine)


@pytest.mark.parametrize(("values", "divisor", "dims"), [(40, 10, 4), (2, 1, 5), (3, 7, 12)])
def test_graphs_full_of_ties(engine, dtype, values, divisor, dims, rng):
    checked_graph((rng.integers(0, values, (300, dims)) / divisor).astype(dtype), 7, engine)


def test_the_order_of_integer_axes_changes_nothing(engine, rng):
    points = rng.integers(0, 4, (500, 3))
    assert_same(checked_graph(points[:, ::-1], 6, engine), checked_graph(points, 6, engine))


def test_squares_that_share_a_root_keep_their_order(engine, pad):
    points = pad(np.float32([[1, 2**-11.5], [1, 0]]))
    distances, ids = checked_query(points, np.float32([0, 0]), 2, engine)
    assert (ids.tolist(), distances.tolist()) == ([1, 0], [1, 1])


def test_self_is_known_by_id(engine, pad):
    points = pad([[2.0, 2]] * 4 + [[8, 8]])
    assert checked_graph(points, 2, engine).ids[[0, 3]].tolist() == [[1, 2], [0, 1]]
    with_self = checked_graph(points, 2, engine, include_self=True)
    assert with_self.ids[[0, 3]].tolist() == [[0, 1], [3, 0]]


def test_a_query_has_no_self(engine, pad):
    points = pad([[1.0], [1], [4]])
    assert checked_query(points, points, 1, engine).ids[:3, 0].tolist() == [0, 0, 2]


def test_both_kinds_of_graph_have_the_same_edges(engine, pad):
    points = pad([[0.0], [2], [7]])
    without = checked_graph(points, 1, engine)
    assert without.ids[:3, 0].tolist() == [1, 0, 1]
    with_self = checked_graph(points, 2, engine, include_self=True)
    assert_same([part[:, 1:] for part in with_self], without)
