"""The values of a stored field at other points, with an estimate of their error."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.geometry import Geometry, Grid, Mesh
from pinneapple_check.numerics.least_squares import Neighbours, fit_weights, stencil_size

if TYPE_CHECKING:
    from pinneapple_check.numerics.fem.shapes import Shape

Array = NDArray[Any]
Method = Callable[[Array], tuple[Array, Array]]
"""From one value at each stored place to values and errors at the points, NaN outside."""

_STEP = 1 << 14
_SAFETY = 3.0
"""The estimates give the leading term of the error, and a bound needs room for the rest."""


class Interpolated(NamedTuple):
    values: Array
    """`(points,)` or `(points, components)`: NaN outside, and beside a stored NaN."""
    inside: Array
    """`(points,)`"""
    error: Array
    """A bound on each value's error, to leading order: zero at a stored point, and outside."""


class Interpolator:
    """From the "points" or "cells" of a geometry to `(n, axes)` points. One serves many fields."""

    def __init__(self, geometry: Geometry, on: str, points: Array) -> None:
        self.geometry, self.on, self.points = geometry, on, points

    def __call__(self, values: Array) -> Interpolated:
        """`values` has the geometry's shape, and perhaps a last axis of components."""
        stored_axes = len(self.geometry.axes) if isinstance(self.geometry, Grid) else 1
        components = values.shape[stored_axes:]
        flat = values.reshape(-1, *components)
        if self.order is not None:
            same = flat[self.order]
            return Interpolated(same, np.ones(len(same), dtype=bool), np.broadcast_to(0.0, same.shape))
        method, inside = self._method
        with np.errstate(invalid="ignore", over="ignore"):
            columns = [method(column.astype(float)) for column in flat.reshape(len(flat), -1).T]
        found, error = (
            np.stack(part, axis=1).reshape(-1, *components) for part in zip(*columns, strict=True)
        )
        return Interpolated(found, inside, _SAFETY * np.nan_to_num(np.abs(error), posinf=0.0))

    @cached_property
    def order(self) -> Array | slice | None:
        """Where the points are the stored ones, in any order or precision, the index of each."""
        if isinstance(self.geometry, Grid) and len(self.points) != np.prod(
            [*map(len, self.geometry.positions)]
        ):
            return None
        return matching_order(self.geometry.coordinates(self.on), self.points)

    @cached_property
    def _method(self) -> tuple[Method, Array]:
        points = np.asarray(self.points, dtype=float)
        if isinstance(self.geometry, Grid):
            return _multilinear(self.geometry, points)
        if isinstance(self.geometry, Mesh) and self.on == "points":
            try:
                return _by_shape_functions(self.geometry, points)
            except CannotJudge:
                pass  # general polyhedra have no shape functions, but their nodes are a cloud
        return _by_fits(self.geometry.coordinates(self.on), points)


def interpolate(geometry: Geometry, on: str, values: Array, points: Array) -> Interpolated:
    return Interpolator(geometry, on, points)(values)


