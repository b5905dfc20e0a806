"""Scan lines, and close in on wherever they are rough: joints between branches, poles and narrow dips."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.strategies.draws import in_decades, mostly_inside
from pinneapple_check.metamorphic.strategies.hunt import Hunt, Moves

POINTS = 32
ORDER = 6
"""A difference of this order is next to nothing on a smooth curve, however steep."""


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
    axis = own_axis(probe)
    points = probe.space.between(start, end, np.linspace(0, 1, POINTS + (axis is not None))[:, None], log)
    if axis is None:
        return points
    steps, points = np.diff(points[..., axis]), points[:, :-1]
    points[..., -2], points[..., -1] = steps, 1.0
    return points


def scan_lines(hunt: Hunt) -> Moves:
    probe, fresh = hunt.probe, _fresh_lines(hunt)
    rows_a_trial = 1 if own_axis(probe) is not None else probe.claim.rows
    zooms: list[Line] = []
    credit = 0.0
    while hunt.space.values.any():
        credit += hunt.quota * probe.claim.rows / rows_a_trial / POINTS
        count, credit = int(credit), credit % 1
        # The deepest go on first, and a share of the scans is always new.
        zooms = sorted(zooms, key=lambda line: -line.depth)[: 2 * count + 2]
        kept = count - count // 3
        lines, zooms = zooms[:kept], zooms[kept:]
        lines += [next(fresh) for _ in range(count - len(lines))]
        if not lines:
            yield hunt.nothing
            continue
        points = points_on(probe, lines)
        trials = yield points.reshape(-1, len(hunt.space))
        zooms += _closer(hunt, lines, points, trials)


def _fresh_lines(hunt: Hunt) -> Iterator[Line]:
    space, random, axis, n = hunt.space, hunt.random, own_axis(hunt.probe), 64
    while True:
        start, end = (hunt.probe.region.pull(mostly_inside(space, random, n), 3) for _ in range(2))
        log = space.log ^ (space.wide & (random.random(start.shape) < np.where(space.low > 0, 0.5, 0.2)))
        # A line across an axis from end to end meets every threshold in it.
        across = space.values & (random.random(start.shape) < 0.5) & (hunt.probe.region.share > 0.9)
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


def _closer(hunt: Hunt, lines: list[Line], points: Array, trials: Trials) -> Iterator[Line]:
    """The roughest stretch of each line, unless a closer look has shown it to be smooth."""
    curves = np.concatenate([trials.trace, trials.residual], axis=1).reshape(len(lines), POINTS, -1)
    noise = 2.0**ORDER * hunt.probe.scales.precision * np.tile(np.abs(trials.trace), 2).reshape(curves.shape)
    rough = np.abs(np.diff(curves, ORDER, axis=1))
    rough = np.where(rough > noise[:, ORDER // 2 : -ORDER // 2], rough, 0.0)
    # A power law is roughest at one end, which must not hide a peak further in.
    padded = np.concatenate([rough[:, :1], rough, rough[:, -1:]], axis=1)
    peaks = np.where((rough >= padded[:, :-2]) & (rough >= padded[:, 2:]), rough, 0.0)
    peaks[:, [0, -1]] *= 1e-12 ** hunt.random.integers(2, size=(len(lines), 1, 1))
    luck = hunt.random.random(rough.shape)
    seen = rough.any(axis=1) * luck[:, 0]
    # A stair with flat treads hides nothing, unless the jump itself is the fault.
    stairs = ((np.diff(curves, axis=1) == 0).sum(axis=1) > POINTS // 2) & (hunt.probe.claim.zoom < 5)
    for index, line in enumerate(lines):
        column = line.column if line.depth else int(seen[index].argmax())
        at = int((rough[index, :, column] if line.depth else (peaks * luck**2)[index, :, column]).argmax())
        roughness = rough[index, at, column]
        # Each zoom divides the roughness of a kink by 8, and that of a smooth curve by far more.
        least = 0.01 if line.depth < 3 else 0.3 if line.depth < hunt.probe.claim.zoom else 1.5
        if roughness <= least * line.roughness or line.depth >= max(10, hunt.probe.claim.zoom):
            continue
        if stairs[index, column]:
            continue
        centre, last = at + ORDER // 2, POINTS - 1 - ORDER
        start = points[index, 0 if at == 0 else centre - 2]
        end = line.end if at == last else points[index, centre + 2]
        end = np.where(hunt.space.values, end, start)
        yield Line(start, end, line.log, line.depth + 1, roughness, column)
