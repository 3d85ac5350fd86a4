"""Columns that hold a whole point in each cell: geometries and vectors."""

import json
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nearz import read_points

XY = [[10.5, 60.25], [-3.0, 4.0]]
LAT_LON = [point[::-1] for point in XY]
BRITISH = {"type": "ProjectedCRS", "base_crs": {}, "id": {"authority": "EPSG", "code": 27700}}
POLYGON = struct.pack("<BIII8d", 1, 3, 1, 4, 0, 0, 1, 0, 1, 1, 0, 0)


def wkb(order="<", code=1, extra=(), srid=None):
    head = (
        struct.pack(f"{order}BI", order == "<", code)
        + struct.pack(f"{order}I", srid or 0)[: 4 * bool(srid)]
    )
    return [head + struct.pack(f"{order}{2 + len(extra)}d", *point, *extra) for point in XY]


def parquet(path, cells, geo=None, field=None, **others):
    table = pa.table({"population": [5, 900], **others})
    cells = pa.array(cells) if isinstance(cells, list) else cells
    table = table.append_column(pa.field("g", cells.type, metadata=field), cells)
    if geo is not None:
        record = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", **geo}}}
        table = table.replace_schema_metadata({"geo": json.dumps(record)})
    pq.write_table(table, path, row_group_size=1)
    return path


def geoarrow(name, **details):
    return {"ARROW:extension:name": name, "ARROW:extension:metadata": json.dumps(details)}


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (wkb(), {"geo": {}}, LAT_LON),
        (wkb(">"), {"geo": {"crs": {"type": "GeographicCRS"}}}, LAT_LON),
        (wkb(code=1001, extra=[7]), {"geo": {}}, LAT_LON),
        (wkb(), {"geo": {"crs": BRITISH}}, XY),
        (wkb(), {"geo": {"crs": BRITISH}, "lat": [1.0, 2.0], "lon": [1.0, 2.0]}, XY),
        (wkb(), {"geo": {"crs": None}}, XY),
        (wkb(code=1001, extra=[7]), {"geo": {"crs": BRITISH}}, [[*p, 7] for p in XY]),
        (wkb(code=2001, extra=[7]), {}, XY),
        (wkb(code=0x20000001, srid=4326), {}, LAT_LON),
        (wkb(), {"lat": [1.0, 2.0], "lon": [3.0, 4.0]}, [[1, 3], [2, 4]]),
        ([{"x": x, "y": y} for x, y in XY], {"geo": {"encoding": "point"}}, LAT_LON),
        (pa.array(XY, pa.list_(pa.float64(), 2)), {"field": geoarrow("geoarrow.point")}, LAT_LON),
        (wkb(), {"field": geoarrow("geoarrow.wkb", crs="EPSG:27700")}, XY),
        ([POLYGON] * 2, {"geo": {}, "lat": [1.0, 2.0], "lon": [3.0, 4.0]}, [[1, 3], [2, 4]]),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.reshape(XY, (2, 1, 2))), {}, XY),
        (pa.array(XY, pa.large_list(pa.float32())), {}, XY),
        ([str(point) for point in XY], {}, XY),
        ([[255, 0, 0]] * 2, {"x": [1.0, 2.0], "y": [3.0, 4.0]}, [[1, 3], [2, 4]]),
        ([[0.5] * 5] * 2, {"x": [1.0, 2.0], "y": [3.0, 4.0]}, [[0.5] * 5] * 2),
        ([{"lat": y, "lon": x} for x, y in XY], {}, LAT_LON),
        ([["a", "b"]] * 2, {}, [[5], [900]]),
    ],
)
def test_parquet(tmp_path, cells, options, expected):
    assert read_points(parquet(tmp_path / "a.parquet", cells, **options)).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([POLYGON] * 2, {"geo": {}}, "holds Polygon geometry"),
        ([wkb()[0], POLYGON], {}, "holds Polygon geometry"),
        ([[{"x": 1.0, "y": 2.0}]] * 2, {"geo": {"encoding": "linestring"}}, "linestring geometry"),
        ([wkb()[0], None], {"geo": {}}, "row 1, column g: the cell holds no point"),
        ([wkb()[0], wkb()[1][:-1]], {"geo": {}}, "row 1, column g: the cell holds no point"),
        ([[1.0, 2.0], [1.0]], {}, "different lengths, from 1 to 2"),
        ([{"size": 2, "values": [1.0, 2.0]}] * 2, {}, "a form that is not read"),
        (XY, {"h": XY}, r"several columns of points \(h, g\)"),
    ],
)
def test_other_numbers_do_not_stand_in(tmp_path, cells, options, message):
    path = parquet(tmp_path / "a.parquet", cells, **options)
    with pytest.raises(ValueError, match=message):
        read_points(path)
    assert read_points(path, columns=["population"]).tolist() == [[5], [900]]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("spell", "expected"),
    [
        (lambda p: f"POINT ({p[0]} {p[1]})", XY),
        (lambda p: f"Point Z({p[0]} {p[1]} 7)", [[*p, 7] for p in XY]),
        (lambda p: f"POINT M ({p[0]} {p[1]} 7)", XY),
        (lambda p: f"SRID=4326;POINT({p[0]} {p[1]})", LAT_LON),
        (lambda p: struct.pack("<BII2d", 1, 0x20000001, 4326, *p).hex().upper(), LAT_LON),
        (str, XY),
        (lambda p: str(tuple(p)), XY),
        (lambda p: "{" + ",".join(map(str, p)) + "}", XY),
        (lambda p: f"[np.float32({p[0]}), np.float32({p[1]})]", XY),
        (lambda p: f"tensor([{p}])", XY),
        (lambda p: str(np.array(p * 20)), [p * 20 for p in XY]),
    ],
)
def test_points_as_text(tmp_path, spell, expected, header, delimiter):
    frame = pd.DataFrame({"name": ["a b", "c"], "g": [*map(spell, XY)], "n": [5, 900]})
    frame.to_csv(tmp_path / "a.csv", sep=delimiter, header=header, index=False)
    assert read_points(tmp_path / "a.csv").tolist() == expected
    assert read_points(tmp_path / "a.csv", columns=[2]).tolist() == expected


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("LINESTRING (0 0, 1 1)", "LINESTRING geometry"),
        (json.dumps({"type": "Point", "coordinates": [1, 2]}), "GeoJSON geometry"),
        (str(np.arange(2000) / 2), "cut short"),
    ],
)
def test_text_that_is_no_usable_point(tmp_path, cell, message):
    pd.DataFrame({"g": [cell] * 2, "n": [5.5, 9]}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match=message):
        read_points(tmp_path / "a.csv")


