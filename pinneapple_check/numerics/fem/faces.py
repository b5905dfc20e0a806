"""A declared boundary as nodes of a mesh."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.numerics.fem.quadrature import Chunk, boundary_chunks
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Sides, topology_of
from pinneapple_check.numerics.interface import Boundary
from pinneapple_check.numerics.planes import no_such_patch, on_plane
from pinneapple_check.numerics.regions import REACH, meets


class MeshFace:
    def __init__(self, mesh: Mesh, boundary: Boundary) -> None:
        self.topology = topology = topology_of(mesh)
        self.within, marked = _chosen(mesh, boundary)
        pairs = list(zip(topology.boundary, self.within, strict=True))
        self.sides = [sides._replace(rows=sides.rows[chosen]) for sides, chosen in pairs if chosen.any()]
        others = [sides._replace(rows=sides.rows[~chosen]) for sides, chosen in pairs]
        is_set = boundary.name in mesh.point_sets
        # A plane through a step also cuts the inside, where the condition does not hold.
        self.marked = topology.nodes_of(self.sides) if self.sides and not is_set else marked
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
        """A face that is one cell wide is all corner nodes, and is judged all the same."""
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


def _chosen(mesh: Mesh, boundary: Boundary) -> tuple[list[Array], Array]:
    """Which of the boundary's sides have all their vertices on it, and which points lie on it."""
    topology, marked, without = topology_of(mesh), np.zeros(len(mesh.points), dtype=bool), boundary.without
    if boundary.axis is not None:
        along = mesh.points[topology.used, mesh.axes.index(boundary.axis)]
        marked[topology.used] = on_plane(along, boundary)
    elif boundary.name in mesh.point_sets:
        marked[mesh.point_sets[boundary.name]], without = True, ()
    elif boundary.where is not None:
        reach = REACH * np.ptp(mesh.points, axis=0)
        marked = topology.used & meets(boundary.where, mesh.points.astype(float), mesh.axes, reach)
    else:
        raise no_such_patch(boundary, mesh.axes, mesh.point_sets)
    if not marked.any():
        raise DeclarationError(f"no node of the mesh lies on '{boundary.name}'; name a face of the mesh")
    corners = (each.nodes[:, : len(each.cells.shape.sides[each.side])] for each in topology.boundary)
    is_set = boundary.axis is None and boundary.name in mesh.point_sets
    within: list[Any] = [
        mesh.in_set(boundary.name, each) if is_set else marked[each].all(axis=1) for each in corners
    ]
    for other in without:
        if other.points is not None:
            raise CannotJudge(
                f"the rest of the boundary is not known beside the points of {other.name}; choose that face "
                "by a condition",
                Reason.UNSUPPORTED,
            )
        within = [own & ~taken for own, taken in zip(within, _chosen(mesh, other)[0], strict=True)]
    return within, marked & (not without)
