"""Streams search results to CSV, Parquet, .npy or .npz, a block at a time."""

import os
import shutil
import sys
import tempfile
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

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


def _csv_header(table: pa.Table) -> bytes:
    return ",".join(table.column_names).encode() + b"\n"


def _csv_lines(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue()


def write_csv(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """A line for each neighbour. Printing floats is the slow part, so threads share it."""
    names = Names(*(None if x is None else _as_text(x) for x in (names.queries, names.points)))

    def render(block: Block) -> pa.Buffer:
        return _csv_lines(_edge_table(block, names))

    threads = min(pa.cpu_count(), 16)
    pending: deque[Future[pa.Buffer]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number, block in enumerate(blocks):
            if number == 0:  # Not sooner: a search that is refused should print nothing.
                file.write(_csv_header(_edge_table(block, names)))
            pending.append(pool.submit(render, block))
            if len(pending) > 2 * threads:
                file.write(pending.popleft().result())
        while pending:
            file.write(pending.popleft().result())
    file.flush()


def _as_text(names: pa.Array) -> pa.Array:
    """Puts an apostrophe before each name that a spreadsheet would run as a formula."""
    guarded = pc.replace_substring_regex(names, r"^([-+=@\t\r])", r"'\1")
    return pc.if_else(pc.match_substring_regex(names, r"^-\d+(\.\d+)?$"), names, guarded)


def write_parquet(file: IO[bytes], blocks: Iterable[Block], names: Names) -> None:
    """The rows of the CSV form."""
    _stream_parquet(file, (_edge_table(block, names) for block in blocks))


def _stream_parquet(file: IO[bytes], tables: Iterator[pa.Table]) -> None:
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


def _table_to_csv(file: IO[bytes], table: pa.Table) -> None:
    columns = [_as_text(x) if pa.types.is_string(x.type) else x for x in table.columns]
    file.write(_csv_header(table))
    file.write(_csv_lines(pa.Table.from_arrays(columns, table.column_names)))
    file.flush()


def _table_to_parquet(file: IO[bytes], table: pa.Table) -> None:
    _stream_parquet(file, iter([table]))


def _table_to_npz(file: IO[bytes], table: pa.Table) -> None:
    arrays: dict[str, Any] = {
        name: np.asarray(cells, np.str_ if pa.types.is_string(cells.type) else None)
        for name, cells in zip(table.column_names, table.columns, strict=True)
    }
    np.savez(file, **arrays)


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
# For results with one row a query, which are no larger than the input.
TABLE_FORMATS = {".csv": _table_to_csv, ".parquet": _table_to_parquet, ".npz": _table_to_npz}


def open_output(path: str) -> AbstractContextManager[IO[bytes]]:
    """The file to write results to, or standard output for "-"."""
    return nullcontext(sys.stdout.buffer) if path == "-" else replacing(path)
