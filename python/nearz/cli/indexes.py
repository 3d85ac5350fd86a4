"""`nearz build` and `nearz info`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

import nearz
from nearz.cli.arguments import UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import build_index, describe_metric, read_source
from nearz.cli.model import is_continuous, with_scaling
from nearz.cli.outputs import output_suffix
from nearz.cli.reports import aligned
from nearz.io.saved import Origin, save_index

_MOST_COLUMNS = 20
_MOST_AXES = 4  # of a node's box


def build(arguments: Namespace) -> None:
    """Saves an index, with its table's column names, row numbers, ids and labels."""
    output_suffix(arguments, [".nearz"])
    os.stat(os.path.dirname(arguments.output) or ".")  # A wrong folder fails before the work.
    console = Console(quiet=arguments.quiet)
    labelled = arguments.label is not None
    source = read_source(
        arguments, console, numeric_label=None, features=labelled, whole=arguments.keep_columns
    )
    if labelled and len(source.content):
        source = with_scaling(arguments, console, source, numeric=is_continuous(source.origin.rows))
    elif arguments.standardize or arguments.ignore or arguments.categories:
        raise UsageError("--standardize, --ignore and --categories go with --label")
    index = build_index(arguments, console, source)
    with console.counting("saving") as progress:
        save_index(index, source.origin, arguments.output, progress, source.table)
    console.note(f"wrote {arguments.output}, {os.path.getsize(arguments.output):,} bytes")


def info(arguments: Namespace) -> None:
    """Describes the points and their index."""
    console = Console(quiet=arguments.quiet)
    source = read_source(arguments, console)
    index = build_index(arguments, console, source)
    wants_tree = arguments.tree or arguments.depth is not None
    if wants_tree and index.engine == "scan":
        if source.content is index or arguments.engine == "scan":
            raise UsageError("a scan has no tree; build one with --engine kdtree or zcurve")
        index = build_index(arguments, console, source, "kdtree")
    index.compact()  # One that was changed before it was saved has no single tree.
    lines = [*_summary(index, source.origin), "", *_columns(index, source.origin)]
    print("\n".join(lines))
    if wants_tree:
        print()
        sys.stdout.writelines(_tree(index, source.origin, arguments.depth))
    sys.stdout.flush()


def _summary(index: "nearz.Index", origin: Origin) -> Iterator[str]:
    absent = origin.rows.total - len(index)
    facts = {
        "points": f"{len(index):,}" + (f" ({absent:,} more rows left out)" if absent else ""),
        "dimensions": f"{index.dims}, {index.dtype}",
        "metric": describe_metric(index),
    }
    if index.box is not None:
        facts["box"] = ", ".join(f"{length:g}" for length in index.box)
    for name, column in (("id", origin.selection.id), ("label", origin.selection.label)):
        if column is not None:
            facts[name] = origin.heading.title(column)
    facts |= {"engine": index.engine, "memory": f"{index.nbytes:,} bytes"}
    if index.engine != "scan" and len(index):
        tree = index.tree()
        leaves = np.count_nonzero(tree.is_leaf)
        facts["tree"] = (
            f"{len(tree.depth):,} node(s), {leaves:,} of them leaves, depth {tree.depth.max()}"
        )
    return (f"{name:<12}{value}" for name, value in facts.items())


def _columns(index: "nearz.Index", origin: Origin) -> list[str]:
    if not len(index):
        return []
    rows = [["column", "min", "mean", "max"]]
    for title, values in zip(origin.titles[:_MOST_COLUMNS], index.points().T, strict=False):
        figures = (values.min(), values.mean(dtype=np.float64), values.max())
        rows.append([title, *(_number(figure, index) for figure in figures)])
    more = index.dims - _MOST_COLUMNS
    return aligned(rows) + [f"and {more} more columns"] * (more > 0)


def _tree(index: "nearz.Index", origin: Origin, deepest: int | None) -> Iterator[str]:
    """A line for each node: its size, its box and, for a leaf, its rows."""
    tree = index.tree()
    rows = origin.rows.numbers()[tree.order]
    if index.metric in ("haversine", "cosine"):
        yield "Boxes are those of the points as unit vectors.\n"
    shown = tree.depth <= (np.inf if deepest is None else deepest)
    for node in np.flatnonzero(shown):
        ends = zip(tree.low[node, :_MOST_AXES], tree.high[node, :_MOST_AXES], strict=True)
        box = " x ".join(f"[{_number(low, index)}, {_number(high, index)}]" for low, high in ends)
        box += " x ..." * (tree.low.shape[1] > _MOST_AXES)
        begin, count = int(tree.begin[node]), int(tree.count[node])
        line = f"{'  ' * tree.depth[node]}{'leaf' if tree.is_leaf[node] else 'node'}"
        line += f" of {count:,} in {box}"
        if tree.is_leaf[node]:
            line += ": rows " + " ".join(map(str, np.sort(rows[begin : begin + count]).tolist()))
        yield line + "\n"


def _number(value: float, index: "nearz.Index") -> str:
    """Enough digits for a map coordinate in millimetres, and none that float32 makes up."""
    return f"{value:.{7 if index.dtype == np.float32 else 10}g}"
