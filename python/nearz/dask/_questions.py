"""What can be asked of a shard, and how the answers of several combine."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearz import Index, Neighbors, _shards
from nearz._inputs import INT64, Floats
from nearz._metrics import metric_info, own_products
from nearz.dask._batches import Batch, Layout, PackedBatch
from nearz.dask._space import Space


@dataclass(frozen=True)
class Nearest:
    """The k nearest. A shard's answer is unrooted distances and global ids."""

    k: int
    radius: float
    include_self: bool = False

    @property
    def others(self) -> int:
        """How many neighbours to search for. A point itself is only put in at the end."""
        return max(self.k - self.include_self, 1)

    def check(self, empty: Index) -> None:
        empty.graph(self.k, max_distance=self.radius)

    def fits(self, shard_size: int) -> bool:
        """Whether shards, which vary in size, hold enough points to limit a query's search."""
        return 2 * self.others < shard_size

    def layout(self, space: Space) -> Layout:
        return [((self.k,), space.dtype), ((self.k,), INT64)]

    def blank(self, space: Space, rows: int, total: int) -> Batch:
        """Return an answer in which nothing has been found. `total` is the missing id."""
        shape = rows, self.others
        return np.full(shape, np.inf, space.index().mapped_dtype), np.full(shape, total, INT64)

    def ask(self, space: Space, shard: Batch, queries: Floats | None, total: int) -> Batch:
        ids, rows = shard
        layout: Layout = [((self.others,), dtype) for dtype in (space.index().mapped_dtype, INT64)]
        found = PackedBatch(len(rows if queries is None else queries), layout)
        if len(found[0]):
            space.index(rows).nearest(
                queries, ids=ids, missing=total, max_distance=self.radius, out=Neighbors(*found)
            )
        return found

    def limits(self, found: Batch) -> Floats | None:
        """Return the unrooted distance beyond which no point can change each query's answer."""
        return found[0][:, -1]

    def merge(self, best: Batch, more: Batch, rows: NDArray[np.int64] | None = None) -> None:
        _shards.merge(Neighbors(*best), Neighbors(*more), rows=rows)

    def finish(
        self, space: Space, found: Batch, first: int, queries: NDArray[Any] | None = None
    ) -> Batch:
        """Turn the answer for the queries from `first` on into a result, overwriting it.

        Inner products need the queries, as a point's product with itself is not 0.
        """
        unrooted, ids = found
        distances = space.index().report(unrooted)
        if not self.include_self:
            return distances, ids
        signed = metric_info(space.metric).signed
        own = own_products(space.rows(queries)) if signed and queries is not None else 0
        return (
            np.insert(distances[:, : self.k - 1], 0, own, axis=1),
            np.insert(ids[:, : self.k - 1], 0, np.arange(first, first + len(ids)), axis=1),
        )


@dataclass(frozen=True)
class Count:
    """The count within a radius. A shard's answer is a count for each query."""

    radius: float

    def check(self, empty: Index) -> None:
        if np.ndim(self.radius):
            raise ValueError("radius must be one number")
        empty.count(None, self.radius)

    def fits(self, shard_size: int) -> bool:
        return True

    def layout(self, space: Space) -> Layout:
        return [((), INT64)]

    def blank(self, space: Space, rows: int, total: int) -> Batch:
        return (np.zeros(rows, INT64),)

    def ask(self, space: Space, shard: Batch, queries: Floats | None, total: int) -> Batch:
        rows = shard[1]
        if not len(rows if queries is None else queries):  # Building the index would be wasted.
            return self.blank(space, 0, total)
        return (space.index(rows).count(queries, self.radius),)

    def limits(self, found: Batch) -> Floats | None:
        return None

    def merge(self, best: Batch, more: Batch, rows: NDArray[np.int64] | None = None) -> None:
        np.add.at(best[0], np.arange(len(more[0])) if rows is None else rows, more[0])

    def finish(
        self, space: Space, found: Batch, first: int, queries: NDArray[Any] | None = None
    ) -> Batch:
        return found


Question: TypeAlias = Nearest | Count
