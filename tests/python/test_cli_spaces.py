"""Metrics, the globe and radius searches on the command line."""

import math

import numpy as np
import pytest
from nearz.cli import search

DEGREE = 6_371_008.8 * math.pi / 180


@pytest.mark.parametrize(
    ("options", "distance"),
    [
        ("--metric manhattan", 7),
        ("--metric chebyshev", 4),
        ("--metric minkowski --p 3", 91 ** (1 / 3)),
        ("--p inf", 4),
        ("--metric cosine", 1 - 1 / math.sqrt(2)),
    ],
)
def test_metrics(nearz, options, distance):
    rows = nearz(f"query a.csv b.csv {options}", a="4,4\n", b="1,0\n").rows
    assert rows == [(0, 1, 0, pytest.approx(distance))]


@pytest.mark.parametrize(
    ("points", "queries", "options"),
    [
        ("lat,lon\n0,179\n0,-179.9\n", "lat,lon\n0,179.8\n", ""),
        ("Longitude,Latitude\n179,0\n-179.9,0\n", "stop_lat,stop_lng\n0,179.8\n", ""),
        ("lon,lat\n179,0\n-179.9,0\n", "lon,lat\n179.8,0\n", "--columns lon,lat"),
        ("x,y\n179,0\n-179.9,0\n", "y,x\n0,179.8\n", "--lat y --lon x"),
        ("179,0\n-179.9,0\n", "179.8,0\n", "--lat 2 --lon 1"),
        ("179,0\n-179.9,0\n", "lat,lon\n0,179.8\n", "--lat 2 --lon 1"),
        ("179,0\n-179.9,0\n", "179.8,0\n", "--columns 2,1 --metric haversine"),
        ("a,179,0\nb,-179.9,0\n", "c,179.8,0\n", "--lat 3 --lon 2"),
        ("a,179,0\nb,-179.9,0\n", "179.8,0\n", "--lat 3 --lon 2 --query-columns 2,1"),
        ("0,179\n0,-179.9\n", "0,179.8\n", "--metric haversine"),
    ],
)
def test_latitude_and_longitude_are_measured_on_the_globe(nearz, points, queries, options):
    outcome = nearz(f"query a.csv b.csv {options}", a=points, b=queries)
    assert [row[2] for row in outcome.rows] == [1, 0]
    assert [row[3] for row in outcome.rows] == pytest.approx([0.3 * DEGREE, 0.8 * DEGREE])
    assert "haversine distance in metres" in outcome.err


@pytest.mark.parametrize(
    ("points", "queries", "options"),
    [
        ("a,5,7\n", "5,7\n", "--lat 3 --lon 2"),
        ("5,7\n", "a,5,7\n", "--columns 2,1"),
        ("5,7\n", "east,north\n5,7\n", "--lat 2 --lon 1"),
        ("5,7\n", "x,y\n5,7\n", "--columns 2,1"),
    ],
)
def test_query_columns_that_could_be_in_either_order_are_refused(nearz, points, queries, options):
    outcome = nearz(f"query a.csv b.csv {options}", a=points, b=queries)
    assert outcome.status == 1
    assert "--query-columns" in outcome.err


@pytest.mark.parametrize(
    ("header", "options", "degree"),
    [
        ("ra,dec", "", 1),
        ("ra,dec", "--columns ra,dec", 1),
        ("ra,dec", "--unit arcsec", 3600),
        ("lon,lat", "--unit km", DEGREE / 1000),
        ("a,b", "--lat b --lon a --unit rad", math.pi / 180),
    ],
)
def test_units_hold_for_distances_radii_and_saved_indexes(nearz, header, options, degree):
    files = {"a": f"{header}\n359.9,0\n2,0\n", "b": f"{header}\n0.1,0\n"}
    assert nearz(f"build a.csv -o a.nearz {options}", **files).status == 0
    for first in (f"a.csv {options}", "a.nearz"):
        rows = nearz(f"query {first} b.csv --radius {degree}").rows
        assert rows == [(0, 1, 0, pytest.approx(0.2 * degree))]
    assert "give --unit to nearz build" in nearz("graph a.nearz --unit m").err


def test_a_unit_needs_a_sphere(nearz):
    assert nearz("graph a.csv --unit km", a="x,y\n1,2\n").status == 2


def test_a_radius_alone_lists_every_point_inside(nearz, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SLOTS", 16)
    monkeypatch.setattr(search, "WRITE_SLOTS", 3)
    points = np.array([np.nan, 0, 1, 2, 3, 4, 5, 6, 7])
    queries = np.array([np.nan, 3, 99, np.nan, 10, np.nan])
    command = "query a.npy b.npy --radius 3 --skip-invalid"
    ids, distances = [4, 3, 5, 2, 6, 1, 7, 8], [0, 1, 1, 2, 2, 3, 3, 3]
    expected = zip([1] * 7 + [4], [*range(1, 8), 1], ids, distances, strict=True)
    assert nearz(command, a=points, b=queries).rows == list(expected)
    assert nearz(f"{command} -o out.npz").status == 0
    with np.load("out.npz") as arrays:
        assert arrays["offsets"].tolist() == [0, 0, 7, 7, 7, 8, 8]
        assert (arrays["ids"].tolist(), arrays["distances"].tolist()) == (ids, distances)
