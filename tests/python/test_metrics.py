"""What is particular to Minkowski, cosine, haversine and periodic boxes."""

import itertools
import pickle
from typing import get_args

import nearz
import numpy as np
import oracle
import pytest
from nearz._metrics import METRICS, Metric
from nearz.cli import arguments
from oracle import assert_same

DEGREE = oracle.EARTH_RADIUS * np.pi / 180


@pytest.mark.parametrize(
    ("p", "metric"),
    [(1, "manhattan"), (2, "euclidean"), (1e300, "chebyshev"), (np.inf, "chebyshev")],
)
def test_minkowski_takes_in_the_plain_norms(engine, dtype, p, metric, rng):
    points = rng.random((300, 4)).astype(dtype)
    found = nearz.Index(points, metric="minkowski", p=p, engine=engine).graph(4)
    assert_same(found, oracle.graph(points, 4, metric=metric))


def test_a_higher_power_finds_more(engine, rng):
    points = rng.integers(0, 400, (400, 2))
    gaps = abs(points[:, None] - points)
    near = np.argwhere(np.triu(gaps.max(axis=2) <= 25, 1)).tolist()
    before = set()
    for p in (2, 15, 60):
        index = nearz.Index(points, metric="minkowski", p=p, engine=engine)
        found = set(zip(*index.pairs(25)[:2], strict=True))
        powers = {(i, j): sum(gap**p for gap in gaps[i, j].tolist()) for i, j in near}
        assert before <= found
        assert {pair for pair in powers if powers[pair] <= 25**p} <= found
        # Only a point whose distance rounds to 25 may be in as well.
        assert all(powers[pair] * 10**13 <= 25**p * (10**13 + 1) for pair in found)
        before = found


@pytest.mark.parametrize("p", [1.0001, 3, 400, 1e6, 1e19])
@pytest.mark.parametrize("power", [-0.97, -0.1, 0, 0.97])
def test_no_power_overflows_or_underflows(engine, dtype, p, power, rng):
    scale = 2.0 ** int(power * (np.finfo(dtype).maxexp - 10))
    points = (rng.uniform(1, 40, (100, 2)) * scale).astype(dtype)
    query = np.zeros((1, 2), dtype)
    distances, ids = nearz.Index(points, metric="minkowski", p=p, engine=engine).query(query, 60)
    expected = oracle.precise(points, query, "minkowski", p)[0]
    for part in (expected[ids[0]], np.sort(expected)[:60]):
        np.testing.assert_allclose(distances[0], part, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "minkowski"])
def test_distances_that_would_overflow_are_refused(dtype, metric):
    space = {"metric": metric, "p": 3 if metric == "minkowski" else None}
    largest = np.finfo(dtype).max
    with pytest.raises(ValueError, match="overflow"):
        nearz.Index(dtype([[-largest, 0], [largest, 0]]), **space)
    with pytest.raises(ValueError, match=r"queries: row 1 .*overflow"):
        nearz.Index(dtype([[0, 0]]), **space).count(dtype([[0, 0], [largest, largest]]), 1)


def test_swapping_axes_keeps_a_minkowski_tie(engine, dtype):
    points = dtype(list(itertools.permutations([0.1, 0.7, 1.3, 2.9, 3.1])))
    found = nearz.Index(points, metric="minkowski", p=2.7, engine=engine).query(dtype([0] * 5), 120)
    assert found.ids.tolist() == list(range(120))


def test_cosine_ignores_length_across_the_whole_range(engine, dtype, rng):
    points = rng.normal(size=(300, 10)).astype(dtype)
    most = np.finfo(dtype).maxexp - 24
    scaled = np.ldexp(points, rng.integers(-most, most, (300, 1), np.int32))
    plain, index = (nearz.Index(rows, metric="cosine", engine=engine) for rows in (points, scaled))
    assert_same(index.query(scaled[::-1], 4), plain.query(points[::-1], 4))


def test_cosine_resolves_small_angles(engine, dtype):
    points = dtype([[1, 2e-10], [5, 5e-10], [0, 3], [-2, 0]])
    distances, ids = nearz.Index(points, metric="cosine", engine=engine).query(dtype([7, 0]), 4)
    assert ids.tolist() == [1, 0, 2, 3]
    np.testing.assert_allclose(distances, [5e-21, 2e-20, 1, 2], rtol=1e-6)


