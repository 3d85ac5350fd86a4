"""`nearz plot`."""

import warnings
from argparse import Namespace
from typing import TYPE_CHECKING, Any

import numpy as np

import nearz.plot
from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import Source, build_index, read_source
from nearz.cli.jobs import find_clusters, find_outliers
from nearz.cli.model import (
    fit,
    is_continuous,
    require_label,
    responses,
    score_each_k,
    settle_k,
    with_scaling,
)
from nearz.cli.outputs import output_suffix
from nearz.io.atomic import replacing
from nearz.io.columns import find
from nearz.io.names import LENGTH, words
from nearz.io.points import Rows
from nearz.plot.colours import MOST_COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The pictures that each option has a meaning for.
_LABELLED, _MODELLED = ("points", "regions", "scores"), ("regions", "scores")
_OPTIONS = {
    "query": ("neighbors",),
    "radius": ("neighbors", "clusters"),
    "min_points": ("clusters",),
    "deviations": ("outliers",),
    "k": ("neighbors", "graph", "regions", "outliers"),
    "label": _LABELLED,
    "regress": _LABELLED,
    "classes": _LABELLED,
    "standardize": _MODELLED,
}


def plot(arguments: Namespace) -> None:
    """Draws one picture of the points."""
    suffix = output_suffix(arguments, [".png", ".svg", ".pdf"])
    show = arguments.show or ("points" if arguments.query is None else "neighbors")
    for option, pictures in _OPTIONS.items():
        given = getattr(arguments, option)
        if given is not None and given is not False and show not in pictures:
            flag = "-k" if option == "k" else f"--{option.replace('_', '-')}"
            raise UsageError(f"{flag} goes with --show {' or '.join(pictures)}")
    if show == "neighbors" and arguments.query is None:
        raise UsageError("--show neighbors needs the place to search from, as in --query 1.5,2")
    if show == "clusters" and arguments.radius is None:
        raise UsageError("--show clusters needs --radius")
    if show in _MODELLED:
        require_label(arguments)
    if arguments.k == "auto" and show != "regions":
        raise UsageError("-k auto goes with --show regions")
    console = Console(quiet=arguments.quiet)
    with replacing(arguments.output) as file:
        # Scores are those of classify and regress. A picture is of places, if the table has any.
        features = show == "scores" or (None if arguments.label else False)
        numeric_label = arguments.regress or None
        source = read_source(arguments, console, numeric_label=numeric_label, features=features)
        figure = _draw(arguments, console, source, show)
        with warnings.catch_warnings(record=True, action="always") as complaints:
            figure.savefig(file, format=suffix[1:])
    if complaints:  # such as one for each letter that the font lacks
        console.note(f"matplotlib: {complaints[0].message}")


def _draw_labels(arguments: Namespace, console: Console, source: Source, show: str) -> "Figure":
    origin = source.origin
    numeric = arguments.regress or (not arguments.classes and _is_quantity(origin.rows, show))
    labels, classes = responses(source, numeric=numeric)
    if show == "scores":
        model = fit(
            arguments,
            console,
            with_scaling(arguments, console, source, numeric=numeric),
            numeric=numeric,
        )
        return nearz.plot.scores(score_each_k(arguments, console, model), regress=numeric)

    assert origin.selection.label is not None
    key: dict[str, Any] = {
        "classes": None if classes is None else classes.to_pylist(),
        "regress": numeric,
        "label": origin.heading.title(origin.selection.label) if origin.heading.names else None,
        **_options(arguments, source),
    }
    if show == "points":
        return nearz.plot.points(source.coordinates(), labels, **key)
    scaled = with_scaling(arguments, console, source, numeric=numeric)
    model = fit(arguments, console, scaled, numeric=numeric)
    index, standardize = model.predictor.index, scaled is not source
    if standardize:  # The picture is in the file's units, and takes its metric from an index.
        index = build_index(arguments, console.without_notes(), source, "scan")
    k = settle_k(arguments, console, model)
    return nearz.plot.regions(
        index, labels, k, weights=arguments.weights, standardize=standardize, **key
    )


def _is_quantity(rows: Rows, show: str) -> bool:
    """To colour points by, any number with more values than a legend has keys is a quantity."""
    if show == "points" and rows.targets is not None:
        targets = rows.targets[rows.numbers()]
        if np.isfinite(targets).all() and len(np.unique(targets)) > MOST_COLOURS:
            return True
    return is_continuous(rows)


def _draw(arguments: Namespace, console: Console, source: Source, show: str) -> "Figure":
    if show in _MODELLED or (show == "points" and source.origin.rows.labels is not None):
        return _draw_labels(arguments, console, source, show)
    options = _options(arguments, source)
    if show == "points":
        return nearz.plot.points(source.coordinates(), **options)
    if show == "zcurve":
        return nearz.plot.zcurve(source.coordinates(), **options)
    kdtree = show == "cells" and arguments.engine == "auto"
    index = build_index(arguments, console, source, "kdtree" if kdtree else None)
    if show == "cells":
        return nearz.plot.cells(index, **options)
    if show == "clusters":
        return nearz.plot.clusters(index, find_clusters(arguments, console, index)[0], **options)
    if show == "outliers":
        return nearz.plot.outliers(index, find_outliers(arguments, console, index)[1], **options)
    if show == "graph":
        return nearz.plot.graph(index, arguments.k or DEFAULT_K, **options)
    if len(arguments.query) != index.dims:
        raise UsageError(f"--query needs {index.dims} numbers: {', '.join(source.origin.titles)}")
    query = np.array(arguments.query)
    return nearz.plot.neighbors(index, query, arguments.k, radius=arguments.radius, **options)


def _options(arguments: Namespace, source: Source) -> "nearz.plot.Options":
    heading, selection = source.origin.heading, source.origin.selection
    titles = source.origin.titles
    options = nearz.plot.Options(names=titles if heading.names else [f"column {t}" for t in titles])
    if source.metric == "haversine":
        options["geographic"] = True
    if arguments.axes:
        wanted = [heading.title(find(heading, wish)) for wish in arguments.axes]
        if len(set(wanted)) != 2 or not set(wanted) <= set(titles):
            raise UsageError(f"--axes takes two of {heading.titles(selection.coordinates)}")
        options["dims"] = [titles.index(title) for title in wanted]
    drawn = [titles[axis] for axis in options.get("dims", range(len(titles)))]
    if source.box is not None or all(LENGTH.fullmatch(words(title)) for title in drawn):
        options["to_scale"] = True
    if arguments.view:
        options["view"] = arguments.view
    return options
