"""The vertices of a PLY file. The usual library for it is under the GPL, so NumPy reads them."""

import io
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from nearz.io.table import Table, TextOptions
from nearz.io.text import TextTable
from nearz.io.typed import blaming, check_complete, of_arrays

# The codes mean the same to NumPy and to struct.
_CODES = dict(
    zip(
        (
            *("char", "uchar", "short", "ushort", "int", "uint", "float", "double"),
            *("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"),
        ),
        "bBhHiIfd" * 2,
        strict=True,
    )
)
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class _Element:
    name: str
    count: int
    # One code for a number; for a list, those of its length and of its items.
    properties: dict[str, str] = field(default_factory=dict)


class _TextVertices(TextTable):
    """Values are rounded to the declared type, so that text and binary forms read alike."""

    def __init__(self, text: bytes, source: str, lines_above: int, vertex: _Element) -> None:
        options = TextOptions(" ", ".", header=False, skip_rows=lines_above, encoding="latin-1")
        super().__init__(io.BytesIO(text), source, options)
        if self.width != len(vertex.properties):
            raise ValueError(f"its vertices have {self.width} values, not {len(vertex.properties)}")
        self.names = list(vertex.properties)
        self._codes = list(vertex.properties.values())

    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        values = super().values(columns)
        if all(self._codes[column] == "f" for column in columns):
            with np.errstate(over="ignore"):
                return values.astype(np.float32)
        return values


def read_ply(file: IO[bytes], source: str) -> Table:
    """Reads the element "vertex", wherever it stands, and no faces."""
    data = file.read()
    with blaming(source, "PLY"):
        order, (*before, vertex), start = _header(data)
        if any(len(codes) > 1 for codes in vertex.properties.values()):
            raise ValueError("its vertices hold lists")
        table: Table
        if order or not vertex.count:
            for element in before if order else ():
                start = _skip(data, start, element, order)
            record = np.dtype([(name, order + code) for name, code in vertex.properties.items()])
            rows = min(vertex.count, max(len(data) - start, 0) // record.itemsize)
            vertices = np.frombuffer(memoryview(data)[start:], record, rows)
            table = of_arrays(source, rows, list(vertex.properties), vertices)
        else:
            above = data.count(b"\n", 0, start) + sum(element.count for element in before)
            ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            last = above + vertex.count - 1
            table = _TextVertices(
                data[: ends[last]] if last < len(ends) else data, source, above, vertex
            )
    check_complete(source, table.rows, vertex.count)
    return table


def _header(data: bytes) -> tuple[str, list[_Element], int]:
    """The byte order (none for text), the elements up to the vertices, and where data starts."""
    end = re.search(rb"\nend_header[ \t]*\r?\n", data) if data.startswith(b"ply") else None
    if end is None:
        raise ValueError("it has no header from 'ply' to 'end_header'")
    order = None
    elements: list[_Element] = []
    for line in data[: end.start()].decode("latin-1").split("\n"):
        match line.split():
            case ["format", form, _] if form in _BYTE_ORDERS:
                order = _BYTE_ORDERS[form]
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _CODES:
                elements[-1].properties[name] = _CODES[kind]
            case ["property", "list", size, kind, name] if elements and {size, kind} <= {*_CODES}:
                elements[-1].properties[name] = _CODES[size] + _CODES[kind]
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line.strip()!r}")
    names = [element.name for element in elements]
    if order is None or "vertex" not in names:
        raise ValueError("its header lacks the format or the element 'vertex'")
    return order, elements[: names.index("vertex") + 1], end.end()


def _skip(data: bytes, start: int, element: _Element, order: str) -> int:
    """Where a binary element ends. Lists have to be walked, but they seldom precede vertices."""
    fields = list(element.properties.values())
    if all(len(codes) == 1 for codes in fields):
        return start + element.count * struct.calcsize(order + "".join(fields))
    for _ in range(element.count):
        for codes in fields:
            (length,) = struct.unpack_from(order + codes[0], data, start)
            items = f"{length}{codes[1]}" if codes[1:] else ""
            start += struct.calcsize(order + codes[0] + items)
    return start
