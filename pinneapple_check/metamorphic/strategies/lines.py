"""Scan lines, and close in on wherever they are rough: joints between branches, poles and narrow dips."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.strategies.draws import in_decades, mostly_inside
from pinneapple_check.metamorphic.strategies.state import Moves, SearchState

POINTS = 32
ORDER = 6
"""A difference of this order is next to nothing on a smooth curve, however steep."""
_SHARES = np.linspace(0, 1, POINTS), np.linspace(0, 1, POINTS + 1)


class Line(NamedTuple):
    start: Array
    end: Array
    log: Array
    depth: int = 0
    roughness: float = 0.0
    column: int = -1
    """Of the traces and residuals side by side; chosen after the first scan."""


def own_axis(probe: Probe) -> int | None:
    """The axis along which the claim takes steps, if lines can follow it."""
    space, name = probe.space, probe.claim.line
    axis = space.names.index(name) if name in space.names else None
    return None if axis is None or space.discrete[axis] or not space.values[axis] else axis


def points_on(probe: Probe, lines: list[Line]) -> Array:
    """By line, point and axis. For a claim about steps, each point's step ends at the next point."""
    start, end, log = (np.array([line[part] for line in lines])[:, None] for part in range(3))
    if (axis := own_axis(probe)) is None:
        return probe.space.between(start, end, _SHARES[0][:, None], log)
    low, high = start[..., axis], end[..., axis]
    geometric = log[..., axis] & (low * high > 0)
    places = np.where(geometric, low * (high / low) ** _SHARES[1], low + _SHARES[1] * (high - low))
    places = np.minimum(places, high)
    points = np.repeat(start, POINTS, axis=1)
    points[..., axis], points[..., -2], points[..., -1] = places[:, :-1], np.diff(places), 1.0
    return points


def scan_lines(state: SearchState) -> Moves:
    probe, fresh = state.probe, _fresh_lines(state)
    rows_a_trial = 1 if own_axis(probe) is not None else probe.claim.rows
    zooms: list[Line] = []
    credit = 0.0
    while state.space.values.any():
        credit += state.quota * probe.claim.rows / rows_a_trial / POINTS
        count, credit = int(credit), credit % 1
        # The deepest go on first, and a share of the scans is always new.
        zooms = sorted(zooms, key=lambda line: -line.depth)[: 2 * count + 2]
        kept = count - count // 3
        lines, zooms = zooms[:kept], zooms[kept:]
        lines += [next(fresh) for _ in range(count - len(lines))]
        if not lines:
            yield state.nothing
            continue
        points = points_on(probe, lines)
        trials = yield points.reshape(-1, len(state.space))
        zooms += _closer(state, lines, points, trials)
        if probe.claim.pursues_jumps:
            zooms += _pursued(state, lines, trials)


def _pursued(state: SearchState, lines: list[Line], trials: Trials) -> list[Line]:
    """A large change that zooming has not reduced, closed in on at once: that takes many small scans."""
    probe = state.probe
    changes = np.nan_to_num(np.abs(trials.residual) / probe.scales.of(trials.readings))
    changes = changes.reshape(len(lines), -1).max(axis=1) * [line.depth > 1 for line in lines]
    lines = [lines[changes.argmax()]._replace(roughness=0.0)] if changes.max() > probe.claim.tolerance else []
    while lines:
        points = points_on(probe, lines)
        trials = probe.evaluate(points[0])
        if (trials.value > probe.claim.tolerance).any():
            break
        lines = _closer(state, lines, points, trials)
    return lines


