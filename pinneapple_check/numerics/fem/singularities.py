"""Where a solution may be singular, so that no polynomial tells how far the stored values are from it."""

from __future__ import annotations

import numpy as np

from pinneapple_check.numerics.fem.quadrature import boundary_chunks
from pinneapple_check.numerics.fem.shapes import Array
from pinneapple_check.numerics.fem.topology import Topology
from pinneapple_check.numerics.fem.weak import State


def near_singularities(state: State) -> Array:
    """The nodes of the cells that touch a re-entrant corner or edge, or a jump in a cell field."""
    topology = state.topology
    marked = _re_entrant(topology)
    for values in state.cellwise.values():
        marked |= _on_a_jump(topology, values)
    return topology.grown(topology.spread(marked))


def _re_entrant(topology: Topology) -> Array:
    """The sides round such a node disagree in their normals, and rise from it along their mean."""
    sums = np.zeros((2 * topology.dimension + 1, len(topology.points)))
    for chunk, on_side, area in boundary_chunks(topology, topology.boundary):
        normal = np.sum(area, axis=1)
        normal /= np.maximum(np.linalg.norm(normal, axis=0), np.finfo(float).tiny)
        nodes = chunk.nodes[on_side]
        to_middle = [axis[nodes].mean(axis=0) - axis[nodes] for axis in topology.coordinates]
        for total, part in zip(sums, [*normal, *to_middle, 1.0], strict=True):
            np.add.at(total, topology.owner(nodes).ravel(), np.broadcast_to(part, nodes.shape).ravel())
    normal, rise = np.split(sums[:-1], 2)
    return np.asarray((np.linalg.norm(normal, axis=0) < 0.95 * sums[-1]) & ((normal * rise).sum(axis=0) > 0))


def _on_a_jump(topology: Topology, values: Array) -> Array:
    low, high = np.full((2, len(topology.points)), [[np.inf], [0.0]])
    for shape, nodes, first in topology.blocks:
        around = np.repeat(np.abs(values[first : first + len(nodes)]), shape.size)
        np.minimum.at(low, topology.owner(nodes).ravel(), around)
        np.maximum.at(high, topology.owner(nodes).ravel(), around)
    return np.asarray(high > 2 * low)
