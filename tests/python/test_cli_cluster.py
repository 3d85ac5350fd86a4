"""The command line's --scheduler."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nearz.dask._local import local_client


@pytest.fixture(scope="module")
def address():
    with local_client(2) as client:
        yield client.scheduler.address


def write(name, rows, columns, cuts):
    """Writes the rows as one file and as a folder."""
    Path(name).mkdir()
    pq.write_table(pa.table(dict(zip(columns, rows.T, strict=True))), f"{name}.parquet")
    for number, part in enumerate(np.split(rows, cuts)):
        table = pa.table(dict(zip(columns, part.T, strict=True)))
        pq.write_table(table, f"{name}/part.{number}.parquet")


def assert_same_as_one_machine(nearz, command, scheduler):
    assert nearz(command.format(".parquet") + " -o one.parquet").status == 0
    outcome = nearz(command.format("") + f" -o many --scheduler {scheduler}")
    assert outcome.status == 0, outcome
    assert pq.read_table("many").equals(pq.read_table("one.parquet"))


def test_graph_on_a_local_cluster(nearz, rng):
    write("a", rng.integers(9, size=(1200, 3)).astype(np.float32), "xyz", range(0, 1200, 100))
    assert_same_as_one_machine(nearz, "graph a{0} -k 4 --include-self", "local --threads 2")


def test_query_by_latitude_and_longitude(nearz, rng, address):
    write("a", rng.uniform(-80, 80, (900, 2)), ["lat", "lon"], [300, 300])
    write("b", rng.uniform(-80, 80, (200, 2)), ["lon", "lat"], [50])
    assert_same_as_one_machine(nearz, "query a{0} b{0} -k 3 --radius 400 --unit km", address)


def test_subfolders_and_upper_case_names_are_read(nearz, rng, address):
    write("a", rng.random((40, 2)), "xy", [10, 20, 30])
    Path("a/part=b").mkdir()
    Path("a/part.1.parquet").rename("a/part.1.PARQUET")
    Path("a/part.3.parquet").rename("a/part=b/000000_0")
    assert_same_as_one_machine(nearz, "graph a{0} -k 2", address)


def test_a_bad_row_is_named_and_nothing_is_left(nearz, rng, address):
    rows = rng.random((30, 2))
    rows[24, 1] = np.nan
    write("a", rows, "xy", [10, 20])
    status, _, message = nearz(f"graph a -o out --scheduler {address}")
    assert status == 1
    assert "part.2.parquet" in message
    assert "--skip-invalid" not in message
    assert sorted(path.name for path in Path().iterdir()) == ["a", "a.parquet"]


def test_a_wider_file_is_not_rounded(nearz, rng, address):
    write("a", rng.random((30, 2), np.float32), "xy", [10])
    pq.write_table(pa.table({"x": [0.1], "y": [0.2]}), "a/part.2.parquet")
    status, _, message = nearz(f"graph a -o out --scheduler {address}")
    assert status == 1
    assert "it would be rounded" in message


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("graph a", 2, "name it with -o"),
        ("graph a -o out --id x", 2, "--id does not go with --scheduler"),
        ("query a a -o out --radius 1", 2, "--radius needs -k"),
        ("graph a -o a/out", 2, "inside the input"),
        ("graph a.parquet -o a", 3, "not an empty folder"),
        ("graph absent -o out", 3, "No such file"),
        ("graph empty -o out", 1, "no .parquet files"),
    ],
)
def test_refusals(nearz, command, status, words):
    write("a", np.eye(2), "xy", [1])
    Path("empty").mkdir()
    found, _, message = nearz(f"{command} --scheduler local")
    assert found == status
    assert words in message
