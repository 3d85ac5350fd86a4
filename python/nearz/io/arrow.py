"""NumPy to Arrow and back, through buffers.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than
searching a million points.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

SPREAD_ROWS = 100


def to_arrow(values: NDArray[Any], known: NDArray[np.bool_] | None = None) -> pa.Array:
    """A flat array of numbers as an Arrow array, which is null where they are not `known`."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    valid = None if known is None or known.all() else np.packbits(known, bitorder="little")
    buffers = [None if valid is None else pa.py_buffer(valid), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def flat(column: pa.ChunkedArray) -> pa.Array:
    """The column as one array, which is a copy only if it has several chunks."""
    if column.num_chunks < 2:
        return column.chunk(0) if column.num_chunks else pa.nulls(0, column.type)
    return pa.concat_arrays(column.chunks)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values themselves, without an extension or a dictionary round them."""
    kind = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def plain(cells: Any) -> Any:
    """An array or a column in its `plain_type`."""
    return cells.cast(plain_type(cells.type))


def to_strings(values: Sequence[str]) -> pa.Array:
    """Python's strings as an Arrow array."""
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def own_copy(data: bytes | bytearray) -> pa.Buffer:
    """The bytes in Arrow's own memory, for its threaded readers.

    Their threads let go of the input some time after a call returns. Letting go of a Python
    object takes the interpreter's lock, which aborts the process if it is exiting by then.
    """
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def release_memory() -> None:
    """Arrow's allocator keeps what was freed, where NumPy and the index cannot use it."""
    pa.default_memory_pool().release_unused()


def to_table(columns: dict[str, pa.Array]) -> pa.Table:
    """Named arrays as a table."""
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def to_numpy(column: pa.Array | pa.ChunkedArray, dtype: type[np.generic]) -> NDArray[Any]:
    """A column without nulls as a new NumPy array; text is parsed, or raises ArrowInvalid."""
    cast = pc.cast(column, pa.from_numpy_dtype(dtype))
    chunks = cast.chunks if isinstance(cast, pa.ChunkedArray) else [cast]
    parts = [np.from_dlpack(chunk) for chunk in chunks if len(chunk)]
    return np.concatenate(parts) if parts else np.empty(0, dtype)


def spread(cells: pa.ChunkedArray | pa.Table) -> Any:
    """Ten runs of rows from all over. They are sliced, as `take` would join all the chunks."""
    if len(cells) <= SPREAD_ROWS:
        return cells
    size = SPREAD_ROWS // 10
    runs = [cells.slice(start, size) for start in np.linspace(0, len(cells) - size, 10, dtype=int)]
    return pa.concat_tables(runs) if isinstance(cells, pa.Table) else joined(runs)


def joined(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The columns end to end, so that one call does the work of many on a wide table."""
    if len(columns) == 1:
        return columns[0]
    chunks = [chunk for column in columns for chunk in column.chunks]
    if chunks and len(columns[0]) < 10_000:  # Many short chunks are slow to work through.
        chunks = [pa.concat_arrays(chunks)]
    return pa.chunked_array(chunks, columns[0].type)


def to_mask(flags: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Arrow's booleans, without nulls, as NumPy's."""
    return to_numpy(flags, np.uint8).view(np.bool_)


def is_empty(column: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Which cells hold no text."""
    return np.asarray(to_numpy(pc.binary_length(column), np.int32) == 0)


def matches(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    """Which cells the regular expression matches in full."""
    return to_mask(pc.match_substring_regex(column, f"^(?:{pattern})$"))
