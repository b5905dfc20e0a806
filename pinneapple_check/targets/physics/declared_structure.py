"""A declared solid or conductor on a mesh, as the structure that its solver may have seen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Expression, Name
from pinneapple_check.fields.geometry import AXES, Mesh
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.fields.structure import (
    PAIRS,
    Array,
    Entry,
    Load,
    Material,
    Omission,
    Part,
    Structure,
    isotropic,
)
from pinneapple_check.numerics.estimate.rounding import Rounding
from pinneapple_check.numerics.fem.faces import MeshFace
from pinneapple_check.numerics.fem.topology import ElementBlock, topology_of
from pinneapple_check.numerics.interface import Condition
from pinneapple_check.numerics.structure.elements import formulations_of
from pinneapple_check.numerics.structure.energy import deflects_far
from pinneapple_check.numerics.terms import Variable, evaluate

if TYPE_CHECKING:
    from pinneapple_check.numerics.stored import Stored
    from pinneapple_check.targets.physics.result import BoundResult

_STRESS = re.compile(r"(?i:s|sigma|(?:cauchy|nodal)?[ _-]?stress(?:es)?(?:[ _-]?tensor)?)")
_FLUX = re.compile(r"(?i:q|hfl|(?:heat)?[ _-]?flux)")
_FORCES = {3: re.compile(r"(?i:rf|forc|reactions?(?:[ _-]?forces?)?)"), 1: re.compile(r"(?i:rfl)")}
_PLASTIC = re.compile(r"(?i:pe|peeq|\w*plastic[ _-]?strain\w*)")


class DeclaredStructure:
    """Its lengths, fields and parameters are in SI, or in the declared system. A plane lies in x and y."""

    def __init__(self, case: BoundResult, frame: Frame, calculus: Stored) -> None:
        assert isinstance(frame.geometry, Mesh)
        self.case, self.frame, self.calculus, self.mesh = case, frame, calculus, frame.geometry
        self.names, self.topology = case.problem.names, topology_of(frame.geometry)
        assert case.problem.kind
        self.size, self.unknown = (
            1 if case.problem.kind.is_scalar else 3,
            self.names.field(next(iter(case.problem.kind.roles))),
        )
        self.radius, self.roughness, self.is_compressible = case.problem.radius, 0.0, True
        self.length = unit.factor if (unit := self.names.field_table.unit_of(self.mesh.axes[0])) else 1.0
        self._read: dict[Variable, Array] = {}
        own = sorted(self.mesh.axes, key=lambda axis: (not (self.radius and axis == self.radius.axis), axis))
        self.order = [AXES.index(axis) for axis in (*own, *(each for each in AXES if each not in own))]

    def _value(
        self, expression: Expression, nodes: Array, cells: Array | None = None, shares: Array | None = None
    ) -> Array:
        """At the nodes or, by `shares` of them, within their cells."""

        def leaf(name: Name) -> Any:
            if not isinstance(name, Variable):
                if name.name == "t":
                    return self.frame.time or 0.0
                nodal = self.mesh.points[:, self.mesh.axes.index(name.name)][nodes].astype(float)
            elif self.frame.fields[name.field].on == "cells":
                if cells is None:
                    raise CannotJudge(
                        f"{name.field} is stored on cells; store it at the nodes", Reason.UNSUPPORTED
                    )
                return self._stored(name)[cells, None]
            else:
                nodal = self._stored(name)[nodes]
            return nodal if shares is None else nodal @ shares

        return np.asarray(evaluate(expression, leaf), float)

    def _stored(self, variable: Variable) -> Array:
        if variable not in self._read:
            self._read[variable] = self.calculus.values(variable, self.calculus.selected[-1])
        return self._read[variable]

    def _nodal(self, name: str) -> Array:
        """`(nodes, 1 or 3)`, turned into the plane."""
        value, every = self.names.in_si(name), np.arange(len(self.mesh.points))
        if isinstance(value, Expression):
            return np.broadcast_to(self._value(value, every), every.shape)[:, None]
        found = np.zeros((len(every), 3))
        for axis, each in zip(self.names.axes, value, strict=True):
            found[:, AXES.index(axis)] = self._value(each, every)
        return found[:, self.order]

    def _parameter(self, name: str, cells: ElementBlock) -> list[Array]:
        """For each component, the mean of each cell.

        How much it varies within them adds to the uncertainty.
        """
        value, size = self.names.in_si(name), cells.shape.size
        inside, places = 0.99 * np.eye(size) + 0.01 / size, cells.first + np.arange(len(cells.nodes))
        found = [
            self._value(each, cells.nodes, places, inside)
            for each in ([value] if isinstance(value, Expression) else value)
        ]
        for each in (each for each in found if each.ndim and each.any()):
            self.roughness = max(
                self.roughness, float(np.sqrt(np.mean(np.ptp(each, axis=1) ** 2) / np.mean(each**2))) / 2
            )
        return [np.broadcast_to(each.mean(axis=1) if each.ndim else each, places.shape) for each in found]

    def _material(self, cells: ElementBlock) -> Material:
        name = "k" if self.size == 1 else "E"
        entry = Entry(f"the declared {name}", self.case.target.locate("parameters", name))
        if self.size == 1:
            given = self._parameter("k", cells)
            along = dict(zip(self.names.axes, given * (len(self.names.axes) // len(given)), strict=True))
            diagonal = np.column_stack([along.get(AXES[axis], given[0]) for axis in self.order])
            return Material(entry, lambda rows, _: diagonal[rows, None, None] * np.eye(3))
        (modulus,), (poisson,) = self._parameter("E", cells), self._parameter("nu", cells)
        self.is_compressible &= bool(poisson.max() <= 0.45)
        material = Material(entry, lambda rows, _: isotropic(modulus[rows, None], poisson[rows, None]))
        if "alpha" not in self.case.problem.given:
            return material
        (alpha,) = self._parameter("alpha", cells)
        return material._replace(
            expansion=lambda rows, at: (alpha[rows, None] * at)[..., None] * [1, 1, 1, 0, 0, 0]
        )

    def _field(self, pattern: re.Pattern[str], components: tuple[int, ...]) -> tuple[Field, Array] | None:
        """With no unit, it is in that of the parameters only if the lengths have not been converted."""
        for name, field in self.frame.fields.items():
            if pattern.fullmatch(name) and field.components in components and self.case.is_sound(name):
                unit = self.names.field_table.unit_of(name)
                if unit or self.length == 1:
                    return field, field.values.reshape(-1, field.components) * (unit.factor if unit else 1.0)
        return None

    def _vectors(self, values: Array) -> Array:
        if values.shape[1] == 3:
            return values[:, self.order]
        listed = sorted(self.order[:2])
        return np.column_stack(
            [values[:, [listed.index(each) for each in self.order[:2]]], np.zeros(len(values))]
        )

    def _stress(self) -> tuple[str, str, Array] | None:
        is_plane = len(self.mesh.axes) == 2
        sizes = (3, len(self.mesh.axes)) if self.size == 1 else (6, 9, 3, 4) if is_plane else (6, 9)
        if not (found := self._field(_FLUX if self.size == 1 else _STRESS, sizes)):
            return None
        field, values = found
        if self.size == 1:
            return field.name, field.on, -self._vectors(values)
        if field.components < 6:  # xx, yy, xy; the same with zz third; or two rows of two
            is_square = field.components == 4 and np.allclose(values[:, 1], values[:, 2], 1e-5, 0)
            turn = slice(None, None, 1 if self.order[0] < self.order[1] else -1)
            plane = np.column_stack(
                [values[:, [0, 3] if is_square else [0, 1]][:, turn], values[:, 1 if is_square else -1]]
            )
            whole = np.full((len(values), 6), np.nan)
            whole[:, [0, 1, 3]] = plane
            return field.name, field.on, whole
        tensor = (values[:, PAIRS] if field.components == 6 else values.reshape(-1, 3, 3))[:, self.order][
            :, :, self.order
        ]
        whole = tensor[:, [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]].astype(float)
        if is_plane and not whole[:, 2].any():  # many a writer leaves out what is normal to the plane
            whole[:, 2] = np.nan
        return field.name, field.on, whole

    def posed(self) -> Structure:
        spec, mesh, is_plane = self.case.spec, self.mesh, len(self.mesh.axes) == 2
        points = np.zeros((len(mesh.points), 3))
        points[:, : len(mesh.axes)] = mesh.points[
            :, [mesh.axes.index(AXES[each]) for each in self.order[: len(mesh.axes)]]
        ]
        kind: Any = (
            "solid"
            if not is_plane
            else "axisymmetric"
            if self.radius
            else "plane-stress"
            if spec.plane_stress
            else "plane-strain"
        )
        parts = [
            Part(
                c.shape.family,
                c.nodes,
                formulations_of(c.shape)["full"],
                self._material(c),
                kind,
                cells=c.first + np.arange(len(c.nodes)),
            )
            for c in self.topology.blocks
        ]
        assert self.case.problem.kind
        values = self._nodal(next(iter(self.case.problem.kind.roles)))
        rounding = Rounding.of(self.calculus, self.unknown, self.calculus.selected[-1], mesh.points)
        moved = (
            2
            * np.ptp(values, axis=0)
            * rounding.coordinates
            * np.abs(points).max()
            / np.ptp(points, axis=0).max()
        )
        forces = None if is_plane else self._field(_FORCES[self.size], (self.size,))
        structure = Structure(
            self.unknown[0].field,
            points * self.length,
            parts,
            values,
            max(rounding.fields.values()) * np.abs(values) + moved,
            np.zeros(len(points), bool),
            stress=self._stress(),
            forces=(forces[0].name, forces[1]) if forces and forces[0].on == "points" else None,
            roughness=self.roughness,
            is_compressible=self.is_compressible,
            axes=tuple(AXES[each] for each in self.order[: len(mesh.axes)]),
            length=self.length,
        )
        if self.size == 1:
            return structure
        if "alpha" in self.case.problem.given:
            structure.temperatures = (self._nodal("T_ref")[:, 0], self._nodal("T")[:, 0])
        plastic = (
            name
            for name, field in self.frame.fields.items()
            if _PLASTIC.fullmatch(name) and field.extremes.magnitude
        )
        structure.omissions = [Omission(Entry(f"the plastic strain {name}"), "material") for name in plastic]
        structure = replace(structure, finite=deflects_far(structure))
        return self.loaded(structure) if structure.forces else structure

    def loaded(self, structure: Structure) -> Structure:
        """With the declared loads. The nodes of any other face, and those that are held, are loose."""
        boundary = self.topology.boundary
        loose = self.topology.nodes_of(self.topology.joints)  # a structure knows no ties
        known = [np.zeros((len(self.unknown), len(sides.rows)), bool) for sides in boundary]
        loads = [self._weight(index, cells) for index, cells in enumerate(self.topology.blocks)]
        for condition in self.case.conditions(self.unknown, self.mesh.axes):
            if condition.boundary.points is not None:
                return replace(structure, loose=~loose)
            face, row = MeshFace(self.mesh, condition.boundary), self.unknown.index(condition.variable)
            if condition.kind not in ("flux", "point"):
                loose |= face.marked
                continue
            loads += self._applied(condition, face, row)
            for marks, chosen in zip(known, face.within, strict=True):
                marks[row] |= chosen
        in_plane = self.names.along_axes(self.unknown, "", ())
        for sides, marks in zip(boundary, known, strict=True):
            loose[sides.nodes[~marks[[each in in_plane for each in self.unknown]].all(axis=0)]] = True
        return replace(structure, loads=loads, loose=loose)

    def _applied(self, condition: Condition, face: MeshFace, row: int) -> Iterator[Load]:
        """A load on a face is taken at its centre."""
        where, axes = condition.boundary.name, AXES if len(self.unknown) == 3 else self.names.axes
        entry, component = (
            Entry(f"bc.{where}", self.case.target.locate("bc", where)),
            self.order.index(AXES.index(axes[row])),
        )
        if condition.kind == "point":
            nodes = np.flatnonzero(face.marked)
            scale = self.length ** len(self.mesh.axes) * (2 * np.pi if self.radius else 1) / len(nodes)
            yield Load(
                "nodal",
                entry,
                3 * nodes + component,
                scale * self._value(condition.value, nodes).reshape(-1, 1),
            )
            return
        pressure = self.case.pressure_on(where)
        for sides in () if pressure and component else face.sides:
            part = next(index for index, cells in enumerate(self.topology.blocks) if cells is sides.cells)
            mean = np.full((sides.nodes.shape[1], 1), 1 / sides.nodes.shape[1])
            size = self._value(pressure or condition.value, sides.nodes, None, mean) * np.ones(
                (len(sides.rows), 1)
            )
            values = size if pressure else size * self.length * np.eye(3)[component]
            yield Load("pressure" if pressure else "traction", entry, sides.rows, values, part, sides.side)

    def _weight(self, index: int, cells: ElementBlock) -> Load:
        force, own = np.zeros((len(cells.nodes), 3)), [AXES.index(axis) for axis in self.names.axes]
        if isinstance(self.names.in_si("body_force"), list):
            force[:, own] += np.column_stack(self._parameter("body_force", cells))
        if gravity := self.case.problem.gravity:
            force[:, own] += self._parameter("rho", cells)[0][:, None] * np.column_stack(
                self._parameter(gravity, cells)
            )
        entry = Entry("the body force", self.case.target.locate("parameters"))
        return Load("body", entry, np.arange(len(force)), force[:, self.order], index)
