"""Putting numbers of different units on one scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unit_of(values: NDArray[Any], axis: int | None = None) -> NDArray[np.float64]:
    """A power of two near the largest magnitude. Dividing by it keeps squares and sums in range."""
    largest = np.abs(values).max(axis, initial=0).astype(np.float64)
    return np.asarray(np.ldexp(0.5, np.frexp(largest)[1]))


def standardizer(points: NDArray[Any]) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
    """The map that gives each column of `points` mean 0 and standard deviation 1."""
    # Rounding gives a constant column a tiny spread, which would blow up a query's differences.
    constant = points.min(axis=0) == points.max(axis=0)
    unit = np.where(constant, 1, unit_of(points, axis=0))
    scaled = np.where(constant, 0, points / unit)
    mean = np.where(constant, points[0], scaled.mean(axis=0))
    spread = np.where(constant, 1, scaled.std(axis=0))
    return lambda rows: np.asarray((rows / unit - mean) / spread)
