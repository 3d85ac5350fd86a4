"""Plain arrays: NumPy's .npy files, and the .fvecs family."""

from collections.abc import Sequence
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io.arrow import to_arrow
from nearz.io.table import InputError, Kind, Table

_VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}


class ArrayTable(Table):
    """An array of numbers, which keep their type. A flat array is one column."""

    def __init__(self, array: NDArray[Any], source: str) -> None:
        if array.dtype.kind not in "biuf":
            raise InputError(f"{source} holds values of type {array.dtype}, not real numbers")
        if array.ndim not in (1, 2) or 0 in array.shape[1:]:
            raise InputError(f"{source} has shape {array.shape}; points need (rows, coordinates)")
        self._array = array if array.ndim == 2 else array[:, None]
        super().__init__(source, len(array), self._array.shape[1])

    def kind(self, column: int) -> Kind:
        return Kind.NUMBERS

    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        whole = list(columns) == list(range(self.width))
        return self._array if whole else self._array[:, columns]

    def text(self, column: int) -> pa.ChunkedArray:
        values = self._array[:, column]
        values = values.astype({"f": np.float64, "u": np.uint64}.get(values.dtype.kind, np.int64))
        return pa.chunked_array([to_arrow(values).cast(pa.string())])


def read_npy(stream: IO[bytes], source: str) -> ArrayTable:
    """Reads one array. Pickled objects are refused, since loading them runs code."""
    try:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{source} is not a readable .npy file: {error}") from None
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
