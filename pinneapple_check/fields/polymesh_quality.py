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
            area, (reach, offset) = metrics.areas[:, faces], _lines(metrics, owner, neighbour, faces)
            area = ratio(area, abs(area).max(axis=0))  # its square could underflow
            length = np.sqrt(dot(reach, reach))
            cosine = ratio(dot(area, reach), np.sqrt(dot(area, area)) * length)
            cosine[~area.any(axis=0)] = 1  # a collapsed face carries nothing
            angles[faces], total = np.degrees(np.arccos(cosine.clip(-1, 1))), total + float(cosine.sum())
            bounds[faces] = ratio(np.sqrt(dot(offset, offset)), 0.2 * length)
    mean = total / len(neighbour) if len(neighbour) else 1.0
    return Quality(angles, math.degrees(math.acos(min(max(mean, -1.0), 1.0))), bounds)


def _lines(metrics: Metrics, owner: NDArray[Any], neighbour: NDArray[Any], faces: Any) -> tuple[Any, Any]:
    """The line between the cells, and from where it meets the face to that's centre."""
    ends = (gather(metrics.centres, cells[faces]) for cells in (neighbour, owner))
    reach = np.subtract(*ends).astype(np.float32)
    area, arm = metrics.areas[:, faces], metrics.arms[:, faces]
    return reach, arm - np.nan_to_num(dot(area, arm) / dot(area, reach)) * reach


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
            reach, offset = _lines(metrics, owner, neighbour, some)
            miss, sizes = np.sqrt(dot(offset, offset)), starts[some + 1] - starts[some]
            middle = gather(metrics.centres, owner[some]) + metrics.arms[:, some]
            extent = 0.2 * np.sqrt(dot(reach, reach))
            for corner in range(int(sizes.max())):
                spoke = gather(points, nodes[starts[some] + np.minimum(corner, sizes - 1)]) - middle
                extent = np.maximum(extent, ratio(abs(dot(offset, spoke)), miss))
            found[part] = ratio(miss, extent)
    return found
