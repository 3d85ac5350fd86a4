"""From a command's options to its points, its metric and its index."""

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import nearz
from nearz._metrics import Metric, Unit
from nearz._store import Engine
from nearz.cli.arguments import UsageError
from nearz.cli.console import Console
from nearz.cli.outputs import refuse_output_onto_input
from nearz.io import names
from nearz.io.arrow import release_memory
from nearz.io.columns import Choice, counterpart, find, select, select_features, select_like
from nearz.io.errors import InputError
from nearz.io.evidence import Selection, is_sky
from nearz.io.features import Preparation
from nearz.io.formats import is_saved_index, open_table
from nearz.io.points import BadRowError, Points, extract
from nearz.io.saved import Origin, load_index, remains
from nearz.io.table import Heading, Kind, Table, TextOptions

_UNIT_NAMES = {"m": "metres", "km": "km", "rad": "radians", "deg": "degrees", "arcsec": "arcsec"}


@dataclass(frozen=True)
class Source:
    """A file's points, which are yet to be indexed, or a saved index."""

    origin: Origin
    content: "NDArray[Any] | nearz.Index"
    metric: str
    unit: Unit | None  # of haversine's distances
    box: NDArray[np.float64] | None
    table: Table | None = None  # for a command that writes its cells back

    @property
    def axes(self) -> list[str]:
        """The titles of the coordinates, unless they are angles."""
        return [] if self.metric == "haversine" else self.origin.titles

    def coordinates(self) -> NDArray[Any]:
        return self.content.points() if isinstance(self.content, nearz.Index) else self.content


def read_source(
    arguments: Namespace,
    console: Console,
    *,
    numeric_label: bool | None = False,
    features: bool | None = False,
    whole: bool = False,
) -> Source:
    """Reads the first file, and tells the user how it was understood.

    `numeric_label` is as in `extract`. With `features`, the columns are those to predict from;
    with None, only if the table has no evident coordinates. `whole` keeps the table.
    """
    _check(arguments)
    refuse_output_onto_input(arguments)
    if arguments.threads is not None:
        pa.set_cpu_count(min(arguments.threads, pa.cpu_count()))
    if is_saved_index(arguments.points):
        return _read_saved(arguments, console, whole=whole)
    table = _open(arguments, arguments.points, may_lack_numbers=features is not False)
    wishes = arguments.columns, arguments.lat, arguments.lon, arguments.id, arguments.label
    choice, preparation = Choice(*wishes, arguments.metric), None
    if features is False or arguments.box:
        selection = select(table, choice)
    else:
        selection, preparation = select_features(
            table, choice, arguments.ignore, arguments.categories, prefer_coordinates=not features
        )
    metric = _metric(arguments, table, selection)
    unit = arguments.unit
    if metric == "haversine":
        selection = replace(selection, geographic=True)
        unit = unit or ("deg" if is_sky(table, selection.coordinates) else "m")
    elif unit:
        raise UsageError(
            f"--unit goes with positions on a sphere, and {table.source} is searched with the "
            f"{metric} metric on {table.titles(selection.coordinates)}; see --lat and --lon"
        )
    box = _box(arguments, table, selection, metric)
    points = _extract(
        arguments, console, table, selection, metric, preparation, numeric_label=numeric_label
    )
    plain = not (arguments.metric or arguments.box or (preparation and any(preparation.categories)))
    if plain and _may_be_degrees(table, selection, points.coordinates):
        x, y = map(table.title, selection.coordinates)
        console.note(
            f"{table.source}: {x} and {y} are measured on a plane; "
            f"if they are degrees, use --lat {y} --lon {x}"
        )
    heading = Heading(table.source, table.width, table.names)
    origin, kept = Origin(heading, selection, points.rows, preparation), table if whole else None
    del table
    release_memory()
    return Source(origin, points.coordinates, metric, unit, box, kept)


