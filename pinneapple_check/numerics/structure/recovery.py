"""What follows from a structure's field and material: stresses and nodal forces, against the stored ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.structure import Array, Part, Structure
from pinneapple_check.numerics.structure.elements import Elements, batches, formulations, shape_of_part
from pinneapple_check.numerics.structure.equilibrium import STORED
from pinneapple_check.numerics.structure.plasticity import NO_YIELD, mean_stress, with_strength
from pinneapple_check.numerics.structure.sampling import sample

_SURE = 0.3
"""Of a misfit: what a common factor or another order may leave of it, if that is to be its cause."""
_AVERAGING = 3
"""Averaging to the nodes hides a stress's variation: one-point bricks in bending keep about a third of it."""
_SHEARS = ("xy", "yz", "xz")


class Misfit(NamedTuple):
    """Of stored values against those that follow from the field, over the size of the larger."""

    value: float
    uncertainty: float
    node: int
    factor: float | None = None
    """The stored values are this multiple of the others."""
    order: str = ""
    """They would fit with their shear components in this order."""
    is_enriched: bool = False
    """They fit elements with incompatible modes best."""
    strength: float | None = None
    """They would fit with this multiple of the yield stresses."""
    is_mean: bool = False
    """Only the mean of the normal stresses was compared."""


def variants(structure: Structure, parts: list[Part], native: bool) -> Iterator[list[Part]]:
    """The parts as they are or, if their solver is not known, in each of its possible ways."""
    names = dict.fromkeys(name for part in parts for name in formulations(part))
    for name in (
        [""] if native else [name for name in names if name != "incompatible" or not structure.finite]
    ):
        yield [part._replace(formulation=formulations(part).get(name, part.formulation)) for part in parts]


def _at_nodes(elements: Elements, at_points: Array, way: str) -> Array:
    shape = elements.shape
    if way == "mean":
        return np.broadcast_to(
            at_points.mean(axis=1, keepdims=True), (len(at_points), shape.size, at_points.shape[2])
        )
    if way == "own":
        return at_points
    if way == "full" and len(elements.rule.places) >= shape.size:
        return np.asarray(np.linalg.pinv(elements.rule.values) @ at_points)
    return np.asarray(shape.linear.at(shape.nodes).values @ shape.to_vertices(elements.rule) @ at_points)


def _recovered(structure: Structure, parts: list[Part], way: str) -> tuple[Array, Array]:
    """Stresses and their rounding: on the cells, or averaged over the elements round each node."""
    assert structure.stress
    (_, on, stored), values = structure.stress, np.nan_to_num(structure.values)
    sums, counts = np.zeros((2, *stored.shape)), np.zeros((len(stored), 1))
    for part in parts:
        shape = shape_of_part(part)
        is_plain = (
            way == "own"
            and not part.formulation.enrichment
            and part.prestress is None
            and part.prestrain is None
        )
        inside = shape.nodes + 1e-6 * (shape.corners.mean(axis=0) - shape.nodes)
        for each in batches(structure, part, shape.at(inside) if is_plain else None):
            found = (each.stress(values), each.stress_rounding())
            places = each.nodes if on == "points" or part.cells is None else part.cells[each.rows, None]
            for total, local in zip(sums, found, strict=True):
                own = "mean" if on == "cells" else "fit" if way == "own" and not is_plain else way
                np.add.at(total, places, _at_nodes(each, local, own)[:, : places.shape[1]])
            np.add.at(counts, places, 1)
    return tuple(sums / np.where(counts, counts, np.nan))


