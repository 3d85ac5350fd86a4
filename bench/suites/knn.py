"""k nearest neighbours in few dimensions."""

from functools import partial

import numpy as np

from bench import data
from bench.libraries.nanoflann import Nanoflann
from bench.libraries.trees import Pykdtree, ScikitLearn, Scipy
from bench.race import Case, Race
from bench.report import Report
from bench.settings import ENGINES, Settings
from bench.task import Task

RACE = Race(
    "k nearest neighbours: build + search",
    peers=(Nanoflann, Pykdtree, Scipy, ScikitLearn),
    engines=ENGINES,
    sampled=("scan",),
)
UNIFORM_TARGETS = {2: 7.0, 3: 6.0, 4: 4.5, 5: 4.0, 6: 4.0}  # by dimension
REAL_SETS = (
    "lidar_france_lambert93",
    "lidar_autzen",
    "scan_pair_source",
    "scan_pair_target",
    "bunny",
    "cities_latlon",
)


def generated_cases(settings: Settings) -> list[Case]:
    million = settings.size(1_000_000)

    def with_self(dimensions: int) -> Task:
        return Task(data.uniform(million, dimensions), k=3, include_self=True)

    def cloud(count: int, k: int) -> Task:
        return Task(data.uniform(count, 3, np.float32), k=k)

    def outside() -> Task:
        points, queries = (data.uniform(million, 3, np.float32, seed) for seed in (0, 1))
        return Task(points, queries)

    alone = {ScikitLearn.name: 25}
    return [
        *(
            Case(f"1M {d}-D f64, graph with self k=3", partial(with_self, d), target, alone)
            for d, target in UNIFORM_TARGETS.items()
        ),
        Case("1M 3-D f32, graph k=16", partial(cloud, million, 16)),
        Case("200k 3-D f32, graph k=100", partial(cloud, settings.size(200_000), 100)),
        Case("1M 3-D f32, 1M outside queries k=1", outside, 6),
        Case("1M 3-D f64, build alone", partial(with_self, 3), 5, question=None),
        Case("1M 3-D f32, build alone", partial(cloud, million, 1), 5, question=None),
    ]


def real_cases() -> list[Case]:
    def graph(name: str, k: int) -> Task:
        return Task(data.real(name), k=k)

    def pair(k: int) -> Task:
        return Task(data.real("scan_pair_target"), data.real("scan_pair_source"), k)

    makers = {f"{name}, graph": partial(graph, name) for name in REAL_SETS}
    makers["scan_pair, source in target"] = partial(pair)
    return [
        Case(f"{name} k={k}", partial(make, k), 2.5)
        for name, make in makers.items()
        for k in (1, 16)
    ]


def run(settings: Settings, report: Report) -> None:
    RACE.run([*generated_cases(settings), *real_cases()], settings, report)
