"""Between scikit-learn's metrics, units and types, and those of an index."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz._inputs import Floats
from nearz._metrics import Metric, Unit

_METRICS: dict[str, Metric] = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "chebyshev": "chebyshev",
    "minkowski": "minkowski",
    "cosine": "cosine",
    "haversine": "haversine",
}


@dataclass(frozen=True)
class Space:
    metric: Metric
    p: float | None = None

    @property
    def unit(self) -> Unit | None:
        return "rad" if self.metric == "haversine" else None

    def coordinates(self, rows: NDArray[Any]) -> Floats:
        """scikit-learn measures float32 data in float64 too."""
        wide = rows.astype(np.float64, copy=False)
        return np.degrees(wide) if self.metric == "haversine" else wide

    def stored(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The rows for an index with `dtype=np.float64`, which widens narrow types by itself."""
        return rows if rows.itemsize <= 4 and self.metric != "haversine" else self.coordinates(rows)

    def distances(self, found: Floats, *inputs: NDArray[Any]) -> Floats:
        """scikit-learn reports cosine distances between float32 rows as float32."""
        narrow = self.metric == "cosine" and all(rows.dtype == np.float32 for rows in inputs)
        return found.astype(np.float32) if narrow else found


def space_for(metric: object, p: object, metric_params: object) -> Space | None:
    """Return None for a metric that nearz lacks, and for parameters that make no sense."""
    extra = {} if metric_params is None else metric_params
    if not isinstance(metric, str) or metric not in _METRICS or not isinstance(extra, Mapping):
        return None
    if metric != "minkowski":
        return None if extra else Space(_METRICS[metric])
    power = extra.get("p", p)
    plain = all(name == "p" or (name == "w" and extra[name] is None) for name in extra)
    if plain and isinstance(power, Real) and float(power) >= 1:
        return Space("minkowski", float(power))
    return None
