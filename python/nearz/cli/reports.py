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


def regression(actual: NDArray[Any], predicted: NDArray[Any]) -> list[str]:
    unit = float(max(unit_of(actual), unit_of(predicted)))
    actual, predicted = (values.astype(np.float64) / unit for values in (actual, predicted))
    error = float(np.mean((predicted - actual) ** 2))
    r2 = "undefined, as the values are all equal"
    if actual.min() < actual.max():
        with np.errstate(divide="ignore", over="ignore"):  # Predictions may dwarf the values.
            r2 = f"{1 - error / actual.var():.4f}"
    return [f"rows {len(actual):,}", f"RMSE {error**0.5 * unit:.6g}", f"R^2 {r2}"]


def classification(actual: NDArray[Any], predicted: NDArray[Any], classes: list[str]) -> list[str]:
    """Accuracy and the confusion table, from class numbers."""
    right = np.count_nonzero(actual == predicted)
    lines = [f"accuracy {right / len(actual):.4f} ({right:,} of {len(actual):,})", ""]
    names = [name if name.isprintable() else repr(name)[1:-1] for name in classes]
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
