"""Replacements for scipy.spatial's KDTree and cKDTree. docs/scipy.md lists the differences."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING or find_spec("scipy") is None:
    from nearz.scipy.tree import KDTree, cKDTree
else:
    from nearz.scipy.subclasses import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
