"""The one shrinker: a counterexample with few digits and plain values that still breaks the claim clearly."""

from __future__ import annotations

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.claims import Counterexample
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.space import Space, rounded
from pinneapple_check.metamorphic.strategies.lines import own_axis

_DIGITS = (1, 2, 3, 4, 6, 9)
_NEIGHBOURS = 32


class Shrinker:
    def __init__(self, probe: Probe, counterexample: Counterexample) -> None:
        self.probe, self.space, self.counterexample = probe, probe.space, counterexample
        worst = probe.value(counterexample)
        self.enough = max(probe.claim.keep * worst, min(worst, 2 * probe.claim.tolerance))

    def shrink(self) -> Counterexample:
        self._round_together()
        for _ in range(4):
            if not self._simplify_each():
                break
        for _ in range(3):
            if not self._shorten_step():
                break
        return self.counterexample

    def _values(self, points: Array) -> Array:
        """Zero where a point does not keep enough of the violation."""
        values = self.probe.evaluate(points).value
        return np.where(values >= self.enough, values, 0.0)

    def _accept(self, point: Array) -> bool:
        """Only a trial run on its own is sure to be what a reader gets from the printed numbers."""
        counterexample = self.probe.run_alone(point)
        if accepted := counterexample is not None and self.probe.value(counterexample) >= self.enough:
            assert counterexample is not None
            self.counterexample = counterexample
        return accepted

    def _round_together(self) -> None:
        """Try short points nearby. On a thin surface such as U D / nu = 40, no input can be rounded alone."""
        space, random, point = self.space, self.probe.random, self.counterexample.point
        _, duplicates = np.unique(point, return_inverse=True)  # equal inputs stay equal
        on_face = (point == space.low) | (point == space.high)
        for digits in _DIGITS:
            if _digits(space, point).max() <= digits:
                return
            shifts = random.normal(size=(_NEIGHBOURS, len(space)))[:, duplicates] * ~on_face
            near = point * (1 + 3 * 10.0**-digits * shifts * np.linspace(0, 1, _NEIGHBOURS)[:, None])
            # A longer step straddles a jump from further away.
            near[:, space.tunings & space.log] *= 10 ** random.uniform(0, 1, (_NEIGHBOURS, 1)) ** 2
            steps = np.maximum(near, 10.0**-digits * space.span * random.uniform(1, 20, (_NEIGHBOURS, 1)))
            near[1::2] = np.where(space.tunings & space.log, steps, near)[1::2]
            near = space.fit(np.where(on_face & space.values, point, rounded(near, digits)), point)
            if (values := self._values(near)).any() and self._accept(near[np.argmax(values)]):
                return

    def _shorten_step(self) -> bool:
        """A long step says little about where the fault is: try the round pieces of it."""
        if (axis := own_axis(self.probe)) is None or np.isinf(self.enough):
            return False
        low, high = (side[self.space.names[axis]][0] for side in self.counterexample.batch.sides)
        piece = 10 ** np.floor(np.log10((high - low) / 1.9))
        if piece < 3e-3 * min(max(abs(low), abs(high)), self.space.span[axis]):
            return False
        starts = rounded(np.arange(np.floor(low / piece), np.ceil(high / piece)) * piece, 12)
        pieces = np.tile(self.counterexample.point, (len(starts), 1))
        pieces[:, -2:] = rounded(np.array(piece), 1), 1
        pieces[:, axis] = np.maximum(starts, self.space.low[axis])
        return bool((values := self._values(pieces)).any()) and self._accept(pieces[np.argmax(values)])

    def _simplify_each(self) -> bool:
        """Find each axis's plainest value with the others held, then take as many as go together."""
        space, point = self.space, self.counterexample.point
        options = np.array(
            [
                *np.where(
                    space.values,
                    [np.zeros(len(space)), np.ones(len(space)), space.low, space.high, np.roll(point, 1)],
                    point,
                )
            ]
            + [rounded(point + shift * space.span, 1) for shift in (0, -0.1, 0.1)]
            + [rounded(point, digits) for digits in _DIGITS[1:]]
        )
        options = np.where(space.discrete & ~space.labels, space.fit(options, point), options)
        costs = _digits(space, options)
        usable = (costs < _digits(space, point)) & (options >= space.low) & (options <= space.high)
        option, axis = np.nonzero(usable & space.movable)
        if not len(axis):
            return False
        candidates = np.tile(point, (len(axis), 1))
        candidates[np.arange(len(axis)), axis] = options[option, axis]
        values = self._values(candidates)
        plainest = {
            int(axis[i]): options[option[i], axis[i]]
            for i in np.lexsort((values, -costs[option, axis]))
            if values[i]
        }
        if not plainest:
            return False
        combined = np.tile(point, (len(plainest), 1))
        for first, (index, value) in enumerate(plainest.items()):
            combined[first:, index] = value
        kept = np.flatnonzero(self._values(combined))
        return len(kept) > 0 and self._accept(combined[kept[-1]])


def _digits(space: Space, points: Array) -> Array:
    """How hard each value is to read: its significant digits, and less for 0, 1 and the end of a range."""
    digits = np.full(points.shape, 17.0)
    for count in reversed(_DIGITS):
        digits[rounded(points, count) == points] = count
    ends = space.values & ((points == space.low) | (points == space.high))
    digits = np.where(ends, np.minimum(digits, 2), digits)
    return np.where(space.movable & (points != 0), np.where((points == 1) & space.values, 0.5, digits), 0.0)
