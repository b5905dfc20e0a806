"""The .sta file, which has a line for each attempt at an increment."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.fields.ending import Ending
from pinneapple_check.readers.limits import reading
from pinneapple_check.records import Location
from pinneapple_check.solvers.calculix.deck import Deck

_TIME = r"\s+(\d\.\d{1,17}E[-+]\d\d)"
_ATTEMPT = re.compile(rf"\s*(\d{{1,9}})\s+\d+\s+\d+(U?)\s+\d+{_TIME}{_TIME}")
ROUNDED = 1e-5
"""Times are written with six digits."""


class Attempt(NamedTuple):
    step: int
    converged: bool
    total_time: float
    step_time: float
    location: Location


def read_attempts(path: Path) -> list[Attempt] | None:
    if not path.is_file():
        return None
    with reading(path.parent), path.open(encoding="latin-1") as lines:
        rows = [(number, _ATTEMPT.match(line[:200])) for number, line in enumerate(lines, 1)]
    return [
        Attempt(int(row[1]), not row[2], float(row[3]), float(row[4]), Location(str(path), number))
        for number, row in rows
        if row
    ]


def ending(
    deck: Deck | None, attempts: list[Attempt] | None, written: float | None, closed: bool, result: Path
) -> Ending:
    """Steps that find modes, or add them up, leave no line."""
    done = [each for each in attempts or () if each.converged]
    reached = done[-1].total_time if done else written
    steps = list(enumerate(deck.steps, 1)) if deck else []
    logged = [
        (n, step)
        for n, step in steps
        if step.is_timed and "MODAL" not in "".join((step.procedure.name, *step.procedure.options))
    ]
    goal = sum(step.period for _, step in steps) or None
    if attempts and not attempts[-1].converged:
        cause = f"a failure to converge in step {attempts[-1].step}"
        return Ending(written, goal, log=attempts[-1].location, closed=False, reached=reached, cause=cause)
    if not closed:
        log = attempts[-1].location if attempts else Location(str(result))
        return Ending(written, goal, log=log, closed=False, reached=reached)
    times = {each.step: each.step_time for each in done}
    for number, step in logged if attempts else ():
        if (time := times.get(number, 0.0)) < step.period * (1 - ROUNDED):
            name, place = f"step {number}, which ends at", step.procedure.location
            return Ending(time, step.period, name, place, due=step.period)
    return Ending(written, goal, closed=True)
