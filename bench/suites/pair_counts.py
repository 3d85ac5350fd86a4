"""Histograms of pair distances, with and without weights, beside scipy's count_neighbors."""

from functools import partial
from typing import Any, NamedTuple

import nearz
import numpy as np
from scipy.spatial import cKDTree

from bench import data
from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.timing import Timing, best_run


class Case(NamedTuple):
    points: int
    neighbors: int  # of each point, within the largest radius
    bins: int
    dtype: type = np.float64
    box: float | None = None


CASES = {
    "500k, 10 neighbours, 1 bin": Case(500_000, 10, 1),
    "500k, 10 neighbours, 20 bins": Case(500_000, 10, 20),
    "100k, 200 neighbours, 20 bins": Case(100_000, 200, 20),
    "100k, 200 neighbours, 20 bins, float32": Case(100_000, 200, 20, np.float32),
    "30k, 2,000 neighbours, 20 bins, periodic": Case(30_000, 2000, 20, box=data.SIDE),
}


def measure(case: Case, settings: Settings) -> tuple[Timing, Timing, Timing]:
    """Times plain counts, weighted ones, and scipy's weighted ones."""
    count = settings.size(case.points)
    points: Any = data.uniform(count, 3).astype(case.dtype)
    weights = np.random.default_rng(0).lognormal(0, 1, count)
    radii = data.radius_holding(case.neighbors, count) * np.arange(1, case.bins + 1) / case.bins
    build = partial(nearz.Index, points, box=case.box, threads=settings.threads)
    ours = partial(nearz.Index.count_pairs, radii=radii, cumulative=False)

    def theirs(tree: Any) -> Any:
        sums = tree.count_neighbors(tree, radii, weights=weights, cumulative=False)
        sums[0] -= weights @ weights  # It pairs each point with itself, and counts the rest twice.
        return sums / 2

    return (
        best_run(build, ours),
        best_run(build, partial(ours, weights=weights)),
        best_run(partial(cKDTree, points, boxsize=case.box), theirs),
    )


def run(settings: Settings, report: Report) -> None:
    names = [name for name in CASES if settings.wants_case(name)]
    if not names:
        return
    columns = {"plain": 8, "weighted": 8, "over plain": 19, "scipy, weighted": 8, "lead": 14}
    note = "Uniform 3-D points, the search alone. scipy has one thread: it offers no more."
    table = Table("Pair counts", note, names, columns)
    for name in names:
        plain, weighted, peer = measure(CASES[name], settings)
        # Among float32 points, scipy's float64 distances move a few pairs across a bin's edge.
        slack = (1e-4 if CASES[name].dtype is np.float32 else 1e-9) * peer.answer.sum()
        if np.abs(weighted.answer - peer.answer).max() > slack:
            report.mismatches.append(f"pair counts, {name}: scipy's sums differ")
        cells = [duration(plain.search), duration(weighted.search)]
        cells.append(report.at_most(weighted.search / plain.search, 1.5))
        cells += [duration(peer.search), report.at_least(peer.search / weighted.search, 4)]
        table.row(name, cells)
