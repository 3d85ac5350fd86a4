"""nearz.dask gives what one Index gives. These run its tasks in this process, to try many cases."""

import pickle
from math import log2

import dask
import dask.array as da
import dask.dataframe as dd
import nearz
import nearz.dask
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof
from dask_support import assert_same, check_all, chunked
from nearz.dask._batches import copy, join
from nearz.dask._exchange import Exchange, Splitter
from nearz.dask._partition import cut
from nearz.dask._questions import Nearest
from nearz.dask._replication import replicate
from nearz.dask._space import Space
from nearz.dask._steps import Steps
from nearz.dask._tasks import Tasks, call

SPACES = [
    {},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"metric": "minkowski", "p": 3},
    {"metric": "cosine"},
    {"box": [1.3, 0, 0.7]},
    {"metric": "minkowski", "p": 1.5, "box": 1.1},
]

SHAPES = {
    "uniform": lambda rng, n: rng.random((n, 3)),
    "equal": lambda rng, n: np.ones((n, 3)),
    "heaps": lambda rng, n: rng.random((3, 3))[rng.integers(3, size=n)],
    "heavy tail": lambda rng, n: rng.standard_cauchy((n, 3)) ** 3,
    "sorted": lambda rng, n: np.sort(rng.random((n, 3)), axis=0),
    "layers": lambda rng, n: np.c_[rng.integers(2, size=n) * 1e3, rng.random((n, 2))],
}


@pytest.fixture(autouse=True)
def in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


def tenths(rng, count, dims=3, dtype=np.float64):
    """Many distances tie, and many more differ in the last place and yet share a root."""
    return (rng.integers(-6, 7, (count, dims)) / 10 + 0.05).astype(dtype)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_every_metric(rng, dtype, space):
    points, queries = tenths(rng, 1500, 3, dtype), 1.5 * tenths(rng, 700, 3, dtype)
    radius = float(nearz.Index(points, **space).query(queries[0], 20).distances[-1])
    check_all(points, queries, 7, radius, 320, **space)


@pytest.mark.parametrize("shard_size", [250, 2000])
def test_haversine_across_the_poles_and_the_antimeridian(rng, dtype, shard_size):
    places = np.c_[rng.integers(-18, 19, 2000) * 5, rng.integers(-80, 80, 2000) * 5].astype(dtype)
    radius = float(nearz.Index(places[:1200], metric="haversine").query(places[-1], 9)[0][-1])
    check_all(places[:1200], places[1200:], 6, radius, shard_size, metric="haversine")
    check_all(places[:5], places[5:20], 7, radius, 2, metric="haversine")


@pytest.mark.parametrize("space", [{}, {"metric": "cosine"}, {"box": 0.7}], ids=str)
@pytest.mark.parametrize("types", [(np.float32, np.float64), (np.float64, np.float32)])
def test_mixed_types(rng, space, types):
    check_all(tenths(rng, 600, 3, types[0]), tenths(rng, 300, 3, types[1]), 4, 0.2, 200, **space)


def test_integers_and_one_dimension(rng):
    check_all(rng.integers(99, size=(500, 1)), rng.integers(99, size=(300, 1)), 9, 2, 130)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_many_dimensions(rng, dtype, metric):
    points, queries = tenths(rng, 1100, 24, dtype), tenths(rng, 300, 24, dtype)
    check_all(points, queries, 5, 0.7 if metric == "cosine" else 2, 200, metric=metric)


@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_shapes(rng, shape):
    points = SHAPES[shape](rng, 2000)
    check_all(points, np.r_[points[::3], rng.random((200, 3)) + 5], 4, 0.1, 300)


def test_enough_shards_for_several_stages(rng):
    points = tenths(rng, 1400, 2)
    found = nearz.dask.graph(chunked(points, 37), 3, shard_size=40)
    assert_same(dask.compute(*found), nearz.Index(points).graph(3))


@pytest.mark.parametrize("k", [9, 30, 99, 100, 130])
def test_k_near_or_beyond_the_size_of_a_shard(rng, k):
    check_all(tenths(rng, 100), tenths(rng, 60), k, np.inf, 20)


