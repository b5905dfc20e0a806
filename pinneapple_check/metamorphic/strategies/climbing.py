"""Strategies that follow the signal upwards."""

from __future__ import annotations

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.probe import Trials
from pinneapple_check.metamorphic.strategies.state import Moves, SearchState

_CHILDREN = 16
_LADDER = 1.8 ** -np.arange(11.0)


class Climbers:
    """A few points, each following one column of the signal with a step of its own."""

    def __init__(self, state: SearchState, most: int) -> None:
        self.state = state
        self.points = np.zeros((most, len(state.space)))
        self.log = np.zeros(self.points.shape, bool)
        self.columns = np.zeros(most, int)
        self.signal, self.step, self.patience = np.zeros((3, most))

    def muster(self, count: int) -> int:
        """Restart those of the first `count` that have stalled. The first also joins a better lead."""
        state, space = self.state, self.state.space
        count = min(max(count, 1), len(self.points))
        stalled = self.patience[:count] <= 0
        outdone = state.best[self.columns[0]] > self.signal[0] + 0.5 * abs(self.signal[0])
        from_the_top = bool(state.random.random() < (0.5 if stalled[0] or outdone else 0))
        stalled[0] |= from_the_top
        if len(rows := np.flatnonzero(stalled)):
            self.points[rows], self.columns[rows], self.signal[rows] = state.starts(len(rows), from_the_top)
            swapped = space.wide & (state.random.random((len(rows), 1)) < np.where(space.low > 0, 0.5, 0.15))
            self.log[rows] = (space.log ^ swapped) & (self.points[rows] != 0)
            self.step[rows], self.patience[rows] = 0.1, 3
        return count

    def around(self, moves: Array) -> Array:
        """The points that `moves`, by climber, trial and axis, lead to."""
        count = len(moves)
        return self.state.space.move(self.points[:count, None], moves, self.log[:count, None])

    def heights(self, trials: Trials, count: int) -> Array:
        signal = trials.signal.reshape(count, -1, trials.signal.shape[1])
        return np.asarray(signal[np.arange(count), :, self.columns[:count]])

    def advance(self, points: Array, heights: Array, steps: Array, cost_of_failure: float) -> None:
        count = len(points)
        each, best = np.arange(count), heights.argmax(axis=1)
        top, old = heights[each, best], self.signal[:count]
        better, much_better = top > old, ~(top <= old + 0.02 * np.abs(old)) & (top > old)
        self.points[:count][better] = points[each, best][better]
        self.step[:count] = np.clip(np.where(better, steps[each, best], self.step[:count] / 4), 1e-9, 0.5)
        self.patience[:count] = np.where(much_better, 3, self.patience[:count] - cost_of_failure)
        self.signal[:count] = np.maximum(top, old)


def _can_climb(state: SearchState) -> bool:
    return bool(len(state.leads()) and state.space.movable.any())


def mutate(state: SearchState) -> Moves:
    """Random steps of many sizes in some or all axes, which need no smoothness."""
    climbers, space, random = Climbers(state, 8), state.space, state.random
    while True:
        if not _can_climb(state):
            yield state.nothing
            continue
        count = climbers.muster(state.quota // _CHILDREN)
        shape = count, max(4, state.quota // count), len(space)
        steps = climbers.step[:count, None] * 6 ** random.uniform(-1, 1, shape[:2])
        draws = random.random(shape) + ~space.movable
        moving = (draws < random.random((*shape[:2], 1)) ** 2) | (draws == draws.min(axis=2, keepdims=True))
        points = climbers.around(steps[..., None] * random.normal(size=shape) * moving)
        trials = yield points.reshape(-1, len(space))
        climbers.advance(points, climbers.heights(trials, count), steps, 1)


def follow_gradient(state: SearchState) -> Moves:
    """Central differences, then a line search: in many inputs far quicker up a smooth tail."""
    climbers, space = Climbers(state, 12), state.space
    axes = np.eye(len(space))[space.movable]
    while True:
        if not _can_climb(state):
            yield state.nothing
            continue
        count = climbers.muster(2 * state.quota // (2 * len(axes) + len(_LADDER) + 4))
        reach = np.minimum(climbers.step[:count] / 8, 0.01)[:, None]
        points = climbers.around(reach[..., None] * np.concatenate([axes, -axes]))
        trials = yield points.reshape(-1, len(space))
        centre = climbers.signal[:count, None]
        heights = climbers.heights(trials, count)
        blocked = (points == climbers.points[:count, None]).all(axis=2) | ~np.isfinite(heights)
        up, down = np.split(np.where(blocked, centre, heights), 2, axis=1)
        slope = np.where((up > centre) | (down > centre), up - down, 0.0)
        direction = slope / np.abs(slope).max(axis=1, keepdims=True)
        lengths = np.minimum(16 * climbers.step[:count, None], 2) * _LADDER
        # A parabola through each axis finds the top of a quadratic, of a Gaussian and of an inverse square.
        tops = [_vertex(f(down), f(centre), f(up)) * reach for f in (np.positive, np.log, lambda y: -1 / y)]
        others = np.stack([*tops, np.sign(slope)], axis=1)
        moves = np.nan_to_num(np.concatenate([lengths[..., None] * direction[:, None], others], axis=1))
        points = climbers.around(moves @ axes)
        trials = yield points.reshape(-1, len(space))
        climbers.advance(points, climbers.heights(trials, count), np.abs(moves).max(axis=2), 1.5)


def _vertex(down: Array, centre: Array, up: Array) -> Array:
    """Where a parabola through three heights peaks, in their spacings; far uphill if it has no peak."""
    bend = 2 * centre - up - down
    return np.asarray(np.where(bend > 0, (up - down) / (2 * bend), 1e3 * np.sign(up - down)).clip(-1e6, 1e6))
