"""Column names: reading them from data frames, and matching one frame's to another's.

pandas, polars, Arrow and Dask frames are known by their attributes, so none of them is imported.
"""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias

Names: TypeAlias = tuple[str | int, ...]

# The first pattern that matches a name's words decides. So "dec_long", for decimal longitude, is
# not taken for a declination.
_GEOGRAPHIC: tuple[tuple[Literal["latitude", "longitude"], str], ...] = (
    ("latitude", r"\b[ge]?lats?\b|latitude"),
    ("longitude", r"\b[ge]?(lon|lng|long)s?\b|longitude"),
    ("latitude", r"\b(dec|decl|dej|decj)\b|declination|\bde icrs\b"),
    ("longitude", r"\b(ra|raj)\b|ascension"),
)
# On a map x is the longitude. These names are enough to refuse a frame, but not to reorder it.
_EASTWARD, _NORTHWARD = r"\b(x|east|easting)\b", r"\b(y|north|northing)\b"


def names_of(values: Any) -> Names | None:
    """Return the names of a frame's columns, or of the values in a Series or a named tuple."""
    values = _unnested(values)
    kind = type(values)  # An instance would also have an attribute for each of its columns.
    if hasattr(kind, "column_names"):
        names = values.column_names
    elif hasattr(kind, "columns"):
        names = values.columns
    elif hasattr(kind, "iloc") and len(values) and not is_vector(values.iloc[0]):
        names = values.index
    elif hasattr(kind, "_fields"):
        names = values._fields
    else:
        return None
    return tuple(
        name if type(name) is str else int(name) if isinstance(name, Integral) else str(name)
        for name in (names.tolist() if hasattr(names, "tolist") else names)
    )


def _unnested(values: Any) -> Any:
    """NumPy reads a polars column of structs as a matrix, so its fields count as columns."""
    is_column = hasattr(type(values), "to_series") and getattr(values, "width", 0) == 1
    column = values.to_series() if is_column else values
    is_struct = hasattr(type(column), "struct") and getattr(column.dtype, "fields", None)
    return column.struct.unnest() if is_struct else values


def is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))


def select(values: Any, columns: Sequence[int]) -> Any:
    """Return some of the columns, by number, of anything that `names_of` finds names in."""
    values = _unnested(values)
    if isinstance(values, tuple):
        return [values[column] for column in columns]
    if hasattr(type(values), "iloc"):
        return values.iloc[list(columns)] if values.ndim == 1 else values.iloc[:, list(columns)]
    if hasattr(type(values), "column_names"):
        return values.select(columns)
    return values[:, list(columns)]


def arrange(values: Any, wanted: Names | None, geographic: bool, what: str) -> Any:
    """Return `values` with its columns in the order of `wanted`, as far as its names tell."""
    names = names_of(values)
    if names is not None:
        order = column_order(names, wanted, geographic, what)
        return values if order is None else select(values, order)
    if isinstance(values, list | tuple) and values and names_of(values[0]):
        return [arrange(row, wanted, geographic, what) for row in values]
    return values


def column_order(
    names: Names, wanted: Names | None, geographic: bool, what: str
) -> list[int] | None:
    """Return the columns to take from a frame with `names`, or None to take them as they are.

    Raises ValueError where the names say that the order is wrong, but not what the right one is.
    """
    if names == wanted:
        return None
    if wanted is None or len(names) != len(wanted):
        return _latitude_first(names, what) if geographic else None
    folded, folded_wanted = _fold_case(names), _fold_case(wanted)
    for given, expected in (names, wanted), (folded, folded_wanted):
        places = {name: place for place, name in enumerate(given)}
        if len(places) == len(given) and places.keys() == set(expected):
            return [places[name] for name in expected]
    if geographic and (order := _latitude_first(names, what)):
        return order
    # Numbers are mostly a frame's default labels, so one that two frames share means little.
    repeats = set(names) == set(wanted)
    known = {name for name in folded_wanted if isinstance(name, str) or repeats}
    for place, name in enumerate(folded):
        if name != folded_wanted[place] and name in known:
            raise ValueError(
                f"{what} has the columns {_listed(names)}, but the index has {_listed(wanted)}: "
                f"{names[place]!r} is in another place, and the names cannot be matched one to "
                "one. Select the index's columns, or pass an array to go by position"
            )
    return None


def geographic_role(name: object) -> Literal["latitude", "longitude"] | None:
    """Say whether a column's name is that of a latitude or a longitude, on Earth or in the sky."""
    words = _words(name)
    return next((role for role, pattern in _GEOGRAPHIC if re.search(pattern, words)), None)


def _latitude_first(names: Names, what: str) -> list[int] | None:
    """Find latitude and longitude among any number of columns."""
    roles = [geographic_role(name) for name in names]
    if roles.count("latitude") == roles.count("longitude") == 1:
        return [roles.index("latitude"), roles.index("longitude")]
    if len(names) != 2:
        return None
    # Names that are otherwise the same need no breaks between words: "endlng", "endlat".
    first, second = (str(name).lower() for name in names)
    for pattern, latitude in ("long?|lng", "lat"), ("^ra", "dec"), ("^ra", "de"):
        if first != second == re.sub(pattern, latitude, first):
            return [1, 0]
    eastward = roles[0] == "longitude" or (not roles[0] and re.search(_EASTWARD, _words(names[0])))
    northward = roles[1] == "latitude" or (not roles[1] and re.search(_NORTHWARD, _words(names[1])))
    if eastward or northward:
        raise ValueError(
            f"{what} has the columns {_listed(names)}, but haversine takes latitude and then "
            "longitude. Put them in that order, or name them lat and lon"
        )
    return None


def _words(name: object) -> str:
    """Turn "pickupLat", "PICKUP_LAT" and "pickup.lat1" into "pickup lat"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def _fold_case(names: Names) -> Names:
    return tuple(name.casefold() if isinstance(name, str) else name for name in names)


def _listed(names: Names, most: int = 8) -> str:
    return "(" + ", ".join(map(repr, names[:most])) + (", ...)" if len(names) > most else ")")
