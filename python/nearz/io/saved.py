"""What an index file keeps of the table that it was built from, in the index's metadata.

That is an Arrow stream with a column for each array of `Rows`, and the rest as JSON in its schema.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

import nearz
from nearz._inputs import Progress
from nearz.io.arrow import to_arrow, to_numpy, to_table
from nearz.io.errors import InputError, blaming
from nearz.io.evidence import Selection
from nearz.io.points import Rows
from nearz.io.table import Heading

_MARK = b"nearz table 1\n\0\0"  # Arrow wants its stream at a multiple of 8.


@dataclass(frozen=True)
class Origin:
    """The file that points came from, and the columns that were used."""

    heading: Heading
    selection: Selection
    rows: Rows

    @property
    def titles(self) -> list[str]:
        """A name for each coordinate."""
        return [self.heading.title(column) for column in self.selection.coordinates]


def save_index(index: "nearz.Index", origin: Origin, path: str, progress: Progress) -> None:
    """Writes the index, with what later commands need to know of its table."""
    rows = origin.rows
    columns = {"names": rows.names, "labels": rows.labels}
    if rows.targets is not None:
        columns["targets"] = to_arrow(rows.targets)
    if rows.kept is not None:
        columns["kept"] = to_arrow(np.bincount(rows.kept, minlength=rows.total).astype(np.uint8))
    facts = {
        "width": origin.heading.width,
        "names": list(origin.heading.names),
        "selection": asdict(origin.selection),
        "total": rows.total,
    }
    table = to_table({name: each for name, each in columns.items() if each is not None})
    table = table.replace_schema_metadata({"facts": json.dumps(facts, default=list)})
    sink = pa.BufferOutputStream()
    sink.write(_MARK)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    index.save(path, metadata=sink.getvalue().to_pybytes(), progress=progress)


def load_index(path: str, **options: Any) -> tuple["nearz.Index", Origin]:
    """Reads an index. One that was saved from Python has no names, and its ids are its rows."""
    index = nearz.load(path, **options)
    metadata = index.metadata
    if not metadata.startswith(_MARK):
        geographic = index.metric == "haversine"
        heading = Heading(path, index.dims, ("latitude", "longitude") if geographic else ())
        selection = Selection(range(index.dims), geographic=geographic)
        return index, Origin(heading, selection, Rows(index.id_count))

    with blaming(path, "index"):
        table = pa.ipc.open_stream(pa.py_buffer(metadata)[len(_MARK) :]).read_all()
        table.validate(full=True)
        facts = json.loads(table.schema.metadata[b"facts"])
        arrays = {name: table[name].combine_chunks() for name in table.column_names}
        if "kept" in arrays:
            arrays["kept"] = np.flatnonzero(to_numpy(arrays["kept"], np.uint8))
        if "targets" in arrays:
            arrays["targets"] = to_numpy(arrays["targets"], np.float64)
        rows = Rows(facts["total"], **arrays)
        heading = Heading(path, facts["width"], facts["names"])
        selection = Selection(**facts["selection"])
    if index.id_count != (rows.total if rows.kept is None else len(rows.kept)):
        raise InputError(
            f"{path} has points that its table had not; build it again, or save it without metadata"
        )
    return index, Origin(heading, selection, rows)
