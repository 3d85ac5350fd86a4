"""`nearz join`, and the ways in which a copy of a table is written."""

import datetime
import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import TABLES, cells
from nearz.cli import search
from nearz.io import annotated
from scipy.spatial.distance import cdist

STOPS = "name,x,y,zip\nMill,0,0,00701\nPark,10.0,0,\n"
HOMES = 'name,x,y,note\nRose,7,4.00,"a, ""b""\nc"\nFar,100,0, padded \n'


def test_each_query_gets_all_of_its_match(nearz):
    assert nearz("join a.csv b.csv --radius 5", a=STOPS, b=HOMES).out == (
        "name,x,y,note,distance,neighbor_name,neighbor_x,neighbor_y,zip\n"
        'Rose,7,4.00,"a, ""b""\nc",5,Park,10.0,0,\n'
        "Far,100,0, padded ,,,,,\n"
    )


@pytest.mark.parametrize("sizes", [(40, 1500), (1500, 40)])
@pytest.mark.parametrize(
    ("k", "radius", "mutual"),
    [(1, None, 0), (3, 4, 0), ("all", 4, 0), (1, None, 1), (3, 4, 1), (10**12, 2, 1)],
)
def test_matches_are_those_of_brute_force(nearz, rng, monkeypatch, sizes, k, radius, mutual):
    monkeypatch.setattr(search, "SEARCH_SLOTS", 1200)
    monkeypatch.setattr(annotated, "_CSV_BYTES", 1)
    points, queries = (np.c_[rng.integers(0, 60, (n, 2)), np.arange(n) / 1] for n in sizes)
    points[[0, 7], 0] = queries[[0, 9, -1], 1] = np.nan
    apart = np.nan_to_num(cdist(queries[:, :2], points[:, :2]), nan=np.inf)
    order, back = (apart.argsort(axis, "stable") for axis in (1, 0))
    most = None if k == "all" else k
    expected = []
    for query, row in enumerate(order[:, :most]):
        near = [p for p in row if apart[query, p] <= (radius or 1e9)]
        near = [p for p in near if not mutual or query in back[:most, p]]
        expected += [(query, apart[query, p], p) for p in near] or [(query, None, None)]
    options = f"-k {k}" + f" --radius {radius}" * bool(radius) + " --mutual" * mutual
    outcome = nearz(f"join a.npy b.npy --columns 1,2 --skip-invalid {options}", a=points, b=queries)
    found = [
        [float(row[c]) if row[c] else None for c in (2, 3, 6)] for row in cells(outcome.out)[1:]
    ]
    assert list(map(tuple, found)) == expected


def test_no_name_is_used_twice(nearz):
    points, queries = "x,Name,neighbor_name,distance\n0,a,b,c\n", "x,name,distance\n1,d,e\n"
    outcome = nearz("join a.csv b.csv", a=points, b=queries)
    assert outcome.out.split()[0].split(",") == [
        *("x", "name", "distance", "distance_2"),
        *("neighbor_x", "neighbor_neighbor_Name", "neighbor_name", "neighbor_distance"),
    ]
    assert "--replace" in outcome.err
    assert cells(nearz("join a.csv b.csv --replace").out)[1][:4] == ["1", "d", "1", "0"]


def test_only_formulas_get_an_apostrophe(nearz):
    safe = ["+1", "-1.5e-3", "-", "-12 km", "1-2", "'=1", "-1,5"]
    formulas = ["=1+1", "@a", "+b", "-1-2", "-1/2", "\t=1"]
    for texts in [safe + formulas, *([text, "-1", "2"] for text in formulas)]:
        pq.write_table(pa.table({"x": [0.0] * len(texts), "=t": texts}), "b.parquet")
        found = [row[1] for row in cells(nearz("join a.csv b.parquet", a="x\n0\n").out)]
        assert found == ["'=t", *("'" * (text in formulas) + text for text in texts)]


def test_bad_rows_come_back_with_their_cells(nearz):
    queries = 'x,y,note\n0,1,a\nn/a,1,b\n5\n1,2,"c,d",e\n0,2,f\n0,3,g\n'
    found = cells(nearz("join a.csv b.csv --skip-invalid", a="x,y\n0,0\n", b=queries).out)
    assert [row[:4] for row in found[1:5]] == [
        ["0", "1", "a", "1"],
        ["n/a", "1", "b", ""],
        ["5", "", "", ""],
        ["1", "2", "c,d,e", ""],
    ]


def test_parquet_types_text_where_nothing_is_lost(nearz):
    columns = {
        "x": (["1,5", "2"], [1.5, 2]),
        "count": (["3", ""], [3, None]),
        "zip": (["00701", "10001"], None),
        "phone": (["+4412", "+4413"], None),
        "card": (["1234567890123456789012", "1"], None),
        "part_id": (["1,10", "1,1"], None),
        "formula": (["=1+1", ""], None),
    }
    rows = zip(*([name, *texts] for name, (texts, _) in columns.items()), strict=True)
    queries = "".join(";".join(row) + "\n" for row in rows)
    assert nearz("join a.csv b.csv -o c.parquet", a="x\n0\n", b=queries).status == 0
    found = pq.read_table("c.parquet").select(list(columns)).to_pydict()
    assert found == {name: values or texts for name, (texts, values) in columns.items()}


