"""Data that makes other trees degenerate, timed against uniform data of the same size."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from bench import data
from bench.race import Case, Race
from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.task import Array, Task

RACE = Race("Traps: build + graph", peers=(), engines=("kdtree",))
LIMIT = 3


def uniform(count: int) -> Array:
    return data.uniform(count, 3)


def plummer(count: int) -> Array:
    """A star cluster: a dense core, and a tail that reaches a thousand core radii."""
    random = np.random.default_rng(0)
    directions = random.standard_normal((count, 3))
    radii = (random.random((count, 1)) ** (-2 / 3) - 1) ** -0.5
    points: Array = directions * radii / np.linalg.norm(directions, axis=1, keepdims=True)
    return points


def lattice(count: int) -> Array:
    side = int(np.ceil(np.cbrt(count)))
    return np.stack(np.unravel_index(np.arange(count), (side,) * 3), axis=1).astype(np.float64)


def all_equal(count: int) -> Array:
    return np.ones((count, 3))


def duplicated(count: int) -> Array:
    """Each position about a hundred times, in random order."""
    return np.random.default_rng(1).choice(uniform(count // 100), count)


def sorted_rows(count: int) -> Array:
    points = uniform(count)
    return points[np.argsort(points[:, 0])]


def flat(count: int) -> Array:
    points = uniform(count)
    points[:, 2] = 1
    return points


def far_outlier(count: int) -> Array:
    points = uniform(count)
    points[count // 2] = 1e15
    return points


TRAPS: dict[str, Callable[[int], Array]] = {
    "heavy tails (Plummer)": plummer,
    "lattice": lattice,
    "all equal": all_equal,
    "duplicated": duplicated,
    "sorted": sorted_rows,
    "flat": flat,
    "far outlier": far_outlier,
}


def run(settings: Settings, report: Report) -> None:
    rows = {f"{name} k={k}": (make, k) for k in (1, 16) for name, make in TRAPS.items()}
    names = [name for name in rows if settings.wants_case(name)]
    if not names:
        return

    @cache
    def seconds(name: str, make: Callable[[int], Array], k: int) -> dict[str, float]:
        case = Case(name, partial(Task, make(settings.size(1_000_000)), k=k))
        results = RACE.run_engines(case, case.make(), settings, report)
        return {engine: result.seconds for engine, result in results.items()}

    engines = settings.pick_engines(RACE.engines)
    note = "1M 3-D float64 points. Each ratio is over the same engine on uniform data."
    table = Table(RACE.title, note, names, {"uniform, auto": 0, **dict.fromkeys(engines, 26)})
    for name in names:
        make, k = rows[name]
        usual, trapped = seconds(f"uniform k={k}", uniform, k), seconds(name, make, k)
        cells = [
            f"{duration(trapped[engine])}, {report.at_most(trapped[engine] / usual[engine], LIMIT)}"
            for engine in engines
        ]
        table.row(name, [duration(usual["auto"]), *cells])
