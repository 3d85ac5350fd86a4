"""Draws the pictures in this folder."""

import re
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

# Each bar's label and peer, and the page and the start of the table row that hold its figure.
BARS = [
    ("16 nearest points, in a LiDAR survey", "nanoflann", "benchmarks", "LiDAR of France, k=16"),
    ("3 nearest, in a million 3-D points", "nanoflann", "benchmarks", "A million points in 3-D"),
    ("All within 0.5 m, in a LiDAR survey", "nanoflann", "benchmarks", "Lists: LiDAR of France"),
    ("5 nearest cities on the globe", "nanoflann", "benchmarks", "Haversine: 145,000 cities"),
    ("10 most similar text embeddings", "faiss", "vectors", "MiniLM 12,000 x 384"),
    ("DBSCAN of a LiDAR survey, at 2 m", "dbscan", "jobs", "| 2 m |"),
    ("Normals of a LiDAR survey", "small_gicp", "jobs", "Normals, beside"),
    ("Spanning tree of a LiDAR survey", "quitefastmst", "spanning-tree", "Aerial LiDAR, 596,000"),
    ("Neighbour list of 100,000 atoms", "vesin", "neighbor-lists", "100,000 atoms of warm"),
    ("Removing outliers, LAZ file to LAZ file", "Open3D", "command-line", "`outliers --remove`"),
]


def lead(page: str, row: str) -> float:
    """The first ratio in that row. It is read from the page, so the chart cannot disagree."""
    lines = (HERE.parent / f"{page}.md").read_text(encoding="utf-8").splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {row}"))
    return float(re.findall(r"([\d.]+)x\b", line)[0])


leads = [lead(page, row) for _, _, page, row in BARS]
figure = Figure(figsize=(8.5, 0.8 + 0.36 * len(BARS)), layout="constrained")
axes = figure.subplots()
bars = axes.barh([label for label, *_ in BARS], leads, height=0.7)
texts = [f"{ratio:.1f}x {bar[1]}" for ratio, bar in zip(leads, BARS, strict=True)]
axes.bar_label(bars, texts, padding=4)
axes.axvline(1, color="black", linewidth=1, linestyle=":")
axes.invert_yaxis()
axes.margins(x=0.3, y=0.02)
axes.tick_params(axis="y", length=0)
axes.spines[["top", "right"]].set_visible(False)
axes.set_xlabel("times as fast as the fastest other tool, which is named")
figure.savefig(HERE / "speed.png", dpi=100)
