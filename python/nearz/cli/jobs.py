"""`nearz clusters`, `nearz normals` and `nearz outliers`."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearz
from nearz.cli.annotate import by_row, open_copy
from nearz.cli.arguments import DEVIATIONS, NORMALS_K, OUTLIERS_K, UsageError
from nearz.cli.console import Console
from nearz.cli.inputs import Source, build_index, read_source
from nearz.io.annotated import Copy, Piece
from nearz.io.arrow import to_arrow
from nearz.io.errors import InputError
from nearz.scaling import unit_of

_Columns = list[NDArray[Any]]  # each with a value for each id, which is NaN where there is none
_Job = Callable[[Namespace, Console, "nearz.Index"], _Columns]


def clusters(arguments: Namespace) -> None:
    """Adds each point's cluster."""
    _run(arguments, find_clusters, lambda source: ["cluster"])


def normals(arguments: Namespace) -> None:
    """Adds the normal and the curvature of the surface at each point."""

    def names(source: Source) -> list[str]:
        titles = source.origin.titles
        if len(titles) not in (2, 3) or source.metric == "haversine":
            raise InputError(
                f"normals need two or three coordinates in one unit of length, and "
                f"{source.origin.heading.source} has {', '.join(titles[:8])}; see --columns"
            )
        if arguments.toward is not None and len(arguments.toward) != len(titles):
            raise UsageError(f"--toward needs {len(titles)} numbers: {', '.join(titles)}")
        return [*("nx", "ny", "nz")[: len(titles)], "curvature"]

    _run(arguments, _find_normals, names)


def outliers(arguments: Namespace) -> None:
    """Adds each point's mean distance to its neighbours, and whether that is unusually large."""
    _run(arguments, find_outliers, lambda source: ["mean_distance", "outlier"])


def find_clusters(arguments: Namespace, console: Console, index: "nearz.Index") -> _Columns:
    """The cluster of each id."""
    with console.counting("clustering") as progress:
        labels = index.clusters(arguments.radius, arguments.min_points or 1, progress=progress)[0]
    sizes = np.bincount(labels + 1, minlength=1)[1:]
    console.note(
        f"{len(sizes):,} cluster(s), the largest of {sizes.max(initial=0):,} point(s); "
        f"{len(index) - sizes.sum():,} point(s) are noise, with cluster -1"
    )
    return [labels.astype(np.int32) if len(sizes) < 2**31 else labels]


def _find_normals(arguments: Namespace, console: Console, index: "nearz.Index") -> _Columns:
    k = arguments.k or (NORMALS_K if arguments.radius is None else None)
    with console.counting("fitting") as progress:
        vectors, eigenvalues, _ = index.normals(
            k, arguments.radius, toward=arguments.toward, progress=progress
        )
    missing = np.isnan(vectors[:, 0])
    if absent := np.count_nonzero(missing) - (index.id_count - len(index)):
        console.note(f"{absent:,} point(s) have too few neighbours for a normal")
    with np.errstate(invalid="ignore"):  # Copies of one point have no spread at all.
        curvature = np.maximum(eigenvalues[:, 0], 0) / eigenvalues.sum(axis=1)
    return [*vectors.T, np.where(missing, np.nan, curvature)]


def find_outliers(arguments: Namespace, console: Console, index: "nearz.Index") -> _Columns:
    """Each id's mean distance, and 1 for an outlier. PCL, PDAL and Open3D have the same rule."""
    k = arguments.k or OUTLIERS_K
    deviations = DEVIATIONS if arguments.deviations is None else arguments.deviations
    with console.counting("searching") as progress:
        means = index.mean_distances(k, progress=progress)
    known, limit = means[~np.isnan(means)], np.inf
    if len(known) > 1 and known.min() < known.max():  # Equal values may round to above their mean.
        unit = unit_of(known)
        limit = float(unit * ((known / unit).mean() + deviations * (known / unit).std(ddof=1)))
    far = means > limit
    console.note(
        f"{np.count_nonzero(far):,} of {len(index):,} point(s) are outliers"
        + f", with a mean distance to their {k} nearest above {limit:.6g}" * (limit < np.inf)
    )
    return [means, far.view(np.uint8)]


def _run(arguments: Namespace, job: _Job, names: Callable[[Source], list[str]]) -> None:
    console = Console(quiet=arguments.quiet)
    with open_copy(arguments, console) as output:
        source = read_source(arguments, console, whole=True)
        assert source.table is not None
        rows = source.origin.rows
        copy = Copy(source.table, source.axes, names(source), replace=arguments.replace)

        def pieces() -> Iterator[Piece]:
            """The work waits until the writer has accepted the input."""
            index = build_index(arguments, console, source)
            found = job(arguments, console, index)
            points = rows
            if len(index) < index.id_count:  # Points were removed before it was saved.
                ids = index.ids()
                found, points = [x[ids] for x in found], replace(rows, kept=rows.numbers()[ids])
            del index
            floats = (x.astype(output.float_type) if x.dtype.kind == "f" else x for x in found)
            results = [by_row(values, points) for values in floats]
            if getattr(arguments, "remove", False):
                staying = np.flatnonzero(points.spread(found[-1]) == 0)
                yield Piece(staying, [each.take(to_arrow(staying)) for each in results])
            else:
                yield Piece(range(rows.total), results)

        output.write(copy, pieces())
