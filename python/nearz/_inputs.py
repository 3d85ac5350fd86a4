"""Turns what users pass into what the library takes, without rounding anything."""

import operator
from collections.abc import Callable, Sized
from numbers import Integral
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Progress: TypeAlias = Callable[[int, int], object]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INT64 = np.dtype(np.int64)

EARTH_RADIUS = 6_371_008.8  # metres, as in the library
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


def as_doubles(values: ArrayLike, what: str) -> Floats:
    """Return one number or a flat list of them as a flat float64 array."""
    if type(values) is float:
        return np.array((values,))
    array = as_floats(values, what)
    if array.ndim > 1:
        raise ValueError(f"{what} must be one number or a flat list, not of shape {array.shape}")
    return array.astype(FLOAT64, copy=False).reshape(-1)


def per_axis(values: ArrayLike, dims: int, what: str) -> Floats:
    array = as_doubles(values, what)
    if len(array) != dims and np.ndim(values) > 0:
        raise ValueError(f"{what} must be one number or {dims}, one per axis, not {len(array)}")
    return np.repeat(array, dims // len(array)) if dims else array


def per_row(values: ArrayLike | None, rows: int, what: str) -> Floats | None:
    array = None if values is None else as_doubles(values, what)
    if array is not None and len(array) != rows:
        raise ValueError(f"{what} must have {rows} values, one per point, not {len(array)}")
    return array


def at_least(least: int, value: SupportsIndex, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{what} must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"{what} must be at least {least}, not {number}")
    return number


def options(
    threads: SupportsIndex | None, progress: Progress | None, mask: ArrayLike | None
) -> tuple[int, Progress | None, NDArray[np.bool_] | None]:
    """Return what every call takes, in the library's form."""
    count = 0 if threads is None else min(at_least(1, threads, "threads"), _MOST_THREADS)
    if mask is None:
        return count, progress, None
    shown = np.asarray(mask)
    # Integers are refused, as they could as well be a list of ids.
    if shown.ndim != 1 or (shown.dtype != np.bool_ and shown.size):
        raise ValueError(
            "mask must be a flat array of booleans, one per point, "
            f"not {shown.dtype} of shape {shown.shape}"
        )
    return count, progress, np.ascontiguousarray(shown, np.bool_)


def choice(value: str, names: tuple[str, ...], what: str) -> int:
    if value not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)
