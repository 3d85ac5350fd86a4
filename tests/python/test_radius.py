"""Radius searches and boxes: boundaries, chunks, memory, shapes and refusals."""

import sys

import nearz
import numpy as np
import oracle
import pytest
from oracle import assert_same


@pytest.mark.parametrize(
    ("points", "radius", "ids", "distances"),
    [
        ([[5, 12], [13, 0], [13, 1]], 13, [0, 1], [13, 13]),
        ([[1, 1, 1]], np.sqrt(3), [0], [np.sqrt(3)]),  # whose square is below 3
        ([[0.3], [0.6]], 0.4, [0], [0.3]),
        ([[0], [1e-100]], 0, [0], [0]),
        ([[0], [1e-100]], -0.0, [0], [0]),
    ],
)
def test_radii_are_inclusive_and_not_squared(engine, pad, points, radius, ids, distances):
    index = nearz.Index(pad(np.float64(points)), engine=engine)
    found = index.within(np.zeros(index.dims), radius)
    assert [part.tolist() for part in found] == [[0, len(ids)], ids, distances]


def test_a_radius_is_not_rounded_to_float32(engine, pad):
    index = nearz.Index(pad(np.float32([[0.1]])), engine=engine)
    assert index.count(np.float32([[0], [0]]), [0.1, float(np.float32(0.1))]).tolist() == [0, 1]


@pytest.mark.parametrize("radius", [1e300, sys.float_info.max, np.inf])
def test_a_radius_whose_square_overflows_finds_everything(engine, dtype, radius, rng):
    index = nearz.Index(rng.random((100, 2)).astype(dtype), engine=engine)
    assert (index.count(None, radius) == 99).all()


@pytest.mark.parametrize(("p", "count"), [(1, 25), (2, 29), (3, 29), (np.inf, 49)])
def test_balls_on_a_lattice(engine, dtype, p, count):
    points = np.indices((21, 21)).reshape(2, -1).T.astype(dtype)
    index = nearz.Index(points, metric="minkowski", p=p, engine=engine)
    assert index.count(dtype([10, 10]), 3) == len(index.within(dtype([10, 10]), 3).ids) == count


