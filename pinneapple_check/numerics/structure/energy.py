"""What the strain energy says of a structure: how far it deforms, and whether its elements lock."""

from __future__ import annotations

import numpy as np

from pinneapple_check.fields.structure import Array, Structure
from pinneapple_check.numerics.structure.elements import Elements, batches, formulations, shape_of_part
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
    """The strain energy by full over that by reduced integration, and a node where they differ most.

    A linear triangle or tetrahedron has one strain, so its reduced rule is the mean round each node.
    """
    values, energies = np.nan_to_num(structure.values), np.zeros((2, len(structure.points)))
    rounding = 0.0
    nodes, parts = sample(structure, np.zeros(len(values)))
    for part in (each._replace(prestress=None, prestrain=None) for each in parts):
        ways = formulations(part)
        if "reduced" in ways and part.formulation.enrichment != "incompatible":
            for total, name in zip(energies, ("full", "reduced"), strict=True):
                for each in batches(structure, part._replace(formulation=ways[name])):
                    strain, stress = _strain_and_stress(each, values)
                    np.add.at(
                        total, each.nodes[:, 0], np.einsum("cqs,cqs,cq->c", strain, stress, each.weights)
                    )
                    rounding += _rounding(each)
        elif "reduced" not in ways and shape_of_part(part).degree == 1:
            sums = np.zeros((len(values), 14))
            for each in batches(structure, part):
                strain, stress = _strain_and_stress(each, values)
                density = np.sum(strain * stress, axis=2, keepdims=True)
                columns = np.concatenate([np.ones_like(density), density, strain, stress], axis=2)
                shares = np.einsum("cqs,cq->cs", columns, each.weights) / each.shape.size
                np.add.at(sums, each.nodes, shares[:, None])
                rounding += _rounding(each)
            own = nodes[sums[nodes, 0] > 0]  # round others, the sample lacks elements
            volume, energy, strain, stress = np.split(sums[own], [1, 2, 8], axis=1)
            energies[:, own] += [energy[:, 0], np.sum(strain * stress / volume, axis=1)]
    full, reduced = energies.sum(axis=1)
    if not full > rounding:
        return None
    return float(full / (reduced + rounding)), int(np.argmax(energies[0] - energies[1]))


def _strain_and_stress(elements: Elements, values: Array) -> tuple[Array, Array]:
    strain = elements.strain(values)
    return strain, (elements.tangent @ strain[..., None])[..., 0]


def _rounding(elements: Elements) -> float:
    energy = np.sum(elements.stress_rounding() ** 2 * elements.weights[..., None])
    return float(energy / np.abs(elements.tangent).max())
