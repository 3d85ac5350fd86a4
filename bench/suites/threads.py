"""How the work spreads over threads: two real ones, and more that are imagined."""

import subprocess
from functools import partial

import numpy as np

from bench import compiler, data
from bench.libraries.ours import Nearz
from bench.race import Case, measure
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Settings
from bench.task import Task

IMAGINED = (16, 64)
# For the speed-up on 16 imagined threads.
TARGETS = {"build": 11, "build + graph, k=3": 14, "queries, k=1": 14, "classify, k=5": 14}


def real_threads(settings: Settings, report: Report) -> None:
    def graph() -> Task:
        return Task(data.uniform(settings.size(1_000_000), 3), k=8)

    def vectors() -> Task:
        sizes = (settings.size(count) for count in (100_000, 2000))
        return Task(*(data.uniform(size, 64, np.float32, size) for size in sizes), k=10)

    cases = [
        Case("real: 1M 3-D, graph k=8", graph),
        Case("real: 100k x 64, 2,000 queries", vectors),
    ]
    cases = [case for case in cases if settings.wants_case(case.name) and settings.threads > 1]
    if not cases:
        return
    columns = {"One": 9, "Two": 9, "Ratio": 20}
    table = Table("Two threads over one", "Build + search.", [c.name for c in cases], columns)
    for case in cases:
        task = case.make()
        one, two = (measure(case, task, partial(Nearz, threads=count)).seconds for count in (1, 2))
        table.row(case.name, [duration(one), duration(two), report.at_least(one / two, 1.8)])


def imagined_threads(settings: Settings, report: Report) -> None:
    program = compiler.compile_with_nearz("many_threads.c", ["-Wl,--wrap=nz_parallel"])
    command = [program, *map(str, (settings.size(1_000_000), *IMAGINED))]
    rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
    note = (
        "1M uniform 3-D float64 points, and as many queries. Tasks run one after another, and "
        "their times are dealt out to the imagined threads. This ignores memory bandwidth."
    )
    columns = {"One thread": 0, **{f"{count} threads": 19 for count in IMAGINED}}
    table = Table("Speed-up on imagined threads", note, list(TARGETS), columns)
    for name, *times in rows:
        one, first, *others = map(float, times)
        cells = [report.at_least(one / first, TARGETS[name])]
        cells += [report.at_least(one / seconds, None) for seconds in others]
        table.row(name, [duration(one), *cells])


def run(settings: Settings, report: Report) -> None:
    real_threads(settings, report)
    try:
        if settings.wants_case("imagined"):
            imagined_threads(settings, report)
    except Unavailable as reason:
        print(f"\nSkipped the imagined threads: {reason}.")
