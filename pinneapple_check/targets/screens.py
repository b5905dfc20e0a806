"""Quick measures of a whole batch of samples, which spare most of them the full rules.

Each gives, for every sample, an upper bound of a rule's measure over its tolerance, or `None` where it has
none for these data. A sample at or under 1 passes. The others are judged by the rule itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge, PinneappleError
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.limits import physical_limit, plausible_ceiling
from pinneapple_check.fields.statements import with_parameters

if TYPE_CHECKING:
    from pinneapple_check.calculus.grid.stencils import Block
    from pinneapple_check.calculus.terms import Equation, Variable
    from pinneapple_check.targets.result import ResultTarget

Array = NDArray[Any]


class Screens:
    """`first` is the first sample as a result, and `stacked` gives a field of all, laid out as its own."""

    def __init__(
        self, first: ResultTarget, values: Mapping[str, Array], stacked: Callable[[str], Array]
    ) -> None:
        self.first, self.spec, self.stacked = first, first.spec, stacked
        self.values, self.count = values, len(next(iter(values.values())))

    def scores(self, rule: str) -> Array | None:
        """What stops a screen stops the rule too, which then says why."""
        with np.errstate(all="ignore"), suppress(PinneappleError):
            return _SCREENS[rule](self) if rule in _SCREENS else None
        return None

    @cached_property
    def ranges(self) -> dict[str, tuple[Array, Array]]:
        """The least and greatest value of each sample. Both are NaN if any is."""
        rows = {name: values.reshape(self.count, -1) for name, values in self.values.items()}
        return {
            name: (each.min(axis=1).astype(float), each.max(axis=1).astype(float))
            for name, each in rows.items()
        }

    def _largest(self, scores: Iterable[Array]) -> Array:
        return reduce(np.maximum, (np.nan_to_num(each, nan=np.inf) for each in scores), np.zeros(self.count))

    def _outside(self, name: str, low: float, high: float) -> Array:
        least, most = self.ranges[name]
        by = np.maximum(low - least, most - high)
        return np.where(by <= 0, 0.0, 2 + by)

    def bounds(self) -> Array:
        declared = {self.first.stored_name(name): ends for name, ends in self.spec.bounds.items()}
        return self._largest(
            self._outside(name, *ends) for name, ends in declared.items() if name in self.values
        )

    def impossible(self) -> Array:
        scores = []
        for name in self.values:
            fields = self.first.fields
            if limit := physical_limit(name, self.first.unit_text(name), fields, fields[name].meaning):
                low, high = limit.widened(self.first.tolerance)
                scores.append(self._outside(name, np.nextafter(low, np.inf) if limit.strict else low, high))
        return self._largest(scores)

    def not_finite(self) -> Array:
        return self._largest(0 * (most - least) for least, most in self.ranges.values())

    def implausible(self) -> Array:
        ceilings = {name: plausible_ceiling(name, self.first.unit_text(name)) for name in self.values}
        limits = {name: min(found[0], 1e10) if found else 1e10 for name, found in ceilings.items()}
        return self._largest(np.abs(self.ranges[name]).max(axis=0) / limit for name, limit in limits.items())

    def constraints(self) -> Array | None:
        """For rows of numbers."""
        parameters = {name: amount.expression for name, amount in self.spec.parameters.items()}
        conditions = [with_parameters(each, parameters) for each in self.spec.constraints]
        if not all(np.ndim(self.values.get(name, 0)) == 1 for each in conditions for name in each.names):
            return None
        return self._largest(
            np.broadcast_to(2.0 * np.logical_not(each.evaluate(self.values)), self.count)
            for each in conditions
        )

    @cached_property
    def _posed(self) -> Any:
        """Of steady samples on a grid, else `None`."""
        from pinneapple_check.targets.physics import pose

        result = self.first.result
        grid = result.frames[0].geometry
        return pose(self.first) if result.times == [None] and isinstance(grid, Grid) and grid.axes else None

    def _field(self, variable: Variable) -> Array:
        values = self.stacked(variable.field)
        return np.asarray(values if variable.component is None else values[..., variable.component], float)

    def _block(self, variables: Iterable[Variable], margins: Iterable[int]) -> Block:
        from pinneapple_check.calculus.grid.stencils import Block

        lines = self._posed.calculus(variables := list(variables)).lines
        core = [
            range(margin, len(axis.positions) - margin) for axis, margin in zip(lines, margins, strict=False)
        ]
        return Block(lines, core, [0] * len(lines), {each: self._field(each) for each in variables}, None)

    def _equations(self) -> list[Equation]:
        equations = [self._posed.regime(law).equation for law in self._posed.problem.laws]
        for equation in equations:
            calculus = self._posed.calculus(equation.variables)
            calculus.require_lengths()
            if equation.time_order or min(calculus.grid.shape) < 5:
                raise CannotJudge("these samples are too small, or hold no times")
        return equations

    def residual(self) -> Array | None:
        """Point by point and without a floor, by the scheme that fits each sample best."""
        from pinneapple_check.calculus.grid.stencils import reach, schemes
        from pinneapple_check.calculus.grid.sweeps import outer

        if not self._posed:
            return None
        scores = []
        for equation in self._equations():
            axes = self.first.result.frames[0].geometry.axes
            block = self._block(equation.variables, [reach(equation, axis) for axis in axes])
            volumes = outer([a.widths[c.start : c.stop] for a, c in zip(block.axes, block.core, strict=True)])
            best = np.full(self.count, np.inf)
            for scheme in schemes(equation):
                squares = np.zeros((2, self.count))
                for row in range(equation.rows):
                    net, size = np.zeros((2, self.count, *volumes.shape))
                    for term in (term for term in equation.terms if term.row == row):
                        values = block.term(term, scheme) * block.at(term.factor, block.centre)
                        net += values if term.kind != "gauge" else 0.0
                        size += np.abs(values)
                    squares += [
                        np.square(each, out=each).reshape(self.count, -1) @ volumes.ravel()
                        for each in (net, size)
                    ]
                best = np.fmin(best, np.sqrt(squares[0] / squares[1]) / self.first.tolerance("residual"))
                if (best <= 1).all():
                    break
            scores.append(best)
        return self._largest(scores)

    def overshoot(self) -> Array | None:
        """Of the interior past the outer layer, on a side to which no source pushes."""
        from pinneapple_check.calculus.algebra import total
        from pinneapple_check.calculus.terms import order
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
            space = tuple(range(1, values.ndim))
            inside = values[(slice(None), *[slice(1, -1)] * len(space))]
            rim = np.hstack([values.take([0, -1], axis).reshape(self.count, -1) for axis in space])
            for side, extreme, least_push in ((1, np.max, np.min), (-1, np.min, np.max)):
                over = side * (extreme(inside, axis=space) - extreme(rim, axis=1))
                if (over <= 0).all():
                    continue
                if (free := ~((side * least_push(push, axis=space) > 0) | (over <= 0))).any():
                    scores.append(np.where(free, over / self._range(values), 0.0))
        return self._largest(scores) / self.first.tolerance("maximum-principle")

    def _range(self, values: Array) -> Array:
        return np.asarray(np.ptp(values.reshape(self.count, -1), axis=1))

    def boundary_values(self) -> Array | None:
        """Where each declared face holds a layer of nodes."""
        from pinneapple_check.calculus.grid.faces import locate

        case, scores = self._posed, []
        for where, name, condition in (
            (w, n, c) for w, each in self.spec.bc.items() for n, c in each.items()
        ):
            if condition.slip or not case:
                return None
            parts = case.problem.names.field(name)
            for variable, expected in case.declared(condition.value, parts, ()) if condition.value else ():
                block = self._block([variable], [0, 0, 0])
                if (boundary := case.boundary(where, list(block.index))).axis is None or expected.names - set(
                    block.index
                ):
                    return None
                axis, position = locate(block.axes, boundary)
                if not len(layer := np.flatnonzero(block.axes[axis].positions == position)):
                    return None
                values = block.values[variable]
                error = np.abs(
                    values.take(layer, axis + 1)
                    - np.broadcast_to(block.at(expected, block.centre), values.shape).take(layer, axis + 1)
                )
                error = error.reshape(self.count, -1).max(axis=1)
                scores.append(
                    np.where(error == 0, 0.0, error / self._range(values)) if error.any() else error
                )
        return self._largest(scores) / self.first.tolerance("bc")


_SCREENS: dict[str, Callable[[Screens], Array | None]] = {
    "PC201": Screens.boundary_values,
    "PC301": Screens.residual,
    "PC401": Screens.bounds,
    "PC402": Screens.impossible,
    "PC403": Screens.not_finite,
    "PC404": Screens.overshoot,
    "PC405": Screens.constraints,
    "PC503": Screens.implausible,
}
