"""A part of a large mesh that stands for the whole."""

from __future__ import annotations

import numpy as np

from pinneapple_check.fields.structure import Array, Part, Property, Structure

_MOST_NODES = 1500
"""Of a larger mesh, so many are compared."""


def sample(structure: Structure, sizes: Array) -> tuple[Array, list[Part]]:
    """Nodes throughout the mesh and where `sizes` are largest, with the elements round them."""
    known = np.isfinite(sizes) & np.isfinite(structure.values).all(axis=1)
    spoilt = np.zeros(len(known), bool)
    for part in structure.parts:
        spoilt[part.nodes[~np.isfinite(structure.values[:, 0])[part.nodes].all(axis=1)]] = True
    used = np.zeros(len(known), bool)
    for part in structure.parts:
        used[part.nodes] = True
    nodes = np.flatnonzero(known & used & ~spoilt)
    if len(nodes) > _MOST_NODES:
        largest = nodes[np.argpartition(-sizes[nodes], _MOST_NODES // 5)[: _MOST_NODES // 5]]
        nodes = np.union1d(largest, np.random.default_rng(0).choice(nodes, _MOST_NODES, replace=False))
    marked = np.isin(np.arange(len(known)), nodes)
    return nodes, [
        _only(part, rows)
        for part in structure.parts
        if len(rows := np.flatnonzero(marked[part.nodes].any(axis=1)))
    ]


def _only(part: Part, rows: Array) -> Part:
    def of_rows(law: Property | None) -> Property | None:
        return (lambda some, temperatures: law(rows[some], temperatures)) if law else None

    material = part.material._replace(
        tangent=of_rows(part.material.tangent), expansion=of_rows(part.material.expansion)
    )
    arrays = {
        name: each[rows]
        for name in ("nodes", "prestress", "prestrain", "cells")
        if (each := getattr(part, name)) is not None
    }
    return part._replace(material=material, **arrays)
