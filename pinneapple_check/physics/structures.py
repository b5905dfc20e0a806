"""From what was measured of a structure to checks that name the line of its input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.geometry import AXES
from pinneapple_check.fields.structure import Array, Entry, Omission, Structure
from pinneapple_check.numerics.fem.validity import MeshFault, bodies
from pinneapple_check.numerics.structure.completion import with_storage, with_thickness
from pinneapple_check.numerics.structure.energy import energy_ratio
from pinneapple_check.numerics.structure.equilibrium import Equilibrium
from pinneapple_check.numerics.structure.rigid import free_motion
from pinneapple_check.numerics.terms import Equation
from pinneapple_check.physics.consistency import Consistency
from pinneapple_check.physics.findings import at, distant
from pinneapple_check.records import RESOLVED, Check, Status, judge, not_run, number

_MOST_NAMED = 20
_ADRIFT = 0.01
"""Of the displacement: an arbitrary motion under this leaves it usable."""
_MARCHED = "the heat that a transient stores is known only by following it from its start (PC305)"
_DIGITS = "store the fields with more digits, as *NODE OUTPUT does"


def unjudged(omission: Omission) -> Check:
    entry, effect = omission
    rest = {
        "local": "the stored values are taken to be right where it acts",
        "plastic": "only the stored stresses and forces are judged",
        "material": "only the stored forces are held against the loads",
        "unknown": "the result is not held against its deck",
    }
    message = f"the checker cannot reproduce {entry.name}, so {rest[effect]}"
    return not_run(message, Reason.UNSUPPORTED, subject=entry.name, location=entry.location)


def _listed(values: Array) -> str:
    rounded = np.where(np.abs(values) < 1e-4 * np.abs(values).max(), 0.0, values) + 0.0
    return f"({', '.join(map(number, rounded))})" if len(values) > 1 else number(rounded[0])


class Judged:
    """`native` says that the structure is its solver's own, and no guess from a declaration."""

    def __init__(self, structure: Structure, native: bool, subject: str = "") -> None:
        self._given, self.native = structure, native
        self.subject = subject or (
            f"{structure.name} in {structure.step}" if structure.step else structure.name
        )
        self.is_heat = structure.size == 1
        self.is_posed = all(each.effect != "unknown" for each in structure.omissions) and bool(
            structure.parts
        )

    @cached_property
    def structure(self) -> Structure:
        return with_storage(with_thickness(self._given)) if self.is_posed else self._given

    @cached_property
    def equilibrium(self) -> Equilibrium:
        return Equilibrium(self.structure)

    @cached_property
    def consistency(self) -> Consistency:
        return Consistency(self.equilibrium, self.native)

    def omissions(self) -> list[Omission]:
        """The gravest first."""
        dropped = self.equilibrium.constraints.dropped if self.is_posed else []
        found = [*self.structure.omissions, *(Omission(entry, "local") for entry in dropped)]
        if not (found or self.structure.parts):
            found = [Omission(Entry("a model with no solid element"), "unknown")]
        if self.structure.finite:
            found = [
                each._replace(effect="material") if "NLGEOM" in each.entry.name else each for each in found
            ]
        return sorted(found, key=lambda each: each.effect != "unknown")[:_MOST_NAMED]

    @property
    def carries_loads(self) -> bool:
        """Whether nodal forces are stored, and loads known to hold them against."""
        return bool(self.structure.forces and self.equilibrium.external.any())

    def unheld(self) -> MeshFault | None:
        """A body on which no support, film or unknown force acts, or too few to keep it in place.

        A solver gives it any place, or any level.
        """
        structure, equilibrium = self.structure, self.equilibrium
        pairs = (
            np.column_stack([dofs, dofs[np.searchsorted(equations, equations)]])
            for _, equations, dofs, _ in structure.links
        )
        body = bodies(
            len(structure.points),
            [*(part.nodes for part in structure.parts), *(each // structure.size for each in pairs)],
        )
        held = np.asarray(equilibrium.constraints.held.reshape(structure.values.shape).any(axis=1))
        for each in (each for each in equilibrium.applied if each.stiffness is not None):
            held[each.nodes] = True
        # Shells and beams may be joined by knots that the solver makes.
        if any(part.kind in ("shell", "beam") for part in structure.parts):
            return None
        if not len(free := np.flatnonzero(equilibrium.used & ~np.isin(body, body[held]))):
            return None if self.is_heat else self._adrift(body)
        message = (
            f"nothing holds a part of {len(free):,} nodes, as{{at}}: support "
            "it, or merge or tie it to the rest"
        )
        return MeshFault("joints", len(free), int(free[0]), message, certain=bool(held.any()))

    def _adrift(self, body: Array) -> MeshFault | None:
        if not (found := free_motion(self.equilibrium, body)):
            return None
        message = (
            f"no support keeps a part of {len(found.nodes):,} nodes, as{{at}}, from {found.name}, and "
            f"{100 * found.drift:.0f} % of {self.subject} is such a motion, of any size: add one"
        )
        return MeshFault("supports", len(found.nodes), int(found.nodes[0]), message, found.drift > _ADRIFT)

    def _load_entry(self) -> Entry | None:
        """The largest load, which a finding points at if nothing tells the loads apart."""
        pairs = zip(self.structure.loads, self.equilibrium.applied, strict=True)
        return max(
            ((np.abs(each.forces).sum(), load.entry) for load, each in pairs),
            key=lambda p: p[0],
            default=(0, None),
        )[1]

    def supports(self, tolerance: float) -> Iterator[Check]:
        structure, equilibrium = self.structure, self.equilibrium
        if not (structure.supports or structure.links):
            return
        if not equilibrium.stored.any():
            raise CannotJudge(f"{structure.name} is not stored; ask for it in the step's output")
        found = equilibrium.constraints.local(np.where(equilibrium.stored[:, None], structure.values, np.nan))
        rounding = np.linalg.norm(structure.rounding, axis=1).repeat(structure.size)
        measures = [
            (entry, dofs, found[dofs] - values, rounding[dofs]) for entry, dofs, values in structure.supports
        ]
        for entry, equations, dofs, factors in structure.links:
            net, size, noise = (
                np.bincount(equations, each)
                for each in (factors * found[dofs], np.abs(factors), np.abs(factors) * rounding[dofs])
            )
            measures.append((entry, dofs[np.diff(equations, prepend=-1) > 0], net / size, noise / size))
        scale, checks = (
            equilibrium.scale(
                np.where(
                    equilibrium.stored[:, None], equilibrium.values, equilibrium.values[equilibrium.stored][0]
                )
            ),
            [],
        )
        for entry, dofs, off, noise in measures:
            if np.isfinite(off).any():
                worst = int(np.nanargmax(np.abs(off) - noise))
                place, own = self.structure.place(dofs[worst] // structure.size), found[dofs[worst]]
                name = structure.name if self.is_heat else f"{structure.name}{dofs[worst] % 3 + 1}"
                check = judge(
                    f"the error of {self.subject} under {entry.name}",
                    abs(off[worst]) / scale,
                    tolerance,
                    noise=noise[worst] / scale,
                    resolved=RESOLVED,
                    detail=f"{name} is {own + 0.0:.6g}, not {own - off[worst] + 0.0:.6g},{at(place)}",
                    remedy=_DIGITS,
                    evidence={"worst": place},
                )
                checks.append(
                    replace(check, subject=f"{self.subject}: {entry.name}", location=entry.location)
                )
        findings = [check for check in checks if check.is_finding][:_MOST_NAMED]
        yield from findings or sorted(checks, key=lambda check: (not check.passed, check.value))[-1:]

    def balance(self, tolerance: float) -> Check:
        if self.structure.transient:
            return not_run(_MARCHED, Reason.UNSUPPORTED, subject=self.subject)
        found, entry = self.equilibrium.balance(), self._load_entry()
        what, carried = (
            ("energy", "the supports take") if self.is_heat else ("force", "the reactions balance")
        )
        is_read = not self.is_heat or all(part.kind == "solid" for part in self.structure.parts)
        name = "RFL" if self.is_heat else "RF"
        return judge(
            f"the {what} imbalance",
            found.value,
            tolerance,
            noise=found.uncertainty,
            detail=f"{carried} {_listed(found.found)}, and the loads add up to {_listed(found.expected)}",
            remedy=f"store {name} too" if is_read and not self.structure.forces else _DIGITS,
            evidence={"reactions": found.found.tolist(), "loads": found.expected.tolist()},
            extent={"net": float(np.linalg.norm(found.found - found.expected))},
            subject=self.subject,
            location=entry and entry.location,
        )

    def residual(self, tolerance: float) -> Check:
        if self.structure.transient:
            return not_run(_MARCHED, Reason.UNSUPPORTED, subject=self.subject)
        try:
            found, entry = self.equilibrium.residual(), self._load_entry()
        except CannotJudge:
            if self.structure.is_linear or not (work := self.consistency.work):
                raise
            return replace(self.consistency.judged(*work, tolerance), subject=self.subject)
        place = self.structure.place(found.node)
        return judge(
            f"the residual of the nodal {'heat flows' if self.is_heat else 'forces'}",
            found.value,
            tolerance,
            noise=found.uncertainty,
            detail=(
                f"the node{at(place)} carries {_listed(found.found)}, and "
                f"its load is {_listed(found.expected)}"
            ),
            remedy=_DIGITS,
            evidence={"worst": place},
            subject=self.subject,
            location=entry and entry.location,
        )

    def error(self, tolerance: float, consistency: float) -> Check:
        check = distant(self.equilibrium.error(), Equation("", ()), tolerance, AXES, None)
        cure = "Run the job again, or undo the change to its input." * self.native
        check = replace(check, subject=self.subject, cure=cure)
        if not check.is_finding:
            return check
        causes = list(self.equilibrium.causes())
        # A load and a modulus move the field alike. The stored stress tells which of them changed.
        if told := [
            each.is_finding for each in self.consistency.checks(consistency) if each.is_finding or each.passed
        ]:
            causes = [each for each in causes if each[2] == any(told)] or causes
        if not causes:
            return replace(check, location=(entry := self._load_entry()) and entry.location)
        text = ", or ".join(f"{number(factor)} times {entry.name}" for entry, factor, _ in causes[:3])
        evidence = {**check.evidence, "fits": {entry.name: factor for entry, factor, _ in causes[:3]}}
        return replace(
            check,
            message=f"{check.message}; it was solved with {text}",
            evidence=evidence,
            location=causes[0][0].location,
        )

    def locking(self, tolerance: float) -> Iterator[Check]:
        structure = self.structure
        if self.is_heat or not (
            structure.is_linear and structure.is_compressible and (found := energy_ratio(structure))
        ):
            return
        ratio, place = found[0], self.structure.place(found[1])
        if ratio > tolerance / 2 and any(
            each.is_enriched and each.value < RESOLVED for _, _, each in self.consistency.misfits
        ):
            return
        cure = f"most{at(place)}: use quadratic ones, or more of them, and store all of their nodes"
        check = judge(
            "the ratio of the strain energies by full and by reduced integration",
            ratio,
            tolerance,
            detail=f"the elements lock or hourglass, {cure}",
            evidence={"worst": place},
            subject=self.subject,
        )
        # Correct bricks with incompatible modes reach 1.9, and plain ones that lock by half little more.
        if check.passed and ratio > tolerance / 2:
            message = f"{check.message}, but the elements may lock or hourglass, {cure}"
            check = replace(check, status=Status.NOT_RUN, reason=Reason.UNDER_RESOLVED, message=message)
        yield check
