"""Whether one factor on one parameter would remove a residual."""

from __future__ import annotations

import numpy as np

from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import Equation

LEFT_OVER = 0.2
"""A fit counts when it leaves at most this share of the residual."""
WIDEST = 1e12
"""No slip of units is a larger factor: past it, the scaled terms are round-off."""


def fit(equation: Equation, products: Array) -> dict[str, float]:
    """The least-squares factor for each parameter that fits, from the inner products of the terms."""
    found = {}
    for name in equation.parameters:
        powers = np.array([term.powers.get(name, 0.0) for term in equation.terms])
        if len(distinct := set(powers[powers != 0])) != 1:
            continue
        power, factor = distinct.pop(), factor_on(powers != 0, products)
        if factor and (factor > 0 or abs(power) == 1):
            found[name] = float(factor ** (1 / power))
    return found


def factor_on(chosen: Array, products: Array) -> float | None:
    """The one on the chosen terms, if it fits."""
    scaled, rest = 1.0 * chosen, 1.0 * ~chosen
    own, cross, others = scaled @ products @ scaled, scaled @ products @ rest, rest @ products @ rest
    if own <= 0 or others <= 0:
        return None
    factor, left = -cross / own, others - cross**2 / own
    # A factor near zero only says that the other terms are small.
    explains = left <= LEFT_OVER**2 * min(products.sum(), others)
    return float(factor) if explains and 1 / WIDEST < abs(factor) < WIDEST else None
