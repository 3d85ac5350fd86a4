"""Runs cases on our engines and on the peers, checks the answers and prints the table."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench import checks
from bench.libraries.base import Library
from bench.libraries.ours import Nearz
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Engine, Settings
from bench.task import Task
from bench.timing import best_run

# Queries x points x dimensions that a sampled engine is given: a fraction of a second's work.
SAMPLE_WORK = 2e9


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], Task]  # called only if the case runs
    target: float | None = None  # over the fastest peer
    peer_targets: Mapping[str, float] = field(default_factory=dict)  # over one peer, by name
    question: str | None = "nearest"  # the libraries' method; None times the build alone
    check: Callable[[Task, Any, Any, float], str | None] = checks.same_neighbors
    peers: Sequence[type[Library]] | None = None  # None is all of the race's peers
    batch: int | None = None  # asks a built index this many queries a call; the build is not timed


class Result(NamedTuple):
    seconds: float
    answer: Any
    stride: int = 1  # above 1, only every stride-th query ran and the time is scaled up

    def __str__(self) -> str:
        return ("~" if self.stride > 1 else "") + duration(self.seconds)


def measure(case: Case, task: Task, build: Callable[[Task], Library]) -> Result:
    def ask(index: Library, part: Task = task) -> Any:
        return getattr(index, case.question)(part) if case.question else ()

    if case.batch is None:
        timing = best_run(partial(build, task), ask)
        return Result(timing.build + timing.search, timing.answer)
    starts = range(0, len(task.askers), case.batch)
    parts = [replace(task, queries=task.askers[start : start + case.batch]) for start in starts]
    built = build(task)
    timing = best_run(lambda: built, lambda index: [ask(index, part) for part in parts])
    return Result(timing.search, tuple(map(np.concatenate, zip(*timing.answer, strict=True))))


def measure_sample(task: Task, build: Callable[[Task], Library], stride: int) -> Result:
    """A k-NN task on every stride-th query, with the search time scaled up to all of them."""
    queries = task.askers[::stride].copy()
    sample = replace(task, queries=queries, k=task.k + task.skip)
    timing = best_run(partial(build, sample), lambda index: index.nearest(sample))
    seconds = timing.build + timing.search * len(task.askers) / len(queries)
    return Result(seconds, task.trim(*timing.answer), stride)


def differs_from_auto(auto: Result, forced: Result) -> str | None:
    if forced.stride == 1:
        return checks.same_bits(auto.answer, forced.answer)
    # A sample of a graph is asked as plain queries, which may order a point and its twins apart.
    return checks.same_bits((auto.answer[0][:: forced.stride],), forced.answer[:1])


@dataclass(frozen=True)
class Race:
    title: str
    peers: Sequence[type[Library]]
    engines: Sequence[Engine]  # forced, beside auto
    sampled: Sequence[Engine] = ()  # too slow on this data for all the queries of a large case
    auto_limit: float | None = None  # of auto's time over the best forced engine's
    mean_target: float | None = None  # for the geometric mean of the cases that have a target
    ours: type[Nearz] = Nearz

    def run(self, all_cases: Sequence[Case], settings: Settings, report: Report) -> None:
        cases = [case for case in all_cases if settings.wants_case(case.name)]
        if not cases:
            return
        peers, notes = self._available_peers(settings)
        names = [*settings.pick_engines(self.engines), *(peer.name for peer in peers)]
        columns = {**dict.fromkeys(names, 9), "auto over fastest peer": 0, "Other ratios": 31}
        table = Table(self.title, notes, [case.name for case in cases], columns)
        reasons = set()
        ratios = []
        for case in cases:
            try:
                task = case.make()
            except Unavailable as reason:
                table.row(case.name, ["skipped"])
                reasons.add(f"\nSkipped: {reason}.")
                continue
            ours = self.run_engines(case, task, settings, report)
            theirs = {
                peer.name: self._run_peer(case, task, peer, ours["auto"], settings, report)
                for peer in peers
                if case.peers is None or peer in case.peers
            }
            times = [str((ours | theirs).get(name, "")) for name in names]
            table.row(case.name, [*times, *self._ratios(case, ours, theirs, report)])
            if theirs and case.target:
                ratios.append(min(r.seconds for r in theirs.values()) / ours["auto"].seconds)
        if self.mean_target and ratios:
            mean = report.at_least(statistics.geometric_mean(ratios), self.mean_target)
            print(f"\nGeometric mean of the cases with a target: {mean}.")
        for text in reasons:
            print(text)

    def run_engines(
        self, case: Case, task: Task, settings: Settings, report: Report
    ) -> dict[str, Result]:
        """Our side of one case. Only auto's answer is kept."""
        results: dict[str, Result] = {}
        for engine in settings.pick_engines(self.engines):
            build = partial(self.ours, threads=settings.threads, engine=engine)
            stride = int(len(task.askers) * task.points.size / SAMPLE_WORK)
            if engine in self.sampled and case.question and case.batch is None and stride > 1:
                result = measure_sample(task, build, stride)
            else:
                result = measure(case, task, build)
            if engine != "auto":
                if problem := differs_from_auto(results["auto"], result):
                    report.mismatches.append(f"{case.name}, auto against {engine}: {problem}")
                result = result._replace(answer=None)
            results[engine] = result
        return results

    @staticmethod
    def _run_peer(
        case: Case,
        task: Task,
        peer: type[Library],
        auto: Result,
        settings: Settings,
        report: Report,
    ) -> Result:
        peer.prepare(task)
        result = measure(case, task, partial(peer, threads=settings.threads))
        if case.question and (
            problem := case.check(task, auto.answer, result.answer, peer.slack(task))
        ):
            report.mismatches.append(f"{case.name}, nearz against {peer.name}: {problem}")
        return result._replace(answer=None)

    def _available_peers(self, settings: Settings) -> tuple[list[type[Library]], str]:
        peers, notes = [], []
        for peer in self.peers:
            if not settings.wants_peer(peer.name):
                notes.append(f"{peer.name} not chosen")
                continue
            try:
                notes.append(f"{peer.name} {peer.version()}")
                peers.append(peer)
            except Unavailable as reason:
                notes.append(f"{peer.name} skipped ({reason})")
        legend = " A time marked ~ is scaled up from a sample of the queries." * bool(self.sampled)
        return peers, f"Peers: {'; '.join(notes)}.{legend}"

    def _ratios(
        self, case: Case, ours: dict[str, Result], theirs: dict[str, Result], report: Report
    ) -> list[str]:
        auto = ours["auto"].seconds
        over = {name: result.seconds / auto for name, result in theirs.items()}
        others = [
            f"{name} {report.at_least(over[name], target)}"
            for name, target in case.peer_targets.items()
            if name in over
        ]
        forced = [result.seconds for engine, result in ours.items() if engine != "auto"]
        if self.auto_limit and forced:
            others.append(f"best engine {report.at_most(auto / min(forced), self.auto_limit)}")
        return [report.at_least(min(over.values()), case.target) if over else "", ", ".join(others)]
