"""What rules ask of a model."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, join, rows_of, take
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.expressions import Call, Expression
from pinneapple_check.expressions.functions import COMPARISONS
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.numerics.estimate import measures, scales
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.solution_error import severity
from pinneapple_check.numerics.interface import (
    Array,
    Boundary,
    BoundaryValueProblem,
    Calculus,
    Integral,
    Measure,
    SolutionError,
    Span,
    Trace,
)
from pinneapple_check.numerics.model.cubature import integrate
from pinneapple_check.numerics.model.differences import DifferenceStencils, answer, column, partials
from pinneapple_check.numerics.model.edges import edge_points
from pinneapple_check.numerics.model.kinks import has_kinks, on_grids, sampled
from pinneapple_check.numerics.model.solutions import settled_error
from pinneapple_check.numerics.model.steps import Choice, choose
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.terms import Equation, Variable, evaluate, order, variables
from pinneapple_check.numerics.terms.algebra import chain_rule, product
from pinneapple_check.streams import stream

TIMES = 9
"""How many instants of `t` serve as frames."""
SUBSTEPS = 64
SIGMAS = 3.0
SETTINGS = 4
"""How many choices of the other inputs are judged one by one."""
_JUMPING = (*COMPARISONS, "heaviside", "sign", "floor", "ceil")
_REMEDY = "give the outputs in float64 or without a large offset, or make the model smooth"


class ModelCalculus(Calculus):
    def __init__(self, model: Model, domain: Domain, count: int, seed: int) -> None:
        self.model, self.domain, self.count, self.seed = model, domain, count, seed
        inputs = domain.inputs
        ranges = {
            n
            for n, each in inputs.items()
            if not each.shape and each.choices is None and each.samples is None and each.low < each.high
        }
        self.axes = tuple(axis for axis in "xyz" if axis in ranges)
        self.coordinates = (*self.axes, "t") if "t" in ranges else self.axes
        self.parameters = [
            name for name, each in inputs.items() if name not in self.coordinates and not each.shape
        ]
        self.times = (
            np.linspace(inputs["t"].low, inputs["t"].high, TIMES).tolist() if "t" in ranges else [None]
        )
        self.points: Columns = domain.sample(count, seed, "physics")
        frames = range(len(self.times))
        self.selected = [i for i in frames if domain.contains(self._at_time(self.points, i)).any()] or frames
        self._choices: dict[tuple[Expression, ...], Choice] = {}
        self._frames: dict[int, Columns] = {}
        self._own: Self | None = None

    @cached_property
    def centres(self) -> Columns:
        return answer(self.model, self.points)

    @property
    def outputs(self) -> dict[str, int]:
        """With their numbers of components."""
        sizes = {name: values[0].size for name, values in self.centres.items() if name not in self.points}
        return {name: size for name, size in sizes.items() if size <= 9}

    @property
    def steady(self) -> bool | None:
        """A model that is asked at one fixed time gives a snapshot."""
        return None if "t" in self.parameters else "t" not in self.coordinates

    def bounds(self) -> tuple[Array, Array]:
        inputs = [self.domain.inputs[axis] for axis in self.axes]
        return np.array([each.low for each in inputs]), np.array([each.high for each in inputs])

    def settings(self) -> Sequence[Self]:
        others = [name for name in self.points if name not in self.coordinates]
        if all(self.domain.inputs[name].low == self.domain.inputs[name].high for name in others):
            return [self]
        found = []
        for row in range(min(SETTINGS, self.count)):
            found.append(
                each := self._with({**self.points, **{n: self.points[n][[row] * self.count] for n in others}})
            )
            each.fixed = {name: float(self.points[name][row]) for name in self.parameters}
        return found

    def at(self, points: Mapping[str, Array]) -> Self:
        moved = self._with({name: np.asarray(points[name], float) for name in self.domain.inputs})
        moved._own = self
        return moved

    def _with(self, points: Columns) -> Self:
        other = copy.copy(self)
        vars(other).pop("centres", None)
        other.points, other._frames, other._choices = points, {}, {}
        return other

    def _reference_scale(self, equation: Equation) -> float:
        length = float(np.linalg.norm(np.ptp(self.bounds(), axis=0)))
        return scales.reference_scale(
            equation, lambda leaf: column((self._own or self).centres, leaf), length
        )

    def _values(self, expressions: Sequence[Expression], centres: Columns, step: float) -> Array:
        stencils = DifferenceStencils(self.model, self.domain, centres, partials(expressions), step)
        return np.array([stencils.value(expression) for expression in expressions])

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
            values, other = (self._values(expressions, self.centres, own.step * share) for share in (1, 0.5))
            choice = own._replace(
                values=values, errors=other - values, kept=np.isfinite(other - values).all(axis=0)
            )
        else:
            choice = choose(
                lambda step: self._values(expressions, self.centres, step),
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
        name = f"by differences with a step of {choice.step:g} of each range"
        view = measures.WeightedResidual(
            name,
            choice.values[:, kept],
            places,
            self._reference_scale(equation),
            errors=choice.errors[:, kept],
        )
        return measures.residual_of(equation, view, names)._replace(remedy=_REMEDY)

    def solution_error(self, problem: BoundaryValueProblem, tolerance: float) -> SolutionError:
        used = variables(*problem.equation.variables, *(each.value for each in problem.conditions))
        self._require_finite(used, self.centres)
        if "t" not in self._box and any(
            "t" in t.expression.names or t.time_order for t in problem.equation.terms
        ):
            raise unsolvable("the equation depends on a time that has no range")
        box = {name: (ends[0], ends[1]) for name, ends in self._box.items()}

        def of(setting: Self) -> SolutionError:
            on_grid = partial(sampled, self.model, setting.points, variables=used, domain=self.domain)
            found = settled_error(on_grid, box, problem, tolerance)
            found = found.on_planes() if self.domain.conditions else found
            return found._replace(worst={**found.worst, **setting.fixed})

        return max(map(of, self.settings()), key=lambda each: severity(each, tolerance))

    def faces(self, boundary: Boundary) -> Sequence[Boundary]:
        """Those of the box that `where` leaves, and the edge that it draws, as a table of points."""
        if boundary.where is None or not self.domain.conditions:
            return super().faces(boundary)
        low, high = self.bounds()

        def inside(places: Array) -> Array:
            return self.domain.contains(self._placed(dict(zip(self.axes, places.T, strict=True)), None))

        def is_left(face: Boundary) -> bool:
            end = (high if (face.position or 0) > 0 else low)[i := self.axes.index(str(face.axis))]
            return bool(inside(np.where(np.arange(len(low)) == i, end, start)).mean() > 0.01)

        start = np.column_stack([self.points[axis] for axis in self.axes])
        edge = edge_points(
            inside, start, stream(self.seed, "physics", "edge").uniform(low, high, start.shape)
        )
        edge = edge[covers(boundary, edge, self.axes, (low, high), closed=False)]
        if len(edge) and any(set(self._varying) & each.names for each in self.domain.conditions):
            raise CannotJudge("the edge of where moves with other inputs; fix them", Reason.UNSUPPORTED)
        return [
            *filter(is_left, super().faces(boundary)),
            *[Boundary(boundary.name, points=edge)] * bool(len(edge)),
        ]

    def _is_kinked(self, equation: Equation) -> bool:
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
            has_kinks(self.model, self.points, axis, self._box[axis], variable, depth)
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

    @property
    def _box(self) -> dict[str, Sequence[float]]:
        return {
            name: (self.domain.inputs[name].low, self.domain.inputs[name].high) for name in self.coordinates
        }

    @property
    def _varying(self) -> list[str]:
        return [
            name for name in self.parameters if self.domain.inputs[name].low < self.domain.inputs[name].high
        ]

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
        extents = np.ptp(self.bounds(), axis=0)
        values, errors = (each[:, choice.kept] / choice.kept.sum() for each in (choice.values, choice.errors))
        summed, size = measures.summing(equation), 0.0
        for axis, extent in zip(self.axes, extents, strict=True):
            along = [term.axis == axis for term in equation.terms]
            fluxes = [chain_rule(product(t.factor, t.flux)) for t in equation.terms if t.axis == axis]
            for end in (-math.inf, math.inf) if fluxes else ():
                face = answer(self.model, self._on(Boundary(axis, axis, end), None))
                flows = summed[:, along] @ self._values(fluxes, face, choice.step)
                size += float(np.nanmean(np.linalg.norm(flows, axis=0))) / extent
        size += float(np.abs(values[[term.axis is None for term in equation.terms]]).sum())
        sampling = SIGMAS * float(np.linalg.norm((summed @ values).std(axis=1))) * math.sqrt(values.shape[1])
        places = np.zeros((values.shape[1], 0))
        view = measures.WeightedResidual(
            "by sampling", values, places, self._reference_scale(equation), sampling, size, errors
        )
        return measures.balance_of(equation, view)._replace(remedy="raise n-points", interpolated=True)

    def integral(self, integrand: Expression, frame: int) -> Integral:
        low, high = self.bounds()
        if not self.axes:
            first = take(self._at_time(self.points, frame), slice(1))
            return Integral(float(np.mean(self._evaluate(integrand, answer(self.model, first)))))

        def density(places: Array) -> Array:
            points = self._placed(dict(zip(self.axes, places.T, strict=True)), frame)
            inside, found = self.domain.contains(points), np.zeros(len(places))
            if inside.any():
                found[inside] = self._evaluate(integrand, answer(self.model, take(points, inside)))
            return found

        return integrate(density, low, high, self.count, stream(self.seed, "physics", "shifts"))

    def history(self, variable: Variable, last: int) -> Array:
        """At the first sample, from the start to the frame `last`, with `SUBSTEPS` to each frame."""
        times = np.linspace(self._box["t"][0], self.times[last] or 0.0, SUBSTEPS * last + 1)
        points = {**take(self.points, np.zeros(len(times), int)), "t": times}
        if not self.domain.contains(points).all():
            raise CannotJudge(
                "where leaves out some times, so the outflow is unknown; narrow the range of t",
                Reason.UNSUPPORTED,
            )
        return column(answer(self.model, points), variable)

    @staticmethod
    def _evaluate(expression: Expression, columns: Columns) -> Array:
        return np.asarray(evaluate(expression, lambda leaf: column(columns, leaf)))

    def _at_time(self, points: Columns, frame: int | None) -> Columns:
        time = None if frame is None else self.times[frame]
        return points if time is None else {**points, "t": np.full(rows_of(points), time)}

    def _placed(self, places: Mapping[str, Array], frame: int | None) -> Columns:
        """The other inputs of the samples, at these places."""
        rows = np.arange(rows_of(places)) % self.count
        return self._at_time({**take(self.points, rows), **places}, frame)

    def _since_last(self, points: Columns, frame: int | None) -> Columns:
        """Spread back to the frame before, so that what a boundary does between frames is seen."""
        if not frame:
            return points
        back = np.arange(rows_of(points)) * measures.GOLDEN % 1
        return {**points, "t": points["t"] - back * np.ptp(self._box["t"]) / (TIMES - 1)}

    def _on(self, boundary: Boundary, frame: int | None) -> Columns:
        if boundary.points is not None:  # a wall is where `where` stops holding, so it is not filtered
            repeats = max(1, self.count // len(boundary.points)) if self._varying or frame else 1
            places = dict(zip(self.axes, np.tile(boundary.points.T, repeats), strict=True))
            return self._since_last(self._placed(places, frame), frame)
        if boundary.axis is None or boundary.position is None:
            cure = 'name a face like "x=min", or a table of points'
            raise DeclarationError(f"a model has no patch '{boundary.name}': {cure}")
        own = self.domain.inputs[boundary.axis]
        position = min(max(boundary.position, own.low), own.high)
        if math.isfinite(boundary.position) and not math.isclose(position, boundary.position, rel_tol=1e-4):
            extent = f"{boundary.axis} runs from {own.low:g} to {own.high:g}"
            raise DeclarationError(f"{boundary.name} lies outside the domain, where {extent}")
        points = self._since_last(self._placed({boundary.axis: np.full(self.count, position)}, frame), frame)
        if not (inside := self.domain.contains(points)).any():
            raise DeclarationError(
                f"no point of {boundary.name} meets where: give the boundary as a table of points"
            )
        return take(points, np.flatnonzero(inside)[: max(self.count // 4, 16)])

    def _trace(self, columns: Columns, values: Array, boundary: Boundary | None = None) -> Trace:
        if not np.isfinite(values).all():
            raise CannotJudge("the model's answer is not finite everywhere; fix that first (PC403)")
        places = np.array([columns[axis] for axis in self.axes]).reshape(len(self.axes), len(values)).T
        normals = None
        if boundary and boundary.axis:
            i, middle = self.axes.index(boundary.axis), np.mean(self.bounds(), axis=0)
            normals = np.sign(places - middle) * np.eye(len(self.axes))[i]
        others = [*self.coordinates[len(self.axes) :], *self._varying]
        return Trace(places, values, normals=normals, inputs={name: columns[name] for name in others})

    def trace(self, variable: Variable, boundary: Boundary, frame: int) -> Trace:
        columns = answer(self.model, self._on(boundary, frame))
        return self._trace(columns, column(columns, variable), boundary)

    def normal_gradient(
        self, variable: Variable, boundary: Boundary, frame: int, equation: Equation | None
    ) -> Trace:
        columns = answer(self.model, self._on(boundary, frame))
        trace = self._trace(columns, column(columns, variable), boundary)
        if trace.normals is None:
            raise CannotJudge(
                f"the points of {boundary.name} have no normals; name a face such as x=min",
                Reason.UNSUPPORTED,
            )
        slope, span = [Call(f"d{boundary.axis}", (variable,))], self.span(variable, frame)
        reference_scale = scales.scale(span.low, span.high) / float(np.ptp(self.bounds(), axis=0).max())
        choice = choose(
            lambda step: self._values(slope, columns, step), np.ones((1, 1)), reference_scale, 0.01
        )
        slopes = np.where(choice.kept, choice.values[0], np.nan) * trace.normals.sum(axis=1)
        return trace._replace(values=slopes, uncertainty=np.abs(choice.errors[0]))

    def jump(self, variable: Variable, boundary: Boundary, opposite: Boundary, frame: int) -> Trace:
        if boundary.axis is None:
            raise CannotJudge(
                'a model is periodic between two faces; name them like "x=min" and "x=max"',
                Reason.UNSUPPORTED,
            )
        here = self._on(boundary, frame)
        there = {**here, boundary.axis: np.full(rows_of(here), self._on(opposite, frame)[boundary.axis][0])}
        if not (both := self.domain.contains(there)).any():
            raise DeclarationError(
                f"no point of {boundary.name} has a partner on {opposite.name} that meets where"
            )
        a, b = (answer(self.model, take(points, both)) for points in (here, there))
        return self._trace(a, column(a, variable) - column(b, variable), boundary)

    def extremes(self, variable: Variable, frame: int) -> tuple[Span, Span]:
        faces = [Boundary(axis, axis, end) for axis in self.axes for end in (-math.inf, math.inf)]
        corners = np.array(np.meshgrid(*np.transpose(self.bounds()))).reshape(len(self.axes), -1)
        points = [self._placed(dict(zip(self.axes, corners, strict=True)), frame)]
        edge = answer(self.model, join([*points, *(self._on(face, frame) for face in faces)]))
        inside, outside = self.sample(variable, frame), self._trace(edge, column(edge, variable))
        return Span.of(inside.values, inside.places), Span.of(outside.values, outside.places)

    def sample(self, variable: Variable, frame: int) -> Trace:
        if frame not in self._frames:
            points = self._at_time(self.points, frame)
            if not (inside := self.domain.contains(points)).any():
                raise CannotJudge(
                    f"no sample meets where at t = {self.times[frame]}; narrow the range of t",
                    Reason.UNDER_RESOLVED,
                )
            same = points is self.points and inside.all()
            self._frames[frame] = self.centres if same else answer(self.model, take(points, inside))
        return self._trace(self._frames[frame], column(self._frames[frame], variable))

    def span(self, variable: Variable, frame: int) -> Span:
        trace = self.sample(variable, frame)
        return Span.of(trace.values, trace.places)
