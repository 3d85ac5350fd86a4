"""What can be asked of a shard, and how the answers of several combine."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearz import Index, _core
from nearz._inputs import INT64, Floats
from nearz.dask._parcels import Layout, Packed, Parcel
from nearz.dask._space import Space


@dataclass(frozen=True)
class Nearest:
    """An answer is unrooted distances and global ids."""

    k: int
    radius: float
    include_self: bool = False

    @property
    def others(self) -> int:
        return max(self.k - self.include_self, 1)

    def check(self, empty: Index) -> None:
        empty.graph(self.k, max_distance=self.radius)

    def fits(self, shard_size: int) -> bool:
        """Whether shards, which vary in size, hold enough points to limit a query's search."""
        return 2 * self.others < shard_size

    def layout(self, space: Space) -> Layout:
        return [((self.k,), space.dtype), ((self.k,), INT64)]

    def blank(self, space: Space, rows: int, total: int) -> Parcel:
        shape = rows, self.others
        return np.full(shape, np.inf, space.mapped_dtype), np.full(shape, total, INT64)

    def ask(self, space: Space, shard: Parcel, queries: Floats | None, total: int) -> Parcel:
        ids, rows = shard
        layout: Layout = [((self.others,), space.mapped_dtype), ((self.others,), INT64)]
        found = Packed(len(rows if queries is None else queries), layout)
        if len(found[0]):
            index = space.index(rows)
            _core.shard_nearest(index, ids, total, space.options, queries, self.radius, *found)
        return found

    def limits(self, found: Parcel) -> Floats | None:
        return found[0][:, -1]

    def merge(self, best: Parcel, more: Parcel, rows: NDArray[np.int64] | None = None) -> None:
        _core.shard_merge(best[0], best[1], more[0], more[1], rows)

    def finish(self, space: Space, found: Parcel, first: int) -> Parcel:
        """Turn the answer for the queries from `first` on into a result, using it up."""
        unrooted, ids = found
        distances = unrooted if unrooted.dtype == space.dtype else np.empty(ids.shape, space.dtype)
        _core.shard_report(space.index(), unrooted, distances)
        if not self.include_self:
            return distances, ids
        return (
            np.insert(distances[:, : self.k - 1], 0, 0, axis=1),
            np.insert(ids[:, : self.k - 1], 0, np.arange(first, first + len(ids)), axis=1),
        )


@dataclass(frozen=True)
class Count:
    """An answer is a count for each query."""

    radius: float

    def check(self, empty: Index) -> None:
        if np.ndim(self.radius):
            raise ValueError("radius must be one number")
        empty.count(None, self.radius)

    def fits(self, shard_size: int) -> bool:
        return True

    def layout(self, space: Space) -> Layout:
        return [((), INT64)]

    def blank(self, space: Space, rows: int, total: int) -> Parcel:
        return (np.zeros(rows, INT64),)

    def ask(self, space: Space, shard: Parcel, queries: Floats | None, total: int) -> Parcel:
        rows = shard[1]
        counts = np.empty(len(rows if queries is None else queries), INT64)
        if len(counts):
            radii = np.array([self.radius], float)
            _core.count_within(space.index(rows), space.options, queries, radii, len(rows), counts)
        return (counts,)

    def limits(self, found: Parcel) -> Floats | None:
        return None

    def merge(self, best: Parcel, more: Parcel, rows: NDArray[np.int64] | None = None) -> None:
        np.add.at(best[0], np.arange(len(more[0])) if rows is None else rows, more[0])

    def finish(self, space: Space, found: Parcel, first: int) -> Parcel:
        return found


Question: TypeAlias = Nearest | Count
