"""Real scans, places and descriptors. They are not in the repository: see `load`."""

import os
from pathlib import Path

import nearz
import numpy as np
import pytest
from oracle import assert_same, checked_graph, checked_query
from scipy.spatial import KDTree


def load(name):
    """Reads from the folder that NEARZ_TEST_DATA names, or else ../shared/data."""
    folder = os.environ.get("NEARZ_TEST_DATA") or Path(__file__).parents[2] / "../shared/data"
    path = Path(folder, f"{name}.npy")
    if not path.exists():
        pytest.skip(f"{name}.npy is not in the folder NEARZ_TEST_DATA")
    return np.load(path)


@pytest.mark.parametrize("k", [1, 16])
@pytest.mark.parametrize(
    "name", ["lidar_france_lambert93", "lidar_autzen", "scan_pair_source", "bunny", "cities_latlon"]
)
def test_graphs_of_point_clouds(name, k):
    points = load(name)
    found = checked_graph(points, k, "zcurve")
    assert_same(nearz.Index(points, engine="kdtree").graph(k), found)


def test_one_scan_against_another(tree):
    target, source = load("scan_pair_target"), load("scan_pair_source")
    distances, ids = nearz.Index(target, engine=tree).query(source)
    np.testing.assert_allclose(distances[:, 0], KDTree(target).query(source)[0], rtol=1e-6)
    assert_same((distances[::700], ids[::700]), checked_query(target, source[::700], 1, "scan"))


def test_sift_descriptors_match_their_published_neighbours(engine):
    base, queries, truth = load("sift_base"), load("sift_query")[:200], load("sift_truth")[:200]
    squares = np.square(base[truth].astype(np.int64) - queries[:, None]).sum(axis=2)
    assert (nearz.Index(base, engine=engine).query(queries, 10).distances == np.sqrt(squares)).all()


def test_handwritten_digits():
    checked_graph(load("optdigits"), 5, "auto")
