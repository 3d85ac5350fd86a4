"""A copy of a point cloud with a command's results in new fields, as PLY, LAS or LAZ."""

import re
import struct
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearz.extras import require
from nearz.io import typed
from nearz.io.annotated import BINARY_BYTES, Copy, Piece, as_numbers, distinct, gathered
from nearz.io.arrow import flat, matches
from nearz.io.errors import InputError
from nearz.io.las import Survey
from nearz.io.numbers import EXACT_INTEGERS, MISSING, parse
from nearz.io.ply import TYPE_NAMES

# From the LAS 1.4 specification.
_LONGEST_NAME = 32
_HAS_MIN_AND_MAX = 0b110
_WAVEFORM_POINTER = 227

_Fields = dict[str, NDArray[Any]]


def _fields(
    titles: Sequence[str], columns: Iterable[pa.Array], form: str, decimal: str | None
) -> _Fields:
    """Columns as a cloud holds them: numbers only, one to a field, under names in ASCII."""
    found = []
    for title, cells in zip(titles, columns, strict=True):
        values = _from_text(cells, decimal) if cells.type == pa.string() else as_numbers(cells)
        if values is None:
            raise InputError(
                f"{form} holds only numbers, which column {title} does not; write .csv or .parquet"
            )
        name = re.sub(r"[^!-~]", "_", title) or "_"
        if values.ndim == 1:
            found.append((name, values))
        else:
            found += [(f"{name}_{place}", each) for place, each in enumerate(values.T)]
    spelled = distinct([name for name, _ in found])
    return dict(zip(spelled, (values for _, values in found), strict=True))


def _from_text(cells: pa.Array, decimal: str | None) -> NDArray[Any] | None:
    """Text that is all numbers or blanks, as a predicted class may be, or a column with "n/a"."""
    text = pa.chunked_array([cells.fill_null("") if cells.null_count else cells])
    values = as_numbers(flat(typed.from_text(text, decimal or ".")))
    if values is None:
        values = parse(text, decimal or ".", stated=False)
        if np.any(np.isnan(values) & ~matches(text, rf"\s*{MISSING}\s*")):
            return None
    return values


def write_ply(file: IO[bytes], copy: Copy, pieces: Iterable[Piece]) -> None:
    """Binary vertices. Viewers look for x, y and z, so the coordinates take those names."""
    titles = list(copy.own_names)
    if not {"x", "y"} <= {*titles}:
        axes = [name if name in titles else f"column_{name}" for name in copy.axes]
        if len(axes) not in (2, 3) or not {*axes} <= {*titles}:
            raise InputError(
                f"PLY needs a column for each of x, y and z, which {copy.table.source} has not; "
                "write .csv or .parquet"
            )
        for name, letter in zip(axes, "xyz", strict=False):
            titles[copy.own_names.index(name)] = letter
    header = copy.arranged(titles, copy.result_names, copy.matched_names)
    fields = _fields(header, gathered(copy, pieces), "PLY", copy.table.decimal)
    types = [(name, _ply_type(name, values)) for name, values in fields.items()]
    vertices = np.empty(len(fields["x"]), types)
    for name, values in fields.items():
        vertices[name] = values
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    lines += [f"property {TYPE_NAMES[kind.char]} {name}" for name, kind in types]
    file.write("\n".join([*lines, "end_header\n"]).encode())
    file.write(vertices.data)


def _ply_type(name: str, values: NDArray[Any]) -> np.dtype[Any]:
    """PLY has no integers of 64 bits."""
    if values.dtype.kind == "f" or values.itemsize < 8:
        return np.dtype(f"<{values.dtype.char.replace('l', 'i').replace('L', 'I')}")
    largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    if largest > EXACT_INTEGERS:
        raise InputError(f"the integers in column {name} are too large for PLY; write .parquet")
    return np.dtype("<i4" if largest < 2**31 and name not in ("x", "y", "z") else "<f8")


def write_las(file: IO[bytes], copy: Copy, pieces: Iterable[Piece], *, compress: bool) -> None:
    """The input's own records and header, with the results as extra dimensions."""
    survey = copy.table.original
    if not isinstance(survey, Survey):
        raise InputError(
            f"LAS and LAZ are written only for LAS or LAZ input, whose header they keep, and "
            f"{copy.table.source} is neither; write .ply, .parquet or .csv"
        )
    laspy = require("laspy", "las", "writing LAS and LAZ files")
    if compress:
        require("lazrs", "las", "writing LAZ files")
    # The header needs each new field's type, which depends on whether any value is missing.
    found = list(pieces)
    added = [pa.concat_arrays(each) for each in zip(*(x.results for x in found), strict=True)]
    if copy.matched is not None:
        matches = pa.concat_arrays([piece.matches for piece in found])
        added += [each.take(matches) for each in copy.matched_columns()]
    fields = _fields([*copy.result_names, *copy.matched_names], added, "LAS", None)
    header = _header(laspy, survey.cloud.header, copy, fields)
    records, done = survey.cloud.points.array, 0
    kept = [name for name in header.point_format.dtype().names if name not in fields]
    with laspy.LasWriter(file, header, do_compress=compress, closefd=False) as writer:
        for piece in copy.split(found, BINARY_BYTES):
            rows = piece.rows
            old = records[rows.start : rows.stop] if isinstance(rows, range) else records.take(rows)
            new = np.empty(len(old), header.point_format.dtype())
            new[kept] = old[kept]
            for name, values in fields.items():
                new[name] = values[done : done + len(new)]
            writer.write_points(laspy.PackedPointRecord(new, header.point_format))
            done += len(new)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
    if survey.waveforms:
        _relink_waveforms(file, survey, writer.header)


def _header(laspy: Any, old: Any, copy: Copy, fields: _Fields) -> Any:
    header = deepcopy(old)
    for name in fields:
        if len(name) > _LONGEST_NAME:
            raise InputError(f"the name {name} is too long for LAS; write .csv or .parquet")
    kept = {copy.table.names[column] for column in copy.kept}
    extras = list(header.point_format.extra_dimension_names)
    header.remove_extra_dims([name for name in extras if name not in kept])
    header.add_extra_dims([laspy.ExtraBytesParams(name, x.dtype) for name, x in fields.items()])
    # laspy would declare the first point's value as the least and the greatest of each.
    for each in header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs:
        each.options &= ~_HAS_MIN_AND_MAX if each.data_type else 0xFF
    # COPC's records index the bytes of the old file. Without them this is plain LAZ.
    for records in filter(None, (header.vlrs, header.evlrs)):
        records[:] = [each for each in records if each.user_id != "copc"]
    return header


def _relink_waveforms(file: IO[bytes], survey: Survey, header: Any) -> None:
    """Waveforms follow the points, so they move. Before LAS 1.4, laspy does not copy them."""
    old = survey.cloud.header
    if header.number_of_evlrs:
        shift = header.start_of_first_evlr - old.start_of_first_evlr
        start = old.start_of_waveform_data_packet_record + shift
    else:
        start = file.seek(0, 2)
        file.write(survey.waveforms)
    file.seek(_WAVEFORM_POINTER)
    file.write(struct.pack("<Q", start))
