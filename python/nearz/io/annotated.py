"""A copy of a table with a command's results in new columns, as CSV, Parquet or .npz."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import IO, Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io import csv_lines, typed
from nearz.io.arrow import flat, plain, to_arrow, to_numpy, to_strings
from nearz.io.names import fold
from nearz.io.table import Table
from nearz.io.writers import stream_parquet

_T = TypeVar("_T")

# What is handled at once. A piece of CSV should fit in the cache, whereas Parquet's readers and
# LAZ's threads do best with long runs of rows.
_CSV_BYTES, BINARY_BYTES = 2 << 20, 64 << 20
_MOST_RENDERED_BYTES = 100 << 20  # of a matched table that is turned into text ahead


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of the output."""

    rows: range | NDArray[np.intp]  # of the input, rising; a row may be repeated or left out
    results: Sequence[pa.Array]  # null where a row has none
    matches: pa.Array | None = None  # the row of the matched table that goes with each

    def __getitem__(self, part: slice) -> "Piece":
        matches = None if self.matches is None else self.matches[part]
        return Piece(self.rows[part], [each[part] for each in self.results], matches)

    def of(self, column: pa.ChunkedArray) -> pa.Array:
        """These rows of one of the input's columns."""
        rows = self.rows
        first, last = (int(rows[0]), int(rows[-1])) if len(rows) else (0, -1)
        span = flat(column.slice(first, last + 1 - first))
        return span if isinstance(rows, range) else span.take(to_arrow(rows - first))


