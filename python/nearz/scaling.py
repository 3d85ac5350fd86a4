"""Telling measurements from codes, and putting those of different units on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW_CLASSES = 20  # Up to so many different numbers may well be classes, such as sizes or grades.


def looks_measured(values: NDArray[Any]) -> bool:
    """Whether numbers are quantities, as opposed to names of classes."""
    if not np.isfinite(values).all():
        return False
    distinct = np.unique(values).astype(np.float64)
    many, rare = len(distinct) > _FEW_CLASSES, 2 * len(distinct) > len(values)
    if np.any(distinct % 1):
        return many or (rare and len(distinct) > 2)
    # Classes tend to be numbered one after another.
    return bool(many and (rare or len(distinct) > 100) and np.ptp(distinct) > 2 * len(distinct))


def unit_of(values: NDArray[Any], axis: int | None = None) -> NDArray[np.float64]:
    """A power of two near the largest magnitude. Dividing by it keeps squares and sums in range."""
    largest = np.abs(values).max(axis, initial=0).astype(np.float64)
    return np.asarray(np.ldexp(0.5, np.frexp(largest)[1]))


@dataclass(frozen=True)
class Standardizer:
    """The map that gives each column of some points mean 0 and standard deviation 1."""

    unit: Sequence[float]
    mean: Sequence[float]  # in that unit, as the spread is
    spread: Sequence[float]

    @classmethod
    def of(cls, points: NDArray[Any]) -> "Standardizer":
        # Rounding gives a constant column a tiny spread, which would blow up a query's differences.
        constant = points.min(axis=0) == points.max(axis=0)
        unit = np.where(constant, 1, unit_of(points, axis=0))
        scaled = np.where(constant, 0, points / unit)
        mean = np.where(constant, points[0], scaled.mean(axis=0))
        return cls(unit.tolist(), mean.tolist(), np.where(constant, 1, scaled.std(axis=0)).tolist())

    def __call__(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray((rows / np.array(self.unit) - self.mean) / self.spread)
