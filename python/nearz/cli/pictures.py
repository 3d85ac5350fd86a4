"""`nearz plot`."""

import warnings
from argparse import Namespace
from typing import TYPE_CHECKING

import numpy as np

import nearz.plot
from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import Source, build_index, read_source
from nearz.cli.model import fit, responses, score_each_k, settle_k
from nearz.cli.outputs import output_suffix
from nearz.io.atomic import replacing
from nearz.io.columns import find

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The pictures that each option has a meaning for.
_OPTIONS = {
    "query": ("neighbors",),
    "radius": ("neighbors",),
    "k": ("neighbors", "graph", "regions"),
    "label": ("points", "regions", "scores"),
    "regress": ("points", "regions", "scores"),
    "standardize": ("regions", "scores"),
}


def plot(arguments: Namespace) -> None:
    """Draws one picture of the points."""
    suffix = output_suffix(arguments, [".png", ".svg", ".pdf"])
    show = arguments.show or ("points" if arguments.query is None else "neighbors")
    for option, pictures in _OPTIONS.items():
        given = getattr(arguments, option)
        if given is not None and given is not False and show not in pictures:
            flag = "-k" if option == "k" else f"--{option}"
            raise UsageError(f"{flag} goes with --show {' or '.join(pictures)}")
    if show == "neighbors" and arguments.query is None:
        raise UsageError("--show neighbors needs the place to search from, as in --query 1.5,2")
    if arguments.k == "auto" and show != "regions":
        raise UsageError("-k auto goes with --show regions")
    console = Console(quiet=arguments.quiet)
    with replacing(arguments.output) as file:
        source = read_source(arguments, console, numeric_label=arguments.regress)
        figure = _draw(arguments, console, source, show)
        with warnings.catch_warnings(record=True, action="always") as complaints:
            figure.savefig(file, format=suffix[1:])
    if complaints:  # such as one for each letter that the font lacks
        console.note(f"matplotlib: {complaints[0].message}")


def _draw(arguments: Namespace, console: Console, source: Source, show: str) -> "Figure":
    numeric = arguments.regress
    if show == "scores":
        model = fit(arguments, console, source, numeric=numeric)
        return nearz.plot.scores(score_each_k(arguments, console, model), regress=numeric)

    options = _options(arguments, source)
    if show == "points" and source.origin.rows.labels is None:
        return nearz.plot.points(source.coordinates(), **options)
    if show in ("points", "regions"):
        labels, classes = responses(source, numeric=numeric)
        names = None if classes is None else classes.to_pylist()
        if show == "points":
            return nearz.plot.points(
                source.coordinates(), labels, classes=names, regress=numeric, **options
            )
        model = fit(arguments, console, source, numeric=numeric)
        index = model.predictor.index
        return nearz.plot.regions(
            _unscaled(arguments, source) if arguments.standardize else index,
            labels,
            settle_k(arguments, console, model),
            classes=names,
            regress=numeric,
            weights=arguments.weights,
            standardize=arguments.standardize,
            **options,
        )
    if show == "zcurve":
        return nearz.plot.zcurve(source.coordinates(), **options)
    kdtree = show == "cells" and arguments.engine == "auto"
    index = build_index(arguments, console, source, "kdtree" if kdtree else None)
    if show == "cells":
        return nearz.plot.cells(index, **options)
    if show == "graph":
        return nearz.plot.graph(index, arguments.k or DEFAULT_K, **options)
    if len(arguments.query) != index.dims:
        raise UsageError(f"--query needs {index.dims} numbers: {', '.join(source.origin.titles)}")
    query = np.array(arguments.query)
    return nearz.plot.neighbors(index, query, arguments.k, radius=arguments.radius, **options)


def _unscaled(arguments: Namespace, source: Source) -> "nearz.Index":
    """The picture is in the file's units, and takes its metric from an index."""
    return build_index(arguments, Console(quiet=True), source, "scan")


def _options(arguments: Namespace, source: Source) -> "nearz.plot.Options":
    heading, selection = source.origin.heading, source.origin.selection
    titles = source.origin.titles
    options = nearz.plot.Options(names=titles if heading.names else [f"column {t}" for t in titles])
    if selection.geographic or source.metric == "haversine":
        options["dims"] = (1, 0)
    if arguments.axes:
        columns = [find(heading, wish) for wish in arguments.axes]
        if len(set(columns)) != 2 or not set(columns) <= set(selection.coordinates):
            raise UsageError(f"--axes takes two of {heading.titles(selection.coordinates)}")
        options["dims"] = [list(selection.coordinates).index(column) for column in columns]
    if arguments.view:
        options["view"] = arguments.view
    return options
