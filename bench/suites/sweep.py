"""Trees on cases drawn at random from many sizes, shapes and kinds of query."""

import os
import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bench import data
from bench.libraries.nanoflann import Nanoflann
from bench.libraries.ours import Nearz
from bench.libraries.trees import Pykdtree, Scipy
from bench.race import Case, Race, measure
from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.task import Array, Task

# Another seed gives cases that nobody has tuned to.
SEED = int(os.environ.get("NEARZ_SWEEP_SEED", "0"))
CASES = 60
MOST_WORK = 4e7  # in neighbours found, weighted by dimension: a few seconds for the slowest peer


def clustered(source: np.random.Generator, count: int, dims: int) -> Array:
    centres = np.random.default_rng(dims).random((50, dims))
    which = source.integers(0, 50, count)
    return (
        centres[which]
        + source.normal(size=(count, dims)) * np.geomspace(3e-4, 0.03, 50)[which, None]
    )


def flat(source: np.random.Generator, count: int, dims: int) -> Array:
    inner = max(dims // 2, 1) if dims != 3 else 2
    return source.random((count, inner)) @ np.random.default_rng(dims).normal(size=(inner, dims))


Maker = Callable[[np.random.Generator, int, int, int], Array]
SHAPES: dict[str, Maker] = {
    "uniform": lambda source, count, dims, _: source.random((count, dims)),
    "clustered": lambda source, count, dims, _: clustered(source, count, dims),
    "heavy-tailed": lambda source, count, dims, _: source.standard_t(2, (count, dims)),
    "flat": lambda source, count, dims, _: flat(source, count, dims),
    "gridded": lambda source, count, dims, points: source.integers(
        0, round(points ** (1 / dims)) + 1, (count, dims)
    ),
    "duplicated": lambda source, count, dims, points: np.random.default_rng(0).random(
        (points // 20, dims)
    )[source.integers(0, points // 20, count)],
}


class Draw(NamedTuple):
    shape: str
    points: int
    dims: int
    dtype: str
    in_order: bool
    where: str  # graph, on, beside or far
    queries: int
    k: int

    def __str__(self) -> str:
        asked = "graph" if self.where == "graph" else f"{self.queries:,} {self.where}"
        order = ", in order" * self.in_order
        return (
            f"{self.points:,} x {self.dims} {self.dtype} {self.shape}{order}; {asked}, k={self.k}"
        )

    def task(self) -> Task:
        source = np.random.default_rng(SEED)
        points, queries = (
            SHAPES[self.shape](source, count, self.dims, self.points).astype(self.dtype)
            for count in (self.points, self.queries)
        )
        low, high = np.quantile(points[:1000], [0.05, 0.95])
        if self.where in ("beside", "far"):
            spread = (high - low) * (0.01 if self.where == "beside" else 1)
            queries += source.normal(0, spread, queries.shape) + 3 * spread * (self.where == "far")
        if self.in_order:  # as a scanner would give them: line by line
            points, queries = (
                rows[np.lexsort((rows[:, 0], np.floor(rows[:, -1] * 100 / (high - low))))]
                for rows in (points, queries)
            )
        return Task(points, None if self.where == "graph" else queries, self.k)


def draws(settings: Settings) -> list[Draw]:
    pick = random.Random(SEED).choice
    found: list[Draw] = []
    while len(found) < CASES:
        points = settings.size(pick([100, *[1_000, 10_000, 100_000, 1_000_000] * 3, 10_000_000]))
        where = pick(["graph", "graph", "on", "beside", "far"])
        queries = points if where == "graph" else pick([1, 100, 1000, 10_000, 100_000, 1_000_000])
        draw = Draw(
            pick(list(SHAPES)),
            points,
            pick([1, 2, 2, 3, 3, 3, 4, 5, 6, 8]),
            pick(["f4", "f8"]),
            pick([False, True]),
            where,
            queries,
            pick([1, 1, 3, 10, 10, 30, 100, 1000]),
        )
        hardness = 1.8 ** max(draw.dims - 3, 0) * (30 if where == "far" else 1)
        if draw.k < points / 2 and queries * (draw.k + 3) * hardness <= MOST_WORK:
            found.append(draw)
    return sorted(found, key=lambda draw: draw.points)


def scaling(settings: Settings, report: Report) -> None:
    million = settings.size(1_000_000)
    cases = [
        Case("threads: 1M 3-D, graph k=8", lambda: Task(data.uniform(million, 3), k=8)),
        Case("threads: 1M 6-D, graph k=3", lambda: Task(data.uniform(million, 6), k=3)),
        Case(
            "threads: 100k x 64, 2,000 queries",
            lambda: Task(
                *(
                    data.uniform(settings.size(count), 64, np.float32, count)
                    for count in (100_000, 2000)
                ),
                k=10,
            ),
        ),
    ]
    cases = [case for case in cases if settings.wants_case(case.name) and settings.threads > 1]
    if not cases:
        return
    table = Table(
        "Two threads over one",
        "Build + search.",
        [case.name for case in cases],
        {"One": 9, "Two": 9, "Ratio": 20},
    )
    for case in cases:
        task = case.make()
        one, two = (measure(case, task, partial(Nearz, threads=count)).seconds for count in (1, 2))
        table.row(case.name, [duration(one), duration(two), report.at_least(one / two, 1.8)])


def run(settings: Settings, report: Report) -> None:
    peers = (Nanoflann, Pykdtree, Scipy)
    drawn = draws(settings)
    whole = [Case(str(draw), draw.task, 3 if draw.points >= 1000 else None) for draw in drawn]
    Race("Sweep: build + search", peers, (), mean_target=5).run(whole, settings, report)
    built = [
        Case(f"built {draw}", draw.task, 2.5, batch=draw.queries)
        for draw in drawn
        if draw.where != "graph" and draw.queries >= 1000
    ]
    single = Draw("uniform", 0, 3, "f8", False, "on", 2000, 1)
    built += [
        Case(f"one a call: {draw}", draw.task, 3, peers=[Pykdtree], batch=1)
        for draw in (
            single._replace(points=settings.size(count), k=k)
            for count in (10_000, 1_000_000)
            for k in (1, 10)
        )
    ]
    Race("Sweep: search alone, on a built index", peers, ()).run(built, settings, report)
    scaling(settings, report)
