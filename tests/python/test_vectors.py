"""Inner products, narrow types, and the scan's short cuts for graphs and masks."""

import pickle

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same

NARROW = [np.int8, np.uint8, np.float16]


def nearest(points, queries, k, metric, shown=None):
    """`queries` None stands for the points, each leaving itself out."""
    ranking = oracle.ranking(points, points if queries is None else queries, metric)
    keep = np.ones(ranking.ids.shape, bool) if shown is None else shown[ranking.ids]
    if queries is None:
        keep &= ranking.ids != np.arange(len(points))[:, None]
    first = np.argsort(~keep, axis=1, kind="stable")[:, :k]
    return nearz.Neighbors(*(np.take_along_axis(each, first, 1) for each in ranking))


def vectors(rng, count, dims, dtype, spread=0):
    """In clusters, with some rows repeated, and with lengths over `spread` powers of ten."""
    rows = rng.standard_normal((9, dims))[rng.integers(9, size=count)]
    rows = rows + rng.standard_normal((count, dims))
    rows *= 10 ** rng.uniform(-spread / 2, spread / 2, (count, 1))
    rows[::7] = rows[1]
    if np.dtype(dtype).kind == "f":
        return rows.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(rows * 50 + (limits.min + limits.max) / 2, limits.min, limits.max).astype(dtype)


@pytest.mark.parametrize("spread", [0, 6, 24])
@pytest.mark.parametrize(("count", "dims"), [(90, 3), (1100, 33)])
@pytest.mark.parametrize("types", ["f4 f4", "f8 f8", "f4 f8"])
def test_inner_products_are_the_plain_loops(rng, types, count, dims, spread):
    point_type, query_type = types.split()
    points = vectors(rng, count, dims, point_type, spread)
    queries = vectors(rng, 70, dims, query_type, spread)
    points[5] = queries[3] = 0
    index = nearz.Index(points, metric="inner_product")
    for k in 1, 10, 80:
        assert_same(index.query(queries, k), nearest(points, queries, k, "inner_product"))
    assert_same(index.graph(6), nearest(points, None, 6, "inner_product"))

    table = oracle.unrooted(points, queries, "inner_product")
    radii = np.sort(table)[np.arange(70), rng.integers(count, size=70)].astype(float)
    inside = table <= radii[:, None]
    lists = index.within(queries, radii, sort="id")
    assert np.array_equal(lists.ids, inside.nonzero()[1])
    assert lists.distances.tobytes() == table[inside].tobytes()
    ordered = np.sort(table)
    assert np.array_equal(
        index.within(queries, radii).distances, ordered[ordered <= radii[:, None]]
    )


@pytest.mark.parametrize("radius", [-np.inf, -40, -1e-300, 0, 3, np.inf])
def test_a_point_need_not_be_within_its_own_threshold(rng, radius):
    points = vectors(rng, 400, 12, np.float32, 1)
    points[::50] = 0
    index = nearz.Index(points, metric="inner_product")
    table = oracle.unrooted(points, points, "inner_product")
    inside = (table.astype(float) <= radius) & ~np.eye(400, dtype=bool)
    assert np.array_equal(index.count(None, radius), inside.sum(axis=1))
    assert np.array_equal(index.within(None, radius, sort="id").ids, inside.nonzero()[1])
    assert np.array_equal(index.pairs(radius)[:2], np.triu(inside).nonzero())
    assert index.count_pairs(radius) == inside.sum() // 2
    found = index.graph(3, max_distance=radius).ids < 400
    assert np.array_equal(found.sum(axis=1), np.minimum(inside.sum(axis=1), 3))


def test_self_comes_first_with_its_own_product(rng):
    points = vectors(rng, 300, 9, np.float32, 2)
    index = nearz.Index(points, metric="inner_product")
    own = oracle.unrooted(points, points, "inner_product").diagonal()
    distances, ids = index.graph(4, include_self=True)
    assert np.array_equal(distances, np.c_[own, index.graph(3).distances])
    assert np.array_equal(ids, np.c_[np.arange(300), index.graph(3).ids])
    pytest.importorskip("scipy")
    assert np.array_equal(index.sparse_graph(radius=-50, include_self=True).diagonal(), own)