def _misfit(
    stored: Array, derived: list[Array], rounding: Array, places: Array, are_alike: bool, roughness: float
) -> Misfit | None:
    """`derived` holds what each way of working them out gives.

    Their spread is the uncertainty of any other.
    """
    noise = float(np.linalg.norm(rounding))
    distances = [float(np.linalg.norm(stored - each)) for each in derived]
    nearest = derived[int(np.argmin(distances))]
    if (size := float(max(np.linalg.norm(stored), np.linalg.norm(nearest)))) <= noise:
        return None
    node, value = int(places[np.argmax(np.abs(stored - nearest).sum(axis=1))]), min(distances) / size
    found = Misfit(value, noise / size + STORED + roughness, node)
    factors = [float(np.vdot(each, stored) / (np.vdot(each, each) or np.inf)) for each in derived]
    left, factor = min(
        (np.linalg.norm(stored - factor * each) / size, factor)
        for factor, each in zip(factors, derived, strict=True)
    )
    if left < _SURE * min(value, np.linalg.norm(stored) / size):
        return found._replace(factor=factor)
    for order in list(permutations(range(3)))[1:] if stored.shape[1] == 6 else ():
        if np.linalg.norm(stored - nearest[:, [0, 1, 2, *np.add(order, 3)]]) / size < _SURE * value:
            return found._replace(order=", ".join(_SHEARS[each] for each in order))
    spread = 0.0 if are_alike else max(float(np.linalg.norm(each - nearest)) for each in derived)
    return found._replace(uncertainty=found.uncertainty + spread / size)


@np.errstate(all="ignore")
def stress_misfit(structure: Structure, native: bool) -> Misfit | None:
    """None where the stresses are round-off. A solver takes them to the nodes in one of several ways."""
    assert structure.stress
    _, on, stored = structure.stress
    sizes = np.nansum(stored**2, axis=1) + 0 * stored[:, 0] if on == "points" else 0 * structure.values[:, 0]
    # A solver counts its springs and gaps among the elements round a node.
    nodes, parts = sample(structure, np.where(structure.loose & native, np.nan, sizes))
    if not parts:
        return None
    extrapolates = native and all(part.kind == "solid" for part in parts)
    ways = ("mean",) if on == "cells" else ("fit", "own") if extrapolates else ("fit", "own", "mean")
    tried = [(each, way) for each in variants(structure, parts, native) for way in ways]
    found = [_recovered(structure, *each) for each in tried]
    places = nodes
    if on == "cells":
        places, nodes = (
            np.concatenate(each)
            for each in zip(*((part.cells, part.nodes[:, 0]) for part in parts), strict=True)
        )
    given = np.isfinite(stored[places])
    derived = [np.where(given, each[places], 0.0) for each, _ in found]
    misfit = _misfit(
        np.where(given, stored[places], 0.0),
        derived,
        found[0][1][places] * given / 2,
        nodes,
        False,
        structure.roughness,
    )
    if misfit:
        nearest = tried[int(np.argmin([np.nansum((stored[places] - each) ** 2) for each in derived]))][0]
        misfit = misfit._replace(
            is_enriched=any(part.formulation.enrichment == "incompatible" for part in nearest)
        )
    if misfit and structure.finite:  # measures of stress differ by about the strain
        assert parts[0].material.tangent
        modulus = np.abs(parts[0].material.tangent(np.zeros(1, int), np.zeros((1, 1)))).max()
        thinning = not native or any(part.kind == "plane-stress" for part in parts)
        return misfit._replace(
            uncertainty=misfit.uncertainty + thinning * 4 * float(np.abs(derived[0]).max() / modulus)
        )
    return misfit


