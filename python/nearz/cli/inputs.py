"""From a command's options to its points, its metric and its index."""

from argparse import Namespace
from dataclasses import dataclass
from typing import cast

import nearz
from nearz._store import Metric
from nearz.cli.arguments import UsageError
from nearz.cli.console import Console
from nearz.io.columns import Choice, Selection, is_axis, named, select, select_like
from nearz.io.formats import open_table
from nearz.io.points import BadRowError, Points, extract
from nearz.io.table import InputError, Kind, Table, TextOptions


@dataclass(frozen=True)
class Inputs:
    """What a command searches. Without a file of queries, they are the points themselves."""

    points: Points
    queries: Points
    metric: str


def load(arguments: Namespace, console: Console, queries_path: str | None = None) -> Inputs:
    """Reads the files, and tells the user how they were understood."""
    _check(arguments, queries_path)
    options = TextOptions(
        arguments.delimiter,
        arguments.decimal,
        arguments.header,
        arguments.skip_rows,
        arguments.encoding,
    )
    table = open_table(arguments.points, options)
    selection = select(table, Choice(arguments.columns, arguments.lat, arguments.lon, arguments.id))
    metric = _metric(arguments, table, selection)
    points = _extract(arguments, console, table, selection, metric)
    if queries_path is None:
        return Inputs(points, points, metric)

    other = open_table(queries_path, options)
    choice = Choice(arguments.query_columns, id=_query_id(arguments, table, selection, other))
    matched = select_like(other, choice, table, selection)
    if matched.geographic and not (selection.geographic or arguments.metric):
        raise InputError(
            f"{other.source} has latitude and longitude, but {table.source} does not name its "
            "columns; say which they are with --lat and --lon, or choose a --metric"
        )
    if not (choice.columns or (table.names and other.names)) and (table.names or other.names):
        other.notes.append("columns are matched in order, since one file does not name them")
    return Inputs(points, _extract(arguments, console, other, matched, metric), metric)


def build_index(arguments: Namespace, console: Console, inputs: Inputs) -> "nearz.Index":
    """Indexes the points, and tells the user what is measured."""
    index = nearz.Index(
        inputs.points.coordinates,
        metric=cast(Metric, inputs.metric),
        p=arguments.p,
        engine=arguments.engine,
        threads=arguments.threads,
    )
    detail = " in metres" if inputs.metric == "haversine" else ""
    detail += "" if arguments.p is None else f" with p={arguments.p:g}"
    console.note(f"{inputs.metric} distance{detail}, {index.engine} engine")
    return index


def _check(arguments: Namespace, queries_path: str | None) -> None:
    if (arguments.lat is None) != (arguments.lon is None):
        raise UsageError("--lat and --lon go together")
    if arguments.lat is not None and arguments.columns:
        raise UsageError("give either --columns, or --lat and --lon")
    if arguments.metric == "minkowski" and arguments.p is None:
        raise UsageError("--metric minkowski needs its power, as in --p 3")
    if arguments.p is not None and arguments.metric not in (None, "minkowski"):
        raise UsageError(f"--p goes with --metric minkowski, not {arguments.metric}")
    if arguments.points == queries_path == "-":
        raise UsageError("only one of POINTS and QUERIES can be standard input")


def _metric(arguments: Namespace, table: Table, selection: Selection) -> str:
    if arguments.p is not None:
        return "minkowski"
    metric: str = arguments.metric or ("haversine" if selection.geographic else "euclidean")
    if metric == "haversine" and not selection.geographic:
        columns = selection.coordinates
        # On a map x is the longitude, so taking x and y in order would swap them.
        if len(columns) != 2 or (is_axis(table, columns[0]) and not arguments.columns):
            raise InputError(
                f"haversine needs a latitude and a longitude, and {table.source} has "
                f"{table.titles(columns)}; say which they are with --lat and --lon"
            )
    return metric


def _query_id(arguments: Namespace, table: Table, chosen: Selection, other: Table) -> str | None:
    """--query-id, or else the counterpart of the --id column where the queries have one."""
    given: str | None = arguments.query_id
    if given is not None or chosen.id is None:
        return given
    if table.names and named(other, table.names[chosen.id]):
        return table.names[chosen.id]
    if not (table.names and other.names) and other.width == table.width:
        return str(chosen.id + 1)
    other.notes.append(f"no column {table.title(chosen.id)}; --query-id gives these rows names")
    return None


def _extract(
    arguments: Namespace, console: Console, table: Table, selection: Selection, metric: str
) -> Points:
    try:
        points = extract(
            table, selection, on_sphere=metric == "haversine", skip_invalid=arguments.skip_invalid
        )
    except BadRowError as error:
        raise InputError(f"{error}; --skip-invalid leaves out such rows") from None
    used = {*selection.coordinates, selection.id}
    unused = [column for column in range(table.width) if column not in used]
    if not table.names:  # A trailing delimiter is not worth a mention.
        unused = [column for column in unused if table.kind(column) is not Kind.EMPTY]
    summary = f"{len(points.coordinates):,} row(s), columns {table.titles(selection.coordinates)}"
    summary += f" (not used: {table.titles(unused)})" if unused else ""
    for note in (summary, *table.notes):
        console.note(f"{table.source}: {note}")
    return points
