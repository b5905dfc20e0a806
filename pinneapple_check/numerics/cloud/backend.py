"""The calculus of scattered points: derivatives of polynomials fitted to each point's neighbours.

Fits need no boundary, so holes and corners that the points do not show cannot raise an alarm.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.fields.result import Frame, LazyFrames, Result
from pinneapple_check.numerics.cloud.faces import face_of
from pinneapple_check.numerics.cloud.gaps import round_gaps
from pinneapple_check.numerics.cloud.residuals import Columns, Residuals, coefficients
from pinneapple_check.numerics.cloud.stencils import FittedStencils
from pinneapple_check.numerics.cloud.triangulation import triangulated
from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.rounding import SAFETY, SINGULAR, Rounding
from pinneapple_check.numerics.fem import ElementCalculus
from pinneapple_check.numerics.fem.corrections import MOST_NODES, distance
from pinneapple_check.numerics.interface import Array, Boundary, Integral, Measure, Span, Trace
from pinneapple_check.numerics.least_squares import Neighbours
from pinneapple_check.numerics.planes import at_table
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import Equation, Variable

MOST_POINTS = 30_000
"""A residual is measured on a random choice of so many. Wider stencils also calm the rounding."""
_SURELY_INSIDE, _LIKELY_INSIDE = 1.5, 2.5
"""The longest edge, in local spacings, of a triangle that crosses no hole."""
_GROSS = 0.4
"""Of a field's range. Slivers, and triangles across a notch, put a correct field up to 0.3 from theirs."""


