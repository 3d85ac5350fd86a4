"""The Point Cloud Library's format: text, binary or compressed.

pypcd4 checks the header and knows the types. It does not read the data, because it scrambles
compressed fields of several values, and trusts the sizes that a header claims.
"""

import re
import struct
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from nearz.extras import require
from nearz.io.arrays import of_records
from nearz.io.declared_text import DeclaredText
from nearz.io.errors import MOST_TEXT_COLUMNS, blaming, check_complete, check_width
from nearz.io.table import PointColumn, Table

_MOST_LZF_GROWTH = 88  # Three bytes of LZF stand for at most 264.


def read_pcd(file: IO[bytes], source: str) -> Table:
    """Reads all fields but the padding. One with several values is a vector."""
    data = file.read()
    with blaming(source, "PCD"):
        end = re.search(rb"(?im)^DATA[ \t]+(\w+)[ \t]*(?:\r?\n|\Z)", data)
        if end is None:
            raise ValueError("its header has no line DATA")
        names, record, points, height = _header(data[: end.start()].decode("latin-1"), source)
        body, form = memoryview(data)[end.end() :], end[1].lower()
        if form == b"ascii":
            table = _text(bytes(body), source, data.count(b"\n", 0, end.end()), names, record)
        elif form == b"binary" or not points:
            rows = min(points, len(body) // record.itemsize)
            table = of_records(source, np.frombuffer(body, record, rows), names)
        elif form == b"binary_compressed":
            table = of_records(source, _unpack(body, record, points), names)
        else:
            raise ValueError(f"its data is stored as {form.decode()!r}")
    check_complete(source, table.rows, points)
    table.is_cloud, table.has_placeholders = True, height > 1
    return table


def _header(text: str, source: str) -> tuple[list[str], np.dtype[Any], int, int]:
    """The fields' names, the type of a point, the number of points and the height of their grid."""
    pypcd4 = require("pypcd4", "pcd", "reading PCD files")
    lines = {words[0].upper(): words[1:] for words in map(str.split, text.split("\n")) if words}
    names = lines.get("FIELDS") or lines["COLUMNS"]
    counts = [int(count) for count in lines.get("COUNT", [1] * len(names))]
    check_width(source, sum(counts), MOST_TEXT_COLUMNS)
    width, height = (int(lines.get(key, [1])[0]) for key in ("WIDTH", "HEIGHT"))
    points = int(lines.get("POINTS", [width * height])[0])
    scalars = pypcd4.MetaData(
        fields=[str(field) for field in range(len(names))],  # The names may repeat.
        size=lines["SIZE"],
        type=[letter.upper() for letter in lines["TYPE"]],
        count=[1] * len(names),
        points=points,
        width=width,
    ).build_dtype()
    fields = [
        (field, scalars[field], (count,) * (count != 1))
        for field, count in zip(scalars.names, counts, strict=True)
    ]
    names = [name if count else "_" for name, count in zip(names, counts, strict=True)]
    return names, np.dtype(fields), points, height


def _unpack(body: memoryview, record: np.dtype[Any], points: int) -> NDArray[Any]:
    """The compressed form holds each field for all the points, and then the next field."""
    lzf = require("lzf", "pcd", "reading PCD files")
    packed, size = struct.unpack_from("<II", body)
    if size != points * record.itemsize or not size / _MOST_LZF_GROWTH <= packed <= len(body) - 8:
        raise ValueError("the size of its data is not the one in its header")
    data = lzf.decompress(bytes(body[8 : 8 + packed]), size)
    records = np.empty(points, record)
    for name in record.names or ():
        field, offset = record.fields[name][:2]  # type: ignore[index]
        if field.itemsize:
            records[name] = np.frombuffer(data, field, points, offset * points)
    return records


def _text(body: bytes, source: str, above: int, names: list[str], record: np.dtype[Any]) -> Table:
    """Each value of a vector is a cell of its own here, and the first stands for the field."""
    titles: list[str] = []
    types, vectors = [], []
    for field, name in enumerate(names):
        count = record[field].itemsize // record[field].base.itemsize
        if count > 1 and name != "_":
            vectors.append(range(len(titles), len(titles) + count))
        titles += [name, *(f"{name} {place + 1}" for place in range(1, count))][:count]
        types += [record[field].base] * count
    table = DeclaredText(body, source, above, titles, types)

    def vector(cells: range) -> PointColumn:
        parts = [f"[{place}]" for place in range(len(cells))]
        return PointColumn(cells[0], parts, lambda: table.values(cells))

    table.add_point_columns([vector(cells) for cells in vectors])
    return table
