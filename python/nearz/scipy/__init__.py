"""Replacements for scipy.spatial's KDTree and cKDTree. docs/scipy.md lists the differences."""

from nearz.scipy.tree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
