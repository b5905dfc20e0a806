"""Smooth windows. Summed under them, the noise of a residual cancels and a fault stays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pinneapple_check.numerics.interface import Array

HALF_WIDTH = 1 / 8
"""Of the extent along each axis."""
_CHUNK = 1 << 14


def bumps(
    positions: Array, low: float, high: float, spacing: float, widest: float = np.inf
) -> tuple[Array, Array]:
    """The centres of cos² bumps that lie within `[low, high]`, and their `(windows, positions)` weights."""
    extent = high - low
    if extent <= 0:
        return np.array([low]), np.ones((1, len(positions)))
    half = min(max(min(HALF_WIDTH * extent, widest), 2 * spacing), extent / 2)
    centres = np.linspace(low + half, high - half, max(round(extent / half) - 1, 1))
    return centres, np.cos(np.pi / 2 * np.clip((positions - centres[:, None]) / half, -1, 1)) ** 2


def window_sums(places: Array, values: Array, spacing: float | Sequence[float]) -> tuple[Array, Array]:
    """The windows' centres, and the `(rows, windows)` sums under them of `(rows, places)` values.

    `values` are already weighted by volume, and tapered where the domain is not a box.
    """
    low, high = places.min(axis=0), places.max(axis=0)
    spacings = np.broadcast_to(spacing, low.shape)
    sums: Array = np.zeros(())
    for start in range(0, len(places), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        along = [bumps(*each) for each in zip(places[chunk].T, low, high, spacings, strict=True)]
        weights = along[0][1]
        for _, more in along[1:]:
            weights = (weights[:, None] * more).reshape(-1, more.shape[1])
        sums = sums + values[:, chunk] @ weights.T
    return lattice([centres for centres, _ in along]), sums


def lattice(positions: Sequence[Array]) -> Array:
    """Every combination of positions along the axes, as places in C order."""
    if not positions:
        return np.zeros((1, 0))
    return np.stack(np.meshgrid(*positions, indexing="ij"), axis=-1).reshape(-1, len(positions))
