"""Confidence intervals for data that are not independent."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, count, finite, probability
from pinneapple_check.errors import UsageError
from pinneapple_check.streams import stream
from pinneapple_check.uncertainty.intervals import Estimate
from pinneapple_check.uncertainty.series import autocorrelation

Statistic = Callable[[Floats], Any]


def block_bootstrap(
    values: ArrayLike,
    statistic: Statistic = np.mean,
    *,
    block: int | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """A statistic of a series, with an interval from resampling circular blocks of its rows.

    Guarantees: coverage that approaches `confidence` as the series grows. By default a block spans
    five correlation times, up to a quarter of the series.
    Assumes: a stationary series along the first axis, and a smooth statistic that gives one number.
    Cannot see: dependence that outlasts a block, which makes the interval too narrow.
    """
    values = finite("values", values, least=4)
    n = len(values)
    if block is None:
        rho = max(map(autocorrelation, values.reshape(n, -1).T))
        block = min(math.ceil(max(n ** (1 / 3), 10 * rho / (1 - rho**2 + 1e-12))), n // 4)
    if count("block", block) > n // 2:
        raise UsageError(f"block is {block}, but {n} values hold no two such blocks: use {n // 2} or less")
    random, within = stream(seed, "block-bootstrap"), np.arange(block)
    draws = (
        (random.integers(n, size=(math.ceil(n / block), 1)) + within).ravel()[:n] % n
        for _ in range(count("resamples", resamples, least=2))
    )
    return _percentile_interval(values, statistic, draws, n / block, confidence)


def group_bootstrap(
    values: ArrayLike,
    groups: ArrayLike,
    statistic: Statistic = np.mean,
    *,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """A statistic of rows, with an interval from resampling whole groups, such as runs or specimens.

    Guarantees: coverage that approaches `confidence` as the groups grow in number, however the rows of
    one group depend on each other.
    Assumes: independent groups, one label for each row, and a smooth statistic that gives one number.
    Cannot see: an error that all groups share.
    """
    values, labels = finite("values", values, least=2), np.asarray(groups)
    if labels.shape != values.shape[:1]:
        raise UsageError(f"the shapes differ: groups has {labels.shape}, for {len(values)} rows of values")
    if (labels != labels).any():
        raise UsageError("groups holds NaN: give every row a label")
    _, group, sizes = np.unique(labels.astype(str), return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise UsageError("all rows are in one group: an interval needs two groups or more")
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(sizes)[:-1])
    random = stream(seed, "group-bootstrap")
    draws = (
        np.concatenate([members[each] for each in random.integers(len(sizes), size=len(sizes))])
        for _ in range(count("resamples", resamples, least=2))
    )
    return _percentile_interval(values, statistic, draws, len(sizes), confidence)


def _percentile_interval(
    values: Floats, statistic: Statistic, draws: Iterable[Any], units: float, confidence: float
) -> Estimate:
    """Percentiles alone are too narrow for few independent `units`, so widen them as Student's t does."""
    from scipy.special import ndtri, stdtrit

    level = (1 + probability("confidence", confidence)) / 2
    if not np.ptp(values, axis=0).any():
        raise UsageError("values is constant: resampling cannot tell how far it might vary")
    if (value := finite("the statistic", statistic(values))).ndim:
        raise UsageError(f"the statistic has shape {value.shape}: it must give one number")
    replicas = finite("the statistic of a resample", [statistic(values[rows]) for rows in draws])
    widening = math.sqrt(units / (units - 1)) * stdtrit(units - 1, level) / ndtri(level)
    low, middle, high = np.quantile(replicas, [1 - level, 0.5, level])
    return Estimate(float(value), *(float(middle + widening * (end - middle)) for end in (low, high)))
