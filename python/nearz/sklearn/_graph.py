"""The unsupervised estimators, and the functions that make graphs."""

from typing import Any

from sklearn import neighbors

from nearz.sklearn._base import Nearest, Within


class NearestNeighbors(Nearest, Within, neighbors.NearestNeighbors):
    """`sklearn.neighbors.NearestNeighbors`, searching a nearz index."""


class KNeighborsTransformer(Nearest, neighbors.KNeighborsTransformer):
    """`sklearn.neighbors.KNeighborsTransformer`, searching a nearz index."""


class RadiusNeighborsTransformer(Within, neighbors.RadiusNeighborsTransformer):
    """`sklearn.neighbors.RadiusNeighborsTransformer`, searching a nearz index."""


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """`sklearn.neighbors.kneighbors_graph`, searching a nearz index."""
    model, settings = _fitted(X, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return _KNEIGHBORS_GRAPH(model, n_neighbors, mode=mode, include_self=include_self, **settings)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """`sklearn.neighbors.radius_neighbors_graph`, searching a nearz index."""
    model, settings = _fitted(X, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return _RADIUS_GRAPH(model, radius, mode=mode, include_self=include_self, **settings)


# Bound now, so that a program may put ours in their place in sklearn.neighbors.
_KNEIGHBORS_GRAPH = neighbors.kneighbors_graph
_RADIUS_GRAPH = neighbors.radius_neighbors_graph


def _fitted(X: Any, **settings: Any) -> tuple[Any, dict[str, Any]]:
    """scikit-learn's functions take a fitted estimator in place of the data, and ask it."""
    return X if hasattr(X, "get_params") else NearestNeighbors(**settings).fit(X), settings
