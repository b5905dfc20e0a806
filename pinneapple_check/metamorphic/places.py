"""Searching on after a violation, so that a baseline can tell the places that it knows from a new one."""

from __future__ import annotations

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.claims import Counterexample
from pinneapple_check.metamorphic.confirmation import confirm
from pinneapple_check.metamorphic.probe import Probe, Trials
from pinneapple_check.metamorphic.scales import GAP
from pinneapple_check.metamorphic.search import rounds
from pinneapple_check.metamorphic.space import rounded
from pinneapple_check.metamorphic.strategies.lines import own_axis

NEAR = 0.05
"""Of an input's range. The vicinity is twice as wide, and so holds what another search of it finds."""
_LARGER = 1.05


class Places:
    """Confirmed violations, as each input that is a number sees them: few points then cover a wide fault."""

    def __init__(self, probe: Probe) -> None:
        self.probe, space = probe, probe.space
        self.axes = np.flatnonzero(space.values & np.isin(space.names, list(space.inputs)))
        self.found: list[Counterexample] = []
        self._log = (space.log | (space.wide & (space.low > 0)))[self.axes]
        spans = np.where(self._log, space.log_span[self.axes], space.span[self.axes])
        # No category is near another.
        self._spans = np.where([bool(space.axes[axis].values.categories) for axis in self.axes], 1.0, spans)
        self._known = np.empty((0, len(self.axes)))
        self._largest = np.zeros(len(probe.names))

    def search_on(self, known: list[Counterexample], start: Trials, method: str) -> None:
        """Until the budget is spent. What is known draws no strategy to itself."""
        for each in known:
            self._add(each)
        for trials in list(self.probe.failed):
            self._take_new(trials)
        self.probe.is_known = self.covers
        for trials in rounds(self.probe, self.probe.score(start.points, start.readings), method):
            self._take_new(trials)

    def covers(self, points: Array) -> Array:
        covered, (starts, ends) = np.ones(len(points), bool), self._shares(points)
        for start, end, known in zip(starts.T, ends.T, self._known.T, strict=True):
            covered &= known.searchsorted(start - NEAR) < known.searchsorted(end + NEAR)
        return covered

    def spans(self, margin: float = 0.0) -> dict[str, list[list[float]]]:
        """For each input, the stretches that hold a violation, each widened by `margin`."""
        spans = {}
        for axis, known, span, log in zip(self.axes, self._known.T, self._spans, self._log, strict=True):
            stretches = np.split(known, np.flatnonzero(np.diff(known) > 2 * max(margin, NEAR)) + 1)
            ends = span * np.array([[each[0] - margin, each[-1] + margin] for each in stretches])
            spans[self.probe.space.names[axis]] = rounded(np.exp(ends) if log else ends, 9).tolist()
        return spans

    def _shares(self, points: Array) -> Array:
        """The lower and the upper ends, which differ along the input in which the claim takes steps."""
        probe, values = self.probe, np.array([points[:, self.axes]] * 2)
        if (own := own_axis(probe)) is not None and own in self.axes and len(points):
            along = [side[probe.space.names[own]] for side in probe.claim.sides(probe.space.columns(points))]
            values[:, :, self.axes.searchsorted(own)] = np.min(along, axis=0), np.max(along, axis=0)
        return np.asarray(np.where(self._log, np.log(values), values) / self._spans)

    def _gaps(self, readings: Array) -> Array:
        broken = self.probe.scales.by_comparison(readings) > self.probe.claim.tolerance
        return np.where(broken, np.nan_to_num(readings[GAP]), 0.0)

    def _add(self, counterexample: Counterexample) -> None:
        self.found.append(counterexample)
        starts, ends = self._shares(np.array([each.point for each in self.found]))
        middles, lengths = (starts + ends) / 2, (ends - starts).sum(axis=1)
        # A long step breaks because of what it passes over, which a shorter one places better.
        holds = ((starts[:, None] < middles) & (middles < ends[:, None])).any(axis=2)
        is_vague = (holds & (lengths[:, None] > np.maximum(lengths, 2 * NEAR))).any(axis=1)
        self._known = np.sort(middles[~is_vague], axis=0)
        self._largest = np.maximum(self._largest, self._gaps(counterexample.readings)[0])

    def _take_new(self, trials: Trials) -> None:
        """Only what lies elsewhere, or is larger, is worth the rows that confirm it."""
        while not self.probe.budget.exhausted:
            is_larger = (self._gaps(trials.readings) / _LARGER > self._largest).any(axis=1)
            is_new = is_larger | ~self.covers(trials.points)
            trials = trials.take(is_new & (trials.value > self.probe.claim.tolerance))
            if not (len(trials.points) and (found := confirm(self.probe, trials)) and found.alone):
                return
            self._add(found)
            trials = trials.take((trials.points != found.point).any(axis=1))
