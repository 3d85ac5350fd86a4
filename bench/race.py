"""Runs cases on our engines and on the peers, checks the answers and prints the table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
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
# A peer runs only once if that takes this many times as long as the fastest peer so far, and over a
# least time. More runs could not make it the fastest.
HOPELESS, LEAST_HOPELESS_SECONDS = 2, 0.03


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], Task]  # called only if the case runs
    target: float | None = None  # over the fastest peer
    peer_targets: Mapping[str, float] = field(default_factory=dict)  # over one peer, by name
    question: str | None = "nearest"  # the libraries' method; None times the build alone
    check: checks.Check | None = None  # None is the usual check for the question
    peers: Sequence[type[Library]] | None = None  # None is all of the race's peers
    batch: int | None = None  # asks a built index this many queries a call; the build is not timed
    sampled: Sequence[Engine] = ()  # beside those of the race


class Result(NamedTuple):
    seconds: float
    answer: Any
    stride: int = 1  # above 1, only every stride-th query ran and the time is scaled up
    search: float = inf  # the part of the time that followed the build, if they are separate

    def __str__(self) -> str:
        return ("~" if self.stride > 1 else "") + duration(self.seconds)


class Outcome(NamedTuple):
    case: Case
    ours: Result
    theirs: Mapping[str, Result]

    @property
    def lead(self) -> float:
        return min(result.seconds for result in self.theirs.values()) / self.ours.seconds

    @property
    def search_lead(self) -> float:
        return min(result.search for result in self.theirs.values()) / self.ours.search


def measure(
    case: Case, task: Task, build: Callable[[Task], Library], hopeless: float = inf
) -> Result:
    def ask(index: Library, part: Task = task) -> Any:
        return getattr(index, case.question)(part) if case.question else ()

    if case.batch is None:
        timing = best_run(partial(build, task), ask, hopeless)
        return Result(timing.build + timing.search, timing.answer, search=timing.search)
    starts = range(0, len(task.askers), case.batch)
    parts = [replace(task, queries=task.askers[start : start + case.batch]) for start in starts]
    built = build(task)
    timing = best_run(lambda: built, lambda index: [ask(index, part) for part in parts], hopeless)
    answer = tuple(map(np.concatenate, zip(*timing.answer, strict=True)))
    return Result(timing.search, answer, search=timing.search)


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
    ours: type[Nearz] = Nearz

    def run(self, all_cases: Sequence[Case], settings: Settings, report: Report) -> list[Outcome]:
        """Returns the times of the cases in which some peer ran."""
        cases = [case for case in all_cases if settings.wants_case(case.name)]
        if not cases:
            return []
        peers, notes = self._available_peers(settings)
        if self.sampled or any(case.sampled for case in cases):
            notes += " A time marked ~ is scaled up from a sample of the queries."
        names = [*settings.pick_engines(self.engines), *(peer.name for peer in peers)]
        columns = {**dict.fromkeys(names, 9), "auto over fastest peer": 0, "Other ratios": 31}
        table = Table(self.title, notes, [case.name for case in cases], columns)
        reasons = set()
        outcomes = []
        for case in cases:
            try:
                task = case.make()
            except Unavailable as reason:
                table.row(case.name, ["skipped"])
                reasons.add(f"\nSkipped: {reason}.")
                continue
            ours = self.run_engines(case, task, settings, report)
            rivals = [peer for peer in peers if case.peers is None or peer in case.peers]
            theirs = self._run_peers(case, task, rivals, ours["auto"], settings, report)
            times = [str((ours | theirs).get(name, "")) for name in names]
            table.row(case.name, [*times, *self._ratios(case, ours, theirs, report)])
            if theirs:
                outcomes.append(Outcome(case, ours["auto"]._replace(answer=None), theirs))
        for text in reasons:
            print(text)
        return outcomes

    def run_engines(
        self, case: Case, task: Task, settings: Settings, report: Report
    ) -> dict[str, Result]:
        """Our side of one case. Only auto's answer is kept."""
        results: dict[str, Result] = {}
        for engine in settings.pick_engines(self.engines):
            build = partial(self.ours, threads=settings.threads, engine=engine)
            stride = int(len(task.askers) * task.points.size / SAMPLE_WORK)
            sampled = engine in (*self.sampled, *case.sampled)
            if sampled and case.question == "nearest" and case.batch is None and stride > 1:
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
    def _run_peers(
        case: Case,
        task: Task,
        peers: Sequence[type[Library]],
        auto: Result,
        settings: Settings,
        report: Report,
    ) -> dict[str, Result]:
        results: dict[str, Result] = {}
        for peer in peers:
            peer.prepare(task)
            fastest = min((result.seconds for result in results.values()), default=inf)
            hopeless = max(HOPELESS * fastest, LEAST_HOPELESS_SECONDS)
            result = measure(case, task, partial(peer, threads=settings.threads), hopeless)
            if case.question:
                check = case.check or checks.BY_QUESTION[case.question]
                if problem := check(task, auto.answer, result.answer, peer.slack(task)):
                    report.mismatches.append(f"{case.name}, nearz against {peer.name}: {problem}")
            search = result.search if peer.builds_first else inf
            results[peer.name] = result._replace(answer=None, search=search)
        return results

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
        return peers, f"Peers: {'; '.join(notes)}."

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
