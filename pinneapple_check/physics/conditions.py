"""How far fields are from their boundary and initial conditions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.numerics.interface import Array, Boundary, Calculus, Trace
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.terms import Variable, evaluate
from pinneapple_check.physics.findings import at, map_figure
from pinneapple_check.records import RESOLVED, Check, judge, not_run

Declared = Sequence[tuple[Variable, Expression]]
_TIE = 1.001
"""A value that was rounded by exactly half a place is no finding."""
MORE_DETAIL = "store it on a finer mesh or with more digits"
JUMP, ABRUPT = 0.05, 0.8
"""A declared value jumps where it changes by this share of the scale in half a cell, and this unevenly."""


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
            if np.array_equal((other := read(leaf)).places, trace.places):
                return other.values
            from scipy.spatial import KDTree

            # A gradient is known at fewer nodes of a face than a value is.
            apart, nearest = KDTree(other.places).query(trace.places)
            if (
                apart.max() > 1e-6 * np.ptp(calculus.bounds(), axis=0).max()
                and other.values.shape != trace.values.shape
            ):
                raise CannotJudge(f"{leaf.field} is stored at other places; store both on points or on cells")
            return other.values[nearest]
        if leaf.name.startswith("normal."):
            assert trace.normals is not None
            return trace.normals[:, calculus.axes.index(leaf.name[-1])]
        if leaf.name != "t":
            calculus.require_lengths()
            return trace.places[:, calculus.axes.index(leaf.name)]
        if "t" in trace.inputs:
            return trace.inputs["t"]
        if calculus.times[frame] is None:
            raise CannotJudge("a declared value depends on t, and there are no times; store them")
        return calculus.times[frame]

    wanted = np.multiply(evaluate(expression, value), 1.0)  # a comparison counts as 0 or 1
    if not np.isfinite(np.atleast_1d(wanted)).any(axis=-1).all():
        raise DeclarationError(f"{expression} is not a finite number there")
    return wanted


def on_boundary(
    calculus: Calculus,
    boundary: Boundary,
    declared: Declared,
    take: Callable[[Variable, Boundary, int], Trace],
) -> Iterator[TraceComparison]:
    for frame, face in product(calculus.batches(frames_with_conditions(calculus)), calculus.faces(boundary)):

        def read(variable: Variable, face: Boundary = face, frame: int = frame) -> Trace:
            return calculus.trace(variable, face, frame)

        for variable, expression in declared:
            if np.any(within := _within(calculus, face, trace := take(variable, face, frame))):
                wanted = np.where(within, value_at(expression, trace, calculus, frame, read), np.nan)
                yield TraceComparison(variable.name, trace, wanted, _time(calculus, frame))


def _time(calculus: Calculus, frame: Any) -> float | None:
    """A batch of frames has its times among the inputs of its trace."""
    return None if isinstance(frame, slice) else calculus.times[int(frame)]


def _within(calculus: Calculus, face: Boundary, trace: Trace) -> Array | bool:
    """Of a region's share of a flat face. A place on its very edge may hold its neighbour's condition."""
    if face.where is None or face.axis is None:
        return True
    return covers(face, trace.places, calculus.axes, calculus.bounds(), closed=False)


def through_boundary(
    calculus: Calculus, boundary: Boundary, name: str, along: dict[str, Variable]
) -> Iterator[TraceComparison]:
    """The normal component of a vector, whose components lie `along` the axes."""
    for frame, face in product(calculus.batches(frames_with_conditions(calculus)), calculus.faces(boundary)):
        traces = [calculus.trace(along[axis], face, frame) for axis in calculus.axes]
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
        wanted = np.where(_within(calculus, face, normal), 0.0, np.nan)
        yield TraceComparison(f"the normal component of {name}", normal, wanted, _time(calculus, frame))


def initial(key: str) -> tuple[str, int]:
    """The field of an entry of `ic`, and 1 where the entry is of its rate."""
    rate = re.fullmatch(r"\s*dt\s*\(\s*(.+?)\s*\)\s*", key)
    return (rate[1], 1) if rate else (key, 0)


def speed(calculus: Calculus, parts: Sequence[Variable], scale: float) -> float:
    """The greatest rate of a field, and at least that of crossing its `scale` in all of the time."""
    frames = range(0, max(len(calculus.times) - 3, 1), len(calculus.times) // 9 or 1)
    rates = (np.nanmax(np.abs(calculus.rate(each, frame).values)) for each in parts for frame in frames)
    return float(max(*rates, scale / np.ptp(np.array(calculus.times, float))))


def at_start(
    calculus: Calculus, declared: Declared, scale: float, of_rate: bool = False
) -> Iterator[TraceComparison]:
    """The first frame, less its outermost points, which may already hold the boundary's value."""
    low, high = calculus.bounds()
    for variable, expression in declared:
        trace = (calculus.rate if of_rate else calculus.sample)(variable, 0)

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
            f"dt({variable.name})" if of_rate else variable.name,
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
    resolved: float = RESOLVED,
) -> Check:
    """The largest difference over its scale, each place with its own uncertainty."""
    single = (_worst_frame(each, scale, tolerance, resolved) for each in comparisons)
    scored = (_worst_place(each, scale(each), tolerance, resolved) for each in single)
    if (worst := max(filter(None, scored), key=lambda each: each.rank, default=None)) is None:
        return not_run(f"{what} cannot be measured: no value is stored there")
    (name, trace, declared, time), index = worst.comparison, worst.place
    place = dict(zip(axes, trace.places[index].tolist(), strict=True))
    place |= {} if time is None else {"t": time}
    place |= {name: float(column[index]) for name, column in trace.inputs.items()}
    wanted = float(np.broadcast_to(declared, worst.difference.shape)[index])
    found = wanted + float(worst.difference[index])
    check = judge(
        what,
        worst.rank[1],
        tolerance,
        noise=worst.uncertainty,
        resolved=resolved,
        detail=f"{name} is {found + 0.0:.6g}, not {wanted + 0.0:.6g},{at(place)}".rstrip(","),
        remedy=MORE_DETAIL,
        evidence={
            "worst": place,
            "found": found,
            "declared": wanted,
            "scale": worst.scale,
            "allowed": worst.uncertainty,
        },
        location=trace.location,
    )
    if not check.is_finding:
        return check
    return replace(check, figure=map_figure(what, "found - declared", axes, trace.places, worst.difference))


