"""The calculus of scattered points: derivatives of polynomials fitted to each point's neighbours.

Fits need no boundary, so holes and corners that the points do not show cannot raise an alarm.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.fields.result import Frame, LazyFrames, Result
from pinneapple_check.numerics.cloud.faces import face_of
from pinneapple_check.numerics.cloud.gaps import round_gaps
from pinneapple_check.numerics.cloud.residuals import Columns, Residuals, coefficients
from pinneapple_check.numerics.cloud.stencils import FittedStencils
from pinneapple_check.numerics.cloud.triangulation import triangulated
from pinneapple_check.numerics.estimate import measures
from pinneapple_check.numerics.estimate.hypotheses import with_a_factor
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.rounding import SAFETY, SINGULAR, Rounding
from pinneapple_check.numerics.estimate.solution_error import estimate
from pinneapple_check.numerics.fem import ElementCalculus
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
from pinneapple_check.numerics.least_squares import Neighbours
from pinneapple_check.numerics.planes import at_table
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.stored import Stored
from pinneapple_check.numerics.terms import ONE, Equation, Variable

MOST_POINTS = 30_000
"""A residual is measured on a random choice of so many. Wider stencils also calm the rounding."""
_SURELY_INSIDE, _LIKELY_INSIDE = 1.5, 2.5
"""The longest edge, in local spacings, of a triangle that crosses no hole."""
_UNSEEN = 1.5
"""On the difference of fits from one side, which all miss the same detail."""
_UNSEEN_GAP = 2.0
"""A hole of so many spacings may not show, and moves a solution by about its share of the extent."""
_FILLED = 0.97
"""Of a box: what the cells that cross no hole must cover, for the cloud to have none."""
_BEYOND = 2.0
"""Of the difference between linear and quadratic solutions: how far the solver's own may lie outside."""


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
        return found._replace(remedy="store more points and frames, or the mesh itself")

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        """On the Delaunay mesh, whose cells may be slivers, or cut across a notch."""
        if len(self.points) > MOST_POINTS:
            raise unsolvable("there are too many points to join up; store the mesh")
        elements = self._on(mesh := self._meshes[np.inf] if self._fills_its_box else self._clear_of_gaps())
        # Only the faces of the box are sure to be the true boundary.
        usable = [each for each in problem.conditions if each.boundary.where or self._lies_on(each.boundary)]
        problem = BoundaryValueProblem(problem.equation, usable)
        offered = elements.discretisations(problem)
        offered.beyond, offered.boxed = _BEYOND, True
        found = estimate(elements, problem, offered, tolerance)
        if max(tolerance, found.uncertainty.total) < found.value <= (unseen := self._unseen(mesh, found)):
            found = found._replace(uncertainty=found.uncertainty._replace(sampling=unseen))
        found = with_a_factor(elements, problem, offered, tolerance, found) or found
        imposed = [each for each in found.imposed if each.boundary.axis or self._fills_its_box]
        return found._replace(method=f"on the Delaunay mesh, {found.method}", imposed=imposed)

    def _unseen(self, mesh: Mesh, found: SolutionError) -> float:
        """What an unseen hole may explain. One as wide as the wider cells does so only round itself."""
        if (dimension := len(self.axes)) == 1:
            return 0.0
        anywhere = _UNSEEN_GAP / len(self.points) ** (1 / dimension)
        if found.map is None or np.median(np.abs(found.map[1])) > found.value * found.scale / 4:
            return float(anywhere)
        widths = np.ptp(self.points[mesh.blocks[0].nodes], axis=1) / np.ptp(self.points, axis=0)
        return float(max(anywhere, math.sqrt(dimension) * np.quantile(widths.max(axis=1), 0.9)))

    @cached_property
    def _fills_its_box(self) -> bool:
        faces = super().faces(Boundary("", where=ONE))
        if not all(map(self._lies_on, faces)) or round_gaps(Neighbours(self.points)).any():
            return False
        corners = self.points[self._meshes[_SURELY_INSIDE].blocks[0].nodes].astype(float)
        volume = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / math.factorial(len(self.axes))
        return bool(volume > _FILLED * np.prod(np.ptp(self.points, axis=0)))

    def _clear_of_gaps(self) -> Mesh:
        """Cells that cut a corner off a notch would put its wall inside, so those round a gap go."""
        whole, lining = self._meshes[_SURELY_INSIDE], round_gaps(Neighbours(self.points))
        kind, cells = whole.blocks[0]
        if not len(cells := cells[~lining[cells].all(axis=1)]):
            raise unsolvable("the points are too few for the holes among them")
        return replace(whole, blocks=[CellBlock(kind, cells)])

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        """A curve is the points that lie on it. Other regions need a cloud that fills a box."""
        if boundary.where is None:
            return [boundary]
        if any(isinstance(node, Call) and node.function == "==" for node in boundary.where.walk()):
            on = covers(boundary, self.points.astype(float), self.axes, self.bounds(), closed=False)
            return [Boundary(boundary.name, points=self.points[on].astype(float))] * bool(on.any())
        if not self._fills_its_box:
            raise CannotJudge(
                "these points do not show where the boundary is; name its faces, or store the mesh"
            )
        return super().faces(boundary)

    def _lies_on(self, plane: Boundary) -> bool:
        with suppress(CannotJudge):
            return bool(plane.axis) and face_of(self.axes, self.points, plane).stored is not None
        return False

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        raise CannotJudge(
            "scattered points have no boundary to take flows over; store the mesh itself", Reason.UNSUPPORTED
        )

    def integral(self, integrand: Expression, frame: int) -> Integral:
        """Whether the gaps among the points are holes is unknown, so what they hold is uncertainty."""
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
            lining = round_gaps(neighbours)
            beside_gap = lining[fits[0].index].any(axis=1)
            if lining.any() and len(self.axes) == 3:  # few probes come near a face, so it gets its own
                beside_gap |= round_gaps(Neighbours(np.delete(places, along, axis=1)))
            uncertainty += uncertainty.mean() / 2 + np.abs(fine) * (
                beside_gap & (np.abs(fine) < SINGULAR * uncertainty)
            )
        # Two fits may agree by chance at one place, but not at all those round it.
        nearby, _ = Neighbours(places).around(places, 5)
        return fine, _UNSEEN * uncertainty[nearby].max(axis=1) + rounding

    def _on_triangles(self, gap: float) -> ElementCalculus:
        return self._on(self._meshes[gap])

    def _on(self, mesh: Mesh) -> ElementCalculus:
        frames = self.result.frames
        joined = LazyFrames(len(frames), lambda index: replace(self._frame(index), geometry=mesh))
        return ElementCalculus(replace(self.result, frames=joined), self.periodic)

    @cached_property
    def _meshes(self) -> dict[float, Mesh]:
        gaps = (_SURELY_INSIDE, _LIKELY_INSIDE, np.inf)
        return dict(zip(gaps, triangulated(self.axes, self.points, gaps), strict=True))