def read_queries(
    arguments: Namespace, console: Console, source: Source, *, numeric_label: bool = False
) -> Source:
    """Reads the second file, whose columns stand for those of the first and are prepared alike."""
    model, chosen = source.origin.heading, source.origin.selection
    preparation = source.origin.preparation
    table = _open(arguments, arguments.queries, may_lack_numbers=preparation is not None)
    ids = arguments.query_id or counterpart(table, model, chosen.id)
    if ids is None and chosen.id is not None and arguments.command != "join":
        table.notes.append(f"no column {model.title(chosen.id)}; --query-id gives these rows names")
    label = counterpart(table, model, chosen.label) if arguments.predicts else None
    choice = Choice(
        arguments.query_columns, arguments.query_lat, arguments.query_lon, ids, label, source.metric
    )
    matched = select_like(table, choice, model, chosen, arguments.columns)
    if matched.geographic and not (chosen.geographic or arguments.metric):
        raise InputError(
            f"{table.source} has latitude and longitude, but {model.source} is not known to; "
            "say which its columns are with --lat and --lon, or choose a --metric"
        )
    if not (choice.columns or choice.lat) and bool(model.names) != bool(table.names):
        table.notes.append("columns are matched in order, since one file does not name them")
    labels = {"numeric_label": numeric_label, "label_needed": False}
    points = _extract(arguments, console, table, matched, source.metric, preparation, **labels)
    origin = Origin(table, matched, points.rows, preparation)
    places = preparation.scaled(points.coordinates) if preparation else points.coordinates
    return replace(source, origin=origin, content=places, table=table)


def build_index(
    arguments: Namespace, console: Console, source: Source, engine: Engine | None = None
) -> "nearz.Index":
    """Indexes the points unless they are already, and tells the user what is measured."""
    index = source.content
    if not isinstance(index, nearz.Index):
        with console.counting("building") as progress:
            index = nearz.Index(
                index,
                metric=cast(Metric, source.metric),
                p=arguments.p,
                unit=source.unit,
                box=source.box,
                engine=engine or arguments.engine,
                device=arguments.device,
                threads=arguments.threads,
                progress=progress,
            )
    elif arguments.device != "cpu":
        if len(index) < index.id_count:
            raise UsageError("--device cuda cannot take an index from which points were removed")
        index = nearz.Index(index.points(), device=arguments.device, **space_of(index))
    place = "" if index.device == "cpu" else f" on {index.device}"
    console.note(f"{describe_metric(index)}, {index.engine} engine{place}")
    return index


def space_of(index: "nearz.Index") -> dict[str, Any]:
    """The keywords for another index that measures as this one does."""
    return {"metric": index.metric, "p": index.p, "box": index.box, "unit": index.unit}


def describe_metric(index: "nearz.Index") -> str:
    if index.metric == "inner_product":
        return "minus the inner product"
    detail = f" in {_UNIT_NAMES[index.unit]}" if index.unit else ""
    detail += f" with p={index.p:g}" if index.metric == "minkowski" else ""
    detail += "" if index.box is None else " in a periodic box"
    return f"{index.metric} distance{detail}"


def _check(arguments: Namespace) -> None:
    for side in ("", "query-") if arguments.queries else ("",):
        lat, lon, columns = (
            getattr(arguments, f"{side}{name}".replace("-", "_"))
            for name in ("lat", "lon", "columns")
        )
        if (lat is None) != (lon is None):
            raise UsageError(f"--{side}lat and --{side}lon go together")
        if lat is not None and columns:
            raise UsageError(f"give either --{side}columns, or --{side}lat and --{side}lon")
    if arguments.metric == "minkowski" and arguments.p is None:
        raise UsageError("--metric minkowski needs its power, as in --p 3")
    if arguments.p is not None and arguments.metric not in (None, "minkowski"):
        raise UsageError(f"--p goes with --metric minkowski, not {arguments.metric}")
    if arguments.points == arguments.queries == "-":
        raise UsageError("only one of the two files can be standard input")


def _box(
    arguments: Namespace, table: Table, selection: Selection, metric: str
) -> NDArray[np.float64] | None:
    """The period of each axis."""
    if arguments.box is None:
        return None
    dims = len(selection.coordinates)
    if metric in ("haversine", "cosine", "inner_product"):
        raise UsageError(f"--box does not go with the {metric} metric")
    if len(arguments.box) not in (1, dims):
        raise UsageError(
            f"--box takes one length, or one for each of {table.titles(selection.coordinates)}"
        )
    return np.broadcast_to(arguments.box, dims).astype(np.float64)


def _open(arguments: Namespace, path: str, *, may_lack_numbers: bool) -> Table:
    options = TextOptions(
        arguments.delimiter,
        arguments.decimal,
        arguments.header,
        arguments.skip_rows,
        arguments.encoding,
        arguments.header_rows,
        arguments.quotes,
        may_lack_numbers,
    )
    return open_table(path, options)


