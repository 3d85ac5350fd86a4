"""What the tasks of a search do, on the workers.

Tasks pass one another plain arrays, which Dask can measure, spill and move without a copy. A shard
is its global ids, rising, and its rows. Its index is built where it is used, which costs less than
moving one. No task changes its arguments, so any may run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearz import morton
from nearz._inputs import Floats
from nearz.dask._exchange import Parcel, join, take
from nearz.dask._partition import Cuts, cut
from nearz.dask._questions import Question
from nearz.dask._space import Space, extremes
from nearz.dask._survey import Survey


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

    def address(self, cuts: Cuts, chunk: NDArray[Any], first: int) -> Parcel:
        ids, rows = self.numbered(chunk, first)
        return cuts.assign(self.space.map(rows), first), ids, rows

    def box(self, shard: Parcel, number: int) -> Parcel:
        """Return the shard's row of the directory; an empty shard has none."""
        mapped = self.space.map(shard[1])
        corners = extremes(mapped)[0] if len(mapped) else mapped
        boxes = corners.reshape(-1, 2 * mapped.shape[1])
        return np.full(len(boxes), number, np.int32), boxes

    def search_home(
        self,
        number: int,
        shard: Parcel,
        queries: Parcel | None,
        directory: Parcel,
        landmarks: Parcel | None,
        ends: NDArray[np.int64],
    ) -> tuple[Parcel, Parcel, Parcel]:
        """Return the answers so far, as mail for the chunks; the forwarded ones again, after slots
        that number the distinct queries; and mail of senders, slots and queries for others."""
        space, question = self.space, self.question
        ids, rows = queries or shard
        found = question.ask(space, shard, rows if queries else None, self.total)
        shards, boxes = take(directory, np.flatnonzero(directory[0] != number))
        mapped, limits = space.map(rows), question.limits(found)
        forwarded, reached = space.reach(mapped, limits, question.radius, boxes)
        if landmarks and limits is not None and len(forwarded) > len(rows) // 2:
            # With few points at home the limits are loose; a sample of all the points is closer.
            nearby = question.limits(question.ask(space, landmarks, rows, self.total))
            limits = np.minimum(limits, np.asarray(nearby))
            forwarded, reached = space.reach(mapped, limits, question.radius, boxes)

        # Equal queries travel as one, or a heap of duplicates would all go to each of its shards.
        distinct, slots = _distinct(rows.take(forwarded, axis=0))
        sent = forwarded[distinct]
        mapped, limits = mapped[sent], None if limits is None else limits[sent]
        batches = [space.reach(mapped, limits, question.radius, boxes[[b]])[0] for b in reached]
        asked = np.concatenate([np.empty(0, np.intp), *batches])
        targets = np.repeat(shards[reached], np.array([len(each) for each in batches], np.intp))
        mail = targets, np.full(len(asked), number, np.int32), asked, rows[sent[asked]]
        return _to_chunks(ends, ids, found), (slots, *take((ids, *found), forwarded)), mail

    def reply(self, shard: Parcel, parcels: Sequence[Parcel]) -> Parcel:
        senders, slots, queries = join(parcels)
        return senders, slots, *self.question.ask(self.space, shard, queries, self.total)

    def settle(self, sent: Parcel, replies: Sequence[Parcel], ends: NDArray[np.int64]) -> Parcel:
        """Return the whole answers of the forwarded queries, as mail for the chunks."""
        slots, ids, *answers = sent
        away = self.question.blank(self.space, slots.max(initial=-1) + 1, self.total)
        for reply in replies:
            self.question.merge(away, reply[1:], reply[0])
        return _to_chunks(ends, ids, self.combine([tuple(answers), take(away, slots)]))

    def collect(self, parcels: Sequence[Parcel], first: int, count: int) -> Parcel:
        """A later parcel's rows replace an earlier one's."""
        found = tuple(np.empty((count, *a.shape[1:]), a.dtype) for a in parcels[0][1:])
        for ids, *arrays in parcels:
            rows = ids - first
            for whole, part in zip(found, arrays, strict=True):
                _whole_rows(whole)[rows] = _whole_rows(part)
        return self.question.finish(self.space, found, first)

    # Where every shard is asked.

    def visit(
        self, checked: None, shard: NDArray[Any], first: int, queries: NDArray[Any] | None
    ) -> Parcel:
        rows = None if queries is None else self.space.rows(queries)
        return self.question.ask(self.space, self.numbered(shard, first), rows, self.total)

    def combine(self, answers: Sequence[Parcel]) -> Parcel:
        best = tuple(array.copy() for array in answers[0])
        for more in answers[1:]:
            self.question.merge(best, more)
        return best

    def conclude(self, answers: Sequence[Parcel], first: int) -> Parcel:
        return self.question.finish(self.space, self.combine(answers), first)


def _to_chunks(ends: NDArray[np.int64], ids: NDArray[np.int64], answers: Parcel) -> Parcel:
    """Address answers with rising ids to the chunks that end at those ids."""
    counts = np.diff(np.searchsorted(ids, ends), prepend=0)
    return np.repeat(np.arange(len(ends), dtype=np.int32), counts), ids, *answers


def _whole_rows(array: NDArray[Any]) -> NDArray[Any]:
    """View each row as one item, which NumPy moves much faster."""
    return array if array.ndim == 1 else array.view(f"V{array.shape[1] * array.itemsize}")[:, 0]


def _distinct(rows: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return one of each set of equal rows, and for each row the number of its set."""
    order = morton.argsort(rows)
    ordered = rows.take(order, axis=0)
    starts = np.ones(len(rows), np.bool_)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = starts.cumsum() - 1
    return order[starts], numbers