@pytest.mark.parametrize("sizes", [(0, 9), (9, 0), (0, 0), (1, 1), (2, 40), (40, 2)])
def test_few_rows(rng, sizes):
    check_all(rng.random((sizes[0], 2)), rng.random((sizes[1], 2)), 2, 0.5, 5)


@pytest.mark.parametrize("dims", [2, 12])
@pytest.mark.parametrize("k", [1, 4])
def test_self_and_max_distance(rng, dims, k):
    points = np.tile(tenths(rng, 200, dims), (2, 1))
    index, lazy = nearz.Index(points), chunked(points)
    cap = float(np.median(index.graph(3).distances[:, -1]))
    for options in ({"include_self": True}, {"max_distance": cap}):
        found = nearz.dask.graph(lazy, k, shard_size=100, **options)
        assert_same(dask.compute(*found), index.graph(k, **options))
    counts = nearz.dask.count(lazy, None, cap, shard_size=100)
    assert_same([counts.compute()], [index.count(None, cap)])


@pytest.mark.parametrize("dims", [2, 12])
def test_empty_huge_and_column_chunks(rng, dims):
    def chunk(array):
        return da.from_array(array, ((0, 1, 0, 0, len(array) - 11, 10, 0), dims // 2))

    check_all(tenths(rng, 400, dims), tenths(rng, 300, dims), 3, 0.3, 100, chunk)


def test_unknown_chunk_sizes(rng):
    points = rng.random((900, 2))
    points[180:360] = 0
    lazy = chunked(points)
    lazy = lazy[lazy[:, 0] > 0.3]
    found = nearz.dask.graph(lazy, 3, shard_size=100)
    assert_same(dask.compute(*found), nearz.Index(points[points[:, 0] > 0.3]).graph(3))
    assert np.isnan(lazy.shape[0])


def test_nothing_runs_until_it_is_asked_for():
    def refuse(block):
        raise RuntimeError("computed")

    points = da.zeros((1000, 2), chunks=(100, 2)).map_blocks(refuse, meta=np.empty((0, 0)))
    distances, ids = nearz.dask.graph(points, 3, shard_size=100)
    assert distances.chunks == ids.chunks == (points.chunks[0], (3,))
    with pytest.raises(RuntimeError, match="computed"):
        ids.compute()


def test_global_ids_beyond_32_bits(rng):
    points, first = tenths(rng, 300), 2**40
    steps = Steps(
        Space("euclidean", None, None, None, 3, points.dtype, 1), Nearest(4, np.inf), 2**41
    )
    own = steps.search_shard(None, points[:100], first, None)
    other = steps.search_shard(None, points[100:], first + 100, points[:100])
    distances, ids = nearz.Index(points).graph(4, rows=range(100))
    assert_same(steps.finish([other, own], first, points[:100]), (distances, ids + first))


# ---- Errors ----


def spoiled(rng, dims, dtype, **rows):
    points = (rng.random((600, dims)) + 1).astype(dtype)
    for name, value in rows.items():
        points[int(name[3:]), -1] = value
    return points


def assert_same_error(points, queries, **space):
    with pytest.raises(ValueError, match=r"^(points|queries): ") as expected:
        nearz.Index(points, **space).query(queries)
    found = nearz.dask.query(chunked(points), chunked(queries), shard_size=150, **space)
    with pytest.raises(ValueError, match=r"^(points|queries): ") as raised:
        dask.compute(*found)
    assert str(raised.value) == str(expected.value)


@pytest.mark.parametrize("dims", [2, 12])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_bad_value_is_named_by_its_global_row(rng, dims, value):
    good = spoiled(rng, dims, np.float32)
    bad = spoiled(rng, dims, np.float32, row437=value, row599=value)
    assert_same_error(bad, good)
    assert_same_error(good, bad)
    assert_same_error(bad, good.astype(np.float64))


def test_other_bad_rows(rng):
    good = spoiled(rng, 2, np.float64)
    assert_same_error(spoiled(rng, 2, np.float64, row301=91)[:, ::-1], good, metric="haversine")
    assert_same_error(good[:, :1], spoiled(rng, 1, np.float64, row301=0), metric="cosine")
    assert_same_error(spoiled(rng, 2, np.int64, row301=2**60), good)


def test_range_is_judged_on_all_the_points(rng, dtype):
    tiny = (rng.random((900, 2)) * np.finfo(dtype).tiny * 1e3).astype(dtype)
    assert_same_error(tiny, tiny)
    tiny[-1] = 1
    check_all(tiny, tiny[::2], 3, 0, 200)
    wide = np.tile(tiny, 10)
    check_all(wide, wide[::2], 3, 0, 300)
    # Each chunk is in range by itself.
    apart = np.repeat([[0, -0.25], [0, 0.26]], [360, 240], axis=0) * np.finfo(dtype).max ** 0.5
    assert_same_error(apart.astype(dtype), tiny)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda a: nearz.dask.graph(a, 0), "k must be at least 1"),
        (lambda a: nearz.dask.graph(a[:, 0], 1), r"points must have shape \(n, d\)"),
        (lambda a: nearz.dask.graph(a, 1, metric="haversine"), "two columns"),
        (lambda a: nearz.dask.graph(a, 1, max_distance=-1), "max_distance"),
        (lambda a: nearz.dask.graph(a, 1, shard_size=0), "shard_size"),
        (lambda a: nearz.dask.graph(a.astype(complex), 1), "real numbers"),
        (lambda a: nearz.dask.query(a, a[:, :2]), "queries have 2 dimensions"),
        (lambda a: nearz.dask.query(a, None), "use graph"),
        (lambda a: nearz.dask.count(a, a, np.nan), "radius must not be negative or NaN"),
        (lambda a: nearz.dask.count(a, a, [1, 2]), "one number"),
    ],
)
def test_bad_arguments_are_refused_at_once(ask, words):
    with pytest.raises(ValueError, match=words):
        ask(da.ones((9, 3)))


