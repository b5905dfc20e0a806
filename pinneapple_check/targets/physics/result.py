"""The problem of a stored result."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.fields.geometry import Globe, Mesh
from pinneapple_check.numerics.interface import Array, Calculus
from pinneapple_check.numerics.stored import back_end
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.physics.names import FieldTable
from pinneapple_check.physics.problem import GoverningEquation
from pinneapple_check.targets.physics.problem import FACE, BoundProblem, EquationForm
from pinneapple_check.targets.physics.structures import structures_of

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget


class BoundResult(BoundProblem):
    target: ResultTarget

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._back_ends: dict[str, Calculus] = {}

    @cached_property
    def _frame(self) -> Any:
        result = self.target.result
        if not result.selected:
            raise CannotJudge("the result holds no frame to judge; run the solver first")
        return result.frames[result.selected[-1]]

    def field_table(self) -> FieldTable:
        fields = {name: field.components for name, field in self._frame.fields.items() if field.on != "faces"}
        aliases = {name: axis for axis, name in self.spec.coordinates.items()}
        meanings = {name: field.meaning for name, field in self._frame.fields.items() if field.meaning}
        table = FieldTable(self._frame.geometry.axes, fields, self.target.unit_of, aliases=aliases)
        return table._replace(meanings=meanings, is_globe=isinstance(self._frame.geometry, Globe))

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        fields = dict.fromkeys(variable.field for variable in variables)
        for name in fields:
            if not self.target.is_sound(name):
                raise CannotJudge(f"{name} is not finite everywhere; fix that first (PC403)")
        on_cells = fields and all(self._frame.fields[name].on == "cells" for name in fields)
        return self._back_end("cells" if on_cells else "points")

    def require_solid(self, law: GoverningEquation) -> None:
        if not isinstance(self._frame.geometry, Mesh):
            return
        structures = structures_of(self.target)
        structures.require_sound_mesh()
        if law.kind and law.kind.is_solid:
            if structures.is_thin:
                message = (
                    "the cells are shells or beams, which move across themselves; "
                    "check the solver's deck with it"
                )
                raise CannotJudge(message, Reason.UNSUPPORTED)
            if (solid := structures.declared) and not solid.structure.is_linear:
                cause = "large deflections" if solid.structure.finite else "plastic strain"
                message = (
                    f"the result has {cause}, so it is judged by its stress and nodal forces; store S and RF"
                )
                raise CannotJudge(message, Reason.UNSUPPORTED)

    def _back_end(self, on: str) -> Calculus:
        if on not in self._back_ends:
            faces = (
                FACE.fullmatch(where)
                for where, conditions in self.spec.bc.items()
                if any(condition.periodic for condition in conditions.values())
            )
            periodic = {face[1].lower() for face in faces if face}
            self._back_ends[on] = back_end(self._frame.geometry, on)(self.target.result, periodic)
        return self._back_ends[on]

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        history, flux = self.target.result.history, self.spec.flux[name]
        if (stored := self.target.stored_name(flux, ("flux", name))) not in history:
            raise DeclarationError(f"{flux} must hold one net outflow rate for each time", ("flux", name))
        return stored, np.asarray(history[stored].values, float)[: last + 1]

    def flow(self) -> EquationForm:
        if "phi" not in self._frame.fields or self._frame.fields["phi"].on != "faces":
            return super().flow()
        return EquationForm(
            self.problem.continuity(), self._back_end("cells")
        )  # without reading the velocity
