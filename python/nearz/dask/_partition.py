"""Cuts space into shards of equal load, from a sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz import _shards
from nearz._inputs import Floats

# The rows that choose a cut's axis. More would choose a little better, and take longer to sort.
_ROWS_FOR_SPREAD = 512


class Cuts(NamedTuple):
    """As nearz_cuts in include/nearz/shards.h."""

    axes: NDArray[np.int64]
    pivots: NDArray[np.float64]
    ids: NDArray[np.int64]

    def assign(self, mapped: Floats, first_id: int) -> NDArray[np.int32]:
        # Dask may have unpacked the arrays at any offset.
        axes, ids = np.require(self.axes, None, "A"), np.require(self.ids, None, "A")
        pivots = np.require(self.pivots, None, "A")
        return _shards.assign(mapped, first_id=first_id, axes=axes, pivots=pivots, ids=ids)


def sample_size(shards: int) -> int:
    """1,024 rows a shard balance to about 3%. Fewer keep the sample small where shards are many."""
    return max(min(1024 * shards, 2**20), 64 * shards)


def cut(mapped: Floats, ids: NDArray[np.int64], shards: int) -> Cuts:
    """The sample has at least one row for each shard."""
    dims = mapped.shape[1]
    cuts = Cuts(
        np.zeros(shards - 1, np.int64), np.zeros((shards - 1, dims)), np.zeros(shards - 1, np.int64)
    )
    cells = [(0, shards, np.random.default_rng(0).permutation(len(ids)))]
    while cells:
        first, count, members = cells.pop()
        if count == 1:
            continue
        half = count // 2
        rank = len(members) * half // count
        axis = _sparsest_axis(mapped[members[:_ROWS_FOR_SPREAD]], half / count)
        values = mapped[members, axis]
        middle = np.partition(values, rank)[rank]
        lower = values < middle
        # Ties go by the other axes before ids, or both sides would cover all of a flat layer.
        tied = np.flatnonzero(values == middle)
        others = np.roll(mapped[members[tied]], -axis, axis=1).T
        tied = tied[np.lexsort((ids[members[tied]], *others[::-1]))]
        room = rank - np.count_nonzero(lower)
        lower[tied[:room]] = True
        pivot, at = members[tied[room]], first + half - 1
        cuts.axes[at], cuts.pivots[at], cuts.ids[at] = axis, mapped[pivot], ids[pivot]
        cells += [(first, half, members[lower]), (first + half, count - half, members[~lower])]
    return cuts


def _sparsest_axis(rows: Floats, share: float) -> int:
    """Choose the axis on which fewest rows lie near the cut, as those will be forwarded. The widest
    one could have the cut run along a dense sheet, or slice the bulk thinly for a few outliers."""
    ordered = np.sort(rows, axis=0)
    spread = ordered[int(len(rows) * (share + 0.1))] - ordered[int(len(rows) * (share - 0.1))]
    return int((spread if spread.any() else ordered[-1] - ordered[0]).argmax())
