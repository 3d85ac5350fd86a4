"""What Arrow must be told about a text table: its delimiter, its header, and where rows start."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nearz.io.numbers import WHOLE, is_missing, is_number
from nearz.io.table import InputError, TextOptions

# In order of preference: commas and spaces are the likeliest to stand inside a cell.
_DELIMITERS = "\t;|, "
_COMMENT = re.compile(r"\s*(?:#+(?![A-Z/0]+[!?]|N/A)|//|%)\s*")  # but not #N/A or #DIV/0!


@dataclass(frozen=True)
class Layout:
    """The shape of a text table."""

    delimiter: str  # " " stands for any run of spaces and tabs
    width: int
    names: Sequence[str]  # empty without a header
    start: int  # lines above the first row of data, the header included
    titles: int  # lines with text that were passed over without the user's asking


class _Row(NamedTuple):
    first: int  # index of its first line
    end: int  # index of the line after it
    cells: list[str]
    numbers: set[int]  # the columns that hold one


class _Sample:
    """The first lines of a file, as they look when cut at one delimiter."""

    def __init__(self, lines: Sequence[str], delimiter: str) -> None:
        self.lines = lines
        self.delimiter = delimiter
        self.rows = self._split(lines)
        # A title that mentions a year has a number too, so the vote goes by numbers, not rows.
        votes: Counter[int] = Counter()
        for row in self.rows:
            votes[len(row.cells)] += len(row.numbers)
        self.width = max(votes, key=votes.__getitem__, default=0)
        self.data = [row for row in self.rows if row.numbers and len(row.cells) == self.width]
        counts = Counter(column for row in self.data for column in row.numbers)
        self.numeric = {column for column, count in counts.items() if 2 * count >= len(self.data)}
        self.header = self._find_header()

    def _split(self, lines: Sequence[str]) -> list[_Row]:
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        rows, first = [], 0
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    numbers = {column for column, cell in enumerate(cells) if is_number(cell)}
                    rows.append(_Row(first, reader.line_num, cells, numbers))
                first = reader.line_num
        except csv.Error:
            pass  # One endless cell: the wrong delimiter, or an open quote that Arrow will meet.
        return rows

    def names(self, row: _Row) -> list[str] | None:
        """The row's cells as one name for each column, or None if they do not line up."""
        readings = [row.cells]
        if comment := _COMMENT.match(self.lines[row.first]):  # as numpy.savetxt writes a header
            bare = self._split([self.lines[row.first][comment.end() :]])
            readings = [*(each.cells for each in bare), row.cells]
        for cells in readings:
            # The header and the rows need not agree on a trailing delimiter.
            unnamed = any(any(each.cells[len(cells) :]) for each in self.data)
            if not unnamed and not any(cells[self.width :]):
                return (cells + [""] * self.width)[: self.width]
        return None

    def _find_header(self) -> _Row | None:
        body = max(self.data, key=lambda row: len(row.numbers & self.numeric), default=None)
        if body is None:
            return None
        best, most, end = None, 0, 0
        for row in self.rows[: self.rows.index(body)]:
            names = self.names(row) or [""] * self.width
            heads = [names[column] for column in self.numeric]
            named = sum(not is_missing(head) for head in heads)
            padded_title = len(heads) > 1 and not any(names[1:])
            if padded_title or any(map(is_number, heads)) or 2 * named < max(len(heads), 1):
                continue
            # Of adjacent lines the fullest wins, over group names above it and units below it.
            distinct = len(set(names) - {""})
            commented = best is not None and _COMMENT.match(self.lines[best.first])
            if distinct > most or row.first > end or commented:
                best, most = row, distinct
            end = row.end
        return best

    def fit(self) -> tuple[bool, int, bool]:
        """Greater for a delimiter that explains more of the file."""
        if not self.data:
            return False, 0, self.width > 1
        lined_up = len(self.data) + (self.header is not None)
        return self.width > 1, lined_up, len(self.numeric) == self.width


