from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict, TypeVar

from numpy.typing import NDArray

from nearz._metrics import Metric, Unit
from nearz._results import Neighbors

_Result = TypeVar("_Result")
_Array: TypeAlias = NDArray[Any]

# An array on a GPU, for an index there.
class _Span: ...

_Data: TypeAlias = _Array | _Span
# Threads, progress and mask.
_Options: TypeAlias = tuple[int, Callable[[int, int], object] | None, _Data | None]
# The three arrays of lists or of pairs, in the library's memory.
_Buffers: TypeAlias = tuple[memoryview, memoryview, memoryview | None]

class _Handle: ...

class _BuildOptions(TypedDict):
    p: float
    periods: bytes | None
    unit: Unit | None
    engine: int
    threads: int

# What classify and regress start with.
_Prediction: TypeAlias = tuple[
    _Handle, _Options, _Array | None, float, int, int, _Array | None, _Array
]

__version__: str
FLOAT32: int
FLOAT64: int
FLOAT16: int
INT8: int
UINT8: int

# These take the fields of Lists or of Pairs, or the buffers under them. Every id is below `bound`.
_Field: TypeAlias = _Array | memoryview
_Found: TypeAlias = tuple[_Field, _Field, _Field | None]

def as_lists(bound: int, /, *lists: *_Found) -> list[list[int]]: ...
def as_dict(bound: int, /, *lists: *_Found) -> dict[tuple[int, int], float]: ...
def as_set(bound: int, /, *pairs: *_Found) -> set[tuple[int, int]]: ...
def fill_entries(entries: _Array, /, *lists: *_Found) -> None: ...
def fill_pairs(rows: _Array, /, *pairs: *_Found) -> None: ...
def fill_transposed(
    bound: int, offsets: _Array, ids: _Array, distances: _Array | None, /, *lists: *_Found
) -> None: ...
def require_memory(size: int, /) -> None: ...
def instruction_set() -> str | None: ...
def default_threads() -> int: ...
def set_default_threads(threads: int, /) -> None: ...
def result_type(points: int, queries: int, /) -> int: ...

# The name, p, takes_unit, maps, mapped_dims and mapped_type; or None past the last metric.
def describe_metric(number: int, /) -> tuple[Metric, float, int, int, int, int, int] | None: ...
def build(
    points: _Data,
    type: int,
    double_precision: bool,
    metric: int,
    p: float,
    box: _Array | None,
    unit: bytes | None,  # ending in a zero
    engine: int,
    options: _Options,
    partial: bool,
    device: int = 0,
    device_number: int = ...,
    /,
) -> _Handle: ...
def sizes(index: _Handle, /) -> tuple[int, int, int]: ...

