"""Integrals over a box, with their sampling error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.interface import Array, Integral

SHIFTS = 8
"""How many shifted copies of a lattice give an integral and its error."""
STANDARD_ERRORS = 5.0
"""By Student's t, the mean of eight strays further less than twice in a thousand."""
ENOUGH, MORE = 1e-4, 16
"""An error above this share of the integral of the absolute value calls for so many times the points."""
_GENERATORS = {1: 1.6180339887498949, 2: 1.3247179572447460, 3: 1.2207440846057595}
"""The root of x**(d + 1) = x + 1, whose powers spread points evenly in d dimensions."""


def integrate(
    density: Callable[[Array], Array], low: Array, high: Array, count: int, random: np.random.Generator
) -> Integral:
    """Means over lattices, after a sin² transform has made the integrand periodic."""
    shifts = random.random((SHIFTS, 1, len(low)))
    for points in _lattices(count, len(low)):
        angles = 2 * np.pi * ((points + shifts) % 1)
        shares = np.clip((angles - np.sin(angles)) / (2 * np.pi), 0, 1).reshape(-1, len(low))
        weights = np.prod((1 - np.cos(angles)) * (high - low), axis=-1)
        values = density(low + (high - low) * shares).reshape(SHIFTS, -1) * weights
        uncertainty = STANDARD_ERRORS * float(values.mean(axis=1).std(ddof=1)) / math.sqrt(SHIFTS)
        if uncertainty <= ENOUGH * np.abs(values).mean():
            break
    return Integral(float(values.mean()), uncertainty)


def _lattices(count: int, dimensions: int) -> Iterator[Array]:
    """A square one suits a smooth integrand. A skew one does not line up with its edges."""
    side = max(round(count ** (1 / dimensions)), 2)
    yield lattice([np.arange(side) / side] * dimensions)
    yield np.arange(MORE * count)[:, None] * _GENERATORS[dimensions] ** -np.arange(1.0, dimensions + 1)
