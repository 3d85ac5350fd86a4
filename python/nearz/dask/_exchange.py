"""An all-to-all exchange (a shuffle): the tasks that send rows from any node to any other.

Senders give "addressed" batches, whose first array holds each row's destination. Rows move in
stages, as in a radix sort, so that n senders cost n log n tasks rather than n squared. A stage
joins neighbouring senders and splits their rows by the next digit of the destination. Starting from
the lowest digit spreads out even input that is in spatial order, so no node gets too many rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log, pow

import numpy as np
from dask.task_spec import Task, TaskRef

from nearz.dask._batches import Batch, PackedBatch, gather, layout_of
from nearz.dask._tasks import Tasks, call


@dataclass(frozen=True)
class Splitter:
    """Splits addressed batches into parts, by one digit of their destinations."""

    parts: int
    stride: int
    last: bool  # The last stage drops the destinations.
    integers: type[np.integer]  # the type that integers are sent in

    def __call__(self, addressed: Sequence[Batch]) -> list[PackedBatch]:
        """Parts are copies, so that Dask can free or spill each by itself."""
        choices = []
        for batch in addressed:
            table = np.arange(batch[0].max(initial=0) + 1) // self.stride % self.parts
            digits = table.astype(np.uint8)[batch[0]]
            order = np.argsort(digits, kind="stable")
            starts = np.searchsorted(digits, np.arange(1, self.parts, dtype=np.uint8), sorter=order)
            choices.append([(batch[self.last :], rows) for rows in np.split(order, starts)])
        layout = layout_of(addressed[0][self.last :], self.integers)
        return [gather(part, layout) for part in zip(*choices, strict=True)]


class Exchange:
    def __init__(
        self,
        tasks: Tasks,
        step: str,
        senders: int,
        destinations: int,
        most_parts: int,
        largest: int,
    ) -> None:
        """`largest` bounds the integers that will be sent."""
        self._tasks, self._step, self._destinations = tasks, step, destinations
        self._stages = stages_for(max(senders, destinations), most_parts)
        self._joined = ways_for(senders, self._stages)
        integers = np.int32 if largest <= np.iinfo(np.int32).max else np.int64
        self.splitter = Splitter(
            ways_for(destinations, self._stages), 1, self._stages == 1, integers
        )

    def send(self, addressed: Sequence[Task]) -> list[list[TaskRef]]:
        """Return the batches that reach each destination, in the order of their senders."""
        return self.deliver(
            [
                self._tasks.add(self._step, (i,), self.splitter, each)
                for i, each in enumerate(addressed)
            ]
        )

    def deliver(self, already_split: Sequence[TaskRef]) -> list[list[TaskRef]]:
        """As `send`, from tasks whose results start with the parts that `splitter` has made."""
        tasks, splitter = self._tasks, self.splitter
        nodes = {(sender, 0): whole for sender, whole in enumerate(already_split)}
        for stage in range(1, self._stages):
            arriving = self._pass_on(nodes, splitter)
            splitter = replace(
                splitter, stride=splitter.parts**stage, last=stage == self._stages - 1
            )
            nodes = {
                node: tasks.keep(
                    "shuffle", (len(tasks.graph),), call(splitter, received), anywhere=True
                )
                for node, received in arriving.items()
            }
        arriving = self._pass_on(nodes, splitter)
        return [arriving[0, destination] for destination in range(self._destinations)]

    def _pass_on(
        self, nodes: dict[tuple[int, int], TaskRef], splitter: Splitter
    ) -> dict[tuple[int, int], list[TaskRef]]:
        """A node is a group of senders, and the digits that its rows' destinations end in."""
        arriving: dict[tuple[int, int], list[TaskRef]] = {}
        for (senders, digits), whole in nodes.items():
            targets = range(digits, self._destinations, splitter.stride)[: splitter.parts]
            for part, target in enumerate(targets):
                received = arriving.setdefault((senders // self._joined, target), [])
                received.append(self._tasks.part(whole, part))
        return arriving


def stages_for(count: int, most_ways: int) -> int:
    return max(1, ceil(log(count, most_ways) - 1e-9))


def ways_for(count: int, stages: int) -> int:
    """Return the fewest ways that reach `count` places in so many stages."""
    return ceil(pow(count, 1 / stages) - 1e-9)
