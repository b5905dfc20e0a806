"""Integrals over a box, with their sampling error."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pinneapple_check.calculus.interface import Array, Estimate
from pinneapple_check.calculus.windows import lattice

SHIFTS = 8
"""How many shifted copies of a lattice give an integral and its error."""
SIGMAS = 3.0
ENOUGH, MORE = 1e-4, 16
"""With an error above this share of the integral of the absolute value, so many times the points are taken."""


def integrate(
    density: Callable[[Array], Array], low: Array, high: Array, count: int, random: np.random.Generator
) -> Estimate:
    """Rectangle rules of about `count` points, after Sidi's sin² transform has made the integrand periodic."""
    strata = np.array([random.permutation(SHIFTS) for _ in low]).T
    shifts = (strata + random.random(len(low))) / SHIFTS
    for points in (count, MORE * count):
        side = max(round(points ** (1 / len(low))), 2)
        angles = 2 * np.pi * (lattice([np.arange(side)] * len(low)) + shifts[:, None]) / side
        shares = np.clip((angles - np.sin(angles)) / (2 * np.pi), 0, 1).reshape(-1, len(low))
        weights = np.prod((1 - np.cos(angles)) * (high - low), axis=-1)
        values = density(low + (high - low) * shares).reshape(SHIFTS, -1) * weights
        noise = SIGMAS * float(values.mean(axis=1).std(ddof=1)) / math.sqrt(SHIFTS)
        if noise <= ENOUGH * np.abs(values).mean():
            break
    return Estimate(float(values.mean()), noise)
