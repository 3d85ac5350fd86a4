"""A classifier or a regressor from a command's first file."""

from argparse import Namespace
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
from nearz.io.formats import is_saved_index
from nearz.io.points import Rows
from nearz.scaling import Standardizer, looks_measured, unit_of

# Up to this many rows, each is left out in turn to choose the scaling. That takes quadratic time
# in many dimensions, so from a larger table a sample is left out.
_MOST_ROWS_LEFT_OUT, _SAMPLE_ROWS = 10_000, 2_000


@dataclass(frozen=True)
class Model:
    """Classes go by number: `classes` spells them."""

    predictor: "nearz.Classifier | nearz.Regressor"
    truth: NDArray[Any]  # for each point
    classes: pa.Array | None


def require_label(arguments: Namespace) -> None:
    """Without a label, any complaint about the columns would be beside the point."""
    saved = arguments.points.lower().endswith(".nearz") or is_saved_index(arguments.points)
    if arguments.label is None and not saved:
        raise UsageError("name the column to predict with --label")


def responses(source: Source, *, numeric: bool) -> tuple[NDArray[Any], pa.Array | None]:
    """Each point's target, or its class number and the classes in order."""
    rows, name = source.origin.rows, source.origin.heading.source
    if rows.labels is None:
        raise UsageError(f"{name} was built without labels; give --label to nearz build")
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


def is_continuous(rows: Rows) -> bool:
    """Whether the labels are measurements, and not numbers that name classes."""
    return rows.targets is not None and looks_measured(rows.targets[rows.numbers()])


def with_scaling(
    arguments: Namespace, console: Console, source: Source, *, numeric: bool
) -> Source:
    """The source with its numbers standardized, if the user says so or it predicts better."""
    preparation, points, wish = source.origin.preparation, source.content, arguments.standardize
    if isinstance(points, nearz.Index):
        if wish not in (None, bool(preparation and preparation.scale)):
            raise UsageError(
                f"--{'' if wish else 'no-'}standardize needs the table, not an index that was "
                "built from it; give it to nearz build"
            )
        return source
    if preparation is None and wish:
        raise UsageError("--standardize does not go with positions on the globe, or with --box")
    count = len(preparation.medians) if preparation else 0
    if preparation is None or wish is False or not count or not len(points):
        return source
    preparation = replace(preparation, scale=Standardizer.of(points[:, :count]))
    origin = replace(source.origin, preparation=preparation)
    scaled = replace(source, origin=origin, content=preparation.scaled(points))
    if wish:
        console.note("numbers are standardized to mean 0 and standard deviation 1")
        return scaled
    # The scale of a lone column changes no neighbours, and a row of zeros has no direction.
    if points.shape[1] == 1 or len(points) < 3:
        return source
    if source.metric == "cosine" and not scaled.coordinates().any(axis=1).all():
        return source
    before, after = (_score(arguments, console, x, numeric=numeric) for x in (source, scaled))
    better = after < before if numeric else after > before
    how = "leave-one-out" if len(points) <= _MOST_ROWS_LEFT_OUT else "held-out"
    console.note(
        f"numbers are {'standardized' if better else 'not scaled'}: {how} "
        f"{'RMSE' if numeric else 'accuracy'} is {after:.4g} standardized, {before:.4g} as they are"
    )
    return scaled if better else source


def _score(arguments: Namespace, console: Console, source: Source, *, numeric: bool) -> float:
    """The accuracy or the RMSE that the points give on their own rows."""
    model = fit(arguments, console.without_notes(), source, numeric=numeric)
    predictor, truth, unit = model.predictor, model.truth, 1.0
    if numeric:  # Squared errors must stay in range.
        unit = float(unit_of(truth))
        truth = truth / unit
        predictor = nearz.Regressor(predictor.index, truth, weights=arguments.weights)
    k = arguments.k if isinstance(arguments.k, int) else DEFAULT_K
    with console.counting("choosing the scaling") as progress:
        if len(truth) > _MOST_ROWS_LEFT_OUT:
            rows = np.random.default_rng(0).choice(len(truth), _SAMPLE_ROWS, replace=False)
            mask = np.bincount(rows, minlength=len(truth)) == 0
            queries, truth = source.coordinates()[rows], truth[rows]
            predicted = predictor.predict(queries, k, mask=mask, progress=progress)
        else:
            if arguments.k == "auto":
                k = predictor.choose_k(arguments.max_k, progress=progress).k
            predicted = predictor.predict(None, k, progress=progress)
    if numeric:
        return float(np.mean((predicted - truth) ** 2) ** 0.5 * unit)
    return float(np.mean(predicted == truth))


def fit(arguments: Namespace, console: Console, source: Source, *, numeric: bool) -> Model:
    """Indexes the points with their labels."""
    truth, classes = responses(source, numeric=numeric)
    index = build_index(arguments, console, source)
    kind = nearz.Regressor if numeric else nearz.Classifier
    return Model(kind(index, truth, weights=arguments.weights), truth, classes)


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
