"""Cells of text to float64, correctly rounded, with either decimal mark."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import matches, to_arrow, to_numpy

_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = f"[-+{_MINUS}]?"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_THOUSANDS = rf"{_SIGN}[1-9]\d{{0,2}}"

# Wider than what `parse` takes, so that a column of "12 km" or "(3.5)" gets an error instead of
# being passed over as text.
_MEANT_AS_NUMBER = re.compile(
    rf"[-+{_MINUS}($€£]*(?:\d+(?:[,.{_GAPS}]\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?"
    r"\s?(?:[-)%$€£]|°\s?[NSEW]?|[kcm]?m)?|[-+]?(?i:inf|infinity)"
)
_MISSING = re.compile(r"|-+|\?|-?nan|n/?a|null|none|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)

WHOLE = rf"{_SIGN}\d+"
EITHER_WAY = rf"{_THOUSANDS}[.,]\d{{3}}"  # 1,234 is one and a bit, or over a thousand


def is_number(cell: str) -> bool:
    """Whether the writer evidently meant the cell as a number."""
    return _MEANT_AS_NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or one of the usual ways to say so."""
    return _MISSING.fullmatch(cell) is not None


def parse_plain(column: pa.ChunkedArray, decimal: str) -> NDArray[np.float64] | None:
    """The column's values if each cell is a plain number with that decimal mark, else None."""
    if decimal == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    try:
        return to_numpy(column, np.float64)
    except pa.ArrowInvalid:
        return None


def decimal_mark(columns: Sequence[pa.ChunkedArray]) -> str | None:
    """The mark that most cells vouch for, or None if every cell with a comma reads both ways."""
    commas = points = unsure_commas = 0
    for column in columns:
        sure = ~matches(column, EITHER_WAY)
        comma = matches(column, rf"[^,]*,\d+{_EXPONENT}")
        commas += int(np.sum(comma & sure))
        unsure_commas += int(np.sum(comma & ~sure))
        points += int(np.sum(matches(column, rf"[^.]*\.\d+{_EXPONENT}") & sure))
    if commas > points:
        return ","
    return None if unsure_commas and not points else "."


def parse(column: pa.ChunkedArray, decimal: str, *, stated: bool) -> NDArray[np.float64]:
    """The column's values, with NaN for each cell that is not a number.

    The other mark may group thousands. In a cell like 1,234 it may as well be a decimal mark typed
    by another hand, so that takes the user's word (`stated`), or another cell like 1,234.5.
    """
    other = "," if decimal == "." else "."
    digits = rf"(?:\d+[{decimal}]?\d*|[{decimal}]\d+){_EXPONENT}"
    grouped = rf"{_THOUSANDS}(?:[{other}{_GAPS}]\d{{3}})+(?:[{decimal}]\d*)?"
    values = np.full(len(column), np.nan)

    def convert(rows: NDArray[np.intp], cells: pa.ChunkedArray) -> None:
        values[rows] = to_numpy(pc.replace_substring(cells, ",", "."), np.float64)

    # Rewriting cells with a regular expression is slow, so only the unusual ones get it.
    usual = matches(column, rf"[-+]?{digits}")
    rows = np.flatnonzero(usual)
    convert(rows, column.take(to_arrow(rows)))
    rows = np.flatnonzero(~usual)
    cells = column.take(to_arrow(rows))
    good = matches(cells, f"{_MINUS}{digits}|{grouped}")
    if not stated:
        unsure = matches(cells, rf"{_THOUSANDS}[{other}]\d{{3}}")
        if not np.any(good & ~unsure & matches(cells, f".*[{other}].*")):
            good &= ~unsure
    cells = pc.replace_substring(cells.take(to_arrow(np.flatnonzero(good))), _MINUS, "-")
    convert(rows[good], pc.replace_substring_regex(cells, f"[{other}{_GAPS}]", ""))
    return values
