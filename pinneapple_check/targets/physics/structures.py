"""A result as structures: those that its solver's input poses, or the one that its declaration does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.fields.geometry import AXES, Mesh
from pinneapple_check.fields.quantities import fields_in_role
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.fields.structure import Omission, StepFrame, Structure
from pinneapple_check.physics.kinds import KINDS

if TYPE_CHECKING:
    from pinneapple_check.numerics.fem.validity import MeshFault
    from pinneapple_check.physics.structures import Judged
    from pinneapple_check.targets.result import ResultTarget

_USUAL = {"displacement": True, "displacements": True, "disp": True, "nt": False, "temperature": False}
"""Names that can only mean the unknown of a solid, or that of a conductor."""


def structures_of(target: ResultTarget) -> Structures:
    """One for each loaded target, so that its rules share what they work out."""
    return target.derived(Structures)


class Structures:
    def __init__(self, target: ResultTarget) -> None:
        self.target = target
        self.frame: Frame = target.result.frames[target.result.selected[-1]]
        self.kind = KINDS.get(target.spec.physics or "")

    @cached_property
    def _steps(self) -> list[Structure | Omission]:
        if not (isinstance(self.frame, StepFrame) and self.frame.pose):
            return []
        frames, selected = self.target.result.frames, self.target.result.selected
        return [frames[index].structure for index in selected]  # type: ignore[attr-defined]

    @cached_property
    def native(self) -> list[Judged]:
        if not self._steps:
            return []
        from pinneapple_check.physics.structures import Judged

        return [Judged(each, native=True) for each in self._steps if isinstance(each, Structure)]

    def omissions(self) -> list[Omission]:
        whole = [each for each in self._steps if isinstance(each, Omission)]
        return list(dict.fromkeys([*whole, *(each for judged in self.native for each in judged.omissions())]))

    @cached_property
    def declared(self) -> Judged | None:
        """What stops the declaration from being posed is reported by the rules for its equation."""
        mesh = self.frame.geometry
        if not (self.kind and self.kind.is_structural and isinstance(mesh, Mesh)):
            return None
        from pinneapple_check.numerics.fem.topology import topology_of
        from pinneapple_check.physics.structures import Judged
        from pinneapple_check.targets.physics import bind
        from pinneapple_check.targets.physics.declared_structure import DeclaredStructure

        case: Any = bind(self.target)
        with suppress(CannotJudge, DeclarationError):
            law = case.problem.built_in
            equation, is_solid = (
                case.expanded(law, steady=True),
                topology_of(mesh).dimension == len(mesh.axes) > 1,
            )
            calculus = case.calculus(equation.variables)
            if (
                is_solid
                and self.unknowns
                and not self.is_thin
                and (not self.kind.is_scalar or "k" in law.tree.names)
            ):
                return Judged(
                    DeclaredStructure(case, case.frame, calculus).posed(), native=False, subject=law.subject
                )
        return None

    @cached_property
    def layer(self) -> Judged | None:
        """A declared plate in plane stress, if its solver took it for one layer of bricks."""
        if not (self.declared and self.declared.structure.is_linear):
            return None
        from pinneapple_check.numerics.structure.completion import as_layer
        from pinneapple_check.physics.structures import Judged
        from pinneapple_check.targets.physics import bind
        from pinneapple_check.targets.physics.declared_structure import DeclaredStructure

        case: Any = bind(self.target)
        calculus = case.calculus(case.expanded(case.problem.built_in, steady=True).variables)
        found = None
        with suppress(CannotJudge, DeclarationError):
            found = as_layer(DeclaredStructure(case, case.frame, calculus).loaded(self.declared.structure))
        return Judged(found, native=False, subject=self.declared.subject) if found else None

    @cached_property
    def unknowns(self) -> dict[str, bool]:
        """The stored displacements and temperatures, each with whether it is the former."""
        fields = self.frame.fields
        found = {name: _USUAL[name.lower()] for name in fields if name.lower() in _USUAL}
        if isinstance(self.frame, StepFrame):
            found |= {"U": True} if "U" in fields else {}
        elif self.kind and self.kind.is_structural:
            from pinneapple_check.targets.physics import bind

            with suppress(CannotJudge, DeclarationError):
                parts = bind(self.target).problem.names.field(next(iter(self.kind.roles)))
                found = {each.field: not self.kind.is_scalar for each in parts}
        usable = (name for name in found if fields[name].on == "points" and fields[name].meaning != "mode")
        return {name: found[name] for name in usable if self.target.is_sound(name)}

    @property
    def is_known(self) -> bool:
        """Whether the unknowns are what they seem, and the body one that is meant to hold together."""
        return bool(self._steps or (self.kind and self.kind.is_structural))

    @cached_property
    def is_thin(self) -> bool:
        """A flat shell or a straight beam looks like a solid of fewer axes, but moves across them."""
        across = [index for index, axis in enumerate(AXES) if axis not in self.frame.geometry.axes]
        moving = (self.frame.fields[name] for name, moves in self.unknowns.items() if moves and across)
        return any(_moves_across(field, across) for field in moving if field.components == 3)

    @cached_property
    def mesh_faults(self) -> list[MeshFault] | None:
        """None unless the mesh is one of elements."""
        mesh = self.frame.geometry
        if (
            not isinstance(mesh, Mesh)
            or mesh.polyhedra
            or not mesh.blocks
            or any("polygon" in each.kind for each in mesh.blocks)
        ):
            return None
        from pinneapple_check.numerics.fem.topology import topology_of
        from pinneapple_check.numerics.fem.validity import cell_fault, closed_cuts, seams

        try:
            topology = topology_of(mesh)
        except CannotJudge:
            return None
        if fault := cell_fault(topology):
            return [] if self._is_sound_at_rest(mesh) else [fault]
        found: list[MeshFault] = []
        for judged in (each for each in self.native if each.is_posed):
            if (free := judged.unheld()) and not found:
                place = judged.structure.points[free.node, [AXES.index(axis) for axis in mesh.axes]]
                found.append(free._replace(node=int(np.abs(mesh.points - place).sum(axis=1).argmin())))
        # A deck's ties and contacts, and the solver's own knots, may act on any of its nodes.
        is_plain = all(
            isinstance(each, Structure) and not (each.omissions or each.links) for each in self._steps
        )
        for name, moves in self.unknowns.items() if is_plain and not found else ():
            values = self.frame.fields[name].values.reshape(len(mesh.points), -1).astype(float)
            flies = moves and np.nanmax(np.abs(values)) > 1e3 * np.ptp(mesh.points, axis=0).max()
            found += seams(topology, name, values, self.is_known or flies)
            if moves and self.is_known and values.shape[1] >= len(mesh.axes):
                own = [AXES.index(axis) for axis in mesh.axes] if values.shape[1] == 3 else slice(None)
                found += closed_cuts(topology, name, values[:, own])
        return found[:1]

    def _is_sound_at_rest(self, mesh: Mesh) -> bool:
        """A crash code stores the displaced points, and its one-point cells may be crushed at a corner."""
        from pinneapple_check.numerics.fem.topology import Topology
        from pinneapple_check.numerics.fem.validity import cell_fault

        fields = self.frame.fields
        names = fields_in_role("D", {name: each.components for name, each in fields.items()}, mesh.axes, {})
        motions = (fields[name].values for name in names)
        return any(
            each.shape == mesh.points.shape
            and np.isfinite(each).all()
            and not cell_fault(Topology(replace(mesh, points=mesh.points - each)))
            for each in motions
        )

    def require_sound_mesh(self) -> None:
        if "PC751" in self.target.session.rules and any(each.certain for each in self.mesh_faults or ()):
            raise CannotJudge(
                "the mesh or a support is at fault, so the solution cannot be judged; fix it first (PC751)"
            )

    @contextmanager
    def judging(self) -> Iterator[None]:
        """A measure that is not finite is `not_run`, and so is a material with no stiffness."""
        try:
            with np.errstate(all="ignore"):
                self.require_sound_mesh()
                yield
        except np.linalg.LinAlgError:
            raise CannotJudge(
                "an element has no stiffness or no volume; correct its material or nodes"
            ) from None

    def all(self, declared: bool) -> Iterator[Judged]:
        yield from (each for each in self.native if each.is_posed)
        yield from filter(None, [self.declared if declared else None])


def _moves_across(field: Field, across: list[int]) -> bool:
    largest = np.nanmax(np.abs(field.values.reshape(-1, 3)), axis=0)
    return bool(largest[across].max() > 0.1 * largest.max())
