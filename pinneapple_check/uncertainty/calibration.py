"""Are predicted standard deviations as large as the errors?"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import matching, positive, probability, rms
from pinneapple_check.uncertainty.series import autocorrelation, effective_size

LEVELS = (np.arange(100) + 0.5) / 100


class CalibrationMetrics:
    """Normal predictions against what was observed.

    Guarantees: for a calibrated model, `ece` and the gap between `coverage` and `nominal` fall as
    1 / sqrt(n), and each exceeds its `noise` in under 1 of 100 samples.
    Assumes: normal errors, independent or correlated along the first axis like an AR(1) series.
    Cannot see: a spread that is too large in one region and too small in another.
    """

    def __init__(self, y: ArrayLike, mean: ArrayLike, std: ArrayLike, *, nominal: float = 0.9) -> None:
        from scipy.special import ndtri

        self.nominal = nominal = probability("nominal", nominal)
        y, mean, std = matching(y=y, mean=mean, std=positive("std", std))
        z = np.ravel((y - mean) / std, order="F")
        below = np.searchsorted(np.sort(z), ndtri(LEVELS), side="right") / z.size
        self.curve = LEVELS, below
        """Levels, and the share of observations under the predicted quantile at each."""
        self.ece = float(np.mean(np.abs(below - LEVELS)))
        """The mean distance of the probability integral transform's distribution from uniform: 0 to 0.5."""
        self.coverage = float(np.mean(np.abs(z) <= ndtri((1 + nominal) / 2)))
        """The share of observations inside the central interval that should hold the share `nominal`."""
        self.nll = float(np.mean(z**2) / 2 + np.mean(np.log(std)) + math.log(2 * math.pi) / 2)
        """The mean negative log-likelihood."""
        self.sharpness = rms(std)
        """The root mean square of the predicted standard deviations."""
        self.std_factor = rms(z)
        """The factor on the standard deviations that maximises the likelihood."""
        rho = autocorrelation(z)  # being inside depends on z**2, whose correlation is rho**2
        self.ece_noise = 1 / math.sqrt(effective_size(z.size, rho))
        self.coverage_noise = (
            3 * math.sqrt(nominal * (1 - nominal) / effective_size(z.size, rho**2)) + 0.5 / z.size
        )

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "curve"}

    def __repr__(self) -> str:
        return f"CalibrationMetrics({', '.join(f'{name}={x:.4g}' for name, x in self.figures().items())})"
