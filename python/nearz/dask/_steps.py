"""What the tasks of a search do, on the workers.

Tasks pass one another batches, which Dask can measure, spill and move without a copy. A shard
is its global ids, rising, and its rows. Its index is built where it is used, which costs less than
moving one. No task changes its arguments, so any may run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz import morton
from nearz._inputs import Floats
from nearz.dask._batches import Batch, PackedBatch, copy, join, layout_of, take
from nearz.dask._exchange import Splitter
from nearz.dask._partition import Cuts, cut
from nearz.dask._questions import Question
from nearz.dask._replication import Replica
from nearz.dask._space import Space
from nearz.dask._summary import Summary


class LocalState(NamedTuple):
    """What a shard keeps after searching for its own queries, to forward them and to reply."""

    shard: PackedBatch
    box: PackedBatch  # with the shard's number; an empty shard has none
    queries: PackedBatch | None  # with their ids, unless they are the shard
    limits: PackedBatch | None  # how far each has yet to look, if not as far as the radius


class Route(NamedTuple):
    """What a shard's queries ask of the other shards."""

    forwarded: PackedBatch  # ids of queries, and slots that number the sets of equal ones
    addressed: PackedBatch  # shards, senders, slots, queries and their limits, if any


@dataclass(frozen=True)
class Steps:
    """A `checked` argument only makes a task wait until all the input has been checked."""

    space: Space
    question: Question
    total: int  # of the points

    def partition(self, checked: None, summaries: Sequence[Summary], shards: int) -> Cuts:
        ids, rows = join([summary.sample for summary in summaries])
        return cut(self.space.index().map(rows), ids, shards)

    def sample_shard(self, checked: None, summaries: Sequence[Summary]) -> Batch:
        ids, rows = join([summary.sample for summary in summaries])
        return take((ids, rows), np.argsort(ids))

    def numbered(self, chunk: NDArray[Any], first: int) -> Batch:
        return np.arange(first, first + len(chunk), dtype=np.int64), self.space.rows(chunk)

    def address(self, cuts: Cuts, chunk: NDArray[Any], first: int) -> list[Batch]:
        ids, rows = self.numbered(chunk, first)
        return [(cuts.assign(self.space.index().map(rows), first), ids, rows)]

    def search_locally(
        self,
        number: int,
        splitter: Splitter,
        ends: NDArray[np.int64],
        points: Sequence[Batch],
        queries: Sequence[Batch] | None = None,
    ) -> list[PackedBatch | None]:
        """Return the answers so far, split for sending to their chunks, and then a LocalState."""
        shard, own_queries = join(points), join(queries) if queries else None
        found = self.question.ask(
            self.space, shard, own_queries[1] if own_queries else None, self.total
        )
        boxes = self.space.index().bounds(shard[1])[None][: len(shard[1])]
        limits = self.question.limits(found)
        state = LocalState(
            shard,
            join([(np.full(len(boxes), number), boxes)]),
            own_queries,
            None if limits is None else join([(limits,)]),
        )
        return [*splitter(_to_chunks(ends, (own_queries or shard)[0], found)), *state]

    def route(
        self,
        number: int,
        queries: Batch,
        local_limits: Batch | None,
        shard_boxes: Batch,
        sample_shard: Batch | None,
    ) -> Route:
        """Find the queries that other shards could improve on, and address them to those."""
        space, question = self.space, self.question
        geometry = space.index()
        reach = partial(geometry.reach, radius=question.radius)
        shards, boxes = take(shard_boxes, np.flatnonzero(shard_boxes[0] != number))
        mapped, limits = geometry.map(queries[1]), local_limits[0] if local_limits else None
        forwarded, reached = reach(mapped, boxes, limits=limits)
        if sample_shard and limits is not None and len(forwarded) > len(mapped) // 2:
            # This shard has few points near its queries. A sample of all gives tighter limits.
            nearby = question.limits(question.ask(space, sample_shard, queries[1], self.total))
            limits = np.minimum(limits, np.asarray(nearby))
            forwarded, reached = reach(mapped, boxes, limits=limits)

        # Equal queries are sent once. Otherwise all copies of a common point would go to every
        # shard that holds some of them.
        ids, rows = take(queries, forwarded)
        distinct, slots = _distinct(rows)
        sent = forwarded[distinct]
        mapped, limits = mapped.take(sent, axis=0), None if limits is None else limits[sent]
        per_shard = [reach(mapped, boxes[[b]], limits=limits)[0] for b in reached]
        asked = np.concatenate([np.empty(0, np.intp), *per_shard])
        targets = np.repeat(shards[reached], np.array([len(each) for each in per_shard], np.intp))
        addressed = targets, np.full(len(asked), number), asked, rows.take(distinct[asked], axis=0)
        limited = addressed if limits is None else (*addressed, limits[asked])
        return Route(join([(ids, slots)]), join([limited]))

    def reply(
        self, number: int, shard: Batch, replica: Replica, batches: Sequence[Batch]
    ) -> list[Batch]:
        """Answer the forwarded queries that are for this node's shard or for its replica."""
        addressed, replies = join(batches), []
        for each, points in dict(filter(None, [replica, (number, shard)])).items():
            senders, slots, queries, *limits = take(
                addressed[1:], np.flatnonzero(addressed[0] == each)
            )
            near = take(points, self._within_reach(points[1], senders, queries, *limits))
            found = self.question.ask(self.space, near, queries, self.total)
            replies.append((senders, slots, *found))
        return replies

    def _within_reach(
        self,
        rows: Floats,
        senders: NDArray[np.int64],
        queries: Floats,
        limits: Floats | None = None,
    ) -> NDArray[np.intp]:
        """Each sender's queries lie along one side of the shard, so few points need an index."""
        runs = np.split(queries, np.flatnonzero(np.diff(senders)) + 1)
        geometry, radius = self.space.index(), self.question.radius
        boxes = np.array([geometry.bounds(run) for run in runs])[: len(queries)]
        # Unrooted distances rise with the distance, but those of very close points are negative.
        farthest = None if limits is None else np.full(len(rows), limits.max(initial=-np.inf))
        return geometry.reach(geometry.map(rows), boxes, limits=farthest, radius=radius)[0]

    def merge_replies(
        self, route: Route, replies: Sequence[Batch], ends: NDArray[np.int64]
    ) -> list[Batch]:
        """Return what other shards found for each forwarded query, addressed to its chunk."""
        ids, slots = route.forwarded
        remote = self.question.blank(self.space, slots.max(initial=-1) + 1, self.total)
        self._merge_into(remote, replies, 0)
        return _to_chunks(ends, ids, take(remote, slots))

    def collect(self, early: Sequence[Batch], late: Sequence[Batch], first: int) -> Batch:
        """Merge the local and the forwarded answers of one chunk, in the order of its rows."""
        count = sum(len(batch[0]) for batch in early)
        # Each array has its own block, so that it can be freed by itself.
        found = tuple(
            PackedBatch(count, [column])[0] for column in layout_of(early[0][1:], np.int64)
        )
        for batch in early:
            copy(batch[1:], found, target_rows=np.subtract(batch[0], first, dtype=np.int64))
        self._merge_into(found, late, first)
        return self.question.finish(self.space, found, first)

    def _merge_into(self, best: Batch, batches: Sequence[Batch], first: int) -> None:
        """Each batch starts with the numbers of its rows, among which `best` starts at `first`."""
        rows, *more = join(batches)
        self.question.merge(best, tuple(more), rows - first)

    # The steps below are for searches that ask every shard.

    def search_shard(
        self, checked: None, shard: NDArray[Any], first: int, queries: NDArray[Any] | None
    ) -> Batch:
        rows = None if queries is None else self.space.rows(queries)
        return self.question.ask(self.space, self.numbered(shard, first), rows, self.total)

    def combine(self, answers: Sequence[Batch]) -> Batch:
        best = join(answers[:1])
        for more in answers[1:]:
            self.question.merge(best, more)
        return best

    def finish(self, answers: Sequence[Batch], first: int, queries: NDArray[Any]) -> Batch:
        return self.question.finish(self.space, self.combine(answers), first, queries)


def _to_chunks(ends: NDArray[np.int64], ids: NDArray[np.int64], answers: Batch) -> list[Batch]:
    """Address answers with rising ids to the chunks that end at those ids."""
    counts = np.diff(np.searchsorted(ids, ends), prepend=0)
    return [(np.repeat(np.arange(len(ends)), counts), ids, *answers)]


def _distinct(rows: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return one of each set of equal rows, and for each row the number of its set."""
    order = morton.argsort(rows)
    ordered = rows.take(order, axis=0)
    starts = np.ones(len(rows), np.bool_)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = starts.cumsum() - 1
    return order[starts], numbers
