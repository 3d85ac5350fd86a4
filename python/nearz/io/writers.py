"""Streams search results to CSV, Parquet, .npy or .npz, a block at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from nearz.io import csv_lines
from nearz.io.arrow import to_arrow, to_table
from nearz.io.atomic import replacing
from nearz.io.results import Block


@dataclass(frozen=True)
class Names:
    """A name for each row of the input files, where the user asked for them."""

    queries: pa.Array | None = None
    points: pa.Array | None = None


def _edge_table(block: Block, names: Names) -> pa.Table:
    """A row for each neighbour."""
    edges = block.edges()
    # The short form of a float32 reads back as another float64, and then misses as a radius.
    edges["distance"] = edges["distance"].astype(np.float64, copy=False)
    columns = {name: to_arrow(values) for name, values in edges.items()}
    for side, each in (("query", names.queries), ("neighbor", names.points)):
        if each is not None:
            columns[f"{side}_id"] = each.take(columns[side])
    return to_table(columns)


def write_csv(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """A line for each neighbour."""
    sides = {"query_id": names.queries, "neighbor_id": names.points}
    header = ["query", "rank", "neighbor", "distance", *(x for x in sides if sides[x] is not None)]
    names = Names(*(None if x is None else csv_lines.guarded(x) for x in sides.values()))

    def render(block: Block) -> pa.Buffer:
        sink, options = pa.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=False)
        pyarrow.csv.write_csv(_edge_table(block, names), sink, options)
        return sink.getvalue()

    csv_lines.write_lines(file, header, render, blocks)


def write_parquet(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """The rows of the CSV form."""
    stream_parquet(file, (_edge_table(block, names) for block in blocks))


def stream_parquet(file: IO[bytes], tables: Iterator[pa.Table]) -> None:
    """Takes at least one table."""
    import pyarrow.parquet  # It takes a while to load.

    first = next(tables)
    # Trying a dictionary on numbers that seldom repeat would double the time.
    repeating = [x.name for x in first.schema if x.name == "rank" or pa.types.is_string(x.type)]
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


class _GrowingArray:
    """A .npy file that rows are appended to."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._rows = 0

    def append(self, rows: NDArray[Any]) -> None:
        # NumPy pads the header so that it can be rewritten in place as the first axis grows.
        self._rows += len(rows)
        header = {
            "descr": np.lib.format.dtype_to_descr(rows.dtype),
            "fortran_order": False,
            "shape": (self._rows, *rows.shape[1:]),
        }
        self.file.seek(0)
        np.lib.format.write_array_header_1_0(self.file, header)
        self.file.seek(0, os.SEEK_END)
        self.file.write(rows.tobytes())


def write_npy(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """One structured array with the four columns of the CSV form."""
    array = _GrowingArray(file)
    for block in blocks:
        edges = block.edges()
        records = np.empty(len(edges["query"]), [(name, x.dtype) for name, x in edges.items()])
        for name, values in edges.items():
            records[name] = values
        array.append(records)


def write_npz(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """The arrays that the Python functions return."""
    import shutil  # These take a while to load.
    import tempfile
    import zipfile

    # A zip file takes one member at a time, so they wait beside it; /tmp may be memory.
    folder = Path(file.name).parent
    with ExitStack() as stack:
        arrays: dict[str, _GrowingArray] = {}

        def append(name: str, rows: NDArray[Any]) -> None:
            if name not in arrays:
                spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                arrays[name] = _GrowingArray(spool)
            arrays[name].append(rows)

        written = 0
        for block in blocks:
            if block.offsets is not None:
                append("offsets", block.offsets[1 if arrays else 0 :] + written)
                written += len(block.ids)
            append("distances", block.distances)
            append("ids", block.ids)
        for name, each in (("query_names", names.queries), ("point_names", names.points)):
            if each is not None:
                append(name, np.array(each.to_pylist(), np.str_))
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                array.file.seek(0)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    shutil.copyfileobj(array.file, member, 1 << 20)


@dataclass(frozen=True)
class Format:
    """One way to store results."""

    write: Callable[[IO[bytes], Iterable[Block], Names], None]  # takes at least one block
    holds_names: bool = True
    holds_missing: bool = False


FORMATS = {
    ".csv": Format(write_csv),
    ".parquet": Format(write_parquet),
    ".npy": Format(write_npy, holds_names=False),
    ".npz": Format(write_npz, holds_missing=True),
}


def open_output(path: str) -> AbstractContextManager[IO[bytes]]:
    """The file to write results to, or standard output for "-"."""
    return nullcontext(sys.stdout.buffer) if path == "-" else replacing(path)
