"""The order of evidence by which coordinates are chosen, and the questions asked without it."""

import shlex

import numpy as np
import pytest
from cli_support import TABLES
from nearz import read_points
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

# The file with its options, how many rows it has, and the neighbour of row 0.
READ = [
    ("geo.parquet", 4, 1),
    ("geo_struct.parquet", 4, 1),
    ("wkt.csv", 4, 1),
    ("embed.csv", 4, 2),
    ("named_index.parquet", 4, 1),
    ("withheld.las", 3, 1),
    ("degrees.las --lat y --lon x", 3, 1),
    ("velocity.csv", 4, 1),
    ("accelerations.csv", 3, 2),
    ("row_col.csv", 3, 2),
    ("sky.csv", 4, 1),
    ("catalogue.tsv", 4, 1),
    ("xy_degrees.csv", 4, 2),
    ("xy_degrees.csv --lat Y --lon X", 4, 1),
    ("survey.csv --id 1", 4, 2),
    ("percent_header.csv --columns %fat,water", 3, 1),
    ("swallowed_rows.tsv", 5, 1),
    ("orange.tab --header-rows 3", 4, 1),
    ("gazetteer.txt --lat 4 --lon 5", 4, 1),
    ("words.vec", 4, 1),
    ("named_total.csv", 4, 2),
    ("mid_comment.asc", 4, 1),
    ("blank_line.ply", 4, 1),
    ("count0.pcd", 4, 1),
    ("lowercase_type.pcd", 4, 1),
    ("no_count.pcd", 2, 1),
    ("trailing_spaces.pcd", 2, 1),
    ("list_property.ply", 2, 1),
    ("zero_vector.csv --metric cosine --skip-invalid", 2, 2),
]
# The file, what its message must say, and an option that it must not suggest.
REFUSED = [
    ("empty_vector.parquet", "row 1, column e: the vector is empty", "--columns"),
    ("degrees.las", "--lat y --lon x", "--skip"),
    ("packed.compressed.ply", "--columns", "--skip"),
    ("two_frames.xyz", "several frames", "--"),
    ("survey.csv", "--columns 2,3,4", "--skip"),
    ("sample_ids.data", "--id 1", "--skip"),
    ("survey_named_base.csv", "--id 1", "--skip"),
    ("tickets.csv", "--id Ticket", "--skip"),
    ("no_data_longitude.csv", "line 2, column lon: '-9999' is not a longitude", "--columns"),
    ("bad_first_row.csv", "line 2, column a: 'n.d.'", "--skip-rows"),
    ("orange.tab", "--header-rows 3", "--skip-rows"),
    ("bad_checksum.parquet", "damaged", "--"),
    ("count_zero.las", "that of 4 points, and the count in its header is 0", "--"),
    ("mesh.obj", "OBJ", "--"),
    ("scan.ptx", "PTX", "--"),
    ("names.arff", "ARFF", "--"),
    ("trailing_comment.arff", "ARFF", "--"),
    ("scan.bin", "not text", "--"),
    ("vectors.hdf5", "not text but HDF5", "--"),
]


@pytest.fixture
def graph(nearz, monkeypatch):
    monkeypatch.chdir(TABLES)
    return lambda words: nearz(f"graph {words} -k 1")


@pytest.mark.parametrize(("words", "rows", "nearest"), READ)
def test_files_that_are_read(graph, words, rows, nearest):
    found = graph(words).rows
    assert (len(found), found[0][:3]) == (rows, (0, 1, nearest))


@pytest.mark.parametrize(("name", "said", "unsaid"), REFUSED)
def test_files_that_are_refused(graph, name, said, unsaid):
    status, _, message = graph(name)
    assert (status, said in message, unsaid in message) == (1, True, False), message


def test_a_plane_that_may_be_degrees_is_pointed_out(graph):
    assert "on a plane; if they are degrees, use --lat Y --lon X" in graph("xy_degrees.csv").err
    assert len(graph("wkt.csv --lat WKT.y --lon WKT.x").rows) == 4


def test_a_question_shows_each_column_with_a_value(graph):
    lines = [shlex.split(line) for line in graph("tickets.csv").err.splitlines()[2:]]
    assert lines[3:] == [["4", "Ticket", "305070"], ["5", "Fare", "8.5"]]


def csv(tmp_path, names, columns):
    rows = [names.split(",")] * bool(names) + list(zip(*columns, strict=True))
    (tmp_path / "a.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("decimalLongitude,n,decimalLatitude", [3, 1]),
        ("Long,n,Lat", [3, 1]),
        ("store_long,n,store_lat", [3, 1]),
        ("lat,lat_err,lon", [1, 3]),
        ("RAJ2000,z,DEJ2000", [3, 1]),
        ("ALPHA_J2000,flux,DELTA_J2000", [3, 1]),
        ("nov,dec,jan", [1, 2, 3]),
        ("vel_lat,vel_lon,yaw", [1, 2, 3]),
        ("NO,NO2,O3", [1, 2, 3]),
        ("tyre_lat,tyre_long,load", "lateral and longitudinal"),
        ("g_lat,g_lon,g_vert", "lateral and longitudinal"),
        ("lat_rad,lon_rad,n", "radians"),
    ],
)
def test_names(tmp_path, names, expected):
    path = csv(tmp_path, names, [[1.5], [2.5], [3.5]])
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_points(path)
    else:
        assert (read_points(path) - 0.5).tolist() == [expected]


