"""A model at samples of its domain: values, derivatives and integrals."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, rows_of, take
from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.numerics.estimate import scales
from pinneapple_check.numerics.interface import Array, Calculus, Integral, Span, Trace, normal
from pinneapple_check.numerics.model.cubature import integrate
from pinneapple_check.numerics.model.differences import (
    Autograd,
    DifferenceStencils,
    answer,
    by_autograd,
    column,
    partials,
    stacked,
    value_of,
)
from pinneapple_check.numerics.model.steps import AGREEMENT, Choice, choose
from pinneapple_check.numerics.terms import Variable, evaluate
from pinneapple_check.numerics.terms.algebra import chain_rule
from pinneapple_check.streams import stream

TIMES = 9
"""How many instants of `t` serve as frames."""
SUBSTEPS = 64
_SCATTER = 5
"""The largest round-off among the samples, over its median."""
SETTINGS = 4
"""How many choices of the other inputs are judged one by one."""


class Samples(Calculus):
    def __init__(
        self, model: Model, domain: Domain, count: int, seed: int, autograd: Autograd | None = None
    ) -> None:
        self.autograd = autograd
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
        self._exits: dict[tuple[str, float], Columns] = {}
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
        other.points, other._frames, other._choices, other._exits = points, {}, {}, {}
        return other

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

    def values(self, expressions: Sequence[Expression], centres: Columns, step: float) -> Array:
        """With no step, by autograd."""
        if not step and self.autograd:
            return by_autograd(self.autograd, self.domain, centres, expressions)
        stencils = DifferenceStencils(self.model, self.domain, centres, partials(expressions), step)
        return np.array([value_of(each, centres, stencils.derivative) for each in expressions])

    def _choose(
        self,
        expressions: Sequence[Expression],
        centres: Columns,
        summed: Array,
        size: float,
        tolerance: float,
    ) -> Choice:
        """Autograd takes seconds to start, so it serves where round-off blurs the differences."""
        choice = choose(partial(self.values, expressions, centres), summed, size, tolerance)
        if choice.disagreement <= AGREEMENT * tolerance or not self._offers_autograd:
            return choice
        values = self.values(expressions, centres, 0.0)
        kept = np.asarray(np.isfinite(values).all(axis=0))
        return Choice(0.0, values, np.zeros_like(values), kept, 0.0) if kept.mean() > 0.5 else choice

    @cached_property
    def _offers_autograd(self) -> bool:
        """A part that is detached, or rounded, has no slope by autograd, and differences show it."""
        if self.autograd is None:
            return False
        outputs = [Variable(name, name, i) for name, size in self.outputs.items() for i in range(size)]
        slopes = [Call(f"d{axis}", (each,)) for each in outputs for axis in self.coordinates]
        exact, coarse, fine = (self.values(slopes, self.centres, step) for step in (0.0, 0.02, 0.01))
        apart, unsure, size = (
            np.nansum(np.abs(each), axis=1) for each in (exact - fine, coarse - fine, fine)
        )
        return bool(np.isfinite(exact).any() and (apart <= 2 * unsure + 1e-3 * size).all())

    def derived(self, expression: Expression, columns: Columns) -> Trace:
        """An expression with derivatives, at the places of these answers."""
        inner = [chain_rule(expression)]
        inside = {**dict.fromkeys(columns, np.ones(self.count)), **self.centres}  # with any normals
        size = float(np.nanmean(np.abs(self.values(inner, inside, 0.01))))
        choice = self._choose(inner, columns, np.ones((1, 1)), size, 0.01)
        errors = np.abs(choice.errors[0])  # two steps may agree at one place by chance
        return self._trace(columns, np.zeros(len(errors)))._replace(
            values=np.where(choice.kept, choice.values[0], np.nan),
            uncertainty=errors + _SCATTER * scales.median(errors[choice.kept]),
        )

    def rate(self, variable: Variable, frame: int) -> Trace:
        return self.derived(Call("dt", (variable,)), self._frame(frame))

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

    def _trace(self, columns: Columns, values: Array) -> Trace:
        if not np.isfinite(values).all():
            raise CannotJudge("the model's answer is not finite everywhere; fix that first (PC403)")
        names, others = (
            [normal(a).name for a in self.axes],
            [*self.coordinates[len(self.axes) :], *self._varying],
        )
        normals = stacked(columns, names) if names and names[0] in columns else None
        inputs = {name: columns[name] for name in others}
        return Trace(stacked(columns, self.axes), values, normals=normals, inputs=inputs)

    def _frame(self, frame: int) -> Columns:
        if frame not in self._frames:
            points = self._at_time(self.points, frame)
            if not (inside := self.domain.contains(points)).any():
                raise CannotJudge(
                    f"no sample meets where at t = {self.times[frame]}; narrow the range of t",
                    Reason.UNDER_RESOLVED,
                )
            same = points is self.points and inside.all()
            self._frames[frame] = self.centres if same else answer(self.model, take(points, inside))
        return self._frames[frame]

    def sample(self, variable: Variable, frame: int) -> Trace:
        return self._trace(self._frame(frame), column(self._frame(frame), variable))

    def span(self, variable: Variable, frame: int) -> Span:
        trace = self.sample(variable, frame)
        return Span.of(trace.values, trace.places)
