"""How far queries lie from the samples that a model was trained on."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinneapple_check.arrays import Floats, finite, positive
from pinneapple_check.errors import UsageError
from pinneapple_check.streams import stream
from pinneapple_check.uncertainty.training_box import columns_of

LEAST_SAMPLES = 10
MAX_INPUTS = 200
_CHANCE = 1e-4
"""The share of queries drawn like the samples that the noise is set to let through."""
_NEIGHBOURHOOD = 16
_CORRELATED = 0.25
"""Inputs are correlated when some combination of them, standardised, has less variance than this."""
_THINNEST = 0.02
"""No direction counts as thinner than this, or rounding across an exact relation would be a gap."""


class QueryGaps(NamedTuple):
    """For each query. Distances are in median spacings between neighbouring samples."""

    distance: Floats
    """To the sample `nearest`. Exact for the worst row; elsewhere it is refined until the verdict is sure."""
    limit: Floats
    """The larger of the limit asked for and the distance that the samples' own scatter explains."""
    nearest: NDArray[np.intp]

    @property
    def in_gap(self) -> NDArray[np.bool_]:
        return self.distance > self.limit

    @property
    def worst(self) -> int:
        """The farthest row in a gap, else the farthest of all."""
        return int(np.argmax(np.where(self.in_gap | ~self.in_gap.any(), self.distance, -1)))


class TrainingSamples:
    """Finds queries that are far from every sample. The inputs in `log` are measured on a log scale.

    Inputs are standardised. If they are correlated, distances are also taken after whitening, where a
    step across the correlation is long, and the graver answer counts.

    Guarantees: queries drawn like the samples are in a gap for well under 1 % of rows.
    Assumes: all inputs matter alike.
    Cannot see: a hole no wider than the spacing. In many inputs, that is most holes.
    """

    def __init__(self, samples: Mapping[str, ArrayLike], log: Collection[str] = ()) -> None:
        self.columns = columns_of(samples)
        if not self.columns:
            raise UsageError("the training samples are empty: give a column for each input")
        for name, column in self.columns.items():
            (positive if name in log else finite)(f"the training samples of {name}", column)
        self.log = set(log)
        points = self._points(self.columns)
        if points.shape[1] > MAX_INPUTS:
            raise UsageError(f"a sample has {points.shape[1]} numbers; gaps are found in up to {MAX_INPUTS}")
        self._centre = points.mean(axis=0)
        varies = np.ptp(points, axis=0) > 0
        self._spread = np.where(varies, points.std(axis=0), _THINNEST * np.abs(self._centre) + 1e-12)
        points = (points - self._centre) / self._spread
        # Repeated samples would make the spacing zero.
        fingerprint = np.einsum("ij,j->i", points, stream(0, "fingerprint").random(points.shape[1]))
        self._rows = np.sort(np.unique(fingerprint, return_index=True)[1])
        if len(self._rows) < LEAST_SAMPLES:
            raise UsageError(
                f"a spacing needs {LEAST_SAMPLES} distinct samples, and there are {len(self._rows)}"
            )
        points = points[self._rows]
        self._views = [_View(points, np.eye(points.shape[1]))]
        variances, directions = np.linalg.eigh(points.T @ points / len(points) + np.diag(~varies))
        if variances[0] < _CORRELATED and len(points) >= 5 * points.shape[1]:  # fewer correlate by chance
            self._views.append(_View(points, directions / np.sqrt(np.maximum(variances, _THINNEST**2))))

    def gaps(
        self, queries: Mapping[str, ArrayLike], limit: float = 3.0, *, exact_worst: bool = True
    ) -> QueryGaps:
        """A query that is not finite is infinitely far. `in_gap` alone is quicker without `exact_worst`."""
        points = self._standardised(queries)
        usable = (np.abs(points) < 1e100).all(axis=1)
        points[~usable] = 0
        found = np.array([view.gaps(points, limit, exact_worst) for view in self._views])
        graver = np.argmax(found[:, 0] > found[:, 1], axis=0)
        distance, allowed, nearest = found[graver, :, np.arange(len(points))].T
        return QueryGaps(np.where(usable, distance, np.inf), allowed, self._rows[nearest.astype(np.intp)])

    def farthest_input(self, query: Mapping[str, ArrayLike], sample: int) -> str:
        """The input in which one query differs most from this sample."""
        other = {name: column[[sample]] for name, column in self.columns.items()}
        names = [name for name, column in other.items() for _ in range(column.size)]
        return names[int(np.argmax(np.abs(self._standardised(query) - self._standardised(other))))]

    def _standardised(self, queries: Mapping[str, ArrayLike]) -> Floats:
        points = self._points(columns_of(queries, self.columns))
        if points.shape[1] != len(self._centre):
            raise UsageError(f"a query has {points.shape[1]} numbers, and a sample has {len(self._centre)}")
        with np.errstate(over="ignore"):
            return np.asarray((points - self._centre) / self._spread)

    def _points(self, columns: Mapping[str, Floats]) -> Floats:
        with np.errstate(all="ignore"):
            scaled = [np.log(column) if name in self.log else column for name, column in columns.items()]
        return np.hstack([column.reshape(len(column), -1) for column in scaled])


