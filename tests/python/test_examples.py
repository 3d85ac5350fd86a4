"""The examples, run as their users would."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def example(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / f"{name}.py"))


lidar, stations = example("lidar"), example("stations")


def test_the_iris_example(tmp_path, monkeypatch, capsys):
    picture = tmp_path / "iris.png"
    monkeypatch.setattr(sys, "argv", ["iris.py", str(picture)])
    example("iris")
    assert "of 30 test flowers are right" in capsys.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_strays_go_and_the_ground_stays():
    lost_beams = np.zeros((50, 3))
    kept = lidar.inliers(np.r_[lidar.made_up_scan(0, ground=20_000, strays=100), lost_beams])
    assert not kept[20_000:].any()
    assert kept[:20_000].mean() > 0.99


def test_scans_that_lie_apart_are_separate_pieces():
    small, large = (lidar.made_up_scan(0, ground=count, strays=0) / 20 for count in (300, 700))
    assert lidar.pieces(np.r_[small, large + 5, [[9, 9, 9]]]).tolist() == [700, 300]


def test_icp_recovers_the_motion(capsys):
    lidar.main([])
    found = np.loadtxt(capsys.readouterr().out.splitlines()[3:])
    assert_allclose(found[:3, :3], lidar.made_up_motion()[:3, :3], atol=0.001)
    assert_allclose(found[:, 3], lidar.made_up_motion()[:, 3], atol=0.005)


def test_icp_on_files_at_map_offsets(tmp_path, capsys):
    target = lidar.made_up_scan(0, ground=3000, strays=0) + np.array([6e5, 5e6, 0])
    paths = [str(tmp_path / "target.npy"), str(tmp_path / "source.csv")]
    np.save(paths[0], target)
    np.savetxt(paths[1], target - [0.25, 0, 0.125], delimiter=",", header="x,y,z", comments="")
    lidar.main(paths)
    found = np.loadtxt(capsys.readouterr().out.splitlines()[3:])
    assert_allclose(found, np.c_[np.eye(4, 3), [0.25, 0, 0.125, 1]], atol=1e-3)


def test_scans_that_do_not_overlap_are_refused():
    scan = lidar.made_up_scan(0, ground=100, strays=0)
    with pytest.raises(SystemExit, match="do not come within"):
        lidar.align(scan + 1000, scan)


def test_nearest_stations_match_the_law_of_cosines(capsys):
    stations.main([])
    table = np.loadtxt(capsys.readouterr().out.splitlines()[1:])
    north, east = np.radians(stations.made_up_stations()).T
    up, across = np.radians(stations.PLACES).T[..., None]
    cosines = np.sin(up) * np.sin(north) + np.cos(up) * np.cos(north) * np.cos(across - east)
    km = 6371.0088 * np.arccos(cosines)
    assert_array_equal(table[:, 2], km.argmin(axis=1))
    assert_allclose(table[:, 3], km.min(axis=1), atol=1e-3)
    assert_array_equal(table[:, 4], (km <= 100).sum(axis=1))


def test_stations_from_files_across_the_date_line(tmp_path, capsys):
    (tmp_path / "stations.csv").write_text("name,lon,lat\nWest,178,0\nEast,-179.9,0\n")
    (tmp_path / "places.csv").write_text("latitude,longitude\n0,179.9\n")
    stations.main([str(tmp_path / "stations.csv"), str(tmp_path / "places.csv")])
    assert capsys.readouterr().out.split()[-3:] == ["1", "22.239", "1"]
