"""What an index holds: building it, changing it and saving it."""

import os
from collections.abc import Callable, Set
from functools import partial, wraps
from typing import (
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Self,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    get_args,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._device import Gpu, borrow_rows, is_on_gpu, parse_device
from nearz._inputs import (
    FLOAT32,
    FLOAT64,
    INT64,
    Floats,
    Progress,
    as_floats,
    choice,
    options,
    per_axis,
)
from nearz._results import Tree

Engine: TypeAlias = Literal["auto", "zcurve", "kdtree", "scan"]
Metric: TypeAlias = Literal[
    "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"
]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# In the order of the C enums.
_ENGINES: tuple[Engine, ...] = get_args(Engine)
_METRICS: tuple[Metric, ...] = get_args(Metric)
_LARGEST_ID = 2**63 - 1

_Store = TypeVar("_Store", bound="Store")
_Rest = ParamSpec("_Rest")
_Result = TypeVar("_Result")


def steady(
    method: Callable[Concatenate[_Store, _Rest], _Result],
) -> Callable[Concatenate[_Store, _Rest], _Result]:
    """Keep other threads from changing the index between the steps of a method."""

    @wraps(method)
    def run(store: _Store, /, *arguments: _Rest.args, **keywords: _Rest.kwargs) -> _Result:
        return _core.steadily(store._handle, partial(method, store, *arguments, **keywords))

    return run


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} has a zero byte")
    return encoded + b"\0"


