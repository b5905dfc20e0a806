"""The least size that a measure is divided by, so that a linear or constant field is not noise over noise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pinneapple_check.expressions import Expression, Name
from pinneapple_check.fields.result import Extremes
from pinneapple_check.numerics.terms import Equation, evaluate, order


def scale(low: float, high: float) -> float:
    """A field's scale: its range, unless it is all but constant."""
    return Extremes(low, high).scale


def least_scale(low: float, high: float) -> float:
    """The scale that a field of this magnitude would have if it were constant."""
    largest = max(abs(low), abs(high))
    return scale(largest, largest)


def median(values: Any) -> float:
    """The upper one. NumPy's own imports its masked arrays, which a small run would notice."""
    return float(np.partition(values, np.size(values) // 2, axis=None)[np.size(values) // 2])


def reference_scale(
    equation: Equation, value: Callable[[Name], Any], length: float, duration: float = 0.0
) -> float:
    """Per unit volume: k S / L² for div(k grad T), with S the scale of T and L the domain's diagonal.

    `value` gives each variable and coordinate at the same places, of which a few thousand are enough.
    A first derivative vanishes only for a constant field, so there S is the least scale. So it is for a
    rate, over the `duration`.
    """
    sizes = [0.0]
    for term in equation.terms:
        if term.axis not in (None, "t") and not order(term.expression, "t"):
            size = np.abs(_size(term.expression, value, length, curved=order(term.expression) > 1))
        elif term.time_order == order(term.expression) == 1 and duration > 0:
            size = np.abs(_size(term.expression, value, duration, curved=False))
        else:
            continue
        if (finite := np.extract(np.isfinite(size), size)).size:
            sizes.append(median(finite))
    return max(sizes)


def _size(node: Expression, value: Callable[[Name], Any], length: float, curved: bool) -> Any:
    def derivative(axis: str, of: Expression) -> Any:
        inner = _size(of, value, length, curved)
        if order(of):
            return np.abs(inner) / length
        low, high = np.fmin.reduce(inner, axis=None), np.fmax.reduce(inner, axis=None)
        return (scale if curved else least_scale)(low, high) / length

    return evaluate(node, value, derivative)
