"""Quick measures of a whole batch of samples, which spare most of them the full rules.

Each gives, for every sample, an upper bound of a rule's measure over its tolerance, or `None` where it has
none for these data. A sample at or under 1 passes. The others are judged by the rule itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial, reduce
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.arrays import complete_rows
from pinneapple_check.errors import CannotJudge, PinneappleError
from pinneapple_check.expressions.conditions import meets
from pinneapple_check.fields.excess import SampleRanges
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.limits import physical_limit, plausible_ceiling, plausible_floor
from pinneapple_check.fields.statements import with_parameters

if TYPE_CHECKING:
    from pinneapple_check.numerics.estimate.snapshots import Stencil
    from pinneapple_check.numerics.grid.stencils import GridBlock
    from pinneapple_check.numerics.terms import Equation, Variable
    from pinneapple_check.targets.result import ResultTarget

Array = NDArray[Any]


def _score(excess: Array) -> Array:
    return np.where(excess == 0, 0.0, 2 + excess)


class Screens:
    """`first` is the first sample as a result, and `stacked` gives a field of all, laid out as its own.

    The axes of that field are the samples, their frames if they have times, and those of space.
    """

    def __init__(
        self, first: ResultTarget, values: Mapping[str, Array], stacked: Callable[[str], Array]
    ) -> None:
        self.first, self.spec, self.stacked = first, first.spec, stacked
        self.times = first.result.times
        self.steady = self.times == [None]
        self.values, self.count = values, len(next(iter(values.values())))

    def scores(self, rule: str) -> Array | None:
        """What stops a screen stops the rule too, which then says why."""
        with np.errstate(all="ignore"), suppress(PinneappleError):
            return _SCREENS[rule](self) if rule in _SCREENS else None
        return None

    @cached_property
    def ranges(self) -> dict[str, SampleRanges]:
        return {name: SampleRanges.of(values) for name, values in self.values.items()}

    def _largest(self, scores: Iterable[Array]) -> Array:
        return reduce(np.maximum, (np.nan_to_num(each, nan=np.inf) for each in scores), np.zeros(self.count))

    def bounds(self) -> Array:
        declared = {self.first.stored_name(name): ends for name, ends in self.spec.bounds.items()}
        return self._largest(
            _score(self.ranges[name].beyond(*ends).by)
            for name, ends in declared.items()
            if name in self.values
        )

    def impossible(self) -> Array:
        scores = []
        for name in self.values:
            fields = self.first.fields
            if limit := physical_limit(name, self.first.unit_text(name), fields, fields[name].meaning):
                broken, extreme = limit.broken(self.ranges[name], self.first.tolerance)
                scores.append(np.where(broken, 2 + limit.distance(extreme), 0.0))
        return self._largest(scores)

    def not_finite(self) -> Array:
        return np.where(complete_rows(self.values), 0.0, np.inf)

    def implausible(self) -> Array:
        ceilings = {name: plausible_ceiling(name, self.first.unit_text(name)) for name in self.values}
        limits = {name: min(found[0], 1e10) if found else 1e10 for name, found in ceilings.items()}
        largest = {name: self.ranges[name].magnitude for name in self.values}
        floors = {n: plausible_floor(n, self.first.unit_text(n), self.first.fields) for n in self.values}
        too_small = (floor / largest[name] for name, floor in floors.items() if floor)
        return self._largest([*(largest[name] / limit for name, limit in limits.items()), *too_small])

    def constraints(self) -> Array | None:
        """For rows of numbers."""
        parameters = {name: amount.expression for name, amount in self.spec.parameters.items()}
        conditions = [with_parameters(each, parameters) for each in self.spec.constraints]
        if not all(np.ndim(self.values.get(name, 0)) == 1 for each in conditions for name in each.names):
            return None
        return self._largest(2.0 * ~meets(each, self.values, self.count) for each in conditions)

    @cached_property
    def _posed(self) -> Any:
        """Of samples on a grid, else `None`. A series that fills a batch is quick to judge in full."""
        from pinneapple_check.targets.physics import bind

        grid = self.first.result.frames[0].geometry
        fits = isinstance(grid, Grid) and grid.axes and (self.steady or self._is_short_series)
        return bind(self.first) if fits else None

    @property
    def _is_short_series(self) -> bool:
        return self.count > 1 and len(self.times) > 2 and None not in self.times

    def _field(self, variable: Variable) -> Array:
        values = self.stacked(variable.field)
        return np.asarray(values if variable.component is None else values[..., variable.component], float)

    def _block(self, variables: Iterable[Variable], margins: Iterable[int]) -> GridBlock:
        from pinneapple_check.numerics.grid.stencils import GridBlock

        lines = self._posed.calculus(variables := list(variables)).lines
        core = [
            range(margin, len(axis.positions) - margin) for axis, margin in zip(lines, margins, strict=False)
        ]
        times: Any = None if self.steady else np.reshape(np.array(self.times), (-1, *[1] * len(lines)))
        return GridBlock(
            lines, core, [0] * len(lines), {each: self._field(each) for each in variables}, times
        )

    def _equations(self) -> list[Equation]:
        equations = [self._posed.form(law).equation for law in self._posed.problem.laws]
        for equation in equations:
            calculus = self._posed.calculus(equation.variables)
            calculus.require_lengths()
            if (equation.time_order and self.steady) or min(calculus.grid.shape) < 5:
                raise CannotJudge("these samples are too small, or hold no times")
        return equations

    def residual(self) -> Array | None:
        """Point by point and without a floor, by the schemes in space and time that fit each sample best."""
        from pinneapple_check.numerics.grid.stencils import reach, schemes
        from pinneapple_check.numerics.grid.sweeps import outer

        if not self._posed:
            return None
        scores = []
        for equation in self._equations():
            axes = self.first.result.frames[0].geometry.axes
            block = self._block(equation.variables, [reach(equation, axis) for axis in axes])
            volumes = outer([a.widths[c.start : c.stop] for a, c in zip(block.axes, block.core, strict=True)])
            shape = (self.count, *([] if self.steady else [len(self.times)]), *volumes.shape)
            best = np.full(self.count, np.inf)
            for scheme, in_time in product(schemes(equation), self._time_rules(equation, axes)):
                squares = np.zeros((2, self.count))
                for row in range(equation.rows):
                    net: Any = 0.0
                    size: Any = 0.0
                    for term in (term for term in equation.terms if term.row == row):
                        values = block.term(term, scheme) * block.at(term.factor, block.centre)
                        values = in_time(np.broadcast_to(values, shape), term.time_order)
                        net += values if term.kind != "scale_only" else 0.0
                        size += np.abs(values)
                    squares += [
                        (
                            np.square(each, out=each).reshape(self.count, -1, volumes.size) @ volumes.ravel()
                        ).sum(1)
                        for each in (net, size)
                    ]
                best = np.fmin(best, np.sqrt(squares[0] / squares[1]) / self.first.tolerance("residual"))
                if (best <= 1).all():
                    break
            scores.append(best)
        return self._largest(scores)

    def _time_rules(self, equation: Equation, axes: Sequence[str]) -> list[Callable[[Array, int], Array]]:
        """Each turns the frames of a term into its mean, or that derivative in time, over every stretch."""
        from pinneapple_check.numerics.estimate.snapshots import steps
        from pinneapple_check.numerics.terms import order

        if not equation.time_order:
            return [lambda values, _: values]
        for term in equation.terms:
            if (
                order(term.factor, "t")
                or order(term.flux, "t")
                or (term.time_order and term.factor.names - {*axes})
            ):
                raise CannotJudge("the terms of this equation mix frames")

        def apply(stencils: Sequence[Stencil], values: Array, derivative: int) -> Any:
            frames = np.array([each.frames for each in stencils]).T
            weights = np.array([(each.mean, each.slope, each.curvature)[derivative] for each in stencils]).T
            weights = weights.reshape(*frames.shape, *[1] * len(axes))
            return reduce(
                np.add, (values[:, at] * weight for at, weight in zip(frames, weights, strict=True))
            )

        stretches = steps(self.times, range(len(self.times)), equation.time_order)
        return [partial(apply, stencils) for stencils in zip(*stretches, strict=True)]

    def drift(self) -> Array | None:
        """Of scalar fields without a `flux`, by the quadrature that fits each sample best."""
        from pinneapple_check.numerics.grid.sweeps import outer

        case, scores = self._posed, []
        if self.steady or self.spec.flux or not (case and self.spec.conserved):
            return None
        if not all(map(case.problem.names.has, self.spec.conserved)):
            return None
        for variable in (part for name in self.spec.conserved for part in case.problem.names.field(name)):
            rules = zip(*(axis.quadratures() for axis in case.calculus([variable]).lines), strict=True)
            weights = np.array([outer(lines).ravel() for lines in rules]).T
            values = self._field(variable).reshape(self.count, len(self.times), -1)
            totals = values @ weights
            change = np.abs(totals - totals[:, :1]).max(axis=1).min(axis=1)
            scores.append(change / (np.abs(values[:, 0]) @ weights[:, 0]))
        return self._largest(scores) / self.first.tolerance("total-drift")

    def repeated_frames(self) -> Array | None:
        """A sample is clear if each of its frames differs from the one before."""
        if not self._is_short_series:
            return None
        changed = np.zeros((self.count, len(self.times) - 1), bool)
        for name in self.values.keys() & self.first.result.frames[0].fields.keys():
            steps = np.diff(self.stacked(name), axis=1)
            changed |= (np.abs(steps) > 0).reshape(*changed.shape, -1).any(axis=2)
        return np.where(changed[:, 1:-1].all(axis=1), 0.0, 2.0)

    def overshoot(self) -> Array | None:
        """Of the interior past the outer layer and the start, on a side to which no source pushes."""
        from pinneapple_check.numerics.terms import order
        from pinneapple_check.numerics.terms.algebra import total
        from pinneapple_check.physics.principle import diffused

        if not self._posed:
            return None
        scores = []
        for equation in self._equations():
            if (unknown := diffused(equation, self.first.result.frames[0].geometry.axes)) is None:
                continue
            source = total(term.expression for term in equation.terms if term.kind == "source")
            spreading = next(term for term in equation.terms if term.kind == "diffusion")
            if order(source) or order(spreading.coefficient):
                return None
            block = self._block(equation.variables, [0, 0, 0])
            values = block.values[unknown]
            parts = (source, spreading.factor, spreading.coefficient)
            push = np.broadcast_to(math.prod(block.at(each, block.centre) for each in parts), values.shape)
            values = values[:, None] if self.steady else values
            space = tuple(range(2, values.ndim))
            inside = values[(slice(None),) * 2 + (slice(1, -1),) * len(space)]
            rim = np.dstack([values.take([0, -1], axis).reshape(*values.shape[:2], -1) for axis in space])
            for side, extreme in ((1, np.maximum), (-1, np.minimum)):
                found, bound = extreme.reduce(inside, axis=space), extreme.reduce(rim, axis=2)
                if equation.time_order:
                    bound = extreme(extreme.accumulate(bound, axis=1), found[:, :1])
                if ((over := (side * (found - bound)).max(axis=1)) <= 0).all():
                    continue
                pushed = (side * push).reshape(self.count, -1).min(axis=1) > 0
                scores.append(np.where(pushed | (over <= 0), 0.0, over / self._range(values)))
        return self._largest(scores) / self.first.tolerance("maximum-principle")

    def _range(self, values: Array) -> Array:
        return np.asarray(np.ptp(values.reshape(self.count, -1), axis=1))

    def boundary_values(self) -> Array | None:
        """Where each declared face holds a layer of nodes."""
        from pinneapple_check.numerics.grid.faces import locate

        case, scores = self._posed, []
        for where, name, condition in (
            (w, n, c) for w, each in self.spec.bc.items() for n, c in each.items()
        ):
            if condition.slip or not case:
                return None
            parts = case.problem.names.field(name)
            for variable, expected in case.declared(condition.value, parts, ()) if condition.value else ():
                block = self._block([variable], [0, 0, 0])
                boundary = case.boundary(where, list(block.index))
                if boundary.axis is None or expected.names - {*block.index, *(() if self.steady else "t")}:
                    return None
                axis, position = locate(block.axes, boundary)
                if not len(layer := np.flatnonzero(block.axes[axis].positions == position)):
                    return None
                values, axis = block.values[variable], axis - len(block.axes)
                due = np.broadcast_to(block.at(expected, block.centre), values.shape)
                error = (
                    np.abs(values.take(layer, axis) - due.take(layer, axis)).reshape(self.count, -1).max(1)
                )
                scores.append(
                    np.where(error == 0, 0.0, error / self._range(values)) if error.any() else error
                )
        return self._largest(scores) / self.first.tolerance("bc")


_SCREENS: dict[str, Callable[[Screens], Array | None]] = {
    "PC105": Screens.drift,
    "PC201": Screens.boundary_values,
    "PC301": Screens.residual,
    "PC401": Screens.bounds,
    "PC402": Screens.impossible,
    "PC403": Screens.not_finite,
    "PC404": Screens.overshoot,
    "PC405": Screens.constraints,
    "PC452": Screens.repeated_frames,
    "PC503": Screens.implausible,
}
