"""Radius lists, pairs, counts, masks, periodic boxes and other metrics."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench import data
from bench.libraries.adapted import on_subset, on_unit_vectors
from bench.libraries.nanoflann import Nanoflann
from bench.libraries.trees import Quitefastmst, Scipy, ScipyInOrder
from bench.race import Case, Race
from bench.report import Report
from bench.settings import Settings
from bench.task import Task

SCIPY = [ScipyInOrder, Scipy]
ON_SPHERE = [on_unit_vectors(Nanoflann), on_unit_vectors(Quitefastmst)]


def cloud(count: int, neighbors: int) -> Task:
    """Uniform points, and the radius that holds about so many."""
    return Task(data.uniform(count, 3), radius=data.radius_holding(neighbors, count))


def liquid(count: int) -> Task:
    """A shaken lattice at the density of a Lennard-Jones liquid, in reduced units."""
    side = round(np.cbrt(count))
    spacing = np.cbrt(1 / 0.8442)
    random = np.random.default_rng(0)
    sites = random.permutation(np.indices((side,) * 3).reshape(3, -1).T)
    points = (sites + random.normal(0, 0.2, sites.shape)) % side * spacing
    return Task(np.ascontiguousarray(points), k=12, box=side * spacing)


def globe(count: int) -> Task:
    north, east = np.random.default_rng(0).uniform(-1, 1, (2, count))
    points = np.column_stack([np.degrees(np.arcsin(north)), 180 * east])
    return Task(points, k=5, metric="haversine")


def real(name: str, radius: float = 0.0, k: int = 1, metric: str = "euclidean") -> Task:
    return Task(data.real(name), k=k, radius=radius, metric=metric)


def radius_cases(settings: Settings) -> list[Case]:
    balls: dict[str, Callable[[], Task]] = {
        "500k 3-D, 16 neighbours": partial(cloud, settings.size(500_000), 16),
        "50k 3-D, 100 neighbours": partial(cloud, settings.size(50_000), 100),
        "lidar_france_lambert93, 0.5 m": partial(real, "lidar_france_lambert93", 0.5),
        "bunny, 5 mm": partial(real, "bunny", 0.005),
    }
    peers = {"within": [Nanoflann], "pairs": [Nanoflann, Scipy], "count": [Nanoflann]}
    rows = [
        Case(f"{question}: {name}", make, 4, question=question, peers=peers[question])
        for question in peers
        for name, make in balls.items()
    ]
    crowded = partial(cloud, settings.size(50_000), 2000)
    name = "count: 50k 3-D, 2,000 neighbours"
    return [*rows, Case(name, crowded, 4, question="count", peers=[Nanoflann])]


def metric_cases(settings: Settings) -> list[Case]:
    count = settings.size(300_000)

    def in_metric(metric: str) -> Task:
        return Task(data.uniform(count, 3), k=8, metric=metric)

    # nanoflann has no periodic boxes, and adds up its bounds, which rules Chebyshev's metric out.
    rows = [Case("periodic: 300k liquid, k=12", partial(liquid, count), 4, peers=SCIPY)]
    for metric, peers in {"manhattan": [Nanoflann], "chebyshev": SCIPY}.items():
        autzen = partial(real, "lidar_autzen", k=16, metric=metric)
        rows.append(Case(f"{metric}: 300k 3-D, k=8", partial(in_metric, metric), 4, peers=peers))
        rows.append(Case(f"{metric}: lidar_autzen, k=16", autzen, 4, peers=peers))
    cities = partial(real, "cities_latlon", k=5, metric="haversine")
    rows.append(Case("haversine: 300k, k=5", partial(globe, count), 4, peers=ON_SPHERE))
    rows.append(Case("haversine: cities_latlon, k=5", cities, 4, peers=ON_SPHERE))
    return rows


def mask_cases(settings: Settings) -> list[Case]:
    def masked(share: float, scattered: bool, queries: int) -> Task:
        points = data.uniform(settings.size(300_000), 3)
        draws = np.random.default_rng(2).random(len(points))
        mask = (draws if scattered else points[:, 0] / data.SIDE) <= max(share, 20 / len(points))
        return Task(points, data.uniform(queries, 3, seed=1), 5, mask=mask)

    return [
        Case(f"mask shows {name}, queries: {count:,}", partial(masked, *how, count), 2, batch=count)
        for name, (*how, count) in {
            "a scattered half": (0.5, True, 10_000),
            "a scattered 1%": (0.01, True, 10_000),
            "half of space": (0.5, False, 500),
            "a scattered 0.1%": (0.001, True, 1),
        }.items()
    ]


def run(settings: Settings, report: Report) -> None:
    radius = Race("Within a radius: build + search", (Nanoflann, Scipy), ())
    radius.run(radius_cases(settings), settings, report)
    graphs = Race("Graphs in other spaces: build + search", (Nanoflann, *ON_SPHERE, *SCIPY), ())
    graphs.run(metric_cases(settings), settings, report)
    title = "Masks on 300k 3-D points, k=5: search alone, which includes indexing the subset"
    Race(title, (on_subset(Nanoflann), Nanoflann), ()).run(mask_cases(settings), settings, report)
