"""nearz, called as a user would."""

from typing import Any

import nearz

from bench.libraries.base import Library
from bench.settings import Engine
from bench.task import Array, Neighbors, Task


class Nearz(Library):
    name = "nearz"

    def __init__(self, task: Task, threads: int, engine: Engine = "auto") -> None:
        super().__init__(task, threads)
        space: dict[str, Any] = {}
        if task.metric != "euclidean" or task.box is not None:
            space = {"metric": task.metric, "box": task.box}
        self.index = nearz.Index(task.points, engine=engine, threads=threads, **space)

    def nearest(self, task: Task) -> Neighbors:
        if task.queries is None:
            return self.index.graph(task.k, include_self=task.include_self, threads=self.threads)
        return self.index.query(task.queries, task.k, mask=task.mask)

    def within(self, task: Task) -> tuple[Any, ...]:
        return self.index.within(task.askers, task.radius)

    def count(self, task: Task) -> tuple[Array, ...]:
        return (self.index.count(task.askers, task.radius),)

    def pairs(self, task: Task) -> tuple[Any, ...]:
        return self.index.pairs(task.radius)
