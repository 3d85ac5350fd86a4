"""Small files that claim much are refused before memory is set aside for their claims."""

import gzip
import io
import struct
import tracemalloc

import laspy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nearz import read_points
from nearz.io import errors


def las(offset, form, *values, compress=False):
    cloud, file = laspy.create(point_format=6), io.BytesIO()
    cloud.x = cloud.y = cloud.z = np.arange(90.0)
    cloud.write(file, do_compress=compress)
    data = bytearray(file.getvalue())
    struct.pack_into(form, data, offset, *values)
    return data


def npy(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return file.getvalue() + bytes(48)


def pcd(count, points, form, data=bytes(24)):
    fields = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 {count}\nWIDTH {points}\n"
    return f"VERSION 0.7\n{fields}POINTS {points}\nDATA {form}\n".encode() + data


def ply(form, above=""):
    vertices = f"element vertex {10**12}\nproperty float x\nproperty float y\n"
    return f"ply\nformat {form} 1.0\n{above}{vertices}end_header\n1 2\n".encode()


CLAIMS = {
    "vlrs.las": las(100, "<I", 2**32 - 1),
    "evlrs.las": las(235, "<QI", 400, 2**32 - 1),
    "offset.las": las(96, "<I", 2**32 - 1),
    "many.las": las(247, "<Q", 50_000_000),
    "few.las": las(247, "<Q", 40),
    "many.laz": las(247, "<Q", 50_000_000, compress=True),
    "more.laz": las(247, "<Q", 1_000_000, compress=True),
    "none.laz": las(247, "<Q", 0, compress=True),
    "wide.npy": npy((0, 10**9)),
    "long.npy": npy((10**12, 3)),
    "longer.npy": npy((10**30, 3)),
    "wide.pcd": pcd(10**8, 2, "binary"),
    "long.pcd": pcd(1, 10**9, "binary"),
    "text.pcd": pcd(1, 10**9, "ascii", b"1 2 3\n"),
    "packed.pcd": pcd(1, 10**8, "binary_compressed", struct.pack("<II", 4, 12 * 10**8) + bytes(4)),
    "long.ply": ply("binary_little_endian"),
    "text.ply": ply("ascii"),
    "faces.ply": ply("binary_big_endian", f"element f {10**12}\nproperty list char int i\n"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_header_s_claims_are_checked_first(tmp_path, name):
    (tmp_path / name).write_bytes(CLAIMS[name])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{name} .*damaged"):
            read_points(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_limits_on_unpacked_size_and_width(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "_SMALL", 100_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"\n" * 1_000_000))
    zeros = pa.table({"x": np.zeros(1_000_000)})
    monkeypatch.setattr("nearz.io.parquet._MOST_GROWTH", 100)
    pq.write_table(zeros, tmp_path / "a.parquet")
    for name in ("a.gz", "a.parquet"):
        with pytest.raises(ValueError, match="unpacks to more than the limit"):
            read_points(tmp_path / name)
    (tmp_path / "a.csv").write_text("1," * 300_000)
    with pytest.raises(ValueError, match="limit is 250,000 columns"):
        read_points(tmp_path / "a.csv")
