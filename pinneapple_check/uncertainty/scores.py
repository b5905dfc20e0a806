"""Proper scores of probabilistic predictions. Lower is better."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, finite, matching, positive, probability
from pinneapple_check.errors import UsageError


def pinball_loss(y: Any, predicted: Any, quantile: float) -> Any:
    """The mean pinball loss. Given torch tensors, it gives a tensor that carries gradients.

    Guarantees: its expectation is least when `predicted` is the true `quantile` of `y`.
    Assumes: `y` and `predicted` have one shape.
    Cannot see: any other quantile, and so whether two quantiles cross.
    """
    level = probability("quantile", quantile)
    checked = matching(y=y, predicted=predicted)
    if hasattr(predicted, "detach"):
        error = (y if hasattr(y, "detach") else predicted.new_tensor(checked[0])) - predicted
    else:
        error = checked[0] - checked[1]
    return ((level - 0.5) * error + abs(error) / 2).mean()


def crps_gaussian(y: ArrayLike, mean: ArrayLike, std: ArrayLike) -> Floats:
    """The continuous ranked probability score of each point, in the unit of `y`.

    Guarantees: the closed form, std (z (2 Phi(z) - 1) + 2 phi(z) - 1 / sqrt(pi)), z = (y - mean) / std.
    Assumes: the prediction is a normal distribution.
    Cannot see: whether a poor score comes from the mean or from the spread.
    """
    from scipy.special import erf

    y, mean, std = matching(y=y, mean=mean, std=positive("std", std))
    z = (y - mean) / std
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    score: Floats = std * (z * erf(z / math.sqrt(2)) + 2 * density - 1 / math.sqrt(math.pi))
    return score


def crps_ensemble(y: ArrayLike, members: ArrayLike, fair: bool = False) -> Floats:
    """The continuous ranked probability score of each point, E|X - y| - E|X - X'| / 2.

    Guarantees: the exact score of the members' own distribution. With `fair`, an unbiased estimate of
    the score of the distribution that they were drawn from, for two members or more.
    Assumes: members lie along the first axis; for `fair`, they are independent draws.
    Cannot see: dependence between points.
    """
    members, y = members_and_truth(members, y, least=1 + fair)
    m = len(members)
    errors = np.sort(members, axis=0) - y
    over_pairs = np.tensordot(2 * np.arange(m) - m + 1, errors, axes=1)  # the sum of |x_i - x_j|, i < j
    score: Floats = np.abs(errors).mean(axis=0) - over_pairs / (m * (m - fair))
    return score


def members_and_truth(members: ArrayLike, y: ArrayLike, least: int = 2) -> tuple[Floats, Floats]:
    members, y = finite("members", members, least), finite("the true values", y)
    if y.shape not in ((), members.shape[1:]):
        raise UsageError(
            f"the shapes differ (members have {members.shape}, the true values {y.shape}): "
            "put the members along the first axis, each shaped like the true values"
        )
    return members, np.broadcast_to(y, members.shape[1:])
