"""`nearz join`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearz
from nearz.cli.annotate import open_copy
from nearz.cli.arguments import UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import build_index, read_queries, read_source, space_of
from nearz.cli.search import batch_progress, neighbors_of
from nearz.io.annotated import Copy, Piece
from nearz.io.arrow import to_arrow
from nearz.io.results import Block


def join(arguments: Namespace) -> None:
    """Writes each row of QUERIES with the columns of its nearest row in POINTS."""
    if arguments.k == "all" and (arguments.radius is None or arguments.mutual):
        raise UsageError("-k all needs --radius, and does not go with --mutual")
    console = Console(quiet=arguments.quiet)
    with open_copy(arguments, console) as output:
        source = read_source(arguments, console, whole=True)
        second = read_queries(arguments, console, source)
        assert second.table is not None
        queries, rows = second.coordinates(), second.origin.rows
        index = build_index(arguments, console, source)
        k = None if arguments.k == "all" else min(arguments.k, max(len(index), 1))
        copy = Copy(
            second.table,
            second.axes,
            ["distance"],
            matched=source.table,
            replace=arguments.replace,
        )
        unmatched = 0

        def pieces() -> Iterator[Piece]:
            nonlocal unmatched
            chosen = _choices(arguments, console, index, queries) if arguments.mutual else None
            with console.progress("searching", hidden=output.on_screen) as advance:
                searched = batch_progress(advance, len(queries))
                for block in neighbors_of(index, queries, k, arguments.radius, searched):
                    if chosen is not None:
                        _keep_mutual(block, chosen, len(queries))
                    piece = _piece(block.renumbered(source.origin.rows, rows))
                    unmatched += piece.results[0].null_count
                    yield piece

        output.write(copy, pieces())
    console.note(f"{rows.total - unmatched:,} of {rows.total:,} row(s) have a match")


def _choices(
    arguments: Namespace, console: Console, index: "nearz.Index", queries: NDArray[Any]
) -> NDArray[np.int64]:
    """Each point's k nearest queries, as sorted keys: its id * len(queries) + the query."""
    if not (len(queries) and len(index)):
        return np.array([-1])
    reverse = nearz.Index(queries, threads=arguments.threads, **space_of(index))
    with console.counting("searching back") as progress:
        ids = reverse.query(index.points(), min(arguments.k, len(queries)), progress=progress).ids
    return np.ravel(index.ids()[:, None] * len(queries) + np.sort(ids, axis=1))


def _keep_mutual(block: Block, chosen: NDArray[np.int64], queries: int) -> None:
    """Marks the neighbours as missing that have not chosen their query too."""
    keys = block.ids * queries + np.arange(block.rows.start, block.rows.stop)[:, None]
    block.distances[chosen.take(np.searchsorted(chosen, keys), mode="clip") != keys] = np.inf


def _piece(block: Block) -> Piece:
    """A row for each match, and one with empty results for a query that has none."""
    rows: range | NDArray[np.intp] = block.rows
    if block.offsets is None and block.ids.shape[1] == 1:
        ids, distances = block.ids[:, 0], block.distances[:, 0]
    else:
        edges = block.edges()
        counts = np.bincount(edges["query"] - block.rows.start, minlength=len(block.rows))
        gaps = counts.cumsum()[counts == 0]
        ids = np.insert(edges["neighbor"], gaps, 0)
        distances = np.insert(edges["distance"], gaps, np.inf)
        rows = np.arange(block.rows.start, block.rows.stop).repeat(np.maximum(counts, 1))
    found = distances < np.inf
    # The short form of a float32 reads back as another float64, and then misses as a radius.
    return Piece(rows, [to_arrow(distances.astype(np.float64), found)], to_arrow(ids, found))
