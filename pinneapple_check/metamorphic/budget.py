"""The rows and seconds that one search may spend."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pinneapple_check.callables.columns import Array


class Pace:
    """What the searches of one model have learnt of its speed, and when they must all have ended."""

    def __init__(self, seconds: float = np.inf) -> None:
        self._deadline = time.monotonic() + seconds
        self._seconds_a_row: list[float] = []

    def note(self, budget: SearchBudget) -> None:
        if budget.spent:
            self._seconds_a_row.append(budget.seconds_a_row)

    def allows(self, rows: int) -> bool:
        """Whether to begin a search, whose first trial is run whatever its share of the time."""
        # A brief trial is always worth it, and a single timing may be of a model that had to warm up.
        slack = 0.25 if len(self._seconds_a_row) > 1 else 3.0
        seconds = rows * min(self._seconds_a_row, default=0.0)
        return seconds <= max(self._deadline - time.monotonic(), 0.0) + slack


class SearchBudget:
    """Running out of time only lowers the budget, and nothing else in a search depends on either.

    So a search that was cut short is repeated exactly by `budget = spent`.
    """

    def __init__(self, rows: int, seconds: float = np.inf) -> None:
        self.rows, self.spent = rows, 0
        self.exhausted = self.cut_short = False
        self._deadline = time.monotonic() + seconds
        self._busy = self.seconds_a_row = 0.0

    def afford(self, rows: Array) -> int:
        """How many trials to run, where `rows` is the cost of the first one, two, ... of them."""
        left = 0 if self.exhausted else self.rows - self.spent
        seconds = max(self._deadline - time.monotonic(), 0.0)
        in_time = seconds / self.seconds_a_row if self.seconds_a_row else np.inf
        count = int(np.searchsorted(rows, min(left, in_time), "right"))
        if count < len(rows) and not self.exhausted:
            self.exhausted, self.cut_short = True, bool(rows[count] <= left)
        return count

    @contextmanager
    def spending(self, rows: int) -> Iterator[None]:
        start = time.monotonic()
        self.spent += rows
        yield
        seconds = time.monotonic() - start
        self._busy += seconds
        # The last call overrates a model with a cost for each call, and the mean one that had to warm up.
        self.seconds_a_row = min(seconds / rows, self._busy / self.spent)
