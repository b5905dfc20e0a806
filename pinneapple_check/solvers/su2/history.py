"""The residuals and coefficients of `history.csv`, and whether they meet what the options ask."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.ending import Ending
from pinneapple_check.fields.history import History, Series, joined
from pinneapple_check.files import decode, refuse_placeholder
from pinneapple_check.readers.limits import MAX_TEXT_BYTES
from pinneapple_check.readers.tables import parse_table
from pinneapple_check.records import Location
from pinneapple_check.solvers.su2.options import Options

ROUND_OFF = -13.0
"""A residual whose logarithm never passes this is noise."""
_BLOW_UP = 6.0
"""Decades by which a residual has risen in a run that SU2 gave up."""
_RESIDUALS = {
    "DENSITY": "Rho",
    "ENERGY": "RhoE",
    "PRESSURE": "P",
    "TEMPERATURE": "T",
    "ENTHALPY": "h",
    "NU_TILDE": "nu",
    "TKE": "k",
    "DISSIPATION": "w",
    **{f"MOMENTUM-{axis}": f"Rho{letter}" for axis, letter in zip("XYZ", "UVW", strict=True)},
    **{f"VELOCITY-{axis}": letter for axis, letter in zip("XYZ", "UVW", strict=True)},
}
_COEFFICIENTS = {"DRAG": "CD", "LIFT": "CL", "SIDEFORCE": "CSF", "TOTAL_HEATFLUX": "HF"}
_COEFFICIENTS |= {f"MOMENT_{axis}": f"CM{axis.lower()}" for axis in "XYZ"}
_MONITOR = re.compile(r"(C(?:D|L|SF|[MF][xyz]))|HF|Avg_\w+")
_TURBULENCE = ("rms[nu]", "rms[k]", "rms[w]")
"""These start from a uniform guess that nearly solves their equation, so their fall says little."""


class Convergence:
    def __init__(self, options: Options, paths: list[Path]) -> None:
        self._options, self._path = options, paths[-1]
        self.steady = not options.is_on("TIME_DOMAIN")
        counter = "Outer_Iter" if options.solver == "MULTIPHYSICS" else "Inner_Iter"
        parts: dict[str, list[Series]] = {}
        for path in paths:
            columns = _columns(path)
            rows = np.arange(len(next(iter(columns.values()), ())), dtype=float)
            steps = columns.get(counter if self.steady else "Time_Iter", rows) + 1
            for name, values in columns.items():
                parts.setdefault(name, []).append(Series(name, steps, values, location=Location(str(path))))
        self.columns = {name: each for name, some in parts.items() if len((each := joined(some)).steps)}
        self.reached = max((float(each.steps[-1]) for each in self.columns.values()), default=None)

    @property
    def _fields(self) -> list[str]:
        default = "RMS_PRESSURE" if self._options.solver.startswith("INC_") else "RMS_DENSITY"
        return [each.upper() for each in self._options.words("CONV_FIELD")] or [default]

    def _goal(self, field: str) -> tuple[Series, float] | None:
        """For a residual, its column and the logarithm that it must reach."""
        kind, _, name = field.rpartition("RMS_")
        if kind not in ("", "REL_") or not (column := self.columns.get(f"rms[{_RESIDUALS.get(name)}]")):
            return None
        least = self._options.number("CONV_RESIDUAL_MINVAL", -14.0)
        return column, least + (float(column.values.max()) if kind else 0.0)

    def _meets(self, field: str) -> bool | None:
        if goal := self._goal(field):
            return bool(goal[0].values[-1] <= goal[1])
        if not (column := self.columns.get(_COEFFICIENTS.get(field, ""))):
            return None
        count = self._options.number("CONV_CAUCHY_ELEMS", 100.0)
        last = column.values[column.steps > column.steps[-1] - count]
        # The mean change in an iteration. Versions differ in its scale, and the file has ten digits.
        change = (
            float(abs(np.diff(last)).sum()) / max(count, 1) / max(abs(last[-1]), 1.0) if len(last) else 1.0
        )
        return len(last) > 1 and change <= 2 * self._options.number("CONV_CAUCHY_EPS", 1e-10) + 1e-10

    @property
    def met(self) -> bool | None:
        """`None` if the history lacks what the criterion is about."""
        with np.errstate(all="ignore"):
            answers = [self._meets(field) for field in self._fields]
        return False if False in answers else None if None in answers else True

    def monitors(self) -> list[Series]:
        found = ((_MONITOR.fullmatch(name), each) for name, each in self.columns.items())
        return [each._replace(group="C" if kind[1] else each.name) for kind, each in found if kind]

    def history(self) -> History:
        goals = {goal[0].name: goal[1] for goal in map(self._goal, self._fields) if goal}
        is_restart, residuals, notes = self._options.is_on("RESTART_SOL"), [], []
        for name, column in self.columns.items() if self.steady else ():
            goal, peak = goals.get(name), float(np.nan_to_num(column.values, nan=-99.0).max())
            is_telling = name.startswith("rms[") and name not in _TURBULENCE and not is_restart
            if goal is not None and not math.isnan(goal):
                notes.append(f"{name} ends at {column.values[-1]:.3g}, and its criterion is {goal:.3g}")
                peak = max(peak, goal + 3) if is_restart or name in _TURBULENCE else peak
            elif not is_telling or peak < ROUND_OFF:
                continue
            with np.errstate(all="ignore"):
                scaled = 10 ** (column.values - peak)
                relative = None if goal is None else float(np.power(10.0, goal - peak))
            residuals.append(column._replace(name=name[4:-1], values=scaled, goal=relative))
        place = self._options.locate("ITER", "INNER_ITER", "OUTER_ITER")
        return History(
            self.steady,
            residuals,
            self.monitors(),
            bool(self.met),
            locations={"iterations": place},
            notes=["each residual is taken over its own peak", *notes],
        )

    def ending(self) -> Ending:
        options = self._options
        keys = ("TIME_ITER",) if not self.steady else ("ITER", "INNER_ITER")
        key = next((each for each in keys if options.words(each)), keys[0])
        goal, every = options.number(key), options.number("HISTORY_WRT_FREQ_INNER", 1.0)
        if math.isnan(goal) or self.reached is None or options.solver == "MULTIPHYSICS":
            return Ending(steady=self.steady)
        may_stop = self.met if self.steady else self._may_end_at(self.reached)
        closed = True if self.reached + every > goal or may_stop else may_stop
        log = Location(str(self._path))
        residuals = (each.values for name, each in self.columns.items() if name.startswith("rms["))
        cause = "divergence" if any(not each[-1] < each[0] + _BLOW_UP for each in residuals) else None
        return Ending(
            self.reached, goal, key, options.locate(key), None, log, closed, self.reached, cause, self.steady
        )

    def _may_end_at(self, step: float) -> bool | None:
        """An unsteady run also ends at MAX_TIME, or when its averages settle."""
        options = self._options
        is_early = (step + 1) * options.number("TIME_STEP") < options.number("MAX_TIME", 1.0)
        is_dual = options.choice("TIME_MARCHING").startswith("DUAL") and not options.number(
            "UNST_CFL_NUMBER", 0.0
        )
        return False if is_early and is_dual and not options.is_on("WINDOW_CAUCHY_CRIT") else None


def _columns(path: Path) -> dict[str, NDArray[Any]]:
    """Tecplot's form differs only in what stands before the names. A run may be in the middle of a row."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"a history may have {MAX_TEXT_BYTES >> 30} GiB at most: write it less often", path)
    if not (data := path.read_bytes()):
        return {}
    refuse_placeholder(path, data[:64])
    text = re.sub(r"(?m)^(?:VARIABLES *= *\\?|(?:TITLE|ZONE).*)", "", decode(data))
    *whole, last = text.split("\n")
    if whole and len(last) < len(whole[-1].rstrip()) and not last.count(",") == whole[-1].count(",") > 0:
        text = text.removesuffix(last)
    if len(text.strip().splitlines()) < 2:
        return {}
    try:
        table = parse_table(text, path)
    except Unreadable as error:
        raise Unreadable(str(error), path, error.line) from None
    # A lone `rms[P]` is read as a name with a unit, and a spreadsheet saves SU2's padded quotes as text.
    names = {x: f"rms[{table.units[x]}]" if x == "rms" and x in table.units else x for x in table.columns}
    return {names[name].strip('" '): values for name, values in table.columns.items()}
