"""The text form of PLY and PCD: a line for each point, under a header that declares its types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io.layout import Layout
from nearz.io.table import TextOptions
from nearz.io.text import TextTable


class DeclaredText(TextTable):
    """Values are rounded to the declared type, so that text and binary forms read alike."""

    def __init__(
        self, text: bytes, source: str, lines_above: int, names: Sequence[str], types: Sequence[Any]
    ) -> None:
        """`text` is what follows the `lines_above`."""
        data = bytearray(b"\n" * lines_above)
        data += text if text.isascii() else text.decode("latin-1").encode()
        data = data.replace(b"\r", b"") if b"\r" in data else data
        data += b"\n"
        layout = Layout(" ", len(names), names, lines_above)
        super().__init__(data, source, layout, TextOptions(decimal=".", quotes=False))
        self._types = types

    def typed(self, column: int) -> pa.ChunkedArray:
        try:
            return self.verbatim(column).cast(pa.from_numpy_dtype(self._types[column]))
        except pa.ArrowInvalid:  # The header and the cells disagree.
            return super().typed(column)

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        values = super()._numbers(columns)
        if all(np.dtype(self._types[column]) == np.float32 for column in columns):
            with np.errstate(over="ignore"):
                return values.astype(np.float32)
        return values
