"""The residuals of a run, from its logs or function objects, and its monitors, from `postProcessing/`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.history import History, Series, joined
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.fields.result import Field
from pinneapple_check.readers.monitors import is_monitor_file, read_sheet
from pinneapple_check.readers.names import split_heading
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.layout import is_time, listing, meshed_regions
from pinneapple_check.solvers.openfoam.logs import LoggedStep, logged_steps, solver_logs
from pinneapple_check.solvers.openfoam.settings import Settings

MONITOR_BYTES = 2**24
"""Of a longer history, evenly spread rows are read."""
ROUND_OFF = 1e-3
"""A component of under this share of its vector is noise, whose residual never falls."""
_AUXILIARY = re.compile(r"ILambda.*|y(?:Psi|Wall)|pcorr|Phi|rho|cell(?:Motion|Displacement).*")
"""What is solved anew each time, or only now and then."""
_MAIN = re.compile(r"p|p_rgh|T|h|e|U(?:rel)?[xyz]")
"""Turbulence and tracers are often solved loosely, as the next step corrects them."""
_RESIDUALS = re.compile(r"(?:solverInfo|residuals).*")
_DIAGNOSTICS = re.compile(r"(?:yPlus|continuityError|time|timeInfo|\w*[bB]ins?\w*)\.dat")
"""These are no results."""
_EXTREME = re.compile(r"(?:^|\.)(?:min|max|location|processor)")
"""These jump from cell to cell."""


def read_history(case: Path, region: str, settings: Settings, frame: SolvedFrame) -> History | None:
    time, steady = frame.time or 0.0, frame.solver.steady
    if settings.application == "potentialFoam":
        return None
    logs = solver_logs(case, settings.application)
    if logs and time > (logs[-1].reached or 0.0) * (1 + 1e-5):
        logs = []  # a later run got further, and left no log
    steps = [step for log in logs for step in logged_steps(log, region)]
    is_alone = frame.solver.physics not in (None, "incompressible-flow")
    # With one equation, repeated solutions within a step are iterations too.
    residuals = _by_field(steps, lambda step: step.latest if is_alone else step.initial)
    residuals = [each.until(time) for each in residuals or _written_residuals(case, region)]
    if is_alone and all(len(each.steps) < 2 and (each.values > 0.5).all() for each in residuals):
        residuals = []  # a linear equation may be solved at once, and no later step shows it
    goals = _goals(settings)
    residuals = [
        each._replace(goal=goals(each.name) or goals(_component_of(each.name, frame.fields)[0]))
        for each in residuals
        if len(each.steps) and not _is_noise(each.name, frame.fields)
    ]
    courant = _by_field(steps, lambda step: {} if step.courant is None else {"Courant": step.courant})
    remainders = _by_field(steps, lambda step: {x: y for x, y in step.final.items() if _MAIN.fullmatch(x)})
    return History(
        steady,
        residuals,
        [each.until(time) for each in monitors(case, region) if not _EXTREME.search(each.name)],
        bool(logs and logs[-1].converged and time >= (logs[-1].reached or 0.0) * (1 - 1e-5)),
        [] if steady else [each.until(time) for each in remainders if each.values.any()],
        next((each.until(time) for each in courant), None),
        frame.solver.locations,
    )


def _by_field(steps: Sequence[LoggedStep], of: Callable[[LoggedStep], Mapping[str, float]]) -> list[Series]:
    found: dict[str, list[tuple[float, float]]] = {}
    for step in steps:
        for name, value in of(step).items():
            found.setdefault(name, []).append((step.time, value))
    parts = (Series(name, *np.transpose(pairs)) for name, pairs in found.items())
    return [joined([each]) for each in parts if not _AUXILIARY.fullmatch(each.name)]


def _goals(settings: Settings) -> Callable[[str], float | None]:
    """A field's criterion that is a dictionary ends the outer loop of one step, and not the run."""
    solution = settings.system("fvSolution")
    controls = [each.child("residualControl") for _, each in solution.children()]
    controls.append(solution.child("stressAnalysis"))
    return lambda name: next(filter(None, (each.number(name) for each in controls)), None)


