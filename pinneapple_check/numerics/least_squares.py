"""Polynomials fitted by weighted least squares to the neighbours of a point."""

from __future__ import annotations

from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def monomials(dimension: int, degree: int) -> list[tuple[int, ...]]:
    """Each as the axes that it multiplies, lowest degree first: `(), (0,), (1,), (0, 0), (0, 1), ...`"""
    axes = range(dimension)
    return [term for order in range(degree + 1) for term in combinations_with_replacement(axes, order)]


def stencil_size(dimension: int, degree: int) -> int:
    """Twice the unknowns, and a little more, keep a fit steady on lattices and at boundaries."""
    return 2 * comb(dimension + degree, degree) + 2 * dimension


class Neighbours:
    """A search among scattered points, with each axis measured in its own typical spacing."""

    def __init__(self, points: Array) -> None:
        from scipy.spatial import KDTree

        self.points = np.asarray(points, dtype=float)
        self.scale = _spacings(self.points)
        self.tree = KDTree(self.points / self.scale, balanced_tree=False)

    def around(self, places: Array, count: int) -> tuple[Array, Array]:
        """The nearest points, `(places, count)`, and their scaled offsets, `(places, count, axes)`."""
        _, index = self.tree.query(places / self.scale, np.arange(min(count, len(self.points))) + 1)
        return index, (self.points[index] - places[:, None]) / self.scale


def fit_weights(offsets: Array, degree: int, wanted: int = 1) -> Array:
    """`(places, wanted, neighbours)`: what each neighbour's value adds to the first coefficients."""
    radius = np.sqrt((offsets**2).sum(axis=2).max(axis=1))[:, None, None] + np.finfo(float).tiny
    scaled = offsets / radius
    terms = monomials(offsets.shape[2], degree)
    design = np.ones((len(offsets), len(terms), offsets.shape[1]))
    for row, term in enumerate(terms[1:], start=1):
        design[:, row] = design[:, terms.index(term[:-1])] * scaled[..., term[-1]]
    weighted = design * np.exp(-4 * (scaled**2).sum(axis=2))[:, None]
    # The ridge decides what the neighbours leave open, as when they lie on two rows of a lattice.
    orders = np.array([len(term) for term in terms])
    ridge = np.diag(np.where(orders > 1, 1e-11 * 100.0 ** (orders - 2), 1e-14))
    normal = weighted @ design.transpose(0, 2, 1) + ridge
    rows = np.linalg.solve(normal, np.eye(len(terms), wanted)[None]).transpose(0, 2, 1)
    return np.asarray(rows @ weighted / radius ** orders[:wanted, None])


def _spacings(points: Array) -> Array:
    """The nodes of a stretched mesh are far denser along one axis, and all their neighbours lie along it."""
    extent = np.ptp(points, axis=0)
    if points.shape[1] == 1 or len(points) < 8 or not extent.all():
        return np.ones(points.shape[1])
    scale, packing = _evened(points, np.ones_like(extent))
    if extent.max() > 3 * extent.min():
        other, other_packing = _evened(points, extent / extent.max())
        if other_packing > 1.5 * packing:
            return other
    return scale


def _evened(points: Array, scale: Array) -> tuple[Array, float]:
    """A scale at which neighbours spread alike along every axis, and the volume then free round a point."""
    from scipy.spatial import KDTree

    probes = points[:: max(len(points) // 200, 1)]
    for _ in range(6):
        tree = KDTree(points / scale, balanced_tree=False, compact_nodes=False)
        distances, index = tree.query(probes / scale, min(3 ** len(scale), len(points)))
        packing = float(np.median(distances[:, 1]) ** len(scale) * scale.prod())
        spread = np.median(np.abs(points[index] - probes[:, None]).max(axis=1), axis=0) / scale
        if spread.min() >= 0.4 * spread.max():
            break
        scale = scale * np.where(spread > 0, spread / spread.max(), 4)
    return scale, packing
