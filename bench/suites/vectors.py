"""Real embeddings and descriptors, against faiss's flat index on the same instruction set.

Set NEARZ_ISA to avx2 or avxvnni to hold both libraries to 256-bit vectors.
"""

from dataclasses import replace
from functools import partial

import nearz
import numpy as np

from bench import data
from bench.race import Case, Race
from bench.report import Report
from bench.settings import Settings
from bench.suites.dense import Faiss, K
from bench.task import Array, Neighbors, Task

QUERIES = 2000
METRICS = ("euclidean", "cosine", "inner_product")
# Leads for the queries and for the graph.
TARGETS = {"avx512": (3.0, 6.0), "avxvnni": (3.0, 5.0), "avx2": (2.2, 3.5)}


class FaissByMetric(Faiss):
    """Cosine is the inner product of unit rows, and a mask is an index of the shown rows.

    A graph keeps the extra column for self, which by inner product may be anywhere in its row.
    """

    def __init__(self, task: Task, threads: int) -> None:
        import faiss

        self.shown = None if task.mask is None else np.flatnonzero(task.mask)
        self.rows = self.prepared(
            task, task.points if task.mask is None else task.points[task.mask]
        )
        flat = faiss.IndexFlatL2 if task.metric == "euclidean" else faiss.IndexFlatIP
        self.index = flat(task.points.shape[1])
        self.index.add(self.rows)

    @staticmethod
    def prepared(task: Task, rows: Array) -> Array:
        import faiss

        rows = rows.astype(np.float32, copy=task.metric == "cosine")
        if task.metric == "cosine":
            faiss.normalize_L2(rows)
        return rows

    def nearest(self, task: Task) -> Neighbors:
        queries = self.rows if task.queries is None else self.prepared(task, task.queries)
        scores, ids = self.index.search(queries, task.k + task.skip)
        return scores, ids if self.shown is None else self.shown[ids]

    @staticmethod
    def slack(task: Task) -> float:
        rows = FaissByMetric.prepared(task, task.points)
        return Faiss.slack(Task(rows))


def same_scores(task: Task, ours: Neighbors, theirs: Neighbors, slack: float) -> str | None:
    """Faiss breaks ties as it likes, so the two are compared by the value at each rank."""
    scores, ids = theirs
    if task.skip:
        others = np.argsort(ids == np.arange(len(ids))[:, None], axis=1, kind="stable")
        scores = np.take_along_axis(scores, others[:, : task.k], axis=1)
    distances = ours[0]
    expected = {"euclidean": distances**2, "cosine": 1 - distances}.get(task.metric, -distances)
    wrong = ~(np.abs(scores - expected) <= slack)
    return f"row {np.argwhere(wrong)[0, 0]} has other distances" if wrong.any() else None


def minilm() -> Array:
    """The file is float16, so its rows are made unit vectors again to fill all of float32."""
    rows = data.real("minilm_docstrings").astype(np.float32)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


SETS = {
    "MiniLM 12,000 x 384": minilm,
    "SIFT 10,000 x 128": lambda: np.r_[data.real("sift_base"), data.real("sift_query")],
    "optdigits 5,620 x 64": partial(data.real, "optdigits"),
}


def make_task(name: str, metric: str, dtype: str, queries: int) -> Task:
    """The queries are drawn from the set and taken out of it. Without any, it is a graph."""
    rows = np.random.default_rng(0).permutation(SETS[name]()).astype(dtype)
    return Task(rows[queries:], rows[:queries] if queries else None, K, metric=metric)


def masked(share: float) -> Task:
    random = np.random.default_rng(0)
    rows = random.standard_normal((20_000 + QUERIES, 384), np.float32)
    return Task(rows[QUERIES:], rows[:QUERIES], K, mask=random.random(20_000) < share)


def cases() -> list[Case]:
    for_queries, for_graph = TARGETS.get(nearz.instruction_set() or "", (None, None))
    questions = [("2,000 queries", QUERIES, for_queries), ("graph", 0, for_graph)]
    text, sift, _ = SETS
    found = [
        Case(f"{name}, {metric}, {what}", partial(make_task, name, metric, "f4", count), target)
        for what, count, target in questions
        for name in SETS
        for metric in METRICS
    ]
    found += [
        Case(f"{name} as {dtype}, {what}", partial(make_task, name, "euclidean", dtype, count))
        for name, dtype in ((text, "float16"), (sift, "uint8"))
        for what, count, _ in questions
    ]
    few = partial(make_task, text, "cosine", "f4", 200)
    found += [Case(f"built {text}, cosine, 200 by {n}", few, batch=n) for n in (1, 10, 100)]
    name = "built Gaussian 20,000 x 384, 1% shown, 2,000 queries"
    found.append(Case(name, partial(masked, 0.01), 1, batch=QUERIES))
    return [replace(case, check=same_scores) for case in found]


def run(settings: Settings, report: Report) -> None:
    title = f"Vectors, k={K}: build + search, or search alone on a built index"
    Race(title, (FaissByMetric,), ()).run(cases(), settings, report)
