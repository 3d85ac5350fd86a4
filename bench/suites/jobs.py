"""Whole jobs, with the build: DBSCAN, normals, and the local outlier factor."""

import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module, metadata
from typing import Any, NamedTuple

import nearz
import numpy as np

from bench import data, footprint, machine
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Settings
from bench.task import Array
from bench.timing import Timing, best_run

FRANCE, AUTZEN, SCAN = "lidar_france_lambert93", "lidar_autzen", "scan_pair_target"
MOST_BYTES_A_POINT = 100


class Case(NamedTuple):
    source: str  # the name of a real data set, or "blobs"
    options: Mapping[str, float]
    target: float

    def __str__(self) -> str:
        return ", ".join(
            [self.source, *(f"{key}={value:g}" for key, value in self.options.items())]
        )

    def points(self, settings: Settings) -> Array:
        if self.source != "blobs":
            return data.real(self.source)
        random = np.random.default_rng(0)
        centres = np.repeat(random.uniform(0, 20_000, (12, 2)), settings.size(15_000), axis=0)
        return centres + 15 * random.normal(size=centres.shape)


class Job(NamedTuple):
    title: str
    peer: str  # its name on PyPI
    ours: Callable[..., Any]  # takes the points, the threads and a case's options
    theirs: Callable[..., Callable[[], Any]]  # takes the same, converts the points off the clock
    agree: Callable[[Any, Any], bool]
    cases: list[Case]


def our_clusters(points: Array, threads: int, radius: float, min_points: int) -> Any:
    return nearz.Index(points, threads=threads).clusters(radius, min_points)


def their_clusters(points: Array, _: int, radius: float, min_points: int) -> Callable[[], Any]:
    return partial(import_module("dbscan").DBSCAN, points.astype(float), radius, min_points)


def same_clusters(ours: Any, theirs: Any) -> bool:
    """The peer numbers clusters in another order. At small radii it misses about 1% of the core
    points that scikit-learn and nearz both find, so its clusters need only lie within ours."""
    labels, core = theirs
    matches = np.unique(ours.labels[core] * len(labels) + labels[core])
    within = ours.core[core].all() and len(matches) == len(np.unique(labels[core]))
    most = core.sum() >= 0.98 * ours.core.sum() and len(matches) <= 1.02 * (ours.labels.max() + 1)
    return bool(within and most)


def our_normals(points: Array, threads: int, **neighbourhood: Any) -> Any:
    return nearz.Index(points, threads=threads).normals(**neighbourhood)


def their_normals(points: Array, threads: int, k: int) -> Callable[[], Any]:
    library = import_module("small_gicp")
    # Its one-pass covariance loses its digits at map offsets.
    cloud = library.PointCloud(points.astype(float) - points.mean(axis=0, dtype=float))

    def fit() -> Any:
        library.estimate_normals(cloud, library.KdTree(cloud, threads), k, threads)
        return cloud

    return fit


def same_normals(ours: Any, cloud: Any) -> bool:
    """Only where the normal is well defined. A tie for the last neighbour may still move it."""
    defined = ours.eigenvalues[:, 1] > 2 * ours.eigenvalues[:, 0] + 1e-6 * ours.eigenvalues[:, 2]
    cosines = abs((ours.normals * cloud.normals()[:, :3]).sum(axis=1))
    return bool(np.mean(cosines[defined] > 1 - 1e-6) > 0.98)


def their_eigenvalues(points: Array, threads: int, radius: float) -> Callable[[], Any]:
    if threads != machine.usable_cpus():
        raise Unavailable("pgeof always uses every core")
    library = import_module("pgeof")
    most = int(nearz.Index(points).count(None, radius).max()) + 1
    features = [library.EFeatureID.Length]  # the root of the largest eigenvalue
    return partial(library.compute_features_selected, points, radius, most, features)


def same_eigenvalues(ours: Any, features: Any) -> bool:
    close = np.isclose(np.sqrt(ours.eigenvalues[:, 2]), features[:, 0], rtol=1e-3)
    return bool(np.mean(close[ours.counts >= 3]) > 0.98)


def outlier_factors(module: str, points: Array, threads: int, k: int) -> Any:
    model = import_module(module).LocalOutlierFactor(k, n_jobs=threads)
    return model.fit(points).negative_outlier_factor_


