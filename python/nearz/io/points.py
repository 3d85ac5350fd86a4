"""The points of a table: its coordinate columns, with every value checked."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.io.columns import Choice, Selection, select
from nearz.io.formats import open_table
from nearz.io.table import InputError, Table, TextOptions


class BadRowError(InputError):
    """One row is at fault, so that leaving it out would be a remedy."""


@dataclass(frozen=True)
class Points:
    """The usable rows of a table."""

    coordinates: NDArray[Any]
    total: int  # rows in the file, the skipped ones included
    rows: NDArray[np.intp] | None  # the file's row for each point; None if none was skipped
    names: pa.Array | None  # one for each row of the file


def extract(
    table: Table, selection: Selection, *, on_sphere: bool = False, skip_invalid: bool = False
) -> Points:
    """Reads the selected columns. A bad row raises, or is left out with a note in the table."""
    values = table.values(selection.coordinates)
    names = None if selection.id is None else table.text(selection.id).combine_chunks()
    usable = np.isfinite(values)
    if on_sphere:
        usable[:, 0] &= (values[:, 0] >= -90) & (values[:, 0] <= 90)
    if usable.all():
        return Points(values, table.rows, None, names)

    row, axis = divmod(int(usable.argmin()), values.shape[1])
    column = selection.coordinates[axis]
    if np.isfinite(values[row, axis]):
        fault = f"{table.cell(row, column)} is not a latitude, which lies between -90 and 90"
    else:
        fault = table.fault(row, column)
    if not skip_invalid:
        raise BadRowError(fault)
    rows = np.flatnonzero(usable.all(axis=1))
    if not len(rows):
        raise InputError(f"{fault}, and no other row is usable either")
    table.notes.append(f"skipped {table.rows - len(rows):,} invalid row(s); the first: {fault}")
    return Points(values[rows], table.rows, rows, names)


def read_points(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str | int] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    encoding: str = "utf-8",
) -> NDArray[Any]:
    """Reads a text table or a .npy file as an (n, d) array of points.

    Text gives float64, and .npy keeps its type. The coordinates are chosen as on the command line:
    latitude and longitude (in that order), else x, y and z, else every column of numbers that is
    not named like an id or a label. `columns` chooses them by name or by position from 1. The
    other arguments are the command line's options of the same names.

    Raises ValueError, naming the line and the cause, for a bad cell or an ambiguous file.
    """
    table = open_table(path, TextOptions(delimiter, decimal, header, skip_rows, encoding))
    wishes = [columns] if isinstance(columns, str) else [str(column) for column in columns]
    return extract(table, select(table, Choice(wishes))).coordinates
