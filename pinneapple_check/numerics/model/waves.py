"""The error of a model whose equation carries it along, as waves, advection and oscillators do.

A residual of a per cent shifts the phase a little in each period, and so adds up. The equation is linearised
about the model, and marched with that residual as its source: the error transport equation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from pinneapple_check.expressions import Call, Expression, Name
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.measures import thinned
from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid import GridCalculus
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, SolutionError
from pinneapple_check.numerics.model.differences import Partial, linearised, value_of
from pinneapple_check.numerics.model.solutions import Lines, lines, settled
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.numerics.weights import stencil_weights
from pinneapple_check.records import Uncertainty

GRIDS = {
    0: ((0, 200), (0, 400), (0, 1600)),
    1: ((60, 120), (120, 240), (240, 480), (480, 1440)),
    2: ((24, 48), (40, 80), (64, 160)),
    3: ((10, 20), (16, 40)),
}
"""Cells along each axis, and time steps."""
_STENCIL = 7


def carried_error(
    sampled: Callable[[Lines], GridCalculus],
    box: Mapping[str, Sequence[float]],
    problem: BoundaryValueProblem,
    tolerance: float,
    free_edge: bool,
) -> SolutionError:
    """The edge of a `where` reflects the error: as a wall does or, if it is free, with no flux."""
    grids = (lines(box, *each) for each in GRIDS[len(box) - 1])
    return settled((_Transport(sampled, each, problem).error(free_edge) for each in grids), tolerance)


class _Transport:
    """Values are flat, with time as the slowest axis."""

    def __init__(
        self,
        sampled: Callable[[Lines], GridCalculus],
        along: Mapping[str, Array],
        problem: BoundaryValueProblem,
    ) -> None:
        self.problem, self.along = problem, {"t": along["t"], **along}
        self.axes, self.shape = tuple(self.along)[1:], tuple(map(len, self.along.values()))
        self.nodes, grid = math.prod(self.shape[1:]), sampled(along)
        self.stored = dict(zip(self.along, lattice(list(self.along.values())).T, strict=True))
        self.places = lattice([along[axis] for axis in self.axes]) if self.axes else np.zeros((1, 0))
        self.fields = {
            each: np.array([grid.values(each, i) for i in range(self.shape[0])], float)
            for each in problem.variables
        }
        self.rows, self.slopes = linearised([problem.equation])
        self.unknowns = list(dict.fromkeys(of for _, of, partial in self.slopes if "t" in partial))
        self.slopes = {key: each for key, each in self.slopes.items() if key[1] in self.unknowns}
        if len(self.unknowns) != len(self.rows) or any(len(partial) > 2 for *_, partial in self.slopes):
            raise unsolvable("it needs a rate for each equation, and no derivative above the second")
        self._derivative = cache(self._differences)

    def _differences(self, partial: Partial, variable: Variable) -> Array:
        """Of the model, to sixth order, so that the residual is its own and not the grid's."""
        values = self.fields[variable].reshape(self.shape)
        for axis in set(partial):
            line, i, times = self.along[axis], list(self.along).index(axis), partial.count(axis)
            nodes = np.arange(_STENCIL)
            weights = np.array([stencil_weights(nodes - 1.0 * each, times) for each in nodes])
            first = np.clip(np.arange(len(line)) - _STENCIL // 2, 0, len(line) - _STENCIL)
            own, moved = (
                weights[np.arange(len(line)) - first] / (line[1] - line[0]) ** times,
                np.moveaxis(values, i, -1),
            )
            values = np.moveaxis(sum(own[:, k] * moved[..., first + k] for k in nodes), -1, i)  # type: ignore[arg-type]
        return values.ravel()

    def _value(self, expression: Expression) -> Array:
        flat = {each.name: values.ravel() for each, values in self.fields.items()}
        plain = expression.substitute({name: Name(name) for name in flat})
        named = {each.name: each for each in self.fields}
        found = value_of(
            plain, self.stored | flat, lambda partial, of: self._derivative(partial, named[of.name])
        )
        return found.reshape(-1, self.nodes)

    def _operator(self, partial: Partial) -> Any:
        """Central differences. At an end the first is one-sided, and the second has no flux."""
        from scipy import sparse

        def on_line(axis: str) -> Any:
            line, times = self.along[axis], partial.count(axis)
            count, step = len(line), line[1] - line[0]
            weights = ((0.0, 1.0, 0.0), (-0.5, 0.0, 0.5), (1.0, -2.0, 1.0))[times]
            matrix = sparse.diags(weights, (-1, 0, 1), (count, count), "lil")
            if axis in self.problem.periodic:
                matrix[0, -2], matrix[-1, 1] = weights[0], weights[2]
            elif times:
                matrix[0, :2], matrix[-1, -2:] = ((-1, 1), (-1, 1)) if times == 1 else ((-2, 2), (2, -2))
            return matrix.tocsr() / step**times

        return reduce(sparse.kron, map(on_line, self.axes), sparse.eye(1)).tocsr()

    def _held(self, slopes: Mapping[tuple[int, Variable, Partial], Array]) -> Array:
        """Where the model's values stand: on faces, but for an outflow and what a condition leaves free."""
        held = np.zeros((len(self.unknowns), self.nodes), bool)
        box = (self.places.min(axis=0), self.places.max(axis=0))
        is_first_order = all(len(partial) < 2 for *_, partial in slopes)
        for i, axis in enumerate(self.axes):
            for end, sign in zip(box, (-1, 1), strict=True) if axis not in self.problem.periodic else ():
                face = self.places[:, i] == end[i]
                named = {kind: np.zeros_like(held) for kind in ("value", "other")}
                for each in (each for each in self.problem.conditions if each.variable in self.unknowns):
                    kind = "other" if each.kind in ("gradient", "flux") else "value"
                    named[kind][self.unknowns.index(each.variable)] |= covers(
                        each.boundary, self.places, self.axes, box
                    )
                free = (named["other"] | (named["value"].any(axis=0) & is_first_order)) & ~named["value"]
                if len(held) == 1 and is_first_order:
                    speed, rate = (
                        slopes.get((0, self.unknowns[0], (a,)), np.zeros((1, 1))) for a in (axis, "t")
                    )
                    free = (sign * speed * rate >= 0).all(axis=0)
                held |= face & ~(free & (len(held) == 1 or is_first_order))
        return held

    def _declared(self, held: Array) -> tuple[Array, Array]:
        """The errors that the conditions show by themselves, and the error of the rate at the start."""
        errors: Array = np.zeros((2, self.shape[0], len(self.unknowns), self.nodes))
        box = (self.places.min(axis=0), self.places.max(axis=0))
        for (variable, times), value in self.problem.initial.items():
            if variable in self.unknowns:
                own = self._value(Call("-", (Call("dt", (variable,)) if times else variable, value)))
                errors[times, 0, self.unknowns.index(variable)] = own[0]
        for variable, boundary, kind, value in self.problem.conditions:
            if kind == "value" and variable in self.unknowns:
                row = self.unknowns.index(variable)
                on = covers(boundary, self.places, self.axes, box) & held[row]
                errors[0, :, row][:, on] = self._value(Call("-", (variable, value)))[:, on]
        errors = np.nan_to_num(errors, posinf=0, neginf=0).reshape(2, self.shape[0], -1)
        return errors[0], errors[1, 0]

    @np.errstate(all="ignore")
    def error(self, free_edge: bool) -> SolutionError:
        """By the trapezoidal rule, which for a second derivative is Newmark's average acceleration."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        residual = np.hstack([self._value(each) for each in self.rows])
        slopes = {key: self._value(each) for key, each in self.slopes.items()}
        errors, rate = self._declared(held := self._held(slopes))
        outside = np.isnan(self._value(self.unknowns[0])).any(axis=0)
        held, residual = (held | outside).ravel(), np.nan_to_num(residual, posinf=0, neginf=0)
        if held.all():
            raise unsolvable("the grid has no node inside the domain")
        operators = {partial: self._operator(partial) for *_, partial in slopes}
        if free_edge:
            operators = {key: each + sparse.diags(each @ outside * 1.0) for key, each in operators.items()}
        count, free, step = len(self.rows), ~held, self.along["t"][1] - self.along["t"][0]

        def matrix(times: int, n: int) -> Any:
            """What multiplies that many time derivatives of the error, half way through step `n`."""
            found = sparse.csr_matrix((len(held),) * 2)
            for (row, of, partial), factor in slopes.items():
                if partial.count("t") == times:
                    place = sparse.coo_matrix(([1.0], ([row], [self.unknowns.index(of)])), (count, count))
                    middle = np.nan_to_num(factor[n] + factor[n + 1]) / 2
                    found += sparse.kron(place, sparse.diags(middle) @ operators[partial], "csr")
            return found[free]

        varies = any(np.ptp(np.nan_to_num(each), axis=0).any() for each in slopes.values())
        for n in range(self.shape[0] - 1):
            if varies or not n:
                stiffness, damping, mass = (matrix(times, n) for times in range(3))
                try:
                    solve = splu(
                        (implicit := stiffness / 2 + damping / step + 2 * mass / step**2)[:, free].tocsc()
                    ).solve
                except RuntimeError:
                    raise unsolvable("the problem has no single solution") from None
            source = (residual[n, free] + residual[n + 1, free]) / 2
            change = (errors[n + 1] - errors[n]) * held
            change[free] = solve(source - stiffness @ errors[n] + 2 * mass @ rate / step - implicit @ change)
            errors[n + 1], rate = errors[n] + change, (2 * change / step - rate)
        return self._described(errors.reshape(self.shape[0], count, self.nodes))

    def _described(self, errors: Array) -> SolutionError:
        if not np.isfinite(errors).all():
            raise unsolvable("the problem has no finite solution")
        ranges = {
            each: scale(np.nanmin(self.fields[each]), np.nanmax(self.fields[each])) for each in self.unknowns
        }
        sizes = np.array(
            [max(ranges[each] for each in ranges if each.field == own.field) or 1.0 for own in ranges]
        )
        frame, row, node = np.unravel_index(np.argmax(np.abs(errors) / sizes[:, None]), errors.shape)
        worst = dict(zip(self.axes, self.places[node].tolist(), strict=True)) | {
            "t": float(self.along["t"][frame])
        }
        shown = thinned(self.nodes, int(node))
        return SolutionError(
            [self.unknowns[row]],
            float(abs(errors[frame, row, node]) / sizes[row]),
            Uncertainty(),
            float(sizes[row]),
            f"for the error that the residual drives, in {self.shape[0] - 1} time steps",
            worst,
            (self.places[shown], errors[frame, row, shown]) if self.axes else None,
        )
