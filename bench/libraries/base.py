"""What the benchmark needs of a library."""

from importlib import metadata
from typing import ClassVar

from bench.report import Unavailable
from bench.task import Neighbors, Task


class Library:
    """Constructing one builds its index. Each question is a method that takes the task.

    Adapters import their package only when used, so that a missing peer is merely skipped.
    """

    name: ClassVar[str]
    package: ClassVar[str] = ""  # on PyPI, where that differs from the name
    builds_first: ClassVar[bool] = True  # False if each search builds its own index

    def __init__(self, task: Task, threads: int) -> None:
        self.threads = threads

    @classmethod
    def version(cls) -> str:
        """Raises Unavailable if the library cannot run here."""
        try:
            return metadata.version(cls.package or cls.name)
        except metadata.PackageNotFoundError:
            raise Unavailable("not installed; see bench/requirements.txt") from None

    @classmethod
    def prepare(cls, task: Task) -> None:
        """Does the one-off work, such as importing or compiling, that must stay off the clock."""
        cls(Task(task.points[:64], metric=task.metric), threads=1)

    @staticmethod
    def slack(task: Task) -> float:
        """The library's known error in a squared distance, beyond rounding."""
        return 0.0

    def nearest(self, task: Task) -> Neighbors:
        raise NotImplementedError


def leaf_size(task: Task) -> int:
    """pykdtree, scipy and scikit-learn were within a few percent of their best at these sizes."""
    return 32 if task.points.shape[1] <= 3 else 16
