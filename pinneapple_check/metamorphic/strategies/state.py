"""The one interface of the strategies, and the rounds in which they share a call of the model."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.callables.columns import Array
from pinneapple_check.metamorphic.probe import Probe, Trials

Moves = Generator[Array, Trials, None]
FIRST_ROUND, FULL_ROUND, LARGEST_ROUND = 96, 512, 8192
"""In rows. Rounds start small, so that a short search has tried a little of everything, and then grow
with what has been spent, so that a long one costs few calls."""


class Strategy(NamedTuple):
    moves: Callable[[SearchState], Moves]
    """Yields about `state.quota` points a round. It may yield none, and it may end."""
    weight: float
    explores: bool = True
    """Its trials are starting points for those that climb."""


class SearchState:
    """What strategies share."""

    def __init__(self, probe: Probe, start: Trials) -> None:
        self.probe, self.space, self.random = probe, probe.space, probe.random
        self.nothing = np.empty((0, len(self.space)))
        self.quota = 0
        self.fresh = start
        """The latest trials of the strategies that explore."""
        self.best_points = start.points[np.argmax(start.signal, axis=0)]
        self.best = start.signal.max(axis=0)
        """For each column of the signal."""
        self.worst = np.where(np.isfinite(start.signal), start.signal, np.inf).min(axis=0)

    def leads(self) -> Array:
        """The columns of the signal that are not flat."""
        return np.flatnonzero(self.best - self.worst > 1e-9 * np.abs(self.worst))

    def starts(self, n: int, from_the_top: bool) -> tuple[Array, Array, Array]:
        """Points to climb from, each with a column and its signal: the winners of random tournaments."""
        leads, count = self.leads(), len(self.fresh.points)
        columns = leads[self.random.integers(len(leads), size=n)]
        entrants = np.minimum(count * 8.0 ** self.random.uniform(-2, 0.5, n) + 1, count).astype(int)
        firsts = self.random.integers(count - entrants + 1)
        signals = self.fresh.signal
        rows = [
            at + signals[at : at + size, c].argmax()
            for at, size, c in zip(firsts, entrants, columns, strict=True)
        ]
        points, signal = self.fresh.points[rows], signals[rows, columns]
        if from_the_top:
            points[0], signal[0] = self.best_points[columns[0]], self.best[columns[0]]
        return points, columns, signal

    def rounds(self, strategies: Sequence[Strategy], largest: int = LARGEST_ROUND) -> Iterator[Trials]:
        """Until the budget runs out or every strategy has ended."""
        probe, rows, idle_rounds = self.probe, float(FIRST_ROUND), 0
        running = {strategy: strategy.moves(self) for strategy in strategies}
        answers: dict[Strategy, Trials] = {}
        while running and not probe.budget.exhausted and idle_rounds < 16:
            busy = sum(each.weight for each in running if each not in answers or len(answers[each].points))
            proposals = {}
            for strategy, moves in list(running.items()):
                self.quota = max(
                    1, round(rows / probe.claim.rows * strategy.weight / max(busy, strategy.weight))
                )
                try:
                    proposals[strategy] = (
                        moves.send(answers[strategy]) if strategy in answers else next(moves)
                    )
                except StopIteration:
                    del running[strategy]
            spent = probe.budget.spent
            trials = probe.evaluate(np.concatenate([self.nothing, *proposals.values()]))
            ends = np.cumsum([len(points) for points in proposals.values()], dtype=int)
            for (strategy, points), end in zip(proposals.items(), ends, strict=True):
                answers[strategy] = trials.take(slice(end - len(points), end))
            if len(trials.points):
                explored = sum(len(points) for each, points in proposals.items() if each.explores)
                self._learn(trials, explored)
                yield trials
            idle_rounds = 0 if probe.budget.spent > spent else idle_rounds + 1
            rows = min(max(min(1.3 * rows, FULL_ROUND), probe.budget.spent / 3.5), largest)

    def _learn(self, trials: Trials, explored: int) -> None:
        """Strategies that explore are listed first, so theirs are the first `explored` trials."""
        if explored:
            self.fresh = trials.take(slice(explored))
        top = trials.signal.max(axis=0)
        if (better := top > self.best).any():
            self.best_points[better] = trials.points[np.argmax(trials.signal[:, better], axis=0)]
            self.best = np.maximum(self.best, top)
