"""Each method of nearz.scipy against scipy's, with the same arguments."""

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import nearz.scipy
import numpy as np

from bench import data
from bench.data import SIDE
from bench.libraries.trees import Scipy
from bench.report import Report, Table, Unavailable, duration
from bench.settings import Settings
from bench.task import Array
from bench.timing import best_run


@dataclass(frozen=True)
class Scene:
    """Two trees of one library, each of `count` uniform points in 3-D."""

    tree: Any
    other: Any
    weights: tuple[Array, Array]

    def radius(self, neighbors: float) -> float:
        return data.radius_holding(neighbors, self.tree.n)


Call = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    name: str
    count: int
    bind: Callable[[Scene, int], Call]  # takes the number of workers
    target: float = 3  # 1 where Python's own objects or the call itself are most of the time
    threaded: bool = False  # in scipy
    box: float | None = None


def build(scene: Scene, workers: int) -> Call:
    kind, points = type(scene.tree), scene.tree.data
    options = {"workers": workers} if kind is nearz.scipy.cKDTree else {}
    return lambda: kind(points, **options).n


def query(rows: int | slice, k: Any, p: float = 2) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, workers: int) -> Call:
        tree, x = scene.tree, scene.other.data[rows]
        tree.query(x[:1] if x.ndim > 1 else x, p=p)  # We index for a new p at its first use.
        return lambda: tree.query(x, k, p=p, workers=workers)

    return bind


def ball(rows: int | slice, neighbors: int, length: bool = False) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, workers: int) -> Call:
        tree, x, r = scene.tree, scene.other.data[rows], scene.radius(neighbors)
        return lambda: tree.query_ball_point(x, r, workers=workers, return_length=length)

    return bind


def ball_tree(neighbors: float) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, _workers: int) -> Call:
        r = scene.radius(neighbors)
        return lambda: scene.tree.query_ball_tree(scene.other, r)

    return bind


def pairs(neighbors: float, output: str) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, _workers: int) -> Call:
        r = scene.radius(neighbors)
        return lambda: scene.tree.query_pairs(r, output_type=output)

    return bind


def counts(neighbors: float, bins: int = 1, weighted: bool = False) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, _workers: int) -> Call:
        r = scene.radius(neighbors) * np.linspace(1, 0, bins, endpoint=False)[::-1]
        options = {"weights": scene.weights if weighted else None, "cumulative": bins == 1}
        return lambda: scene.tree.count_neighbors(scene.other, r, **options)

    return bind


def matrix(
    neighbors: float, output: str, others: int | None = None
) -> Callable[[Scene, int], Call]:
    def bind(scene: Scene, _workers: int) -> Call:
        r = scene.radius(neighbors)
        other = scene.other if others is None else type(scene.other)(scene.other.data[:others])
        return lambda: scene.tree.sparse_distance_matrix(other, r, output_type=output)

    return bind


def cases(settings: Settings) -> Iterator[Case]:
    every = slice(None)
    for size, count in {"20": 20, "2k": 2000, "50k": settings.size(50_000)}.items():
        tiny = count < 100
        fast, near = (1, 2) if tiny else (3, 10)

        def case(name: str, *rest: Any, size: str = size, count: int = count, **more: Any) -> Case:
            return Case(f"{size}: {name}", count, *rest, **more)

        yield case("build", build, fast)
        yield case("query, one point", query(0, 1), 1)
        yield case("query, one point, k=8", query(0, 8), 1)
        yield case("query k=1", query(every, 1), fast, threaded=not tiny)
        yield case("query k=8", query(every, 8), fast, threaded=not tiny)
        yield case("query k=[2, 8]", query(every, [2, 8]), fast, threaded=not tiny)
        yield case("query_ball_point, one point", ball(0, near), 1)
        yield case("query_ball_point, one point, length", ball(0, near, True), 1)
        yield case("query_ball_point", ball(every, near), 1, threaded=not tiny)
        yield case("query_ball_point, length", ball(every, near, True), fast, threaded=not tiny)
        yield case("query_ball_tree", ball_tree(near), 1)
        yield case("query_pairs, set", pairs(near, "set"), 1)
        yield case("query_pairs, ndarray", pairs(near, "ndarray"), fast)
        yield case("count_neighbors", counts(near), fast)
        yield case("count_neighbors, weights", counts(near, weighted=True), fast)
        for output, target in {"dok_matrix": 1, "dict": 1, "coo_matrix": fast}.items():
            yield case(f"sparse_distance_matrix, {output}", matrix(near, output), target)
        yield case("sparse_distance_matrix, ndarray", matrix(near, "ndarray"), fast)

    large, medium = settings.size(50_000), settings.size(4000)
    yield Case("50k: query k=8, p=1", large, query(every, 8, 1), threaded=True)
    yield Case("50k: query k=8, p=3", large, query(every, 8, 3), threaded=True)
    yield Case("50k: query k=8, periodic", large, query(every, 8), threaded=True, box=SIDE)
    yield Case("50k: query_pairs, ndarray, periodic", large, pairs(10, "ndarray"), box=SIDE)
    yield Case("50k: query_pairs, ndarray, 0.1 inside", large, pairs(0.1, "ndarray"))
    yield Case("50k: count_neighbors, 0.1 inside", large, counts(0.1))
    yield Case("50k: sparse_distance_matrix, 100 others", large, matrix(10, "ndarray", 100))
    wide: dict[str, tuple[Any, ...]] = {
        "query_ball_point, one point": (ball(0, 200), 1),
        "query_ball_point": (ball(every, 200), 1, True),
        "query_ball_point, length": (ball(every, 200, True), 3, True),
        "query_ball_tree": (ball_tree(200), 1),
        "query_pairs, ndarray": (pairs(200, "ndarray"),),
        "sparse_distance_matrix, coo_matrix": (matrix(200, "coo_matrix"),),
    }
    for name, rest in wide.items():
        yield Case(f"4k: {name}, 200 inside", medium, *rest)
    for bins in (1, 20):
        for weighted in (False, True):
            name = f"4k: count_neighbors{', weights' * weighted}, {bins} r, half inside"
            yield Case(name, medium, counts(medium / 2, bins, weighted))
    yield Case("4k: count_neighbors, 20 r, periodic", medium, counts(500, 20), box=SIDE)


