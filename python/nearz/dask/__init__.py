"""Exact neighbours over Dask arrays, with the same bits as one Index of all the points.

Results are lazy, and their rows and ids follow the input's order. Compute or store the distances
and the ids together, as they come from the same tasks.

Every function takes `metric`, `p`, `box` and `unit` as Index does, and matches the columns of data
frames by name. `shard_size` is about the most points in a shard, and so sets a worker's memory.
`threads` is for each task: Dask already runs one task on each of a worker's threads.
"""

from math import inf
from typing import NamedTuple, SupportsIndex, TypedDict, Unpack

from numpy.typing import ArrayLike

try:
    from dask.array import Array
except ImportError as error:
    raise ImportError("nearz.dask needs Dask: pip install 'nearz[dask]'") from error

from nearz._inputs import at_least
from nearz._metrics import Metric, Unit
from nearz.dask._job import Job
from nearz.dask._questions import Count, Nearest

__all__ = ["Neighbors", "count", "graph", "query"]


class Neighbors(NamedTuple):
    """Nearest first. A slot with no neighbour holds `inf` and the id `len(points)`."""

    distances: Array
    ids: Array


class Options(TypedDict, total=False):
    metric: Metric
    p: float | None
    box: ArrayLike | None
    unit: Unit | None
    shard_size: SupportsIndex | None
    threads: SupportsIndex


def graph(
    points: Array,
    k: SupportsIndex,
    *,
    include_self: bool = False,
    max_distance: float = inf,
    **options: Unpack[Options],
) -> Neighbors:
    """Find the `k` nearest other points to each point, as Index.graph does."""
    question = Nearest(at_least(1, k, "k"), max_distance, bool(include_self))
    return Neighbors(*Job(question, points, None, **options).arrays())


def query(
    points: Array,
    queries: Array,
    k: SupportsIndex = 1,
    *,
    max_distance: float = inf,
    **options: Unpack[Options],
) -> Neighbors:
    """Find the `k` nearest points to each query, as Index.query does."""
    if queries is None:
        raise ValueError("queries must be an array; for the points' own neighbours, use graph")
    question = Nearest(at_least(1, k, "k"), max_distance)
    return Neighbors(*Job(question, points, queries, **options).arrays())


def count(points: Array, queries: Array | None, radius: float, **options: Unpack[Options]) -> Array:
    """Count the points within one `radius` of each query, as Index.count does."""
    return Job(Count(radius), points, queries, **options).arrays()[0]
