"""Columns of any type as lines of CSV.

Arrow's own writer quotes every string, and every cell of a text file is one here. So the lines are
put together from Arrow's string functions, and only the cells that need quotes get them.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import plain, to_arrow, to_strings
from nearz.io.numbers import NUMBER

_Piece = TypeVar("_Piece")

_STARTS_FORMULA = np.isin(np.arange(256), list(b"-+=@\t\r"))
# These begin like a formula, but a spreadsheet runs nothing for them.
_HARMLESS = rf"^(?:{NUMBER}|[-+]+|-(?i:nan))$"


def _joined(*parts: pa.Array | str, between: str = "", **options: str) -> pa.Array:
    """Each row's parts end to end. A string stands for itself in every row."""
    arrays = (to_strings([x])[0] if isinstance(x, str) else x for x in (*parts, between))
    return pc.binary_join_element_wise(*arrays, **options)


def _contents(cells: pa.Array) -> tuple[NDArray[np.int32], pa.Buffer]:
    """Where each string starts and the last one ends, and the bytes that they are in."""
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return ends - ends[0], (data or pa.py_buffer(b""))[ends[0] : ends[-1]]


def as_text(cells: pa.Array) -> pa.Array:
    """Any column as strings. Bytes are written in hexadecimal, and nested values as in JSON."""
    cells = plain(cells)
    kind = cells.type
    if pa.types.is_struct(kind):
        members = zip(kind, cells.flatten(), strict=True)
        pairs = (_joined(f'"{field.name}": ', _as_item(each)) for field, each in members)
        text = _joined("{", _joined(*pairs, between=", "), "}")
    elif pa.types.is_nested(kind):
        if pa.types.is_map(kind):
            cells = cells.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        sizes = pc.list_value_length(cells).fill_null(0).to_numpy()
        offsets = to_arrow(np.append(0, sizes.cumsum()).astype(np.int32))
        lists = pa.ListArray.from_arrays(offsets, _as_item(cells.flatten()))
        text = _joined("[", pc.binary_join(lists, ", "), "]")
    elif "binary" in str(kind):
        offsets, data = _contents(cells.cast(pa.binary()))
        buffers = [None, pa.py_buffer(2 * offsets), pa.py_buffer(data.hex())]
        text = pa.Array.from_buffers(pa.string(), len(cells), buffers)
    else:
        return cells.cast(pa.string())
    return pc.if_else(cells.is_valid(), text, pa.nulls(len(cells), pa.string()))


def _as_item(cells: pa.Array) -> pa.Array:
    """Values as they stand inside a list or a struct."""
    text = as_text(cells)
    if "string" in str(cells.type) and not pa.types.is_nested(cells.type):
        text = _joined('"', pc.replace_substring_regex(text, r'["\\]', r"\\\0"), '"')
    return text.fill_null("null") if text.null_count else text


def guarded(cells: pa.Array) -> pa.Array:
    """Puts an apostrophe before each string that a spreadsheet would run as a formula."""
    if not len(cells):
        return cells
    offsets, buffer = _contents(cells)
    data = np.frombuffer(buffer, np.uint8)
    firsts = data[offsets[:-1][offsets[:-1] < offsets[1:]]]
    suspects = np.count_nonzero(_STARTS_FORMULA.take(firsts))
    # Half of a column of coordinates may have a sign, and a regular expression is slow. Where the
    # signs are all that is not a digit or a point, there is no formula.
    if not suspects or (
        suspects == np.count_nonzero(firsts == ord("-"))
        and suspects == np.count_nonzero((data - np.uint8(ord("0")) > 9) & (data != ord(".")))
    ):
        return cells
    marked = pc.replace_substring_regex(cells, r"^[-+=@\t\r]", r"'\0")
    return pc.if_else(pc.match_substring_regex(cells, _HARMLESS), cells, marked)


def _escaped(cells: pa.Array) -> pa.Array:
    """A column as it stands in CSV."""
    text = as_text(cells)
    if not len(text) or pa.types.is_primitive(cells.type):
        return text
    text = guarded(text)
    data = _contents(text)[1].to_pybytes()
    if not any(mark in data for mark in b',"\r\n'):
        return text
    quoted = _joined('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, r'[,"\r\n]'), quoted, text)


def to_lines(columns: Sequence[pa.Array], rendered: pa.Array | None = None) -> pa.Array:
    """A line for each row, which ends with that line of `rendered`. A null is an empty cell."""
    cells = [*map(_escaped, columns)]
    if rendered is None:
        rendered = _joined(cells.pop(), "\n", null_handling="replace")
    return _joined(*cells, rendered, between=",", null_handling="replace")


def write_lines(
    file: IO[bytes],
    header: Sequence[str],
    render: Callable[[_Piece], pa.Buffer],
    pieces: Iterable[_Piece],
) -> None:
    """Writes the lines of each piece in order. Making them is slow, so threads share it."""
    threads = min(pa.cpu_count(), 16)
    pending: deque[Future[pa.Buffer]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number, piece in enumerate(pieces):
            if number == 0:  # Not sooner: a search that is refused should print nothing.
                file.write(",".join(_escaped(to_strings(header)).to_pylist()).encode() + b"\n")
            pending.append(pool.submit(render, piece))
            if len(pending) > 2 * threads:
                file.write(pending.popleft().result())
        while pending:
            file.write(pending.popleft().result())
    file.flush()


def to_bytes(lines: pa.Array) -> pa.Buffer:
    """The lines end to end."""
    return _contents(lines)[1] if len(lines) else pa.py_buffer(b"")
