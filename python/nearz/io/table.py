"""What every reader returns: rows and columns, before any column is called a coordinate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray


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
    TEXT = auto()
    EMPTY = auto()


class Table(ABC):
    """An opened file. Rows and columns count from 0 here; messages count columns from 1."""

    def __init__(self, source: str, rows: int, width: int, names: Sequence[str] = ()) -> None:
        self.source = source
        self.rows = rows
        self.width = width
        self.names = names  # empty without a header
        self.notes: list[str] = []  # what the reader decided that the user should hear of

    def title(self, column: int) -> str:
        """The column's name, or its position where it has none."""
        return (self.names[column] if self.names else "") or str(column + 1)

    def titles(self, columns: Sequence[int]) -> str:
        """A list of columns that fits in a message."""
        titles = [self.title(column) for column in columns]
        return ", ".join(titles if len(titles) <= 12 else [*titles[:8], "...", titles[-1]])

    @abstractmethod
    def kind(self, column: int) -> Kind:
        """What the column mostly holds."""

    @abstractmethod
    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        """The columns as a (rows, len(columns)) array, not finite where a cell is unusable."""

    @abstractmethod
    def text(self, column: int) -> pa.ChunkedArray:
        """The column as strings."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a person finds the row, such as "a.csv, line 7"."""

    def cell(self, row: int, column: int) -> str:
        """The start of a message about one cell: its place and its value."""
        value = self.text(column)[row].as_py()
        return f"{self.place(row)}, column {self.title(column)}: {value[:60]!r}"

    def fault(self, row: int, column: int) -> str:
        """Why `values` has no finite number for this cell."""
        return f"{self.cell(row, column)} is not a finite number"