class CloudCalculus(Stored):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        self.geometry = result.frames[self.selected[0]].geometry
        self.points = self.geometry.coordinates("points")

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        names = equation.variables
        kept = self._distinct(names, MOST_POINTS)
        coordinates = dict(zip(self.axes, self.points[kept].astype(float).T, strict=True))

        def columns(frame: int) -> Columns:
            fields = {name.name: self._stored(name, frame)[kept] for name in names}
            return {"t": self.times[frame] or 0.0, **coordinates, **fields}

        def rounding(frame: int) -> Rounding:
            return Rounding.of(self, names, frame, self.points)

        residuals = Residuals(equation, self.axes, columns, rounding, self.selected[-1])
        found = measures.residual(self, equation, residuals.views)
        if tolerance < found.value <= found.uncertainty and (far := self._distance(equation)):
            return far
        return found._replace(remedy="store more points and frames, or the mesh itself")

    def _distance(self, equation: Equation) -> Measure | None:
        """A gross fault makes noise of its own in the fits, but not in the distance from the solution."""
        if len(self.points) > MOST_NODES or coefficients(equation):
            return None
        with suppress(CannotJudge):
            found = distance(self._on_triangles(_SURELY_INSIDE).assembly, equation)
            if found and found.value > _GROSS:
                return found._replace(uncertainty=_GROSS)
        return None

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        raise CannotJudge(
            "scattered points have no boundary to take flows over; store the mesh itself", Reason.UNSUPPORTED
        )

    def integral(self, integrand: Expression, frame: int) -> Integral:
        """Whether the gaps among the points are holes is unknown, so what they hold is noise."""
        sure, hull = (self._on_triangles(gap).integral(integrand, frame) for gap in (_LIKELY_INSIDE, np.inf))
        return Integral(sure.value, sure.uncertainty + abs(hull.value - sure.value))

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        return self._on_triangles(_SURELY_INSIDE).extremes(variable, frame)

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        values, rounding = self._stored(variable, frame), Rounding.of(self, [variable], frame, self.points)
        if boundary.points is not None:
            return at_table(self.geometry, "points", values, boundary, rounding.fields[variable])
        places, stored, normals, corner_nodes = face_of(self.axes, self.points, boundary)
        if stored is None:
            return Trace(places, *self._fitted(variable, frame, places, ()), normals, corner_nodes)
        return Trace(
            places, values[stored], rounding.on_face(variable, places, values[stored]), normals, corner_nodes
        )

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        if boundary.points is not None:
            raise CannotJudge(
                f"'{boundary.name}' has no outward normal; name a flat face", Reason.UNSUPPORTED
            )
        places, _, normals, corner_nodes = face_of(self.axes, self.points, boundary)
        axis, material = self.axes.index(str(boundary.axis)), coefficients(equation) if equation else ()
        slopes, uncertainty = self._fitted(variable, frame, places, (axis,), material)
        return Trace(places, slopes * normals[:, axis], uncertainty, normals, corner_nodes)

    def _stored(self, variable: Variable, frame: int) -> Array:
        self._frame(frame)
        if self.field(variable, frame).on != "points":
            raise CannotJudge(f"this equation needs '{variable.field}' at the points; store it there")
        return self.values(variable, frame)

    def _frame(self, index: int) -> Frame:
        frame = self.result.frames[index]
        geometry = frame.geometry
        if geometry is not self.geometry and not np.array_equal(geometry.coordinates("points"), self.points):
            raise CannotJudge(
                "the points move between frames; store all frames at the same points", Reason.UNSUPPORTED
            )
        return frame

    def _distinct(self, names: Collection[Variable], most: int) -> Array:
        """Points with a value, each place once."""
        known = np.ones(len(self.points), dtype=bool)
        for name in names:
            known &= np.isfinite(self._stored(name, self.selected[0]))
        kept = np.flatnonzero(known)
        if len(kept) > most:
            kept = np.random.default_rng(0).choice(kept, most, replace=False)
        if not len(kept):
            raise CannotJudge("no point has a value of every field; store them at the same points")
        return kept[np.unique(self.points[kept], axis=0, return_index=True)[1]]

    def _fitted(
        self,
        variable: Variable,
        frame: int,
        places: Array,
        along: tuple[int, ...],
        material: Collection[Variable] = (),
    ) -> tuple[Array, Array]:
        """A value or a slope at the places, and how far it may be off."""
        kept = self._distinct([variable], len(self.points))
        neighbours, values = Neighbours(self.points[kept]), self._stored(variable, frame)[kept]
        fits = [FittedStencils(neighbours, places, degree, len(along)) for degree in (1, 2, 3)]
        plane, rough, fine = (stencils.derivative(values, along) for stencils in fits)
        gain = np.abs(fits[2].weights[fits[2].terms.index(along)]).sum(axis=1)
        rounding = gain * self.precision(variable, frame) * np.abs(values).max()
        uncertainty = np.maximum(SAFETY * np.abs(fine - rough), np.abs(rough - plane))
        for name in material:
            uncertainty += np.abs(fine) * fits[2].cross_a_jump(self._stored(name, frame)[kept])
        if along:
            # A slope from one side is the least sure, and unbounded at the corner of a gap.
            beside_gap = round_gaps(neighbours)[fits[0].index].any(axis=1)
            uncertainty += uncertainty.mean() / 2 + np.abs(fine) * (
                beside_gap & (np.abs(fine) < SINGULAR * uncertainty)
            )
        # Two fits may agree by chance at one place, but not at all those round it.
        nearby, _ = Neighbours(places).around(places, 5)
        return fine, uncertainty[nearby].max(axis=1) + rounding

    def _on_triangles(self, gap: float) -> ElementCalculus:
        mesh, frames = self._meshes[gap], self.result.frames
        joined = LazyFrames(len(frames), lambda index: replace(self._frame(index), geometry=mesh))
        return ElementCalculus(replace(self.result, frames=joined), self.periodic)

    @cached_property
    def _meshes(self) -> dict[float, Mesh]:
        gaps = (_SURELY_INSIDE, _LIKELY_INSIDE, np.inf)
        return dict(zip(gaps, triangulated(self.axes, self.points, gaps), strict=True))
