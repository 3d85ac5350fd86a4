"""nearz.scipy beside scipy, on what scipy's own tests leave out."""

import copy
import gc
import inspect
import pickle
import sys

import nearz.scipy
import numpy as np
import pytest
import scipy.sparse
import scipy.spatial
from nearz.scipy import KDTree
from numpy.testing import assert_allclose, assert_array_equal

POINTS, OTHERS = np.split(np.random.default_rng(0).random((500, 3)), [200])
WEIGHTS, OTHER_WEIGHTS = np.split(np.random.default_rng(1).uniform(0.1, 2, 500), [200])
RADII = [0, 0.1, 0.1, 0.3, np.inf]


@pytest.fixture(params=["KDTree", "cKDTree"])
def kinds(request):
    return getattr(nearz.scipy, request.param), getattr(scipy.spatial, request.param)


def assert_alike(ours, theirs):
    """The same types, shapes and dtypes all the way down, and values to within rounding."""
    assert type(ours) is type(theirs)
    if hasattr(ours, "toarray"):
        assert ours.nnz == theirs.nnz
        assert_alike(ours.tocoo().row[:0], theirs.tocoo().row[:0])
        assert_alike(ours.tocsr().toarray(), theirs.toarray())
    elif isinstance(ours, dict):
        assert ours == pytest.approx(theirs, rel=1e-12)
    elif isinstance(ours, tuple):
        for parts in zip(ours, theirs, strict=True):
            assert_alike(*parts)
    elif isinstance(ours, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert ours.flags.writeable == theirs.flags.writeable
        if ours.dtype.names:
            assert_alike(*(tuple(np.sort(side)[name] for name in "ijv") for side in (ours, theirs)))
        elif ours.dtype.kind == "f":
            assert_allclose(ours, theirs, rtol=1e-12)
        else:
            assert ours.tolist() == theirs.tolist()
    else:
        assert ours == (pytest.approx(theirs, rel=1e-12) if isinstance(ours, float) else theirs)


def compare(kinds, call, points=POINTS, **options):
    assert_alike(*(call(kind(points, **options), kind(OTHERS, **options)) for kind in kinds))


def in_order(pairs):
    return pairs[np.lexsort(pairs.T[::-1])]


CALLS = {
    "query": lambda a, b, p: a.query(b.data * 3 - 1, 5, p=p, distance_upper_bound=0.4),
    "ball_point": lambda a, b, p: a.query_ball_point(b.data, 0.2, p),
    "lengths": lambda a, b, p: a.query_ball_point(b.data, 0.2, p, return_length=True),
    "ball_tree": lambda a, b, p: a.query_ball_tree(b, 0.2, p),
    "pair_set": lambda a, b, p: a.query_pairs(0.3, p),
    "pair_array": lambda a, b, p: in_order(a.query_pairs(0.2, p, output_type="ndarray")),
    "count": lambda a, b, p: (a.count_neighbors(b, 0.2, p), b.count_neighbors(a, RADII, p)),
    "bins": lambda a, b, p: a.count_neighbors(a, RADII, p, cumulative=False),
    "weights": lambda a, b, p: (
        a.count_neighbors(a, 0.2, p, WEIGHTS),
        a.count_neighbors(b, RADII, p, (WEIGHTS, OTHER_WEIGHTS), cumulative=False),
        a.count_neighbors(b, [0.3, 0.1], p, (None, OTHER_WEIGHTS)),
        b.count_neighbors(a, [0.2], p, (OTHER_WEIGHTS, None)),
        a.count_neighbors(b, 0.2, p, (None, None)),
    ),
    "matrices": lambda a, b, p: tuple(
        a.sparse_distance_matrix(other, 0.15, p, output_type)
        for other in (a, b)
        for output_type in ("dok_matrix", "coo_matrix", "dict", "ndarray")
    ),
}


@pytest.mark.parametrize("boxsize", [None, 1, [1.5, 0, 1]])
@pytest.mark.parametrize("p", [1, 2, 3.5, np.inf])
@pytest.mark.parametrize("name", CALLS)
def test_every_method_in_every_space(name, p, boxsize):
    compare((KDTree, scipy.spatial.KDTree), lambda a, b: CALLS[name](a, b, p), boxsize=boxsize)


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("name", ["query", "ball_point", "ball_tree", "pair_array", "matrices"])
def test_trees_with_next_to_no_points(kinds, name, count):
    compare(kinds, lambda a, b: CALLS[name](a, b, 2), POINTS[:count])


@pytest.mark.parametrize("boxsize", [None, 1])
@pytest.mark.parametrize("count", [0, 1, 30])
def test_a_large_tree_against_a_small_one(count, boxsize):
    """The search goes the other way round, and must give what it would have."""
    kinds = KDTree, scipy.spatial.KDTree
    for name, p in (("ball_tree", 2), ("ball_tree", 1), ("matrices", 3.5)):
        compare(kinds, lambda a, b, n=name, p=p: CALLS[n](b, a, p), POINTS[:count], boxsize=boxsize)
    large, small = KDTree(OTHERS, boxsize=boxsize), KDTree(POINTS[:count], boxsize=boxsize)
    for r in (0, 0.3, np.inf):
        entries = large.sparse_distance_matrix(small, r, output_type="ndarray")
        back = small.sparse_distance_matrix(large, r, output_type="ndarray")
        assert entries.tolist() == sorted(back[["j", "i", "v"]].tolist())


@pytest.mark.parametrize("shape", [(), (0,), (1,), (4,), (2, 0), (2, 1, 3)])
def test_leading_shapes(kinds, rng, shape):
    x, r = rng.random((*shape, 3)), rng.uniform(0.1, 0.3, shape[-1:])
    for k in (1, 2, np.int8(1), 2.0, [1], (3, 1, 3), range(2, 4), [1, 201], 203):
        compare(kinds, lambda tree, _, k=k: tree.query(x, k))
    for radii in (r, 1, np.float32(0.25)):
        for option in ("return_sorted", "return_length"):
            compare(kinds, lambda tree, _, r=radii, o=option: tree.query_ball_point(x, r, **{o: 1}))


@pytest.mark.parametrize(
    "convert",
    [np.float32, np.asfortranarray, np.ndarray.tolist, lambda x: (x * 1e9).astype(">i8")],
)
def test_everything_becomes_float64(kinds, convert):
    compare(kinds, lambda tree, _: (tree.data, *tree.query(convert(OTHERS), 2)), convert(POINTS))


def test_views_that_the_binding_cannot_read_as_they_are(kinds):
    unaligned = np.frombuffer(b"\0" + OTHERS.tobytes(), offset=1).reshape(OTHERS.shape)
    for x in (np.asfortranarray(OTHERS)[3], unaligned[3], unaligned):
        compare(kinds, lambda tree, _, x=x: tree.query_ball_point(x, 0.3, return_sorted=True))


def test_a_bare_number_is_a_query_in_one_dimension(kinds):
    compare(kinds, lambda tree, _: (tree.query(0.9), tree.query_ball_point(1, 0.5)), [[0], [1]])


@pytest.mark.parametrize("bound", [0, 1, 5, np.nextafter(5, 6)])
def test_the_upper_bound_is_strict(kinds, bound):
    points = [[0, 0], [0, 1], [3, 4]]
    compare(kinds, lambda tree, _: tree.query([0, 0], 3, distance_upper_bound=bound), points)


@pytest.mark.parametrize("points", [POINTS, POINTS[:0]], ids=["full", "empty"])
@pytest.mark.parametrize("boxsize", [None, 2, [1, -1, 0]])
def test_attributes(kinds, points, boxsize):
    names = ["data", "n", "m", "leafsize", "mins", "maxes", "boxsize", "size", "indices"]
    compare(kinds, lambda a, _: tuple(getattr(a, name) for name in names), points, boxsize=boxsize)


@pytest.mark.parametrize(
    "name", [name for name in dir(scipy.spatial.KDTree) if name[0] != "_"] + ["__init__"]
)
def test_names_and_signatures_differ_only_in_workers(name):
    assert hasattr(KDTree(POINTS), name)
    theirs = getattr(scipy.spatial.KDTree, name)
    if inspect.isfunction(theirs):
        ours, wanted = (
            [(key, key == "workers" or p.default) for key, p in parameters.items()]
            for parameters in (
                inspect.signature(f).parameters for f in (getattr(KDTree, name), theirs)
            )
        )
        assert ours == wanted + [("workers", True)] * (name == "__init__")


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "shape", lambda kind, _: kind([1, 2])),
        (ValueError, "leafsize", lambda kind, _: kind(POINTS, 0)),
        (ValueError, "row 1 .* periodic box", lambda kind, _: kind([[0], [1]], boxsize=1)),
        (ValueError, "row 0 .* periodic box", lambda kind, _: kind([[-1]], boxsize=1)),
        (ValueError, "broadcast", lambda kind, _: kind(POINTS, boxsize=[1, 1])),
        (ValueError, "finite.*row 1", lambda kind, _: kind([[0], [np.nan]])),
        (ValueError, "finite.*row 1", lambda _, a: a.query([[0, 0, 0], [0, np.inf, 0]])),
        (ValueError, "length 3", lambda _, a: a.query([0, 0])),
        (ValueError, "length 3", lambda _, a: a.query_ball_point(0, 1)),
        (ValueError, "k must", lambda _, a: a.query(POINTS, 0)),
        (ValueError, "k counts", lambda _, a: a.query(POINTS, [])),
        (ValueError, "p must", lambda _, a: a.query(POINTS, p=0.5)),
        (ValueError, "workers", lambda _, a: a.query(POINTS, workers=0)),
        (TypeError, "integer", lambda _, a: a.query(POINTS, workers=2.0)),
        (ValueError, "broadcast", lambda _, a: a.query_ball_point(POINTS, [1, 2])),
        (TypeError, "other must", lambda _, a: a.query_ball_tree(POINTS, 1)),
        (ValueError, "dimensionality", lambda kind, a: a.count_neighbors(kind([[0]]), 1)),
        (ValueError, "flat list", lambda _, a: a.count_neighbors(a, [[1]])),
        (ValueError, "200 values", lambda _, a: a.count_neighbors(a, 1, weights=[1, 2])),
        (ValueError, "output type", lambda _, a: a.query_pairs(1, output_type="list")),
        (ValueError, "output type", lambda _, a: a.sparse_distance_matrix(a, 1, 2, "list")),
    ],
)
def test_errors(kinds, error, message, call):
    for kind, match in zip(kinds, (message, None), strict=True):
        with pytest.raises(error, match=match):
            call(kind, kind(POINTS))


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.query(POINTS, [0, 1]),
        lambda tree: tree.query(POINTS, 2.5),
        lambda tree: tree.query(POINTS, distance_upper_bound=-1),
        lambda tree: tree.query_ball_point(POINTS, np.nan),
        lambda tree: tree.query_pairs(-1),
        lambda tree: tree.query_pairs(1, p=0.5),
        lambda tree: tree.count_neighbors(tree, 1, weights=WEIGHTS * np.nan),
    ],
)
def test_nonsense_that_scipy_lets_through_is_refused(call):
    with pytest.raises(ValueError, match=r"must|cannot|NaN"):
        call(KDTree(POINTS))


