"""A task graph under construction, and the tasks that send rows from any node to any other."""

from collections.abc import Callable, Hashable, Sequence
from math import ceil, log
from typing import Any, TypeAlias

import numpy as np
from dask.task_spec import List, Task, TaskRef
from numpy.typing import NDArray

# Arrays with the same number of rows. In mail, the first holds each row's destination.
Parcel: TypeAlias = tuple[NDArray[Any], ...]


def call(function: Callable[..., object], *arguments: object, key: Hashable = None) -> Task:
    """Without a key, the call runs inside the task that it is passed to."""
    return Task(key, function, *(List(*a) if isinstance(a, list) else a for a in arguments))


class Tasks:
    def __init__(self, token: str) -> None:
        self.token = token
        self.graph: dict[Hashable, Task] = {}

    def name(self, step: str) -> str:
        return f"nearz-{step}-{self.token}"

    def add(
        self, step: str, place: tuple[int, ...], function: Callable[..., object], *arguments: object
    ) -> TaskRef:
        return self._put((self.name(step), *place), function, *arguments)

    def part(self, whole: TaskRef, number: int) -> TaskRef:
        """Dask knows by this name not to move the whole to another worker for one part."""
        key = (f"split-shuffle-{self.token}", len(self.graph))
        return self._put(key, _part, whole, number)

    def _put(self, key: Hashable, function: Callable[..., object], *arguments: object) -> TaskRef:
        self.graph[key] = call(function, *arguments, key=key)
        return TaskRef(key)

    def exchange(
        self, step: str, mail: Sequence[Task | TaskRef], destinations: int, most_parts: int
    ) -> list[list[TaskRef]]:
        """Return the parcels that reach each destination, with rows in the order of their senders.

        Rows move in stages, so that n senders cost n log n tasks rather than n squared. A stage
        joins neighbouring senders and sorts by the lowest digit left of the destination: input that
        is already in spatial order then spreads out too, and no node holds more than its share.
        """
        stages = max(1, ceil(log(max(len(mail), destinations), most_parts) - 1e-9))
        joined, parts = (ceil(n ** (1 / stages) - 1e-9) for n in (len(mail), destinations))
        nodes = {(sender, 0): letters for sender, letters in enumerate(mail)}
        for stage in range(stages):
            stride, last = parts**stage, stage == stages - 1
            arriving: dict[tuple[int, int], list[TaskRef]] = {}
            for (senders, digits), letters in nodes.items():
                targets = range(digits, destinations, stride)[:parts]
                place = stage, senders, digits
                whole = self.add(step, place, _sort, letters, stride, parts, last)
                for part, target in enumerate(targets):
                    inbox = arriving.setdefault((senders // joined, target), [])
                    inbox.append(self.part(whole, part))
            nodes = {node: call(join, parcels) for node, parcels in arriving.items()}
        return [arriving[0, destination] for destination in range(destinations)]


def take(parcel: Parcel, rows: NDArray[np.intp]) -> Parcel:
    return tuple(array.take(rows, axis=0) for array in parcel)


def join(parcels: Sequence[Parcel]) -> Parcel:
    return tuple(np.concatenate(arrays) for arrays in zip(*parcels, strict=True))


def _sort(mail: Parcel, stride: int, parts: int, last: bool) -> list[Parcel]:
    """Parts are copies, so that Dask can free or spill each by itself."""
    digits = (mail[0] // stride % parts).astype(np.uint8)
    order = np.argsort(digits, kind="stable")
    ends = np.bincount(digits, minlength=parts).cumsum()
    return [take(mail[last:], rows) for rows in np.split(order, ends[:-1])]


def _part(whole: Sequence[Parcel], number: int) -> Parcel:
    """Once the whole has been spilled, its arrays are views, and one would keep all in memory."""
    return tuple(array if array.base is None else array.copy() for array in whole[number])
