"""Index.clusters against DBSCAN on a table of all distances."""

import pickle

import nearz
import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal
from oracle import assert_same
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import DBSCAN


def expected_clusters(distances, radius, min_points, shown=None):
    near = distances.astype(np.float64) <= radius
    if shown is not None:
        near &= shown & shown[:, None]
    core = near.sum(axis=1) >= min_points
    labels = np.full(len(near), -1, np.int64)
    # Components are numbered in order of their first member.
    labels[core] = connected_components(csr_array(near[core][:, core]), directed=False)[1]
    for point in np.flatnonzero(~core & near[:, core].any(axis=1)):
        labels[point] = labels[near[point] & core].min()
    return labels, core


def blobs(rng, count=1500, dims=3):
    """Blobs of very different densities, which touch, amid noise and in no order."""
    which = rng.integers(8, size=count)
    widths = np.r_[0, np.geomspace(0.003, 0.08, 6), 0.4][which, None]
    return rng.random((8, dims))[which] + widths * rng.normal(size=(count, dims))


@pytest.mark.parametrize("dims", [1, 2, 3, 7])
def test_every_density(dtype, dims, rng):
    points = blobs(rng, 800, dims).astype(dtype)
    indexes = [nearz.Index(points, engine=engine) for engine in oracle.ENGINES]
    table = oracle.distances(points, points)
    for radius in 0, *np.quantile(table[table > 0], [0.002, 0.03, 0.2]), np.inf:
        for min_points in 1, 2, 3, 12, 130, 801:
            expected = expected_clusters(table, radius, min_points)
            for index in indexes:
                assert_same(index.clusters(radius, min_points), expected)


def test_the_labels_are_scikit_learns(rng):
    points = blobs(rng, 4000, 2)
    theirs = DBSCAN(0.02, min_samples=9).fit(points)
    labels, core = nearz.Index(points).clusters(0.02, 9)
    assert labels.max() > 5
    assert_array_equal(labels, theirs.labels_)
    assert_array_equal(np.flatnonzero(core), theirs.core_sample_indices_)


def test_a_border_point_takes_the_lowest_label_and_links_nothing(engine, pad):
    line = [[2.1], [1.2], [0], [-1], [-1.5], [-2], [1], [1.5], [-1.2]]
    points = pad(np.array(line) * [1, 0])
    labels, core = nearz.Index(points, engine=engine).clusters(1, 4)
    assert labels[:9].tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 1]
    assert not core[2]


def test_the_radius_is_inclusive_on_a_lattice(engine, dtype, rng):
    points = rng.permutation(np.argwhere(rng.random((33, 33)) < 0.6)).astype(dtype)
    index, table = nearz.Index(points, engine=engine), oracle.distances(points, points)
    for radius in np.nextafter(1, 0), 1, float(np.sqrt(dtype(2))):
        for min_points in 1, 4, 5:
            expected = expected_clusters(table, radius, min_points)
            assert_same(index.clusters(radius, min_points), expected)


@pytest.mark.parametrize(
    ("dims", "space"),
    [
        (3, {"metric": "manhattan"}),
        (2, {"metric": "chebyshev"}),
        (3, {"metric": "minkowski", "p": 3}),
        (4, {"metric": "cosine"}),
        (2, {"metric": "haversine"}),
        (3, {"box": 0.7}),
        (2, {"box": [0.5, 0]}),
        (2, {"box": 0.6, "metric": "manhattan"}),
    ],
    ids=str,
)
def test_every_space(engine, dtype, dims, space, rng):
    points = blobs(rng, 400, dims)
    if space.get("metric") == "haversine":
        points = np.sin(3 * points - 1) * [90, 400]
    index = nearz.Index(points.astype(dtype), engine=engine, **space)
    # The distances themselves are tested elsewhere.
    distances, ids = index.graph(len(points), include_self=True)
    table = np.take_along_axis(distances, ids.argsort(axis=1), 1)
    for share, min_points in (0.01, 1), (0.03, 6), (0.2, 60), (0.999, 400):
        radius = np.quantile(table[table > 0], share, method="lower")
        expected = expected_clusters(table, radius, min_points)
        assert_same(index.clusters(radius, min_points), expected)


def test_distances_whose_squares_underflow(engine, rng):
    points = np.r_[blobs(rng, 500) * 1e-200, [[1, 1, 1]]]
    expected = expected_clusters(oracle.distances(points, points), 3e-202, 4)
    assert expected[0].max() > 2
    assert_same(nearz.Index(points, engine=engine).clusters(3e-202, 4), expected)


@pytest.mark.parametrize("share", [0, 0.05, 0.7])
def test_hidden_and_removed_points_take_no_part(engine, share, rng):
    points = blobs(rng)
    table = oracle.distances(points, points)
    index = nearz.Index(points[:1000], engine=engine)
    for part in np.split(points[1000:], [400, 480, 499]):
        index.add(part)
        index.query(points[0])
    mask, kept = rng.random(1500) < share, rng.random(1500) < 0.9
    index.remove(np.flatnonzero(~kept))
    for radius, min_points in (0.02, 1), (0.05, 5), (0.4, 300):
        expected = expected_clusters(table, radius, min_points, kept)
        assert_same(index.clusters(radius, min_points), expected)
        expected = expected_clusters(table, radius, min_points, kept & mask)
        assert_same(index.clusters(radius, min_points, mask=mask), expected)


def test_one_point_and_none(engine):
    index = nearz.Index([[1.0, 2.0]], engine=engine)
    assert_same(index.clusters(1), ([0], [True]))
    assert_same(index.clusters(1, 10**30), ([-1], [False]))
    assert_same(index.clusters(1, mask=[False]), ([-1], [False]))
    index.remove(0)
    assert_same(index.clusters(1), ([-1], [False]))
    index.compact()
    assert_same(index.clusters(1, 3), ([-1], [False]))


def test_threads_and_engines_agree(rng):
    points = blobs(rng, 60_000)
    expected = nearz.Index(points, engine="kdtree").clusters(0.012, 5, threads=1)
    assert expected.labels.max() > 50
    for threads in 2, 7:
        assert_same(nearz.Index(points).clusters(0.012, 5, threads=threads), expected)


@pytest.mark.parametrize("min_points", [1, 100_000])
def test_dense_regions_need_no_step_for_each_pair(tree, min_points, rng):
    """There are 10^11 pairs."""
    side = rng.integers(2, size=600_000)
    points = rng.random((len(side), 2)) + 3 * side[:, None]
    labels, core = nearz.Index(points, engine=tree).clusters(1.5, min_points)
    assert core.all()
    assert_array_equal(labels, side != side[0])


def test_progress_and_cancelling(engine, rng):
    index, reports = nearz.Index(blobs(rng), engine=engine), []
    index.clusters(0.05, 5, progress=lambda *report: reports.append(report))
    assert reports == sorted(reports)
    assert reports[-1] == (1500, 1500)
    with pytest.raises(ZeroDivisionError):
        index.clusters(0.05, 5, progress=lambda *_: 1 / 0)


def test_the_result_is_a_named_tuple():
    result = pickle.loads(pickle.dumps(nearz.Index([[0.0], [1], [3]]).clusters(1)))
    assert isinstance(result, nearz.Clusters)
    assert result.labels.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((-1,), "radius"), ((np.nan,), "radius"), ((1, 0), "min_points must be at least 1")],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        nearz.Index(np.eye(3)).clusters(*arguments)
