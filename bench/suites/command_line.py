"""Whole runs of the command line, against the script that one would write instead."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bench import data
from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.timing import enough

NEARZ = Path(sys.executable).with_name("nearz")
SCRIPTS = Path(__file__).parents[1] / "scripts"
HELP = "--help, against a bare Python"
# The trees that may be the fastest, for few dimensions and for many.
TREES, WIDE_TREES = ("pykdtree", "quitefastmst"), ("scipy",)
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


class Job(NamedTuple):
    """A command, which a script of the same name in SCRIPTS does too."""

    command: str
    rows: int
    write: Callable[[Path, int], list[Path]]  # makes input files of so many rows in a folder
    goal: float | None  # over the script; without one, the job is run again on ten times the rows
    variants: Sequence[str] = TREES  # of the script, of which the fastest counts
    options: Sequence[str] = ()
    script_options: Sequence[str] = ()


def write_points(folder: Path, count: int, marks: str = ",.", dims: int = 3) -> list[Path]:
    """Uniform points with all their digits; `marks` are the delimiter and the decimal mark."""
    path = folder / "points.csv"
    names = list("xyz") if dims == 3 else [f"c{column}" for column in range(dims)]
    pyarrow.csv.write_csv(pa.table(list(data.uniform(count, dims).T), names=names), path)
    if marks != ",.":
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", marks.encode())))
    return [path]


def write_places(folder: Path, count: int, axes: Sequence[str] = ("lat", "lon")) -> list[Path]:
    """Shops, and 25 times as many homes, each with a name, a postcode and a number."""
    paths = []
    for seed, (name, rows) in enumerate((("shop", min(count // 25, 20_000)), ("home", count))):
        north, east, zips, sizes = np.random.default_rng(seed).random((4, rows))
        serial, codes = (pa.array(x).cast(pa.string()) for x in (np.arange(rows), zips * 1e5 // 1))
        columns = {
            "name": pc.binary_join_element_wise(name, serial, " "),
            axes[0]: (25 + 24 * north).round(6),
            axes[1]: (-125 + 58 * east).round(6),
            "zip": pc.utf8_lpad(codes, 5, "0"),
            f"{name}_area": (sizes * 500).round(1),
        }
        paths.append(folder / f"{name}s.csv")
        pyarrow.csv.write_csv(
            pa.table(columns), paths[-1], pyarrow.csv.WriteOptions(quoting_style="none")
        )
    return paths


def write_survey(folder: Path, count: int) -> list[Path]:
    """Rolling ground as an aircraft scans it, line by line, with a stray point in each 200."""
    import laspy

    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales = [0.01] * 3
    cloud, (a, b, c, d) = laspy.LasData(header), np.random.default_rng(0).random((4, count))
    line, step = np.divmod(np.arange(count), round(count**0.5))
    cloud.x, cloud.y = x, y = 0.3 * (step + a), 0.3 * (line + b)
    cloud.z = 5 * np.sin(x / 40) * np.cos(y / 25) + c * np.where(d < 0.005, 30, 0.05)
    cloud.intensity, cloud.gps_time = (100 + 50 * c).astype(int), np.arange(count) / 1e5
    cloud.write(path := folder / "survey.laz")
    return [path]


def jobs(settings: Settings) -> dict[str, Job]:
    million = settings.size(1_000_000)
    graph = Job("graph", million, write_points, 1.5, script_options=",.")
    join = Job("join", million // 2, write_places, 1.5)
    clean = Job("outliers", million, write_survey, 3, ("legacy", "tensor"), ["--remove"])
    wide = partial(write_points, dims=settings.size(20_000))
    return {
        "graph, 1M rows, CSV to CSV": graph,
        "graph, 1M rows with decimal commas": graph._replace(
            write=partial(write_points, marks=";,"), script_options=";,"
        ),
        # A wide table's time is nearly all reading, where the goal is to keep up.
        "graph, 20 rows of 20,000 columns": graph._replace(
            rows=20, write=wide, goal=1, variants=WIDE_TREES
        ),
        "join, 500k rows to 20k, on the globe": join,
        "join, 500k rows to 20k, on a plane": join._replace(write=partial(write_places, axes="yx")),
        "outliers, 1M points, LAZ to LAZ": clean,
        "graph, 2M rows, against 200k": graph._replace(rows=million // 5, goal=None),
        "join, 2M rows, against 200k": join._replace(rows=million // 5, goal=None),
        "outliers, 2M points, against 200k": clean._replace(rows=million // 5, goal=None),
    }


def agree(ours: Path, theirs: Path) -> bool:
    """Whether the same points were kept, or the same neighbours found."""
    if ours.suffix == ".laz":
        import laspy

        return np.array_equal(*(laspy.read(path).gps_time for path in (ours, theirs)))
    a, b = map(pyarrow.csv.read_csv, (ours, theirs))
    found = "neighbor" if "neighbor" in a.column_names else "neighbor_name"
    return a[found].equals(b[found]) and np.allclose(a["distance"], b["distance"])


def installed(job: Job, settings: Settings) -> list[str]:
    """The variants of the job's script that can be run."""

    def has(peer: str) -> bool:
        return settings.wants_peer(peer) and find_spec(peer) is not None

    if job.command == "outliers":
        return list(job.variants) if has("open3d") else []
    return list(filter(has, job.variants)) if find_spec("polars") else []


