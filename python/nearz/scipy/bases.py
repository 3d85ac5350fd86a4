"""The base classes that make our trees instances of scipy's, where scipy is installed.

Libraries such as astropy and libpysal check a tree's type before they use it. But scipy's compiled
methods read the nodes of any `other` tree directly, and ours has none. So the part of our tree that
is scipy's holds an empty tree, with a number of dimensions that no real one has. scipy compares
dimensions before it reads a node, and raises ValueError.
"""

import copyreg
from typing import Any, Self

import numpy as np

try:
    from scipy import spatial
except ImportError:
    spatial = None

if spatial is None:

    class CompiledBase:
        pass

    class PythonBase:
        pass

else:
    _Compiled = spatial.cKDTree
    _EMPTY = _Compiled(np.empty((0, 100_003))).__getstate__()

    class CompiledBase(_Compiled):  # type: ignore[no-redef, misc, valid-type]
        def __new__(cls, *arguments: Any, **options: Any) -> Self:
            tree: Self = _Compiled.__new__(cls)
            _Compiled.__setstate__(tree, _EMPTY)
            return tree

        def __reduce__(self) -> tuple[Any, ...]:
            """Pickle's oldest protocols would otherwise call scipy's constructor."""
            return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    class PythonBase(CompiledBase, spatial.KDTree):  # type: ignore[no-redef, misc]
        pass
