"""Reading Parquet, the .fvecs family and point clouds."""

import gzip
import json
import os
import struct
import sys
from decimal import Decimal
from pathlib import Path

import laspy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pypcd4
import pytest
from cli_support import TABLES
from nearz import read_points

POINTS = np.array([[0.1, 2, -3], [4.5, 5.25, 6], [7, -8, 9.7]], np.float32)
MAP = np.array([[637012.24, 5849028.31, 431.66], [637012.25, 5849028.33, 431.67]])

# Files as other programs wrote them are not in the repository.
SAMPLES = Path(os.environ.get("NEARZ_TEST_FORMATS") or Path(__file__).parents[3] / "shared/formats")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.is_dir() else {}


@pytest.mark.parametrize("name", EXPECTED)
def test_files_from_other_programs(name):
    expected, points = EXPECTED[name], read_points(SAMPLES / name)
    assert (*points.shape, points.dtype) == tuple(expected[k] for k in ("points", "dims", "dtype"))
    finite = read_points(SAMPLES / name, skip_invalid=True)
    assert len(finite) == expected["finite_points"]
    found = {"first": points[0], "last": points[-1], "min": finite.min(0), "max": finite.max(0)}
    for key, values in found.items():
        np.testing.assert_array_equal(values, np.array(expected[key], float), key)
    np.testing.assert_allclose(finite.mean(0, float), expected["mean"], rtol=1e-12, atol=1e-12)


def ply(form="binary_little_endian", *, faces_first=False):
    order = ">" if "big" in form else "<"
    vertices = "element vertex 3\nproperty uchar red\n"
    vertices += "".join(f"property float {axis}\n" for axis in "xyz")
    faces = "element face 2\nproperty list uchar int corners\nproperty short flag\n"
    if form == "ascii":
        parts = ["".join(f"9 {x!s} {y!s} {z!s} \n" for x, y, z in POINTS), "3 0 1 2 7\n2 0 1 7\n"]
        parts = [part.encode() for part in parts]
    else:
        parts = [
            b"".join(struct.pack(f"{order}B3f", 9, *point) for point in POINTS),
            struct.pack(f"{order}B3ihB2ih", 3, 0, 1, 2, 7, 2, 0, 1, 7),
        ]
    step = -1 if faces_first else 1
    header = f"ply\nformat {form} 1.0\ncomment é\n{''.join([vertices, faces][::step])}end_header\n"
    return header.encode() + b"".join(parts[::step])


def write_pcd(path, points=POINTS, encoding="binary", height=1):
    # Without zeros to shrink, so few points would be saved uncompressed.
    cloud = pypcd4.PointCloud.from_points(
        np.pad(points, [(0, 0), (0, 4)]), [*"xyzabcd"], [np.float32] * 7
    )
    cloud.metadata.width, cloud.metadata.height = len(points) // height, height
    cloud.save(path, pypcd4.Encoding(encoding))
    assert f"DATA {encoding}\n".encode() in Path(path).read_bytes()


def write_las(path):
    cloud = laspy.create(point_format=6)
    cloud.header.scales, cloud.header.offsets = [0.01] * 3, [637000, 5849000, 0]
    cloud.x, cloud.y, cloud.z = MAP.T
    cloud.classification = [2, 6]
    cloud.write(path)


def write_parquet(path, **columns):
    pq.write_table(pa.table(columns or dict(zip("xyz", POINTS.T, strict=True))), path)


def write_fvecs(path):
    path.write_bytes(b"".join(struct.pack("<i3f", 3, *point) for point in POINTS))


WRITERS = {
    "a.ply": lambda path: path.write_bytes(ply(faces_first=True)),
    "text.ply": lambda path: path.write_bytes(ply("ascii", faces_first=True)),
    "a.pcd": write_pcd,
    "packed.pcd": lambda path: write_pcd(path, encoding="binary_compressed"),
    "text.pcd": lambda path: write_pcd(path, encoding="ascii"),
    "a.parquet": write_parquet,
    "a.fvecs": write_fvecs,
    "a.las": write_las,
    "a.laz": write_las,
}


