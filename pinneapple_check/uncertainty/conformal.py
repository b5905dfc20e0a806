"""Prediction intervals with a guaranteed coverage, from held-out errors."""

from __future__ import annotations

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinneapple_check.arrays import Floats, finite, matching, positive, probability
from pinneapple_check.errors import UsageError


class ConformalQuantilePredictor:
    """Conformalised quantile regression: moves a model's own lower and upper quantile until they cover.

    Guarantees: a new point lies in its interval with probability at least 1 - `alpha`, and without ties
    at most 1 / (n + 1) more. Axes after the first are outputs, covered jointly through the maximum of
    their errors, each over its `scale`. With fewer than 1 / `alpha` - 1 points the interval is infinite.
    Assumes: the points given to `fit` were not trained on, and are exchangeable with the new ones.
    Cannot see: coverage in one region of the inputs, or after they shift. The guarantee is an average.
    """

    def __init__(self, alpha: float = 0.1, *, scale: ArrayLike = 1.0) -> None:
        self.alpha = probability("alpha", alpha)
        self.scale = positive("scale", scale)
        self.quantile: float | None = None
        """The ceil((n + 1)(1 - alpha))-th smallest score of the n points."""
        self._outputs: tuple[int, ...] = ()

    def fit(self, low: ArrayLike, high: ArrayLike, true: ArrayLike) -> Self:
        low, high, true = matching(low=low, high=high, true=finite("true", true, least=1))
        n, self._outputs = len(true), true.shape[1:]
        if self.scale.shape not in ((), self._outputs):
            raise UsageError(f"scale has shape {self.scale.shape}: give one for each output, {self._outputs}")
        scores = (np.maximum(low - true, true - high) / self.scale).reshape(n, -1).max(axis=1)
        rank = math.ceil((n + 1) * (1 - self.alpha) * (1 - 1e-14))  # 10 * (1 - 0.7) is just over 3
        self.quantile = float(np.partition(scores, rank - 1)[rank - 1]) if rank <= n else math.inf
        return self

    def interval(self, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
        """`(low, high)`, moved. Where they then cross, the interval is empty."""
        if self.quantile is None:
            raise UsageError("there is no interval yet: call fit() with held-out points first")
        low, high = matching(low=low, high=high)
        if self._outputs not in (low.shape, low.shape[1:]):
            raise UsageError(f"the predictions have shape {low.shape}, but one had {self._outputs} in fit()")
        return low - self.quantile * self.scale, high + self.quantile * self.scale


class ConformalPredictor:
    """Split conformal prediction: one half-width for all points, from held-out absolute errors.

    Guarantees: a new point lies in its interval with probability at least 1 - `alpha`. The half-width is
    the ceil((n + 1)(1 - alpha))-th smallest error, never interpolated, and infinite if there is none.
    Axes after the first are outputs, covered jointly by the maximum norm; `scale` evens out their units.
    Assumes: the points given to `fit` were not trained on, and are exchangeable with the new ones.
    Cannot see: where the model is worse than on average, and inputs that have shifted.
    """

    def __init__(self, alpha: float = 0.1, *, scale: ArrayLike = 1.0) -> None:
        self._band = ConformalQuantilePredictor(alpha, scale=scale)
        self.alpha = self._band.alpha

    @property
    def quantile(self) -> float | None:
        """The half-width, in units of `scale`."""
        return self._band.quantile

    def fit(self, predicted: ArrayLike, true: ArrayLike) -> Self:
        predicted, true = matching(predicted=predicted, true=true)
        self._band.fit(predicted, predicted, true)
        return self

    def interval(self, predicted: ArrayLike) -> tuple[Floats, Floats]:
        predicted = finite("predicted", predicted)
        return self._band.interval(predicted, predicted)


def crossing_quantiles(quantiles: ArrayLike) -> NDArray[np.bool_]:
    """For each point, whether a higher quantile was predicted below a lower one.

    Guarantees: every crossing is marked; equal quantiles do not cross.
    Assumes: the first axis holds the quantiles, in order of their level.
    Cannot see: quantiles that are in order and wrong.
    """
    return np.asarray((np.diff(finite("quantiles", quantiles, least=2), axis=0) < 0).any(axis=0))
