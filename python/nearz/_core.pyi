from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Progress: TypeAlias = Callable[[int, int], object] | None

class _Handle: ...

__version__: str

def instruction_set() -> str | None: ...
def build(points: _Array, engine: int, threads: int, progress: _Progress, /) -> _Handle: ...
def describe(index: _Handle, /) -> tuple[int, int, int]: ...
def query(
    index: _Handle,
    queries: _Array,
    distances: _Array,
    ids: _Array,
    threads: int,
    progress: _Progress,
    max_distance: float,
    /,
) -> None: ...
def graph(
    index: _Handle,
    include_self: bool,
    first: int,
    distances: _Array,
    ids: _Array,
    threads: int,
    progress: _Progress,
    max_distance: float,
    /,
) -> None: ...
