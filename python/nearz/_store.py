"""What an index holds: building it, changing it and saving it."""

import json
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
    cast,
    get_args,
)

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from nearz import _core
from nearz._device import Gpu, borrow_rows, is_on_gpu, parse_device
from nearz._errors import RowError
from nearz._frames import Names, arrange, names_of
from nearz._inputs import (
    FLOAT64,
    INT64,
    Floats,
    Progress,
    as_floats,
    as_number,
    as_stored,
    choice,
    options,
    per_axis,
    refuse_units,
)
from nearz._metrics import (
    METRICS,
    RESULT_TYPES,
    STORAGE_TYPES,
    TYPE_NUMBERS,
    TYPES,
    Metric,
    Unit,
    metric_info,
)
from nearz._results import Tree

Engine: TypeAlias = Literal["auto", "zcurve", "kdtree", "scan"]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# In the order of the C enum.
_ENGINES: tuple[Engine, ...] = get_args(Engine)
_LARGEST_ID = 2**63 - 1
# A saved index's metadata is the user's bytes and then, if it has column names, this mark and the
# names as a JSON list. JSON escapes the mark's first byte, so the last mark is always ours.
_COLUMNS_MARK = b"\x89nearz columns\n"

_Store = TypeVar("_Store", bound="Store")
_Rest = ParamSpec("_Rest")
_Result = TypeVar("_Result")


def read_locked(
    method: Callable[Concatenate[_Store, _Rest], _Result],
) -> Callable[Concatenate[_Store, _Rest], _Result]:
    """Keep other threads from changing the index between the steps of a method."""

    @wraps(method)
    def run(store: _Store, /, *arguments: _Rest.args, **keywords: _Rest.kwargs) -> _Result:
        return _core.with_read_lock(store._handle, partial(method, store, *arguments, **keywords))

    return run


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} has a zero byte")
    return encoded + b"\0"


def _join_metadata(metadata: bytes, columns: Names | None) -> bytes:
    if columns is None and _COLUMNS_MARK not in metadata:
        return metadata
    return metadata + _COLUMNS_MARK + json.dumps(columns).encode()


def _split_metadata(saved: bytes) -> tuple[bytes, Names | None]:
    metadata, mark, names = saved.rpartition(_COLUMNS_MARK)
    if not mark:
        return saved, None
    return metadata, tuple(json.loads(names) or ()) or None


