"""Named parts of a mesh: from tags on its cells, or from patches that a file stores apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import AXES, CellBlock, Mesh
from pinneapple_check.fields.result import Field

MAX_TAGS = 1000
_TAGS = re.compile(r"(?i)gmsh:physical|CellEntityIds|name_to_read|.*(tags?|markers?)|boundaries|subdomains")


class Patch(NamedTuple):
    """Cells with points of their own, which lie on those of the mesh."""

    name: str
    points: NDArray[Any]
    blocks: Sequence[CellBlock]


def rows_of(blocks: Sequence[CellBlock], rows: NDArray[Any]) -> Iterator[tuple[CellBlock, NDArray[Any]]]:
    """The cells at these places of a cell field, block by block, each with its places."""
    first = 0
    for kind, nodes in blocks:
        if len(own := rows[(first <= rows) & (rows < first + len(nodes))]):
            yield CellBlock(kind, nodes[own - first]), own
        first += len(nodes)


def by_tag(values: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The places of each whole number. Values of any other kind are no tags."""
    tags = np.unique(values[~np.isnan(values)])
    if values.ndim > 1 or len(tags) > MAX_TAGS or (tags % 1).any():
        return {}
    return {f"{tag:.0f}": np.flatnonzero(values == tag) for tag in tags}


def tagged(fields: Iterable[Field]) -> dict[str, NDArray[Any]]:
    """The cells of each number in a field of tags."""
    field = next((each for each in fields if each.on == "cells" and _TAGS.fullmatch(each.name)), None)
    return by_tag(field.values) if field else {}


def with_groups(mesh: Mesh, groups: Mapping[str, NDArray[Any]]) -> Mesh:
    """Of each group of cells, those of full dimension are a cell set, and the others a boundary."""
    if not groups:
        return mesh
    top, cells, sides = dimension_of(mesh), {}, {}
    for name, rows in groups.items():
        parts = list(rows_of(mesh.blocks, rows))
        sides[name] = [block for block, _ in parts if block.dimension < top]
        lower = np.concatenate([rows[:0], *(own for block, own in parts if block.dimension < top)])
        if len(rest := np.setdiff1d(rows, lower, assume_unique=True)):
            cells[name] = rest
    return _with_boundaries(replace(mesh, cell_sets={**mesh.cell_sets, **cells}), sides, {})


def dimension_of(mesh: Mesh) -> int:
    return 3 if mesh.polyhedra else max((block.dimension for block in mesh.blocks), default=0)


def _with_boundaries(
    mesh: Mesh, cells: Mapping[str, Sequence[CellBlock]], nodes: Mapping[str, NDArray[Any]]
) -> Mesh:
    """Sides make a side set, and anything smaller a node set, which gives way to sides of its name."""
    points, sides, top = dict(mesh.point_sets), dict(mesh.side_sets), dimension_of(mesh)
    for name, blocks in cells.items():
        if own := [block for block in blocks if block.dimension == top - 1]:
            sides[name] = own
        if blocks:
            listed = np.concatenate([block.nodes.ravel() for block in own or blocks])
            points[name] = nodes[name] if name in nodes else np.unique(listed)
    return replace(mesh, point_sets=points, side_sets=sides)


def matched(points: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """For each of `others`, the point at its place, or else the number of points."""
    from scipy.spatial import KDTree

    reach = 1e-7 * float(np.abs(points).max(initial=0)) + np.finfo(float).tiny
    return np.asarray(KDTree(points).query(others, distance_upper_bound=reach)[1])


def with_patches(mesh: Mesh, patches: Sequence[Patch]) -> Mesh:
    if not (patches and mesh.axes):
        return mesh
    top = dimension_of(mesh)
    places = [each.points[:, [AXES.index(axis) for axis in mesh.axes]] for each in patches]
    every = np.concatenate(places)
    # The pieces of a mesh repeat the points that they share, and each of those belongs to the set.
    first_here, near = matched(every, every), matched(every, mesh.points)
    node_at = np.full(len(every) + 1, -1)
    node_at[near] = np.arange(len(near))
    cells: dict[str, list[CellBlock]] = {}
    reached: dict[str, list[NDArray[Any]]] = {}
    blocks: dict[str, NDArray[Any]] = dict(mesh.cell_sets)
    owns = np.split(first_here, np.cumsum([len(each) for each in places])[:-1])
    for patch, points, own in zip(patches, places, owns, strict=True):
        for kind, nodes in patch.blocks:
            if CellBlock(kind, nodes).dimension == top:
                found = matched(points[nodes].mean(axis=1), mesh.coordinates("cells")) < len(nodes)
                blocks[patch.name] = np.union1d(blocks.get(patch.name, near[:0]), np.flatnonzero(found))
            elif len(nodes := nodes[(node_at[own[nodes]] >= 0).all(axis=1)]):
                cells.setdefault(patch.name, []).append(CellBlock(kind, node_at[own[nodes]]))
                reached.setdefault(patch.name, []).append(own[nodes].ravel())
    members = {name: np.flatnonzero(np.isin(near, np.concatenate(each))) for name, each in reached.items()}
    return _with_boundaries(replace(mesh, cell_sets=blocks), cells, members)
