"""What the commands share that write their input's rows back, with new columns."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.cli.console import Console
from nearz.cli.outputs import output_suffix
from nearz.io import annotated, annotated_clouds
from nearz.io.annotated import Copy, Piece
from nearz.io.arrow import to_arrow
from nearz.io.points import Rows
from nearz.io.writers import open_output

_CLOUDS = (".ply", ".las", ".laz")
_FORMATS: dict[str, Callable[[IO[bytes], Copy, Iterable[Piece]], None]] = {
    ".csv": annotated.write_csv,
    ".parquet": annotated.write_parquet,
    ".npz": annotated.write_npz,
    ".ply": annotated_clouds.write_ply,
    ".las": partial(annotated_clouds.write_las, compress=False),
    ".laz": partial(annotated_clouds.write_las, compress=True),
}


class Output:
    """An open output file."""

    def __init__(self, file: IO[bytes], suffix: str, console: Console, *, on_screen: bool) -> None:
        self._file, self._suffix, self._console = file, suffix, console
        self.on_screen = on_screen  # A progress bar would mix with the rows.
        # Clouds are large, and their viewers expect single precision in all but the coordinates.
        self.float_type = np.float32 if suffix in _CLOUDS else np.float64

    def write(self, copy: Copy, pieces: Iterable[Piece]) -> None:
        """Takes at least one piece."""
        if copy.renamed:
            self._console.note(
                f"the new columns are {', '.join(copy.result_names)}, since {copy.table.source} "
                "has some like them already; --replace drops the old ones"
            )
        with self._console.progress("writing", hidden=self.on_screen) as advance:

            def written(piece: Piece) -> None:
                if len(piece.rows):
                    advance((piece.rows[-1] + 1) / copy.table.rows)

            copy.written = written
            _FORMATS[self._suffix](self._file, copy, pieces)


@contextmanager
def open_copy(arguments: Namespace, console: Console) -> Iterator[Output]:
    """Call this first, so that a wrong path is reported before the work and not after it."""
    suffix = output_suffix(arguments, _FORMATS)
    path = arguments.output or "-"
    with open_output(path) as file:
        on_screen = path == "-" and sys.stdout.isatty()
        yield Output(file, suffix, console, on_screen=on_screen)


def by_row(values: NDArray[Any], rows: Rows) -> pa.Array:
    """A value for each point as one for each row of its file. Skipped rows and NaN become null."""
    known = values == values
    if rows.kept is not None:
        values, known = rows.spread(values), rows.spread(known)
    return to_arrow(values, known)
