"""A grid too large to solve on. Its own residual is summed in boxes, and inverted on the grid of those."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.systems import System
from pinneapple_check.numerics.estimate.weak_form import Variant
from pinneapple_check.numerics.grid.axes import GridAxis
from pinneapple_check.numerics.grid.fields import GridFields
from pinneapple_check.numerics.grid.stencils import schemes
from pinneapple_check.numerics.grid.sweeps import Sweep
from pinneapple_check.numerics.grid.systems import GridSystems
from pinneapple_check.numerics.interface import Array, Boundary, BoundaryValueProblem, Condition
from pinneapple_check.numerics.terms import ONE, Variable, order


class CoarseSystems:
    """The outermost stored values are held, whatever is declared of them."""

    beyond, is_native = 1.0, False

    def __init__(self, fields: GridFields, problem: BoundaryValueProblem) -> None:
        self.fields, self.equation, self.round_off = fields, problem.equation, fields.rounding
        mixed = any(order(term.flux) and term.kind != "diffusion" for term in self.equation.terms)
        if self.equation.time_order or self.equation.rows > 1 or mixed or len(fields.selected) > 1:
            raise unsolvable("on a grid this large, only one steady scalar is solved for")

    def systems(self) -> Iterator[System]:
        fields, equation, frame = self.fields, self.equation, self.fields.selected[0]
        source, tried = fields.source(equation), list(schemes(equation))
        for scheme in tried:
            sweep = Sweep(fields.lines, equation, source, scheme)
            system, boxes = self._system(sweep)
            residual = np.zeros((len(equation.terms) + 1, 1, len(system.places)))
            means = sweep.residual(frame, frame)[0]
            residual[:-1, 0, boxes] = means.values * np.sqrt(sweep.volumes)
            name = f"from the residual {means.name}"
            variant = Variant("harmonic", upwind=True)
            yield system._replace(name=name, residual=residual, variant=variant)

    def higher_order(self, most_nodes: int) -> None:
        return None

    def _system(self, sweep: Sweep) -> tuple[System, Array]:
        axes, middles = [], []
        for axis, core, starts in zip(self.fields.lines, sweep.core, sweep.starts, strict=True):
            bounds = np.append(starts + core.start, core.stop)
            middles.append((bounds[1:] + bounds[:-1] - 1) // 2)
            edges = axis.edges[bounds]
            axes.append(GridAxis(axis.name, (edges[1:] + edges[:-1]) / 2, edges, True, False))

        def read(variable: Variable, frame: int) -> Array:
            return self.fields.picked(variable, frame, middles)[0]

        unknown = next(term.of for term in self.equation.terms if term.kind == "diffusion")
        assert unknown
        held = [Condition(unknown, Boundary("", where=ONE), "value", unknown)]
        problem = BoundaryValueProblem(self.equation, held)
        grid = GridSystems(axes, problem, read, self.round_off, self.fields.selected[0])
        system = grid.finite_volumes([axis.widths for axis in grid.axes])
        boxes = grid.index[(slice(1, -1),) * len(axes)].ravel()
        return system._replace(conditions=held, between_nodes=lambda values: np.zeros(0)), boxes
