"""HDBSCAN, on the exact spanning tree."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype
from sklearn.cluster._hdbscan.hdbscan import _OUTLIER_ENCODING, remap_single_linkage_tree
from sklearn.utils.validation import validate_data

from nearz import _core
from nearz._index import Index
from nearz._inputs import INT64, options
from nearz.sklearn._base import Array
from nearz.sklearn._space import space_for, threads_for


class HDBSCAN(cluster.HDBSCAN):
    """`sklearn.cluster.HDBSCAN`, with nearz's spanning tree and hierarchy."""

    labels_: Array

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X."""
        self._validate_params()
        space = space_for(self.metric, None, self.metric_params)
        if space is not None and self.alpha == 1 and not issparse(X):
            rows = validate_data(self, X, ensure_all_finite=False, dtype=np.float64)
            sums = np.einsum("ij->i", rows)  # scikit-learn tells outliers by their sums.
            finite = np.isfinite(sums)
            points = rows if finite.all() else rows[finite]
            self._min_samples = self.min_samples or self.min_cluster_size
            if len(points) >= max(self._min_samples, 2):
                self._check_settings(points)
                if (index := space.index(points, threads_for(self.n_jobs))) is not None:
                    self._raw_data, self._metric_params = rows, self.metric_params or {}
                    self._cluster(index)
                    if self.store_centers:
                        self._weighted_cluster_center(points)
                    if points is not rows:
                        self._restore_outliers(sums)
                    return self
        super().fit(X, y)
        return self

    def _check_settings(self, points: Array) -> None:
        """Fitting a copy to two points raises scikit-learn's own errors and warnings."""
        twin = copy(self)
        twin.min_samples, twin.store_centers, twin.n_jobs = 1, None, None
        super(HDBSCAN, twin).fit(points[:2])

    def _cluster(self, index: Index) -> None:
        count = len(index)
        self.labels_, self.probabilities_ = np.empty(count, INT64), np.empty(count)
        self._single_linkage_tree_ = np.empty(count - 1, HIERARCHY_dtype)
        _core.hdbscan(
            index._handle,
            options(None, None, None),
            int(self._min_samples),
            int(min(self.min_cluster_size, count + 1)),
            int(min(self.max_cluster_size or count, count)),
            float(self.cluster_selection_epsilon),
            self.cluster_selection_method == "leaf",
            bool(self.allow_single_cluster),
            self.labels_,
            self.probabilities_,
            self._single_linkage_tree_.view(INT64),
        )

    def _restore_outliers(self, sums: Array) -> None:
        """Put back the rows that hold infinity or NaN, with scikit-learn's marks for them."""
        finite = np.isfinite(sums)
        labels, probabilities = np.empty(len(sums), np.int32), np.empty(len(sums))
        labels[finite], probabilities[finite] = self.labels_, self.probabilities_
        for kind, rows in ("infinite", np.isinf(sums)), ("missing", np.isnan(sums)):
            labels[rows] = _OUTLIER_ENCODING[kind]["label"]
            probabilities[rows] = _OUTLIER_ENCODING[kind]["prob"]
        self.labels_, self.probabilities_ = labels, probabilities
        self._single_linkage_tree_ = remap_single_linkage_tree(
            self._single_linkage_tree_, np.flatnonzero(finite), np.flatnonzero(~finite)
        )
