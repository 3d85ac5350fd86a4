"""Putting columns of different units on one scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def standardizer(points: NDArray[Any]) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
    """The map that gives each column of `points` mean 0 and standard deviation 1."""
    mean = points.mean(axis=0, dtype=np.float64)
    # Rounding gives a constant column a tiny spread, which would blow up a query's differences.
    constant = points.min(axis=0) == points.max(axis=0)
    spread = np.where(constant, 1, points.std(axis=0, dtype=np.float64))
    return lambda rows: np.asarray((rows - mean) / spread)
