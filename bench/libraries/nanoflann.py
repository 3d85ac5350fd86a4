"""Tuned nanoflann: compile-time dimension, native code, a parallel build, queries in tree order."""

import ctypes
import weakref
from ctypes import c_bool, c_double, c_size_t, c_void_p
from functools import cache

import numpy as np

from bench import compiler
from bench.libraries import nanoflann_build
from bench.libraries.base import Library
from bench.task import Array, Neighbors, Task

LEAF_SIZE = 32  # of 10, 16, 32 and 48, the fastest or level with it in 2 to 6 dimensions
C_TYPES = {"float32": "float", "float64": "double"}


@cache
def load_shim(dtype: str, dimensions: int, metric: str) -> ctypes.CDLL:
    arguments = nanoflann_build.flags_and_inputs(
        *compiler.SHARED,
        f"-DSHIM_REAL={C_TYPES[dtype]}",
        f"-DSHIM_DIMENSIONS={dimensions}",
        f"-DSHIM_MANHATTAN={('euclidean', 'manhattan').index(metric)}",
    )
    shim = ctypes.CDLL(str(compiler.compile_source("nanoflann_shim.cpp", *arguments)))
    batch = (c_void_p, c_void_p, c_size_t)  # index, queries, count
    shim.shim_build.argtypes = [c_void_p, c_size_t, c_size_t, c_size_t]
    shim.shim_free.argtypes = [c_void_p]
    shim.shim_nearest.argtypes = [*batch, c_size_t, c_size_t, c_void_p, c_void_p, c_void_p]
    shim.shim_count.argtypes = [*batch, c_double, c_void_p]
    shim.shim_within.argtypes = [*batch, c_double, c_bool, c_void_p]
    shim.shim_flatten.argtypes = [*batch, c_void_p, c_void_p, c_void_p, c_void_p]
    shim.shim_build.restype = shim.shim_within.restype = c_void_p
    return shim


class Nanoflann(Library):
    """Its outputs are uninitialised NumPy arrays of the same types as ours."""

    name = "nanoflann"

    def __init__(self, task: Task, threads: int) -> None:
        self.points = task.points  # The tree reads them in place, so they must outlive it.
        count, dimensions = self.points.shape
        self.shim = load_shim(self.points.dtype.name, dimensions, task.metric)
        self.tree = self.shim.shim_build(self._address(task.points), count, LEAF_SIZE, threads)
        weakref.finalize(self, self.shim.shim_free, self.tree)

    @classmethod
    def version(cls) -> str:
        load_shim("float64", 3, "euclidean")  # A header that does not compile skips the peer here.
        return ".".join(map(str, nanoflann_build.header_version(nanoflann_build.find_header())))

    def nearest(self, task: Task) -> Neighbors:
        shape = (len(task.askers), task.k)
        distances, ids = np.empty(shape, self.points.dtype), np.empty(shape, np.int64)
        mask = None if task.mask is None else task.mask.ctypes.data
        outputs = (distances.ctypes.data, ids.ctypes.data)
        self.shim.shim_nearest(*self._batch(task), task.k, task.skip, mask, *outputs)
        return distances, ids

    def count(self, task: Task) -> tuple[Array, ...]:
        counts = np.empty(len(task.askers), np.int64)
        self.shim.shim_count(*self._batch(task), task.radius, counts.ctypes.data)
        return (counts,)

    def within(self, task: Task) -> tuple[Array, ...]:
        return self._lists(task, pairs=False)

    def pairs(self, task: Task) -> tuple[Array, ...]:
        offsets, ids, distances = self._lists(task, pairs=True)
        return np.arange(len(self.points)).repeat(np.diff(offsets)), ids, distances

    def _lists(self, task: Task, pairs: bool) -> tuple[Array, ...]:
        batch = self._batch(task)
        offsets = np.zeros(len(task.askers) + 1, np.int64)
        lists = self.shim.shim_within(*batch, task.radius, pairs, offsets[1:].ctypes.data)
        np.cumsum(offsets, out=offsets)
        found = offsets, np.empty(offsets[-1], np.int64), np.empty(offsets[-1], self.points.dtype)
        self.shim.shim_flatten(*batch, lists, *(array.ctypes.data for array in found))
        return found

    def _batch(self, task: Task) -> tuple[int, int | None, int]:
        queries = None if task.queries is None else self._address(task.queries)
        return self.tree, queries, len(task.askers)

    def _address(self, rows: Array) -> int:
        if not rows.flags.c_contiguous or rows.dtype != self.points.dtype:
            raise ValueError("the shim takes C-ordered points and queries of one type")
        return rows.ctypes.data


class NanoflannAlone(Nanoflann):
    """For work so short that starting a thread costs more than it saves."""

    name = "nanoflann, one thread"

    def __init__(self, task: Task, threads: int) -> None:
        super().__init__(task, 1)
