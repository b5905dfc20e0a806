"""A grid as systems to solve: finite volumes round its values, and nodes on faces with a condition."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.estimate.solution_error import BEYOND, Discretisations
from pinneapple_check.numerics.estimate.systems import Batch, Facets, System
from pinneapple_check.numerics.estimate.weak_form import Variant, distances, unknowns_of
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid.axes import GridAxis, node_edges
from pinneapple_check.numerics.grid.faces import locate
from pinneapple_check.numerics.grid.stencils import schemes
from pinneapple_check.numerics.grid.sweeps import outer
from pinneapple_check.numerics.interface import Array, Boundary, BoundaryValueProblem, Condition, normal
from pinneapple_check.numerics.regions import covers
from pinneapple_check.numerics.terms import Variable, order
from pinneapple_check.numerics.weights import stencil_weights

if TYPE_CHECKING:
    from pinneapple_check.numerics.fem.systems import ElementSystems

_CELLS = {1: ("line", "0 1"), 2: ("quad", "00 10 11 01"), 3: ("voxel", "000 100 010 110 001 101 011 111")}


def placed(boundary: Boundary, axes: Sequence[GridAxis]) -> Boundary:
    """With each plane at the position that the grid gives it."""
    position = locate(axes, boundary)[1] if boundary.where is None and boundary.points is None else None
    return boundary._replace(
        position=position, without=tuple(placed(each, axes) for each in boundary.without)
    )


class GridSystems:
    """`read` gives a variable in the grid's shape, and NaN where it is masked."""

    beyond, is_native = BEYOND, False

    def __init__(
        self,
        axes: Sequence[GridAxis],
        problem: BoundaryValueProblem,
        read: Callable[[Variable, int], Array],
        round_off: Callable[[Variable, int], float],
        frame: int,
    ) -> None:
        self.equation, self.round_off, self._read, self.given = problem.equation, round_off, read, axes
        self.names, self.frame = tuple(axis.name for axis in axes), frame
        self.unknowns = unknowns_of(self.equation, self.names)
        self.axes = [_extended(axis, axes, problem.conditions) for axis in axes]
        self.shape = tuple(len(axis.positions) for axis in self.axes)
        self.padding = [
            (int(new.positions[0] < old.positions[0]), int(new.positions[-1] > old.positions[-1]))
            for new, old in zip(self.axes, axes, strict=True)
        ]
        self.index = np.arange(math.prod(self.shape)).reshape(self.shape)
        self.places = lattice([axis.positions for axis in self.axes])
        self.box = [np.array([axis.edges[end] for axis in self.axes]) for end in (0, -1)]
        self.valid = np.all(
            [np.isfinite(self._padded(each, frame)) for each in self.equation.variables], axis=0
        )
        own = self.index[
            tuple(slice(a, n - b) for (a, b), n in zip(self.padding, self.shape, strict=True))
        ].ravel()
        self.compared = own[self.valid.ravel()[own]]

    def systems(self) -> Iterator[System]:
        if self.equation.pressure or any(
            t.axis in self.names and order(t.flux) and t.kind != "diffusion" for t in self.equation.terms
        ):
            yield from self._elements.systems()
            return
        volumes = self.finite_volumes([axis.widths for axis in self.axes])
        for scheme in schemes(self.equation):
            name = " with ".join(filter(None, ("by finite volumes", str(scheme))))
            own = self.finite_volumes([axis.widths for axis in self.axes], True) if scheme.midway else volumes
            yield own._replace(name=name, variant=Variant(scheme.mean, bool(scheme.upwind)))
        if self.axes and not self.axes[0].centred and self.index.size <= 1 << 16:
            # Outer cells with no width make a Neumann condition a difference between two values.
            widths = [
                axis.widths * np.pad(np.ones(len(axis.widths) - 2), 1, constant_values=1e-6)
                for axis in self.axes
            ]
            yield self.finite_volumes(widths)._replace(
                name="by differences that are one-sided on the boundary"
            )
            yield next(self._elements.systems())._replace(name="with multilinear elements")

    def in_triangles(self) -> Iterator[Discretisations]:
        """Cut along either diagonal. In a plane solid they are far stiffer than the cells."""
        if len(self.axes) == 2 and self.equation.rows > 1 and not self.equation.pressure:
            yield from (self._meshed((np.array([[0, 1, 2], [2, 3, 0]]) + first) % 4) for first in (0, 1))

    def higher_order(self, most_nodes: int) -> System | None:
        affordable = self.axes and len(self.compared) * 2 * len(self.axes) <= most_nodes
        return self._elements.higher_order(most_nodes) if affordable else None

    def finite_volumes(self, widths: Sequence[Array], midway: bool = False) -> System:
        """With `midway`, a face has the plain mean of its two nodes, even where it holds one of them."""
        fixed = ~self.valid | (sum(np.ix_(*(1 * (each == 0) for each in widths)), 0) > 1)
        for i, shift in product(range(len(self.axes)), (-1, 1)):
            fixed |= ~self.valid.ravel()[self._neighbours(i, shift)]
        facets = [self._facets(widths, i, end) for i in range(len(self.axes)) for end in (0, -1)]
        batches = [self._cells(widths), *(self._faces(widths, i, midway) for i in range(len(self.axes)))]

        def select(boundary: Boundary) -> tuple[list[Array], Array]:
            boundary = placed(boundary, self.given)
            chosen = [covers(boundary, centres, self.names, self.box) for _, centres in facets]
            inside = boundary.axis and not any(each.any() for each in chosen)
            return chosen, np.flatnonzero(
                covers(boundary, self.places, self.names, self.box) if inside else []
            )

        return System(
            "by finite volumes",
            self.places,
            lambda: batches,
            [each for each, _ in facets],
            select,
            lambda variable, frame: np.nan_to_num(self._padded(variable, frame)).ravel(),
            self.compared,
            np.ravel(fixed),
            between_nodes=self._between_nodes,
            reach=float(np.linalg.norm(self.box[1] - self.box[0])) if self.valid.all() else None,
        )

    def _padded(self, variable: Variable, frame: int, extrapolate: bool = False) -> Array:
        values = self._read(variable, frame)
        values = np.pad(values, self.padding, "edge") if self.axes else values
        for i, axis in enumerate(self.axes if extrapolate else ()):
            for added, layers in zip(self.padding[i], (np.arange(4), -1 - np.arange(4)), strict=True):
                if added and len(axis.positions) > 4:
                    weights = stencil_weights(axis.positions[layers[1:]] - axis.positions[layers[0]], 0)
                    moved = np.moveaxis(values, i, 0)
                    outermost = np.tensordot(weights, moved[layers[1:]], 1)
                    moved[layers[0]] = np.where(np.isfinite(outermost), outermost, moved[layers[0]])
        return values

    def _neighbours(self, i: int, shift: int) -> Array:
        return np.take(self.index, np.arange(self.shape[i]) + shift, i, mode="clip")

    def _cells(self, widths: Sequence[Array]) -> Batch:
        """With central differences where a term has a slope that is in no flux."""
        terms = self.equation.terms
        sloped = any(
            order(t.flux if t.axis is None else t.factor) or (t.axis in self.names and t.factor.names)
            for t in terms
        )
        around = [self._neighbours(i, shift) for i in range(len(self.axes) * sloped) for shift in (-1, 1)]
        nodes = np.stack([np.ravel(each) for each in (self.index, *around)], axis=1)
        units = np.eye(nodes.shape[1])
        trial = {"": units[None, :1]}
        known: dict[str, Array] = {}
        for i, name in enumerate(self.names if sloped else ()):
            span = np.diff(self.places[nodes[:, 2 * i + 1 : 2 * i + 3], i])
            trial[name] = ((units[2 * i + 2] - units[2 * i + 1]) / span)[:, None]
            known |= {each.name: span / 4 for each in distances(name)}
        volumes = outer(widths).reshape(-1, 1)
        batch = Batch(nodes, volumes, trial, {"": np.ones((1, 1, 1))}, known)
        return batch.only(self.valid.ravel()[nodes].all(axis=1) & (volumes[:, 0] > 0))

    def _faces(self, widths: Sequence[Array], i: int, midway: bool) -> Batch:
        axis, count = self.axes[i], self.shape[i] - 1
        nodes = np.stack([np.take(self.index, np.arange(count) + each, i).ravel() for each in (0, 1)], axis=1)
        areas = outer([np.ones(count) if j == i else each for j, each in enumerate(widths)]).reshape(-1, 1)
        ends = self.places[nodes, i]
        face = axis.edges[1 + np.unravel_index(nodes[:, 0], self.shape)[i]]
        before, after = (face - ends[:, 0])[:, None], (ends[:, 1] - face)[:, None]
        slope, span = np.array([[[-1.0, 1.0]]]), (before + after)[..., None]
        trial = {
            "": np.full((1, 1, 2), 0.5) if midway else np.dstack([after, before]) / span,
            axis.name: slope / span,
        }
        trial |= {"before": np.array([[[1.0, 0.0]]]), "after": np.array([[[0.0, 1.0]]])}
        known = {name.name: each for name, each in zip(distances(axis.name), (before, after), strict=True)}
        batch = Batch(nodes, areas, trial, {axis.name: slope}, known)
        return batch.only(self.valid.ravel()[nodes].all(axis=1) & (areas[:, 0] > 0))

    def _facets(self, widths: Sequence[Array], i: int, end: int) -> tuple[Facets, Array]:
        """Those of one face of the box, and their centres."""
        areas = outer([each for j, each in enumerate(widths) if j != i]).reshape(-1, 1)
        nodes, inner = (np.take(self.index, layer, i).reshape(-1, 1) for layer in (end, 3 * end + 1))
        middles = [(axis.edges[1:] + axis.edges[:-1]) / 2 for axis in self.axes]
        centres = lattice(
            [self.axes[i].positions[[end]] if j == i else each for j, each in enumerate(middles)]
        )
        normals = {normal(name).name: (j == i) * (-1.0 - 2 * end) for j, name in enumerate(self.names)}
        basis, kept = {"": np.ones((1, 1, 1))}, self.valid.ravel()[nodes[:, 0]] & (areas[:, 0] > 0)
        anchors = np.hstack([nodes, inner]) if self.padding[i][end] else nodes
        return Facets(Batch(nodes, areas, basis, basis, normals).only(kept), anchors[kept]), centres[kept]

    def _between_nodes(self, values: Array) -> Array:
        """An eighth of the second differences."""
        own = np.where(self.valid, values.reshape(self.shape), np.nan)
        own = own[tuple(slice(a, n - b) for (a, b), n in zip(self.padding, self.shape, strict=True))]
        bends = [np.zeros(0)]
        for i, axis in enumerate(self.given):
            gaps = np.diff(axis.positions)
            change = np.diff(np.diff(np.moveaxis(own, i, -1)) / gaps) * (gaps[1:] + gaps[:-1]) / 16
            bends.append(np.abs(change[np.isfinite(change)]))
        return np.concatenate(bends)

    @cached_property
    def _elements(self) -> ElementSystems:
        """Fluxes that mix the axes, and a pressure, call for elements."""
        return self._meshed()

    def _meshed(self, halves: Array | None = None) -> ElementSystems:
        """`halves` are the corners of two triangles that each cell is cut into."""
        from pinneapple_check.numerics.fem.systems import ElementSystems

        kind, corners = _CELLS[len(self.axes)]
        spans = (
            tuple(slice(int(c), n - 1 + int(c)) for c, n in zip(each, self.shape, strict=True))
            for each in corners.split()
        )
        nodes = np.stack([self.index[each].ravel() for each in spans], axis=1)
        nodes = nodes[self.valid.ravel()[nodes].all(axis=1)]
        if halves is not None:
            kind, nodes = "triangle", nodes[:, halves].reshape(-1, 3)

        def read(variable: Variable, frame: int) -> Array:
            return np.nan_to_num(self._padded(variable, frame, variable in self.unknowns)).ravel()

        mesh = Mesh(self.names, self.places, [CellBlock(kind, nodes)])
        found = ElementSystems(mesh, self.equation, read, self.round_off, self.frame, compared=self.compared)
        found.locate, found.boxed = lambda boundary: self._on_nodes(placed(boundary, self.given)), True
        return found

    def _on_nodes(self, boundary: Boundary) -> Boundary:
        """A face with no condition to impose, such as a periodic one, has no nodes beyond the cells."""
        if boundary.axis and boundary.position is not None:
            line = self.axes[self.names.index(boundary.axis)].positions
            boundary = boundary._replace(position=float(np.clip(boundary.position, line[0], line[-1])))
        return boundary._replace(without=tuple(map(self._on_nodes, boundary.without)))


def _extended(axis: GridAxis, axes: Sequence[GridAxis], conditions: Sequence[Condition]) -> GridAxis:
    """With a node on each face that has a condition and lies beyond the values."""
    faces: list[float] = []
    for boundary in (placed(each.boundary, axes) for each in conditions if each.kind != "stored"):
        if boundary.where is not None:
            faces += axis.edges[[0, -1]].tolist()
        elif boundary.axis == axis.name and boundary.position is not None:
            faces.append(boundary.position)
    low, high = (
        [f for f in faces if sign * (f - axis.positions[end]) > 0][:1] for sign, end in ((-1, 0), (1, -1))
    )
    positions, edges = np.concatenate([low, axis.positions, high]), axis.edges
    if axis.centred:
        edges = np.concatenate([low * 2 or edges[:1], edges[1:-1], high * 2 or edges[-1:]])
    return axis._replace(positions=positions, edges=edges if axis.centred else node_edges(positions))
