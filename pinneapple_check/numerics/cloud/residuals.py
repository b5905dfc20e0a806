"""The residual of an equation at scattered points, by two fits whose difference is its uncertainty."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression, Name
from pinneapple_check.numerics.cloud.gaps import round_gaps
from pinneapple_check.numerics.cloud.stencils import FittedStencils
from pinneapple_check.numerics.estimate import scales
from pinneapple_check.numerics.estimate.measures import WeightedResidual
from pinneapple_check.numerics.estimate.rounding import MARGIN, SAFETY, SINGULAR, Rounding, by_row
from pinneapple_check.numerics.estimate.windows import window_sums
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.least_squares import Neighbours
from pinneapple_check.numerics.terms import Equation, Variable, axis_of, evaluate, order, variables
from pinneapple_check.numerics.terms.algebra import chain_rule

Columns = dict[str, Any]
"""The coordinates, the time and the variables of one frame, by name."""


class Residuals:
    """`columns` and `rounding` take a frame. The points' weights come from `frame`, and serve for all."""

    def __init__(
        self,
        equation: Equation,
        axes: tuple[str, ...],
        columns: Callable[[int], Columns],
        rounding: Callable[[int], Rounding],
        frame: int,
    ) -> None:
        self.equation, self.axes, self.columns, self.rounding = equation, axes, columns, rounding
        given = columns(frame)
        self.points = np.column_stack([given[axis] for axis in axes])
        neighbours = Neighbours(self.points)
        depth = max(1, *(order(term.expression, "xyz") for term in equation.terms))
        self.rough, self.fine = (
            FittedStencils(neighbours, self.points, max(depth, 2) + more, depth) for more in (0, 1)
        )
        volumes = self.rough.radius ** len(axes)
        self.spacing = (np.average(self.rough.radius, weights=volumes) * neighbours.scale / 2).tolist()
        trust = np.clip(2 - self.fine.lopsided / 0.15, 0, 1) * ~self.rough.flat
        for name in coefficients(equation):
            trust *= ~self.fine.cross_a_jump(given[name.name])
        if self.rough.flat.mean() > 0.5:
            raise CannotJudge(
                "the points lie on a line or a surface; store points throughout the domain",
                Reason.UNSUPPORTED,
            )
        self.inner = np.flatnonzero(trust)
        self.beside_gap = round_gaps(neighbours)[self.rough.index].any(axis=1)
        self.weights = volumes * trust * self._resolved(given)

    def views(self, frame: int, coefficient_frame: int) -> list[WeightedResidual]:
        if not len(self.inner):
            return []
        now, then, terms = self.columns(frame), self.columns(coefficient_frame), self.equation.terms
        rough, fine = (
            self._terms(self.equation, now, then, stencils) for stencils in (self.rough, self.fine)
        )
        rounded = self._terms(self.equation, self._rounded(now, frame), then, self.rough)
        diagonal = float(np.linalg.norm(np.ptp(self.points, axis=0)))
        reference_scale = np.full(
            len(self.points), scales.reference_scale(self.equation, lambda name: now[name.name], diagonal)
        )
        steady = by_row(terms) * [not term.time_order for term in terms]
        change = steady @ (fine - rough)
        # Beside a gap both fits miss a singularity alike, so there the residual is uncertain as a whole.
        most = SINGULAR * np.abs(change)[:, self.rough.index].mean(axis=2) * self.beside_gap
        singular = [np.clip(steady @ each, -most, most) for each in (rough, fine)]
        rows = self.weights * np.vstack(
            [rough, fine, change * ~self.beside_gap, steady @ (rounded - rough), *singular, reference_scale]
        )
        return [
            *self._both_fits("at the points", self.points[self.inner], rows[:, self.inner]),
            *self._both_fits("under smooth windows", *window_sums(self.points, rows, self.spacing)),
        ]

    def _both_fits(self, name: str, places: Array, rows: Array) -> list[WeightedResidual]:
        count = len(self.equation.terms)
        rough, fine, errors = np.split(rows[:-1], [count, 2 * count])
        # Where one stencil takes in much of the cloud, both fits miss the same detail.
        safety = SAFETY * (2 + 8 * self.fine.index.shape[1] / len(self.inner))
        change, rounding, *singular = np.split(errors, 4)
        return [
            WeightedResidual(
                name, values, places, rows[-1], safety * np.hypot(change, rounding) + MARGIN * np.abs(its)
            )
            for values, its in zip((rough, fine), singular, strict=True)
        ]

    def _terms(
        self, equation: Equation, now: Columns, coefficient_frame: Columns, stencils: FittedStencils
    ) -> Array:
        def derivative(axis: str, of: Expression) -> Array:
            along = [axis]
            while isinstance(of, Call):
                along, of = [*along, str(axis_of(of))], of.arguments[0]
            assert isinstance(of, Name)
            return stencils.derivative(now[of.name], tuple(map(self.axes.index, along)))

        def value(expression: Expression, columns: Columns) -> Any:
            return evaluate(chain_rule(expression), lambda name: columns[name.name], derivative)

        found = np.empty((len(equation.terms), len(self.points)))
        for row, term in zip(found, equation.terms, strict=True):
            if term.time_order:
                row[:] = value(term.factor, coefficient_frame) * value(term.flux, now)
            else:
                row[:] = value(term.expression, now)
        return found

    def _rounded(self, columns: Columns, frame: int) -> Columns:
        """The same fields, had they and their points been rounded otherwise."""
        rounding, random = self.rounding(frame), np.random.default_rng(0)
        rounded = dict(columns)
        for name in self.equation.variables:
            values = columns[name.name]
            slopes = np.array([self.rough.derivative(values, (axis,)) for axis in range(len(self.axes))])
            most = rounding.errors(name, values, slopes, self.points.T)
            rounded[name.name] = values + most * random.uniform(-1, 1, len(values))
        return rounded

    def _resolved(self, columns: Columns) -> Array | float:
        """Near zero round a singular point of the boundary, where the fits differ far more than elsewhere."""
        steady = self.equation.steady()
        rough, fine = (
            self._terms(steady, columns, columns, stencils) for stencils in (self.rough, self.fine)
        )
        uncertainty = np.abs(fine - rough).sum(axis=0)[self.rough.index].mean(axis=1)
        near_boundary = (self.fine.lopsided > 0.12)[self.rough.index].any(axis=1)
        usual = np.maximum(uncertainty, 0.1 * np.abs(fine).sum(axis=0))[self.inner]
        if not usual.any() or not (median := float(np.median(usual))):
            return 1.0
        return np.asarray(1 / (1 + (near_boundary * uncertainty / (3 * median)) ** 2))


def coefficients(equation: Equation) -> set[Variable]:
    """The stored properties of the material. The solution has a kink where one of them jumps."""
    fluxes = [term.flux for term in equation.terms if order(term.flux)]
    slopes = (node for flux in fluxes for node in flux.walk() if axis_of(node))
    return set(variables(*fluxes)) - set(variables(*slopes))
