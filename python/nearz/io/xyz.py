"""Point clouds and molecules as plain text: XYZ and PTS."""

import re
from itertools import islice
from typing import IO

from nearz.io.errors import InputError
from nearz.io.layout import Layout, find_layout
from nearz.io.lines import after_lines, read_utf8
from nearz.io.table import Table, TextOptions
from nearz.io.text import TextTable

_COUNT_LINE = re.compile(rb"\n[ \t]*+(\d++)[ \t]*+(?=\n)")
# A count of atoms, a line of any text, and an element's symbol with its position.
_MOLECULE = re.compile(rb"[ \t]*(\d+)[ \t]*\n.*\n[ \t]*([A-Za-z]\w*(?:[ \t]+[-+.\d]\S*){3}.*)")


def read_xyz(file: IO[bytes], source: str, options: TextOptions, *, scans: bool) -> Table:
    """Text whose first three numbers are x, y and z. With `scans`, a count may head each."""
    text = read_utf8(file, source, options.encoding)
    layout = None
    if molecule := _MOLECULE.match(text):
        layout = Layout(" ", len(molecule[2].split()), (), 2)
        counts = [molecule[1], *_COUNT_LINE.findall(text, after_lines(text, 2) - 1)]
    elif counts := _COUNT_LINE.findall(padded := b"\n" + text):
        # They are blanked and not removed, so that messages give the right line.
        text = bytearray(_COUNT_LINE.sub(b"\n", padded, len(counts))[1:])
    if len(counts) > 1 and not scans:
        raise InputError(f"{source} holds several frames; save the one to search as its own file")
    table = TextTable(text, source, layout or find_layout(text, source, options), options)
    if counts and (declared := sum(map(int, counts))) != table.rows:
        table.notes.append(f"its count says {declared:,} points, so it may be cut short")
    if not table.names:
        numeric = (column for column in range(table.width) if table.kind(column).numeric)
        axes = dict(zip(islice(numeric, 3), "xyz", strict=False))
        table.names = [axes.get(column, "") for column in range(table.width)]
    return table
