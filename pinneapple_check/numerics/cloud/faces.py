"""A declared plane among scattered points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.numerics.interface import Array, Boundary
from pinneapple_check.numerics.planes import no_such_patch, on_plane, position_of


class CloudFace(NamedTuple):
    places: Array
    stored: Array | None
    """The index of each place, if they are stored points."""
    normals: Array
    corner_nodes: Array | None


def face_of(axes: Sequence[str], points: Array, boundary: Boundary) -> CloudFace:
    if boundary.axis is None:
        raise no_such_patch(boundary, axes)
    axis = axes.index(boundary.axis)
    along = points[:, axis]
    position, stored = position_of(along, boundary), np.flatnonzero(on_plane(along, boundary))
    outward = 1.0 if position > (float(along.min()) + float(along.max())) / 2 else -1.0
    if np.isinf(boundary.position or 0.0):
        if _cell_centred(points):
            position += outward * float(np.diff(np.unique(along))[-(outward > 0)]) / 2
            stored = stored[:0]
        elif len(stored) < 2 * len(axes) - 1:
            example = f'"{boundary.axis}=0"'
            raise CannotJudge(
                f"the points do not show where '{boundary.name}' is; give a position: {example}"
            )
    places = points[stored].astype(float) if len(stored) else _projected(points, boundary, axis, position)
    normals = np.zeros_like(places)
    normals[:, axis] = outward
    across = np.delete(places, axis, axis=1)
    corner_nodes = ((across == across.min(axis=0)) | (across == across.max(axis=0))).any(axis=1)
    return CloudFace(
        places, stored if len(stored) else None, normals, None if corner_nodes.all() else corner_nodes
    )


def _projected(points: Array, boundary: Boundary, axis: int, position: float) -> Array:
    """The feet on a plane of the points that are next to it."""
    distances = np.abs(points[:, axis] - position)
    layers = len(points) ** (1 / points.shape[1])
    if distances.min() > 2 * np.ptp(points[:, axis]) / layers:
        raise DeclarationError(f"no point lies near '{boundary.name}'; name a face of the domain")
    last = max(round(len(points) / layers / 2) - 1, 0)
    places = points[distances <= np.partition(distances, last)[last]].astype(float)
    places[:, axis] = position
    return np.unique(places, axis=0)


def _cell_centred(points: Array) -> bool:
    """Whether each axis starts half a spacing from zero."""
    starts = [np.unique(along)[:2] for along in points.T]
    return all(len(pair) == 2 and 0.35 < pair[0] / (pair[1] - pair[0]) < 0.6 for pair in starts)
