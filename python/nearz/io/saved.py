"""What an index file keeps of the table that it was built from, in the index's metadata.

That is an Arrow stream with a column for each array of `Rows`, and the rest as JSON in its schema.
A second stream may follow, with the table's own columns.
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
from nearz.io.features import Preparation
from nearz.io.points import Rows
from nearz.io.table import Heading, Table

_MARK = b"nearz table 1\n\0\0"  # Arrow wants its stream at a multiple of 8.


@dataclass(frozen=True)
class Origin:
    """The file that points came from, and the columns that were used."""

    heading: Heading
    selection: Selection
    rows: Rows
    preparation: Preparation | None = None  # if the columns are features for prediction

    @property
    def titles(self) -> list[str]:
        """A name for each coordinate."""
        titles = [self.heading.title(column) for column in self.selection.coordinates]
        return self.preparation.titles(titles) if self.preparation else titles


def save_index(
    index: "nearz.Index", origin: Origin, path: str, progress: Progress, whole: Table | None
) -> None:
    """Writes the index, with what later commands need to know of its table, or all of it."""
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
        "preparation": origin.preparation and asdict(origin.preparation),
        "decimal": whole and whole.decimal,
    }
    table = to_table({name: each for name, each in columns.items() if each is not None})
    table = table.replace_schema_metadata({"facts": json.dumps(facts, default=list)})
    sink = pa.BufferOutputStream()
    sink.write(_MARK)
    for each in [table] if whole is None else [table, _cells(whole)]:
        with pa.ipc.new_stream(sink, each.schema) as writer:
            writer.write_table(each)
    index.save(path, metadata=sink.getvalue().to_pybytes(), progress=progress)


def _cells(table: Table) -> pa.Table:
    columns = [table.verbatim(column) for column in table.own_columns]
    if table.schema is not None:
        return pa.Table.from_arrays(columns, schema=table.schema)
    return pa.Table.from_arrays(columns, [str(column) for column in table.own_columns])


def load_index(path: str, **options: Any) -> tuple["nearz.Index", Origin, Table | None]:
    """Reads an index, and its table if that was saved whole.

    One that was saved from Python has no names, and its ids are its rows.
    """
    index = nearz.load(path, **options)
    metadata = index.metadata
    if not metadata.startswith(_MARK):
        geographic = index.metric == "haversine"
        heading = Heading(path, index.dims, ("latitude", "longitude") if geographic else ())
        selection = Selection(range(index.dims), geographic=geographic)
        return index, Origin(heading, selection, Rows(index.id_count)), None

    with blaming(path, "index"):
        streams = pa.BufferReader(pa.py_buffer(metadata)[len(_MARK) :])
        table = _next_table(streams)
        facts = json.loads(table.schema.metadata[b"facts"])
        arrays = {name: table[name].combine_chunks() for name in table.column_names}
        if "kept" in arrays:
            arrays["kept"] = np.flatnonzero(to_numpy(arrays["kept"], np.uint8))
        if "targets" in arrays:
            arrays["targets"] = to_numpy(arrays["targets"], np.float64)
        rows = Rows(facts["total"], **arrays)
        heading = Heading(path, facts["width"], facts["names"])
        selection = Selection(**facts["selection"])
        prepared = facts.get("preparation")
        preparation = Preparation.from_dict(prepared) if prepared else None
        whole = None
        if streams.tell() < streams.size():
            cells = _next_table(streams)
            whole = Table(path, rows.total, cells.num_columns, heading.names, cells.column)
            whole.decimal, whole.schema = facts["decimal"], cells.schema
    if index.id_count != (rows.total if rows.kept is None else len(rows.kept)):
        raise InputError(
            f"{path} has points that its table had not; build it again, or save it without metadata"
        )
    return index, Origin(heading, selection, rows, preparation), whole


def _next_table(streams: pa.BufferReader) -> pa.Table:
    table = pa.ipc.open_stream(streams).read_all()
    table.validate(full=True)
    return table


def remains(index: "nearz.Index", origin: Origin) -> Table:
    """A table of what an index knows of its rows: their ids, labels and coordinates."""
    rows, selection, heading = origin.rows, origin.selection, origin.heading
    found = {selection.id: rows.names, selection.label: rows.labels}
    preparation = origin.preparation
    # Scaled or coded numbers are not the table's any more.
    if not (preparation and (preparation.scale or any(preparation.categories))):
        held = Rows(rows.total, rows.numbers()[index.ids()])
        known = held.spread(np.ones(len(index), np.bool_))
        for column, values in zip(selection.coordinates, index.points().T, strict=True):
            found[column] = to_arrow(held.spread(values), known)
    columns = sorted(column for column in found if column is not None)
    names = [heading.names[column] if heading.names else "" for column in columns]
    names = [name or f"column_{column + 1}" for name, column in zip(names, columns, strict=True)]
    cells = [pa.chunked_array([found[column]]) for column in columns]
    return Table(heading.source, rows.total, len(cells), names, cells.__getitem__)
