"""Where an adaptive mesh puts several small sides against one large one. Its solver ties their nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.numerics.fem.shapes import Array, Shape, invert

_ON = 0.02
"""Of a cell: how far rounding may move a node off the side on which it hangs."""
_DEEPEST = 3
"""A node may hang on nodes that hang in turn. Each round of substitution doubles the depth."""

Group = tuple[Shape, int, Array]
"""A shape, the number of one of its sides, and the nodes of the cells that share that side with none."""


class Hanging(NamedTuple):
    joined: list[Array]
    """For each group, which of its sides lie inside the body."""
    ties: Any
    """The sparse matrix that gives a continuous field at all nodes, from its values at the others."""
    vertex_ties: Any
    """The same for a field that is linear in the cells, such as Taylor and Hood's pressure."""


def hanging(points: Array, groups: Sequence[Group], owner: Callable[[Array], Array]) -> Hanging | None:
    corners = [owner(cells[:, shape.sides[side]]) for shape, side, cells in groups]
    if points.shape[1] < 2 or not groups or not any(map(np.any, split := _split(points, corners))):
        return None
    from scipy.spatial import KDTree

    points = points.astype(float)
    nodes = np.vstack(
        [owner(cells[:, np.resize(shape.side_nodes(side), 9)]) for shape, side, cells in groups]
    )
    low, high = points[nodes].min(axis=1), points[nodes].max(axis=1)
    tree, sizes = KDTree((low + high) / 2), np.linalg.norm(high - low, axis=1)
    starts, joined = np.cumsum([0, *map(len, corners)]), np.zeros(len(nodes), bool)
    entries: tuple[list[Any], list[Any]] = ([], [])
    for (shape, side, cells), start, rows in zip(groups, starts, map(np.flatnonzero, split), strict=False):
        if not len(rows):
            continue
        near = tree.query_ball_point(tree.data[start + rows], sizes[start + rows] / 2)
        large, small = start + np.repeat(rows, list(map(len, near))), np.concatenate(near)
        overhang = np.maximum(low[large] - low[small], high[small] - high[large]).max(axis=1)
        large, small = np.array([large, small])[:, (overhang < _ON * sizes[large]) & (large != small)]
        own, vertices = owner(cells[large - start]), shape.sides[side]
        around = (points[own][:, None] - points[nodes[small]][:, :, None]) / sizes[large, None, None, None]
        places = invert(shape, around.reshape(-1, *around.shape[2:]))
        linear = shape.linear.at(places).values.reshape(len(small), 9, len(shape.corners))
        within = (np.abs(np.abs(linear[..., vertices]).sum(axis=2) - 1) < _ON).all(axis=1)
        # The small sides cover the large one if they reach each of its corners.
        reached = np.zeros((len(nodes), len(vertices)), bool)
        np.logical_or.at(
            reached, large[within], (own[:, vertices, None] == nodes[small, None]).any(2)[within]
        )
        within &= reached[large].all(axis=1)
        joined[large[within]] = joined[small[within]] = True
        values = shape.at(places).values.reshape(len(small), 9, shape.size)
        for found, weights, on in zip(
            entries, (values, linear), (shape.side_nodes(side), vertices), strict=True
        ):
            pair, node = np.nonzero(within[:, None] & (nodes[small, :, None] != own[:, None, on]).all(axis=2))
            found.append((nodes[small[pair], node], own[pair][:, on], weights[pair, node][:, on]))
    if not joined.any():
        return None
    return Hanging(np.split(joined, starts[1:-1]), *(_ties(len(points), each) for each in entries))


def _split(points: Array, corners: Sequence[Array]) -> list[Array]:
    """Marks the sides along an edge of which a shorter edge runs, from the same vertex."""
    pairs = [np.stack([each, np.roll(each, 1, axis=1)]).astype(np.int64) for each in corners]
    start, end = np.hstack([each.reshape(2, -1) for each in (*pairs, *(each[::-1] for each in pairs))])
    ways = (points[end] - points[start]).astype(float)
    lengths = np.linalg.norm(ways, axis=1)
    ways /= np.maximum(lengths, np.finfo(float).tiny)[:, None]
    order = np.argsort(4 * start + ways @ [0.8, 0.35, 0.13][: points.shape[1]])
    short, long = order[:-1], order[1:]
    short, long = np.where(lengths[short] < lengths[long], [short, long], [long, short])
    along = (start[short] == start[long]) & (lengths[short] < 0.8 * lengths[long])
    short, long = short[along], long[along]
    long = long[np.linalg.norm(ways[short] - ways[long], axis=1) < 2 * _ON]
    keys = np.concatenate([start[long] * len(points) + end[long], end[long] * len(points) + start[long]])
    return [np.any(np.isin(first * len(points) + second, keys), axis=1) for first, second in pairs]


def _ties(count: int, entries: Sequence[tuple[Array, Array, Array]]) -> Any:
    """Each entry has nodes, those on which they hang, and the weights. A node takes its first."""
    from scipy import sparse

    ties, is_free = sparse.csr_matrix((count, count)), np.ones(count, bool)
    for nodes, others, weights in entries:
        first = np.unique(nodes, return_index=True)[1]
        first = first[is_free[nodes[first]]]
        is_free[nodes] = False
        shares = weights[first] / weights[first].sum(axis=1, keepdims=True)
        places = np.repeat(nodes[first], others.shape[1]), others[first].ravel()
        ties += sparse.csr_matrix((shares.ravel(), places), (count, count))
    ties += sparse.diags(1.0 * is_free)
    for _ in range(_DEEPEST):
        ties = ties @ ties
    return ties
