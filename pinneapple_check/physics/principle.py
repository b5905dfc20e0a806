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

_RIPPLES = 1.0
"""Of a jump: central differences overshoot it by up to about two thirds."""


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


def instability(equation: Equation, unknown: Variable, calculus: Calculus, limit: float) -> Overshoot | None:
    """The growth of a carried field past its start and its boundary, in their range, unless it is ripples."""
    frames = sorted({0, *calculus.selected})
    inside, edge = calculus.extremes_over(unknown, frames) * [[-1.0], [1.0]]
    reached = np.fmax(inside, edge)
    bounds = np.fmax(reached[:, :1], np.full_like(edge, np.nan) if calculus.is_closed else edge)
    bounds = np.fmax.accumulate(bounds, axis=1)
    if not (size := bounds[:, -1].sum()) > 0:
        return None
    excess = (reached - bounds) / size
    row, at = map(int, np.unravel_index(np.nanargmax(excess), excess.shape))
    if not (amount := float(excess[row, at])) > limit:
        return None
    if calculus.is_closed:
        unfed, level = frames[-1:], float(np.mean(calculus.sample(unknown, 0).values))
    elif amount < 2 * excess[row, np.argmax(excess[row] > limit)]:
        return None  # what came in unseen between two frames is there at once, and grows no more
    else:
        is_level = np.fmax.accumulate(edge, axis=1).sum(axis=0) <= limit * size
        unfed, level = frames[: is_level.sum()][-1:], float(edge[1, 0])
    if amount > _RIPPLES or (equation.conserved and _gains_variance(unknown, calculus, unfed, level)):
        return _overshoot(calculus, unknown, frames[at], row, bounds[row, at])._replace(amount=amount)
    return None


def _gains_variance(unknown: Variable, calculus: Calculus, frames: list[int], level: float) -> bool:
    """Which no stable scheme does to a conserved field that nothing feeds, however much it ripples."""
    deviation = total([unknown, Number(-level)])
    start, *later = calculus.integrals(product(deviation, deviation), [0, *frames]).values[0]
    return any(each > (1 + RESOLVED) ** 2 * start for each in later)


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
