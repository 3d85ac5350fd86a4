"""The commands and their options."""

import argparse
import sys
from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from nearz.cli.help import COMMANDS, FILES, OVERVIEW

DEFAULT_K = 5
NORMALS_K, OUTLIERS_K, DEVIATIONS = 30, 20, 2.0  # as Open3D's manual has them
_METRICS = (
    "euclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "haversine",
    "inner_product",
)
_UNITS = ("m", "km", "rad", "deg", "arcsec")
_ENGINES = ("auto", "zcurve", "kdtree", "scan")
_PICTURES = (
    "points",
    "neighbors",
    "graph",
    "zcurve",
    "cells",
    "regions",
    "scores",
    "clusters",
    "outliers",
)
_NUMBER_LISTS = ("--query", "--view", "--toward", "--radius")


class UsageError(Exception):
    """Options that do not go together."""


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The options, with `command`, the name of the function to run, and its `module`."""
    name = argv[0] if argv else None
    if name not in COMMANDS:
        raise SystemExit(_answer_without_command(name))
    module, add_options = _COMMANDS[name]
    operands, summary, details, examples = COMMANDS[name]
    parser = argparse.ArgumentParser(
        prog=f"nearz {name}",
        usage=f"%(prog)s {operands} [options]",
        description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}",
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=name, module=f"nearz.cli.{module}", predicts=module == "predict")
    parser.set_defaults(
        queries=None, query_id=None, query_lat=None, query_lon=None, label=None, device="cpu"
    )
    parser.set_defaults(ignore=(), categories=(), copies=module in ("join", "jobs"))
    parser.add_argument("points", metavar=operands.split()[0], help=FILES)
    add_options(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="print no notes or progress")
    _add_column_options(parser, two_files=name in ("query", "join", "classify", "regress"))
    _add_index_options(parser)
    _add_text_options(parser)

    words: list[str] = []
    for word in argv[1:]:  # argparse would take -1,-5 for an option.
        words.append(f"{words.pop()}={word}" if words and words[-1] in _NUMBER_LISTS else word)
    arguments = parser.parse_intermixed_args(words)
    if (getattr(arguments, "radius", None) or 0) < 0 and arguments.metric != "inner_product":
        parser.error("argument --radius: only --metric inner_product takes a negative one")
    if getattr(arguments, "scheduler", None) is not None:
        arguments.module = "nearz.cli.cluster"
    return arguments


def _answer_without_command(word: str | None) -> int:
    if word in ("-h", "--help"):
        print(OVERVIEW, end="", flush=True)
        return 0
    if word == "--version":
        import nearz

        print(f"nearz {nearz.__version__}")
        return 0
    if word is not None:
        raise UsageError(f"{word!r} is not a command; choose from {', '.join(COMMANDS)}")
    print(OVERVIEW, end="", file=sys.stderr)
    return 2


def _add_search_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", type=_whole(1), help=f"how many neighbours to find (default: {DEFAULT_K})")
    add("--radius", type=_at_least(-inf), metavar="R", help="all within R; with -k, the nearest")
    add("-o", "--output", default="-", metavar="FILE", help="a .csv, .parquet, .npz or .npy file")
    add("--device", choices=("cpu", "cuda"), metavar="NAME", help="cpu, or cuda for a GPU")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, or local: for Parquet folders")


def _add_graph_options(parser: argparse.ArgumentParser) -> None:
    _add_search_options(parser)
    parser.add_argument(
        "--include-self", action="store_true", help="list each point first among its k neighbours"
    )


def _add_query_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("queries", metavar="QUERIES", help="the places to search from")
    _add_search_options(parser)


def _add_copy_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    formats = "a .csv, .parquet, .npz, .ply, .las or .laz file (default: CSV on standard output)"
    add("-o", "--output", default="-", metavar="FILE", help=formats)
    add("--replace", action="store_true", help="drop old columns that are named like the new")


def _add_join_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("queries", metavar="QUERIES", help="the rows to find a match for")
    add("-k", type=_k_or("all"), default=1, help="matches for each row, or all (default: 1)")
    add("--radius", type=_at_least(-inf), metavar="R", help="match only within R")
    add("--mutual", action="store_true", help="match only rows that are nearest to each other")
    _add_copy_options(parser)


def _add_min_points(parser: argparse.ArgumentParser) -> None:
    meaning = "how many within R, itself included, make a point a cluster's core (default: 1)"
    parser.add_argument("--min-points", type=_whole(1), metavar="N", help=meaning)


def _add_deviations(parser: argparse.ArgumentParser) -> None:
    meaning = f"standard deviations above the mean that make an outlier (default: {DEVIATIONS:g})"
    parser.add_argument("--deviations", type=_at_least(0), metavar="S", help=meaning)


def _add_clusters_options(parser: argparse.ArgumentParser) -> None:
    reach = "the longest step between points of a cluster"
    parser.add_argument("--radius", type=_at_least(0), required=True, metavar="R", help=reach)
    _add_min_points(parser)
    _add_copy_options(parser)


def _add_normals_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", type=_whole(1), help=f"the points to fit, its own included (default: {NORMALS_K})")
    add("--radius", type=_at_least(0), metavar="R", help="fit all within R; with -k, the nearest")
    add("--toward", type=_numbers, metavar="X,Y,Z", help="the place to face (default: upward)")
    _add_copy_options(parser)


def _add_outliers_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", type=_whole(1), help=f"how many neighbours to measure (default: {OUTLIERS_K})")
    _add_deviations(parser)
    add("--remove", action="store_true", help="leave the outliers out of the output")
    _add_copy_options(parser)


def _add_feature_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    columns: dict[str, Any] = {"type": _column_list, "default": (), "metavar": "A,B,..."}
    add("--ignore", help="columns that are not features", **columns)
    add("--categories", help="columns of numbers that are codes", **columns)
    add(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="whether to scale numbers to mean 0 and deviation 1 (default: what scores better)",
    )


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", metavar="COLUMN", help="the column to predict")
    add("-k", type=_k_or("auto"), help=f"a number of neighbours, or auto (default: {DEFAULT_K})")
    add("--max-k", type=_whole(1), default=50, metavar="K", help="the last k to try (default: 50)")
    _add_feature_options(parser)
    add("--classes", action="store_true", help="the labels are classes, even if they look measured")
    add(
        "--weights",
        choices=("uniform", "distance"),
        default="uniform",
        help="distance weighs each neighbour by 1 / distance",
    )


def _add_predict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("queries", nargs="?", metavar="TEST", help="the rows to predict, with or without labels")
    _add_model_options(parser)
    add("-o", "--output", metavar="FILE", help="write the predictions: - or a file, as for join")


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the .nearz file to write")
    add("--label", metavar="COLUMN", help="labels to keep, for classify and regress")
    _add_feature_options(parser)
    add("--keep-columns", action="store_true", help="keep the whole table, for join to carry")
    parser.set_defaults(k=None, weights="uniform")  # The scaling is chosen for these.


def _add_info_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tree", action="store_true", help="print the tree, a node a line")
    add("--depth", type=_whole(0), metavar="N", help="print it only N levels down")


def _add_plot_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="a .png, .svg or .pdf file")
    add("--show", choices=_PICTURES, metavar="PICTURE", help=", ".join(_PICTURES))
    add("--query", type=_numbers, metavar="X,Y,...", help="show the neighbours of this place")
    add("--radius", type=_at_least(-inf), metavar="R", help="of the search, or of the clusters")
    _add_min_points(parser)
    _add_deviations(parser)
    add("--axes", type=_column_list, metavar="A,B", help="the two coordinates to draw")
    add("--view", type=_numbers, metavar="X0,X1,Y0,Y1", help="the part to draw")
    _add_model_options(parser)
    add("--regress", action="store_true", help="the labels are quantities, not classes")


# Each command's module, and the options that are its own.
_COMMANDS = {
    "graph": ("search", _add_graph_options),
    "query": ("search", _add_query_options),
    "join": ("join", _add_join_options),
    "clusters": ("jobs", _add_clusters_options),
    "normals": ("jobs", _add_normals_options),
    "outliers": ("jobs", _add_outliers_options),
    "classify": ("predict", _add_predict_options),
    "regress": ("predict", _add_predict_options),
    "build": ("indexes", _add_build_options),
    "info": ("indexes", _add_info_options),
    "plot": ("pictures", _add_plot_options),
}


def _add_column_options(parser: argparse.ArgumentParser, *, two_files: bool) -> None:
    add = parser.add_argument_group("columns (by name, or by position from 1)").add_argument
    add(
        "--columns",
        type=_column_list,
        default=(),
        metavar="A,B,...",
        help="the coordinates, as in x,y or 2-4 (default: what the file declares, else latitude "
        "and longitude, x, y and z, or RA and Dec, else all numbers but ids and labels; to "
        "predict from, all columns but ids and the label)",
    )
    add("--lat", metavar="COLUMN", help="latitude in degrees")
    add("--lon", metavar="COLUMN", help="longitude in degrees")
    add("--id", metavar="COLUMN", help="names to write beside the row numbers")
    if two_files:
        add(
            "--query-columns",
            type=_column_list,
            default=(),
            metavar="A,B,...",
            help="the same coordinates in the second file, if they are named differently",
        )
        add("--query-lat", metavar="COLUMN", help="latitude in the second file")
        add("--query-lon", metavar="COLUMN", help="longitude in the second file")
        add("--query-id", metavar="COLUMN", help="the names in the second file, if not under --id")
    add(
        "--skip-invalid",
        action="store_true",
        help="leave out bad rows; the rest keep their numbers",
    )


def _add_index_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--metric", type=str.lower, choices=_METRICS, metavar="NAME", help=", ".join(_METRICS))
    add("--p", type=_at_least(1), help="the power of the minkowski metric, from 1 to inf")
    units = f"for haversine: {', '.join(_UNITS)} (default: m, or deg for RA and Dec)"
    add("--unit", type=str.lower, choices=_UNITS, metavar="NAME", help=units)
    add("--box", type=_lengths, metavar="L,...", help="periodic lengths: one, or one for each axis")
    add("--engine", choices=_ENGINES, default="auto", metavar="NAME", help=", ".join(_ENGINES))
    add("--threads", type=_whole(1), metavar="N", help="default: all available CPUs")


def _add_text_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("text files (needed only where a message asks)").add_argument
    add("--delimiter", type=_delimiter, metavar="CHAR", help="one character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a line names the columns")
    add("--skip-rows", type=_whole(0), metavar="N", help="the number of lines above the table")
    add("--header-rows", type=_whole(1), metavar="N", help="its lines; the first has the names")
    add("--quotes", action=argparse.BooleanOptionalAction, help='whether " encloses cells')
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="default: utf-8")


def _whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return convert


def _at_least(least: float) -> Callable[[str], float]:
    def number(text: str) -> float:  # argparse names this function when float() fails
        if not float(text) >= least:
            bound = f" of {least} or more" if least > -inf else ""
            raise argparse.ArgumentTypeError(f"{text!r} is not a number{bound}")
        return float(text)

    return number


def _k_or(word: str) -> Callable[[str], int | str]:
    return lambda text: text if text == word else _whole(1)(text)


def _lengths(text: str) -> list[float]:
    lengths = _numbers(text)
    if not all(0 <= length < inf for length in lengths) or not any(lengths):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of lengths, such as 10 or 5,5,0")
    return lengths


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 1.5,-2") from None


def _column_list(text: str) -> list[str]:
    columns = [column.strip() for column in text.split(",")]
    if not all(columns):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of columns, such as x,y or 2-4")
    return columns


def _delimiter(text: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return delimiter


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known text encoding") from None
    return text
