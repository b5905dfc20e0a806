"""What the strain energy says of a structure: how far it deforms, and whether its elements lock."""

from __future__ import annotations

import numpy as np

from pinneapple_check.fields.structure import Structure
from pinneapple_check.numerics.structure.elements import batches, formulations
from pinneapple_check.numerics.structure.sampling import sample


def deflects_far(structure: Structure) -> bool:
    """A solver that follows large rotations leaves a field whose Green strain takes less energy than its
    linear one.
    """
    extents, values = np.ptp(structure.points, axis=0), structure.values
    if not np.ptp(values, axis=0).max() > 0.02 * extents[extents > 0].min():
        return False
    energies, strain = np.zeros(2), 0.0
    for part in sample(structure, np.zeros(len(values)))[1]:
        ways = formulations(part)
        for each in batches(structure, part._replace(formulation=ways.get("reduced", ways["full"]))):
            both = (each.strain(values), each.green_strain(values)[0])
            energies += [
                np.sum(e * (each.tangent @ e[..., None])[..., 0] * each.weights[..., None]) for e in both
            ]
            strain = max(strain, float(np.abs(both[1]).max()))
    return bool(energies[1] < (0.98 - 4 * strain) * energies[0])


def typical_strain(structure: Structure) -> float:
    """The root mean square over the volume, of that part which takes stress."""
    values, squares, volume = np.nan_to_num(structure.values), 0.0, 0.0
    for part in sample(structure, np.zeros(len(values)))[1]:
        for each in batches(structure, part):
            elastic = (np.linalg.pinv(each.tangent) @ each.stress(values)[..., None])[..., 0]
            squares += np.sum(elastic**2 @ [1, 1, 1, 0.5, 0.5, 0.5] * each.weights)
            volume += each.weights.sum()
    return float(np.sqrt(squares / volume)) if volume else 0.0


def energy_ratio(structure: Structure) -> tuple[float, int] | None:
    """The strain energy by full over that by reduced integration, and a node where they differ most."""
    values, energies = np.nan_to_num(structure.values), np.zeros((2, len(structure.points)))
    rounding = 0.0
    for part in sample(structure, np.zeros(len(values)))[1]:
        if "reduced" not in (ways := formulations(part)) or part.formulation.enrichment == "incompatible":
            continue
        for total, name in zip(energies, ("full", "reduced"), strict=True):
            for each in batches(
                structure, part._replace(formulation=ways[name], prestress=None, prestrain=None)
            ):
                strain = each.strain(values)
                density = np.einsum("cqs,cqs->cq", strain, (each.tangent @ strain[..., None])[..., 0])
                np.add.at(total, each.nodes[:, 0], (density * each.weights).sum(axis=1))
                rounding += (
                    np.sum(each.stress_rounding() ** 2 * each.weights[..., None]) / np.abs(each.tangent).max()
                )
    full, reduced = energies.sum(axis=1)
    return (
        (float(full / (reduced + rounding)), int(np.argmax(energies[0] - energies[1])))
        if full > rounding
        else None
    )