@np.errstate(all="ignore")
def plastic_misfit(structure: Structure) -> Misfit | None:
    """Of the mean stress or, where the hardening is known, of the whole: whichever is the surer."""
    assert structure.stress
    nodes, parts = sample(structure, np.where(structure.loose, np.nan, np.sum(structure.stress[2] ** 2, 1)))
    if not parts:
        return None
    stored = structure.stress[2][nodes]

    def derived(strength: float) -> Array:
        scaled = [with_strength(each, strength) for each in parts]
        return np.array(_recovered(structure, scaled, "full"))[:, nodes]

    found, rounding = derived(1.0)
    mean = _misfit(mean_stress(stored), [mean_stress(found)], mean_stress(rounding) / 2, nodes, True, 0.0)
    if mean and mean.factor is None:  # a large flow leaves the change of volume to the element's details
        mean = mean._replace(uncertainty=mean.uncertainty + mean.value)
    misfits = [mean._replace(is_mean=True)] if mean else []
    curves = (part.material.hardening for part in parts)
    is_known = structure.is_first_loading and all(each is None or len(each) for each in curves)
    if is_known and (whole := _misfit(stored, [found], rounding / 2, nodes, True, 0.0)):
        slope = (derived(1.01)[0] - found) / 0.01
        fitted = 1 + float(np.vdot(slope, stored - found) / (np.vdot(slope, slope) or np.inf))
        # All that flowed may since have unloaded; round a neck or a hinge by one factor, but not within it.
        order = np.inf if structure.finite else 2
        before = np.linalg.norm((stored - found).ravel(), order)
        left, strength = min(
            (np.linalg.norm((stored - derived(each)[0]).ravel(), order), each) for each in (fitted, NO_YIELD)
        )
        unloading = float(np.linalg.norm(slope) / np.linalg.norm(found))
        misfits.append(
            whole._replace(strength=strength, factor=None)
            if left < _SURE * before
            else whole._replace(uncertainty=whole.uncertainty + unloading + (mean.value if mean else 0.0))
        )
    return max(misfits, key=lambda each: each.value - each.uncertainty, default=None)


@np.errstate(all="ignore")
def force_misfit(structure: Structure, stored: Array, native: bool) -> Misfit | None:
    """At the nodes whose forces stand far above what rounding of the field can do."""
    nodes, parts = sample(structure, np.where(structure.loose & native, np.nan, np.abs(stored).sum(axis=1)))
    values, found, rounding = np.nan_to_num(structure.values), [], np.zeros(stored.shape)
    for variant in variants(structure, parts, native):
        found.append(forces := np.zeros(stored.shape))
        for each in (each for part in variant for each in batches(structure, part)):
            np.add.at(forces, each.nodes, each.forces(values))
            if len(found) == 1:
                np.add.at(rounding, each.nodes, each.forces_rounding())
    if not found:
        return None
    sizes = [np.linalg.norm(each[nodes], axis=1) for each in (stored, found[0], rounding)]
    nodes = nodes[np.maximum(sizes[0], sizes[1] * native) > 50 * sizes[2]]
    # Solvers differ on whether a reaction is the force on the body or on its support.
    sign = 1 if native or np.vdot(stored[nodes], found[0][nodes]) >= 0 else -1
    return (
        _misfit(
            sign * stored[nodes],
            [each[nodes] for each in found],
            rounding[nodes] / 2,
            nodes,
            native,
            structure.roughness,
        )
        if len(nodes)
        else None
    )


def work_misfit(structure: Structure, forces: Array) -> Misfit | None:
    """Of the stored stress and the nodal forces, in the stored motion. It holds whatever the material."""
    assert structure.stress
    stress, values = structure.stress[2], np.nan_to_num(structure.values)
    now = replace(structure, points=structure.points + values * structure.finite)
    work = size = rough = 0.0
    for part in structure.parts:
        full = part._replace(formulation=formulations(part)["full"])
        for each in batches(now, full, shape_of_part(part).gauss()):
            strain, local = each.strain(values) * each.weights[..., None], each.at_points(stress)
            work, size = work + np.sum(strain * local), size + np.abs(strain * local).sum()
            rough += np.abs(strain * (local - local.mean(axis=1, keepdims=True))).sum() / each.shape.degree**2
    wanted = float(np.sum(np.nan_to_num(forces) * values))
    if not (largest := max(size, abs(wanted))) > 0:
        return None
    node = int(np.argmax(np.nan_to_num(np.abs(forces * values).sum(axis=1))))
    return Misfit(
        abs(work - wanted) / largest,
        _AVERAGING * float(rough / largest) + STORED,
        node,
        work / wanted if wanted else None,
    )
