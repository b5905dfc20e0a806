"""A structure's stiffness, in blocks of one node by one node, which multigrid keeps together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np

from pinneapple_check.fields.structure import Array, Structure
from pinneapple_check.numerics.estimate.linear import Inverse
from pinneapple_check.numerics.structure.constraints import Constraints
from pinneapple_check.numerics.structure.elements import batches
from pinneapple_check.numerics.structure.loads import NodalForces

_SHIFT = 1e-13
"""On the diagonal, as a few reduced elements may have motions that take no force."""


def inverse(structure: Structure, constraints: Constraints, applied: Sequence[NodalForces]) -> Inverse:
    """Of the free degrees. Each of the others keeps an equation to itself, so that the blocks stay whole."""
    size = structure.size
    elements = (
        (each.nodes, each.stiffness()) for part in structure.parts for each in batches(structure, part)
    )
    films = ((each.nodes, each.stiffness) for each in applied if each.stiffness is not None)
    matrix = constraints.reduced(_assembled(structure, chain(elements, films))).tobsr((size, size))
    free, diagonal = constraints.free.reshape(-1, size), matrix.diagonal()
    rows = np.repeat(np.arange(len(free)), np.diff(matrix.indptr))
    touched = np.flatnonzero(~(whole := free.all(axis=1))[rows] | ~whole[matrix.indices])
    matrix.data[touched] *= free[rows[touched], :, None] & free[matrix.indices[touched], None]
    added = np.where(constraints.free, _SHIFT * diagonal, diagonal.mean()).reshape(-1, size, 1) * np.eye(size)
    matrix = matrix + type(matrix)((added, np.arange(len(free)), np.arange(len(free) + 1)))
    dimension = 3 if any(part.kind == "solid" for part in structure.parts) else 2
    modes = _modes(structure, constraints) * constraints.free[:, None]
    return Inverse(matrix if size > 1 else matrix.tocsr(), np.ones(free.size, bool), modes, dimension, False)


def _assembled(structure: Structure, pieces: Iterable[tuple[Array, Array]]) -> Any:
    from scipy.sparse import bsr_matrix, csr_matrix

    count, size = structure.values.shape
    pattern = csr_matrix((count, count), dtype=bool)
    for nodes in (part.nodes for part in structure.parts):
        starts = np.arange(len(nodes) + 1) * nodes.shape[1]
        incidence = csr_matrix((np.ones(nodes.size, bool), nodes.ravel(), starts), (len(nodes), count))
        pattern = pattern + incidence.T @ incidence
    (pattern := pattern.tocsr()).sort_indices()
    keys = np.repeat(np.arange(count), np.diff(pattern.indptr)) * count + pattern.indices
    blocks = np.zeros(pattern.nnz * size**2)
    for nodes, local in pieces:
        places = np.searchsorted(keys, (nodes[:, :, None].astype(np.int64) * count + nodes[:, None]).ravel())
        by_pair = local.reshape(len(nodes), -1, size, nodes.shape[1], size).swapaxes(2, 3)
        np.add.at(blocks, (places[:, None] * size**2 + np.arange(size**2)).ravel(), by_pair.ravel())
    return bsr_matrix((blocks.reshape(-1, size, size), pattern.indices, pattern.indptr), (count * size,) * 2)


def _modes(structure: Structure, constraints: Constraints) -> Array:
    """The rigid motions, or a uniform temperature."""
    places = structure.points - structure.points[constraints.stiff.any(axis=1)].mean(axis=0)
    places /= np.abs(places).max() or 1.0
    modes = [np.broadcast_to(unit, structure.values.shape) for unit in np.eye(structure.size)]
    for a, b in combinations(range(len(modes)), 2):
        modes.append(modes[a] * places[:, b : b + 1] - modes[b] * places[:, a : a + 1])
    return np.column_stack([constraints.local(mode) for mode in modes])
