"""A classifier or a regressor from a command's first file."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import nearz
from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import Source, build_index
from nearz.io.arrow import to_arrow, to_numpy
from nearz.io.errors import InputError
from nearz.io.points import Rows
from nearz.scaling import standardizer


@dataclass(frozen=True)
class Model:
    """Classes go by number: `classes` spells them."""

    predictor: "nearz.Classifier | nearz.Regressor"
    scale: Callable[[NDArray[Any]], NDArray[Any]]  # from a file's coordinates to the index's
    truth: NDArray[Any]  # for each point
    classes: pa.Array | None


def responses(source: Source, *, numeric: bool) -> tuple[NDArray[Any], pa.Array | None]:
    """Each point's target, or its class number and the classes in order."""
    rows, name = source.origin.rows, source.origin.heading.source
    if rows.labels is None:
        saved = isinstance(source.content, nearz.Index)
        raise UsageError(
            f"{name} was built without labels; give --label to nearz build"
            if saved
            else "name the column to predict with --label"
        )
    if not len(rows.numbers()):
        raise InputError(f"{name} has no rows to learn from")
    if not numeric:
        labels = labels_of(rows)
        classes = pc.unique(labels).sort()
        classes = classes.take(pc.sort_indices(_sort_keys(classes)))
        return to_numpy(pc.index_in(labels, classes), np.int32), classes
    if rows.targets is None:
        raise InputError(f"the labels in {name} are not numbers")
    return rows.targets[rows.numbers()], None


def labels_of(rows: Rows) -> pa.Array:
    """Each point's label."""
    assert rows.labels is not None
    return rows.labels if rows.kept is None else rows.labels.take(to_arrow(rows.kept))


def _sort_keys(classes: pa.Array) -> pa.Array:
    """Puts 10 after 9."""
    try:
        return classes.cast(pa.float64())
    except pa.ArrowInvalid:
        return classes


def fit(arguments: Namespace, console: Console, source: Source, *, numeric: bool) -> Model:
    """Indexes the points, standardized on request, with their labels."""
    truth, classes = responses(source, numeric=numeric)
    scale: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
    if arguments.standardize:
        if source.metric == "haversine":
            raise UsageError("--standardize does not go with latitude and longitude on the globe")
        if isinstance(source.content, nearz.Index):
            raise UsageError("--standardize needs the table, not an index that was built from it")
        scale = standardizer(source.content)
        source = replace(source, content=scale(source.content))
        console.note("each column is standardized to mean 0 and standard deviation 1")
    index = build_index(arguments, console, source)
    kind = nearz.Regressor if numeric else nearz.Classifier
    return Model(kind(index, truth, weights=arguments.weights), scale, truth, classes)


def score_each_k(arguments: Namespace, console: Console, model: Model) -> "nearz.ChosenK":
    """The leave-one-out scores up to --max-k."""
    with console.counting("choosing k") as progress:
        chosen = model.predictor.choose_k(arguments.max_k, progress=progress)
    console.note(f"k = {chosen.k} is the best of 1 to {len(chosen.scores)} by leave-one-out")
    if chosen.k == arguments.max_k:
        console.note("a larger k may be better still; see --max-k")
    return chosen


def settle_k(arguments: Namespace, console: Console, model: Model) -> int:
    """The k that the user gave, or left to be chosen."""
    if arguments.k == "auto":
        return score_each_k(arguments, console, model).k
    return int(arguments.k or DEFAULT_K)
