"""Our trees as subclasses of scipy's. These are the public classes where scipy is installed.

Libraries such as astropy and libpysal check a tree's type before they use it. But scipy's compiled
methods read the nodes of any `other` tree directly, and ours has none. So the part of our tree that
is scipy's holds an empty tree, with a number of dimensions that no real one has. scipy compares
dimensions before it reads a node, and raises ValueError.
"""

import copyreg
from typing import Any, Self

import numpy as np
from scipy import spatial

from nearz.scipy import tree

_Compiled = spatial.cKDTree
_EMPTY = _Compiled(np.empty((0, 100_003))).__getstate__()


class cKDTree(tree.cKDTree, _Compiled):  # type: ignore[misc, valid-type]
    __doc__ = tree.cKDTree.__doc__
    __module__ = "nearz.scipy"  # so that a pickle opens without scipy too

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        made: Self = _Compiled.__new__(cls)
        _Compiled.__setstate__(made, _EMPTY)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle's oldest protocols would otherwise call scipy's constructor."""
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]


class KDTree(tree.KDTree, cKDTree, spatial.KDTree):  # type: ignore[misc]
    __doc__ = tree.KDTree.__doc__
    __module__ = "nearz.scipy"


tree.PUBLIC_CLASSES.update({tree.cKDTree: cKDTree, tree.KDTree: KDTree})
