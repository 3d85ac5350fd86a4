"""Seeded generated data, and real data from the folder beside the repository."""

from pathlib import Path

import numpy as np

from bench.report import Unavailable
from bench.task import Array

REAL_DATA = Path("..", "shared", "data")
SIDE = 10_000  # of generated data
Floating = type[np.float32] | type[np.float64]


def uniform(count: int, dimensions: int, dtype: Floating = np.float64, seed: int = 0) -> Array:
    """Points in [0, SIDE) on every axis, made without temporaries that would raise peak memory."""
    points = np.random.default_rng(seed).random((count, dimensions), dtype=dtype)
    points *= SIDE
    return points


def radius_holding(neighbors: float, count: int) -> float:
    """The radius that holds about so many of `count` uniform points in 3-D."""
    return float(SIDE * np.cbrt(neighbors / count / (4 / 3 * np.pi)))


def real_file(name: str) -> Path:
    path = Path(__file__).resolve().parent.parent / REAL_DATA / name
    if not path.exists():
        raise Unavailable(f"{REAL_DATA} does not hold the real data sets")
    return path


def letter() -> tuple[Array, Array]:
    """The features and the labels."""
    cells = np.loadtxt(real_file("letter.csv.gz"), str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), cells[:, -1]


def real(name: str) -> Array:
    points: Array = np.load(real_file(f"{name}.npy"))
    return points
