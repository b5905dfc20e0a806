"""How far samples leave a range. A result is one sample, and a data set or a batch of queries many."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_ARITHMETIC = 16 * np.finfo(float).eps


class Excess(NamedTuple):
    by: Array
    """0 within the range or its round-off, and NaN for a sample without a value."""
    extreme: Array
    """The value that lies farthest out."""


class SampleRanges(NamedTuple):
    """The least and the greatest value of each sample."""

    least: Array
    most: Array
    precision: float = 0.0
    """Relative, of the stored values."""

    @classmethod
    def of(cls, values: Array) -> SampleRanges:
        """The first axis counts samples. NaN is left out."""
        entries = tuple(range(1, values.ndim))
        return cls(*(extreme.reduce(values, axis=entries).astype(float) for extreme in (np.fmin, np.fmax)))

    @property
    def magnitude(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.least), np.abs(self.most)))

    def beyond(self, low: float, high: float) -> Excess:
        noise = _ARITHMETIC * np.nan_to_num(self.magnitude, posinf=0.0)

        def past(by: Array, end: float) -> Array:
            return np.where(np.isinf(end) | (by <= self.precision * abs(end) + noise), 0.0, by)

        with np.errstate(invalid="ignore"):
            below, above = past(low - self.least, low), past(self.most - high, high)
        return Excess(np.maximum(below, above), np.where(below > above, self.least, self.most))
