"""What every reader returns: rows and columns, before any column is called a coordinate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io import numbers, typed
from nearz.io.arrow import to_arrow
from nearz.io.errors import InputError
from nearz.io.names import ID, fold, words


@dataclass(frozen=True)
class TextOptions:
    """How a text table is written. None means: find out from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str = "utf-8"
    header_rows: int | None = None
    quotes: bool | None = None
    may_lack_numbers: bool = False  # as a table of categories does


class Kind(Enum):
    """What most of a column holds."""

    NUMBERS = auto()
    WHOLE = auto()  # numbers that the file writes or types as integers, as it would an id
    TEXT = auto()
    EMPTY = auto()

    @property
    def numeric(self) -> bool:
        return self in (Kind.NUMBERS, Kind.WHOLE)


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
        if len(columns) <= 12:
            return ", ".join(map(self.title, columns))
        return f"{self.titles(columns[:8])}, ..., {self.title(columns[-1])}"

    def named(self, name: str) -> list[int]:
        """The columns of that name: spelled exactly so, or else in any letter case and spacing."""
        alike = self._by_name.get(fold(name), [])
        return [column for column in alike if self.names[column] == name] or alike

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            columns.setdefault(fold(name), []).append(column)
        return columns


@dataclass
class PointColumn:
    """A column with a whole point in each cell: a vector or a geometry.

    Each of its coordinates is a further column of the table, such as `v[0]` or `geometry.x`.
    """

    column: int
    parts: Sequence[str] = ()  # what follows the column's name in those of its coordinates
    read: Callable[[], NDArray[Any]] | None = None  # gives NaN for a cell that is no point
    fault: Callable[[int], str | None] = lambda row: None  # what is wrong with a row's cell
    obstacle: str = ""  # why the column as a whole cannot be used; it then has no parts
    geometry: bool = False
    primary: bool = False  # among several geometries, this is the one that places the row
    geographic: bool | None = None  # whether x is longitude and y latitude, if the file says
    crs: str | None = None  # the code of a projected CRS, such as EPSG:27700
    coordinates: range = range(0)  # set by the table

    @cached_property
    def points(self) -> NDArray[Any]:
        assert self.read is not None
        return self.read()


