"""Whether a mesh of elements is one on which a solution can mean anything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.numerics.fem.quadrature import Chunk, chunks
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import ElementBlock, Topology
from pinneapple_check.records import counted

_FLAT = 1e-6
"""Of a cell's largest Jacobian, or of its neighbours' areas: less is round-off."""
_OPEN = 0.3
"""Of the jump across a cut: with so much of it an opening, the cut is taken for a crack."""


class MeshFault(NamedTuple):
    subject: str
    count_of: int
    """Of the cells or nodes at fault."""
    node: int
    message: str
    """With `{at}` for its place."""
    certain: bool = True


def cell_fault(topology: Topology) -> MeshFault | None:
    """The first of: nodes in another order, a cell that is turned inside out in part, or one that lies on
    others.
    """
    for cells in topology.blocks:
        if len(stray := _stray_middles(topology, cells)) > len(cells.nodes) / 2:
            message = (
                f"the mid-side nodes of {counted(len(stray), 'cell')} lie on other edges, "
                f"as{{at}}: write them in VTK's order"
            )
            return MeshFault("node order", len(stray), int(cells.nodes[stray[0], 0]), message)
    if topology.dimension != topology.points.shape[1]:
        return None
    tangled, senses = [], set()
    for chunk in chunks(topology):
        low, high = chunk.determinant.min(axis=0), chunk.determinant.max(axis=0)
        tangled.append(chunk.nodes[0, np.minimum(-low, high) > _FLAT * (high - low)])
        senses |= {sense for sense, found in ((1, high > 0), (-1, low < 0)) if found.any()}
    if len(nodes := np.concatenate(tangled)):
        message = (
            f"the mesh is tangled{{at}}: the Jacobian changes sign within {counted(len(nodes), 'cell')}; "
            "make it again"
        )
        return MeshFault("cells", len(nodes), int(nodes[0]), message)
    if len(senses) > 1 and len(nodes := _folds(topology)):
        return MeshFault(
            "cells",
            len(nodes),
            int(nodes[0]),
            f"cells are folded over each other at {counted(len(nodes), 'node')}, as{{at}}; mesh them again",
        )
    return None


def _stray_middles(topology: Topology, cells: ElementBlock) -> Array:
    """The cells with a node further from the middle of its edge than the ends are."""
    stray = np.zeros(len(cells.nodes), bool)
    for node, ends in enumerate(cells.shape.between):
        if len(ends) == 2:
            middle, first, last = (
                topology.points[cells.nodes[:, each]].astype(float) for each in (node, *ends)
            )
            length = ((last - first) ** 2).sum(axis=1)
            stray |= (((2 * middle - first - last) ** 2).sum(axis=1) > 0.98 * length) & (length > 0)
    return np.flatnonzero(stray)


def _folds(topology: Topology) -> Array:
    """Files number cells either way round.

    But unless they fold, the areas of those round a node add up to zero.
    """
    net, size = np.zeros((2, topology.dimension, len(topology.points)))
    for shape, nodes, first in topology.blocks:
        cells, rule = ElementBlock(shape.linear, nodes[:, : len(shape.corners)], first), shape.linear.gauss()
        for span in cells.spans(len(rule.places)):
            chunk = Chunk(topology, cells, span, rule)
            for axis in range(topology.dimension):
                chunk.add(net[axis], areas := chunk.against_slopes(np.ones((1, 1)), axis))
                chunk.add(size[axis], np.abs(areas))
    net = net @ topology.hanging.vertex_ties if topology.hanging else net
    return np.flatnonzero(topology.inner & (np.abs(net).sum(axis=0) > 1e3 * _FLAT * size.sum(axis=0)))


def bodies(count: int, joints: Sequence[Array]) -> Array:
    """For each node, the number of its body. Each row of the `joints` holds nodes that are joined."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    starts = np.concatenate([np.repeat(nodes[:, 0], nodes.shape[1]) for nodes in joints])
    ends = np.concatenate([nodes.ravel() for nodes in joints])
    graph = csr_matrix((np.ones(len(starts), bool), (starts, ends)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def seams(topology: Topology, name: str, values: Array, certain: bool) -> Iterator[MeshFault]:
    """Where separate bodies touch, and the field jumps."""
    if (twins := topology.duplicates) is None:
        return
    repeated = np.flatnonzero(twins != np.arange(len(twins)))
    jumps = np.nan_to_num(np.linalg.norm(values[repeated] - values[twins[repeated]], axis=1))
    span = float(np.linalg.norm(np.nanmax(values, axis=0) - np.nanmin(values, axis=0)))
    # A writer that keeps each cell apart repeats most nodes, and the two sides of a crack are one body.
    if not (jumps > 0.01 * span).any() or 2 * len(repeated) > topology.used.sum() - len(repeated):
        return
    body = bodies(len(twins), [cells.nodes for cells in topology.blocks])
    apart = (jumps > 0.01 * span) & (body[repeated] != body[twins[repeated]])
    if (
        apart.any()
        and 2 * len(np.unique(body[topology.used])) <= sum(len(cells.nodes) for cells in topology.blocks) + 2
    ):
        message = (
            f"{name} jumps by up to {jumps[apart].max():.3g} between parts that touch{{at}}: "
            f"merge or tie their {counted(int(apart.sum()), 'pair')} of nodes"
        )
        yield MeshFault("joints", int(apart.sum()), int(repeated[np.argmax(jumps * apart)]), message, certain)


def closed_cuts(topology: Topology, name: str, motion: Array) -> Iterator[MeshFault]:
    """Where repeated nodes slide along or through each other, as the faces of an open crack do not."""
    if (twins := topology.duplicates) is None:
        return
    repeated = np.flatnonzero(twins != np.arange(len(twins)))
    if 2 * len(repeated) > topology.used.sum() - len(repeated):
        return
    jumps = np.nan_to_num(motion[repeated] - motion[twins[repeated]])
    sizes = np.linalg.norm(jumps, axis=1)
    apart = sizes > 0.01 * np.linalg.norm(np.nanmax(motion, axis=0) - np.nanmin(motion, axis=0))
    inward = np.zeros(topology.points.shape)
    for cells in topology.blocks:
        nodes = cells.nodes[np.isin(cells.nodes, [repeated[apart], twins[repeated[apart]]]).any(axis=1)]
        corners = topology.points[nodes].astype(float)
        np.add.at(inward, nodes, corners.mean(axis=1, keepdims=True) - corners)
    apart &= inward[repeated].any(axis=1) & inward[twins[repeated]].any(axis=1)
    across = (inward[repeated] - inward[twins[repeated]])[apart]
    if np.vdot(jumps[apart], across) < _OPEN * np.vdot(sizes[apart], np.linalg.norm(across, axis=1)):
        message = (
            f"{name} jumps by up to {sizes[apart].max():.3g} across a cut{{at}}, whose sides slide or "
            f"overlap: unless it is a crack, merge its {counted(int(apart.sum()), 'pair')} of nodes"
        )
        yield MeshFault("joints", int(apart.sum()), int(repeated[np.argmax(sizes * apart)]), message, False)
