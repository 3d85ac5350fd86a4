"""Plain arrays: NumPy's .npy files, and the .fvecs family."""

import math
from collections.abc import Sequence
from functools import cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io.arrow import to_arrow
from nearz.io.errors import InputError, blaming, check_width
from nearz.io.point_columns import find_point_columns
from nearz.io.table import Kind, Table

_VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}


class ArrayTable(Table):
    """An array of numbers, which keep their type. A flat array is one column."""

    def __init__(self, array: NDArray[Any], source: str) -> None:
        if array.dtype.kind not in "biuf":
            raise InputError(f"{source} holds values of type {array.dtype}, not real numbers")
        if array.ndim not in (1, 2) or 0 in array.shape[1:]:
            raise InputError(f"{source} has shape {array.shape}; points need (rows, coordinates)")
        rows = self._array = array if array.ndim == 2 else array[:, None]
        super().__init__(source, len(rows), rows.shape[1], (), lambda c: _to_cells(rows[:, c]))

    def _kind(self, column: int) -> Kind:
        return Kind.NUMBERS

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        whole = list(columns) == list(range(self.width))
        return self._array if whole else self._array[:, columns]


def _to_cells(values: NDArray[Any]) -> pa.ChunkedArray:
    """An array with a value or a vector for each row, as a column."""
    if values.dtype.kind not in "biuf":
        return pa.chunked_array([pa.array(values.astype(str).tolist())])
    if values.dtype.kind == "b":
        values = values.view(np.uint8)
    elif values.dtype.kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float32 if values.itemsize == 2 else np.float64)
    cells = to_arrow(values.reshape(-1))
    if values.ndim > 1:
        cells = pa.FixedSizeListArray.from_arrays(cells, math.prod(values.shape[1:]))
    return pa.chunked_array([cells])


def of_fields(source: str, rows: int, names: Sequence[str], fields: Sequence[Any]) -> Table:
    """A table with a column for each of the arrays `fields`, which may hold vectors."""
    cells = cache(lambda column: _to_cells(np.asarray(fields[column])))
    table = Table(source, rows, len(names), names, cells)
    vectors = [column for column, field in enumerate(fields) if len(field.shape) > 1]
    table.add_point_columns(find_point_columns(table, vectors))
    return table


def of_records(source: str, records: NDArray[Any], names: Sequence[str]) -> Table:
    """A table of a structured array's fields, under `names`. One named "_" is padding."""
    fields = zip(names, records.dtype.names or (), strict=True)
    kept = [(name, records[field]) for name, field in fields if name != "_"]
    return of_fields(source, len(records), [name for name, _ in kept], [each for _, each in kept])


def read_npy(stream: IO[bytes], size: int, source: str) -> Table:
    """Reads one array, plain or structured. Pickled objects are refused, since they run code."""
    form = np.lib.format
    with blaming(source, ".npy"):
        short = form.read_magic(stream) == (1, 0)
        shape, _, item = (form.read_array_header_1_0 if short else form.read_array_header_2_0)(
            stream
        )
        if math.prod(shape) * item.itemsize > size - stream.tell() or not item.itemsize:
            raise ValueError(f"it is too small for the shape {shape} in its header")
        if len(shape) == 2:
            check_width(source, shape[1])
        stream.seek(0)
        array = form.read_array(stream, allow_pickle=False)
    if array.dtype.names and array.ndim == 1:
        return of_records(source, array, array.dtype.names)
    return ArrayTable(array, source)


def read_vecs(stream: IO[bytes], source: str, suffix: str) -> ArrayTable:
    """Reads rows that each hold their length as an int32, and then their values."""
    data = stream.read()
    item = np.dtype(_VECS_TYPES[suffix])
    length = int.from_bytes(data[:4], "little")
    if length and len(data) % (4 + length * item.itemsize) == 0 and data[4:]:
        rows = np.frombuffer(data, [("length", "<i4"), ("values", item, (length,))])
        if np.all(rows["length"] == length):
            return ArrayTable(rows["values"].copy(), source)
    raise InputError(
        f"{source} is not a readable {suffix} file: it is cut short, or its rows differ in length"
    )
