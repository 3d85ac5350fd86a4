"""What Arrow must be told about a text table: its delimiter, its header, and where rows start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from nearz.io.errors import MOST_TEXT_COLUMNS, InputError, check_width
from nearz.io.lines import QUOTED, after_lines, without_padding
from nearz.io.numbers import MISSING, NUMBER, WHOLE
from nearz.io.point_columns import POINT_CELL
from nearz.io.table import TextOptions

# In order of preference: commas and spaces are the likeliest to stand inside a cell.
_DELIMITERS = "\t;|, "
# The layout is told from this much of a file. More would be surer, and slow down every run.
_SAMPLE_BYTES, _SAMPLE_ROWS, _SAMPLE_COLUMNS = 1 << 17, 200, 500
_VALUE = re.compile(f"{NUMBER}|{POINT_CELL}")
_COMMENT = re.compile(r"(#+|//|%+)(\s|$)|sep=")
_RULE = re.compile(r"(?=.*(---|===))[-=+:]+")
_HEADER_MARK = re.compile(r"^(#+(?![A-Z/0]+[!?]|N/A)|//|%+(?!\S))\s*")  # as in "# x y" or "//X Y"


class Layout(NamedTuple):
    """The shape of a text table."""

    delimiter: str  # " " stands for any run of spaces and tabs
    width: int
    names: Sequence[str]  # empty without a header
    start: int  # lines above the first row of data, the header included
    titles: int = 0  # lines with text that were passed over without the user's asking
    numeric: frozenset[int] = frozenset()  # columns that are seen to hold numbers or points
    hint: str = ""  # what to add if the first row turns out to be bad, as it may be no row


class _Row(NamedTuple):
    first: int  # index of its first line in the file
    end: int  # index of the line after it
    cells: list[str]
    values: set[int]  # the columns that hold a number or a point


def _split(text: str, delimiter: str, line: int) -> Iterator[_Row]:
    """The rows that are not blank, until enough of them have values."""
    mark, first, full = re.escape(delimiter), line, 0
    cells: list[str] = []
    for cell in re.finditer(rf"(?:({QUOTED}) *?|([^{mark}\n]*+))(?:{mark}|(\n++))", text):
        quoted, plain, breaks = cell.groups("")
        cells.append((quoted[1:-1].replace('""', '"') if quoted else plain).strip())
        line += quoted.count("\n")
        if breaks or len(cells) > MOST_TEXT_COLUMNS:
            looked_at = () if _COMMENT.match(cells[0]) else cells[:_SAMPLE_COLUMNS]
            values = {column for column, each in enumerate(looked_at) if _VALUE.fullmatch(each)}
            if any(cells):
                yield _Row(first, line + 1, cells, values)
            first = line = line + len(breaks)
            cells, full = [], full + bool(values)
            if full == _SAMPLE_ROWS or not breaks:
                return


class _Sample:
    """The first lines of a file, as they look when cut at one delimiter."""

    def __init__(self, head: bytearray, delimiter: str, line: int) -> None:
        self.delimiter = delimiter
        self.rows = list(_split(without_padding(head, delimiter).decode(), delimiter, line))
        # A title that mentions a year has a number too, so the vote goes by numbers, not rows.
        votes: Counter[int] = Counter()
        for row in self.rows:
            votes[len(row.cells)] += len(row.values)
        self.width = max(votes, key=votes.__getitem__, default=0)
        self.data = [row for row in self.rows if row.values and len(row.cells) == self.width]
        counts = Counter(column for row in self.data for column in row.values)
        self.numeric = frozenset(c for c, count in counts.items() if 2 * count >= len(self.data))
        self.header = self._find_header()

    def names(self, row: _Row) -> list[str]:
        """The row's cells as one name for each column, or none if they do not line up."""
        cells = [_HEADER_MARK.sub("", row.cells[0]), *row.cells[1:]]
        if self.delimiter == " " and row.cells[0] and not cells[0]:
            del cells[0]
        # The header and the rows need not agree on a trailing delimiter.
        if any(cells[self.width :]) or any(any(each.cells[len(cells) :]) for each in self.data):
            return []
        return (cells + [""] * self.width)[: self.width]

    def _find_header(self) -> _Row | None:
        """A line above the data that has words over the numbers."""
        body = max(self.data, key=lambda row: len(row.values & self.numeric), default=None)
        best, most, end = None, 0, 0
        for row in self.rows[: self.rows.index(body)] if body else ():
            names = self.names(row) or [""] * self.width
            heads = [names[c] for c in self.numeric if not re.fullmatch(MISSING, names[c])]
            title = len(self.numeric) > 1 and not any(names[1:])
            if title or any(map(_VALUE.fullmatch, heads)) or 2 * len(heads) < len(self.numeric):
                continue
            # Of adjacent lines the fullest wins, over group names above it and units below it.
            if len({*heads}) > most or row.first > end or (best and _COMMENT.match(best.cells[0])):
                best, most = row, len({*heads})
            end = row.end
        return best

    def fit(self) -> tuple[bool, int, bool]:
        """Greater for a delimiter that explains more of the file."""
        if not self.data:
            return False, 0, self.width > 1
        lines = sum(row.end - row.first for row in self.data) + (self.header is not None)
        return self.width > 1, lines, len(self.numeric) == min(self.width, _SAMPLE_COLUMNS)


