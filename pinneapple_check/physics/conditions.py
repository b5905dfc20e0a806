"""How far fields are from their boundary and initial conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.numerics.estimate.scales import median
from pinneapple_check.numerics.interface import Array, Boundary, Calculus, Trace
from pinneapple_check.numerics.terms import Equation, Variable, evaluate, materials
from pinneapple_check.physics.findings import at, map_figure
from pinneapple_check.records import Check, judge, not_run

Declared = Sequence[tuple[Variable, Expression]]
MOST_UNCERTAINTY = 0.5
"""Of the scale. Past it, an extrapolated value says nothing."""
MORE_DETAIL = "store it on a finer mesh or with more digits"
JUMP, ABRUPT = 0.05, 0.8
"""A declared value jumps where it changes by this share of the scale in half a cell, and this unevenly."""
FIRST_ORDER, INTERFACE = 0.5, 3.0
"""The error of an extrapolation over its length: with convection, and where a material changes nearby."""


class TraceComparison(NamedTuple):
    name: str
    trace: Trace
    wanted: Array | float
    time: float | None


def frames_with_conditions(calculus: Calculus) -> Sequence[int]:
    """The first frame of a series is left out: after a sudden change it contradicts its boundary."""
    return [frame for frame in calculus.selected if frame] or calculus.selected


def value_at(
    expression: Expression, trace: Trace, calculus: Calculus, frame: int, read: Callable[[Variable], Trace]
) -> Any:
    """A declared value at the places of a trace. `read` gives another field at the same places."""

    def value(leaf: Name) -> Any:
        if isinstance(leaf, Variable):
            if (other := read(leaf)).values.shape != trace.values.shape:
                raise CannotJudge(f"{leaf.field} is stored at other places; store both on points or on cells")
            return other.values
        if leaf.name != "t":
            calculus.require_lengths()
            return trace.places[:, calculus.axes.index(leaf.name)]
        if "t" in trace.inputs:
            return trace.inputs["t"]
        if calculus.times[frame] is None:
            raise CannotJudge("a declared value depends on t, and there are no times; store them")
        return calculus.times[frame]

    wanted = np.multiply(evaluate(expression, value), 1.0)  # a comparison counts as 0 or 1
    if not np.isfinite(wanted).any():
        raise DeclarationError(f"{expression} is not a finite number there")
    return wanted


def on_boundary(
    calculus: Calculus, boundary: Boundary, declared: Declared, take: Callable[[Variable, int], Trace]
) -> Iterator[TraceComparison]:
    for frame in frames_with_conditions(calculus):

        def read(variable: Variable, frame: int = frame) -> Trace:
            return calculus.trace(variable, boundary, frame)

        for variable, expression in declared:
            trace = take(variable, frame)
            wanted = value_at(expression, trace, calculus, frame, read)
            yield TraceComparison(variable.name, trace, wanted, calculus.times[frame])


def value_on(
    calculus: Calculus, boundary: Boundary, equation: Equation | None, variable: Variable, frame: int
) -> Trace:
    """A trace, allowed for what the variable's equation does to an extrapolation from cell centres."""
    trace = calculus.trace(variable, boundary, frame)
    if equation is None or not np.any(trace.extrapolation_step):
        return trace
    share: Any = FIRST_ORDER * any(term.kind == "convection" for term in equation.terms)
    for material in materials(equation):
        share = np.where(calculus.trace(material, boundary, frame).abrupt, INTERFACE, share)
    return trace._replace(uncertainty=trace.uncertainty + share * trace.extrapolation_step)


def through_boundary(
    calculus: Calculus, boundary: Boundary, name: str, along: dict[str, Variable]
) -> Iterator[TraceComparison]:
    """The normal component of a vector, whose components lie `along` the axes."""
    for frame in frames_with_conditions(calculus):
        traces = [calculus.trace(along[axis], boundary, frame) for axis in calculus.axes]
        if (normals := traces[0].normals) is None:
            raise CannotJudge(
                f"{boundary.name} has no normals; name a face or a patch, or declare a value",
                Reason.UNSUPPORTED,
            )
        parts = list(zip(traces, normals.T, strict=True))
        normal = traces[0]._replace(
            values=np.sum([trace.values * n for trace, n in parts], axis=0),
            uncertainty=np.sum([trace.uncertainty * np.abs(n) for trace, n in parts], axis=0),
        )
        yield TraceComparison(f"the normal component of {name}", normal, 0.0, calculus.times[frame])


