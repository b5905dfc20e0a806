"""Derivatives of a model by finite differences that never leave its domain."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Columns, Model, join, rows_of, take
from pinneapple_check.expressions import Call, Expression, Name
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import ZERO, Equation, Variable, axis_of, evaluate
from pinneapple_check.numerics.terms.algebra import chain_rule, partial_derivative, total
from pinneapple_check.numerics.weights import stencil_weights

Partial = tuple[str, ...]
"""The axes of a derivative in order, such as ("x", "x", "y")."""
Autograd = Callable[[Columns, Partial], Columns | None]
"""A derivative of all outputs, if the model can give it."""
HALVINGS = 8
"""How often a step is halved to fit into a corner of `where`."""
BATCH = 1 << 16


def partials(expressions: Iterable[Expression]) -> set[Partial]:
    """Those in trees whose derivatives act on variables only."""
    return {unwrap(node)[0] for expression in expressions for node in expression.walk() if axis_of(node)}


def unwrap(node: Expression) -> tuple[Partial, Expression]:
    axes = []
    while isinstance(node, Call) and (axis := axis_of(node)):
        axes.append(axis)
        node = node.arguments[0]
    return tuple(sorted(axes)), node


def answer(model: Model, points: Mapping[str, Array]) -> Columns:
    """Inputs and outputs, by name."""
    parts = [model(take(points, slice(start, start + BATCH))) for start in range(0, rows_of(points), BATCH)]
    return {**points, **join(parts)}


def column(columns: Mapping[str, Array], leaf: Name) -> Array:
    values = columns[leaf.field if isinstance(leaf, Variable) else leaf.name]
    component = leaf.component if isinstance(leaf, Variable) else None
    return values.reshape(len(values), -1)[:, component or 0]


def stacked(columns: Columns, names: Sequence[str]) -> Array:
    return np.array([columns[name] for name in names]).reshape(len(names), rows_of(columns)).T


def value_of(expression: Expression, centres: Columns, derivative: Callable[[Partial, Name], Array]) -> Array:
    """Of a tree whose derivatives act on variables only."""

    def of_node(axis: str, of: Expression) -> Any:
        partial, variable = unwrap(Call(f"d{axis}", (of,)))
        assert isinstance(variable, Name)
        return derivative(partial, variable)

    found = evaluate(expression, lambda leaf: column(centres, leaf), of_node)
    return np.broadcast_to(found, rows_of(centres))


def by_autograd(
    autograd: Autograd, domain: Domain, centres: Columns, expressions: Sequence[Expression]
) -> Array:
    """NaN where the model has no such derivative."""
    taken = cache(lambda partial: autograd({name: centres[name] for name in domain.inputs}, partial))

    def derivative(partial: Partial, variable: Name) -> Array:
        if (found := taken(partial)) is None:
            return np.full(rows_of(centres), np.nan)
        return column({**dict.fromkeys(domain.inputs, np.zeros(rows_of(centres))), **found}, variable)

    return np.array([value_of(each, centres, derivative) for each in expressions])


@cache
def _weights(reach: int, order: int) -> Array:
    """By the shift of the stencil, from -reach to reach, and then by its point."""
    nodes = np.arange(-reach, reach + 1.0)
    return np.array([stencil_weights(nodes + shift, order) for shift in nodes])


class DifferenceStencils:
    """The model around each point. A stencil slides inwards at a boundary, and shrinks where it must."""

    def __init__(
        self, model: Model, domain: Domain, centres: Columns, wanted: set[Partial], step: float
    ) -> None:
        """`centres` has the outputs too, and `step` is a share of each coordinate's range."""
        self.domain, self.centres = domain, centres
        self.points = {name: centres[name] for name in domain.inputs}
        self.axes = sorted({axis for partial in wanted for axis in partial})
        self.reach = {a: 2 if max(partial.count(a) for partial in wanted) < 3 else 3 for a in self.axes}
        self.groups = sorted({tuple(sorted(set(partial))) for partial in wanted})
        count = rows_of(self.points)
        self.steps = {axis: step * self._range(axis) for axis in self.axes}
        self.shifts = {axis: np.zeros(count, int) for axis in self.axes}
        self.placed = self._place()
        self.around: dict[Partial, Columns] = {}
        for group in self.groups if len(self.placed) else ():
            self.around[group] = answer(model, self._moved(self.placed, group))

    def _range(self, axis: str) -> Array:
        """At each point. Along a logarithmic input, features shrink with the coordinate."""
        own, here = self.domain.inputs[axis], self.points[axis]
        whole = np.full(len(here), own.high - own.low)
        return np.minimum(whole, np.maximum(here, own.low) * np.log(own.high / own.low)) if own.log else whole

    def _place(self) -> Array:
        """The points whose stencils fit. One that is itself outside the domain keeps a central stencil."""
        pending = np.flatnonzero(self.domain.contains(self.points))
        for _ in range(HALVINGS):
            for axis in self.axes:
                unfit = pending
                for shift in sorted(range(-self.reach[axis], self.reach[axis] + 1), key=abs):
                    self.shifts[axis][unfit] = shift
                    unfit = unfit[~self._fits(unfit, (axis,))]
            pending = (
                pending[~np.all([self._fits(pending, group) for group in self.groups], axis=0)]
                if self.groups
                else pending[:0]
            )
            if not len(pending):
                break
            for steps in self.steps.values():
                steps[pending] /= 2
        return np.setdiff1d(np.arange(rows_of(self.points)), pending)

    def _fits(self, rows: Array, group: Partial) -> Array:
        if not len(rows):
            return np.zeros(0, bool)
        inside = self.domain.contains(self._moved(rows, group))
        return np.asarray(inside.reshape(len(rows), -1).all(axis=1))

    def _moved(self, rows: Array, group: Sequence[str]) -> Columns:
        """For each row in turn, every point of its stencil across the axes of `group`."""
        nodes = np.array(list(product(*(range(-self.reach[a], self.reach[a] + 1) for a in group))))
        moved = take(self.points, np.repeat(rows, len(nodes)))
        for axis, offsets in zip(group, nodes.T, strict=True):
            moves = (offsets + self.shifts[axis][rows, None]) * self.steps[axis][rows, None]
            moved[axis] = moved[axis] + moves.ravel()
        return moved

    def derivative(self, partial: Partial, variable: Name) -> Array:
        found = np.full(rows_of(self.points), np.nan)
        if len(rows := self.placed):
            group = tuple(sorted(set(partial)))
            values = column(self.around[group], variable).reshape(
                len(rows), *(2 * self.reach[a] + 1 for a in group)
            )
            values = values - column(self.centres, variable)[rows].reshape(
                -1, *[1] * len(group)
            )  # keeps digits
            for axis in group:
                reach, order = self.reach[axis], partial.count(axis)
                weights = (
                    _weights(reach, order)[self.shifts[axis][rows] + reach]
                    / self.steps[axis][rows, None] ** order
                )
                values = np.einsum("pn...,pn->p...", values, weights)
            found[rows] = values
        return found


def linearised(
    equations: Iterable[Equation],
) -> tuple[list[Expression], dict[tuple[int, Variable, Partial], Expression]]:
    """The residual of each row, and by row the factor on each derivative of each variable."""
    rows = [
        chain_rule(total(term.expression for term in each.terms if term.row == row))
        for each in equations
        for row in range(each.rows)
    ]
    slopes: dict[tuple[int, Variable, Partial], Expression] = {}
    for i, row in enumerate(rows):
        for node in dict.fromkeys(each for each in row.walk() if axis_of(each) or isinstance(each, Variable)):
            partial, of = unwrap(node)
            if isinstance(of, Variable) and (slope := partial_derivative(row, node)) != ZERO:
                slopes[i, of, partial] = total([slopes.get((i, of, partial), ZERO), slope])
    return rows, slopes
