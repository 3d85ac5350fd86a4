"""nearz.sklearn against scikit-learn: fit + predict, fit + search, and choosing k."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import nearz
import numpy as np

from bench import data
from bench.libraries.base import Library
from bench.libraries.ours import Nearz
from bench.race import Case, Race
from bench.report import Report
from bench.settings import Engine, Settings
from bench.task import Array, Task

K = 5
MOST_K = 50
FOLDS = 5
SEARCHES = (
    "kneighbors",
    "kneighbors_of_single_rows",
    "radius_neighbors",
    "kneighbors_graph",
    "radius_neighbors_graph",
    "kneighbors_transformer",
    "radius_neighbors_transformer",
)


@dataclass(frozen=True, kw_only=True)
class Labelled(Task):
    y: Array

    @property
    def estimator(self) -> str:
        return "KNeighborsRegressor" if self.y.dtype.kind == "f" else "KNeighborsClassifier"


class ScikitLearn(Library):
    """Every answer includes the fit."""

    name = "scikit-learn"
    module = "sklearn.neighbors"

    @classmethod
    def prepare(cls, task: Task) -> None:
        import_module("sklearn.model_selection")

    def _model(self, name: str, *arguments: Any, **options: Any) -> Any:
        make = getattr(import_module(self.module), name)
        return make(*arguments, **options, n_jobs=self.threads)

    def predict(self, task: Labelled) -> Any:
        return self._model(task.estimator, K).fit(task.points, task.y).predict(task.queries)

    def kneighbors(self, task: Task) -> Any:
        return self._model("NearestNeighbors").fit(task.points).kneighbors(task.queries, K)[0]

    def kneighbors_of_single_rows(self, task: Task) -> Any:
        """On one thread, since scikit-learn would start a pool for each call."""
        model = self._model("NearestNeighbors").set_params(n_jobs=1).fit(task.points)
        return [model.kneighbors(row[None], K)[0] for row in task.askers[:200]]

    def radius_neighbors(self, task: Task) -> Any:
        model = self._model("NearestNeighbors", radius=task.radius).fit(task.points)
        return model.radius_neighbors(task.queries)[0]

    def kneighbors_graph(self, task: Task) -> Any:
        return [self._model("kneighbors_graph", task.points, K, mode="distance").data]

    def radius_neighbors_graph(self, task: Task) -> Any:
        graph = self._model("radius_neighbors_graph", task.points, task.radius, mode="distance")
        return [graph.data]

    def kneighbors_transformer(self, task: Task) -> Any:
        return [self._model("KNeighborsTransformer", n_neighbors=K).fit_transform(task.points).data]

    def radius_neighbors_transformer(self, task: Task) -> Any:
        model = self._model("RadiusNeighborsTransformer", radius=task.radius)
        return [model.fit_transform(task.points).data]

    def choose(self, task: Labelled) -> Any:
        """Threads work on different fits, which is faster than sharing each."""
        from joblib import parallel_config
        from sklearn.model_selection import GridSearchCV

        model = self._model(task.estimator).set_params(n_jobs=1)
        grid = {"n_neighbors": range(1, MOST_K + 1)}
        with parallel_config("loky", inner_max_num_threads=1):
            search = GridSearchCV(model, grid, cv=FOLDS, n_jobs=self.threads)
            return search.fit(task.points, task.y).best_score_


class DropIn(ScikitLearn, Nearz):
    name = Nearz.name
    module = "nearz.sklearn"

    def __init__(self, task: Task, threads: int, engine: Engine = "auto") -> None:
        self.threads = threads

    def choose(self, task: Labelled) -> Any:
        return self._model(f"{task.estimator}CV", MOST_K).fit(task.points, task.y).best_score_


def same_predictions(task: Task, ours: Array, theirs: Array, slack: float) -> str | None:
    """Predictions may differ only where two points tie for the last place."""
    rows = np.flatnonzero(~np.isclose(ours, theirs) if ours.dtype.kind == "f" else ours != theirs)
    distances = nearz.Index(task.points).query(task.askers[rows], K + 1).distances
    wrong = np.count_nonzero(distances[:, -1] != distances[:, -2])
    return f"{wrong} predictions differ" if wrong else None


def same_distances(task: Task, ours: Any, theirs: Any, slack: float) -> str | None:
    """Each side is a sequence of arrays of distances, in any order."""
    a, b = (np.sort(np.concatenate(side), axis=None) for side in (ours, theirs))
    return None if a.shape == b.shape and np.allclose(a, b) else "the distances differ"


def similar_accuracy(task: Task, ours: float, theirs: float, slack: float) -> str | None:
    """Leave-one-out and five folds estimate nearly the same thing."""
    allowed = 0.02 + len(task.points) ** -0.5
    return None if abs(ours - theirs) < allowed else f"accuracy {ours:.3f} against {theirs:.3f}"


def generated(count: int, dimensions: int, classes: int | None) -> Labelled:
    points, queries = (data.uniform(count, dimensions, seed=seed) for seed in (0, 1))
    y = points[:, 0] / data.SIDE + np.random.default_rng(2).normal(0, 0.1, count)
    return Labelled(
        points, queries, y=y if classes is None else (y * classes).astype(int) % classes
    )


def cloud(count: int) -> Task:
    return replace(generated(count, 3, None), radius=data.radius_holding(10, count))


def split(rows: Array, labels: Array, training: int) -> Labelled:
    return Labelled(rows[:training], rows[training:], y=labels[:training])


def letter() -> Labelled:
    return split(*data.letter(), 16_000)


def optdigits() -> Labelled:
    return split(data.real("optdigits").astype(float), data.real("optdigits_labels"), 3823)


def run(settings: Settings, report: Report) -> None:
    try:
        import_module(DropIn.module)  # off the clock
    except ModuleNotFoundError as reason:
        print(f"\nSkipped: {reason}.")
        return
    race = partial(Race, peers=(ScikitLearn,), engines=(), ours=DropIn)
    predict = partial(Case, question="predict", check=same_predictions)
    choose = partial(Case, target=50, question="choose", check=similar_accuracy)
    count = settings.size(100_000)
    predictions = [
        *(
            predict(f"100k {d}-D, 100k queries, {kind}", partial(generated, count, d, classes), 10)
            for d, kind, classes in ((2, "classify", 10), (3, "regress", None), (6, "classify", 10))
        ),
        predict("letter, classify", letter, 3),
        predict("optdigits, classify", optdigits, 3),
    ]
    race(f"Fit + predict, k={K}").run(predictions, settings, report)
    searches = [
        Case(f"{size}: {name}", partial(cloud, points), question=name, check=same_distances)
        for size, points in {"30": 30, "2k": 2000, "100k": count}.items()
        for name in SEARCHES
    ]
    # Threads only slow scikit-learn down on the small cases.
    title = f"Fit + search in 3-D, for k={K} or about 10 neighbours"
    race(f"{title}, on one thread").run(
        searches[: -len(SEARCHES)], replace(settings, threads=1), report
    )
    race(title).run(searches[-len(SEARCHES) :], settings, report)
    choices = [
        choose("10k 4-D, choose k", partial(generated, settings.size(10_000), 4, 10)),
        choose("optdigits, choose k", optdigits),
    ]
    race(f"Choosing k from 1 to {MOST_K}, against a {FOLDS}-fold GridSearchCV").run(
        choices, settings, report
    )