def test_queries_go_with_a_geometry(nearz):
    parquet("globe.parquet", wkb(), {})
    parquet("grid.parquet", wkb(), {"crs": BRITISH})
    parquet("other.parquet", wkb(), {"crs": BRITISH | {"id": {"authority": "EPSG", "code": 3857}}})
    nearz("build grid.parquet -o grid.nearz", a="lon,lat\n-3,4\n", b="x,y\n-3,4\n")
    for files in ("globe.parquet a.csv", "grid.parquet b.csv", "grid.nearz b.csv"):
        assert nearz(f"query {files} -k 1").rows == [(0, 1, 1, 0)]
    for files in ("a.csv globe.parquet", "b.csv grid.parquet"):
        assert nearz(f"query {files} -k 1").rows[1] == (1, 1, 0, 0)
    for first, second in (["globe", "grid"], ["grid", "globe"], ["grid", "other"]):
        assert nearz(f"query {first}.parquet {second}.parquet").status == 1
    assert (
        "EPSG:27700 but other.parquet is in EPSG:3857"
        in nearz("query grid.nearz other.parquet").err
    )


def test_queries_go_with_a_vector_of_their_length(nearz):
    points = 'v\n"[0, 0]"\n"[3, 4]"\n'
    assert nearz("query a.csv b.csv -k 1", a=points, b='e,n\n"[3, 5]",1\n').rows == [(0, 1, 1, 1)]
    assert nearz("query a.csv c.npy -k 1", c=np.array([[3, 5]])).rows == [(0, 1, 1, 1)]
    assert "has 2 coordinate(s)" in nearz("query a.csv b.csv", b='v\n"[3, 4, 9]"\n').err


def test_a_folder_is_read_whole(nearz):
    Path("a/year=2").mkdir(parents=True)
    for value, name in enumerate(["p.9.parquet", "p.10.PARQUET", "year=2/000_0", "_metadata"]):
        pq.write_table(pa.table({"x": [value], "y": [0.5]}), f"a/{name}")
    assert read_points("a")[:, 0].tolist() == [0, 1, 2]
    assert "inside the input" in nearz("graph a -o a/p.9.parquet").err
    Path("a/more.csv").write_text("x,y\n1,2\n")
    assert "more.csv is not Parquet" in nearz("graph a").err
