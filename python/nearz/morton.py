"""Z-values (Morton keys) at full precision.

A key interleaves the bits of a row's coordinates, the first axis most significant. Signed and
floating coordinates are first mapped to unsigned ones in the same order.
"""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from nearz import _core
from nearz._inputs import at_least, refuse_units

__all__ = ["argsort", "decode", "encode"]

_ENCODE, _DECODE, _ARGSORT = range(3)
_NUMBERS = {"u": 1, "i": 2, "f": 3}


def encode(coordinates: ArrayLike, bits: SupportsIndex | None = None) -> NDArray[np.uint64]:
    """Return keys of shape (n, words): right-aligned, the most significant word first.

    `bits` per coordinate defaults to the type's width. An integer that does not fit is an error;
    a float keeps its leading bits. Given `bits`, a plain list of integers counts as unsigned.
    """
    rows = _rows(coordinates, bits)
    layout = _layout(rows.shape[1], rows.dtype, bits)
    keys = np.empty((len(rows), _words(layout)), np.uint64)
    _core.morton(_ENCODE, *layout, rows, keys)
    return keys


def decode(
    keys: ArrayLike,
    dims: SupportsIndex,
    dtype: DTypeLike = np.uint64,
    bits: SupportsIndex | None = None,
) -> NDArray[Any]:
    """Return the (n, dims) coordinates that `keys` were made from, given their type and bits."""
    kind = np.dtype(dtype).newbyteorder("=")
    layout = _layout(at_least(1, dims, "dims"), kind, bits)
    words = _unsigned(keys, "keys")
    if words.ndim != 2 or words.shape[1] != _words(layout):
        raise ValueError(f"keys must have shape (n, {_words(layout)}), not {words.shape}")
    rows = np.empty((len(words), layout[0]), kind)
    _core.morton(_DECODE, *layout, words, rows)
    return rows


def argsort(points: ArrayLike, bits: SupportsIndex | None = None) -> NDArray[np.int64]:
    """Return the row numbers in the order of their keys. Equal keys keep their order."""
    rows = _rows(points, bits)
    order = np.empty(len(rows), np.int64)
    _core.morton(_ARGSORT, *_layout(rows.shape[1], rows.dtype, bits), rows, order)
    return order


def _rows(coordinates: ArrayLike, bits: SupportsIndex | None) -> NDArray[Any]:
    refuse_units(coordinates, "coordinates")
    rows = np.asarray(coordinates)
    # NumPy would take integers on both sides of 2^63 for floats.
    if (rows.dtype.kind != "i" or bits is not None) and _is_plain_integers(coordinates):
        rows = _unsigned(coordinates, "coordinates")
    if rows.ndim != 2:
        raise ValueError(f"coordinates must have shape (n, d), not {rows.shape}")
    return np.require(rows, rows.dtype.newbyteorder("="), ["C", "A"])


def _is_plain_integers(values: object) -> bool:
    """Whether these are lists of Python's own integers, which have no type to go by."""
    if isinstance(values, list | tuple):
        return all(map(_is_plain_integers, values))
    return type(values) is int


def _unsigned(values: ArrayLike, what: str) -> NDArray[np.uint64]:
    array = values if isinstance(values, np.ndarray) else np.asarray(values, object)
    integers = array.dtype.kind in "iu" or all(isinstance(v, int | np.integer) for v in array.flat)
    if not integers or int(array.min(initial=0)) < 0 or int(array.max(initial=0)) >> 64:
        hint = "; pass signed ones as a NumPy array" if what == "coordinates" else ""
        raise ValueError(f"{what} must be integers from 0 to 2^64 - 1{hint}")
    return np.require(array, np.uint64, ["C", "A"])


def _layout(
    dims: int, dtype: np.dtype[Any], bits: SupportsIndex | None
) -> tuple[int, int, int, int]:
    if dtype.kind not in _NUMBERS or dtype.itemsize > 8:
        raise ValueError(f"coordinates must be integers or floats of up to 64 bits, not {dtype}")
    width = 8 * dtype.itemsize if bits is None else at_least(1, bits, "bits")
    if width > 64:
        raise ValueError(f"bits must be at most 64, not {width}")
    return dims, _NUMBERS[dtype.kind], dtype.itemsize, width


def _words(layout: tuple[int, int, int, int]) -> int:
    dims, _, _, bits = layout
    return -(-dims * bits // 64)
