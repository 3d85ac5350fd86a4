"""nearz.dask on a local cluster, against one Index and against a scipy tree on each worker."""

import time
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import dask
import dask.array as da
import nearz
import nearz.dask
import numpy as np
from distributed import Client, get_task_stream, wait
from distributed.system import MEMORY_LIMIT
from nearz.dask._local import local_client
from scipy.spatial import cKDTree

from bench.report import Report, Table, duration
from bench.settings import Settings
from bench.task import Array

K = 8
POINTS = 10_000_000
SHARD = 1_000_000
# scipy's job would take over a minute, so it answers one query in this many.
THINNING = 50


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def on_workers(*collections: Any) -> Any:
    kept = dask.persist(*collections)
    wait(kept)
    return kept


def dealt(client: Client, rows: Array, size: int) -> Any:
    """Chunks go to the workers in turn; left to Dask, one worker may get them all."""
    chunks = client.scatter(np.split(rows, range(size, len(rows), size)), hash=False)
    sizes = np.diff([*range(0, len(rows), size), len(rows)])
    return da.concatenate(
        [da.from_delayed(c, (n, 3), rows.dtype) for c, n in zip(chunks, sizes, strict=True)]
    )


def best_times(client: Client, works: list[Callable[[], Any]], memory: int) -> list[float]:
    """Each runs twice in a turn. A virtual machine may give idle memory back to its host within
    seconds, and pay dearly to touch it again, so more than enough is paged in before each turn."""

    def held() -> int:
        return sum(client.run(lambda dask_worker: len(dask_worker.data)).values())

    before, best = held(), [inf] * len(works)
    for number, work in enumerate(works):
        np.empty(min(memory, MEMORY_LIMIT // 3), np.uint8)[::4096] = 1
        for _ in range(2):
            best[number] = min(best[number], timed(work)[0])
            while held() > before:  # Results are freed off the clock.
                time.sleep(0.01)
    return best


def ask_tree(tree: Any, first: int, queries: Array) -> tuple[Array, Array]:
    distances, ids = tree.query(queries, K + 1)
    return distances, ids + first


def merge(answers: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    distances, ids = (np.hstack(arrays) for arrays in zip(*answers, strict=True))
    best = np.argsort(distances, axis=1, kind="stable")[:, 1 : K + 1]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(ids, best, 1)


def scipy_job(points: Any, workers: int) -> tuple[float, Array]:
    """Returns the time as if all queries were asked, and the ids for the first of them."""
    chunks = points.to_delayed().ravel()
    build = dask.delayed(partial(cKDTree, leafsize=32, balanced_tree=False, compact_nodes=False))
    built, trees = timed(lambda: on_workers(*map(build, chunks)))
    firsts = np.cumsum([0, *points.chunks[0][:-1]])
    asked = max(len(points) // THINNING, workers)
    merged = [
        dask.delayed(merge)(
            [dask.delayed(ask_tree)(*both, block) for both in zip(trees, firsts, strict=True)]
        )
        for block in points[:asked].rechunk((-(-asked // workers), -1)).to_delayed().ravel()
    ]
    # Only computing counts, as moving the trees takes no longer for more queries.
    with get_task_stream() as stream:
        answers = dask.compute(*merged)
    spans = (span for task in stream.data for span in task["startstops"])
    searched = sum(s["stop"] - s["start"] for s in spans if s["action"] == "compute") / workers
    return built + searched * len(points) / asked, np.vstack([ids for _, ids in answers])


def race(settings: Settings, report: Report) -> None:
    count, workers = settings.size(POINTS), settings.threads
    size = min(SHARD, count // 2)
    # Every query asks every tree, so the fewest trees that use all the workers are the quickest.
    peer = "scipy, a tree per worker"
    table = Table(
        f"Graph of {count:,} uniform 3-D points, k={K}, in chunks of {size:,}",
        f"{workers} workers of one thread hold the input and the result. nearz's times are the "
        f"best of two. scipy's search time is scaled up from one query in {THINNING}. "
        "The share of queries forwarded is for shards of the chunks' size.",
        [peer, "queries forwarded"],
        {"Time": 9, "Ratio": 22},
    )
    rows = np.random.default_rng(0).random((count, 3))
    with local_client(workers) as client:
        (points,) = on_workers(dealt(client, rows, size))

        def one_index() -> Any:
            return nearz.Index(rows, threads=workers).graph(K)

        def on_dask() -> Any:
            # A run that is scaled down still has several shards.
            return on_workers(
                *nearz.dask.graph(points, K, shard_size=None if size == SHARD else size)
            )

        alone, ours = best_times(client, [one_index, on_dask], 2 * count * (24 + 16 * K))
        table.row("one Index", [duration(alone)])
        table.row("nearz.dask", [duration(ours), report.at_most(ours / alone, 3)])
        expected = one_index()
        if not all(map(np.array_equal, (array.compute() for array in on_dask()), expected)):
            report.mismatches.append("nearz.dask differs from one Index")
        tasks = nearz.dask.graph(points, K, shard_size=size).ids.dask
        routes = client.get(tasks, [key for key in tasks if key[0].startswith("nearz-route")])
        sent = sum(len(route.forwarded[0]) for route in routes)
        table.row("queries forwarded", ["", report.at_most(100 * sent / count, 15, "%")])

        if settings.wants_peer("scipy"):
            (shares,) = on_workers(dealt(client, rows, -(-count // workers)))
            theirs, ids = scipy_job(shares, workers)
            table.row(peer, [duration(theirs), report.at_least(theirs / ours, 4)])
            if not np.array_equal(ids, expected.ids[: len(ids)]):
                report.mismatches.append(f"{peer} differs from one Index")


def count_tasks(settings: Settings) -> None:
    counts = [n for n in (4, 20, 100, 1000) if n <= max(4, 1000 * settings.scale)]
    names = [f"{count} shards" for count in counts]
    note = "For a graph of 3-D points that come in as many chunks."
    table = Table("Tasks", note, names, {"Tasks": 9, "For each shard": 0, "Laid out in": 0})
    for name, count in zip(names, counts, strict=True):
        points = da.zeros((count * SHARD, 3), chunks=(SHARD, 3))
        seconds, tasks = timed(
            lambda points=points: len(nearz.dask.graph(points, K, shard_size=SHARD).ids.dask)
        )
        table.row(name, [f"{tasks:,}", str(tasks // count), duration(seconds)])


def run(settings: Settings, report: Report) -> None:
    if settings.wants_case("graph"):
        race(settings, report)
    if settings.wants_case("tasks"):
        count_tasks(settings)
