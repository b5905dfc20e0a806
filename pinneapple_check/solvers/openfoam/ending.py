"""How a run ended, from the tail of its log, `controlDict` and the times that it wrote."""

from __future__ import annotations

import math
from collections.abc import Collection
from pathlib import Path

from pinneapple_check.fields.ending import Ending
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.logs import Log, solver_log
from pinneapple_check.solvers.openfoam.needs import unknowns
from pinneapple_check.solvers.openfoam.settings import Settings


def read_ending(
    case: Path, settings: Settings, steady: bool, written: float | None, stored: Collection[str], region: bool
) -> Ending:
    """`stored` names the fields of the last `written` time, and `region` says that it is one of several."""
    control, log = settings.control, solver_log(case, settings.application)
    if log and written is not None and written > (log.reached or 0.0) * (1 + 1e-5) and not log.closed:
        log = None  # a later run got further, and left no log
    goal = control.number("endTime") if control.word("stopAt", "endTime") == "endTime" else None
    in_place = settings.application == "potentialFoam"
    may_stop = (
        in_place or (log and (log.converged or log.asked_to_stop)) or _may_stop_itself(settings, steady, log)
    )
    solved = unknowns(settings) | (log.solved if log and not region else set())
    return Ending(
        written,
        goal,
        "endTime",
        control.locate("endTime"),
        None if may_stop or goal is None else _due(settings, goal),
        log and Location(str(log.path)),
        log and log.closed,
        log and log.reached,
        log and log.cause,
        steady,
        tuple(name for name in dict.fromkeys(settings.initial_names) if name in solved - {*stored}),
    )


def _may_stop_itself(settings: Settings, steady: bool, log: Log | None) -> bool:
    functions = settings.control.child("functions").children()
    if any(each.word("type").startswith(("runTimeControl", "abort", "stopAt")) for _, each in functions):
        return True
    algorithms = [each for _, each in settings.system("fvSolution").children()]
    controls = ("residualControl", "convergence", "D")
    converges = steady or settings.family.physics == "elasticity"
    return (converges and bool(log)) or any(
        each.find(key) for each in algorithms for key in controls if converges and each.find("solver") is None
    )


def _due(settings: Settings, goal: float) -> float | None:
    """A run that has stored less than this has missed a write."""
    control = settings.control
    kind, interval = control.word("writeControl", "timeStep"), control.number("writeInterval")
    if kind == "timeStep" and not control.switch("adjustTimeStep", False):
        interval = (interval or 0.0) * (control.number("deltaT") or 0.0)
    elif kind not in ("runTime", "adjustable", "adjustableRunTime"):
        return None
    return goal - 0.999 * interval if interval and math.isfinite(interval) else None
