"""Loads as forces on nodes, along x, y and z."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.structure import Array, Load, Structure
from pinneapple_check.numerics.structure.elements import Elements, shape_of_part


class NodalForces(NamedTuple):
    nodes: Array
    """`(elements, nodes of each)`"""
    forces: Array
    """`(elements, nodes of each, size)`"""
    stiffness: Array | None = None
    """How much a heat flow falls as the nodes of its element warm."""


def nodal_forces(structure: Structure, load: Load, values: Array) -> NodalForces:
    if load.kind == "nodal":
        nodes, components = np.divmod(load.rows, structure.size)
        forces = np.eye(structure.size)[components] * load.values
        if structure.turned is not None:
            own, axes = structure.turned
            here = np.isin(nodes, own)
            forces[here] = np.einsum("nij,nj->ni", axes[np.searchsorted(own, nodes[here])], forces[here])
        return NodalForces(nodes[:, None], forces[:, None])
    if load.side is None and load.kind not in ("body", "storage", "gravity", "spin"):
        return _on_shell(structure, load, values)
    return (
        _within(structure, load, values)
        if load.side is None
        else _on_side(structure, load, load.side, values)
    )


def _spread(elements: Elements, density: Array, sizes: Array) -> NodalForces:
    return NodalForces(elements.nodes, elements.rule.values.T @ (density * sizes[..., None]))


def _within(structure: Structure, load: Load, values: Array) -> NodalForces:
    part, density = structure.parts[load.part], load.values[:, None]
    elements = Elements(structure, part, load.rows, shape_of_part(part).of_orders(part.formulation.orders))
    if load.kind == "storage":
        assert part.material.capacity
        rate = (
            part.material.capacity(load.rows, elements.temperatures[1])
            * load.values[:, :1]
            * elements.weights
        )
        basis = elements.thermal_basis if part.formulation.enrichment == "hourglass" else elements.rule.values
        matrix = basis.T @ (rate[..., None] * basis)
        return NodalForces(
            elements.nodes, matrix @ (load.values[:, 1:, None] - values[elements.nodes]), matrix
        )
    if load.kind == "spin":
        arm = elements.places + (elements.at_points(values) if structure.finite else 0.0) - density[..., 1:4]
        density = density[..., :1] * (
            arm - (arm * density[..., 4:]).sum(axis=-1, keepdims=True) * density[..., 4:]
        )
    if load.kind != "body":
        assert part.material.density
        density = density * np.asarray(part.material.density(load.rows, elements.temperatures[1]))[..., None]
    return _spread(elements, density, elements.weights)


def _on_shell(structure: Structure, load: Load, values: Array) -> NodalForces:
    """A pressure pushes along the normal."""
    part = structure.parts[load.part]
    elements = Elements(structure, part, load.rows, rule := shape_of_part(part).gauss())
    corners = (structure.points + (values if structure.finite else 0.0))[elements.nodes]
    areas = np.cross(*(slopes @ corners for slopes in rule.slopes)) * rule.weights
    if load.kind == "pressure":
        return _spread(elements, load.values[:, None] * areas, np.ones(1))
    return _spread(elements, load.values[:, None], np.linalg.norm(areas, axis=-1))


def _on_side(structure: Structure, load: Load, side: int, values: Array) -> NodalForces:
    part, given = structure.parts[load.part], load.values[:, None]
    shape = shape_of_part(part)
    # The triangles of a quadratic wedge have three points, and its quadrilaterals four.
    order = part.formulation.side_order if shape.size > 6 or len(shape.sides[side]) < 4 else 2
    rule, normal = shape.side_gauss(side, order)
    elements = Elements(structure, part, load.rows, rule, structure.finite and load.kind == "pressure")
    areas = np.zeros((len(load.rows), len(rule.places), 3))
    for axis, area in enumerate(elements.chunk.area(normal)):
        areas[..., axis] = area.T * elements.depth
    sizes = np.linalg.norm(areas, axis=-1)
    if load.kind == "pressure":
        return _spread(elements, -given * areas, np.ones(1))
    if load.kind == "traction":
        return _spread(elements, given, sizes)
    power, zero = (4, structure.absolute_zero) if load.kind == "radiation" else (1, 0.0)
    own, factor = elements.at_points(values) - zero, given[..., 1:]
    flows = _spread(elements, factor * ((given[..., :1] - zero) ** power - own**power), sizes)
    slope = power * factor * np.abs(own) ** (power - 1) * sizes[..., None]
    return flows._replace(stiffness=rule.values.T @ (slope * rule.values))
