"""`auto` beside the better engine and scipy, on work where a wrong choice costs the most."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench import data
from bench.libraries.adapted import on_subset, on_unit_vectors
from bench.libraries.trees import Scipy
from bench.race import Case, Race
from bench.report import Report
from bench.settings import Settings
from bench.task import Task

ON_SUBSET, ON_SPHERE = on_subset(Scipy), on_unit_vectors(Scipy)


def small_clusters(count: int, dims: int) -> Task:
    """A sample of these looks uniform, but each point has nine others right beside it."""
    random = np.random.default_rng(0)
    centres = random.random((count // 10, dims)).repeat(10, axis=0)
    return Task(random.permutation(centres + random.normal(0, 1e-3, centres.shape)), k=4)


def strangers(count: int, dims: int, queries: int) -> Task:
    """The same points, asked from places where a tree rules little out."""
    asked = np.random.default_rng(1).random((queries, dims))
    return replace(small_clusters(count, dims), queries=asked)


def beyond_the_cluster(count: int, dims: int) -> Task:
    return replace(small_clusters(count, dims), k=15)


def noisy_copies(count: int, dims: int) -> Task:
    random = np.random.default_rng(0)
    points = random.random((count, dims))
    return Task(points, points + random.normal(0, 1e-3, points.shape))


def near_duplicates(count: int, dims: int) -> Task:
    copies = noisy_copies(count // 2, dims)
    return Task(np.vstack([copies.points, copies.askers]), radius=1e-3 * np.sqrt(dims))


def uniform(count: int, dims: int, queries: int, k: int) -> Task:
    return Task(data.uniform(count, dims), data.uniform(queries, dims, seed=1), k)


def few_shown(count: int, dims: int, queries: int) -> Task:
    return replace(uniform(count, dims, queries, 1), mask=np.arange(count) % 100 == 0)


def antipodes(count: int, queries: int) -> Task:
    points, asked = (np.random.default_rng(n).random((n, 2)) for n in (count, queries))
    return Task(np.add(points, [45, 10]), np.add(asked, [-46, -170]), metric="haversine")


def far_above_a_plane(count: int, queries: int) -> Task:
    task = uniform(count, 3, queries, 8)
    points, asked = (rows / data.SIDE * [1, 1, 0] for rows in (task.points, task.askers))
    return Task(points.astype(np.float32), np.add(asked, [0, 0, 1000]).astype(np.float32), task.k)


def cases(settings: Settings) -> list[Case]:
    n = settings.size
    case = partial(Case, target=1, peers=[Scipy])
    for_trees = partial(case, sampled=["scan"])
    return [
        *(
            for_trees(
                f"{count // 1000}k x {dims} in clusters of 10, graph k=4",
                partial(small_clusters, n(count), dims),
            )
            for count, dims in ((400_000, 10), (100_000, 16), (50_000, 64))
        ),
        case("10k x 16 in clusters of 10, graph k=15", partial(beyond_the_cluster, n(10_000), 16)),
        case("50k x 32 in clusters, 500 far queries", partial(strangers, n(50_000), 32, 500)),
        for_trees("200k x 16, noisy copies, k=1", partial(noisy_copies, n(200_000), 16)),
        case(
            "30k x 16, pairs of near duplicates",
            partial(near_duplicates, n(30_000), 16),
            question="pairs",
        ),
        *(
            case(
                f"100k x {dims} uniform, {queries:,} queries, k={k}",
                partial(uniform, n(100_000), dims, queries, k),
            )
            for dims, queries, k in ((6, 2000, 100), (9, 2000, 1), (12, 2000, 10), (16, 10, 10))
        ),
        case(
            "built 20k x 64, mask shows 1%, 2,000 queries",
            partial(few_shown, n(20_000), 64, 2000),
            peers=[ON_SUBSET],
            batch=2000,
        ),
        case(
            "200k in one degree, 500 queries at the antipode",
            partial(antipodes, n(200_000), 500),
            peers=[ON_SPHERE],
        ),
        for_trees(
            "100k float32 in a plane, 2,000 queries far above",
            partial(far_above_a_plane, n(100_000), 2000),
        ),
    ]


def run(settings: Settings, report: Report) -> None:
    peers = (Scipy, ON_SUBSET, ON_SPHERE)
    race = Race("The choice of engine: build + search", peers, ("zcurve", "scan"), auto_limit=1.3)
    race.run(cases(settings), settings, report)
