"""What every reader returns: rows and columns, before any column is called a coordinate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

EXACT_INTEGERS = 2**53
_FIRST_ROWS = 1000
# Fewer rows look like ids by chance too often.
_SHORTEST_COUNTER = 4
_SHORTEST_KEY = 10


class InputError(ValueError):
    """A file cannot be used as it is. The message names the place, the cause and the remedy."""


@dataclass(frozen=True)
class TextOptions:
    """How a text table is written. None means: find out from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str = "utf-8"


class Kind(Enum):
    """What most of a column holds."""

    NUMBERS = auto()
    COUNTER = auto()  # whole numbers that rise by one with each row
    RISING = auto()  # whole numbers that rise with each row, with gaps
    DISTINCT = auto()  # a different whole number in each row
    TEXT = auto()
    EMPTY = auto()

    @property
    def numeric(self) -> bool:
        return self not in (Kind.TEXT, Kind.EMPTY)


def kind_of_whole_numbers(rows: int, first: Callable[[int], NDArray[Any]]) -> Kind:
    """How much like an id a column is. `first(n)` is its first n values, NaN where unusable."""
    for count in (_FIRST_ROWS, rows):  # The first few settle it for most columns.
        values = first(count)
        if np.any(np.diff(np.sort(values)) == 0):
            return Kind.NUMBERS
    steps = np.diff(values)
    steps = steps[~np.isnan(steps)]  # A bad row does not make an id a coordinate.
    if rows >= _SHORTEST_COUNTER and len(steps) and np.all(steps == 1):
        return Kind.COUNTER
    if len(steps) + 1 < _SHORTEST_KEY:
        return Kind.NUMBERS
    return Kind.RISING if np.all(steps > 0) else Kind.DISTINCT


@dataclass
class Heading:
    """The columns of a file. They count from 0 here, and from 1 in messages."""

    source: str
    width: int
    names: Sequence[str]  # empty without a header

    def title(self, column: int) -> str:
        """The column's name, or its position where it has none."""
        return (self.names[column] if self.names else "") or str(column + 1)

    def titles(self, columns: Sequence[int]) -> str:
        """A list of columns that fits in a message."""
        titles = [self.title(column) for column in columns]
        return ", ".join(titles if len(titles) <= 12 else [*titles[:8], "...", titles[-1]])


class Table(Heading, ABC):
    """An opened file."""

    def __init__(self, source: str, rows: int, width: int, names: Sequence[str] = ()) -> None:
        super().__init__(source, width, names)
        self.rows = rows
        self.notes: list[str] = []  # what the reader decided that the user should hear of
        self.vectors: dict[str, range] = {}  # runs of columns that the file stores as one
        self.has_placeholders = False  # rows of NaN are part of the format, and no fault

    @abstractmethod
    def kind(self, column: int) -> Kind:
        """What the column mostly holds."""

    @abstractmethod
    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        """The columns as a (rows, len(columns)) array, not finite where a cell is unusable."""

    @abstractmethod
    def text(self, column: int) -> pa.ChunkedArray:
        """The column as strings."""

    def place(self, row: int) -> str:
        """Where a person finds the row, such as "a.csv, line 7"."""
        return f"{self.source}, row {row}"

    def cell(self, row: int, column: int) -> str:
        """The start of a message about one cell: its place and its value."""
        value = self.text(column)[row].as_py()
        return f"{self.place(row)}, column {self.title(column)}: {value[:60]!r}"

    def fault(self, row: int, column: int) -> str:
        """Why `values` has no finite number for this cell."""
        return f"{self.cell(row, column)} is not a finite number"

    def too_large(self, row: int, column: int) -> str:
        """The fault of an integer beyond EXACT_INTEGERS."""
        return f"{self.cell(row, column)} is too large an integer to be held exactly"
