"""The index's searches."""

import sys
from collections.abc import Iterator
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._device import DeviceArray, borrow_mask, borrow_rows, is_on_gpu
from nearz._frames import column_order
from nearz._inputs import (
    FLOAT32,
    FLOAT64,
    INT64,
    Floats,
    Progress,
    as_number,
    as_radii,
    at_least,
    options,
    per_axis,
    per_row,
)
from nearz._jobs import Jobs
from nearz._metrics import own_products
from nearz._results import Lists, Neighbors, Pairs, as_csr, as_lists, with_self
from nearz._store import Path, encode_path, read_locked

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Sort: TypeAlias = bool | Literal["id"]

_ORDERS = (True, "id", False)  # as in the C enum
_NO_OPTIONS = options(None, None, None)
_MAKERS = (Neighbors, np.empty, FLOAT32, FLOAT64, INT64)  # what the binding makes a result with


class Index(Jobs):
    """An exact nearest-neighbour index over a copy of `points`, of shape (n, d).

    A point's id is its row number. Neighbours come in order of distance and then of id, with the
    same bits from every engine. Distances are float32 if the points and the queries both are, and
    otherwise float64. Radii are inclusive. Any number of threads may search one index at once.

    An index of a data frame remembers the column names, and matches later frames by them.

    `p` goes with the metric "minkowski". "haversine" takes (latitude, longitude) in degrees and
    measures in `unit`: "m" (the default), "km", "rad", "deg" or "arcsec".
    "inner_product" reports minus the product, so radii may be negative.
    `box` makes space periodic: one length, or one per axis with 0 for an open axis.

    Points of int8, uint8 and float16 give the results of float64, but a scan stores them as they
    are. `dtype=np.float64` treats float32 points in the same way.

    `device="cuda"` builds on a GPU, for Euclidean `query` and `graph` only. It also takes arrays
    that are on the GPU already, and then answers with `DeviceArray`s.

    Searches share three options. `mask[i]` False hides point i. `threads` limits the threads; None
    is the index's setting, which by default is the CPUs that the process may use, or fewer
    under threadpoolctl or OMP_NUM_THREADS.
    `progress(done, total)` is called now and then, and an exception from it cancels the call.
    """

    __slots__ = ()

    def query(
        self,
        queries: ArrayLike,
        k: SupportsIndex = 1,
        *,
        max_distance: float = inf,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Neighbors:
        """Find the `k` nearest points, no farther than `max_distance`, to each query.

        Results have shape (m, k), or (k,) for one flat point.
        """
        # Programs call this in loops, so the usual arguments skip the calls that check them.
        if type(k) is not int or k < 1:
            k = at_least(1, k, "k")
        if max_distance is not inf:
            max_distance = as_number(max_distance, "max_distance")
        if self._gpu is None:
            plain = threads is None and progress is None and mask is None
            common: _core._Options = _NO_OPTIONS if plain else options(threads, progress, mask)
        else:
            common = _gpu_options(threads, progress, mask)
            if is_on_gpu(queries):
                return self._query_on_gpu(self._gpu.number, queries, k, max_distance, common)
        if not (
            type(queries) is ndarray
            and (queries.dtype is FLOAT64 or queries.dtype is FLOAT32)
            and queries.flags.carray
            and queries.ndim == 2
        ):
            queries = self._rows(queries)
        return _core.query(self._handle, common, queries, max_distance, k, _MAKERS)

    def _query_on_gpu(
        self, device: int, queries: object, k: int, max_distance: float, common: "_core._Options"
    ) -> Neighbors:
        span, shape, dtype = borrow_rows(queries, "queries")
        if len(shape) not in (1, 2):
            raise self._wrong_shape("queries", shape)
        result, spans = _gpu_table(device, (*shape[:-1], k), self._result_types[dtype])
        _core.query_into(self._handle, common, span, max_distance, *spans)
        return result

    @read_locked
    def graph(
        self,
        k: SupportsIndex,
        *,
        include_self: bool = False,
        max_distance: float = inf,
        rows: range | None = None,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Neighbors:
        """Find the `k` nearest other points to each point, or to those with ids in `rows`.

        `include_self` puts each point first in its own row, as one of the k. Self is known by id:
        equal points are ordinary neighbours at distance 0. A hidden point still has its row.
        """
        if rows is None:
            rows = range(self.id_count)
        elif not isinstance(rows, range) or rows.step != 1 or rows.start < 0:
            raise ValueError(f"rows must be a range of ids with step 1, not {rows!r}")
        shape = (len(rows), at_least(1, k, "k"))
        if self._gpu and self._gpu.resident:
            result, table = _gpu_table(self._gpu.number, shape, self._dtype)
        else:
            result = table = Neighbors(np.empty(shape, self._dtype), np.empty(shape, INT64))
        common = (_gpu_options if self._gpu else options)(threads, progress, mask)
        limit = as_number(max_distance, "max_distance")
        _core.graph(self._handle, common, bool(include_self), rows.start, limit, *table)
        return result

    @read_locked
    def sparse_graph(
        self,
        k: SupportsIndex | None = None,
        *,
        radius: float | None = None,
        include_self: bool = False,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> "csr_matrix":
        """Return the graph of the `k` nearest, of those within `radius`, or of both, for scipy.

        Entries are distances, nearest first in each row. Zero distances are stored.
        `include_self` puts each point first in its own row, as in `graph`.
        """
        common: dict[str, Any] = {"mask": mask, "threads": threads, "progress": progress}
        if k is not None:
            cap = inf if radius is None else as_number(radius, "radius")
            k = min(at_least(1, k, "k"), self.id_count + 1)
            nearest = self.graph(k, include_self=include_self, max_distance=cap, **common)
            nearest = Neighbors._make(map(np.asarray, nearest))  # from a GPU
            return as_csr(as_lists(nearest, self.id_count), self.id_count)
        if radius is None:
            raise ValueError("sparse_graph needs k, radius or both")
        lists = self.within(None, radius, **common)
        if include_self:
            ids = self.ids()
            own = own_products(self.points()) if self._metric.signed else 0
            lists = with_self(lists, ids, own)
        return as_csr(lists, self.id_count)

    def within(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        *,
        sort: Sort = True,
        distances: bool = True,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Lists:
        """List the points within `radius` (one, or one per query) of each query.

        `queries=None` stands for the index's own points, each leaving itself out. Lists are nearest
        first; `sort="id"` orders them by id, and `sort=False` leaves them in no fixed order.
        A result that cannot fit raises MemoryError: see `within_chunks`.
        """
        array, radii = self._balls(queries, radius)
        common = options(threads, progress, mask)
        found = _core.within(self._handle, common, array, radii, list_order(sort), bool(distances))
        return tuple.__new__(Lists, self._arrays(found, array))

    def within_chunks(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        *,
        max_bytes: SupportsIndex = 256 << 20,
        sort: Sort = True,
        distances: bool = True,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
    ) -> Iterator[tuple[range, Lists]]:
        """Do what `within` does in chunks of at most `max_bytes`, each with its range of queries.

        A query whose own list is larger gets a chunk to itself. Leave the queries, radii and mask
        unchanged until the last chunk.
        """
        array, radii = self._balls(queries, radius)
        budget = min(at_least(1, max_bytes, "max_bytes"), sys.maxsize)
        form = (options(threads, None, mask), array, radii, list_order(sort), bool(distances))
        sizes = _core.sizes(self._handle)[:2]
        counts = np.atleast_1d(self.count(array, radii, mask=mask, threads=threads))

        def chunk_from(first: int) -> Lists:
            if _core.sizes(self._handle)[:2] != sizes:
                raise RuntimeError("the index was changed while its chunks were being read")
            return Lists(
                *self._arrays(_core.within_chunk(self._handle, *form, counts, first, budget), array)
            )

        def chunks(first: int = 0) -> Iterator[tuple[range, Lists]]:
            while first < len(counts):
                # Only the caller holds a chunk, and so can free it before the next.
                chunk = [_core.with_read_lock(self._handle, partial(chunk_from, first))]
                rows = range(first, first := first + len(chunk[0].offsets) - 1)
                yield rows, chunk.pop()

        return chunks()

    def count(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        *,
        cap: SupportsIndex | None = None,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.int64]:
        """Count what `within` would list, stopping at `cap`. One flat point gives one number."""
        array, radii = self._balls(queries, radius)
        most = sys.maxsize if cap is None else min(at_least(0, cap, "cap"), sys.maxsize)
        common = options(threads, progress, mask)
        if array is None:
            return _core.with_read_lock(
                self._handle, partial(self._count, common, None, radii, most)
            )
        return self._count(common, array, radii, most)

    def _count(
        self, common: "_core._Options", queries: Floats | None, radii: float | Floats, most: int
    ) -> NDArray[np.int64]:
        counts = np.empty(self.id_count if queries is None else queries.shape[:-1], INT64)
        _core.count_within(self._handle, common, queries, radii, most, counts)
        return counts[()]

    def pairs(
        self,
        radius: float,
        *,
        sort: bool = True,
        distances: bool = True,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Pairs:
        """List each pair of points within `radius` once, in order of first and then of second."""
        common = options(threads, progress, mask)
        radius = as_number(radius, "radius")
        found = _core.pairs(self._handle, common, radius, list_order(sort), bool(distances))
        return tuple.__new__(Pairs, self._arrays(found, None))

    @read_locked
    def count_pairs(
        self,
        radii: ArrayLike,
        other: "Index | ArrayLike | None" = None,
        *,
        weights: ArrayLike | None = None,
        other_weights: ArrayLike | None = None,
        cumulative: bool = True,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> NDArray[Any]:
        """For each radius, count the pairs within it, in one pass and in this index's metric.

        Pairs are between this index and `other` or, without it, those that `pairs` lists.
        Unless `cumulative`, a pair counts only for the smallest radius that holds it.
        With weights, a pair counts as the product of its points' weights, and each result is the
        float64 nearest to the exact sum. The weights of an index's points go by id.
        """
        if isinstance(other, Index):
            other, other_weights = other._as_other(self, other_weights)
        array, steps = self._balls(other, radii)
        common = (self._handle, options(threads, progress, mask), array, steps, bool(cumulative))
        if weights is None and other_weights is None:
            totals = np.empty(np.shape(radii), INT64)
            _core.count_pairs(*common, totals)
            return totals[()]
        others = self.id_count if array is None else len(np.atleast_2d(array))
        sums = np.empty(np.shape(radii))
        both = (
            per_row(weights, self.id_count, "weights"),
            per_row(other_weights, others, "other_weights"),
        )
        _core.weigh_pairs(*common, *both, sums)
        return sums[()]

    @read_locked
    def _as_other(self, index: "Index", weights: ArrayLike | None) -> tuple[Floats, Floats | None]:
        """Return the points with their columns in the order of `index`, and their weights."""
        rows, by_id = self.points(), per_row(weights, self.id_count, "other_weights")
        if self._columns is not None:
            order = column_order(self._columns, index._columns, index._metric.geographic, "other")
            rows = rows if order is None else rows[:, order]
        return rows, None if by_id is None else by_id[self.ids()]

    def in_box(
        self,
        low: ArrayLike,
        high: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
    ) -> NDArray[np.int64]:
        """Return the rising ids of the points from `low` to `high` on every axis, inclusive.

        On a periodic axis and for longitudes, `low` may exceed `high` to cross the seam.
        """
        low = per_axis(self._by_name(low, "low"), self._dims, "low")
        high = per_axis(self._by_name(high, "high"), self._dims, "high")
        found = _core.in_box(self._handle, options(threads, None, mask), low, high)
        return np.frombuffer(found[1], INT64)

    def _balls(
        self, queries: ArrayLike | None, radius: ArrayLike
    ) -> tuple[Floats | None, float | Floats]:
        return None if queries is None else self._rows(queries), as_radii(radius)

    def _arrays(
        self, buffers: "_core._Buffers", queries: Floats | None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats | None]:
        first, second, distances = buffers
        dtype = self._dtype if queries is None else self._result_types[queries.dtype]
        return (
            np.frombuffer(first, INT64),
            np.frombuffer(second, INT64),
            None if distances is None else np.frombuffer(distances, dtype),
        )


def load(
    path: Path,
    mmap: bool = False,
    *,
    threads: SupportsIndex | None = None,
    progress: Progress | None = None,
) -> Index:
    """Open an index that `Index.save` wrote. All its checksums and its structure are verified.

    With `mmap`, the index uses the file's pages rather than a copy, so processes share them. The
    file may then be deleted or saved over, but must not be written into.
    """
    handle = _core.load(options(threads, progress, None), path, encode_path(path), bool(mmap))
    return Index.__new__(Index)._adopt_loaded(handle)


def list_order(sort: Sort) -> int:
    if sort not in _ORDERS:
        raise ValueError(f'sort must be True, False or "id", not {sort!r}')
    return _ORDERS.index(sort)


def _gpu_options(
    threads: SupportsIndex | None, progress: Progress | None, mask: ArrayLike | None
) -> "_core._Options":
    if is_on_gpu(mask):
        return *options(threads, progress, None)[:2], borrow_mask(mask)
    return options(threads, progress, mask)


def _gpu_table(
    device: int, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> tuple[Neighbors, tuple["_core._Data", "_core._Data"]]:
    distances, ids = DeviceArray(device, shape, dtype), DeviceArray(device, shape, INT64)
    return Neighbors(cast(Any, distances), cast(Any, ids)), (distances._span, ids._span)
