"""Optional packages, and what to say when one is not installed."""

from importlib import import_module
from types import ModuleType


class MissingExtraError(ImportError):
    """The message names the extra to install."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Imports a package that comes with `nearz[extra]`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}: pip install 'nearz[{extra}]' (or 'nearz[all]')",
            name=error.name,
        ) from None