class _View:
    """The samples under one linear map, with their spacing and its scatter."""

    def __init__(self, points: Floats, transform: Floats) -> None:
        from scipy.spatial import KDTree

        self.transform = transform
        self.tree = KDTree(points @ transform, leafsize=32, balanced_tree=False)
        n, inputs = points.shape
        # In many inputs an exact search reads most samples, and the spacing scatters little.
        probes = min(n, 4096 if inputs <= 8 else max(10**8 // (n * inputs), 64))
        self.probes = stream(0, "probes").choice(n, probes, replace=False)
        distances, neighbours = self.tree.query(self.tree.data[self.probes], k=[2])
        self.distances, self.neighbours = distances[:, 0], neighbours[:, 0]
        self.spacing = float(np.median(self.distances)) or 1e-12
        self.noise = _rarely_exceeded(self.distances)

    def gaps(self, points: Floats, gap: float, exact_worst: bool) -> tuple[Floats, Floats, Any]:
        points, least = points @ self.transform, gap * self.spacing
        distance, nearest = self._nearest(points, least, max(least, self.noise), exact_worst)
        allowed = np.full(len(points), max(least, self.noise))
        # Thin tails set that noise, and must not excuse a hole where the samples are dense.
        unsure = (distance > least) & (distance <= allowed)
        if unsure.any() and self.tree.n >= 8 * _NEIGHBOURHOOD:
            local = self._local_noise * self._reach(nearest[unsure])[:, 0]
            allowed[unsure] = np.clip(local, least, self.noise)
        return distance / self.spacing, np.where(allowed > least, allowed / self.spacing, gap), nearest

    def _nearest(self, points: Floats, near: float, far: float, exact_worst: bool) -> tuple[Floats, Any]:
        """Search roughly, then more exactly for the rows that may be over `near` or the farthest.

        A search with slack `eps` overstates a distance by at most the factor 1 + eps.
        """
        distance, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
        pending, farthest = np.arange(len(points)), 0.0 if exact_worst else np.inf
        for eps in (30, 6, 3, 1.5, 0.5, 0):
            distance[pending], nearest[pending] = self.tree.query(points[pending], eps=eps)
            if exact_worst:
                top = pending[np.argmax(distance[pending])]
                distance[top], nearest[top] = self.tree.query(points[top])
                farthest = max(farthest, distance[top])
            bound = distance[pending]
            pending = pending[(bound > farthest) | ((bound > near) & (bound <= (1 + eps) * far))]
            if not pending.size:
                break
        return distance, nearest

    def _reach(self, samples: Any) -> Floats:
        """The radius of each sample's neighbourhood, and the same with one more neighbour."""
        return np.asarray(
            self.tree.query(self.tree.data[samples], k=[_NEIGHBOURHOOD + 1, _NEIGHBOURHOOD + 2])[0]
        )

    @cached_property
    def _local_noise(self) -> float:
        """The distance to the nearest sample, over that sample's reach, that a new draw rarely exceeds."""
        reach, wider = self._reach(self.neighbours).T
        return _rarely_exceeded(self.distances / np.where(self.distances <= reach, wider, reach))


def _rarely_exceeded(values: Floats) -> float:
    """The level passed with probability `_CHANCE`, by an exponential fit to the largest values.

    The largest value alone would be too low in a small sample, and one outlier would set it. The power
    law that stands in for the logarithm allows for the doubt in a rate fitted to k values.
    """
    k = min(max(len(values) // 100, 12), len(values) // 2)
    threshold, *tail = np.sort(values)[-k - 1 :]
    decay = np.mean(np.minimum(tail, tail[-3]) - threshold) * k / (k - 4)  # clipping shortens it
    return float(threshold + decay * k * ((k / len(values) / _CHANCE) ** (1 / k) - 1))
