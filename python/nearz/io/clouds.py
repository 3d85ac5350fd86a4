"""Point clouds from scanners and surveys: XYZ, PTS, PCD, LAS and LAZ."""

import io
import re
from itertools import islice
from typing import IO

import numpy as np

from nearz.extras import require
from nearz.io.table import Table, TextOptions
from nearz.io.text import TextTable
from nearz.io.typed import blaming, check_complete, of_arrays

_COUNT_LINE = re.compile(rb"\n(?:\xef\xbb\xbf)?[ \t]*+(\d++)[ \t\r]*+(?=\n)")


def read_xyz(file: IO[bytes], source: str, options: TextOptions) -> Table:
    """Text whose first three numbers are x, y and z. In PTS, a count heads each scan."""
    text = b"\n" + file.read()
    counts = _COUNT_LINE.findall(text)
    if counts:  # Blanked and not removed, so that messages give the right line.
        text = _COUNT_LINE.sub(b"\n", text, len(counts))
    table = TextTable(io.BytesIO(text[1:]), source, options)
    if counts and (declared := sum(map(int, counts))) != table.rows:
        table.notes.append(f"its count says {declared:,} points, so it may be cut short")
    if not table.names:
        numeric = (column for column in range(table.width) if table.kind(column).numeric)
        axes = dict(zip(islice(numeric, 3), "xyz", strict=False))
        table.names = [axes.get(column, "") for column in range(table.width)]
    return table


def read_pcd(file: IO[bytes], source: str) -> Table:
    """The Point Cloud Library's format: text, binary or compressed."""
    pypcd4 = require("pypcd4", "pcd", "reading PCD files")
    # pypcd4 refuses versions before 0.7, although they differ only in having no viewpoint.
    data = re.sub(rb"(?m)^VERSION .*", b"#", file.read(), count=1)
    with blaming(source, "PCD"):
        cloud = pypcd4.PointCloud.from_fileobj(io.BytesIO(data))
    fields = np.atleast_1d(cloud.pc_data)
    check_complete(source, len(fields), cloud.metadata.points)
    names = [name for name in fields.dtype.names or () if name[0] != "#"]  # less the padding
    table = of_arrays(source, len(fields), names, fields)
    table.has_placeholders = cloud.metadata.height > 1
    return table


def read_las(file: IO[bytes], source: str) -> Table:
    """LAS and LAZ, with x, y and z scaled and offset to float64 map coordinates."""
    laspy = require("laspy", "las", "reading LAS and LAZ files")
    with blaming(source, "LAS"), laspy.open(file, closefd=False) as reader:
        if reader.header.are_points_compressed:
            require("lazrs", "las", "reading LAZ files")
        declared = reader.header.point_count
        cloud = reader.read()
    check_complete(source, len(cloud.points), declared)
    others = [each.name for each in cloud.point_format.dimensions if each.num_elements == 1][3:]
    return of_arrays(source, declared, ["x", "y", "z", *others], cloud)
