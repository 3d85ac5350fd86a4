"""`nearz graph` and `nearz query`."""

import math
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearz
from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import build_index, read_queries, read_source
from nearz.cli.outputs import output_suffix
from nearz.io.results import Block
from nearz.io.writers import FORMATS, Names, open_output

# Neighbours held at once. A search is the faster the more queries it is given, whereas a writer
# does best with what fits in the cache.
SEARCH_SLOTS = 20_000_000
WRITE_SLOTS = 65_536
_SLOT_BYTES = 16

# Called with the queries in hand, and how much of the search for them is done out of how much.
_Progress = Callable[[range, int, int], None]
_Search = Callable[["nearz.Index", Any, int, _Progress], Iterator[Block]]


def graph(arguments: Namespace) -> None:
    """Writes the neighbours of each point among the others."""

    def search(index: "nearz.Index", _: None, k: int, progress: _Progress) -> Iterator[Block]:
        for rows in _batches(index.id_count, k):
            distances, ids = index.graph(
                k, include_self=arguments.include_self, rows=rows, progress=partial(progress, rows)
            )
            yield Block(rows, ids, distances)

    _run(arguments, search)


def query(arguments: Namespace) -> None:
    """Writes the points that are nearest to each query, or within a radius of it."""
    if arguments.device != "cpu" and arguments.radius is not None and arguments.k is None:
        raise UsageError("with --device cuda, --radius needs -k")
    radius = math.inf if arguments.radius is None else arguments.radius

    def search(
        index: "nearz.Index", queries: NDArray[Any], k: int, progress: _Progress
    ) -> Iterator[Block]:
        if arguments.radius is None or arguments.k is not None:
            for rows in _batches(len(queries), k):
                batch = queries[rows.start : rows.stop]
                distances, ids = index.query(
                    batch, k, max_distance=radius, progress=partial(progress, rows)
                )
                yield Block(rows, ids, distances)
        elif len(queries):
            chunks = index.within_chunks(queries, radius, max_bytes=SEARCH_SLOTS * _SLOT_BYTES)
            for rows, lists in chunks:
                assert lists.distances is not None
                yield Block(rows, lists.ids, lists.distances, lists.offsets)
        else:
            yield Block(range(0), np.empty(0, np.int64), np.empty(0), np.zeros(1, np.int64))

    _run(arguments, search)


def _batches(count: int, k: int) -> Iterator[range]:
    """Ranges that cover `count` queries; one empty range for none, so that a header is written."""
    step = max(1, SEARCH_SLOTS // k)
    for start in range(0, max(count, 1), step):
        yield range(start, min(start + step, count))


def _run(arguments: Namespace, search: _Search) -> None:
    suffix = output_suffix(arguments, FORMATS)
    form = FORMATS[suffix]
    if not form.holds_names and (arguments.id is not None or arguments.query_id is not None):
        raise UsageError(f"a {suffix} file has no room for --id names; write .csv or .npz")
    console = Console(quiet=arguments.quiet)
    # Opened first, so that a wrong path is reported before the work and not after it.
    with open_output(arguments.output) as file:
        source = read_source(arguments, console)
        points = queries = source.origin.rows
        places = None
        if arguments.queries is not None:
            second = read_queries(arguments, console, source)
            places, queries = second.coordinates, second.rows
        index = build_index(arguments, console, source)
        del source  # The index has its own copy of the points.
        k = arguments.k or DEFAULT_K
        if not form.holds_missing:
            k = min(k, max(len(index), 1))
        on_screen = arguments.output == "-" and sys.stdout.isatty()
        with console.progress("searching", hidden=on_screen) as advance:
            # Each query counts twice: once when it is answered and once when it is written.
            steps = 2 * max(index.id_count if places is None else len(places), 1)

            def searched(rows: range, done: int, total: int) -> None:
                advance((2 * rows.start + len(rows) * done / max(total, 1)) / steps)

            def pieces() -> Iterator[Block]:
                for block in search(index, places, k, searched):
                    for piece in block.split(WRITE_SLOTS):
                        yield piece.renumbered(points, queries)
                        advance((block.rows.stop + piece.rows.stop) / steps)

            form.write(file, pieces(), Names(queries.names, points.names))
