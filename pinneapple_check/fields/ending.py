"""How the run that wrote a result ended, in words that suit any solver."""

from __future__ import annotations

from typing import NamedTuple

from pinneapple_check.errors import Unreadable
from pinneapple_check.records import Location


class Ending(NamedTuple):
    """What a solver's files tell. A fact that they do not give is `None`."""

    written: float | None = None
    """The last time, or iteration, that is stored."""
    goal: float | None = None
    """Where the run was set to end."""
    goal_name: str = "its end time"
    """What the solver calls that setting."""
    goal_location: Location | None = None
    due: float | None = None
    """The last time that the run had to store, unless it may stop by itself, as on convergence."""
    log: Location | None = None
    closed: bool | None = None
    """Whether the log ends as that of a finished run does."""
    reached: float | None = None
    """The last time in the log."""
    cause: str | None = None
    """What the log says the run died of."""
    steady: bool = False
    """Its times count iterations."""
    missing: tuple[str, ...] = ()
    """Fields that were solved for, and that the last stored time lacks."""

    @property
    def interruption(self) -> str | None:
        """How the run fell short of its end, if it did."""
        goal = "" if self.goal is None else f" of {self.goal_name} {self.goal:g}"
        if self.closed is False:
            where = "before its first step" if self.reached is None else f"at {self.reached:g}"
            if self.cause:
                return f"the run died of {self.cause} {where}{goal}: fix that, and run it again"
            return f"the log breaks off {where}{goal}: the run was killed, or is still going; let it finish"
        if self.due is not None and self.written is not None and self.written < self.due:
            return f"the last stored time is {self.written:g}{goal}: finish the run, or correct that"
        return None


class Unfinished(Unreadable):
    """A run that started, and died before it stored anything."""
