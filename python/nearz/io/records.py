"""Cuts the body of a text table into cells with Arrow, and accounts for every line of it."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from nearz.io.arrow import own_copy, to_arrow, to_strings
from nearz.io.errors import InputError
from nearz.io.layout import Layout
from nearz.io.lines import NEVER, QUOTED, count_lines, without_padding
from nearz.io.numbers import NUMBER

_NUMBER = re.compile(NUMBER)
_COMMENT = r"(?:#+|//+|%+)(?:[ \t]|[A-Za-z][a-z]|$)|```"
# Arrow calls Python for each ragged row, and each then gets a full row of empty cells.
_MOST_RAGGED_CELLS = 2_000_000


class Records:
    """A string for each cell. Blank lines and comments are no rows; ragged rows are left empty."""

    def __init__(self, body: bytearray, source: str, layout: Layout, quotes: bool | None) -> None:
        self._source, self._layout, self._stated = source, layout, quotes is not None
        self._delimiter = layout.delimiter
        self.notes: list[str] = []
        self.ragged: dict[int, list[str]] = {}  # the cells of each row that has too few or many
        self._gaps: list[tuple[int, int]] = []  # a row, and the extra lines just above it
        body = without_padding(body, layout.delimiter)
        tail = body[-1000:]  # Blank lines at the end are too common to take the slow way for.
        del body[len(body) - len(tail) + len(tail.rstrip(b"\n")) + 1 :]
        self._quoted = quotes is not False and b'"' in body
        lines, stray, buffer = count_lines(body), self._has_stray_quotes(body), own_copy(body)
        body.clear()  # The text of a large file is not held twice while it is parsed.
        # Most files have a full row on every line, and need no closer look.
        cells = None if stray else self._parse(buffer)
        if cells is None or len(cells) != lines or self._may_have_gaps(cells[0]):
            cells = self._parse(own_copy(self._rows_only(bytearray(buffer))), ragged=True)
        self.cells: pa.Table = cells

    def line(self, row: int) -> int:
        """The line on which a row starts, from 1."""
        return self._layout.start + row + 1 + sum(n for above, n in self._gaps if above <= row)

    def _has_stray_quotes(self, body: bytearray) -> bool:
        """Between tabs or spaces a quote is often text, and Arrow would drop it unnoticed."""
        if not (self._quoted and self._delimiter.isspace()):
            return False
        text = np.frombuffer(body, np.uint8)
        marks, edges = np.flatnonzero(text == ord('"')), [ord(self._delimiter), 10]
        return bool(np.isin(text[marks - 1], edges).sum() != np.isin(text[marks + 1], edges).sum())

    def _may_have_gaps(self, first: pa.ChunkedArray) -> bool:
        """Whether a record may be blank or a comment. Spaces and "#" sort before "&"."""
        slashes = pc.any(pc.starts_with(first, "//")).as_py()
        return bool(slashes or (pc.min(first).as_py() or "") < "&")

    def _rows_only(self, body: bytearray) -> bytearray:
        """Takes out blank lines and comments, and checks that no quote swallows a row.

        Each match runs over plain rows, and ends with a gap (group 1) or with a quoted cell that
        spans lines or is not closed (group 2).
        """
        mark = re.escape(self._delimiter)
        # Where the first column is text, a row may well begin with "#".
        comment = f"(?:{_COMMENT})" + (".*+" if 0 in self._layout.numeric else rf"[^{mark}\n]*+")
        gap = rf'(?:(?:[ \t{mark}]|""|{NEVER})*+\n++|{comment}\n|{NEVER})++'
        plain, odd = r"[^\n]++", NEVER
        if self._quoted:
            end = rf" *(?=[{mark}\n])"
            plain = rf'[^"\n]++|(?<=[^{mark}\n])"|"[^"\n]*+(?:""[^"\n]*+|{NEVER})*+"{end}'
            odd = rf'{QUOTED}{end}|"'
        rows = rf'(?:(?!^{gap})(?:{plain}|{NEVER})*+(?:\n|(?="))|{NEVER})*+'
        unusual = rf"(?m){rows}(?:^({gap})|({odd})|\Z)"
        kept, self._gaps = bytearray(), []
        row = start = counted = dropped = 0
        for found in re.finditer(unusual.encode(), body):
            if not found.lastindex:
                break
            begin, stop = found.span(found.lastindex)
            row, lines = row + body.count(10, counted, begin), body.count(10, begin, stop)
            counted = stop
            if found.lastindex == 1:
                self._gaps.append((row, lines))
                kept += body[start:begin]
                start, dropped = stop, dropped + lines * (row > 0 and stop < len(body))
            elif lines and (self._stated or not self._are_rows(body, begin, stop)):
                self._gaps.append((row + 1, lines))
            elif self._delimiter.isspace() and not self._stated:
                self.notes.append("quotation marks are read as text, since they do not pair up")
                self._quoted = False
                return self._rows_only(body)
            elif lines or body[stop : body.index(10, stop)].count(b'"') % 2 == 0:
                hint = ", and if its lines are not rows, --quotes" * (lines > 0)
                raise InputError(
                    f"{self._source}, line {self.line(row)}: a quotation mark is not closed in its "
                    f"cell; if such marks are just text, use --no-quotes{hint}"
                )
        if dropped:
            self.notes.append(f"{dropped:,} blank or comment line(s) are not counted as rows")
        return kept + body[start:] if start else body

    def _are_rows(self, body: bytearray, begin: int, end: int) -> bool:
        """Whether the lines that a quoted cell begins and ends on would each do as a row."""
        for place in (begin, end):
            line = body[body.rfind(10, 0, place) + 1 : body.index(10, place)]
            cells = line.decode().split(self._delimiter)
            found = {c for c, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())}
            if len(found & self._layout.numeric) <= len(self._layout.numeric - found):
                return False
        return True

    def _split(self, line: str) -> list[str]:
        """The cells of one row. Arrow gives only its text if it is ragged."""
        mark = re.escape(self._delimiter)
        quoted = QUOTED if self._quoted else NEVER
        cells = re.findall(rf"(?:({quoted})|)([^{mark}]*){mark}", line + self._delimiter)
        return [inside[1:-1].replace('""', '"') + rest for inside, rest in cells]

    def _parse(self, buffer: pa.Buffer, *, ragged: bool = False) -> Any:
        """The cells. Without `ragged`, None if a row has too few or too many."""
        names = [str(column) for column in range(self._layout.width)]
        if not buffer.size:
            return pa.Table.from_arrays([to_strings([])] * len(names), names)

        def set_aside(row: Any) -> str:
            self.ragged[row.number - 1] = self._split(row.text)
            return "skip" if len(self.ragged) * len(names) < _MOST_RAGGED_CELLS else "error"

        def read(block: int, **ragged: Any) -> pa.Table:
            reading = csv.ReadOptions(use_threads=not ragged, column_names=names)
            reading.block_size = min(block, 1 << 30)
            parsing = csv.ParseOptions(delimiter=self._delimiter, **ragged)
            parsing.quote_char, parsing.newlines_in_values = self._quoted and '"', self._quoted
            strings = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
            strings.check_utf8 = False  # The text was decoded already.
            return csv.read_csv(pa.BufferReader(buffer), reading, parsing, strings)

        try:
            return read(max(1 << 20, 4096 * len(names)))
        except pa.ArrowInvalid:
            if not ragged:
                return None
        try:  # Only on one thread does Arrow number the ragged rows. A large block holds any cell.
            cells = read(buffer.size, invalid_row_handler=set_aside)
        except pa.ArrowInvalid as error:
            raise InputError(f"{self._source} has too many uneven rows: {error}"[:300]) from None
        places = np.array(list(self.ragged), np.intp) - np.arange(len(self.ragged))
        order = np.insert(np.arange(len(cells)), places, len(cells))
        empty = pa.Table.from_arrays([to_strings([""])] * len(names), names)
        return pa.concat_tables([cells, empty]).take(to_arrow(order))
