"""A mesh of cells by their nodes as a mesh of faces, which is what finite volumes work on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.geometry import AXES, Mesh, Polyhedra
from pinneapple_check.fields.polymesh import Patch, PolyMesh
from pinneapple_check.fields.polymesh_metrics import Polygons, dot, polygon_metrics

Array = NDArray[Any]
Faces = tuple[Array, Array]
"""Some faces of one size: their cells, and their `(faces, corners)` nodes."""

_SOLIDS = {
    "tetra": "012 013 023 123",
    "pyramid": "0123 014 124 234 304",
    "wedge": "012 345 0143 1254 2035",
    "hexahedron": "0123 4567 0154 1265 2376 3047",
    "voxel": "0132 4576 0154 1375 3267 2046",
}
"""The corners of each face, in either sense. Cells of higher order count by their corners."""
_OUTLINES = {"triangle": [0, 1, 2], "quad": [0, 1, 2, 3], "pixel": [0, 1, 3, 2]}


def from_cells(mesh: Mesh) -> PolyMesh:
    """The patch "boundary" has every outer face. A flat mesh becomes one layer of unit depth."""
    points = np.zeros((3, len(mesh.points)))
    points[[AXES.index(axis) for axis in mesh.axes]] = mesh.points.T
    for axis in sorted(set(AXES) - set(mesh.axes)):
        points = np.hstack([points, points + np.eye(3)[:, AXES.index(axis), None]])
    by_size: dict[int, list[Faces]] = {}
    for cells, nodes in _faces(mesh):
        by_size.setdefault(nodes.shape[1], []).append((cells, nodes))
    paired = [_pair(*map(np.concatenate, zip(*each, strict=True))) for each in by_size.values()]
    owner, neighbour = (np.concatenate([each[side] for each in paired]) for side in (0, 1))
    sizes = np.concatenate([np.full(len(nodes), nodes.shape[1]) for _, _, nodes in paired])
    polygons = Polygons(
        points, np.concatenate([each[2].ravel() for each in paired]), np.r_[0, sizes.cumsum()]
    )

    areas, middles = polygon_metrics(polygons)
    inner = neighbour >= 0
    cells, sides = np.r_[owner, neighbour[inner]], np.hstack([middles, middles[:, inner]])
    centres = np.stack([np.bincount(cells, each) for each in sides]) / np.bincount(cells)
    inward = dot(areas, middles - centres[:, owner]) < 0
    # No inner face looks along the depth of a single layer, and nothing flows through its two sides.
    along = abs(areas) / np.maximum(np.linalg.norm(areas, axis=0), np.finfo(np.float32).tiny)
    flat = (along[along[:, inner].max(axis=1, initial=0) < 1e-3] > 0.99).any(axis=0)
    kinds = np.where(inner, 0, 1 + flat)
    order = np.lexsort((owner, kinds))
    first, second = np.searchsorted(kinds[order], [1, 2]).tolist()
    patches = [
        Patch("boundary", "patch", slice(first, second)),
        Patch("", "empty", slice(second, len(order))),
    ]
    polygons = _reordered(polygons, order, inward[order])
    behind = neighbour[order[:first]]
    return PolyMesh(owner[order], mesh.cell_count, patches, lambda: behind, lambda: polygons, mesh.axes)


def _faces(mesh: Mesh) -> Iterator[Faces]:
    first, count, dimension = 0, len(mesh.points), len(mesh.axes)
    for kind, nodes in mesh.blocks:
        cells, shape = first + np.arange(len(nodes)), kind.rstrip("0123456789")
        first += len(nodes)
        if dimension == 3 and shape in _SOLIDS:
            yield from ((cells, nodes[:, list(map(int, face))]) for face in _SOLIDS[shape].split())
        elif dimension == 2 and (shape in _OUTLINES or shape == "polygon"):
            yield from _prisms(cells, nodes[:, _OUTLINES.get(shape, slice(None))], count)
        elif dimension == 1 and shape == "line":
            yield from _prisms(cells, np.hstack([nodes[:, :2], nodes[:, 1::-1] + count]), 2 * count)
        else:
            raise CannotJudge(
                f"cell data on {kind} cells in {dimension} dimensions give no volumes; "
                "store only the cells that fill the domain"
            )
    if mesh.polyhedra:
        yield from _polyhedra(mesh.polyhedra, first)


def _prisms(cells: Array, outlines: Array, above: int) -> Iterator[Faces]:
    """`above` is what the number of a node gains in the upper layer."""
    outlines = outlines.astype(np.intp)
    yield from ((cells, outlines), (cells, outlines + above))
    for start, end in zip(outlines.T, np.roll(outlines, -1, axis=1).T, strict=True):
        yield cells, np.stack([start, end, end + above, start + above], axis=1)


def _polyhedra(polyhedra: Polyhedra, first: int) -> Iterator[Faces]:
    cells = first + np.repeat(np.arange(len(polyhedra.cell_starts) - 1), np.diff(polyhedra.cell_starts))
    sizes = np.diff(polyhedra.face_starts)[polyhedra.cell_faces]
    for size in np.unique(sizes):
        starts = polyhedra.face_starts[polyhedra.cell_faces[sizes == size]]
        yield cells[sizes == size], polyhedra.face_nodes[starts[:, None] + np.arange(size)]


def _pair(cells: Array, nodes: Array) -> tuple[Array, Array, Array]:
    """Each face once: its owner, its neighbour or -1, and its nodes."""
    keys = np.sort(nodes, axis=1)
    order = np.lexsort(keys.T)
    keys, cells = keys[order], cells[order]
    repeats = np.r_[False, (keys[1:] == keys[:-1]).all(axis=1), False]
    kept = np.flatnonzero(~repeats[:-1])
    return cells[kept], np.where(repeats[kept + 1], cells.take(kept + 1, mode="clip"), -1), nodes[order[kept]]


def _reordered(polygons: Polygons, order: Array, reverse: Array) -> Polygons:
    sizes = np.diff(polygons.starts)[order]
    starts = np.r_[0, sizes.cumsum()]
    steps = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    origins = np.repeat(polygons.starts[order] + reverse * (sizes - 1), sizes)
    return Polygons(
        polygons.points, polygons.nodes[origins + np.repeat(1 - 2 * reverse, sizes) * steps], starts
    )
