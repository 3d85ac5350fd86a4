"""Index.normals and Index.mean_distances against NumPy on brute-force neighbourhoods."""

import nearz
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ENGINES, assert_same


def neighbourhoods(points, queries, k=None, radius=None, shown=None, **space):
    ranked = oracle.ranking(points, queries, **space)
    offsets, ids, _ = oracle.within(ranked, np.inf if radius is None else radius, mask=shown)
    return [row[:k] for row in np.split(ids, offsets[1:-1])]


def assert_fits(found, patches):
    """Each normal must be an eigenvector of the least eigenvalue, which need not be unique."""
    assert found.counts.tolist() == [len(patch) for patch in patches]
    for normal, values, patch in zip(found.normals, found.eigenvalues, patches, strict=True):
        assert np.isnan(normal).all() == (len(patch) < len(normal))
        if not len(patch):
            assert np.isnan(values).all()
            continue
        offsets = patch.astype(np.longdouble) - patch[0]
        offsets -= offsets.mean(axis=0)
        covariance = (offsets.T @ offsets / len(patch)).astype(np.float64)
        tolerance = 1e-13 * np.trace(covariance)
        assert abs(values - np.linalg.eigvalsh(covariance)).max() <= tolerance
        assert (np.diff(values, prepend=0) >= 0).all()
        if len(patch) >= len(normal):
            assert abs(normal @ normal - 1) < 1e-14
            assert abs(covariance @ normal - values[0] * normal).max() <= tolerance


def hills(rng, count=400, dims=3):
    points = rng.random((count, dims))
    points[:, -1] = 0.2 * np.sin(5 * points[:, 0]) + 0.01 * points[:, -1]
    return points


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(("k", "radius"), [(12, None), (None, 0.07), (6, 0.06), (1000, None)])
def test_by_k_by_radius_and_by_both(engine, dtype, dims, k, radius, rng):
    points = hills(rng, 200, dims).astype(dtype)
    index = nearz.Index(points, engine=engine)
    for queries in None, rng.random((70, dims)) - np.eye(dims)[-1] / 2:
        found = index.normals(k, radius, queries=queries)
        rows = neighbourhoods(points, points if queries is None else queries, k, radius)
        assert_fits(found, [points[row] for row in rows])
        assert not (found.normals[:, -1] < 0).any()


@pytest.mark.parametrize(("k", "radius"), [(20, None), (None, 0.03)])
def test_engines_threads_and_queries_give_the_same_bits(k, radius, rng):
    points = hills(rng, 6000)
    expected = nearz.Index(points).normals(k, radius, threads=1)
    for engine in ENGINES:
        index = nearz.Index(points, engine=engine)
        assert_same(index.normals(k, radius, threads=3), expected)
        assert_same(index.normals(k, radius, queries=points[5]), [part[5] for part in expected])


def test_narrow_types_have_the_normals_of_their_values(engine, rng):
    points = rng.integers(256, size=(300, 3), dtype=np.uint8)
    expected = nearz.Index(points.astype(np.float32)).normals(9)
    assert_same(nearz.Index(points, engine=engine).normals(9), expected)


def test_map_offsets_lose_nothing(rng):
    points = np.round(hills(rng) * 2**20) / 2**20
    far = nearz.Index(points + np.array([6e5, 5e6, 300])).normals(10)
    assert_same(far, nearz.Index(points).normals(10))


@pytest.mark.parametrize("scale", [2.0**-400, 2.0**500])
def test_scale_changes_no_normal(scale, rng):
    points = hills(rng)
    normals, eigenvalues, counts = nearz.Index(points).normals(10)
    assert_same(nearz.Index(points * scale).normals(10), (normals, eigenvalues * scale**2, counts))


def test_a_far_query_does_not_blur_its_neighbours(rng):
    points = hills(rng, 30)
    assert_fits(nearz.Index(points).normals(30, queries=[[1e9, 0, 0]]), [points])


def test_a_neighbourhood_of_many_points(rng):
    points = rng.choice([-1.99, 1.99], (20_000, 3)) * [1, 1, 0.5]
    assert_fits(nearz.Index(points).normals(radius=9, queries=points[:1]), [points])


def test_flat_straight_and_coincident_points(engine, rng):
    along, across = rng.random((2, 60, 1))
    for points, normal in [
        (along * [1, 0, 0] + across * [0, 1, 0] + 7.3, [0, 0, 1]),
        (along * [1, 0, 0] + across * [0, 0, 1] + 7.3, [0, 1, 0]),
        (along * [1, -1, 0] + across * [0, 1, -1], np.ones(3) / np.sqrt(3)),
        (along * [1, 0, 0], [0, 0, 1]),
        (along * [3, 4, 5], None),
        (np.full((60, 3), 0.1), [0, 0, 1]),
        (np.full((60, 2), 0.1), [0, 1]),
    ]:
        found = nearz.Index(points, engine=engine).normals(9)
        assert_fits(found, [points[row] for row in neighbourhoods(points, points, 9)])
        if normal is not None:
            assert_allclose(found.normals, np.tile(normal, (60, 1)), rtol=1e-12)


