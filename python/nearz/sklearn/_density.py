"""The estimators that judge a point by the density around it."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster, neighbors
from sklearn.neighbors import NearestNeighbors as TheirNearestNeighbors
from sklearn.utils.validation import validate_data

from nearz.sklearn._base import Array, Nearest
from nearz.sklearn._space import space_for, threads_for


class DBSCAN(cluster.DBSCAN):
    """`sklearn.cluster.DBSCAN`, with the same labels, in memory that is linear in the points."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster dense, unweighted rows on an index, and leave any others to scikit-learn."""
        self._validate_params()
        space = space_for(self.metric, self.p, self.metric_params)
        if space is not None and sample_weight is None and not issparse(X):
            rows = validate_data(self, X)
            if (index := space.index(rows, threads_for(self.n_jobs))) is not None:
                self._check_settings(rows)
                self.labels_, core = index.clusters(self.eps, self.min_samples)
                self.core_sample_indices_ = np.flatnonzero(core)
                self.components_ = rows.take(self.core_sample_indices_, axis=0)
                return self
        super().fit(X, y, sample_weight)
        return self

    def _check_settings(self, rows: Array) -> None:
        """Fitting its search to one row raises scikit-learn's own errors and warnings."""
        names = "algorithm", "leaf_size", "metric", "metric_params", "p"
        TheirNearestNeighbors(**{name: getattr(self, name) for name in names}).fit(rows[:1])


class _WithoutScores(neighbors.LocalOutlierFactor):
    """Stands for the namesake in `Indexed.fit`, which needs a fit that does not yet search."""

    def fit(self, X: Any, y: Any = None) -> Any:
        return super()._fit(X)


class LocalOutlierFactor(Nearest, _WithoutScores):
    """`sklearn.neighbors.LocalOutlierFactor`, searching a nearz index."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Score the rows by scikit-learn's own fit, which builds the index through `_fit`."""
        super(_WithoutScores, self).fit(X, y)
        return self

    def _fit(self, X: Any, y: Any = None) -> Self:
        return super().fit(X)

    def _local_reachability_density(self, distances: Array, ids: Array) -> Any:
        """scikit-learn's formula. Its copy gathers from a strided column, which is much slower."""
        reach = self._distances_fit_X_[:, self.n_neighbors_ - 1].copy().take(ids)
        wide_enough = np.can_cast(distances.dtype, reach.dtype)
        reach = np.maximum(distances, reach, out=reach if wide_enough else None)
        return 1.0 / (reach.mean(axis=1) + 1e-10)
