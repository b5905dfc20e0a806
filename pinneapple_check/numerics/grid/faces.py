"""Values and slopes on the faces of a grid, and at listed points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from pinneapple_check.errors import DeclarationError
from pinneapple_check.numerics.estimate.rounding import STEEPER
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid.axes import UNIFORM, GridAxis
from pinneapple_check.numerics.interface import Array, Boundary, Trace
from pinneapple_check.numerics.weights import stencil_weights

Layers = Callable[[int, Array], Array]
"""The values at some indices along an axis, with that axis first."""
CORNER = 3
"""Cells at each end of a face in which a jump at the corner spoils an extrapolation."""
REACH = 1.5
"""Spacings by which a face may lie outside the values: solvers often leave out the boundary's own."""


def locate(axes: Sequence[GridAxis], boundary: Boundary) -> tuple[int, float]:
    """The index of a face's axis, and its position."""
    names = [axis.name for axis in axes]
    if boundary.axis not in names or boundary.position is None:
        faces = ", ".join(f'"{name}=min"' for name in sorted(names)) or "none, since it has no axes"
        raise DeclarationError(f"a grid has no patch '{boundary.name}'; its faces are written like {faces}")
    axis = axes[names.index(boundary.axis)]
    line, position = axis.positions, boundary.position
    if np.isinf(position):
        position = axis.edges[0 if position < 0 else -1]
    if not line[0] - REACH * (line[1] - line[0]) <= position <= line[-1] + REACH * (line[-1] - line[-2]):
        extent = f"{axis.name} runs from {axis.edges[0]:.6g} to {axis.edges[-1]:.6g}"
        raise DeclarationError(f"{boundary.name} lies outside the grid, where {extent}")
    nearest = int(np.argmin(np.abs(line - position)))
    position = 0.0 if abs(position) <= UNIFORM * axis.widths[nearest] else position
    on_node = abs(line[nearest] - position) <= UNIFORM * axis.widths[nearest] + 1.5 * axis.rounding
    return names.index(axis.name), float(line[nearest] if on_node else position)


def on_face(
    axes: Sequence[GridAxis], boundary: Boundary, layers: Layers, rounding: float, order: int
) -> Trace:
    """The value, or with `order` 1 the outward slope, of the parabola through the three nearest layers."""
    i, position = locate(axes, boundary)
    line = axes[i].positions
    nearest = np.argsort(np.abs(line - position), kind="stable")[:5]
    outward = 1.0 if position > (line[0] + line[-1]) / 2 else -1.0
    if order == 0 and position == line[nearest[0]]:
        return face_trace(axes, i, position, outward, layers(i, nearest[:1])[0], np.asarray(rounding), 1)
    stack, offsets = layers(i, nearest), (line[nearest] - position) * outward

    def extrapolated(first: int) -> tuple[Array, Array, Array]:
        at = offsets[first:] - offsets[first] + offsets[0]
        weights = [stencil_weights(at[:count], order) for count in (2, 3, 4)]
        straight, values, cubic = (
            np.tensordot(each, stack[first : first + len(each)], 1) for each in weights
        )
        # The cubic covers the places where the curvature passes through zero, or a material changes nearby.
        return (
            values,
            np.fmax(2 * np.abs(values - straight), 4 * (order + 1) * np.abs(cubic - values)),
            weights[1],
        )

    values, error, weights = extrapolated(0)
    if not offsets[0] and len(stack) > 4:
        error = np.fmin(error, STEEPER * extrapolated(1)[1])
    uncertainty = spread(error, len(axes) - 1) + rounding * np.abs(weights).sum()
    trace = face_trace(axes, i, position, outward, values, uncertainty, CORNER)
    if order:
        return trace
    step = spread(np.abs(values - stack[0]), len(axes) - 1)
    return trace._replace(extrapolation_step=step.reshape(trace.values.shape))


def face_trace(
    axes: Sequence[GridAxis],
    i: int,
    position: float,
    outward: float,
    values: Array,
    uncertainty: Array,
    corner: int,
) -> Trace:
    lines = [np.array([position]) if j == i else axis.positions for j, axis in enumerate(axes)]
    places = lattice(lines)
    corner_nodes = np.ones([len(line) for line in lines], bool)
    margins = [min(corner, (len(line) - 1) // 3) for line in lines]
    corner_nodes[
        tuple(slice(margin, len(line) - margin) for margin, line in zip(margins, lines, strict=True))
    ] = False
    normals = np.broadcast_to(outward * np.eye(len(axes))[i], places.shape)
    flat = (*values.shape[: values.ndim - len(axes) + 1], -1)  # a series has its frames first
    return Trace(
        places,
        values.reshape(flat),
        np.broadcast_to(uncertainty, values.shape).reshape(flat),
        normals,
        corner_nodes.ravel(),
    )


def spread(uncertainty: Array, axes: int | None = None) -> Array:
    """The largest among neighbours: an estimate passes through zero where the error itself does not."""
    for axis in range(0 if axes is None else uncertainty.ndim - axes, uncertainty.ndim):
        index = np.arange(uncertainty.shape[axis])
        uncertainty = np.fmax.reduce(
            [np.take(uncertainty, index + shift, axis, mode="clip") for shift in (-1, 0, 1)]
        )
    return uncertainty


def at_points(axes: Sequence[GridAxis], boundary: Boundary, values: Array, rounding: float) -> Trace:
    """Multilinear. A field has a kink at a wall, so it may change all the way to the nearest node."""
    assert boundary.points is not None
    lower, shares = [], []
    for axis, column in zip(axes, boundary.points.T, strict=True):
        line = axis.positions
        lower.append(below := np.clip(np.searchsorted(line, column) - 1, 0, len(line) - 2))
        shares.append((column - line[below]) / (line[below + 1] - line[below]))
    if (outside := (np.abs(np.array(shares) - 0.5) > 0.5 + REACH).any(axis=0)).any():
        raise DeclarationError(
            f"{outside.sum()} points of {boundary.name} lie outside the grid: check their unit"
        )

    def near(offsets: Sequence[int]) -> Array:
        index = np.ravel_multi_index(tuple(map(np.add, lower, offsets)), values.shape, "clip")
        return np.asarray(np.take(values, index))

    corners = list(product((0, 1), repeat=len(axes)))
    around = np.array([near(corner) for corner in corners])
    weights = np.array(
        [
            np.prod([s if c else 1 - s for s, c in zip(shares, corner, strict=True)], axis=0)
            for corner in corners
        ]
    )
    with np.errstate(all="ignore"):
        masked = np.where(np.isnan(around), np.abs(weights), 0.0).sum(axis=0) > UNIFORM
        found = np.where(
            masked, np.nan, np.nansum(weights * around, axis=0) / (weights * ~np.isnan(around)).sum(axis=0)
        )
    off_node = np.minimum(np.abs(shares), np.abs(np.subtract(1, shares))).sum(axis=0)
    # Past the kink, the slope shows only in the next cell.
    wider = np.array([near([3 * c - 1 for c in corner]) for corner in corners])
    step = np.fmax(*(np.fmax.reduce(each) - np.fmin.reduce(each) for each in (around, wider / 2)))
    return Trace(boundary.points, found, off_node * step + rounding)
