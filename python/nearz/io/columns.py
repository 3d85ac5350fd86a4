"""Which columns of a table are the coordinates, and which of a second table go with them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nearz.io.table import Heading, InputError, Kind, Table

# Names of columns that identify or classify a row, whole and as the last word.
_ID_NAME = re.compile(
    r"|row|n[or]|num|number|key|[fgou]id|uuid|(object|row|geoname|point|user)id|unnamed \d+"
    r"|id .*|index( level \d+)?|class|target|category|cluster|group|type|species"
    r"|zip|zipcode|postcode|(.* )?(id|idx|label|name|code)"
)
_LATITUDE = re.compile(r"\blat\b|latitude")
_LONGITUDE = re.compile(r"\b(lon|lng|long)\b|longitude")
_AXIS = re.compile(r"([xyzw])( \(.*\)| \[.*\])?")  # with or without a unit


@dataclass(frozen=True)
class Choice:
    """The user's wishes, as names or as positions from 1. What is left out is worked out."""

    columns: Sequence[str] = ()
    lat: str | None = None
    lon: str | None = None
    id: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Selection:
    """Columns of one table, by index."""

    coordinates: Sequence[int]
    id: int | None = None
    geographic: bool = False  # the coordinates are latitude and longitude, in that order
    label: int | None = None


def select(table: Table, choice: Choice) -> Selection:
    """The columns that `choice` asks for, or the table's evident coordinates."""
    others = _others(table, choice)
    if choice.lat is not None and choice.lon is not None:
        columns, geographic = _find_all(table, [choice.lat, choice.lon]), True
    elif choice.columns:
        columns = _find_all(table, choice.columns)
        pair = _latitude_longitude(table, columns) if len(columns) == 2 else None
        columns, geographic = pair or columns, pair is not None
    else:
        free = [column for column in range(table.width) if column not in (others.id, others.label)]
        pair = _latitude_longitude(table, free)
        columns = pair or _axes(table, free) or _only_vector(table) or _measurements(table, free)
        geographic = pair is not None
    if others.label in columns:
        raise InputError(f"{table.source}: the label, {choice.label}, cannot be a coordinate too")
    return replace(others, coordinates=columns, geographic=geographic)


def select_like(table: Table, choice: Choice, model: Heading, chosen: Selection) -> Selection:
    """The columns of `table` that stand for the columns `chosen` in `model`."""
    wanted = chosen.coordinates
    columns: Sequence[int]
    geographic = False
    if choice.columns:  # in the order given, whatever their names
        columns = _find_all(table, choice.columns)
    elif table.names and model.names:
        columns = _same_names(table, model, chosen)
    elif not (table.names or model.names) and table.width == model.width:
        columns = wanted
    elif list(wanted) != sorted(wanted) and not (chosen.geographic and _has_globe(table)):
        # They could lie as in the other file, or in the order that they are used in.
        raise InputError(
            f"{(model if table.names else table).source} has no header to match the columns by; "
            f"list those of {table.source} that hold {model.titles(wanted)} with --query-columns"
        )
    elif not table.names and table.width == len(wanted):
        columns = range(table.width)
    elif not table.names and table.width == model.width:
        columns = wanted
    else:
        own = select(table, choice)
        columns, geographic = own.coordinates, own.geographic
    if len(columns) != len(wanted):
        raise InputError(
            f"{model.source} has {len(wanted)} coordinate(s) ({model.titles(wanted)}) but "
            f"{table.source} has {len(columns)} ({table.titles(columns)}); "
            "choose with --columns and --query-columns"
        )
    return replace(_others(table, choice), coordinates=columns, geographic=geographic)


def counterpart(table: Heading, model: Heading, column: int | None) -> str | None:
    """How to ask `table` for what is in a column of `model`, if it has the like."""
    if column is None:
        return None
    if model.names and model.names[column] and named(table, model.names[column]):
        return model.names[column]
    by_position = not (model.names and table.names and model.names[column])
    return str(column + 1) if by_position and table.width == model.width else None


def _others(table: Table, choice: Choice) -> Selection:
    """The id and the label, with no coordinates yet."""
    id_column, label = (None if c is None else find(table, c) for c in (choice.id, choice.label))
    return Selection((), id_column, label=label)


def find(table: Heading, column: str) -> int:
    """The index of a column given by name or by position. A name wins over a position."""
    found = named(table, column)
    if len(found) > 1:
        raise InputError(
            f"{table.source} has {len(found)} columns named {column!r}; choose by position"
        )
    if found:
        return found[0]
    if column.isdecimal() and 1 <= int(column) <= table.width:
        return int(column) - 1
    known = f"its columns are {table.titles(range(table.width))}"
    hint = " (positions count from 1)" if column.isdecimal() else ""
    raise InputError(f"{table.source} has no column {column!r}; {known}{hint}")


