"""Cross-checks of answers. Each returns what is wrong, or None."""

from collections.abc import Callable
from typing import Any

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
    if task.mask is not None and not task.mask[ids].all():
        return "a hidden point is a neighbour"
    if task.skip and (ids == np.arange(len(ids))[:, None]).any():
        return "a point is its own neighbour"
    return None


def _same_entries(task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...]) -> str | None:
    """Each side starts with query rows and point ids. They may differ only on the ball's rim."""
    count = len(task.points)
    our_keys, their_keys = (np.sort(side[0] * count + side[1]) for side in (ours, theirs))
    if (np.diff(our_keys) == 0).any():
        return "a pair is listed twice"
    rows, ids = np.divmod(np.setxor1d(our_keys, their_keys, assume_unique=True), count)
    gaps = distances_between(task, task.askers[rows], task.points[ids]) - task.radius
    if (wrong := np.abs(gaps) > rounding(task, task.radius)).any():
        return f"only one side lists ({rows[wrong][0]}, {ids[wrong][0]})"
    return None


def same_pairs(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    in_order = np.minimum(*theirs[:2]), np.maximum(*theirs[:2])
    return _right_distances(task, *ours) or _same_entries(task, ours, in_order)


def same_lists(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    our_pairs, their_pairs = (
        (np.repeat(np.arange(len(task.askers)), np.diff(offsets)), ids, distances)
        for offsets, ids, distances in (ours, theirs)
    )
    rows, _, distances = our_pairs
    if ((np.diff(distances) < 0) & (np.diff(rows) == 0)).any():
        return "a list is not nearest first"
    return _right_distances(task, *our_pairs) or _same_entries(task, our_pairs, their_pairs)


def _right_distances(task: Task, *found: Array) -> str | None:
    """Recomputes a sample of the reported distances."""
    rows, ids, distances = (column[::97] for column in found)
    actual = distances_between(task, task.askers[rows], task.points[ids])
    if (np.abs(actual - distances) <= rounding(task, distances)).all():
        return None
    return "a pair is not at its reported distance"


def same_counts(
    task: Task, ours: tuple[Array, ...], theirs: tuple[Array, ...], _slack: float
) -> str | None:
    """A count may differ by no more than the points on the ball's rim."""
    for row in np.flatnonzero(ours[0] != theirs[0])[:100]:
        distances = distances_between(task, task.askers[row : row + 1], task.points)
        rim = np.abs(distances - task.radius) <= rounding(task, task.radius)
        if abs(ours[0][row] - theirs[0][row]) > rim.sum():
            return f"row {row} counts {ours[0][row]}, not {theirs[0][row]}"
    return None


Check = Callable[[Task, Any, Any, float], str | None]
BY_QUESTION: dict[str, Check] = {
    "nearest": same_neighbors,
    "within": same_lists,
    "pairs": same_pairs,
    "count": same_counts,
}