class Store:
    """The part of `Index` that is not searching."""

    __slots__ = ("__weakref__", "_dims", "_dtype", "_gpu", "_handle")

    def __init__(
        self,
        points: ArrayLike,
        *,
        metric: Metric = "euclidean",
        p: float | None = None,
        box: ArrayLike | None = None,
        engine: Engine = "auto",
        device: str = "cpu",
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> None:
        number = choice(metric, _METRICS, "metric")
        if (p is None) == (metric == "minkowski"):
            raise ValueError("p goes with the metric minkowski, which needs it")
        place = () if device == "cpu" else parse_device(device)
        resident = place != () and is_on_gpu(points)
        array: _core._Data
        if resident:
            array, shape, _ = borrow_rows(points, "points")
        else:
            array = as_floats(points, "points")
            shape = array.shape
        if len(shape) != 2:
            hint = "; for one dimension, use reshape(-1, 1)" if len(shape) == 1 else ""
            raise ValueError(f"points must have shape (n, d), not {shape}{hint}")
        periods = None if box is None else per_axis(box, shape[1], "box")
        common = (choice(engine, _ENGINES, "engine"), options(threads, progress, None), False)
        handle = _core.build(array, number, 2 if p is None else p, periods, *common, *place)
        self._adopt(handle, resident)

    def _adopt(self, handle: "_core._Handle", resident: bool = False) -> Self:
        self._handle = handle
        description = _core.describe(handle)
        self._dims = description[0]
        self._dtype = FLOAT32 if description[1] else FLOAT64
        self._gpu = None if description[7] < 0 else Gpu(description[7], resident)
        return self

    def __len__(self) -> int:
        """The points that it holds now."""
        return _core.sizes(self._handle)[0]

    def __repr__(self) -> str:
        shape = f"{len(self)} x {self._dims} {self._dtype}"
        place = f", on {self.device}" if self._gpu else ""
        return f"<nearz.Index of {shape}, {self.metric}, engine {self.engine}{place}>"

    @property
    def id_count(self) -> int:
        """The ids given out so far: the length of masks and graphs, and the missing marker."""
        return _core.sizes(self._handle)[1]

    @property
    def nbytes(self) -> int:
        """The memory that the index holds, with any file that it maps."""
        return _core.sizes(self._handle)[2]

    @property
    def dims(self) -> int:
        return self._dims

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """float32 if the points were, and otherwise float64."""
        return self._dtype

    @property
    def metric(self) -> Metric:
        return _METRICS[_core.describe(self._handle)[2]]

    @property
    def p(self) -> float | None:
        return _core.describe(self._handle)[3] if self.metric == "minkowski" else None

    @property
    def box(self) -> NDArray[np.float64] | None:
        """The periodic length of each axis, or None if all are open."""
        periods = _core.describe(self._handle)[4]
        return None if periods is None else np.frombuffer(periods)

    @property
    def engine(self) -> Engine:
        """The engine in use; never "auto"."""
        return _ENGINES[_core.describe(self._handle)[5]]

    @property
    def device(self) -> str:
        """Where it is: "cpu", or the like of "cuda:0"."""
        return f"cuda:{self._gpu.number}" if self._gpu else "cpu"

    @property
    def metadata(self) -> bytes:
        """What was saved with a loaded index."""
        return _core.metadata(self._handle)

    @steady
    def points(self) -> Floats:
        """Return a copy of the points by id. Periodic coordinates and longitudes may be wrapped."""
        rows = np.empty((len(self), self._dims), self._dtype)
        _core.points(self._handle, rows, None)
        return rows

    @steady
    def ids(self) -> NDArray[np.int64]:
        """Return the ids of `points()`."""
        ids = np.empty(len(self), INT64)
        _core.points(self._handle, None, ids)
        return ids

    @steady
    def tree(self) -> Tree:
        """Describe the tree's nodes, depth first."""
        if self._gpu:
            raise ValueError("an index on CUDA does not list its tree; build one on the CPU")
        count = _core.tree(self._handle, None, None, None)
        if self.engine == "scan":
            raise ValueError("a scan has no tree")
        if len(self) and not count:
            raise ValueError("the tree still holds removed points: call compact() first")
        nodes = np.empty((count, 4), INT64)
        boxes = np.empty((count, 2, 3 if self.metric == "haversine" else self._dims))
        order = np.empty(len(self), INT64)
        _core.tree(self._handle, nodes, boxes, order)
        depth, begin, size, children = nodes.T
        return Tree(depth, begin, size, children == 0, boxes[:, 0], boxes[:, 1], order)

    def add(self, points: ArrayLike) -> NDArray[np.int64]:
        """Add rows of points, or one flat point, and return their new ids.

        A float32 index refuses values that it would have to round. Changes wait for searches in
        other threads, and one that fails leaves the index as it was.
        """
        array = self._rows(points, "points")
        first = _core.add(array, self._handle)
        return np.arange(first, first + (len(array) if array.ndim == 2 else 1), dtype=INT64)

    def remove(self, ids: ArrayLike | Set[int]) -> None:
        """Remove points. Other ids do not change, and these are never given out again."""
        array = np.asarray(list(ids) if isinstance(ids, Set) else ids)
        if array.size and (array.dtype.kind not in "iu" or array.ndim > 1):
            found = f"{array.dtype} of shape {array.shape}"
            raise ValueError(f"ids must be one integer or a flat list of them, not {found}")
        if array.dtype.kind == "u" and array.max(initial=0) > _LARGEST_ID:  # It would wrap round.
            row = array.argmax()
            raise ValueError(
                f"ids: row {row} has the id {array.flat[row]}, which was never given out"
            )
        _core.remove_ids(np.require(array.reshape(-1), INT64, ["C", "A"]), self._handle)

    def compact(self) -> None:
        """Rebuild a changed index now, so that it searches as fast as a fresh one."""
        _core.compact(self._handle)

    def save(
        self, path: Path, *, metadata: bytes | None = None, progress: Progress | None = None
    ) -> None:
        """Write the index to a file, in one step: `path` is always the old file or the new one.

        `metadata` is any bytes to keep with it; by default, those that it was loaded with.
        """
        extra = self.metadata if metadata is None else bytes(memoryview(metadata))
        _core.save(self._handle, options(None, progress, None), path, encode_path(path), extra)

    def __getstate__(self) -> tuple[bytes, int | None]:
        (data,) = _core.save(self._handle, options(None, None, None), None, None, self.metadata)
        return bytes(data), _core.describe(self._handle)[6] or None

    def __setstate__(self, state: tuple[bytes, int | None]) -> None:
        data, threads = state
        self._adopt(_core.load(options(threads, None, None), None, data, False))

    def _rows(self, rows: ArrayLike, what: str = "queries") -> Floats:
        array = as_floats(rows, what)
        if not (array.ndim == 2 or (array.ndim == 1 and len(array))):
            raise self._wrong_shape(what, array.shape)
        return array

    def _wrong_shape(self, what: str, shape: tuple[int, ...]) -> ValueError:
        dims = self._dims
        return ValueError(f"{what} must have shape (m, {dims}) or ({dims},), not {shape}")
