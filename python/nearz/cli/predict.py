"""`nearz classify` and `nearz regress`."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.cli import reports
from nearz.cli.console import Console
from nearz.cli.inputs import read_queries, read_source
from nearz.cli.model import Model, fit, labels_of, settle_k
from nearz.cli.outputs import output_suffix
from nearz.io.arrow import is_empty, to_arrow, to_numpy, to_table
from nearz.io.errors import InputError
from nearz.io.points import Rows
from nearz.io.writers import TABLE_FORMATS, open_output


def classify(arguments: Namespace) -> None:
    """Predicts labels by the neighbours' vote."""
    _run(arguments, numeric=False)


def regress(arguments: Namespace) -> None:
    """Predicts numbers by the neighbours' mean."""
    _run(arguments, numeric=True)


def _run(arguments: Namespace, *, numeric: bool) -> None:
    output = arguments.output
    write = TABLE_FORMATS[".csv" if output is None else output_suffix(arguments, TABLE_FORMATS)]
    console = Console(quiet=arguments.quiet)
    with nullcontext() if output is None else open_output(output) as file:
        source = read_source(arguments, console, numeric_label=numeric)
        test = None
        if arguments.queries is not None:
            test = read_queries(arguments, console, source, numeric_label=numeric)
        model = fit(arguments, console, source, numeric=numeric)
        if test is None and len(model.truth) < 2:
            raise InputError(f"{source.origin.heading.source} has one row, and no other to ask")
        k = settle_k(arguments, console, model)
        queries = None if test is None else model.scale(test.coordinates)
        with console.counting("predicting") as progress:
            predicted = model.predictor.predict(queries, k, progress=progress)
        rows = source.origin.rows if test is None else test.rows
        report = _report(console, model, rows, predicted)
        if file is not None or not report:  # With nothing to score, predictions are the result.
            write(file or sys.stdout.buffer, _predictions(model, rows, predicted))
    if report:
        how = "leave-one-out" if test is None else "on the test file"
        text = "\n".join([f"k = {k}, {how}", *report])
        if output != "-":
            print(text, flush=True)
        elif not arguments.quiet:
            print(text, file=sys.stderr)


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
        return reports.regression(rows.targets[rows.numbers()][known], predicted[known])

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
    return reports.classification(actual, predicted[known], classes)


def _spelling(label: str) -> str | float:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return label.casefold()


def _predictions(model: Model, rows: Rows, predicted: NDArray[Any]) -> pa.Table:
    numbers = to_arrow(rows.numbers())
    columns = {"query": numbers, "prediction": to_arrow(predicted)}
    if model.classes is not None:
        columns["prediction"] = model.classes.take(columns["prediction"])
    if model.classes is None and rows.targets is not None:
        columns["actual"] = to_arrow(rows.targets).take(numbers)
    elif rows.labels is not None:
        columns["actual"] = rows.labels.take(numbers)
    if rows.names is not None:
        columns["query_id"] = rows.names.take(numbers)
    return to_table(columns)