def _read_saved(arguments: Namespace, console: Console, *, whole: bool) -> Source:
    with console.counting("loading") as progress:
        index, origin, table = load_index(
            arguments.points, threads=arguments.threads, progress=progress
        )
    heading, selection = origin.heading, origin.selection

    def same(wishes: list[str | None], *columns: int | None) -> bool:
        return {find(heading, wish) for wish in wishes if wish is not None} <= set(columns)

    titles = [heading.title(column) for column in selection.coordinates]
    box = [] if index.box is None else index.box.tolist()
    agrees = {
        "--columns": not arguments.columns or arguments.columns == titles,
        "--lat": same([arguments.lat, arguments.lon], *selection.coordinates),
        "--id": same([arguments.id], selection.id),
        "--label": same([arguments.label], selection.label),
        "--metric": arguments.metric in (None, index.metric),
        "--unit": arguments.unit in (None, index.unit),
        "--p": arguments.p in (None, index.p),
        "--box": not arguments.box or box in (arguments.box, arguments.box * index.dims),
        "--ignore": not arguments.ignore,
        "--categories": not arguments.categories,
        "--engine": arguments.engine in ("auto", index.engine),
    }
    for option, agreed in agrees.items():
        if not agreed:
            raise UsageError(
                f"{heading.source} is a saved index, which keeps the choices that it was built "
                f"with; give {option} to nearz build"
            )
    columns = heading.titles(selection.coordinates)
    console.note(f"{heading.source}: an index of {len(index):,} row(s), columns {columns}")
    if origin.preparation and origin.preparation.scale:
        console.note(f"{heading.source}: its numbers are standardized, and so are its distances")
    if whole and table is None:
        table = remains(index, origin)
        if table.width < heading.width:
            console.note(
                f"{heading.source} lacks its table's other columns; nearz build --keep-columns "
                "saves them"
            )
    return Source(origin, index, index.metric, index.unit, index.box, table if whole else None)


def _metric(arguments: Namespace, table: Table, selection: Selection) -> str:
    if arguments.p is not None:
        return "minkowski"
    metric: str = arguments.metric or ("haversine" if selection.geographic else "euclidean")
    if metric == "haversine" and not selection.geographic:
        columns = selection.coordinates
        by_position = arguments.columns and not table.owner(columns[0])
        # On a map x is the longitude, so taking x and y in order would swap them.
        if len(columns) != 2 or (_axis(table, columns[0]) == "x" and not by_position):
            raise InputError(
                f"haversine needs a latitude and a longitude, and {table.source} has "
                f"{table.titles(columns)}; say which they are with --lat and --lon"
            )
    return metric


def _axis(table: Table, column: int) -> str:
    """The letter of an axis, which may be one of a geometry."""
    title = table.title(column)
    return names.axis(title.rpartition(".")[2] if table.owner(column) else title)


def _may_be_degrees(table: Table, selection: Selection, points: NDArray[Any]) -> bool:
    """Whether the coordinates are an x and a y of no known unit, which would fit on the globe."""
    if selection.geographic or selection.crs or table.is_cloud or points.shape[1] != 2:
        return False
    named = [_axis(table, column) for column in selection.coordinates] == ["x", "y"]
    # Whole numbers are seldom degrees, unless the file calls them a geometry.
    if not named or not (table.owner(selection.coordinates[0]) or np.any(points[:100] % 1)):
        return False
    return bool(np.all(np.abs(points) <= (180, 90)))


def _extract(
    arguments: Namespace,
    console: Console,
    table: Table,
    selection: Selection,
    metric: str,
    preparation: Preparation | None,
    **options: Any,
) -> Points:
    read = selection
    if preparation is not None:
        options["values"] = preparation.encode(table, selection.coordinates)
        read = replace(selection, coordinates=preparation.columns(selection.coordinates))
    try:
        points = extract(table, read, metric=metric, skip_invalid=arguments.skip_invalid, **options)
    except BadRowError as error:
        if getattr(arguments, "scheduler", None) is not None:
            raise
        raise InputError(f"{error}; --skip-invalid leaves out such rows") from None
    used = {*selection.coordinates, selection.id, selection.label}
    used |= {x.column for x in table.point_columns if not used.isdisjoint(x.coordinates)}
    unused = [column for column in table.own_columns if column not in used]
    if not table.names:  # A trailing delimiter is not worth a mention.
        unused = [column for column in unused if table.kind(column) is not Kind.EMPTY]
    summary = f"{len(points.coordinates):,} row(s), columns {table.titles(selection.coordinates)}"
    summary += "" if selection.label is None else f", label {table.title(selection.label)}"
    if unused and not arguments.copies and not any(x.startswith("left out") for x in table.notes):
        summary += f" (not used: {table.titles(unused)})"
    for note in (summary, *table.notes):
        console.note(f"{table.source}: {note}")
    return points
