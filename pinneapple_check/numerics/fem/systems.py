"""A mesh as systems to solve: with its own elements, and with quadratic ones on the same cells."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial

import numpy as np

from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.estimate.linear import unsolvable
from pinneapple_check.numerics.estimate.solution_error import BEYOND, QUICK
from pinneapple_check.numerics.estimate.systems import Batch, Facets, System
from pinneapple_check.numerics.estimate.weak_form import Variant, distances, unknowns_of
from pinneapple_check.numerics.fem.faces import MeshFace
from pinneapple_check.numerics.fem.quadrature import Chunk, chunks, nodal_gradient
from pinneapple_check.numerics.fem.shapes import Array, shape_of
from pinneapple_check.numerics.fem.topology import Topology, topology_of
from pinneapple_check.numerics.interface import Boundary, normal
from pinneapple_check.numerics.terms import Equation, Variable, materials, order, variables

_QUADRATIC = {"line": 3, "triangle": 6, "quad": 9, "tetra": 10, "hexahedron": 20, "wedge": 15}
_KEPT_NODES = 20_000
"""The batches of a larger mesh are made anew for each pass."""
_WINDING = 10
"""No body is taken to wind further than so many of its diagonals."""


class ElementSystems:
    """`read` gives a variable at the mesh's points or, if it is among `cellwise`, on its cells."""

    beyond = BEYOND
    boxed = False
    """Only the faces of the box are true boundary, and not the steps round a mask or a gap."""
    assembled: Callable[[int], Array] | None = None
    """The terms' weak forms in a frame, where other rules have them already."""

    def __init__(
        self,
        mesh: Mesh,
        equation: Equation,
        read: Callable[[Variable, int], Array],
        round_off: Callable[[Variable, int], float],
        frame: int,
        cellwise: frozenset[str] = frozenset(),
        compared: Array | None = None,
    ) -> None:
        self.mesh, self.equation, self.read, self.round_off = mesh, equation, read, round_off
        self.frame, self.cellwise, self.topology = frame, cellwise, topology_of(mesh)
        self.compared = np.flatnonzero(~_fixed(self.topology)) if compared is None else compared
        self.locate: Callable[[Boundary], Boundary] = lambda boundary: boundary
        self.is_native = self.topology.degree > 1  # solvers save mid-side nodes only for their own element

    def systems(self) -> Iterator[System]:
        own = self._system("with the stored elements", self.mesh, self.read)
        yield own._replace(assembled=self.assembled)
        if self.is_native and any(len(cells.shape.simplices) > 1 for cells in self.topology.blocks):
            reduced = self._system("by reduced integration", self.mesh, self.read, quadrature_offset=-1)
            yield reduced._replace(stands_apart=True)
        if any(term.kind == "convection" for term in self.equation.terms):
            yield own._replace(name="with upwind convection", variant=own.variant._replace(upwind=True))

        for name, pick in (("least", np.min), ("greatest", np.max)) if self._jumping else ():
            read = partial(self._by_cell, pick)
            system = self._system(f"with each cell's {name} coefficient", self.mesh, read)
            yield system._replace(cellwise=self.cellwise | self._jumping)

    @cached_property
    def _jumping(self) -> frozenset[str]:
        """Materials that are stored at the nodes and jump, at a place within a cell that is not known."""
        fluxes = [term.flux for term in self.equation.terms if order(term.flux)]
        stored = set(variables(*fluxes)) - set(unknowns_of(self.equation, self.mesh.axes))

        def jumps(values: Array) -> bool:
            steps = (np.ptp(values[cells.nodes], axis=1).max() for cells in self.topology.blocks)
            return bool(max(steps) > np.ptp(values) / 2)

        nodal = (each for each in stored if each.name not in self.cellwise)
        return frozenset(each.name for each in nodal if jumps(self.read(each, self.frame)))

    def _by_cell(self, pick: Callable[..., Array], variable: Variable, frame: int) -> Array:
        values = self.read(variable, frame)
        if variable.name not in self._jumping:
            return values
        found = np.zeros(self.mesh.cell_count)
        for cells in self.topology.blocks:
            found[cells.first : cells.first + len(cells.nodes)] = pick(values[cells.nodes], axis=1)
        return found

    def higher_order(self, most_nodes: int, quadrature_offset: int = 0) -> System | None:
        topology = self.topology
        if self.is_native or len(self.compared) * 2 * topology.dimension > most_nodes:
            return None
        mesh, between = _elevated(self.mesh, topology)
        offsets = mesh.points[len(topology.points) :, None] - topology.points[between]

        def read(variable: Variable, frame: int) -> Array:
            values = self.read(variable, frame)
            if variable.name in self.cellwise:
                return np.concatenate([values[c.first : c.first + len(c.nodes)] for c in topology.blocks])
            rise = np.einsum("mnd,dmn->mn", offsets, nodal_gradient(topology, values)[:, between]) / 2
            around = values[between]  # a material that jumps must not overshoot
            middles = (around + rise).mean(axis=1)
            is_material = variable in materials(self.equation)
            return np.concatenate([values, around.mean(axis=1) if is_material else middles])

        system = self._system(
            "with quadratic elements" + ", by reduced integration" * (quadrature_offset < 0),
            mesh,
            read,
            quadrature_offset,
        )
        return system._replace(between_nodes=lambda values: _bend(topology_of(mesh), values))

    def _system(
        self, name: str, mesh: Mesh, read: Callable[[Variable, int], Array], quadrature_offset: int = 0
    ) -> System:
        topology, is_small = topology_of(mesh), len(mesh.points) <= _KEPT_NODES
        taylor_hood = bool(self.equation.pressure) and topology.degree > 1
        needs_sizes = self.equation.pressure or any(t.kind == "convection" for t in self.equation.terms)
        ties = []
        if hanging := topology.hanging:
            ties = [hanging.ties] * self.equation.rows + [hanging.vertex_ties] * bool(self.equation.pressure)

        def batches() -> Iterator[Batch]:
            for chunk in chunks(topology, quadrature_offset):
                yield _cells(chunk, mesh.axes, bool(needs_sizes))

        def select(boundary: Boundary) -> tuple[list[Array], Array]:
            if boundary.points is not None:
                return [np.zeros(len(sides.rows), bool) for sides in topology.boundary], np.zeros(0, int)
            face = MeshFace(mesh, self.locate(boundary))
            within = face.within
            if self.boxed and boundary.where is not None:
                planes = (Boundary("", axis, end) for axis in mesh.axes for end in (-np.inf, np.inf))
                flat = zip(*(MeshFace(mesh, plane).within for plane in planes), strict=True)
                within = [own & np.any(each, axis=0) for own, each in zip(within, flat, strict=True)]
            return within, topology.owner(np.flatnonzero(face.marked & ~topology.nodes_of(face.sides)))

        def between_nodes(values: Array) -> Array:
            """A quadratic cell's slopes hide its error, so take that of a sine wave that bends as much."""
            bend = _bend(topology, values)
            return np.asarray(bend * np.sqrt(bend / (np.ptp(values[self.compared]) or 1.0)) / 4)

        return System(
            name,
            mesh.points,
            cache(lambda: list(batches())) if is_small else batches,
            list(_facets(topology, mesh.axes)),
            select,
            read,
            self.compared,
            _fixed(topology),
            Variant(pressure="linear" * taylor_hood),
            self.cellwise,
            topology.is_vertex if taylor_hood else None,
            between_nodes,
            reach=None if is_small or ties else _WINDING * float(np.linalg.norm(np.ptp(mesh.points, axis=0))),
            ties=ties,
        )


