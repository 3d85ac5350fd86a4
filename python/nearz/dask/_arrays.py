"""Between Dask arrays and tasks.

Only Dask's collection protocol is used for that, since the array class under the setting
array.query-planning has another constructor and fewer methods.
"""

from collections.abc import Sequence
from itertools import accumulate, product
from math import ceil
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import is_dask_collection, tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef
from numpy.typing import DTypeLike, NDArray

from nearz._inputs import FLOAT32, as_floats, refuse_units
from nearz.dask._tasks import Tasks


class Declared(NamedTuple):
    """What an array says about one of its chunks. Dask itself never checks that."""

    what: str
    first: int  # the id of its first row
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def check(self, chunk: NDArray[Any]) -> NDArray[Any]:
        """Return the chunk, unless using it as declared would misnumber rows or round values."""
        rounded = self.dtype == FLOAT32 and not np.can_cast(chunk.dtype, FLOAT32)
        if chunk.shape != self.shape or rounded:
            raise ValueError(
                f"{self.what}: the chunk at row {self.first} is {chunk.dtype} of shape "
                f"{chunk.shape}, but the array declares {self.dtype} of shape {self.shape}. "
                "Declare the right type and chunks, with NaN for sizes that are unknown"
            )
        return chunk


def chunks_of(array: da.Array, what: str) -> list[tuple[TaskRef, Declared]]:
    """Return the chunks of a 2-D array, row by row."""
    heights, widths = array.chunks
    places = product(zip(accumulate(heights, initial=0), heights, strict=False), widths)
    return [
        (TaskRef(key), Declared(what, int(first), (int(height), int(width)), array.dtype))
        for key, ((first, height), width) in zip(_keys(array), places, strict=True)
    ]


def from_tasks(
    tasks: Tasks,
    step: str,
    chunks: tuple[tuple[int, ...], ...],
    dtype: DTypeLike,
    inputs: Sequence[da.Array],
) -> da.Array:
    """Return the array whose chunks are the results of `step`. The tasks may read `inputs`."""
    name = tasks.name(step)
    template = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=dtype, name=name)
    rebuild, arguments = template.__dask_postpersist__()
    return rebuild(HighLevelGraph.from_collections(name, tasks.graph, inputs), *arguments)


def as_array(values: Any, what: str) -> da.Array:
    """Return a 2-D Dask array. Ids need the chunks' sizes, so unknown ones are computed at once."""
    refuse_units(values, what)
    # Arrays such as zarr's stay on disk. Lists and frames are in memory, and are read as by Index.
    is_array = hasattr(values, "dtype") and getattr(values, "ndim", 0) == 2
    if not is_array and not is_dask_collection(values):
        values = as_floats(values, what)
    array = da.asarray(values)
    if array.ndim != 2:
        raise ValueError(f"{what} must have shape (n, d), not {array.shape}")
    return _with_measured_chunks(array) if np.isnan(array.shape).any() else array


def in_even_chunks(array: da.Array, what: str, most_rows: int) -> da.Array:
    return _rechunked(array, what, _even_sizes(len(array), most_rows))


def without_huge_chunks(array: da.Array, what: str, shard_size: int) -> da.Array:
    """Split any chunk that is far larger than a shard, since its answers are held at once."""
    sizes = ([n] if n <= 2 * shard_size else _even_sizes(n, shard_size) for n in array.chunks[0])
    return _rechunked(array, what, [n for parts in sizes for n in parts])


def _keys(array: da.Array) -> list[Any]:
    return list(flatten(array.__dask_keys__()))


def _with_measured_chunks(array: da.Array) -> da.Array:
    tasks = Tasks(tokenize(array.name))
    for place, key in zip(np.ndindex(array.numblocks), _keys(array), strict=True):
        tasks.add("shape", (*place, 0), lambda chunk: np.array([[chunk.shape]]), TaskRef(key))
        tasks.add("measured", place, lambda chunk: chunk, TaskRef(key))
    grid = (*((1,) * count for count in array.numblocks), (2,))
    shapes = from_tasks(tasks, "shape", grid, np.int64, [array]).compute()
    chunks = tuple(shapes[:, 0, 0].tolist()), tuple(shapes[0, :, 1].tolist())
    return from_tasks(tasks, "measured", chunks, array.dtype, [array])


def _even_sizes(rows: int, most: int) -> list[int]:
    count = max(1, ceil(rows / most))
    return [(rows + i) // count for i in range(count)]


def _rechunked(array: da.Array, what: str, sizes: list[int]) -> da.Array:
    if not len(array):  # Dask leaves the chunks of an empty array as they are.
        return da.empty(array.shape, dtype=array.dtype, chunks=-1)
    if array.chunks == (tuple(sizes), array.shape[1:]):
        return array
    # Rechunking slices by the declared sizes, which would hide the rows of a longer chunk.
    tasks = Tasks(tokenize(array.name, what))
    places = np.ndindex(array.numblocks)
    for place, (chunk, declared) in zip(places, chunks_of(array, what), strict=True):
        tasks.add("declared", place, declared.check, chunk)
    checked = from_tasks(tasks, "declared", array.chunks, array.dtype, [array])
    return checked.rechunk((tuple(sizes), -1), method="tasks")
