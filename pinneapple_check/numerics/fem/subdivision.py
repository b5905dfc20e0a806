"""The mesh that a linear solution was solved on, where a writer has subdivided it or raised its order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.fem.shapes import Array, Shape, invert, shape_of
from pinneapple_check.numerics.fem.topology import Topology, topology_of

_LINEAR = 1e-5
"""Of a field's range, beyond its round-off."""
_FAMILIES = {(1, 2): "line", (2, 3): "triangle", (2, 4): "quad", (3, 4): "tetra", (3, 8): "hexahedron"}


def solved_mesh(
    mesh: Mesh, fields: Callable[[], Iterable[tuple[Array, float]]]
) -> tuple[Mesh, Array | slice]:
    """That mesh, on the same points, and for each of its cells one stored cell in it.

    `fields` gives every stored component at the points, with its round-off. All must be linear in its cells.
    """
    with suppress(CannotJudge):
        topology = topology_of(mesh)
        cells = topology.blocks[0]
        if topology.dimension < len(mesh.axes):
            return mesh, slice(None)
        if len(topology.blocks) == 1 and cells.shape.degree > 1:
            linear = shape_of(cells.shape.family, len(cells.shape.corners))
            corners, first = cells.nodes[:, : linear.size], cells.first + np.arange(len(cells.nodes))
            members, weights = cells.nodes, linear.at(cells.shape.nodes).values[None]
        elif topology.degree == 1 and topology.duplicates is not None and (patches := _patches(topology)):
            linear, corners, first, members = patches
            around = mesh.points[corners][:, None].astype(float) - mesh.points[members][:, :, None]
            places = invert(linear, around.reshape(-1, *around.shape[2:]) / np.ptp(mesh.points, axis=0))
            weights = linear.at(places).values.reshape(*members.shape, -1)
        else:
            return mesh, slice(None)
        if all(
            np.abs((weights @ values[corners][..., None])[..., 0] - values[members]).max()
            <= _LINEAR * np.ptp(values) + 2 * round_off
            for values, round_off in fields()
        ):
            return Mesh(
                mesh.axes, mesh.points, [CellBlock(linear.family, corners)], None, mesh.point_sets
            ), first
    return mesh, slice(None)


def _patches(topology: Topology) -> tuple[Shape, Array, Array, Array] | None:
    """Writers that subdivide give each element a run of points of its own.

    Gives the elements' shape, their corners (each in one cell only), one cell of each and their points.
    """
    count = len(topology.points)
    spanning, uses = np.zeros((2, count), int)
    place, cell = np.zeros((2, count), int)
    for _, nodes, first in topology.blocks:
        spanning += np.bincount(nodes.min(axis=1), minlength=count) - np.bincount(
            nodes.max(axis=1), minlength=count
        )
        uses += np.bincount(nodes.ravel(), minlength=count)
        place[nodes], cell[nodes] = np.arange(nodes.shape[1]), first + np.arange(len(nodes))[:, None]
    runs = np.diff(np.flatnonzero(np.cumsum(spanning) == 0), prepend=-1)
    if np.ptp(runs) or uses.max() == 1:
        return None
    members = np.arange(count).reshape(len(runs), -1)
    alone = (uses == 1)[members].sum(axis=1)
    if np.ptp(alone) or not (family := _FAMILIES.get((topology.dimension, alone[0]))):
        return None
    corners = np.flatnonzero(uses == 1).reshape(len(runs), -1)
    if alone[0] > topology.dimension + 1:  # each corner of a brick is the same corner of its own cell
        corners = np.take_along_axis(corners, np.argsort(place[corners]), 1)
    return shape_of(family, int(alone[0])), corners, cell[corners[:, 0]], members
