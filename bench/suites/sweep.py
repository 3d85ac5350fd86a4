"""Cases drawn at random from many sizes, shapes and kinds of question, pooled over five seeds."""

import os
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.libraries.adapted import on_subset
from bench.libraries.base import Library
from bench.libraries.interfaces import OneByOneFromC, ScikitLearnDropIn, ScipyDropIn
from bench.libraries.nanoflann import Nanoflann, NanoflannAlone
from bench.libraries.ours import Nearz
from bench.libraries.trees import Pykdtree, Quitefastmst, ScikitLearn, Scipy
from bench.race import Case, Outcome, Race
from bench.report import Report, Table, Unavailable
from bench.settings import Settings
from bench.suites.dense import Faiss
from bench.task import Array, Task

# Other seeds give cases that nobody has tuned to.
SEEDS = [int(seed) for seed in os.environ.get("NEARZ_SWEEP_SEEDS", "0 1 2 3 4").split()]
# In neighbours found, weighted by difficulty: about a second for the fastest peer. More would take
# in larger cases, but fewer could be afforded.
MOST_WORK = 8e6
TARGET, MEAN_TARGET, SEARCH_TARGET = 3, 7, 2.5


def clustered(source: np.random.Generator, count: int, dims: int) -> Array:
    centres = np.random.default_rng(dims).random((50, dims))
    which = source.integers(0, 50, count)
    return (
        centres[which]
        + source.normal(size=(count, dims)) * np.geomspace(3e-4, 0.03, 50)[which, None]
    )