@pytest.mark.parametrize(
    ("space", "row", "words"),
    [
        ({"metric": "cosine"}, [0, -0.0], "is a zero vector"),
        ({"metric": "cosine"}, [1, np.nan], "has NaN in column 1"),
        ({"metric": "cosine"}, [np.inf, 1], "has infinity in column 0"),
        ({"metric": "haversine"}, [-122.5, 37.8], "has latitude -122.5,.*may be swapped"),
        ({"metric": "haversine"}, [90.00001, 0], "has latitude 90.0000"),
        ({"metric": "haversine"}, [0, np.inf], "has infinity in column 1"),
        ({"box": 1}, [0, -np.inf], "has infinity in column 1"),
        ({"box": [1, 0]}, [0, np.nan], "has NaN in column 1"),
    ],
)
def test_the_first_row_that_a_space_cannot_take_is_named(engine, dtype, space, row, words):
    rows = np.ones((20_000, 2), dtype)
    index = nearz.Index(rows[:3], engine=engine, **space)
    rows[[9000, 19_999]] = row
    with pytest.raises(ValueError, match=f"points: row 9000 {words}"):
        nearz.Index(rows, engine=engine, **space)
    with pytest.raises(ValueError, match=f"queries: row 9000 {words}"):
        index.within(rows, 1)


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"metric": "minkowski", "p": 0.999}, "p must be at least 1"),
        ({"metric": "minkowski", "p": np.nan}, "p must be at least 1"),
        ({"metric": "minkowski"}, "needs it"),
        ({"p": 3}, "goes with the metric minkowski"),
        ({"metric": "l7"}, "metric must be one of"),
        ({"metric": "haversine"}, "two columns"),
        ({"metric": "cosine", "box": 1}, "does not apply"),
        ({"box": [1, 1]}, "one per axis"),
        ({"box": [1, -1, 1]}, "axis 1"),
        ({"box": np.inf}, "axis 0"),
        ({"box": np.nan}, "axis 0"),
    ],
)
def test_bad_spaces(space, words):
    with pytest.raises(ValueError, match=words):
        nearz.Index(np.eye(3), **space)


@pytest.mark.parametrize(
    ("points", "query", "ids", "degrees"),
    [
        ([[8, 0]], [-8, 180], [0], [180]),
        ([[0, 179], [0, -179.9]], [0, 179.8], [1, 0], [0.3, 0.8]),
        ([[89, 0], [89.8, 180]], [89.8, 0], [1, 0], [0.4, 0.8]),
        ([[90, 77], [90, -3], [-90, 5]], [90, 120], [0, 1, 2], [0, 0, 180]),
        ([[10, 180], [10, -180], [10, 900]], [10, -540], [0, 1, 2], [0, 0, 0]),
        ([[-33, 350], [-33, -10]], [-33, 710], [0, 1], [0, 0]),
    ],
)
def test_poles_antipodes_and_the_antimeridian(engine, points, query, ids, degrees):
    found = nearz.Index(points, metric="haversine", engine=engine).query(query, len(ids))
    assert found.ids.tolist() == ids
    np.testing.assert_allclose(found.distances, np.multiply(degrees, DEGREE), rtol=1e-12)


def test_every_antipode_is_half_a_great_circle_away(tree, rng):
    places = rng.integers([-90 << 20, -180 << 20], [90 << 20, 180 << 20], (300, 2)) / 2**20
    index = nearz.Index(places, metric="haversine", engine=tree)
    distances, ids = index.query(places * [-1, 1] + [0, 180], 300)
    assert (ids[:, -1] == np.arange(300)).all()
    np.testing.assert_allclose(distances[:, -1], 180 * DEGREE, rtol=1e-15)
    assert (index.count(places, distances.max()) == 300).all()


@pytest.mark.parametrize("centre", [(0, 0), (51.5, -0.1), (-12, 180), (89.9999999, 40)])
def test_millimetres(engine, centre, rng):
    places = centre + rng.uniform(-0.005, 0.005, (200, 2)) / DEGREE
    distances, ids = nearz.Index(places, metric="haversine", engine=engine).query(places[:9], 200)
    expected = np.take_along_axis(oracle.precise(places, places[:9], "haversine"), ids, 1)
    np.testing.assert_allclose(distances, expected, rtol=0, atol=5e-9)


