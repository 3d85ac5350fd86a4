"""The classifiers and regressors."""

from copy import copy
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import neighbors
from sklearn.utils.validation import check_array

from nearz._predict import Classifier, Regressor
from nearz.sklearn._base import Array, Indexed, Nearest, Within

# Programs match scikit-learn's errors and warnings about outliers by their text. To raise the same
# ones, we fit these to one point at 0 and ask them about a query at 1, which is an outlier.
_TheirClassifier = neighbors.RadiusNeighborsClassifier
_TheirRegressor = neighbors.RadiusNeighborsRegressor


class Predicting(Indexed):
    _responses: Array | None  # class numbers or targets; None if only scikit-learn can use them
    _predictor: Classifier | Regressor

    def _neighborhood(self, X: Any) -> dict[str, Any] | None:
        """Return the predictor's k or radius, or None if it is invalid."""
        if isinstance(self, Nearest):
            return {"k": self.n_neighbors} if self._has_enough(X, self.n_neighbors) else None
        return None if self.radius is None else {"radius": self.radius}

    def _is_customised(self) -> bool:
        """Whether a method that scikit-learn's `predict` calls is overridden, and so must run."""
        if isinstance(self, Nearest):
            return self._overrides("kneighbors", Nearest)
        if isinstance(self, Classifying) and self._overrides("predict_proba", Classifying):
            return True
        return self._overrides("radius_neighbors", Within)

    def _current_predictor(self) -> Any:
        """Return a predictor with the current `weights`, or None if scikit-learn must vote."""
        if self._index is None or self._responses is None or callable(self.weights):
            return None
        if self._is_customised():
            return None
        predictor = copy(self._predictor)
        predictor.weights = self.weights or "uniform"
        return predictor

    def _run_predictor(self, method: str, X: Any) -> Array | None:
        predictor = self._current_predictor()
        if predictor is None or (neighborhood := self._neighborhood(X)) is None:
            return None
        ask = getattr(predictor, method)
        answer = self._ask(
            X, lambda _, queries: ask(queries, threads=self._threads(), **neighborhood)
        )
        return None if answer is None else answer[0]


class Classifying(Predicting):
    def predict(self, X: Any) -> Any:
        """Predict each row's class or, with X=None, each fitted point's from the others."""
        if (winners := self._run_predictor("vote", X)) is None:
            return super().predict(X)
        classes = self._classes_by_output()
        labels = np.empty(winners.shape, classes[0].dtype)
        outliers = np.flatnonzero(winners[:, 0] < 0)
        for output, names in enumerate(classes):
            labels[:, output] = names.take(winners[:, output])
            if len(outliers):
                labels[outliers, output] = self._label_of_outliers(outliers, output)
        return labels if self.outputs_2d_ else labels[:, 0]

    def predict_proba(self, X: Any) -> Any:
        """Return each class's share of the vote; for several outputs, a list of such arrays."""
        if (shares := self._run_predictor("probabilities", X)) is None:
            return super().predict_proba(X)
        outliers = np.flatnonzero(isinstance(self, Within) and ~shares[:, 0].any(axis=1))
        tables = []
        for output, names in enumerate(self._classes_by_output()):
            tables.append(np.ascontiguousarray(shares[:, output, : len(names)]))
            if len(outliers):
                tables[-1][outliers] = names == self._label_of_outliers(outliers, output)
        return tables if self.outputs_2d_ else tables[0]

    def _classes_by_output(self) -> list[Array]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def _keep_responses(self, y: Any) -> None:
        columns = _as_responses(y).reshape(self.n_samples_fit_, -1)
        self._responses = np.empty(columns.shape, np.int32)
        for output, names in enumerate(self._classes_by_output()):
            column = columns[:, output]
            numbered = names.dtype.kind in "iu" and names[0] == 0 and names[-1] == len(names) - 1
            self._responses[:, output] = column if numbered else np.searchsorted(names, column)

    def _build(self) -> None:
        super()._build()
        if self._index is not None and self._responses is not None:
            self._predictor = Classifier(self._index, self._responses, ties="smallest")


class Regressing(Predicting):
    def predict(self, X: Any) -> Any:
        """Predict each row's targets or, with X=None, each fitted point's from the others."""
        means = self._run_predictor("predict", X)
        if means is None or self._responses is None:
            return super().predict(X)
        if isinstance(self, Within) and np.isnan(means).any():
            _TheirRegressor(radius=0.5).fit([[0.0]], [0.0]).predict([[1.0]])
        keeps_type = self.weights != "distance" and self._responses.dtype.kind == "f"
        return means.astype(self._responses.dtype, copy=False) if keeps_type else means

    def _keep_responses(self, y: Any) -> None:
        targets = None if issparse(y) else _as_responses(y)
        self._responses = targets if targets is not None and targets.dtype.kind in "biuf" else None

    def _build(self) -> None:
        super()._build()
        if self._index is not None and self._responses is not None:
            self._predictor = Regressor(self._index, self._responses.astype(np.float64, copy=False))


class KNeighborsClassifier(Classifying, Nearest, neighbors.KNeighborsClassifier):
    """`sklearn.neighbors.KNeighborsClassifier`, searching and voting with nearz."""


class KNeighborsRegressor(Regressing, Nearest, neighbors.KNeighborsRegressor):
    """`sklearn.neighbors.KNeighborsRegressor`, searching and averaging with nearz."""


class RadiusNeighborsClassifier(Classifying, Within, neighbors.RadiusNeighborsClassifier):
    """`sklearn.neighbors.RadiusNeighborsClassifier`, searching and voting with nearz."""

    def _label_of_outliers(self, rows: Array, output: int) -> Any:
        names = self._classes_by_output()[output]
        label = None if self.outlier_label_ is None else self.outlier_label_[output]
        if label is None or label not in names:
            queries = np.isin(np.arange(rows[-1] + 1), rows) if label is None else np.ones(1)
            labels = None if label is None else [label]
            model = _TheirClassifier(radius=0.5, weights="distance", outlier_label=labels)
            model.fit([[0.0]], names[:1]).predict(queries[:, None].astype(float))
        return label


class RadiusNeighborsRegressor(Regressing, Within, neighbors.RadiusNeighborsRegressor):
    """`sklearn.neighbors.RadiusNeighborsRegressor`, searching and averaging with nearz."""


def _as_responses(y: Any) -> Array:
    array: Array = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False)
    return array
