"""Where a cloud's domain is not convex. A solution may be singular there, and no fit tells by how much."""

from __future__ import annotations

import numpy as np

from pinneapple_check.numerics.interface import Array
from pinneapple_check.numerics.least_squares import Neighbours

_PROBES, _AROUND = 3000, 46
_EMPTY = 0.16
"""Of the ball that holds the points around a probe. Random points leave so much at 1 probe in 2,500."""
_TAIL = 12
"""Even points leave less: at most their median, and so many times the step to the upper quartile."""


def round_gaps(neighbours: Neighbours) -> Array:
    """Marks the points that line a hole or a notch: an empty place on the line between two points."""
    points = neighbours.points
    marked = np.zeros(len(points), dtype=bool)
    if points.shape[1] > 1 and (extent := np.ptp(points, axis=0)).all():
        # The space between the rows of a stretched lattice is no gap, so take the scale that leaves least.
        index, empty = min(
            (_probed(points / scale) for scale in (neighbours.scale, extent)),
            key=lambda probed: float(np.median(probed[1])),
        )
        median, upper = np.quantile(empty, [0.5, 0.75])
        marked[index[empty > min(_EMPTY, median + _TAIL * (upper - median))]] = True
    return marked


def _probed(points: Array) -> tuple[Array, Array]:
    """The points around each probe, and the share of their ball that is empty."""
    from scipy.spatial import KDTree

    random = np.random.default_rng(0)
    first, second = points[random.integers(len(points), size=(2, _PROBES))]
    probes = first + random.uniform(0.2, 0.8, (_PROBES, 1)) * (second - first)
    distances, index = KDTree(points, balanced_tree=False).query(probes, min(_AROUND, len(points)))
    return index, (distances[:, 0] / distances[:, -1]) ** points.shape[1]
