"""A stored mesh as finite elements: its cells of full dimension, its shared nodes and its boundary."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.fem.hanging import Hanging, hanging
from pinneapple_check.numerics.fem.shapes import FAMILIES, Array, Shape, shape_of

CHUNK = 1 << 15
"""Values in one working array, so that a chunk's arrays stay in the processor's cache."""

_SPELLINGS = {"curve": "line", "quadrilateral": "quad", "tetrahedron": "tetra"}
_RENUMBERED = {
    "pixel": ("quad", [0, 1, 3, 2]),
    "voxel": ("hexahedron", [0, 1, 3, 2, 4, 5, 7, 6]),
    "pyramid": ("hexahedron", [0, 1, 2, 3, 4, 4, 4, 4]),
}


class ElementBlock(NamedTuple):
    """Cells of one shape."""

    shape: Shape
    nodes: Array
    """`(cells, nodes of a cell)`"""
    first: int
    """The place of the first of them in a cell field."""

    def spans(self, points_per_cell: int) -> Iterator[slice]:
        step = max(CHUNK // points_per_cell, 1)
        return (slice(start, start + step) for start in range(0, len(self.nodes), step))


class Sides(NamedTuple):
    """The cells whose side number `side` is shared with no other."""

    cells: ElementBlock
    side: int
    rows: Array

    @property
    def nodes(self) -> Array:
        return self.cells.nodes[self.rows][:, self.cells.shape.side_nodes(self.side)]


class Topology:
    """Get it from `topology_of`, so that the frames of a series share one."""

    def __init__(self, mesh: Mesh) -> None:
        self.points = mesh.points
        starts = np.cumsum([0, *(len(block.nodes) for block in mesh.blocks)])
        found = [
            cells
            for block, first in zip(mesh.blocks, starts, strict=False)
            if len(block.nodes)
            for cells in _as_elements(block, int(first))
        ]
        if not found or mesh.polyhedra is not None:
            raise CannotJudge(
                "the mesh's cells are not finite elements; save it with standard cells", Reason.UNSUPPORTED
            )
        self.dimension = max(cells.shape.dimension for cells in found)
        # Meshers also save the boundary's own lines and faces, which hold no material.
        self.blocks = [cells for cells in found if cells.shape.dimension == self.dimension]

    @property
    def degree(self) -> int:
        return max(cells.shape.degree for cells in self.blocks)

    @cached_property
    def boundary(self) -> list[Sides]:
        return (
            _among(self._joined[1], [~each for each in self.hanging.joined])
            if self.hanging
            else self._joined[1]
        )

    @property
    def joints(self) -> list[Sides]:
        """The sides that meet at hanging nodes."""
        return _among(self._joined[1], self.hanging.joined) if self.hanging else []

    @cached_property
    def hanging(self) -> Hanging | None:
        groups = [(cells.shape, side, cells.nodes[rows]) for cells, side, rows in self._joined[1]]
        return hanging(self.points, groups, self.owner) if self.dimension == self.points.shape[1] else None

    def condensed(self, nodal: Array) -> Array:
        """Integrals against the test functions, once each hanging node has shared out its own."""
        return np.asarray(nodal @ self.hanging.ties) if self.hanging else nodal

    @property
    def duplicates(self) -> Array | None:
        """For each point, the first at the same place. `None` unless the mesh came in separate pieces."""
        return self._joined[0]

    @cached_property
    def coordinates(self) -> list[Array]:
        return [np.ascontiguousarray(axis, dtype=float) for axis in self.points.T]

    @cached_property
    def used(self) -> Array:
        """Which points belong to a cell."""
        used = np.zeros(len(self.points), dtype=bool)
        for cells in self.blocks:
            used[cells.nodes] = True
        return used

    @cached_property
    def on_boundary(self) -> Array:
        return self.spread(self.nodes_of(self.boundary))

    @cached_property
    def inner(self) -> Array:
        """The nodes that own a test function off the boundary."""
        every = np.arange(len(self.points))
        owns = (self.owner(every) == every) & (self.hanging.ties.diagonal() > 0 if self.hanging else True)
        return np.asarray(self.used & ~self.on_boundary & owns)

    def pin(self, marked: Array) -> None:
        """Count these among the boundary's nodes, whose residual is a reaction."""
        if (marked & ~self.on_boundary).any():
            self.on_boundary = self.spread(self.on_boundary | marked)
            for name in ("inner", "_cutoff"):
                vars(self).pop(name, None)

    def nodes_of(self, boundary: list[Sides]) -> Array:
        marked = np.zeros(len(self.points), dtype=bool)
        for sides in boundary:
            marked[sides.nodes] = True
        return marked

    def spread(self, marked: Array) -> Array:
        """`marked`, and every point at the same place as a marked one."""
        if self.duplicates is None:
            return marked
        places = np.zeros_like(marked)
        places[self.duplicates[marked]] = True
        return places[self.duplicates]

    def grown(self, marked: Array) -> Array:
        """`marked`, and the nodes of every cell that has a marked node."""
        grown = marked.copy()
        for cells in self.blocks:
            for span in cells.spans(1):
                nodes = cells.nodes[span]
                grown[nodes[np.unique(np.flatnonzero(marked[nodes]) // cells.shape.size)]] = True
        return self.spread(grown)

    @cached_property
    def is_vertex(self) -> Array:
        """Which points own a linear test function."""
        marked = np.zeros(len(self.points), dtype=bool)
        for cells in self.blocks:
            marked[self.owner(cells.nodes[:, : len(cells.shape.corners)])] = True
        return marked

    def owner(self, nodes: Array) -> Array:
        return nodes if self.duplicates is None else self.duplicates[nodes]

    def to_vertices(self, nodal: Array) -> Array:
        """From integrals against each shape function to those against the linear ones, row by row."""
        if self.degree == 1:
            return nodal
        gathered = nodal * self.is_vertex
        for middles, ends in self.middles:
            for total, row in zip(gathered, nodal, strict=True):
                np.add.at(total, ends.ravel(), np.repeat(row[middles] / ends.shape[1], ends.shape[1]))
        return gathered

    @cached_property
    def middles(self) -> list[tuple[Array, Array]]:
        """Each node that is no vertex, once, with the vertices between which it lies."""
        seen, found = self.is_vertex.copy(), []
        for shape, nodes, _ in self.blocks:
            for node in range(len(shape.corners), shape.size):
                middles, rows = np.unique(self.owner(nodes[:, node]), return_index=True)
                middles, rows = middles[~seen[middles]], rows[~seen[middles]]
                seen[middles] = True
                found.append((middles, self.owner(nodes[rows[:, None], shape.between[node]])))
        return found

    @cached_property
    def spacing(self) -> Array:
        """The extent of a cell along each axis, where most of the volume is."""
        sampled = (cells.nodes[:: max(len(cells.nodes) // 4096, 1)] for cells in self.blocks)
        extents = np.vstack([np.ptp(self.points[nodes], axis=1) for nodes in sampled]).astype(float)
        return np.asarray(np.average(extents, axis=0, weights=extents.prod(axis=1) + np.finfo(float).tiny))

    def with_cutoff(self, nodal: Array) -> tuple[Array, Array]:
        """Nodes, and the integrals against their test functions, faded out towards the boundary.

        The functions are linear, so a Taylor-Hood velocity has no divergence against them, unless the
        mesh is so thin that few vertices lie inside it.
        """
        if (self.inner & self.is_vertex).sum() * 4**self.dimension > self.inner.sum():
            nodes, nodal = np.flatnonzero(self.is_vertex), self.to_vertices(nodal)
        else:
            nodes = np.flatnonzero(self.inner | self.on_boundary)
        return nodes, nodal[:, nodes] * self._cutoff[nodes]

    @cached_property
    def _cutoff(self) -> Array:
        """Zero on the boundary, rising smoothly to one over three cells."""
        second = self.grown(first := self.grown(self.on_boundary))
        return np.select([self.on_boundary, first, second], [0.0, 0.25, 0.75], 1.0)

    @cached_property
    def _joined(self) -> tuple[Array | None, list[Sides]]:
        labels = np.random.default_rng(0).integers(0, 1 << 63, len(self.points), dtype=np.uint64)
        solid = self.dimension == self.points.shape[1]
        sides = _unshared_sides(self.blocks, labels, solid)
        duplicates = _coincident(self.points, np.flatnonzero(self.nodes_of(sides)))
        return duplicates, sides if duplicates is None else _unshared_sides(
            self.blocks, labels[duplicates], solid
        )


_TOPOLOGIES: WeakKeyDictionary[Mesh, Topology] = WeakKeyDictionary()


def topology_of(mesh: Mesh) -> Topology:
    if mesh not in _TOPOLOGIES:
        _TOPOLOGIES[mesh] = Topology(mesh)
    return _TOPOLOGIES[mesh]


def _as_elements(block: CellBlock, first: int) -> Iterator[ElementBlock]:
    """An element of a higher order than scikit-fem's keeps its vertices, and a polygon becomes a fan."""
    name = block.kind.lower().removeprefix("vtk_lagrange_").rstrip("0123456789")
    name, nodes = _SPELLINGS.get(name, name), block.nodes
    size = nodes.shape[1]
    if name in _RENUMBERED:
        name, order = _RENUMBERED[name]
        yield ElementBlock(shape_of(name, len(order)), nodes[:, order], first)
    elif name == "polygon" and size == 4:
        yield ElementBlock(shape_of("quad", 4), nodes, first)
    elif name == "polygon":
        yield from (
            ElementBlock(shape_of("triangle", 3), nodes[:, [0, i, i + 1]], first) for i in range(1, size - 1)
        )
    elif name in FAMILIES:
        size = size if size in FAMILIES[name].elements else min(FAMILIES[name].elements)
        yield ElementBlock(shape_of(name, size), nodes[:, :size], first)


def _among(sides: list[Sides], chosen: list[Array]) -> list[Sides]:
    return [each._replace(rows=each.rows[own]) for each, own in zip(sides, chosen, strict=True) if own.any()]


def _unshared_sides(blocks: list[ElementBlock], labels: Array, solid: bool) -> list[Sides]:
    """A side's key is the sum of its vertices' random labels, so one sort pairs all the sides."""
    keys = np.empty(sum(len(cells.nodes) * len(cells.shape.sides) for cells in blocks), dtype=np.uint64)
    filled = 0
    for cells in blocks:
        for span in cells.spans(1):
            chunk = _side_keys(cells.shape, labels, cells.nodes[span])
            keys[filled : filled + chunk.size] = chunk.ravel()
            filled += chunk.size
    keys.sort()
    differs = np.concatenate([[True], keys[1:] != keys[:-1], [True]])
    if solid and keys[1:-1][~(differs[1:-2] | differs[2:-1])].any():
        raise CannotJudge("more than two cells share a side, so cells overlap; store each cell once")
    single = keys[differs[1:] & differs[:-1] & (keys != 0)]
    del keys, differs

    # The sort lost the sides' places. A table of low bits finds them again without a search for each.
    low_bits = np.uint64((1 << (8 * len(single)).bit_length()) - 1)
    likely = np.zeros(int(low_bits) + 1, dtype=bool)
    likely[single & low_bits] = True
    boundary = []
    for cells in blocks:
        found = []
        for span in cells.spans(1):
            chunk = _side_keys(cells.shape, labels, cells.nodes[span])
            side, row = np.nonzero(likely[(chunk & low_bits).view(np.int64)])
            candidates = chunk[side, row]
            sure = single[np.searchsorted(single, candidates) % max(len(single), 1)] == candidates
            found.append(np.stack([side[sure], row[sure] + span.start]))
        side, row = np.hstack(found)
        boundary += [Sides(cells, int(number), row[side == number]) for number in np.unique(side)]
    return boundary


def _side_keys(shape: Shape, labels: Array, nodes: Array) -> Array:
    """`(sides, cells)`. A vertex that a collapsed cell repeats counts once; a side with no area is 0."""
    vertices = labels[nodes.T[: len(shape.corners)]]
    keys = np.zeros((len(shape.sides), len(nodes)), dtype=np.uint64)
    for key, side in zip(keys, shape.sides, strict=True):
        around = vertices[side]
        if len(shape.simplices) > 1:
            distinct = around != np.roll(around, 1, axis=0)
            around *= distinct & (distinct.sum(axis=0, dtype=np.int8) >= shape.dimension)
        around.sum(axis=0, out=key)
    return keys


def _coincident(points: Array, among: Array) -> Array | None:
    places = points[among].astype(float)
    if not len(places):
        return None
    step = max(float(np.ptp(places, axis=0).max()), np.finfo(float).tiny) * 2.0**-36
    # The odd shift keeps round coordinates away from the edges of the rounding.
    rounded = np.floor((places - places.min(axis=0)) / step + 0.318).astype(np.uint64)
    mixers = np.random.default_rng(0).integers(0, 1 << 63, places.shape[1], dtype=np.uint64) | np.uint64(1)
    keys = ((rounded ^ (rounded >> np.uint64(17))) * mixers).sum(axis=1)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) == len(among):
        return None
    duplicates = np.arange(len(points))
    duplicates[among] = among[first[group]]
    return duplicates
