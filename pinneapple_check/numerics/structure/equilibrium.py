"""How far a structure's stored field is from equilibrium, in its solver's own elements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.structure import Array, Entry, Part, Structure
from pinneapple_check.numerics.estimate.linear import Inverse
from pinneapple_check.numerics.estimate.measures import thinned
from pinneapple_check.numerics.estimate.scales import scale
from pinneapple_check.numerics.interface import SolutionError
from pinneapple_check.numerics.structure.constraints import Constraints
from pinneapple_check.numerics.structure.elements import batches
from pinneapple_check.numerics.structure.loads import NodalForces, nodal_forces
from pinneapple_check.numerics.structure.stiffness import inverse
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.records import Uncertainty

STORED = 1e-5
"""The relative rounding of stored forces and stresses, and of what follows from coordinates."""
_UNEXPLAINED = 0.05
"""Of the error: what a factor on one entry may leave, if it is to explain it."""
_KNOTS = 0.2
"""Of a load: what the rigid knots at the folds of a shell or a beam may add to it in a large deflection."""
_LAYER = 0.02
"""A thick layer of quadratic bricks also bulges within its plane, which is not reproduced."""
_ITERATIONS = 20
_MOST_CAUSES = 6
"""Of the loads, and of the materials: so many of the largest are tried, each with one more solve."""


class Imbalance(NamedTuple):
    value: float
    uncertainty: float
    node: int
    """Where it is largest."""
    found: Array
    expected: Array


class Equilibrium:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.constraints = structure, Constraints(structure)
        self.used: Array = np.asarray(self.constraints.stiff.any(axis=1))
        self.stored: Array = self.used & np.isfinite(structure.values).all(axis=1)
        self.values = np.nan_to_num(structure.values)
        self._inverse: Inverse | None = None
        self.is_complete = bool((self.stored == self.used).all())

    def _summed(self, pieces: Iterator[tuple[Array, Array]]) -> Array:
        total: Array = np.zeros(self.values.shape)
        for nodes, forces in pieces:
            np.add.at(total, nodes.ravel(), forces.reshape(-1, total.shape[1]))
        return total

    def internal(self, structure: Structure, values: Array, parts: Sequence[Part]) -> Array:
        return self._summed(
            (each.nodes, each.forces(values)) for part in parts for each in batches(structure, part)
        )

    @cached_property
    def applied(self) -> list[NodalForces]:
        return [nodal_forces(self.structure, load, self.values) for load in self.structure.loads]

    @cached_property
    def external(self) -> Array:
        return self._summed(each[:2] for each in self.applied)

    @cached_property
    def from_field(self) -> tuple[Array, Array]:
        """The nodal forces that the stored field takes, and the most that they are off by."""
        found = np.zeros((2, *self.values.shape))
        for each in (each for part in self.structure.parts for each in batches(self.structure, part)):
            for total, local in zip(found, (each.forces(self.values), each.forces_rounding()), strict=True):
                np.add.at(total, each.nodes.ravel(), local.reshape(-1, total.shape[1]))
        return found[0], found[1]

    @cached_property
    def has_reactions_only(self) -> bool:
        """Where the loads count too, a free node's force is round-off, and seldom an exact zero."""
        assert self.structure.forces
        forces = self.structure.forces[1][
            self.used & self.constraints.free.reshape(self.values.shape).all(axis=1)
        ]
        return bool(len(forces) and not forces.any())

    @cached_property
    def from_file(self) -> Array | None:
        """The stored nodal forces, loads included. NaN where there are none."""
        if self.structure.forces is None:
            return None
        found = self.structure.forces[1] + (self.external if self.has_reactions_only else 0.0)
        return np.where(self.constraints.stiff, found, 0.0)

    def _forces(self, needed: Array, at_supports: bool) -> tuple[Array, Array]:
        """As stored if they are, and else from the field."""
        if not (self.structure.is_linear or self.external.any()):
            raise CannotJudge("there is no load to hold the stored forces against", Reason.UNSUPPORTED)
        stored = self.from_file
        if (
            stored is not None
            and (at_supports or not self.has_reactions_only)
            and np.isfinite(stored[needed]).all()
        ):
            return (found := np.nan_to_num(stored)), STORED * np.abs(found)
        if self.structure.is_linear and self.is_complete:
            return self.from_field
        name = "RF" if self.structure.size > 1 else "RFL"
        raise CannotJudge(f"no nodal forces are stored to hold against the loads; store {name} at every node")

    def balance(self) -> Imbalance:
        """Of the loads and the reactions, by their work in a rigid motion of all that is free."""
        structure, constraints = self.structure, self.constraints
        kinds = {part.kind for part in structure.parts}
        units = np.eye(structure.size)
        units *= ["axisymmetric" not in kinds, 1, "layer" not in kinds] if structure.size > 1 else 1
        rigid = units[:, None] * ~np.isin(np.arange(len(self.values)), structure.pivots)[:, None]
        moved = np.array([constraints.spread(constraints.local(each) * constraints.free) for each in rigid])
        left = (rigid - moved) * constraints.stiff
        # The force on a loose node may include that of a spring or a contact, so there the free ones are
        # summed.
        summed = -moved * constraints.stiff if structure.loose.any() else left
        forces, rounding = self._forces((np.abs(summed) > 1e-9).any(axis=0), not structure.loose.any())
        reactions = np.einsum("dnc,nc->dn", summed, forces) - np.einsum("dnc,nc->dn", left, self.external)
        loads = np.einsum("dnc,nc->dn", moved + left, self.external)
        found, expected = -reactions.sum(axis=1), loads.sum(axis=1)
        # Loads that cancel, and the couple at a clamp, set a floor.
        floor = 0.05 * np.linalg.norm(loads, axis=0).sum() + 1e-3 * np.linalg.norm(reactions, axis=0).sum()
        size = max(np.linalg.norm(found), np.linalg.norm(expected), floor, self._least_force)
        noise = np.linalg.norm(np.einsum("dnc,nc->d", np.abs(summed), rounding)) + _KNOTS * size * bool(
            structure.finite and kinds & {"shell", "beam"}
        )
        return Imbalance(
            float(np.linalg.norm(found - expected) / size), float(noise / size), 0, found, expected
        )

    @cached_property
    def _least_force(self) -> float:
        """Under a thermal strain or a rigid motion, all forces may be round-off."""
        structure, tiny = self.structure, float(np.finfo(float).tiny)
        if not structure.parts or any(
            part.material.tangent is None or part.kind in ("shell", "beam") for part in structure.parts
        ):
            extent = np.ptp(structure.points[self.used], axis=0) if self.used.any() else np.zeros(1)
            stress = np.abs(np.nan_to_num(structure.stress[2])).max() if structure.stress else 0.0
            return max(1e-3 * float(stress * np.median(extent) ** 2), tiny)
        return max(1e-3 * float(next(batches(structure, structure.parts[0])).forces_rounding().max()), tiny)

    def residual(self) -> Imbalance:
        """Of the nodal forces and the loads, wherever a node is free."""
        constraints, is_stored = self.constraints, not self.structure.is_linear
        if not constraints.free.any():
            raise CannotJudge("no node is free, so no force can be out of balance", Reason.UNSUPPORTED)
        # A solver may store some components only.
        given = (
            np.isfinite(self.from_file[self.used]).any(axis=0)
            if is_stored and self.from_file is not None
            else True
        )
        forces, rounding = (
            self._forces(constraints.stiff & given, False)
            if is_stored or not self.is_complete
            else self.from_field
        )
        found, expected = (
            constraints.gathered(each).reshape(forces.shape) * given for each in (forces, self.external)
        )
        # A solver iterates until what is left is a small share of its largest forces.
        # And a sector of bricks is not quite a ring.
        is_exact = not is_stored and all(
            part.kind in ("solid", "plane-strain") for part in self.structure.parts
        )
        floor = (1e-3 if is_exact else 0.1) * np.linalg.norm(forces)
        size = max(np.linalg.norm(found), np.linalg.norm(expected), floor, self._least_force)
        node, noise = (
            int(np.argmax(np.abs(found - expected).sum(axis=1))),
            constraints.gathered(rounding, True),
        )
        value, knots = (
            float(np.linalg.norm(found - expected) / size),
            any(part.kind in ("shell", "beam") for part in self.structure.parts),
        )
        return Imbalance(
            value,
            float(np.linalg.norm(noise) / size) + _KNOTS * (knots and self.structure.finite),
            node,
            found[node],
            expected[node],
        )

    def scale(self, values: Array) -> float:
        own = values[self.used]
        size = np.linalg.norm(own, axis=1).max() if own.shape[1] > 1 else scale(own.min(), own.max())
        return max(float(size), float(np.ptp(self.values[self.stored])) / 100) or 1.0

    @cached_property
    def solution(self) -> Array:
        """By Newton's method, of which a linear problem takes one step."""
        structure, constraints = self.structure, self.constraints
        unknown = constraints.held & np.isnan(constraints.prescribed)
        if not self.stored.any() or (unknown & (self.used & ~self.stored).repeat(structure.size)).any():
            raise CannotJudge(
                f"{structure.name} is not stored at every node; ask for it in the step's output"
            )
        values = constraints.admissible(self.values)
        for _ in range(_ITERATIONS if constraints.free.any() else 0):
            state = replace(structure, values=values) if structure.size == 1 else structure
            applied = [nodal_forces(state, load, values) for load in structure.loads]
            is_stored = np.array_equal(values, self.values)
            forces = self.from_field[0] if is_stored else self.internal(state, values, structure.parts)
            residual = constraints.gathered(forces - self._summed(each[:2] for each in applied))
            self._inverse = inverse(state, constraints, applied)
            values = values - (step := constraints.spread(self._inverse(residual)))
            if structure.size > 1 or np.abs(step).max() <= 1e-3 * self.scale(values):
                return values
        if constraints.free.any():
            raise CannotJudge("Newton's method does not converge from the stored field", Reason.UNSUPPORTED)
        return values

    def error(self) -> SolutionError:
        structure, size = self.structure, self.scale(self.solution)
        errors, places = (
            (self.values - self.solution)[self.stored],
            structure.points[self.stored] / structure.length,
        )
        sizes = np.linalg.norm(errors, axis=1)
        shown = thinned(len(sizes), worst := int(np.argmax(sizes)))
        return SolutionError(
            [Variable(structure.name, structure.name)] * structure.size,
            float(sizes[worst]) / size,
            Uncertainty(
                2 * float(np.linalg.norm(structure.rounding[self.stored], axis=1).max()) / size,
                _LAYER * any(part.kind == "layer" for part in structure.parts),
            ),
            size,
            "with the deck's own elements",
            dict(zip(structure.axes, places[worst].tolist(), strict=False)),
            (places[shown], (sizes if structure.size > 1 else errors[:, 0])[shown]),
            remedy="store it in binary, with *NODE OUTPUT",
        )

    def causes(self) -> Iterator[tuple[Entry, float, bool]]:
        """Each entry of which a multiple would remove the error: that factor, and if it is a material's."""
        structure, constraints, error = self.structure, self.constraints, self.values - self.solution
        if self._inverse is None or not self.is_complete or structure.transient:
            return
        start = constraints.admissible(np.where(self.used[:, None], self.values, self.solution))
        solve = self._inverse
        if structure.size == 1:  # radiation and conductivity are nearly linear about the middle
            middle = replace(structure, values=(start + self.solution) / 2)
            solve = inverse(
                middle, constraints, [nodal_forces(middle, each, middle.values) for each in structure.loads]
            )
        loads = sorted(
            zip(structure.loads, self.applied, strict=True), key=lambda p: -np.abs(p[1].forces).sum()
        )
        materials = sorted(structure.parts, key=lambda part: -len(part.nodes))
        tried = [
            *list(dict.fromkeys((load.entry, False) for load, _ in loads))[:_MOST_CAUSES],
            *list(dict.fromkeys((part.material.entry, True) for part in materials))[:_MOST_CAUSES],
        ]
        for entry, is_material in tried:
            if is_material:
                forces = -self.internal(structure, start, [p for p in materials if p.material.entry == entry])
            else:
                forces = self._summed(each[:2] for load, each in loads if load.entry == entry)
            moved = constraints.spread(solve(constraints.gathered(forces)))[self.used]
            change = np.vdot(moved, error[self.used]) / (np.vdot(moved, moved) or np.inf)
            if np.linalg.norm(error[self.used] - change * moved) < _UNEXPLAINED * np.linalg.norm(
                error[self.used]
            ):
                yield entry, float(1 + change), is_material
