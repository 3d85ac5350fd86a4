"""CSV and its relatives, parsed by Arrow.

Every cell is read as a string, so that names keep their spelling, only the chosen columns have to
be numbers, and a message can quote what the file says.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from nearz.io import numbers
from nearz.io.arrow import is_empty, matches, own_copy, release_memory, to_arrow, to_strings
from nearz.io.layout import find_layout
from nearz.io.lines import first_lines, read_utf8, without_padding
from nearz.io.table import (
    EXACT_INTEGERS,
    InputError,
    Kind,
    Table,
    TextOptions,
    kind_of_whole_numbers,
)

_SAMPLE_CELLS = 100
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class TextTable(Table):
    """A delimited text file.

    Arrow's "records" include blank and ragged lines. Blank ones are no rows; ragged ones keep
    their row number and have no usable cell.
    """

    def __init__(self, stream: IO[bytes], source: str, options: TextOptions) -> None:
        self.source = source
        self._decimal = options.decimal
        self._found_decimal: str | None = None  # from columns that were read before
        skipped = options.skip_rows or 0
        data = read_utf8(stream, source, options.encoding)
        head = first_lines(data, skipped)
        layout = self._layout = find_layout([x.decode() for x in head[skipped:]], source, options)
        self._lines_above = skipped + layout.start
        del data[: sum(map(len, head[: self._lines_above]))]
        data = without_padding(data, layout.delimiter)
        self._body: pa.Buffer | None = own_copy(data)
        self._quoted, lines = b'"' in data, data.count(b"\n")
        spaces = set(b" \t\v\f") - {ord(layout.delimiter)}
        padded = self._quoted or not data.isascii() or any(space in data for space in spaces)
        del data

        cells, ragged = self._parse(block_size=max(1 << 20, 256 * max(map(len, head))))
        self._columns = cells.columns
        # Trimming copies every cell, so it waits until a column is used.
        self._untrimmed = set(range(layout.width) if padded else ())
        self._ragged = {record: count for record, count in ragged.items() if count}
        records = len(cells) + len(ragged)
        del cells
        if records < lines:
            self._line(None)  # Arrow lets a stray quote swallow the rows below it.
        else:  # Each record is a line, so the text is not needed to find it.
            self._body = None
            release_memory()
        self._records = self._drop_blanks(records, list(ragged))
        self._summary_row: int | None = None

        super().__init__(source, len(self._records), layout.width, layout.names)
        if layout.titles:
            self.notes.append(f"passed over {layout.titles} line(s) of text above the table")
        if self.rows and (blanks := self._records[-1] - self._records[0] + 1 - self.rows):
            self.notes.append(f"{blanks} blank line(s) among the rows are not counted as rows")

    def _parse(self, block_size: int) -> tuple[pa.Table, dict[int, int]]:
        """The regular records, and the number of cells in each other one (0 if it is blank)."""
        names = [str(column) for column in range(self._layout.width)]
        delimiter = self._layout.delimiter
        ragged: dict[int, int] = {}

        def set_aside(row: Any) -> str:
            blank = not row.text.replace(delimiter, "").strip()
            ragged[row.number - 1] = 0 if blank else row.actual_columns
            return "skip"

        def read(*, threads: bool) -> pa.Table:
            return pyarrow.csv.read_csv(
                pa.BufferReader(self._body),
                pyarrow.csv.ReadOptions(
                    use_threads=threads, block_size=block_size, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=self._quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=None if threads else set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )

        try:
            return read(threads=True), ragged
        except pa.ArrowInvalid:
            pass  # Only on one thread does Arrow tell which records are ragged.
        try:
            return read(threads=False), ragged
        except pa.ArrowInvalid as error:
            self._line(None)
            raise InputError(f"{self.source}: {error}") from None

    def _drop_blanks(self, records: int, ragged: list[int]) -> range | NDArray[np.intp]:
        """Leaves one cell a row in each column, and returns the record that each row came from."""
        blank = np.ones(records - len(ragged), np.bool_)
        for column in range(len(self._columns)):
            if not blank.any():
                break
            blank &= is_empty(self.text(column))
        if not ragged and not blank.any():
            return range(records)
        filler = len(blank)  # an empty cell put after the last one, for the ragged rows
        origin = np.full(records, -1)
        origin[np.delete(np.arange(records), ragged)] = np.where(blank, -1, np.arange(filler))
        origin[list(self._ragged)] = filler
        kept = np.flatnonzero(origin >= 0)
        empty, cells = to_strings([""]), to_arrow(origin[kept])
        self._columns = [pa.chunked_array([*c.chunks, empty]).take(cells) for c in self._columns]
        return kept

    def _line(self, record: int | None) -> int:
        """The line on which a record starts. With None, checks the quotes of the whole file."""
        if self._body is None:
            assert record is not None
            return self._lines_above + record + 1
        lines = io.TextIOWrapper(io.BytesIO(self._body), "utf-8")
        reader = csv.reader(lines, delimiter=self._layout.delimiter, strict=True)
        passed: deque[tuple[list[str], int]] = deque(maxlen=1)
        try:
            passed.extend((cells, reader.line_num) for cells in islice(reader, record))
        except csv.Error:
            line = self._lines_above + (passed[0][1] if passed else 0) + 1
            raise InputError(
                f"{self.source}, line {line}: a quotation mark is not closed at the end of its cell"
            ) from None
        return self._lines_above + reader.line_num + 1

    def kind(self, column: int) -> Kind:
        cells = self.text(column)
        sample = _spread(cells)
        if not sample:  # A sparse column is not an empty one.
            sample = _spread(pc.unique(cells))
        if not sample:
            return Kind.EMPTY if self.rows else Kind.NUMBERS
        if 2 * sum(map(numbers.is_number, sample)) < len(sample):
            return Kind.TEXT
        if all(cell.isdecimal() for cell in sample):
            return kind_of_whole_numbers(
                self.rows, lambda rows: numbers.parse(cells[:rows], ".", stated=False)
            )
        return Kind.NUMBERS

    def values(self, columns: Sequence[int]) -> NDArray[np.float64]:
        values = self._numbers(columns)
        for axis, column in enumerate(columns):
            large = np.flatnonzero(np.abs(values[:, axis]) >= EXACT_INTEGERS)
            if len(large):
                cells = self.text(column).take(to_arrow(large))
                rounded = matches(cells, numbers.WHOLE) & ~matches(cells, f".?{EXACT_INTEGERS}")
                values[large[rounded], axis] = np.nan
        if self._ends_in_summary(values):
            self._summary_row = self.rows - 1
            values[-1] = np.nan
        return values

    def _numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        cells = [self.text(column) for column in columns]
        values = np.empty((self.rows, len(cells)))

        def read_plain(decimal: str) -> list[int]:
            """Fills in the columns that need no closer look, and returns the others."""
            unread = []
            for axis, column in enumerate(cells):
                plain = numbers.parse_plain(column, decimal)
                if plain is None:
                    unread.append(axis)
                else:
                    values[:, axis] = plain
            return unread

        # Counting the marks of all cells is slow, and needless if the first ones' mark fits all.
        first = [column[:_SAMPLE_CELLS] for column in cells]
        decimal = self._decimal or numbers.decimal_mark(first) or self._found_decimal or "."
        unread = read_plain(decimal)
        if unread and not self._decimal:
            voted = numbers.decimal_mark(cells) or self._found_decimal
            if voted is None:
                unsure = [matches(cells[axis], numbers.EITHER_WAY) for axis in unread]
                row, which = np.argwhere(np.column_stack(unsure))[0]
                raise InputError(self._either_way(row, columns[unread[which]]))
            if voted != decimal:
                unread = read_plain(decimal := voted)
        if decimal == "," and not self._found_decimal:
            self._found_decimal = ","
            self.notes.append("read with a decimal comma")
        for axis in unread:
            values[:, axis] = numbers.parse(cells[axis], decimal, stated=bool(self._decimal))
        return values

    def _ends_in_summary(self, values: NDArray[np.float64]) -> bool:
        """Whether the last row says "Total" or the like, and the figures bear that out."""
        last = (column[-1].as_py().strip() for column in self._columns)
        if self.rows < 3 or not any(map(_SUMMARY.fullmatch, last)):
            return False
        with np.errstate(all="ignore"):
            sums = np.nansum(values[:-1], axis=0)
            return bool(np.isclose([sums, sums / (self.rows - 1)], values[-1], rtol=1e-2).any())

    def text(self, column: int) -> pa.ChunkedArray:
        if column in self._untrimmed:
            self._untrimmed.remove(column)
            self._columns[column] = pc.utf8_trim_whitespace(self._columns[column])
        return self._columns[column]

    def place(self, row: int) -> str:
        return f"{self.source}, line {self._line(int(self._records[row]))}"

    def fault(self, row: int, column: int) -> str:
        if count := self._ragged.get(int(self._records[row])):
            return f"{self.place(row)} has {count} cell(s) where the other rows have {self.width}"
        if row == self._summary_row:
            return f"{self.place(row)} sums up the rows above it and is not a point"
        cell = self.text(column)[row].as_py()
        if re.fullmatch(numbers.WHOLE, cell, re.ASCII):
            return self.too_large(row, column)
        if re.fullmatch(numbers.EITHER_WAY, cell, re.ASCII):
            return self._either_way(row, column)
        first = (each[0].as_py().strip() for each in self._columns)
        if row == 0 and self.names and not any(map(numbers.is_number, first)):
            hint = f"for the header, use --skip-rows {self._line(0) - 1}"
            return (
                f"{super().fault(row, column)} (the line may give units or be the header; {hint})"
            )
        return super().fault(row, column)

    def _either_way(self, row: int, column: int) -> str:
        return (
            f"{self.cell(row, column)} may have a decimal mark or a thousands separator; "
            "name the file's decimal mark with --decimal"
        )


def _spread(cells: pa.ChunkedArray) -> list[str]:
    """Some cells from all over a column, less those that hold no value."""
    rows = np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE_CELLS)).astype(np.int64)
    sample = (cells[row].as_py() for row in rows.tolist())  # `take` would join all the chunks.
    return [cell for cell in sample if not numbers.is_missing(cell)]
