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
from nearz._metrics import metric_info, own_products
from nearz._results import with_self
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


def graph(arguments: Namespace) -> None:
    """Writes the neighbours of each point among the others."""
    _run(arguments, include_self=arguments.include_self)


def query(arguments: Namespace) -> None:
    """Writes the points that are nearest to each query, or within a radius of it."""
    _run(arguments, include_self=False)


def neighbors_of(
    index: "nearz.Index",
    queries: NDArray[Any] | None,
    k: int | None,
    radius: float | None,
    progress: _Progress,
    *,
    include_self: bool = False,
) -> Iterator[Block]:
    """At least one block, for `queries` or else for the index's points. k=None lists them all."""
    limit = math.inf if radius is None else radius
    count = index.id_count if queries is None else len(queries)
    if k is not None:
        for rows in _batches(count, k):
            options: dict[str, Any] = {"max_distance": limit, "progress": partial(progress, rows)}
            if queries is None:
                found = index.graph(k, include_self=include_self, rows=rows, **options)
            else:
                found = index.query(queries[rows.start : rows.stop], k, **options)
            yield Block(rows, found.ids, found.distances)
    elif count:
        ids = index.ids() if include_self else None
        signed = include_self and metric_info(index.metric).signed
        own = own_products(index.points()) if signed else None
        for rows, lists in index.within_chunks(
            queries, limit, max_bytes=SEARCH_SLOTS * _SLOT_BYTES
        ):
            if ids is not None:
                part = slice(*np.searchsorted(ids, [rows.start, rows.stop]))
                lists = with_self(lists, ids[part], 0 if own is None else own[part], rows.start)
            assert lists.distances is not None
            yield Block(rows, lists.ids, lists.distances, lists.offsets)
    else:
        yield Block(range(0), np.empty(0, np.int64), np.empty(0), np.zeros(1, np.int64))


def batch_progress(advance: Callable[[float], None], queries: int) -> _Progress:
    """The `progress` for `neighbors_of` that moves a bar through all the queries."""
    return lambda rows, done, total: advance(
        (rows.start + len(rows) * done / max(total, 1)) / max(queries, 1)
    )


def _batches(count: int, k: int) -> Iterator[range]:
    """Ranges that cover `count` queries; one empty range for none, so that a header is written."""
    step = max(1, SEARCH_SLOTS // k)
    for start in range(0, max(count, 1), step):
        yield range(start, min(start + step, count))


def _run(arguments: Namespace, *, include_self: bool) -> None:
    lists_all = arguments.radius is not None and arguments.k is None
    if arguments.device != "cpu" and lists_all:
        raise UsageError("with --device cuda, --radius needs -k")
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
            places, queries = second.coordinates(), second.origin.rows
            del second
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
                question = places, None if lists_all else k, arguments.radius
                for block in neighbors_of(index, *question, searched, include_self=include_self):
                    for piece in block.split(WRITE_SLOTS):
                        yield piece.renumbered(points, queries)
                        advance((block.rows.stop + piece.rows.stop) / steps)

            form.write(file, pieces(), Names(queries.names, points.names))