@pytest.mark.parametrize("shard_size", [30, 1000], ids=["near shards", "every shard"])
@pytest.mark.parametrize(
    "change",
    [lambda c: c[1:], lambda c: np.r_[c, c[:1]], lambda c: c[:, :1], np.float64],
    ids=["shorter", "longer", "narrower", "finer"],
)
def test_chunks_must_be_as_declared(rng, change, shard_size):
    points = chunked(rng.random((200, 2), np.float32))
    changed = points.map_blocks(change, meta=np.empty((0, 2), np.float32))
    with pytest.raises(ValueError, match=r"points: the chunk at row .* declares float32"):
        nearz.dask.graph(changed, 2, shard_size=shard_size).ids.compute()
    with pytest.raises(ValueError, match=r"queries: the chunk at row .* declares float32"):
        nearz.dask.count(points, changed, 0.1, shard_size=shard_size).compute()


@pytest.mark.parametrize("frame", [lambda df: dd.from_pandas(df, 3), lambda df: df, pl.from_pandas])
def test_frames_are_matched_by_name(rng, frame):
    rows = rng.random((100, 2)) * [80, 170]
    table = pd.DataFrame(rows, columns=["lat", "lon"])
    swapped = frame(table[["lon", "lat"]])
    found = nearz.dask.query(frame(table), swapped, 2, shard_size=30)
    assert_same(dask.compute(*found), nearz.Index(rows).query(rows, 2))
    found = nearz.dask.graph(swapped, 2, metric="haversine", shard_size=30)
    assert_same(dask.compute(*found), nearz.Index(rows, metric="haversine").graph(2))


def test_distances_whose_squares_underflow(rng, dtype):
    scale = np.sqrt(np.finfo(dtype).tiny)
    points, queries = (rng.random((2, 400, 2)) * scale).astype(dtype)
    points[0] = 1
    check_all(points, queries, 3, float(scale) / 20, 50)


@pytest.mark.parametrize("unit", ["km", "arcsec"])
def test_units(rng, unit):
    points, queries = rng.random((2, 300, 2))
    radius = {"km": 9, "arcsec": 300}[unit]
    check_all(points, queries, 3, radius, 50, metric="haversine", unit=unit)


