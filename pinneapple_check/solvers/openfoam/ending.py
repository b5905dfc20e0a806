"""How a run ended, from the tail of its log, `controlDict` and the times that it wrote."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.fields.ending import Ending
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.layout import listing
from pinneapple_check.solvers.openfoam.settings import Settings
from pinneapple_check.solvers.openfoam.sources import head

TAIL_BYTES = 2**18
_LOG_NAME = re.compile(r"(?i)log.*|.*[._]log|.*\.(?:out|txt|o\d+)")
_EXEC = re.compile(r"^Exec +: *(\S+)(.*)", re.MULTILINE)
_STEP = re.compile(r"^(?:Time =|Iteration:) (\d+\.?\d*(?:e[-+]?\d+)?)s?\s*$", re.MULTILINE)
_END = re.compile(r"^(?:End|Finalising parallel run)\s*$", re.MULTILINE)
_CAUSES = {
    "a floating-point exception": r"sigFpe::sigHandler|Floating point exception(?! trapping)",
    "a segmentation fault": r"sigSegv::sigHandler|Segmentation fault",
    "a fatal error": r"FOAM FATAL",
}
_UNKNOWNS = {
    "incompressible-flow": ("U", "p"),
    "heat": ("T",),
    "advection-diffusion": ("T",),
    "elasticity": ("D",),
}


class Log(NamedTuple):
    path: Path
    reached: float | None
    closed: bool
    converged: bool
    cause: str | None
    solved: frozenset[str]


def solver_log(case: Path, application: str) -> Log | None:
    """Of several, as after a restart, the one that got furthest. A checkout leaves no dates to go by."""
    return max(_logs(case, application), key=lambda log: (log.reached or 0.0, log.closed), default=None)


def _logs(case: Path, application: str) -> Iterator[Log]:
    for folder in (case, case / "log", case / "logs"):
        for name in listing(folder, folders=False):
            if (folder != case or _LOG_NAME.fullmatch(name)) and not name.endswith(".gz"):
                start = head(folder / name).decode(errors="replace")
                tail = _tail(folder / name) if _EXEC.search(start) else ""
                # One file may hold a script's whole output, in which the solver follows the mesher.
                runs = list(_EXEC.finditer(tail))
                own = [run for run in runs if _is_solver(run, application)]
                if own:
                    stop = next((run.start() for run in runs if run.start() > own[-1].start()), None)
                    yield _read(folder / name, tail[own[-1].start() : stop])
                elif any(_is_solver(run, application) for run in _EXEC.finditer(start)) or (
                    not runs and "ExecutionTime" in tail and "Solving for" in tail
                ):
                    yield _read(folder / name, tail[: runs[0].start() if runs else None])


def _is_solver(run: re.Match[str], application: str) -> bool:
    """potentialFoam often only gives another solver its start."""
    name = run[1].rpartition("/")[2]
    usual = re.fullmatch(r"foam(?:Multi)?Run|(?!potentialFoam|paraFoam)\w+(?<!To)Foam", name)
    return bool(name == application or usual) and not re.search("-postProcess|-dry-run", run[2])


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
        return file.read(TAIL_BYTES).decode(errors="replace")


def _read(path: Path, text: str) -> Log:
    steps = list(_STEP.finditer(text))
    last = text[steps[-1].start() :] if steps else text
    return Log(
        path,
        float(steps[-1][1]) if steps else None,
        bool(_END.search(last)),
        "solution converged in" in last,
        next((cause for cause, sign in _CAUSES.items() if re.search(sign, last)), None),
        frozenset(re.findall(r"Solving for ([\w.]+)", last)),
    )


def read_ending(
    case: Path, settings: Settings, steady: bool, written: float | None, stored: Collection[str], region: bool
) -> Ending:
    """`stored` names the fields of the last `written` time, and `region` says that it is one of several."""
    control, log = settings.control, solver_log(case, settings.application)
    if log and written is not None and written > (log.reached or 0.0) * (1 + 1e-5) and not log.closed:
        log = None  # a later run got further, and left no log
    goal = control.number("endTime") if control.word("stopAt", "endTime") == "endTime" else None
    in_place = settings.application == "potentialFoam"
    may_stop = in_place or (log and log.converged) or _may_stop_itself(settings, steady, log)
    unknowns = _unknowns(settings) | (log.solved if log and not region else set())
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
        tuple(name for name in dict.fromkeys(settings.initial_names) if name in unknowns - {*stored}),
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


def _unknowns(settings: Settings) -> set[str]:
    """`0/` often holds fields that the solver never reads, so only its family or its log can tell."""
    family = settings.family
    if family.physics:
        return set(_UNKNOWNS[family.physics])
    if "olid" in settings.thermo.child("thermoType").word("type"):
        return {"T"}
    if not family.flux or settings.application == "potentialFoam":
        return set()
    pressure = "p_rgh" if "p_rgh" in settings.initial_names else "p"
    thermal = family.flux == "mass" and not settings.application.startswith(("isothermal", "sonicLiquid"))
    phases = [name for name in settings.initial_names if name.startswith("alpha.")]
    return {"U", pressure, *["T"] * thermal, *(phases if family.free_surface and not phases[1:] else ())}
