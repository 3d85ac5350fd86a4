"""Parquet files."""

from collections.abc import Sequence
from functools import cache
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from numpy.typing import NDArray

from nearz.io.arrow import own_copy
from nearz.io.typed import TypedTable, blaming, float_type, to_floats


class ParquetTable(TypedTable):
    """A column of equally long lists, such as embeddings, becomes `name[0]`, `name[1]`, ..."""

    def __init__(self, file: IO[bytes], source: str) -> None:
        with blaming(source, "Parquet"):
            stored = pyarrow.parquet.ParquetFile(pa.BufferReader(own_copy(file.read()))).read()
        names: list[str] = []
        parts: list[tuple[pa.ChunkedArray, int | None]] = []
        vectors = {}
        for name, cells in zip(stored.column_names, stored.columns, strict=True):
            if length := _vector_length(cells):
                vectors[name] = range(len(names), len(names) + length)
                names += [f"{name}[{place}]" for place in range(length)]
                parts += [(cells, place) for place in range(length)]
            else:
                names.append(name)
                parts.append((cells, None))

        @cache
        def fetch(column: int) -> pa.ChunkedArray:
            cells, place = parts[column]
            return cells if place is None else pc.list_element(cells, place)

        super().__init__(source, len(stored), names, fetch)
        self.vectors, self._parts = vectors, parts

    def values(self, columns: Sequence[int]) -> NDArray[Any]:
        """A whole vector is stored row by row already, so it is not taken apart."""
        lists = self._parts[columns[0]][0]
        if lists.null_count or list(columns) not in map(list, self.vectors.values()):
            return super().values(columns)
        items = pc.list_flatten(lists)
        return to_floats(items, float_type([items])).reshape(self.rows, len(columns))


def _vector_length(cells: pa.ChunkedArray) -> int:
    """The length that the column's lists of numbers share, or 0."""
    if not isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return 0
    item = cells.type.value_type
    lengths = pc.unique(pc.list_value_length(cells)).drop_null().to_pylist()
    numeric = pa.types.is_floating(item) or pa.types.is_integer(item)
    return int(lengths[0]) if numeric and len(lengths) == 1 else 0
