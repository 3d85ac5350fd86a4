"""The k-d trees that Python users install."""

from bench.libraries.base import Library, leaf_size
from bench.task import MINKOWSKI_P, Neighbors, Task


class Pykdtree(Library):
    """It takes its thread count from OMP_NUM_THREADS."""

    name = "pykdtree"

    def __init__(self, task: Task, threads: int) -> None:
        from pykdtree.kdtree import KDTree

        self.tree = KDTree(task.points, leafsize=leaf_size(task))

    def nearest(self, task: Task) -> Neighbors:
        return task.trim(*self.tree.query(task.askers, k=task.k + task.skip))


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