@pytest.mark.parametrize("name", ["ball_tree", "count", "matrices"])
@pytest.mark.parametrize("boxes", [(1, None), (None, 1), (1, 2)])
def test_between_two_trees_the_first_ones_box_counts(kinds, name, boxes):
    assert_alike(
        *(
            CALLS[name](kind(POINTS, boxsize=boxes[0]), kind(OTHERS, boxsize=boxes[1]), 2)
            for kind in kinds
        )
    )


@pytest.mark.parametrize("form", ["dok", "coo"])
def test_sparse_arrays(form):
    tree = KDTree([[3], [3], [4]])
    found = tree.sparse_distance_matrix(tree, 1.5, output_type=f"{form}_array")
    assert type(found) is getattr(scipy.sparse, f"{form}_array")
    assert (found.nnz, found.toarray().tolist()) == (9, [[0, 0, 1], [0, 0, 1], [1, 1, 0]])


def test_the_other_tree_may_be_scipys(kinds):
    ours, theirs, other = kinds[0](POINTS), kinds[1](POINTS), kinds[1](OTHERS)
    assert ours.query_ball_tree(other, 0.2) == theirs.query_ball_tree(other, 0.2)
    assert ours.count_neighbors(other, 0.2) == theirs.count_neighbors(other, 0.2)


