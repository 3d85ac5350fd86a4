"""Data frames: columns are matched by name, and a column of vectors is a matrix."""

import copy
import pickle
from collections import namedtuple

import nearz
import nearz.scipy
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal, assert_equal

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "table": pa.table}
LIBRARIES["batch"] = pa.record_batch
POINTS = np.random.default_rng(0).random((50, 3)) * [1, 2, 4]
QUERIES = POINTS[:9] + 0.01
LONDON, BRUSSELS = (51.51, -0.13), (50.85, 4.35)


@pytest.fixture(params=LIBRARIES)
def frame(request):
    """Makes a frame whose columns a, b and c, or `names`, are in the given order."""

    def make(rows, order="abc", names="abc"):
        columns = dict(zip(names, np.transpose(rows), strict=True))
        return LIBRARIES[request.param]({name: columns[name] for name in order})

    return make


QUESTIONS = {
    "query": lambda index, rows: index.query(rows, 3),
    "within": lambda index, rows: index.within(rows, 0.7),
    "chunks": lambda index, rows: next(index.within_chunks(rows, 0.7))[1],
    "count": lambda index, rows: index.count(rows, 0.7),
    "count_pairs": lambda index, rows: index.count_pairs([0.1, 0.7], rows),
    "other index": lambda index, rows: index.count_pairs([0.1, 0.7], nearz.Index(rows)),
    "add": lambda index, rows: (index.add(rows), index.points()),
    "classify": lambda index, rows: nearz.Classifier(index, np.arange(50)).predict(rows, 1),
    "shares": lambda index, rows: nearz.Classifier(index, np.arange(50)).probabilities(rows),
    "regress": lambda index, rows: nearz.Regressor(index, np.arange(50)).predict(rows),
}


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
def test_the_same_names_in_another_order(frame, ask):
    found = ask(nearz.Index(frame(POINTS)), frame(QUERIES, "cab"))
    assert_equal(found, ask(nearz.Index(POINTS), QUERIES))


def test_a_column_of_structs():
    points = pl.DataFrame(POINTS, schema=list("abc"))
    structs = points[list("cab")].to_struct("place")
    for queries in structs, structs.to_frame():
        assert nearz.Index(points).query(queries).ids.ravel().tolist() == list(range(50))


def test_single_rows(frame):
    index = nearz.Index(frame(POINTS))
    shuffled = pd.DataFrame(QUERIES, columns=list("abc"))[list("bca")]
    tuples = list(shuffled.itertuples(index=False))
    for row in shuffled.iloc[4], tuples[4]:
        assert_equal(index.query(row, 3), index.query(QUERIES[4], 3))
    assert_equal(index.query(tuples), index.query(QUERIES))
    assert_equal(index.query([shuffled.iloc[0], shuffled.iloc[1]]), index.query(QUERIES[:2]))
    inside = index.in_box(shuffled.min(), shuffled.max())
    assert_array_equal(inside, index.in_box(QUERIES.min(axis=0), QUERIES.max(axis=0)))
    periodic = nearz.Index(frame(POINTS), box=pd.Series({"c": 4, "a": 1, "b": 2}))
    assert periodic.box.tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    ("own", "asked", "order"),
    [
        ("xyz", "uvw", [0, 1, 2]),
        ("xyz", "xyh", [0, 1, 2]),
        ("xyz", "ZXY", [2, 0, 1]),
        ("xXz", "Xxz", [1, 0, 2]),
        ("xxz", "xxz", [0, 1, 2]),
        ([0, 1, 2], [2, 0, 1], [2, 0, 1]),
        ([1, 2, 3], [0, 1, 2], [0, 1, 2]),
        ("xyz", [0, 1, 2], [0, 1, 2]),
        ([("p", 1), ("p", 2), ("q", 1)], [("q", 1), ("p", 1), ("p", 2)], [2, 0, 1]),
    ],
)
def test_other_names(own, asked, order):
    index = pickle.loads(pickle.dumps(nearz.Index(pd.DataFrame(POINTS, columns=list(own)))))
    found = index.query(pd.DataFrame(QUERIES[:, order], columns=list(asked)))
    assert_equal(found, index.query(QUERIES))


@pytest.mark.parametrize(("own", "asked"), [("xyz", "yxh"), ("xxz", "xzx"), ([0, 0, 1], [0, 1, 0])])
def test_names_that_contradict_the_order(own, asked):
    index = nearz.Index(pd.DataFrame(POINTS, columns=list(own)))
    with pytest.raises(ValueError, match="in another place"):
        index.query(pd.DataFrame(QUERIES, columns=list(asked)))


def test_an_index_of_an_array_and_the_drop_in_go_by_position(frame):
    assert nearz.Index(POINTS).columns is None
    expected = nearz.Index(POINTS).query(QUERIES[:, ::-1], 2)
    assert_equal(nearz.Index(POINTS).query(frame(QUERIES, "cba"), 2), expected)
    assert_equal(nearz.scipy.KDTree(frame(POINTS)).query(frame(QUERIES, "cba"), 2), expected)


