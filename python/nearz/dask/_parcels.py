"""Arrays with the same number of rows, which is what tasks pass one another.

Dask's workers give freed memory straight back to the system, so a new array is faulted in afresh.
In small pages that costs several times as much as filling it; hence the care for huge ones here.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearz import _core

Parcel: TypeAlias = tuple[NDArray[Any], ...]
# Row numbers; None stands for all, in order.
Rows: TypeAlias = NDArray[np.int64] | None
# The shape of a row, and the type, of each array.
Layout: TypeAlias = list[tuple[tuple[int, ...], np.dtype[Any]]]

_HUGE_PAGE = 2 << 20
_LINE = 64


class Packed(tuple[NDArray[Any], ...]):
    """A parcel in one block of memory, here and on any worker that it is sent to."""

    block: NDArray[np.uint8]
    moved: bool  # If so, the block may be a view of all that was moved with it.

    def __new__(cls, rows: int, layout: Layout, block: NDArray[np.uint8] | None = None) -> Self:
        places, end = [], 0
        for shape, dtype in layout:
            places.append(((rows, *shape), dtype, end))
            end += -(-rows * prod(shape) * dtype.itemsize // _LINE) * _LINE
        memory = _allocate(end) if block is None else block
        if memory.ctypes.data % 8:  # Dask unpacks buffers at any offset.
            memory = memory.copy()
        parcel = super().__new__(cls, (np.ndarray(s, t, memory, at) for s, t, at in places))
        parcel.block, parcel.moved = memory, block is not None
        return parcel

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (len(self[0]), layout_of(self), self.block)


def _allocate(size: int) -> NDArray[np.uint8]:
    """NumPy asks for huge pages from 4 MiB on, but gets only those that lie whole in the array."""
    if size < _HUGE_PAGE:
        return np.empty(size, np.uint8)
    room = np.empty(size + _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size]


def layout_of(parcel: Parcel, integers: type[np.integer] | None = None) -> Layout:
    types = (integers if integers and array.dtype.kind == "i" else array.dtype for array in parcel)
    return [(array.shape[1:], np.dtype(t)) for array, t in zip(parcel, types, strict=True)]


def copy(
    source: Parcel, target: Parcel, source_rows: Rows = None, target_rows: Rows = None
) -> None:
    """Integers may change between 32 and 64 bits."""
    for ours, theirs in zip(source, target, strict=True):
        axes = np.s_[:, None] if ours.ndim == 1 else np.s_[:, :]
        _core.shard_copy(ours[axes], source_rows, theirs[axes], target_rows)


def gather(choices: Sequence[tuple[Parcel, Rows]], layout: Layout) -> Packed:
    """Join some rows of each parcel."""
    sizes = [len(parcel[0] if rows is None else rows) for parcel, rows in choices]
    gathered = Packed(sum(sizes), layout)
    for (parcel, rows), size, end in zip(choices, sizes, accumulate(sizes), strict=True):
        copy(parcel, tuple(array[end - size : end] for array in gathered), rows)
    return gathered


def take(parcel: Parcel, rows: Rows) -> Packed:
    return gather([(parcel, rows)], layout_of(parcel))


def join(parcels: Sequence[Parcel]) -> Packed:
    """Integers that have travelled in 32 bits are widened again."""
    joined = Packed(sum(len(parcel[0]) for parcel in parcels), layout_of(parcels[0], np.int64))
    for out, *arrays in zip(joined, *parcels, strict=True):
        np.concatenate(arrays, out=out)
    return joined
