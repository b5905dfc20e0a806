"""Are predicted standard deviations as large as the errors?"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, matching, positive, probability, rms
from pinneapple_check.uncertainty.series import autocorrelation, effective_size

LEVELS = (np.arange(100) + 0.5) / 100


class CalibrationMetrics(NamedTuple):
    """Normal predictions against what was observed. Make one with `CalibrationMetrics.of`.

    Guarantees: for a calibrated model, `ece` and the gap between `coverage` and `nominal` fall as
    1 / sqrt(n), and each exceeds its `noise` in under 1 of 100 samples.
    Assumes: normal errors, independent or correlated along the first axis like an AR(1) series.
    Cannot see: a spread that is too large in one region and too small in another.
    """

    ece: float
    """The mean distance of the probability integral transform's distribution from the uniform: 0 to 0.5."""
    coverage: float
    """The share of observations inside the central interval that should hold the share `nominal`."""
    nominal: float
    nll: float
    """The mean negative log-likelihood."""
    sharpness: float
    """The root mean square of the predicted standard deviations."""
    std_factor: float
    """The factor on the standard deviations that maximises the likelihood."""
    curve: tuple[Floats, Floats]
    """Levels, and the share of observations under the predicted quantile at each."""
    ece_noise: float
    coverage_noise: float

    @classmethod
    def of(cls, y: ArrayLike, mean: ArrayLike, std: ArrayLike, *, nominal: float = 0.9) -> CalibrationMetrics:
        from scipy.special import ndtri

        nominal = probability("nominal", nominal)
        y, mean, std = matching(y=y, mean=mean, std=positive("std", std))
        z = np.ravel((y - mean) / std, order="F")
        below = np.searchsorted(np.sort(z), ndtri(LEVELS), side="right") / z.size
        inside = np.abs(z) <= ndtri((1 + nominal) / 2)
        rho = autocorrelation(z)  # being inside depends on z**2, whose correlation is rho**2
        return cls(
            ece=float(np.mean(np.abs(below - LEVELS))),
            coverage=float(inside.mean()),
            nominal=nominal,
            nll=float(np.mean(z**2) / 2 + np.mean(np.log(std)) + math.log(2 * math.pi) / 2),
            sharpness=rms(std),
            std_factor=rms(z),
            curve=(LEVELS, below),
            ece_noise=1 / math.sqrt(effective_size(z.size, rho)),
            coverage_noise=3 * math.sqrt(nominal * (1 - nominal) / effective_size(z.size, rho**2))
            + 0.5 / z.size,
        )
