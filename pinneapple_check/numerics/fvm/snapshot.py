"""One frame, ready for the operators. What several checks need is worked out once."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.fields.polymesh import Condition, Patch, PatchedField
from pinneapple_check.fields.polymesh_laws import Laws
from pinneapple_check.fields.polymesh_metrics import chunks, gather, scatter
from pinneapple_check.fields.polymesh_solver import Scheme, SolvedFrame, Solver, Step
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.numerics.digits import half_unit, precision_of
from pinneapple_check.numerics.fvm.conditions import PatchField, by_component, has_value
from pinneapple_check.numerics.fvm.faces import Faces, Volumes
from pinneapple_check.numerics.fvm.gradients import GAUSS, LEAST_SQUARES, CellField, gradient
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.terms import Variable, evaluate


class Derived(Name):
    """A field of the solver's laws."""


class Flux:
    """A stored flux through every face."""

    def __init__(self, field: PatchedField, cells: Volumes) -> None:
        self.field, self._mesh = field, cells.mesh

    def on(self, patch: Patch) -> Array:
        value = self.field.conditions[patch.name].value
        return np.zeros(patch.size) if value is None else value  # none is written on a mirror or a wedge

    def through(self, faces: Faces) -> Array:
        return self.on(faces.patch) if faces.patch else self.field.read(faces.span)

    @cached_property
    def sums(self) -> tuple[Array, Array]:
        """For each cell, the net outflow and the sum of the absolute fluxes."""
        mesh = self._mesh
        net, total = np.zeros((2, mesh.cell_count))
        for span in chunks(mesh.inner_count):
            flux = self.field.read(span).astype(float)
            for cells, add in ((mesh.owner, np.add), (mesh.neighbour, np.subtract)):
                index = cells[span].astype(np.intp)
                scatter(net, index, flux, add)
                scatter(total, index, abs(flux))
        for patch in mesh.sides:
            scatter(net, mesh.owner[patch.faces], self.on(patch))
            scatter(total, mesh.owner[patch.faces], abs(self.on(patch)))
        return net, total


class Snapshot:
    def __init__(self, frame: Frame, cells: Volumes) -> None:
        self.frame, self.cells, self.mesh = frame, cells, cells.mesh
        self.solver: Solver | None = frame.solver if isinstance(frame, SolvedFrame) else None
        self.step = frame.step if isinstance(frame, SolvedFrame) else Step()
        self.laws = frame.laws if isinstance(frame, SolvedFrame) else Laws()
        self._fields: dict[str, CellField] = {}
        self._derived: dict[str, CellField] = {}
        self._fluxes: dict[str, Flux] = {}
        self._gradients: dict[tuple[str, tuple[str, ...]], Array] = {}

    def stored(self, name: str) -> Field:
        if name not in self.frame.fields:
            raise DeclarationError(f"the frame at t = {self.frame.time} has no field '{name}'")
        field = self.frame.fields[name]
        if field.on != "cells":
            raise CannotJudge(
                f"{name} lies on the {field.on} and the unknown on the cells; store both on the cells"
            )
        return field

    def field(self, name: str) -> CellField:
        if name not in self._fields:
            stored = self.stored(name)
            values, edges = by_component(stored.values), {}
            if isinstance(stored, PatchedField):
                for patch, side in self.cells.sides.items():
                    condition = stored.conditions[patch]
                    if self.step.initial and not has_value(condition):  # the solver has yet to work it out
                        condition = condition._replace(kind="zeroGradient")
                    edges[patch] = PatchField(name, condition, side, gather(values, side.owner))
            self._fields[name] = CellField(name, values, edges)
        return self._fields[name]

    def derived(self, name: str) -> CellField:
        """A field of the solver's laws, whether it is stored or follows from those that are."""
        if name not in self.laws.derived:
            if self.solver and name not in self.frame.fields:
                self._stored_at(name)  # which says why not
            return self.field(name)
        if name not in self._derived:
            values, edges = np.atleast_2d(self.at(name) + np.zeros(self.cells.count)), {}
            for patch, side in self.cells.sides.items():
                condition = Condition("calculated", self.at(name, patch) + np.zeros(len(side.owner)))
                edges[patch] = PatchField(name, condition, side, gather(values, side.owner))
            self._derived[name] = CellField(name, values, edges)
        return self._derived[name]

    def at(self, name: str, patch: str | None = None) -> Any:
        """The same on the cells or on a patch, or a number if it is one."""
        return self.laws.reader(lambda each: self._stored_at(each, patch))(name)

    def _stored_at(self, name: str, patch: str | None = None) -> Any:
        assert isinstance(self.frame, SolvedFrame)
        if patch is None or (name != "C" and name not in self.frame.fields):
            return self.frame.in_cells(name)
        if name == "C":
            return self.mesh.face_centres(self.mesh.patches[patch].faces)
        values = self.field(name).edges[patch].value
        return values[0] if len(values) == 1 else values

    def rounding(self, name: str) -> Array:
        """In each cell, of a stored scalar or of a property that follows from T and p."""
        if name not in self.laws.derived:
            return rounding(self.stored(name), self.stored(name).values)

        def shifted(by: str) -> Any:
            return self.laws.reader(lambda x: self._stored_at(x) + (self.rounding(x) if x == by else 0))(name)

        return sum((abs(shifted(each) - self.at(name)) for each in "Tp"), np.zeros(self.cells.count))

    def flux(self, name: str = "phi") -> Flux | None:
        if name not in self._fluxes and name in self.frame.fields:
            field = self.frame.fields[name]
            if isinstance(field, PatchedField) and field.on == "faces" and field.components == 1:
                self._fluxes[name] = Flux(field, self.cells)
        return self._fluxes.get(name)

    def gradient(self, name: str, scheme: Scheme | None = None) -> Array:
        """Without a `scheme`, by one that suits any field."""
        field = self.field(name) if name in self.frame.fields or not self.solver else self.derived(name)
        scheme = scheme or (GAUSS if field.edges else LEAST_SQUARES)
        if (name, scheme.words) not in self._gradients:
            self._gradients[name, scheme.words] = gradient(self.cells, field, scheme)
        return self._gradients[name, scheme.words]

    def solver_gradient(self, name: str, key: str | None = None) -> Array:
        """By the case's scheme for `grad(name)`, or for the `key` that another term names."""
        assert self.solver
        return self.gradient(name, self.solver.scheme("gradSchemes", key or f"grad({name})"))

    def evaluate(self, expression: Expression, patch: str | None = None) -> Any:
        """On the cells or on a patch: an array, or a number if the expression is one."""

        def value(name: Name) -> Any:
            if isinstance(name, Variable):
                field = self.field(name.field)
                return (field.values if patch is None else field.edges[patch].value)[name.component or 0]
            if isinstance(name, Derived):
                return self.at(name.name, patch)
            if name.name == "t":
                return self.frame.time or 0.0
            mesh = self.mesh
            places = mesh.metrics.centres if patch is None else mesh.face_centres(mesh.patches[patch].faces)
            return places["xyz".index(name.name)]

        return evaluate(expression, value)


def rounding(field: Field, values: Array) -> Array:
    """Half a unit in the last stored place of each of `values`, which are some of this field's."""
    return half_unit(values, precision_of(field))
