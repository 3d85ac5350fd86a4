"""Points as maps store them: WKB, WKT and GeoArrow, with what their CRS says about the units.

A geometry library would make a Python object of every point, which takes longer than the search.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz.io import numbers, typed
from nearz.io.arrow import matches, spread, to_arrow, to_numpy
from nearz.io.table import PointColumn

# In the order of their codes in WKB, from 1.
_SINGLE = ("Point", "LineString", "Polygon")
_TYPES = (*_SINGLE, *(f"Multi{name}" for name in _SINGLE), "GeometryCollection")
_WKT = (
    rf"(?is:(?:SRID=(?P<srid>\d+);)?(?P<type>{'|'.join(_TYPES)})"
    r"\s*(?P<axes>Z?M?)\s*(?:\(.*\)|EMPTY))"
)
_WKB = rb"(?s)(\x01..\0.|\0.\0..).{16,}"
_HEX_WKB = r"(?:01[0-9A-Fa-f]{4}00[02468ACEace]0|00[02468ACEace]000)[0-9A-Fa-f]{32,}"
_GEOJSON = r'(?s:\{.*"coordinates"\s*:\s*\[.*)'
AS_TEXT = f"{_WKT}|{_HEX_WKB}|{_GEOJSON}"
_WKT_POINT = (
    r"(?i)^\s*(?:SRID=\d+;)?POINT\s*Z?M?\s*"
    r"\(\s*(?P<x>[^\s)]+)\s+(?P<y>[^\s)]+)\s*(?P<z>[^\s)]*)[^)]*\)"
)
# The usual CRSs in degrees, for files that give only a code: WGS 84, NAD83, ETRS89 and the like.
_IN_DEGREES = (
    r"CRS84|CRS83|4326|4979|4269|4267|4258|4283|4167|4171|4490|4612|4617|4674|6318|6668|7844"
)


class Declaration(NamedTuple):
    """What a file's metadata says of a geometry column."""

    crs: Any  # PROJJSON, WKT or a code; None if it is unknown
    encoding: str = ""  # such as "WKB", "point" or "polygon"
    primary: bool = False


def is_geographic(crs: Any) -> bool | None:
    """Whether a CRS is one of longitude and latitude, or None if that cannot be told."""
    if isinstance(crs, dict):
        if inner := crs.get("source_crs") or crs.get("components", [None])[0]:
            return is_geographic(inner)
        if "type" not in crs:
            return is_geographic(_code(crs))
        subtype = crs.get("coordinate_system", {}).get("subtype")
        return bool(crs["type"] == "GeographicCRS" or subtype == "ellipsoidal")
    if not isinstance(crs, str):
        return None
    if outer := re.search(
        r"\b(PROJ|PROJECTED|GEOG|GEOGRAPHIC|GEOD|GEODETIC|GEOC)(CS|CRS) ?\[", crs
    ):
        return outer[1][:4] == "GEOG" or (outer[1][:4] == "GEOD" and "CS[ellipsoidal" in crs)
    return True if re.search(rf"\b({_IN_DEGREES})$", crs) else None


def _code(crs: Any) -> str | None:
    if isinstance(crs, dict) and "id" in crs:
        return f"{crs['id'].get('authority')}:{crs['id'].get('code')}"
    return crs if isinstance(crs, str) and re.fullmatch(r"\w+:\w+", crs) else None


