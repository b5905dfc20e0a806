"""Which places a boundary covers, where it is a plane or is given by a condition on the coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pinneapple_check.expressions import Call, Expression
from pinneapple_check.expressions.functions import COMPARISONS
from pinneapple_check.numerics.interface import Array, Boundary

REACH = 1e-4
"""Of the domain's extent: how far a typed number or a rounded coordinate may miss."""


def covers(
    boundary: Boundary, places: Array, axes: Sequence[str], box: Sequence[Array], closed: bool = True
) -> Array:
    """Of places on the boundary of a domain in this `box`. The edge of a region counts if it is `closed`."""
    reach = REACH * (box[1] - box[0])
    if boundary.where is not None:
        found = np.broadcast_to(meets(boundary.where, places, axes, reach, closed), len(places))
        for other in boundary.without:
            found = found & ~covers(other, places, axes, box, not closed)
        return found
    if boundary.axis is None or boundary.position is None:
        return np.zeros(len(places), bool)
    i = axes.index(boundary.axis)
    position = box[boundary.position > 0][i] if np.isinf(boundary.position) else boundary.position
    return np.asarray(np.abs(places[:, i] - position) <= reach[i])


def meets(node: Expression, places: Array, axes: Sequence[str], reach: Any, closed: bool = True) -> Any:
    """A comparison holds if moving by `reach` along each axis could make it hold, or cannot break it."""

    def value(expression: Expression, at: Array) -> Any:
        return expression.evaluate(dict(zip(axes, at.T, strict=True)))

    if not isinstance(node, Call) or node.function not in ("and", "or", "not", *COMPARISONS):
        return np.not_equal(value(node, places), 0)
    if node.function not in COMPARISONS:
        parts = [
            meets(each, places, axes, reach, closed ^ (node.function == "not")) for each in node.arguments
        ]
        return ~parts[0] if node.function == "not" else getattr(np, f"logical_{node.function}")(*parts)
    difference = Call("-", node.arguments)
    gap = value(difference, places)
    margin = sum(np.abs(value(difference, places + reach * unit) - gap) for unit in np.eye(len(axes)))
    if node.function in ("==", "!="):
        return (np.abs(gap) <= margin) ^ (node.function == "!=")
    return (gap if node.function[0] == ">" else -gap) > (-margin if closed else margin)