class _Worst(NamedTuple):
    rank: tuple[int, float]
    """2 for a finding, 1 where too little is resolved, or 0; and then the measure."""
    comparison: TraceComparison
    difference: Array
    place: int
    scale: float
    uncertainty: float


def _worst_frame(
    comparison: TraceComparison, scale: Callable[[TraceComparison], float], tolerance: float, resolved: float
) -> TraceComparison:
    """Of a batch of frames."""
    name, trace, wanted, _ = comparison
    if trace.values.ndim < 2:
        return comparison
    # A scale goes by what is declared, which is seldom different in each frame.
    kinds, which = np.unique(np.nan_to_num(np.atleast_2d(wanted)), axis=0, return_inverse=True)
    scales = np.array([scale(comparison._replace(wanted=each)) for each in kinds])[which.ravel(), None]
    grades, _, sizes, _, _ = _graded(comparison, scales, tolerance, resolved)
    frame = np.lexsort((-sizes.max(axis=-1), -grades))[0]

    def own(values: Any) -> Any:
        return values[frame] if np.ndim(values) == 2 else values

    time = float(trace.inputs["t"][frame, 0])
    trace = trace._replace(
        values=own(trace.values),
        uncertainty=own(trace.uncertainty),
        others=list(map(own, trace.others)),
        inputs={},
    )
    return TraceComparison(name, trace, own(wanted), None if np.isnan(time) else time)


def _worst_place(
    comparison: TraceComparison, scale: float, tolerance: float, resolved: float
) -> _Worst | None:
    grade, difference, sizes, scales, unsure = _graded(comparison, scale, tolerance, resolved)
    if grade < 0:
        return None
    index = int(np.argmax(sizes))
    rank = int(grade), float(sizes[index])
    return _Worst(rank, comparison, difference, index, scales.item(), float(unsure[index]))


def _graded(comparison: TraceComparison, scale: Any, tolerance: float, resolved: float) -> tuple[Array, ...]:
    """Of each frame: its grade, or -1 with no value; the differences; the measures of the places that give
    the grade, and -1 elsewhere; the scale; and the uncertainties.

    A face is judged if half of it is resolved, since a corner or a jump never is.
    """
    trace = comparison.trace
    difference = trace.values - comparison.wanted
    declared = np.fmax.reduce(np.abs(np.atleast_1d(comparison.wanted)), axis=-1, keepdims=True)
    scale = np.where(scale, scale, np.where(declared, declared, 1.0))
    for other in (each - comparison.wanted for each in trace.others):
        fits = np.abs(other) < np.minimum(
            np.abs(difference), np.maximum(tolerance * scale, trace.uncertainty)
        )
        difference = np.where(fits, other, difference)
    usable = np.isfinite(difference)
    if trace.corner_nodes is not None:
        usable &= ~(trace.corner_nodes & (usable & ~trace.corner_nodes).any(axis=-1, keepdims=True))
    sizes = np.abs(difference) / scale
    unsure = np.broadcast_to(trace.uncertainty / scale * _TIE, usable.shape)
    sure = usable & ((sizes <= tolerance) | (unsure <= tolerance + resolved))
    found = usable & (sizes > np.maximum(tolerance, unsure))
    cases = [~usable.any(axis=-1), found.any(axis=-1), 2 * sure.sum(axis=-1) < usable.sum(axis=-1)]
    grade = np.select(cases, [-1, 2, 1], 0)
    among = np.where(grade[..., None] == 2, found, usable & (sure == (grade[..., None] == 0)))
    return grade, np.where(usable, difference, np.nan), np.where(among, sizes, -1.0), scale, unsure
