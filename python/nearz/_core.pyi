from collections.abc import Callable
from typing import Any, TypeAlias, overload

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
# Threads, progress and mask.
_Options: TypeAlias = tuple[int, Callable[[int, int], object] | None, _Array | None]
_Blocks: TypeAlias = tuple[memoryview, memoryview, memoryview | None]

class _Handle: ...

# What classify and regress start with.
_Ballot: TypeAlias = tuple[_Handle, _Options, _Array | None, float, int, int, _Array | None, _Array]

__version__: str

# Every id is below `bound`.
def as_lists(bound: int, offsets: _Array, ids: _Array, /) -> list[list[int]]: ...
@overload
def as_pairs(
    bound: int, first: _Array, second: _Array, values: None, /
) -> set[tuple[int, int]]: ...
@overload
def as_pairs(
    bound: int, first: _Array, second: _Array, values: _Array, /
) -> dict[tuple[int, int], float]: ...
def instruction_set() -> str | None: ...
def build(
    points: _Array, metric: int, p: float, box: _Array | None, engine: int, options: _Options, /
) -> _Handle: ...
def describe(index: _Handle, /) -> tuple[int, int]: ...
def points(index: _Handle, rows: _Array, /) -> None: ...
def query(
    index: _Handle,
    options: _Options,
    queries: _Array,
    max_distance: float,
    distances: _Array,
    ids: _Array,
    /,
) -> None: ...
def graph(
    index: _Handle,
    options: _Options,
    include_self: bool,
    first: int,
    max_distance: float,
    distances: _Array,
    ids: _Array,
    /,
) -> None: ...
def count_within(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array,
    cap: int,
    counts: _Array,
    /,
) -> None: ...
def count_pairs(
    index: _Handle, options: _Options, others: _Array | None, radii: _Array, counts: _Array, /
) -> None: ...
def weigh_pairs(
    index: _Handle,
    options: _Options,
    others: _Array | None,
    radii: _Array,
    weights: _Array | None,
    other_weights: _Array | None,
    sums: _Array,
    /,
) -> None: ...
def within(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array,
    order: int,
    distances: bool,
    /,
) -> _Blocks: ...
def within_chunk(
    index: _Handle,
    options: _Options,
    queries: _Array | None,
    radii: _Array,
    order: int,
    distances: bool,
    counts: _Array,
    first: int,
    max_bytes: int,
    /,
) -> _Blocks: ...
def pairs(
    index: _Handle, options: _Options, radius: float, order: int, distances: bool, /
) -> _Blocks: ...
def in_box(index: _Handle, options: _Options, low: _Array, high: _Array, /) -> _Blocks: ...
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
    means: _Array | None,
    scores: _Array | None,
    /,
) -> None: ...
def morton(
    action: int, dims: int, number: int, size: int, bits: int, source: _Array, target: _Array, /
) -> None: ...