class ReducedQuadratic(ElementSystems):
    """Structural codes favour these bricks, and many writers keep only their vertices."""

    def systems(self) -> Iterator[System]:
        has_bricks = any(len(cells.shape.simplices) > 1 for cells in self.topology.blocks)
        most = QUICK[2] // self.equation.rows
        if not (has_bricks and self.equation.is_solid and (system := self.higher_order(most, -1))):
            raise unsolvable("these cells have no reduced integration")
        yield system


def _fixed(topology: Topology) -> Array:
    every = np.arange(len(topology.points))
    return np.asarray(~topology.used | (topology.owner(every) != every))


def _cells(chunk: Chunk, axes: tuple[str, ...], with_sizes: bool) -> Batch:
    shape, nodes = chunk.cells.shape, chunk.topology.owner(chunk.nodes.T)
    bases = {"": chunk.rule.values[None], **dict(zip(axes, chunk.slopes(), strict=True))}
    known: dict[str, Array] = {}
    if with_sizes:
        from_vertices = np.zeros((shape.size, shape.size))
        for node, ends in enumerate(shape.between):
            from_vertices[node, ends] = 1 / len(ends)
        bases["linear"] = bases[""] @ from_vertices
        for axis, along in zip(axes, chunk.topology.coordinates, strict=True):
            half = np.ptp(along[nodes], axis=1, keepdims=True) / (2 * shape.degree)
            known |= {name.name: half for name in distances(axis)}
    cells = chunk.cells.first + np.arange(*chunk.rows.indices(len(chunk.cells.nodes)))  # type: ignore[union-attr]
    return Batch(nodes, chunk.volume.T, bases, bases, known, cells)


