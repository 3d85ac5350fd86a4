"""The k nearest from one of the peers' trees, which is imported only when it is chosen."""

import os
from typing import Any


def nearest(tree: str, points: Any, queries: Any, k: int) -> tuple[Any, Any]:
    """Distances and ids, with k columns. Without queries, those of each point among the others."""
    if tree == "quitefastmst":
        from quitefastmst import knn_euclid

        distances, ids = knn_euclid(points, k, queries, "kd_tree")
        return distances, ids
    own = queries is None
    queries = points if own else queries
    if tree == "pykdtree":
        from pykdtree.kdtree import KDTree

        distances, ids = KDTree(points).query(queries, k + own)
    else:
        from scipy.spatial import cKDTree

        index = cKDTree(points, balanced_tree=False, compact_nodes=False)
        distances, ids = index.query(queries, k + own, workers=int(os.environ["OMP_NUM_THREADS"]))
    shape = (len(queries), k + own)
    return distances.reshape(shape)[:, own:], ids.reshape(shape)[:, own:]
