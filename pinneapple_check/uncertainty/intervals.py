"""An estimate with its confidence interval."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

from pinneapple_check.arrays import count, probability
from pinneapple_check.errors import UsageError


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> Estimate:
    """A share, with Wilson's score interval.

    Guarantees: the interval stays in [0, 1], and has a width even when no trial or every trial succeeds.
    Assumes: independent trials.
    Cannot see: whether the trials were drawn like real use.
    """
    n = count("trials", trials)
    if (share := count("successes", successes, least=0) / n) > 1:
        raise UsageError(f"there are more successes ({successes}) than trials ({trials})")
    z = NormalDist().inv_cdf((1 + probability("confidence", confidence)) / 2)
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return Estimate(share, centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)