def _fresh_lines(state: SearchState) -> Iterator[Line]:
    space, random, axis, n = state.space, state.random, own_axis(state.probe), 64
    while True:
        start, end = (state.probe.region.pull(mostly_inside(space, random, n), 3) for _ in range(2))
        log = space.log ^ (space.wide & (random.random(start.shape) < np.where(space.low > 0, 0.5, 0.2)))
        # A line across an axis from end to end meets every threshold in it.
        across = space.values & (random.random(start.shape) < 0.5) & (state.probe.region.share > 0.9)
        if axis is not None:
            end, across = start.copy(), np.arange(len(space)) == axis
        far = in_decades(space, random, np.ones(start.shape))
        near = np.sign(far) * np.where(space.low * space.high > 0, space.small, 1e-6 * np.abs(far))
        ends = np.where(log, np.sort([near, far], axis=0), np.array([space.low, space.high])[:, None])
        if axis is None:
            ends = np.where(random.random(start.shape) < 0.5, ends, ends[::-1])
        start, end = np.where(across, ends[0], start), np.where(across, ends[1], end)
        end = np.where(space.values & ~space.discrete, end, start)
        # Lines that all began at the face would all sample the same places.
        trim = random.random((2, n, 1)) * (random.random((2, n, 1)) < 0.7) / POINTS
        yield from map(
            Line, space.between(start, end, trim[0], log), space.between(start, end, 1 - trim[1], log), log
        )


def _closer(state: SearchState, lines: list[Line], points: Array, trials: Trials) -> list[Line]:
    """The roughest stretch of each line, unless a closer look has shown it to be smooth."""
    deepest, each = state.probe.claim.zoom, np.arange(len(lines))
    depth, before, column = np.array([line[3:] for line in lines]).T
    traces, residuals = (
        values.T.reshape(-1, len(lines), POINTS) for values in (trials.trace, trials.residual)
    )
    # On a log scale a power law is straight, and a small output is as rough as a large one.
    positive = (traces > 0).all(axis=2, keepdims=True)
    curves = np.concatenate([np.where(positive, np.log(traces), traces), residuals])
    sizes = np.abs(np.concatenate([curves[: len(traces)], traces]))
    sizes[: len(traces)] += positive
    rough = np.abs(np.diff(curves, ORDER))
    rough[~(rough > 2.0**ORDER * state.probe.scales.precision * sizes[..., ORDER // 2 : -ORDER // 2])] = 0.0
    if state.probe.is_known:
        known = state.probe.is_known(trials.points).reshape(len(lines), POINTS)
        rough *= ~known[:, ORDER // 2 : -ORDER // 2]
    luck = state.random.random(rough.shape)
    column = np.where(depth > 0, column, (rough.any(axis=2) * luck[..., 0]).argmax(axis=0)).astype(int)
    curve, rough, luck = curves[column, each], rough[column, each], luck[column, each]
    # A power law is roughest at one end, which must not hide a peak further in.
    peaks = rough * luck**2
    peaks[:, 1:] *= rough[:, 1:] >= rough[:, :-1]
    peaks[:, :-1] *= rough[:, :-1] >= rough[:, 1:]
    peaks[::2, [0, -1]] *= 1e-12
    at = np.where(depth[:, None] > 0, rough, peaks).argmax(axis=1)
    roughness = rough[each, at]
    first = np.where(at == 0, 0, at + ORDER // 2 - 2)
    last = np.where(at == rough.shape[1] - 1, POINTS, at + ORDER // 2 + 2)

    changes = np.abs(curve[:, 1:] - curve[:, :-1])
    lone_jump = changes.max(axis=1) > 0.7 * changes.sum(axis=1)
    first = np.where(lone_jump, changes.argmax(axis=1), first)
    last = np.where(lone_jump, first + 1, last)
    # Each zoom divides the roughness of a kink by 8, and that of a smooth curve by far more.
    least = np.where(depth < 3, 0.01, np.where(depth < deepest, 0.3, 1.5))
    go_on = (roughness > least * before) & (depth < max(10, deepest))
    if not state.probe.claim.seeks_jumps:  # the stairs of a tree model hide nothing
        go_on &= (changes == 0).sum(axis=1) < POINTS // 2
    return [
        Line(
            points[i, first[i]],
            np.where(
                state.space.values,
                points[i, last[i]] if last[i] < POINTS else lines[i].end,
                points[i, first[i]],
            ),
            lines[i].log,
            lines[i].depth + 1,
            roughness[i],
            column[i],
        )
        for i in np.flatnonzero(go_on)
    ]
