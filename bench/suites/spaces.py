"""Radius lists, pairs, counts, periodic boxes and other metrics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bench import checks, data
from bench.libraries.base import Library
from bench.libraries.nanoflann import Nanoflann
from bench.libraries.ours import Nearz
from bench.libraries.trees import ScikitLearn, Scipy
from bench.race import Case, Race
from bench.report import Report
from bench.settings import TREES, Settings
from bench.task import EARTH_RADIUS, Array, Neighbors, Task


class NearzSpaces(Nearz):
    def within(self, task: Task) -> tuple[Array, ...]:
        return self.index.within(task.askers, task.radius, threads=self.threads)

    def count(self, task: Task) -> tuple[Array, ...]:
        return (self.index.count(task.askers, task.radius, threads=self.threads),)

    def pairs(self, task: Task) -> tuple[Array, ...]:
        return self.index.pairs(task.radius, threads=self.threads)


class ScipySpaces(Scipy):
    def count(self, task: Task) -> tuple[Array, ...]:
        ask = self.tree.query_ball_point
        return (ask(task.askers, task.radius, workers=self.threads, return_length=True),)

    def pairs(self, task: Task) -> tuple[Array, ...]:
        """One thread and no distances: it offers neither."""
        return tuple(self.tree.query_pairs(task.radius, output_type="ndarray").T)


class Vesin(Library):
    """A cell list, which is built inside the search."""

    name = "vesin"

    def __init__(self, task: Task, threads: int) -> None:
        from vesin import NeighborList

        self.make_list = partial(
            NeighborList, full_list=False, algorithm="cell_list", n_threads=threads
        )

    def pairs(self, task: Task) -> tuple[Array, ...]:
        assert task.box is not None
        cells = self.make_list(cutoff=task.radius)
        found = cells.compute(task.points, np.eye(3) * task.box, True, "ijd", copy=False)
        return (*found, cells)  # The arrays are views of memory that `cells` owns.


class BallTree(ScikitLearn):
    """It works in radians on the unit sphere; the conversions are timed, as they are for us."""

    algorithm = "ball_tree"

    def __init__(self, task: Task, threads: int) -> None:
        super().__init__(replace(task, points=np.radians(task.points)), threads)

    def nearest(self, task: Task) -> Neighbors:
        angles, ids = self.model.kneighbors(np.radians(task.askers), task.k + task.skip)
        return task.trim(angles * EARTH_RADIUS, ids)


def same_pairs(task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...]) -> str | None:
    """Each side starts with query rows and point ids. They may differ only on the ball's rim."""
    count = len(task.points)
    our_keys, their_keys = (np.sort(side[0] * count + side[1]) for side in (ours, theirs))
    if (np.diff(our_keys) == 0).any():
        return "a pair is listed twice"
    rows, ids = np.divmod(np.setxor1d(our_keys, their_keys, assume_unique=True), count)
    gaps = checks.distances_between(task, task.askers[rows], task.points[ids]) - task.radius
    if (wrong := np.abs(gaps) > checks.rounding(task, task.radius)).any():
        return f"only one side lists ({rows[wrong][0]}, {ids[wrong][0]})"
    return None


