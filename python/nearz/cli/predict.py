"""`nearz classify` and `nearz regress`."""

import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import nearz
from nearz.cli import reports
from nearz.cli.annotate import Output, by_row, open_copy
from nearz.cli.console import Console
from nearz.cli.inputs import Source, read_queries, read_source
from nearz.cli.model import (
    Model,
    fit,
    is_continuous,
    labels_of,
    require_label,
    settle_k,
    with_scaling,
)
from nearz.cli.search import batch_progress, neighbors_of
from nearz.io.annotated import Copy, Piece
from nearz.io.arrow import is_empty, to_arrow, to_numpy
from nearz.io.errors import InputError
from nearz.io.points import Rows
from nearz.io.table import Table


def classify(arguments: Namespace) -> None:
    """Predicts labels by the neighbours' vote."""
    _run(arguments, numeric=False)


def regress(arguments: Namespace) -> None:
    """Predicts numbers by the neighbours' mean."""
    _run(arguments, numeric=True)


def _run(arguments: Namespace, *, numeric: bool) -> None:
    require_label(arguments)
    console = Console(quiet=arguments.quiet)
    with open_copy(arguments, console) as output:
        source = read_source(arguments, console, numeric_label=numeric or None, features=True)
        if not (numeric or arguments.classes):
            _check_classes(console, source)
        source = with_scaling(arguments, console, source, numeric=numeric)
        test = None
        if arguments.queries is not None:
            test = read_queries(arguments, console, source, numeric_label=numeric)
        model = fit(arguments, console, source, numeric=numeric)
        if test is None and len(model.truth) < 2:
            raise InputError(f"{source.origin.heading.source} has one row, and no other to ask")
        k = settle_k(arguments, console, model)
        queries = None if test is None else test.coordinates()
        with console.counting("predicting") as progress:
            predicted = model.predictor.predict(queries, k, progress=progress)
        rows = (test or source).origin.rows
        report = _report(console, model, rows, predicted)
        if arguments.output or not report:  # With nothing to score, predictions are the result.
            columns = _predictions(model, rows, predicted)
            if not numeric:
                columns["confidence"] = by_row(_shares(console, model, queries, k, predicted), rows)
            _write(output, columns, rows, test)
    if report:
        how = "leave-one-out" if test is None else "on the test file"
        text = "\n".join([f"k = {k}, {how}", *report])
        if arguments.output != "-":
            print(text, flush=True)
        elif not arguments.quiet:
            print(text, file=sys.stderr)


def _check_classes(console: Console, source: Source) -> None:
    origin = source.origin
    if origin.selection.label is not None and is_continuous(origin.rows):
        message = (
            f"{origin.heading.source}: {origin.heading.title(origin.selection.label)} looks like "
            "a quantity, which nearz regress predicts; if its numbers are classes, give --classes"
        )
        if not isinstance(source.content, nearz.Index):
            raise InputError(message)
        console.note(message)  # A saved index goes on predicting as it always has.


def _report(console: Console, model: Model, rows: Rows, predicted: NDArray[Any]) -> list[str]:
    """How well the rows that have a label were predicted; nothing if none has."""
    if rows.labels is None:
        return []
    labels = labels_of(rows)
    known = ~is_empty(labels)
    if not known.any():
        return []
    if not known.all():
        console.note(f"{np.sum(~known):,} row(s) without a label are predicted but not scored")
    if model.classes is None:
        assert rows.targets is not None
        return reports.regression(
            rows.targets[rows.numbers()][known], predicted[known], model.truth
        )

    # The test file may have classes of its own, or write 1 as 1.0.
    classes = model.classes.to_pylist()
    found = labels.take(to_arrow(np.flatnonzero(known))).dictionary_encode()
    numbers = {_spelling(name): number for number, name in enumerate(classes)}
    numbers |= {name: number for number, name in enumerate(classes)}
    translation = []
    for name in found.dictionary.to_pylist():
        translation.append(numbers.get(name, numbers.get(_spelling(name), len(classes))))
        if translation[-1] == len(classes):
            classes.append(name)
    if unseen := classes[len(model.classes) :]:
        console.note(f"{len(unseen)} label(s) are not among those learnt, such as {unseen[0]!r}")
    if len({_spelling(name) for name in classes}) < len(classes):
        console.note("labels that differ only in letter case or decimals count as different")
    actual = np.take(translation, to_numpy(found.indices, np.int32))
    return reports.classification(actual, predicted[known], model.truth, classes)


def _spelling(label: str) -> str | float:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return label.casefold()


def _shares(
    console: Console, model: Model, queries: NDArray[Any] | None, k: int, winners: NDArray[Any]
) -> NDArray[np.float64]:
    """Each winner's share of the vote. `probabilities` would take memory for every class."""
    index, shares = model.predictor.index, np.empty(len(winners))
    with console.progress("weighing the votes") as advance:
        searched = batch_progress(advance, len(winners))
        for block in neighbors_of(index, queries, min(k, len(index)), None, searched):
            part, distances = slice(block.rows.start, block.rows.stop), block.distances
            weights = (distances < np.inf).astype(np.float64)
            if model.predictor.weights == "distance":  # Exact matches take all the weight.
                np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
            agree = model.truth.take(block.ids, mode="clip") == winners[part, None]
            shares[part] = (weights * agree).sum(axis=1) / weights.sum(axis=1)
    return shares


def _predictions(model: Model, rows: Rows, predicted: NDArray[Any]) -> dict[str, pa.Array]:
    """Columns with a value for each row of the file."""
    columns = {"query": to_arrow(np.arange(rows.total)), "prediction": by_row(predicted, rows)}
    if model.classes is not None:
        columns["prediction"] = model.classes.take(columns["prediction"])
    if model.classes is None and rows.targets is not None:
        columns["actual"] = by_row(rows.targets, replace(rows, kept=None))
    elif rows.labels is not None:
        columns["actual"] = rows.labels
    if rows.names is not None:
        columns["query_id"] = rows.names
    return columns


def _write(output: Output, columns: dict[str, pa.Array], rows: Rows, test: Source | None) -> None:
    """All of TEST's rows with their cells, or else just the rows of TRAIN that were predicted."""
    if test is not None and test.table is not None:
        copy = Copy(test.table, test.axes, list(columns), results_first=True)
        piece = Piece(range(rows.total), list(columns.values()))
    else:
        nothing = Table("TRAIN", rows.total, 0, (), lambda column: None)
        copy, numbers = Copy(nothing, (), list(columns), results_first=True), rows.numbers()
        piece = Piece(numbers, [each.take(to_arrow(numbers)) for each in columns.values()])
    output.write(copy, [piece])
