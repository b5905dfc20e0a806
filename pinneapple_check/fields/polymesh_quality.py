"""How far a finite-volume mesh is from orthogonal and unskewed, in the measures that checkMesh prints."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.polymesh_metrics import Metrics, Polygons, chunks, dot, gather, ratio


class Quality(NamedTuple):
    """Only the worst of each chunk of inner faces is kept, as few faces of any mesh are looked at again."""

    angles: NDArray[Any]
    """In degrees, between the normal of a face and the line that joins its cells."""
    skew_bounds: NDArray[Any]
    """What the skewness is at most, found without the points."""
    mean_angle: float
    """That of the mean cosine."""
    worst: int
    """The face with the largest angle."""


def quality(metrics: Metrics, owner: NDArray[Any], neighbour: NDArray[Any]) -> Quality:
    least, places, bounds, total = [], [], [], 0.0
    for faces in chunks(len(neighbour)):
        cosine, bound = face_quality(metrics, owner, neighbour, faces)
        total += float(cosine.sum(dtype=float))
        least.append(cosine[place := int(cosine.argmin())])
        places.append(faces.start + place)
        bounds.append(np.fmax.reduce(bound))
    angles, mean = degrees(np.array(least, np.float32)), total / len(neighbour) if places else 1.0
    mean_angle = math.degrees(math.acos(min(max(mean, -1.0), 1.0)))
    return Quality(angles, np.array(bounds), mean_angle, places[angles.argmax()] if places else 0)


@np.errstate(all="ignore")
def face_quality(
    metrics: Metrics, owner: NDArray[Any], neighbour: NDArray[Any], faces: slice
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The cosine of the angle of each face, and the bound on its skewness."""
    area, arm, reach = (
        metrics.areas[:, faces],
        metrics.arms[:, faces],
        _reach(metrics, owner, neighbour, faces),
    )
    length, offset = np.sqrt(dot(reach, reach)), _offset(area, arm, reach)
    # A collapsed face carries nothing, and counts as orthogonal.
    cosine = np.fmin(dot(area, reach) / (np.sqrt(dot(area, area)) * length), 1)
    return cosine, np.sqrt(dot(offset, offset)) / (0.2 * length)


def degrees(cosines: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.degrees(np.arccos(np.maximum(cosines, -1))))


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
