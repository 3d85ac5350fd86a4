"""The points of a table: its coordinate columns, with every value checked."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io.arrow import is_empty, to_strings
from nearz.io.columns import Choice, Selection, select
from nearz.io.formats import open_table
from nearz.io.table import InputError, Table, TextOptions

# Narrower than for numbers: "None", "NA" and "-" may well be classes.
_NO_LABEL = r"^(?:\?|(?i:nan|#?n/a)|NULL)$"
_UNSEEN = re.compile("[\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}]")


class BadRowError(InputError):
    """One row is at fault, so that leaving it out would be a remedy."""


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


@dataclass(frozen=True)
class Points:
    """The usable rows of a table."""

    coordinates: NDArray[Any]
    rows: Rows


def extract(
    table: Table,
    selection: Selection,
    *,
    on_sphere: bool = False,
    skip_invalid: bool = False,
    numeric_label: bool = False,
    label_needed: bool = True,
) -> Points:
    """Reads the selected columns. A bad row raises, or is left out with a note in the table."""
    columns = list(selection.coordinates)
    values = table.values(columns)
    rows = Rows(table.rows, names=_text(table, selection.id))
    usable = np.isfinite(values)
    if on_sphere:
        usable[:, 0] &= (values[:, 0] >= -90) & (values[:, 0] <= 90)
    if selection.label is not None:
        labels = _labels(table.text(selection.label), tidy=not numeric_label)
        missing = is_empty(labels)
        targets = table.values([selection.label])[:, 0] if numeric_label else None
        fine = ~missing if targets is None else np.isfinite(targets)
        rows = replace(rows, labels=labels, targets=targets)
        usable = np.column_stack([usable, fine if label_needed else fine | missing])
        columns.append(selection.label)
    if usable.all():
        return Points(values, rows)

    kept = np.flatnonzero(usable.all(axis=1))
    if table.has_placeholders:
        empty = np.isnan(values).any(axis=1)
        usable[empty] = True
        table.notes.append(f"skipped {empty.sum():,} row(s) of NaN, where the scan saw nothing")
    if not usable.all():
        row, axis = divmod(int(usable.argmin()), len(columns))
        cell = table.cell(row, columns[axis])
        if axis == values.shape[1] and not numeric_label:
            fault = f"{cell} is not a label"
        elif axis < values.shape[1] and np.isfinite(values[row, axis]):
            fault = f"{cell} is not a latitude, which lies between -90 and 90"
        else:
            fault = table.fault(row, columns[axis])
        if not skip_invalid:
            raise BadRowError(fault)
        if not len(kept):
            raise InputError(f"{fault}, and no other row is usable either")
        count = np.count_nonzero(~usable.all(axis=1))
        table.notes.append(f"skipped {count:,} invalid row(s); the first: {fault}")
    return Points(values[kept], replace(rows, kept=kept))


def _labels(cells: pa.ChunkedArray, *, tidy: bool) -> pa.Array:
    """Empties missing labels. `tidy` keeps differences that nobody sees from splitting a class."""
    if not tidy:
        return pc.replace_substring_regex(cells, _NO_LABEL, "").combine_chunks()
    coded = cells.combine_chunks().dictionary_encode()
    spellings = (unicodedata.normalize("NFC", x) for x in coded.dictionary.to_pylist())
    tidied = to_strings([" ".join(_UNSEEN.sub("", spelling).split()) for spelling in spellings])
    return pc.replace_substring_regex(tidied, _NO_LABEL, "").take(coded.indices)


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
    encoding: str = "utf-8",
    skip_invalid: bool = False,
) -> NDArray[Any]:
    """Reads any file that the command line does as an (n, d) array of points.

    Text and LAS give float64, and float32 files stay float32. The coordinates are chosen as on the
    command line: latitude and longitude (in that order), else x, y and z, else every column of
    numbers that is not named like an id or a label. `columns` chooses them by name or by position
    from 1. The other arguments are the command line's options of the same names. An organised PCD
    scan keeps its rows of NaN, and so its grid, unless `skip_invalid` is set.

    Raises ValueError, naming the line and the cause, for a bad cell or an ambiguous file, and
    ImportError, naming the extra to install, if the format's library is missing.
    """
    table = open_table(path, TextOptions(delimiter, decimal, header, skip_rows, encoding))
    wishes = [columns] if isinstance(columns, str) else [str(column) for column in columns]
    selection = select(table, Choice(wishes))
    if table.has_placeholders and not skip_invalid:
        return table.values(selection.coordinates)
    return extract(table, selection, skip_invalid=skip_invalid).coordinates
