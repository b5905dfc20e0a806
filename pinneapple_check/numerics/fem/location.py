"""Which cell holds a point, and where in that cell."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pinneapple_check.numerics.fem.shapes import Array, invert
from pinneapple_check.numerics.fem.topology import CHUNK, ElementBlock, Topology

_INSIDE = 1e-6
_NEAR = 0.25
"""Two meshes of one curved body differ at its boundary, by a part of a cell."""
_CANDIDATES = (1, 6, 32, 256)


class Located(NamedTuple):
    """The points that lie in `cells`."""

    cells: ElementBlock
    points: Array
    rows: Array
    places: Array


def locate(topology: Topology, points: Array) -> list[Located]:
    """Try the cells with the nearest centres, ever more of them for the points still homeless."""
    best = np.full(len(points), _NEAR)
    block, row = np.full(len(points), -1), np.zeros(len(points), dtype=np.intp)
    place = np.zeros((len(points), topology.dimension))
    searches = [_Search(topology, cells) for cells in topology.blocks]
    for count in _CANDIDATES:
        for number, search in enumerate(searches):
            homeless = np.flatnonzero(best > _INSIDE)
            step = max(4 * CHUNK // count, 1)
            for start in range(0, len(homeless), step):
                asked = homeless[start : start + step]
                which, rows = search.candidates(points[asked], count)
                which = asked[which]
                places, excess = search.places(points[which], rows)
                np.minimum.at(best, which, excess)
                won = excess == best[which]
                which, chosen = np.unique(which[won], return_index=True)
                block[which], row[which], place[which] = number, rows[won][chosen], places[won][chosen]
    found = [np.flatnonzero(block == number) for number in range(len(searches))]
    return [Located(cells, at, row[at], place[at]) for cells, at in zip(topology.blocks, found, strict=True)]


class _Search:
    def __init__(self, topology: Topology, cells: ElementBlock) -> None:
        from scipy.spatial import KDTree

        self.points, self.cells = topology.points, cells
        low, high = np.empty((2, len(cells.nodes), self.points.shape[1]))
        for span in cells.spans(1):
            corners = self.points[cells.nodes[span].T]
            low[span], high[span] = corners.min(axis=0), corners.max(axis=0)
        self.centres = (low + high) / 2
        self.reach = (high - low) * (0.5 + _NEAR)
        if cells.shape.dimension < self.points.shape[1]:
            self.reach += _NEAR * self.reach.max(axis=1, keepdims=True)
        # Measured in typical cells, so that a stretched mesh is searched as an even one.
        self.scale = np.median(self.reach, axis=0) + np.finfo(float).tiny
        self.tree = KDTree(self.centres / self.scale, balanced_tree=False)
        self.farthest = float(np.linalg.norm(self.reach / self.scale, axis=1).max())

    def candidates(self, points: Array, count: int) -> tuple[Array, Array]:
        """Pairs of a point and a cell whose box holds it."""
        ranks = np.arange(count) + 1
        _, rows = self.tree.query(points / self.scale, ranks, distance_upper_bound=self.farthest)
        which, rank = np.nonzero(rows < len(self.centres))
        rows = rows[which, rank]
        boxed = (np.abs(points[which] - self.centres[rows]) <= self.reach[rows]).all(axis=1)
        return which[boxed], rows[boxed]

    def places(self, points: Array, rows: Array) -> tuple[Array, Array]:
        """Reference coordinates, and how far outside its cell each point is."""
        shape = self.cells.shape
        corners = (self.points[self.cells.nodes[rows]] - points[:, None]) / self.scale
        places = invert(shape, corners)
        miss = np.einsum("pn,pnd->pd", shape.at(places).values, corners)
        astray = np.linalg.norm(miss, axis=1) / np.linalg.norm(self.reach[rows] / self.scale, axis=1)
        return places, np.nan_to_num(np.maximum(shape.excess(places), astray), nan=np.inf)
