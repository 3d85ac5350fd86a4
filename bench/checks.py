"""Cross-checks of answers. Each returns what is wrong, or None."""

import numpy as np

from bench.task import EARTH_RADIUS, MINKOWSKI_P, Array, Neighbors, Task


def distances_between(task: Task, first: Array, second: Array) -> Array:
    """The task's metric in float64, row by row."""
    steps = np.abs(first.astype(np.float64) - second)
    if task.metric == "haversine":
        north, east = (np.sin(np.radians(steps) / 2) ** 2).T
        cosines = np.cos(np.radians(first[:, 0])) * np.cos(np.radians(second[:, 0]))
        return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(north + cosines * east)))
    if task.box is not None:
        steps = np.minimum(steps, task.box - steps)
    return np.asarray(np.linalg.norm(steps, MINKOWSKI_P[task.metric], axis=1))


def rounding(task: Task, distances: Array | float) -> Array:
    """How far two correct libraries may differ on these distances."""
    # Wrapping and trigonometry round at the size of the space rather than of the distance.
    space = EARTH_RADIUS if task.metric == "haversine" else task.box or 0.0
    relative = np.finfo(task.points.dtype).eps * (8 + 2 * np.sqrt(task.points.shape[1]))
    return np.asarray(relative * (distances + space))


def same_bits(first: tuple[Array, ...], second: tuple[Array, ...]) -> str | None:
    """Our engines promise identical answers."""
    if all(np.array_equal(a, b) for a, b in zip(first, second, strict=True)):
        return None
    return "the answers are not identical"


def same_neighbors(task: Task, ours: Neighbors, theirs: Neighbors, slack: float) -> str | None:
    """Equal distances, and equal ids except in ties. `slack` is their error in squared distance."""
    (distances, ids), (their_distances, their_ids) = ours, theirs
    if distances.shape != their_distances.shape:
        return f"shapes {distances.shape} and {their_distances.shape}"
    allowed = rounding(task, distances)
    excess = np.maximum(np.abs(distances - their_distances) - allowed, 0)
    wrong = ~(excess * (distances + their_distances) <= slack)  # Written so that NaN is wrong.
    if wrong.any():
        row, rank = np.argwhere(wrong)[0]
        return f"row {row} has distance {distances[row, rank]}, not {their_distances[row, rank]}"

    # Peers break ties as they like, so another id is right if it lies at the reported distance.
    rows, ranks = np.nonzero(ids != their_ids)
    actual = distances_between(task, task.askers[rows], task.points[ids[rows, ranks]])
    wrong = np.abs(actual - distances[rows, ranks]) > allowed[rows, ranks]
    if wrong.any():
        return f"row {rows[wrong][0]} has an id that is not at its reported distance"
    if task.skip and (ids == np.arange(len(ids))[:, None]).any():
        return "a point is its own neighbour"
    return None