def find_layout(data: bytearray, source: str, options: TextOptions) -> Layout:
    """The layout of the text, as far as the user's options leave it open."""
    start = after_lines(data, options.skip_rows or 0)
    if not (text := re.compile(rb"\S").search(data, start)):
        raise InputError(f"{source} is empty")
    start = max(start, data.rfind(b"\n", 0, text.start()) + 1)
    head, line = data[start : after_lines(data, 4, start + _SAMPLE_BYTES)], data.count(10, 0, start)
    # Only quotes let a comma be both the decimal mark and the delimiter.
    banned = "," if options.decimal == "," and b'"' not in head else ""
    present = [each for each in _DELIMITERS if ord(each) in head and each != banned]
    samples = []
    for each in options.delimiter or present or "\t":
        samples.append(_Sample(head, each, line))
        if len(samples[-1].data) == _SAMPLE_ROWS:  # The others are judged on the same lines.
            head = head[: after_lines(head, samples[-1].rows[-1].end - line)]
    sample = max(samples, key=_Sample.fit)
    check_width(source, sample.width, MOST_TEXT_COLUMNS)
    rows, header = sample.rows, sample.header
    if len(rows) == 1 and not sample.data and sample.width > 1 and sample.delimiter != " ":
        return Layout(sample.delimiter, sample.width, rows[0].cells, rows[0].end)  # only a header
    if not sample.data and options.may_lack_numbers and sample.delimiter != " ":
        return _layout_of_words(sample, options)
    if not sample.data:
        hint = "if it should, see --delimiter, --skip-rows and --encoding"
        raise InputError(f"{source} has no rows of numbers in its first lines ({hint})")
    stated, skipped = bool(options.header_rows) or options.header, options.skip_rows is not None
    top = rows[0] if skipped else header or _first_row(sample, source, options)
    names: list[str] = []
    start, hint = top.first, "; if that line names the columns, use --header"
    if stated or (stated is None and header and (top is header or not top.values)):
        if not (names := sample.names(top)):
            raise _misfit(sample, top, source)
        below = list(takewhile(lambda row: not row.values, rows[rows.index(top) + 1 :]))
        # A rule of dashes closes a header, and with it a line of units.
        start = next((row for row in below if _RULE.fullmatch("".join(row.cells))), top).end
        start = top.end + options.header_rows - 1 if options.header_rows else start
        last = [top, *below][-1]
        hint = f"; if it gives units or types, use --header-rows {last.end - top.first}"
        if all(name[:1].isalpha() for name in last.cells):
            hint += f", and if line {last.end} is the header, --skip-rows {last.first}"
        hint *= last.end > start
    elif stated is None and _may_be_numbered_header(sample, top):
        raise InputError(
            f"{source}, line {top.first + 1} may be a point or numbers that name the columns; "
            "say which with --no-header or --header"
        )
    elif len(sample.numeric - top.values) < 2:
        hint = ""
    titles = rows.index(top)
    return Layout(sample.delimiter, sample.width, names, start, titles, sample.numeric, hint)


def _layout_of_words(sample: _Sample, options: TextOptions) -> Layout:
    """A table without numbers. Its first full row is a header unless its cells come again."""
    width = Counter(len(row.cells) for row in sample.rows).most_common(1)[0][0]
    top, *below = (row for row in sample.rows if len(row.cells) == width)
    repeated = {c for row in below for c in range(width) if row.cells[c] == top.cells[c] != ""}
    stated = bool(options.header_rows) or options.header
    titles = sample.rows.index(top)
    if 2 * len(repeated) < width if stated is None else stated:
        start = top.end + (options.header_rows or 1) - 1
        return Layout(sample.delimiter, width, top.cells, start, titles)
    return Layout(sample.delimiter, width, (), top.first, titles)


def _first_row(sample: _Sample, source: str, options: TextOptions) -> _Row:
    """The first row of a table without a header, below whatever is plainly a title."""
    rows = [row for row in sample.rows if not _COMMENT.match(row.cells[0])]
    if 0 not in sample.numeric and rows[0].cells[1:] == [str(sample.width - 1)] and rows[1:]:
        return rows[1]  # word2vec's first line counts the words and the dimensions.
    *above, top = rows[: 1 + next(place for place, row in enumerate(rows) if row.values)]
    while above and above[-1].end == top.first and len(above[-1].cells) == sample.width:
        top = above.pop()  # a row of missing values
    if above and above[-1].end == top.first and options.header is not False:
        # One name over "1,5" may head a single column with decimal commas.
        halves = re.fullmatch(rf"{WHOLE},\d+", sample.delimiter.join(top.cells))
        if above[-1].cells[1:] or (halves and not options.decimal):
            raise _misfit(sample, above[-1], source)
    return top


def _may_be_numbered_header(sample: _Sample, row: _Row) -> bool:
    """Whether the row is a run of years, or 0,1,2 (as pandas names columns) above fractions."""
    heads = [row.cells[column] for column in sorted(row.values)]
    below = [each.cells[c] for each in sample.data if each is not row for c in row.values]
    if len(heads) < 2 or not below or not all(head.isdecimal() for head in heads):
        return False
    counts_up = [float(head) - float(heads[0]) for head in heads] == list(range(len(heads)))
    fractions = 10 * sum(re.fullmatch(WHOLE, cell) is not None for cell in below) <= len(below)
    return counts_up and (fractions or not row.cells[0] or 1800 < float(heads[0]) < 2200)


def _misfit(sample: _Sample, row: _Row, source: str) -> InputError:
    return InputError(
        f"{source}, line {row.first + 1} names {len(row.cells)} column(s), but the rows have "
        f"{sample.width} cells; if that line is a title, use --skip-rows {row.end}, "
        "and otherwise see --delimiter and --decimal"
    )
