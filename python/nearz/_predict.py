"""Classification, regression and choosing k, over an index."""

import sys
from copy import copy
from math import inf
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearz import _core
from nearz._index import Index
from nearz._inputs import (
    FLOAT64,
    Floats,
    Progress,
    as_floats,
    as_number,
    at_least,
    choice,
    options,
    per_row,
    refuse_any,
)
from nearz._labels import as_labels, number_classes, with_default
from nearz.scaling import unit_of

Weights: TypeAlias = Literal["uniform", "distance"]
Ties: TypeAlias = Literal["nearest", "smallest"]

# In the order of the C enums.
_WEIGHTS: tuple[Weights, ...] = get_args(Weights)
_TIES: tuple[Ties, ...] = get_args(Ties)

_DEFAULT_K = 5


class Search(TypedDict, total=False):
    """`radius` alone lets every point inside it vote, and with k it caps the distance.

    The others are as in every search of an index.
    """

    radius: float | None
    mask: ArrayLike | None
    threads: SupportsIndex | None
    progress: Progress | None


class ChosenK(NamedTuple):
    """The smallest k with the best leave-one-out score. `scores[k - 1]` is the score of any k."""

    k: int
    scores: NDArray[np.float64]


class _Predictor:
    def __init__(
        self,
        index: Index,
        responses: NDArray[Any],
        weights: Weights,
        sample_weights: ArrayLike | None,
    ) -> None:
        choice(weights, _WEIGHTS, "weights")
        self.index = index
        self.weights = weights
        self._output_shape = responses.shape[1:]
        self._responses = responses if responses.ndim == 2 else responses[:, None]
        factors = per_row(sample_weights, len(responses), "sample_weights")
        if factors is not None:
            bad = ~np.isfinite(factors) | (factors < 0)
            refuse_any(bad, "sample_weights", "is negative or not finite")
        self._sample_weights = None if factors is None else factors.copy()

    def __sizeof__(self) -> int:
        arrays = self._responses, self._sample_weights
        held = sum(array.nbytes for array in arrays if array is not None)
        return object.__sizeof__(self) + sys.getsizeof(self.index) + held

    def _arguments(
        self,
        queries: ArrayLike | None,
        k: SupportsIndex | None,
        radius: float | None = None,
        mask: ArrayLike | None = None,
        threads: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> tuple["_core._Prediction", tuple[int, ...]]:
        """Return the arguments that the library's calls start with, and the shape of a result."""
        array = None if queries is None else self.index._rows(queries)
        default_k = _DEFAULT_K if radius is None else 0
        arguments = (
            self.index._handle,
            options(threads, progress, mask),
            array,
            inf if radius is None else as_number(radius, "radius"),
            default_k if k is None else min(at_least(1, k, "k"), sys.maxsize),
            choice(self.weights, _WEIGHTS, "weights"),
            self._sample_weights,
            self._responses,
        )
        rows = (len(self._responses),) if array is None else array.shape[:-1]
        return arguments, (*rows, *self._output_shape)

    def _score_table(self, max_k: SupportsIndex) -> NDArray[np.float64]:
        """Return an array for each k's score on each output. k stops at the other points."""
        most = min(at_least(1, max_k, "max_k"), max(len(self.index) - 1, 1))
        return np.empty((most, self._responses.shape[1]))


class Classifier(_Predictor):
    """Predicts labels by the vote of the nearest points of `index`.

    `labels` has shape (n,), or (n, outputs) for several votes from one search, and holds anything
    that can be sorted. `weights="distance"` weighs a vote by 1 / distance, and exact matches take
    all the weight. `sample_weights` multiply the votes. A tie goes to the class with the nearest
    voter or, with `ties="smallest"`, to the smallest label.

    In every method, `queries=None` predicts each of the index's points from the others, and k is 5
    unless it or `radius` is given.
    """

    def __init__(
        self,
        index: Index,
        labels: ArrayLike,
        *,
        weights: Weights = "uniform",
        ties: Ties = "nearest",
        sample_weights: ArrayLike | None = None,
    ) -> None:
        choice(ties, _TIES, "ties")
        self.ties = ties
        self.classes, numbers = number_classes(_per_point(as_labels(labels), index, "labels"))
        super().__init__(index, numbers, weights, sample_weights)

    def predict(
        self,
        queries: ArrayLike | None,
        k: SupportsIndex | None = None,
        *,
        default: object = None,
        **search: Unpack[Search],
    ) -> NDArray[Any]:
        """Return each query's label. Where nobody votes it is `default`, or else an error."""
        winners = self.vote(queries, k, **search)
        if default is None:
            detail = "is without a voter; pass default= to give it a label"
            refuse_any(winners < 0, "queries", detail)
            return self.classes.take(winners)
        return with_default(self.classes, default).take(winners)  # -1 takes the last.

    def vote(
        self, queries: ArrayLike | None, k: SupportsIndex | None = None, **search: Unpack[Search]
    ) -> NDArray[np.int32]:
        """Return each query's place in `classes`, or -1 where nobody votes."""
        arguments, shape = self._arguments(queries, k, **search)
        winners = np.empty(shape, np.int32)
        _core.classify(*arguments, *self._rules(), winners, None, None)
        return winners

    def probabilities(
        self, queries: ArrayLike | None, k: SupportsIndex | None = None, **search: Unpack[Search]
    ) -> NDArray[np.float64]:
        """Return the share of the vote for each of `classes`, all 0 where nobody votes."""
        arguments, shape = self._arguments(queries, k, **search)
        shares = np.empty((*shape, len(self.classes)))
        _core.classify(*arguments, *self._rules(), None, shares, None)
        return shares

    def choose_k(self, max_k: SupportsIndex = 50, **search: Unpack[Search]) -> ChosenK:
        """Score every k up to `max_k` by leave-one-out accuracy, from one search."""
        scores = self._score_table(max_k)
        arguments, _ = self._arguments(None, len(scores), **search)
        _core.classify(*arguments, *self._rules(), None, None, scores)
        return _choose(scores, sign=1)

    def _rules(self) -> tuple[int, int]:
        return len(self.classes), choice(self.ties, _TIES, "ties")


class Regressor(_Predictor):
    """Predicts the mean of the nearest points' `targets`, of shape (n,) or (n, outputs).

    The options and the methods' arguments are those of `Classifier`. With `weights="distance"`, a
    point weighs 1 / distance ** `power`, which is inverse-distance interpolation.
    """

    power = 1.0  # for pickles that were made without one

    def __init__(
        self,
        index: Index,
        targets: ArrayLike,
        *,
        weights: Weights = "uniform",
        power: float = 1,
        sample_weights: ArrayLike | None = None,
    ) -> None:
        self.power = as_number(power, "power")
        if not 0 < self.power < inf:
            raise ValueError(f"power must be finite and above 0, not {power}")
        if self.power != 1 and weights == "uniform":
            raise ValueError('power goes with weights="distance"')
        values = _per_point(as_floats(targets, "targets"), index, "targets").astype(FLOAT64)
        refuse_any(~np.isfinite(values), "targets", "is NaN or infinite")
        super().__init__(index, values, weights, sample_weights)

    def predict(
        self, queries: ArrayLike | None, k: SupportsIndex | None = None, **search: Unpack[Search]
    ) -> Floats:
        """Return each query's mean as float64, or NaN where nobody votes."""
        arguments, shape = self._arguments(queries, k, **search)
        means = np.empty(shape)
        _core.regress(*arguments, self.power, means, None)
        return means[()]

    def choose_k(self, max_k: SupportsIndex = 50, **search: Unpack[Search]) -> ChosenK:
        """Score every k up to `max_k` by leave-one-out mean squared error, from one search."""
        scores = self._score_table(max_k)
        arguments, _ = self._arguments(None, len(scores), **search)
        _core.regress(*arguments, self.power, None, scores)
        chosen = _choose(scores, sign=-1)
        if not sys.float_info.min <= chosen.scores[chosen.k - 1] < inf:
            # Squared errors that overflow or underflow all tie, so choose on scaled targets.
            unit = unit_of(self._responses)
            if not 1e-100 < unit < 1e100:
                scaled = copy(self)
                scaled._responses = self._responses / unit
                return chosen._replace(k=scaled.choose_k(max_k, **search).k)
        return chosen


def _per_point(array: NDArray[Any], index: Index, what: str) -> NDArray[Any]:
    ids = index.id_count
    if not 1 <= array.ndim <= 2 or len(array) != ids or 0 in array.shape[1:]:
        raise ValueError(f"{what} must have shape ({ids},) or ({ids}, outputs), not {array.shape}")
    return array


def _choose(table: NDArray[np.float64], sign: int) -> ChosenK:
    # Dividing by a power of two is exact, and keeps the sum over the outputs from overflowing.
    scale = 2.0 ** (table.shape[1] - 1).bit_length()
    scores = (table / scale).mean(axis=1) * scale
    if np.isnan(scores).all():
        raise ValueError("k cannot be chosen, as no point has a neighbour to be predicted from")
    best = np.flatnonzero(sign * scores == np.nanmax(sign * scores))[0]
    return ChosenK(int(best) + 1, scores)
