"""The k-d trees that Python users install."""

from dataclasses import replace
from functools import partial

import numpy as np

from bench.libraries.base import Library, leaf_size
from bench.task import MINKOWSKI_P, Array, Neighbors, Task


class Pykdtree(Library):
    """It takes its thread count from OMP_NUM_THREADS."""

    name = "pykdtree"

    def __init__(self, task: Task, threads: int) -> None:
        from pykdtree.kdtree import KDTree

        self.tree = KDTree(task.points, leafsize=leaf_size(task))

    def nearest(self, task: Task) -> Neighbors:
        return task.trim(*self.tree.query(task.askers, k=task.k + task.skip))


class Quitefastmst(Library):
    """Its k-d tree, for 2 to 20 dimensions. It takes its thread count from OMP_NUM_THREADS."""

    name = "quitefastmst"
    builds_first = False

    def __init__(self, task: Task, threads: int) -> None:
        from quitefastmst import knn_euclid

        self.search = partial(knn_euclid, algorithm="kd_tree", max_leaf_size=64)

    def nearest(self, task: Task) -> Neighbors:
        if task.queries is not None or not task.include_self:
            found: Neighbors = self.search(task.points, task.k, task.queries)
            return found
        # It leaves each point itself out, so that column is put in front.
        shape = (len(task.points), task.k)
        distances, ids = np.zeros(shape, task.points.dtype), np.empty(shape, np.int64)
        distances[:, 1:], ids[:, 1:] = self.search(task.points, task.k - 1)
        ids[:, 0] = np.arange(len(ids))
        return distances, ids


class Scipy(Library):
    name = "scipy"

    def __init__(self, task: Task, threads: int) -> None:
        from scipy.spatial import cKDTree

        super().__init__(task, threads)
        # Midpoint splits and loose boxes halve the build time and search as fast as the defaults.
        self.tree = cKDTree(
            task.points, leaf_size(task), balanced_tree=False, compact_nodes=False, boxsize=task.box
        )

    def nearest(self, task: Task) -> Neighbors:
        p = MINKOWSKI_P[task.metric]
        found = self.tree.query(task.askers, task.k + task.skip, p=p, workers=self.threads)
        return task.trim(*found)

    def count(self, task: Task) -> tuple[Array, ...]:
        ask = self.tree.query_ball_point
        return (ask(task.askers, task.radius, workers=self.threads, return_length=True),)

    def pairs(self, task: Task) -> tuple[Array, ...]:
        """One thread and no distances: it offers neither."""
        return tuple(self.tree.query_pairs(task.radius, output_type="ndarray").T)


class ScipyInOrder(Scipy):
    """Asks a graph's queries in the tree's order, so that they find their nodes in the cache."""

    name = "scipy, in tree order"
    package = "scipy"

    def nearest(self, task: Task) -> Neighbors:
        order = self.tree.indices
        found = super().nearest(replace(task, queries=task.points[order], k=task.k + task.skip))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return task.trim(*(table.take(places, axis=0) for table in found))


class ScikitLearn(Library):
    name = "scikit-learn"
    algorithm = "kd_tree"

    def __init__(self, task: Task, threads: int) -> None:
        from sklearn.neighbors import NearestNeighbors

        self.model = NearestNeighbors(
            algorithm=self.algorithm,
            metric=task.metric,
            leaf_size=leaf_size(task) // 2,  # Its leaves hold up to twice this.
            n_jobs=threads,
        ).fit(task.points)

    def nearest(self, task: Task) -> Neighbors:
        return task.trim(*self.model.kneighbors(task.askers, task.k + task.skip))
