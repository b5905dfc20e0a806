"""How far a violation reaches: which inputs matter, over what ranges, and how often chance would meet it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.callables.categories import with_names
from pinneapple_check.callables.columns import Array, join
from pinneapple_check.metamorphic.claims import Counterexample
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.scales import GAP, RESIDUAL, TRACE
from pinneapple_check.metamorphic.space import rounded
from pinneapple_check.metamorphic.strategies.draws import uniform
from pinneapple_check.metamorphic.strategies.lines import Line, own_axis, points_on
from pinneapple_check.records import Curve, Figure, Mark, Points
from pinneapple_check.records.figure import MAX_POINTS
from pinneapple_check.streams import stream

SAMPLES = 1000
_ACROSS = np.linspace(0, 1, 13)
_NEARBY = 4.0 ** -np.arange(2, 14)
FAILURES_KEPT = 32


class AxisScan(NamedTuple):
    """The violation along one axis through the counterexample."""

    axis: int
    places: Array
    values: Array


class Extent(NamedTuple):
    ranges: dict[str, tuple[float, float]]
    """For each input that matters, narrowest first: where the claim breaks while the rest stay."""
    free: list[str]
    """The inputs that may take any value."""
    figure: Figure | None


def find_extent(probe: Probe, counterexample: Counterexample) -> Extent | None:
    """`None` if the rows ran out first."""
    space, point, tolerance = probe.space, counterexample.point, probe.claim.tolerance
    if not len(axes := np.flatnonzero(space.values).tolist()) or not probe.claim.has_extent:
        return None
    log = space.log | (space.wide & (space.low > 0))
    across = space.between(space.low, space.high, _ACROSS[:, None], log[None])
    scans = _scan(
        probe, point, [AxisScan(axis, point[[axis]], np.array([np.inf])) for axis in axes], across.T[axes]
    )
    bounded = [scan for scan in scans if (scan.values <= tolerance).any()]
    free = [scan.axis for scan in scans if not (scan.values <= tolerance).any()]
    nearby = space.move(
        point, np.concatenate([_NEARBY, -_NEARBY])[:, None] * space.values, log & (point != 0)
    )
    bounded = _scan(probe, point, bounded, [nearby[:, scan.axis] for scan in bounded])
    for _ in range(2):
        brackets = [_edges(scan, point, tolerance) for scan in bounded]
        finer = [np.linspace(each[::2], each[1::2], 8)[1:-1].ravel() for each in brackets]
        bounded = _scan(probe, point, bounded, finer)
    together = np.where(np.isin(np.arange(len(space)), free), uniform(space, probe.random, 32), point)
    if free and np.mean(probe.evaluate(together).value <= tolerance) > 0.1:
        free = []
    if probe.budget.exhausted:
        return None
    ranges = {scan.axis: _edges(scan, point, tolerance)[1:3] for scan in bounded}
    if (own := own_axis(probe)) in ranges:  # from the start of the first step to the end of the last
        ends = np.array([side[space.names[own]][0] for side in counterexample.batch.sides])
        ranges[own] = np.clip(ranges[own] + ends - point[own], space.low[own], space.high[own])
    order = sorted(ranges, key=lambda axis: np.ptp(ranges[axis]) / space.span[axis])
    narrowest = next((scan for scan in bounded if scan.axis == order[0]), scans[0])
    return Extent(
        {space.names[axis]: _short(*ranges[axis]) for axis in order},
        [space.names[axis] for axis in free],
        _violation_figure(probe, counterexample, narrowest)
        if own is None
        else output_figure(probe, counterexample, own, ranges),
    )


def uniform_trials(probe: Probe) -> Trials:
    """The same points whatever the search did before, so that two runs can be compared."""
    random = stream(probe.seed, "share", probe.claim.name)
    trials = probe.evaluate(uniform(probe.space, random, min(SAMPLES, 16 * probe.region.batch)))
    return trials.take(~np.isnan(trials.value))


def varied_failures(probe: Probe) -> dict[str, list[Any]]:
    """Inputs that are numbers, from every side of failing trials that lie as far apart as they can."""
    claim, space = probe.claim, probe.space
    if not probe.failed or any(each.shape for each in claim.domain.inputs.values()):
        return {}
    points = np.concatenate(
        [each.points[probe.scales.violation(each.readings) > claim.tolerance] for each in probe.failed]
    )
    if not len(points):
        return {}
    places = np.where(space.log, np.log(np.abs(points) + 1e-300), points)[:, : len(claim.domain.inputs)]
    places = places / np.where(np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1.0)
    chosen: list[int] = []
    distance = np.full(len(points), np.inf)
    while len(chosen) < FAILURES_KEPT and distance.max() > 1e-6:
        chosen.append(int(np.argmax(distance)))
        distance = np.minimum(distance, np.square(places - places[chosen[-1]]).sum(axis=1))
    sides = join(probe.region.sides(space.columns(points[chosen]))[0][:2])
    return {name: column.tolist() for name, column in with_names(sides, claim.domain.categories).items()}


def sizes(probe: Probe, sampled: Trials, counterexamples: Sequence[Counterexample]) -> dict[str, float]:
    """For a baseline: the share of `sampled` that breaks, and each comparison's largest gap in its own unit.

    The violation itself would not do, as its scale is the faulty model's.
    """
    claim, values = probe.claim, probe.scales.violation(sampled.readings)
    judged = max(int((~np.isnan(values)).sum()), 1)
    found = {
        "share": (values > claim.tolerance).sum() / judged,
        "not finite": np.isinf(values).sum() / judged,
    }
    readings = np.concatenate([sampled.readings, *(each.readings for each in counterexamples)], axis=1)
    gaps = np.where(probe.scales.by_comparison(readings) > claim.tolerance, readings[GAP], 0.0)
    gaps[~np.isfinite(gaps)] = 0.0
    for column, each in enumerate(claim.compare(counterexamples[0].batch)):
        # The two sides of a transform can swap, and a field differs both ways at once.
        has_sides = not (claim.exact or claim.transforms) and each.found.ndim == 1
        above = readings[RESIDUAL, :, column] > 0
        sides = {" above": above, " below": ~above} if has_sides else {"": True}
        found |= {each.name + side: (gaps[:, column] * rows).max() for side, rows in sides.items()}
    return {name: float(size) for name, size in found.items() if size}


def _scan(
    probe: Probe, point: Array, scans: list[AxisScan], places: Sequence[Array] | Array
) -> list[AxisScan]:
    """Each scan with further places."""
    if not scans:
        return []
    points = np.tile(point, (len(scans), len(places[0]), 1))
    for line, scan, more in zip(points, scans, places, strict=True):
        line[:, scan.axis] = more
    points = probe.space.fit(points, point)
    values = probe.evaluate(points.reshape(-1, len(point))).value.reshape(len(scans), -1)
    return [
        AxisScan(axis, np.append(known, line[~np.isnan(new), axis]), np.append(old, new[~np.isnan(new)]))
        for (axis, known, old), line, new in zip(scans, points, values, strict=True)
    ]


def _edges(scan: AxisScan, point: Array, tolerance: float) -> Array:
    """Around the point: the last place that holds, the first and last that break, and the next that holds."""
    here, holds = point[scan.axis], scan.places[scan.values <= tolerance]
    below, above = holds[holds < here].max(initial=-np.inf), holds[holds > here].min(initial=np.inf)
    inside = scan.places[(scan.places > below) & (scan.places < above)]
    edges = np.array([below, inside.min(), inside.max(), above])
    return np.where(np.isfinite(edges), edges, edges[[1, 1, 2, 2]])


def _short(low: float, high: float) -> tuple[float, float]:
    """With the fewest digits that move neither end by much of the width."""
    ends = np.array([low, high])
    allowed = 0.05 * np.minimum(high - low, np.abs(ends))
    digits = next((n for n in range(2, 13) if (np.abs(rounded(ends, n) - ends) <= allowed).all()), 13)
    low, high = rounded(ends, digits).tolist()
    return low, high


def _numbers(values: Array) -> list[float]:
    """Four digits of the span, which a zoomed curve needs more of the value to show."""
    finite = values[np.isfinite(values)]
    span = np.ptp(finite) if len(finite) else 0.0
    extra = np.log10(np.abs(finite).max() / span) if span else 0.0
    return list(rounded(values, 4 + int(np.clip(extra, 0, 12))).tolist())


def _axis_label(probe: Probe, axis: int) -> str:
    name, given, _ = probe.space.axes[axis]
    key = ", ".join(f"{code} {category}" for code, category in enumerate(given.categories))
    return f"{name} ({key})" if key else name


def _violation_figure(probe: Probe, counterexample: Counterexample, scan: AxisScan) -> Figure | None:
    name, value = probe.space.names[scan.axis], probe.value(counterexample)
    order = np.argsort(scan.places)
    order = order[np.isfinite(scan.values[order])]
    if len(order) < 2 or not np.isfinite(value):
        return None
    places = _numbers(scan.places[order])
    return Figure(
        f"{probe.claim.name}: along {name}, through the counterexample",
        _axis_label(probe, scan.axis),
        "violation",
        [
            Curve("violation", places, _numbers(scan.values[order])),
            Curve("limit", [places[0], places[-1]], [probe.claim.tolerance] * 2, "dashed"),
        ],
        marks=[Mark("counterexample", float(counterexample.point[scan.axis]), value)],
        log_x=bool(probe.space.log[scan.axis]),
    )


def field_figure(probe: Probe, counterexample: Counterexample) -> Figure | None:
    """Where in a field of one or two axes the claim breaks."""
    if not np.isfinite(probe.value(counterexample)):
        return None
    column = int(np.nanargmax(probe.scales.by_comparison(counterexample.readings)[0]))
    name, found, expected, *_ = probe.claim.compare(counterexample.batch)[column]
    difference, title = (found - expected)[0], f"{probe.claim.name}: {name}, found less expected"
    if difference.ndim not in (1, 2) or not np.isfinite(difference).all():
        return None
    stride = math.ceil(max(difference.shape) / int(MAX_POINTS ** (1 / difference.ndim)))
    kept = difference[(slice(None, None, stride),) * difference.ndim]
    indices = (stride * np.indices(kept.shape).reshape(kept.ndim, -1)).tolist()
    if kept.ndim == 1:
        return Figure(title, "index", name, [Curve(name, indices[0], _numbers(kept))])
    return Figure(
        title, "axis 0", "axis 1", points=Points(name, indices[0], indices[1], _numbers(kept.ravel()))
    )


def output_figure(
    probe: Probe, counterexample: Counterexample, axis: int, ranges: dict[int, Array]
) -> Figure | None:
    """The output along the input, over a few times the stretch on which the claim breaks."""
    space, name = probe.space, probe.space.names[axis]
    low, high = ranges.get(axis, (space.low[axis], space.high[axis]))
    reach = max(2 * (high - low), 1e-3 * (space.span[axis] if probe.claim.pursues_jumps else 0))
    ends = np.tile(counterexample.point, (4, 1))
    ends[:, axis] = np.clip([low - reach, low, high, high + reach], space.low[axis], space.high[axis])
    lines = [Line(start, end, space.log) for start, end in pairwise(ends) if end[axis] > start[axis]]
    if not lines:
        return None
    trials = probe.evaluate(points_on(probe, lines).reshape(-1, len(space)))
    column = int(np.nanargmax(probe.scales.by_comparison(counterexample.readings)[0]))
    output, shown = probe.names[column], np.isfinite(trials.readings[TRACE, :, column])
    marks = [
        Mark(label, float(side[name][0]), float(np.mean(answer[output])))
        for label, side, answer in zip(("sample", "follow-up"), *counterexample.batch[1:], strict=True)
    ]
    if shown.sum() < 2 or not np.isfinite([mark.y for mark in marks]).all():
        return None
    curve = Curve(output, _numbers(trials.points[shown, axis]), _numbers(trials.trace[shown, column]))
    return Figure(
        f"{probe.claim.name}: {output} along {name}", _axis_label(probe, axis), output, [curve], marks=marks
    )
