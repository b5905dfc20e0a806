"""Whether the stresses and forces that a structural solver stored follow from its field."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinneapple_check.numerics.structure import recovery
from pinneapple_check.numerics.structure.equilibrium import Equilibrium
from pinneapple_check.numerics.structure.plasticity import NO_YIELD
from pinneapple_check.physics.findings import at
from pinneapple_check.records import RESOLVED, Check, judge, number


class Consistency:
    def __init__(self, equilibrium: Equilibrium, native: bool) -> None:
        self.structure, self.equilibrium, self.native = equilibrium.structure, equilibrium, native

    @property
    def _flows(self) -> bool:
        """Whether it is plastic, and its field gives all its strains.

        A layer's thickness and incompatible modes are not stored.
        """
        structure = self.structure
        return (
            {each.effect for each in structure.omissions} - {"local"} == {"plastic"}
            and not (structure.finite and structure.temperatures)
            and not any(
                part.kind in ("plane-stress", "layer") or part.formulation.enrichment == "incompatible"
                for part in structure.parts
            )
        )

    @cached_property
    def misfits(self) -> list[tuple[str, str, recovery.Misfit]]:
        """Of each stored field, with what it was held against."""
        structure, found = self.structure, []
        forces = (
            self.equilibrium.from_file
            if self.native or not structure.is_linear
            else structure.forces and structure.forces[1]
        )
        is_elastic = all(each.effect == "local" for each in structure.omissions)
        is_objective = not (
            structure.finite
            and any(part.formulation.enrichment == "incompatible" for part in structure.parts)
        )
        law = f"{structure.name} and the {'conductivity' if structure.size == 1 else 'material'}"
        if structure.stress and is_elastic and is_objective:
            found.append((structure.stress[0], law, recovery.stress_misfit(structure, self.native)))
        if structure.stress and self._flows:
            found.append((structure.stress[0], law, recovery.plastic_misfit(structure)))
        if structure.forces and forces is not None:
            if structure.is_linear:
                found.append(
                    (structure.forces[0], law, recovery.force_misfit(structure, forces, self.native))
                )
            elif not found and self.work:
                found.append(self.work)
        return [(name, against, misfit) for name, against, misfit in found if misfit]

    @cached_property
    def work(self) -> tuple[str, str, recovery.Misfit] | None:
        """It takes every force on the body, and none that a contact or a spring adds."""
        structure, equilibrium = self.structure, self.equilibrium
        stress, forces, used = structure.stress, equilibrium.from_file, equilibrium.used
        if not (
            stress
            and structure.forces
            and forces is not None
            and stress[1] == "points"
            and equilibrium.is_complete
        ):
            return None
        is_thin = any(part.kind in ("shell", "beam") for part in structure.parts)
        if is_thin or (structure.loose.any() and (self.native or equilibrium.has_reactions_only)):
            return None
        found = np.isfinite(np.hstack([forces, stress[2]])[used]).all() and recovery.work_misfit(
            structure, forces
        )
        return (stress[0], f"the work of {structure.forces[0]}", found) if found else None

    def _fits_other_strain(self, tolerance: float) -> bool:
        """Whether the stress follows from the linear strain in place of Green's, or the reverse."""
        structure = self.structure
        if (
            structure.size == 1
            or not structure.stress
            or any(e.effect != "local" for e in structure.omissions)
        ):
            return False
        other = recovery.stress_misfit(replace(structure, finite=not structure.finite), self.native)
        return bool(other and other.value < tolerance)

    def checks(self, tolerance: float) -> Iterator[Check]:
        return (self.judged(*each, tolerance) for each in self.misfits)

    def judged(self, name: str, against: str, misfit: recovery.Misfit, tolerance: float) -> Check:
        value, uncertainty, node, factor, order, _, strength, is_mean = misfit
        owner = next(
            part
            for part in self.structure.parts
            if (part.nodes == node).any() or part is self.structure.parts[-1]
        )
        detail, entry = f"worst{at(self.structure.place(node))}", owner.material.entry
        if strength is not None:
            entry = next(each.entry for each in self.structure.omissions if each.effect == "plastic")
            how = "without" if strength == NO_YIELD else f"with {number(strength)} times the stresses of"
            detail = f"it was solved {how} {entry.name}: run the job again"
        elif factor is not None:
            detail = f"it is {number(factor)} times what they give: compare {entry.name} with the solver's"
        elif order:
            detail = f"its shear components are in the order {order}, where readers expect xy, yz, xz"
        elif self.native and value > tolerance and self._fits_other_strain(tolerance):
            detail = (
                f"it was solved {'without' if self.structure.finite else 'with'} NLGEOM: run the job again"
            )
        return judge(
            f"the misfit of {'the mean stress in ' * is_mean}{name} with {against}",
            value,
            tolerance,
            noise=uncertainty,
            resolved=RESOLVED,
            detail=detail,
            evidence={
                "worst": self.structure.place(node),
                "factor": factor if strength in (None, NO_YIELD) else strength,
            },
            subject=f"{name} in {self.structure.step}" if self.structure.step else name,
            location=entry.location,
        )
