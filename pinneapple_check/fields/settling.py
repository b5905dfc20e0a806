"""Whether residuals, monitors and fields have stopped changing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.history import Series, swings, window_mean
from pinneapple_check.fields.result import Result
from pinneapple_check.records import Status

MOVING = 1.25
"""A residual that changes by less than this factor from one part of the run to the next has stalled."""
TOO_FEW = 50
"""Steps, to tell a stall or a rise from what many runs start with."""
SMALL = 0.1
"""A monitor under this share of the largest of its group, such as a side force, is measured by that share."""


class Trend(NamedTuple):
    series: Series
    level: float
    """At the last step."""
    late: float
    """The median over the last tenth."""
    course: str
    """"falling", "rising", "stalled" or, after too few steps to tell, "unsettled"."""

    def grade(self, limit: float, met: bool) -> tuple[Status, float]:
        """The status, and the limit that decides it."""
        goal = self.series.goal
        if met:
            allowed = 10 * limit
        elif goal and (goal > limit or self.course != "stalled"):
            allowed = min(max(goal, limit / 10), 10 * limit)
        else:
            allowed = limit
        if self.level <= allowed:
            return Status.PASS, allowed
        return Status.WARN if self.course == "stalled" and self.late < 0.1 else Status.FAIL, allowed


def trends(residuals: Sequence[Series]) -> list[Trend]:
    """Of those that were still solved for at the end."""
    end = max((each.steps[-1] for each in residuals if len(each.steps)), default=0.0)
    return [_trend(each) for each in residuals if len(each.steps) and each.steps[-1] >= end - 0.1 * abs(end)]


def _is_short(series: Series) -> bool:
    return bool(max(len(series.steps), series.steps[-1]) < TOO_FEW)


def _trend(series: Series) -> Trend:
    series = series._replace(values=np.nan_to_num(series.values, nan=1e300).clip(0, 1e300))

    def median(start: float, stop: float) -> float:
        values = series.between(start, stop).values
        return float(np.median(values if len(values) else series.values[:1]))

    level, late = float(series.values[-1]), median(0.9, 1)
    # A stalled residual wanders, so a trend must show over the tenths and over the quarters alike.
    pairs = ((median(0.8, 0.9), late), (median(0.5, 0.75), median(0.75, 1)))
    if _is_short(series):
        return Trend(series, level, late, "unsettled")
    if all(after > MOVING * before for before, after in pairs):
        return Trend(series, level, late, "rising")
    is_falling = pairs[1][0] > MOVING * pairs[1][1] and pairs[0][0] > pairs[0][1]
    return Trend(series, level, late, "falling" if is_falling else "stalled")


class Drift(NamedTuple):
    series: Series
    share: float
    before: float
    after: float


def drifts(monitors: Sequence[Series], met: bool) -> Iterator[Drift]:
    """A run that `met` its criterion stops as soon as it has converged, so only its very end counts."""
    means = [(each, pair) for each in monitors if (pair := _last_means(each, 0.05 if met else 0.1))]
    largest: dict[str, float] = {}
    for each, (_, after) in means:
        largest[each.group] = max(largest.get(each.group, 0.0), abs(after))
    for each, (before, after) in means:
        change, scale = abs(after - before), max(abs(after), SMALL * largest[each.group])
        if not met and _is_short(each):  # its windows are too narrow to average a swing away
            change = float(np.ptp(each.between(0.8, 1).values))
        if scale < 10 * change:  # it may be on its way to zero, as a net flux is
            scale = max(scale, float(np.quantile(abs(each.values), 0.75)))
        yield Drift(each, change / scale if change else 0.0, before, after)


def _last_means(series: Series, part: float) -> tuple[float, float] | None:
    """Over the last two parts of the run or, where it oscillates, quarters, if each holds a value."""
    half = series.between(0.5, 1)
    if not np.isfinite(series.values).all() or abs(series.values).max(initial=0) > 1e150:
        return None
    is_ringing_down = (
        np.ptp(series.between(0.75, 1).values) < np.ptp(half.values) / 3 if len(half.steps) else False
    )
    edge = 0.25 if swings(half.values) and not is_ringing_down else part
    parts = series.between(1 - 2 * edge, 1 - edge), series.between(1 - edge, 1)
    if not all(len(each.steps) for each in parts):
        return None
    before, after = (window_mean(each.steps, each.values) for each in parts)
    return before, after


def last_change(result: Result) -> Drift | None:
    """The RMS change of a solved field over its RMS variation, scaled to a tenth of the run."""
    index = result.selected[-1]
    if not index or not (first := result.times[index - 1]) or not (last := result.times[index]):
        return None
    before, now, found = result.frames[index - 1], result.frames[index], []
    for name in (name for name in ("U", "T", "D") if name in now.fields and name in before.fields):
        new, old = now.fields[name], before.fields[name]
        if new.shape == old.shape and new.extremes.all_finite and old.extremes.all_finite:
            with np.errstate(all="ignore"):
                change = math.sqrt(np.mean((new.values - old.values) ** 2)) - 2 * new.rounding
                spread = max(math.sqrt(np.mean(np.var(new.values, axis=0))), SMALL * new.scale)
            share = max(change, 0.0) / (spread or 1.0) * min(1.0, 0.1 * last / (last - first))
            found.append(Drift(Series(name, np.empty(0), np.empty(0)), share, first, last))
    return max(found, key=lambda each: each.share, default=None)
