"""What a file leaves out of a structure, and a solve can supply: a thickness, a past, a kind of element."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pinneapple_check.fields.structure import Entry, Load, Structure, Support
from pinneapple_check.numerics.interface import SolutionError
from pinneapple_check.numerics.structure.constraints import Constraints
from pinneapple_check.numerics.structure.elements import formulations, shape_of_part
from pinneapple_check.numerics.structure.equilibrium import Equilibrium

_FAR_BETTER = 0.5
"""Of the residual: what another kind of element may leave, if it is to be the solver's."""
_MOST_FITTED = 50_000
"""Nodes of a plate whose thickness is fitted, at a dozen solves."""


def with_thickness(structure: Structure) -> Structure:
    """A file keeps the middle of a layer only, from which the motion of its faces follows."""
    layers = [part for part in structure.parts if part.kind == "layer"]
    if not (
        layers
        and structure.is_linear
        and all(np.isfinite(structure.values[part.nodes]).all() for part in layers)
    ):
        return structure
    dofs = np.flatnonzero(np.arange(structure.values.size) % 3 < 2)
    alone = replace(
        structure,
        parts=layers,
        supports=[Support(Entry(""), dofs, np.nan_to_num(structure.values).ravel()[dofs])],
        links=(),
        loads=(),
        turned=None,
        loose=structure.loose & False,
    )
    return replace(
        structure, values=np.where(np.isnan(structure.values), np.nan, Equilibrium(alone).solution)
    )


def as_layer(structure: Structure) -> Structure | None:
    """A plate in plane stress as the layer of bricks that its field fits far better, if there is one.

    The loads are those on a unit of thickness. The stored values are kept, for `with_thickness`.
    """
    from scipy.optimize import minimize_scalar

    if {part.kind for part in structure.parts} != {"plane-stress"} or len(structure.points) > _MOST_FITTED:
        return None
    # Unloaded nodes alone decide, so that a wrong load does not.
    loose = structure.loose | Equilibrium(structure).external.any(axis=1)
    loose = structure.loose if loose.all() else loose

    def residual(plate: Structure) -> float:
        own = Equilibrium(with_thickness(replace(plate, loose=loose)))
        left = own.constraints.gathered(own.from_field[0] - own.external)
        return float(np.linalg.norm(left)) / plate.parts[0].section

    def integrated(name: str) -> Structure:
        parts = [p._replace(formulation=formulations(p).get(name, p.formulation)) for p in structure.parts]
        return replace(structure, parts=parts)

    is_quadratic = all(shape_of_part(part).degree > 1 for part in structure.parts)
    plate = min(map(integrated, ("full", "reduced" if is_quadratic else "hourglass")), key=residual)
    # A layer that is much thicker than it is wide bends as in plane strain, which is a fault.
    width = float(np.ptp(structure.points[:, :2], axis=0).min())
    best = minimize_scalar(
        lambda power: residual(_thickened(plate, width * 10**power)) ** 2,
        bounds=(-2, 0),
        options={"xatol": 3e-3},
    )
    return _thickened(plate, width * 10**best.x) if best.fun < (_FAR_BETTER * residual(plate)) ** 2 else None


def _thickened(plate: Structure, thickness: float) -> Structure:
    parts = [part._replace(kind="layer", section=thickness) for part in plate.parts]
    loads = [
        each._replace(values=each.values * thickness) if each.kind == "nodal" else each
        for each in plate.loads
    ]
    return replace(plate, parts=parts, loads=loads)


def with_storage(structure: Structure) -> Structure:
    """The last increment of a transient, from the state that the ones before it lead to."""
    if structure.transient is None:
        return structure
    (state, times, pose), now = structure.transient, 0.0
    for time in times:
        step = structure if time == times[-1] else replace(pose(time), values=state)
        state = Constraints(step).admissible(state)  # CalculiX stores no heat at a prescribed node
        stored = (
            Load(
                "storage",
                Entry("the heat capacity", part.material.entry.location),
                np.arange(len(part.nodes)),
                np.insert(state[part.nodes, 0], 0, 1 / (time - now), axis=1),
                index,
            )
            for index, part in enumerate(step.parts)
        )
        step, now = replace(step, loads=[*step.loads, *stored]), time
        state = state if time == times[-1] else Equilibrium(step).solution
    return step


def in_own_elements(structure: Structure) -> tuple[SolutionError, str] | None:
    """The error with that kind of brick which the stored field fits far better than any other."""
    if layer := as_layer(structure):
        return Equilibrium(with_thickness(layer)).error(), "one layer of"
    ways = [formulations(part) for part in structure.parts]
    if not all("hourglass" in each for each in ways):
        return None
    full, enriched, soft = (ways[0][name] for name in ("full", "incompatible", "hourglass"))
    tried = [
        Equilibrium(replace(structure, parts=[part._replace(formulation=each) for part in structure.parts]))
        for each in (full, enriched, soft, soft._replace(hourglass=10 * soft.hourglass))
    ]
    sizes = [np.linalg.norm(each.constraints.gathered(each.from_field[0] - each.external)) for each in tried]
    first, second = np.argsort(sizes)[:2]
    if not (sizes[first] < _FAR_BETTER * sizes[second] and (own := tried[first]).constraints.free.any()):
        return None
    error, enrichment = own.error(), own.structure.parts[0].formulation.enrichment
    if enrichment == "hourglass" and not any(own.causes()):  # each solver controls them in its own way
        apart = np.linalg.norm(tried[2].solution - tried[3].solution, axis=1).max() / error.scale
        error = error._replace(uncertainty=error.uncertainty._replace(discretisation=float(apart)))
    return error, enrichment
