"""HDBSCAN and the tree classes beside scikit-learn's, and handing back with a warning."""

import pickle
from itertools import product

import nearz.sklearn as ours
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, neighbors
from sklearn.cluster._hdbscan._tree import _condense_tree, _do_labelling, tree_to_labels
from sklearn.datasets import make_blobs
from sklearn.exceptions import EfficiencyWarning
from sklearn.metrics import adjusted_rand_score

BLOBS = make_blobs(600, centers=7, cluster_std=np.linspace(0.2, 1.2, 7), random_state=3)[0]
UNIFORM = np.random.default_rng(0).random((300, 2))


def fit_both(X, **settings):
    return [module.HDBSCAN(copy=True, **settings).fit(X) for module in (ours, cluster)]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "haversine"])
def test_without_ties_the_hierarchy_and_labels_are_scikit_learns(metric):
    mine, theirs = fit_both(BLOBS / 20, min_samples=1, min_cluster_size=8, metric=metric)
    for field in "left_node", "right_node", "value", "cluster_size":
        assert_allclose(mine._single_linkage_tree_[field], theirs._single_linkage_tree_[field])
    assert_array_equal(mine.labels_, theirs.labels_, strict=True)
    assert_allclose(mine.probabilities_, theirs.probabilities_)
    assert_array_equal(mine.dbscan_clustering(0.02), theirs.dbscan_clustering(0.02))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_with_ties_the_levels_are_the_same_and_the_clusters_nearly(metric):
    mine, theirs = fit_both(BLOBS, min_cluster_size=20, min_samples=6, metric=metric)
    levels = [model._single_linkage_tree_["value"] for model in (mine, theirs)]
    assert_allclose(*levels, atol=1e-14)
    assert adjusted_rand_score(mine.labels_, theirs.labels_) > 0.98


@pytest.mark.parametrize("X", [BLOBS, BLOBS.round(), UNIFORM], ids=["blobs", "piles", "uniform"])
def test_clusters_are_those_that_scikit_learn_takes_from_the_same_hierarchy(X):
    for size, method, single, most in product(
        [2, 10, 200, 1000], ["eom", "leaf"], [False, True], [None, 70]
    ):
        model = ours.HDBSCAN(size, 3, 0.0, most, cluster_selection_method=method, copy=True)
        model.set_params(allow_single_cluster=single).fit(X)
        expected = tree_to_labels(model._single_linkage_tree_, size, method, single, 0.0, most)
        assert_array_equal(model.labels_, expected[0])
        assert_allclose(model.probabilities_, expected[1])


@pytest.mark.parametrize("epsilon", [0.07, 0.4, 0.9, 30])
@pytest.mark.parametrize("single", [False, True])
def test_epsilon_keeps_clusters_together(epsilon, single):
    """scikit-learn's own climb through the tree fails under NumPy 2.4, so it is written here."""
    model = ours.HDBSCAN(5, 3, epsilon, cluster_selection_method="leaf", copy=True)
    model.set_params(allow_single_cluster=single).fit(BLOBS)
    tree, root = _condense_tree(model._single_linkage_tree_, 5), len(BLOBS)
    above = {child: (parent, 1 / density) for parent, child, density, size in tree if size > 1}

    def climb(node):
        while node != root and above[node][1] < epsilon and (single or above[node][0] != root):
            node = above[node][0]
        return node

    chosen = set(map(climb, above.keys() - {parent for parent, _ in above.values()}))
    numbers = {node: number for number, node in enumerate(sorted(chosen))}
    assert_array_equal(model.labels_, _do_labelling(tree, chosen, numbers, single, epsilon))


def test_rows_that_are_not_finite_are_marked():
    X = BLOBS.copy()
    X[[3, 50], 0], X[9, 1] = np.nan, np.inf
    mine, theirs = fit_both(X, min_samples=1)
    assert_array_equal(mine.labels_, theirs.labels_, strict=True)
    assert_allclose(mine.probabilities_, theirs.probabilities_)
    assert_array_equal(mine.dbscan_clustering(0.3), theirs.dbscan_clustering(0.3))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("KDTree", {}),
        ("KDTree", {"p": 3}),
        ("BallTree", {"metric": "haversine"}),
        ("BallTree", {"metric": "canberra"}),
    ],
)
def test_trees_answer_as_scikit_learns_do(name, settings):
    points, queries = UNIFORM[20:], UNIFORM[:20]
    mine = pickle.loads(pickle.dumps(getattr(ours, name)(points, **settings)))
    theirs = getattr(neighbors, name)(points, **settings)
    assert isinstance(mine, type(theirs))
    assert_array_equal(mine.data, theirs.data)
    assert_allclose(mine.query(queries, 4), theirs.query(queries, 4))
    radii = np.linspace(0, 0.3, 20)
    for ask in (
        lambda tree: tree.query_radius(queries, radii, count_only=True),
        lambda tree: tree.two_point_correlation(queries, [0.1, 0.2]),
        lambda tree: np.hstack([np.sort(ids) for ids in tree.query_radius(queries, [0.1])]),
        lambda tree: np.hstack(np.hstack(tree.query_radius(queries, radii, True, False, True))),
    ):
        assert_allclose(ask(mine), ask(theirs), strict=True)
    assert ("_theirs" in vars(mine)) == (settings.get("metric") == "canberra")
    assert_allclose(mine.kernel_density(queries, 0.1), theirs.kernel_density(queries, 0.1))
    with pytest.raises(ValueError, match="less than or equal"):
        mine.query(queries, 1000)


def test_one_refused_row_hands_back_with_a_warning():
    zero, swapped = np.vstack([UNIFORM, [0, 0]]), np.vstack([UNIFORM, [3, 0]])
    for action in (
        lambda: ours.NearestNeighbors(metric="cosine").fit(zero).kneighbors(),
        lambda: ours.NearestNeighbors(metric="cosine").fit(UNIFORM).kneighbors(zero),
        lambda: ours.HDBSCAN(metric="cosine", copy=True).fit(zero),
        lambda: ours.BallTree(swapped, metric="haversine").query(UNIFORM),
        lambda: ours.BallTree(UNIFORM, metric="haversine").query(swapped),
    ):
        with pytest.warns(EfficiencyWarning, match="row 300"):
            action()
