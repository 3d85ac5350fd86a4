"""The vertices of a PLY file. The usual library for it is under the GPL, so NumPy reads them."""

import re
import struct
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from nearz.io.arrays import of_records
from nearz.io.declared_text import DeclaredText
from nearz.io.errors import blaming, check_complete
from nearz.io.lines import NEVER
from nearz.io.table import Table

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
TYPE_NAMES = {code: name for name, code in list(_CODES.items())[:8]}
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class _Element:
    name: str
    count: int
    names: list[str] = field(default_factory=list)  # of the properties that are not lists
    # For each property: one code for a number; for a list, those of its length and of its items.
    codes: list[str] = field(default_factory=list)

    @property
    def scalars(self) -> list[str]:
        return [code for code in self.codes if len(code) == 1]


def read_ply(file: IO[bytes], source: str) -> Table:
    """Reads the element "vertex", wherever it stands, without its lists, and no faces."""
    data = file.read()
    with blaming(source, "PLY"):
        order, (*before, vertex), start = _header(data)
        if not vertex.names:
            raise ValueError("its vertices have no numbers")
        if order:
            for element in before:
                start = _binary_records(data, start, element, order)[1]
            records = _binary_records(data, start, vertex, order)[0]
            record = np.dtype([("", order + code) for code in vertex.scalars])
            vertices = np.frombuffer(records, record, len(records) // record.itemsize)
            table = of_records(source, vertices, vertex.names)
        else:
            start = _after_records(data, start, sum(element.count for element in before))
            text = data[start : _after_records(data, start, vertex.count)]
            if vertex.scalars != vertex.codes:
                text = b"\n".join(_without_lists(line, vertex) for line in text.split(b"\n"))
            above = data.count(b"\n", 0, start)
            table = DeclaredText(text, source, above, vertex.names, vertex.scalars)
    check_complete(source, table.rows, vertex.count)
    table.is_cloud = True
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
                elements[-1].names.append(name)
                elements[-1].codes.append(_CODES[kind])
            case ["property", "list", size, kind, _] if elements and {size, kind} <= {*_CODES}:
                elements[-1].codes.append(_CODES[size] + _CODES[kind])
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line.strip()!r}")
    names = [element.name for element in elements]
    if order is None or "vertex" not in names:
        raise ValueError("its header lacks the format or the element 'vertex'")
    return order, elements[: names.index("vertex") + 1], end.end()


def _after_records(data: bytes, start: int, count: int) -> int:
    """The offset below `count` lines of text that are not blank, or that of the end."""
    most = min(count, len(data))
    lines = re.compile(rb"(?:\s*+.++\n?|%b){0,%d}+" % (NEVER.encode(), most)).match(data, start)
    return lines.end() if lines else start


def _without_lists(line: bytes, element: _Element) -> bytes:
    words, kept = line.split(), []
    for codes in element.codes if words else ():
        if len(codes) == 1:
            kept += words[:1]
        del words[: 1 + (int(words[0]) if codes[1:] else 0)]
    return b" ".join(kept)


def _binary_records(
    data: bytes, start: int, element: _Element, order: str
) -> tuple[memoryview | bytearray, int]:
    """An element's records without their lists, and where it ends.

    Lists have to be walked one by one, but they seldom stand among or before the vertices.
    """
    if element.scalars == element.codes:
        end = start + element.count * struct.calcsize(order + "".join(element.codes))
        return memoryview(data)[start:end], end
    fields = [[struct.Struct(order + code) for code in codes] for codes in element.codes]
    kept = bytearray()
    for _ in range(element.count):
        for first, *items in fields:
            if items:
                start += max(first.unpack_from(data, start)[0], 0) * items[0].size
            else:
                kept += data[start : start + first.size]
            start += first.size
    return kept, start
