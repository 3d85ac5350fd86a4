"""Seeded generated data, and real data from the folder beside the repository."""

from pathlib import Path

import numpy as np

from bench.report import Unavailable
from bench.task import Array

REAL_DATA = Path("..", "shared", "data")
Floating = type[np.float32] | type[np.float64]


def uniform(count: int, dimensions: int, dtype: Floating = np.float64, seed: int = 0) -> Array:
    """Points in [0, 10000) on every axis, made without temporaries that would raise peak memory."""
    points = np.random.default_rng(seed).random((count, dimensions), dtype=dtype)
    points *= 10_000
    return points


def real_file(name: str) -> Path:
    path = Path(__file__).resolve().parent.parent / REAL_DATA / name
    if not path.exists():
        raise Unavailable(f"{REAL_DATA} does not hold the real data sets")
    return path


def real(name: str) -> Array:
    points: Array = np.load(real_file(f"{name}.npy"))
    return points