class Copy:
    """The columns of the output: those of `table`, the `results`, and those of a `matched` table.

    `axes` are the titles of the table's coordinates, if they are lengths.

    No name is used twice. With `results_first` the results lead and keep their names, and with
    `replace` they take the place of the table's columns of the same names.
    """

    def __init__(
        self,
        table: Table,
        axes: Sequence[str],
        results: Sequence[str],
        *,
        matched: Table | None = None,
        results_first: bool = False,
        replace: bool = False,
    ) -> None:
        self.table, self.axes, self.matched = table, axes, matched
        self.results_first = results_first
        dropped = {*map(fold, results)} if replace else set()
        self.kept = [c for c in table.own_columns if fold(table.title(c)) not in dropped]
        self.own_names, self.result_names = _names(table, self.kept), list(results)
        if results_first:
            self.own_names = _unlike(self.own_names, results, _prefixed("test_"))
        else:
            self.result_names = _unlike(results, self.own_names, _numbered)
        self.renamed = self.result_names != list(results)
        others = [] if matched is None else _names(matched, matched.own_columns)
        taken = [*self.own_names, *self.result_names]
        self.matched_names = _unlike(others, taken, _prefixed("neighbor_"))
        self.written: Callable[[Piece], None] = lambda piece: None  # hears of the progress

    @property
    def names(self) -> list[str]:
        return self.arranged(self.own_names, self.result_names, self.matched_names)

    def arranged(self, own: Iterable[_T], results: Iterable[_T], matched: Iterable[_T]) -> list[_T]:
        """One list, in the order of the output's columns."""
        return [*results, *own, *matched] if self.results_first else [*own, *results, *matched]

    def split(self, pieces: Iterable[Piece], size: int) -> Iterator[Piece]:
        """The same rows in pieces of about `size` bytes; one piece even of no rows."""
        width = sum(each.row_bytes for each in (self.table, self.matched) if each is not None)
        step = max(size // (width + 8 * len(self.result_names)), 1000)
        for piece in pieces:
            for start in range(0, max(len(piece.rows), 1), step):
                yield (part := piece[start : start + step])
                self.written(part)

    def typed(self, pieces: Iterable[Piece]) -> Iterator[list[pa.Array]]:
        """All the columns for some rows at a time, with numbers as numbers and not as text."""
        own, others = [self.table.typed(column) for column in self.kept], self.matched_columns()
        for piece in self.split(pieces, BINARY_BYTES):
            matched = (each.take(piece.matches) for each in others)
            yield self.arranged(map(piece.of, own), piece.results, matched)

    def matched_columns(self, *, verbatim: bool = False) -> list[pa.Array]:
        if self.matched is None:
            return []
        read = self.matched.verbatim if verbatim else self.matched.typed
        return [flat(read(column)) for column in self.matched.own_columns]


def _names(table: Table, columns: Iterable[int]) -> list[str]:
    """A header of bare numbers would read back as a row. One empty name is pandas' index."""
    unnamed = not table.names or list(table.names).count("") > 1
    names = {column: table.names[column] if table.names else "" for column in columns}
    return [name or (f"column_{column + 1}" * unnamed) for column, name in names.items()]


def _prefixed(prefix: str) -> Callable[[str, int], str]:
    return lambda name, attempt: prefix * attempt + name


def _numbered(name: str, attempt: int) -> str:
    return f"{name}_{attempt + 1}"


def _unlike(
    names: Sequence[str], taken: Iterable[str], respell: Callable[[str, int], str]
) -> list[str]:
    """The names, with those that are `taken` in any letter case respelled until they are free."""
    reserved = {*map(fold, taken)}
    used, found = reserved | {*map(fold, names)}, []
    for name in names:
        if fold(name) in reserved:
            name = next(new for n in count(1) if fold(new := respell(name, n)) not in used)
            used.add(fold(name))
        reserved.add(fold(name))
        found.append(name)
    return found


def distinct(names: Sequence[str]) -> list[str]:
    """For formats that cannot hold two columns of one name."""
    return list(names) if len({*names}) == len(names) else _unlike(names, (), _numbered)


def write_csv(file: IO[bytes], copy: Copy, pieces: Iterable[Piece]) -> None:
    """Each cell of a text file is written as it was spelled."""
    own = [copy.table.verbatim(column) for column in copy.kept]
    others = copy.matched_columns(verbatim=True)
    lines = None
    # A small table is matched over and over, so each of its rows is turned into text just once.
    if (
        others
        and len(others[0]) <= copy.table.rows
        and sum(x.nbytes for x in others) < _MOST_RENDERED_BYTES
    ):
        lines = csv_lines.to_lines(others)
    commas = to_strings(["," * (len(others) - 1) + "\n"])[0]

    def render(piece: Piece) -> pa.Buffer:
        tails, matched = None, (each.take(piece.matches) for each in others if lines is None)
        if lines is not None:
            tails = lines.take(piece.matches)
            tails = tails.fill_null(commas) if tails.null_count else tails
        columns = copy.arranged(map(piece.of, own), piece.results, matched)
        return csv_lines.to_bytes(csv_lines.to_lines(columns, tails))

    csv_lines.write_lines(file, copy.names, render, copy.split(pieces, _CSV_BYTES))


def write_parquet(file: IO[bytes], copy: Copy, pieces: Iterable[Piece]) -> None:
    """Columns from Parquet keep their types and metadata, which includes GeoParquet's."""
    names, metadata = distinct(copy.names), _metadata(copy)
    own, matched = _field_notes(copy.table), _field_notes(copy.matched)
    notes = copy.arranged((own[c] for c in copy.kept), [None] * len(copy.result_names), matched)

    def as_table(columns: list[pa.Array]) -> pa.Table:
        parts = zip(names, columns, notes, strict=True)
        fields = [pa.field(name, cells.type, metadata=note) for name, cells, note in parts]
        return pa.Table.from_arrays(columns, schema=pa.schema(fields, metadata))

    stream_parquet(file, map(as_table, copy.typed(pieces)))


def _field_notes(table: Table | None) -> list[dict[bytes, bytes] | None]:
    if table is None:
        return []
    if table.schema is None:
        return [None] * len(table.own_columns)
    return [field.metadata for field in table.schema]


def _metadata(copy: Copy) -> dict[bytes, Any]:
    """The table's metadata, with the geometries of both tables under their names in the output."""
    metadata = dict((copy.table.schema and copy.table.schema.metadata) or {})
    geo: dict[str, Any] = {}
    sides = [(copy.table, dict(zip(copy.kept, copy.own_names, strict=True)))]
    if copy.matched is not None:
        sides.append((copy.matched, dict(enumerate(copy.matched_names))))
    for table, names in sides:
        if not (table.schema and (record := (table.schema.metadata or {}).get(b"geo"))):
            continue
        facts = json.loads(record)
        new = {table.names[column]: name for column, name in names.items()}
        columns = {new[name]: each for name, each in facts["columns"].items() if name in new}
        for each in columns.values():
            for path in each.get("covering", {}).get("bbox", {}).values():
                path[0] = new.get(path[0], path[0])
        geo = geo or facts | {"primary_column": new.get(facts.get("primary_column")), "columns": {}}
        geo["columns"] |= columns
    return metadata | ({b"geo": json.dumps(geo)} if geo else {})


def write_npz(file: IO[bytes], copy: Copy, pieces: Iterable[Piece]) -> None:
    """An array for each column."""
    import zipfile  # It takes a while to load.

    with zipfile.ZipFile(file, "w") as archive:
        for name, cells in zip(distinct(copy.names), gathered(copy, pieces), strict=True):
            values = as_numbers(cells)
            if values is None:
                values = np.array(csv_lines.as_text(cells).fill_null("").to_pylist(), np.str_)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values)


def gathered(copy: Copy, pieces: Iterable[Piece]) -> list[pa.Array]:
    """Each column whole, for formats that must know the number of rows first."""
    return [pa.concat_arrays(parts) for parts in zip(*copy.typed(pieces), strict=True)]


def as_numbers(cells: pa.Array) -> NDArray[Any] | None:
    """Numbers or vectors of them, as floats with NaN if any is missing; None for anything else."""
    cells = plain(cells)
    if pa.types.is_fixed_size_list(cells.type):
        size = cells.type.list_size
        items = as_numbers(cells.values.slice(cells.offset * size, len(cells) * size))
        return None if items is None else items.reshape(-1, size)
    if pa.types.is_boolean(cells.type):
        cells = cells.cast(pa.uint8())
    if not typed.is_numeric(cells.type):
        return None
    if pa.types.is_integer(cells.type) and not cells.null_count:
        return to_numpy(cells, np.dtype(str(cells.type)).type)
    column = pa.chunked_array([cells])
    return typed.to_floats(column, typed.float_type([column]))
