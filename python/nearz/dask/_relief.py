"""Spreads the load of a shard that too many queries are forwarded to.

Each node answers for its own shard and for at most one guest: a copy of a busy one. Which shards
are busy is known only once the tasks run, so copies travel through a fixed network, which otherwise
carries nothing. It first packs them together and then fans them out. Either way they keep their
order, and so no two ever need the same place.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from nearz.dask._exchange import stages_for, ways_for
from nearz.dask._parcels import Parcel
from nearz.dask._tasks import Tasks, call

# A shard with its number, if any.
Guest: TypeAlias = tuple[int, Parcel] | None


class Plan(NamedTuple):
    copies: NDArray[np.int32]  # of each shard; nodes take them in order
    held: NDArray[np.int32]  # the shard at each level and place of the network, or -1


def relieve(
    tasks: Tasks, shards: Sequence[TaskRef], mail: Sequence[Task], most_rows: int, ways: int
) -> tuple[list[Task], list[Task]]:
    """Take mail for shards. Return it as mail for nodes, and the guest of each node."""
    count = len(shards)
    stages = stages_for(count, ways)
    ways = ways_for(count, stages)
    strides = [ways**stage for stage in range(stages)]
    loads = [tasks.add("load", (i,), _load, letters) for i, letters in enumerate(mail)]
    plan = tasks.add("plan", (), _plan, loads, most_rows, strides)

    places = range(count)
    levels = [[places[p::stride][:ways] for p in places] for stride in strides[:-1]]
    levels += [[places[p % strides[-1] :: strides[-1]] for p in places]]
    levels += [[places[p::-stride][:ways] for p in places] for stride in strides[-2::-1]]
    guests = [call(_offer, plan, *each) for each in enumerate(shards)]
    for level, sources in enumerate(levels):
        before = [tasks.keep("guest", (level, p), guest) for p, guest in enumerate(guests)]
        guests = [call(_choose, plan, level, p, [before[q] for q in sources[p]]) for p in places]
    return [call(_readdress, plan, *each) for each in enumerate(mail)], guests


def _load(mail: Parcel) -> Parcel:
    rows = np.bincount(mail[0])
    return np.flatnonzero(rows), rows[rows > 0]


def _plan(loads: Sequence[Parcel], most_rows: int, strides: Sequence[int]) -> Plan:
    totals = np.zeros(len(loads), np.int64)
    for targets, rows in loads:
        totals[targets] += rows
    # With a share of at least the mean, there are fewer copies than nodes.
    share = max(most_rows, ceil(totals.mean()))
    copies = (np.maximum(totals - 1, 0) // share).astype(np.int32)

    shards = np.repeat(np.arange(len(loads)), copies)
    nodes, packed = np.arange(len(shards)), np.unique(shards, return_inverse=True)[1]
    # Each level moves a copy by one digit of the distance: inwards from the lowest, then outwards.
    levels = [shards - (shards - packed) % stride for stride in strides[1:]]
    levels += [nodes - (nodes - packed) % stride for stride in strides[::-1]]
    held = np.full((len(levels), len(loads)), -1, np.int32)
    np.put_along_axis(held, np.array(levels), shards, axis=1)
    return Plan(copies, held)


def _offer(plan: Plan, number: int, shard: Parcel) -> Guest:
    return (number, shard) if plan.copies[number] else None


def _choose(plan: Plan, level: int, place: int, guests: Sequence[Guest]) -> Guest:
    number = int(plan.held[level, place])
    return None if number < 0 else (number, dict(filter(None, guests))[number])


def _readdress(plan: Plan, sender: int, mail: Parcel) -> list[Parcel]:
    """Deal each shard's run of rows out in turn, to its own node and to those of its copies."""
    shards = mail[0]
    turns = np.arange(sender, sender + len(shards)) % (plan.copies[shards] + 1)
    nodes = np.where(turns, plan.copies.cumsum()[shards] - turns, shards)
    return [(nodes, *mail)]
