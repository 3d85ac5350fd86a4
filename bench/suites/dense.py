"""Tables and embeddings: 8 to 4,096 dimensions, against the peers that rank by dot products."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench import data, footprint
from bench.libraries.base import Library
from bench.libraries.trees import ScikitLearn
from bench.race import Case, Race
from bench.report import Report
from bench.settings import ENGINES, TREES, Settings
from bench.task import Array, Neighbors, Task

K = 10
GAUSSIAN_SIZES = {d: 100_000 for d in (8, 12, 16, 32, 64, 128)} | {
    768: 50_000,
    1536: 25_000,
    4096: 10_000,
}


class BlasPeer(Library):
    blas_owner: str  # the package whose bundled BLAS it calls

    @classmethod
    def version(cls) -> str:
        version = super().version()
        from threadpoolctl import threadpool_info

        cls.prepare(Task(np.zeros((1, 1), np.float32)))  # Loads its BLAS.
        loaded = [blas for blas in threadpool_info() if blas["user_api"] == "blas"]
        own = [blas for blas in loaded if f"{cls.blas_owner}.libs" in blas["filepath"]]
        kernels = (
            f"{blas['internal_api']} {blas['version']}, {blas.get('architecture', 'own')} kernels"
            for blas in own or loaded
        )
        return f"{version} ({' or '.join(kernels)})"

    @staticmethod
    def slack(task: Task) -> float:
        """|q|^2 + |x|^2 - 2 q.x rounds at the size of the norms, however near q is to x."""
        norms = sum(np.einsum("ij,ij->i", rows, rows).max() for rows in (task.points, task.askers))
        return float(4 * np.sqrt(task.points.shape[1]) * np.finfo(np.float32).eps * norms)


class Faiss(BlasPeer):
    """The flat index. It takes its thread count from OMP_NUM_THREADS."""

    name = "faiss"
    package = "faiss-cpu"
    blas_owner = "faiss_cpu"

    def __init__(self, task: Task, threads: int) -> None:
        import faiss

        self.index = faiss.IndexFlatL2(task.points.shape[1])
        self.index.add(task.points)

    def nearest(self, task: Task) -> Neighbors:
        squares, ids = self.index.search(task.askers, task.k + task.skip)
        return task.trim(np.sqrt(squares), ids)


class ScikitLearnBrute(BlasPeer, ScikitLearn):
    algorithm = "brute"
    blas_owner = "scipy"


def gaussian(count: int, dimensions: int, queries: int) -> Task:
    rows = np.random.default_rng(0).standard_normal((count + queries, dimensions), np.float32)
    return Task(rows[:count], rows[count:], K)


def uniform(count: int, dimensions: int, queries: int) -> Task:
    rows = data.uniform(count + queries, dimensions, np.float32)
    return Task(rows[:count], rows[count:], K)


def surface(count: int, dimensions: int, queries: int) -> Task:
    """A curved 3-D surface, on which a tree prunes well whatever the dimension around it."""
    random = np.random.default_rng(0)
    angles = random.random((count + queries, 3)) @ random.standard_normal((3, dimensions))
    rows = np.sin(angles).astype(np.float32)
    return Task(rows[:count], rows[count:], K)


def awkward(change: Callable[[Array], Array], count: int, queries: int) -> Task:
    rows = change(gaussian(count + queries, 64, 0).points).astype(np.float32)
    return Task(rows[:count], rows[count:], K)


# Ways in which real tables could defeat a quantiser.
AWKWARD: dict[str, Callable[[Array], Array]] = {
    "a few rows 10,000x larger": lambda x: x * np.where(np.arange(len(x)) % 997, 1, 1e4)[:, None],
    "columns 100,000x apart": lambda x: x * np.geomspace(1, 1e5, x.shape[1]),
    "offset by 1,000": lambda x: x + 1000,
    "each row 100 times": lambda x: x[np.arange(len(x)) % (len(x) // 100)],
}


def real(name: str) -> Array:
    """As float32, which is all that faiss takes."""
    return data.real(name).astype(np.float32)


def letter() -> Task:
    return Task(data.letter()[0].astype(np.float32), k=K)


def cases(settings: Settings) -> list[Case]:
    million, tenth, queries = (settings.size(count) for count in (1_000_000, 100_000, 2000))
    return [
        *(
            Case(
                f"Gaussian {count // 1000}k x {d}, 2,000 queries",
                partial(gaussian, settings.size(count), d, queries),
                4 if d <= 32 else 2 if d <= 1536 else None,
            )
            for d, count in GAUSSIAN_SIZES.items()
        ),
        Case("uniform 100k x 12, 2,000 queries", partial(uniform, tenth, 12, queries)),
        Case("3-D surface 100k x 16, 2,000 queries", partial(surface, tenth, 16, queries)),
        *(
            Case(f"100k x 64, {name}", partial(awkward, change, tenth, queries))
            for name, change in AWKWARD.items()
        ),
        Case("letter, graph", letter, 4),
        Case("optdigits, graph", lambda: Task(real("optdigits"), k=K), 3),
        Case("SIFT, 1,000 queries", lambda: Task(real("sift_base"), real("sift_query"), K), 3),
        *(
            Case(
                f"built 100k x {d}, 200 queries by {batch}",
                partial(gaussian, tenth, d, 200),
                batch=batch,
            )
            for d in (16, 128)
            for batch in (1, 10, 100)
        ),
        Case("built 1M x 128, 10 queries by 1", partial(gaussian, million, 128, 10), 2, batch=1),
    ]


def run(settings: Settings, report: Report) -> None:
    title = f"Many dimensions, float32, k={K}: build + search, or search alone on a built index"
    race = Race(title, (Faiss, ScikitLearnBrute), ENGINES, sampled=TREES, auto_limit=1.3)
    race.run(cases(settings), settings, report)
    shapes = [
        footprint.Shape(settings.size(100_000), dimensions, dtype, "auto")
        for dimensions in (16, 128, 768)
        for dtype in (np.float32, np.float64)
    ]
    footprint.run("Memory in many dimensions", shapes, footprint.Limit(1.6, 16), settings, report)
