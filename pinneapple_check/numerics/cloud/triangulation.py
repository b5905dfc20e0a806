"""A mesh for scattered points, where a question needs volumes or a boundary."""

from __future__ import annotations

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.least_squares import Neighbours

_SHEAR = 0.03
MOST_POINTS = {1: 10**8, 2: 300_000, 3: 50_000}
"""By dimension. A Delaunay mesh of so many takes a few seconds."""


def triangulated(axes: tuple[str, ...], points: Array, gaps: tuple[float, ...]) -> list[Mesh]:
    """Delaunay meshes, each without the cells that span more than its gap, in local spacings."""
    from scipy.spatial import Delaunay, QhullError

    dimension = len(axes)
    if len(points) > MOST_POINTS[dimension]:
        raise CannotJudge(
            f"over {MOST_POINTS[dimension]:,} points are too many to join up; store the mesh",
            Reason.UNSUPPORTED,
        )
    if dimension == 1:
        ascending = np.argsort(points[:, 0])
        return [
            Mesh(axes, points, [CellBlock("line", np.column_stack([ascending[:-1], ascending[1:]]))])
        ] * len(gaps)
    neighbours = Neighbours(points)
    even = (neighbours.points - neighbours.points.mean(axis=0)) / neighbours.scale
    try:
        # A slight shear settles how the boxes of a lattice are cut, which would otherwise leave flat cells.
        cells = Delaunay(even - _SHEAR * even.sum(axis=1, keepdims=True)).simplices
    except QhullError:
        raise CannotJudge("the points enclose no volume; store the mesh") from None
    for along in even.T:  # rounding leaves flat cells in the faces of a box, too
        for end in (along.min(), along.max()):
            cells = cells[~(np.abs(along - end) <= 1e-3 * np.ptp(along))[cells].all(axis=1)]
    spacing = np.linalg.norm(neighbours.around(neighbours.points, 4 * dimension - 1)[1][:, -1], axis=1)
    edges = [
        np.linalg.norm(even[cells[:, a]] - even[cells[:, b]], axis=1)
        for a in range(dimension + 1)
        for b in range(a)
    ]
    span = np.max(edges, axis=0) / spacing[cells].mean(axis=1)
    kind = "triangle" if dimension == 2 else "tetra"
    return [Mesh(axes, points, [CellBlock(kind, cells[span <= gap])]) for gap in gaps]
