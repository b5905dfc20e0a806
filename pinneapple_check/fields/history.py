"""How a run got to its result, in words that suit any solver."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.result import Quantity
from pinneapple_check.records import Location

CROSSINGS = 4
AMPLITUDE = ".amplitude"
"""After the name of a monitor."""


class Series(NamedTuple):
    """One number at each of some steps, which are iterations or times and ascend."""

    name: str
    steps: NDArray[Any]
    values: NDArray[Any]
    goal: float | None = None
    """For a residual, the value under which the solver was told to stop."""
    group: str = ""
    """Monitors of one group have one unit, as the components of a force do."""
    location: Location | None = None

    def until(self, step: float) -> Series:
        kept = self.steps <= step + 1e-6 * abs(step)
        return self._replace(steps=self.steps[kept], values=self.values[kept])

    def between(self, start: float, stop: float) -> Series:
        """By shares of the run, which began at 0 even if what is kept of it does not."""
        first, last = (min(self.steps[0], 0.0), self.steps[-1]) if len(self.steps) else (0.0, 0.0)
        shares = (self.steps - first) / (last - first) if last > first else np.ones(len(self.steps))
        kept = (start < shares) & (shares <= stop)
        return self._replace(steps=self.steps[kept], values=self.values[kept])


class History(NamedTuple):
    steady: bool
    residuals: Sequence[Series] = ()
    """At the start of each step, scaled so that 1 is a field that knows nothing of its solution."""
    monitors: Sequence[Series] = ()
    met: bool = False
    """The solver says that its own criterion of convergence was met."""
    remainders: Sequence[Series] = ()
    """Of an unsteady run: the residuals that each step leaves, on the same scale."""
    courant: Series | None = None
    """The largest Courant number of each step."""
    locations: Mapping[str, Location] = {}
    """The lines that set the number of "iterations", and the tolerance of the "pressure"."""
    notes: Sequence[str] = ()
    """How the residuals relate to the solver's own figures."""


def joined(parts: Sequence[Series]) -> Series:
    """Of a run and its restarts. A step that is taken again replaces all from there on."""
    steps, values = (np.concatenate([part[at] for part in parts]) for at in (1, 2))
    steps, values = steps[np.isfinite(steps)], values[np.isfinite(steps)]
    kept = steps < np.r_[np.minimum.accumulate(steps[::-1])[::-1][1:], np.inf]
    return parts[-1]._replace(steps=steps[kept], values=values[kept])


def swings(values: NDArray[Any]) -> bool:
    """Whether the values cross their mean often enough to have a mean and an amplitude."""
    return bool(len(values) and np.count_nonzero(np.diff(values > values.mean())) >= CROSSINGS)


def window_mean(steps: NDArray[Any], values: NDArray[Any]) -> float:
    """Under a window that fades at both ends, so that a part of a period counts for little."""
    if len(steps) < 4 or steps[-1] == steps[0]:
        return float(values.mean())
    weights = np.sin(np.pi * (steps - steps[0]) / (steps[-1] - steps[0])) ** 2 * np.gradient(steps)
    return float(np.sum(weights * values) / weights.sum())


def outcome(series: Series) -> tuple[float, float]:
    """The value at which a monitor ends, and its amplitude.

    If it oscillates over its last half, those are its mean there, and the amplitude of a sine of equal power.
    """
    half = series.between(0.5, 1)
    if not (swings(half.values) and np.isfinite(half.values).all()):
        return float(series.values[-1]), 0.0
    mean = window_mean(half.steps, half.values)
    return mean, math.sqrt(2 * window_mean(half.steps, (half.values - mean) ** 2))


def outcomes(monitors: Sequence[Series], wanted: Sequence[str]) -> dict[str, Quantity]:
    """The value and the amplitude of those that are asked for, in any letter case."""
    names = {each.removesuffix(AMPLITUDE).casefold() for each in wanted}
    found: dict[str, Quantity] = {}
    for each in (each for each in monitors if each.name.casefold() in names and len(each.steps)):
        with np.errstate(all="ignore"):
            value, amplitude = outcome(each)
        found |= {each.name: Quantity(value), each.name + AMPLITUDE: Quantity(amplitude)}
    return found
