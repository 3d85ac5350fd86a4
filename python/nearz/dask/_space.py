"""The metric and the type of a search: what every task needs to build its index."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz._inputs import Floats, as_floats
from nearz._metrics import Metric, Unit
from nearz._shards import Shard


@dataclass(frozen=True)
class Space:
    metric: Metric
    p: float | None
    box: Floats | None
    unit: Unit | None
    dims: int
    dtype: np.dtype[Any]  # of the points and the queries alike, once `rows` has converted them
    threads: int

    def rows(self, chunk: NDArray[Any]) -> Floats:
        return as_floats(chunk, "points").astype(self.dtype, copy=False)

    def index(self, rows: Floats | None = None) -> Shard:
        """Build a shard's index, or an empty one for the steps that need only the metric."""
        if rows is None:
            rows = np.empty((0, self.dims), self.dtype)
        return Shard(
            rows, metric=self.metric, p=self.p, box=self.box, unit=self.unit, threads=self.threads
        )
