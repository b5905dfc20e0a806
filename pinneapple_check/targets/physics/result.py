"""The problem of a stored result."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pinneapple_check.config.values import Amount
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason, nearest
from pinneapple_check.fields.geometry import Geometry, Globe, Mesh
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Result
from pinneapple_check.numerics.estimate.parameter_fit import LEFT_OVER
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, Calculus, SolutionError
from pinneapple_check.numerics.stored import Stored, back_end
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.physics.names import FieldTable
from pinneapple_check.physics.problem import GoverningEquation
from pinneapple_check.readers.names import find_name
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
    def result(self) -> Result:
        """With a cell field for each parameter that is given block by block."""
        stored = self.target.result
        tables = {name: amount for name, amount in self.spec.parameters.items() if amount.blocks}

        def frame(index: int) -> Frame:
            own = stored.frames[index]
            added = (_by_block(own.geometry, name, amount) for name, amount in tables.items())
            return Frame(own.geometry, {**own.fields, **{each.name: each for each in added}}, own.time)

        return replace(stored, frames=LazyFrames(len(stored.times), frame)) if tables else stored

    def is_sound(self, name: str) -> bool:
        return name not in self.target.fields or self.target.is_sound(name)

    @cached_property
    def frame(self) -> Any:
        result = self.result
        if not result.selected:
            raise CannotJudge("the result holds no frame to judge; run the solver first")
        return result.frames[result.selected[-1]]

    def field_table(self) -> FieldTable:
        fields = {name: field.components for name, field in self.frame.fields.items() if field.on != "faces"}
        aliases = {name: axis for axis, name in self.spec.coordinates.items()}
        meanings = {name: field.meaning for name, field in self.frame.fields.items() if field.meaning}
        table = FieldTable(self.frame.geometry.axes, fields, self.target.unit_of, aliases=aliases)
        return table._replace(meanings=meanings, is_globe=isinstance(self.frame.geometry, Globe))

    def calculus(self, variables: Iterable[Variable]) -> Calculus:
        fields = dict.fromkeys(variable.field for variable in variables)
        for name in fields:
            if not self.is_sound(name):
                raise CannotJudge(f"{name} is not finite everywhere; fix that first (PC403)")
        on_cells = fields and all(self.frame.fields[name].on == "cells" for name in fields)
        return self._back_end("cells" if on_cells else "points")

    def require_solid(self, law: GoverningEquation) -> None:
        if not isinstance(self.frame.geometry, Mesh):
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
                cure = (
                    "store S and RF"
                    if len(solid.structure.axes) == 3
                    else "in a plane those depend on the thickness, so check it beside the solver's deck"
                )
                message = f"the result has {cause}, so it is judged by its stress and nodal forces; {cure}"
                raise CannotJudge(message, Reason.UNSUPPORTED)

    def solved(
        self, law: GoverningEquation, calculus: Calculus, problem: BoundaryValueProblem
    ) -> SolutionError:
        """Structural codes enrich their linear bricks, which no quadrature of the plain ones matches."""
        found = super().solved(law, calculus, problem)
        is_solid = law.kind and law.kind.is_solid and isinstance(self.frame.geometry, Mesh)
        if found.value <= self.error_tolerance or not (
            is_solid and (solid := structures_of(self.target).declared)
        ):
            return found
        from pinneapple_check.numerics.structure.completion import in_own_elements
        from pinneapple_check.targets.physics.declared_structure import DeclaredStructure

        own = None
        with suppress(CannotJudge):
            loaded = DeclaredStructure(self, self.frame, cast("Stored", calculus)).loaded(solid.structure)
            own = in_own_elements(loaded) if loaded.roughness < self.error_tolerance else None
        if own is None or not (own[1] or self.error_tolerance < own[0].value <= found.uncertainty.total):
            return found
        (error, enrichment), unit = own, self.problem.names.unit(found.variables[0])
        return error._replace(
            variables=found.variables,
            scale=error.scale / (unit.factor if unit else 1.0),
            method=f"with {enrichment or 'plain'} bricks, which fit the stored field",
            map=None,
            imposed=found.imposed,
            fits=found.fits if abs(error.value - found.value) < LEFT_OVER * found.value else {},
            remedy="check it beside the solver's deck",
        )

    def _back_end(self, on: str) -> Calculus:
        if on not in self._back_ends:
            faces = (
                FACE.fullmatch(where)
                for where, conditions in self.spec.bc.items()
                if any(condition.periodic for condition in conditions.values())
            )
            periodic = {face[1].lower() for face in faces if face}
            self._back_ends[on] = back_end(self.frame, on, len(self.result.selected))(self.result, periodic)
        return self._back_ends[on]

    def rates(self, name: str, setting: Calculus, last: int) -> tuple[str, Array]:
        history, flux = self.target.result.history, self.spec.flux[name]
        if (stored := self.target.stored_name(flux, ("flux", name))) not in history:
            raise DeclarationError(f"{flux} must hold one net outflow rate for each time", ("flux", name))
        return stored, np.asarray(history[stored].values, float)[: last + 1]

    def flow(self) -> EquationForm:
        if "phi" not in self.frame.fields or self.frame.fields["phi"].on != "faces":
            return super().flow()
        return EquationForm(
            self.problem.continuity(), self._back_end("cells")
        )  # without reading the velocity


def _by_block(mesh: Geometry, name: str, amount: Amount) -> Field:
    from pinneapple_check.numerics.fem.topology import topology_of

    blocks, key = mesh.cell_sets if isinstance(mesh, Mesh) else {}, ("parameters", name)
    values = np.full(mesh.cell_count if isinstance(mesh, Mesh) else 0, np.nan)
    for block, value in amount.blocks:
        if (found := find_name(block, blocks)) is None:
            raise DeclarationError(f"the mesh has no block '{block}'; {nearest(block, blocks)}", key)
        values[blocks[found]] = value
    assert isinstance(mesh, Mesh)
    if any(
        np.isnan(values[cells.first : cells.first + len(cells.nodes)]).any()
        for cells in topology_of(mesh).blocks
    ):
        raise DeclarationError(f"some cells have no {name}: give it for each of {', '.join(blocks)}", key)
    (stored,) = amount.expression.names
    return Field.of(stored, np.nan_to_num(values), on="cells")
