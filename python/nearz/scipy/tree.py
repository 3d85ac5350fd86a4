"""scipy's k-d tree classes, as adapters over Index."""

from collections.abc import Callable
from math import inf, nextafter
from typing import Any, ClassVar, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz._containers import MATRIX_TYPES, ContainerIndex, distance_matrix, id_lists, transposed
from nearz._index import Index
from nearz._inputs import FLOAT64, INT64, Floats
from nearz._results import Lists
from nearz.scipy.arguments import (
    as_data,
    as_float64,
    as_periods,
    as_queries,
    as_ranks,
    as_threads,
    as_weights,
    explain,
)
from nearz.scipy.attributes import Attributes, FromScipy

# A list of ranks is searched in batches of this many neighbours: 128 MiB.
_SLOTS_AT_ONCE = 1 << 23
# From this ratio and size on, it is quicker to search the larger tree and transpose the answer.
_LOPSIDED, _FEWEST_TRANSPOSED = 4, 32

# The classes of subclasses.py, by the class here that each stands for. Pickles from version 0.1
# name the ones here, and their oldest protocols cannot make an object that has a compiled base.
PUBLIC_CLASSES: dict[type, Any] = {}


class cKDTree(Attributes):
    """An exact index over `data`, of shape (n, m), with the interface of scipy.spatial.cKDTree.

    `boxsize` makes space periodic: one length, or one per axis with 0 for an open axis. `data` is
    kept without a copy where it can be, unless `copy_data` is set, and must not change afterwards.
    `leafsize`, `compact_nodes`, `balanced_tree` and every `eps` have no effect on a search.

    `workers` is the most threads for the build and for searches that name no number themselves.
    -1 is nearz's default.
    """

    _single_id: ClassVar[Callable[[Any], Any]] = int

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        public = PUBLIC_CLASSES.get(cls)
        return public.__new__(public) if public else super().__new__(cls)

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
        *,
        workers: SupportsIndex = -1,
    ) -> None:
        points = as_data(data, copy_data)
        if points.ndim != 2:
            raise ValueError(f"data must be of shape (n, m), not {points.shape}")
        if leafsize < 1:
            raise ValueError(f"leafsize must be at least 1, not {leafsize}")
        self._data = points
        self._dims: int = points.shape[1]
        self._periods = None if boxsize is None else as_periods(boxsize, points)
        self._splitting = {
            "leafsize": int(leafsize),
            "compact_nodes": compact_nodes,
            "balanced_tree": balanced_tree,
        }
        self._threads = as_threads(workers)
        self._indexes = {2.0: self._build(points, 2.0)}

    def __getstate__(self) -> dict[str, Any]:
        """Indexes are quicker to build again than to store."""
        return vars(self) | {"_indexes": {}, "_twin": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __sizeof__(self) -> int:
        indexes = sum(index.nbytes for index in self._indexes.values())
        return object.__sizeof__(self) + self._data.nbytes + indexes

    def query(
        self,
        x: ArrayLike,
        k: ArrayLike = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = inf,
        workers: SupportsIndex | None = None,
    ) -> tuple[Any, Any]:
        """Return the distances and ids of the `k` nearest points to each vector of `x`.

        A list for `k` picks ranks, counting from 1. The results have the leading shape of `x` and
        a last axis for the ranks, which the integer k=1 drops. Only points strictly nearer than
        `distance_upper_bound` count; a slot with no neighbour holds `inf` and the id `n`.
        """
        ranks = k if type(k) is int else as_ranks(k)
        queries, shape = as_queries(x, self._dims)
        index = self._index(p)
        threads = self._threads if workers is None else as_threads(workers)
        if not distance_upper_bound >= 0:
            raise ValueError(
                f"distance_upper_bound must not be negative or NaN, but is {distance_upper_bound}"
            )
        cap = inf if distance_upper_bound == inf else nextafter(distance_upper_bound, 0)
        try:
            if isinstance(ranks, int):
                distances, ids = index.query(queries, ranks, max_distance=cap, threads=threads)
            else:
                distances, ids = _pick_ranks(index, queries, ranks, cap, threads)
        except ValueError as error:
            raise explain(error, queries, "x") from None
        if distance_upper_bound == 0:
            distances[...], ids[...] = inf, self.n
        if not isinstance(ranks, int) or ranks > 1:
            shape += ids.shape[-1:]
        elif not shape:
            return distances.item(), type(self)._single_id(ids[0])
        return distances.reshape(shape), ids.reshape(shape)

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: SupportsIndex | None = None,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """List, or with `return_length` count, the points within `r` of each vector of `x`.

        One vector gives a list of ids, always rising. More give an array of such lists in the
        leading shape of `x`, to which `r` is broadcast.
        """
        queries, shape = as_queries(x, self._dims)
        radii = r if type(r) is float else _broadcast(r, shape)
        index = self._index(p)
        threads = self._threads if workers is None else as_threads(workers)
        try:
            if return_length:
                return index.counts_within(queries, radii, shape=shape, threads=threads)
            lists = index.ids_within(queries, radii, len(self._data), threads)
        except ValueError as error:
            raise explain(error, queries, "x") from None
        if not shape:
            return lists[0]
        return np.fromiter(lists, object, len(lists)).reshape(shape)

    def query_ball_tree(
        self, other: "cKDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """For each point of this tree, list the rising ids of those of `other` within `r`."""
        radius = float(r)
        if (index := self._index_to_ask(other, p)) is not None:
            return index.ids_within(self._data, radius, other.n, self._threads)
        return id_lists(self._asked_by(other, radius, p, False), id_count=other.n)

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """Return the pairs (i, j) within `r`, with i < j, as a "set" or an "ndarray" of rows."""
        if output_type not in ("set", "ndarray"):
            raise ValueError(f"Invalid output type {output_type!r}: choose set or ndarray")
        if output_type == "set":
            return self._index(p).pair_set(float(r), threads=self._threads)
        return self._index(p).pair_rows(float(r), threads=self._threads)

    def count_neighbors(
        self,
        other: "cKDTree",
        r: ArrayLike,
        p: float = 2.0,
        weights: Any = None,
        cumulative: bool = True,
    ) -> Any:
        """Count the pairs of a point here and a point of `other` within `r`, one radius or a list.

        With `weights`, a pair counts as the product of its points' weights. Give a tuple with an
        array or None for each tree, or one array if `other` is this tree. Unless `cumulative`,
        radii must not fall, and each count leaves out the pairs within the radius before.
        """
        radii = as_float64(r)
        if not cumulative and (radii[1:] < radii[:-1]).any():
            raise ValueError("r must be non-decreasing unless the counts are cumulative")
        self._check_partner(other)
        sides = list(zip((self, other), as_weights(weights, other is self), strict=True))
        # The points of one side are put in order on every call, so that should be the smaller.
        if other.n > self.n and self._shares_space(other):
            sides.reverse()
        (indexed, own), (asking, others) = sides
        counts = indexed._index(p).count_pairs(
            radii,
            _points_of(asking),
            weights=own,
            other_weights=others,
            cumulative=cumulative,
            threads=self._threads,
        )
        if np.ndim(r) == 0:
            return counts.item() if counts.dtype == INT64 else counts[0]
        return counts

    def sparse_distance_matrix(
        self,
        other: "cKDTree",
        max_distance: float,
        p: float = 2.0,
        output_type: str = "dok_matrix",
    ) -> Any:
        """Return the distances up to `max_distance` from point i here to point j of `other`.

        The result is scipy's "dok_matrix", "dok_array", "coo_matrix" or "coo_array", a "dict" keyed
        by (i, j), or an "ndarray" with the fields i, j and v. Zero distances are stored.
        """
        if output_type not in MATRIX_TYPES:
            raise ValueError(f"Invalid output type {output_type!r}: choose from {MATRIX_TYPES}")
        radius = float(max_distance)
        if (index := self._index_to_ask(other, p)) is not None:
            found = index.within(self._data, radius, sort="id", threads=self._threads)
        else:
            found = self._asked_by(other, radius, p, True)
        return distance_matrix(found, shape=(self.n, other.n), output_type=output_type)

    def _build(self, points: Floats, p: float) -> ContainerIndex:
        # To scipy, a negative length is as open as zero.
        box = None if self._periods is None else np.maximum(self._periods, 0)
        try:
            return ContainerIndex(
                points, metric="minkowski", p=p, box=box, dtype=FLOAT64, threads=self._threads
            )
        except ValueError as error:
            raise explain(error, points, "data") from None

    def _index(self, p: float) -> ContainerIndex:
        try:
            return self._indexes[p]
        except (KeyError, TypeError):
            p = float(p)
        index = self._indexes.get(p)
        if index is None:
            index = self._build(self._data, p)
            # A sweep over p must not pile up indexes. Other threads may be reading the old dict.
            usual = {q: kept for q, kept in self._indexes.items() if q in (1, 2, inf)}
            self._indexes = usual | {p: index}
        return index

    def _check_partner(self, other: "cKDTree") -> None:
        """Accept any tree of the same dimensions, scipy's own included."""
        if not hasattr(other, "query_ball_tree"):
            raise TypeError(f"other must be a KDTree or a cKDTree, not {type(other).__name__}")
        if other.m != self._dims:
            raise ValueError(f"the trees have different dimensionality: {self.m} and {other.m}")

    def _shares_space(self, other: "cKDTree") -> bool:
        if not isinstance(other, cKDTree) or other._dims != self._dims:
            return False
        if self._periods is None or other._periods is None:
            return self._periods is other._periods
        return self._periods.tobytes() == other._periods.tobytes()

    def _index_to_ask(self, other: "cKDTree", p: float) -> ContainerIndex | None:
        """An index of `other` in this tree's box, or None if `other` had better ask this tree."""
        if other is not self and not self._shares_space(other):
            self._check_partner(other)
            return self._build(_points_of(other), p)
        if len(self._data) < _LOPSIDED * len(other._data) + _FEWEST_TRANSPOSED:
            return other._index(p)
        return None

    def _asked_by(self, other: "cKDTree", radius: float, p: float, distances: bool) -> Lists:
        """The points of `other` near each point here, found by searching this tree."""
        found = self._index(p).within(
            other._data, radius, sort=False, distances=distances, threads=self._threads
        )
        return transposed(found, id_count=self.n)


class KDTree(cKDTree):
    """cKDTree with the few differences of scipy.spatial.KDTree, such as NumPy integers for ids."""

    tree = FromScipy("KDTree")
    node = FromScipy("KDTree")
    innernode = FromScipy("KDTree")
    leafnode = FromScipy("KDTree")
    _single_id = np.intp

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
        *,
        workers: SupportsIndex = -1,
    ) -> None:
        super().__init__(
            data, leafsize, compact_nodes, copy_data, balanced_tree, boxsize, workers=workers
        )


def _points_of(tree: Any) -> Floats:
    return tree._data if isinstance(tree, cKDTree) else as_float64(tree.data)


def _broadcast(r: ArrayLike, shape: tuple[int, ...]) -> float | Floats:
    if isinstance(r, (float, int)):
        return float(r)
    radii = as_float64(r)
    return radii if np.ndim(r) == 0 else np.broadcast_to(radii, shape).ravel()


def _pick_ranks(
    index: Index, queries: Floats, ranks: NDArray[np.int64], cap: float, threads: int | None
) -> tuple[Floats, NDArray[np.int64]]:
    """Goes in blocks, so that one high rank does not cost the memory of all those below it."""
    columns = np.minimum(ranks - 1, len(index))
    k = int(columns.max()) + 1
    rows = queries.reshape(-1, index.dims)
    distances = np.empty((len(rows), len(ranks)))
    ids = np.empty(distances.shape, INT64)
    step = _SLOTS_AT_ONCE // k + 1
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        found = index.query(rows[block], k, max_distance=cap, threads=threads)
        for table, picked in zip(found, (distances, ids), strict=True):
            table.take(columns, axis=1, out=picked[block], mode="clip")
    return distances, ids