def test_normals_face_the_viewpoint(rng):
    points = rng.normal(size=(2000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    normals = nearz.Index(points + 50).normals(12, toward=[50, 50, 50]).normals
    assert (normals * points).sum(axis=1).max() < -0.99


def test_a_periodic_box_takes_the_nearest_images(engine, rng):
    points, box = hills(rng), np.array([1, 0.9, 0])
    points[:, 1] *= 0.9
    patches = []
    for point, row in zip(points, neighbourhoods(points, points, 15, box=box), strict=True):
        offsets = points[row] - point
        patches.append(offsets - box * np.round(offsets / [1, 0.9, np.inf]))
    assert_fits(nearz.Index(points, box=box, engine=engine).normals(15), patches)


def test_another_norm_chooses_the_neighbours(rng):
    points = hills(rng)
    rows = neighbourhoods(points, points, 8, metric="manhattan")
    assert_fits(nearz.Index(points, metric="manhattan").normals(8), [points[row] for row in rows])


def changed_index(points, engine, rng):
    index = nearz.Index(points[:300], engine=engine)
    index.add(points[300:])
    kept = rng.random(len(points)) < 0.9
    index.remove(np.flatnonzero(~kept))
    return index, kept


@pytest.mark.parametrize(("k", "radius"), [(7, None), (None, 0.1), (999, None)])
def test_hidden_points_have_rows_and_removed_ones_have_none(engine, k, radius, rng):
    points = hills(rng)
    index, kept = changed_index(points, engine, rng)
    mask = rng.random(len(points)) < 0.5
    rows = neighbourhoods(points, points, k, radius, kept & mask)
    patches = [points[row if live else row[:0]] for row, live in zip(rows, kept, strict=True)]
    assert_fits(index.normals(k, radius, mask=mask), patches)


@pytest.mark.parametrize(
    ("dims", "metric", "arguments", "message"),
    [
        (3, "euclidean", {}, "needs k, radius or both"),
        (3, "euclidean", {"k": 0}, "k must be at least 1"),
        (3, "euclidean", {"radius": -1}, "radius must not be negative"),
        (3, "euclidean", {"k": 3, "toward": [0, 0]}, "toward must have shape"),
        (3, "euclidean", {"k": 3, "toward": [0, 0, np.nan]}, "toward must be finite"),
        (3, "euclidean", {"k": 3, "queries": [[0, 0]]}, "2 dimensions"),
        (1, "euclidean", {"k": 3}, "2 or 3 dimensions"),
        (4, "euclidean", {"k": 3}, "2 or 3 dimensions"),
        (3, "cosine", {"k": 3}, "no meaning under the cosine metric"),
        (2, "haversine", {"k": 3}, "no meaning under the haversine metric"),
    ],
)
def test_what_normals_refuses(dims, metric, arguments, message, rng):
    with pytest.raises(ValueError, match=message):
        nearz.Index(rng.random((9, dims)), metric=metric).normals(**arguments)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_mean_distances(engine, dtype, metric, rng):
    points = np.repeat(hills(rng, 150), 2, axis=0).astype(dtype)
    index = nearz.Index(points, engine=engine, metric=metric)
    for found, (distances, _) in [
        (index.mean_distances(7), oracle.graph(points, 7, metric=metric)),
        (index.mean_distances(10**30), oracle.graph(points, 299, metric=metric)),
        (index.mean_distances(7, queries=-points), oracle.query(points, -points, 7, metric=metric)),
    ]:
        in_order = distances.cumsum(axis=1, dtype=np.float64)[:, -1]
        assert_array_equal(found, in_order / distances.shape[1], strict=True)


def test_mean_distances_with_hidden_and_removed_points(engine, rng):
    points = hills(rng)
    index, kept = changed_index(points, engine, rng)
    mask = rng.random(len(points)) < 0.5
    table = np.where(kept & mask, oracle.distances(points, points), np.inf)
    np.fill_diagonal(table, np.inf)
    expected = np.where(kept, np.sort(table)[:, :5].mean(axis=1), np.nan)
    assert_allclose(index.mean_distances(5, mask=mask), expected, rtol=1e-15)


def test_mean_distances_at_the_extremes():
    assert np.isnan(nearz.Index([[1.0]]).mean_distances(3)).all()
    wide = nearz.Index(np.r_[0, np.full(64, 2.0**1020)][:, None], metric="manhattan")
    assert wide.mean_distances(64)[0] == 2.0**1020


@pytest.mark.parametrize("job", ["normals", "mean_distances"])
def test_progress_and_cancelling(job, rng):
    run, reports = getattr(nearz.Index(hills(rng)), job), []
    run(5, progress=lambda *report: reports.append(report))
    assert reports[-1] == (400, 400)
    with pytest.raises(ZeroDivisionError):
        run(5, progress=lambda *_: 1 / 0)
