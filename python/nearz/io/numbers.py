"""Cells of text to float64, correctly rounded, with either decimal mark."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import matches, to_arrow, to_numpy

EXACT_INTEGERS = 2**53
_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = f"[-+{_MINUS}]?"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_THOUSANDS = rf"{_SIGN}[1-9]\d{{0,2}}"

# Wider than what `parse` takes, so that a column of "12 km" or "(3.5)" gets an error instead of
# being passed over as text.
NUMBER = (
    rf"[-+{_MINUS}($€£]*(?:\d+(?:[,.{_GAPS}]\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?"
    r"\s?(?:[-)%$€£]|°\s?[NSEW]?|[kcm]?m)?|[-+]?(?i:inf|infinity)"
)
MISSING = r"(?i:|-+|\?|-?nan|n/?a|null|none|#[a-z/0]+[!?]|#n/a)"
WHOLE = rf"{_SIGN}\d+"
EITHER_WAY = rf"{_THOUSANDS}[.,]\d{{3}}"  # 1,234 is one and a bit, or over a thousand
DOUBTFUL_COMMA = rf"{_THOUSANDS},\d{{3}}"


def decimal_mark(cells: pa.ChunkedArray) -> str | None:
    """The mark that most cells vouch for, or None if no cell does."""
    commas, points = (matches(cells, rf"[^{m}]*[{m}]\d+{_EXPONENT}\s*") for m in ",.")
    sure = ~matches(cells, rf"\s*{EITHER_WAY}\s*")
    return (
        ","
        if np.sum(commas & sure) > np.sum(points & sure)
        else "."
        if np.any(points & sure)
        else None
    )


def parse(cells: pa.ChunkedArray, decimal: str, *, stated: bool) -> NDArray[np.float64]:
    """Numbers as text, with NaN for other cells and for integers that a float would round.

    The other mark may group thousands. In a cell like 1,234 it may as well be a decimal mark typed
    by another hand, so that takes the user's word (`stated`), or another cell like 1,234.5.
    """
    values = _parse_plain(cells, decimal)
    if values is None:
        cells = pc.utf8_trim_whitespace(cells)
        values = _parse_plain(cells, decimal)
    if values is None:
        values = _parse_any(cells, decimal, stated)
    large = np.flatnonzero(np.abs(values) >= EXACT_INTEGERS)
    if len(large):
        cells = cells.take(to_arrow(large))
        values[large[matches(cells, WHOLE) & ~matches(cells, f".?{EXACT_INTEGERS}")]] = np.nan
    return values


def _parse_plain(cells: pa.ChunkedArray, decimal: str) -> NDArray[np.float64] | None:
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        return to_numpy(cells, np.float64)
    return None


def _parse_any(column: pa.ChunkedArray, decimal: str, stated: bool) -> NDArray[np.float64]:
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
