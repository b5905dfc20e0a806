"""The calculus of fields on the nodes of a mesh.

A Galerkin solution meets its own weak form to round-off, at corners and interfaces alike, so that comes
first. Values that another element or method gave are seen under windows, and with their uncertainty.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression
from pinneapple_check.numerics.estimate.hypotheses import (
    as_native,
    by_another_scheme,
    with_a_factor,
    with_free_boundary,
)
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.rounding import SAFETY, Rounding
from pinneapple_check.numerics.estimate.solution_error import estimate
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.fem.balances import balance
from pinneapple_check.numerics.fem.faces import MeshFace
from pinneapple_check.numerics.fem.gradients import from_reactions, from_slopes
from pinneapple_check.numerics.fem.quadrature import chunks, nodal_gradient
from pinneapple_check.numerics.fem.residuals import residual
from pinneapple_check.numerics.fem.systems import ElementSystems, ReducedQuadratic
from pinneapple_check.numerics.fem.topology import topology_of
from pinneapple_check.numerics.fem.weak import Sampler, fits_elements
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Integral,
    Measure,
    SolutionError,
    Span,
    Trace,
)
from pinneapple_check.numerics.planes import at_table
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import Equation, Variable, variables


class ElementCalculus(Stored):
    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self)

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        return residual(self.assembly, equation, tolerance)

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        posed = (self, problem, self.discretisations(problem), tolerance)
        is_thin = not self.assembly.topology(self.selected[-1]).inner.any()
        if is_thin and (free := with_free_boundary(*posed)):
            return free
        try:
            found = estimate(*posed)
        except CannotJudge:
            if is_thin and (fitted := with_a_factor(*posed, None)):
                return fitted
            raise
        if found.value > tolerance and found.uncertainty.discretisation:
            reduced = self.discretisations(problem, ReducedQuadratic)
            if other := by_another_scheme(self, problem, reduced, tolerance):
                return other
        is_open = tolerance < found.value <= found.uncertainty.total
        if is_open and (settled := (found.holds_stored and with_free_boundary(*posed)) or as_native(*posed)):
            return settled
        return with_a_factor(*posed, found) or found

    def discretisations(
        self, problem: BoundaryValueProblem, kind: type[ElementSystems] = ElementSystems
    ) -> ElementSystems:
        last, equation = self.selected[-1], problem.equation
        if not self._has_weak_form(equation):
            raise unsolvable("these cells give no weak form of the equation")
        mesh = self.assembly.mesh(last)

        def read(variable: Variable, frame: int) -> Array:
            if not np.array_equal(self.assembly.mesh(frame).points, mesh.points):
                raise unsolvable("the mesh changes between frames")
            return self.assembly.values(variable, frame)

        def round_off(variable: Variable, frame: int) -> float:
            rounding = Rounding.of(self, [variable], frame, mesh.points)
            values = self.values(variable, frame)
            return rounding.largest(
                variable, values, mesh.points, partial(nodal_gradient, topology_of(mesh), values)
            )

        used = variables(*equation.variables, *(each.value for each in problem.conditions))
        cellwise = frozenset(each.name for each in used if self.field(each, last).on == "cells")
        found = kind(mesh, equation, read, round_off, last, cellwise)
        found.assembled = lambda frame: self.assembly.nodal(equation, frame, frame)[:-1]
        return found

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        sides = boundary.without and MeshFace(self.assembly.mesh(self.selected[-1]), boundary).sides
        return [boundary] if sides or not boundary.without else []

    def area(self, boundary: Boundary, weight: Expression) -> float:
        if boundary.points is not None:
            return super().area(boundary, weight)
        state, total = self.assembly.state((), self.selected[-1]), 0.0
        for chunk, _, area in MeshFace(self.assembly.mesh(self.selected[-1]), boundary).chunks():
            total += float(
                np.sum(Sampler(state, chunk)(weight) * np.linalg.norm(np.broadcast_arrays(*area), axis=0))
            )
        return total

    def pin(self, boundary: Boundary) -> None:
        mesh = self.assembly.mesh(self.selected[-1])
        if boundary.points is None and mesh.polyhedra is None:
            face = MeshFace(mesh, boundary)
            if boundary.name in mesh.point_sets or not face.sides:
                face.topology.pin(face.marked)

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        if not self._has_weak_form(equation):
            raise CannotJudge(
                "these cells give no boundary fluxes of this equation; store it on a grid", Reason.UNSUPPORTED
            )
        return balance(self.assembly, equation, tolerance)

    def integral(self, integrand: Expression, frame: int) -> Integral:
        state = self.assembly.state(variables(integrand), frame)
        states, totals = (state, self.assembly.disturbed(state, frame)), np.zeros(2)
        for chunk in chunks(state.topology):
            totals += [np.sum(Sampler(each, chunk)(integrand) * chunk.volume) for each in states]
        return Integral(float(totals[0]), SAFETY * abs(float(totals[1] - totals[0])))

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        mesh = self.assembly.mesh(frame)
        if self.field(variable, frame).on == "cells" and boundary.points is None:
            return _of_cells(MeshFace(mesh, boundary), self.assembly.values(variable, frame))
        values = self._on_nodes(variable, frame)
        rounding = Rounding.of(self, [variable], frame, mesh.points)
        if boundary.points is not None:
            return at_table(mesh, "points", values, boundary, rounding.fields[variable])
        face = MeshFace(mesh, boundary)
        nodes = np.flatnonzero(face.marked)
        places, values = mesh.points[nodes].astype(float), values[nodes]
        normals = face.normals[:, nodes].T if face.sides and self._is_solid(frame) else None
        return Trace(
            places,
            values,
            rounding.on_face(variable, places, values),
            normals,
            face.corner_nodes_among(nodes),
        )

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        self._on_nodes(variable, frame)
        face = MeshFace(self.assembly.mesh(frame), boundary) if boundary.points is None else None
        if face is None or not face.sides or not self._is_solid(frame):
            raise CannotJudge(
                f"'{boundary.name}' has no outward normal; name a flat face or a patch", Reason.UNSUPPORTED
            )
        found = from_reactions(self.assembly, face, variable, frame, equation) if equation else None
        return found or from_slopes(self.assembly, face, variable, frame)

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        topology, values = self.assembly.topology(frame), self._on_nodes(variable, frame)
        parts = (topology.used & ~topology.on_boundary, topology.on_boundary)
        if not all(part.any() for part in parts):
            raise CannotJudge(
                "the mesh lacks either inner nodes or a boundary; store a finer one", Reason.UNDER_RESOLVED
            )
        inside, outside = (Span.of(values[part], topology.points[part]) for part in parts)
        return inside, outside

    def _has_weak_form(self, equation: Equation) -> bool:
        if self.assembly.mesh(self.selected[0]).polyhedra is not None:
            return False
        if not self._is_solid(self.selected[0]):
            raise CannotJudge(
                "the cells are lines or surfaces in a space of more axes; store the solid", Reason.UNSUPPORTED
            )
        return all(map(fits_elements, equation.terms))

    def _is_solid(self, frame: int) -> bool:
        return self.assembly.topology(frame).dimension == len(self.axes)

    def _on_nodes(self, variable: Variable, frame: int) -> Array:
        if self.field(variable, frame).on != "points":
            raise CannotJudge(f"'{variable.field}' has no values on the boundary; store it at the nodes")
        return self.values(variable, frame)


def _of_cells(face: MeshFace, values: Array) -> Trace:
    """At each node, the value of the cells behind it, or NaN where they differ by much."""
    low, high = np.full((2, len(face.marked)), np.nan)
    for sides in face.sides:
        behind = values[sides.cells.first + sides.rows, None]
        np.fmin.at(low, sides.nodes, behind)
        np.fmax.at(high, sides.nodes, behind)
    middle = np.where(high - low <= 0.1 * np.abs(high), (low + high) / 2, np.nan)
    return Trace(face.topology.points[face.marked].astype(float), middle[face.marked])