class Store:
    """The part of `Index` that is not searching."""

    __slots__ = (
        "__weakref__",
        "_columns",
        "_dims",
        "_dtype",
        "_gpu",
        "_handle",
        "_metric",
        "_result_types",
    )

    _partial = False  # whether the points are one shard of a larger set

    def __init__(
        self,
        points: ArrayLike,
        *,
        metric: Metric = "euclidean",
        p: float | None = None,
        box: ArrayLike | None = None,
        unit: Unit | None = None,
        dtype: DTypeLike | None = None,
        engine: Engine = "auto",
        device: str = "cpu",
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> None:
        info = metric_info(metric)
        if (p is None) == (info.p is None):
            raise ValueError("p goes with the metric minkowski, which needs it")
        if unit is not None and not (info.geographic and isinstance(unit, str)):
            raise ValueError('unit goes with the metric haversine, and is a name such as "km"')
        if dtype is not None and np.dtype(dtype) != FLOAT64:
            raise ValueError(f"dtype must be float64 or None, not {dtype!r}: nothing is rounded")
        place = () if device == "cpu" else parse_device(device)
        resident = place != () and is_on_gpu(points)
        array: _core._Data
        columns = None
        if type(points) is not np.ndarray and not resident:
            points = arrange(points, None, True, "points") if info.geographic else points
            columns = names_of(points)
        if resident:
            array, shape, given = borrow_rows(points, "points")
        else:
            array = (as_floats if place else as_stored)(points, "points")
            if place and dtype is not None:  # A GPU stores only the type that it computes in.
                array = array.astype(FLOAT64, copy=False)
            shape, given = array.shape, array.dtype
        if len(shape) != 2:
            hint = "; for one dimension, use reshape(-1, 1)" if len(shape) == 1 else ""
            raise ValueError(f"points must have shape (n, d), not {shape}{hint}")
        if columns is not None and len(columns) != shape[1]:  # as for one column of vectors
            columns = None
        if box is not None:
            box = per_axis(arrange(box, columns, False, "box"), shape[1], "box")
        handle = _core.build(
            array,
            TYPE_NUMBERS[given],
            dtype is not None and given != FLOAT64,
            info.number,
            2 if p is None else as_number(p, "p"),
            box,
            None if unit is None else unit.encode() + b"\0",
            choice(engine, _ENGINES, "engine"),
            options(threads, progress, None),
            self._partial,
            *place,
        )
        self._adopt(handle, columns, resident)

    def _adopt(self, handle: "_core._Handle", columns: Names | None, resident: bool) -> None:
        self._dims, type_number, metric, gpu = _core.describe(handle)
        self._handle, self._columns = handle, columns
        self._dtype = TYPES[type_number]
        self._result_types = RESULT_TYPES[self._dtype]
        self._metric = METRICS[metric]
        self._gpu = None if gpu < 0 else Gpu(gpu, resident)

    def _adopt_loaded(self, handle: "_core._Handle") -> Self:
        self._adopt(handle, _split_metadata(_core.metadata(handle))[1], False)
        return self

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to move and to spill."""
        return object.__sizeof__(self) + self.nbytes

    def __len__(self) -> int:
        """The points that it holds now."""
        return _core.sizes(self._handle)[0]

    def __repr__(self) -> str:
        shape = f"{len(self)} x {self._dims} {self._dtype}"
        place = f", on {self.device}" if self._gpu else ""
        unit = "" if self.unit in (None, "m") else f" in {self.unit}"
        return f"<nearz.Index of {shape}, {self.metric}{unit}, engine {self.engine}{place}>"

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
    def columns(self) -> Names | None:
        """The names of the coordinates, in the index's order, if it was built from a frame."""
        return self._columns

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The type of its arithmetic: float32 if the points were, and otherwise float64."""
        return self._dtype

    @property
    def storage_dtype(self) -> np.dtype[Any]:
        """The type of its own copy of the points. A scan keeps narrow types as they are given."""
        return STORAGE_TYPES[_core.storage_type(self._handle)]

    @property
    def metric(self) -> Metric:
        return self._metric.name

    @property
    def p(self) -> float | None:
        return _core.build_options(self._handle)["p"] if self._metric.p is None else None

    @property
    def unit(self) -> Unit | None:
        """The unit of haversine's distances and radii, or None for another metric."""
        return _core.build_options(self._handle)["unit"] if self._metric.geographic else None

    @property
    def box(self) -> NDArray[np.float64] | None:
        """The periodic length of each axis, or None if all are open."""
        periods = _core.build_options(self._handle)["periods"]
        return None if periods is None else np.frombuffer(periods)

    @property
    def engine(self) -> Engine:
        """The engine that the index was built with, or last rebuilt with; never "auto"."""
        return _ENGINES[_core.build_options(self._handle)["engine"]]

    @property
    def device(self) -> str:
        """Where it is: "cpu", or the like of "cuda:0"."""
        return f"cuda:{self._gpu.number}" if self._gpu else "cpu"

    @property
    def metadata(self) -> bytes:
        """What was saved with a loaded index."""
        return _split_metadata(_core.metadata(self._handle))[0]

    @read_locked
    def points(self) -> Floats:
        """Return a copy of the points by id. Periodic coordinates and longitudes may be wrapped."""
        rows = np.empty((len(self), self._dims), self._dtype)
        _core.points(self._handle, rows, None)
        return rows

    @read_locked
    def ids(self) -> NDArray[np.int64]:
        """Return the ids of `points()`."""
        ids = np.empty(len(self), INT64)
        _core.points(self._handle, None, ids)
        return ids

    @read_locked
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
        boxes = np.empty((count, 2, self._metric.mapped_dims or self._dims))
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
        refuse_units(ids, "ids")
        array = np.asarray(list(ids) if isinstance(ids, Set) else ids)
        if array.size and (array.dtype.kind not in "iu" or array.ndim > 1):
            found = f"{array.dtype} of shape {array.shape}"
            raise ValueError(f"ids must be one integer or a flat list of them, not {found}")
        if array.dtype.kind == "u" and array.max(initial=0) > _LARGEST_ID:  # It would wrap round.
            row = int(array.argmax())
            raise RowError("ids", row, f"has the id {array.flat[row]}, which was never given out")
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
        extra = _join_metadata(extra, self._columns)
        _core.save(self._handle, options(None, progress, None), path, encode_path(path), extra)

    def __getstate__(self) -> tuple[bytes, int | None]:
        extra = _join_metadata(self.metadata, self._columns)
        (data,) = _core.save(self._handle, options(None, None, None), None, None, extra)
        return bytes(data), _core.build_options(self._handle)["threads"] or None

    def __setstate__(self, state: tuple[bytes, int | None]) -> None:
        data, threads = state
        self._adopt_loaded(_core.load(options(threads, None, None), None, data, False))

    def _by_name(self, values: ArrayLike, what: str) -> ArrayLike:
        """Return `values` with any named columns in the index's order."""
        if self._columns is None and not self._metric.geographic:
            return values
        return cast(ArrayLike, arrange(values, self._columns, self._metric.geographic, what))

    def _rows(self, rows: ArrayLike, what: str = "queries") -> Floats:
        """Every method that takes points reads them with this: as rows, or as one flat point."""
        array = as_floats(rows if type(rows) is np.ndarray else self._by_name(rows, what), what)
        if not (array.ndim == 2 or (array.ndim == 1 and len(array))):
            raise self._wrong_shape(what, array.shape)
        return array

    def _wrong_shape(self, what: str, shape: tuple[int, ...]) -> ValueError:
        dims = self._dims
        return ValueError(f"{what} must have shape (m, {dims}) or ({dims},), not {shape}")
