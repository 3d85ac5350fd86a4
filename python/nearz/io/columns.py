"""The columns that the user chooses, and those of a second table that go with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nearz.io import evidence, features, names
from nearz.io.errors import InputError
from nearz.io.evidence import Selection
from nearz.io.table import Heading, Table


@dataclass(frozen=True)
class Choice:
    """The user's wishes, as names or as positions from 1. What is left out is worked out."""

    columns: Sequence[str] = ()
    lat: str | None = None
    lon: str | None = None
    id: str | None = None
    label: str | None = None
    metric: str | None = None


def select(table: Table, choice: Choice) -> Selection:
    """The columns that `choice` asks for, or else those that the evidence points to."""
    others = _with_others(table, choice, Selection(()))
    free = [column for column in table.own_columns if column not in (others.id, others.label)]
    found = (
        _asked(table, choice) or evidence.evident(table, free) or evidence.all_numbers(table, free)
    )
    if others.label in found.coordinates:
        raise InputError(f"{table.source}: the label, {choice.label}, cannot be a coordinate too")
    return _with_others(table, choice, found)


def select_features(
    table: Table,
    choice: Choice,
    ignored: Sequence[str],
    categories: Sequence[str],
    *,
    prefer_coordinates: bool,
) -> tuple[Selection, features.Preparation | None]:
    """The columns to predict from, and their preparation. A position on a sphere needs none."""
    others = _with_others(table, choice, Selection(()))
    unwanted = {others.id, others.label, *(_owned(table, c) for c in _find_all(table, ignored))}
    free = [column for column in table.own_columns if column not in unwanted]
    if choice.lat is not None or choice.metric == "haversine":
        return select(table, choice), None
    if choice.columns:
        asked = select(table, choice)
        if asked.geographic and choice.metric is None:
            return asked, None
        free = list(asked.coordinates)
    elif prefer_coordinates and (found := evidence.evident(table, free)):
        if found.geographic:
            return _with_others(table, choice, found), None
        free = list(found.coordinates)
    listed = bool(choice.columns) or (prefer_coordinates and found is not None)
    coded = _find_all(table, categories)
    columns, preparation = features.learn(table, free, listed=listed, categories=coded)
    sole = {_owned(table, column) for column in columns}
    if len(sole) == 1 and (owner := table.owner(columns[0])) and not listed:
        place = evidence.of_point_column(table, owner)
    elif len(columns) == 2 and not any(preparation.categories):
        place = evidence.on_sphere(table, columns, metric=choice.metric) or Selection(columns)
    else:
        place = Selection(columns)
    if place.geographic and choice.metric is None:
        return _with_others(table, choice, place), None
    return _with_others(table, choice, Selection(columns, crs=place.crs)), preparation


def _owned(table: Table, column: int) -> int:
    """The column of the file that holds this one."""
    return owner.column if (owner := table.owner(column)) else column


def _asked(table: Table, choice: Choice) -> Selection | None:
    """What the options ask for. Latitude and longitude are put in that order."""
    if choice.lat is not None and choice.lon is not None:
        return Selection(_find_all(table, [choice.lat, choice.lon]), geographic=True)
    if not choice.columns:
        return None
    columns = _find_all(table, choice.columns)
    owner = table.owner(columns[0])
    if owner and sorted(columns) == list(owner.coordinates) and owner.geometry:
        found = evidence.of_point_column(table, owner)
        return found if found.geographic else replace(found, coordinates=columns)
    if len(columns) == 2 and (pair := evidence.on_sphere(table, columns, metric=choice.metric)):
        return pair
    return Selection(columns)


def select_like(
    table: Table, choice: Choice, model: Heading, chosen: Selection, listed: Sequence[str] = ()
) -> Selection:
    """The columns of `table` that stand for those `chosen` in `model`, with the option `listed`."""
    wanted = chosen.coordinates
    if found := _asked(table, choice):
        found = _in_order(table, choice, found, model, chosen, listed)
    elif table.names and model.names:
        found = _by_name(table, model, chosen)
    elif not (table.names or model.names) and table.width == model.width:
        found = Selection(wanted)
    elif chosen.label is not None and len(wanted) < table.width == model.width - 1:
        table.notes.append(f"taken to have all the columns of {model.source} but the label")
        found = Selection([column - (column > chosen.label) for column in wanted])
    elif (
        chosen.geographic and (own := evidence.evident(table, table.own_columns)) and own.geographic
    ):
        found = own
    elif list(wanted) != sorted(wanted):
        # They could lie as in the other file, or in the order that they are used in.
        raise table.refusal(
            f"{(model if table.names else table).source} has no header to match the columns by; "
            f"list those of {table.source} that hold {model.titles(wanted)} with --query-columns"
        )
    elif (chosen.label is not None or not table.names) and table.width in (
        len(wanted),
        model.width,
    ):
        found = Selection(range(table.width) if table.width == len(wanted) else wanted)
    else:
        found = select(table, choice)
    if len(found.coordinates) != len(wanted):
        raise InputError(
            f"{model.source} has {len(wanted)} coordinate(s) ({model.titles(wanted)}) but "
            f"{table.source} has {len(found.coordinates)} ({table.titles(found.coordinates)}); "
            "choose with --columns and --query-columns"
        )
    owner = table.owner(found.coordinates[0])
    projected = owner is not None and owner.geographic is False and choice.lat is None
    if (chosen.geographic and projected) or len({chosen.crs, found.crs} - {None}) > 1:
        raise InputError(
            f"{model.source} is in {chosen.crs or 'latitude and longitude'} but {table.source} is "
            f"in {(owner and owner.crs) or 'a projected CRS'}; bring them to one CRS first"
        )
    return _with_others(table, choice, found)


