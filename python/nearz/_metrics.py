"""The facts about metrics and about the type of results, as the C library states them."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from nearz import _core
from nearz._inputs import FLOAT32, FLOAT64, Floats, choice

# For type checkers only. What is accepted comes from the library.
Metric: TypeAlias = Literal[
    "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine", "inner_product"
]
Unit: TypeAlias = Literal["m", "km", "rad", "deg", "arcsec"]

# By the library's number for each.
TYPES: dict[int, np.dtype[np.floating[Any]]] = {_core.FLOAT32: FLOAT32, _core.FLOAT64: FLOAT64}
STORAGE_TYPES: dict[int, np.dtype[Any]] = TYPES | {
    _core.FLOAT16: np.dtype(np.float16),
    _core.INT8: np.dtype(np.int8),
    _core.UINT8: np.dtype(np.uint8),
}
TYPE_NUMBERS = {dtype: number for number, dtype in STORAGE_TYPES.items()}


class MetricInfo(NamedTuple):
    """A metric's number, and its nearz_metric_info. None stands for "as the caller gives it"."""

    number: int
    name: Metric
    p: float | None
    geographic: bool  # Rows are latitude and longitude, and distances have a unit.
    maps: bool  # Points are searched as unit vectors.
    mapped_dims: int | None
    mapped_dtype: np.dtype[Any] | None
    signed: bool  # Values may be negative, and a point is not at 0 from itself.


def _read_metrics() -> tuple[MetricInfo, ...]:
    metrics: list[MetricInfo] = []
    while facts := _core.describe_metric(len(metrics)):
        name, p, takes_unit, maps, dims, type_number, signed = facts
        mapping = bool(maps), dims or None, TYPES.get(type_number), bool(signed)
        metrics.append(MetricInfo(len(metrics), name, p or None, bool(takes_unit), *mapping))
    return tuple(metrics)


METRICS = _read_metrics()
_NAMES = tuple(metric.name for metric in METRICS)

# The type of the distances, by the type of the points and then by that of the queries.
RESULT_TYPES = {
    dtype: {other: TYPES[_core.result_type(points, queries)] for queries, other in TYPES.items()}
    for points, dtype in TYPES.items()
}


def metric_info(name: str) -> MetricInfo:
    return METRICS[choice(name, _NAMES, "metric")]


def own_products(rows: Floats) -> Floats:
    """Return minus each row's inner product with itself, summed in the order of the axes."""
    sums = np.zeros(len(rows), rows.dtype)
    for column in rows.T:
        sums -= column * column
    return sums
