"""CSV and its relatives.

Every cell is kept as a string, so that names keep their spelling, only the chosen columns have to
be numbers, and a message can quote what the file says.
"""

import re
from collections.abc import Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io import numbers
from nearz.io.arrow import (
    SPREAD_ROWS,
    joined,
    matches,
    release_memory,
    spread,
    to_arrow,
    to_mask,
    to_strings,
)
from nearz.io.errors import InputError
from nearz.io.layout import Layout, find_layout
from nearz.io.lines import after_lines, read_utf8
from nearz.io.point_columns import find_point_columns
from nearz.io.records import Records
from nearz.io.table import Kind, Table, TextOptions

# Short columns are parsed together, up to this many cells, to spread the cost of a call.
_BATCH_CELLS = 200_000
_SUMMARY = re.compile(r"(?:grand )?(?:(totals?|sum)|mean|average):?", re.IGNORECASE)


def read_text(stream: IO[bytes], source: str, options: TextOptions) -> Table:
    """Reads a table whose layout has to be found out."""
    data = read_utf8(stream, source, options.encoding)
    table = TextTable(data, source, find_layout(data, source, options), options)
    table.add_point_columns(find_point_columns(table, table.own_columns))
    return table


class TextTable(Table):
    """A delimited text. It uses up `data`."""

    def __init__(self, data: bytearray, source: str, layout: Layout, options: TextOptions) -> None:
        del data[: after_lines(data, layout.start)]
        self._records = Records(data, source, layout, options.quotes)
        cells = self._records.cells
        super().__init__(source, len(cells), layout.width, layout.names, cells.columns.__getitem__)
        release_memory()
        self._decimal, self._stated = options.decimal, options.decimal is not None
        self._kinds, self._hint = _kinds(joined(spread(cells).columns), layout.width), layout.hint
        self.decimal, self.ragged = options.decimal or ".", self._records.ragged
        self._summary_row: int | None = None
        self._delimiter = layout.delimiter
        if layout.titles:
            self.notes.append(f"passed over {layout.titles} line(s) of text above the table")
        self.notes += self._records.notes

    def _kind(self, column: int) -> Kind:
        if self._kinds[column] is Kind.EMPTY and self.rows > SPREAD_ROWS:
            distinct = pa.chunked_array([pc.unique(self.text(column))])  # It may just be sparse.
            self._kinds[column] = _kinds(spread(distinct), 1)[0]
        return self._kinds[column]

    def _numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        sample = joined([spread(self.cells(column)) for column in columns[:100]])
        mark = self._decimal or numbers.decimal_mark(sample)
        values = self._parse(columns, mark or ".")
        if mark is None and np.isnan(values).any():  # The cells that tell may be few.
            cells = joined([self.text(column) for column in columns])
            if mark := numbers.decimal_mark(cells):
                values = self._parse(columns, mark)
            elif len(unsure := np.flatnonzero(matches(cells, numbers.DOUBTFUL_COMMA))):
                raise InputError(self.fault(unsure[0] % self.rows, columns[unsure[0] // self.rows]))
        if mark == "," and not self._decimal:
            self._decimal = self.decimal = mark  # Columns that are read later follow it.
            self.notes.append("read with a decimal comma")
        if self._ends_in_summary(values):
            self._summary_row, values[-1] = self.rows - 1, np.nan
        return values

    def _parse(self, columns: Sequence[int], mark: str) -> NDArray[np.float64]:
        values = np.empty((self.rows, len(columns)))
        step = 1 + _BATCH_CELLS // max(self.rows, 1)
        for start in range(0, len(columns), step):
            batch = [self.cells(column) for column in columns[start : start + step]]
            parsed = numbers.parse(joined(batch), mark, stated=self._stated)
            values[:, start : start + step] = parsed.reshape(len(batch), self.rows).T
        return values

    def _ends_in_summary(self, values: NDArray[np.float64]) -> bool:
        """Whether the last row says "Total" or the like, and all its figures bear that out."""
        last = (self.cells(column)[-1].as_py().strip() for column in self.own_columns[:200])
        if self.rows < 3 or not (word := next(filter(None, map(_SUMMARY.fullmatch, last)), None)):
            return False
        with np.errstate(all="ignore"):
            total = np.nansum(values[:-1], axis=0)
            sums, means = np.isclose([total, total / (self.rows - 1)], values[-1], rtol=1e-2)
        return bool(np.all(sums | means) and (sums.any() or not word[1]))

    def text(self, column: int) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(super().text(column))

    def verbatim(self, column: int) -> pa.ChunkedArray:
        """A short row ends in empty cells, and the last cell of a long one holds all its rest."""
        if not self.ragged:
            return self.cells(column)
        part = slice(column, None if column == self.own_columns[-1] else column + 1)
        texts = to_strings([self._delimiter.join(row[part]) for row in self.ragged.values()])
        order = np.arange(self.rows)
        order[list(self.ragged)] = self.rows + np.arange(len(texts))
        return pa.chunked_array([*self.cells(column).chunks, texts]).take(to_arrow(order))

    def place(self, row: int) -> str:
        return f"{self.source}, line {self._records.line(row)}"

    def fault(self, row: int, column: int) -> str:
        if count := len(self.ragged.get(row, ())):
            width = len(self.own_columns)
            return f"{self.place(row)} has {count} cell(s) where the other rows have {width}"
        if row == self._summary_row:
            return f"{self.place(row)} sums up the rows above it and is not a point"
        if re.fullmatch(f"'{numbers.EITHER_WAY}'", self.shown(row, column), re.ASCII):
            return (
                f"{self.cell(row, column)} may have a decimal mark or a thousands separator; "
                "name the file's decimal mark with --decimal"
            )
        return super().fault(row, column) + self._hint * (row == 0)


def _kinds(sample: pa.ChunkedArray, width: int) -> list[Kind]:
    """The kind of each of `width` columns, from as many cells of each, put end to end."""
    sample = pc.utf8_trim_whitespace(sample)
    tests = [~matches(sample, numbers.MISSING), matches(sample, numbers.NUMBER)]
    tests.append(to_mask(pc.ascii_is_decimal(sample)))
    filled, numeric, whole = (each.reshape(width, -1).sum(axis=1) for each in tests)
    empty = (filled == 0) & (len(sample) > 0)
    found = np.select([empty, 2 * numeric < filled, whole == numeric], [0, 1, 2], 3)
    return [(Kind.EMPTY, Kind.TEXT, Kind.WHOLE, Kind.NUMBERS)[each] for each in found]
