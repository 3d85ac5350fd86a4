"""Finds the columns that hold a whole point in each cell, and reads those that are vectors."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from nearz.io import geometry, typed
from nearz.io.arrow import plain, spread
from nearz.io.errors import check_width
from nearz.io.table import Kind, PointColumn, Table

# A vector as JSON, Python, NumPy, PyTorch or PostgreSQL prints it.
_WRAPPING = r"np\.[a-z]+\d+|array|tensor|dtype=[\w.]+"
_ITEMS = rf"(?=\s*+[^,\s]++[,\s])(?:[-+.,\deE\s\[\]()]|nan|NaN|inf|null|None|{_WRAPPING})+"
_VECTOR = rf"\[{_ITEMS}\]|(?:array|tensor)?\({_ITEMS}\)|\{{{_ITEMS}\}}"
_FRACTION = r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?"
_BARE_VECTOR = rf"{_FRACTION}(?:[ ,;]+{_FRACTION})+"
POINT_CELL = f"{_VECTOR}|{geometry.AS_TEXT}"
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def find_point_columns(
    table: Table, columns: Iterable[int], declared: Mapping[int, geometry.Declaration] | None = None
) -> list[PointColumn]:
    """The vectors and geometries among `columns`, usable or not. `declared` is from metadata."""
    found = []
    for column in columns:
        declaration = (declared or {}).get(column)
        if declaration or table.kind(column) is Kind.TEXT:
            cells = plain(table.cells(column))
            found.append(
                geometry.read(column, cells, declaration) or _vectors(table, column, cells)
            )
    return [each for each in found if each]


def _vectors(table: Table, column: int, cells: pa.ChunkedArray) -> PointColumn | None:
    split: Callable[[pa.ChunkedArray], pa.ChunkedArray]
    if cells.type in (pa.string(), pa.large_string()):
        texts = geometry.some_values(cells)
        alike = sum(bool(re.fullmatch(f"{_VECTOR}|{_BARE_VECTOR}", text)) for text in texts)
        if 2 * alike < max(len(texts), 1):
            return None
        wrapped = any(re.search(_WRAPPING, text) for text in texts)

        def split(cells: pa.ChunkedArray) -> pa.ChunkedArray:
            if wrapped:
                cells = pc.replace_substring_regex(cells, f"{_WRAPPING}|[()]", "")
            for separator in ",;" if any(";" in text for text in texts) else ",":
                cells = pc.replace_substring(cells, separator, " ")
            return pc.ascii_split_whitespace(pc.ascii_trim(cells, "[](){} \t\n"))

    elif isinstance(cells.type, _LISTS) and typed.is_numeric(cells.type.value_type):
        split = lambda lists: lists  # noqa: E731
    elif re.search(r"list<\w+: (\w*list<\w+: )*(double|float|halffloat)", str(cells.type)):
        return PointColumn(
            column, obstacle=f"holds vectors in a form that is not read: {cells.type}"
        )
    else:
        return None

    sample = split(spread(cells)).drop_null().to_pylist()
    lengths = Counter(len(each) for each in sample if each and each != [""])
    if not lengths:
        return None
    ((length, count),) = lengths.most_common(1)
    if count < 0.9 * lengths.total():
        sizes = f"from {min(lengths):,} to {max(lengths):,}"
        return PointColumn(column, obstacle=f"holds vectors of different lengths, {sizes}")
    if any("..." in each for each in sample if isinstance(each[0] if each else 0, str)):
        return PointColumn(column, obstacle="holds vectors that were cut short with '...'")
    check_width(table.source, length)
    lists = cache(lambda: split(cells))

    def fault(row: int) -> str | None:
        items = lists()[row].as_py()
        if items is None or len(items) == length:
            return None
        size = "is empty" if items in ([], [""]) else f"has {len(items):,} value(s)"
        return f"the vector {size}, where the others have {length:,} numbers"

    parts = [f"[{place}]" for place in range(length)]
    return PointColumn(column, parts, lambda: typed.to_matrix(split(cells), length), fault)
