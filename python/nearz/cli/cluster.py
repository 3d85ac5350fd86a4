"""`nearz graph` and `nearz query` with --scheduler: folders of Parquet files, on a Dask cluster.

Workers read and write the files, so they must see them at the same paths.
"""

import errno
import math
import os
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import nearz.dask  # isort: skip (first, as it says what to install)
import dask
import dask.array as da
import pyarrow.parquet
from distributed import Client, KilledWorker, as_completed
from numpy.typing import NDArray

from nearz.cli.arguments import DEFAULT_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import Source, read_queries, read_source
from nearz.cli.outputs import refuse_output_onto_input
from nearz.cli.search import WRITE_SLOTS
from nearz.dask._local import local_client
from nearz.io.atomic import copy_access
from nearz.io.errors import InputError, blaming
from nearz.io.parquet import files_in
from nearz.io.points import Rows
from nearz.io.results import Block
from nearz.io.writers import Names, write_parquet

# Each file's number of rows, in order.
_Files = dict[str, int]


def graph(arguments: Namespace) -> None:
    """Writes the neighbours of each point among the others."""

    def search(points: da.Array, **options: Any) -> nearz.dask.Neighbors:
        return nearz.dask.graph(points, include_self=arguments.include_self, **options)

    _run(arguments, search)


def query(arguments: Namespace) -> None:
    """Writes the points that are nearest to each query."""
    _run(arguments, nearz.dask.query)


def _run(arguments: Namespace, search: Callable[..., nearz.dask.Neighbors]) -> None:
    _check(arguments)
    refuse_output_onto_input(arguments)
    console = Console(quiet=arguments.quiet)
    folders = [_list(path) for path in (arguments.points, arguments.queries) if path is not None]
    with _new_folder(arguments.output) as draft, _connect(arguments) as client:
        source = client.submit(_understand, arguments, _model(folders[0])).result()
        origin = source.origin
        console.note(
            f"{arguments.points}: {sum(folders[0].values()):,} row(s) in {len(folders[0]):,} "
            f"file(s), columns {origin.heading.titles(origin.selection.coordinates)}"
        )
        inputs = [
            _array(
                client,
                _with(arguments, query_columns=(), query_lat=None, query_lon=None),
                source,
                folders[0],
            )
        ]
        inputs += [_array(client, arguments, source, files) for files in folders[1:]]
        k = min(arguments.k or DEFAULT_K, max(len(inputs[0]), 1))
        space = {"metric": source.metric, "p": arguments.p, "unit": source.unit, "box": source.box}
        radius = math.inf if arguments.radius is None else arguments.radius
        found = search(*inputs, k=k, max_distance=radius, **space)
        unit = f" in {source.unit}" if source.unit else ""
        console.note(f"{source.metric} distance{unit}, {len(client.nthreads())} worker(s)")

        # Optimised apart, the two arrays would each get their own copy of the search.
        blocks = (array.to_delayed(optimize_graph=False).ravel() for array in found)
        firsts = accumulate(found.ids.chunks[0][:-1], initial=0)
        writes = [
            dask.delayed(_write)(str(draft / f"part-{number:06}.parquet"), *each)
            for number, each in enumerate(zip(firsts, *blocks, strict=True))
        ]
        with console.progress("searching") as advance:
            for done, write in enumerate(as_completed(client.compute(writes)), 1):
                write.result()
                advance(done / len(writes))


def _check(arguments: Namespace) -> None:
    if arguments.output == "-":
        raise UsageError("--scheduler writes a folder of Parquet files; name it with -o")
    if arguments.radius is not None and arguments.k is None:
        raise UsageError("with --scheduler, --radius needs -k")
    given = {
        "--id": arguments.id is not None,
        "--query-id": arguments.query_id is not None,
        "--skip-invalid": arguments.skip_invalid,
        "--engine": arguments.engine != "auto",
        "--device": arguments.device != "cpu",
        "--threads": arguments.threads is not None and arguments.scheduler != "local",
    }
    for option in filter(given.get, given):
        raise UsageError(f"{option} does not go with --scheduler {arguments.scheduler}")


def _list(path: str) -> _Files:
    place = os.path.abspath(path)
    files = files_in(place) if os.path.isdir(place) else [Path(place)]
    counts = {}
    for name in map(str, files):
        with open(name, "rb") as file, blaming(name, "Parquet"):
            counts[name] = pyarrow.parquet.read_metadata(file).num_rows
    return counts


def _model(files: _Files) -> str:
    """The file whose columns stand for its folder's."""
    return next(filter(files.get, files), next(iter(files)))


@contextmanager
def _new_folder(path: str) -> Iterator[Path]:
    """Yields a draft that becomes `path` if all goes well. Old files would mix with the new."""
    target = Path(os.path.realpath(path))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(errno.EEXIST, "exists, and is not an empty folder", path)
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    draft = target.with_name(f".nearz-{os.urandom(8).hex()}.part")
    draft.mkdir()
    try:
        yield draft
        if target.exists():
            copy_access(target, draft)
        draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _connect(arguments: Namespace) -> Iterator[Client]:
    address = arguments.scheduler
    try:
        with local_client(arguments.threads) if address == "local" else Client(address) as client:
            yield client
    except KilledWorker:
        raise OSError("workers died again and again; they may have too little memory") from None


def _array(client: Client, arguments: Namespace, source: Source, files: _Files) -> da.Array:
    model = _model(files)
    like = client.submit(lambda: _read(arguments, source, model)[:0].copy()).result()

    def read(path: str) -> NDArray[Any]:
        rows = _read(arguments, source, path)
        if rows.itemsize > like.itemsize:
            raise InputError(f"{path} is not float32, as {model} is; it would be rounded")
        return rows.astype(like.dtype, copy=False)

    chunks = [
        da.from_delayed(dask.delayed(read)(path), (rows, like.shape[1]), meta=like)
        for path, rows in files.items()
        if rows
    ]
    return da.concatenate(chunks) if chunks else da.from_array(like)


def _with(arguments: Namespace, **changes: object) -> Namespace:
    return Namespace(**vars(arguments) | changes)


# ---- On the workers ----


def _understand(arguments: Namespace, path: str) -> Source:
    """Chooses the columns and the metric as for one file, and leaves its rows behind."""
    source = read_source(_with(arguments, points=path), Console(quiet=True))
    origin = replace(source.origin, rows=Rows(0))
    return replace(source, origin=origin, content=source.coordinates()[:0].copy())


def _read(arguments: Namespace, source: Source, path: str) -> NDArray[Any]:
    return read_queries(_with(arguments, queries=path), Console(quiet=True), source).coordinates()


def _write(path: str, first: int, distances: NDArray[Any], ids: NDArray[Any]) -> None:
    block = Block(range(first, first + len(ids)), ids, distances)
    with open(path, "wb") as file:
        write_parquet(file, block.split(WRITE_SLOTS), Names())
