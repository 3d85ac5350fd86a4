"""Spanning trees beside quitefastmst, and HDBSCAN beside fast_hdbscan. Each time is a whole job."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import nearz
import numpy as np
from nearz.sklearn import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from bench import data
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Settings
from bench.task import Array
from bench.timing import Timing, best_run

# The points, and min_points.
TREES = {
    "LiDAR, 110k": ("lidar_autzen", 1),
    "LiDAR, 110k, min_points=5": ("lidar_autzen", 5),
    "LiDAR, 596k, min_points=5": ("lidar_france_lambert93", 5),
    "cities, 145k in 2-D": ("cities_latlon", 1),
    "cities, 145k in 2-D, min_points=15": ("cities_latlon", 15),
    "scan, 69k with duplicates, min_points=5": ("scan_pair_target", 5),
    "bunny, 36k, min_points=10": ("bunny", 10),
    "digits, 5.6k in 64-D, min_points=5": ("optdigits", 5),
    "uniform, 200k in 3-D": ("uniform", 1),
}
CLUSTERINGS = {
    "HDBSCAN, LiDAR, 110k": ("lidar_autzen", 5),
    "HDBSCAN, cities, 145k, min_samples=15": ("cities_latlon", 15),
    "HDBSCAN, bunny, 36k": ("bunny", 5),
}


def points_of(source: str, settings: Settings) -> Array:
    """In float64 and centred, because the peers may round to float32."""
    if source == "uniform":
        return data.uniform(settings.size(200_000), 3)
    points = data.real(source).astype(np.float64)
    centred: Array = points - points.mean(axis=0)
    return centred


def whole(job: Callable[[], Any]) -> Timing:
    return best_run(lambda: None, lambda _: job())


def race_trees(peer: Any, points: Array, least: int, threads: int) -> tuple[Timing, Timing, bool]:
    ours = whole(lambda: nearz.Index(points, threads=threads).spanning_tree(least))
    theirs = whole(partial(peer.mst_euclid, points, least - 1))  # It leaves the point itself out.
    return ours, theirs, np.allclose(ours.answer.distances, np.sort(theirs.answer[0]), rtol=1e-5)


def race_labels(peer: Any, points: Array, least: int, threads: int) -> tuple[Timing, Timing, bool]:
    ours = whole(partial(HDBSCAN(25, least, n_jobs=threads, copy=True).fit_predict, points))
    model = peer.HDBSCAN(min_cluster_size=25, min_samples=least - 1)
    model.fit_predict(points[:2000])  # Compiles it.
    theirs = whole(partial(model.fit_predict, points))
    # Each breaks ties in its own way, and the peer measures in float32.
    return ours, theirs, adjusted_rand_score(ours.answer, theirs.answer) > 0.8


def run(settings: Settings, report: Report) -> None:
    os.environ.setdefault("NUMBA_NUM_THREADS", str(settings.threads))
    for title, cases, peer, race, target in (
        ("Spanning trees", TREES, "quitefastmst", race_trees, 3),
        ("HDBSCAN", CLUSTERINGS, "fast_hdbscan", race_labels, 5),
    ):
        if not (names := [name for name in cases if settings.wants_case(name)]):
            continue
        note = "Whole jobs in float64, the build included."
        table = Table(title, note, names, {"nearz": 8, peer: 8, "lead": 17})
        for name in names:
            source, least = cases[name]
            try:
                points, library = points_of(source, settings), import_module(peer)
            except (Unavailable, ImportError) as error:
                table.row(name, ["", "", f"skipped: {error}"])
                continue
            ours, theirs, agree = race(library, points, least, settings.threads)
            if not agree:
                report.mismatches.append(f"{name}: {peer}'s answer differs")
            lead = report.at_least(theirs.search / ours.search, target)
            table.row(name, [duration(ours.search), duration(theirs.search), lead])
