"""Search results for a run of consecutive queries, in the form that the writers take."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz.io.points import Rows


@dataclass(frozen=True)
class Block:
    """The neighbours of the queries `rows`, nearest first.

    Those of the i-th query are `ids[offsets[i]:offsets[i + 1]]`. Results for a fixed k have no
    offsets, but k slots a row, where a missing neighbour is at distance inf.
    """

    rows: range
    ids: NDArray[np.int64]
    distances: NDArray[Any]
    offsets: NDArray[np.int64] | None = None

    def split(self, slots: int) -> Iterator["Block"]:
        """The same results in blocks of about `slots` neighbours; one block even of no rows."""
        if self.offsets is None:
            step = max(1, slots // self.ids.shape[1])
            for start in range(0, max(len(self.rows), 1), step):
                part = slice(start, start + step)
                yield Block(self.rows[part], self.ids[part], self.distances[part])
            return
        cuts = np.searchsorted(self.offsets, np.arange(slots, len(self.ids), slots))
        for start, stop in pairwise([0, *np.unique(cuts).tolist(), len(self.rows)]):
            offsets = self.offsets[start : stop + 1]
            part = slice(offsets[0], offsets[-1])
            rows = self.rows[start:stop]
            yield Block(rows, self.ids[part], self.distances[part], offsets - offsets[0])

    def renumbered(self, points: Rows, queries: Rows) -> "Block":
        """The block in the files' own row numbers, where a skipped query has no neighbours."""
        ids = self.ids
        if points.kept is not None:
            found = ids < len(points.kept)
            ids = np.where(found, points.kept.take(ids, mode="clip"), points.total)
        kept, start, stop = queries.kept, self.rows.start, self.rows.stop
        if kept is None or start == stop:
            return Block(self.rows, ids, self.distances, self.offsets)
        # Each block takes in the skipped rows after it, and the first also those before it.
        rows = range(kept[start] if start else 0, kept[stop] if stop < len(kept) else queries.total)
        places = kept[start:stop] - rows.start
        if self.offsets is not None:
            counts = np.zeros(len(rows) + 1, np.int64)
            counts[places + 1] = np.diff(self.offsets)
            return Block(rows, ids, self.distances, np.cumsum(counts))
        shape = (len(rows), ids.shape[1])
        block = Block(
            rows,
            np.full(shape, points.total, np.int64),
            np.full(shape, np.inf, self.distances.dtype),
        )
        block.ids[places], block.distances[places] = ids, self.distances
        return block

    def edges(self) -> dict[str, NDArray[Any]]:
        """The columns query, rank, neighbor and distance, with a row for each neighbour found."""
        ids, distances = self.ids, self.distances
        if self.offsets is None:
            found = np.isfinite(distances)
            counts = np.full(len(ids), ids.shape[1]) if found.all() else found.sum(axis=1)
            ids, distances = ids[found], distances[found]
        else:
            counts = np.diff(self.offsets)
        query = np.arange(self.rows.start, self.rows.stop).repeat(counts)
        rank = np.arange(1, len(ids) + 1) - (counts.cumsum() - counts).repeat(counts)
        return {"query": query, "rank": rank, "neighbor": ids, "distance": distances}