def named(table: Heading, name: str) -> list[int]:
    """The columns of that name: spelled exactly so, or else in any letter case and spacing."""
    if name in table.names:
        return [column for column, each in enumerate(table.names) if each == name]
    folded = _fold(name)
    return [column for column, each in enumerate(table.names) if _fold(each) == folded]


def is_axis(table: Heading, column: int) -> bool:
    """Whether the column is called x, y, z or w."""
    return _AXIS.fullmatch(_fold(table.title(column))) is not None


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _words(name: str) -> str:
    """`stopID`, `stop_id` and `Stop Id` all become `stop id`."""
    return " ".join(re.findall(r"[^\W_]+", _fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def _find_all(table: Table, wishes: Sequence[str]) -> list[int]:
    columns: list[int] = []
    for wish in wishes:
        span = None if named(table, wish) else re.fullmatch(r"(\d+)-(\d+)", wish)
        if wish in table.vectors:
            columns += table.vectors[wish]
        elif span and 1 <= int(span[1]) <= int(span[2]) <= table.width:
            columns += range(int(span[1]) - 1, int(span[2]))
        else:
            columns.append(find(table, wish))
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.source}: a column is chosen twice in {table.titles(columns)}")
    return columns


def _latitude_longitude(table: Table, columns: Sequence[int]) -> list[int] | None:
    found = []
    for pattern in (_LATITUDE, _LONGITUDE):
        alike = [column for column in columns if pattern.search(_words(table.title(column)))]
        if len(alike) > 1:  # as with long_name beside lon
            alike = [column for column in alike if table.kind(column) is not Kind.TEXT]
        if not alike:
            return None
        found += alike
    if len(found) > 2:
        raise InputError(
            f"{table.source} has several columns named like latitude and longitude "
            f"({table.titles(found)}); choose with --lat and --lon (--query-columns for queries)"
        )
    return found if found[0] != found[1] else None


def _has_globe(table: Table) -> bool:
    return _latitude_longitude(table, range(table.width)) is not None


def _axes(table: Table, columns: Sequence[int]) -> list[int] | None:
    """The columns x and y, then z and w where the table has them."""
    axes = [column for column in columns if is_axis(table, column)]
    letter = {column: _fold(table.title(column))[0] for column in axes}
    if not {"x", "y"} <= set(letter.values()):
        return None
    if len(set(letter.values())) < len(axes):
        raise InputError(
            f"{table.source} names an axis twice ({table.titles(axes)}); "
            "choose by position with --columns"
        )
    axes.sort(key=lambda column: "xyzw".index(letter[column]))
    kept = axes[:2]
    for column in axes[2:]:  # w with no z before it is more likely a weight
        if letter[column] == "xyzw"[len(kept)] and table.kind(column) is not Kind.EMPTY:
            kept.append(column)
    return kept


def _only_vector(table: Table) -> list[int] | None:
    return list(*table.vectors.values()) if len(table.vectors) == 1 else None


def _measurements(table: Table, columns: Sequence[int]) -> list[int]:
    """Every column of numbers that is not named like an id or a label."""
    if table.names:
        columns = [c for c in columns if not _ID_NAME.fullmatch(_words(table.names[c]))]
    kinds = {column: table.kind(column) for column in columns}
    numeric = [column for column in columns if kinds[column].numeric]
    if not numeric:
        raise InputError(
            f"{table.source} has no columns that look like coordinates among "
            f"{table.titles(range(table.width))}; choose with --columns"
        )
    # A sorted or random whole number is an ordinary measurement, unless it leads the row alone.
    like_ids = [column for column in numeric if kinds[column] is not Kind.NUMBERS]
    for column in like_ids if len(numeric) > 1 else ():
        kind, title = kinds[column], table.title(column)
        leading = column == numeric[0]
        if is_axis(table, column):
            continue
        if kind is Kind.COUNTER or (kind is Kind.RISING and leading):
            step = "by one " if kind is Kind.COUNTER else ""
            raise InputError(
                f"{table.source}: column {title} rises {step}with each row, so it may be an id "
                "or a coordinate; name it with --id, or the coordinates with --columns"
            )
        if leading and len(like_ids) == 1:
            table.notes.append(
                f"column {title} is used as a coordinate, but has a different whole number in "
                "each row; if it is an id, name it with --id"
            )
    return numeric


def _same_names(table: Table, model: Heading, chosen: Selection) -> list[int]:
    names = [model.names[column] for column in chosen.coordinates]
    missing = [name for name in names if not named(table, name)]
    if not missing:
        return _find_all(table, names)
    if chosen.geographic and (pair := _latitude_longitude(table, range(table.width))):
        return pair
    raise InputError(
        f"{table.source} has no column {missing[0]!r}, which {model.source} has; list its columns "
        f"for {model.titles(chosen.coordinates)} with --query-columns, or use fewer with --columns"
    )
