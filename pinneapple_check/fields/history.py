"""How a run got to its result, in words that suit any solver."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pinneapple_check.records import Location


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
    """The lines that set "iterations", and the "tolerance" of each step's solution."""
