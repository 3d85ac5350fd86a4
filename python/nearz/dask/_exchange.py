"""The tasks that send rows from any node to any other.

Mail is a list of parcels whose first arrays hold the rows' destinations. Rows move in stages, so
that n senders cost n log n tasks rather than n squared. A stage joins neighbouring senders and
sorts by the lowest digit left of the destination: input that is already in spatial order then
spreads out too, and no node holds more than its share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log, pow

import numpy as np
from dask.task_spec import Task, TaskRef

from nearz.dask._parcels import Packed, Parcel, gather, layout_of
from nearz.dask._tasks import Tasks, call


@dataclass(frozen=True)
class Sorter:
    """Parts mail by one digit of its destinations."""

    parts: int
    stride: int
    last: bool  # The last stage drops the destinations.
    integers: type[np.integer]  # as they travel

    def __call__(self, mail: Sequence[Parcel]) -> list[Packed]:
        """Parts are copies, so that Dask can free or spill each by itself."""
        choices = []
        for parcel in mail:
            table = np.arange(parcel[0].max(initial=0) + 1) // self.stride % self.parts
            digits = table.astype(np.uint8)[parcel[0]]
            order = np.argsort(digits, kind="stable")
            starts = np.searchsorted(digits, np.arange(1, self.parts, dtype=np.uint8), sorter=order)
            choices.append([(parcel[self.last :], rows) for rows in np.split(order, starts)])
        layout = layout_of(mail[0][self.last :], self.integers)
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
        """`largest` bounds the integers in the mail."""
        self._tasks, self._step, self._destinations = tasks, step, destinations
        self._stages = stages_for(max(senders, destinations), most_parts)
        self._joined = ways_for(senders, self._stages)
        integers = np.int32 if largest <= np.iinfo(np.int32).max else np.int64
        self.sorter = Sorter(ways_for(destinations, self._stages), 1, self._stages == 1, integers)

    def send(self, mail: Sequence[Task]) -> list[list[TaskRef]]:
        """Return the parcels that reach each destination, in the order of their senders."""
        return self.deliver(
            [self._tasks.add(self._step, (i,), self.sorter, each) for i, each in enumerate(mail)]
        )

    def deliver(self, sorted_mail: Sequence[TaskRef]) -> list[list[TaskRef]]:
        """As `send`, from tasks whose results start with the parts that `sorter` has made."""
        tasks, sorter = self._tasks, self.sorter
        nodes = {(sender, 0): whole for sender, whole in enumerate(sorted_mail)}
        for stage in range(1, self._stages):
            arriving = self._pass_on(nodes, sorter)
            sorter = replace(sorter, stride=sorter.parts**stage, last=stage == self._stages - 1)
            nodes = {
                node: tasks.keep("relay", (len(tasks.graph),), call(sorter, inbox), anywhere=True)
                for node, inbox in arriving.items()
            }
        arriving = self._pass_on(nodes, sorter)
        return [arriving[0, destination] for destination in range(self._destinations)]

    def _pass_on(
        self, nodes: dict[tuple[int, int], TaskRef], sorter: Sorter
    ) -> dict[tuple[int, int], list[TaskRef]]:
        """A node is a group of senders, and the digits that its rows' destinations end in."""
        arriving: dict[tuple[int, int], list[TaskRef]] = {}
        for (senders, digits), whole in nodes.items():
            targets = range(digits, self._destinations, sorter.stride)[: sorter.parts]
            for part, target in enumerate(targets):
                inbox = arriving.setdefault((senders // self._joined, target), [])
                inbox.append(self._tasks.part(whole, part))
        return arriving


def stages_for(count: int, most_ways: int) -> int:
    return max(1, ceil(log(count, most_ways) - 1e-9))


def ways_for(count: int, stages: int) -> int:
    """Return the fewest ways that reach `count` places in so many stages."""
    return ceil(pow(count, 1 / stages) - 1e-9)
