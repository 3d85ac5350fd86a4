"""Draws the pictures in this folder."""

from pathlib import Path

import numpy as np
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
