"""`nearz clusters`, `nearz normals` and `nearz outliers`, and the clouds that they write."""

import struct
from pathlib import Path

import laspy
import numpy as np
import pyarrow.parquet as pq
import pytest
from cli_support import cells
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from nearz import Index
from nearz.io import annotated_clouds
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN

PLY = (
    "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
    "property float z\nproperty uchar red\nproperty float nx\nend_header\n"
    "0 0 1 10 7\n1 0 1 20 7\n0 1 1 30 7\n1 1.5 1 255 7\n"
)


def columns(outcome):
    assert outcome.status == 0, outcome.err
    header, *rows = cells(outcome.out)
    return dict(
        zip(header, np.array([[x or "nan" for x in row] for row in rows], float).T, strict=True)
    )


def vertices(path):
    """Reads a binary PLY file without the project's reader."""
    header, body = Path(path).read_bytes().split(b"end_header\n")
    types = {"float": "<f4", "double": "<f8", "uchar": "u1", "int": "<i4"}
    lines = [line.split() for line in header.decode().splitlines()]
    found = np.frombuffer(body, [(name, types[kind]) for _, kind, name in lines[3:]])
    assert lines[:3] == [
        ["ply"],
        ["format", "binary_little_endian", "1.0"],
        ["element", "vertex", str(len(found))],
    ]
    return found


def survey(rng, version="1.4", point_format=6):
    """1,200 points on the ground, of which row 5 is withheld and row 9 floats far above."""
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001, 0.01, 0.1], [600_000, 5_000_000, -3]
    header.system_identifier = "scanner"
    header.vlrs.append(WktCoordinateSystemVlr('PROJCS["grid"]'))
    header.add_extra_dim(laspy.ExtraBytesParams("echo", "i2", scales=[0.5], offsets=[1]))
    cloud = laspy.LasData(header)
    cloud.X, cloud.Y = rng.integers(0, 10_000, 1200), rng.integers(0, 1000, 1200)
    cloud.Z, cloud.withheld = (np.arange(1200) == 9) * 5000, np.arange(1200) == 5
    cloud.intensity, cloud.classification, cloud.echo = rng.integers(0, 30, (3, 1200))
    if version == "1.4":
        cloud.evlrs = VLRList([laspy.VLR("mine", 7, "notes", b"kept")])
    return cloud


def test_clusters_are_scikit_learn_s(nearz, rng):
    points = rng.random((300, 2))
    found = columns(nearz("clusters a.npy --radius 0.05 --min-points 4", a=points))
    assert list(found) == ["column_1", "column_2", "cluster"]
    np.testing.assert_array_equal(found["column_1"], points[:, 0])
    np.testing.assert_array_equal(found["cluster"], DBSCAN(0.05, min_samples=4).fit_predict(points))


def test_clusters_on_the_globe_and_in_a_box(nearz):
    table = "zip,lat,lon\n00701,0,179.999\n00702,,\n00703,0,-179.999\n00704,1,0\n"
    assert nearz("clusters a.csv --radius 1 --unit km --skip-invalid", a=table).out == (
        "zip,lat,lon,cluster\n00701,0,179.999,0\n00702,,,\n00703,0,-179.999,0\n00704,1,0,1\n"
    )
    found = columns(nearz("clusters a.csv --radius 2 --box 10", a="x\n1\n5\n9\n"))
    assert found["cluster"].tolist() == [0, 1, 0]


def test_normals_are_those_of_the_covariance(nearz, rng):
    points = rng.random((200, 3)) * [1, 1, 0.05]
    found = columns(nearz("normals a.npy -k 12 --toward -1,0,-500", a=points))
    neighbours = points[cKDTree(points).query(points, 12)[1]]
    values, vectors = np.linalg.eigh([np.cov(each.T) for each in neighbours])
    expected = vectors[:, :, 0] * -np.sign(vectors[:, 2:, 0])
    np.testing.assert_allclose(np.c_[found["nx"], found["ny"], found["nz"]], expected, atol=1e-9)
    np.testing.assert_allclose(found["curvature"], values[:, 0] / values.sum(axis=1))


def test_a_point_with_too_few_neighbours_has_no_normal(nearz):
    outcome = nearz("normals a.csv --radius 1", a="x,y\n0,0\n1,0\n9,9\n")
    assert cells(outcome.out)[0] == ["x", "y", "nx", "ny", "curvature"]
    np.testing.assert_array_equal(columns(outcome)["ny"], [1, 1, np.nan])
    assert outcome.out.endswith("9,9,,,\n")
    assert "1 point(s) have too few" in outcome.err


def test_outliers_lie_some_deviations_above_the_mean(nearz, rng):
    points = rng.normal(size=(300, 3))
    means = cKDTree(points).query(points, 9)[0][:, 1:].mean(axis=1)
    far = means > means.mean() + 1.5 * means.std(ddof=1)
    found = columns(nearz("outliers a.npy -k 8 --deviations 1.5", a=points))
    np.testing.assert_allclose(found["mean_distance"], means)
    np.testing.assert_array_equal(found["outlier"], far)
    found = columns(nearz("outliers a.npy -k 8 --deviations 1.5 --remove"))
    np.testing.assert_array_equal(found["column_3"], points[~far, 2])


