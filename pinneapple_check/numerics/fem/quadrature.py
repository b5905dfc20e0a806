"""Values, gradients and weak forms at the quadrature points of a chunk of cells.

Arrays are `(points of a cell, cells)`, with one row where a value is the same throughout each cell.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.numerics.fem.shapes import Array, QuadratureRule
from pinneapple_check.numerics.fem.topology import CHUNK, ElementBlock, Sides, Topology


class Chunk:
    def __init__(
        self, topology: Topology, cells: ElementBlock, rows: slice | Array, rule: QuadratureRule
    ) -> None:
        self.topology, self.cells, self.rows, self.rule = topology, cells, rows, rule
        self.nodes = np.ascontiguousarray(cells.nodes[rows].T, dtype=np.intp)

    def value(self, nodal: Array, slopes: Array | None = None) -> Array:
        """With `slopes`, the gradient at each node, Taylor's formula adds the polynomial's next degree."""
        found: Array = self.rule.values @ nodal[self.nodes]
        if slopes is not None:
            parts, moment = self._next_degree(slopes)
            found += self._rise(self.rule.values, parts, moment)
        return found

    def gradient(self, nodal: Array, slopes: Array | None = None) -> list[Array]:
        along = self.rule.slopes @ nodal[self.nodes]
        if slopes is None:
            return [_dot(row, along) * self._reciprocal for row in self._cofactors]
        parts, moment = self._next_degree(slopes)
        along = along + self._rise(self.rule.slopes, parts, moment)
        pairs = zip(self._cofactors, parts, strict=True)
        return [_dot(row, along) * self._reciprocal + self.rule.values @ part for row, part in pairs]

    def _next_degree(self, slopes: Array) -> tuple[list[Array], Array]:
        parts = [axis[self.nodes] / (self.cells.shape.degree + 1) for axis in slopes]
        return parts, _dot(parts, [axis - axis[0] for axis in self._corners])

    def _rise(self, basis: Array, parts: list[Array], moment: Array) -> Array:
        """The sum over nodes of `basis` times the slope there times the way from there."""
        offsets = [self.rule.values @ (axis - axis[0]) for axis in self._corners]
        return np.asarray(_dot(offsets, [basis @ part for part in parts]) - basis @ moment)

    def slopes(self) -> list[Array]:
        """Of the shape functions along each axis, as `(cells, points of a cell, nodes)`."""
        inverse = np.array([[each * self._reciprocal for each in row] for row in self._cofactors])
        return [
            (row.transpose(1, 2, 0) @ self.rule.slopes.transpose(1, 0, 2)).transpose(1, 0, 2)
            for row in inverse
        ]

    def cell_value(self, per_cell: Array) -> Array:
        first = self.cells.first
        return per_cell[first : first + len(self.cells.nodes)][self.rows][None]

    def coordinate(self, axis: int) -> Array:
        return np.asarray(self.rule.values @ self._corners[axis])

    @cached_property
    def volume(self) -> Array:
        """What each point's value counts for in an integral."""
        if len(self._corners) == self.cells.shape.dimension:
            return self.rule.weights * np.abs(self.determinant)
        jacobian = np.array(self._jacobian)
        metric = np.einsum("drqc,dsqc->qcrs", jacobian, jacobian)
        return np.asarray(self.rule.weights * np.sqrt(np.abs(np.linalg.det(metric))))

    def area(self, normal: Array) -> list[Array]:
        """The outward area of each point on a side whose normal in the reference cell is `normal`."""
        return [self._signed_weights * _dot(row, normal) for row in self._cofactors]

    def against_values(self, integrand: Any) -> Array:
        """The integral of `integrand` times each shape function: `(nodes of a cell, cells)`."""
        return np.asarray(self.rule.values.T @ (integrand * self.volume))

    def against_slopes(self, integrand: Any, axis: int) -> Array:
        """The integral of `integrand` times the derivative of each shape function along `axis`."""
        slopes = self.rule.slopes
        weighted = integrand * self._signed_weights
        if slopes.shape[1] == 1 and len(self._cofactors[axis][0]) == 1:
            weighted = weighted.sum(axis=0, keepdims=True)
        pulled_back = np.concatenate([weighted * cofactor for cofactor in self._cofactors[axis]])
        slopes = np.broadcast_to(slopes, (len(slopes), len(weighted), slopes.shape[2]))
        return np.asarray(slopes.reshape(len(pulled_back), -1).T @ pulled_back)

    def add(self, total: Array, local: Array) -> None:
        """Assemble. Points at one place share one test function, whose sum the first of them gets."""
        np.add.at(total, self._owners.ravel(), local.ravel())

    @cached_property
    def _owners(self) -> Array:
        return self.topology.owner(self.nodes)

    @cached_property
    def _corners(self) -> list[Array]:
        return [axis[self.nodes] for axis in self.topology.coordinates]

    @cached_property
    def _jacobian(self) -> list[Array]:
        return [self.rule.slopes @ axis for axis in self._corners]

    @cached_property
    def _cofactors(self) -> list[list[Array]]:
        """By axis and reference axis: the inverse of the Jacobian, times its determinant."""
        j = self._jacobian
        if len(j) == 1:
            return [[np.ones_like(j[0][0])]]
        if len(j) == 2:
            return [[j[1][1], -j[1][0]], [-j[0][1], j[0][0]]]
        return [
            [j[d - 2][r - 2] * j[d - 1][r - 1] - j[d - 2][r - 1] * j[d - 1][r - 2] for r in range(3)]
            for d in range(3)
        ]

    @cached_property
    def determinant(self) -> Array:
        return _dot(self._cofactors[0], self._jacobian[0])

    @cached_property
    def _reciprocal(self) -> Array:
        """A cell with no volume has no gradient."""
        determinant = self.determinant
        return np.divide(1, determinant, out=np.zeros_like(determinant), where=determinant != 0)

    @cached_property
    def _signed_weights(self) -> Array:
        """Files number some cells clockwise."""
        return np.asarray(self.rule.weights * np.sign(self.determinant))


