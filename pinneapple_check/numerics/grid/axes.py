"""Where the values of a grid lie, and the cells that they stand for."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.geometry import Grid
from pinneapple_check.numerics.estimate.rounding import misplacement
from pinneapple_check.numerics.estimate.scales import median
from pinneapple_check.numerics.interface import Array

UNIFORM = 0.02
"""Of a spacing. Positions this near to even ones are even ones that were rounded."""


class GridAxis(NamedTuple):
    name: str
    positions: Array
    edges: Array
    """Of each value's cell. Where values lie on nodes, the outer cells are halves."""
    centred: bool
    periodic: bool
    rounding: float = 0.0
    """How far few digits may have moved the stored positions."""

    @property
    def widths(self) -> Array:
        return np.diff(self.edges)

    def quadratures(self) -> tuple[Array, Array, Array, Array]:
        """Weights: those of the cells, one order higher, whole cells if periodic, and whole cells."""
        plain, gaps = self.widths, np.diff(self.positions)
        whole, corrected = plain.copy(), plain.copy()
        if not self.centred:
            whole[[0, -1]] *= 2
        if len(gaps) > 1 and not self.periodic:  # Euler and Maclaurin's correction for the slopes at the ends
            share = -1 / 24 if self.centred else 1 / 12
            corrected[:2] += share * gaps[0] * np.array([-1, 1])
            corrected[-2:] += share * gaps[-1] * np.array([1, -1])
        return plain, corrected, whole if self.periodic else plain, whole


def axes_of(grid: Grid, periodic: Collection[str]) -> list[GridAxis]:
    stored = [np.asarray(line, float) for line in grid.positions]
    roundings = list(map(_rounding, stored))
    lines = list(map(_evened, stored, roundings))
    cells = list(grid.edges or map(_cell_edges, lines))
    centred = grid.centering == "cell" if grid.centering else all(map(_looks_centred, lines, cells))
    return [
        GridAxis(
            name,
            line,
            np.asarray(edges, float) if centred else node_edges(line),
            centred,
            name in periodic,
            rounding,
        )
        for name, line, edges, rounding in zip(grid.axes, lines, cells, roundings, strict=True)
    ]


def _rounding(line: Array) -> float:
    """It matters far from the origin. Positions that are even, or only a last digit apart, are exact."""
    gaps, half = np.diff(line), misplacement(line) if np.abs(line).min() > np.ptp(line) else 0.0
    return half if len(line) > 2 and np.ptp(gaps) > half and 3 * half < gaps.min() else 0.0


def _evened(line: Array, rounding: float) -> Array:
    even = np.linspace(line[0], line[-1], len(line))
    if np.abs(line - even).max() * (len(line) - 1) <= UNIFORM * (line[-1] - line[0]):
        return even
    # Even or graded positions follow a smooth curve, which averages their rounding away.
    across = np.linspace(-1, 1, len(line))
    for degree in range(1, min(len(line) // 3, 6)) if rounding else ():
        smooth = np.polyval(np.polyfit(across, line, degree), across)
        if np.abs(line - smooth).max() <= 1.5 * rounding:
            return smooth
    return line


def node_edges(line: Array) -> Array:
    return np.concatenate([line[:1], (line[1:] + line[:-1]) / 2, line[-1:]])


def _cell_edges(line: Array) -> Array:
    """Those that have the values at their centres, with the widths that alternate least."""
    signs = (-1.0) ** np.arange(len(line) + 1)
    # Each edge mirrors the one before it in the centre between them.
    edges: Array = signs * np.concatenate([[0.0], np.cumsum(2 * signs[1:] * line)])
    if len(line) > 1:
        smoothness = min(4, len(line))
        edges -= signs * median(np.diff(edges, smoothness) / np.diff(signs, smoothness))
        if (np.diff(edges) > 0).all():
            return edges
    middles = node_edges(line)
    return np.concatenate([2 * line[:1] - middles[1], middles[1:-1], 2 * line[-1:] - middles[-2]])


def _looks_centred(line: Array, edges: Array) -> bool:
    """The cells start at zero, or end at rounder numbers than the values do."""
    width = edges[1] - edges[0]
    if abs(edges[0]) <= UNIFORM * width:
        return True
    of_values, of_edges = ([_step(end, width) for end in each[[0, -1]]] for each in (line, edges))
    return bool(line[0] and min(of_edges) >= width and min(of_edges) > max(of_values))


def _step(value: float, width: float) -> float:
    """The largest power of ten of which `value` is a multiple, to a thousandth of a cell."""
    steps = 10.0 ** (np.floor(np.log10(width)) + np.arange(-2, 7))
    return float(steps[np.abs(value - steps * np.round(value / steps)) <= 1e-3 * width].max(initial=0.0))
