"""Spreads the load of a shard that too many queries are forwarded to, by replicating it.

Each node answers for its own shard and for at most one replica of a busy one. The task graph is
fixed before we know which shards are busy, so replicas travel through a butterfly network of tasks,
which otherwise carries nothing. Its first levels pack the busy shards into consecutive places, and
its last levels copy them out to their nodes. Both halves keep the shards in order, so no two ever
need the same place.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from nearz.dask._batches import Batch
from nearz.dask._exchange import stages_for, ways_for
from nearz.dask._tasks import Tasks, call

# A shard with its number, if any.
Replica: TypeAlias = tuple[int, Batch] | None


class Plan(NamedTuple):
    copies: NDArray[np.int32]  # of each shard; nodes take them in order
    held: NDArray[np.int32]  # the shard at each level and place of the network, or -1


def replicate(
    tasks: Tasks, shards: Sequence[TaskRef], addressed: Sequence[Task], most_rows: int, ways: int
) -> tuple[list[Task], list[Task]]:
    """Readdress queries from shards to nodes. Return them, and each node's replica."""
    count = len(shards)
    stages = stages_for(count, ways)
    ways = ways_for(count, stages)
    strides = [ways**stage for stage in range(stages)]
    loads = [tasks.add("load", (i,), _load, each) for i, each in enumerate(addressed)]
    plan = tasks.add("plan", (), _plan, loads, most_rows, strides)

    places = range(count)
    levels = [[places[p::stride][:ways] for p in places] for stride in strides[:-1]]
    levels += [[places[p % strides[-1] :: strides[-1]] for p in places]]
    levels += [[places[p::-stride][:ways] for p in places] for stride in strides[-2::-1]]
    replicas = [call(_offer, plan, *each) for each in enumerate(shards)]
    for level, sources in enumerate(levels):
        before = [tasks.keep("replica", (level, p), replica) for p, replica in enumerate(replicas)]
        replicas = [call(_choose, plan, level, p, [before[q] for q in sources[p]]) for p in places]
    return [call(_readdress, plan, *each) for each in enumerate(addressed)], replicas


def _load(addressed: Batch) -> Batch:
    rows = np.bincount(addressed[0])
    return np.flatnonzero(rows), rows[rows > 0]


def _plan(loads: Sequence[Batch], most_rows: int, strides: Sequence[int]) -> Plan:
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


def _offer(plan: Plan, number: int, shard: Batch) -> Replica:
    return (number, shard) if plan.copies[number] else None


def _choose(plan: Plan, level: int, place: int, replicas: Sequence[Replica]) -> Replica:
    number = int(plan.held[level, place])
    return None if number < 0 else (number, dict(filter(None, replicas))[number])


def _readdress(plan: Plan, sender: int, addressed: Batch) -> list[Batch]:
    """Send each shard's rows round-robin to its own node and to those of its replicas."""
    shards = addressed[0]
    turns = np.arange(sender, sender + len(shards)) % (plan.copies[shards] + 1)
    nodes = np.where(turns, plan.copies.cumsum()[shards] - turns, shards)
    return [(nodes, *addressed)]
