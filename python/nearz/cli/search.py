"""`nearz graph` and `nearz query`."""

import math
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import nearz
from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import build_index, load
from nearz.io.results import Block
from nearz.io.writers import FORMATS, Format, Names, open_output

# Neighbours held at once. A search is the faster the more queries it is given, whereas a writer
# does best with what fits in the cache.
SEARCH_SLOTS = 20_000_000
WRITE_SLOTS = 65_536
_SLOT_BYTES = 16

# Called with the queries in hand, and how much of the search for them is done out of how much.
_Progress = Callable[[range, int, int], None]
_Search = Callable[["nearz.Index", NDArray[Any], int, _Progress], Iterator[Block]]


def graph(arguments: Namespace) -> None:
    """Writes the neighbours of each point among the others."""

    def search(
        index: "nearz.Index", points: NDArray[Any], k: int, progress: _Progress
    ) -> Iterator[Block]:
        for rows in _batches(len(points), k):
            distances, ids = index.graph(
                k, include_self=arguments.include_self, rows=rows, progress=partial(progress, rows)
            )
            yield Block(rows, ids, distances)

    _run(arguments, search)


def query(arguments: Namespace) -> None:
    """Writes the points that are nearest to each query, or within a radius of it."""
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

    _run(arguments, search, arguments.queries)


def _batches(count: int, k: int) -> Iterator[range]:
    """Ranges that cover `count` queries; one empty range for none, so that a header is written."""
    step = max(1, SEARCH_SLOTS // k)
    for start in range(0, max(count, 1), step):
        yield range(start, min(start + step, count))


def _run(arguments: Namespace, search: _Search, queries_path: str | None = None) -> None:
    form = _output_format(arguments, queries_path)
    console = Console(quiet=arguments.quiet)
    if arguments.threads is not None:
        pa.set_cpu_count(min(arguments.threads, pa.cpu_count()))
    # Opened first, so that a wrong path is reported before the work and not after it.
    with open_output(arguments.output) as file:
        inputs = load(arguments, console, queries_path)
        index = build_index(arguments, console, inputs)
        points, queries = inputs.points, inputs.queries
        k = arguments.k or DEFAULT_K
        if not form.holds_missing:
            k = min(k, max(len(index), 1))
        on_screen = arguments.output == "-" and sys.stdout.isatty()
        with console.progress("searching", hidden=on_screen) as advance:
            # Each query counts twice: once when it is answered and once when it is written.
            steps = 2 * max(len(queries.coordinates), 1)

            def searched(rows: range, done: int, total: int) -> None:
                advance((2 * rows.start + len(rows) * done / max(total, 1)) / steps)

            def pieces() -> Iterator[Block]:
                for block in search(index, queries.coordinates, k, searched):
                    for piece in block.split(WRITE_SLOTS):
                        yield piece.renumbered(points, queries)
                        advance((block.rows.stop + piece.rows.stop) / steps)

            form.write(file, pieces(), Names(queries.names, points.names))


def _output_format(arguments: Namespace, queries_path: str | None) -> Format:
    output = arguments.output
    if output == "-":
        return FORMATS[".csv"]
    suffix = Path(output).suffix.lower()
    if suffix not in FORMATS:
        raise UsageError(f"the name of the output, {output!r}, must end in {', '.join(FORMATS)}")
    wants_names = arguments.id is not None or (queries_path and arguments.query_id is not None)
    if wants_names and not FORMATS[suffix].holds_names:
        raise UsageError(f"a {suffix} file has no room for --id names; write .csv or .npz")
    for path in (arguments.points, queries_path):
        if path not in (None, "-") and os.path.exists(output) and os.path.samefile(path, output):
            raise UsageError(f"{output} is an input; choose another name for the output")
    return FORMATS[suffix]
