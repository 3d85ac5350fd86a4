"""Lays out the tasks of a search, on the client. It sees shapes, and never the data."""

from itertools import accumulate
from math import ceil, prod
from operator import getitem
from typing import SupportsIndex

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef
from numpy.typing import ArrayLike, DTypeLike

from nearz._index import Index
from nearz._inputs import as_floats, at_least, per_axis
from nearz._store import Metric
from nearz.dask._exchange import Exchange
from nearz.dask._parcels import join
from nearz.dask._partition import sample_size
from nearz.dask._questions import Question
from nearz.dask._relief import relieve
from nearz.dask._space import Space
from nearz.dask._steps import Home, Steps
from nearz.dask._survey import check, survey
from nearz.dask._tasks import Tasks, call

MOST_SHARD_ROWS = 2_000_000
MOST_SHARD_BYTES = 256 << 20  # of its points and their answers
# Beyond this, nearly every query's ball crosses many of its shard's faces.
MOST_PRUNING_DIMS = 8
# Each stage of an exchange copies what it carries, and each part is a task.
BULK_PARTS = 32
FORWARDING_PARTS = 8
MERGED_AT_ONCE = 4


class Job:
    def __init__(
        self,
        question: Question,
        points: da.Array,
        queries: da.Array | None,
        *,
        metric: Metric = "euclidean",
        p: float | None = None,
        box: ArrayLike | None = None,
        shard_size: SupportsIndex | None = None,
        threads: SupportsIndex = 1,
    ) -> None:
        points = _with_known_rows(points, "points")
        askers = points if queries is None else _with_known_rows(queries, "queries")
        dims = points.shape[1]
        # An index of no points refuses bad arguments now, rather than on a worker.
        empty = Index(np.empty((0, dims), points.dtype), metric=metric, p=p, box=box)
        question.check(empty)
        no_queries = as_floats(np.empty((0, askers.shape[1]), askers.dtype), "queries")
        dtype = empty.query(no_queries).distances.dtype
        periods = None if box is None else per_axis(box, dims, "box")
        space = Space(metric, p, periods, dims, dtype, at_least(1, threads, "threads"))

        self._points_dtype = empty.dtype
        self._layout = question.layout(space)
        row_bytes = dims * dtype.itemsize + sum(prod(s) * t.itemsize for s, t in self._layout)
        size = max(1, min(MOST_SHARD_ROWS, MOST_SHARD_BYTES // row_bytes))
        size = size if shard_size is None else at_least(1, shard_size, "shard_size")
        self._own = queries is None
        self._steps = Steps(space, question, len(points))
        self._tasks = Tasks(tokenize(self._steps, points.name, askers.name, self._own, size))
        self._routes: list[TaskRef] = []

        # Asking every shard moves no points, and is also the cheaper way if the queries are few.
        shards = ceil(len(points) / size)
        boxes_prune = dims <= MOST_PRUNING_DIMS and question.fits(size)
        if shards <= 1 or not boxes_prune or len(askers) * shards <= len(points):
            self._inputs = _in_blocks(points, size), _in_blocks(askers, size)
            self._answers = self._ask_every_shard()
        else:
            self._inputs = _capped(points, size), _capped(askers, size)
            self._answers = self._ask_near_shards(max(shards, ceil(len(askers) / size)), size)

    def arrays(self) -> list[da.Array]:
        columns = []
        for column, (shape, dtype) in enumerate(self._layout):
            step = f"result{column}"
            for chunk, answer in enumerate(self._answers):
                self._tasks.add(step, (chunk, *[0] * len(shape)), getitem, answer, column)
            columns.append((step, (self._inputs[1].chunks[0], *((n,) for n in shape)), dtype))
        return [self._array(*column) for column in columns]

    def forwarded(self) -> da.Array:
        """Count each shard's queries that go to another, where only near shards are asked."""
        for shard, route in enumerate(self._routes):
            self._tasks.add(
                "forwarded", (shard,), lambda to: np.array([len(to.forwarded[0])]), route
            )
        return self._array("forwarded", ((1,) * len(self._routes),), np.dtype(np.int64))

    def _array(self, step: str, chunks: tuple[tuple[int, ...], ...], dtype: DTypeLike) -> da.Array:
        name = self._tasks.name(step)
        graph = HighLevelGraph.from_collections(name, self._tasks.graph, self._inputs)
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    def _survey(self, share: float) -> tuple[TaskRef, list[TaskRef], list[TaskRef]]:
        """Return the check of all the input, and the surveys of the points and of the queries."""
        space, tasks = self._steps.space, self._tasks
        points, queries = (
            [
                tasks.add(f"survey-{what}", (i,), survey, space, what, chunk, first, share)
                for i, (chunk, first) in enumerate(_chunks(array))
                if what == "points" or not self._own
            ]
            for what, array in zip(("points", "queries"), self._inputs, strict=True)
        )
        checked = tasks.add("check", (), check, space, self._points_dtype, points, queries)
        return checked, points, queries

    def _ask_every_shard(self) -> list[TaskRef]:
        steps, tasks = self._steps, self._tasks
        checked, _, _ = self._survey(0)
        shards, answers = _chunks(self._inputs[0]), []
        for i, (block, first) in enumerate(_chunks(self._inputs[1])):
            found = [
                tasks.add(
                    "visit",
                    (i, j),
                    steps.visit,
                    checked,
                    *shard,
                    None if self._own and i == j else block,
                )
                for j, shard in enumerate(shards)
            ]
            while len(found) > MERGED_AT_ONCE:
                found = [
                    tasks.add(
                        "merge", (i, len(found), j), steps.combine, found[j : j + MERGED_AT_ONCE]
                    )
                    for j in range(0, len(found), MERGED_AT_ONCE)
                ]
            answers.append(tasks.add("conclude", (i,), steps.conclude, found, first))
        return answers

    def _ask_near_shards(self, count: int, size: int) -> list[TaskRef]:
        steps, tasks = self._steps, self._tasks
        points, askers = self._inputs
        # Queries are sampled too, so that no shard is home to too many of them.
        rows = len(points) + (0 if self._own else len(askers))
        checked, of_points, of_queries = self._survey(min(1, sample_size(count) / rows))
        cuts = tasks.add("partition", (), steps.partition, checked, of_points + of_queries, count)
        inboxes, landmarks = [self._spread("points", points, cuts, count)], None
        if not self._own:
            inboxes.append(self._spread("queries", askers, cuts, count))
            landmarks = tasks.add("landmarks", (), steps.landmarks, checked, of_points)

        # Most answers are final at home, so all leave at once. What others add follows.
        sizes = askers.chunks[0]
        ends = tasks.add("ends", (), np.cumsum, sizes)
        early = self._exchange("answer", count, len(sizes), BULK_PARTS)
        searches = [
            call(steps.search_home, i, early.sorter, ends, *each)
            for i, each in enumerate(zip(*inboxes, strict=True))
        ]
        homes = [tasks.keep("home", (i,), each, anywhere=True) for i, each in enumerate(searches)]
        answers = early.deliver(homes)
        replies = self._forward(homes, landmarks, size)
        mail = [call(steps.settle, *both, ends) for both in zip(self._routes, replies, strict=True)]
        late = self._exchange("settle", count, len(sizes), FORWARDING_PARTS).send(mail)
        return [
            tasks.keep(
                "collect", (i,), call(steps.collect, answers[i], late[i], first), anywhere=True
            )
            for i, (_, first) in enumerate(_chunks(askers))
        ]

    def _spread(self, what: str, array: da.Array, cuts: TaskRef, count: int) -> list[list[TaskRef]]:
        mail = [call(self._steps.address, cuts, *chunk) for chunk in _chunks(array)]
        return self._exchange(f"spread-{what}", len(mail), count, BULK_PARTS).send(mail)

    def _forward(
        self, homes: list[TaskRef], landmarks: TaskRef | None, size: int
    ) -> list[list[TaskRef]]:
        """Return what the other shards reply to the queries of each."""
        steps, tasks, count = self._steps, self._tasks, len(homes)

        def kept(field: str) -> list[TaskRef]:
            return [
                tasks.part(home, Home._fields.index(field) - len(Home._fields)) for home in homes
            ]

        shards = kept("shard")
        directory = tasks.add("directory", (), join, kept("box"))
        asking = zip(shards if self._own else kept("queries"), kept("limits"), strict=True)
        self._routes = [
            tasks.add("route", (i,), steps.route, i, *both, directory, landmarks)
            for i, both in enumerate(asking)
        ]
        questions = [call(getattr, route, "mail") for route in self._routes]
        mail, guests = relieve(tasks, shards, questions, size, FORWARDING_PARTS)
        asked = self._exchange("forward", count, count, FORWARDING_PARTS).send(mail)
        mail = [call(steps.reply, i, shards[i], guests[i], asked[i]) for i in range(count)]
        return self._exchange("reply", count, count, FORWARDING_PARTS).send(mail)

    def _exchange(self, step: str, senders: int, destinations: int, most_parts: int) -> Exchange:
        largest = max(destinations, *map(len, self._inputs))
        return Exchange(self._tasks, step, senders, destinations, most_parts, largest)


def _with_known_rows(values: da.Array, what: str) -> da.Array:
    """Global ids need the chunks' lengths, so unknown ones are the one thing computed at once."""
    array = da.asarray(values)
    if array.ndim != 2:
        raise ValueError(f"{what} must have shape (n, d), not {array.shape}")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return array


def _even(rows: int, most: int) -> list[int]:
    count = max(1, ceil(rows / most))
    return [(rows + i) // count for i in range(count)]


def _rechunked(array: da.Array, sizes: list[int]) -> da.Array:
    if not len(array):  # Dask leaves the chunks of an empty array as they are.
        return da.empty(array.shape, dtype=array.dtype, chunks=-1)
    return array.rechunk((tuple(sizes), -1), method="tasks")


def _in_blocks(array: da.Array, size: int) -> da.Array:
    return _rechunked(array, _even(len(array), size))


def _capped(array: da.Array, size: int) -> da.Array:
    """A chunk's answers are held at once, so one far larger than a shard is split."""
    chunks = ([n] if n <= 2 * size else _even(n, size) for n in array.chunks[0])
    return _rechunked(array, [n for sizes in chunks for n in sizes])


def _chunks(array: da.Array) -> list[tuple[TaskRef, int]]:
    """Return each chunk with the id of its first row."""
    firsts = accumulate(array.chunks[0][:-1], initial=0)
    return [(TaskRef((array.name, i, 0)), int(first)) for i, first in enumerate(firsts)]
