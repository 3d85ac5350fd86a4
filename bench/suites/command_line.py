"""Whole runs of the command line, against the script that one would write instead."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench import data
from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.timing import enough

NEARZ = Path(sys.executable).with_name("nearz")
HELP, GRAPH, COMMAS, WIDE, GROWTH = CASES = (
    "--help, against a bare Python",
    "graph, 1M rows, CSV to CSV",
    "graph, 1M rows with decimal commas",
    "graph, 20 rows of 20,000 columns",
    "graph, 10M rows, against 1M",
)
SCRIPT = """
import sys
import numpy as np, pandas as pd
from scipy.spatial import cKDTree

source, output, threads, delimiter, decimal = sys.argv[1:]
points = pd.read_csv(source, sep=delimiter, decimal=decimal).to_numpy()
distances, ids = cKDTree(points).query(points, 6, workers=int(threads))
pd.DataFrame({
    "query": np.arange(len(points)).repeat(5),
    "rank": np.tile(np.arange(1, 6), len(points)),
    "neighbor": ids[:, 1:].ravel(),
    "distance": distances[:, 1:].ravel(),
}).to_csv(output, index=False)
"""
# A child's peak memory starts from its parent's, so a small process has to start it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    peak: int  # bytes

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.peak / 1e6:,.0f} MB"


def best(*command: object, output: Path | None = None) -> Cost:
    runs: list[Cost] = []
    while not runs or not enough([run.seconds for run in runs]):
        if output:  # Replacing a file waits for the disk, which the script does not.
            output.unlink(missing_ok=True)
        line = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, command)])
        seconds, peak = line.split()
        runs.append(Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)))
    return min(runs)


def write_points(path: Path, count: int, marks: str, dims: int) -> None:
    """Uniform points with all their digits; `marks` are the delimiter and the decimal mark."""
    names = list("xyz") if dims == 3 else [f"c{column}" for column in range(dims)]
    pyarrow.csv.write_csv(pa.table(list(data.uniform(count, dims).T), names=names), path)
    if marks != ",.":
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", marks.encode())))


def agree(ours: Path, theirs: Path) -> bool:
    """pandas does not round correctly as it parses, so the last digits may differ."""
    a, b = map(pyarrow.csv.read_csv, (ours, theirs))
    return a["neighbor"].equals(b["neighbor"]) and np.allclose(a["distance"], b["distance"])


def run(settings: Settings, report: Report) -> None:
    cases = [case for case in CASES if settings.wants_case(case)]
    if not cases:
        return
    note = "Time and peak memory of the whole process. The script uses pandas and scipy; k=5."
    table = Table("Command line", note, cases, {"nearz": 18, "Against": 18, "Ratio": 40})
    if HELP in cases:
        ours, bare = best(NEARZ, "--help"), best(sys.executable, "-c", "pass")
        table.row(HELP, [str(ours), str(bare), report.at_most(ours.seconds / bare.seconds, 3)])

    with tempfile.TemporaryDirectory() as folder:
        source, output, other = (Path(folder, f"{name}.csv") for name in ("in", "ours", "theirs"))

        def graph(count: int, marks: str = ",.", dims: int = 3) -> Cost:
            write_points(source, count, marks, dims)
            options = ("-q", "--threads", settings.threads, "-o", output)
            return best(NEARZ, "graph", source, *options, output=output)

        count = settings.size(1_000_000)
        # A wide table's time is nearly all reading, where the goal is to keep up with pandas.
        for case, rows, marks, dims, goal in (
            (GRAPH, count, ",.", 3, 5),
            (COMMAS, count, ";,", 3, 5),
            (WIDE, 20, ",.", settings.size(20_000), 1),
        ):
            if case not in cases:
                continue
            ours = graph(rows, marks, dims)
            if not (settings.wants_peer("scipy") and find_spec("pandas") and find_spec("scipy")):
                table.row(case, [str(ours)])
                continue
            theirs = best(sys.executable, "-c", SCRIPT, source, other, settings.threads, *marks)
            if not agree(output, other):
                report.mismatches.append(f"{case}: the script's graph differs")
            ratio = report.at_least(theirs.seconds / ours.seconds, goal)
            table.row(case, [str(ours), str(theirs), ratio])
        if GROWTH in cases:
            small, large = graph(count), graph(10 * count)
            # Linear, with room for the caches that the larger input no longer fits.
            ratios = (report.at_most(a / b, 12) for a, b in zip(large, small, strict=True))
            table.row(GROWTH, [str(large), str(small), ", ".join(ratios)])