@pytest.fixture(params=WRITERS)
def sample(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_values_and_type_plain_and_gzipped(sample):
    packed = sample.with_name(f"{sample.name.upper()}.gz")
    packed.write_bytes(gzip.compress(sample.read_bytes()))
    for points in map(read_points, (sample, packed)):
        if sample.suffix in (".las", ".laz"):
            np.testing.assert_allclose(points, MAP, rtol=1e-15)
        else:
            np.testing.assert_array_equal(points, POINTS, strict=True)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_file_that_was_cut_short(sample, share):
    data = sample.read_bytes()
    sample.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(ValueError, match=sample.name):
        read_points(sample)


@pytest.mark.parametrize("faces_first", [False, True])
@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_is_known_by_its_content(tmp_path, form, faces_first):
    (tmp_path / "a").write_bytes(ply(form, faces_first=faces_first))
    np.testing.assert_array_equal(read_points(tmp_path / "a"), POINTS, strict=True)
    assert read_points(tmp_path / "a", columns=["red"]).tolist() == [[9]] * 3


def test_a_bad_vertex_is_placed_by_line(tmp_path):
    (tmp_path / "a.ply").write_bytes(ply("ascii").replace(b"5.25", b"oops"))
    with pytest.raises(ValueError, match="line 14, column y: 'oops'"):
        read_points(tmp_path / "a.ply")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", "1 2 3 255 0 0\n4 5 6 0 255 0\n"),
        ("a.xyz", "//Z,Y,X,R\n3,2,1,9\n6,5,4,9\n"),
        ("a.pts", "2\r\n1 2 3 -9 1 1 1\r\n4 5 6 -9 1 1 1\r\n"),
        ("a.pts", "1\n1 2 3 -9\n1\n4 5 6 -9"),
    ],
)
def test_colours_and_counts_are_not_coordinates(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_points(tmp_path / name).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_only_an_organised_scan_may_have_holes(nearz):
    points = np.array([[np.nan] * 3, [0, 0, 0], [np.nan] * 3, [3, 4, 0]], np.float32)
    write_pcd("a.pcd", points, height=2)
    np.testing.assert_array_equal(read_points("a.pcd"), points)
    outcome = nearz("graph a.pcd")
    assert outcome.rows == [(1, 1, 3, 5), (3, 1, 1, 5)]
    assert "skipped 2 row(s)" in outcome.err
    write_pcd("a.pcd", points)
    assert "a.pcd, row 0, column x: 'nan'" in nearz("graph a.pcd").err


def test_las_has_its_other_fields(tmp_path):
    write_las(tmp_path / "a.laz")
    assert read_points(tmp_path / "a.laz", columns=["Classification"]).tolist() == [[2], [6]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": [5, 9], "name": ["a", "b"], "u": [1, 2], "v": [0.5, 1.5]}, [[1, 0.5], [2, 1.5]]),
        ({"Lon": [Decimal("0.3")], "Lat": [Decimal("51.1")], "n": [None]}, [[51.1, 0.3]]),
        ({"score": [9, 8], "embedding": [[1.0, 2.0], [3.0, 4.0]]}, [[1, 2], [3, 4]]),
        ({"x": ["1.5"], "y": ["2"]}, [[1.5, 2]]),
        ({"a": [1.5], "__index_level_0__": [7]}, [[1.5]]),
    ],
)
def test_parquet_columns(tmp_path, columns, expected):
    write_parquet(tmp_path / "a.parquet", **columns)
    assert read_points(tmp_path / "a.parquet").tolist() == expected


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 3)])
def test_parquet_vectors(tmp_path, kind):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"v": pa.array(POINTS.tolist(), kind)}), path, row_group_size=2)
    np.testing.assert_array_equal(read_points(path), POINTS, strict=True)
    np.testing.assert_array_equal(read_points(path, columns=["v[2]", "v[0]"]), POINTS[:, [2, 0]])
    for bad, place in ((None, 0), ([4, None, 6], 1)):
        write_parquet(path, v=[[1, 2, 3], bad, [7, 8, 9]])
        with pytest.raises(ValueError, match=rf"row 1, column v\[{place}\]: ''"):
            read_points(path)
        assert read_points(path, skip_invalid=True).tolist() == [[1, 2, 3], [7, 8, 9]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.0, None], "row 1, column y: '' is not a finite"),
        ([1, 2**53 + 1], "row 1.*too large an integer"),
        ([1, -(2**63)], "row 1.*too large an integer"),
        ([{"a": 1}] * 2, "neither numbers nor text"),
    ],
)
def test_bad_parquet_cells(tmp_path, cells, message):
    write_parquet(tmp_path / "a.parquet", x=[0.5, 1.5], y=cells)
    with pytest.raises(ValueError, match=message):
        read_points(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.las", "laspy", "las"), ("a.laz", "lazrs", "las"), ("a.pcd", "pypcd4", "pcd")],
)
def test_a_missing_reader_names_its_extra(nearz, monkeypatch, name, module, extra):
    WRITERS[name](Path(name))
    monkeypatch.setitem(sys.modules, module, None)
    outcome = nearz(f"graph {name}")
    assert outcome.status == 3
    assert f"pip install 'nearz[{extra}]'" in outcome.err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("compressed_count2.pcd", [[10, 11], [20, 21], [30, 31]]),
        ("repeated_property.ply", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("count0.pcd", [[0, 0, 0], [1, 0, 0], [0, 3, 0], [7, 7, 7]]),
        ("withheld.las", [[0, 0, 0], [10, 0, 0], [20, 0, 0]]),
    ],
)
def test_records_keep_their_places(name, expected):
    assert read_points(TABLES / name).tolist() == expected


