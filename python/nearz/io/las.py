"""LAS and LAZ, through laspy, which trusts a header's claims; so they are checked first."""

import struct
from typing import IO, Any, NamedTuple

import numpy as np

from nearz.extras import require
from nearz.io.arrays import of_fields
from nearz.io.errors import blaming, check_complete, check_unpacked
from nearz.io.geometry import is_geographic
from nearz.io.table import Table

# Sizes and codes from the LAS 1.4 and GeoTIFF specifications.
_VLR_HEADER, _EVLR_HEADER = 54, 60
_MODEL_TYPE_KEY, _GEOGRAPHIC_MODEL = 1024, 2
_VARYING_CHUNKS = 2**32 - 1
_MOST_GROWTH = 10_000  # A survey packs about 10 times, and a regular grid some hundred.


class Survey(NamedTuple):
    """All that a LAS file holds."""

    cloud: Any  # laspy's header and points
    waveforms: bytes  # from their record's start to the end of the file, if they are stored in it


def read_las(file: IO[bytes], size: int, source: str) -> Table:
    """Reads every field, with x, y and z scaled and offset to float64 map coordinates."""
    laspy = require("laspy", "las", "reading LAS and LAZ files")
    with blaming(source, "LAS"):
        header_size, start, vlrs = _numbers(file, 94, "<HII")
        if not header_size + vlrs * _VLR_HEADER <= start <= size:
            raise ValueError("its header claims more records than the file has room for")
        file.seek(0)
        header = laspy.LasHeader.read_from(file)
        end, backend = _end_of_points(file, size, header), None
        if header.are_points_compressed:
            require("lazrs", "las", "reading LAZ files")
            check_unpacked(
                source, size, header.point_count * header.point_format.size, _MOST_GROWTH
            )
            # The parallel reader sets aside room for a whole chunk, however few the points are.
            several = _count_chunks(file, size, header) > 1
            backend = laspy.LazBackend.LazrsParallel if several else laspy.LazBackend.Lazrs
        else:
            _check_count(file, source, header, end)
        file.seek(0)
        cloud = laspy.read(file, closefd=False, laz_backend=backend)
    check_complete(source, len(cloud.points), header.point_count)
    names = ["x", "y", "z", *list(cloud.point_format.dimension_names)[3:]]
    table = of_fields(source, len(cloud.points), names, [cloud[name] for name in names])
    table.is_cloud, table.in_degrees = True, _in_degrees(cloud.header)
    start = header.start_of_waveform_data_packet_record
    file.seek(start if header.offset_to_point_data <= start < size else size)
    table.original = Survey(cloud, file.read())
    withheld = np.asarray(cloud.withheld, np.bool_)
    table.withheld = withheld if withheld.any() else None
    return table


def _numbers(file: IO[bytes], offset: int, form: str) -> tuple[int, ...]:
    file.seek(offset)
    return struct.unpack(form, file.read(struct.calcsize(form)))


def _end_of_points(file: IO[bytes], size: int, header: Any) -> int:
    """Where the extended records or the waveforms begin, or else the file ends."""
    ends = [size, header.start_of_waveform_data_packet_record]
    if header.number_of_evlrs:
        ends.append(place := header.start_of_first_evlr)
        for _ in range(header.number_of_evlrs):
            place += _EVLR_HEADER + _numbers(file, place + 20, "<Q")[0]
            if place > size:
                raise ValueError("its extended records run past its end")
    return int(min(end for end in ends if end >= header.offset_to_point_data))


def _check_count(file: IO[bytes], source: str, header: Any, end: int) -> None:
    """A writer that was stopped early leaves a count that is too low. Padding is all zeros."""
    start, length = header.offset_to_point_data, header.point_format.size
    room = (end - start) // length
    if room > header.point_count:
        file.seek(start + header.point_count * length)
        if not any(file.read(length * min(room - header.point_count, 100))):
            return
    check_complete(source, room, header.point_count)


def _count_chunks(file: IO[bytes], size: int, header: Any) -> int:
    """The number of chunks in a LAZ file, which must go with its count of points."""
    (table,) = _numbers(file, header.offset_to_point_data, "<q")
    if table == -1:  # A writer that could not seek puts the offset at the end.
        (table,) = _numbers(file, size - 8, "<q")
    (chunks,) = _numbers(file, table + 4, "<I")
    (each,) = struct.unpack_from("<I", header.vlrs.get("LasZipVlr")[0].record_data, 12)
    count = header.point_count
    fits = each == _VARYING_CHUNKS or (chunks - 1) * each <= count <= chunks * each
    fits &= count > 0 or header.mins.tolist() >= header.maxs.tolist()  # No points have no extent.
    if not fits or chunks > size // 4:
        raise ValueError(f"its count of {count:,} points does not go with its size")
    return chunks


def _in_degrees(header: Any) -> bool:
    """Whether the CRS, as WKT or else as GeoTIFF keys, is one of longitude and latitude."""
    records = [*header.vlrs, *(header.evlrs or ())]
    for record in records:
        if record.record_id == 2112 and getattr(record, "string", ""):
            return bool(is_geographic(record.string))
    keys = {key.id: key.value_offset for each in records for key in getattr(each, "geo_keys", ())}
    # Some writers give this model type to projected files too, where the extent shows it.
    fits = np.all(np.abs([*header.mins[:2], *header.maxs[:2]]) <= 360)
    return keys.get(_MODEL_TYPE_KEY) == _GEOGRAPHIC_MODEL and bool(fits)