def _facets(topology: Topology, axes: tuple[str, ...]) -> Iterator[Facets]:
    for cells, side, rows in topology.boundary:
        (rule, outward), on_side = cells.shape.side_gauss(side), cells.shape.side_nodes(side)
        chunk = Chunk(topology, cells, rows, rule)
        area = np.array(np.broadcast_arrays(*chunk.area(outward)))
        size, nodes = np.linalg.norm(area, axis=0), topology.owner(chunk.nodes[on_side].T)
        normals = {
            normal(axis).name: np.nan_to_num(each / size).T for axis, each in zip(axes, area, strict=True)
        }
        basis = {"": rule.values[None][..., on_side]}
        yield Facets(Batch(nodes, size.T, basis, basis, normals, cells.first + rows), nodes)


def _elevated(mesh: Mesh, topology: Topology) -> tuple[Mesh, Array]:
    """The same cells with mid-side nodes, and for each of those four vertices whose mean it is."""
    shapes = [shape_of(cells.shape.family, _QUADRATIC[cells.shape.family]) for cells in topology.blocks]
    corners = [topology.owner(cells.nodes).astype(np.int64) for cells in topology.blocks]
    around = [
        nodes[:, [np.resize(ends, 4) for ends in shape.between[nodes.shape[1] :]]].reshape(-1, 4)
        for shape, nodes in zip(shapes, corners, strict=True)
    ]
    ends = np.sort(np.vstack(around), axis=1)
    _, first, index = np.unique(ends, axis=0, return_index=True, return_inverse=True)
    parts = np.split(index + len(mesh.points), np.cumsum([len(each) for each in around])[:-1])
    blocks = [
        CellBlock(shape.family, np.hstack([nodes, part.reshape(len(nodes), -1)]))
        for shape, nodes, part in zip(shapes, corners, parts, strict=True)
    ]
    points = mesh.points.astype(float)
    sets = {name: topology.owner(nodes) for name, nodes in mesh.point_sets.items()}
    return Mesh(mesh.axes, np.vstack([points, points[ends[first]].mean(axis=1)]), blocks, None, sets), ends[
        first
    ]


def _bend(topology: Topology, values: Array) -> Array:
    """How far the mid-side values are from the means of their vertices."""
    bends = (np.abs(values[middles] - values[ends].mean(axis=1)) for middles, ends in topology.middles)
    return np.concatenate([np.zeros(0), *bends])