def test_a_box_of_latitudes_and_longitudes(engine, dtype):
    places = dtype([[0, 175], [0, -175], [0, 180], [0, 185], [0, 0], [50, 179]])
    index = nearz.Index(places, metric="haversine", engine=engine)
    for west, east in [(170, -170), (170, 190), (-190, -170)]:
        assert index.in_box([-5, west], [5, east]).tolist() == [0, 1, 2, 3]
    assert index.in_box([-5, 0], [5, 180]).tolist() == [0, 2, 4]
    assert index.in_box([-90, -180], [90, 180]).tolist() == list(range(6))


@pytest.mark.parametrize(
    ("points", "box", "query", "distances"),
    [
        ([[0, 1], [8, 1]], 8, [0, 1], [0, 0]),
        ([[-1e-17], [0.5]], 1, [0.125], [0.125, 0.375]),
        ([[1], [0.5]], 1, [0.125], [0.125, 0.375]),
        ([[9.5, 0], [0.5, 9.5]], [10, 0], [0.5, 0], [1, 9.5]),
        ([[-4001], [2.0**100]], 4, [4003], [0, 1]),
        ([[2], [-2]], 4, [0], [2, 2]),
    ],
)
def test_periodic_seams(engine, dtype, points, box, query, distances):
    index = nearz.Index(dtype(points), box=box, engine=engine)
    found = index.within(dtype(query), distances[1])
    assert (found.ids.tolist(), found.distances.tolist()) == ([0, 1], distances)


def test_no_point_of_a_periodic_lattice_is_at_an_edge(engine, dtype):
    points = (np.indices((9, 9, 9)).reshape(3, -1).T - 20).astype(dtype)
    index = nearz.Index(points, box=9, engine=engine)
    # Beyond half the box, each point still counts once.
    for radius, count in [(1, 6), (1.5, 18), (2, 32), (100, 728)]:
        assert (index.count(None, radius) == count).all()
        assert index.count_pairs(radius) == 729 * count // 2


@pytest.mark.parametrize(
    ("low", "high", "ids"),
    [(8, 1, [0, 1, 8, 9]), (-2, 1, [0, 1, 8, 9]), (8, 10, [0, 8, 9]), (23, 24, [3, 4])],
)
def test_a_periodic_box_query_crosses_the_seam(engine, dtype, low, high, ids):
    index = nearz.Index(np.arange(10, dtype=dtype)[:, None] - 30, box=10, engine=engine)
    assert index.in_box(low, high).tolist() == ids
    assert len(index.in_box(low, low + 10)) == 10


@pytest.mark.parametrize("box", [1e39, 1e300, 1e-50])
def test_a_period_that_float32_cannot_hold_is_refused(box):
    with pytest.raises(ValueError, match=r"length on axis 0 .*float32"):
        nearz.Index(np.float32([[-1], [-2]]), box=box)


@pytest.mark.parametrize(
    ("unit", "degree"),
    [("m", DEGREE), ("km", DEGREE / 1000), ("rad", np.pi / 180), ("deg", 1), ("arcsec", 3600)],
)
def test_haversine_units(unit, degree, tmp_path):
    built = nearz.Index([[0, 0], [0, 1], [3, 0]], metric="haversine", unit=unit)
    built.save(tmp_path / "saved")
    for index in built, nearz.load(tmp_path / "saved"), pickle.loads(pickle.dumps(built)):
        assert index.unit == unit
        distances = index.query([0, 0], 3).distances
        np.testing.assert_allclose(distances, [0, degree, 3 * degree], rtol=1e-14)
        assert index.count([[0, 0]] * 3, distances).tolist() == [1, 2, 3]


def test_only_haversine_has_a_unit():
    assert (nearz.Index([[0, 0]], metric="haversine").unit, nearz.Index([[0]]).unit) == ("m", None)
    for options in {"unit": "km"}, {"metric": "haversine", "unit": "miles"}:
        with pytest.raises(ValueError, match="unit"):
            nearz.Index([[0, 0]], **options)


def test_the_annotation_lists_the_metrics_of_the_library():
    assert get_args(Metric) == arguments._METRICS == tuple(metric.name for metric in METRICS)