JOBS = [
    Job(
        "DBSCAN",
        "dbscan",
        our_clusters,
        their_clusters,
        same_clusters,
        [
            Case(source, {"radius": radius, "min_points": 10}, 2 if source == "blobs" else 4)
            for source, radii in [
                (FRANCE, (0.5, 2)),
                (AUTZEN, (4, 20)),
                (SCAN, (0.1, 1)),
                ("bunny", (0.002, 0.01)),
                ("blobs", (40,)),
            ]
            for radius in radii
        ],
    ),
    Job(
        "Normals of the k nearest",
        "small_gicp",
        our_normals,
        their_normals,
        same_normals,
        [
            Case(source, {"k": k}, 4)
            for source, k in [(FRANCE, 30), (AUTZEN, 10), (SCAN, 20), ("bunny", 30)]
        ],
    ),
    Job(
        "Eigenvalues within a radius",
        "pgeof",
        our_normals,
        their_eigenvalues,
        same_eigenvalues,
        [
            Case(source, {"radius": radius}, 4)
            for source, radius in [(FRANCE, 1), (AUTZEN, 10), ("bunny", 0.004)]
        ],
    ),
    Job(
        "LocalOutlierFactor",
        "scikit-learn",
        partial(outlier_factors, "nearz.sklearn"),
        lambda points, threads, k: partial(
            outlier_factors, "sklearn.neighbors", points, threads, k
        ),
        lambda ours, theirs: bool(np.mean(np.isclose(ours, theirs, rtol=1e-3)) > 0.98),
        [Case(source, {"k": 20}, 10) for source in (AUTZEN, "cities_latlon", "bunny")],
    ),
]


def peak_bytes_a_point(case: Case, settings: Settings) -> float | None:
    """How far DBSCAN, with its index and its result, raises this process's resident memory."""
    points = case.points(settings)
    before = footprint.resident_bytes("VmRSS")
    our_clusters(points, settings.threads, **case.options)  # type: ignore[arg-type]
    peak = footprint.resident_bytes("VmHWM")
    return (peak - before) / len(points) if peak and before else None


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(function, *arguments).result()


def time_peer(prepare: Callable[..., Any], case: Case, settings: Settings) -> Timing:
    run_peer = prepare(case.points(settings), settings.threads, **case.options)
    return best_run(lambda: run_peer, lambda ready: ready())


def run_case(
    job: Job, case: Case, with_peer: bool, settings: Settings, report: Report
) -> list[str]:
    points = case.points(settings)
    job.ours(points[:100], settings.threads, **case.options)  # It may import scikit-learn.
    ours = best_run(lambda: points, partial(job.ours, threads=settings.threads, **case.options))
    cells = [duration(ours.search), "", ""]
    is_dbscan = job.ours is our_clusters
    if with_peer:
        # The threads of dbscan keep polling while its process lives, which disturbs later timings.
        peer = time_peer, job.theirs, case, settings
        theirs = in_new_process(*peer) if is_dbscan else time_peer(*peer[1:])
        if not job.agree(ours.answer, theirs.answer):
            report.mismatches.append(f"{job.title}, {case}: {job.peer} differs")
        lead = theirs.search / ours.search
        cells[1:] = duration(theirs.search), report.at_least(lead, case.target)
    if is_dbscan:
        # A process's high-water mark never falls, so each case gets a new one.
        peak = in_new_process(peak_bytes_a_point, case, settings)
        cells.append(report.at_most(peak, MOST_BYTES_A_POINT, "") if peak else "needs /proc")
    return cells


def run(settings: Settings, report: Report) -> None:
    for job in JOBS:
        cases = [case for case in job.cases if settings.wants_case(f"{job.title} {case}")]
        if not cases:
            continue
        try:
            with_peer, note = settings.wants_peer(job.peer), metadata.version(job.peer)
        except metadata.PackageNotFoundError:
            with_peer, note = False, "is not installed; see bench/requirements.txt"
        columns = {"nearz": 8, job.peer: 8, "lead": 19}
        columns |= {"peak bytes a point": 19} if job.ours is our_clusters else {}
        table = Table(job.title, f"Peer: {job.peer} {note}.", list(map(str, cases)), columns)
        for case in cases:
            try:
                table.row(str(case), run_case(job, case, with_peer, settings, report))
            except Unavailable as reason:
                table.row(str(case), [f"skipped: {reason}"])