def check_pairs(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    in_order = np.minimum(*theirs[:2]), np.maximum(*theirs[:2])
    return check_distances(task, *ours) or same_pairs(task, ours, in_order)


def check_lists(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    our_pairs, their_pairs = (
        (np.repeat(np.arange(len(task.askers)), np.diff(offsets)), ids, distances)
        for offsets, ids, distances in (ours, theirs)
    )
    rows, _, distances = our_pairs
    if ((np.diff(distances) < 0) & (np.diff(rows) == 0)).any():
        return "a list is not nearest first"
    return check_distances(task, *our_pairs) or same_pairs(task, our_pairs, their_pairs)


def check_distances(task: Task, *found: Array) -> str | None:
    """Recomputes a sample of the reported distances."""
    rows, ids, distances = (column[::97] for column in found)
    actual = checks.distances_between(task, task.askers[rows], task.points[ids])
    if (np.abs(actual - distances) <= checks.rounding(task, distances)).all():
        return None
    return "a pair is not at its reported distance"


def check_counts(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    """A count may differ by no more than the points on the ball's rim."""
    for row in np.flatnonzero(ours[0] != theirs[0])[:100]:
        distances = checks.distances_between(task, task.askers[row : row + 1], task.points)
        rim = np.abs(distances - task.radius) <= checks.rounding(task, task.radius)
        if abs(ours[0][row] - theirs[0][row]) > rim.sum():
            return f"row {row} counts {ours[0][row]}, not {theirs[0][row]}"
    return None


def cloud(count: int, neighbors: int) -> Task:
    """Uniform points, and the radius that holds about so many."""
    return Task(data.uniform(count, 3), radius=data.radius_holding(neighbors, count))


def liquid(count: int) -> Task:
    """A shaken lattice at the density and cutoff of a Lennard-Jones liquid, in reduced units."""
    side = round(np.cbrt(count))
    spacing = np.cbrt(1 / 0.8442)
    random = np.random.default_rng(0)
    sites = random.permutation(np.indices((side,) * 3).reshape(3, -1).T)
    points = (sites + random.normal(0, 0.2, sites.shape)) % side * spacing
    return Task(np.ascontiguousarray(points), k=12, radius=2.5, box=side * spacing)


def globe(count: int) -> Task:
    north, east = np.random.default_rng(0).uniform(-1, 1, (2, count))
    points = np.column_stack([np.degrees(np.arcsin(north)), 180 * east])
    return Task(points, k=5, metric="haversine")


def real(name: str, radius: float = 0.0, k: int = 1, metric: str = "euclidean") -> Task:
    return Task(data.real(name), k=k, radius=radius, metric=metric)


def cases(settings: Settings) -> list[Case]:
    million, fifth = settings.size(1_000_000), settings.size(200_000)
    lists = partial(Case, target=3, question="within", check=check_lists, peers=[Nanoflann])
    pairs = partial(Case, target=3, question="pairs", check=check_pairs, peers=[ScipySpaces])
    counts = partial(Case, target=6, question="count", check=check_counts, peers=[ScipySpaces])
    nearest = partial(Case, target=6, peers=[ScipySpaces])
    haversine = partial(Case, target=20, peers=[BallTree])

    def in_metric(metric: str) -> Task:
        return Task(data.uniform(million, 3), k=8, metric=metric)

    balls: dict[str, Callable[[], Task]] = {
        "1M 3-D, 16 neighbours": partial(cloud, million, 16),
        "200k 3-D, 100 neighbours": partial(cloud, fifth, 100),
        "lidar_france_lambert93, 0.5 m": partial(real, "lidar_france_lambert93", 0.5),
        "bunny, 5 mm": partial(real, "bunny", 0.005),
    }
    rows = [
        case(f"{question}: {name}", make)
        for question, case in {"lists": lists, "pairs": pairs, "counts": counts}.items()
        for name, make in balls.items()
    ]
    rows += [
        counts("counts: 200k 3-D, 2,000 neighbours", partial(cloud, fifth, 2000)),
        pairs(
            "pairs: 200k periodic liquid",
            partial(liquid, fifth),
            target=None,
            peer_targets={ScipySpaces.name: 3, Vesin.name: 1},
            peers=[ScipySpaces, Vesin],
        ),
        nearest("periodic: 1M liquid, graph k=12", partial(liquid, million)),
    ]
    for metric in ("manhattan", "chebyshev"):
        autzen = partial(real, "lidar_autzen", k=16, metric=metric)
        rows.append(nearest(f"{metric}: 1M 3-D, graph k=8", partial(in_metric, metric)))
        rows.append(nearest(f"{metric}: lidar_autzen, graph k=16", autzen))
    cities = partial(real, "cities_latlon", k=5, metric="haversine")
    rows.append(haversine("haversine: 100k, graph k=5", partial(globe, settings.size(100_000))))
    rows.append(haversine("haversine: cities_latlon, graph k=5", cities))
    return rows


def run(settings: Settings, report: Report) -> None:
    peers = (Nanoflann, ScipySpaces, Vesin, BallTree)
    race = Race("Other questions and spaces: build + search", peers, TREES, ours=NearzSpaces)
    race.run(cases(settings), settings, report)
