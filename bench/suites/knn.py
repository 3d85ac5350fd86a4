"""k nearest neighbours in few dimensions."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bench import data
from bench.libraries.nanoflann import Nanoflann
from bench.libraries.trees import Pykdtree, Quitefastmst, ScikitLearn, Scipy
from bench.race import Case, Race
from bench.report import Report
from bench.settings import Settings
from bench.task import Task

FASTEST = (Nanoflann, Quitefastmst)
PEERS = (*FASTEST, Pykdtree, Scipy, ScikitLearn)
UNIFORM_TARGETS = {2: 8.0, 3: 7.0, 4: 6.0, 5: 5.5, 6: 5.5}  # by dimension
CALLS = 2000
REAL_SETS = ("lidar_france_lambert93", "lidar_autzen", "bunny", "cities_latlon")


def generated_cases(settings: Settings) -> list[Case]:
    million = settings.size(1_000_000)

    def with_self(dimensions: int) -> Task:
        return Task(data.uniform(million, dimensions), k=3, include_self=True)

    def cloud(count: int, k: int) -> Task:
        return Task(data.uniform(count, 3, np.float32), k=k)

    def outside() -> Task:
        points, queries = (data.uniform(million, 3, np.float32, seed) for seed in (0, 1))
        return Task(points, queries)

    # The other peers take many seconds on a million points, so they run in one case only.
    case = partial(Case, target=4, peers=FASTEST)
    return [
        *(
            case(f"1M {d}-D f64, graph with self k=3", partial(with_self, d), target=target)
            for d, target in UNIFORM_TARGETS.items()
        ),
        case("1M 3-D f32, graph k=16", partial(cloud, million, 16)),
        case("100k 3-D f32, graph k=100", partial(cloud, settings.size(100_000), 100)),
        case("1M 3-D f32, 1M outside queries k=1", outside, peers=PEERS),
        case("1M 3-D f64, build alone", partial(with_self, 3), question=None, peers=[Nanoflann]),
    ]


def real_cases() -> list[Case]:
    def graph(name: str, k: int) -> Task:
        return Task(data.real(name), k=k)

    def pair(k: int) -> Task:
        return Task(data.real("scan_pair_target"), data.real("scan_pair_source"), k)

    makers = {f"{name}, graph": partial(graph, name) for name in REAL_SETS}
    makers["scan_pair, source in target"] = partial(pair)
    return [
        Case(f"{name} k={k}", partial(make, k), 4) for name, make in makers.items() for k in (1, 16)
    ]


def single_cases(settings: Settings) -> list[Case]:
    """Each call asks one query, of shape (1, 3), as a loop in Python would."""

    def lidar(k: int) -> Task:
        points = data.real("lidar_france_lambert93")
        random = np.random.default_rng(0)
        return Task(points, random.choice(points, CALLS) + random.normal(0, 0.1, (CALLS, 3)), k)

    def uniform(k: int) -> Task:
        return Task(data.uniform(settings.size(10_000), 3), data.uniform(CALLS, 3, seed=1), k)

    return [
        Case(f"one a call: {name}, k={k}", partial(make, k), 3, batch=1)
        for name, make in {"lidar_france_lambert93": lidar, "10k 3-D f64": uniform}.items()
        for k in (1, 10)
    ]


def run(settings: Settings, report: Report) -> None:
    whole = Race("k nearest neighbours: build + search", PEERS, ())
    whole.run([*generated_cases(settings), *real_cases()], settings, report)
    singly = Race(f"{CALLS:,} calls from Python, on one thread", (Pykdtree, Scipy), ())
    with threadpool_limits(1, "openmp"):  # pykdtree would wake its threads for each query.
        singly.run(single_cases(settings), replace(settings, threads=1), report)