def find_layout(lines: Sequence[str], source: str, options: TextOptions) -> Layout:
    """The layout of a file that begins with `lines`, once `options.skip_rows` are taken off."""
    delimiters = options.delimiter or _DELIMITERS
    if not options.delimiter and options.decimal == ",":
        # Only quotes let a comma be both the decimal mark and the delimiter.
        delimiters = delimiters if '"' in "".join(lines) else delimiters.replace(",", "")
    sample = max((_Sample(lines, each) for each in delimiters), key=_Sample.fit)
    if not sample.rows:
        raise InputError(f"{source} is empty")
    skipped = options.skip_rows or 0
    if not sample.data:
        top, *below = sample.rows
        if not below and len(top.cells) > 1 and sample.delimiter != " ":  # a header and no rows
            return Layout(sample.delimiter, len(top.cells), top.cells, top.end, 0)
        raise InputError(
            f"{source} has no rows of numbers in its first lines "
            "(if it should, see --delimiter, --skip-rows and --encoding)"
        )

    header = _header_row(sample, options)
    if header is None:
        top = _first_row(sample, source, options) if options.skip_rows is None else sample.rows[0]
        if options.header is None and _is_numbered_header(sample, top):
            raise InputError(
                f"{source}, line {skipped + top.first + 1} may be a point or numbers that name "
                "the columns; say which with --no-header or --header"
            )
        return Layout(sample.delimiter, sample.width, (), top.first, sample.rows.index(top))
    names = sample.names(header)
    if names is None:
        raise _misfit(sample, header, source, skipped)
    return Layout(sample.delimiter, sample.width, names, header.end, sample.rows.index(header))


def _header_row(sample: _Sample, options: TextOptions) -> _Row | None:
    """The header that was found, as far as the user's options leave it open."""
    top = sample.rows[0]
    if options.header is False:
        return None
    if options.skip_rows is not None:
        return top if options.header or (sample.header and not top.numbers) else None
    return sample.header or (top if options.header else None)


def _first_row(sample: _Sample, source: str, options: TextOptions) -> _Row:
    """The first row of a table without a header, below whatever is plainly a title."""
    above = None
    for row, following in zip(sample.rows, [*sample.rows[1:], sample.rows[-1]], strict=True):
        line = sample.lines[row.first]
        # A spreadsheet pads a title with delimiters, but then an empty row sets it apart.
        set_apart = following.first > row.end and not any(row.cells[1:])
        if row not in sample.data and (set_apart or _COMMENT.match(line) or line[:4] == "sep="):
            continue
        if row.numbers or len(row.cells) == sample.width:
            break
        above = row
    if above and above.end == row.first and options.header is None:
        # One name over "1,5" may head a single column with decimal commas.
        two_halves = (sample.delimiter, sample.width, options.decimal) == (",", 2, None) and all(
            re.fullmatch(rf"{WHOLE},\d+\s*", sample.lines[each.first]) for each in sample.data
        )
        if len(above.cells) > 1 or two_halves:
            raise _misfit(sample, above, source, 0)
    return row


def _is_numbered_header(sample: _Sample, row: _Row) -> bool:
    """Whether the row is 0,1,2 (as pandas names columns) or a run of years, above fractions."""
    columns = sorted(row.numbers)
    below = [each.cells[c] for each in sample.data if each is not row for c in each.numbers]
    heads = [row.cells[column] for column in columns]
    if len(heads) < 2 or not below or not all(head.isdecimal() for head in heads):
        return False
    counts_up = [float(head) - float(heads[0]) for head in heads] == list(range(len(heads)))
    fractions = sum(not re.fullmatch(WHOLE, cell) for cell in below)
    return counts_up and fractions >= len(heads) * (len(sample.data) - 1)


def _misfit(sample: _Sample, row: _Row, source: str, skipped: int) -> InputError:
    return InputError(
        f"{source}, line {skipped + row.first + 1} names {len(row.cells)} column(s), but the rows "
        f"have {sample.width} cells; if that line is a title, use --skip-rows {skipped + row.end}, "
        "and otherwise see --delimiter and --decimal"
    )