def test_ties_go_by_id_and_eps_changes_nothing():
    tree = KDTree(np.indices((30, 30)).reshape(2, -1).T)
    assert tree.query([4.5, 4.5], 3, eps=10)[1].tolist() == [124, 125, 154]


@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
def test_a_returned_distance_reaches_its_point_as_a_radius_but_not_as_a_bound(p):
    tree = KDTree(POINTS)
    distances, ids = tree.query(OTHERS, 4, p=p)
    assert tree.query_ball_point(OTHERS, distances[:, -1], p).tolist() == np.sort(ids).tolist()
    for x, bound in zip(OTHERS, distances[:, -1], strict=True):
        assert tree.query(x, [4], p=p, distance_upper_bound=bound)[1] == tree.n


def test_high_ranks_go_in_blocks(monkeypatch):
    monkeypatch.setattr("nearz.scipy.tree._SLOTS_AT_ONCE", 1000)
    tree = KDTree(POINTS)
    ids = tree.query(OTHERS, [50, 10**12])[1]
    assert_array_equal(ids[:, 0], tree.query(OTHERS, 50)[1][:, -1])
    assert (ids[:, 1] == tree.n).all()


@pytest.mark.parametrize(
    ("for_tree", "for_call", "threads"),
    [({}, {}, None), ({}, {"workers": 1}, 1), ({"workers": 3}, {}, 3)],
)
def test_workers_reach_the_index(monkeypatch, for_tree, for_call, threads):
    tree, seen = KDTree(POINTS, **for_tree), []

    def spy(search):
        return lambda *arguments: seen.append(arguments[1][0] or None) or search(*arguments)

    for name in ("query", "within", "pairs", "count_pairs"):
        monkeypatch.setattr(nearz._core, name, spy(getattr(nearz._core, name)))
    tree.query(OTHERS, **for_call)
    tree.query_ball_point(OTHERS, 0.1, **for_call)
    tree.query_pairs(0.1)
    tree.query_ball_tree(tree, 0.1)
    tree.count_neighbors(tree, 0.1)
    tree.sparse_distance_matrix(tree, 0.1)
    assert seen == [threads] * 2 + [for_tree.get("workers")] * 4


