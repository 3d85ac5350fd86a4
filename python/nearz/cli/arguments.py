"""The commands, their options and their help."""

import argparse
from collections.abc import Callable, Sequence

DEFAULT_K = 5
_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine")
_ENGINES = ("auto", "zcurve", "kdtree", "scan")
_FILES = "CSV, TSV or space-separated text (also gzipped) or .npy; - is standard input"
_RESULT = """
The result is CSV with the header query,rank,neighbor,distance. Rows count from
0 and ranks from 1. Columns named like latitude and longitude are measured on
the globe, in metres."""

_GRAPH_EXAMPLES = """\
  nearz graph points.csv                     5 neighbours of every row
  nearz graph points.npy -k 16 -o graph.npz  as arrays, for NumPy
  nearz graph shops.csv -k 1 --id name       each shop's nearest shop, by name
  nearz graph survey.tsv --columns east,north --skip-invalid
"""
_QUERY_EXAMPLES = """\
  nearz query stops.csv homes.csv -k 1 --id name -o nearest.csv
  nearz query stops.csv homes.csv --radius 500       every stop within 500
  nearz query stops.csv homes.csv --radius 500 -k 3  at most 3 of them
  echo 1.5,2.5 | nearz query points.csv -            one query from a pipe
"""


class UsageError(Exception):
    """Options that do not go together."""


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The options, with `command`, the name of the function to run, and its `module`."""
    parser = argparse.ArgumentParser(
        prog="nearz",
        description="Exact nearest neighbours of the points in a file.",
        epilog=f"examples:\n{_GRAPH_EXAMPLES}{_QUERY_EXAMPLES}\n"
        "nearz COMMAND --help lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add_search(name: str, summary: str, examples: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=summary,
            usage=f"nearz {name} POINTS{' QUERIES' * (name == 'query')} [options]",
            description=f"Finds {summary}.\n{_RESULT}",
            epilog=f"examples:\n{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(module="nearz.cli.search")
        command.add_argument("points", metavar="POINTS", help=_FILES)
        command.add_argument(
            "-k", type=_whole(1), help=f"how many neighbours to find (default: {DEFAULT_K})"
        )
        command.add_argument(
            "-o", "--output", default="-", metavar="FILE", help="write to a .csv, .npz or .npy file"
        )
        command.add_argument("-q", "--quiet", action="store_true", help="print errors only")
        _add_column_options(command, two_files=name == "query")
        _add_index_options(command)
        _add_text_options(command)
        return command

    graph = add_search("graph", "each point's nearest neighbours in its file", _GRAPH_EXAMPLES)
    graph.add_argument(
        "--include-self", action="store_true", help="list each point first among its k neighbours"
    )
    query = add_search("query", "the points nearest to each row of a second file", _QUERY_EXAMPLES)
    query.add_argument("queries", metavar="QUERIES", help="the places to search from, likewise")
    query.add_argument(
        "--radius",
        type=_at_least(0),
        metavar="R",
        help="list every point within R, or with -k the nearest of them",
    )

    arguments = parser.parse_args(argv)
    if arguments.version:
        import nearz

        print(f"nearz {nearz.__version__}")
        parser.exit()
    if arguments.command is None:
        parser.exit(2, parser.format_help())
    return arguments


def _add_column_options(parser: argparse.ArgumentParser, *, two_files: bool) -> None:
    add = parser.add_argument_group("columns (by name, or by position from 1)").add_argument
    add(
        "--columns",
        type=_column_list,
        default=(),
        metavar="A,B,...",
        help="the coordinates, as in x,y or 2-4 (default: latitude and longitude, else x, y and z, "
        "else all numbers but ids and labels)",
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
            help="the same coordinates in QUERIES, if they are named differently",
        )
        add("--query-id", metavar="COLUMN", help="the names in QUERIES, if not under --id")
    add(
        "--skip-invalid",
        action="store_true",
        help="leave out bad rows; the rest keep their numbers",
    )


def _add_index_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--metric", type=str.lower, choices=_METRICS, metavar="NAME", help=", ".join(_METRICS))
    add("--p", type=_at_least(1), help="the power of the minkowski metric, from 1 to inf")
    add("--engine", choices=_ENGINES, default="auto", metavar="NAME", help=", ".join(_ENGINES))
    add("--threads", type=_whole(1), metavar="N", help="default: all available CPUs")


def _add_text_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("text files (needed only where a message asks)").add_argument
    add("--delimiter", type=_delimiter, metavar="CHAR", help="one character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a line names the columns")
    add("--skip-rows", type=_whole(0), metavar="N", help="the number of lines above the table")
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
            raise argparse.ArgumentTypeError(f"{text!r} is not a number of {least} or more")
        return float(text)

    return number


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
