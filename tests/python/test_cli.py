"""What `nearz graph` and `nearz query` find, and how they understand their files."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from cli_support import edges
from nearz import Index
from nearz.cli import search

LINE = "x,y\n0,0\n3,4\n9,12\n"
LINE_GRAPH = [(0, 1, 1, 5), (1, 1, 0, 5), (2, 1, 1, 10)]
STOPS = "name,east,north\nMill,0,0\nPark,10,0\n"


def test_worked_example(nearz):
    points = "-4.6,-10.55\n-6.88,-5.4\n1.24,-2.86\n1.75,12.26\n-2.96,-2.5\n"
    rows = nearz("query a.csv b.csv -k 3", a=points, b="-1,-5\n").rows
    assert [row[:3] for row in rows] == [(0, 1, 2), (0, 2, 4), (0, 3, 1)]
    assert [row[3] for row in rows] == pytest.approx([3.09793, 3.17673, 5.89359], abs=1e-5)


def test_graph_and_what_it_says(nearz):
    outcome = nearz("graph a.csv -k 1", a="Survey\nid,x,y\n7,0,0\n\n8,3,4\n9,9,12\n")
    assert outcome.out == "query,rank,neighbor,distance\n0,1,1,5\n1,1,0,5\n2,1,1,10\n"
    for fact in ("3 row(s), columns x, y (not used: id)", "1 line(s) of", "1 blank", "euclidean"):
        assert fact in outcome.err
    assert nearz("graph a.csv --quiet").err == ""


def test_self_comes_first_on_request(nearz):
    rows = nearz("graph a.csv -k 1 --include-self", a="2,2\n2,2\n").rows
    assert rows == [(0, 1, 0, 0), (1, 1, 1, 0)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("engine", ["zcurve", "kdtree", "scan"])
def test_written_distances_are_the_library_s_bits(nearz, dtype, engine):
    points = np.random.default_rng(0).random((200, 3)).astype(dtype)
    outcome = nearz(f"graph a.npy --engine {engine} --threads 2", a=points)
    assert outcome.rows == edges(*Index(points).graph(5))
    assert f"{engine} engine" in outcome.err


def test_missing_neighbours_write_no_row(nearz):
    assert len(nearz("graph a.csv -k 1000000000000", a=LINE).rows) == 6
    assert nearz("graph a.csv", a="1,2\n").rows == []


def test_a_radius_caps_k_inclusively(nearz):
    rows = nearz("query a.csv b.csv -k 3 --radius 5", a=LINE, b="99,99\n0,0\n").rows
    assert rows == [(1, 1, 0, 0), (1, 2, 1, 5)]


@pytest.mark.parametrize("files", ["a.csv b.csv", "b.csv a.csv", "a.csv b.csv --radius 1"])
def test_a_file_without_rows_gives_only_the_header(nearz, files):
    assert nearz(f"query {files}", a=LINE, b="x,y\n").rows == []


@pytest.mark.parametrize(
    ("queries", "options"),
    [
        ("NORTH;floor;East\n4;2,5;7\n", ""),
        ("7,4\n", ""),
        ("home,7,4\n", ""),
        ("v,u\n4,7\n", "--query-columns u,v"),
        ("4,7\n", "--query-columns 2,1"),
        ("north,east\n4,7\n", "--columns 2,3"),
    ],
)
def test_columns_of_two_files_are_matched(nearz, queries, options):
    assert nearz(f"query a.csv b.csv -k 1 {options}", a=STOPS, b=queries).rows == [(0, 1, 1, 5)]


def test_ids_make_a_finished_join(nearz):
    outcome = nearz("query a.csv b.csv -k 1 --id name", a=STOPS, b="east,north,Name\n7,4,007\n")
    assert outcome.out.startswith("query,rank,neighbor,distance,query_id,neighbor_id\n")
    assert outcome.rows == [(0, 1, 1, 5, "007", "Park")]
    outcome = nearz("query a.csv b.csv -k 1 --id name", b="east,north,owner\n7,4,Zoë\n")
    assert outcome.rows == [(0, 1, 1, 5, "Park")]
    assert "--query-id" in outcome.err
    rows = nearz("query a.csv b.csv -k 1 --id name --query-id owner").rows
    assert rows == [(0, 1, 1, 5, "Zoë", "Park")]


def test_an_id_is_never_a_coordinate(nearz):
    table = np.array([[70, 0, 0], [10, 3, 4]])
    expected = [(0, 1, 1, 5, "70", "10"), (1, 1, 0, 5, "10", "70")]
    assert nearz("graph a.npy --id 1", a=table).rows == expected


def test_names_cannot_become_formulas(nearz):
    table = 'name,x\n=1+1,0\n@a,1\n+b,2\n-c,3\n-12,4\n"d, ""e""\nf",5\n'
    names = [row[4] for row in nearz("graph a.csv -k 1 --id name", a=table).rows]
    assert names == ["'=1+1", "'@a", "'+b", "'-c", "-12", 'd, "e"\nf']


def test_skipped_rows_keep_the_numbering(nearz):
    table = "name,x,y\na,?,1\nb,0,0\nc,1\n\nd,3,4\ne,1,inf\n"
    assert "a.csv, line 2, column x: '?'" in nearz("graph a.csv", a=table).err
    outcome = nearz("graph a.csv --skip-invalid --id name")
    assert outcome.rows == [(1, 1, 3, 5, "b", "d"), (3, 1, 1, 5, "d", "b")]
    assert "skipped 3 invalid row(s)" in outcome.err


@pytest.mark.parametrize("command", ["graph a.npy", "query a.npy a.npy"])
@pytest.mark.parametrize("holes", [[], [0, 1, 17, 18, 19, 49]])
def test_each_format_holds_the_same_result_across_blocks(nearz, monkeypatch, command, holes):
    monkeypatch.setattr(search, "SEARCH_SLOTS", 40)
    monkeypatch.setattr(search, "WRITE_SLOTS", 7)
    points = np.random.default_rng(0).random((50, 2), np.float32)
    points[holes] = np.nan
    kept = np.delete(np.arange(50), holes)
    index = Index(points[kept])
    found = index.graph(3) if "graph" in command else index.query(points[kept], 3)
    distances, ids = np.full((50, 3), np.inf, np.float32), np.full((50, 3), 50)
    distances[kept], ids[kept] = found.distances, kept[found.ids]

    command += " -k 3 --skip-invalid"
    outcome = nearz(command, a=points)
    assert outcome.rows == edges(distances, ids)
    for suffix in ("CSV", "npy", "npz", "parquet"):
        assert nearz(f"{command} -o out.{suffix}")[:2] == (0, "")
    with open("out.CSV") as file:
        assert file.read() == outcome.out
    assert [tuple(row.values()) for row in pq.read_table("out.parquet").to_pylist()] == outcome.rows
    assert np.load("out.npy").tolist() == outcome.rows
    assert np.load("out.npy").dtype.names == ("query", "rank", "neighbor", "distance")
    with np.load("out.npz") as arrays:
        np.testing.assert_array_equal(arrays["distances"], distances, strict=True)
        np.testing.assert_array_equal(arrays["ids"], ids, strict=True)


def test_npz_keeps_missing_slots_and_names(nearz):
    assert nearz("graph a.csv -k 3 --id name -o out.npz", a=STOPS).status == 0
    with np.load("out.npz") as arrays:
        assert arrays["ids"].tolist() == [[1, 2, 2], [0, 2, 2]]
        assert arrays["distances"].tolist() == [[10, np.inf, np.inf]] * 2
        assert arrays["point_names"].tolist() == ["Mill", "Park"]


def test_degrees_are_plain_numbers_on_request(nearz):
    table = LINE.replace("x,y", "lat,lon")
    assert nearz("graph a.csv -k 1 --metric euclidean", a=table).rows == LINE_GRAPH


@pytest.mark.parametrize(
    ("command", "other", "status", "message"),
    [
        ("", "", 2, "examples:"),
        ("grph a.csv", "", 2, "not a command; choose from graph"),
        ("graph a.csv -k 0", "", 2, "1 or more"),
        ("query a.csv a.csv --radius nan", "", 2, "is not a number"),
        ("query a.csv a.csv --radius -1", "", 2, "only --metric inner_product"),
        ("graph a.csv --encoding klingon", "", 2, "not a known text encoding"),
        ("graph a.csv --lat x", "", 2, "--lat and --lon go together"),
        ("graph a.csv --metric minkowski", "", 2, "--p 3"),
        ("graph a.csv --metric cosine --p 3", "", 2, "--p goes with"),
        ("query - -", "", 2, "only one"),
        ("graph a.csv -o out.xlsx", "", 2, "must end in .csv"),
        ("graph a.csv -o out.npy --id x", "", 2, "no room"),
        ("graph a.csv -o ./a.csv", "", 2, "is an input"),
        ("graph absent.csv", "", 3, "absent.csv: No such file"),
        ("graph a.csv -o absent/out.csv", "", 3, "absent/out.csv: No such file"),
        ("graph a.csv --columns x,q", "", 1, "no column 'q'; its columns are x, y"),
        ("graph a.csv --columns 0,1", "", 1, "positions count from 1"),
        ("graph a.csv --columns x,1", "", 1, "chosen twice"),
        ("graph a.csv --metric haversine", "", 1, "--lat and --lon"),
        ("graph b.csv", "lon,lat\n1,2\n5,95\n", 1, "line 3, column lat: '95' is not a latitude"),
        ("graph b.csv --skip-invalid", "x,y\n1,?\n", 1, "no other row"),
        ("query a.csv b.csv", "u,v\n1,2\n", 1, "no column 'x'"),
        ("query a.csv b.csv", "1,2,3\n", 1, "has 2 coordinate(s) (x, y) but b.csv has 3"),
        ("query b.csv c.npy", "lon,lat\n1,2\n", 1, "--query-columns"),
        ("query c.npy b.csv", "lon,lat\n1,2\n", 1, "--lat and --lon"),
    ],
)
def test_mistakes_get_a_message_and_a_status(nearz, command, other, status, message):
    outcome = nearz(command, a=LINE, b=other, c=np.zeros((1, 2)))
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