def test_pcd_text_with_a_field_of_several_values(tmp_path):
    fields = "FIELDS d _ x y z\nSIZE 4 1 4 4 4\nTYPE F U F F F\nCOUNT 2 1 1 1 1\nWIDTH 1\n"
    (tmp_path / "a.pcd").write_text(f"{fields}DATA ascii\n8 9 0\t1 2 3\n")
    assert read_points(tmp_path / "a.pcd").tolist() == [[1, 2, 3]]
    assert read_points(tmp_path / "a.pcd", columns=["d"]).tolist() == [[8, 9]]


@pytest.mark.parametrize(
    ("form", "data"),
    [
        ("ascii", b"1 2 7 7 2\n3 0 4\n"),
        ("binary_big_endian", struct.pack(">fB2iffBf", 1, 2, 7, 7, 2, 3, 0, 4)),
    ],
)
def test_a_list_among_a_vertex_s_properties(tmp_path, form, data):
    fields = "property float x\nproperty list uchar int views\nproperty float y\n"
    header = f"ply\nformat {form} 1.0\nelement vertex 2\n{fields}end_header\n"
    (tmp_path / "a.ply").write_bytes(header.encode() + data)
    assert read_points(tmp_path / "a.ply").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("comment", ["", "12", "z y x w", 'Lattice="5 0 0 0 5 0 0 0 5" E=-1.5'])
def test_a_molecule_s_second_line_is_no_header(tmp_path, comment):
    (tmp_path / "a.xyz").write_text(f"2\n{comment}\nO 1 2 3\nH  4 5 6\n")
    assert read_points(tmp_path / "a.xyz").tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"SIMPLE  =                    T" + b" " * 50, "FITS"),
        (b"SQLite format 3\0" + bytes(52) + b"GPKG", "not text but GeoPackage"),
        (b"# Blender\no Cube\nv 1 2 3\nv 4 5 6\nv 7 8 9\nf 1 2 3\n", "OBJ"),
        (b"OFF\n3 1 0\n1 2 3\n4 5 6\n7 8 9\n3 0 1 2\n", "OFF"),
        (b'{"type": "FeatureCollection", "bbox": [1, 2, 3, 4]}', "JSON"),
        (b"ncols 2\nnrows 2\n1 2\n3 4\n", "Esri ASCII grid"),
        (np.random.default_rng(0).random(400, np.float32).tobytes(), "not text"),
    ],
)
def test_other_formats_are_refused_by_their_content(tmp_path, content, name):
    (tmp_path / "a.dat").write_bytes(content)
    with pytest.raises(ValueError, match=name):
        read_points(tmp_path / "a.dat")