def test_inner_products_refuse_what_has_no_meaning_or_no_range():
    points = np.float32([[1, 2], [3, -4], [0, 1e-3]])
    index = nearz.Index(points, metric="inner_product")
    for message, call in [
        ("tree cannot", lambda: nearz.Index(points, metric="inner_product", engine="kdtree")),
        ("periodic", lambda: nearz.Index(points, metric="inner_product", box=9)),
        ("row 1 .*overflow", lambda: nearz.Index(points * 1e19, metric="inner_product")),
        ("underflow", lambda: nearz.Index(points * 1e-25, metric="inner_product")),
        ("row 1 .*overflow", lambda: index.query(np.float32([[1, 1], [0, 1e38]]))),
        ("row 1 .*underflow", lambda: index.query(np.float32([[0, 0], [0, 1e-42]]))),
        ("row 0 .*NaN", lambda: index.query([np.nan, 0])),
        ("overflow", lambda: index.add(np.float32([1e30, 0]))),
        ("no distance", lambda: index.clusters(1)),
        ("no distance", lambda: index.mean_distances(1)),
        ("no distance", index.spanning_tree),
        ("no meaning", lambda: index.normals(2)),
        ("must not be NaN", lambda: index.count(None, np.nan)),
        (
            "no distance",
            lambda: nearz.Regressor(index, [1, 2, 3], weights="distance").predict(None),
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert nearz.Classifier(index, ["a", "b", "c"]).predict([[0, -1]], k=1).tolist() == ["b"]


@pytest.mark.parametrize("dims", [2, 20])
def test_dask_gives_the_same_inner_products(rng, dims):
    da = pytest.importorskip("dask.array")
    import nearz.dask

    points = rng.integers(-2, 3, (600, dims)).astype(np.float32)
    index = nearz.Index(points, metric="inner_product")
    chunks = da.from_array(points, (170, dims))
    space = {"metric": "inner_product", "shard_size": 200}
    for include_self in False, True:
        found = nearz.dask.graph(chunks, 400, include_self=include_self, **space)
        computed = nearz.Neighbors(*da.compute(*found, scheduler="sync"))
        assert_same(computed, index.graph(400, include_self=include_self))
    counts = nearz.dask.count(chunks, None, -1.0, **space).compute(scheduler="sync")
    assert np.array_equal(counts, index.count(None, -1))


def test_the_command_line_takes_a_negative_threshold(tmp_path, capfd):
    pytest.importorskip("pyarrow")
    from nearz.cli import main

    np.save(points := tmp_path / "points.npy", np.int8([[1, 0], [3, 1], [-2, 5]]))
    options = ["--metric", "inner_product", "--radius", "-2e0", "-q"]
    assert not main(["graph", str(points), "-k", "2", "--metric", "inner_product", "-q"])
    assert capfd.readouterr().out.splitlines()[1:3] == ["0,1,1,-3", "0,2,2,2"]
    assert not main(["query", str(points), str(points), *options])
    assert capfd.readouterr().out.splitlines()[1:3] == ["0,1,1,-3", "1,1,1,-10"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product", "manhattan"])
@pytest.mark.parametrize("dtype", [*NARROW, np.float32])
def test_narrow_types_give_the_results_of_float64(rng, dtype, metric, tmp_path):
    points = vectors(rng, 1100, 37, dtype)
    space = {"metric": metric, "engine": "scan"}
    narrow = nearz.Index(points, dtype=np.float64 if dtype is np.float32 else None, **space)
    wide = nearz.Index(points.astype(float), **space)
    mask = rng.random(1100) < 0.1

    def check(index, storage):
        assert (index.dtype, index.storage_dtype) == (np.float64, storage)
        assert index.points().tobytes() == wide.points().tobytes()
        shown = np.resize(mask, index.id_count)
        for queries in points[:70], points[:1] + np.float32(0.3), rng.normal(0, 300, (9, 37)):
            assert_same(index.query(queries, 7), wide.query(queries, 7))
            assert_same(index.query(queries, 7, mask=shown), wide.query(queries, 7, mask=shown))
        assert_same(index.graph(5), graph := wide.graph(5))
        radius = np.median(graph.distances[:, -1])
        assert np.array_equal(index.count(None, radius), wide.count(None, radius))
        assert np.array_equal(index.in_box(-3, 230), wide.in_box(-3, 230))

    check(narrow, dtype)
    narrow.save(tmp_path / "index")
    check(nearz.load(tmp_path / "index", mmap=True), dtype)
    for index in narrow, wide:
        index.remove(range(0, 90, 3))
        index.add(points[:40].tolist())
        index.add(points[40:50])
    check(narrow, dtype)
    check(pickle.loads(pickle.dumps(narrow)), dtype)
    for index in narrow, wide:
        index.add(points[:3] + np.float64(0.1))
    check(narrow, np.float64)


@pytest.mark.parametrize("space", [{"engine": "kdtree"}, {"box": 100}, {"metric": "haversine"}])
def test_other_indexes_widen_narrow_types(rng, space):
    points = rng.integers(-90, 90, (300, 2)).astype(np.int8)
    index = nearz.Index(points, **space)
    assert index.storage_dtype == np.float64
    assert_same(index.graph(3), nearz.Index(points.astype(float), **space).graph(3))


@pytest.mark.parametrize("dtype", NARROW)
def test_jobs_take_narrow_types(rng, dtype):
    points = vectors(rng, 400, 3, dtype)
    narrow, wide = (nearz.Index(rows, engine="scan") for rows in (points, points.astype(float)))
    for job in (
        lambda index: index.clusters(20, 4),
        lambda index: index.normals(9),
        lambda index: index.spanning_tree(3),
        lambda index: [index.mean_distances(3)],
    ):
        for found, expected in zip(job(narrow), job(wide), strict=True):
            assert np.array_equal(found, expected, equal_nan=True)


def test_every_float16_is_stored_and_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    points = values[np.isfinite(values)].reshape(-1, 32)
    index = nearz.Index(points[:1], engine="scan")
    index.add(points[1:].astype(float))
    assert index.storage_dtype == np.float16
    assert index.points().tobytes() == points.astype(float).tobytes()
    with pytest.raises(ValueError, match="row 992 has infinity in column 0"):
        nearz.Index(values.reshape(-1, 32), engine="scan")


@pytest.mark.parametrize(("dtype", "value"), [("u1", -1), ("u1", 256), ("i1", 128), ("f2", 2049)])
def test_a_value_that_does_not_fit_widens_the_index(dtype, value):
    index = nearz.Index(np.ones((5, 9), dtype), engine="scan")
    index.add(np.full(9, value))
    assert index.points()[-1].tolist() == [value] * 9


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize(("dtype", "most"), [("u1", 1.3), ("i1", 1.3), ("f2", 1.7)])
def test_narrow_types_stay_narrow(rng, dtype, most, metric):
    points = vectors(rng, 4000, 64, dtype)
    index = nearz.Index(points, metric=metric)
    index.graph(3)
    assert points.nbytes <= index.nbytes <= most * points.nbytes


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("copies", [1, 150, 1500])
def test_a_graph_from_both_ends_is_the_plain_one(rng, copies, threads):
    """A few or all points may have more equal candidates than a list holds."""
    points = rng.standard_normal((1500, 40)).astype(np.float32)
    points[rng.permutation(1500)[:copies]] = points[0]
    index = nearz.Index(points, engine="scan", threads=threads)
    assert_same(index.graph(9), nearest(points, None, 9, "euclidean"))
    shown = rng.random(1500) < 0.95
    assert_same(index.graph(9, mask=shown), nearest(points, None, 9, "euclidean", shown))


@pytest.mark.parametrize("metric", ["euclidean", "inner_product", "chebyshev"])
@pytest.mark.parametrize("share", [0.02, 0.4])
def test_a_selective_mask_searches_the_shown_points(rng, share, metric):
    points = vectors(rng, 1200, 20, np.float32)
    shown = rng.random(1200) < share
    index = nearz.Index(points, metric=metric, engine="scan")
    for queries in points[:1], points[:400], None:
        found = (
            index.graph(4, mask=shown) if queries is None else index.query(queries, 4, mask=shown)
        )
        assert_same(found, nearest(points, queries, 4, metric, shown))
    assert (index.query(points[:50], 2, mask=np.zeros(1200, bool)).ids == 1200).all()
