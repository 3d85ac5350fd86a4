"""Results as the lists, sets, dicts and matrices that scipy returns."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz import _core
from nearz._index import Index, list_order
from nearz._inputs import INT64, Floats
from nearz._results import Lists

MATRIX_TYPES = ("dok_matrix", "dok_array", "coo_matrix", "coo_array", "dict", "ndarray")

_ENTRY = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
_BY_ID, _ANY_ORDER = list_order("id"), list_order(False)


class ContainerIndex(Index):
    """An index with searches for the scipy drop-in, which has already checked their arguments.

    On a small tree, checking them again and making arrays first would take as long as the search.
    Queries must be contiguous float64 rows, or one flat point.
    """

    __slots__ = ()

    def ids_within(
        self, queries: Floats, radii: float | Floats, id_count: int, threads: int | None
    ) -> list[list[int]]:
        """List the rising ids within the radius of each query."""
        offsets, ids, _ = _core.within(
            self._handle, (threads or 0, None, None), queries, radii, _BY_ID, False
        )
        return _core.as_lists(id_count, offsets, ids, None)

    def counts_within(
        self, queries: Floats, radii: float | Floats, *, shape: tuple[int, ...], threads: int | None
    ) -> NDArray[np.int64]:
        counts, common = np.empty(shape, INT64), (threads or 0, None, None)
        _core.count_within(self._handle, common, queries, radii, sys.maxsize, counts)
        return counts[()]

    def pair_set(self, radius: float, *, threads: int | None) -> set[tuple[int, int]]:
        found = _core.pairs(self._handle, (threads or 0, None, None), radius, _ANY_ORDER, False)
        return _core.as_set(self.id_count, *found)

    def pair_rows(self, radius: float, *, threads: int | None) -> NDArray[np.int64]:
        found = _core.pairs(self._handle, (threads or 0, None, None), radius, _ANY_ORDER, False)
        rows = np.empty((memoryview(found[0]).nbytes // INT64.itemsize, 2), INT64)
        _core.fill_pairs(rows, *found)
        return rows


def id_lists(lists: Lists, *, id_count: int) -> list[list[int]]:
    return _core.as_lists(id_count, *lists)


def transposed(lists: Lists, *, id_count: int) -> Lists:
    """For each id, list the rising numbers of the lists that hold it."""
    offsets, ids = np.empty(id_count + 2, INT64), np.empty(len(lists.ids), INT64)
    distances = None if lists.distances is None else np.empty(len(ids))
    _core.fill_transposed(id_count, offsets, ids, distances, *lists)
    return Lists(offsets[:-1], ids, distances)


def distance_matrix(lists: Lists, *, shape: tuple[int, int], output_type: str) -> Any:
    """Return lists that are in order of id as one of `MATRIX_TYPES`."""
    if output_type == "dict":
        return _core.as_dict(max(shape), *lists)
    if output_type == "ndarray":
        entries = np.empty(len(lists.ids), _ENTRY)
        _core.fill_entries(entries, *lists)
        return entries
    from scipy import sparse

    offsets, ids, distances = lists
    assert distances is not None
    # Given indices of a wider type, scipy would scan them to see whether int32 is enough.
    rows = np.arange(shape[0], dtype=np.int32).repeat(offsets[1:] - offsets[:-1])
    columns = ids.astype(np.int32)
    if output_type.startswith("coo"):
        matrix = getattr(sparse, output_type)((distances, (rows, columns)), shape=shape)
        matrix.has_canonical_format = True  # This spares conversions a sort.
        return matrix
    # scipy's own todok() is one step, which Ctrl-C cannot stop. This loop is nearly as quick.
    matrix = getattr(sparse, output_type)(shape)
    put = matrix.setdefault
    for key, distance in zip(zip(rows.data, columns.data, strict=True), distances, strict=True):
        put(key, distance)
    return matrix
