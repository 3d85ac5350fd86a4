"""Exact nearest neighbours.

Names load on first use, so that the command line starts without NumPy.
"""

from importlib import import_module

from nearz import _core
from nearz._threadpoolctl import register_when_imported

TYPE_CHECKING = False  # Importing typing would double the start-up time.
if TYPE_CHECKING:
    from nearz import morton
    from nearz._core import instruction_set
    from nearz._device import DeviceArray
    from nearz._errors import DeviceError, DeviceMemoryError, RowError
    from nearz._index import Index, load
    from nearz._jobs import Clusters, Normals
    from nearz._neighbor_list import NeighborList, neighbor_list
    from nearz._predict import ChosenK, Classifier, Regressor
    from nearz._results import Lists, Neighbors, Pairs, Tree
    from nearz.io import read_points

    __version__: str

__all__ = [
    "ChosenK",
    "Classifier",
    "Clusters",
    "DeviceArray",
    "DeviceError",
    "DeviceMemoryError",
    "Index",
    "Lists",
    "NeighborList",
    "Neighbors",
    "Normals",
    "Pairs",
    "Regressor",
    "RowError",
    "Tree",
    "instruction_set",
    "load",
    "morton",
    "neighbor_list",
    "read_points",
]

_MODULES = {
    "Index": "_index",
    "load": "_index",
    "Tree": "_results",
    "Lists": "_results",
    "Neighbors": "_results",
    "Pairs": "_results",
    "Clusters": "_jobs",
    "Normals": "_jobs",
    "NeighborList": "_neighbor_list",
    "neighbor_list": "_neighbor_list",
    "ChosenK": "_predict",
    "Classifier": "_predict",
    "Regressor": "_predict",
    "DeviceArray": "_device",
    "DeviceError": "_errors",
    "DeviceMemoryError": "_errors",
    "RowError": "_errors",
    "morton": "morton",
    "instruction_set": "_core",
    "read_points": "io",
    "__version__": "_core",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nearz' has no attribute {name!r}")
        module = import_module(f"nearz.{_MODULES[name]}")
        value = globals()[name] = module if _MODULES[name] == name else getattr(module, name)
        return value


def __dir__() -> list[str]:
    return sorted(_MODULES)


register_when_imported()
# The first call reads OMP_NUM_THREADS. It is made now because Dask, on starting a local cluster,
# sets that variable in this process for the sake of its workers.
_core.default_threads()
