"""Where stored values lie. A flat axis is dropped, so a plane mesh has two coordinates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray


class Geometry:
    """The calculus picks its back end by the type of this, and by whether fields lie on points or cells."""

    axes: tuple[str, ...]
    """The names of the spatial coordinates, from x, y and z."""

    def coordinates(self, on: str, index: NDArray[Any] | None = None) -> NDArray[Any]:
        """An `(n, len(axes))` array of the "points" or the centres of the "cells", all or by flat index."""
        raise NotImplementedError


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


class CellBlock(NamedTuple):
    kind: str
    """As meshio names it: "line", "triangle6", "quad8", "tetra10", "hexahedron20", "polygon", ..."""
    nodes: NDArray[Any]
    """`(cells, nodes of a cell)`, in VTK's order."""


@dataclass(eq=False)
class Mesh(Geometry):
    """Cells by their nodes. Cell fields follow the order of `blocks`, and then of `polyhedra`."""

    axes: tuple[str, ...]
    points: NDArray[Any]
    blocks: Sequence[CellBlock]
    polyhedra: Polyhedra | None = None
    point_sets: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Named boundaries, by their points."""


class Polyhedra(NamedTuple):
    """General cells: face `i` has `face_nodes[face_starts[i]:face_starts[i + 1]]`, and likewise cells."""

    face_nodes: NDArray[Any]
    face_starts: NDArray[Any]
    cell_faces: NDArray[Any]
    cell_starts: NDArray[Any]


@dataclass(eq=False)
class Cloud(Geometry):
    """Points with no cells."""

    axes: tuple[str, ...]
    points: NDArray[Any]