def test_listing_doubtful_names_does_not_settle_them(nearz):
    command = "graph a.csv -k 1 --columns merch_long,merch_lat"
    assert "--metric euclidean" in nearz(command, a="merch_long,merch_lat\n0,60\n1,60\n").err
    assert nearz(f"{command} --metric euclidean").rows[0][3] == 1
    assert nearz(f"{command} --metric haversine").rows[0][3] == pytest.approx(55_597, abs=1)


def test_a_place_in_one_cell_is_asked_about(nearz):
    table = 'sales,latlng\n5,"60.0,0.0"\n7,"60.0,1.0"\n'
    assert "--lat 'latlng[0]' --lon 'latlng[1]'" in nearz("graph a.csv", a=table).err
    found = nearz("graph a.csv --lat latlng[0] --lon latlng[1]").rows
    assert found[0][3] == pytest.approx(55_597, abs=1)


def test_w_and_hours_are_asked_about(tmp_path, rng):
    with pytest.raises(ValueError, match="--columns x,y,z,w"):
        read_points(csv(tmp_path, "x,y,z,w", rng.random((4, 5))))
    with pytest.raises(ValueError, match="hours"):
        read_points(csv(tmp_path, "ra,dec", rng.uniform([0, -90], [24, 90], (50, 2)).T))


@pytest.mark.parametrize("rows", [30, 5000])
@pytest.mark.parametrize(
    ("names", "place", "make"),
    [
        ("patient,a,b", 0, lambda rng, n: rng.choice(10**6, n, replace=False)),
        ("", 0, lambda rng, n: rng.permutation(n)),
        ("a,account,b", 1, lambda rng, n: rng.integers(10**8, 10**9, n)),
        ("a,b,stamp", 2, lambda rng, n: 1_700_000_000 + 60 * np.arange(n)),
        ("a,b,n0", 2, lambda rng, n: np.arange(n)),
        ("", 0, lambda rng, n: rng.choice([110023, 583991, 940112], n)),
    ],
)
def test_a_column_like_an_id_is_asked_about(tmp_path, rng, rows, names, place, make):
    columns = list(rng.random((2, rows)))
    columns.insert(place, make(rng, rows))
    title = names.split(",")[place] or place + 1
    with pytest.raises(ValueError, match=f"use --id {title},"):
        read_points(csv(tmp_path, names, columns))


@pytest.mark.parametrize("names", [False, True])
@pytest.mark.parametrize("load", [load_wine, load_digits, load_breast_cancer])
def test_feature_tables_need_no_option(tmp_path, load, names):
    table = load()
    columns = [[f"{value:.10g}" for value in column] for column in table.data.T]
    path = csv(tmp_path, ",".join(table.feature_names) * names, columns)
    np.testing.assert_array_equal(read_points(path), table.data)


@pytest.mark.parametrize(
    ("names", "low", "high"),
    [
        ("annual_income,age", (20_000, 18), (90_000, 80)),
        ("", (500_000, 4_000_000), (600_000, 4_050_000)),
    ],
)
def test_large_whole_measurements_are_no_ids(tmp_path, rng, names, low, high):
    points = rng.integers(low, high, (200, 2))
    np.testing.assert_array_equal(read_points(csv(tmp_path, names, points.T)), points)


@pytest.mark.parametrize(("bad", "suggested"), [(3, True), (30, False)])
def test_skipping_is_suggested_only_for_a_few_rows(nearz, bad, suggested):
    message = nearz("graph a.csv", a="a,b\n" + "1.5,2.5\n" * 60 + "1.5,\n" * bad).err
    assert ("--skip-invalid" in message, "--columns" in message) == (suggested, not suggested)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("lon,lat", "--columns lon,lat --query-columns lon,lat"),
        ("lon,lat", "--query-columns lon,lat"),
        ("lon,lat", "--columns lon,lat --query-columns lat,lon"),
        ("a,b", "--columns lon,lat --query-columns a,b"),
        ("a,b", "--columns lat,lon --query-columns b,a"),
        ("x,y", "--query-lat y --query-lon x"),
        ("x,y", "--query-columns y,x"),
    ],
)
def test_longitude_first_does_not_swap_the_queries(nearz, header, options):
    rows = "\n2.35,48.86\n45.3,2.05\n"
    found = nearz(f"query a.csv b.csv -k 1 {options}", a=f"lon,lat{rows}", b=header + rows).rows
    assert found == [(0, 1, 0, 0), (1, 1, 1, 0)]


def test_x_before_y_is_not_taken_for_latitude_before_longitude(nearz):
    outcome = nearz("query a.csv b.csv --query-columns x,y", a="lon,lat\n1,2\n", b="x,y\n1,2\n")
    assert (outcome.status, "--query-lat" in outcome.err) == (1, True)


def test_a_wide_table_is_matched_by_name(nearz, rng):
    names, values = np.array([f"g{n}" for n in range(3000)]), rng.random((2, 3000)).astype(str)
    a, b = ("\n".join(",".join(row[::step]) for row in (names, *values)) for step in (1, -1))
    assert nearz("query a.csv b.csv -k 1", a=a, b=b).rows == [(0, 1, 0, 0), (1, 1, 1, 0)]