def _in_order(
    table: Table,
    choice: Choice,
    found: Selection,
    model: Heading,
    chosen: Selection,
    listed: Sequence[str],
) -> Selection:
    """The queries' columns, which the user listed, in the order of the points' coordinates."""
    if choice.lat is not None or (found.geographic and chosen.geographic):
        return found
    if not chosen.geographic:  # Plain coordinates go in the order given, whatever their names.
        return replace(found, coordinates=_find_all(table, choice.columns), geographic=False)
    if (
        len(listed) == 2
        and model.named(listed[0]) + model.named(listed[1]) == [*chosen.coordinates][::-1]
    ):
        return replace(
            found, coordinates=found.coordinates[::-1]
        )  # Both lists put longitude first.
    if [names.axis(table.title(c)[-1:]) for c in found.coordinates] == ["x", "y"]:
        raise InputError(
            f"{table.source}: on a map x is the longitude, but {model.source} is searched by "
            "latitude and then longitude; say which is which with --query-lat and --query-lon"
        )
    return found


def _by_name(table: Table, model: Heading, chosen: Selection) -> Selection:
    wanted = [model.names[column] for column in chosen.coordinates]
    missing = [name for name in wanted if not table.named(name)]
    if not missing:
        columns = _find_all(table, wanted)
        owner = table.owner(columns[0])
        if not owner or (chosen.geographic and not owner.geographic):
            return Selection(columns)
        if owner.geographic or not model.named(table.title(owner.coordinates[-1])):
            return evidence.of_point_column(table, owner)  # It is not the same kind of point.
        return Selection(columns, crs=owner.crs)
    own = evidence.evident(table, table.own_columns)
    if own and chosen.geographic and own.geographic:
        return own
    # A point column goes with any other, and a geometry with x, y and z.
    if own and not chosen.geographic:
        spelled = " ".join([wanted[0], table.title(own.coordinates[0])]).lower()
        alike = re.fullmatch(r".*\[0\] .*\[0\]|(.*\.)?x (.*\.)?x", spelled)
        if alike and not own.geographic:
            return own
    raise table.refusal(
        f"{table.source} has no column {missing[0]!r}, which {model.source} has; list its columns "
        f"for {model.titles(chosen.coordinates)} with --query-columns, or use fewer with --columns"
    )


def counterpart(table: Heading, model: Heading, column: int | None) -> str | None:
    """How to ask `table` for what is in a column of `model`, if it has the like."""
    if column is None:
        return None
    if model.names and model.names[column] and table.named(model.names[column]):
        return model.names[column]
    by_position = not (model.names and table.names and model.names[column])
    return str(column + 1) if by_position and table.width == model.width else None


def _with_others(table: Table, choice: Choice, found: Selection) -> Selection:
    """Adds the id and the label."""
    id_column, label = (None if c is None else find(table, c) for c in (choice.id, choice.label))
    return replace(found, id=id_column, label=label)


def find(table: Heading, column: str) -> int:
    """The index of a column given by name or by position. A name wins over a position."""
    found = table.named(column)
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


def _find_all(table: Table, wishes: Sequence[str]) -> list[int]:
    """The columns of a list of names, positions and ranges. A point column gives its parts."""
    asked: list[int] = []
    for wish in wishes:
        span = None if table.named(wish) else re.fullmatch(r"(\d+)-(\d+)", wish)
        if span and 1 <= int(span[1]) <= int(span[2]) <= table.width:
            asked += range(int(span[1]) - 1, int(span[2]))
        else:
            asked.append(find(table, wish))
    whole = {each.column: each for each in table.point_columns}
    columns: list[int] = []
    for column in asked:
        if column in whole and whole[column].obstacle:
            evidence.of_point_column(table, whole[column])  # It raises, with the obstacle.
        columns += whole[column].coordinates if column in whole else [column]
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.source}: a column is chosen twice in {table.titles(columns)}")
    return columns
