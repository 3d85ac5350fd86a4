"""Best-of-several timing of a build and a search."""

import time
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple, TypeVar

Built = TypeVar("Built")


class Timing(NamedTuple):
    build: float
    search: float
    answer: Any


def wait_until_idle() -> None:
    """OpenMP and BLAS workers spin after their job, and would take cores from the next library."""
    nap = 0.01
    for _ in range(200):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return


def enough(totals: list[float]) -> bool:
    """One run of over a second, two of over a fifth, else three, and more for the shortest."""
    best = min(totals)
    needed = 1 if best > 1 else 2 if best > 0.2 else 3
    return len(totals) >= needed and (sum(totals) > 0.05 or len(totals) >= 100)


def best_run(
    build: Callable[[], Built], search: Callable[[Built], Any], hopeless: float = inf
) -> Timing:
    """The two times of the run with the least total, and the last answer.

    A run that takes longer than `hopeless` is not repeated.
    """
    wait_until_idle()
    runs: list[tuple[float, float]] = []
    while True:
        start = time.perf_counter()
        index = build()
        built = time.perf_counter()
        answer = search(index)
        runs.append((built - start, time.perf_counter() - built))
        totals = [sum(run) for run in runs]
        if min(totals) > hopeless or enough(totals):
            return Timing(*min(runs, key=sum), answer)
        del index, answer  # Freed off the clock, and before the next run allocates.
