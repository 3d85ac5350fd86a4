"""The interface of nearz.Index: shapes, types, options and their errors."""

from importlib.metadata import version

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same, checked_query


def test_worked_example(engine, pad):
    points = pad([(-4.6, -10.55), (-6.88, -5.4), (1.24, -2.86), (1.75, 12.26), (-2.96, -2.5)])
    distances, ids = checked_query(points, [-1, -5], 3, engine)
    assert ids.tolist() == [2, 4, 1]
    assert distances == pytest.approx([3.0979, 3.1767, 5.8936], abs=1e-4)


def test_an_index_describes_itself(engine, dtype, rng):
    points = rng.random((1000, 3)).astype(dtype)
    index = nearz.Index(points, engine=engine)
    assert (len(index), index.dims, index.dtype, index.engine) == (1000, 3, dtype, engine)
    assert points.nbytes <= index.nbytes <= 1.25 * points.nbytes + 8 * len(points)
    assert "1000 x 3" in repr(index)


def test_auto_takes_a_tree_for_few_dimensions_and_a_scan_for_many(rng):
    assert nearz.Index(rng.random((5000, 3))).engine == "zcurve"
    assert nearz.Index(rng.random((5000, 100))).engine == "scan"


def test_a_flat_query_gives_flat_results(rng):
    points = rng.random((9, 3))
    index = nearz.Index(points)
    assert index.query(points[4]).ids.tolist() == [4]
    assert index.query(points[4:5]).ids.tolist() == [[4]]
    assert index.query(points[4], np.int32(3)).distances.shape == (3,)


@pytest.mark.parametrize("query_type", [np.float32, np.float64, np.int16])
def test_results_are_float32_only_if_both_sides_are(engine, dtype, query_type, rng):
    points = (rng.random((300, 3)) * 9).astype(dtype)
    found = checked_query(points, (rng.random((70, 3)) * 9).astype(query_type), 4, engine)
    assert (found.distances.dtype == np.float32) == (dtype == query_type == np.float32)


@pytest.mark.parametrize("rows", [range(0), range(1), range(30, 170), range(299, 300)])
def test_graph_rows(engine, rows, rng):
    points = rng.random((300, 2))
    found = nearz.Index(points, engine=engine).graph(3, rows=rows)
    assert_same(found, oracle.graph(points, 3, rows=rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "octree"}, "engine must be one of .*'octree'"),
        ({"metric": "taxi"}, "metric must be one of .*'taxi'"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"threads": 1.5}, "threads must be an integer"),
        ({"p": 3}, r"\bp\b"),
    ],
)
def test_bad_build_options(options, message):
    with pytest.raises(ValueError, match=message):
        nearz.Index([[0.0]], **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": -1}, "k must be at least 1"),
        ({"k": 2.0}, "k must be an integer"),
        ({"k": 1, "threads": -1}, "threads must be at least 1"),
        ({"k": 1, "max_distance": -1}, "max_distance"),
        ({"k": 1, "max_distance": np.nan}, "max_distance"),
    ],
)
def test_bad_search_options(options, message):
    index = nearz.Index([[0.0], [1.0]])
    with pytest.raises(ValueError, match=message):
        index.query([0.5], **options)
    with pytest.raises(ValueError, match=message):
        index.graph(**options)


@pytest.mark.parametrize("rows", [range(3), range(-1, 1), range(0, 2, 2), [0], range(5, 6)])
def test_bad_graph_rows(rows):
    with pytest.raises(ValueError, match="rows"):
        nearz.Index([[0.0], [1.0]]).graph(1, rows=rows)


def test_an_absurd_thread_count_is_only_a_limit():
    index = nearz.Index([[0.0], [1.0]], threads=2**70)
    assert index.graph(1, threads=2**32).ids.tolist() == [[1], [0]]


def test_the_version_is_the_packages():
    assert nearz.__version__ == version("nearz")


def test_searching_loads_only_numpy(run_python):
    loaded = run_python(
        "import sys; before = set(sys.modules)\n"
        "import nearz; nearz.Index([[0], [1]]).graph(1)\n"
        "loaded = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*sorted(name for name in loaded - sys.stdlib_module_names if name[0] != '_'))"
    )
    assert set(loaded.split()) - {"cython_runtime"} == {"nearz", "numpy"}


@pytest.mark.parametrize(
    ("inner", "dims", "copies", "engine"),
    [(3, 16, 1, "zcurve"), (12, 12, 1, "scan"), (64, 64, 100, "zcurve")],
)
def test_auto_goes_by_the_data_and_not_its_width(inner, dims, copies, engine):
    random = np.random.default_rng(0)
    points = random.random((100_000 // copies, inner))
    if inner < dims:
        points = np.sin(points @ random.normal(size=(inner, dims)))
    assert nearz.Index(np.tile(points, (copies, 1)).astype(np.float32)).engine == engine


@pytest.mark.parametrize(("count", "dims"), [(500, 8), (2000, 20), (8000, 20)])
def test_auto_sees_the_clusters_of_a_small_table(count, dims):
    random = np.random.default_rng(0)
    centres = random.random((20, dims))[random.integers(0, 20, count)]
    assert nearz.Index(centres + random.normal(0, 0.01, (count, dims))).engine == "zcurve"
