"""How well a model solves an equation: its residual, its balance and its error."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from pinneapple_check.callables.columns import Columns
from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.expressions import Call
from pinneapple_check.expressions.functions import COMPARISONS
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.numerics.estimate import measures, scales
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.solution_error import severity
from pinneapple_check.numerics.fem import ElementCalculus
from pinneapple_check.numerics.grid import GridCalculus
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Calculus,
    Measure,
    SolutionError,
)
from pinneapple_check.numerics.model.boundaries import Boundaries
from pinneapple_check.numerics.model.differences import answer, column
from pinneapple_check.numerics.model.edges import outward
from pinneapple_check.numerics.model.kinks import fine_lines, has_kinks, on_grids
from pinneapple_check.numerics.model.meshes import fitted, grid_of, placed, sampled
from pinneapple_check.numerics.model.solutions import Discretised, Lines, settled_error
from pinneapple_check.numerics.model.steps import Choice
from pinneapple_check.numerics.model.waves import carried_error
from pinneapple_check.numerics.terms import Equation, Variable, order, variables
from pinneapple_check.numerics.terms.algebra import chain_rule, product

SIGMAS = 3.0
_JUMPING = (*COMPARISONS, "heaviside", "sign", "floor", "ceil")
_REMEDY = "give the outputs in float64 or without a large offset, or make the model smooth"


class ModelCalculus(Boundaries):
    def _reference_scale(self, equation: Equation) -> float:
        length = float(np.linalg.norm(np.ptp(self.bounds(), axis=0)))
        return scales.reference_scale(
            equation, lambda leaf: column((self._own or self).centres, leaf), length
        )

    def terms(self, equation: Equation, tolerance: float) -> Choice:
        """Every term at every point. The step is always the one that suits the model's own samples."""
        if "t" not in self.coordinates and any(
            "t" in t.expression.names - set(self.points) or t.time_order for t in equation.terms
        ):
            raise DeclarationError(
                f"{equation.name} depends on time: add t = [start, end] to domain", ("domain",)
            )
        expressions = tuple(chain_rule(term.expression) for term in equation.terms)
        if expressions in self._choices:
            return self._choices[expressions]
        self._require_finite(equation.variables, self.centres)
        if self._own:
            own = self._own.terms(equation, tolerance)
            values, other = (self.values(expressions, self.centres, own.step * share) for share in (1, 0.5))
            choice = own._replace(
                values=values, errors=other - values, kept=np.isfinite(other - values).all(axis=0)
            )
        else:
            choice = self._choose(
                expressions,
                self.centres,
                measures.summing(equation),
                self._reference_scale(equation),
                tolerance,
            )
        return self._choices.setdefault(expressions, choice)

    @staticmethod
    def _require_finite(variables: Sequence[Variable], columns: Columns) -> None:
        for variable in variables:
            if not np.isfinite(columns[variable.field]).all():
                raise CannotJudge(f"{variable.field} is not finite everywhere; fix that first (PC403)")

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        choice = self.terms(equation, tolerance)
        if self._is_kinked(equation):
            return self._on_grids(equation, tolerance, lambda grid: grid.residual(equation, tolerance))
        kept, names = choice.kept, [*self.coordinates, *self._varying]
        places = np.column_stack([self.points[name][kept] for name in names])
        name = (
            f"by differences with a step of {choice.step:g} of each range" if choice.step else "by autograd"
        )
        view = measures.WeightedResidual(
            name,
            choice.values[:, kept],
            places,
            self._reference_scale(equation),
            errors=choice.errors[:, kept],
        )
        return measures.residual_of(equation, view, names)._replace(remedy=_REMEDY)

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        self._require_finite(problem.variables, self.centres)
        if "t" not in self._box and any(
            "t" in t.expression.names or t.time_order for t in problem.equation.terms
        ):
            raise unsolvable("the equation depends on a time that has no range")
        return self._worst_error(
            lambda each: settled_error(partial(each._discretised, problem), self._box, problem, tolerance),
            tolerance,
        )

    def wave_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        """Of equations that only carry their errors along. All of a system's are rows of one."""
        self._require_finite(problem.equation.variables, self.centres)
        if self._is_kinked(problem.equation, deepest=1):
            raise unsolvable("the wave has a jump")
        on_edge = {c.kind for c in problem.conditions for face in self.faces(c.boundary) if not face.axis}
        is_free = bool(on_edge) and on_edge <= {"gradient", "flux"}
        return self._worst_error(
            lambda each: carried_error(
                partial(each._on_grid, problem.variables), self._box, problem, tolerance, is_free
            ),
            tolerance,
        )

    def phase_error(self, equation: Equation, tolerance: float) -> SolutionError | None:
        """Of a wave with a jump, whose error cannot be marched."""
        if "t" not in self._box or not self.axes or not self._is_kinked(equation, deepest=1):
            return None
        for each in self.settings():
            grid = each._on_grid(equation.variables, next(fine_lines(each.points, self._box)))
            if found := grid.phase_error(equation, tolerance):
                return found._replace(worst={**found.worst, **each.fixed})
        return None

    def _worst_error(self, error: Callable[[Self], SolutionError], tolerance: float) -> SolutionError:
        found = ((error(each), each.fixed) for each in self.settings())
        worst, fixed = max(found, key=lambda each: severity(each[0], tolerance))
        return worst._replace(worst={**worst.worst, **fixed})

    def _on_grid(self, used: Sequence[Variable], lines: Lines) -> GridCalculus:
        return GridCalculus(
            sampled(self.model, self.points, grid_of(lines), lines.get("t"), used, self.domain)
        )

    def _discretised(self, problem: BoundaryValueProblem, lines: Lines) -> Discretised:
        """In a plane, a mesh follows the edge of `where`. A grid holds the values beside it."""
        used = problem.variables
        drawn = {name for each in self.domain.conditions for name in each.names} & set(self.coordinates)
        if not drawn:
            return self._on_grid(used, lines), problem
        if "t" in drawn:
            raise unsolvable("the edge of where moves")
        if len(self.axes) != 2:
            planes = [
                each
                for each in problem.conditions
                if each.boundary.axis and self.faces(each.boundary)[0].axis
            ]
            return self._on_grid(used, lines), problem._replace(conditions=planes)
        mesh = fitted(grid_of(lines), self.domain, self.points)
        nodes, sets = placed(self.points, self.axes, mesh.points), {}

        def on_mesh(boundary: Boundary) -> list[Boundary]:
            """Nothing, for a hole that is too small for this mesh."""
            if not (covered := self.covered(boundary, nodes, True)).any():
                return []
            if boundary.points is not None:
                sets[boundary.name] = np.flatnonzero(
                    covered & np.isfinite(outward(self.domain, nodes, self.axes)[:, 0])
                )
            return [
                boundary._replace(
                    points=None, without=tuple(b for each in boundary.without for b in on_mesh(each))
                )
            ]

        conditions = [
            each._replace(boundary=b) for each in problem.conditions for b in on_mesh(each.boundary)
        ]
        mesh = Mesh(mesh.axes, mesh.points, mesh.blocks, None, sets)
        return ElementCalculus(
            sampled(self.model, self.points, mesh, lines.get("t"), used)
        ), problem._replace(conditions=conditions)

    def _is_kinked(self, equation: Equation, deepest: int = 2) -> bool:
        """A grid needs the whole box, and cannot stand for points that were given."""
        if self._own or self.domain.conditions:
            return False
        fluxes = (node for term in equation.terms if order(term.flux) for node in term.flux.walk())
        if any(
            isinstance(node, Call) and node.function in _JUMPING and node.names & set(self.axes)
            for node in fluxes
        ):
            return (
                True  # the flux must not jump where the material does, which no derivative at a point shows
            )
        orders: dict[tuple[str, Variable], int] = {}
        for term in equation.terms:
            if term.axis in self.axes:
                for key in ((term.axis, each) for each in variables(term.flux)):
                    orders[key] = max(orders.get(key, 1), order(term.expression, term.axis))
        return any(
            has_kinks(self.model, self.points, axis, self._box[axis], variable, min(depth, deepest))
            for (axis, variable), depth in orders.items()
            if variable.field not in self.points
        )

    def _on_grids(
        self, equation: Equation, tolerance: float, measure: Callable[[Calculus], Measure]
    ) -> Measure:
        def of(setting: Self) -> Measure:
            found = on_grids(self.model, setting.points, self._box, equation.variables, measure, tolerance)
            return found._replace(worst={**found.worst, **setting.fixed})

        return max(
            map(of, self.settings()),
            key=lambda each: (each.value > max(tolerance, each.uncertainty), each.value),
        )

    def pointwise(self, equation: Equation, tolerance: float) -> tuple[Array, Array]:
        """At each point, the size of the residual and that of its terms: PC302 is the ratio of their RMS."""
        values = self.terms(equation, tolerance).values
        net, size = measures.parts(
            equation, measures.WeightedResidual("", values, np.zeros(0), self._reference_scale(equation))
        )
        return np.linalg.norm(net, axis=0), np.linalg.norm(size, axis=0)

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        """The net is the mean residual, which has far less sampling error than the flows that it equals."""
        choice = self.terms(equation, tolerance)
        if self._is_kinked(equation):
            measure = self._on_grids(equation, tolerance, lambda grid: grid.balance(equation, tolerance))
            return measure._replace(interpolated=True)
        values, errors = (each[:, choice.kept] / choice.kept.sum() for each in (choice.values, choice.errors))
        summed, size = measures.summing(equation), 0.0
        by_ends = values.copy()
        for axis in dict.fromkeys(term.axis for term in equation.terms if term.axis in self.axes):
            along = [term.axis == axis for term in equation.terms]
            fluxes = [chain_rule(product(t.factor, t.flux)) for t in equation.terms if t.axis == axis]
            low, high = (self.exits(str(axis), end) for end in (-math.inf, math.inf))
            # The samples on one chord share the flows through its ends.
            flows = np.array(
                [self.values(fluxes, answer(self.model, end), choice.step) for end in (low, high)]
            )
            flows /= high[str(axis)] - low[str(axis)]
            size += float(np.nanmean(np.linalg.norm(summed[:, along] @ flows, axis=1), axis=1).sum())
            by_ends[along] = np.nan_to_num(flows[1] - flows[0])[:, choice.kept] / choice.kept.sum()
        hidden = summed @ (by_ends - values)
        if self.domain.conditions and np.linalg.norm(hidden.sum(axis=1)) > max(
            2 * _sampling(hidden), tolerance * size
        ):
            values = by_ends  # the sources in a kink, which no sample meets
        size += float(np.abs(values[[term.axis is None for term in equation.terms]]).sum())
        places = np.zeros((values.shape[1], 0))
        view = measures.WeightedResidual(
            "by sampling",
            values,
            places,
            self._reference_scale(equation),
            _sampling(summed @ values),
            size,
            errors,
        )
        return measures.balance_of(equation, view)._replace(remedy="raise n-points", interpolated=True)


def _sampling(shares: Array) -> float:
    """How far the sums of `(rows, samples)` may be off."""
    return SIGMAS * float(np.linalg.norm(shares.std(axis=1))) * math.sqrt(shares.shape[1])
