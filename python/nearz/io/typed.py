"""Columns that have types of their own, as in Parquet and the point clouds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import matches, spread, to_arrow, to_numpy
from nearz.io.numbers import EXACT_INTEGERS, parse


def is_numeric(kind: pa.DataType) -> bool:
    """Whether `to_floats` takes a column of this type."""
    return bool(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    )


def from_text(cells: pa.ChunkedArray, decimal: str, *, whole_only: bool = False) -> pa.ChunkedArray:
    """Strings as integers or floats if no value is lost that way. Codes such as 007 stay text."""
    whole = r"0|-?[1-9]\d{0,17}"
    fraction = rf"-?(?:0|[1-9]\d*)[{decimal}]\d+|-?(?:0|[1-9]\d{{0,14}})"
    real = rf"{fraction}|-?\d(?:[{decimal}]\d+[eE][-+]?|[eE][-+])\d{{1,3}}|-?inf|nan|NaN"
    for pattern, kind in ((whole, pa.int64()), (real, pa.float64()))[: 2 - whole_only]:
        if all(matches(each, rf" *(?:{pattern})? *").all() for each in (spread(cells), cells)):
            text = pc.ascii_trim_whitespace(cells)
            filled = pc.binary_length(text).cast(pa.bool_())
            if not pc.any(filled).as_py():
                break
            text = pc.replace_substring(text, ",", ".") if decimal == "," else text
            return pc.if_else(filled, text, pa.nulls(1, pa.string())[0]).cast(kind)
    return cells


def float_type(columns: Sequence[pa.ChunkedArray]) -> type[np.floating[Any]]:
    """float32 if that holds every value of the columns' types."""
    narrow = all(each.type in (pa.float16(), pa.float32()) for each in columns)
    return np.float32 if narrow else np.float64


def to_floats(cells: pa.ChunkedArray, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """Typed numbers, with NaN for nulls and for integers that a float would round."""
    if pa.types.is_decimal(cells.type):  # Arrow's direct cast is not correctly rounded.
        cells = cells.cast(pa.string())
    elif pa.types.is_integer(cells.type) and cells.type.bit_width == 64:
        signed = pa.types.is_signed_integer(cells.type)
        filled = cells.fill_null(2 * EXACT_INTEGERS) if cells.null_count else cells
        whole = to_numpy(filled, np.int64 if signed else np.uint64)
        exact = (whole >= -EXACT_INTEGERS * signed) & (whole <= EXACT_INTEGERS)
        return np.where(exact, whole, np.nan)
    cells = cells.cast(pa.from_numpy_dtype(dtype), safe=False)
    return to_numpy(cells.fill_null(np.nan) if cells.null_count else cells, dtype)


def to_matrix(lists: pa.ChunkedArray, length: int) -> NDArray[Any]:
    """A row for each list, which is NaN unless the list has that length."""
    sizes = pc.list_value_length(lists)
    full = np.flatnonzero(
        to_numpy(sizes.fill_null(0) if sizes.null_count else sizes, np.int64) == length
    )
    items = pc.list_flatten(lists if len(full) == len(lists) else lists.take(to_arrow(full)))
    if is_numeric(items.type):
        values = to_floats(items, float_type([items]))
    else:
        values = parse(items, ".", stated=False)
    if len(full) == len(lists):
        return values.reshape(-1, length)
    points = np.full((len(lists), length), np.nan, values.dtype)
    points[full] = values.reshape(-1, length)
    return points