def matching_order(stored: Array, points: Array) -> Array | slice | None:
    """The index that turns `stored` into `points`, if they are the same to six digits of their extent."""
    if stored.shape != points.shape or not stored.size:
        return None
    if np.array_equal(stored, points):
        return slice(None)
    low, high = np.array([(axis.min(), axis.max()) for axis in stored.T], dtype=float).T
    spacing = (high - low) / len(stored) ** (1 / stored.shape[1])
    rounding = 6e-6 * np.maximum(np.abs(low), np.abs(high))
    margin = np.minimum(rounding, 0.01 * spacing) + np.finfo(np.float32).tiny
    if all(np.abs(a - b).max() <= most for a, b, most in zip(stored.T, points.T, margin, strict=True)):
        return slice(None)
    from scipy.spatial import KDTree

    tree = KDTree((stored - low) / margin, balanced_tree=False, compact_nodes=False)
    for asked in (points[:: max(len(points) // 64, 1)], points):
        _, index = tree.query((asked - low) / margin, p=np.inf, distance_upper_bound=1.0)
        if (index == len(stored)).any():
            return None
    return np.asarray(index)


def _multilinear(grid: Grid, points: Array) -> tuple[Method, Array]:
    inside = np.ones(len(points), dtype=bool)
    lower, shares = [], []
    for positions, along in zip(grid.positions, points.T, strict=True):
        cell = np.clip(np.searchsorted(positions, along) - 1, 0, max(len(positions) - 2, 0))
        width = np.diff(positions)[cell] if len(positions) > 1 else np.inf
        share = (along - positions[cell]) / width
        inside &= (share >= -1e-3) & (share <= 1 + 1e-3)
        lower.append(cell)
        shares.append(np.where(np.abs(share - np.round(share)) < 1e-9, np.round(share), share))

    def blend(values: Array) -> Array:
        total = np.zeros(len(points))
        for corner in product((0, 1), repeat=len(lower)):
            weight = np.prod([s if up else 1 - s for s, up in zip(shares, corner, strict=True)], axis=0)
            index = np.ravel_multi_index(
                [c + up for c, up in zip(lower, corner, strict=True)], values.shape, "clip"
            )
            total += np.where(weight != 0, weight * values.ravel()[index], 0)
        return np.where(inside, total, np.nan)

    def method(column: Array) -> tuple[Array, Array]:
        values = column.reshape([len(positions) for positions in grid.positions])
        error = np.zeros(len(points))
        for axis, (positions, cell, share) in enumerate(zip(grid.positions, lower, shares, strict=True)):
            if len(positions) > 2:
                bend = blend(np.abs(_second_difference(values, positions.astype(float), axis)))
                error += np.nan_to_num(bend) * np.abs(share * (1 - share)) * np.diff(positions)[cell] ** 2
        return blend(values), error

    return method, inside


def _second_difference(values: Array, positions: Array, axis: int) -> Array:
    """Half the second derivative, at every point."""
    slopes = np.diff(np.moveaxis(values, axis, -1)) / np.diff(positions)
    inner = np.diff(slopes) / (positions[2:] - positions[:-2])
    return np.moveaxis(np.concatenate([inner[..., :1], inner, inner[..., -1:]], axis=-1), -1, axis).copy()


def _by_shape_functions(mesh: Mesh, points: Array) -> tuple[Method, Array]:
    from pinneapple_check.numerics.fem.location import locate
    from pinneapple_check.numerics.fem.quadrature import nodal_gradient
    from pinneapple_check.numerics.fem.topology import topology_of

    topology = topology_of(mesh)
    located = locate(topology, points)
    inside = np.zeros(len(points), dtype=bool)
    for group in located:
        inside[group.points] = True

    def method(values: Array) -> tuple[Array, Array]:
        found, error = np.full(len(points), np.nan), np.zeros(len(points))
        swing = float(np.fmax.reduce(values) - np.fmin.reduce(values)) / 2
        solid = topology.dimension == points.shape[1]
        gradient = nodal_gradient(topology, values) if solid else np.zeros((points.shape[1], len(values)))
        for cells, where, rows, places in located:
            for start in range(0, len(where), _STEP):
                span = slice(start, start + _STEP)
                nodes, weights = cells.nodes[rows[span]], cells.shape.at(places[span]).values
                found[where[span]] = (weights * values[nodes]).sum(axis=1)
                # Taylor's formula about each node gives the next term of the element's polynomial.
                offsets = points[where[span], None] - mesh.points[nodes]
                rise = np.einsum("pn,pnd,dpn->p", weights, offsets, gradient[:, nodes])
                error[where[span]] = np.abs(rise) / (cells.shape.degree + 1) + _cubic(
                    cells.shape, values[nodes], swing
                )
        return found, error

    return method, inside


def _cubic(shape: Shape, around: Array, swing: float) -> Array | float:
    """A quadratic cell's slopes hide its error, so take that of a sine wave which bends it as much."""
    if shape.degree == 1 or not swing:
        return 0.0
    bends = [around[:, node] - around[:, ends].mean(axis=1) for node, ends in enumerate(shape.between)]
    bend = np.abs(bends).max(axis=0)
    return np.asarray(bend * np.sqrt(bend / swing) / 6)


def _by_fits(stored: Array, points: Array) -> tuple[Method, Array]:
    """A quadratic through the neighbours, whose distance from their best plane bounds its error."""
    neighbours, dimension = Neighbours(stored), stored.shape[1]
    count = min(stencil_size(dimension, 2), len(stored))
    index = np.empty((len(points), count), dtype=np.int32)
    quadratic, linear = np.empty((2, len(points), count))
    inside = np.empty(len(points), dtype=bool)
    for start in range(0, len(points), _STEP):
        span = slice(start, start + _STEP)
        index[span], offsets = neighbours.around(points[span], count)
        quadratic[span], linear[span] = (fit_weights(offsets, degree)[:, 0] for degree in (2, 1))
        distances = np.linalg.norm(offsets, axis=2)
        # Beyond the points, a fit must amplify its values to reach so far.
        inside[span] = (np.abs(linear[span]).sum(axis=1) < 1.8) & (distances[:, 0] < 0.6 * distances[:, -1])
        hit = start + np.flatnonzero(distances[:, 0] <= 1e-5 * distances[:, -1])
        index[hit], inside[hit] = index[hit, :1], True
        quadratic[hit] = linear[hit] = np.eye(1, count)

    def method(values: Array) -> tuple[Array, Array]:
        around = values[index]
        found = np.where(inside, np.einsum("pn,pn->p", quadratic, around), np.nan)
        return found, (found - np.einsum("pn,pn->p", linear, around)) / _SAFETY

    return method, inside
