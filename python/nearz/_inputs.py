"""Turns what users pass into what the library takes, without rounding anything."""

import operator
from collections.abc import Callable, Sequence, Sized
from itertools import chain
from numbers import Integral
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._errors import RowError
from nearz._frames import is_vector, names_of, select

Floats: TypeAlias = NDArray[np.floating[Any]]
Progress: TypeAlias = Callable[[int, int], object]
_Number = TypeVar("_Number")

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INT64 = np.dtype(np.int64)

EXACT_INTEGERS = 2**53
MOST_THREADS = 2**31 - 1
_NARROW = {"i1": np.int8, "u1": np.uint8, "b1": np.uint8, "f2": np.float16}
_TOO_LARGE = "has an integer beyond 2^53, which float64 would round"
_WITHOUT_UNITS = {int, float, list, tuple, np.ndarray, *np.sctypeDict.values()}


def as_floats(values: ArrayLike, what: str) -> Floats:
    """Return a contiguous native array: float32 if `values` is, and otherwise float64."""
    if type(values) is np.ndarray and (values.dtype is FLOAT64 or values.dtype is FLOAT32):
        flags = values.flags
        if flags.c_contiguous and flags.aligned:
            return values
    return _to_floats(values, _as_array(values, what), what)


def _to_floats(values: ArrayLike, array: NDArray[Any], what: str) -> Floats:
    """`array` is what NumPy made of `values`."""
    if array.dtype.kind == "O" and array.shape[1:] in ((), (1,)) and _holds_vectors(array):
        return as_floats(array.ravel().tolist(), what)
    kind = array.dtype.kind
    if kind == "O":
        array = _from_objects(array, what)
    elif kind in "iu":
        if array.itemsize == 8 and _magnitude(array) > EXACT_INTEGERS:
            large = (array > EXACT_INTEGERS) | (array < -EXACT_INTEGERS)
            refuse_any(np.atleast_2d(large), what, _TOO_LARGE)
    elif kind == "f":
        if array.itemsize > 8:
            with np.errstate(over="ignore"):
                rounded = (array.astype(FLOAT64) != array) & ~np.isnan(array)
            refuse_any(np.atleast_2d(rounded), what, "has a value that float64 would round")
        elif may_be_rounded(values, array):
            _from_objects(np.atleast_1d(exact_cells(values)), what)
    elif kind != "b":
        found = "text" if kind in "SUT" else str(array.dtype)
        raise ValueError(f"{what} must be real numbers, not {found}")
    single = array.dtype.kind == "f" and array.itemsize == 4
    dtype = FLOAT32 if single else FLOAT64
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return np.asarray(array, dtype)
    _core.require_memory(array.size * dtype.itemsize)
    return np.array(array, dtype, order="C")


def as_stored(values: ArrayLike, what: str) -> NDArray[Any]:
    """As `as_floats`, but leave int8, uint8 and float16 as they are, and make booleans bytes."""
    if type(values) is np.ndarray and values.itemsize > 2:
        return as_floats(values, what)
    array = _as_array(values, what)
    narrow = _NARROW.get(array.dtype.str[1:])
    return np.require(array, narrow, ["C", "A"]) if narrow else _to_floats(values, array, what)


def _as_array(values: ArrayLike, what: str) -> NDArray[Any]:
    refuse_units(values, what)
    values = unmasked(values, what, np.atleast_2d)
    try:
        return np.asarray(values)
    except ValueError as error:
        rows = values if isinstance(values, list | tuple) else ()
        sizes = [len(row) if isinstance(row, Sized) else 1 for row in rows]
        for number, size in enumerate(sizes):
            if rows[number] is None:
                raise RowError(what, number, "is missing") from None
            if size != sizes[0]:
                detail = f"has {size} values, but row 0 has {sizes[0]}"
                raise RowError(what, number, detail) from None
        raise ValueError(f"{what}: {error}") from None


def _holds_vectors(column: NDArray[Any]) -> bool:
    """Whether this is how NumPy sees a column of lists or arrays, from any kind of frame."""
    return column.ndim > 0 and is_vector(next((c for c in column.flat if c is not None), None))


