"""`nearz build` and `nearz info`, and the other commands on a saved index."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import TABLES, edges
from nearz import Index

STOPS = "name,lon,lat,zone\nMill,0,50,1\nGone,?,50,1\nPark,1,50,2\nQuay,1,52,2\n"
HOMES = "Latitude,name,Longitude\n50,Rose,0.9\n"


def comparable(output):
    return [line for line in output.splitlines() if not line.startswith(("label ", "memory "))]


@pytest.mark.parametrize(
    "command",
    [
        "graph {}",
        "query {} b.csv -k 2",
        "query {} b.csv --radius 70000",
        "classify {} -k 1 -o -",
        "regress {} b.csv -k 2",
        "info {} --tree",
    ],
)
def test_an_index_stands_for_its_table(nearz, command):
    options = "--id name --skip-invalid --engine kdtree"
    assert nearz(f"build a.csv -o a.nearz {options} --label zone", a=STOPS, b=HOMES).status == 0
    options += " --label zone" * command.startswith(("classify", "regress"))
    expected = nearz(f"{command.format('a.csv')} {options}")
    assert expected.status == 0
    Path("a.csv").unlink()
    for again in ("", options):
        outcome = nearz(f"{command.format('a.nearz')} {again}")
        assert comparable(outcome.out) == comparable(expected.out), outcome.err


def test_indexes_that_the_first_release_saved(nearz):
    for name in ("stops", "vectors"):
        shutil.copy(TABLES / f"{name}.nearz", ".")
    (found,) = nearz("query stops.nearz b.csv -k 1", b=HOMES).rows
    assert found == (0, 1, 2, pytest.approx(7147.48), "Rose", "Park")
    assert "(1 of 3)" in nearz("classify stops.nearz -k 1").out
    pq.write_table(pa.table({"word": ["c"], "v": [[3.0, 5.0]]}), "b.parquet")
    assert nearz("query vectors.nearz b.parquet -k 1").rows == [(0, 1, 1, 1, "c", "b")]


def test_an_index_from_python_keeps_its_ids(nearz, rng):
    index = Index(rng.random((50, 2)), metric="manhattan", box=1)
    index.remove([0, 7])
    index.add([0.5, 0.5])
    index.save("a.bin", metadata=b"the user's own")
    assert nearz("graph a.bin -k 2").rows == edges(*index.graph(2))
    queries = rng.random((3, 2))
    assert nearz("query a.bin b.npy", b=queries).rows == edges(*index.query(queries, 5))
    assert "49 (2 more rows left out)" in nearz("info a.bin --tree").out
    assert nearz("plot a.bin --show cells -o a.svg").status == 0


def test_info(nearz):
    lines = nearz("info a.csv --tree --engine kdtree", a="x,y\n0,1\n4,5.5\n").out.splitlines()
    assert lines[:2] == ["points      2", "dimensions  2, float64"]
    assert ["y", "1", "3.25", "5.5"] in [line.split() for line in lines]
    assert lines[-1] == "leaf of 2 in [0, 4] x [1, 5.5]: rows 0 1"


def test_the_tree_lists_each_row_once(nearz, rng):
    text = nearz("info a.npy --tree", a=rng.random((2000, 5))).out
    rows = [row for line in text.splitlines() for row in line.partition(": rows")[2].split()]
    assert sorted(map(int, rows)) == list(range(2000))
    assert nearz("info a.npy --depth 0").out.splitlines()[-1].startswith("node of 2,000 in [")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("build a.csv -o a.idx", 2, "must end in .nearz"),
        ("build a.csv -o absent/a.nearz", 3, "error: absent: "),
        ("graph a.nearz --metric cosine", 2, "give --metric to nearz build"),
        ("graph a.nearz --id y", 2, "give --id to nearz build"),
        ("classify a.nearz", 2, "built without labels"),
        ("info a.nearz --tree", 2, "a scan has no tree"),
        ("query a.csv a.nearz", 1, "is a saved index"),
        ("query a.nearz b.csv", 1, "no column 'x'"),
        ("info cut.nearz", 1, "cut.nearz"),
        ("info absent.nearz", 3, "No such file"),
    ],
)
def test_mistakes(nearz, command, status, message):
    nearz("build a.csv -o a.nearz --engine scan", a="x,y\n0,0\n3,4\n", b="u,v\n1,2\n")
    Path("cut.nearz").write_bytes(Path("a.nearz").read_bytes()[:-9])
    outcome = nearz(command)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_a_table_without_rows(nearz):
    assert nearz("build a.csv -o a.nearz", a="x,y\n").status == 0
    assert nearz("info a.nearz").out.startswith("points      0\n")
    assert nearz("query a.nearz b.npy", b=np.ones((1, 2))).rows == []