@pytest.mark.parametrize("metadata", [b"", b"mine", b'\x89nearz columns\n["p", "q", "r"]'])
def test_names_are_saved_beside_the_metadata(frame, tmp_path, metadata):
    for points, names in (frame(POINTS, "aéc", "aéc"), ("a", "é", "c")), (POINTS, None):
        nearz.Index(points).save(tmp_path / "first", metadata=metadata)
        nearz.load(tmp_path / "first", mmap=True).save(tmp_path / "second")
        loaded = nearz.load(tmp_path / "second")
        for index in loaded, pickle.loads(pickle.dumps(loaded)), copy.deepcopy(loaded):
            assert (index.columns, index.metadata) == (names, metadata)


def test_a_pickled_model_keeps_the_names(frame):
    model = pickle.loads(pickle.dumps(nearz.Classifier(nearz.Index(frame(POINTS)), range(50))))
    assert model.predict(frame(QUERIES, "bca"), 1).tolist() == list(range(9))


@pytest.mark.parametrize(
    "names",
    [
        ("lat", "lon"),
        ("Latitude", "Longitude"),
        ("pickupLat", "pickupLng"),
        ("LAT1", "LONG1"),
        ("dec_lat_va", "dec_long_va"),
        ("dec", "ra"),
        ("startlat", "startlng"),
        ("Latitud", "Longitud"),
        ("DEdeg", "RAdeg"),
        ("DEJ2000", "RAJ2000"),
    ],
)
def test_haversine_finds_latitude_and_longitude(frame, names):
    index = nearz.Index(frame([LONDON], names[::-1], names), metric="haversine")
    assert index.columns == names
    unnamed = nearz.Index([LONDON], metric="haversine")
    others = ("city", "to_lon", "to_lat")
    for queries in (
        [BRUSSELS],
        frame([BRUSSELS], names[::-1], names),
        frame([(7, *BRUSSELS[::-1])], others, others),
        pd.Series({"city": "Brussels", "lon": BRUSSELS[1], "lat": BRUSSELS[0]}),
        [namedtuple("Place", "lon lat")(*BRUSSELS[::-1])],
    ):
        for each in index, unnamed:
            assert round(each.query(queries).distances.item() / 1000) == 321


@pytest.mark.parametrize("names", ["xy", "XY", ("lon", "b"), ("a", "lat"), ("easting", "northing")])
def test_haversine_refuses_longitude_first(frame, names):
    with pytest.raises(ValueError, match="latitude and then longitude"):
        nearz.Index(frame([LONDON], names, names), metric="haversine")
    index = nearz.Index(frame([LONDON], names[::-1], names[::-1]), metric="haversine")
    assert index.query(frame([LONDON], names, names[::-1])).distances == 0
    with pytest.raises(ValueError, match="latitude and then longitude"):
        nearz.Index([LONDON], metric="haversine").query(frame([LONDON], names, names))


VECTORS = {
    "pandas": lambda rows: pd.Series(list(rows), index=np.arange(len(rows))[::-1]),
    "pandas frame": lambda rows: pd.DataFrame({"v": list(rows)}),
    "polars list": lambda rows: pl.Series(list(rows)).cast(pl.List(pl.Float32)),
    "polars array": pl.Series,
    "polars frame": lambda rows: pl.DataFrame({"v": pl.Series(rows)}),
    "polars list frame": lambda rows: pl.DataFrame({"v": VECTORS["polars list"](rows)}),
    "arrow": lambda rows: pa.array(list(rows)),
    "arrow chunks": lambda rows: pa.chunked_array([list(rows[:2]), list(rows[2:])]),
    "arrow fixed": lambda rows: pa.table({"v": pa.array(list(rows), pa.list_(pa.float32(), 3))}),
}


@pytest.mark.parametrize("column", VECTORS.values(), ids=VECTORS)
def test_a_column_of_vectors_is_a_matrix(column):
    rows = np.float32(POINTS)
    index = nearz.Index(column(rows))
    assert (index.dtype, index.columns) == (np.float32, None)
    assert_array_equal(index.points(), rows)
    numbered = nearz.Index(pd.DataFrame(rows))
    assert numbered.query(column(rows[:3])).ids.ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("bad", [[1.0], None])
def test_vectors_must_be_equally_long(column, bad):
    with pytest.raises(nearz.RowError) as caught:
        nearz.Index(column([[0.0, 1.0], [2.0, 3.0], bad]))
    assert (caught.value.input, caught.value.row) == ("points", 2)


@pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
def test_a_large_integer_among_float_columns_is_refused(make):
    with pytest.raises(nearz.RowError, match="row 1 has an integer beyond") as caught:
        nearz.Index(make({"x": [0.5, 1.5], "t": [0, 2**53 + 1]}))
    assert caught.value.column == 1