def test_an_error_carries_the_row_in_the_whole_array(rng):
    points = rng.random((200, 3))
    points[170, 2] = np.nan
    with pytest.raises(nearz.RowError) as caught:
        nearz.dask.graph(chunked(points), 2, shard_size=30).ids.compute()
    assert (caught.value.input, caught.value.row, caught.value.column) == ("points", 170, 2)


def test_query_planning(run_python):
    code = """
import dask, dask.array as da, nearz, nearz.dask, numpy as np
from dask_support import assert_same, check_all
assert da.array_expr_enabled()
points, queries = np.random.default_rng(0).random((2, 200, 2))
for shard_size in 15, 50, 1000:
    check_all(points, queries, 3, 0.1, shard_size)
lazy = da.from_array(points, (50, 1)) * 2
found = [nearz.dask.graph(each, 2, shard_size=50).distances for each in (lazy, lazy * 2)]
assert_same(dask.compute(*found), [nearz.Index(n * points).graph(2).distances for n in (2, 4)])
unknown = da.from_array(points, (50, 2)).map_blocks(lambda c: c[::2], chunks=((np.nan,) * 4, (2,)))
assert_same(dask.compute(*nearz.dask.graph(unknown, 2)), nearz.Index(points[::2]).graph(2))
print(nearz.dask.graph(points, 2).ids[:, 0].max().compute())
"""
    assert run_python(code, DASK_ARRAY__QUERY_PLANNING="True").isdigit()


# ---- Load ----


@pytest.mark.parametrize("shape", SHAPES)
def test_shards_are_balanced(rng, shape):
    points = SHAPES[shape](rng, 130_000)
    ids = rng.choice(len(points), 13 * 1024, replace=False)
    sizes = np.bincount(cut(points[ids], ids, 13).assign(points, 0), minlength=13)
    assert 8_500 < sizes.min() <= sizes.max() < 11_500


def routes(neighbors):
    """What each shard forwards to the others."""
    graph = dict(neighbors.ids.dask)
    return dask.get(graph, [key for key in graph if key[0].startswith("nearz-route")])


def share_forwarded(points):
    found = nearz.dask.graph(chunked(points), 8, shard_size=25_000)
    return sum(len(route.forwarded[0]) for route in routes(found)) / len(points)


def test_few_queries_are_forwarded(rng):
    assert 0.05 < share_forwarded(rng.random((200_000, 3))) < 0.15


def test_cuts_do_not_run_along_a_dense_sheet(rng):
    points = rng.random((200_000, 3)) * [1, 1, 2]
    points[rng.random(200_000) < 0.8, 2] *= 1e-3
    assert 0 < share_forwarded(points) < 0.15


def test_equal_queries_travel_as_one():
    found = nearz.dask.graph(chunked(np.ones((6000, 2))), 3, shard_size=1000)
    assert [len(route.addressed[0]) for route in routes(found)] == [5] * 6


def test_queries_far_from_the_points_do_not_go_everywhere(rng):
    points, queries = rng.random((16_000, 2)), rng.random((16_000, 2)) + np.array([1.5, 0])
    found = nearz.dask.query(chunked(points), chunked(queries), 3, shard_size=1000)
    assert 0 < sum(len(route.addressed[0]) for route in routes(found)) < 2 * len(queries)


@pytest.mark.parametrize("shards", [6, 24])
def test_a_shard_that_all_queries_need_shares_them_out(rng, monkeypatch, shards):
    size, loads = 300, []

    def sort(splitter, addressed, plain=Splitter.__call__):
        loads.append(sum(len(batch[0]) for batch in addressed))
        return plain(splitter, addressed)

    monkeypatch.setattr(Splitter, "__call__", sort)
    points = rng.random((shards * size, 2))
    queries = 3 + rng.random((shards * size, 2))
    found = nearz.dask.query(*(chunked(a, shards) for a in (points, queries)), 3, shard_size=size)
    assert_same(dask.compute(*found), nearz.Index(points).query(queries, 3))
    assert size <= max(loads) < 3 * size


