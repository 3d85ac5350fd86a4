"""The question that every library is asked."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Neighbors = tuple[Array, Array]  # distances, ids

EARTH_RADIUS = 6_371_008.8  # metres
MINKOWSKI_P = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": float("inf")}


@dataclass(frozen=True)
class Task:
    points: Array
    queries: Array | None = None  # None asks about the points themselves
    k: int = 1
    include_self: bool = False
    radius: float = 0.0
    metric: str = "euclidean"
    box: float | None = None
    mask: Array | None = None  # the points that `queries` may find

    @property
    def askers(self) -> Array:
        return self.points if self.queries is None else self.queries

    @property
    def skip(self) -> int:
        """The leading columns to drop, for a library that cannot leave a point itself out."""
        return int(self.queries is None and not self.include_self)

    def trim(self, distances: Array, ids: Array) -> Neighbors:
        """Views of an answer for k + skip, shaped as the answer for k."""
        shape = (-1, self.k + self.skip)
        return distances.reshape(shape)[:, self.skip :], ids.reshape(shape)[:, self.skip :]
