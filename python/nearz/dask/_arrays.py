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
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike, NDArray

from nearz._inputs import FLOAT32, as_floats, refuse_units
from nearz.dask._tasks import Tasks, call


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


def from_calls(
    calls: Sequence[Task],
    name: str,
    chunks: tuple[tuple[int, ...], ...],
    dtype: DTypeLike,
    inputs: Sequence[da.Array],
    tasks: Tasks | None = None,
) -> da.Array:
    """Return an array of the results of `calls`. Those may read `inputs` and `tasks`.

    Dask can put new tasks under the keys of an existing array. So we make one that is never
    computed, and whose keys depend on `name`.
    """
    blank = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=dtype)
    meta = np.empty((0,) * len(chunks), dtype)
    template = blank.map_blocks(_unchanged, name, name=name, meta=meta)
    graph = dict(tasks.graph) if tasks else {}
    for key, each in zip(_keys(template), calls, strict=True):
        graph[key] = Task(key, each.func, *each.args)
    rebuild, arguments = template.__dask_postpersist__()
    return rebuild(HighLevelGraph.from_collections(template.name, graph, inputs), *arguments)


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


def _unchanged(chunk: NDArray[Any], *_: object) -> NDArray[Any]:
    return chunk


def _with_measured_chunks(array: da.Array) -> da.Array:
    token, given = tokenize(array.name), [TaskRef(key) for key in _keys(array)]
    calls = [call(lambda chunk: np.array([[chunk.shape]]), chunk) for chunk in given]
    grid = (*((1,) * count for count in array.numblocks), (2,))
    shapes = from_calls(calls, f"nearz-shape-{token}", grid, np.int64, [array]).compute()
    chunks = tuple(shapes[:, 0, 0].tolist()), tuple(shapes[0, :, 1].tolist())
    calls = [call(_unchanged, chunk) for chunk in given]
    return from_calls(calls, f"nearz-measured-{token}", chunks, array.dtype, [array])


def _even_sizes(rows: int, most: int) -> list[int]:
    count = max(1, ceil(rows / most))
    return [(rows + i) // count for i in range(count)]


def _rechunked(array: da.Array, what: str, sizes: list[int]) -> da.Array:
    if not len(array):  # Dask leaves the chunks of an empty array as they are.
        return da.empty(array.shape, dtype=array.dtype, chunks=-1)
    if array.chunks == (tuple(sizes), array.shape[1:]):
        return array
    # Rechunking slices by the declared sizes, which would hide the rows of a longer chunk.
    calls = [call(declared.check, chunk) for chunk, declared in chunks_of(array, what)]
    name = f"nearz-verify-{tokenize(array.name, what)}"
    checked = from_calls(calls, name, array.chunks, array.dtype, [array])
    return checked.rechunk((tuple(sizes), -1), method="tasks")
