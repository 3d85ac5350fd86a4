"""The points of a table: its coordinate columns, with every value checked."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io.arrow import is_empty
from nearz.io.columns import Choice, select
from nearz.io.errors import InputError
from nearz.io.evidence import Selection
from nearz.io.formats import open_table
from nearz.io.labels import tidy_labels, without_missing
from nearz.io.numbers import MISSING, NUMBER
from nearz.io.table import Kind, Table, TextOptions

# Past this share of bad rows, the columns or the layout are the likelier fault.
_FEW_ROWS = 0.1


class BadRowError(InputError):
    """A few rows are at fault and the columns are sure, so leaving them out is a remedy."""


@dataclass(frozen=True)
class Rows:
    """How points relate to the rows of their file. The arrays have a value for each such row."""

    total: int  # rows in the file, the skipped ones included
    kept: NDArray[np.intp] | None = None  # the row of each point; None if none was skipped
    names: pa.Array | None = None
    labels: pa.Array | None = None  # as text, which is empty where a label is missing
    targets: NDArray[Any] | None = None  # the labels as numbers

    def numbers(self) -> NDArray[np.intp]:
        """The row of each point."""
        return np.arange(self.total) if self.kept is None else self.kept

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each point as one for each row, with 0 for those that were skipped."""
        if self.kept is None:
            return values
        everywhere = np.zeros(self.total, values.dtype)
        everywhere[self.kept] = values
        return everywhere


@dataclass(frozen=True)
class Points:
    """The usable rows of a table."""

    coordinates: NDArray[Any]
    rows: Rows


def extract(
    table: Table,
    selection: Selection,
    *,
    metric: str = "euclidean",
    skip_invalid: bool = False,
    numeric_label: bool | None = False,
    label_needed: bool = True,
    values: NDArray[Any] | None = None,
) -> Points:
    """Reads the selected columns. A bad row raises, or is left out with a note in the table.

    With `numeric_label` None, labels are classes that are read as numbers too, if they all are.
    `values` stand in for the cells of the columns, where those had to be prepared.
    """
    columns = list(selection.coordinates)
    values = table.values(columns) if values is None else values
    rows = Rows(table.rows, names=_text(table, selection.id))
    usable = np.isfinite(values)
    if metric == "haversine":
        usable &= (values >= (-90, -360)) & (values <= (90, 360))
    elif metric == "cosine":
        usable[:, 0] &= values.any(axis=1)
    if selection.label is not None:
        cells = table.text(selection.label)
        labels = without_missing(cells).combine_chunks() if numeric_label else tidy_labels(cells)
        missing = is_empty(labels)
        targets = table.values([selection.label])[:, 0] if numeric_label else None
        fine = ~missing if targets is None else np.isfinite(targets)
        if numeric_label is None and table.kind(selection.label).numeric:
            with suppress(InputError):  # Classes such as 1,234 need no one reading.
                targets = table.values([selection.label])[:, 0]
                targets = targets if np.isfinite(targets[fine]).all() else None
        rows = replace(rows, labels=labels, targets=targets)
        usable = np.column_stack([usable, fine if label_needed else fine | missing])
        columns.append(selection.label)
    if table.withheld is None and usable.all():
        return Points(values, rows)

    bad = ~usable.all(axis=1)
    absent = np.zeros(table.rows, np.bool_)
    if table.withheld is not None:
        absent = table.withheld
        table.notes.append(f"skipped {absent.sum():,} row(s) that the file marks as withheld")
    elif table.has_placeholders:
        absent = np.isnan(values).any(axis=1)
        table.notes.append(f"skipped {absent.sum():,} row(s) of NaN, where the scan saw nothing")
    kept, faulty = np.flatnonzero(~bad & ~absent), np.flatnonzero(bad & ~absent)
    if len(faulty):
        row = int(faulty[0])
        axis = int(usable[row].argmin())
        if axis < values.shape[1]:
            fault = _fault(table, row, columns[axis], values[row], axis, metric)
        elif numeric_label:
            fault = table.fault(row, columns[axis])
        else:
            fault = f"{table.cell(row, columns[axis])} is not a label"
        if not skip_invalid and axis == values.shape[1]:
            if numeric_label and table.kind(columns[axis]) is Kind.TEXT:
                raise InputError(f"{fault}; to predict classes, use nearz classify")
            if missing[row] and len(kept):
                raise BadRowError(fault)  # However many rows have no label, the column is right.
        if not skip_invalid:
            # The columns are in doubt only where a guess chose them and the row has other numbers.
            doubted = (
                selection.guessed and axis < values.shape[1] and np.isfinite(values[row]).any()
            )
            raise _with_remedy(table, fault, row, columns[axis], len(faulty), doubted=bool(doubted))
        if not len(kept):
            raise InputError(f"{fault}, and no other row is usable either")
        table.notes.append(f"skipped {len(faulty):,} invalid row(s); the first: {fault}")
    return Points(values[kept], replace(rows, kept=kept))