def test_each_distance_belongs_to_its_ids(engine, rng):
    points = rng.permutation(np.c_[np.arange(150) // 50, rng.random(150)])
    graph = nearz.Index(points, engine=engine).sparse_graph(radius=0.1).tocoo()
    table = oracle.distances(points, points)
    assert graph.nnz == (table <= 0.1).sum() - 150
    assert (graph.data == table[graph.row, graph.col]).all()


@pytest.mark.parametrize(
    ("options", "ids", "distances"),
    [
        ({"radius": 1.5}, [[1, 2], [0, 2], [0, 1]], [0, 1, 0, 1, 1, 1]),
        ({"k": 1}, [[1], [0], [0]], [0, 0, 1]),
        ({"k": 2, "radius": 0.5}, [[1], [0], []], [0, 0]),
        ({"k": 1, "include_self": True}, [[0], [1], [2]], [0, 0, 0]),
        ({"radius": 0, "include_self": True}, [[0, 1], [1, 0], [2]], [0] * 5),
    ],
)
def test_a_sparse_graph_stores_its_zeros(engine, pad, options, ids, distances):
    index = nearz.Index(pad([[3.0], [3], [4]]), engine=engine)
    matrix = index.sparse_graph(**options)
    assert matrix.shape == (len(index), len(index))
    assert [matrix.indices[slice(*matrix.indptr[i : i + 2])].tolist() for i in range(3)] == ids
    assert matrix.data[: matrix.indptr[3]].tolist() == distances


def test_many_equal_points(engine):
    index = nearz.Index(np.full((700, 9), 2.5), engine=engine)
    assert (index.within(None, 0).ids.reshape(700, 699) == index.graph(699).ids).all()
    assert_same(index.pairs(0)[:2], np.triu_indices(700, 1))


def test_pair_counts_pass_32_bits(tree):
    assert nearz.Index(np.zeros((100_000, 2)), engine=tree).count_pairs(0) == 50_000 * 99_999


def test_weighted_sums_do_not_depend_on_the_order_of_pairs(rng):
    points, weights = rng.random((1500, 2)), rng.lognormal(0, 3, 1500)
    sums = {
        nearz.Index(points, engine=engine).count_pairs(0.2, weights=weights, threads=threads)
        for engine in oracle.ENGINES
        for threads in (1, 3)
    }
    first, second, _ = nearz.Index(points).pairs(0.2)
    assert list(sums) == [pytest.approx(weights[first] @ weights[second], rel=1e-12)]


def test_nothing_to_search_or_nothing_to_ask(engine):
    empty, one = (nearz.Index(np.zeros((count, 2)), engine=engine) for count in (0, 1))
    assert [part.tolist() for part in empty.within([[0, 0]], 1)] == [[0, 0], [], []]
    assert [part.tolist() for part in one.within(np.empty((0, 2)), [])] == [[0], [], []]
    assert list(one.within_chunks(np.empty((0, 2)), 1)) == []
    assert one.count_pairs([]).shape == (0,)
    for index in (empty, one):
        assert len(index.pairs(1).first) == index.count_pairs(1) == len(index.in_box(1, 2)) == 0
        assert index.sparse_graph(3).nnz == index.sparse_graph(radius=1).nnz == 0


def test_strided_queries_radii_and_masks(engine, rng):
    index = nearz.Index(rng.random((200, 3)), engine=engine)
    queries, radii = rng.random((80, 6))[::-1, ::2], np.linspace(0, 1, 160)[::2]
    mask = (rng.random(400) < 0.5)[::-2]
    expected = index.within(queries.copy(), radii.copy(), mask=mask.copy())
    assert_same(index.within(queries, radii, mask=mask), expected)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("max_bytes", [1, 20_000, 10**30])
def test_chunks_keep_their_budget_and_make_up_the_whole(engine, dtype, own, max_bytes, rng):
    index = nearz.Index(rng.random((400, 2)).astype(dtype), engine=engine)
    search = None if own else rng.random((400, 2)), rng.random(400) / 3
    mask = rng.random(400) < 0.8
    ranges, chunks = zip(*index.within_chunks(*search, max_bytes=max_bytes, mask=mask), strict=True)
    assert [row for rows in ranges for row in rows] == list(range(400))
    assert len(chunks) in {1: [400], 20_000: range(5, 30), 10**30: [1]}[max_bytes]
    for rows, chunk in zip(ranges, chunks, strict=True):
        assert len(rows) == 1 or sum(part.nbytes for part in chunk) <= max_bytes
    joined = zip(*[(np.diff(offsets), *rest) for offsets, *rest in chunks], strict=True)
    offsets, *rest = index.within(*search, mask=mask)
    assert_same(map(np.concatenate, joined), (np.diff(offsets), *rest))


def test_queries_that_change_between_chunks_are_refused(engine, rng):
    queries = rng.random((50, 2))
    chunks = nearz.Index(queries, engine=engine).within_chunks(queries, 0.3, max_bytes=1)
    next(chunks)
    queries += 5
    with pytest.raises(ValueError, match="counts do not match"):
        next(chunks)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_a_result_beyond_the_address_space_limit_points_to_chunks(run_python):
    code = """
import nearz, numpy as np, resource
points = np.random.default_rng(0).random((6000, 2), np.float32)
indexes = [nearz.Index(points, engine=engine, threads=1) for engine in ("zcurve", "scan")]
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)
for index in indexes:
    for search in (lambda: index.within(points, 2), lambda: index.pairs(2)):
        try:
            search()
        except MemoryError as error:
            print("within_chunks" in str(error))
    chunks = index.within_chunks(points, 2, max_bytes=30 << 20, sort=False)
    print(sum(len(lists.ids) for _, lists in chunks) == index.count(points, 2).sum() == 6000**2)
"""
    assert run_python(code).split() == ["True"] * 6


def test_a_result_of_terabytes_is_refused_before_it_is_all_counted(rng):
    index = nearz.Index(rng.random((1_000_000, 2), np.float32))
    for search in (lambda: index.within(None, 2), lambda: index.pairs(2)):
        with pytest.raises(MemoryError, match="within_chunks") as refusal:
            search()
        assert int(str(refusal.value).split()[3]) < 10**12 // 4


def test_boxes_are_inclusive_and_compared_in_float64(engine, dtype, rng):
    points = (rng.integers(0, 10, (5000, 3)) / 10).astype(dtype)
    index, mask = nearz.Index(points, engine=engine), rng.random(5000) < 0.9
    for low, high in [(0.1, 0.9), ([0.3, -np.inf, 0.5], [0.7, np.inf, 0.5]), (2, np.inf)]:
        inside = ((np.float64(points) >= low) & (np.float64(points) <= high)).all(axis=1)
        found = index.in_box(low, high), index.in_box(low, high, mask=mask)
        assert_same(found, (np.flatnonzero(inside), np.flatnonzero(inside & mask)))


SEARCHES = {
    "within": lambda index, radius, **options: index.within([[0, 0]], radius, **options),
    "chunks": lambda index, radius, **options: index.within_chunks(None, radius, **options),
    "count": lambda index, radius, **options: index.count([0, 0], radius, **options),
    "pairs": lambda index, radius, **options: index.pairs(radius, **options),
    "count_pairs": lambda index, radius, **options: index.count_pairs([1, radius], **options),
    "sparse_graph": lambda index, radius, **options: index.sparse_graph(radius=radius, **options),
    "query": lambda index, radius, **options: index.query([0, 0], max_distance=radius, **options),
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_bad_radii_and_masks(search):
    index = nearz.Index(np.eye(3, 2))
    for radius in (-1e-300, -np.inf, np.nan):
        with pytest.raises(ValueError, match="must not be negative or NaN"):
            search(index, radius)
    for length in (0, 2, 4):
        with pytest.raises(ValueError, match=f"mask has length {length}, but the index has 3"):
            search(index, 1, mask=[True] * length)
    for mask in ([0, 1, 2], np.ones((3, 1), bool), True):
        with pytest.raises(ValueError, match="flat array of booleans"):
            search(index, 1, mask=mask)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda index: index.within(None, [1, 2]), "2 for 3 queries"),
        (lambda index: index.count(None, [1, 2, -3]), "-3 in row 2"),
        (lambda index: index.within(None, np.ones((3, 1))), "one number or a flat list"),
        (lambda index: index.within([[0, 0], [np.inf, 0]], 1), "row 1 has infinity"),
        (lambda index: index.within([0, 0, 0], 1), "3 dimensions"),
        (lambda index: index.within(None, 1, sort="near"), "sort must"),
        (lambda index: index.within_chunks(None, 1, max_bytes=0), "max_bytes"),
        (lambda index: index.count(None, 1, cap=-1), "cap"),
        (lambda index: index.count_pairs(1, weights=[1, 2]), "3 values"),
        (lambda index: index.count_pairs(1, weights=[1, np.nan, 1]), "row 1"),
        (lambda index: index.count_pairs(1, other_weights=[1, 1, 1]), "needs other points"),
        (lambda index: index.sparse_graph(), "k, radius or both"),
        (lambda index: index.in_box([0, 2], 1), "axis 1"),
        (lambda index: index.in_box(np.nan, 1), "NaN"),
        (lambda index: index.in_box([0, 0, 0], 1), "one per axis"),
    ],
)
def test_other_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call(nearz.Index(np.eye(3, 2)))
