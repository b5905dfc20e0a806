"""The weak forms of one result, each assembled once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pinneapple_check.expressions import Name
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.numerics.estimate import scales
from pinneapple_check.numerics.estimate.rounding import SINGULAR, Rounding, by_row
from pinneapple_check.numerics.fem.quadrature import Chunk
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.singularities import near_singularities
from pinneapple_check.numerics.fem.subdivision import solved_mesh
from pinneapple_check.numerics.fem.topology import Topology, topology_of
from pinneapple_check.numerics.fem.weak import Sampler, State, assemble, in_space
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import ONE, Equation, Term, Variable, order

_VOLUME = Term("volume", "source", 0, ONE, None, ONE)
_KEPT_VALUES = 1 << 24
_FEW = 16
"""With so few inner nodes, the one-sided slopes of the boundary hide half of a field's curvature."""
_FINE = 100_000
"""Above this many nodes, the error of quadrature is not worth estimating."""


class Assembly:
    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._kept: dict[Any, Array] = {}
        self._solved: tuple[Mesh, tuple[Mesh, Array | slice]] | None = None

    def mesh(self, frame: int) -> Mesh:
        return self._solved_on(frame)[0]

    def values(self, name: Variable, frame: int) -> Array:
        values = self.stored.values(name, frame)
        on_cells = self.stored.field(name, frame).on == "cells"
        return np.ascontiguousarray(values[self._solved_on(frame)[1]] if on_cells else values)

    def _solved_on(self, frame: int) -> tuple[Mesh, Array | slice]:
        mesh = self.stored.result.frames[frame].geometry
        assert isinstance(mesh, Mesh)

        def fields() -> Iterator[tuple[Array, float]]:
            last = self.stored.result.frames[self.stored.selected[-1]]
            for each in (last if last.geometry is mesh else self.stored.result.frames[frame]).fields.values():
                if each.on == "points":
                    columns = each.values.reshape(len(mesh.points), -1).T
                    yield from ((column.astype(float), each.rounding) for column in columns)

        if not self._solved or self._solved[0] is not mesh:
            self._solved = (mesh, solved_mesh(mesh, fields))
        return self._solved[1]

    def topology(self, frame: int) -> Topology:
        return topology_of(self.mesh(frame))

    def state(self, names: Sequence[Variable], frame: int) -> State:
        on: dict[str, dict[Variable, Array]] = {"points": {}, "cells": {}}
        for name in names:
            on[self.stored.field(name, frame).on][name] = self.values(name, frame)
        time = self.stored.times[frame] or 0.0
        return State(self.topology(frame), self.stored.axes, time, on["points"], on["cells"])

    def disturbed(self, state: State, frame: int) -> State:
        return state.disturbed(Rounding.of(self.stored, state.nodal, frame, state.topology.points))

    def quadratures(self, equation: Equation) -> dict[str, int]:
        """The rules that the solver may have used, by what a message says of each.

        One that fits the nodes far worse is left out, since it could close a balance only by chance.
        """
        frame, rules = self.stored.selected[-1], {"": 0, ", by reduced integration": -1}
        topology = self.topology(frame)
        if equation.time_order or all(len(cells.shape.simplices) == 1 for cells in topology.blocks):
            return {"": 0}
        nets = (
            by_row(equation.terms) @ self.nodal(equation, frame, frame, each)[:-1] for each in rules.values()
        )
        misfits = [np.linalg.norm(net[:, topology.inner]) for net in nets]
        return {
            name: rules[name]
            for name, misfit in zip(rules, misfits, strict=True)
            if not misfit > 2 * min(misfits)
        }

    def nodal(
        self,
        equation: Equation,
        frame: int,
        coefficient_frame: int,
        quadrature_offset: int = 0,
        disturbed: str = "",
    ) -> Array:
        """Each term's weak form and, in a last row, the reference scale. See `change` for `disturbed`."""
        key = (
            tuple(term.expression for term in equation.terms),
            frame,
            coefficient_frame,
            quadrature_offset,
            disturbed,
        )
        if key not in self._kept:
            state = self.state(equation.variables, frame)
            state = self.disturbed(state, frame) if disturbed else state
            state = state._replace(slopes={}) if disturbed == "rounding" else state
            held_state = (
                state if coefficient_frame == frame else self.state(equation.variables, coefficient_frame)
            )
            nodal = assemble((*equation.terms, _VOLUME), state, held_state, quadrature_offset)
            nodal[-1] *= reference_scale(equation, state)
            while len(self._kept) > max(_KEPT_VALUES // nodal.size, 2):
                del self._kept[next(iter(self._kept))]
            self._kept[key] = nodal
        return self._kept[key]

    def change(self, equation: Equation, frame: int, coefficient_frame: int, by: str = "everything") -> Array:
        """What each term moves by with other "rounding", or also a higher order and finer quadrature."""
        times, quadrature_offset = (
            self.stored.times,
            int(by != "rounding" and len(self.topology(frame).points) < _FINE),
        )

        def moved(frame: int, coefficient_frame: int) -> Array:
            return np.asarray(
                self.nodal(equation, frame, coefficient_frame, quadrature_offset, by)
                - self.nodal(equation, frame, coefficient_frame)
            )

        change, other = moved(frame, coefficient_frame), frame - 1 if frame else 1
        orders = np.array([*(term.time_order for term in equation.terms), 0])
        if (stored := orders > 0).any():
            # The error of a rate is the rate of the error.
            same_mesh = other < len(times) and len(self.topology(other).points) == change.shape[1]
            there = (
                moved(other, other if coefficient_frame == frame else coefficient_frame)
                if same_mesh
                else change
            )
            step = ((times[frame] or 0.0) - (times[other] or 0.0) if same_mesh else 0.0) or 1.0
            change[stored] = (change - there)[stored] / step ** orders[stored, None]
        if by == "rounding" or self._is_own_solution(frame):
            return change
        return change * (1 + _FEW / max(int(self.topology(frame).inner.sum()), _FEW // 2))

    def singular(self, equation: Equation, frame: int, coefficient_frame: int) -> Array:
        """By component, the part of the residual that a singularity nearby may explain."""
        if self._is_own_solution(frame):  # the element's equations hold at a corner too
            return np.zeros((equation.rows, len(self.topology(frame).points)))
        steady = by_row(equation.terms) * [not term.time_order for term in equation.terms]
        most = SINGULAR * np.abs(steady) @ np.abs(self.change(equation, frame, coefficient_frame)[:-1])
        residual = np.abs(steady @ self.nodal(equation, frame, coefficient_frame)[:-1])
        near = near_singularities(self.state(equation.variables, frame))
        if not any(order(term.flux) for term in equation.terms):
            # No diffusion evens out what the chords of a singular field lose, so it shows a cell further.
            near = self.topology(frame).grown(near)
        return np.asarray(np.minimum(residual, most) * near)

    def _is_own_solution(self, frame: int) -> bool:
        """Solvers save mid-side nodes only for their own element."""
        return self.topology(frame).degree > 1


def reference_scale(equation: Equation, state: State) -> float:
    topology = state.topology
    cells = max(topology.blocks, key=lambda each: len(each.nodes))
    rows = np.arange(0, len(cells.nodes), len(cells.nodes) // 2048 + 1)
    nodes = cells.nodes[rows]

    def value(name: Name) -> Any:
        if not isinstance(name, Variable):
            return (
                state.time if name.name == "t" else topology.coordinates[state.axes.index(name.name)][nodes]
            )
        return (
            state.cellwise[name][cells.first + rows, None]
            if name in state.cellwise
            else state.nodal[name][nodes]
        )

    length = float(np.linalg.norm([np.ptp(axis) for axis in topology.coordinates]))
    least = scales.reference_scale(equation, value, length)
    if not equation.is_solid:
        return least
    # A bent body mostly turns, which takes no force: its stresses set the scale, not its displacements.
    sample = Sampler(state, Chunk(topology, cells, rows, cells.shape.gauss(-1)))
    stresses = [
        np.abs(sample(term.factor) * sample(term.flux)).mean() for term in equation.terms if in_space(term)
    ]
    return float(np.clip(max(stresses) / length, 1e-3 * least, least))
