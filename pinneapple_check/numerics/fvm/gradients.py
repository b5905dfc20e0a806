"""Fields on cells, and their gradients as `(axes, components, cells)`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.polymesh_metrics import chunks, dot, gather, ratio, scatter
from pinneapple_check.fields.polymesh_solver import Scheme
from pinneapple_check.numerics.fvm.conditions import PatchField
from pinneapple_check.numerics.fvm.faces import SINGLE, Volumes, add_side
from pinneapple_check.numerics.interface import Array

GAUSS = Scheme(("Gauss", "linear"))
LEAST_SQUARES = Scheme(("leastSquares",))


class CellField(NamedTuple):
    name: str
    values: Array
    """`(components, cells)`."""
    edges: Mapping[str, PatchField] = {}
    """By patch. Cell data from other files than OpenFOAM's have none."""


def unknown_scheme(what: str, scheme: Scheme) -> CannotJudge:
    return CannotJudge(
        f"the {what} scheme '{scheme}' in system/fvSchemes is not one that the checker reproduces, and under "
        "another the residual of a correct result is large; docs/openfoam.md lists the schemes",
        Reason.UNSUPPORTED,
    )


def gradient(cells: Volumes, field: CellField, scheme: Scheme) -> Array:
    match scheme.words:
        case ("Gauss", "linear") | ("Gauss",):
            return _gauss(cells, field)
        case ("leastSquares",):
            return _least_squares(cells, field)
        case ("cellLimited", *inner, strength) if is_fraction(strength):
            slopes = gradient(cells, field, scheme._replace(words=tuple(inner)))
            return _cell_limited(cells, field, slopes, float(strength)) if float(strength) else slopes
    raise unknown_scheme("gradient", scheme)


def is_fraction(word: str) -> bool:
    try:
        return 0 <= float(word) <= 1
    except ValueError:
        return False


def _gauss(cells: Volumes, field: CellField) -> Array:
    """The sum of S (face value - cell value) / V, in which a large constant cancels exactly."""
    sums = cells.zeros(3, len(field.values))
    for faces in cells.inner():
        aligned = faces.axis is not None
        rise = (faces.area.sum(axis=0) if aligned else faces.area[:, None]) * faces.jump(field.values)
        near = rise * faces.share
        (faces.spread_by_axis if aligned else faces.spread)(sums, near, rise - near)
    for edge in field.edges.values():
        add_side(sums, edge.side, edge.side.area[:, None] * edge.jump)
    for part in chunks(cells.count):
        sums[..., part] /= cells.mesh.volumes[part].astype(SINGLE)
    return sums


def _least_squares(cells: Volumes, field: CellField) -> Array:
    """Each neighbour is weighted by the area between them, over the square of its distance."""
    spreads, sums = np.zeros((3, 3, cells.count)), np.zeros((3, len(field.values), cells.count))
    for faces in cells.inner():
        weighted = faces.reach * ratio(faces.size.astype(float), dot(faces.reach, faces.reach))
        for totals, other in ((spreads, faces.reach), (sums, faces.jump(field.values))):
            product = weighted[:, None] * other
            faces.spread(totals, product * faces.share, product * (1 - faces.share))
    for edge in field.edges.values():
        reach = edge.side.normal * edge.side.depth
        weighted = ratio(edge.side.area.astype(float), edge.side.depth)
        add_side(spreads, edge.side, weighted[:, None] * reach)
        add_side(sums, edge.side, weighted[:, None] * edge.jump)
    # The ridge gives no slope in a direction in which a cell has no neighbour.
    ridge = 1e-10 * np.trace(spreads) + 1e-300
    spreads += np.eye(3)[..., None] * ridge
    slopes = solve(spreads, sums)
    if not field.edges:  # a corner cell may have one neighbour, whose slopes then serve for the rest
        around, counts = np.zeros_like(slopes), cells.zeros()
        for faces in cells.inner():
            faces.spread(around, gather(slopes, faces.neighbour), gather(slopes, faces.owner))
            faces.spread(counts, np.ones(len(faces.owner)))
        few = np.flatnonzero(counts <= len(cells.solved_axes))
        slopes[..., few] += solve(spreads[..., few], ratio(around[..., few], counts[few]) * ridge[few])
    return slopes


def solve(matrices: Array, sums: Array) -> Array:
    solved = np.linalg.solve(matrices.transpose(2, 0, 1), sums.transpose(2, 0, 1))
    return np.ascontiguousarray(solved.transpose(1, 2, 0), SINGLE)


def _cell_limited(cells: Volumes, field: CellField, slopes: Array, strength: float) -> Array:
    """Barth and Jespersen: no face value may leave the range of the cell's neighbours."""
    above, below = cells.zeros(len(field.values)), cells.zeros(len(field.values))
    highest, lowest = np.zeros_like(above), np.zeros_like(below)

    def see(index: Array, jump: Array, arm: Array) -> None:
        rise = dot(arm[:, None], gather(slopes, index))
        for totals, values in (((above, below), jump), ((highest, lowest), rise)):
            scatter(totals[0], index, values, np.maximum)
            scatter(totals[1], index, values, np.minimum)

    for faces in cells.inner():
        jump = faces.jump(field.values)
        see(faces.owner, jump, faces.arm)
        see(faces.neighbour, -jump, faces.arm - faces.reach)
    for edge in field.edges.values():
        see(edge.side.owner, edge.jump, edge.side.arm)
    margin = (1 / strength - 1) * (above - below)
    pairs = ((above + margin, highest), (margin - below, -lowest))
    slopes *= np.minimum(*(np.where(rise > room, ratio(room, rise), 1) for room, rise in pairs))
    return slopes
