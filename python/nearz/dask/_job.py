"""Lays out the tasks of a search, on the client. It sees shapes, and never the data."""

from math import ceil, prod
from operator import getitem
from typing import SupportsIndex

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.task_spec import TaskRef
from numpy.typing import ArrayLike

from nearz._frames import arrange, names_of
from nearz._index import Index
from nearz._inputs import as_floats, at_least
from nearz._metrics import Metric, Unit, metric_info
from nearz.dask._arrays import as_array, chunks_of, from_calls, in_even_chunks, without_huge_chunks
from nearz.dask._batches import join
from nearz.dask._exchange import Exchange
from nearz.dask._partition import sample_size
from nearz.dask._questions import Question
from nearz.dask._replication import replicate
from nearz.dask._space import Space
from nearz.dask._steps import LocalState, Steps
from nearz.dask._summary import check, summarize
from nearz.dask._tasks import Tasks, call

# The default shard. Larger ones forward fewer queries, but need more of a worker's memory.
MOST_SHARD_ROWS = 2_000_000
MOST_SHARD_BYTES = 256 << 20  # of its points and their answers
# Beyond this, nearly every query's ball crosses many of its shard's faces.
MOST_PRUNING_DIMS = 8
# The parts that one stage of an exchange splits into. More parts mean fewer stages, each of which
# copies all the rows, but more tasks. Forwarded queries are few, so for them tasks cost more.
BULK_PARTS = 32
FORWARDING_PARTS = 8
# The answers that one task merges. More would mean fewer tasks, each holding more memory.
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
        unit: Unit | None = None,
        shard_size: SupportsIndex | None = None,
        threads: SupportsIndex = 1,
    ) -> None:
        geographic, signed = metric_info(metric).geographic, metric_info(metric).signed
        points = arrange(points, None, geographic, "points")
        columns = names_of(points)
        points = query_rows = as_array(points, "points")
        if queries is not None:
            query_rows = as_array(arrange(queries, columns, geographic, "queries"), "queries")
        box = arrange(box, columns, False, "box")
        dims = points.shape[1]
        # An index of no points refuses bad arguments now, rather than on a worker.
        empty = Index(np.empty((0, dims), points.dtype), metric=metric, p=p, box=box, unit=unit)
        question.check(empty)
        no_queries = as_floats(np.empty((0, query_rows.shape[1]), query_rows.dtype), "queries")
        dtype = empty.query(no_queries).distances.dtype
        space = Space(metric, p, empty.box, unit, dims, dtype, at_least(1, threads, "threads"))

        self._points_dtype = empty.dtype
        self._layout = question.layout(space)
        row_bytes = dims * dtype.itemsize + sum(prod(s) * t.itemsize for s, t in self._layout)
        size = max(1, min(MOST_SHARD_ROWS, MOST_SHARD_BYTES // row_bytes))
        size = size if shard_size is None else at_least(1, shard_size, "shard_size")
        self._own = queries is None
        self._steps = Steps(space, question, len(points))
        self._tasks = Tasks(tokenize(self._steps, points.name, query_rows.name, self._own, size))

        # Asking every shard moves no points, and is also the cheaper way if the queries are few.
        shards = ceil(len(points) / size)
        boxes_prune = dims <= MOST_PRUNING_DIMS and question.fits(size) and not signed
        every_shard = shards <= 1 or not boxes_prune or len(query_rows) * shards <= len(points)
        rechunk = in_even_chunks if every_shard else without_huge_chunks
        points = rechunk(points, "points", size)
        self._inputs = points, points if self._own else rechunk(query_rows, "queries", size)
        if every_shard:
            self._answers = self._ask_every_shard()
        else:
            self._answers = self._ask_near_shards(max(shards, ceil(len(query_rows) / size)), size)

    def arrays(self) -> list[da.Array]:
        arrays, tasks = [], self._tasks
        for column, (shape, dtype) in enumerate(self._layout):
            calls = [call(getitem, answer, column) for answer in self._answers]
            chunks = (self._inputs[1].chunks[0], *((n,) for n in shape))
            name = tasks.name(f"result{column}")
            arrays.append(from_calls(calls, name, chunks, dtype, self._inputs, tasks))
        return arrays

    def _summarize(self, share: float) -> tuple[TaskRef, list[TaskRef], list[TaskRef]]:
        """Return the check of all the input, and the summaries of the points and of the queries."""
        space, tasks = self._steps.space, self._tasks
        points, queries = (
            [
                tasks.add(f"summary-{what}", (i,), summarize, space, *chunk, share)
                for i, chunk in enumerate(chunks_of(array, what))
                if what == "points" or not self._own
            ]
            for what, array in zip(("points", "queries"), self._inputs, strict=True)
        )
        checked = tasks.add("check", (), check, space, self._points_dtype, points, queries)
        return checked, points, queries

    def _ask_every_shard(self) -> list[TaskRef]:
        steps, tasks = self._steps, self._tasks
        checked, _, _ = self._summarize(0)
        shards, answers = _chunks(self._inputs[0]), []
        for i, (block, first) in enumerate(_chunks(self._inputs[1])):
            found = [
                tasks.add(
                    "search",
                    (i, j),
                    steps.search_shard,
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
            answers.append(tasks.add("finish", (i,), steps.finish, found, first, block))
        return answers

    def _ask_near_shards(self, count: int, size: int) -> list[TaskRef]:
        steps, tasks = self._steps, self._tasks
        points, query_rows = self._inputs
        # Queries are sampled too, so that no shard gets too many of them.
        rows = len(points) + (0 if self._own else len(query_rows))
        checked, of_points, of_queries = self._summarize(min(1, sample_size(count) / rows))
        cuts = tasks.add("partition", (), steps.partition, checked, of_points + of_queries, count)
        received_by_shard, sample_shard = [self._spread("points", points, cuts, count)], None
        if not self._own:
            received_by_shard.append(self._spread("queries", query_rows, cuts, count))
            sample_shard = tasks.add("sample", (), steps.sample_shard, checked, of_points)

        # The search in a query's own shard gives most answers in full, so those are all sent to
        # their chunks at once. What other shards find for the forwarded queries is sent later.
        sizes = query_rows.chunks[0]
        ends = tasks.add("ends", (), np.cumsum, sizes)
        early = self._exchange("answer", count, len(sizes), BULK_PARTS)
        searches = [
            call(steps.search_locally, i, early.splitter, ends, *each)
            for i, each in enumerate(zip(*received_by_shard, strict=True))
        ]
        local_states = [
            tasks.keep("local", (i,), each, anywhere=True) for i, each in enumerate(searches)
        ]
        answers = early.deliver(local_states)
        routes, replies = self._forward(local_states, sample_shard, size)
        addressed = [
            call(steps.merge_replies, *both, ends) for both in zip(routes, replies, strict=True)
        ]
        late = self._exchange("forwarded-answer", count, len(sizes), FORWARDING_PARTS).send(
            addressed
        )
        return [
            tasks.keep(
                "collect", (i,), call(steps.collect, answers[i], late[i], first), anywhere=True
            )
            for i, (_, first) in enumerate(_chunks(query_rows))
        ]

    def _spread(self, what: str, array: da.Array, cuts: TaskRef, count: int) -> list[list[TaskRef]]:
        addressed = [call(self._steps.address, cuts, *chunk) for chunk in _chunks(array)]
        return self._exchange(f"spread-{what}", len(addressed), count, BULK_PARTS).send(addressed)

    def _forward(
        self, local_states: list[TaskRef], sample_shard: TaskRef | None, size: int
    ) -> tuple[list[TaskRef], list[list[TaskRef]]]:
        """Return each shard's Route, and what the other shards reply to its queries."""
        steps, tasks, count = self._steps, self._tasks, len(local_states)

        def kept(field: str) -> list[TaskRef]:
            return [
                tasks.part(local, LocalState._fields.index(field) - len(LocalState._fields))
                for local in local_states
            ]

        shards = kept("shard")
        shard_boxes = tasks.add("boxes", (), join, kept("box"))
        own_queries = zip(shards if self._own else kept("queries"), kept("limits"), strict=True)
        routes = [
            tasks.add("route", (i,), steps.route, i, *both, shard_boxes, sample_shard)
            for i, both in enumerate(own_queries)
        ]
        questions = [call(getattr, route, "addressed") for route in routes]
        addressed, replicas = replicate(tasks, shards, questions, size, FORWARDING_PARTS)
        asked = self._exchange("forward", count, count, FORWARDING_PARTS).send(addressed)
        addressed = [call(steps.reply, i, shards[i], replicas[i], asked[i]) for i in range(count)]
        return routes, self._exchange("reply", count, count, FORWARDING_PARTS).send(addressed)

    def _exchange(self, step: str, senders: int, destinations: int, most_parts: int) -> Exchange:
        largest = max(destinations, *map(len, self._inputs))
        return Exchange(self._tasks, step, senders, destinations, most_parts, largest)


def _chunks(array: da.Array) -> list[tuple[TaskRef, int]]:
    """Return each chunk with the id of its first row."""
    return [(chunk, declared.first) for chunk, declared in chunks_of(array, "")]
