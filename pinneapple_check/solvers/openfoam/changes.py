"""Where the input of a case is no longer the one that gave its result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pinneapple_check.fields.polymesh import Patch, PolyMesh
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.records import Location
from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.openfoam import needs
from pinneapple_check.solvers.openfoam.blocks import changed_blocks
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.fields import Fields
from pinneapple_check.solvers.openfoam.inputs import Inputs, condition_in, constant
from pinneapple_check.solvers.openfoam.logs import Log, solver_log, turbulence_model
from pinneapple_check.solvers.openfoam.traces import changed_viscosity, foreign_eddy_viscosity

_SETTINGS = (
    "uniformValue uniformGradient freestreamValue massFlowRate volumetricFlowRate meanVelocity meanValue "
    "omega intensity mixingLength Ks Cs Ta h q Q T0 traction pressure"
).split()
"""Entries that a condition of any type writes back as it read them."""
_SETTINGS_OF = {
    "fixedValue": "value",
    "fixedGradient": "gradient",
    "inletOutlet": "inletValue",
    "totalPressure": "p0",
    "surfaceNormalFixedValue": "refValue",
}
_SIGNATURES = ("epsilon", "omega", "nuTilda")
"""A solver writes only the fields that it uses, so these tell the kind of model."""


def find_changes(inputs: Inputs, frame: SolvedFrame, first: Callable[[], SolvedFrame]) -> list[Flaw] | None:
    """`first` gives the first time that the solver wrote."""
    settings = inputs.settings
    log = solver_log(inputs.case, settings.application)
    if frame.step.initial or settings.application == "potentialFoam":
        return None
    assert isinstance(frame.fields, Fields)
    found = [*changed_viscosity(settings, frame), *changed_blocks(inputs, frame.fields.stored)]
    if log and (log.reached or 0.0) < (frame.time or 0.0) * (1 - 1e-5):
        found += _left_over(frame, log)
        log = None
    found += _model(inputs, frame, log)
    if not inputs.folders or inputs.is_restart(log):
        return found or None
    changed = list(_conditions(inputs, frame))
    may_be_restart = not log and settings.control.word("startFrom") == "latestTime"
    if changed and may_be_restart and not any(_conditions(inputs, first())):
        return found or None
    return found + changed


def _left_over(frame: SolvedFrame, log: Log) -> Iterator[Flaw]:
    """A run that reached its end or was killed may have gone on without a log. These seldom do."""
    if log.converged or log.cause:
        end = f"converged at {log.reached or 0:g}" if log.converged else f"died of {log.cause}"
        message = (
            f"the logged run {end}, so time {frame.time:g} is from another: "
            "delete the times of an earlier run, or keep the log of a later one"
        )
        yield Flaw("log", message, Location(str(log.path)))


def _model(inputs: Inputs, frame: SolvedFrame, log: Log | None) -> Iterator[Flaw]:
    settings = inputs.settings
    model, solved = settings.model, needs.transported(settings)
    if (
        not needs.has_model(settings)
        or model.kind not in ("laminar", "RAS", "LES")
        or settings.turbulence.gaps
    ):
        return
    now = "laminar" if model.kind == "laminar" else model.name
    logged = turbulence_model(log) if log and not inputs.region else None
    foreign = [name for name in _SIGNATURES if name in frame.fields and name not in solved]
    lacking = [name for name in solved if name not in frame.fields]
    why: str | None = None
    if logged and now and logged not in (now, model.kind):
        why = f"the log names {logged}"
    elif not logged and foreign and "nut" in frame.fields and (now == "laminar" or lacking):
        why = " and no ".join([f"time {frame.time:g} holds {foreign[0]}", *lacking])
    elif needs.updates_model(settings) and solved and not lacking:
        if _was_switched_off(inputs, frame, log, solved[0]):
            message = f"the turbulence is now on, but {solved[0]} was not solved for: run the solver again"
            yield Flaw("model", message, model.keys.locate("turbulence") or model.location)
            return
        why = foreign_eddy_viscosity(settings, frame)
    if why:
        yield Flaw("model", f"the model is now {now}, but {why}: run the solver again", model.location)


def _was_switched_off(inputs: Inputs, frame: SolvedFrame, log: Log | None, name: str) -> bool:
    if log and log.closed and log.solved and not inputs.region:
        return not any(each.startswith(name) for each in log.solved)
    start, (low, high, _) = constant(inputs.field(name), "internalField"), frame.fields[name].extremes
    return start is not None and 1e-12 < low == high and bool(np.allclose(start, low, rtol=1e-5, atol=0))


def _conditions(inputs: Inputs, frame: SolvedFrame) -> Iterator[Flaw]:
    fields, mesh = frame.fields, frame.geometry
    assert isinstance(fields, Fields) and isinstance(mesh, PolyMesh)
    for name in (name for name in fields if any(inputs.copies(name)) and fields[name].on == "cells"):
        files = [inputs.settings.read(path) for path in inputs.copies(name)]
        for patch in mesh.boundary:
            found = (_changed(name, patch, file, fields, frame) for file in files)
            if flaw := next(filter(None, found), None):
                yield flaw


def _changed(name: str, patch: Patch, file: Dictionary, fields: Fields, frame: SolvedFrame) -> Flaw | None:
    (asked, entry), used = condition_in(file, patch), fields.entries(name)[patch.name]
    kind, was = asked.word("type"), used.word("type")
    # A mirror's condition may come from an include, and what the solver derives is `calculated`.
    if not (entry and kind and was) or was in (patch.kind, "calculated"):
        return None
    subject, then = f"{name} on {patch.name}", f"time {frame.time:g} was solved with"
    if kind.rpartition("::")[2] != was.rpartition("::")[2]:
        return Flaw(
            subject, f"{subject} is now {kind}, but {then} {was}: run the solver again", entry.location
        )
    is_turned = name == "U" and frame.solver.rotating  # the solver sets the velocity of a rotor
    for key in (*_SETTINGS, *_SETTINGS_OF.get(kind, "").split() * (not is_turned)):
        new, old = constant(asked, key), constant(used, key)
        if new is None or old is None or new.shape != old.shape:
            continue
        rounding = 10.0 ** (1 - min(fields[name].digits or 6, 6))
        if not np.allclose(new, old, rtol=0, atol=rounding * abs(old).max(initial=0) + 1e-12):
            what = subject if key == "value" else f"{key} of {subject}"
            message = f"{what} is now {_shown(new)}, but {then} {_shown(old)}: run the solver again"
            return Flaw(subject, message, asked.locate(key))
    return None


def _shown(value: Any) -> str:
    numbers = " ".join(f"{each:g}" for each in value.flat[:9])
    return f"({numbers})" if value.ndim else numbers
