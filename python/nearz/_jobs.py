"""Whole jobs that run inside the search: clusters, spanning trees, normals and mean distances."""

import sys
from math import inf
from typing import NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._inputs import FLOAT64, INT64, Floats, Progress, as_number, at_least, options
from nearz._results import Pairs
from nearz._store import Store, read_locked


class Clusters(NamedTuple):
    """For each id, its cluster's number or -1 for noise, and whether it is a core point."""

    labels: NDArray[np.int64]
    core: NDArray[np.bool_]


class Normals(NamedTuple):
    """For each query, a unit normal, rising eigenvalues, and how many neighbours gave them."""

    normals: NDArray[np.float64]
    eigenvalues: NDArray[np.float64]
    counts: NDArray[np.int64]


class Jobs(Store):
    """The part of `Index` that reduces neighbourhoods as it finds them, and stores no lists."""

    __slots__ = ()

    @read_locked
    def clusters(
        self,
        radius: float,
        min_points: SupportsIndex = 1,
        *,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Clusters:
        """Cluster the points by exact DBSCAN or, with `min_points=1`, as friends-of-friends.

        A core point has `min_points` points within `radius`, itself included, and core points
        within `radius` of each other share a cluster. Clusters are numbered from 0 in order of
        their lowest core id, and any other point takes the lowest label in reach. These are
        scikit-learn's labels. Noise, hidden points and removed ids get -1.
        """
        limit, least = as_number(radius, "radius"), _count(min_points, "min_points")
        result = Clusters(np.empty(self.id_count, INT64), np.empty(self.id_count, np.bool_))
        _core.clusters(self._handle, options(threads, progress, mask), limit, least, *result)
        return result

    def spanning_tree(
        self,
        min_points: SupportsIndex = 1,
        *,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Pairs:
        """List the edges of the minimum spanning tree, by weight and then by (first, second).

        An edge weighs its length. With `min_points` above 1, it weighs the largest of its length
        and each end's distance to its `min_points`-th nearest point, itself included. Hidden
        points take no part.
        """
        least = _count(min_points, "min_points")
        common = options(threads, progress, mask)
        first, second, weights = _core.spanning_tree(self._handle, common, least)
        ends = np.frombuffer(first, INT64), np.frombuffer(second, INT64)
        return Pairs(*ends, np.frombuffer(weights, self._dtype))

    @read_locked
    def normals(
        self,
        k: SupportsIndex | None = None,
        radius: float | None = None,
        *,
        queries: ArrayLike | None = None,
        toward: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Normals:
        """Fit a plane, or in 2-D a line, around each point or each of `queries`.

        It is fitted to the `k` nearest points, to all within `radius`, or to the `k` nearest
        within it. A point is one of its own neighbours, unless it is hidden. The eigenvalues are
        those of the covariance, divided by the count. Normals face the point `toward`, or else
        upward on the last axis, and are NaN with fewer neighbours than dimensions.
        """
        if k is None and radius is None:
            raise ValueError("normals needs k, radius or both")
        most = 0 if k is None else _count(k, "k")
        limit = inf if radius is None else as_number(radius, "radius")
        array, rows = self._queries_or_own(queries)
        viewpoint = None if toward is None else self._rows(toward, "toward").astype(FLOAT64)
        if viewpoint is not None and viewpoint.shape not in ((self._dims,), (1, self._dims)):
            raise ValueError(f"toward must have shape ({self._dims},), not {viewpoint.shape}")
        shape = (*rows, min(self._dims, 3))  # The library refuses more dimensions.
        result = np.empty(shape), np.empty(shape), np.empty(rows, INT64)
        common = options(threads, progress, mask)
        _core.normals(self._handle, common, array, most, limit, viewpoint, *result)
        return Normals(*result[:2], result[2][()])

    @read_locked
    def mean_distances(
        self,
        k: SupportsIndex,
        *,
        queries: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.float64]:
        """Return each point's mean distance to its `k` nearest others, or that of each query.

        Where there are fewer it is the mean over those, and with none it is NaN.
        """
        array, rows = self._queries_or_own(queries)
        means = np.empty(rows)
        common = options(threads, progress, mask)
        _core.mean_distances(self._handle, common, array, _count(k, "k"), means)
        return means[()]

    def _queries_or_own(self, queries: ArrayLike | None) -> tuple[Floats | None, tuple[int, ...]]:
        """Return the queries as the library takes them, and the shape of one value for each."""
        if queries is None:
            return None, (self.id_count,)
        array = self._rows(queries)
        return array, array.shape[:-1]


def _count(value: SupportsIndex, name: str) -> int:
    return min(at_least(1, value, name), sys.maxsize)
