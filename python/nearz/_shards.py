"""The library's steps for a search over points that are split among several indexes.

include/nearz/shards.h describes each. An "unrooted" distance is the sum that neighbours are ranked
by, and a "mapped" row lies in the space where the metric is a plain norm. All arrays must be
C-contiguous and of the types that the library expects, as nothing here converts them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz import _core
from nearz._index import Index
from nearz._inputs import Floats, options
from nearz._results import Neighbors


class Shard(Index):
    """An index of a part of the points. An empty one serves for all steps but `nearest`."""

    __slots__ = ()

    _partial = True

    @property
    def mapped_dtype(self) -> np.dtype[Any]:
        """The type of mapped rows and of unrooted distances."""
        return self._metric.mapped_dtype or self._dtype

    @property
    def mapped_dims(self) -> int:
        return self._metric.mapped_dims or self._dims

    def nearest(
        self,
        queries: Floats | None,
        *,
        ids: NDArray[np.int64],
        missing: int,
        max_distance: float,
        out: Neighbors,
    ) -> None:
        """Fill `out` with unrooted distances, and with the global `ids` or else `missing`."""
        common = options(None, None, None)
        _core.shard_nearest(self._handle, ids, missing, common, queries, max_distance, *out)

    def report(self, unrooted: Floats) -> Floats:
        """Return the distances that a search reports, overwriting `unrooted` if the type allows."""
        same = unrooted.dtype == self._dtype
        distances = unrooted if same else np.empty(unrooted.shape, self._dtype)
        _core.shard_report(self._handle, unrooted, distances)
        return distances

    def map(self, rows: Floats) -> Floats:
        """Check the rows and return them mapped, without a copy if that changes nothing."""
        mapped = None
        if self._metric.maps or self.box is not None:
            mapped = np.empty((len(rows), self.mapped_dims), self.mapped_dtype)
        _core.shard_map(self._handle, rows, mapped)
        return rows if mapped is None else mapped

    def bounds(self, rows: Floats) -> Floats:
        """Return the box around the rows once they are mapped: lower bounds, then upper ones."""
        box = np.empty(2 * self.mapped_dims)
        _core.shard_box(self._handle, rows, box)
        return box.astype(self.mapped_dtype)

    def reach(
        self, mapped: Floats, boxes: Floats, *, limits: Floats | None, radius: float
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows that reach any of the boxes, and the boxes that any row reaches."""
        reaching, reached = np.empty(len(mapped), np.bool_), np.empty(len(boxes), np.bool_)
        _core.shard_reach(self._handle, mapped, boxes, limits, radius, reaching, reached)
        return np.flatnonzero(reaching), np.flatnonzero(reached)


def merge(best: Neighbors, more: Neighbors, *, rows: NDArray[np.int64] | None) -> None:
    """Merge row i of `more` into row `rows[i]` of `best`, or into row i."""
    _core.shard_merge(*best, *more, rows)


def assign(
    mapped: Floats,
    *,
    first_id: int,
    axes: NDArray[np.int64],
    pivots: NDArray[np.float64],
    ids: NDArray[np.int64],
) -> NDArray[np.int32]:
    """Return each row's shard under the cuts that the last three arguments describe."""
    shards = np.empty(len(mapped), np.int32)
    _core.shard_assign(mapped, first_id, axes, pivots, ids, shards)
    return shards


def copy_rows(
    source: NDArray[Any],
    target: NDArray[Any],
    *,
    source_rows: NDArray[np.int64] | None,
    target_rows: NDArray[np.int64] | None,
) -> None:
    """Do `target[target_rows] = source[source_rows]`. None stands for all rows."""
    axes = np.s_[:, None] if source.ndim == 1 else np.s_[:, :]
    _core.shard_copy(source[axes], source_rows, target[axes], target_rows)
