"""The index and its searches."""

from collections.abc import Callable
from math import inf
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._inputs import FLOAT32, FLOAT64, INT64, Floats, as_floats, choice, positive, thread_count

Engine: TypeAlias = Literal["auto", "zcurve", "kdtree", "scan"]
Metric: TypeAlias = Literal["euclidean"]
Progress: TypeAlias = Callable[[int, int], object]

# In the order of the C enums.
_ENGINES: tuple[Engine, ...] = get_args(Engine)
_METRICS: tuple[Metric, ...] = get_args(Metric)


class Neighbors(NamedTuple):
    """Nearest first. A slot with no neighbour holds `inf` and the id `len(index)`."""

    distances: Floats
    ids: NDArray[np.int64]


class Index:
    """An exact nearest-neighbour index over a copy of `points`, of shape (n, d).

    A point's id is its row number. Neighbours come in order of distance and then of id, with the
    same bits from every engine. Any number of threads may search one index at once.

    `threads` limits the build, and is the default for searches; None uses the CPUs that the
    process may use. `progress(done, total)` is called now and then; an exception from it cancels
    the call.
    """

    __slots__ = ("__weakref__", "_dims", "_dtype", "_handle", "_size")

    def __init__(
        self,
        points: ArrayLike,
        *,
        metric: Metric = "euclidean",
        p: float | None = None,
        box: ArrayLike | None = None,
        engine: Engine = "auto",
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> None:
        choice(metric, _METRICS, "metric")
        if p is not None or box is not None:
            raise ValueError("p and box do not apply to the euclidean metric")
        array = as_floats(points, "points")
        if array.ndim != 2:
            hint = "; for one dimension, use reshape(-1, 1)" if array.ndim == 1 else ""
            raise ValueError(f"points must have shape (n, d), not {array.shape}{hint}")
        self._handle = _core.build(
            array, choice(engine, _ENGINES, "engine"), thread_count(threads), progress
        )
        self._size: int = array.shape[0]
        self._dims: int = array.shape[1]
        self._dtype = FLOAT32 if _core.describe(self._handle)[1] == 4 else FLOAT64

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<nearz.Index of {self._size} x {self._dims} {self._dtype}, engine {self.engine}>"

    @property
    def dims(self) -> int:
        return self._dims

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """float32 if the points were, and otherwise float64."""
        return self._dtype

    @property
    def engine(self) -> Engine:
        """The engine in use; never "auto"."""
        return _ENGINES[_core.describe(self._handle)[0]]

    @property
    def nbytes(self) -> int:
        """The memory that the index holds."""
        return _core.describe(self._handle)[2]

    def query(
        self,
        queries: ArrayLike,
        k: SupportsIndex = 1,
        *,
        max_distance: float = inf,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Neighbors:
        """Find the `k` nearest points, no farther than `max_distance`, to each query.

        Results have shape (m, k), or (k,) for one flat point. Distances are float32 if the points
        and the queries both are, and otherwise float64.
        """
        array = self._queries(queries)
        k = positive(k, "k")
        shape = k if array.ndim == 1 else (len(array), k)
        distances = np.empty(shape, array.dtype if self._dtype is FLOAT32 else FLOAT64)
        ids = np.empty(shape, INT64)
        _core.query(
            self._handle, array, distances, ids, thread_count(threads), progress, max_distance
        )
        return Neighbors(distances, ids)

    def graph(
        self,
        k: SupportsIndex,
        *,
        include_self: bool = False,
        max_distance: float = inf,
        rows: range | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> Neighbors:
        """Find the `k` nearest other points to each point, or to those with ids in `rows`.

        `include_self` puts each point first in its own row, as one of the k. Self is known by id:
        equal points are ordinary neighbours at distance 0.
        """
        if rows is None:
            rows = range(self._size)
        elif not isinstance(rows, range) or rows.step != 1 or rows.start < 0:
            raise ValueError(f"rows must be a range of ids with step 1, not {rows!r}")
        shape = (len(rows), positive(k, "k"))
        result = Neighbors(np.empty(shape, self._dtype), np.empty(shape, INT64))
        _core.graph(
            self._handle,
            bool(include_self),
            rows.start,
            *result,
            thread_count(threads),
            progress,
            max_distance,
        )
        return result

    def _queries(self, queries: ArrayLike) -> Floats:
        array = as_floats(queries, "queries")
        if not 1 <= array.ndim <= 2:
            raise ValueError(
                f"queries must have shape (m, {self._dims}) or ({self._dims},), not {array.shape}"
            )
        return array
