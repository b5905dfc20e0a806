"""Fields on the nodes of any mesh: by its elements where they serve, and else by fits to its nodes."""

from __future__ import annotations

from functools import cached_property

from pinneapple_check.numerics.cloud.backend import CloudCalculus
from pinneapple_check.numerics.fem import ElementCalculus
from pinneapple_check.numerics.interface import Boundary, Measure, Trace
from pinneapple_check.numerics.terms import Equation, Variable


class MeshCalculus(ElementCalculus):
    """Fits give what elements cannot: third derivatives, or any on general polyhedra."""

    @cached_property
    def _as_cloud(self) -> CloudCalculus:
        return CloudCalculus(self.result, self.periodic)

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        if self._has_weak_form(equation):
            return super().residual(equation, tolerance)
        return self._as_cloud.residual(equation, tolerance)

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        mesh = self.assembly.mesh(frame)
        if mesh.polyhedra is not None and boundary.name not in mesh.point_sets:
            return self._as_cloud.trace(variable, boundary, frame)
        return super().trace(variable, boundary, frame)