@pytest.mark.parametrize("table", ["x,y\n", "x,y\n1,0\n", "x,y\n0,0\n0.1,0\n"])
def test_nothing_stands_out_among_equals(nearz, table):
    found = cells(nearz("outliers a.csv --deviations 0 --remove", a=table).out)
    assert [",".join(row[:2]) for row in found] == table.split()


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 6)])
@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_a_survey_keeps_its_header_and_every_field(
    nearz, rng, monkeypatch, version, point_format, suffix
):
    monkeypatch.setattr(annotated_clouds, "BINARY_BYTES", 1)
    (old := survey(rng, version, point_format)).write("a.laz")
    assert nearz(f"outliers a.laz --remove -o b.{suffix}").status == 0
    new, staying = laspy.read(f"b.{suffix}"), np.arange(1200) != 9
    for name in old.point_format.dimension_names:
        np.testing.assert_array_equal(new[name], np.asarray(old[name])[staying])
    for name in ("version", "scales", "offsets", "system_identifier", "creation_date"):
        np.testing.assert_array_equal(getattr(new.header, name), getattr(old.header, name))
    assert new.header.are_points_compressed == (suffix == "laz")
    assert new.header.z_max == -3
    assert new.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["grid"]'
    assert [each.record_data for each in new.evlrs or ()] == [b"kept"] * (version == "1.4")
    means = Index(np.delete(old.xyz, 5, axis=0)).mean_distances(20)
    np.testing.assert_allclose(new.mean_distance, np.insert(means, 5, np.nan)[staying], 1e-6)


def test_a_survey_takes_new_results_again_and_a_match_s_fields(nearz, rng):
    survey(rng).write("a.las")
    assert nearz("clusters a.las --radius 0 -o b.las").status == 0
    assert nearz("clusters b.las --radius 99 --replace -o c.las").status == 0
    assert nearz("join d.csv c.las -o e.las", d="x,y,z,plot\n0,0,0,12\n").status == 0
    new = laspy.read("e.las")
    added = ["cluster", "distance", "neighbor_x", "neighbor_y", "neighbor_z", "plot"]
    assert list(new.point_format.extra_dimension_names) == ["echo", *added]
    assert (np.nanmax(new.cluster), new.plot[0]) == (1, 12)
    assert nearz("clusters a.las --radius 1 -o f.parquet").status == 0
    np.testing.assert_array_equal(pq.read_table("f.parquet")["echo"], new.echo)


def test_waveforms_move_with_the_end_of_the_points(nearz, rng):
    survey(rng, "1.3", 4).write("a.las")
    data, waveforms = bytearray(Path("a.las").read_bytes()), b"a record of waveforms"
    struct.pack_into("<Q", data, 227, len(data))
    Path("a.las").write_bytes(data + waveforms)
    assert nearz("normals a.las -o b.las").status == 0
    start = laspy.read("b.las").header.start_of_waveform_data_packet_record
    assert Path("b.las").read_bytes()[start:] == waveforms


def test_ply_keeps_the_types_of_its_properties(nearz):
    Path("a.ply").write_text(PLY)
    assert nearz("normals a.ply -o b.ply").status == 0
    assert vertices("b.ply").dtype.names[4:] == ("nx", "nx_2", "ny", "nz", "curvature")
    assert nearz("normals a.ply --replace -o b.ply").status == 0
    found = vertices("b.ply")
    assert found[-1].tolist() == (1, 1.5, 1, 255, 0, 0, 1, 0)
    assert "".join(found.dtype[name].char for name in found.dtype.names) == "fffBffff"


def test_any_cloud_becomes_ply(nearz):
    table = "point no,east,north,up\n7,600000.001,0,1\n9,600000.002,0,1\n"
    assert nearz("clusters a.csv --columns 2-4 --radius 1 -o b.ply", a=table).status == 0
    found = vertices("b.ply")
    assert found.dtype.names == ("point_no", "x", "y", "z", "cluster")
    assert found[1].tolist() == (9, 600000.002, 0, 1, 0)
    assert [found.dtype[name].char for name in "xyz"] == ["d"] * 3


def test_an_index_from_which_points_were_removed(nearz):
    index = Index([[0, 0], [1, 0], [2, 0], [3, 0]])
    index.remove(1)
    index.save("a.nearz")
    assert cells(nearz("clusters a.nearz --radius 1").out)[1:] == [
        ["0", "0", "0"],
        ["", "", ""],
        ["2", "0", "1"],
        ["3", "0", "1"],
    ]


@pytest.mark.parametrize(
    ("command", "table", "status", "message"),
    [
        ("clusters a.csv", "x\n1\n", 2, "--radius"),
        ("normals a.csv", "a,b,c,d\n1,2,3,4\n", 1, "two or three coordinates"),
        ("normals a.csv", "lat,lon\n1,2\n", 1, "unit of length"),
        ("normals a.csv --toward 1,2,3", "x,y\n1,2\n", 2, "needs 2 numbers"),
        ("outliers a.csv -o b.ply", "lat,lon\n1,2\n", 1, "x, y and z"),
    ],
)
def test_mistakes(nearz, command, table, status, message):
    outcome = nearz(command, a=table)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
