"""Scores and tables as lines of text for a person."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import NDArray

from nearz.scaling import unit_of

_MOST_CLASSES = 30  # in a confusion table
_WIDEST = 100  # characters, beyond which its columns go by number
_MISTAKES = 20


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table whose first column is flush left, and the others flush right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return gap + cell if column else cell + gap

    return ["  ".join(starmap(padded, enumerate(row))) for row in rows]


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two places."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def regression(actual: NDArray[Any], predicted: NDArray[Any], learnt: NDArray[Any]) -> list[str]:
    """The errors, beside those of always guessing the mean of the targets that were `learnt`."""
    mean = (learnt / unit_of(learnt)).mean() * unit_of(learnt)
    (error, r2), naive = _errors(actual, predicted), _errors(actual, np.array([mean]))
    if r2 is None:
        scores = "R^2 undefined, as the values are all equal", f"RMSE {naive[0]}"
    else:
        scores = f"R^2 {r2}", f"RMSE {naive[0]} and R^2 {naive[1]}"
    baseline = f"baseline: {scores[1]} by always guessing the mean, {mean:.6g}"
    return [f"rows {len(actual):,}", f"RMSE {error}", scores[0], baseline]


def _errors(actual: NDArray[Any], predicted: NDArray[Any]) -> tuple[str, str | None]:
    """RMSE, and R^2 if it is defined."""
    unit = float(max(unit_of(actual), unit_of(predicted)))
    actual, predicted = (values.astype(np.float64) / unit for values in (actual, predicted))
    error, r2 = float(np.mean((predicted - actual) ** 2)), None
    if actual.min() < actual.max():
        with np.errstate(divide="ignore", over="ignore"):  # Predictions may dwarf the values.
            r2 = f"{1 - error / actual.var():z.4f}"
    return f"{error**0.5 * unit:.6g}", r2


def classification(
    actual: NDArray[Any], predicted: NDArray[Any], learnt: NDArray[Any], classes: list[str]
) -> list[str]:
    """Accuracy, that of the commonest class `learnt`, and the confusions; from class numbers."""
    names = [name if name.isprintable() else repr(name)[1:-1] for name in classes]
    right, commonest = np.count_nonzero(actual == predicted), np.bincount(learnt).argmax()
    lines = [
        f"accuracy {right / len(actual):.4f} ({right:,} of {len(actual):,})",
        f"baseline: {np.mean(actual == commonest):.4f} by always guessing the commonest class, "
        f"{names[commonest]}",
        "",
    ]
    count = len(names)
    cells = actual.astype(np.int64) * count + predicted
    if count > _MOST_CLASSES:
        mistakes, times = np.unique(cells[actual != predicted], return_counts=True)
        worst = np.argsort(-times, kind="stable")[:_MISTAKES]
        rows = [
            [names[mistakes[i] // count], names[mistakes[i] % count], f"{times[i]:,}"]
            for i in worst
        ]
        title = f"The commonest confusions among {count:,} classes:"
        return [*lines, title, *aligned([["actual", "predicted", "rows"], *rows])]

    table = np.bincount(cells, minlength=count * count).reshape(count, count).tolist()
    heads = names
    if sum(len(name) + 2 for name in names) > _WIDEST:
        heads = [f"[{number}]" for number in range(1, count + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [[name, *map(str, row)] for name, row in zip(names, table, strict=True)]
    return [*lines, *aligned([["actual \\ predicted", *heads], *rows])]
