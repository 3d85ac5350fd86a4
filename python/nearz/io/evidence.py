"""Which columns are the coordinates when the user has not said: one order of evidence.

First comes what the file declares, then well-known names, and last every column of numbers.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearz.io import names
from nearz.io.table import Heading, Kind, PointColumn, Table

_SHORT_VECTOR = 4  # Colours, normals and boxes are no longer than this.
# With fewer rows, measurements look like ids by chance too often.
_SHORTEST_COUNTER, _SHORTEST_KEY = 4, 10
_SAMPLE_ROWS = 2000  # enough to compare the spread of columns


@dataclass(frozen=True)
class Selection:
    """Columns of one table, by index."""

    coordinates: Sequence[int]
    id: int | None = None
    geographic: bool = False  # the coordinates are latitude and longitude, in that order
    label: int | None = None
    crs: str | None = None  # the code of the projected CRS that the file declares
    guessed: bool = False  # nothing spoke for these columns but that they are numbers


def evident(table: Table, free: Sequence[int]) -> Selection | None:
    """The coordinates among the columns `free`, if the file declares or names them."""
    if table.is_cloud:
        return _of_cloud(table, free)
    usable = [each for each in table.point_columns if each.parts and each.column in free]
    if any(each.primary for each in table.point_columns):
        usable = [each for each in usable if each.primary or not each.geometry]
    candidates = [each for each in usable if each.geometry] or usable
    strong = [each for each in candidates if _outranks_names(table, each)]
    if not strong:
        # The names tell that a point without a CRS is on the globe, which the point does not.
        named = on_sphere(table, free, sky=False)
        if named is None and not any(each.geometry for each in candidates):
            named = _axes(table, free)
        if named := named or on_sphere(table, free):
            return named
    candidates = strong or candidates
    if len(candidates) > 1:
        raise table.refusal(
            f"{table.source} has several columns of points "
            f"({table.titles([each.column for each in candidates])}); choose one with --columns"
        )
    if not candidates:
        return None
    title, (first, *others) = table.title(candidates[0].column), candidates[0].parts
    if (first, len(others)) == ("[0]", 1) and names.PLACE.search(title.lower()):
        raise table.refusal(
            f"{table.source}: column {title} may hold degrees, in either order; say so as in "
            f"--lat '{title}[0]' --lon '{title}[1]', or use --columns {title} for a plane"
        )
    return of_point_column(table, candidates[0])


def _outranks_names(table: Table, each: PointColumn) -> bool:
    if each.geometry:
        return each.geographic is not None
    telling = names.VECTOR.fullmatch(names.words(table.title(each.column)))
    return len(each.parts) > _SHORT_VECTOR or telling is not None


def of_point_column(table: Table, each: PointColumn) -> Selection:
    """The coordinates of a column of vectors or geometries."""
    title = table.title(each.column)
    if each.obstacle:
        raise table.refusal(
            f"{table.source}: column {title} {each.obstacle}; choose others with --columns"
        )
    if not each.geographic:
        return Selection(each.coordinates, crs=each.crs)
    if len(each.parts) > 2:
        table.notes.append(f"the heights in {title} are not used on the globe")
    return Selection([each.coordinates[1], each.coordinates[0]], geographic=True)


def _of_cloud(table: Table, free: Sequence[int]) -> Selection:
    if table.in_degrees:
        raise table.refusal(
            f"{table.source} has a geographic CRS, so x and y are degrees and z is not; measure on "
            "the globe, without heights, with --lat y --lon x, or project the file first"
        )
    if axes := _axes(table, [c for c in free if names.axis(table.title(c)) != "w"]):
        return axes
    if len(table.point_columns) == 1:  # a file of descriptors
        return of_point_column(table, table.point_columns[0])
    raise table.refusal(f"{table.source} has no x, y and z; choose the coordinates with --columns")


def on_sphere(
    table: Table, columns: Sequence[int], *, sky: bool = True, metric: str | None = None
) -> Selection | None:
    """Latitude and longitude by their names, or else declination and right ascension.

    The user's `metric` settles names that leave a doubt.
    """
    likely = (c for c in columns if table.names and names.HINT_OF_SPHERE.search(table.names[c]))
    spelled = {column: names.words(table.title(column)) for column in likely}
    spelled = {c: words for c, words in spelled.items() if not names.NO_POSITION.search(words)}
    kinds = [(names.LATITUDE, names.LONGITUDE), (names.DECLINATION, names.RIGHT_ASCENSION)]
    for patterns in kinds[: 1 + sky]:
        pair = [[c for c, words in spelled.items() if each.fullmatch(words)] for each in patterns]
        # A column of text gives way, as long_name does to lon.
        pair = [[c for c in cs if len(cs) == 1 or table.kind(c) is not Kind.TEXT] for cs in pair]
        found = [*pair[0], *pair[1]]
        if not all(pair) or pair[0] == pair[1]:
            continue
        doubt = _doubt(table, found, spelled[found[-1]], metric)
        if doubt and metric not in (None, "haversine"):
            return None
        if doubt:
            raise table.refusal(
                f"{table.source}: columns {table.titles(found)} {doubt}; name degrees on a sphere "
                "with --lat and --lon (for queries, --query-lat and --query-lon), or plain "
                "coordinates with --columns and --metric euclidean"
            )
        return Selection(found, geographic=True)
    return None


def _doubt(table: Table, pair: Sequence[int], east: str, metric: str | None) -> str | None:
    """Why columns may not be degrees on a sphere. `east` is the longitude's name in words."""
    if len(pair) > 2:
        return "may be several positions"
    if names.RADIANS.search(east):
        return "are in radians"
    if metric == "haversine":
        return None
    upward = re.sub(r"(?i)long?", "vert", table.title(pair[1]), count=1)
    has_third = upward != table.title(pair[1]) and table.named(upward)
    if has_third or ("long" in east.split() and not names.SURE_LONG.fullmatch(east)):
        return "may be lateral and longitudinal"
    if is_sky(table, pair) and table.rows >= _SHORTEST_KEY:
        dec, ra = np.nan_to_num(table.values(pair)).T
        if ra.min() >= 0 and 12 < ra.max() <= 24 and np.ptp(dec) > 60:
            return "span the sky with no right ascension above 24, so that may be in hours"
    return None


