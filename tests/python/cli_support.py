"""What the command-line tests share."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLES = Path(__file__).with_name("tables")  # small, invented files of the kinds that users bring


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The lines below the header, with the four standard columns as numbers."""
        assert self.status == 0, self.err
        header, *rows = cells(self.out)
        assert header[:4] == ["query", "rank", "neighbor", "distance"]
        return [(*map(int, row[:3]), float(row[3]), *row[4:]) for row in rows]


def cells(text):
    """The rows of CSV, with its header."""
    return list(csv.reader(io.StringIO(text)))


def edges(distances, ids):
    """The rows that the command line should write for the result of a Python search."""
    found = np.argwhere(np.isfinite(distances)).tolist()
    return [(i, j + 1, int(ids[i, j]), float(distances[i, j])) for i, j in found]
