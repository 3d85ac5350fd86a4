"""Memory in few dimensions."""

import numpy as np

from bench import footprint
from bench.report import Report
from bench.settings import ENGINES, Settings


def run(settings: Settings, report: Report) -> None:
    shapes = [
        footprint.Shape(settings.size(1_000_000), dimensions, dtype, engine)
        for dimensions in (2, 3, 6)
        for dtype in (np.float32, np.float64)
        for engine in settings.pick_engines(ENGINES)
    ]
    footprint.run("Memory", shapes, footprint.Limit(1.25, 8, peak=2), settings, report)
