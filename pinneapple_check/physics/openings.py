"""The conditions that a model's equations need, and where they are lacking."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.callables.columns import Columns, join, rows_of, take
from pinneapple_check.expressions import Call, Expression
from pinneapple_check.numerics.interface import Array, Condition
from pinneapple_check.numerics.model.boundaries import EDGE
from pinneapple_check.numerics.model.differences import Partial, answer, linearised, stacked
from pinneapple_check.numerics.model.edges import outward
from pinneapple_check.numerics.terms import ZERO, Equation, Variable
from pinneapple_check.numerics.terms.algebra import chain_rule

if TYPE_CHECKING:
    from pinneapple_check.numerics.model import ModelCalculus

_STEP = 0.01
_TANGENT = 0.02
"""Of the greatest speed: a slower inflow is a model's own error at a wall."""
_STRAY = 0.002
"""Of a part's samples: so few lie on the border between two conditions."""


class Openings:
    """Values are at the samples of the boundary and then, for their scale, at those of the interior."""

    def __init__(self, calculus: ModelCalculus, equations: Sequence[Equation]) -> None:
        self.calculus, self.equations, self.outline = calculus, equations, calculus.outline()
        self.rows, slopes = linearised(equations)
        self.slopes = {
            key: each for key, each in slopes.items() if key[2] and key[1].field in calculus.outputs
        }
        self.unknowns = list(dict.fromkeys(of for _, of, _ in self.slopes))

    def order(self, variable: Variable, axes: Collection[str]) -> int:
        return max(sum(a in axes for a in partial) for _, of, partial in self.slopes if of == variable)

    def at_start(self, declared: Collection[tuple[Variable, int]]) -> Iterator[str]:
        """`declared` has the number of time derivatives with each variable."""
        for variable in self.unknowns:
            for times in range(self.order(variable, "t")):
                if (variable, times) not in declared:
                    yield "dt(" * times + variable.name + ")" * times

    def on_boundary(self, conditions: Sequence[Condition]) -> Iterator[tuple[str, str]]:
        """The fields, and the part of the boundary, for each condition that is lacking."""
        if not self.outline:
            return
        calculus, axes = self.calculus, self.calculus.axes
        self.points = points = join([*self.outline.values(), calculus.points])
        self.answers = answer(calculus.model, points)
        self.normals = np.nan_to_num(outward(calculus.domain, points, axes))
        given = self._given(conditions)
        needed = {each: self._diffusing(each) for each in self.unknowns if self.order(each, axes) > 1}
        for equation in self.equations:  # a pressure stands for the traction, as at an outlet
            for each in needed.keys() & equation.variables:
                given[each] = np.maximum(given[each], given.get(equation.pressure or each, 0))
        pressures = {each.pressure for each in self.equations}
        total = sum(
            (count for each, count in given.items() if each not in pressures), np.zeros(rows_of(points))
        )
        wanted = sum(needed.values(), self._entering(total))
        # An ordinary equation may have them all at one end.
        if len(calculus.coordinates) == 1 and EDGE.name not in self.outline:
            ends = np.cumsum([0, *map(rows_of, self.outline.values())])[:-1]
            if total[ends].sum() >= sum(self.order(each, axes) for each in self.unknowns):
                return
        is_open = (total < wanted) & (
            self._values([self.equations[0].weight])[0] != 0
        )  # an axis is no boundary
        start = 0
        for name, own in self.outline.items():
            rows = slice(start, start := start + rows_of(own))
            if (lacking := is_open[rows]).mean() > _STRAY:
                short = [each for each in needed if (given[each] < needed[each])[rows][lacking].any()]
                names = ", ".join(
                    each.name for each in short or [u for u in self.unknowns if u not in needed]
                )
                again = "a second condition on " * all(
                    given[each][rows][lacking].all() for each in short or self.unknowns
                )
                yield again + names, self._described(name, own, lacking)

    def _given(self, conditions: Sequence[Condition]) -> dict[Variable, Array]:
        """How many conditions each variable has at each place. A periodic or slip one stands for all."""
        ends = [rows_of(each) for each in self.outline.values()]
        kinds: dict[tuple[Variable, str], Array] = {}
        for variable, boundary, kind, _ in (each for each in conditions if each.kind != "point"):
            parts = [
                self.calculus.covered(boundary, own, name == EDGE.name) for name, own in self.outline.items()
            ]
            covered = np.pad(np.concatenate(parts), (0, rows_of(self.points) - sum(ends)))
            kinds[variable, kind] = kinds.get((variable, kind), False) | covered
        given = dict.fromkeys(self.unknowns, np.zeros(rows_of(self.points)))
        for (variable, how), covered in kinds.items():
            worth = (
                max(self.order(variable, self.calculus.axes) // 2, 1)
                if how == "stored" and variable in self.unknowns
                else 1
            )
            given[variable] = given.get(variable, 0) + worth * covered
        return given

    def _values(self, expressions: Sequence[Expression]) -> Array:
        return self.calculus.values([chain_rule(each) for each in expressions], self.answers, _STEP)

    def _factors(self, row: int, variable: Variable, partials: Sequence[Partial]) -> Array:
        return self._values([self.slopes.get((row, variable, each), ZERO) for each in partials])

    @np.errstate(all="ignore")
    def _diffusing(self, variable: Variable) -> Array:
        """Half its order wherever it diffuses across the boundary, and else Fichera's test of inflow."""
        axes, normals = self.calculus.axes, self.normals.T
        if (order := self.order(variable, axes)) > 2:
            return np.full(rows_of(self.points), order // 2)
        found = np.zeros(rows_of(self.points), bool)
        for row in {
            row for row, of, partial in self.slopes if of == variable and sum(map(axes.count, partial)) == 2
        }:
            rates = self._factors(row, variable, [(a, a) for a in axes])
            changes = [Call(f"d{a}", (self.slopes.get((row, variable, (a, a)), ZERO),)) for a in axes]
            speeds = self._factors(row, variable, [(a,) for a in axes])
            drift = (speeds - self._values(changes)) * np.sign(np.nansum(rates))
            across = np.abs(np.sum(rates * normals**2, axis=0)) > 0
            inflow = np.sum(drift * normals, axis=0) > _TANGENT * np.nanmedian(np.abs(speeds).sum(axis=0))
            found |= (across | inflow) & ~np.isinf(speeds).any(axis=0)  # as 1/r on an axis that is typed out
        return 1 * found

    def _entering(self, given: Array) -> Array:
        """The characteristics that come in, of the equations of first order."""
        axes, count = self.calculus.axes, rows_of(self.points)
        diffusive = {row for row, _, partial in self.slopes if sum(map(axes.count, partial)) > 1}
        rows = sorted({row for row, _, _ in self.slopes} - diffusive)
        evolving = list(
            dict.fromkeys(of for row, of, partial in self.slopes if row in rows and "t" in partial)
        )
        is_steady = not evolving and len(rows) == len(self.unknowns) == 1
        if not (is_steady or (evolving and len(evolving) == len(rows))):
            return np.full(count, int(bool(rows) and not diffusive))  # a constraint, or a mixed form
        partials = [(a,) for a in ("t", *axes)]
        factors = np.nan_to_num(
            [[self._factors(row, each, partials) for each in evolving or self.unknowns] for row in rows],
            posinf=0,
            neginf=0,
        )
        storage, *along = factors.transpose(2, 3, 0, 1)
        speeds = np.array(along) if is_steady else np.linalg.pinv(storage) @ np.array(along)
        across = np.linalg.eigvals(np.einsum("apij,pa->pij", speeds, self.normals)).real
        slow = _TANGENT * np.abs(np.linalg.eigvals(speeds)).max()
        ways = [(sign * across < -slow).sum(axis=1) for sign in ((1, -1) if is_steady else (1,))]
        return np.asarray(min(ways, key=lambda each: (each > given).sum()))

    def _described(self, name: str, points: Columns, lacking: Array) -> str:
        if lacking.all():
            return name
        places = stacked(take(points, lacking), self.calculus.axes)
        digits = 2 - np.floor(np.log10(np.ptp(self.calculus.bounds(), axis=0))).astype(int)
        spans = (
            (axis, round(own.min(), n) + 0.0, round(own.max(), n) + 0.0)
            for axis, own, n in zip(self.calculus.axes, places.T, digits, strict=True)
        )
        within = " and ".join(f"{a} from {low:g} to {high:g}" for a, low, high in spans if low < high)
        return f"{name} with {within}" if within else name
