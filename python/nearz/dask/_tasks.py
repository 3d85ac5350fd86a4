"""A task graph under construction."""

from collections.abc import Callable, Hashable, Sequence

from dask.task_spec import List, Task, TaskRef

from nearz.dask._batches import PackedBatch, take


def call(function: Callable[..., object], *arguments: object) -> Task:
    """The call runs inside the task that it is passed to."""
    return Task(None, function, *(List(*a) if isinstance(a, list) else a for a in arguments))


class Tasks:
    def __init__(self, token: str) -> None:
        self.token = token
        self.graph: dict[Hashable, Task] = {}

    def name(self, step: str) -> str:
        return f"nearz-{step}-{self.token}"

    def add(
        self, step: str, place: tuple[int, ...], function: Callable[..., object], *arguments: object
    ) -> TaskRef:
        return self.keep(step, place, call(function, *arguments))

    def keep(
        self, step: str, place: tuple[int, ...], task: Task, anywhere: bool = False
    ) -> TaskRef:
        """Make a call a task of its own.

        Dask runs a task where most of its input lies. When input comes from all sides, that piles
        the tasks on whichever worker is ahead. `anywhere` has them wait for a free worker instead,
        which also keeps workers from fetching much before they can use it.
        """
        return self._put((self.name(step), *place), task, anywhere)

    def part(self, whole: TaskRef, number: int) -> TaskRef:
        """Take one part. Dask never moves a task named "split-shuffle" away from its input."""
        key = (f"split-shuffle-{self.token}", len(self.graph))
        return self._put(key, call(_part, whole, number), False)

    def _put(self, key: Hashable, task: Task, anywhere: bool) -> TaskRef:
        self.graph[key] = Task(key, task.func, *task.args, _data_producer=anywhere)
        return TaskRef(key)


def _part(whole: Sequence[PackedBatch | None], number: int) -> PackedBatch | None:
    """Once the whole has been spilled, a view of one part would keep all of it in memory."""
    part = whole[number]
    return take(part, None) if part and part.moved else part
