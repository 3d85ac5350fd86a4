"""scikit-learn's tree classes, as adapters over an index."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import neighbors
from sklearn.utils.validation import check_array

from nearz._index import Index
from nearz._inputs import Floats
from nearz.sklearn._base import Array, split_rows
from nearz.sklearn._space import space_for


class FromTheirs:
    """An attribute or a method of scikit-learn's own tree, which is built at the first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tree: "Tree | None", owner: type | None = None) -> Any:
        return self if tree is None else getattr(tree._theirs, self._name)


class Tree:
    """Searches ask the index first, and go on to scikit-learn's tree where it has no answer.

    That covers bad arguments too, so the errors are scikit-learn's.
    """

    _namesake: ClassVar[Any]
    _index: Index | None

    get_arrays = FromTheirs()
    get_n_calls = FromTheirs()
    get_tree_stats = FromTheirs()
    idx_array = FromTheirs()
    kernel_density = FromTheirs()
    node_bounds = FromTheirs()
    node_data = FromTheirs()
    reset_n_calls = FromTheirs()
    sample_weight = FromTheirs()
    sum_weight = FromTheirs()

    def __init__(
        self,
        data: Any,
        leaf_size: int = 40,
        metric: Any = "minkowski",
        sample_weight: Any = None,
        **kwargs: Any,
    ) -> None:
        self._points: Array = check_array(data, dtype=np.float64, order="C")
        self._settings = {"leaf_size": leaf_size, "metric": metric, **kwargs}
        self._weights = sample_weight
        self._build()

    def _build(self) -> None:
        # A tree of one point checks the settings.
        self._namesake.__init__(self, self._points[:1], **self._settings)
        extra = dict(self._settings)
        del extra["leaf_size"]
        self._space = space_for(extra.pop("metric"), 2, extra)
        self._index = None if self._space is None else self._space.index(self._points, None)

    @cached_property
    def _theirs(self) -> Any:
        return self._namesake(self._points, sample_weight=self._weights, **self._settings)

    @property
    def data(self) -> memoryview:
        return self._points.data.toreadonly()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the trees out: they hold the data a second time."""
        return {
            name: kept for name, kept in vars(self).items() if name not in ("_index", "_theirs")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build()

    def __reduce__(self) -> tuple[Any, ...]:
        return _new, (type(self),), self.__getstate__()

    def _ask(self, X: Any, question: Callable[[Index, Floats], Any]) -> Any:
        """Return the index's answer, or None to let scikit-learn answer."""
        if self._index is None or self._space is None:
            return None
        rows = check_array(X, dtype=np.float64, order="C")
        return self._space.ask(self._index, rows, question)

    def query(
        self,
        X: Any,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """Find the `k` nearest points to each row of X, always nearest first."""
        enough = isinstance(k, Integral) and k <= len(self._points)
        found = self._ask(X, lambda index, queries: index.query(queries, k)) if enough else None
        if found is None:
            return self._theirs.query(X, k, return_distance, dualtree, breadth_first, sort_results)
        return tuple(found) if return_distance else found.ids

    def query_radius(
        self,
        X: Any,
        r: Any,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """List or count the points within `r` of each row of X, by id or else nearest first."""

        def search(index: Index, queries: Floats) -> Any:
            if count_only:
                return index.count(queries, r)
            lists = index.within(
                queries, r, sort=True if sort_results else "id", distances=return_distance
            )
            bounds = lists.offsets.tolist()
            ids = split_rows(lists.ids, bounds)
            return ids if lists.distances is None else (ids, split_rows(lists.distances, bounds))

        allowed = not count_only if return_distance else not sort_results
        found = self._ask(X, search) if allowed else None
        if found is None:
            return self._theirs.query_radius(X, r, return_distance, count_only, sort_results)
        return found

    def two_point_correlation(self, X: Any, r: Any, dualtree: bool = False) -> Any:
        """For each radius, count the pairs of a point and a row of X that are within it."""
        counts = self._ask(X, lambda index, queries: index.count_pairs(np.atleast_1d(r), queries))
        return self._theirs.two_point_correlation(X, r, dualtree) if counts is None else counts


class KDTree(Tree, neighbors.KDTree):
    """`sklearn.neighbors.KDTree`, searching a nearz index."""

    _namesake = neighbors.KDTree


class BallTree(Tree, neighbors.BallTree):
    """`sklearn.neighbors.BallTree`, searching a nearz index."""

    _namesake = neighbors.BallTree


def _new(kind: type[Tree]) -> Tree:
    return kind.__new__(kind)
