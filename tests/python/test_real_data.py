"""Real scans, places and descriptors. They are not in the repository: see `load`."""

import os
from pathlib import Path

import nearz
import numpy as np
import pytest
from oracle import assert_same, checked_graph, checked_query, precise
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


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_the_filter_keeps_every_published_sift_neighbour(kind):
    base, queries, truth = load("sift_base"), load("sift_query")[:500], load("sift_truth")[:500]
    index = nearz.Index(base.astype(kind), engine="scan")
    nearest = index.query(queries.astype(kind), truth.shape[1])
    squares = np.square(base[truth].astype(np.int64) - queries[:, None]).sum(axis=2)
    assert (nearest.distances == np.sqrt(squares.astype(index.dtype))).all()
    offsets, ids, _ = index.within(queries.astype(kind), nearest.distances[:, -1])
    for found, published in zip(np.split(ids, offsets[1:-1]), truth, strict=True):
        assert set(published) <= set(found)


def test_cities_on_the_globe(engine):
    cities = load("cities_latlon")
    queries = cities[:: len(cities) // 8]
    distances = nearz.Index(cities, metric="haversine", engine=engine).query(queries, 5).distances
    expected = np.partition(precise(cities, queries, "haversine"), range(5))[:, :5]
    np.testing.assert_allclose(distances, expected, rtol=4 * np.finfo(cities.dtype).eps, atol=1e-8)


def test_handwritten_digits():
    checked_graph(load("optdigits"), 5, "auto")
