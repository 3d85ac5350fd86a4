"""Peers that lack a feature, used as a skilled user would to get it."""

from dataclasses import replace
from functools import cache

import numpy as np

from bench.libraries.base import Library
from bench.task import EARTH_RADIUS, Array, Neighbors, Task


def unit_vectors(degrees: Array) -> Array:
    north, east = np.radians(degrees.T)
    across = np.cos(north)
    return np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north)])


@cache
def on_unit_vectors(peer: type[Library]) -> type[Library]:
    """Chords rank points on a sphere as arcs do. The conversions are timed, as they are for us."""

    class OnUnitVectors(Library):
        name = f"{peer.name} on unit vectors"
        builds_first = peer.builds_first
        version = peer.version

        def __init__(self, task: Task, threads: int) -> None:
            self.task = replace(task, points=unit_vectors(task.points), metric="euclidean")
            self.tree = peer(self.task, threads)

        def nearest(self, task: Task) -> Neighbors:
            queries = None if task.queries is None else unit_vectors(task.queries)
            chords, ids = self.tree.nearest(replace(self.task, queries=queries, k=task.k))
            return np.arcsin(chords / 2) * (2 * EARTH_RADIUS), ids

        @staticmethod
        def slack(task: Task) -> float:
            """Near the antipode a chord hardly grows with its arc, so its rounding counts more."""
            return 1e-12 * EARTH_RADIUS**2

    return OnUnitVectors


@cache
def on_subset(peer: type[Library]) -> type[Library]:
    """Each search indexes the points that its mask shows."""

    class OnSubset(Library):
        name = f"{peer.name} on the subset"
        version = peer.version
        prepare = peer.prepare
        slack = staticmethod(peer.slack)

        def nearest(self, task: Task) -> Neighbors:
            assert task.mask is not None
            shown = np.flatnonzero(task.mask)
            subset = replace(task, points=task.points.take(shown, axis=0), mask=None)
            distances, ids = peer(subset, self.threads).nearest(subset)
            return distances, shown[ids]

    return OnSubset