# The dimensions, the type, the metric, and the GPU's number, which is negative for the CPU.
def describe(index: _Handle, /) -> tuple[int, int, int, int]: ...
def build_options(index: _Handle, /) -> _BuildOptions: ...
def storage_type(index: _Handle, /) -> int: ...
def metadata(index: _Handle, /) -> bytes: ...
def with_read_lock(index: _Handle, function: Callable[[], _Result], /) -> _Result: ...
def points(index: _Handle, rows: _Array | None, ids: _Array | None, /) -> None: ...
def tree(
    index: _Handle, nodes: _Array | None, boxes: _Array | None, order: _Array | None, /
) -> int: ...
def add(points: _Array, index: _Handle, /) -> int: ...
def remove_ids(ids: _Array, index: _Handle, /) -> None: ...
def compact(index: _Handle, /) -> None: ...
def save(
    index: _Handle, options: _Options, path: object, encoded: bytes | None, metadata: bytes, /
) -> tuple[memoryview]: ...
def load(options: _Options, path: object, source: bytes, mmap: bool, /) -> _Handle: ...
def query(
    index: _Handle,
    options: _Options,
    queries: _Data,
    max_distance: float,
    k: int,
    makers: tuple[object, ...],
    /,
) -> Neighbors: ...
def query_into(
    index: _Handle,
    options: _Options,
    queries: _Data,
    max_distance: float,
    distances: _Data,
    ids: _Data,
    /,
) -> None: ...
def graph(
    index: _Handle,
    options: _Options,
    include_self: bool,
    first: int,
    max_distance: float,
    distances: _Data,
    ids: _Data,
    /,
) -> None: ...
def count_within(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array | float,
    cap: int,
    counts: _Array,
    /,
) -> None: ...
def count_pairs(
    index: _Handle,
    options: _Options,
    others: _Array | None,
    radii: _Array | float,
    cumulative: bool,
    counts: _Array,
    /,
) -> None: ...
def weigh_pairs(
    index: _Handle,
    options: _Options,
    others: _Array | None,
    radii: _Array | float,
    cumulative: bool,
    weights: _Array | None,
    other_weights: _Array | None,
    sums: _Array,
    /,
) -> None: ...
def within(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array | float,
    order: int,
    distances: bool,
    /,
) -> _Buffers: ...
def within_chunk(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array | float,
    order: int,
    distances: bool,
    counts: _Array,
    first: int,
    max_bytes: int,
    /,
) -> _Buffers: ...
def pairs(
    index: _Handle, options: _Options, radius: float, order: int, distances: bool, /
) -> _Buffers: ...
def neighbor_list(
    options: _Options,
    points: _Array,
    radius: float,
    k: int,
    half: bool,
    groups: _Array | None,
    cells: _Array | None,
    cell_count: int,
    periodic: _Array | None,
    periodic_count: int,
    /,
) -> tuple[memoryview, memoryview, memoryview | None, memoryview]: ...
def spanning_tree(
    index: _Handle, options: _Options, min_points: int, /
) -> tuple[memoryview, memoryview, memoryview]: ...
def hdbscan(
    index: _Handle,
    options: _Options,
    min_points: int,
    min_cluster_size: int,
    max_cluster_size: int,
    epsilon: float,
    select_leaves: bool,
    allow_single_cluster: bool,
    labels: _Array,
    probabilities: _Array,
    merges: _Array,
    /,
) -> None: ...
def in_box(index: _Handle, options: _Options, low: _Array, high: _Array, /) -> _Buffers: ...
def classify(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    max_distance: float,
    k: int,
    weighting: int,
    sample_weights: _Array | None,
    labels: _Array,
    classes: int,
    ties: int,
    winners: _Array | None,
    shares: _Array | None,
    scores: _Array | None,
    /,
) -> None: ...
def regress(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    max_distance: float,
    k: int,
    weighting: int,
    sample_weights: _Array | None,
    targets: _Array,
    power: float,
    means: _Array | None,
    scores: _Array | None,
    /,
) -> None: ...
def clusters(
    index: _Handle,
    options: _Options,
    radius: float,
    min_points: int,
    labels: _Array,
    core: _Array,
    /,
) -> None: ...
def normals(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    k: int,
    max_distance: float,
    toward: _Array | None,
    normals: _Array,
    eigenvalues: _Array,
    counts: _Array,
    /,
) -> None: ...
def mean_distances(
    index: _Handle, options: _Options, queries: _Array | None, k: int, means: _Array, /
) -> None: ...
def morton(
    action: int, dims: int, number: int, size: int, bits: int, source: _Array, target: _Array, /
) -> None: ...
def shard_nearest(
    index: _Handle,
    global_ids: _Array,
    missing: int,
    options: _Options,
    queries: _Array | None,
    max_distance: float,
    distances: _Array,
    ids: _Array,
    /,
) -> None: ...
def shard_merge(
    distances: _Array, ids: _Array, more: _Array, more_ids: _Array, rows: _Array | None, /
) -> None: ...
def shard_report(space: _Handle, unrooted: _Array, distances: _Array, /) -> None: ...
def shard_map(space: _Handle, points: _Array, mapped: _Array | None, /) -> None: ...
def shard_box(space: _Handle, points: _Array, box: _Array, /) -> None: ...
def shard_copy(
    source: _Array, source_rows: _Array | None, target: _Array, target_rows: _Array | None, /
) -> None: ...
def shard_assign(
    mapped: _Array, first_id: int, axes: _Array, pivots: _Array, ids: _Array, shards: _Array, /
) -> None: ...
def shard_reach(
    space: _Handle,
    mapped: _Array,
    boxes: _Array,
    limits: _Array | None,
    radius: float,
    reaching: _Array,
    reached: _Array,
    /,
) -> None: ...
def span_borrow(capsule: object, /) -> _Span: ...
def span_new(device: int, code: int, item_bytes: int, /, *shape: int) -> _Span: ...

# The address; DLPack's code, bits and lanes; the shape; and the strides, if it has any.
def span_layout(
    span: _Span, /
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...]]: ...
def span_copy(to: _Data, source: _Data, size: int, /) -> None: ...
def span_export(span: _Span, versioned: bool, copied: bool, /) -> object: ...
