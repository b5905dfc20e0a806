"""How much a series says when each value resembles the one before."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats


def slope(series: Floats) -> float:
    """Of the least-squares line, for each step."""
    time = np.arange(len(series)) - (len(series) - 1) / 2
    return float(time @ (series - series.mean()) / (time @ time))


def autocorrelation(values: ArrayLike) -> float:
    """The lag-1 correlation about the trend line, from 0 to 1. A trend must not pass for correlation."""
    series = np.asarray(values, float)
    if (n := len(series)) < 5:
        return 0.0
    rest = series - slope(series) * np.arange(n)
    rest -= rest.mean()
    if np.ptp(rest) <= 1e-9 * np.ptp(series):
        return 0.0
    seen = float(rest[1:] @ rest[:-1] / (rest @ rest))
    return float(np.clip(seen + (2 + 5 * seen) / n, 0, 1))  # fitting the line lowers it by about this much


def effective_size(n: int, rho: float) -> float:
    """How many independent values have a mean as certain as that of n values of an AR(1) series."""
    return max(n * (1 - rho) / (1 + rho), 1.0)