def _fault(table: Table, row: int, column: int, point: NDArray[Any], axis: int, metric: str) -> str:
    """What is wrong with a point's coordinate."""
    if metric == "cosine" and not point.any():
        return f"{table.place(row)} is all zeros, and so has no direction for cosine"
    if not np.isfinite(point[axis]):
        return table.fault(row, column)
    name, limit = (("latitude", 90), ("longitude", 360))[axis]
    return f"{table.cell(row, column)} is not a {name}, which lies between -{limit} and {limit}"


def _with_remedy(
    table: Table, fault: str, row: int, column: int, bad_rows: int, *, doubted: bool
) -> InputError:
    """The error for a bad cell. Skipping rows is suggested only where that is the right remedy."""
    cell = table.shown(row, column)[1:-1]
    unread = fault.startswith(table.cell(row, column)) and np.isnan(table.values([column])[row, 0])
    if unread and re.fullmatch(NUMBER, cell) and not re.fullmatch(r"(?i)[-+]?(\d+|inf.*)", cell):
        # A cell like (3.5) or 2 km has a value that the user wants.
        return InputError(fault if "--decimal" in fault else f"{fault}; write it as a plain number")
    is_word = re.search(r"[^\W\d]", cell) and not re.fullmatch(MISSING, cell)
    if doubted and is_word and table.kind(column) is Kind.WHOLE:
        return table.refusal(
            f"{fault}; if the column is an id use --id {table.title(column)}, "
            "or list the coordinates with --columns"
        )
    if bad_rows > max(2, _FEW_ROWS * table.rows) or bad_rows == table.rows:
        return table.refusal(
            f"{fault}; {bad_rows:,} of {table.rows:,} rows are bad, so check the choice of "
            "columns, and change it with --columns"
        )
    return BadRowError(fault)


def _text(table: Table, column: int | None) -> pa.Array | None:
    return None if column is None else table.text(column).combine_chunks()


def read_points(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str | int] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    header_rows: int | None = None,
    quotes: bool | None = None,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
) -> NDArray[Any]:
    """Reads any file that the command line does as an (n, d) array of points.

    Text and LAS give float64, and float32 files stay float32. The coordinates are chosen as on the
    command line: by what the file declares, else by well-known names, else every column of numbers
    that is not an id or a label. Latitude comes before longitude. `columns` chooses them by name or
    by position from 1. The other arguments are the command line's options of the same names. An
    organised PCD scan keeps its rows of NaN, and so its grid, unless `skip_invalid` is set.

    Raises ValueError, naming the line and the cause, for a bad cell or an ambiguous file, and
    ImportError, naming the extra to install, if the format's library is missing.
    """
    options = TextOptions(delimiter, decimal, header, skip_rows, encoding, header_rows, quotes)
    table = open_table(path, options)
    wishes = [columns] if isinstance(columns, str) else [str(column) for column in columns]
    selection = select(table, Choice(wishes, metric="euclidean"))
    if table.has_placeholders and not skip_invalid:
        return table.values(selection.coordinates)
    return extract(table, selection, skip_invalid=skip_invalid).coordinates