def at_start(calculus: Calculus, declared: Declared, scale: float) -> Iterator[TraceComparison]:
    """The first frame, less its outermost points, which may already hold the boundary's value."""
    low, high = calculus.bounds()
    for variable, expression in declared:
        trace = calculus.sample(variable, 0)

        def wanted_at(places: Array, trace: Trace = trace, expression: Expression = expression) -> Any:
            moved = trace._replace(places=places)
            return value_at(expression, moved, calculus, 0, lambda other: calculus.sample(other, 0))

        wanted, uncertainty = wanted_at(trace.places), trace.uncertainty
        half_cell = (high - low) / len(trace.values) ** (1 / max(len(low), 1)) / 2
        for step in (*np.diag(half_cell), *-np.diag(half_cell)):
            half, whole = (wanted_at(np.clip(trace.places + share * step, low, high)) for share in (0.5, 1))
            change = np.nan_to_num(np.abs(whole - wanted))
            abrupt = np.abs(whole - 2 * half + wanted) > ABRUPT * change
            uncertainty = np.maximum(uncertainty, np.where(abrupt & (change > JUMP * scale), change, 0.0))
        corner_nodes = np.asarray(((trace.places <= low) | (trace.places >= high)).any(axis=1))
        yield TraceComparison(
            variable.name,
            trace._replace(uncertainty=uncertainty, corner_nodes=corner_nodes),
            wanted,
            calculus.times[0],
        )


def compared(
    what: str,
    comparisons: Iterable[TraceComparison],
    scale: Callable[[TraceComparison], float],
    tolerance: float,
    axes: Sequence[str],
    most_uncertainty: float = MOST_UNCERTAINTY,
    **details: Any,
) -> Check:
    """The largest difference that the slack does not explain, over its scale."""
    scored = (
        (_excess(each, size := scale(each) or float(np.max(np.abs(each.wanted))) or 1.0), size, each)
        for each in comparisons
    )
    excess, size, worst = max(scored, key=lambda item: np.fmax.reduce(item[0], initial=-np.inf))
    trace = worst.trace
    if not np.isfinite(excess).any():
        return not_run(f"{what} cannot be measured: no value is stored there", **details)
    index = int(np.nanargmax(excess))
    place = dict(zip(axes, trace.places[index].tolist(), strict=True))
    place |= {} if worst.time is None else {"t": worst.time}
    place |= {name: float(column[index]) for name, column in trace.inputs.items()}
    found, wanted = float(trace.values[index]), float(np.broadcast_to(worst.wanted, excess.shape)[index])
    uncertainty = median(np.broadcast_to(trace.uncertainty, excess.shape)[np.isfinite(excess)]) / size
    details["location"] = trace.location or details.get("location")
    check = judge(
        what,
        max(0.0, excess[index]),
        tolerance,
        detail=f"{worst.name} is {found + 0.0:.6g}, not {wanted + 0.0:.6g},{at(place)}".rstrip(","),
        evidence={"worst": place, "found": found, "declared": wanted, "scale": size, "allowed": uncertainty},
        **details,
    )
    if check.is_finding:
        difference = np.where(np.isfinite(excess), trace.values - worst.wanted, np.nan)
        return replace(check, figure=map_figure(what, "found - declared", axes, trace.places, difference))
    if uncertainty > most_uncertainty:
        reason = f"{what} cannot be measured: the field changes too fast there; {MORE_DETAIL}"
        return not_run(reason, Reason.UNDER_RESOLVED, **details)
    return check


def _excess(comparison: TraceComparison, scale: float) -> Array:
    trace = comparison.trace
    excess: Array = (np.abs(trace.values - comparison.wanted) - trace.uncertainty) / scale
    excess = np.where(np.isfinite(comparison.wanted), excess, np.nan)
    if trace.corner_nodes is None or not np.isfinite(excess[~trace.corner_nodes]).any():
        return excess
    return np.where(trace.corner_nodes, np.nan, excess)
