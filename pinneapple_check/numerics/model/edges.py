"""The edge that a model's `where` draws inside its box."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pinneapple_check.numerics.interface import Array

_BISECTIONS = 50


def edge_points(inside: Callable[[Array], Array], start: Array, end: Array) -> Array:
    """Just inside it, between each of the places `start`, which are inside, and an `end` that is not."""
    crosses = ~inside(end)
    for _ in range(_BISECTIONS):
        within = inside(middle := (start + end) / 2)[:, None]
        start, end = np.where(within, middle, start), np.where(within, end, middle)
    return np.asarray(start[crosses])