def flat(source: np.random.Generator, count: int, dims: int) -> Array:
    inner = min(max(dims // 2, 1), 5) if dims != 3 else 2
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


class Family(NamedTuple):
    """One kind of work, and what its cases are drawn from."""

    name: str
    cases: int  # for each seed
    peers: Sequence[type[Library]]
    ours: type[Nearz] = Nearz
    points: Sequence[int] = (1000, 10_000, 100_000, 1_000_000)
    dims: Sequence[int] = (1, 2, 2, 3, 3, 3, 4, 5, 6, 8)
    dtypes: Sequence[str] = ("f4", "f8")
    wheres: Sequence[str] = ("graph", "graph", "on", "beside", "far")
    queries: Sequence[int] = (1, 100, 1000, 10_000, 100_000, 1_000_000)
    ks: Sequence[int] = (1, 1, 3, 10, 10, 30, 100, 1000)
    questions: Sequence[str] = ("nearest",)
    masks: Sequence[str] = ("",)
    built: bool = False  # whether the build is left out of the time
    one_thread: bool = False  # for peers that start their threads anew in every call
    most_work: float = MOST_WORK


NANOFLANN = (Nanoflann, NanoflannAlone)
ASKED = ("on", "beside", "far")
TREES = Family("k nearest, 1 to 8 dimensions", 16, (*NANOFLANN, Quitefastmst, Pykdtree))
FAMILIES = (
    TREES,
    Family(
        "k nearest, 9 to 64 dimensions",
        4,
        (Faiss, Nanoflann),
        points=(1000, 10_000, 100_000),
        dims=(9, 12, 16, 32, 64),
        dtypes=("f4",),  # all that faiss takes
    ),
    Family(
        "lists, counts and pairs within a radius",
        4,
        NANOFLANN,
        wheres=("graph", "on", "beside"),
        questions=("within", "count", "pairs"),
    ),
    Family(
        "k nearest with a mask, on a built index",
        3,
        (on_subset(Nanoflann), *NANOFLANN),
        wheres=("on", "beside"),
        masks=("90% at random", "10% at random", "1% at random", "half of space"),
        built=True,
        most_work=MOST_WORK / 30,
    ),
    Family(
        "one query a call from C, on a built index",
        3,
        (NanoflannAlone,),
        OneByOneFromC,
        wheres=ASKED,
        queries=(1000, 10_000),
        built=True,
        most_work=MOST_WORK / 4,
    ),
    Family(
        "the scipy drop-in, on one thread",
        2,
        (Scipy,),
        ScipyDropIn,
        dtypes=("f8",),
        one_thread=True,
        most_work=MOST_WORK / 8,
    ),
    Family(
        "the scikit-learn drop-in, on one thread",
        2,
        (ScikitLearn,),
        ScikitLearnDropIn,
        points=(1000, 10_000, 100_000),
        dtypes=("f8",),
        one_thread=True,
        most_work=MOST_WORK / 8,
    ),
)


class Draw(NamedTuple):
    seed: int
    shape: str
    points: int
    dims: int
    dtype: str
    in_order: bool
    where: str  # graph, or where the queries lie: on, beside or far from the points
    queries: int
    k: int  # with a radius, it holds about so many around a point where they are dense
    question: str
    mask: str

    def __str__(self) -> str:
        asked = "graph" if self.where == "graph" else f"{self.queries:,} {self.where}"
        parts = [f"{self.seed}: {self.points:,} x {self.dims} {self.dtype} {self.shape}"]
        parts += ["in order" * self.in_order, asked, f"k={self.k}", self.mask]
        return ", ".join(filter(None, [*parts, self.question.replace("nearest", "")]))

    def is_affordable(self, most_work: float) -> bool:
        if self.k >= self.points / (200 if self.mask else 2):
            return False
        if self.question == "pairs" and self.where != "graph":
            return False
        if self.dims > 8:  # A tree may have to measure every point.
            return self.queries * (self.points * self.dims / 400 + self.k) <= most_work
        hardness = 1.8 ** max(self.dims - 3, 0) * (30 if self.where == "far" else 1)
        return self.queries * (self.k + 3) * hardness <= most_work

    def task(self) -> Task:
        source = np.random.default_rng(self.seed)
        points, queries = (
            SHAPES[self.shape](source, count, self.dims, self.points).astype(self.dtype)
            for count in (self.points, 1 if self.where == "graph" else self.queries)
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
        task = Task(points, None if self.where == "graph" else queries, self.k)
        if self.question != "nearest":
            return replace(task, radius=radius_holding(self.k, source.permutation(points)))
        if self.mask == "half of space":
            return replace(task, mask=points[:, 0] <= np.median(points[:, 0]))
        if self.mask:
            percent = int(self.mask.partition("%")[0])
            return replace(task, mask=source.permutation(self.points) % 100 < percent)
        return task


def radius_holding(k: int, shuffled: Array) -> float:
    """A little over the least distance to the k-th neighbour, among a few points."""
    squares = (np.square(shuffled - point).sum(axis=1) for point in shuffled[:10])
    return 1.01 * float(np.sqrt(min(np.partition(row, k)[k] for row in squares)))


def draws(family: Family, seed: int, settings: Settings) -> list[Draw]:
    pick = random.Random(f"{family.name} {seed}").choice
    found: list[Draw] = []
    while len(found) < family.cases:
        points, where = max(settings.size(pick(family.points)), 1000), pick(family.wheres)
        draw = Draw(
            seed,
            pick(list(SHAPES)),
            points,
            pick(family.dims),
            pick(family.dtypes),
            pick([False, True]),
            where,
            points if where == "graph" else settings.size(pick(family.queries)),
            pick(family.ks),
            pick(family.questions),
            pick(family.masks),
        )
        if draw.is_affordable(family.most_work):
            found.append(draw)
    return found


def as_case(family: Family, draw: Draw) -> Case:
    left_out: dict[type[Library], bool] = {
        Quitefastmst: draw.dims == 1,
        NanoflannAlone: len(family.peers) > 1 and draw.queries * draw.k > 30_000,
    }
    return Case(
        str(draw),
        # The drop-ins, like their originals, cannot leave a point itself out of a graph.
        lambda: replace(draw.task(), include_self=issubclass(family.ours, (Scipy, ScikitLearn))),
        TARGET,
        question=draw.question,
        peers=[peer for peer in family.peers if not left_out.get(peer)],
        batch=draw.queries if family.built else None,
    )


def run_family(family: Family, settings: Settings, report: Report) -> list[tuple[Draw, Outcome]]:
    drawn = {str(draw): draw for seed in SEEDS for draw in draws(family, seed, settings)}
    cases = [as_case(family, draw) for draw in sorted(drawn.values(), key=lambda d: d.points)]
    race = Race(f"Sweep: {family.name}", family.peers, (), ours=family.ours)
    try:
        family.ours.prepare(Task(np.zeros((1, 1))))
    except Unavailable as reason:
        print(f"\nSkipped {family.name}: {reason}.")
        return []
    if family.one_thread:
        settings = replace(settings, threads=1)
    return [(drawn[result.case.name], result) for result in race.run(cases, settings, report)]


def run(settings: Settings, report: Report) -> None:
    rows: dict[str, tuple[list[float], float | None, float | None]] = {}
    for family in FAMILIES:
        results = run_family(family, settings, report)
        targets = (MEAN_TARGET, TARGET) if family is TREES else (None, None)
        rows[family.name] = ([outcome.lead for _, outcome in results], *targets)
        if family is TREES:
            many = [o.search_lead for d, o in results if d.where != "graph" and d.queries >= 1000]
            rows["the same, search alone for 1,000 queries or more"] = (many, None, SEARCH_TARGET)
    rows = {name: row for name, row in rows.items() if row[0]}
    note = f"Leads over the fastest peer, for the seeds {', '.join(map(str, SEEDS))} together."
    columns = {"Cases": 0, "Geometric mean": 18, "Least": 20, "Under 3x": 0, "Most": 8}
    table = Table("Sweep: pooled", note, list(rows), columns)
    for name, (leads, mean_target, least_target) in rows.items():
        mean = report.at_least(statistics.geometric_mean(leads), mean_target)
        least = report.at_least(min(leads), least_target)
        under = sum(lead < 3 for lead in leads)
        table.row(name, [str(len(leads)), mean, least, str(under), f"{max(leads):.2f}x"])
