"""The forms that points come in, and who owns them."""

import gc
import pickle

import nearz
import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import assert_same
from scipy import sparse


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


# Each keeps the values and their type.
LAYOUTS = {
    "column-major": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "negative strides": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "data frame": pd.DataFrame,
    "memoryview": memoryview,
    "nothing masked": np.ma.masked_array,
}

# Each holds small integers exactly, and is searched as float64.
WIDENED = {
    "lists": np.ndarray.tolist,
    "tuples": lambda array: tuple(map(tuple, array.tolist())),
    "list of rows": list,
    "objects": lambda array: array.astype(object),
    "mixed columns": lambda array: pd.DataFrame(array).astype({0: "int8", 1: "float32"}),
    "nullable columns": lambda array: pd.DataFrame(array).astype("Int64"),
} | {
    name: lambda array, name=name: array.astype(name)
    for name in ("int8", "uint16", "int32", "uint64", ">i8", "float16", "longdouble")
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_changes_nothing(layout, dtype, rng):
    points, queries = rng.random((2, 150, 3)).astype(dtype)
    found = nearz.Index(LAYOUTS[layout](points)).query(LAYOUTS[layout](queries), 3)
    assert_same(found, oracle.query(points, queries, 3))


@pytest.mark.parametrize("form", WIDENED)
def test_other_types_are_searched_as_float64(form, rng):
    points, queries = rng.integers(0, 100, (2, 150, 3))
    found = nearz.Index(WIDENED[form](points)).query(WIDENED[form](queries), 3)
    assert_same(found, oracle.query(points, queries, 3))


def test_booleans_count_as_zero_and_one(rng):
    points = rng.random((100, 9)) < 0.5
    assert_same(nearz.Index(points).graph(3), oracle.graph(points, 3))


def test_a_broadcast_query(rng):
    points = rng.random((100, 2))
    assert (nearz.Index(points).query(np.broadcast_to(points[7], (99, 2))).ids == 7).all()


def test_a_memory_map(tmp_path, rng):
    points = rng.random((500, 4))
    np.save(tmp_path / "points.npy", points)
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    assert_same(nearz.Index(mapped).query(mapped, 2), oracle.query(points, points, 2))


def test_inputs_are_not_changed_and_not_kept(engine, rng):
    points = rng.random((5000, 3))
    before = points.copy()
    index = nearz.Index(points, engine=engine)
    index.query(points)
    assert (points == before).all()
    points[:] = 0
    del points
    gc.collect()
    assert_same(index.query(before[:9], 4), oracle.query(before, before[:9], 4))


def test_integers_up_to_two_to_the_53_are_exact():
    distances, ids = nearz.Index([[2**53 - 3], [2**53]]).query([2**53 - 1], 2)
    assert (ids.tolist(), distances.tolist()) == ([1, 0], [1, 2])


BIG = 2**53 + 1

REFUSED = {
    "int64": (np.array([[0, 0], [0, BIG]]), r"row 1 .*2\^53"),
    "negative": (np.array([[0, 0], [-BIG, 0]]), r"row 1 .*2\^53"),
    "least int64": (np.array([[0, 0], [-(2**63), 0]]), r"row 1 .*2\^53"),
    "uint64": (np.uint64([[0, 0], [2**64 - 1, 0]]), r"row 1 .*2\^53"),
    "beyond any C type": ([[0, 0], [10**400, 0]], r"row 1 .*2\^53"),
    "among floats": ([[0.5, 0], [BIG, 0]], r"row 1 .*2\^53"),
    "beside a float column": (pd.DataFrame({"x": [0.5, 1], "t": [0, BIG]}), r"row 1 .*2\^53"),
    "ragged": ([[0, 0], [1]], "row 1 has 1 value"),
    "None": ([[0, 0], [1, None]], "row 1 has None"),
    "masked": (np.ma.masked_equal([[0, 0], [1, 9]], 9), "row 1 .*masked"),
    "missing in a frame": (pd.DataFrame([[0, 0], [1, None]], dtype="Int64"), "row 1 has"),
    "text": ([["0", "0"]], "not text"),
    "a text column": (pd.DataFrame({"x": [0.5], "name": ["1"]}), "row 0 has '1' in column 1"),
    "complex": (np.ones((2, 2), complex), "not complex"),
    "dates": (np.zeros((2, 2), "datetime64[s]"), "not datetime"),
    "sparse": (sparse.csr_matrix(np.eye(2)), "dense"),
    "a scalar": (1.0, "shape"),
    "three axes": (np.zeros((2, 2, 2)), "shape"),
    "no columns": (np.empty((6, 0)), "dimension"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_input_is_refused_with_its_cause(name):
    values, message = REFUSED[name]
    with pytest.raises(ValueError, match=f"points.*{message}"):
        nearz.Index(values)
    with pytest.raises(ValueError, match=f"queries.*{message}"):
        nearz.Index(np.eye(2)).query(values)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long double is float64 here")
def test_long_doubles_are_not_rounded():
    with pytest.raises(ValueError, match=r"row 1 .*round"):
        nearz.Index(np.longdouble([[0], [1]]) / 3)


@pytest.mark.parametrize("points", [np.empty(0), [1.0, 2.0]])
def test_flat_points_get_a_hint(points):
    with pytest.raises(ValueError, match=r"shape \(n, d\).*reshape"):
        nearz.Index(points)


@pytest.mark.parametrize("queries", [[1.0, 2.0], [[1.0, 2.0]], np.empty((0, 2))])
def test_queries_of_another_dimension(queries):
    with pytest.raises(ValueError, match="2 dimensions, but the index has 3"):
        nearz.Index(np.eye(3)).query(queries)


@pytest.mark.parametrize(
    ("call", "parts"),
    [
        (lambda: nearz.Index([[0, 1], [2, np.nan]]), ("points", 1, 1)),
        (lambda: nearz.Index([[0, 1]]).query([[0, 0], [0, 0], [np.inf, 0]]), ("queries", 2, 0)),
        (lambda: nearz.Index([[1, 1], [0, 0]], metric="cosine"), ("points", 1, None)),
        (lambda: nearz.Index([[0, 0], [0, 2**60]]), ("points", 1, 1)),
        (lambda: nearz.Index([[0, 0], [None, 0]]), ("points", 1, 0)),
        (lambda: nearz.Index([[0]]).remove([0, 5]), ("ids", 1, None)),
    ],
)
def test_an_error_carries_its_row_and_column(call, parts):
    with pytest.raises(nearz.RowError) as caught:
        call()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.input, error.row, error.column) == parts
    assert str(error) == str(caught.value) == f"{parts[0]}: row {parts[1]} {error.detail}"
