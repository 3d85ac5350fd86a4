"""The command among its surroundings: pipes, signals, terminals and existing files."""

import errno
import gzip
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from nearz import Index
from nearz.cli import console, search

COMMAND = [sys.executable, "-m", "nearz"]
TABLE = "x,y\n0,0\n3,4\n"
RESULT = "query,rank,neighbor,distance\n0,1,1,5\n1,1,0,5\n"


def npy_bytes():
    file = io.BytesIO()
    np.save(file, [[0, 0], [3, 4]])
    return file.getvalue()


def modules_after(*runs):
    script = f"import sys, nearz.cli; assert not any(map(nearz.cli.main, {runs}))"
    script += "; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True)


@pytest.mark.parametrize(
    "content",
    [TABLE.encode(), gzip.compress(TABLE.encode()), npy_bytes(), gzip.compress(npy_bytes())],
    ids=["text", "gzip", "npy", "gzipped npy"],
)
def test_standard_input(content):
    assert subprocess.check_output([*COMMAND, "graph", "-"], input=content) == RESULT.encode()


@pytest.mark.parametrize("arguments", [["--help"], ["query", "--help"]])
def test_help_has_examples_and_loads_nothing_heavy(arguments):
    output = modules_after(arguments)
    assert "nearz query stops.csv homes.csv" in output
    assert not {"numpy", "pyarrow", "tqdm"} & set(output.split())


def test_a_plain_run_does_not_wake_pandas(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"{TABLE}\n5,6\n")
    options = {"graph": "--id", "classify": "--label", "regress": "--label"}
    runs = [[command, str(path), option, "x"] for command, option in options.items()]
    runs += [["join", str(path), str(path)], ["outliers", str(path), "--remove"]]
    assert "pandas" not in modules_after(*runs).split()


def test_a_closed_pipe_ends_quietly(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((20_000, 2)))
    command = [*COMMAND, "graph", "-q", tmp_path / "a.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"query,rank,neighbor,distance\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("output", ["out.csv", "out.npy", "out.npz", "out.parquet"])
@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize(
    ("mishap", "status", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), 130, ""),
        (lambda: signal.raise_signal(signal.SIGTERM), 143, ""),
        (fill_disk, 3, "nearz: error: {}: No space left on device\n"),
    ],
    ids=["Ctrl-C", "kill", "full disk"],
)
def test_a_run_that_stops_midway_leaves_no_trace(
    nearz, monkeypatch, output, existing, mishap, status, message
):
    graph = Index.graph

    def failing_graph(index, k, *, rows, **options):
        if rows.start:
            mishap()
        return graph(index, k, rows=rows, **options)

    monkeypatch.setattr(Index, "graph", failing_graph)
    monkeypatch.setattr(search, "SEARCH_SLOTS", 1)
    if existing:
        Path(output).write_text("precious")
    # A job in the background inherits SIGINT as ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    outcome = nearz(f"graph a.csv -q -o {output}", a=TABLE)
    signal.signal(signal.SIGINT, previous)
    assert outcome == (status, "", message.format(output))
    left = {name: Path(name).read_text() for name in os.listdir() if name != "a.csv"}
    assert left == ({output: "precious"} if existing else {})


@pytest.mark.posix
def test_replacing_a_file_keeps_its_mode_and_links(nearz):
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    assert nearz("graph a.csv -o link.csv", a=TABLE).status == 0
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").read_text() == RESULT
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.posix
def test_a_dangling_link_is_written_through_and_a_loop_is_refused(nearz):
    Path("link.csv").symlink_to("real.csv")
    Path("loop.csv").symlink_to("loop.csv")
    assert nearz("graph a.csv -o link.csv", a=TABLE).status == 0
    assert (Path("link.csv").is_symlink(), Path("real.csv").read_text()) == (True, RESULT)
    assert (nearz("graph a.csv -o loop.csv").status, Path("loop.csv").is_symlink()) == (3, True)


@pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root can make another user's file"
)
def test_replacing_a_file_keeps_its_owner(nearz):
    Path("out.csv").touch()
    os.chown("out.csv", 12345, 23456)
    assert nearz("graph a.csv -o out.csv", a=TABLE).status == 0
    assert (os.stat("out.csv").st_uid, os.stat("out.csv").st_gid) == (12345, 23456)


@pytest.mark.parametrize(
    "command",
    [
        "graph - -o a.csv",
        "query b.csv - -o a.csv",
        "graph a.csv",
        "info a.csv",
        "classify b.csv a.csv --label x",
        "graph a.csv -o hard.csv",
        "graph soft.csv -o a.csv",
    ],
)
@pytest.mark.posix
def test_no_route_leads_from_an_input_to_the_output(nearz, monkeypatch, command):
    nearz("--version", a=TABLE, b=TABLE)
    os.link("a.csv", "hard.csv")
    os.symlink("a.csv", "soft.csv")
    with open("a.csv") as read, open("a.csv", "a") as appended, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", read)
        patch.setattr(sys, "stdout", appended)
        outcome = nearz(command)
    assert (outcome.status, "is an input" in outcome.err) == (2, True)
    assert Path("a.csv").read_text() == TABLE


def test_the_progress_bar_is_for_terminals_only(nearz, monkeypatch):
    monkeypatch.setattr(console, "_BAR_DELAY", 0)
    assert "%" not in nearz("graph a.csv", a=TABLE).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    outcome = nearz("graph a.csv")
    assert outcome.out == RESULT
    assert "building" in outcome.err
    assert "searching" in outcome.err
    assert nearz("graph a.csv -q").err == ""
