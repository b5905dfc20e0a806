"""Finite-difference weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stencil_weights(offsets: NDArray[Any], order: int) -> NDArray[Any]:
    """For the `order`-th derivative at zero of the polynomial through values at `offsets`."""
    size = float(np.abs(offsets).max()) or 1.0
    powers = np.vander(offsets / size, increasing=True).T
    return np.linalg.solve(powers, np.eye(len(offsets))[order]) * (math.factorial(order) / size**order)
