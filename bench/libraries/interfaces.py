"""nearz through its other interfaces: the drop-ins, and single calls from C."""

import ctypes
import weakref
from ctypes import c_size_t, c_void_p
from functools import cache

import numpy as np

from bench import compiler
from bench.libraries.base import leaf_size
from bench.libraries.ours import Nearz
from bench.libraries.trees import ScikitLearn, Scipy
from bench.settings import Engine
from bench.task import Neighbors, Task


class ScipyDropIn(Scipy, Nearz):
    def __init__(self, task: Task, threads: int, engine: Engine = "auto") -> None:
        from nearz.scipy import cKDTree

        self.threads = threads
        self.tree = cKDTree(task.points, leaf_size(task), workers=threads)


class ScikitLearnDropIn(ScikitLearn, Nearz):
    def __init__(self, task: Task, threads: int, engine: Engine = "auto") -> None:
        from nearz.sklearn import NearestNeighbors

        self.model = NearestNeighbors(n_jobs=threads).fit(task.points)


@cache
def load_loop() -> ctypes.CDLL:
    loop = ctypes.CDLL(str(compiler.compile_with_nearz("one_by_one.c", compiler.SHARED)))
    rows = (c_void_p, c_size_t, c_size_t, c_size_t)  # data, count, dimensions, bytes of a value
    loop.build_index.argtypes, loop.build_index.restype = rows, c_void_p
    loop.ask_one_by_one.argtypes = [c_void_p, *rows, c_size_t, c_void_p, c_void_p]
    loop.nearz_index_free.argtypes = [c_void_p]
    return loop


class OneByOneFromC(Nearz):
    """One thread, and one query a call."""

    def __init__(self, task: Task, threads: int, engine: Engine = "auto") -> None:
        points = task.points
        self.handle = load_loop().build_index(points.ctypes.data, *points.shape, points.itemsize)
        weakref.finalize(self, load_loop().nearz_index_free, self.handle)

    def nearest(self, task: Task) -> Neighbors:
        queries = task.askers
        shape = (len(queries), task.k)
        distances, ids = np.empty(shape, queries.dtype), np.empty(shape, np.int64)
        rows = (queries.ctypes.data, *queries.shape, queries.itemsize)
        outputs = (distances.ctypes.data, ids.ctypes.data)
        if status := load_loop().ask_one_by_one(self.handle, *rows, task.k, *outputs):
            raise RuntimeError(f"nearz_query returned the status {status}")
        return distances, ids
