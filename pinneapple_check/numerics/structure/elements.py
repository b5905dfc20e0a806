"""Strains and stresses at the quadrature points. Arrays are `(cells, points of a cell, ...)`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pinneapple_check.fields.geometry import AXES, CellBlock, Mesh
from pinneapple_check.fields.structure import PAIRS, Array, Formulation, Part, Structure
from pinneapple_check.numerics.fem.quadrature import Chunk
from pinneapple_check.numerics.fem.shapes import QuadratureRule, Shape, shape_of
from pinneapple_check.numerics.fem.topology import ElementBlock, Topology
from pinneapple_check.numerics.structure.plasticity import logarithmic_strain, radial_return

_ENTRIES = 1 << 19
"""Of the strain matrices of one batch."""
_ROWS, _COLUMNS = [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]
_SECTOR = np.radians(2)
"""Of the bricks that CalculiX makes of axisymmetric elements."""


def shape_of_part(part: Part) -> Shape:
    return shape_of(part.family, part.nodes.shape[1])


def formulations(part: Part) -> dict[str, Formulation]:
    return formulations_of(shape_of_part(part))


def formulations_of(shape: Shape) -> dict[str, Formulation]:
    """The ways in which solvers integrate cells of this shape."""
    full, reduced = (
        Formulation((order,) * len(shape.simplices), 2)
        for order in (2 * shape.degree, max(2 * shape.degree - 2, 1))
    )
    if len(shape.simplices) == 1:
        return {"full": reduced}
    is_brick = shape.degree == 1 and shape.family != "wedge"
    enriched = {
        "incompatible": full._replace(enrichment="incompatible"),
        "hourglass": full._replace(enrichment="hourglass"),
    }
    wedge = {"wedge": Formulation((reduced.orders[0], full.orders[0]), 2)} if shape.family == "wedge" else {}
    return {"full": full, "reduced": reduced, **wedge, **(enriched if is_brick else {})}


def batches(structure: Structure, part: Part, rule: QuadratureRule | None = None) -> Iterator[Elements]:
    rule = rule or shape_of_part(part).of_orders(part.formulation.orders)
    step = _ENTRIES // (rule.values.size * 2 * structure.size**2) + 1
    for start in range(0, len(part.nodes), step):
        yield Elements(structure, part, np.arange(start, min(start + step, len(part.nodes))), rule)


@lru_cache(4)
def _space(structure: Structure, dimension: int, deformed: bool) -> Topology:
    points = structure.points + np.nan_to_num(structure.values) if deformed else structure.points
    return Topology(Mesh(AXES[:dimension], points[:, :dimension], [CellBlock("line", np.zeros((1, 2), int))]))


class Elements:
    def __init__(
        self, structure: Structure, part: Part, rows: Array, rule: QuadratureRule, deformed: bool = False
    ) -> None:
        self.structure, self.part, self.rows, self.rule = structure, part, rows, rule
        self.shape, self.nodes = shape_of_part(part), part.nodes[rows]
        self._space = _space(
            structure, 3 if part.kind in ("shell", "beam") else self.shape.dimension, deformed
        )
        self.chunk = Chunk(self._space, ElementBlock(self.shape, part.nodes, 0), rows, rule)

    def at_points(self, nodal: Array) -> Array:
        return np.asarray(self.rule.values @ nodal[self.nodes].reshape(*self.nodes.shape, -1))

    @cached_property
    def places(self) -> Array:
        return self.at_points(self.structure.points)

    @cached_property
    def depth(self) -> Any:
        """What turns an area of a plane part into a volume."""
        return (
            2 * np.pi * np.abs(self.chunk.coordinate(0).T)
            if self.part.kind == "axisymmetric"
            else self.part.section
        )

    @cached_property
    def weights(self) -> Array:
        return np.asarray(
            np.broadcast_to(self.chunk.volume.T, (len(self.nodes), len(self.rule.places))) * self.depth
        )

    @cached_property
    def slopes(self) -> Array:
        """Of the shape functions: `(cells, points, 3, nodes)`."""
        found = np.zeros((*self.weights.shape, 3, self.shape.size))
        for axis, slope in enumerate(self.chunk.slopes()):
            found[:, :, axis] = slope
        return self._mean(found) if self.part.formulation.enrichment == "hourglass" else found

    def _mean(self, values: Array) -> Array:
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        return np.broadcast_to(np.einsum("cq,cq...->c...", shares, values)[:, None], values.shape)

    @cached_property
    def _hoop(self) -> Array | None:
        """The hoop strain of a unit radial motion of each node. On the axis it is the radial strain."""
        if self.part.kind != "axisymmetric" or self.structure.size == 1:
            return None
        radii = self.places[..., :1]
        on_axis = np.abs(radii) <= 1e-9 * np.abs(radii).max()
        found = np.where(on_axis, self.slopes[:, :, 0], self.rule.values / np.where(on_axis, 1, radii))
        return self._mean(found) if self.part.formulation.enrichment == "hourglass" else found

    @cached_property
    def strains(self) -> Array:
        """Of each degree of freedom of an element: `(cells, points, 6 or 3, degrees)`."""
        if self.structure.size == 1:
            return self.slopes
        found = _symmetric(self.slopes, self._hoop)
        if self.part.kind == "layer" and self.part.formulation.enrichment == "hourglass":
            found[:, :, 2, 2::3] = 2 / (self.shape.size * self.part.section)
        elif self.part.kind == "layer":  # its transverse shear is linear through the thickness
            found[:, :, 2, 2::3] = self.rule.values * 2 / self.part.section
            found[:, :, 4:, 2::3] = self.slopes[:, :, [1, 0]] / np.sqrt(3)
        if self.part.formulation.enrichment != "incompatible":
            return found
        modes = _symmetric(self._bubble_slopes(), None)
        modes = modes[..., np.arange(modes.shape[-1]) % 3 < self.shape.dimension]
        coupling = self._integrated(modes, self.tangent @ np.concatenate([modes, found], axis=-1))
        count = modes.shape[-1]
        return np.asarray(
            found - modes @ np.linalg.solve(coupling[..., :count], coupling[..., count:])[:, None]
        )

    def _bubble_slopes(self) -> Array:
        """Wilson's modes, with Taylor's correction: the Jacobian of the centre, so that they pass the patch
        test.
        """
        size = self.shape.dimension
        centre = (
            self.shape.at(np.full((1, size), 0.5)).slopes[:, 0]
            @ self.structure.points[self.nodes][..., :size]
        )
        scale = self.rule.weights.T / self.weights
        found = np.zeros((*self.weights.shape, 3, size))
        found[:, :, :size] = np.linalg.inv(centre)[:, None] * (1 - 2 * self.rule.places)[:, None]
        return np.asarray(found * (scale / scale.mean(axis=1, keepdims=True))[..., None, None])

    def _integrated(self, left: Array, right: Array) -> Array:
        weighted = (left * self.weights[..., None, None]).reshape(len(left), -1, left.shape[-1])
        return np.asarray(weighted.transpose(0, 2, 1) @ right.reshape(len(left), -1, right.shape[-1]))

    @cached_property
    def thermal_basis(self) -> Array:
        """From the temperatures of the nodes to those that the material sees."""
        way, shape = self.part.formulation.temperature, self.shape
        if way == "linear":  # through the values at the points of the reduced rule
            reduced = shape.gauss(-1)
            return np.asarray(
                shape.linear.at(self.rule.places).values @ shape.to_vertices(reduced) @ reduced.values
            )
        return np.full(self.rule.values.shape, 1 / shape.size) if way == "mean" else self.rule.values

    @cached_property
    def temperatures(self) -> list[Array]:
        """Where there is no thermal strain, and now."""
        structure = self.structure
        nodal = [structure.values[:, 0]] * 2 if structure.size == 1 else structure.temperatures
        if nodal is None:
            return [np.zeros((1, 1))] * 2
        return [np.nan_to_num(each[self.nodes]) @ self.thermal_basis.T for each in nodal]

    @cached_property
    def _turn(self) -> Array | None:
        """From a strain along x, y and z to that along the material's axes."""
        if self.part.material.axes is None:
            return None
        axes = self.part.material.axes(self.places)
        if self.structure.size == 1:
            return axes.swapaxes(-1, -2)
        straight = axes[..., _ROWS, :][..., _ROWS] * axes[..., _COLUMNS, :][..., _COLUMNS]
        crossed = axes[..., _COLUMNS, :][..., _ROWS] * axes[..., _ROWS, :][..., _COLUMNS]
        return np.asarray(((straight + crossed) * [0.5, 0.5, 0.5, 1, 1, 1]).swapaxes(-1, -2))

    @cached_property
    def tangent(self) -> Array:
        assert self.part.material.tangent
        found = self.part.material.tangent(self.rows, self.temperatures[1])
        found = found if self._turn is None else self._turn.swapaxes(-1, -2) @ found @ self._turn
        if self.part.kind == "plane-stress" and self.structure.size > 1:
            found = found - found[..., 2:3] * found[..., 2:3, :] / found[..., 2:3, 2:3]
        return found

    @cached_property
    def prestress(self) -> Array:
        """The stress at no strain."""
        part, found = self.part, np.zeros((*self.weights.shape, self.strains.shape[2]))
        if part.material.expansion and self.structure.temperatures is not None:
            start, now = (part.material.expansion(self.rows, each) for each in self.temperatures)
            found += now - start if self._turn is None else _applied(np.linalg.inv(self._turn), now - start)
        found += 0.0 if part.prestrain is None else part.prestrain[self.rows]
        return np.asarray(
            (0.0 if part.prestress is None else part.prestress[self.rows]) - _applied(self.tangent, found)
        )

    def local(self, nodal: Array) -> Array:
        return nodal[self.nodes].reshape(len(self.nodes), 1, -1)

    def strain(self, values: Array) -> Array:
        return _applied(self.strains, self.local(values))

    def green_strain(self, values: Array) -> tuple[Array, Array]:
        """With the gradient of the displacement."""
        strain, gradient = self.strain(values), (self.slopes @ values[self.nodes][:, None]).swapaxes(-1, -2)
        gradient[..., 2, 2] += 0.0 if self._hoop is None else strain[..., 2]
        square = (gradient.swapaxes(-1, -2) @ gradient)[..., _ROWS, _COLUMNS]
        return strain + square * [0.5, 0.5, 0.5, 1, 1, 1], gradient

    def stress(self, values: Array) -> Array:
        if (curve := self.part.material.hardening) is not None:
            return self._plastic_stress(values, curve)
        if not self.structure.finite:
            return np.asarray(_applied(self.tangent, self.strain(values)) + self.prestress)
        strain, gradient = self.green_strain(values)
        second, stretch = (_applied(self.tangent, strain) + self.prestress)[..., PAIRS], gradient + np.eye(3)
        cauchy = (stretch @ second @ stretch.swapaxes(-1, -2))[..., _ROWS, _COLUMNS]
        return np.asarray(cauchy / np.linalg.det(stretch)[..., None])

    def _plastic_stress(self, values: Array, curve: Array) -> Array:
        strain, volume = self.strain(values), np.ones(1)
        if self.structure.finite:
            strain, volume = logarithmic_strain(self.green_strain(values)[1])
        trial = _applied(self.tangent, strain) + self.prestress
        return np.asarray(radial_return(trial, self.tangent[..., 3, 3], curve) / volume[..., None])

    def stress_rounding(self) -> Array:
        strain = _applied(np.abs(self.strains), self.local(self.structure.rounding))
        return _applied(np.abs(self.tangent), strain)

    def forces(self, values: Array) -> Array:
        """`(cells, nodes, size)`: those that hold each element in its shape."""
        found = self._integrated(self.strains, self.stress(values)[..., None]).reshape(*self.nodes.shape, -1)
        return (
            found
            if self._hourglass is None
            else found + np.einsum("ciab,cbi->cai", self._hourglass, values[self.nodes])
        )

    def forces_rounding(self) -> Array:
        """The most that rounding of the field can change them by."""
        found = self._integrated(np.abs(self.strains), self.stress_rounding()[..., None]).reshape(
            *self.nodes.shape, -1
        )
        return (
            found
            if self._hourglass is None
            else found
            + np.einsum("ciab,cbi->cai", np.abs(self._hourglass), self.structure.rounding[self.nodes])
        )

    def stiffness(self) -> Array:
        found = self._integrated(self.strains, self.tangent @ self.strains)
        if self._hourglass is not None:
            found += np.einsum("ciab,ij->caibj", self._hourglass, np.eye(3)).reshape(found.shape)
        return found

    @cached_property
    def _hourglass(self) -> Array | None:
        """By component, the stiffness between nodes, against the modes that have no mean strain."""
        if self.part.formulation.enrichment != "hourglass" or self.structure.size == 1:
            return None
        signs, slopes = 2 * self.shape.corners - 1, self.slopes[:, 0]
        modes, factor = signs[:, :1] * signs[:, 1:2], (slopes**2).sum(axis=(1, 2))
        if self.shape.dimension == 3:
            modes = np.column_stack([signs * np.roll(signs, 1, axis=1), signs.prod(axis=1)])
        else:  # as one layer of bricks
            thickness = (
                _SECTOR * self.places[..., 0].mean(axis=1) if self._hoop is not None else self.part.section
            )
            factor = 2 * (factor + 1 / thickness**2)
        modes = modes - slopes.swapaxes(1, 2) @ self.structure.points[self.nodes].swapaxes(1, 2) @ modes
        assert self.part.material.tangent
        tangent = self.part.material.tangent(self.rows, self.temperatures[1])
        first, lame, shear = tangent[..., 0, 0], tangent[..., 0, 1], tangent[..., 3, 3]
        is_isotropic = np.allclose(first, lame + 2 * shear, 1e-9, 0) and np.allclose(
            first, tangent[..., 2, 2], 1e-9, 0
        )
        modulus = shear * (3 * lame + 2 * shear) / (lame + shear) if is_isotropic else first
        size = self.part.formulation.hourglass * factor * (modulus * self.weights).sum(axis=1)
        found = np.stack([modes @ modes.swapaxes(1, 2)] * 3, axis=1)
        if self.part.kind == "layer":  # any change of its thickness within an element is such a mode
            found[:, 2] = 4 * np.eye(4) - 1
        return np.asarray(size[:, None, None, None] * found)


def _applied(matrices: Array, vectors: Array) -> Array:
    return np.asarray(vectors @ matrices.T if matrices.ndim == 2 else (matrices @ vectors[..., None])[..., 0])


def _symmetric(slopes: Array, hoop: Array | None) -> Array:
    found = np.zeros((*slopes.shape[:2], 6, slopes.shape[3], 3))
    for (axis, component), row in np.ndenumerate(PAIRS):
        found[:, :, row, :, component] = slopes[:, :, axis]
    if not slopes[:, :, 2].any():  # a plane part does not move out of its plane
        found[..., 2] = 0.0
    found[:, :, 2, :, 0] = 0.0 if hoop is None else hoop
    return found.reshape(*found.shape[:3], -1)