def test_columns_of_any_type(nearz):
    columns = {
        "day": (pa.array([datetime.date(2020, 1, 2), None]), "2020-01-02"),
        "price": (pa.array([Decimal("1.10"), None]), "1.10"),
        "kind": (pa.array(["=a", None]).dictionary_encode(), "'=a"),
        "blob": (pa.array([b"\0\xff", None]), "00FF"),
        "flag": (pa.array([True, None]), "true"),
        "tags": (pa.array([['a"b', None], None]), '["a\\"b", null]'),
        "owner": (pa.array([{"n": "Z", "ids": [1, 2]}, None]), '{"n": "Z", "ids": [1, 2]}'),
        "pairs": (
            pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
            '[{"key": "a", "value": 1}]',
        ),
    }
    table = pa.table({"x": [0.0, 1.0], **{name: each[0] for name, each in columns.items()}})
    pq.write_table(table.replace_schema_metadata({"source": "survey"}), "a.parquet")
    texts = [text for _, text in columns.values()]
    found = cells(nearz("join a.parquet a.parquet --columns x").out)
    assert found[1:] == [
        ["0", *texts, "0", "0", *texts],
        ["1", *[""] * len(texts), "0", "1", *[""] * len(texts)],
    ]
    assert nearz("join a.parquet a.parquet --columns x -o b.parquet").status == 0
    copy = pq.read_table("b.parquet")
    assert copy.select(table.column_names).equals(pq.read_table("a.parquet"), check_metadata=True)
    assert copy["neighbor_owner"].equals(table["owner"])


def test_geoparquet_declares_the_geometries_of_both_sides(nearz):
    shutil.copy(TABLES / "geo.parquet", ".")
    old = json.loads(pq.read_schema("geo.parquet").metadata[b"geo"])
    declared = old["columns"]["geometry"]
    for queries, names in (
        ("geo.parquet", ["geometry", "neighbor_geometry"]),
        ("b.csv", ["geometry"]),
    ):
        assert nearz(f"join geo.parquet {queries} -o c.parquet", b="lat,lon\n1,2\n").status == 0
        new = json.loads(pq.read_schema("c.parquet").metadata[b"geo"])
        assert new == old | {"columns": dict.fromkeys(names, declared)}


def test_npz_has_an_array_for_each_column(nearz):
    assert nearz("join a.csv b.csv --radius 5 -o c.npz", a=STOPS, b=HOMES).status == 0
    with np.load("c.npz") as arrays:
        np.testing.assert_array_equal(arrays["distance"], [5, np.nan])
        assert arrays["neighbor_name"].tolist() == ["Park", ""]


@pytest.mark.parametrize("output", ["c.csv", "c.parquet"])
def test_a_saved_index_carries_what_it_kept(nearz, output):
    def joined(points):
        assert nearz(f"join {points} b.csv -k 2 -o {output}").status == 0
        return Path(output).read_bytes()

    nearz("build a.csv -o whole.nearz --keep-columns", a=STOPS, b=HOMES)
    assert joined("whole.nearz") == joined("a.csv")
    nearz("build a.csv -o lean.nearz --id name")
    outcome = nearz("join lean.nearz b.csv")
    assert cells(outcome.out)[1][4:] == ["5", "Park", "10", "0"]
    assert "--keep-columns" in outcome.err


@pytest.mark.parametrize(
    "options", ["", "--mutual", "-k all --radius 1", "-o c.parquet", "-o c.ply"]
)
def test_tables_without_rows(nearz, options):
    for files, lines in (("a.csv b.csv", "1,2,,,\n"), ("b.csv a.csv", "")):
        outcome = nearz(f"join {files} {options}", a="x,y\n", b="x,y\n1,2\n")
        assert outcome.status == 0, outcome.err
        assert outcome.out == f"x,y,distance,neighbor_x,neighbor_y\n{lines}" * ("-o" not in options)


def test_a_periodic_box_in_each_search(nearz):
    table = "x,y\n1,0\n9,0\n5,0\n"
    assert nearz("graph a.csv --radius 2 --box 10", a=table).rows == [(0, 1, 1, 2), (1, 1, 0, 2)]
    assert nearz("query a.csv b.csv -k 1 --box 10,0", b="x,y\n-1,0\n").rows == [(0, 1, 1, 0)]
    assert cells(nearz("join a.csv b.csv --mutual --box 10").out)[1] == ["-1", "0", "0", "9", "0"]
    assert nearz("build a.csv -o a.nearz --box 10").status == 0
    assert nearz("graph a.nearz -k 1 --radius 2 --box 10").rows == [(0, 1, 1, 2), (1, 1, 0, 2)]
    assert "give --box to nearz build" in nearz("graph a.nearz --box 5").err


def test_a_graph_within_a_radius_may_include_each_point(nearz, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SLOTS", 1)
    rows = nearz("graph a.csv --radius 1 --include-self", a="x\n0\n1\n5\n").rows
    assert rows == [(0, 1, 0, 0), (0, 2, 1, 1), (1, 1, 1, 0), (1, 2, 0, 1), (2, 1, 2, 0)]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-k all", 2, "needs --radius"),
        ("-o c.npy", 2, "must end in"),
        ("-o b.csv", 2, "is an input"),
        ("-o c.laz", 1, "only for LAS or LAZ input"),
        ("-o c.ply", 1, "column name"),
        ("--box 1,2,3", 2, "one for each of x, y"),
        ("--box 1 --metric cosine", 2, "does not go with"),
    ],
)
def test_mistakes_leave_no_file(nearz, options, status, message):
    outcome = nearz(f"join a.csv b.csv {options}", a=STOPS, b=HOMES)
    assert (outcome.status, outcome.out, list(Path().glob("c.*"))) == (status, "", [])
    assert message in outcome.err
