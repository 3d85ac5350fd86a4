"""The memory that an index holds, and the most that its build takes."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from nearz import Index

from bench import data, machine
from bench.report import Report, Table
from bench.settings import Engine, Settings


class Shape(NamedTuple):
    count_of_points: int
    dimensions: int
    dtype: data.Floating
    engine: Engine

    def __str__(self) -> str:
        kind = np.dtype(self.dtype).name
        return f"{self.count_of_points:,} x {self.dimensions} {kind}, {self.engine}"


class Limit(NamedTuple):
    times_points: float  # the index may hold this many times the points' bytes,
    extra: int  # plus this many bytes a point,
    peak: float | None = None  # and the build may take this many times that sum


def resident_bytes(field: str) -> int | None:
    kibibytes = machine.proc_field("self/status", field)
    return 1024 * int(kibibytes.split()[0]) if kibibytes else None


def build_once(shape: Shape, threads: int) -> tuple[int, int | None]:
    """The index's bytes, and the peak growth of resident memory where /proc tells it."""
    points = data.uniform(shape.count_of_points, shape.dimensions, shape.dtype)
    before = resident_bytes("VmRSS")
    index = Index(points, engine=shape.engine, threads=threads)
    peak = resident_bytes("VmHWM")
    return index.nbytes, peak - before if peak and before else None


def run(
    title: str, all_shapes: Sequence[Shape], limit: Limit, settings: Settings, report: Report
) -> None:
    shapes = [shape for shape in all_shapes if settings.wants_case(str(shape))]
    if not shapes:
        return
    note = (
        f"Bytes a point. The index may hold {limit.times_points:g}x the points' bytes + "
        f"{limit.extra} a point. The peak is the growth of a fresh process's resident memory."
    )
    columns = {"Points": 0, "Index": 22, "Build peak": 22}
    table = Table(title, note, [str(shape) for shape in shapes], columns)
    for shape in shapes:
        # A process's high-water mark never falls, so each build gets a new one.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            held, peak = child.submit(build_once, shape, settings.threads).result()
        point_bytes = shape.dimensions * np.dtype(shape.dtype).itemsize
        allowed = limit.times_points * point_bytes + limit.extra
        cells = [str(point_bytes), report.at_most(held / shape.count_of_points, allowed, "")]
        if peak is None:
            cells.append("needs /proc")
        elif limit.peak is None:
            cells.append(f"{peak / shape.count_of_points:.2f}")
        else:
            cells.append(report.at_most(peak / shape.count_of_points, limit.peak * allowed, ""))
        table.row(str(shape), cells)
