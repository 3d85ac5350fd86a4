"""NumPy to Arrow and back, through buffers.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than
searching a million points.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """A flat array of numbers as an Arrow array."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    buffers = [None, pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(column: pa.ChunkedArray, dtype: type[np.generic]) -> NDArray[Any]:
    """A column without nulls as a new NumPy array; text is parsed, or raises ArrowInvalid."""
    chunks = pc.cast(column, pa.from_numpy_dtype(dtype)).chunks
    parts = [np.from_dlpack(chunk) for chunk in chunks if len(chunk)]
    return np.concatenate(parts) if parts else np.empty(0, dtype)


def matches(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    """Which cells the regular expression matches in full."""
    return to_numpy(pc.match_substring_regex(column, f"^(?:{pattern})$"), np.uint8).view(np.bool_)
