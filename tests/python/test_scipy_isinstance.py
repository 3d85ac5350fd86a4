"""Libraries such as astropy and libpysal check that a tree is scipy's before they use it."""

import copy
import pickle

import nearz.scipy
import numpy as np
import pytest
from scipy import spatial

POINTS = np.random.default_rng(0).random((50, 2))


class Labelled(nearz.scipy.KDTree):
    pass


KINDS = [nearz.scipy.cKDTree, nearz.scipy.KDTree, Labelled]


@pytest.mark.parametrize("kind", KINDS)
def test_a_tree_is_an_instance_of_what_its_namesake_is(kind):
    tree = kind(POINTS)
    assert isinstance(tree, spatial.cKDTree)
    assert isinstance(tree, spatial.KDTree) == (kind is not nearz.scipy.cKDTree)
    assert issubclass(type(tree), spatial.cKDTree)


@pytest.mark.parametrize("name", ["cKDTree", "KDTree"])
def test_nothing_public_is_left_to_scipys_empty_tree(name):
    ours = getattr(nearz.scipy, name)
    for member in filter(lambda member: member[0] != "_", dir(getattr(spatial, name))):
        owner = next(kind for kind in ours.__mro__ if member in vars(kind))
        assert owner.__module__.startswith("nearz."), member


@pytest.mark.parametrize("kind", KINDS)
def test_copies_and_pickles_keep_their_class(kind):
    tree = kind(POINTS)
    pickles = [pickle.dumps(tree, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for twin in copy.copy(tree), copy.deepcopy(tree), *map(pickle.loads, pickles):
        assert type(twin) is kind
        assert twin.query(POINTS[7])[1] == 7


@pytest.mark.parametrize("method", ["query_ball_tree", "count_neighbors", "sparse_distance_matrix"])
def test_compiled_code_refuses_a_tree_that_has_no_nodes(method):
    tree = nearz.scipy.KDTree(POINTS)
    for other in tree, pickle.loads(pickle.dumps(tree)):
        for box in None, 1:
            with pytest.raises(ValueError, match="dimension"):
                getattr(spatial.KDTree(POINTS, boxsize=box), method)(other, 0.1)
            with pytest.raises(ValueError, match="dimension"):
                getattr(spatial.KDTree(POINTS, boxsize=box), method)(other, 0.1, p=1)


@pytest.mark.parametrize("protocol", [0, 4])
def test_pickles_that_name_the_classes_without_a_compiled_base_open(protocol):
    old = object.__new__(nearz.scipy.tree.KDTree)
    old.__init__(POINTS)
    tree = pickle.loads(pickle.dumps(old, protocol))
    assert tree.query(POINTS[7])[1] == 7
    assert protocol < 2 or type(tree) is nearz.scipy.KDTree