def test_no_task_holds_all_the_answers_for_a_k_beyond_a_shard(rng):
    sizes = []
    _, ids = nearz.dask.graph(chunked(rng.random((240, 2)), 12), 25, shard_size=20)
    with Callback(posttask=lambda key, result, *_: sizes.append(sizeof(result))):
        dask.get(dict(ids.dask), ids.__dask_keys__())
    assert 20 * 25 * 16 <= max(sizes) < 2 * 20 * 25 * 16


@pytest.mark.parametrize("count", [1, 2, 3, 7, 9, 10, 27, 40])
@pytest.mark.parametrize("skew", [0, 2, 30])
def test_every_node_gets_the_shard_that_its_queries_are_for(rng, count, skew):
    weights = rng.random(count) ** skew
    targets = np.sort(rng.choice(count, (count, 200), p=weights / weights.sum()))
    tasks = Tasks("0")
    shards = [tasks.add("shard", (i,), lambda i: (np.array([i]),), i) for i in range(count)]
    addressed, replicas = replicate(
        tasks, shards, [call(lambda a: (a,), a) for a in targets], 10, 3
    )
    keys = [tasks.keep("out", (i,), each).key for i, each in enumerate(addressed + replicas)]
    results = dask.get(tasks.graph, keys)
    nodes, wanted = join([batch for (batch,) in results[:count]])
    assert_same([wanted], [targets.ravel()])
    hosted = np.array([replica[1][0][0] if replica else -1 for replica in results[count:]])
    assert ((wanted == nodes) | (wanted == hosted[nodes])).all()
    assert np.bincount(nodes).max() <= 2 * (200 + count)


def test_tasks_grow_as_n_log_n():
    for shards in (64, 512):
        ids = nearz.dask.graph(
            da.zeros((shards * 10**6, 3), chunks=(10**6, 3)), 8, shard_size=10**6
        ).ids
        assert len(ids.dask) < 25 * shards * log2(shards)


@pytest.mark.parametrize(
    ("senders", "destinations"), [(1, 1), (1, 30), (30, 1), (27, 10), (10, 28)]
)
@pytest.mark.parametrize("largest", [2**31 - 1, 2**31])
def test_an_exchange_keeps_the_order_of_senders(rng, senders, destinations, largest):
    addresses = rng.integers(destinations, size=(senders, 50))
    rows = largest - np.arange(addresses.size).reshape(addresses.shape)
    tasks = Tasks("0")
    addressed = [call(lambda *batch: [batch], *both) for both in zip(addresses, rows, strict=True)]
    received_by_node = Exchange(tasks, "test", senders, destinations, 3, largest).send(addressed)
    keys = [
        tasks.add("received", (i,), join, received).key
        for i, received in enumerate(received_by_node)
    ]
    for destination, arrived in enumerate(dask.get(tasks.graph, keys)):
        assert_same(arrived, [rows[addresses == destination]])


# ---- Batches ----


@pytest.mark.parametrize("rows", [0, 3, 200_000])
def test_a_batch_travels_as_one_block(rng, rows):
    arrays = np.arange(rows), rng.random((rows, 3), np.float32), rng.random(rows)
    blocks = []
    pickled = pickle.dumps(join([arrays]), 5, buffer_callback=blocks.append)
    assert len(blocks) == 1
    arrived = pickle.loads(pickled, buffers=[memoryview(b"." + blocks[0].raw())[1:]])
    assert_same(arrived, arrays)
    assert all(array.flags.aligned for array in arrived)


@pytest.mark.parametrize("rows", [[0, 3], [-1, 0], [0], [0, 1, 2]])
def test_copying_refuses_rows_that_do_not_fit(rows):
    two, three = (np.zeros((2, 2)),), (np.zeros((3, 2)),)
    with pytest.raises(IndexError, match="do not fit"):
        copy(three, two, source_rows=np.array(rows))
    with pytest.raises(IndexError, match="do not fit"):
        copy(two, three, target_rows=np.array(rows))
