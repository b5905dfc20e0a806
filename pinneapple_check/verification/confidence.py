"""One number for several kinds of evidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from pinneapple_check.arrays import numbers, positive
from pinneapple_check.errors import UsageError, nearest

WEIGHTS = {"ece": 0.25, "gci": 0.25, "residual": 0.5}
"""A choice, and no result of theory: the residual counts double, as a critical check does."""
LIMITS = {"ece": 0.10, "gci": 0.05, "residual": 0.05}


class Confidence(NamedTuple):
    score: float
    coverage: float
    """The share of the weight for which there was evidence."""
    components: dict[str, float]


def physics_confidence_score(
    *,
    ece: float | None = None,
    gci: float | None = None,
    residual: float | None = None,
    weights: Mapping[str, float] | None = None,
    limits: Mapping[str, float] | None = None,
) -> Confidence:
    """A blend of calibration error, grid convergence index and relative residual, for ranking runs.

    Each gives 1 / (1 + (value / limit)**2), and the score is their weighted geometric mean.

    Guarantees: the score lies in [0, 1], is 0.5 when all are at their limits, and falls as any grows.
    Missing evidence lowers `coverage`, and never counts as good.
    Assumes: that `WEIGHTS` and `LIMITS`, which are a choice, suit the use. Both can be replaced.
    Cannot see: the chance that a result is right. The score is no probability.
    """
    weight, limit = _replaced("weights", WEIGHTS, weights), _replaced("limits", LIMITS, limits)
    components = {}
    for name, value in {"ece": ece, "gci": gci, "residual": residual}.items():
        if value is not None:
            if (measure := numbers(name, value)).ndim or not measure >= 0:
                raise UsageError(f"{name} is {value!r}: give one number, 0 or more, or leave it out")
            components[name] = math.hypot(1, float(measure) / limit[name]) ** -2
    if not components:
        raise UsageError("there is no evidence to score: give ece=, gci= or residual=")
    present = sum(weight[name] for name in components)
    score = math.prod(part ** (weight[name] / present) for name, part in components.items())
    return Confidence(score, present / sum(weight.values()), components)


def _replaced(
    what: str, defaults: Mapping[str, float], given: Mapping[str, float] | None
) -> dict[str, float]:
    for name in (name for name in given or () if name not in defaults):
        raise UsageError(f"{what} names '{name}'; {nearest(name, defaults)}")
    merged = {**defaults, **(given or {})}
    return {name: float(positive(f"{what}['{name}']", value)) for name, value in merged.items()}
