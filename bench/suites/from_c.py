"""Single queries and changes through the C interface, and loading a saved index."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import nearz
import numpy as np

from bench import compiler, data
from bench.libraries import nanoflann_build
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Settings
from bench.timing import best_run

NOTE = (
    "Uniform 3-D float32. The other side is nanoflann (its dynamic index for changes), or a fresh "
    "nearz index where the case says so. The window holds a fifth of the largest number of points. "
    "A step replaces 1% of them and asks as many queries."
)


def compare_in_c(settings: Settings, report: Report) -> None:
    program = compiler.compile_with_nearz("from_c.cpp", *nanoflann_build.flags_and_inputs())
    size = max(settings.size(1_000_000), 10_000)
    output = subprocess.check_output([program, str(size), str(settings.threads)], text=True)
    rows = [line.split("\t") for line in output.splitlines()]
    table = Table("From C", NOTE, [row[0] for row in rows], {"nearz": 9, "Other": 9, "Ratio": 20})
    for name, *times, same in rows:
        ours, theirs = map(float, times)
        if name.startswith("fresh"):
            verdict = report.at_most(ours / theirs, 1.5)
        else:
            many = name.startswith("one query") and not name.endswith("k=1")
            verdict = report.at_least(theirs / ours, 2.5 if many else 2)
        table.row(name, [duration(ours), duration(theirs), verdict])
        if same != "1":
            report.mismatches.append(f"{name}: the distances differ")


def compare_loading(settings: Settings, report: Report) -> None:
    shapes = {
        f"{count:,} x 3 {dtype.__name__}": (count, dtype)
        for count in (100_000, 1_000_000)
        for dtype in (np.float32, np.float64)
    }
    note = "From the page cache, with everything verified, as a share of the time to build."
    table = Table("Loading a tree", note, list(shapes), {"Build": 9, "Load": 20, "Map": 20})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "index.nearz")
        for name, (count, dtype) in shapes.items():
            points = data.uniform(settings.size(count), 3, dtype)
            nearz.Index(points).save(path)
            build, load, mapped = (
                best_run(partial(make, threads=settings.threads), len).build
                for make in (
                    partial(nearz.Index, points),
                    partial(nearz.load, path),
                    partial(nearz.load, path, True),
                )
            )
            table.row(
                name,
                [duration(build), *(report.at_most(time / build, 0.5) for time in (load, mapped))],
            )


def run(settings: Settings, report: Report) -> None:
    try:
        compare_in_c(settings, report)
    except Unavailable as reason:
        print(f"\nSkipped the C interface: {reason}.")
    compare_loading(settings, report)
