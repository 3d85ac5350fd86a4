"""nearz.dask on worker processes."""

import os
import signal

import dask
import dask.array as da
import nearz
import nearz.dask
import numpy as np
import pytest
from dask_support import assert_same, check_all, chunked
from nearz.dask._local import local_client


@pytest.fixture(scope="module")
def client():
    with local_client(2) as client:
        yield client


@pytest.mark.parametrize(
    ("dims", "space"),
    [(3, {}), (3, {"box": 12}), (2, {"metric": "haversine"}), (16, {"metric": "cosine"})],
    ids=str,
)
def test_the_same_bits_as_one_index(client, rng, dtype, dims, space):
    points, queries = (rng.integers(1, 40, (n, dims)).astype(dtype) / 3 for n in (6000, 2500))
    radius = float(nearz.Index(points, **space).query(queries[0], 20).distances[-1])
    check_all(points, queries, 6, radius, 2000, lambda array: chunked(array, 3), **space)


def test_queries_that_all_need_one_shard(client, rng):
    check_all(rng.random((5000, 2)), 3 + rng.random((5000, 2)), 3, 3.3, 500)


def test_nan_is_named_by_its_global_row(client, rng):
    points = rng.random((3000, 3))
    points[[1234, 2999], 1] = np.nan
    with pytest.raises(ValueError, match="points: row 1234 has NaN in column 1"):
        dask.compute(*nearz.dask.graph(chunked(points), 2, shard_size=1000))


def test_tasks_start_no_threads_of_their_own(client):
    def native_threads():
        import threading

        return len(os.listdir("/proc/self/task")) - threading.active_count()

    if not os.path.exists("/proc/self/task"):
        pytest.skip("needs Linux")
    points = da.random.default_rng(0).random((300_000, 3), chunks=(75_000, 3))
    points.sum().compute()
    before = client.run(native_threads)
    nearz.dask.graph(points, 4, shard_size=75_000).ids.max().compute()
    assert client.run(native_threads) == before


def test_a_worker_is_lost_mid_job(client, rng, tmp_path):
    def stop_once(block):
        """By the time that one chunk is answered, this worker holds pieces of the others."""
        try:
            (tmp_path / "stopped").touch(exist_ok=False)
        except FileExistsError:
            return block
        os.kill(os.getpid(), signal.SIGKILL)

    def stopped():
        return set(before) - set(client.nthreads())

    points = rng.integers(60, size=(40_000, 3)) / 10
    before = client.nthreads()
    distances, ids = nearz.dask.graph(chunked(points, 8), 5, shard_size=5000)
    found = dask.compute(distances, ids.map_blocks(stop_once, meta=ids._meta))
    assert len(stopped()) == 1
    assert_same(found, nearz.Index(points).graph(5))
    client.wait_for_workers(2)


def test_more_data_than_the_workers_may_hold(tmp_path):
    limit, count, chunk = 400e6, 6_000_000, 125_000

    def digest(distances, ids, first):
        """Any changed bit or misplaced row changes it."""
        weights = 2 * np.arange(first, first + len(ids), dtype=np.uint64)[:, None] + 1
        return int(((distances.view(np.uint64) ^ ids.view(np.uint64)) * weights).sum())

    def spilled(dask_worker):
        return dask_worker.data.cumulative_metrics["disk-write", "bytes"]

    points = da.random.default_rng(0).random((count, 3), chunks=(chunk, 3))
    distances, ids = nearz.dask.graph(points, 8, shard_size=chunk)
    assert points.nbytes + distances.nbytes + ids.nbytes > 2 * limit
    blocks = zip(
        *(a.to_delayed(optimize_graph=False).ravel() for a in (distances, ids)), strict=True
    )
    digests = [dask.delayed(digest)(*both, i * chunk) for i, both in enumerate(blocks)]
    # Dask looks ten times a second, which is too seldom for so small a limit.
    watchful = {
        f"distributed.worker.memory.{key}": value
        for key, value in [("monitor-interval", "20ms"), ("spill", 0.6)]
    }
    with (
        dask.config.set(watchful),
        local_client(2, memory_limit=limit, local_directory=str(tmp_path)) as client,
    ):
        workers = client.nthreads()
        found = sum(dask.compute(*digests)) % 2**64
        assert client.nthreads() == workers
        assert sum(client.run(spilled).values()) > 0
    assert found == digest(*nearz.Index(points.compute(scheduler="synchronous")).graph(8), 0)
