"""Expressions of stored fields, coordinates and parameters, evaluated slab by slab."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.arrays import complete_rows
from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions import Call, Expression, Number
from pinneapple_check.expressions.conditions import margin, meets
from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.places import Spot, spot_at, when
from pinneapple_check.fields.result import Field, Frame

_TOTALS = ("mean", "sum", "max", "min")


def with_parameters(expression: Expression, parameters: Mapping[str, Expression]) -> Expression:
    """Parameters may use each other, and `a = "a"` names the stored field."""
    for _ in parameters:
        expression = expression.substitute(parameters)
        if not expression.names & parameters.keys() or sum(1 for _ in expression.walk()) > 10_000:
            break
    return expression


def host_of(expression: Expression, frame: Frame) -> Field | None:
    """A field on whose places the expression has its values."""
    fields = [frame.fields[name] for name in sorted(expression.names) if name in frame.fields]
    if len({(each.on, math.prod(each.shape) // each.components) for each in fields}) > 1:
        listed = ", ".join(f"{each.name} on {each.on}" for each in fields)
        raise DeclarationError(f"{expression} mixes values at different places ({listed}): use one kind")
    return max(fields, key=lambda each: each.components, default=None)


def slab_values(
    expression: Expression, frame: Frame, host: Field, rows: slice
) -> tuple[int, dict[str, NDArray[Any]]]:
    """The first place of a slab of `host`, and what the expression names, with a row for each place."""
    layer = math.prod(host.shape[1:]) // host.components if len(host.shape) > (host.components > 1) else 0
    first, stop = (rows.start * layer, rows.stop * layer) if layer else (0, 1)
    values, axes = {}, frame.geometry.axes
    for name in expression.names:
        if name in frame.fields:
            field = frame.fields[name]
            values[name] = (
                field.read(rows).astype(float).reshape(-1, *[field.components][: field.components > 1])
            )
        elif name in axes:
            values[name] = frame.geometry.coordinates(host.on, np.arange(first, stop))[:, axes.index(name)]
        elif name in AXES or (name == "t" and frame.time is not None):
            values[name] = np.full(stop - first, frame.time if name == "t" else 0.0)
        else:
            raise DeclarationError(f"unknown name '{name}'; {nearest(name, [*frame.fields, *axes])}")
    return first, values


def _slabs(
    expression: Expression, frame: Frame
) -> Iterator[tuple[int, dict[str, NDArray[Any]], NDArray[Any]]]:
    """With the places at which every named field has a finite value."""
    host = host_of(expression, frame) or next(iter(frame.fields.values()))
    for rows in host.slabs():
        first, values = slab_values(expression, frame, host, rows)
        yield first, values, complete_rows(values) if values else np.array([True])


def _with_totals(node: Expression, frame: Frame) -> Expression:
    """`max(T)` of a scalar field is taken over the frame. Of a vector, it is taken over the components."""
    if not isinstance(node, Call):
        return node
    node = Call(node.function, tuple(_with_totals(each, frame) for each in node.arguments))
    if node.function not in _TOTALS or len(node.arguments) > 1 or not node.names:
        return node
    totals = []
    for _, values, present in _slabs(node, frame):
        if np.ndim(found := node.arguments[0].evaluate(values)) > 1:
            return node
        found = found[present]
        totals.append((found.sum(), len(found), found.max(initial=-np.inf), found.min(initial=np.inf)))
    sums, counts, highs, lows = np.array(totals, float).T
    by_name = {
        "mean": sums.sum() / max(counts.sum(), 1),
        "sum": sums.sum(),
        "max": highs.max(),
        "min": lows.min(),
    }
    return Number(float(by_name[node.function]))


def breaches(condition: Expression, frame: Frame) -> tuple[int, int, Spot | None, dict[str, Any]]:
    """How many places break the condition, of how many; the worst of them, and its values."""
    condition = _with_totals(condition, frame)
    if not condition.names:
        if np.all(condition.evaluate({})):
            return 0, 1, None, {}
        return 1, 1, Spot(float(np.max(margin(condition, {})[0])), when(frame)), {}
    host = host_of(condition, frame) or next(iter(frame.fields.values()))
    count = total = 0
    worst: Spot | None = None
    shown: dict[str, Any] = {}
    for first, values, present in _slabs(condition, frame):
        broken = present & ~meets(condition, values, len(present))
        count, total = count + int(broken.sum()), total + int(present.sum())
        if broken.any():
            margins = margin(condition, values)[0].reshape(len(present), -1).max(axis=1)
            at = int(np.argmax(np.where(broken, np.nan_to_num(margins), -1.0)))
            if worst is None or margins[at] > worst.value:
                worst = spot_at(frame, host, first + at, float(margins[at]))
                shown = {name: values[name][at] for name in sorted(values) if name in frame.fields}
    return count, total, worst, shown
