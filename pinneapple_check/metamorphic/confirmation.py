"""A sharp search finds round-off as readily as faults, so each candidate has to be confirmed."""

from __future__ import annotations

import math
from typing import Protocol, runtime_checkable

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.metamorphic.claims import Counterexample
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.scales import GAP, REACH, RESIDUAL, SURE, TRACE
from pinneapple_check.records import number

LOUDEST = 2.0**-16
"""No more than this share of the outputs, 128 steps of float32, is ever put down to round-off."""
_UNORDERED_SUM = 64
"""Times the precision: how far two calls may differ because threads add in another order."""
_CANDIDATES = 8
_SINGLE_STEPS, _DOUBLE_STEPS = 2.0**-19, 2.0**-47
"""A few steps of each number type."""


@runtime_checkable
class LooksCloser(Protocol):
    """A claim with a test of its own for its candidates."""

    def disowns(self, probe: Probe, point: Array) -> bool:
        """Whether an apparent violation is none."""


def confirm(probe: Probe, trials: Trials) -> Counterexample | None:
    """The worst of the trials that is a true violation."""
    claim, open_rows = probe.claim, np.flatnonzero(trials.value > probe.claim.tolerance)
    for _ in range(_CANDIDATES):
        values = probe.scales.violation(trials.readings[:, open_rows])
        if not (values > claim.tolerance).any():
            break
        row = open_rows[np.argmax(values)]
        open_rows = open_rows[open_rows != row]
        point, readings = trials.points[row], trials.readings[:, row : row + 1]
        in_batch = probe.candidates.get(point.tobytes())
        if not readings[SURE].any() and _is_excused(probe, trials, row):
            continue
        alone, again = probe.run_alone(point), probe.run_alone(point)
        if alone is not None and again is not None:
            require_repeatable(probe, alone.readings, again.readings)
        if alone is not None and probe.value(alone) > claim.tolerance:
            return alone
        batch_noise = (np.abs(readings[GAP]) <= LOUDEST * readings[REACH]).all() and not readings[SURE].any()
        if in_batch is not None and (alone is None or not batch_noise):
            return in_batch._replace(readings=readings, alone=alone is None)
    return None


def _is_excused(probe: Probe, trials: Trials, row: int) -> bool:
    claim, scales = probe.claim, probe.scales
    point, readings = trials.points[row], trials.readings[:, row : row + 1]
    faint = readings[GAP] <= LOUDEST * readings[REACH]
    for _ in range(3):  # rounding may happen to be quiet along the first lines
        if not (faint & (scales.by_comparison(readings) > claim.tolerance)).any():
            break
        _measure_noise(probe, point, readings)
        if probe.budget.exhausted:  # what could not be measured may be noise, and may be a fault
            loud = readings[GAP] > _UNORDERED_SUM * scales.round_off(readings)
            probe.unsettled |= bool((faint & loud & (scales.by_comparison(readings) > claim.tolerance)).any())
            scales.noise = np.where(faint[0], LOUDEST, scales.noise)
    if scales.violation(readings)[0] <= claim.tolerance:
        return True
    disowned = isinstance(claim, LooksCloser) and claim.disowns(probe, point)
    if disowned or (claim.rounds_apart and _on_a_joint(probe, point, readings)):
        probe.disowned = True
        return True
    # With no rows left to look closer, go by the candidates before it and by how far a scan had zoomed.
    beside = trials.points[max(row - 1, 0) : row + 2]
    zoomed = (np.abs(beside - point) <= _SINGLE_STEPS * np.abs(point)).all(axis=1) & (beside != point).any(
        axis=1
    )
    return probe.budget.exhausted and (probe.disowned or (claim.rounds_apart and bool(zoomed.any())))


def require_repeatable(probe: Probe, first: Array, second: Array) -> None:
    """Refuse to judge a model whose answers to one input differ by a good part of the tolerance."""
    if probe.claim.exact:  # one bad answer is enough, however it came about
        return
    change = np.maximum(*np.abs(first - second)[[TRACE, RESIDUAL]])
    round_off = _UNORDERED_SUM * probe.scales.precision * first[REACH]
    relative = np.where(change > round_off, change / probe.scales.of(first), 0.0)
    if (worst := float(np.fmax.reduce(relative, axis=None))) > max(probe.claim.tolerance / 4, 1e-12):
        raise CannotJudge(
            f"the model is stochastic: two calls on the same input differ by {number(worst)}; "
            "switch dropout off, or declare `stochastic`",
            Reason.UNSUPPORTED,
        )


def _measure_noise(probe: Probe, point: Array, readings: Array) -> None:
    """Sixth differences along short lines remove the trend and leave the noise (Moré and Wild, 2011)."""
    space, anchors = probe.space, probe.region.anchors
    ends = anchors[probe.random.integers(len(anchors), size=5)]
    away, starts = (ends - point) * space.values, np.tile(point, (5, 1))
    # Two lines are short beside the point's own values, so that a low decade does not look rough.
    own = np.where(point == 0, np.inf, np.abs(point))
    away[1:3] = np.clip(away[1:3], -own, own)
    # Two lie half-way to an ordinary sample, since rounding may leave the output flat around the point.
    starts[3:] += away[3:] / 2
    steps = np.array([1e-7, 1e-5, 1e-3, 1e-4, 2e-3])[:, None, None] * np.arange(1, 19)[:, None]
    lines = probe.evaluate((starts[:, None] + steps * away[:, None]).reshape(-1, len(space)))
    # A jump next to the point spoils one half of a line, and noise fills both.
    differences = np.diff(lines.readings[[TRACE, RESIDUAL]].reshape(10, 2, 9, -1), 6, axis=2)
    deviation = np.fmax.reduce(
        np.sqrt(np.mean(differences**2, axis=2) / math.comb(12, 6)).min(axis=1), axis=0
    )
    measured = np.nan_to_num(10 * deviation / readings[REACH, 0], posinf=0.0)
    probe.scales.noise = np.maximum(probe.scales.noise, np.minimum(measured, LOUDEST))


def _on_a_joint(probe: Probe, point: Array, readings: Array) -> bool:
    """Whether round-off alone put the two sides on different branches of the model.

    Next to such a point the claim holds again, with the value of one branch or the other. Next to a
    faulty special value it holds too, but always with the sound value.
    """
    space = probe.space
    free = space.values & ~space.discrete & (point > space.low) & (point < space.high)
    # A model may branch on a float32 number and still answer in float64.
    shifts = (
        np.repeat([_DOUBLE_STEPS, _SINGLE_STEPS], 4)[:, None]
        * probe.random.normal(size=(8, len(space)))
        * free
    )
    near = probe.evaluate(space.fit(point * (1 + np.concatenate([shifts, -shifts])), point))
    column = int(np.nanargmax(probe.scales.by_comparison(readings)[0]))
    traces = near.trace[near.value <= probe.claim.tolerance, column]
    found, difference = readings[TRACE, 0, column], readings[RESIDUAL, 0, column]
    return all(
        (np.abs(traces - value) < 0.01 * abs(difference)).any() for value in (found, found - difference)
    )
