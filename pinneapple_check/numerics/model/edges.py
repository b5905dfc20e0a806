"""The edge that a model's `where` draws inside its box."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from pinneapple_check.callables.columns import Columns, rows_of
from pinneapple_check.expressions import Call, Expression, Name, Number
from pinneapple_check.metamorphic.domain import Domain
from pinneapple_check.numerics.interface import Array

_STRIDES, _BISECTIONS = 256, 44
_NUDGE = 1e-7
"""Of each range: the step for the slopes of a condition."""
_NEAR = 2e-3
"""Of each range: how far the rounded points of a table may miss the boundary."""


def last_inside(domain: Domain, points: Columns, axis: str, end: float) -> Array:
    """How far each point can move along an axis, towards `end`, before `where` stops holding."""
    inside, outside = points[axis], np.full(rows_of(points), end)
    if not domain.conditions:
        return outside
    for share in np.linspace(0, 1, _STRIDES + 1)[1:]:
        ahead = np.where(outside == end, (1 - share) * points[axis] + share * end, outside)
        met = domain.meets_where({**points, axis: ahead})
        inside, outside = np.where(met, ahead, inside), np.where(met, outside, ahead)
    return crossing(domain, {**points, axis: inside}, axis, outside)


def crossing(domain: Domain, points: Columns, axis: str, outside: Array) -> Array:
    """The position just inside the edge, between each point and one `outside` along an axis."""
    inside = points[axis]
    for _ in range(_BISECTIONS):
        met = domain.meets_where({**points, axis: (middle := (inside + outside) / 2)})
        inside, outside = np.where(met, middle, inside), np.where(met, outside, middle)
    return inside


@np.errstate(all="ignore")
def outward(domain: Domain, points: Columns, axes: tuple[str, ...]) -> Array:
    """The unit normals of the nearest boundary, `(points, axes)`. They are NaN away from it."""
    ranges = np.array([domain.inputs[axis].high - domain.inputs[axis].low for axis in axes])

    def level(node: Expression) -> Array:
        """The distance inside, and its slopes, in shares of the ranges."""
        if not isinstance(node, Call) or node.function not in ("and", "or", "not", "<", "<=", ">", ">="):
            holds = np.broadcast_to(value(node, points), rows_of(points))
            return np.vstack([np.where(holds, np.inf, -np.inf), np.full((len(axes), len(holds)), np.nan)])
        if node.function == "not":
            return -level(node.arguments[0])
        if node.function in ("and", "or"):
            a, b = map(level, node.arguments)
            return np.where((a[0] < b[0]) == (node.function == "and"), a, b)
        gap = Call("-", node.arguments[:: 1 if node.function[0] == ">" else -1])
        slopes = [
            (value(gap, {**points, a: points[a] + h}) - value(gap, {**points, a: points[a] - h}))
            / (2 * _NUDGE)
            for a, h in zip(axes, _NUDGE * ranges, strict=True)
        ]
        found = np.array([np.broadcast_to(each, rows_of(points)) for each in (value(gap, points), *slopes)])
        return np.asarray(found / np.linalg.norm(found[1:], axis=0))

    def value(node: Expression, at: Columns) -> Any:
        return node.evaluate({**domain.constants, **at})

    faces = [
        Call(sign, (Name(axis), Number(end)))
        for axis in axes
        for sign, end in ((">", domain.inputs[axis].low), ("<", domain.inputs[axis].high))
    ]
    found = level(reduce(lambda a, b: Call("and", (a, b)), (*domain.conditions, *faces)))
    normals = np.where(np.abs(found[0]) < _NEAR, -found[1:], np.nan).T / ranges
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))
