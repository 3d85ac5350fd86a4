"""Parquet files and folders of them, with what pandas, GeoParquet and GeoArrow declare there."""

import json
import os
import re
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from nearz.io.arrow import own_copy
from nearz.io.errors import InputError, blaming, check_unpacked
from nearz.io.geometry import Declaration
from nearz.io.point_columns import find_point_columns
from nearz.io.table import Table

_LONGITUDE_LATITUDE = "OGC:CRS84"
_MOST_GROWTH = 10_000  # Only a table of nothing but constants packs so well.


def read_parquet(file: IO[bytes], source: str) -> Table:
    """Reads one file."""
    return _to_table(*_read(file, source), source)


def read_folder(path: str) -> Table:
    """Reads the files of a folder as one table."""
    parts = []
    for name in files_in(path):
        with open(name, "rb") as file:
            parts.append(_read(file, str(name)))
    with blaming(path, "Parquet"):
        cells = pa.concat_tables([cells for cells, _ in parts], promote_options="permissive")
    if any(declared != parts[0][1] for _, declared in parts):
        raise InputError(f"the files in {path} differ in their geometry or its CRS")
    return _to_table(cells, parts[0][1], path)


def files_in(path: str) -> list[Path]:
    """Every file at any depth, by name, with part.10 after part.9. All must be Parquet.

    Names that begin with "." or "_" are those of a writer's own records, such as _SUCCESS.
    """

    def fail(error: OSError) -> None:
        raise error

    files = []
    for folder, folders, names in os.walk(path, onerror=fail, followlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        files += [Path(folder, name) for name in names if name[0] not in "._"]
    found = []
    for name in files:
        with open(name, "rb") as file:
            if file.read(4) == b"PAR1" or name.suffix.lower() in (".parquet", ".pq"):
                found.append(name)
            elif name.suffix.lower() not in (".md", ".json", ".crc") and name.stat().st_size:
                raise InputError(f"{name} is not Parquet, and a folder is read whole; move it out")
    if not found:
        raise InputError(f"{path} holds no .parquet files")
    return sorted(found, key=lambda f: (re.sub(r"\d+", lambda m: m[0].zfill(20), str(f)), f))


def _read(file: IO[bytes], source: str) -> tuple[pa.Table, dict[str, Declaration]]:
    data = own_copy(file.read())
    with blaming(source, "Parquet"):
        reader = pyarrow.parquet.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        facts = reader.metadata
        groups = [facts.row_group(group) for group in range(facts.num_row_groups)]
        chunks = [group.column(c) for group in groups for c in range(group.num_columns)]
        unpacked = sum(max(4 * each.num_values, each.total_uncompressed_size) for each in chunks)
        check_unpacked(source, len(data), unpacked, _MOST_GROWTH)
        cells = reader.read()
        return cells, _geometries(reader.schema, cells.schema)


def _geometries(stored: Any, schema: pa.Schema) -> dict[str, Declaration]:
    """The geometry columns by name, from Parquet's types, GeoArrow's or GeoParquet's record."""
    found = {}
    for column in stored:
        if column.physical_type == "BYTE_ARRAY" and column.logical_type.type.startswith("GEO"):
            crs = json.loads(column.logical_type.to_json()).get("crs")
            found[column.path] = Declaration(crs or _LONGITUDE_LATITUDE)
    for field in schema:
        facts = field.metadata or {}
        name, details = (
            facts.get(b"ARROW:extension:" + key, b"") for key in (b"name", b"metadata")
        )
        if isinstance(field.type, pa.ExtensionType):  # Another package has registered it.
            name, details = field.type.extension_name.encode(), field.type.__arrow_ext_serialize__()
        if name.startswith(b"geoarrow."):
            crs = json.loads(details or "{}").get("crs")
            found[field.name] = Declaration(crs or _LONGITUDE_LATITUDE, name[9:].decode())
    if record := (schema.metadata or {}).get(b"geo"):
        geo = json.loads(record)
        for name, facts in geo["columns"].items():
            crs, primary = facts.get("crs", _LONGITUDE_LATITUDE), name == geo.get("primary_column")
            found[name] = Declaration(crs, facts.get("encoding", ""), primary)
    return found


def _to_table(cells: pa.Table, geometries: dict[str, Declaration], source: str) -> Table:
    names = cells.column_names
    table = Table(source, len(cells), len(names), names, cells.columns.__getitem__)
    table.schema = cells.schema
    with blaming(source, "Parquet"):
        index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
        table.index_columns = {column for column, name in enumerate(names) if name in index}
        declared = {c: geometries[name] for c, name in enumerate(names) if name in geometries}
        table.add_point_columns(find_point_columns(table, table.own_columns, declared))
    return table
