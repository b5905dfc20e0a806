"""Training inputs as one normal distribution."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, finite
from pinneapple_check.errors import UsageError
from pinneapple_check.uncertainty.training_box import columns_of

_LEAST_VARIANCE = 1e-8
"""Of a standardised direction. Below it lies the rounding of a constant or of an exact relation."""


class TrainingGaussian:
    """Chi-squared p-values of the Mahalanobis distance from the samples' mean.

    Guarantees: p-values are uniform for queries from the samples' own normal distribution.
    Assumes: one roughly elliptical cloud, with many more samples than inputs.
    Cannot see: holes and bends. From six inputs up, it rejects the corners of a uniformly sampled box.
    """

    def __init__(self, samples: Mapping[str, ArrayLike]) -> None:
        self.inputs = list(columns_of(samples))
        if not self.inputs:
            raise UsageError("the samples are empty: give a column for each input")
        points = finite("the samples", self._points(samples))
        if len(points) <= points.shape[1] + 1 or not np.ptp(points, axis=0).any():
            raise UsageError(f"a covariance needs {points.shape[1] + 2} samples or more, which differ")
        self._centre = points.mean(axis=0)
        spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.abs(self._centre) + 1e-12)
        variances, directions = np.linalg.eigh(
            np.atleast_2d(np.cov((points - self._centre) / spread, rowvar=False))
        )
        self._freedom = int(np.sum(variances > _LEAST_VARIANCE))
        self._whiten = directions / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) / spread[:, None]

    def p_values(self, queries: Mapping[str, ArrayLike]) -> Floats:
        """A query that is not finite gets 0."""
        from scipy.special import chdtrc

        if (points := self._points(queries)).shape[1] != len(self._centre):
            raise UsageError(f"a query has {points.shape[1]} numbers, and a sample has {len(self._centre)}")
        with np.errstate(all="ignore"):
            squared = np.square((points - self._centre) @ self._whiten).sum(axis=1)
        return np.asarray(np.nan_to_num(chdtrc(self._freedom, squared)))

    def _points(self, table: Mapping[str, ArrayLike]) -> Floats:
        return np.hstack([each.reshape(len(each), -1) for each in columns_of(table, self.inputs).values()])
