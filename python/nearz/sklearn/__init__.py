"""Drop-in replacements for the estimators of `sklearn.neighbors`, and two that choose k.

Each is a subclass of its namesake, which does whatever nearz does not accelerate.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        'nearz.sklearn needs scikit-learn: pip install "nearz[sklearn]"', name="sklearn"
    )

from nearz.sklearn._choose import KNeighborsClassifierCV, KNeighborsRegressorCV
from nearz.sklearn._density import DBSCAN, LocalOutlierFactor
from nearz.sklearn._graph import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from nearz.sklearn._hdbscan import HDBSCAN
from nearz.sklearn._predict import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from nearz.sklearn._trees import BallTree, KDTree

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "BallTree",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsRegressorCV",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
