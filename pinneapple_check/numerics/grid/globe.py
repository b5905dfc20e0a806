"""A grid of longitudes and latitudes: its cells shrink towards the poles, and may close round the Earth."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.geometry import EARTH_RADIUS
from pinneapple_check.fields.result import Result
from pinneapple_check.numerics.estimate.solution_error import Discretisations
from pinneapple_check.numerics.grid.axes import UNIFORM, GridAxis, node_edges
from pinneapple_check.numerics.grid.backend import GridCalculus
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, Measure
from pinneapple_check.numerics.terms import Equation


class _Longitude(GridAxis):
    def quadratures(self) -> tuple[Array, Array, Array, Array]:
        plain, corrected, wrapped, whole = (EARTH_RADIUS * np.radians(each) for each in super().quadratures())
        return plain, corrected, wrapped, whole


class _Latitude(GridAxis):
    def quadratures(self) -> tuple[Array, Array, Array, Array]:
        """By the areas of the bands, by cos(latitude) as most codes weigh, and by Gauss's rule."""
        bands = EARTH_RADIUS * np.diff(np.sin(np.radians(self.edges)))
        _, corrected, _, whole = super().quadratures()
        cosines = EARTH_RADIUS * np.radians(np.cos(np.radians(self.positions)))
        own = bands
        if not np.allclose(np.diff(self.positions, 2), 0, atol=1e-4):
            from scipy.special import roots_legendre

            nodes, weights = roots_legendre(len(bands))
            if np.allclose(np.degrees(np.arcsin(nodes)), self.positions, rtol=0, atol=1e-3):
                own = EARTH_RADIUS * weights
        return bands, cosines * corrected, own, cosines * whole


class GlobeCalculus(GridCalculus):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        self.lines = [
            _longitude(axis) if axis.name == "x" else _latitude(axis, stored) if axis.name == "y" else axis
            for axis, stored in zip(self.lines, self.grid.positions, strict=True)
        ]

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        raise CannotJudge("no balance is drawn on a globe; declare what is conserved", Reason.UNSUPPORTED)

    def discretisations(self, problem: BoundaryValueProblem) -> Discretisations:
        raise CannotJudge(
            "no correction is solved for on a globe; its residual is judged", Reason.UNSUPPORTED
        )


def _longitude(axis: GridAxis) -> GridAxis:
    line, gap = axis.positions, np.ptp(axis.positions) / (len(axis.positions) - 1)
    if abs(np.ptp(line) + gap - 360) > UNIFORM * gap:
        return _Longitude(*axis)
    return _Longitude(axis.name, line, np.append(line, line[-1] + gap) - gap / 2, True, True)


def _latitude(axis: GridAxis, stored: Array) -> GridAxis:
    """The outer bands reach a pole that is no more than a step away."""
    line = np.asarray(stored, float)
    reaches = 90 - np.abs(line[[0, -1]]) <= np.diff(line)[[0, -1]]
    edges = node_edges(line) if reaches.all() else axis.edges.copy()
    edges[[0, -1]] = np.where(reaches, [-90, 90], edges[[0, -1]])
    is_centred = bool(np.abs(line).max() < 90) if reaches.all() else axis.centred
    return _Latitude(axis.name, line, np.clip(edges, -90, 90), is_centred, False)
