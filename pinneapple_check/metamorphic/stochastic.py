"""Claims on a model with random answers. A guided search would climb the noise, so trials are repeated."""

from __future__ import annotations

import numpy as np

from pinneapple_check.callables.columns import Array, join, rows_of, take
from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.metamorphic import wording
from pinneapple_check.metamorphic.claims import TrialBatch
from pinneapple_check.metamorphic.fields import magnitude
from pinneapple_check.metamorphic.probe import Probe, rows_from
from pinneapple_check.metamorphic.strategies.draws import mostly_inside
from pinneapple_check.records import Check, number, verdict

FALSE_ALARMS = 1e-3
_REPEATS = (1, 4, 16, 32)
"""In each round, for the most suspect trials of the round before. Only the last round's draws are judged."""
_FINALISTS = 8
_COARSEST = 0.25
"""If the draws cannot show a violation of this share of the scale, nothing was judged."""


def examine_draws(probe: Probe) -> Check:
    """A t-test on each entry of each finalist, with Bonferroni's correction for their number."""
    claim, budget = probe.claim, probe.budget
    share = budget.rows // ((len(_REPEATS) + claim.needs_response) * claim.rows)
    points = probe.region.pull(mostly_inside(probe.space, probe.random, max(2, min(share, probe.batch))), 3)
    scales: list[float] = []
    for repeats, later in zip(_REPEATS, (*_REPEATS[1:], 0), strict=True):
        batch = _ask(probe, points, repeats)
        if not scales:
            _note_effects(probe, points, batch, share)
        comparisons = claim.compare(batch)
        once = rows_from(batch, slice(None, None, repeats))
        scales = scales or [
            float(np.nanstd(each.size)) or float(np.abs(each.size).max()) or 1.0 for each in comparisons
        ]
        violations, margins = [], []
        for each, scale in zip(comparisons, scales, strict=True):
            drawn = (each.found - each.expected).reshape(len(points), repeats, *each.found.shape[1:])
            mean, margin = drawn.mean(axis=1), np.zeros(drawn[:, 0].shape)
            if not later:
                margin = _margin(drawn, len(comparisons))
            sure = np.sign(mean) * np.maximum(np.abs(mean) - margin, 0)
            size = (
                magnitude(each.size).reshape(len(points), repeats).mean(axis=1) if claim.per_sample else scale
            )
            violations.append(claim.gauge(sure, once.drawn, np.zeros(len(points)))[0] / (claim.scale or size))
            margins.append(magnitude(margin) / (claim.scale or size))
        values = np.nan_to_num(violations, nan=-np.inf)
        if later:
            count = max(
                1,
                min(
                    share // later, probe.batch // later, len(points) if later < _REPEATS[-1] else _FINALISTS
                ),
            )
            points = points[np.argsort(-values.max(axis=0))[:count]]
    column, row = map(int, np.unravel_index(np.argmax(values), values.shape))
    value, resolution = float(values[column, row]), float(np.median(np.max(margins, axis=0)))
    what = f"{claim.name}: on the mean of the draws, {claim.measure(comparisons[column].name)}"
    rate = f"at a false-alarm rate of {FALSE_ALARMS:.1%}"
    evidence = {"false_alarms": FALSE_ALARMS, "resolution": resolution}
    if value > claim.tolerance:
        return verdict(
            False,
            f"{what} is {'false by ' * claim.exact}at least {number(value)} {rate}, "
            f"over the limit of {number(claim.tolerance)}",
            value=value,
            tolerance=claim.tolerance,
            evidence=evidence,
            counterexample=wording.counterexample(claim, rows_from(once, slice(row, row + 1))),
        )
    if not resolution <= max(_COARSEST, claim.tolerance):
        message = f"the noise of the mean hides a violation of {number(resolution)}: raise `draws`"
        raise CannotJudge(message, Reason.UNDER_RESOLVED)
    message = f"{what} shows no violation {rate}; the draws would show one of {number(resolution)}"
    return verdict(True, message, value=max(value, 0.0), tolerance=claim.tolerance, evidence=evidence)


def _margin(drawn: Array, tests: int) -> Array:
    """How far chance may take the mean over the second axis, at any entry in any of so many tests."""
    from scipy.special import stdtrit

    repeats = drawn.shape[1]
    quantile = -stdtrit(repeats - 1, FALSE_ALARMS / (2 * drawn[:, 0].size * tests))
    return np.asarray(quantile * drawn.std(axis=1, ddof=1) / np.sqrt(repeats))


def _note_effects(probe: Probe, points: Array, batch: TrialBatch, share: int) -> None:
    """Noise moves every output, so a response counts only if the largest ones come again."""
    (source, *others), first = batch.sides, batch.answers[0]
    names = probe.claim.judged(first)
    probe.moved = any(not np.array_equal(side[name], source[name]) for side in others for name in source)
    probe.varied = any(np.ptp(first[name], axis=0).any() for name in names)
    if not probe.varied:
        probe.survey()
    if not probe.claim.needs_response:
        return

    def moves(batch: TrialBatch, name: str) -> Array:
        return np.stack([each[name] - batch.answers[0][name] for each in batch.answers[1:]], axis=1)

    repeats = _REPEATS[-2]
    ranks = [np.argsort(-magnitude(moves(batch, name))) for name in names]
    largest = list(dict.fromkeys(np.ravel(ranks, order="F").tolist()))
    largest = largest[: max(1, min(share // repeats, _FINALISTS * len(names)))]
    again = _ask(probe, points[largest], repeats)
    for name in names:
        drawn = moves(again, name).reshape(len(largest), repeats, -1)
        if (np.abs(drawn.mean(axis=1)) > _margin(drawn, 1)).any():
            probe.responsive.add(name)


def _ask(probe: Probe, points: Array, repeats: int) -> TrialBatch:
    """In growing parts, so that a slow model is timed before it gets many rows."""
    claim, budget, parts, done = probe.claim, probe.budget, [], 0
    drawn = probe.space.columns(points.repeat(repeats, axis=0))
    while done < len(points) * repeats:
        part = take(drawn, slice(done, done + max(1, 3 * budget.spent // claim.rows)))
        count = rows_of(part)
        if not budget.afford(np.array([count * claim.rows])):
            raise CannotJudge(
                "the draws ran out of rows or time: raise budget or timeout", Reason.UNDER_RESOLVED
            )
        with budget.spending(count * claim.rows):
            parts.append(claim.ask(part, probe.region.sides(part)[0]))
        done += count
    sides, answers = (
        [join(each) for each in zip(*(part[at] for part in parts), strict=True)] for at in (1, 2)
    )
    return TrialBatch(join([part.drawn for part in parts]), sides, answers)
