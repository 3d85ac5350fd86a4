"""Fitting an index beside scikit-learn's estimator, and searching it in that estimator's place."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.neighbors import VALID_METRICS, BallTree, KDTree
from sklearn.neighbors import NearestNeighbors as TheirNearestNeighbors
from sklearn.utils.validation import check_array, validate_data

from nearz._index import Index
from nearz._inputs import Floats
from nearz._results import Lists
from nearz.sklearn._space import Answer, Space, space_for, threads_for

Array: TypeAlias = NDArray[Any]


class Indexed(BaseEstimator):
    """Methods ask the index first, and go on to scikit-learn's own where it has no answer.

    That covers bad arguments too, so the errors are scikit-learn's.
    """

    algorithm: str
    _index: Index | None = None
    _space: Space
    _points: Array

    # scikit-learn's code reads the next two from any fitted estimator, as in
    # LocalOutlierFactor().fit(ours). They must be what its own fit would have set, but its tree is
    # slow to build and seldom wanted, so they are made at the first use.

    @cached_property
    def _fit_method(self) -> Any:
        # The choice depends on the number of rows only up to twice the number of neighbours.
        return self._fit_theirs(2 * (self.n_neighbors or 0) + 2)._fit_method

    @cached_property
    def _tree(self) -> Any:
        return self._fit_theirs(None)._tree

    def _fit_theirs(self, rows: int | None) -> Any:
        if self._index is None:
            raise AttributeError(f"this {type(self).__name__} is not fitted")
        return TheirNearestNeighbors(
            n_neighbors=self.n_neighbors,
            algorithm=self.algorithm,
            leaf_size=self.leaf_size,
            metric=self._space.metric,
            p=self._space.p or 2,
        ).fit(self._points[:rows])

    def _brute_force(self) -> Self:
        """Return a shallow copy on which scikit-learn's methods need no tree."""
        if self._index is None:
            return self
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | {"_fit_method": "brute", "_tree": None}
        return twin

    def _overrides(self, name: str, mixin: type) -> bool:
        """Whether a subclass or the instance has replaced one of our methods."""
        return getattr(getattr(self, name), "__func__", None) is not getattr(mixin, name)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit as scikit-learn does, with an index in place of its tree."""
        self._index = None
        space = space_for(self.metric, self.p, self.metric_params)
        fitted = isinstance(X, Indexed) and X._index is not None and X._space == space
        points = X._points if fitted else X
        if space is not None and self._can_index(points):
            # Brute force checks the input and sets the fitted attributes, but builds nothing.
            asked, self.algorithm = self.algorithm, "brute"
            try:
                super().fit(X._brute_force() if fitted else X, y)
            finally:
                self.algorithm = asked
            self._space = space
            self._points = check_array(points, order="C", ensure_all_finite=False)
            self._keep_responses(y)
            self._build()
        if self._index is None:
            super().fit(X, y)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave the index out: it holds the data a second time, and is quick to build again."""
        state = dict(super().__getstate__())
        if self._index is not None:
            for name in "_predictor", "_fit_method", "_tree":
                state.pop(name, None)
        state["_index"] = self._index is not None
        return state

    def __sizeof__(self) -> int:
        held = 0 if self._index is None else self._index.nbytes + self._points.nbytes
        return object.__sizeof__(self) + held

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_index": None})
        if state["_index"]:
            self._build()

    def _can_index(self, X: Any) -> bool:
        if issparse(X) or isinstance(X, BaseEstimator | KDTree | BallTree):
            return False
        algorithm = "brute" if self.algorithm == "auto" else str(self.algorithm)
        return self.metric in VALID_METRICS.get(algorithm, ())

    def _keep_responses(self, y: Any) -> None:
        """Estimators that predict override this to keep `y` for the predictor."""

    def _build(self) -> None:
        self._index = self._space.index(self._points, self._threads())
        if self._index is not None:
            for name in "_fit_method", "_tree":
                self.__dict__.pop(name, None)

    def _threads(self) -> int | None:
        return threads_for(self.n_jobs)

    def _ask(
        self, X: Any, question: Callable[[Index, Floats | None], Answer]
    ) -> tuple[Answer, Array] | None:
        """Return the index's answer and the checked queries, or None to let scikit-learn answer."""
        if self._index is None:
            return None
        if issparse(X):
            if self.algorithm in ("auto", "brute"):
                return None
            raise ValueError(f"sparse queries need algorithm='brute', not {self.algorithm!r}")
        rows = self._points if X is None else validate_data(self, X, reset=False, order="C")
        answer = self._space.ask(self._index, None if X is None else rows, question)
        return None if answer is None else (answer, rows)


class Nearest(Indexed):
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest fitted points to each row of X or, without X, to each other."""
        k = self.n_neighbors if n_neighbors is None else n_neighbors

        def search(index: Index, queries: Floats | None) -> tuple[Floats, Array]:
            if queries is None:
                return index.graph(k, threads=self._threads())
            return index.query(queries, k, threads=self._threads())

        answer = self._ask(X, search) if self._has_enough(X, k) else None
        if answer is None:
            return super(Nearest, self._brute_force()).kneighbors(X, n_neighbors, return_distance)
        (found, ids), rows = answer
        return (self._space.distances(found, rows, self._points), ids) if return_distance else ids

    def _has_enough(self, X: Any, k: object) -> bool:
        if self._index is None or not isinstance(k, Integral):
            return False
        return 1 <= int(k) <= len(self._index) - (X is None)


class Within(Indexed):
    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted points within the radius, by id or, if sorted, nearest first."""
        allowed = return_distance or not sort_results
        lists = self._lists(X, radius, return_distance, sort_results) if allowed else None
        if lists is None:
            theirs: Any = super(Within, self._brute_force())
            return theirs.radius_neighbors(X, radius, return_distance, sort_results)
        bounds = lists.offsets.tolist()
        ids = split_rows(lists.ids, bounds)
        return ids if lists.distances is None else (split_rows(lists.distances, bounds), ids)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Return what `radius_neighbors` finds as a sparse matrix, without an array per row."""
        measured = mode == "distance"
        known = measured or mode == "connectivity"
        direct = known and not self._overrides("radius_neighbors", Within)
        lists = self._lists(X, radius, measured, measured and sort_results) if direct else None
        if lists is None:
            return super().radius_neighbors_graph(X, radius, mode, sort_results)
        offsets, ids, distances = lists
        values = np.ones(len(ids)) if distances is None else distances
        kind = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return kind((values, ids, offsets), shape=(len(offsets) - 1, self.n_samples_fit_))

    def _lists(self, X: Any, radius: Any, measured: bool, nearest_first: bool) -> Lists | None:
        def search(index: Index, queries: Floats | None) -> Lists:
            return index.within(
                queries,
                self.radius if radius is None else radius,
                sort=True if nearest_first else "id",
                distances=measured,
                threads=self._threads(),
            )

        if (answer := self._ask(X, search)) is None:
            return None
        lists, rows = answer
        if lists.distances is None:
            return lists
        return lists._replace(distances=self._space.distances(lists.distances, rows, self._points))


def split_rows(values: Array, bounds: list[int]) -> Array:
    rows = (values[begin:end] for begin, end in pairwise(bounds))
    return np.fromiter(rows, object, len(bounds) - 1)
