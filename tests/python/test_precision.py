"""Cancellation, rounding, overflow and underflow, and values that are not numbers."""

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same, checked_graph, checked_query

f4 = np.float32

# Each defeats the dot-product form, or a silent rounding to float32.
CLOSE_CALLS = [
    (f4([[300.02, 300], [300.01, 300]]), f4([300, 300]), [1, 0], [0.01001, 0.01999]),
    (f4([5e5, 4.2e6]) + f4([[9, 0], [3, 0], [1, 0]]), f4([5e5, 4.2e6]), [2, 1, 0], [1, 3, 9]),
    (1.7e9 + np.array([[3.0], [2], [1]]), [1.7e9], [2, 1, 0], [1, 2, 3]),
    ([[4.2e6 + 0.12], [4.2e6 + 0.01]], [4.2e6], [1], [0.01]),
    (f4([[4.2e6 - 1], [4.2e6 + 1]]), [4.2e6 + 0.1], [1], [0.9]),
]


@pytest.mark.parametrize(("points", "query", "ids", "distances"), CLOSE_CALLS)
@pytest.mark.parametrize("batch", [1, 500])
def test_close_calls_far_from_the_origin(engine, pad, batch, points, query, ids, distances):
    found = checked_query(pad(points), np.tile(query, (batch, 1)), len(ids), engine)
    assert (found.ids == ids).all()
    assert found.distances[-1] == pytest.approx(distances, rel=1e-3)


def test_a_point_is_at_exactly_zero_from_itself(engine, dtype, rng):
    points = rng.normal(size=(1000, 30)).astype(dtype)
    distances, ids = nearz.Index(points, engine=engine).query(points.copy())
    assert not distances.any()
    assert (ids[:, 0] == np.arange(1000)).all()


def test_thousands_of_float32_dimensions_rank_as_float64_does(engine, rng):
    points = f4(rng.normal(size=(130, 9000)) * 1e4)
    rows = range(0, 130, 13)
    found = checked_graph(points, 5, engine)
    assert (found.ids[rows] == oracle.graph(np.float64(points), 5, rows=rows)[1]).all()


def test_the_size_of_a_batch_changes_no_bit(engine, rng):
    points = f4(rng.random((2000, 32)) + 50)
    index = nearz.Index(points, engine=engine)
    whole = checked_query(points, points[:300], 4, engine)
    for size in (1, 19, 20, 64):
        assert_same(index.query(points[:size], 4), [part[:size] for part in whole])


def test_small_integers_do_not_wrap(engine):
    distances, ids = checked_query(np.uint8([[20], [200]]), np.uint8([30]), 2, engine)
    assert (ids.tolist(), distances.tolist()) == ([0, 1], [10, 170])


def test_every_scale_gives_the_true_order_or_a_range_error(engine, dtype, rng):
    points = rng.uniform(-1, 1, (200, 3)).astype(dtype)
    distances, ids = checked_graph(points, 3, engine)
    info = np.finfo(dtype)
    refusals = {}
    # A power of two scales every distance exactly.
    for power in range(info.minexp, info.maxexp, 1 if dtype is f4 else 3):
        try:
            found = nearz.Index(np.ldexp(points, power), engine=engine).graph(3)
        except ValueError as error:
            refusals[power] = str(error)
        else:
            assert_same(found, (np.ldexp(distances, power), ids))
    assert min(map(abs, refusals)) > info.maxexp / 4
    for power, message in refusals.items():
        assert ("overflow" if power > 0 else "underflow") in message


def test_a_query_whose_distances_overflow_is_refused(engine, dtype, rng):
    queries = rng.random((100, 2)).astype(dtype)
    index = nearz.Index(queries, engine=engine)
    queries[77, 1] = 2 * np.sqrt(np.finfo(dtype).max)
    with pytest.raises(ValueError, match=r"queries: row 77 .*overflow"):
        index.query(queries)


def test_huge_values_that_lie_close_together_are_no_error(engine, dtype, rng):
    points = np.c_[np.full(300, np.finfo(dtype).max), rng.random(300)].astype(dtype)
    checked_query(points, points[:100], 3, engine)


def test_one_tiny_value_among_ordinary_ones_is_no_error(engine, dtype, rng):
    points = rng.random((300, 2)).astype(dtype)
    points[5] = np.finfo(dtype).smallest_subnormal
    assert checked_query(points, dtype([0, 0]), 3, engine).ids[0] == 5


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize(("count", "rows"), [(60, [3, 41]), (257, [256]), (40_000, [9000, 39_999])])
def test_the_first_bad_row_is_named(engine, dtype, value, cause, count, rows, rng):
    points = rng.random((count, 3)).astype(dtype)
    index = nearz.Index(points[:50], engine=engine)
    points[rows, -1] = value
    with pytest.raises(ValueError, match=f"points: row {rows[0]} has {cause} in column 2"):
        nearz.Index(points, engine=engine)
    with pytest.raises(ValueError, match=f"queries: row {rows[0]} has {cause} in column 2"):
        index.query(points)
