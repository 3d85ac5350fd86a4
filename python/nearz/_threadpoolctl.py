"""Lets threadpoolctl limit nearz's default thread count, whichever of the two is imported first.

threadpoolctl controls only the libraries that were registered with it and loaded before a limit is
set. nearz must not import it, so it watches for that import instead. This module runs on every
start of the command line, and so imports neither typing nor NumPy.
"""

import sys

from nearz import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def register_when_imported() -> None:
    if module := sys.modules.get("threadpoolctl"):
        _register(module)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(threadpoolctl: "Any") -> None:
    if not hasattr(threadpoolctl, "register"):  # It came in version 3.2.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "nearz"
        filename_prefixes = ("_core",)
        check_symbols = ("nearz_python_binding",)

        def get_num_threads(self) -> int:
            return _core.default_threads()

        def set_num_threads(self, threads: int) -> None:
            # A limit ends by setting the number from before it. If that was the default, it must
            # become the default again, which follows later changes to the CPU affinity.
            _core.set_default_threads(0)
            if 0 < threads != _core.default_threads():
                _core.set_default_threads(threads)

        def get_version(self) -> str:
            return _core.__version__

    threadpoolctl.register(Controller)


class _Finder:
    """Finds threadpoolctl as the finders after it would, and wraps its loader."""

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        if name != "threadpoolctl":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)