def unmasked(
    values: ArrayLike, what: str, as_rows: Callable[[Any], NDArray[Any]] = np.atleast_1d
) -> ArrayLike:
    """Refuse masked values, which NumPy would replace by whatever lies under the mask."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        refuse_any(as_rows(np.ma.getmaskarray(values)), what, "has a masked value")
    return values


def refuse_units(values: object, what: str) -> None:
    """Refuse quantities, such as astropy's, pint's and unyt's, whose unit NumPy would drop."""
    level: Sequence[Any] = values if type(values) is list else (values,)
    for _ in range(3):  # the whole, its rows and their cells
        kinds = set(map(type, level))
        if not kinds <= _WITHOUT_UNITS:
            for unit in filter(None, map(_unit_of, level)):
                raise ValueError(
                    f"{what} has the unit {unit}, but nearz takes plain numbers: convert it to "
                    "the index's unit, and pass its value or magnitude"
                )
        if float in kinds or not all(issubclass(kind, list | tuple) for kind in kinds):
            return
        level = list(chain.from_iterable(level))


def _unit_of(value: object) -> str | None:
    for holder in value, getattr(value, "dtype", None):
        for attribute in "unit", "units":
            unit = getattr(holder, attribute, None)
            # A frame's column or a dataset's note can have that name too, so go by the class.
            if type(unit).__name__.endswith(("Unit", "Quantity")):
                return None if str(unit) == "dimensionless" else str(unit)
    return None


def may_be_rounded(values: object, array: NDArray[Any]) -> bool:
    """Whether NumPy may have rounded an integer, in making one float array of mixed `values`."""
    mixed = array.dtype.kind == "f" and not isinstance(values, np.ndarray)
    return mixed and _magnitude(array) >= EXACT_INTEGERS


def exact_cells(values: Any) -> NDArray[np.object_]:
    """Return the cells of a list or a frame as objects, each of its own type."""
    names = names_of(values)
    if names is None or len(np.shape(values)) != 2:
        return np.asarray(values, object)
    columns = (select(values, [column]) for column in range(len(names)))
    return np.hstack([np.asarray(column).astype(object) for column in columns])


def _magnitude(array: NDArray[Any]) -> float:
    magnitude: float = max(array.max(initial=0).item(), -array.min(initial=0).item())
    return magnitude


def refuse_any(bad: NDArray[np.bool_], what: str, detail: str) -> None:
    """Raise an error about the first place that is true in `bad`, whose first axis is the rows."""
    if bad.any():
        row, *rest = np.unravel_index(bad.argmax(), bad.shape or (1,))
        raise RowError(what, int(row), detail, int(rest[0]) if rest else None)


def _from_objects(array: NDArray[Any], what: str) -> Floats:
    if array.ndim == 0:
        raise ValueError(f"{what} must be a dense array, not {type(array.item()).__name__}")
    floats = np.empty(array.shape)
    for row, (cells, converted) in enumerate(zip(*np.atleast_2d(array, floats), strict=True)):
        for column, cell in enumerate(cells.flat):
            if isinstance(cell, Integral) and abs(int(cell)) > EXACT_INTEGERS:
                raise RowError(what, row, _TOO_LARGE, column)
            if type(cell) not in _WITHOUT_UNITS:
                refuse_units(cell, what)
            try:
                if isinstance(cell, str | bytes):
                    raise TypeError
                converted.flat[column] = float(cell)
            except TypeError:
                detail = f"has {cell!r} in column {column}, which is not a number"
                raise RowError(what, row, detail, column) from None
    return floats


def as_number(value: _Number, what: str) -> _Number:
    """Return one number as it is, unless it has a unit."""
    if type(value) is not float:
        refuse_units(value, what)
    return value


def as_radii(radius: ArrayLike) -> float | Floats:
    """One float stays as it is, which is the quickest for the binding."""
    return radius if type(radius) is float else as_doubles(radius, "radius")


def as_doubles(values: ArrayLike, what: str) -> Floats:
    """Return one number or a flat list of them as a flat float64 array."""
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
        number = value if type(value) is int else operator.index(as_number(value, what))
    except TypeError:
        raise ValueError(f"{what} must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"{what} must be at least {least}, not {number}")
    return number


def options(
    threads: SupportsIndex | None, progress: Progress | None, mask: ArrayLike | None
) -> tuple[int, Progress | None, NDArray[np.bool_] | None]:
    """Return the threads, the progress callback and the mask as the binding takes them."""
    count = 0 if threads is None else min(at_least(1, threads, "threads"), MOST_THREADS)
    if mask is None:
        return count, progress, None
    shown = np.asarray(unmasked(mask, "mask"))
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
