"""Functional Mock-up Units, simulated by FMPy. An FMU holds compiled code, so it is a program."""

from __future__ import annotations

import io
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.callables.columns import Array, Columns, rows_of
from pinneapple_check.errors import ModelFailure, nearest
from pinneapple_check.extras import require

if TYPE_CHECKING:
    from pinneapple_check.models.formats import ModelFile

TIME = "time"


def _fmpy() -> Any:
    return require("fmpy", "fmu", "reading FMUs")


def _names(description: Any, *causalities: str) -> list[str]:
    return [each.name for each in description.modelVariables if each.causality in causalities]


def columns(path: Path) -> tuple[list[str], list[str]]:
    """Nothing is run."""
    description = _fmpy().read_model_description(path, validate=False)
    return _names(description, "input", "parameter"), _names(description, "output")


class Fmu:
    """One simulation for each row, to the input `time` or else to the FMU's own stop time."""

    takes_columns = True

    def __init__(self, file: ModelFile) -> None:
        self._folder = tempfile.TemporaryDirectory()
        folder = _fmpy().extract(io.BytesIO(file.data), self._folder.name)
        self._description = _fmpy().read_model_description(folder, validate=False)
        self._instance = _fmpy().instantiate_fmu(folder, self._description)
        self._outputs = list(file.outputs) or _names(self._description, "output")
        self.parameter_names = [*_names(self._description, "input", "parameter"), TIME]
        known = [each.name for each in self._description.modelVariables]
        for name in (name for name in (*file.inputs, *self._outputs) if name not in (*known, TIME)):
            raise ModelFailure(f"the FMU has no variable '{name}'; {nearest(name, known)}")

    def __call__(self, columns: Columns) -> dict[str, Array]:
        rows = (
            {name: column[row].item() for name, column in columns.items()} for row in range(rows_of(columns))
        )
        ends = [self._simulate(row) for row in rows]
        return {name: np.array([end[name] for end in ends]) for name in self._outputs}

    def _simulate(self, values: dict[str, Any]) -> Any:
        self._instance.reset()
        return _fmpy().simulate_fmu(
            self._folder.name,
            validate=False,
            stop_time=values.pop(TIME, None),
            start_values=values,
            output=self._outputs,
            model_description=self._description,
            fmu_instance=self._instance,
        )[-1]
