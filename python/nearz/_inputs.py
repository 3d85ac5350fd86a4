"""Turns what users pass into what the library takes, without rounding anything."""

import operator
from collections.abc import Sized
from numbers import Integral
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INT64 = np.dtype(np.int64)

_EXACT_INTEGERS = 2**53
_MOST_THREADS = 2**31 - 1


def as_floats(values: ArrayLike, what: str) -> Floats:
    """Return a contiguous native array: float32 if `values` is, and otherwise float64."""
    if type(values) is np.ndarray and (values.dtype is FLOAT64 or values.dtype is FLOAT32):
        flags = values.flags
        if flags.c_contiguous and flags.aligned:
            return values
    array = _as_array(values, what)
    kind = array.dtype.kind
    if kind == "O":
        array = _from_objects(array, what)
    elif kind in "iu":
        if array.itemsize == 8 and _magnitude(array) > _EXACT_INTEGERS:
            large = (array > _EXACT_INTEGERS) | (array < -_EXACT_INTEGERS)
            _refuse_any(large, what, "an integer beyond 2^53, which float64 would round")
    elif kind == "f":
        if array.itemsize > 8:
            with np.errstate(over="ignore"):
                rounded = (array.astype(FLOAT64) != array) & ~np.isnan(array)
            _refuse_any(rounded, what, "a value that float64 would round")
        elif not isinstance(values, np.ndarray) and _magnitude(array) >= _EXACT_INTEGERS:
            # Among floats in a list or a data frame, NumPy has already rounded any such integer.
            cells = values.astype(object) if hasattr(values, "astype") else values
            _from_objects(np.asarray(cells, dtype=object), what)
    elif kind != "b":
        found = "text" if kind in "SUT" else str(array.dtype)
        raise ValueError(f"{what} must be real numbers, not {found}")
    single = array.dtype.kind == "f" and array.itemsize == 4
    array = np.asarray(array, FLOAT32 if single else FLOAT64, order="C")
    return array if array.flags.aligned else array.copy()


def _as_array(values: ArrayLike, what: str) -> NDArray[Any]:
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        _refuse_any(np.ma.getmaskarray(values), what, "a masked value")
    try:
        return np.asarray(values)
    except ValueError as error:
        rows = values if isinstance(values, list | tuple) else ()
        sizes = [len(row) if isinstance(row, Sized) else 1 for row in rows]
        for number, size in enumerate(sizes):
            if size != sizes[0]:
                raise ValueError(
                    f"{what}: row {number} has {size} values, but row 0 has {sizes[0]}"
                ) from None
        raise ValueError(f"{what}: {error}") from None


def _magnitude(array: NDArray[Any]) -> float:
    magnitude: float = max(array.max(initial=0).item(), -array.min(initial=0).item())
    return magnitude


def _refuse_any(bad: NDArray[np.bool_], what: str, cause: str) -> None:
    if bad.any():
        row = np.argwhere(np.atleast_2d(bad))[0, 0]
        raise ValueError(f"{what}: row {row} has {cause}")


def _from_objects(array: NDArray[Any], what: str) -> Floats:
    if array.ndim == 0:
        raise ValueError(f"{what} must be a dense array, not {type(array.item()).__name__}")
    floats = np.empty(array.shape)
    for row, (cells, converted) in enumerate(zip(*np.atleast_2d(array, floats), strict=True)):
        for column, cell in enumerate(cells.flat):
            if isinstance(cell, Integral) and abs(int(cell)) > _EXACT_INTEGERS:
                raise ValueError(
                    f"{what}: row {row} has an integer beyond 2^53, which float64 would round"
                )
            try:
                if isinstance(cell, str | bytes):
                    raise TypeError
                converted.flat[column] = float(cell)
            except TypeError:
                raise ValueError(
                    f"{what}: row {row} has {cell!r} in column {column}, which is not a number"
                ) from None
    return floats


def positive(value: SupportsIndex, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{what} must be an integer, not {value!r}") from None
    if number < 1:
        raise ValueError(f"{what} must be at least 1, not {number}")
    return number


def thread_count(threads: SupportsIndex | None) -> int:
    """Return the library's form, in which 0 is the default."""
    return 0 if threads is None else min(positive(threads, "threads"), _MOST_THREADS)


def choice(value: str, names: tuple[str, ...], what: str) -> int:
    if value not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)
