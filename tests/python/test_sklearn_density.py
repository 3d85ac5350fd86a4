"""Our DBSCAN and LocalOutlierFactor beside scikit-learn's."""

import nearz.sklearn
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, neighbors
from sklearn.exceptions import EfficiencyWarning
from sklearn.neighbors._base import KNeighborsMixin


def assert_same_clusters(points, weights=None, **settings):
    ours = nearz.sklearn.DBSCAN(**settings).fit(points, sample_weight=weights)
    theirs = cluster.DBSCAN(**settings).fit(points, sample_weight=weights)
    assert theirs.labels_.max() > 1
    for name in "labels_", "core_sample_indices_", "components_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": 0.05},
        {"eps": 0.05, "metric": "minkowski", "p": 3},
        {"eps": 0.04, "metric": "haversine"},
        {"eps": 2e-5, "metric": "cosine"},
        {"eps": 0.1, "metric": "canberra"},
    ],
    ids=str,
)
def test_dbscan_has_the_same_attributes(settings, rng):
    assert_same_clusters(rng.random((500, 2)), **settings)


def test_dbscan_with_weights_and_on_float32(rng):
    points = rng.random((500, 2), np.float32)
    assert_same_clusters(points, eps=0.05)
    assert_same_clusters(points, 2 * rng.random(500), eps=0.05)


def test_dbscan_stores_no_pairs():
    """scikit-learn's lists would take 720 GB."""
    assert not nearz.sklearn.DBSCAN().fit_predict(np.zeros((300_000, 2))).any()


def test_dbscan_warns_when_it_hands_data_back(rng):
    with pytest.warns(EfficiencyWarning, match="zero vector"):
        assert_same_clusters(np.r_[rng.random((300, 2)), [[0, 0]]], eps=5e-5, metric="cosine")


def test_local_outlier_factors(dtype, rng):
    points, queries = rng.normal(size=(2, 400, 3)).astype(dtype)
    ours = nearz.sklearn.LocalOutlierFactor(novelty=True).fit(points)
    theirs = neighbors.LocalOutlierFactor(novelty=True).fit(points)
    close = {"rtol": 100 * np.finfo(dtype).eps, "strict": True}
    assert ours._index is not None
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_, **close)
    assert_allclose(ours.score_samples(queries), theirs.score_samples(queries), **close)


def test_local_outlier_factor_asks_only_the_index(monkeypatch, rng):
    monkeypatch.setattr(KNeighborsMixin, "kneighbors", None)
    points = np.r_[rng.random((300, 2)), [[9, 9]]]
    assert nearz.sklearn.LocalOutlierFactor().fit_predict(points)[-1] == -1
