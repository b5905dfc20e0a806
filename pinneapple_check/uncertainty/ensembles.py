"""Ensembles, and repeated calls of a stochastic model. Members lie along the first axis."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinneapple_check.arrays import Floats, count, finite, matching, positive, probability, rms
from pinneapple_check.callables import as_model
from pinneapple_check.errors import UsageError
from pinneapple_check.streams import stream
from pinneapple_check.uncertainty.scores import members_and_truth


class Spread(NamedTuple):
    mean: Floats
    std: Floats
    scale: float
    relative: float
    """The root mean square of `std`, over `scale`."""


class VarianceSplit(NamedTuple):
    aleatoric: Floats
    epistemic: Floats
    total: Floats


class SpreadCalibration(NamedTuple):
    factor: float
    """The error of the mean over the error that the spread predicts. Above 1 is overconfident."""
    correlation: float
    """Between spread and absolute error, over the points. NaN if either is the same everywhere."""


class PosteriorMetrics(NamedTuple):
    coverage: dict[float, float]
    """By nominal level, the share of true values in the central interval."""
    ranks: NDArray[np.intp]
    """How often the truth had 0, 1, ... m members below it. A U is overconfident, a slope biased."""
    p_value: float
    """Of the chi-squared test that the ranks are uniform."""


def repeated_calls(
    model: Callable[..., Any], inputs: Mapping[str, ArrayLike], calls: int = 32
) -> dict[str, Floats]:
    """The outputs of a stochastic model, such as a network with dropout left on, as members.

    Guarantees: every call gets its own copy of the same inputs.
    Assumes: the model draws fresh random numbers in each call.
    Cannot see: errors that all calls share. A model whose answer never changes is refused.
    """

    columns = dict(zip(inputs, map(np.atleast_1d, (finite(*item) for item in inputs.items())), strict=True))
    call = as_model(model, list(columns))
    answers = [call(columns) for _ in range(count("calls", calls, least=2))]
    members = {name: finite(name, [answer[name] for answer in answers]) for name in answers[0]}
    if not any(np.ptp(each, axis=0).any() for each in members.values()):
        raise UsageError("the model gave the same answer in every call: leave its dropout or sampling on")
    return members


def ensemble_spread(members: ArrayLike, *, scale: float | None = None) -> Spread:
    """The members' mean and standard deviation at each point, and one relative figure for all points.

    The default `scale` is the smaller of the mean's range and its root mean square, so that neither an
    offset (300 K) nor a rare peak hides a disagreement. If the mean is constant to round-off, it is
    its size.

    Guarantees: the variance is unbiased, and `relative` is free of units.
    Assumes: members that were trained independently.
    Cannot see: an error that all members share. Agreement is not correctness.
    """
    members = finite("members", members, least=2)
    mean, std = members.mean(axis=0), members.std(axis=0, ddof=1)
    if scale is None:
        size, extent = rms(mean), float(np.ptp(mean))
        with np.errstate(over="ignore"):
            single = (members.astype(np.float32) == members).all()
        round_off = 100 * float(np.finfo(np.float32 if single else np.float64).eps) * size
        scale = min(size, extent) if extent > round_off else size or rms(members) or 1.0
    return Spread(mean, std, scale, rms(std) / float(positive("scale", scale)))


def split_variance(means: ArrayLike, variances: ArrayLike) -> VarianceSplit:
    """Noise in the data and doubt about the model, by the law of total variance.

    Guarantees: aleatoric (the mean of the variances) plus epistemic (the variance of the means) is
    exactly the variance of the equal mixture of the members.
    Assumes: each member predicts a mean and a variance, not a standard deviation.
    Cannot see: whether the members' variances are right.
    """
    means, variances = matching(means=finite("means", means, least=2), variances=variances)
    if (variances < 0).any():
        raise UsageError("variances has a negative value: if these are log-variances, take exp() first")
    aleatoric, epistemic = variances.mean(axis=0), means.var(axis=0)
    return VarianceSplit(aleatoric, epistemic, aleatoric + epistemic)


def spread_calibration(members: ArrayLike, reference: ArrayLike) -> SpreadCalibration:
    """Does the members' spread predict the error of their mean?

    Guarantees: `factor` tends to 1, for any number of members, if the reference behaves like one more.
    Assumes: a reference whose own error is small.
    Cannot see: how the spread behaves away from these points.
    """
    members, reference = members_and_truth(members, reference)
    if not np.ptp(members, axis=0).any():
        raise UsageError("the members are identical, so there is no spread to calibrate")
    spread = ensemble_spread(members)
    std, error = np.ravel(spread.std), np.ravel(np.abs(spread.mean - reference))
    varies = np.ptp(std) > 1e-9 * std.max() and np.ptp(error) > 1e-9 * error.max()
    return SpreadCalibration(
        rms(error) / (rms(std) * math.sqrt(1 + 1 / len(members))),
        float(np.corrcoef(std, error)[0, 1]) if varies else math.nan,
    )


def posterior_metrics(
    members: ArrayLike, truth: ArrayLike, *, levels: Sequence[float] = (0.5, 0.9, 0.95), seed: int = 0
) -> PosteriorMetrics:
    """Coverage and the rank histogram of posterior samples against known true values.

    Guarantees: if the truth is drawn like a member, the ranks are uniform and each coverage tends to its
    level, for any number of members. Ties, and the place within a rank, are drawn from `seed`.
    Assumes: independent points; for `p_value`, five or more for each rank.
    Cannot see: a posterior that ignores the data and returns the prior, which is calibrated too.
    """
    from scipy.special import chdtrc

    members, truth = members_and_truth(members, truth)
    m, chance = len(members), stream(seed, "ranks").random(truth.shape)
    place = (members < truth).sum(axis=0) + chance * ((members == truth).sum(axis=0) + 1)
    ranks = np.bincount(np.ravel(place).astype(int), minlength=m + 1)
    off_centre = np.abs(2 * place / (m + 1) - 1)
    return PosteriorMetrics(
        {level: float(np.mean(off_centre <= probability("level", level))) for level in levels},
        ranks,
        float(chdtrc(m, np.sum((ranks - ranks.mean()) ** 2) / ranks.mean())),
    )