def _component_of(name: str, fields: Mapping[str, Field]) -> tuple[str, int | None]:
    if name not in fields and name[:-1] in fields and name[-1] in "xyz":
        return name[:-1], "xyz".index(name[-1])
    return name, None


def _is_noise(name: str, fields: Mapping[str, Field]) -> bool:
    """A residual is scaled by the variation of its field, so that of an even field is noise over noise."""
    name, component = _component_of("T" if name in ("h", "e") else name, fields)
    if name not in fields:
        return False
    with suppress(Unreadable):  # which PC001 reports
        stored = fields[name]
        low, high, _ = stored.extremes
        if component is not None and stored.components == 3:
            return bool(np.ptp(stored.values[:, component]) <= ROUND_OFF * stored.extremes.magnitude)
        if name in ("p", "p_rgh") and "U" in fields:
            return high - low <= ROUND_OFF**2 * fields["U"].extremes.magnitude ** 2
        return high - low <= 2 * stored.rounding
    return False


def _files(case: Path, region: str) -> dict[tuple[str, str], list[Path]]:
    """By function object and file, in the order of the restarts. A second run from one time adds `_time`."""
    top, found = case / "postProcessing" / region, dict[tuple[str, str], list[Path]]()
    regions = meshed_regions(case)
    for function in (name for name in listing(top, folders=True) if name not in regions):
        # Probes put the region under their own name.
        for folder in dict.fromkeys((top / function, case / "postProcessing" / function / region)):
            for start in sorted(filter(is_time, listing(folder, folders=True)), key=float):
                for name in sorted(listing(folder / start, folders=False), key=len):
                    plain = re.sub(rf"_{re.escape(start)}(?=\.dat$)", "", name)
                    if not name.endswith((".vtk", ".vtp", ".xy", ".csv", ".raw", ".png")):
                        found.setdefault((function, plain), []).append(folder / start / name)
    return found


def _series(paths: Sequence[Path]) -> Iterator[Series]:
    """A history that cannot be read is passed over here. Declared as a result, it says why."""
    parts: dict[str, list[Series]] = {}
    for path in filter(is_monitor_file, paths):
        with suppress(Unreadable):
            sheet = read_sheet(path, 1 + path.stat().st_size // MONITOR_BYTES, growing=True)
            labels = np.array(sheet.labels or [""] * len(sheet.times))
            for label in map(str, dict.fromkeys(sheet.labels or [""])):
                rows = labels == label
                for heading, values in (pair for each in sheet.monitors for pair in each.scalars()):
                    name = f"{label}.{split_heading(heading)[0]}".lstrip(".")
                    place = Location(str(path), int(sheet.lines[-1]))
                    series = Series(name, sheet.times[rows], values[rows], location=place)
                    parts.setdefault(name, []).append(series)
    return map(joined, parts.values())


def _written_residuals(case: Path, region: str) -> list[Series]:
    files = (paths for (_, name), paths in _files(case, region).items() if _RESIDUALS.fullmatch(name))
    found = [each for each in _series(next(files, [])) if not each.name.endswith(("_final", "_iters"))]
    return [
        Series(each.name.removesuffix("_initial"), each.steps[solved], each.values[solved])
        for each in found
        for solved in [np.isfinite(each.values)]
        if not _AUXILIARY.fullmatch(each.name.removesuffix("_initial"))
    ]


def monitors(case: Path, region: str) -> list[Series]:
    """A name that several files use is led by that of its file, its function object, or both."""
    found = [
        (each, f"{function}/{file}", [each.name, *(f"{lead}.{each.name}" for lead in leads)])
        for (function, file), paths in _files(case, region).items()
        if not (_RESIDUALS.fullmatch(file) or _DIAGNOSTICS.fullmatch(file))
        for leads in [(Path(file).stem, function, f"{function}.{Path(file).stem}")]
        for each in _series(paths)
    ]
    uses = Counter(name for *_, names in found for name in set(names))
    return [
        each._replace(name=next((x for x in names if uses[x] == 1), names[-1]), group=home + _kind(each.name))
        for each, home, names in found
    ]


def _kind(name: str) -> str:
    """Columns of one file share a unit, but for forces beside moments, and operations on several fields."""
    found = re.search(r"^(?:forces|moments)|^\w{3,}\(.*\)|\.\w+$", name)
    return found[0] if found else ""
