"""Opens a file with the reader for its format."""

import gzip
import io
import os
import re
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from nearz.io import arrays, clouds
from nearz.io.ply import read_ply
from nearz.io.table import InputError, Table, TextOptions
from nearz.io.text import TextTable

# Content decides before the name does, because a pipe has no name to go by.
_SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".npy": rb"\x93NUMPY",
    ".nearz": rb"\x89NEARZ\r\n",
    ".parquet": rb"PAR1\x15",
    ".ply": rb"ply\r?\n(format|comment) ",
    ".pcd": rb"# \.PCD",
    ".las": rb"(?s)LASF.{20}\x01",
}
# Read as text, these would give a puzzling error.
_UNSUPPORTED = (".xlsx", ".xls", ".ods", ".json", ".geojson", ".npz", ".zip", ".e57", ".shp")


def open_table(path: str | os.PathLike[str], options: TextOptions) -> Table:
    """Reads the file at `path`, or standard input for "-"."""
    piped = path == "-"
    source = "standard input" if piped else os.fspath(path)
    with ExitStack() as stack:
        file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
        try:
            if _signature(file) == ".gz":
                file = cast("IO[bytes]", stack.enter_context(gzip.open(_seekable(file))))
            suffix = Path(source.lower().removesuffix(".gz")).suffix
            return _read(file, source, _signature(file) or suffix, options)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{source} is a damaged gzip file: {error}") from None


def is_saved_index(path: str) -> bool:
    """Whether the file is named like a saved index, or begins like one."""
    if path == "-" or not os.path.isfile(path):  # Looking into a pipe would use it up.
        return False
    with open(path, "rb") as file:
        return (_signature(file) or Path(path).suffix.lower()) == ".nearz"


def _read(file: IO[bytes], source: str, form: str, options: TextOptions) -> Table:
    match form:
        case ".npy":
            return arrays.read_npy(_seekable(file), source)
        case ".fvecs" | ".ivecs" | ".bvecs":
            return arrays.read_vecs(file, source, form)
        case ".parquet" | ".pq":
            from nearz.io.parquet import ParquetTable  # Its library takes a while to load.

            return ParquetTable(file, source)
        case ".xyz" | ".pts":
            return clouds.read_xyz(file, source, options)
        case ".ply":
            return read_ply(file, source)
        case ".pcd":
            return clouds.read_pcd(file, source)
        case ".las" | ".laz":
            return clouds.read_las(_seekable(file), source)
        case ".nearz":
            raise InputError(
                f"{source} is a saved index: give its name as a command's first file, "
                "or to nearz.load"
            )
    if form in _UNSUPPORTED:
        raise InputError(f"{source}: {form} files are not supported; save it as CSV or .npy")
    return TextTable(file, source, options)


def _signature(file: IO[bytes]) -> str | None:
    start = cast("io.BufferedReader", file).peek(32)
    return next((form for form, pattern in _SIGNATURES.items() if re.match(pattern, start)), None)


def _seekable(file: IO[bytes]) -> IO[bytes]:
    return file if file.seekable() else io.BytesIO(file.read())
