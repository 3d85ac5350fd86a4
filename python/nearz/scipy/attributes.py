"""The read-only attributes of scipy's trees."""

from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np

from nearz._inputs import Floats


class FromScipy:
    """An attribute that describes scipy's nodes, taken from a scipy tree built at the first use.

    Code that walks the nodes thus keeps working. No search goes this way.
    """

    def __init__(self, class_name: str) -> None:
        self._class_name = class_name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tree: "Attributes | None", owner: type | None = None) -> Any:
        try:
            from scipy import spatial
        except ImportError:
            raise AttributeError(f"{self._name} describes scipy's nodes, and needs scipy") from None
        original = getattr(spatial, self._class_name)
        if tree is None:
            return getattr(original, self._name)
        twin = tree._twin
        if not isinstance(twin, original):
            twin = tree._twin = original(tree._data, boxsize=tree._periods, **tree._splitting)
        return getattr(twin, self._name)

    def __set__(self, tree: "Attributes", value: object) -> NoReturn:
        raise AttributeError(f"{self._name} is not writable")


class Attributes:
    indices = FromScipy("cKDTree")
    size = FromScipy("cKDTree")
    tree = FromScipy("cKDTree")

    _data: Floats = np.empty((0, 0))  # for scipy's own part of a tree, which is made first
    _periods: Floats | None
    _splitting: dict[str, int]  # How scipy would shape its tree.
    _twin: Any = None

    @property
    def data(self) -> Floats:
        self._data = self._data.astype(np.float64, copy=False)  # It stays narrow until asked for.
        return _published(self._data)

    @property
    def n(self) -> int:
        return len(self._data)

    @property
    def m(self) -> int:
        return int(self._data.shape[1])

    @property
    def leafsize(self) -> int:
        return self._splitting["leafsize"]

    @property
    def boxsize(self) -> Floats | None:
        return None if self._periods is None else _published(self._periods)

    @property
    def mins(self) -> Floats:
        return _published(self._corners[0])

    @property
    def maxes(self) -> Floats:
        return _published(self._corners[1])

    @cached_property
    def _corners(self) -> tuple[Floats, Floats]:
        rows = self._data if self.n else np.zeros((1, self.m))
        return rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)


def _published(array: Floats) -> Floats:
    if _scipy_hands_out_its_arrays():
        return array
    view = array.view()
    view.flags.writeable = False
    return view


@cache
def _scipy_hands_out_its_arrays() -> bool:
    """From 1.18 on it gives read-only views instead. Code written for either should still work."""
    try:
        from scipy import __version__
    except ImportError:
        return False
    return tuple(map(int, __version__.split(".")[:2])) < (1, 18)