def chunks(topology: Topology, quadrature_offset: int = 0) -> Iterator[Chunk]:
    for cells in topology.blocks:
        rule = cells.shape.gauss(quadrature_offset)
        for span in cells.spans(len(rule.places)):
            yield Chunk(topology, cells, span, rule)


def boundary_chunks(topology: Topology, sides: list[Sides]) -> Iterator[tuple[Chunk, list[int], list[Array]]]:
    """Chunks of boundary sides, each with the side's nodes within a cell and its points' outward areas."""
    for cells, side, rows in sides:
        rule, normal = cells.shape.side_gauss(side)
        step = CHUNK // len(rule.places)
        for start in range(0, len(rows), step):
            chunk = Chunk(topology, cells, rows[start : start + step], rule)
            yield chunk, cells.shape.side_nodes(side), chunk.area(normal)


def nodal_gradient(topology: Topology, nodal: Array) -> Array:
    """`(axes, points)`: the mean of the gradients that the cells round each node have there."""
    sums = np.zeros((topology.points.shape[1] + 1, len(nodal)))
    for cells in topology.blocks:
        shape = cells.shape
        # A little inside, since a collapsed cell has no gradient at its repeated vertex.
        rule = shape.at(shape.nodes + 1e-6 * (shape.corners.mean(axis=0) - shape.nodes))
        for span in cells.spans(shape.size):
            chunk = Chunk(topology, cells, span, rule)
            for total, part in zip(sums, [*chunk.gradient(nodal), 1.0], strict=True):
                chunk.add(total, part * chunk.volume)
    means = sums[:-1] / np.where(sums[-1] > 0, sums[-1], 1)
    return means if topology.duplicates is None else means[:, topology.duplicates]


def _dot(left: Any, right: Any) -> Array:
    total: Array = left[0] * right[0]
    for a, b in zip(left[1:], right[1:], strict=True):
        total += a * b
    return total