class Table(Heading):
    """An opened file. `cells(column)` gives each of the file's own columns as it is stored."""

    def __init__(
        self,
        source: str,
        rows: int,
        width: int,
        names: Sequence[str],
        cells: Callable[[int], pa.ChunkedArray],
    ) -> None:
        super().__init__(source, width, names)
        self.rows, self.cells = rows, cells
        self.own_columns = range(width)  # The parts of point columns come after these.
        self.notes: list[str] = []  # what the reader decided that the user should hear of
        self._last_read: tuple[list[int], NDArray[Any]] = [], np.empty(0)
        # What the file declares about itself:
        self.point_columns: list[PointColumn] = []
        self.index_columns: set[int] = set()  # these name the rows, as a pandas index does
        self.is_cloud = False  # its points are x, y and z, and nothing else
        self.in_degrees = False  # a cloud's x and y are longitude and latitude
        self.has_placeholders = False  # rows of NaN are part of the format, and no fault
        self.withheld: NDArray[np.bool_] | None = None  # rows that count as deleted
        self.decimal: str | None = None  # the decimal mark, if the cells are text from a text file
        self.ragged: Mapping[int, Sequence[str]] = {}  # rows of another length; `cells` has none
        # What a copy of the file must keep beside the cells:
        self.schema: pa.Schema | None = None  # of Parquet
        self.original: Any = None  # of LAS

    def add_point_columns(self, found: Sequence[PointColumn]) -> None:
        """Gives the table a column for each of their coordinates."""
        if not found:
            return
        names = list(self.names) or [self.title(column) for column in self.own_columns]
        for each in found:
            each.coordinates = range(len(names), len(names) + len(each.parts))
            names += [self.title(each.column) + part for part in each.parts]
        self.names, self.width, self.point_columns = names, len(names), list(found)

    def owner(self, column: int) -> PointColumn | None:
        """The point column that this column is, or is a coordinate of."""
        owners = (x for x in self.point_columns if column == x.column or column in x.coordinates)
        return next(owners, None)

    def kind(self, column: int) -> Kind:
        """What the column mostly holds."""
        return self._kind(column) if column in self.own_columns else Kind.NUMBERS

    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        """The columns as a (rows, len(columns)) array, not finite where a cell is unusable."""
        if max(columns) in self.own_columns:
            # Columns are often looked at to choose them, and then read.
            if self._last_read[0] != list(columns):
                self._last_read = list(columns), self._numbers(columns)
            return self._last_read[1]
        owner = self.owner(max(columns))
        assert owner is not None
        if list(columns) == list(owner.coordinates):
            return owner.points
        if min(columns) in owner.coordinates:
            return owner.points[:, np.subtract(columns, owner.coordinates.start)]
        return np.hstack([self.values([column]) for column in columns])

    def _kind(self, column: int) -> Kind:
        cells = self.cells(column)
        if self.rows and cells.null_count == self.rows:
            return Kind.EMPTY
        if pa.types.is_integer(cells.type):
            return Kind.WHOLE
        return Kind.NUMBERS if typed.is_numeric(cells.type) else Kind.TEXT

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        cells = [self.cells(column) for column in columns]
        dtype = typed.float_type(cells)
        values = np.empty((self.rows, len(cells)), dtype)
        for axis, each in enumerate(cells):
            if typed.is_numeric(each.type):
                values[:, axis] = typed.to_floats(each, dtype)
            else:
                values[:, axis] = numbers.parse(self.text(columns[axis]), ".", stated=False)
        return values

    def text(self, column: int) -> pa.ChunkedArray:
        """The column as strings, which are empty where it has no value."""
        if column in self.own_columns:
            cells = self.cells(column)
        else:
            cells = pa.chunked_array([to_arrow(self.values([column])[:, 0])])
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"{self.source}: column {self.title(column)} holds {cells.type}, "
                "which is neither numbers nor text"
            ) from None
        return cells.fill_null("") if cells.null_count else cells

    def verbatim(self, column: int) -> pa.ChunkedArray:
        """One of the file's own columns, for a copy of the file."""
        return self.cells(column)

    def typed(self, column: int) -> pa.ChunkedArray:
        """The same for a copy in a format that has types."""
        cells = self.verbatim(column)
        if self.decimal is None:
            return cells
        is_code = self.names and self.names[column] and ID.fullmatch(words(self.names[column]))
        return typed.from_text(cells, self.decimal, whole_only=bool(is_code))  # 1.10 is not 1.1.

    @cached_property
    def row_bytes(self) -> int:
        """About how much a row holds."""
        sample = self.own_columns[:: 1 + len(self.own_columns) // 1000]
        held = sum(self.cells(column).nbytes for column in sample) * len(self.own_columns)
        return int(held // max(self.rows * len(sample), 1))

    def shown(self, row: int, column: int) -> str:
        """A cell as a message quotes it."""
        if column not in self.own_columns:
            value = self.values([column])[row, 0]
            return repr("" if np.isnan(value) else str(value))
        cell = self.cells(column)[row]
        return repr(str(cell.as_py()).strip()[:60] if cell.is_valid else "")

    def place(self, row: int) -> str:
        """Where a person finds the row, such as "a.csv, line 7"."""
        return f"{self.source}, row {row}"

    def cell(self, row: int, column: int) -> str:
        """The start of a message about one cell: its place and its value."""
        return f"{self.place(row)}, column {self.title(column)}: {self.shown(row, column)}"

    def fault(self, row: int, column: int) -> str:
        """Why `values` has no finite number for this cell."""
        if (owner := self.owner(column)) and (fault := owner.fault(row)):
            return f"{self.place(row)}, column {self.title(owner.column)}: {fault}"
        if self.shown(row, column).strip("'").lstrip("+-").isdecimal():
            return f"{self.cell(row, column)} is too large an integer to be held exactly"
        return f"{self.cell(row, column)} is not a finite number"

    def refusal(self, message: str) -> InputError:
        """An error that also shows the columns, so that the user can choose among them."""
        own = self.own_columns
        lines = [message, f"The columns of {self.source}, with a value of each:"]
        for column in own if len(own) <= 30 else [*own[:24], *own[-3:]]:
            name = self.names[column] if self.names else ""
            value = self.shown(self.rows // 2, column) if self.rows else ""
            lines.append(f"{column + 1:>5}  {name:<20} {value}".rstrip())
        return InputError("\n".join(lines))
