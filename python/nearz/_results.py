"""What searches return."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz._inputs import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Neighbors(NamedTuple):
    """Nearest first. A slot with no neighbour holds `inf` and the id `index.id_count`.

    Both are `DeviceArray`s if the queries, or for a graph the points, were on a GPU.
    """

    distances: Floats
    ids: NDArray[np.int64]


class Lists(NamedTuple):
    """Query i found `ids[offsets[i]:offsets[i + 1]]`."""

    offsets: NDArray[np.int64]
    ids: NDArray[np.int64]
    distances: Floats | None


class Pairs(NamedTuple):
    """Each pair once, with first < second."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    distances: Floats | None


class Tree(NamedTuple):
    """A row per node, depth first. A node's points are `order[begin:begin + count]`."""

    depth: NDArray[np.int64]
    begin: NDArray[np.int64]
    count: NDArray[np.int64]  # type: ignore[assignment]  # It hides tuple.count.
    is_leaf: NDArray[np.bool_]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    order: NDArray[np.int64]


def as_lists(neighbors: Neighbors, missing: int) -> Lists:
    distances, ids = neighbors
    rows, k = ids.shape
    if not rows or ids[:, -1].max() < missing:
        return Lists(np.arange(rows + 1, dtype=np.int64) * k, ids.ravel(), distances.ravel())
    found = ids < missing
    return Lists(np.append(0, found.sum(axis=1).cumsum()), ids[found], distances[found])


def with_self(lists: Lists, ids: NDArray[np.int64], own: Floats | float, first: int = 0) -> Lists:
    """Put each of `ids` first in its list, at the distance `own`. Lists start at id `first`."""
    offsets, others, distances = lists
    starts = offsets[ids - first]
    return Lists(
        offsets + np.searchsorted(ids, first + np.arange(len(offsets))),
        np.insert(others, starts, ids),
        None if distances is None else np.insert(distances, starts, own),
    )


def as_csr(lists: Lists, columns: int) -> "csr_matrix":
    """Built from its three arrays, a matrix keeps its zeros and the order within each row."""
    from scipy.sparse import csr_matrix

    offsets, ids, distances = lists
    return csr_matrix((distances, ids, offsets), shape=(len(offsets) - 1, columns))
