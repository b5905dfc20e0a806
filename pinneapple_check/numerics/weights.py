"""Finite-difference weights."""

from __future__ import annotations

import math

import numpy as np

from pinneapple_check.numerics.interface import Array


def stencil_weights(offsets: Array, order: int) -> Array:
    """For the `order`-th derivative at zero of the polynomial through values at `offsets`."""
    size = float(np.abs(offsets).max()) or 1.0
    powers = np.vander(offsets / size, increasing=True).T
    return np.linalg.solve(powers, np.eye(len(offsets))[order]) * (math.factorial(order) / size**order)
