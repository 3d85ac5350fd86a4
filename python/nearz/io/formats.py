"""Opens a file with the reader for its format."""

import gzip
import io
import os
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import numpy as np

from nearz.io.npy import read_npy
from nearz.io.table import InputError, Table, TextOptions
from nearz.io.text import TextTable

# Read as plain tables, these would give a puzzling error or pass colours off as coordinates.
_OTHER_FORMATS = {
    *(".xlsx", ".xls", ".ods", ".parquet", ".json", ".geojson", ".npz", ".zip", ".fvecs"),
    *(".xyz", ".pts", ".ply", ".pcd", ".las", ".laz"),
}
_GZIP_MAGIC = b"\x1f\x8b"


def open_table(path: str | os.PathLike[str], options: TextOptions) -> Table:
    """Reads the file at `path`, or standard input for "-"."""
    piped = path == "-"
    source = "standard input" if piped else os.fspath(path)
    suffix = Path(source.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{source}: {suffix} files are not supported; save it as CSV or .npy")
    with ExitStack() as stack:
        file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
        try:
            # Content decides, because a pipe has no name to go by.
            if _starts_with(file, _GZIP_MAGIC):
                packed = file if file.seekable() else io.BytesIO(file.read())
                file = cast("IO[bytes]", stack.enter_context(gzip.open(packed)))
            if suffix == ".npy" or _starts_with(file, np.lib.format.MAGIC_PREFIX):
                return read_npy(file, source)
            return TextTable(file, source, options)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{source} is a damaged gzip file: {error}") from None


def _starts_with(file: IO[bytes], magic: bytes) -> bool:
    return cast("io.BufferedReader", file).peek(len(magic)).startswith(magic)
