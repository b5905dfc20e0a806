"""*TIE: each node of one surface follows the point of the other that is nearest to it."""

from __future__ import annotations

from typing import Any

import numpy as np

from pinneapple_check.fields.structure import Array, Links
from pinneapple_check.numerics.fem.shapes import Shape, shape_of
from pinneapple_check.solvers.calculix.cards import Card
from pinneapple_check.solvers.calculix.constraints import faces, surface_nodes
from pinneapple_check.solvers.calculix.deck import Deck

_CANDIDATES, _MOST_NODES = 8, 8


def tie(deck: Deck, card: Card, values: Array, rounding: Array, held: Array) -> Links | None:
    """If the stored field follows it at every node: the solver's own search may pair them otherwise."""
    from scipy.spatial import KDTree

    row = card.first_row()
    masters = list(faces(deck, row.word(1), row))
    is_flat = any(side is None or family in ("quad", "triangle") for family, side, _ in masters)
    if card.options.keys() - {"NAME", "POSITIONTOLERANCE", "ADJUST"} or is_flat or not masters:
        return None
    slaves = np.setdiff1d(surface_nodes(deck, row.word(0), row), surface_nodes(deck, row.word(1), row))
    points, gaps = deck.points[slaves], np.full(len(slaves), np.inf)
    nodes, weights = np.zeros((len(slaves), _MOST_NODES), int), np.zeros((len(slaves), _MOST_NODES))
    for family, side, cells in masters:
        shape = shape_of(family, cells.shape[1])
        own = cells[:, shape.side_nodes(side or 0)]
        ranks = range(1, min(_CANDIDATES, len(own)) + 1)
        for near in KDTree(deck.points[own].mean(axis=1)).query(points, k=list(ranks))[1].T:
            found, gap = _projected(shape, side or 0, deck.points[own[near]], points)
            better, spare = gap < gaps, ((0, 0), (0, _MOST_NODES - own.shape[1]))
            nodes[better], weights[better] = (
                np.pad(own[near], spare, "edge")[better],
                np.pad(found, spare)[better],
            )
            gaps = np.minimum(gaps, gap)
    apart = np.abs(values[slaves] - np.einsum("sn,snc->sc", weights, values[nodes]))
    allowed = rounding[slaves] + np.einsum("sn,snc->sc", np.abs(weights), rounding[nodes])
    allowed += 1e-4 * np.ptp(values[nodes], axis=1).max(axis=1, keepdims=True)
    free = ~held.reshape(values.shape)[slaves]
    # The solver also moves a node across its gap, which changes the mesh.
    if (
        not (apart <= 2 * allowed)[free].all()
        or (gaps > 1e-3 * np.ptp(deck.points[nodes], axis=1).max(axis=1)).any()
    ):
        return None
    slave, component = np.nonzero(free)
    dofs = np.column_stack([slaves, nodes])[slave] * values.shape[1] + component[:, None]
    factors = np.column_stack([-np.ones(len(slaves)), weights])[slave]
    return Links(card.entry(), np.repeat(np.arange(len(slave)), dofs.shape[1]), dofs.ravel(), factors.ravel())


def _projected(shape: Shape, side: int, corners: Array, points: Array) -> tuple[Array, Any]:
    """The shape functions at the nearest point of each face, and its distance."""
    vertices, on_side = shape.corners[shape.sides[side]], shape.side_nodes(side)
    edges, local = vertices[[1, -1]] - vertices[0], np.full((len(points), 2), 1 / 3)
    for _ in range(6):
        rule = shape.at(vertices[0] + local @ edges)
        gap = points - np.einsum("pn,pnd->pd", weights := rule.values[:, on_side], corners)
        slopes = np.broadcast_to(rule.slopes, (3, *rule.values.shape))[..., on_side]
        tangents = np.einsum("er,rpn,pnd->ped", edges, slopes, corners)
        local = (local + np.einsum("pd,pde->pe", gap, np.linalg.pinv(tangents))).clip(0, 1)
        local /= np.maximum(local.sum(axis=1, keepdims=True), 1) if len(vertices) == 3 else 1
    return weights, np.linalg.norm(gap, axis=1)
