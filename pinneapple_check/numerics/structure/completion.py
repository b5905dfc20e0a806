"""What a file leaves out of a structure, and a solve can supply: a thickness, a past, a kind of element."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pinneapple_check.fields.structure import Entry, Load, Structure, Support
from pinneapple_check.numerics.interface import SolutionError
from pinneapple_check.numerics.structure.constraints import Constraints
from pinneapple_check.numerics.structure.elements import formulations
from pinneapple_check.numerics.structure.equilibrium import Equilibrium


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
    """The error with that kind of linear brick which the stored field fits far better than any other."""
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
    if not (sizes[first] < 0.5 * sizes[second] and (own := tried[first]).constraints.free.any()):
        return None
    error, enrichment = own.error(), own.structure.parts[0].formulation.enrichment
    if enrichment == "hourglass" and not any(own.causes()):  # each solver controls them in its own way
        apart = np.linalg.norm(tried[2].solution - tried[3].solution, axis=1).max() / error.scale
        error = error._replace(uncertainty=error.uncertainty._replace(discretisation=float(apart)))
    return error, enrichment
