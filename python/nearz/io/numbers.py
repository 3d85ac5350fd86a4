"""Cells of text to float64, correctly rounded, with either decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import matches, to_arrow, to_numpy

EXACT_INTEGERS = 2**53
_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = f"[-+{_MINUS}]?"
_POWER = r"(?:[eE][-+]?\d+)?"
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
    sure = ~matches(cells, rf"\s*{EITHER_WAY}\s*")
    commas, points = (np.sum(matches(cells, rf"[^{m}]*[{m}]\d+{_POWER}\s*") & sure) for m in ",.")
    return "," if commas > points else "." if points else None


def parse(cells: pa.ChunkedArray, decimal: str, *, stated: bool) -> NDArray[np.float64]:
    """Numbers as text, with NaN for other cells and for integers that a float would round.

    The other mark may group thousands. In a cell like 1,234 it may as well be a decimal mark typed
    by another hand, so that takes the user's word (`stated`), or another cell like 1,234.5.
    """
    if len(cells) and " " in (cells[0].as_py() + cells[-1].as_py()):  # Padding is then the rule.
        cells = pc.utf8_trim_whitespace(cells)
    try:
        values = _parse_plain(cells, decimal)
    except pa.ArrowInvalid:
        values = _parse_any(cells := pc.utf8_trim_whitespace(cells), decimal, stated)
    large = np.flatnonzero(np.abs(values) >= EXACT_INTEGERS)
    if len(large):
        cells = cells.take(to_arrow(large))
        values[large[matches(cells, WHOLE) & ~matches(cells, f".?{EXACT_INTEGERS}")]] = np.nan
    return values


def _parse_plain(cells: pa.ChunkedArray, decimal: str) -> NDArray[np.float64]:
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            raise pa.ArrowInvalid("a point among decimal commas")
        cells = pc.replace_substring(cells, ",", ".")
    return to_numpy(cells, np.float64)


def _parse_any(cells: pa.ChunkedArray, decimal: str, stated: bool) -> NDArray[np.float64]:
    other = "," if decimal == "." else "."
    digits = rf"(?:\d+[{decimal}]?\d*|[{decimal}]\d+){_POWER}"
    grouped = rf"{_THOUSANDS}(?:[{other}{_GAPS}]\d{{3}})+(?:[{decimal}]\d*)?"
    values = np.full(len(cells), np.nan)
    # Rewriting cells with a regular expression is slow, so only the unusual ones get it.
    usual = matches(cells, rf"[-+]?{digits}")
    values[usual] = _parse_plain(cells.take(to_arrow(np.flatnonzero(usual))), decimal)
    cells = cells.take(to_arrow(rows := np.flatnonzero(~usual)))
    good = matches(cells, f"{_MINUS}{digits}|{grouped}")
    unsure = matches(cells, rf"{_THOUSANDS}[{other}]\d{{3}}")
    if not (stated or np.any(good & ~unsure & matches(cells, f".*[{other}].*"))):
        good &= ~unsure
    cells = pc.replace_substring(cells.take(to_arrow(np.flatnonzero(good))), _MINUS, "-")
    cells = pc.replace_substring_regex(cells, f"[{other}{_GAPS}]", "")
    values[rows[good]] = _parse_plain(cells, decimal)
    return values