def some_values(cells: pa.ChunkedArray) -> list[Any]:
    """A few strings or bytes from all over a column, less those that hold no value."""
    sample = (x.strip() if isinstance(x, str) else x for x in spread(cells).to_pylist())
    found = [
        x for x in sample if x and not (isinstance(x, str) and re.fullmatch(numbers.MISSING, x))
    ]
    return found[:: 1 + len(found) // 12]


def read(column: int, cells: pa.ChunkedArray, declared: Declaration | None) -> PointColumn | None:
    """The column as geometries, or None if it holds something else."""
    crs, _, primary = declared or Declaration(None)
    points: Callable[[], NDArray[Any]]
    others: list[str] = []
    axes = ["x", "y"]
    fault: Callable[[int], str | None] = lambda row: "the cell holds no point"  # noqa: E731
    is_text = cells.type in (pa.string(), pa.large_string())
    values = some_values(cells) if is_text or "binary" in str(cells.type) else []
    fields = [field.name for field in cells.type] if pa.types.is_struct(cells.type) else []

    def mostly(pattern: Any) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, value)) for value in values) > len(values)

    if declared and declared.encoding.lower() not in ("", "wkb", "wkt", "point"):
        others = [declared.encoding]
    elif stored := _axis_fields(fields):
        axes, parts = [*"xyz"][: len(stored)], [pc.struct_field(cells, name) for name in stored]
        crs = crs if stored[0].lower() == "x" else "OGC:CRS84"
        dtype = typed.float_type(parts)
        points = lambda: np.column_stack([typed.to_floats(x, dtype) for x in parts])  # noqa: E731
    elif declared and pa.types.is_fixed_size_list(cells.type):
        axes += ["z"] * (cells.type.list_size > 2 and cells.type.value_field.name != "xym")
        points = lambda: typed.to_matrix(cells, cells.type.list_size)[:, : len(axes)]  # noqa: E731
    elif is_text and mostly(_GEOJSON):
        others = ["GeoJSON"]
    elif is_text and mostly(_WKT):
        found = [match for value in values if (match := re.fullmatch(_WKT, value))]
        others = [each["type"] for each in found if each["type"].lower() != "point"]
        crs = crs or (found[0]["srid"] and f"EPSG:{found[0]['srid']}")
        tall = [
            re.search(r"\(\s*\S+\s+\S+\s+[^\s)]", x[0]) and x["axes"].upper() != "M" for x in found
        ]
        axes += ["z"] * all(tall)
        points = lambda: _from_wkt(cells, axes)  # noqa: E731
        fault = lambda row: f"{str(cells[row].as_py() or '')[:60]!r} is not a point"  # noqa: E731
    elif mostly(_HEX_WKB if is_text else _WKB) or (declared and values and not is_text):
        sample = _Wkb(spread(cells))
        others = [_TYPES[code - 1] for code in sample.types if 1 < code <= len(_TYPES)]
        if not (declared or others or np.any(sample.types == 1)):
            return None
        crs = crs or (f"EPSG:{sample.srids.max()}" if sample.srids.any() else None)
        axes += ["z"] * bool(sample.has_z[sample.types == 1].all())
        points = lambda: _Wkb(cells).points(len(axes))  # noqa: E731
    elif declared and not len(cells):
        points = lambda: np.empty((0, 2))  # noqa: E731
    elif declared:
        others = ["empty or unknown"]
    else:
        return None
    if others:
        obstacle = f"holds {others[0]} geometry, and only points are read"
        return PointColumn(column, obstacle=obstacle, geometry=True, primary=primary)
    geographic = is_geographic(crs)
    return PointColumn(
        column,
        [f".{axis}" for axis in axes],
        points,
        fault,
        geometry=True,
        primary=primary,
        geographic=geographic,
        crs=None if geographic else _code(crs),
    )


def _axis_fields(fields: list[str]) -> list[str]:
    """A struct's fields for x, y and perhaps z, or for longitude and latitude; or none."""
    for patterns in (["x", "y", "z"], ["x", "y"], ["lon|lng|long|longitude", "lat|latitude"]):
        found = [name for each in patterns for name in fields if re.fullmatch(each, name.lower())]
        if len(found) == len(patterns) >= len(fields) - 1:  # A box has a width and a height too.
            return found
    return []


def _from_wkt(cells: pa.ChunkedArray, axes: list[str]) -> NDArray[np.float64]:
    found = pc.extract_regex(cells, _WKT_POINT)
    texts = [pc.struct_field(found, axis) for axis in axes]
    filled = (text.fill_null("nan") if text.null_count else text for text in texts)
    return np.column_stack([numbers.parse(text, ".", stated=False) for text in filled])


class _Wkb:
    """The headers of a column of WKB, in ISO's form or PostGIS's, as bytes or in hexadecimal."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        in_hex = "string" in str(cells.type)
        cells = cells.cast(pa.large_binary())
        cells = cells.fill_null(b"") if cells.null_count else cells
        sizes = to_numpy(pc.binary_length(cells), np.int64)
        if in_hex:
            sizes = sizes // 2 * matches(cells, "(?:[0-9A-Fa-f]{2})*")
        stored = cells.take(to_arrow(np.flatnonzero(sizes))).combine_chunks().buffers()[2]
        data = stored.to_pybytes()[: sizes.sum() * (1 + in_hex)] if stored else b""
        # The padding lets a cell that is too short be read, and be rejected afterwards.
        self._data = np.frombuffer(
            (bytes.fromhex(data.decode()) if in_hex else data) + bytes(40), "u1"
        )
        self._ends = np.cumsum(sizes)
        starts = self._ends - sizes
        self._big_endian = self._data[starts] == 0
        code = self._gather(starts + 1, np.dtype("<u4"), 1)[:, 0]
        has_srid, iso = code & 0x20000000 != 0, code & 0xFFFFFFF
        self.types = np.where(sizes >= 9, iso % 1000, 0)
        self.has_z = (code & 0x80000000 != 0) | (iso // 1000 % 2 == 1)
        self.srids = self._gather(starts + 5, np.dtype("<u4"), 1)[:, 0] * (has_srid & (sizes >= 9))
        self._starts = starts + 5 + 4 * has_srid

    def _gather(self, starts: NDArray[Any], item: np.dtype[Any], count: int) -> NDArray[Any]:
        windows = np.lib.stride_tricks.sliding_window_view(self._data, count * item.itemsize)
        values: NDArray[Any] = windows[starts].view(item)
        values[self._big_endian] = values[self._big_endian].byteswap()
        return values

    def points(self, dims: int) -> NDArray[np.float64]:
        """The first `dims` coordinates of each point, and NaN for any other cell."""
        points = self._gather(self._starts, np.dtype("<f8"), dims)
        whole = (self._starts + 8 * dims <= self._ends) & (self.has_z | (dims == 2))
        points[(self.types != 1) | ~whole] = np.nan
        return points
