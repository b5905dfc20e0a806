"""The calculus of scattered points: derivatives of polynomials fitted to each point's neighbours.

Fits need no boundary, so holes and corners that the points do not show cannot raise an alarm.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.calculus import floors, measures
from pinneapple_check.calculus.algebra import chain_rule
from pinneapple_check.calculus.cloud.faces import face_of
from pinneapple_check.calculus.cloud.stencils import Stencils
from pinneapple_check.calculus.cloud.triangulation import triangulated
from pinneapple_check.calculus.elements import ElementCalculus
from pinneapple_check.calculus.fits import Neighbours
from pinneapple_check.calculus.interface import Array, Boundary, Estimate, Measure, Span, Trace
from pinneapple_check.calculus.measures import View
from pinneapple_check.calculus.planes import at_table
from pinneapple_check.calculus.rounding import SAFETY, Rounding, by_row
from pinneapple_check.calculus.stored import Stored
from pinneapple_check.calculus.terms import Equation, Variable, axis_of, evaluate, order
from pinneapple_check.calculus.windows import window_sums
from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Call, Expression, Name
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.fields.result import Frame, LazyFrames, Result

MOST_POINTS = 30_000
"""A residual is measured on a random choice of so many. Wider stencils also calm the rounding."""
_SURELY_INSIDE, _LIKELY_INSIDE = 1.5, 2.5
"""The longest edge, in local spacings, of a triangle that crosses no hole."""


class CloudCalculus(Stored):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        super().__init__(result, periodic)
        self.geometry = result.frames[self.selected[0]].geometry
        self.points = self.geometry.coordinates("points")

    def residual(self, equation: Equation, tolerance: float) -> Measure:
        kept = self._distinct(equation.variables, MOST_POINTS)
        points = self.points[kept].astype(float)
        neighbours = Neighbours(points)
        depth = max(1, *(order(term.expression, "xyz") for term in equation.terms))
        fits = [Stencils(neighbours, points, max(depth, 2) + more, depth) for more in (0, 1)]
        volumes = fits[0].radius ** len(self.axes)
        spacing = float(np.average(fits[0].radius, weights=volumes)) * neighbours.scale / 2
        trust = np.clip(2 - fits[1].lopsided / 0.15, 0, 1) * self._smooth(equation, kept, fits[1])
        trust *= self._resolved(equation, kept, fits, trust > 0)
        inner, weights = np.flatnonzero(trust), volumes * trust
        diagonal = float(np.linalg.norm(np.ptp(points, axis=0)))
        # Where one stencil takes in much of the cloud, both fits miss the same detail.
        safety = SAFETY * (1 + 10 * fits[1].index.shape[1] / len(kept))
        steady = by_row(equation.terms) * [not term.time_order for term in equation.terms]

        def views(frame: int, held: int) -> list[View]:
            now, then = (self._columns(equation.variables, each, kept) for each in (frame, held))
            rough, fine = (self._terms(equation, now, then, stencils) for stencils in fits)
            rounded = self._terms(
                equation, self._rounded(equation.variables, now, frame, fits[0]), then, fits[0]
            )
            floor = np.full(len(kept), floors.floor(equation, lambda name: now[name.name], diagonal))
            rows = (
                np.vstack([rough, fine, steady @ (fine - rough), steady @ (rounded - rough), floor]) * weights
            )
            centres, sums = window_sums(points, rows, spacing)
            found = []
            for name, places, values in (
                ("at the points", points[inner], rows[:, inner]),
                ("under smooth windows", centres, sums),
            ):
                low, high, changes = np.split(values[:-1], [len(rough), 2 * len(rough)])
                noise = safety * np.hypot(*np.split(changes, 2))
                found += [View(name, each, places, values[-1], noise) for each in (low, high)]
            return found if len(inner) else []

        return measures.residual(self, equation, views)._replace(
            remedy="store more points, or the mesh itself"
        )

    def balance(self, equation: Equation, tolerance: float) -> Measure:
        raise CannotJudge("scattered points have no boundary to take flows over; store the mesh itself")

    def integral(self, integrand: Expression, frame: int) -> Estimate:
        """Whether the gaps among the points are holes is unknown, so what they hold is noise."""
        sure, hull = (self._on_triangles(gap).integral(integrand, frame) for gap in (_LIKELY_INSIDE, np.inf))
        return Estimate(sure.value, sure.noise + abs(hull.value - sure.value))

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        return self._on_triangles(_SURELY_INSIDE).extremes(variable, frame)

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        values, rounding = self._stored(variable, frame), Rounding.of(self, [variable], frame, self.points)
        if boundary.points is not None:
            return at_table(self.geometry, "points", values, boundary, rounding.fields[variable])
        places, stored, normals, rim = face_of(self.axes, self.points, boundary)
        if stored is not None:
            return Trace(
                places, values[stored], rounding.on_face(variable, places, values[stored]), normals, rim
            )
        return Trace(places, *self._fitted(variable, frame, places, ()), normals, rim)

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        if boundary.points is not None:
            raise CannotJudge(f"'{boundary.name}' has no outward normal; name a flat face")
        places, _, normals, rim = face_of(self.axes, self.points, boundary)
        axis = self.axes.index(str(boundary.axis))
        slopes, slack = self._fitted(variable, frame, places, (axis,))
        return Trace(places, slopes * normals[:, axis], slack, normals, rim)

    def _stored(self, variable: Variable, frame: int) -> Array:
        if self.field(variable, frame).on != "points":
            raise CannotJudge(f"this equation needs '{variable.field}' at the points; store it there")
        self._frame(frame)
        return self.values(variable, frame)

    def _frame(self, index: int) -> Frame:
        frame = self.result.frames[index]
        geometry = frame.geometry
        if geometry is not self.geometry and not np.array_equal(geometry.coordinates("points"), self.points):
            raise CannotJudge("the points move between frames; store all frames at the same points")
        return frame

    def _distinct(self, names: Collection[Variable], most: int) -> Array:
        """Points with a value, each place once."""
        known = np.ones(len(self.points), dtype=bool)
        for name in names:
            known &= np.isfinite(self._stored(name, self.selected[0]))
        kept = np.flatnonzero(known)
        if len(kept) > most:
            kept = np.random.default_rng(0).choice(kept, most, replace=False)
        return kept[np.unique(self.points[kept], axis=0, return_index=True)[1]]

    def _columns(self, names: Collection[Variable], frame: int, kept: Array) -> dict[str, Any]:
        columns = dict(zip(self.axes, self.points[kept].astype(float).T, strict=True))
        fields = {name.name: self._stored(name, frame)[kept] for name in names}
        return {"t": self.times[frame] or 0.0, **columns, **fields}

    def _rounded(
        self, names: Collection[Variable], columns: dict[str, Any], frame: int, stencils: Stencils
    ) -> dict[str, Any]:
        """The same fields, had they and their points been rounded otherwise."""
        rounding, random, rounded = (
            Rounding.of(self, names, frame, self.points),
            np.random.default_rng(0),
            dict(columns),
        )
        for name in names:
            values = columns[name.name]
            slopes = np.array([stencils.derivative(values, (axis,)) for axis in range(len(self.axes))])
            most = rounding.errors(name, values, slopes, np.array([columns[axis] for axis in self.axes]))
            rounded[name.name] = values + most * random.uniform(-1, 1, len(values))
        return rounded

    def _terms(
        self, equation: Equation, now: dict[str, Any], held: dict[str, Any], stencils: Stencils
    ) -> Array:
        def derivative(axis: str, of: Expression) -> Array:
            along = [axis]
            while isinstance(of, Call):
                along, of = [*along, str(axis_of(of))], of.arguments[0]
            assert isinstance(of, Name)
            return stencils.derivative(now[of.name], tuple(map(self.axes.index, along)))

        def value(expression: Expression, columns: dict[str, Any]) -> Any:
            return evaluate(chain_rule(expression), lambda name: columns[name.name], derivative)

        found = np.empty((len(equation.terms), len(stencils.index)))
        for row, term in zip(found, equation.terms, strict=True):
            row[:] = (
                value(term.factor, held) * value(term.flux, now)
                if term.time_order
                else value(term.expression, now)
            )
        return found

    def _resolved(self, equation: Equation, kept: Array, fits: list[Stencils], among: Array) -> Array:
        """Near zero round a singular point of the boundary, where the two fits differ far more than they do elsewhere."""
        columns = self._columns(equation.variables, self.selected[-1], kept)
        rough, fine = (self._terms(equation.steady(), columns, columns, stencils) for stencils in fits)
        doubt = np.abs(fine - rough).sum(axis=0)[fits[0].index].mean(axis=1)
        near_boundary = (fits[1].lopsided > 0.12)[fits[0].index].any(axis=1)
        least = 0.1 * np.abs(fine).sum(axis=0)
        usual = float(np.median(np.maximum(doubt, least)[among])) if among.any() else 0.0
        return (
            np.asarray(1 / (1 + (near_boundary * doubt / (3 * usual)) ** 2)) if usual else np.ones(len(kept))
        )

    def _smooth(self, equation: Equation, kept: Array, stencils: Stencils) -> Array:
        """False near a jump in a stored coefficient, where no polynomial follows the solution."""
        smooth = np.ones(len(kept), dtype=bool)
        unknowns = {term.of for term in equation.terms}
        for name in (each for term in equation.terms if order(term.flux) for each in term.coefficient.walk()):
            if isinstance(name, Variable) and name not in unknowns:
                around = np.sort(self._stored(name, self.selected[0])[kept][stencils.index], axis=1)
                smooth &= np.diff(around, axis=1).max(axis=1) <= 0.5 * np.ptp(around, axis=1) + 0.01 * np.abs(
                    around[:, 0]
                )
        return smooth

    def _fitted(
        self, variable: Variable, frame: int, places: Array, along: tuple[int, ...]
    ) -> tuple[Array, Array]:
        """A value or a slope at the places, and how far it may be off."""
        kept = self._distinct([variable], len(self.points))
        neighbours, values = Neighbours(self.points[kept]), self._stored(variable, frame)[kept]
        fits = [Stencils(neighbours, places, degree, len(along)) for degree in (1, 2, 3)]
        plane, rough, fine = (stencils.derivative(values, along) for stencils in fits)
        gain = np.abs(fits[2].weights[fits[2].terms.index(along)]).sum(axis=1)
        rounding = gain * self.precision(variable, frame) * np.abs(values).max()
        doubt = np.maximum(SAFETY * np.abs(fine - rough), np.abs(rough - plane))
        # Two fits may agree by chance at one place, but not at all those round it.
        nearby, _ = Neighbours(places).around(places, 5)
        return fine, doubt[nearby].max(axis=1) + rounding

    def _on_triangles(self, gap: float) -> ElementCalculus:
        mesh, frames = self._meshes[gap], self.result.frames
        joined = LazyFrames(len(frames), lambda index: replace(self._frame(index), geometry=mesh))
        return ElementCalculus(replace(self.result, frames=joined), self.periodic)

    @cached_property
    def _meshes(self) -> dict[float, Mesh]:
        gaps = (_SURELY_INSIDE, _LIKELY_INSIDE, np.inf)
        return dict(zip(gaps, triangulated(self.axes, self.points, gaps), strict=True))
