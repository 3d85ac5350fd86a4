"""Tables whose columns have types of their own, as in Parquet and the point-cloud formats."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io import numbers
from nearz.io.arrow import to_arrow, to_numpy
from nearz.io.table import EXACT_INTEGERS, InputError, Kind, Table, kind_of_whole_numbers


class TypedTable(Table):
    """Named columns, each made by `fetch` only when it is used."""

    def __init__(
        self, source: str, rows: int, names: Sequence[str], fetch: Callable[[int], pa.ChunkedArray]
    ) -> None:
        super().__init__(source, rows, len(names), names)
        self._fetch = fetch

    def kind(self, column: int) -> Kind:
        cells = self._fetch(column)
        if self.rows and cells.null_count == self.rows:
            return Kind.EMPTY
        if pa.types.is_integer(cells.type):
            return kind_of_whole_numbers(
                self.rows, lambda rows: to_floats(cells[:rows], np.float64)
            )
        real = pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type)
        return Kind.NUMBERS if real else Kind.TEXT

    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        cells = [self._fetch(column) for column in columns]
        dtype = float_type(cells)
        values = np.empty((self.rows, len(cells)), dtype)
        for axis, each in enumerate(cells):
            if self.kind(columns[axis]).numeric:
                values[:, axis] = to_floats(each, dtype)
            else:
                values[:, axis] = numbers.parse(self.text(columns[axis]), ".", stated=False)
        return values

    def text(self, column: int) -> pa.ChunkedArray:
        cells = self._fetch(column)
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"{self.source}: column {self.title(column)} holds {cells.type}, "
                "which is neither numbers nor text"
            ) from None
        return cells.fill_null("") if cells.null_count else cells

    def fault(self, row: int, column: int) -> str:
        cell = self._fetch(column)[row]
        if cell.is_valid and pa.types.is_integer(cell.type):
            return self.too_large(row, column)
        return super().fault(row, column)


def of_arrays(source: str, rows: int, names: Sequence[str], arrays: Any) -> TypedTable:
    """A table of the NumPy arrays `arrays[name]`."""
    return TypedTable(
        source, rows, names, lambda c: pa.chunked_array([to_arrow(np.asarray(arrays[names[c]]))])
    )


@contextmanager
def blaming(source: str, form: str) -> Iterator[None]:
    """Turns whatever another library raises on a damaged file into an InputError."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{source} is not a readable {form} file: {cause}") from None


def check_complete(source: str, found: int, declared: int) -> None:
    """Refuses a file that has not the number of points that its header gives."""
    if found != declared:
        raise InputError(
            f"{source} is cut short or damaged: it has {found:,} points, "
            f"and its header says {declared:,}"
        )


def float_type(columns: Sequence[pa.ChunkedArray]) -> type[np.floating[Any]]:
    """float32 if that holds every value of the columns' types."""
    narrow = all(each.type in (pa.float16(), pa.float32()) for each in columns)
    return np.float32 if narrow else np.float64


def to_floats(cells: pa.ChunkedArray, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """With NaN for nulls, and for integers that a float would round."""
    if pa.types.is_decimal(cells.type):  # Arrow's direct cast is not correctly rounded.
        cells = cells.cast(pa.string())
    elif pa.types.is_integer(cells.type) and cells.type.bit_width == 64:
        signed = pa.types.is_signed_integer(cells.type)
        filled = cells.fill_null(2 * EXACT_INTEGERS) if cells.null_count else cells
        whole = to_numpy(filled, np.int64 if signed else np.uint64)
        return np.where(
            (whole >= -EXACT_INTEGERS * signed) & (whole <= EXACT_INTEGERS), whole, np.nan
        )
    cells = cells.cast(pa.from_numpy_dtype(dtype), safe=False)
    return to_numpy(cells.fill_null(np.nan) if cells.null_count else cells, dtype)