def is_sky(table: Heading, coordinates: Sequence[int]) -> bool:
    """Whether the second of two columns on a sphere is a right ascension."""
    return names.RIGHT_ASCENSION.fullmatch(names.words(table.title(coordinates[-1]))) is not None


def _axes(table: Table, columns: Sequence[int]) -> Selection | None:
    """The columns x and y, and z if the table has it."""
    letters = {c: letter for c in columns if table.names and (letter := names.axis(table.names[c]))}
    present = set(letters.values())
    if not {"x", "y"} <= present:
        return None
    axes = sorted((c for c in letters if letters[c] in "xyz"), key=letters.__getitem__)
    if len(axes) > len(present & {*"xyz"}):
        raise table.refusal(
            f"{table.source} names an axis twice ({table.titles(axes)}); "
            "choose by position with --columns"
        )
    if {"z", "w"} <= present and "v" not in present:  # After u and v, w is a velocity.
        raise table.refusal(
            f"{table.source}: w may be a fourth axis or a weight; "
            "say which with --columns x,y,z or --columns x,y,z,w"
        )
    return Selection(axes[:2] + [c for c in axes[2:] if table.kind(c) is not Kind.EMPTY])


def all_numbers(table: Table, free: Sequence[int]) -> Selection:
    """The columns of numbers among `free`, less ids and labels, if nothing speaks against it."""
    for each in table.point_columns:
        if each.column in free:
            of_point_column(table, each)  # It is unusable, or it would have been chosen.
    numeric = [c for c in features(table, free) if table.kind(c).numeric]
    if not numeric:
        raise table.refusal(
            f"{table.source} has no columns that look like coordinates; choose with --columns"
        )
    if len(numeric) > 1 and (found := likely_id(table, numeric)):
        column, reason = found
        title, others = table.title(column), [c for c in numeric if c != column]
        example = f" {','.join(map(table.title, others))}" if len(others) < 8 else ""
        raise table.refusal(
            f"{table.source}: column {title} {reason}, so it may be an id; if so use --id {title}, "
            f"or list the coordinates, as in --columns{example or ' 2-5'}"
        )
    return Selection(numeric, guessed=True)


def features(table: Table, free: Sequence[int]) -> list[int]:
    """The columns among `free` that are neither declared nor named as an id or a label."""
    if not table.names:
        return list(free)
    spelled = {c: names.words(table.names[c]) for c in free if c not in table.index_columns}
    on_grid = any(map(names.GRID_COLUMN.fullmatch, spelled.values()))

    def is_id(column: int, words: str) -> bool:
        if names.ID_IF_WHOLE.fullmatch(words) and not (on_grid and words == "row"):
            values = table.values([column]) if table.kind(column) is Kind.NUMBERS else np.zeros(1)
            return not np.any(np.nan_to_num(values) % 1)
        return names.ID.fullmatch(words) is not None

    return [column for column, words in spelled.items() if not is_id(column, words)]


def likely_id(table: Table, numeric: Sequence[int]) -> tuple[int, str] | None:
    """A column among `numeric` whose values look like ids, and in what way."""
    whole = np.array([table.kind(column) is Kind.WHOLE for column in numeric])
    if table.rows < _SHORTEST_COUNTER or not whole.any():
        return None
    values, step = table.values(numeric), 1 + table.rows // _SAMPLE_ROWS
    sample = np.ma.masked_invalid(values[::step].astype(np.float64))
    with np.errstate(all="ignore"):
        variances, steps = sample.var(axis=0).filled(0), sample[1:] - sample[:-1]
    counts = whole & (steps == step).all(axis=0).filled(False)
    for axis in np.flatnonzero(counts).tolist():
        if not names.axis(table.title(numeric[axis])):
            return numeric[axis], "rises by one with each row"

    widest = int(variances.argmax())
    for axis in sorted({0, widest}):
        column, cells = numeric[axis], values[:, axis]
        if not whole[axis] or names.QUANTITY.fullmatch(names.words(table.title(column))):
            continue
        known = cells[np.isfinite(cells)]
        if len(known) < 3 or known.min() < 0:
            continue
        many = len(known) >= _SHORTEST_KEY
        rising = many and bool(np.all(np.diff(known) > 0))
        if rising and axis == 0:
            return column, "rises with each row"
        dense = 1 <= (np.ptp(known) + 1) / len(known) <= 2 and len(np.unique(known)) == len(known)
        if many and dense and axis == 0:
            return column, "has a different whole number in each row"
        # Among other whole numbers, as on a grid, the widest column must stand out far more.
        rest = np.delete(variances, axis)
        margin = 100 if np.delete(whole, axis)[rest.argmax()] else 1
        if variances[axis] <= margin * rest.sum() or not (many or known.min() >= 100):
            continue
        distinct = len(np.unique(known))
        digits = {len(f"{end:.0f}") for end in (known.min(), known.max())}
        like_codes = len(digits) == 1 and digits.pop() >= 5
        if (axis == 0 and like_codes) or (
            distinct >= 0.85 * len(known) and (axis == 0 or rising or dense or like_codes)
        ):
            return column, "holds whole numbers that would outweigh all the other columns"
    return None
