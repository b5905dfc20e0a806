"""The calculus of fields on the nodes of a mesh.

A Galerkin solution meets its own weak form to round-off, at corners and interfaces alike, so that comes
first. Values that another element or method gave are seen under windows, and with their noise.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from pinneapple_check.calculus import floors, measures
from pinneapple_check.calculus.algebra import chain_rule
from pinneapple_check.calculus.elements import views
from pinneapple_check.calculus.elements.faces import Face
from pinneapple_check.calculus.elements.gradients import from_reactions, from_slopes, has_reactions
from pinneapple_check.calculus.elements.quadrature import boundary_chunks, chunks
from pinneapple_check.calculus.elements.topology import Topology, topology_of
from pinneapple_check.calculus.elements.weak import Sampler, State, assemble, fits_elements, in_space
from pinneapple_check.calculus.interface import Array, Boundary, Estimate, Measure, Span, Trace
from pinneapple_check.calculus.measures import View
from pinneapple_check.calculus.planes import at_table
from pinneapple_check.calculus.stored import Stored
from pinneapple_check.calculus.terms import ONE, Equation, Term, Variable, order, variables
from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.fields.result import Result

_VOLUME = Term("volume", "source", 0, ONE, None, ONE)
_KEPT_VALUES = 1 << 24
"""Assembled equations are kept up to this size, since several rules ask for the same one."""
_FINE = 100_000
"""Above this many nodes, the error of quadrature is not worth estimating."""
_REDUCED = ", by reduced integration"


class ElementCalculus(Stored):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        self._assembled: dict[Any, Array] = {}

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        if not self._has_weak_form(equation):
            from pinneapple_check.calculus.cloud import CloudCalculus

            return CloudCalculus(self.result, self.periodic).residual(equation, tolerance)

        def exact(frame: int, held: int) -> list[View]:
            return [views.at_nodes("", self.topology(frame), self._nodal(equation, frame, held))]

        def fair(frame: int, held: int, noisy: bool = False) -> list[View]:
            topology, found = self.topology(frame), []
            for name, surplus in self._quadratures(frame, noisy):
                nodal = self._nodal(equation, frame, held, surplus)
                found += [views.at_nodes(name, topology, nodal), views.under_windows(name, topology, nodal)]
            if not noisy:
                return found
            change = views.under_windows("", topology, self._change(equation, frame, held))
            return views.with_noise(equation.terms, found, change)

        return self._in_stages(measures.residual, equation, tolerance, exact, fair)

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        if not self._has_weak_form(equation):
            raise CannotJudge(
                "these cells give no boundary fluxes of this equation; store it on solid elements"
            )
        if not any(order(term.flux) for term in equation.terms):
            return measures.balance(self, equation, lambda frame, held: self._carried(equation, frame, held))

        def exact(frame: int, held: int) -> list[View]:
            nodal = self._nodal(equation, frame, held)
            return [views.as_flows("", self.topology(frame), equation.terms, nodal)]

        def fair(frame: int, held: int, noisy: bool = False) -> list[View]:
            topology, found = self.topology(frame), []
            for name, surplus in self._quadratures(frame, noisy):
                nodal = self._nodal(equation, frame, held, surplus)
                flows = views.as_flows(name, topology, equation.terms, nodal)
                found += [flows, views.tapered(flows, topology, nodal)]
            if not noisy:
                return found
            noise = views.balance_noise(topology, equation.terms, self._change(equation, frame, held))
            return [view._replace(noise=noise) for view in found]

        if not self.topology(self.selected[0]).inner.any():
            raise CannotJudge("every node lies on the boundary; store the fields on a finer mesh")
        return self._in_stages(measures.balance, equation, tolerance, exact, fair)

    def integral(self, integrand: Expression, frame: int) -> Estimate:
        state = self._state(variables(integrand), frame)
        states = (state, self._disturbed(state, frame))
        totals = np.zeros(2)
        for chunk in chunks(state.topology):
            totals += [np.sum(Sampler(each, chunk)(integrand) * chunk.volume) for each in states]
        return Estimate(float(totals[0]), views.SAFETY * abs(float(totals[1] - totals[0])))

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        mesh, values, precision = (
            self.mesh(frame),
            self._on_nodes(variable, frame),
            self.precision(variable, frame),
        )
        if boundary.points is not None:
            return at_table(mesh, "points", values, boundary, precision)
        face = Face(mesh, boundary)
        nodes = np.flatnonzero(face.marked)
        normals = face.normals[:, nodes].T if face.sides and self._is_solid(frame) else None
        rim = None if face.rim[nodes].all() else face.rim[nodes]
        return Trace(
            mesh.points[nodes].astype(float), values[nodes], precision * np.abs(values[nodes]), normals, rim
        )

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        self._on_nodes(variable, frame)
        face = Face(self.mesh(frame), boundary) if boundary.points is None else None
        if face is None or not face.sides or not self._is_solid(frame):
            raise CannotJudge(f"'{boundary.name}' has no outward normal; name a flat face or a patch")
        if equation and has_reactions(equation, variable):
            # Convection is left whole, so that a reaction is the diffusive flow alone.
            equation = equation._replace(terms=tuple(map(_unless_diffusion_pointwise, equation.terms)))
            state = self._state(equation.variables, frame)
            nodal, change = self._nodal(equation, frame, frame), self._change(equation, frame, frame)
            if found := from_reactions(face, state, equation.terms, nodal[:-1], change[:-1]):
                return found
        state = self._state([variable], frame)
        return from_slopes(face, self._disturbed(state, frame), variable)

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        topology, values = self.topology(frame), self._on_nodes(variable, frame)
        parts = (topology.used & ~topology.on_boundary, topology.on_boundary)
        if not all(part.any() for part in parts):
            raise CannotJudge("the mesh lacks either inner nodes or a boundary; store a finer one")
        inside, outside = (Span.of(values[part], topology.points[part]) for part in parts)
        return inside, outside

    def mesh(self, frame: int) -> Mesh:
        mesh = self.result.frames[frame].geometry
        assert isinstance(mesh, Mesh)
        return mesh

    def topology(self, frame: int) -> Topology:
        return topology_of(self.mesh(frame))

    def _in_stages(
        self,
        measure: Callable[[Stored, Equation, measures.Views], Measure],
        equation: Equation,
        tolerance: float,
        exact: measures.Views,
        fair: Callable[[int, int, bool], list[View]],
    ) -> Measure:
        """Each stage costs several times the one before, and a good result needs only the first."""
        found = measure(self, equation, exact)
        for enough, noisy in ((tolerance / 10, False), (tolerance, True)):
            if found.value > enough:
                found = measure(self, equation, lambda frame, held: fair(frame, held, noisy))  # noqa: B023
        return found

    def _has_weak_form(self, equation: Equation) -> bool:
        try:
            solid = self._is_solid(self.selected[0])
        except CannotJudge:
            return False  # the nodes of general polyhedra still make a cloud
        if not solid:
            raise CannotJudge(
                "the cells are lines or surfaces in a space of more dimensions; store the solid"
            )
        return all(map(fits_elements, equation.terms))

    def _is_solid(self, frame: int) -> bool:
        return self.topology(frame).dimension == len(self.axes)

    def _quadratures(self, frame: int, every: bool) -> list[tuple[str, int]]:
        reducible = any(len(cells.shape.simplices) > 1 for cells in self.topology(frame).blocks)
        return [("", 0), (_REDUCED, -1)] if every and reducible else [("", 0)]

    def _on_nodes(self, variable: Variable, frame: int) -> Array:
        if self.field(variable, frame).on != "points":
            raise CannotJudge(f"'{variable.field}' has no values on the boundary; store it at the nodes")
        return self.values(variable, frame)

    def _state(self, names: Sequence[Variable], frame: int) -> State:
        on: dict[str, dict[Variable, Array]] = {"points": {}, "cells": {}}
        for name in names:
            on[self.field(name, frame).on][name] = np.ascontiguousarray(self.values(name, frame))
        return State(self.topology(frame), self.axes, self.times[frame] or 0.0, on["points"], on["cells"])

    def _disturbed(self, state: State, frame: int) -> State:
        precision = {name: self.precision(name, frame) for name in state.nodal}
        points = state.topology.points
        # Text that rounds the fields rounds the coordinates too.
        in_text = [precision[name] for name in state.nodal if self.field(name, frame).digits]
        binary = float(np.finfo(points.dtype if points.dtype.kind == "f" else float).eps) / 2
        return state.disturbed(precision, max([binary, *in_text]))

    def _nodal(
        self, equation: Equation, frame: int, held: int, surplus: int = 0, disturbed: bool = False
    ) -> Array:
        """The weak form of each term and, in a last row, the floor."""
        key = (tuple(term[1:6] for term in equation.terms), frame, held, surplus, disturbed)
        if key not in self._assembled:
            state = self._state(equation.variables, frame)
            state = self._disturbed(state, frame) if disturbed else state
            held_state = state if held == frame else self._state(equation.variables, held)
            nodal = assemble((*equation.terms, _VOLUME), state, held_state, surplus)
            nodal[-1] *= _floor(equation, state)
            while len(self._assembled) > max(_KEPT_VALUES // nodal.size, 2):
                del self._assembled[next(iter(self._assembled))]
            self._assembled[key] = nodal
        return self._assembled[key]

    def _change(self, equation: Equation, frame: int, held: int) -> Array:
        """What the weak form moves by when the fields are disturbed and the quadrature is refined."""
        surplus = int(len(self.topology(frame).points) < _FINE)
        change = self._nodal(equation, frame, held, surplus, True) - self._nodal(equation, frame, held)
        for row, term in zip(change, equation.terms, strict=False):
            if term.time_order:
                row[:] = self._storage_change(equation, term, row, frame, held, surplus)
        return change

    def _storage_change(
        self, equation: Equation, term: Term, change: Array, frame: int, held: int, surplus: int
    ) -> Array:
        """The error of a rate is the rate of the error."""
        other = frame - 1 if frame else 1
        if other >= len(self.times) or self.topology(other) is not self.topology(frame):
            return np.zeros_like(change)
        row, held = equation.terms.index(term), other if held == frame else held
        there = (
            self._nodal(equation, other, held, surplus, True)[row] - self._nodal(equation, other, held)[row]
        )
        step = (self.times[frame] or 0.0) - (self.times[other] or 0.0)
        return np.asarray((change - there) / (step or np.inf) ** term.time_order)

    def _carried(self, equation: Equation, frame: int, held: int) -> list[View]:
        """A balance whose fluxes need no derivative, and so can be integrated over the boundary itself."""
        state = self._state(equation.variables, frame)
        terms, disturbed = equation.terms, self._disturbed(state, frame)
        columns, noise = [], 0.0
        for chunk, _, area in boundary_chunks(state.topology, state.topology.boundary):
            flows = [_outflows(terms, Sampler(each, chunk), area) for each in (state, disturbed)]
            columns.append(flows[0])
            noise += float(np.abs(views.by_row(terms) @ (flows[1] - flows[0])).sum())
        if all(map(in_space, terms)):
            floor = _floor(equation, state) * float(np.prod(np.ptp(state.topology.points, axis=0)))
        else:
            nodal = self._nodal(equation, frame, held)
            columns.append(views.inside(terms, nodal))
            floor = nodal[-1].sum()
        return [
            View("over the boundary", np.hstack(columns), state.topology.points, floor, views.SAFETY * noise)
        ]


def _outflows(terms: Sequence[Term], sample: Sampler, area: list[Array]) -> Array:
    """`(terms, sides)`"""
    flows = np.zeros((len(terms), area[0].shape[1]))
    for flow, term in zip(flows, terms, strict=True):
        if term.axis in sample.state.axes:
            outward = area[sample.state.axes.index(term.axis)]
            flow += (sample(term.factor) * sample(term.flux) * outward).sum(axis=0)
    return flows


def _unless_diffusion_pointwise(term: Term) -> Term:
    if not in_space(term) or term.kind == "diffusion":
        return term
    return Term(term.label, "other", term.row, ONE, None, chain_rule(term.expression))


def _floor(equation: Equation, state: State) -> float:
    topology = state.topology
    cells = max(topology.blocks, key=lambda each: len(each.nodes))
    rows = np.arange(0, len(cells.nodes), len(cells.nodes) // 2048 + 1)
    nodes = cells.nodes[rows]

    def value(name: Name) -> Any:
        if name in state.cellwise:
            return state.cellwise[name][cells.first + rows, None]
        if isinstance(name, Variable):
            return state.nodal[name][nodes]
        return state.time if name.name == "t" else topology.coordinates[state.axes.index(name.name)][nodes]

    return floors.floor(equation, value, float(np.linalg.norm([*map(np.ptp, topology.coordinates)])))
