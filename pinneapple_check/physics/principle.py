"""The maximum principle: neither diffusion nor transport makes new extremes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.expressions import Expression, Number
from pinneapple_check.numerics.interface import Calculus
from pinneapple_check.numerics.terms import Equation, Variable, order, variables
from pinneapple_check.numerics.terms.algebra import product, total
from pinneapple_check.physics.conditions import value_at
from pinneapple_check.records import RESOLVED


class Overshoot(NamedTuple):
    amount: float
    found: float
    bound: float
    place: dict[str, float]


def diffused(equation: Equation, axes: tuple[str, ...]) -> Variable | None:
    """The unknown of a scalar equation that has the principle but for its sources."""
    diffusion = [term for term in equation.terms if term.kind == "diffusion"]
    if equation.rows > 1 or not diffusion or {term.axis for term in diffusion} != set(axes):
        return None
    unknown = diffusion[0].of
    for term in equation.terms:
        if term.kind == "source":
            fits = unknown not in variables(term.flux)
        elif term.kind in ("convection", "gradient"):  # a flow that converges may pile the field up
            fits = term.flux == unknown
        else:
            fits = term.kind in ("diffusion", "storage") and term.time_order < 2
        if not fits or order(term.factor) or term.of not in (None if term.kind == "source" else unknown,):
            return None
    return unknown


def carried(equation: Equation) -> Variable | None:
    """The unknown of a scalar equation that only moves it about."""
    unknown = next((term.flux for term in equation.terms if term.time_order == 1), None)
    if equation.rows > 1 or len(equation.terms) < 2 or not isinstance(unknown, Variable):
        return None
    is_plain = all(
        term.axis and term.time_order < 2 and not order(term.factor) and term.flux.names == {unknown.name}
        for term in equation.terms
    )
    return unknown if is_plain and not any(order(term.flux) for term in equation.terms) else None


def growth(unknown: Variable, calculus: Calculus) -> Overshoot | None:
    """Of a carried field, in ranges of its start. Only where nothing can come in between two frames."""
    frames = sorted({0, *calculus.selected})
    extremes = np.fmax(*calculus.extremes_over(unknown, frames) * [[-1.0], [1.0]])
    if not (calculus.is_closed and (start := extremes[:, 0]).sum() > 0):
        return None
    row, at = np.unravel_index(np.nanargmax(extremes - start[:, None]), extremes.shape)
    found = _overshoot(calculus, unknown, frames[at], int(row), start[row])
    return found._replace(amount=found.amount / start.sum())


def gains_variance(unknown: Variable, calculus: Calculus) -> bool:
    """Which no stable scheme does to a conserved field, however much it ripples."""
    deviation = total([unknown, Number(-float(np.mean(calculus.sample(unknown, 0).values)))])
    start, end = calculus.integrals(product(deviation, deviation), [0, calculus.selected[-1]]).values[0]
    return bool(end > (1 + RESOLVED) ** 2 * start)


def overshoots(equation: Equation, unknown: Variable, calculus: Calculus) -> Iterator[Overshoot]:
    """For each side, the frame in which the interior passes its bound most, while no source pushes."""

    def signs(expression: Expression, frame: int) -> set[float]:
        if isinstance(expression, Number):
            return {float(np.sign(expression.value))}
        places = calculus.sample(next(iter(variables(expression)), unknown), frame)
        values = value_at(expression, places, calculus, frame, lambda other: calculus.sample(other, frame))
        return {sign for sign in (-1.0, 1.0) if np.any(sign * values > 0)}

    def common(kind: str, frame: int) -> set[float]:
        terms = (term for term in equation.terms if term.kind == kind)
        pairs = ((signs(term.factor, frame), signs(term.coefficient, frame)) for term in terms)
        return {a * b for outer, inner in pairs for a in outer for b in inner} - {0.0}

    source = total(term.expression for term in equation.terms if term.kind == "source")
    transient = equation.time_order > 0
    first = calculus.selected[0]
    earlier = sorted({0, first - 1}) if transient and first else []
    frames = [*earlier, *calculus.selected]
    signed = (source, *(part for term in equation.terms for part in (term.factor, term.coefficient)))
    is_constant = all(each.names <= set(calculus.axes) for each in signed)
    pushes = []
    for frame in frames[:1] if is_constant else frames:
        direction = common("diffusion", frame)
        if len(direction) != 1 or common("storage", frame) & direction:
            break
        pushed = {sign * min(direction) for sign in signs(source, frame)}
        pushes.append([-1.0 in pushed, 1.0 in pushed])
    if not pushes:
        return
    frames = frames if is_constant else frames[: len(pushes)]
    inside, edge = calculus.extremes_over(unknown, frames) * [[-1.0], [1.0]]
    exempt = np.broadcast_to(np.transpose(pushes), edge.shape)
    if transient:
        is_start = np.isin(frames, [0, *earlier])
        edge = np.fmax.accumulate(np.where(is_start, np.fmax(inside, edge), edge), axis=1)
        exempt = np.logical_or.accumulate(exempt, axis=1) | is_start
    for row in (1, 0):
        if not exempt[row].all():
            at = int(np.argmax(np.where(exempt[row], -np.inf, inside[row] - edge[row])))
            yield _overshoot(calculus, unknown, frames[at], row, edge[row, at])


def _overshoot(calculus: Calculus, unknown: Variable, frame: int, row: int, bound: float) -> Overshoot:
    """Of the greatest value or, in row 0, of the least, whose `bound` is negated."""
    span, _ = calculus.extremes(unknown, frame)
    side, found, place = (1.0, span.high, span.high_at) if row else (-1.0, span.low, span.low_at)
    time = {} if (when := calculus.times[frame]) is None else {"t": when}
    where = dict(zip(calculus.axes, place, strict=False)) | time | dict(calculus.fixed)
    return Overshoot(side * found - float(bound), found, side * float(bound), where)
