"""A declared boundary as nodes of a mesh."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pinneapple_check.errors import DeclarationError
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.numerics.fem.quadrature import Chunk, boundary_chunks
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Sides, topology_of
from pinneapple_check.numerics.interface import Boundary
from pinneapple_check.numerics.planes import no_such_patch, on_plane


class MeshFace:
    def __init__(self, mesh: Mesh, boundary: Boundary) -> None:
        self.topology = topology = topology_of(mesh)
        marked = _marked(mesh, boundary)
        within = [marked[sides.nodes].all(axis=1) for sides in topology.boundary]
        pairs = list(zip(topology.boundary, within, strict=True))
        self.sides = [sides._replace(rows=sides.rows[chosen]) for sides, chosen in pairs if chosen.any()]
        others = [sides._replace(rows=sides.rows[~chosen]) for sides, chosen in pairs]
        # A plane through a step also cuts the inside, where the condition does not hold.
        self.marked = topology.nodes_of(self.sides) if self.sides and boundary.axis else marked
        self.corner_nodes = topology.spread(topology.nodes_of(others)) & bool(self.sides)

    @cached_property
    def normals(self) -> Array:
        """`(axes, points)`: outward and of unit length on the face, and zero elsewhere."""
        normals = np.zeros(self.topology.points.shape[::-1])
        for chunk, on_side, area in self.chunks():
            for normal, part in zip(normals, area, strict=True):
                np.add.at(normal, chunk.nodes[on_side].ravel(), np.tile(part.sum(axis=0), len(on_side)))
        return np.asarray(normals / np.maximum(np.linalg.norm(normals, axis=0), np.finfo(float).tiny))

    def corner_nodes_among(self, nodes: Array) -> Array | None:
        """A face that is one cell wide is all rim, and is judged all the same."""
        return None if self.corner_nodes[nodes].all() else self.corner_nodes[nodes]

    def chunks(self) -> Iterator[tuple[Chunk, list[int], list[Array]]]:
        return boundary_chunks(self.topology, self.sides)

    def nearby(self, values: Array, among: Array, whole_cells: bool = False) -> Array:
        """At each node, the largest of the values `among` the nodes of the sides or cells round it."""
        values, largest = np.where(among, values, -np.inf), np.full(len(values), -np.inf)
        for sides in self.sides:
            nodes = self.topology.owner(_reach(sides, whole_cells))
            np.maximum.at(largest, nodes.ravel(), np.repeat(values[nodes].max(axis=1), nodes.shape[1]))
        return largest


def _reach(sides: Sides, whole_cells: bool) -> Array:
    return sides.cells.nodes[sides.rows] if whole_cells else sides.nodes


def _marked(mesh: Mesh, boundary: Boundary) -> Array:
    marked = np.zeros(len(mesh.points), dtype=bool)
    if boundary.axis is None:
        if boundary.name not in mesh.point_sets:
            raise no_such_patch(boundary, mesh.axes, mesh.point_sets)
        marked[mesh.point_sets[boundary.name]] = True
    else:
        used = topology_of(mesh).used
        marked[used] = on_plane(mesh.points[used, mesh.axes.index(boundary.axis)], boundary)
    if not marked.any():
        raise DeclarationError(f"no node of the mesh lies on '{boundary.name}'; name a face of the mesh")
    return marked
