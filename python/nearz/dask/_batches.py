"""Batches, which are what tasks pass one another: tuples of arrays with the same number of rows.

Dask's workers give freed memory straight back to the system, so every new array causes page faults.
With small pages those cost several times as much as filling it, so we arrange for huge pages.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearz._shards import copy_rows

Batch: TypeAlias = tuple[NDArray[Any], ...]
# Row numbers; None stands for all, in order.
Rows: TypeAlias = NDArray[np.int64] | None
# The shape of a row, and the type, of each array.
Layout: TypeAlias = list[tuple[tuple[int, ...], np.dtype[Any]]]

_HUGE_PAGE = 2 << 20
_CACHE_LINE = 64


class PackedBatch(tuple[NDArray[Any], ...]):
    """A batch in one block of memory, here and on any worker that it is sent to."""

    block: NDArray[np.uint8]
    # Whether it was unpickled. Its block may then be a view of all that was moved with it.
    moved: bool

    def __new__(cls, rows: int, layout: Layout, block: NDArray[np.uint8] | None = None) -> Self:
        places, end = [], 0
        for shape, dtype in layout:
            places.append(((rows, *shape), dtype, end))
            end += -(-rows * prod(shape) * dtype.itemsize // _CACHE_LINE) * _CACHE_LINE
        memory = _allocate(end) if block is None else block
        if memory.ctypes.data % 8:  # Dask unpacks buffers at any offset.
            memory = memory.copy()
        batch = super().__new__(cls, (np.ndarray(s, t, memory, at) for s, t, at in places))
        batch.block, batch.moved = memory, block is not None
        return batch

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (len(self[0]), layout_of(self), self.block)


def _allocate(size: int) -> NDArray[np.uint8]:
    """NumPy asks for huge pages from 4 MiB on, but gets only those that lie whole in the array."""
    if size < _HUGE_PAGE:
        return np.empty(size, np.uint8)
    room = np.empty(size + _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size]


def layout_of(batch: Batch, integers: type[np.integer] | None = None) -> Layout:
    types = (integers if integers and array.dtype.kind == "i" else array.dtype for array in batch)
    return [(array.shape[1:], np.dtype(t)) for array, t in zip(batch, types, strict=True)]


def copy(source: Batch, target: Batch, source_rows: Rows = None, target_rows: Rows = None) -> None:
    """Copy rows from one batch to another. Integers may change between 32 and 64 bits."""
    for ours, theirs in zip(source, target, strict=True):
        copy_rows(ours, theirs, source_rows=source_rows, target_rows=target_rows)


def gather(choices: Sequence[tuple[Batch, Rows]], layout: Layout) -> PackedBatch:
    """Join some rows of each batch."""
    sizes = [len(batch[0] if rows is None else rows) for batch, rows in choices]
    gathered = PackedBatch(sum(sizes), layout)
    for (batch, rows), size, end in zip(choices, sizes, accumulate(sizes), strict=True):
        copy(batch, tuple(array[end - size : end] for array in gathered), rows)
    return gathered


def take(batch: Batch, rows: Rows) -> PackedBatch:
    return gather([(batch, rows)], layout_of(batch))


def join(batches: Sequence[Batch]) -> PackedBatch:
    """Integers that have travelled in 32 bits are widened again."""
    joined = PackedBatch(sum(len(batch[0]) for batch in batches), layout_of(batches[0], np.int64))
    for out, *arrays in zip(joined, *batches, strict=True):
        np.concatenate(arrays, out=out)
    return joined