def test_a_sweep_over_p_keeps_few_indexes():
    tree = KDTree(POINTS)
    for p in (1, 3, np.array(4.0), 5):
        tree.query(OTHERS[0], p=p)
    assert set(tree._indexes) == {1, 2, 5}


class Labelled(KDTree):
    def __init__(self, data, label):
        super().__init__(data, boxsize=1)
        self.label = label


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_keep_the_class_and_its_attributes(clone):
    tree = Labelled(POINTS, "stars")
    assert tree.tree.children == tree.n
    twin = clone(tree)
    assert (type(twin), twin.label) == (Labelled, "stars")
    assert_alike(twin.query(OTHERS, 3), tree.query(OTHERS, 3))


@pytest.mark.parametrize("collecting", [True, False])
def test_containers_leak_nothing_and_leave_the_collector_as_it_was(collecting):
    tree = KDTree(OTHERS)

    def make_all():
        for r in (0.01, 0.3):  # Ints of their own, and shared ones.
            tree.query_ball_tree(tree, r)
            tree.query_pairs(r)
            tree.sparse_distance_matrix(tree, r, output_type="dict")
        gc.collect()
        return sys.getallocatedblocks()

    (gc.enable if collecting else gc.disable)()
    gc.freeze()  # Or each collection goes through every module that the tests have loaded.
    try:
        blocks = [make_all() for _ in range(4)]
        assert gc.isenabled() == collecting
    finally:
        gc.unfreeze()
        gc.enable()
    assert blocks[-1] - blocks[1] < 40


def test_scipy_is_needed_only_for_its_own_types(run_python):
    code = """
import sys
sys.modules["scipy"] = None
from nearz.scipy import KDTree
tree = KDTree([[0], [2]])
print(tree.query_pairs(2), tree.sparse_distance_matrix(tree, 1, output_type="dict"))
print(hasattr(tree, "size"), tree.maxes, tree.data.flags.writeable)
"""
    assert run_python(code) == "{(0, 1)} {(0, 0): 0.0, (1, 1): 0.0}\nFalse [2.] False"


@pytest.mark.parametrize("bound", [-1, np.nan])
def test_a_bad_upper_bound_is_called_by_its_name(bound):
    with pytest.raises(ValueError, match=f"distance_upper_bound .* but is {bound}$"):
        KDTree([[0.0]]).query([0], distance_upper_bound=bound)
