"""Neighbour lists: crystals against vesin, and batches of small sets against graph libraries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module, metadata
from typing import Any

import nearz
import numpy as np

from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.task import Array
from bench.timing import best_run

SLANT = np.array([[1, 0, 0], [0.3, 1, 0], [0.2, 0.25, 1]])
COPPER = 3.61 / 2 * (1 - np.eye(3))  # the primitive cell, in Angstrom
DENSITY = 1 / np.linalg.det(COPPER)


@dataclass(frozen=True)
class Batch:
    sets: list[Array]
    cells: list[Array] | None = None
    radius: float | None = None
    k: int | None = None
    half: bool = False

    @property
    def groups(self) -> Array:
        return np.repeat(np.arange(len(self.sets)), [len(points) for points in self.sets])


# Each adapter does its one-off work, and returns a call that gives the number of pairs.
Call = Callable[[], int]


def with_nearz(batch: Batch, threads: int) -> Iterator[Call]:
    points, cells = np.vstack(batch.sets), batch.cells and np.array(batch.cells)
    groups = batch.groups if len(batch.sets) > 1 else None
    given = {"k": batch.k, "cell": cells, "groups": groups, "half": batch.half, "threads": threads}
    yield lambda: len(nearz.neighbor_list(points, batch.radius, **given).first)


def with_vesin(batch: Batch, threads: int) -> Iterator[Call]:
    """Its calculator is reused and its results are not copied. Small sets may prefer one thread."""
    if batch.k:
        return
    cells = batch.cells or [np.zeros((3, 3), np.float32)] * len(batch.sets)
    wanted = "ijSd" if batch.cells else "ijd"

    def loop(calculator: Any) -> int:
        return sum(
            len(calculator.compute(points, cell, bool(batch.cells), wanted, copy=False)[0])
            for points, cell in zip(batch.sets, cells, strict=True)
        )

    make = partial(
        import_module("vesin").NeighborList, cutoff=batch.radius, full_list=not batch.half
    )
    for count in {threads, 1 if len(batch.sets[0]) < 10_000 else threads}:
        yield partial(loop, make(n_threads=count))


def with_torch_cluster(batch: Batch, threads: int) -> Iterator[Call]:
    """It returns no distances, and would cut each list at 32 by default."""
    if batch.cells:
        return
    torch, cluster = import_module("torch"), import_module("torch_cluster")
    torch.set_num_threads(threads)
    points, groups = torch.from_numpy(np.vstack(batch.sets)), torch.from_numpy(batch.groups)
    if batch.k:
        yield lambda: cluster.knn_graph(points, batch.k, groups).shape[1]
    else:
        most = max(map(len, batch.sets))
        yield lambda: cluster.radius_graph(points, batch.radius, groups, False, most).shape[1]


def with_scipy(batch: Batch, threads: int) -> Iterator[Call]:
    """One tree holds all the sets, moved apart, which is quicker than a tree for each. By radius
    it lists each pair once and without its distance, which flatters it."""
    if batch.cells:
        return
    tree = partial(import_module("scipy.spatial").cKDTree, balanced_tree=False, compact_nodes=False)
    points = np.vstack(batch.sets) + 4.0 * batch.groups[:, None]
    if batch.k:
        yield lambda: tree(points).query(points, batch.k + 1, workers=threads)[1][:, 1:].size
    else:
        yield lambda: 2 * len(tree(points).query_pairs(batch.radius, output_type="ndarray"))


PEERS = {"vesin": with_vesin, "torch_cluster": with_torch_cluster, "scipy": with_scipy}


def disordered(counts: list[int], radius: float, half: bool = False) -> Batch:
    """Atoms at random, in no order, with the density of copper."""
    random = np.random.default_rng(0)
    cells = [SLANT * (count / DENSITY) ** (1 / 3) for count in counts]
    sets = [random.random((count, 3)) @ cell for count, cell in zip(counts, cells, strict=True)]
    return Batch(sets, cells, radius, half=half)


def copper(count: int, radius: float, vibration: float) -> Batch:
    side = round(count ** (1 / 3))
    sites = np.indices((side,) * 3).reshape(3, -1).T @ COPPER
    return Batch([np.random.default_rng(0).normal(sites, vibration)], [COPPER * side], radius)


def small_sets(sets: int, count: int, **question: Any) -> Batch:
    return Batch(list(np.random.default_rng(0).random((sets, count, 3), np.float32)), **question)


def all_cases(settings: Settings) -> dict[str, tuple[Callable[[], Batch], float | None]]:
    atoms = settings.size(100_000)
    sizes = np.random.default_rng(0).integers(4, 41, settings.size(1000)).tolist()
    return {
        "100k atoms, perfect copper, 5 A": (partial(copper, atoms, 5.0, 0), 2),
        "100k atoms, warm copper, 5 A": (partial(copper, atoms, 5.0, 0.1), 2),
        "100k atoms, warm copper, 6 A": (partial(copper, atoms, 6.0, 0.1), 2),
        "100k atoms, disordered, 5 A": (partial(disordered, [atoms], 5.0), 2),
        "100k atoms, disordered, 6 A": (partial(disordered, [atoms], 6.0), 2),
        "100k atoms, disordered, 5 A, half": (partial(disordered, [atoms], 5.0, True), None),
        "1,000 crystals of 4 to 40 atoms, 6 A": (partial(disordered, sizes, 6.0), 3),
        **{
            f"one crystal of {n} atoms, 6 A": (partial(disordered, [n], 6.0), 1)
            for n in (8, 64, 200)
        },
        "4,096 sets of 18, k=8": (partial(small_sets, 4096, 18, k=8), 5),
        "4,096 sets of 18, radius": (partial(small_sets, 4096, 18, radius=0.5), 5),
        "32 sets of 1,024, k=16": (partial(small_sets, 32, 1024, k=16), 5),
        "32 sets of 1,024, radius": (partial(small_sets, 32, 1024, radius=0.15), 5),
    }


def fastest(calls: Iterator[Call]) -> tuple[float, int] | None:
    timings = [best_run(lambda: None, lambda _, call=call: call()) for call in calls]
    return min(((timing.search, timing.answer) for timing in timings), default=None)


def run(settings: Settings, report: Report) -> None:
    cases = {name: case for name, case in all_cases(settings).items() if settings.wants_case(name)}
    if not cases:
        return
    peers, notes = [], []
    for name in filter(settings.wants_peer, PEERS):
        try:
            notes.append(f"{name} {metadata.version(name)}")
            peers.append(name)
        except metadata.PackageNotFoundError:
            notes.append(f"{name} skipped (not installed)")
    columns = {**dict.fromkeys(["nearz", *peers], 9), "over fastest peer": 18}
    table = Table("Neighbour lists", f"Peers: {'; '.join(notes)}.", list(cases), columns)
    for name, (make, target) in cases.items():
        batch = make()
        seconds, pairs = fastest(with_nearz(batch, settings.threads))
        theirs = {peer: fastest(PEERS[peer](batch, settings.threads)) for peer in peers}
        timed = {peer: result for peer, result in theirs.items() if result}
        for peer, (_, their_pairs) in timed.items():
            # In float32, a few pairs at the very radius may fall on either side.
            if abs(their_pairs - pairs) > (0 if batch.cells else 1e-5 * pairs):
                report.mismatches.append(f"{name}: {pairs} pairs, but {peer} has {their_pairs}")
        times = [duration(result[0]) if result else "" for result in theirs.values()]
        lead = report.at_least(min(timed.values())[0] / seconds, target) if timed else ""
        table.row(name, [duration(seconds), *times, lead])
