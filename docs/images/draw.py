"""Draws the pictures in this folder."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from nearz import plot

HERE = Path(__file__).parent

points = np.random.default_rng(1).normal(size=(300, 2))
pictures = {
    "zcurve": plot.zcurve(points),
    "cells": plot.cells(points),
    "neighbors": plot.neighbors(points, [0.9, -0.6], k=12),
}
for name, figure in pictures.items():
    figure.savefig(HERE / f"{name}.png", dpi=60)

# The chart reads the first table of the benchmarks page, so that each figure stands once.
page = (HERE.parent / "benchmarks.md").read_text()
table = next(block for block in page.split("\n\n") if block.startswith("| Case"))
rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
ratios = [float(row[-1].rstrip("x")) for row in rows]
figure = Figure(figsize=(8, 0.9 + 0.27 * len(rows)), layout="constrained")
axes = figure.subplots()
axes.bar_label(axes.barh([row[0] for row in rows], ratios), fmt=" %.1fx")
axes.axvline(1, color="black", linewidth=1)
axes.invert_yaxis()
axes.margins(x=0.1, y=0.02)
axes.spines[["top", "right"]].set_visible(False)
axes.set_xlabel("times faster than the fastest peer, build + search")
figure.savefig(HERE / "speed.png", dpi=90)
