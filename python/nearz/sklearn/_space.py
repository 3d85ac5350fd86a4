"""Between scikit-learn's metrics, units and types, and those of an index."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.exceptions import EfficiencyWarning

from nearz._errors import RowError
from nearz._index import Index
from nearz._inputs import Floats
from nearz._metrics import Metric, Unit

Answer = TypeVar("Answer")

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

    def index(self, rows: NDArray[Any], threads: int | None) -> Index | None:
        """Return None, with a warning, for data that an index refuses but scikit-learn may take."""
        points = self.stored(rows)
        try:
            return Index(
                points,
                metric=self.metric,
                p=self.p,
                unit=self.unit,
                dtype=np.float64,
                threads=threads,
            )
        except ValueError as error:
            # scikit-learn has its own error for the wrong number of columns.
            if self.metric != "haversine" or points.shape[1] == 2:
                _warn_of_handing_back(error)
            return None

    def ask(
        self, index: Index, rows: NDArray[Any] | None, question: Callable[[Index, Any], Answer]
    ) -> Answer | None:
        """Return None if the index refuses, with a warning if one of the queries is the cause."""
        try:
            return question(index, None if rows is None else self.coordinates(rows))
        except ValueError as error:
            if isinstance(error, RowError) and error.input == "queries":
                _warn_of_handing_back(error)
            return None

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


def threads_for(n_jobs: int | None) -> int | None:
    return None if n_jobs in (None, -1) else int(effective_n_jobs(n_jobs))


def _warn_of_handing_back(cause: ValueError) -> None:
    message = f"nearz hands this data back to scikit-learn, which is slower ({cause})"
    warnings.warn(message, EfficiencyWarning, stacklevel=2)
