"""How far a finite-volume mesh is from orthogonal and unskewed, in the measures that checkMesh prints."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.polymesh_metrics import Metrics, Polygons, chunks, dot, gather, ratio


class Quality(NamedTuple):
    angles: NDArray[Any]
    """In degrees, between the normal of each inner face and the line that joins its cells."""
    mean_angle: float
    """That of the mean cosine."""
    skew_bounds: NDArray[Any]
    """What the skewness of each inner face is at most, found without its points."""


def quality(metrics: Metrics, owner: NDArray[Any], neighbour: NDArray[Any]) -> Quality:
    angles, bounds = np.empty((2, len(neighbour)), np.float32)
    total = 0.0
    with np.errstate(all="ignore"):
        for faces in chunks(len(neighbour)):
            area, reach = metrics.areas[:, faces], _reach(metrics, owner, neighbour, faces)
            along, length = dot(area, reach), np.sqrt(dot(reach, reach))
            # A collapsed face carries nothing, and counts as orthogonal.
            cosine = np.fmin(along / (np.sqrt(dot(area, area)) * length), 1)
            total += float(cosine.sum(dtype=float))
            angles[faces] = np.degrees(np.arccos(np.maximum(cosine, -1)))
            offset = _offset(area, metrics.arms[:, faces], reach)
            bounds[faces] = np.sqrt(dot(offset, offset)) / (0.2 * length)
    mean = total / len(neighbour) if len(neighbour) else 1.0
    return Quality(angles, math.degrees(math.acos(min(max(mean, -1.0), 1.0))), bounds)


def _reach(metrics: Metrics, owner: NDArray[Any], neighbour: NDArray[Any], faces: Any) -> NDArray[Any]:
    """From the owner's centre to the neighbour's."""
    behind, before = (gather(metrics.centres, cells[faces].astype(np.intp)) for cells in (neighbour, owner))
    return np.asarray(behind - before, np.float32)


def _offset(area: NDArray[Any], arm: NDArray[Any], reach: NDArray[Any]) -> NDArray[Any]:
    """From where the line between the cells meets the face, to the face's centre."""
    return np.asarray(arm - dot(area, arm) / dot(area, reach) * reach)


def skewness(
    metrics: Metrics,
    owner: NDArray[Any],
    neighbour: NDArray[Any],
    read_polygons: Callable[[], Polygons],
    faces: NDArray[Any],
) -> NDArray[Any]:
    """How far the line between the cells misses the centre of these faces, over their reach that way."""
    points, nodes, starts = read_polygons()
    found = np.empty(len(faces))
    with np.errstate(all="ignore"):
        for part in chunks(len(faces)):
            some = faces[part]
            reach = _reach(metrics, owner, neighbour, some)
            offset = _offset(metrics.areas[:, some], metrics.arms[:, some], reach)
            miss, sizes = np.sqrt(dot(offset, offset)), starts[some + 1] - starts[some]
            middle = gather(metrics.centres, owner[some]) + metrics.arms[:, some]
            extent = 0.2 * np.sqrt(dot(reach, reach))
            for corner in range(int(sizes.max())):
                spoke = gather(points, nodes[starts[some] + np.minimum(corner, sizes - 1)]) - middle
                extent = np.maximum(extent, ratio(abs(dot(offset, spoke)), miss))
            found[part] = ratio(miss, extent)
    return found
