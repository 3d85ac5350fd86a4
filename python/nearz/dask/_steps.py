"""What the tasks of a search do, on the workers.

Tasks pass one another parcels, which Dask can measure, spill and move without a copy. A shard
is its global ids, rising, and its rows. Its index is built where it is used, which costs less than
moving one. No task changes its arguments, so any may run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearz import morton
from nearz._inputs import Floats
from nearz.dask._exchange import Sorter
from nearz.dask._parcels import Packed, Parcel, copy, join, layout_of, take
from nearz.dask._partition import Cuts, cut
from nearz.dask._questions import Question
from nearz.dask._relief import Guest
from nearz.dask._space import Space
from nearz.dask._survey import Survey


class Home(NamedTuple):
    """What stays behind when a shard has searched for its own queries."""

    shard: Packed
    box: Packed  # with the shard's number; an empty shard has none
    queries: Packed | None  # with their ids, unless they are the shard
    limits: Packed | None  # how far each has yet to look, if not as far as the radius


class Route(NamedTuple):
    """What a shard's queries ask of the other shards."""

    forwarded: Packed  # ids of queries, and slots that number the sets of equal ones
    mail: Packed  # shards, senders, slots, queries and their limits, if any


@dataclass(frozen=True)
class Steps:
    space: Space
    question: Question
    total: int  # of the points

    def partition(self, checked: None, surveys: Sequence[Survey], shards: int) -> Cuts:
        ids, rows = join([survey.sample for survey in surveys])
        return cut(self.space.map(rows), ids, shards)

    def landmarks(self, checked: None, surveys: Sequence[Survey]) -> Parcel:
        ids, rows = join([survey.sample for survey in surveys])
        return take((ids, rows), np.argsort(ids))

    def numbered(self, chunk: NDArray[Any], first: int) -> Parcel:
        return np.arange(first, first + len(chunk), dtype=np.int64), self.space.rows(chunk)

    def address(self, cuts: Cuts, chunk: NDArray[Any], first: int) -> list[Parcel]:
        ids, rows = self.numbered(chunk, first)
        return [(cuts.assign(self.space.map(rows), first), ids, rows)]

    def search_home(
        self,
        number: int,
        sorter: Sorter,
        ends: NDArray[np.int64],
        points: Sequence[Parcel],
        queries: Sequence[Parcel] | None = None,
    ) -> list[Packed | None]:
        """Return the answers so far, as sorted mail for the chunks, and then a Home."""
        shard, asking = join(points), join(queries) if queries else None
        found = self.question.ask(self.space, shard, asking[1] if asking else None, self.total)
        boxes = self.space.bounds(shard[1])[None][: len(shard[1])]
        limits = self.question.limits(found)
        home = Home(
            shard,
            join([(np.full(len(boxes), number), boxes)]),
            asking,
            None if limits is None else join([(limits,)]),
        )
        return [*sorter(_to_chunks(ends, (asking or shard)[0], found)), *home]

    def route(
        self,
        number: int,
        queries: Parcel,
        home_limits: Parcel | None,
        directory: Parcel,
        landmarks: Parcel | None,
    ) -> Route:
        space, question = self.space, self.question
        shards, boxes = take(directory, np.flatnonzero(directory[0] != number))
        mapped, limits = space.map(queries[1]), home_limits[0] if home_limits else None
        forwarded, reached = space.reach(mapped, limits, question.radius, boxes)
        if landmarks and limits is not None and len(forwarded) > len(mapped) // 2:
            # With few points at home the limits are loose; a sample of all the points is closer.
            nearby = question.limits(question.ask(space, landmarks, queries[1], self.total))
            limits = np.minimum(limits, np.asarray(nearby))
            forwarded, reached = space.reach(mapped, limits, question.radius, boxes)

        # Equal queries travel as one, or a heap of duplicates would all go to each of its shards.
        ids, rows = take(queries, forwarded)
        distinct, slots = _distinct(rows)
        sent = forwarded[distinct]
        mapped, limits = mapped.take(sent, axis=0), None if limits is None else limits[sent]
        batches = [space.reach(mapped, limits, question.radius, boxes[[b]])[0] for b in reached]
        asked = np.concatenate([np.empty(0, np.intp), *batches])
        targets = np.repeat(shards[reached], np.array([len(each) for each in batches], np.intp))
        mail = targets, np.full(len(asked), number), asked, rows.take(distinct[asked], axis=0)
        limited = mail if limits is None else (*mail, limits[asked])
        return Route(join([(ids, slots)]), join([limited]))

    def reply(
        self, number: int, shard: Parcel, guest: Guest, parcels: Sequence[Parcel]
    ) -> list[Parcel]:
        mail, replies = join(parcels), []
        for each, points in dict(filter(None, [guest, (number, shard)])).items():
            senders, slots, queries, *limits = take(mail[1:], np.flatnonzero(mail[0] == each))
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
        boxes = np.array([self.space.bounds(run) for run in runs])[: len(queries)]
        farthest = None if limits is None else np.full(len(rows), limits.max(initial=0))
        return self.space.reach(self.space.map(rows), farthest, self.question.radius, boxes)[0]

    def settle(
        self, route: Route, replies: Sequence[Parcel], ends: NDArray[np.int64]
    ) -> list[Parcel]:
        """Return what other shards have found for each forwarded query, as mail for its chunk."""
        ids, slots = route.forwarded
        away = self.question.blank(self.space, slots.max(initial=-1) + 1, self.total)
        self._merge_into(away, replies, 0)
        return _to_chunks(ends, ids, take(away, slots))

    def collect(self, early: Sequence[Parcel], late: Sequence[Parcel], first: int) -> Parcel:
        count = sum(len(parcel[0]) for parcel in early)
        # Each array has its own block, so that it can be freed by itself.
        found = tuple(Packed(count, [column])[0] for column in layout_of(early[0][1:], np.int64))
        for parcel in early:
            copy(parcel[1:], found, target_rows=np.subtract(parcel[0], first, dtype=np.int64))
        self._merge_into(found, late, first)
        return self.question.finish(self.space, found, first)

    def _merge_into(self, best: Parcel, parcels: Sequence[Parcel], first: int) -> None:
        """Each parcel starts with the numbers of its rows, among which `best` starts at `first`."""
        rows, *more = join(parcels)
        self.question.merge(best, tuple(more), rows - first)

    # Where every shard is asked.

    def visit(
        self, checked: None, shard: NDArray[Any], first: int, queries: NDArray[Any] | None
    ) -> Parcel:
        rows = None if queries is None else self.space.rows(queries)
        return self.question.ask(self.space, self.numbered(shard, first), rows, self.total)

    def combine(self, answers: Sequence[Parcel]) -> Parcel:
        best = join(answers[:1])
        for more in answers[1:]:
            self.question.merge(best, more)
        return best

    def conclude(self, answers: Sequence[Parcel], first: int) -> Parcel:
        return self.question.finish(self.space, self.combine(answers), first)


def _to_chunks(ends: NDArray[np.int64], ids: NDArray[np.int64], answers: Parcel) -> list[Parcel]:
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
