"""A metric and a type, and the library's steps that need no more than those."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz import _core
from nearz._inputs import FLOAT64, Floats, as_floats
from nearz._store import _METRICS, Metric


@dataclass(frozen=True)
class Space:
    metric: Metric
    p: float | None
    box: Floats | None
    dims: int
    dtype: np.dtype[Any]  # of the points and the queries alike, once `rows` has taken them
    threads: int

    @property
    def options(self) -> tuple[int, None, None]:
        return self.threads, None, None

    @property
    def mapped_dtype(self) -> np.dtype[Any]:
        """Unrooted distances have it too."""
        return FLOAT64 if self.metric == "haversine" else self.dtype

    @property
    def mapped_dims(self) -> int:
        return self.dims + (self.metric == "haversine")

    def rows(self, chunk: NDArray[Any]) -> Floats:
        return as_floats(chunk, "points").astype(self.dtype, copy=False)

    def index(self, rows: Floats | None = None) -> "_core._Handle":
        """Build a shard's index, or an empty one that stands for the space."""
        if rows is None:
            rows = np.empty((0, self.dims), self.dtype)
        metric = _METRICS.index(self.metric)
        return _core.build(rows, metric, self.p or 2, self.box, 0, self.options, True)

    def map(self, rows: Floats) -> Floats:
        """Check the rows, and move them to where the metric is a plain norm, unless it is one."""
        mapped = None
        if self.box is not None or self.metric in ("cosine", "haversine"):
            mapped = np.empty((len(rows), self.mapped_dims), self.mapped_dtype)
        _core.shard_map(self.index(), rows, mapped)
        return rows if mapped is None else mapped

    def bounds(self, rows: Floats) -> Floats:
        """Return the box around the mapped rows: lower bounds, then upper ones."""
        box = np.empty(2 * self.mapped_dims)
        _core.shard_box(self.index(), rows, box)
        return box.astype(self.mapped_dtype)

    def reach(
        self, mapped: Floats, limits: Floats | None, radius: float, boxes: Floats
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows that reach any of the boxes, and the boxes that any row reaches."""
        reaching, reached = np.empty(len(mapped), np.bool_), np.empty(len(boxes), np.bool_)
        _core.shard_reach(self.index(), mapped, boxes, limits, radius, reaching, reached)
        return np.flatnonzero(reaching), np.flatnonzero(reached)
