"""A model on its boundary: the faces of its box, the edge of its `where`, and tables of points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from pinneapple_check.callables.columns import Columns, join, rows_of, take
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.numerics.estimate.measures import GOLDEN
from pinneapple_check.numerics.interface import Array, Boundary, Span, Trace, normal
from pinneapple_check.numerics.model.differences import answer, column, stacked
from pinneapple_check.numerics.model.edges import last_inside, outward
from pinneapple_check.numerics.model.samples import TIMES, Samples
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.terms import ONE, Equation, Variable
from pinneapple_check.numerics.terms.algebra import total

_ENDS = (-math.inf, math.inf)
EDGE = Boundary("the edge of where", where=ONE)
"""A region without an axis is a part of the edge."""


class Boundaries(Samples):
    def exits(self, axis: str, end: float) -> Columns:
        """Where each sample leaves the domain, if it moves along an axis."""
        if (axis, end) not in self._exits:
            last = last_inside(self.domain, self.points, axis, self._box[axis][end > 0])
            self._exits[axis, end] = {**self.points, axis: last}
        return self._exits[axis, end]

    def outline(self) -> dict[str, Columns]:
        """Inputs all over the boundary, by the name of each part of it."""
        parts, edge = {}, []
        for axis, end in product(self.axes, _ENDS):
            reached = (exits := self.exits(axis, end))[axis] == self._box[axis][end > 0]
            parts[self._name(Boundary("", axis, end))] = take(exits, reached)
            edge.append(take(exits, ~reached))
        parts |= {EDGE.name: join(edge)} if edge else {}
        return {name: points for name, points in parts.items() if rows_of(points)}

    def covered(self, boundary: Boundary, points: Columns, on_edge: bool = False) -> Array:
        """Which of these places on the boundary belong to a part of it."""
        places, box = stacked(points, self.axes), self.bounds()
        if boundary.points is not None:
            from scipy.spatial import KDTree

            # A table covers what lies as near to one of its points as that does to its neighbours.
            tree = KDTree(np.unique(boundary.points, axis=0))
            spacing = np.nan_to_num(tree.query(tree.data, k=[2 * len(self.axes) - 1])[0][:, 0], posinf=0.0)
            apart, nearest = tree.query(places)
            reach = np.maximum(spacing[nearest], np.median(spacing) * math.log(tree.n) / 2)
            return np.asarray(apart <= reach * (len(self.axes) > 1) + 1e-4 * np.ptp(box, axis=0).min())
        found = covers(boundary._replace(without=()), places, self.axes, box, closed=on_edge)
        for other in boundary.without:
            found = found & ~self.covered(other, points, True)
        return found

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        """Those of the box that `where` leaves, and its edge. A plane that is a part of the edge is that."""
        if boundary.where is None and not (boundary.axis and self.domain.conditions):
            return [boundary]
        outline = self.outline()
        edge = outline.get(EDGE.name, take(self.points, slice(0)))
        edge = take(edge, self.covered(boundary, edge, True))
        if boundary.axis:
            across = np.abs(outward(self.domain, edge, self.axes)[:, self.axes.index(boundary.axis)])
            plane = Call("==", (Name(boundary.axis), Number(self._position(boundary))))
            is_edge = self._name(boundary) not in outline and np.isclose(across, 1, 0, 1e-9).any()
            return [Boundary(boundary.name, where=plane) if is_edge else boundary]
        flat = [
            face
            for face in super().faces(boundary)
            if self._name(face) in outline and self.covered(boundary, outline[self._name(face)]).any()
        ]
        return [*flat, *[boundary] * bool(rows_of(edge))]

    def _name(self, plane: Boundary) -> str:
        ends = dict(zip(self._box[str(plane.axis)], ("min", "max"), strict=True))
        return f"{plane.axis}={ends.get(self._position(plane))}"

    def _position(self, plane: Boundary) -> float:
        assert plane.axis and plane.position is not None
        low, high = self._box[plane.axis]
        position = min(max(plane.position, low), high)
        if math.isfinite(plane.position) and not math.isclose(position, plane.position, rel_tol=1e-4):
            extent = f"{plane.axis} runs from {low:g} to {high:g}"
            raise DeclarationError(f"{plane.name} lies outside the domain, where {extent}")
        return position

    def _since_last(self, points: Columns, frame: int | None) -> Columns:
        """Spread back to the frame before, so that what a boundary does between frames is seen."""
        if not frame:
            return points
        back = np.arange(rows_of(points)) * GOLDEN % 1
        return {**points, "t": points["t"] - back * np.ptp(self._box["t"]) / (TIMES - 1)}

    def _on(self, boundary: Boundary, frame: int | None) -> Columns:
        if boundary.points is not None:  # a wall is where `where` stops holding, so it is not filtered
            repeats = max(1, self.count // len(boundary.points)) if self._varying or frame else 1
            places = dict(zip(self.axes, np.tile(boundary.points.T, repeats), strict=True))
            return self._since_last(self._placed(places, frame), frame)
        if boundary.axis is None and boundary.where is not None:
            edge = self.outline()[EDGE.name]
            edge = take(edge, self.covered(boundary, edge, True))
            edge = take(edge, slice(None, None, 1 + 2 * rows_of(edge) // self.count))
            moves = any("t" in each.names for each in self.domain.conditions)
            return edge if moves else self._since_last(self._at_time(edge, frame), frame)
        if boundary.axis is None:
            cure = 'name a face like "x=min", a condition like "hypot(x, y) = 1", or a table of points'
            raise DeclarationError(f"a model has no patch '{boundary.name}': {cure}")
        position = np.full(self.count, self._position(boundary))
        points = self._since_last(self._placed({boundary.axis: position}, frame), frame)
        inside = self.domain.contains(points)
        if boundary.where is not None:
            inside &= self.covered(boundary, points)
        elif not inside.any():
            raise DeclarationError(f'no point of {boundary.name} meets where: for its edge, write "boundary"')
        if not inside.any():
            raise CannotJudge(
                f"no sample lies on {boundary.name} at some time; raise n-points", Reason.UNDER_RESOLVED
            )
        return take(points, np.flatnonzero(inside)[: max(self.count // 4, 16)])

    def _answers(self, boundary: Boundary, frame: int) -> Columns:
        """With the outward normals, where they are known."""
        points = self._on(boundary, frame)
        if boundary.axis:
            side = 1.0 if self._position(boundary) > np.mean(self._box[boundary.axis]) else -1.0
            normals = np.tile(
                side * np.eye(len(self.axes))[self.axes.index(boundary.axis)], (rows_of(points), 1)
            )
        else:
            normals = outward(self.domain, points, self.axes)
        if boundary.normals is not None:  # a hole's table often has the normals of the hole
            given = np.resize(boundary.normals, normals.shape)
            normals = np.where(np.sum(given * normals, axis=1, keepdims=True) < 0, -given, given)
        known = zip(self.axes, normals.T, strict=True) if np.isfinite(normals).mean() > 0.9 else ()
        return {**answer(self.model, points), **{normal(axis).name: each for axis, each in known}}

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        columns = self._answers(boundary, frame)
        return self._trace(columns, column(columns, variable))

    def through(self, fluxes: Sequence[Expression], boundary: Boundary, frame: int) -> Trace:
        """The outward component of a vector of expressions."""
        columns = self._answers(boundary, frame)
        if (normals := self._trace(columns, np.zeros(1)).normals) is None:
            message = (
                f"the points of {boundary.name} have no normals; add the columns nx, ny and nz, or a where"
            )
            raise CannotJudge(message)
        parts = zip(fluxes, self.axes, np.abs(normals).sum(axis=0) != 0, strict=True)
        return self.derived(
            total(Call("*", (each, normal(axis))) for each, axis, counts in parts if counts), columns
        )

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        return self.through([Call(f"d{axis}", (variable,)) for axis in self.axes], boundary, frame)

    def jump(self, variable: Variable, boundary: Boundary, opposite: Boundary, frame: int) -> Trace:
        if boundary.axis is None:
            raise CannotJudge(
                'a model is periodic between two faces; name them like "x=min" and "x=max"',
                Reason.UNSUPPORTED,
            )
        here = self._on(boundary, frame)
        there = {**here, boundary.axis: np.full(rows_of(here), self._position(opposite))}
        if not (both := self.domain.contains(there)).any():
            raise DeclarationError(
                f"no point of {boundary.name} has a partner on {opposite.name} that meets where"
            )
        a, b = (answer(self.model, take(points, both)) for points in (here, there))
        return self._trace(a, column(a, variable) - column(b, variable))

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        corners = np.array(np.meshgrid(*np.transpose(self.bounds()))).reshape(len(self.axes), -1)
        points = self._placed(dict(zip(self.axes, corners, strict=True)), frame)
        faces = [self._on(face, frame) for face in self.faces(EDGE)]
        edge = answer(self.model, join([take(points, self.domain.contains(points)), *faces]))
        inside, outside = self.sample(variable, frame), self._trace(edge, column(edge, variable))
        return Span.of(inside.values, inside.places), Span.of(outside.values, outside.places)
