"""The maximum principle: diffusion makes no new extremes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.expressions import Expression, Number
from pinneapple_check.numerics.interface import Calculus
from pinneapple_check.numerics.terms import Equation, Variable, order, variables
from pinneapple_check.numerics.terms.algebra import total
from pinneapple_check.physics.conditions import value_at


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


def overshoots(equation: Equation, unknown: Variable, calculus: Calculus) -> Iterator[Overshoot]:
    """For each frame and each side on which no source pushes, how far the interior passes its bound."""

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
    low, high, pushes = np.inf, -np.inf, set[float]()
    first = calculus.selected[0]
    earlier = sorted({0, first - 1}) if transient and first else []
    for frame in (*earlier, *calculus.selected):
        direction = common("diffusion", frame)
        if len(direction) != 1 or common("storage", frame) & direction:
            return
        pushes = (pushes if transient else set()) | {sign * min(direction) for sign in signs(source, frame)}
        inside, edge = calculus.extremes(unknown, frame)
        is_start = transient and (frame == 0 or frame in earlier)
        if not transient:
            low, high = np.inf, -np.inf
        for span in (inside, edge) if is_start else (edge,):
            low, high = min(low, span.low), max(high, span.high)
        time = {} if (when := calculus.times[frame]) is None else {"t": when}
        for side, found, bound, place in (
            (1.0, inside.high, high, inside.high_at),
            (-1.0, inside.low, low, inside.low_at),
        ):
            if side not in pushes and not is_start:
                where = dict(zip(calculus.axes, place, strict=False)) | time | dict(calculus.fixed)
                yield Overshoot(side * (found - bound), found, bound, where)