def race(name: str, job: Job, folder: Path, settings: Settings, report: Report) -> list[str]:
    """The cells of the job's row."""

    def command(rows: int) -> tuple[Cost, list[Path], Path]:
        files = job.write(folder, rows)
        output = folder / f"ours{files[0].suffix}"
        options = (*job.options, "-q", "--threads", settings.threads, "-o", output)
        return best(NEARZ, job.command, *files, *options, output=output), files, output

    ours, files, output = command(job.rows)
    if job.goal is None:
        large = command(10 * job.rows)[0]
        # Linear, with room for the caches that the larger input no longer fits.
        ratios = (report.at_most(a / b, 12) for a, b in zip(large, ours, strict=True))
        return [str(large), str(ours), ", ".join(ratios)]
    script, other, costs = SCRIPTS / f"{job.command}.py", output.with_stem("theirs"), {}
    for variant in installed(job, settings):
        costs[variant] = best(sys.executable, script, variant, other, *files, *job.script_options)
        if not agree(output, other):
            report.mismatches.append(f"{name}: the script's result with {variant} differs")
    if not costs:
        return [str(ours)]
    fastest = min(costs, key=costs.__getitem__)
    ratio = report.at_least(costs[fastest].seconds / ours.seconds, job.goal)
    return [str(ours), f"{costs[fastest]} ({fastest})", ratio]


def run(settings: Settings, report: Report) -> None:
    chosen = {name: job for name, job in jobs(settings).items() if settings.wants_case(name)}
    cases = [HELP] * settings.wants_case(HELP) + list(chosen)
    if not cases:
        return
    note = (
        "Time and peak memory of the whole process. The scripts use polars with the fastest tree, "
        "or laspy with the faster of Open3D's interfaces."
    )
    table = Table("Command line", note, cases, {"nearz": 18, "Against": 32, "Ratio": 32})
    if HELP in cases:
        ours, bare = best(NEARZ, "--help"), best(sys.executable, "-c", "pass")
        table.row(HELP, [str(ours), str(bare), report.at_most(ours.seconds / bare.seconds, 3)])
    # The children's libraries read these as they load.
    for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(settings.threads)
    with tempfile.TemporaryDirectory() as folder:
        for name, job in chosen.items():
            runs = job.command != "outliers" or find_spec("lazrs")
            table.row(name, race(name, job, Path(folder), settings, report) if runs else [])
