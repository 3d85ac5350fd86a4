"""Opens a file with the reader for its format, or refuses the format by its name."""

import gzip
import io
import os
import re
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from nearz.io import arrays
from nearz.io.errors import InputError, check_unpacked
from nearz.io.las import read_las
from nearz.io.pcd import read_pcd
from nearz.io.ply import read_ply
from nearz.io.table import Table, TextOptions
from nearz.io.text import read_text
from nearz.io.xyz import read_xyz

# Content decides before the name does, because a pipe has no name to go by.
_SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".npy": rb"\x93NUMPY",
    ".nearz": rb"\x89NEARZ\r\n",
    ".parquet": rb"PAR1\x15",
    ".ply": rb"ply\r?\n(format|comment) ",
    ".pcd": rb"# \.PCD|(#.*\n)*VERSION .*\nFIELDS ",
    ".las": rb"(?s)LASF.{20}\x01",
}
# Formats that are not read. Taken for a table, they would give a puzzling error or false points.
_OTHER_SIGNATURES = {
    "HDF5": rb"\x89HDF\r\n",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "FITS": rb"SIMPLE  = ",
    "GeoPackage": rb"(?s)SQLite format 3\0.{52}GP",
    "SQLite": rb"SQLite format 3\0",
    "Arrow IPC": rb"ARROW1\0",
    "E57": rb"ASTM-E57",
    "ZIP": rb"PK\x03\x04",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "tar": rb"(?s).{257}ustar[\0 ]",
    "PDF": rb"%PDF-",
    "MATLAB": rb"MATLAB \d\.\d MAT",
    "XML": rb"(?i)\s*<(\?xml|!doctype|html|svg|kml|gpx)\b",
    "JSON": rb'\s*(\[\s*)*(\{\s*"|\[\s*\[)',
    "OBJ": rb"((#|mtllib |o |g ).*\n|\s)*(v[nt]?( +[-+.\d]\S*)+\s+){3}",
    "OFF": rb"[CN]*OFF\s+(#|\d+ \d+ \d+\s)",
    "STL": rb"solid.*\n\s*facet ",
    "VTK": rb"# vtk DataFile",
    "ARFF": rb"(?i)(%.*\n|\s)*@relation\s",
    "Matrix Market": rb"%%MatrixMarket",
    "Esri ASCII grid": rb"(?i)ncols\s+\d+\s+nrows\s",
    "PTX": rb"\d+\s+\d+\s*\n(\S+ \S+ \S+\s*\n){4}\S+ \S+ \S+ 0",
    "LIBSVM": rb"\S+( \d+:[-+.\deE]+)+ ?\r?\n\S+ \d+:[-+.\deE]+\.\d",
    "IPAC": rb"(\\.*\n)*\|.*\n\|\s*(char|int|long|double|float|real)\s*\|",
    "Git LFS pointer": rb"version https://git-lfs",
}
_OTHER_SUFFIXES = (
    *(".xlsx", ".xls", ".ods", ".json", ".jsonl", ".geojson", ".npz", ".shp", ".gpx", ".kml"),
    *(".obj", ".ptx", ".off", ".stl", ".glb", ".gltf", ".dxf", ".msh", ".arff", ".pdb", ".cif"),
    *(".gro", ".mol2", ".sdf", ".lammpstrj", ".pkl", ".pt", ".safetensors", ".feather", ".tif"),
)
_HEAD_BYTES = 4096  # what is looked at to tell the format
_MOST_GZIP_GROWTH = 500  # Tables pack 3 to 100 times, and one repeated byte 1,000 times.


def open_table(path: str | os.PathLike[str], options: TextOptions) -> Table:
    """Reads the file or the Parquet folder at `path`, or standard input for "-"."""
    piped = path == "-"
    source = "standard input" if piped else os.fspath(path)
    if not piped and os.path.isdir(path):
        from nearz.io.parquet import read_folder

        return read_folder(source)
    with ExitStack() as stack:
        file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
        if not file.seekable() or file.tell():
            file = io.BytesIO(file.read())
        if _signature(_head(file)) == ".gz":
            file = _unpacked(file, source)
        return _read(file, source, options)


def is_saved_index(path: str) -> bool:
    """Whether the file is named like a saved index, or begins like one."""
    if path == "-" or not os.path.isfile(path):  # Looking into a pipe would use it up.
        return False
    with open(path, "rb") as file:
        return (_signature(_head(file)) or Path(path).suffix.lower()) == ".nearz"


def _read(file: IO[bytes], source: str, options: TextOptions) -> Table:
    head, suffix = _head(file), Path(source.lower().removesuffix(".gz")).suffix
    match form := _signature(head) or suffix:
        case ".npy":
            return arrays.read_npy(file, _size(file), source)
        case ".fvecs" | ".ivecs" | ".bvecs":
            return arrays.read_vecs(file, source, form)
        case ".parquet" | ".pq":
            from nearz.io.parquet import read_parquet  # Its library takes a while to load.

            return read_parquet(file, source)
        case ".ply":
            return read_ply(file, source)
        case ".pcd":
            return read_pcd(file, source)
        case ".las" | ".laz":
            return read_las(file, _size(file), source)
        case ".nearz":
            raise InputError(
                f"{source} is a saved index: give its name as a command's first file, "
                "or to nearz.load"
            )
    _check_text(head, source, suffix, options.encoding)
    if form in (".xyz", ".extxyz", ".pts"):
        return read_xyz(file, source, options, scans=form == ".pts")
    return read_text(file, source, options)


def _check_text(head: bytes, source: str, suffix: str, encoding: str) -> None:
    remedy = "save the points as CSV, Parquet or .npy"
    name = suffix if suffix in _OTHER_SUFFIXES else _signature(head, _OTHER_SIGNATURES)
    # Text in any 8-bit encoding has next to no control characters; UTF-16 has every other byte 0.
    controls = len(re.findall(rb"[\0-\x08\x0e-\x19\x1c-\x1e]", head))
    wide = re.match(rb"\xff\xfe|\xfe\xff|\0?([\t-~]\0){4}", head)
    is_text = wide or encoding != "utf-8" or 25 * controls <= len(head)
    if name:
        form = name.removeprefix(".").upper() if name == suffix else name
        fault = f"is {form}" if is_text else f"is not text but {form}"
        raise InputError(f"{source} {fault}, and {name} files are not supported; {remedy}")
    if not is_text:
        raise InputError(f"{source} is not text, nor in a format that nearz reads; {remedy}")


def _unpacked(file: IO[bytes], source: str) -> IO[bytes]:
    size, data = _size(file), io.BytesIO()
    try:
        with gzip.open(file) as packed:
            while piece := packed.read(1 << 20):
                data.write(piece)
                check_unpacked(source, size, data.tell(), _MOST_GZIP_GROWTH)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is a damaged gzip file: {error}") from None
    data.seek(0)
    return data


def _signature(head: bytes, known: dict[str, bytes] = _SIGNATURES) -> str | None:
    return next((form for form, pattern in known.items() if re.match(pattern, head)), None)


def _head(file: IO[bytes]) -> bytes:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def _size(file: IO[bytes]) -> int:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
