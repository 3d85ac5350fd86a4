"""Estimators that choose k by leave-one-out validation."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import mean_squared_error

from nearz._inputs import at_least
from nearz.sklearn._base import Array
from nearz.sklearn._predict import KNeighborsClassifier, KNeighborsRegressor, Predicting


class ChoosingK(Predicting):
    _sign: int  # that makes the predictor's scores higher when they are better

    def __init__(
        self,
        max_neighbors: int = 50,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_neighbors = max_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @property
    def n_neighbors(self) -> int:
        """The chosen k, under the name by which the inherited methods look for it."""
        return getattr(self, "n_neighbors_", 1)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit, score every k up to `max_neighbors`, and keep the smallest of the best."""
        most = at_least(1, self.max_neighbors, "max_neighbors")
        self.__dict__.pop("n_neighbors_", None)
        super().fit(X, y)
        if self.n_samples_fit_ < 2:
            raise ValueError("choosing k needs two samples or more, but n_samples=1")
        if (predictor := self._current_predictor()) is not None:
            best, scores = predictor.choose_k(most, threads=self._threads())
            scores *= self._sign
        else:
            scores = np.empty(min(most, self.n_samples_fit_ - 1))
            for k in range(1, len(scores) + 1):
                self.n_neighbors_ = k
                scores[k - 1] = self._score_predictions(np.asarray(y), self.predict(None))
            best = int(np.argmax(scores)) + 1
        self.cv_scores_ = scores
        self.n_neighbors_ = best
        self.best_score_ = float(scores[best - 1])
        return self


class KNeighborsClassifierCV(ChoosingK, KNeighborsClassifier):
    """A `KNeighborsClassifier` that chooses k from 1 to `max_neighbors`, with one search.

    After fitting, `n_neighbors_` is the choice, `best_score_` its leave-one-out accuracy, and
    `cv_scores_[k - 1]` that of any k. Several outputs' accuracies are averaged.
    """

    _sign = 1

    def _score_predictions(self, truth: Array, predicted: Array) -> float:
        return float(np.mean(truth.reshape(predicted.shape) == predicted))


class KNeighborsRegressorCV(ChoosingK, KNeighborsRegressor):
    """A `KNeighborsRegressor` that chooses k from 1 to `max_neighbors`, with one search.

    After fitting, `n_neighbors_` is the choice, `best_score_` its negated leave-one-out mean
    squared error, and `cv_scores_[k - 1]` that of any k.
    """

    _sign = -1

    def _score_predictions(self, truth: Array, predicted: Array) -> float:
        return -float(mean_squared_error(truth, predicted))
