"""Where stored values lie. A flat axis is dropped, so a plane mesh has two coordinates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

AXES = ("x", "y", "z")
EARTH_RADIUS = 6.371e6
_SHAPES = {
    "vertex": (0, None), "line": (1, 2), "curve": (1, 2), "triangle": (2, 3), "quad": (2, 4), "pixel": (2, 4),
    "polygon": (2, None),
}  # fmt: skip
"""By a word in a cell's kind: its dimension, and its corners if their number is fixed."""


class Geometry:
    """The calculus picks its back end by the type of this, and by whether fields lie on points or cells."""

    axes: tuple[str, ...]
    """The names of the spatial coordinates, from x, y and z."""

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        """An `(n, len(axes))` array of the "points" or the centres of the "cells", all or by flat index."""
        raise NotImplementedError

    def place(self, on: str, index: int) -> dict[str, float]:
        """The coordinates of one value, by name."""
        return dict(zip(self.axes, self.coordinates(on, np.array([index]))[0].tolist(), strict=True))


@dataclass(eq=False)
class Grid(Geometry):
    """A tensor product of 1-D coordinates. Without axes it is one point, as in a time series.

    A field has one array axis for each of `axes`, in the order in which the file stores them.
    """

    axes: tuple[str, ...]
    positions: tuple[NDArray[Any], ...]
    """Of the values along each axis, ascending."""
    centering: str | None = None
    """"node" or "cell" where the file or the declaration settles it."""
    edges: tuple[NDArray[Any], ...] | None = None
    """Of the cells along each axis, where they are known."""
    unplaced: bool = False
    """Neither the file nor `domain` gives an extent, so some positions are mere indices."""
    order_assumed: bool = False
    """Axes have equal lengths and nothing names their order, so it was taken to be t, x, y, z."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.positions))

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        index = np.arange(math.prod(self.shape)) if index is None else index
        if not self.axes:
            return np.empty((len(index), 0))
        steps = np.unravel_index(index, self.shape)
        return np.stack([along[step] for along, step in zip(self.positions, steps, strict=True)], axis=-1)


class StaggeredGrid(Grid):
    """Its positions are the centres of cells, on whose `faces` some fields were stored."""


class Globe(Grid):
    """Its x is a longitude and its y a latitude, in degrees."""


class CellBlock(NamedTuple):
    kind: str
    """As meshio names it: "line", "triangle6", "quad8", "tetra10", "hexahedron20", "polygon", ..."""
    nodes: NDArray[Any]
    """`(cells, nodes of a cell)`, in VTK's order."""

    @property
    def _shape(self) -> tuple[int, int | None]:
        kind = self.kind.lower()
        return next((shape for word, shape in _SHAPES.items() if word in kind), (3, None))

    @property
    def dimension(self) -> int:
        return self._shape[0]

    @property
    def corners(self) -> NDArray[Any]:
        """Of a line or a face: its nodes without those between the vertices."""
        return self.nodes[:, : self._shape[1]]


@dataclass(eq=False)
class Mesh(Geometry):
    """Cells by their nodes. Cell fields follow the order of `blocks`, and then of `polyhedra`."""

    axes: tuple[str, ...]
    points: NDArray[Any]
    blocks: Sequence[CellBlock]
    polyhedra: Polyhedra | None = None
    point_sets: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """All that a condition can name, by its points: node sets, and the nodes of each side set."""
    side_sets: Mapping[str, Sequence[CellBlock]] = field(default_factory=dict)
    """Named faces, or edges of a plane mesh, as cells of one dimension less. Their sense is not kept to."""
    cell_sets: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Named blocks or materials, by their places in a cell field."""

    def __post_init__(self) -> None:
        of_sides = {
            name: np.unique(np.concatenate([block.nodes.ravel() for block in blocks]))
            for name, blocks in self.side_sets.items()
            if blocks and name not in self.point_sets
        }
        self.point_sets = {**self.point_sets, **of_sides}

    def in_set(self, name: str, corners: NDArray[Any]) -> NDArray[Any]:
        """Which of these sides, `(sides, corners)`, belong to a side set, or lie wholly in a node set."""
        members = self.point_sets[name]
        found = np.asarray(np.isin(corners, members).all(axis=1))
        if name not in self.side_sets:
            return found
        # Sides are matched by place, as the pieces of a mesh repeat the points that they share.
        _, places = np.unique(self.points[members], axis=0, return_inverse=True)
        labels = np.zeros(len(self.points), np.uint64)
        labels[members] = np.random.default_rng(0).integers(1 << 63, size=len(members))[places.ravel()]

        def keys(nodes: NDArray[Any]) -> NDArray[Any]:
            marks = np.sort(labels[nodes], axis=1)
            return np.asarray(marks[:, 0] + (marks[:, 1:] * (marks[:, 1:] != marks[:, :-1])).sum(axis=1))

        listed = np.concatenate([keys(block.corners) for block in self.side_sets[name]])
        return found & np.isin(keys(corners), listed)

    @property
    def cell_count(self) -> int:
        general = len(self.polyhedra.cell_starts) - 1 if self.polyhedra else 0
        return sum(len(block.nodes) for block in self.blocks) + general

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        """The centre of a cell is here the mean of its nodes."""
        if on == "points":
            return self.points if index is None else self.points[index]
        index = np.arange(self.cell_count) if index is None else index
        centres, first = np.empty((len(index), len(self.axes))), 0
        for _, nodes in self.blocks:
            here = (first <= index) & (index < first + len(nodes))
            cells = index[here] - first
            centres[here] = sum(self.points[corner[cells]] for corner in nodes.T) / np.float64(nodes.shape[1])
            first += len(nodes)
        if self.polyhedra and (here := index >= first).any():
            centres[here] = self.polyhedra.centres(self.points)[index[here] - first]
        return centres


class Polyhedra(NamedTuple):
    """General cells: face `i` has `face_nodes[face_starts[i]:face_starts[i + 1]]`, and likewise cells."""

    face_nodes: NDArray[Any]
    face_starts: NDArray[Any]
    cell_faces: NDArray[Any]
    cell_starts: NDArray[Any]

    def centres(self, points: NDArray[Any]) -> NDArray[Any]:
        def means(rows: NDArray[Any], starts: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(np.add.reduceat(rows, starts[:-1]) / np.diff(starts)[:, None])

        return means(means(points[self.face_nodes], self.face_starts)[self.cell_faces], self.cell_starts)


@dataclass(eq=False)
class Cloud(Geometry):
    """Points with no cells."""

    axes: tuple[str, ...]
    points: NDArray[Any]

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.points if index is None else self.points[index]


def without_flat_axes(
    points: NDArray[Any], names: Sequence[str] = AXES
) -> tuple[tuple[str, ...], NDArray[Any]]:
    """The names and the columns of the coordinates that vary by more than round-off."""
    extents = np.array([np.ptp(column) if len(column) else 0 for column in points.T], dtype=float)
    kept = np.flatnonzero(extents > 1e-12 * extents.max(initial=0))
    return tuple(names[axis] for axis in kept.tolist()), points if len(kept) == len(extents) else points[
        :, kept
    ]