@cache
def scene(kind: type, count: int, box: float | None, **options: int) -> Scene:
    trees = (kind(data.uniform(count, 3, seed=seed), boxsize=box, **options) for seed in (0, 1))
    first, second = np.random.default_rng(2).random((2, count))
    return Scene(next(trees), next(trees), (first, second))


def time_call(call: Call) -> tuple[float, Any]:
    """Short calls are timed in runs. The collection that new objects bring on is on the clock."""

    def repeated(times: int) -> Any:
        for _ in range(times):
            answer = call()
        gc.collect(0)
        return answer

    _, seconds, answer = best_run(lambda: 1, repeated)
    if (times := int(1e-3 / seconds)) > 1:
        seconds = best_run(lambda: times, repeated).search / times
    return seconds, answer


def columns_of(answer: Any) -> list[Array]:
    """Any answer as flat arrays, in an order that does not depend on the library."""
    if isinstance(answer, tuple):
        return [np.ravel(part) for part in answer]
    if hasattr(answer, "tocoo"):
        answer = answer.tocoo()
        table = np.column_stack([answer.row, answer.col, answer.data])
    elif isinstance(answer, dict):
        table = np.column_stack([list(answer), list(answer.values())])
    elif isinstance(answer, set) or getattr(answer, "ndim", 0) == 2:
        table = np.array(list(answer) if isinstance(answer, set) else answer)
    elif np.isscalar(answer) or np.isscalar(answer[0]):
        if not getattr(getattr(answer, "dtype", None), "names", None):
            return [np.ravel(sorted(answer) if isinstance(answer, list) else answer)]
        table = np.column_stack([answer[field] for field in "ijv"])
    else:
        return [np.array([len(row) for row in answer]), np.concatenate(answer)]
    return list(table[np.argsort(table[:, 0] * 2**26 + table[:, 1])].T)


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list) and ours == theirs:
        return True
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=0)
        for a, b in zip(columns_of(ours), columns_of(theirs), strict=True)
    )


def run(settings: Settings, report: Report) -> None:
    chosen = [case for case in cases(settings) if settings.wants_case(case.name)]
    if not chosen or not settings.wants_peer(Scipy.name):
        return
    try:
        version = Scipy.version()
    except Unavailable as reason:
        print(f"\nThe scipy drop-in is skipped: scipy is {reason}.")
        return
    from scipy.spatial import cKDTree

    note = (
        f"cKDTree of scipy {version}, on built trees of so many uniform points in 3-D. Radii hold "
        "about 10 points (2 of 20) unless said. Where scipy has one thread, so has nearz."
    )
    columns = {"threads": 0, "nearz": 9, "scipy": 9, "nearz over scipy": 18}
    table = Table("The scipy drop-in", note, [case.name for case in chosen], columns)
    for case in chosen:
        workers = settings.threads if case.threaded else 1
        ours, our_answer = time_call(
            case.bind(scene(nearz.scipy.cKDTree, case.count, case.box, workers=workers), workers)
        )
        theirs, answer = time_call(case.bind(scene(cKDTree, case.count, case.box), workers))
        if not agree(our_answer, answer):
            report.mismatches.append(f"{case.name}: nearz and scipy differ")
        del our_answer, answer
        ratio = report.at_least(theirs / ours, case.target)
        table.row(case.name, [str(workers), duration(ours), duration(theirs), ratio])
