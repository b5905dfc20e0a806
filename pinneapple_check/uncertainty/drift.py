"""Has the world moved away from the model?"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pinneapple_check.arrays import Floats, finite, matching, positive, rms
from pinneapple_check.errors import UsageError
from pinneapple_check.uncertainty.calibration import CalibrationMetrics
from pinneapple_check.uncertainty.series import autocorrelation, effective_size, slope
from pinneapple_check.uncertainty.training_box import TrainingBox, by_name, columns_of

Action = Literal["ok", "review", "retrain"]
ACTIONS: tuple[Action, ...] = ("ok", "review", "retrain")
LEAST_OBSERVATIONS = 3


class DriftThresholds(NamedTuple):
    nrmse_review: float = 0.2
    nrmse_retrain: float = 0.5
    sigmas: float = 3.0
    """For the tests of bias and of coverage."""
    shift_alpha: float = 0.01
    """For all inputs together."""
    outside_review: float = 0.01
    outside_retrain: float = 0.10
    trend_alpha: float = 0.01
    floor: float = 0.002
    """A bias or trend under this share of the observed range is none, however significant."""


class Signal(NamedTuple):
    name: str
    action: Action
    value: float
    """A share for "nrmse" and "outside", a z-score for "bias" and "coverage", else a p-value."""
    text: str


class Drift(NamedTuple):
    action: Action
    signals: dict[str, Signal]
    """By name: "nrmse", "bias", "trend" and, given their data, "coverage", "outside", "shift:<input>"."""

    @property
    def reasons(self) -> list[str]:
        """What calls for action, the gravest first."""
        ordered = sorted(self.signals.values(), key=lambda signal: -ACTIONS.index(signal.action))
        return [signal.text for signal in ordered if signal.action != "ok"]


def nrmse(predicted: ArrayLike, observed: ArrayLike, *, scale: float | None = None) -> float:
    """The root mean square error over `scale`, by default the observations' standard deviation.

    Guarantees: 0 for a perfect model, and 1 for one that always predicts the observed mean.
    Assumes: observations that span the range of use, well beyond their own noise.
    Cannot see: a large error at a few points among many.
    """
    predicted, observed = matching(predicted=predicted, observed=observed)
    if scale is None and not np.ptp(observed):
        raise UsageError("observed is constant, so it gives the error no scale: pass scale=")
    return rms(observed - predicted) / float(observed.std() if scale is None else positive("scale", scale))


def assess_drift(
    predicted: ArrayLike,
    observed: ArrayLike,
    *,
    std: ArrayLike | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    train_samples: Mapping[str, ArrayLike] | None = None,
    train_range: Mapping[str, tuple[float, float]] | None = None,
    scale: float | None = None,
    thresholds: DriftThresholds | None = None,
) -> Drift:
    """Whether a model is "ok", needs "review" or needs to "retrain", from one output's observations.

    Only a large error, or many `inputs` outside the training range, asks to retrain. A bias, too few
    observations within the predicted `std`, a trend (Mann-Kendall), or inputs distributed unlike
    `train_samples` (Kolmogorov-Smirnov, with Bonferroni's correction) ask for review.

    Guarantees: without drift, the four tests together raise a false alarm in about 2 % of calls.
    Assumes: observations in the order taken. Each test counts correlated ones as fewer, as for AR(1).
    Cannot see: a change in how inputs go together, and drift smaller than the noise of a short series.
    """
    limits = thresholds or DriftThresholds()
    predicted, observed = matching(
        predicted=predicted, observed=finite("observed", observed, LEAST_OBSERVATIONS)
    )
    if observed.size > len(observed):
        raise UsageError(f"observed has shape {observed.shape}: assess one output at a time")
    if std is not None:
        std = matching(observed=observed, std=std)[1].ravel()
    predicted, observed = predicted.ravel(), observed.ravel()
    size = nrmse(predicted, observed, scale=scale)
    errors, floor = observed - predicted, limits.floor * (scale or float(np.ptp(observed)))
    action = _grade(size, limits.nrmse_review, limits.nrmse_retrain)
    limit = limits.nrmse_retrain if action == "retrain" else limits.nrmse_review
    signals = [
        Signal("nrmse", action, size, f"nRMSE is {size:.3g}, against a limit of {limit:g}"),
        _bias(errors, floor, limits),
        _trend(errors, floor, limits),
    ]
    if std is not None:
        signals.append(_coverage(CalibrationMetrics(observed, predicted, std), limits))
    if train_samples is not None or train_range is not None:
        if inputs is None:
            raise UsageError("there is nothing to compare with the training data: pass inputs= as well")
        for name, column in by_name(inputs).items():
            if np.ndim(column) and len(column) != len(observed):
                raise UsageError(f"the input {name} has {len(column)} rows, and observed has {len(observed)}")
        signals.extend(input_drift(inputs, train_samples, train_range, limits).signals.values())
    return _concluded(signals)


def input_drift(
    inputs: Mapping[str, ArrayLike],
    train_samples: Mapping[str, ArrayLike] | None = None,
    train_range: Mapping[str, tuple[float, float]] | None = None,
    thresholds: DriftThresholds | None = None,
) -> Drift:
    """The part of `assess_drift` that needs no measured output.

    Guarantees: inputs drawn like `train_samples` ask for review in at most about 1 % of calls.
    Assumes: rows in the order taken.
    Cannot see: whether the model is any worse at the shifted inputs.
    """
    limits = thresholds or DriftThresholds()
    samples = {} if train_samples is None else by_name(train_samples, list(train_range or ()))
    box = TrainingBox.around(samples) if train_range is None else TrainingBox(train_range)
    columns = {name: finite(name, each) for name, each in columns_of(inputs, [*box.ranges, *samples]).items()}
    share = float(np.mean(box.excess(columns) > 0))
    action = _grade(share, limits.outside_review, limits.outside_retrain)
    outside = Signal("outside", action, share, f"{share:.1%} of rows lie outside the training range")
    return _concluded([outside, *_shifts(columns, samples, limits)])


def _concluded(signals: list[Signal]) -> Drift:
    gravest = max((signal.action for signal in signals), key=ACTIONS.index)
    return Drift(gravest, {signal.name: signal for signal in signals})


def _grade(value: float, review: float, retrain: float = math.inf) -> Action:
    return "retrain" if value > retrain else "review" if value > review else "ok"


def _two_sided(statistic: float, size: float) -> float:
    """The p-value by Student's t, since the variance and the correlation are estimates."""
    from scipy.special import stdtr

    return float(2 * stdtr(max(size - 1, 1), -abs(statistic)))


def _bias(errors: Floats, floor: float, limits: DriftThresholds) -> Signal:
    from scipy.special import ndtri

    bias, size = float(errors.mean()), effective_size(len(errors), autocorrelation(errors))
    t = bias * math.sqrt(size) / (errors.std(ddof=1) or 1e-300)
    z = abs(float(ndtri(_two_sided(t, size) / 2)))
    text = f"observations lie {abs(bias):.3g} {'above' if bias > 0 else 'below'} the model on average"
    return Signal(
        "bias", _grade(z, limits.sigmas) if abs(bias) > floor else "ok", math.copysign(z, bias), text
    )


def _trend(errors: Floats, floor: float, limits: DriftThresholds) -> Signal:
    from scipy.stats import kendalltau

    n, size = len(errors), effective_size(len(errors), autocorrelation(errors))
    tau = float(kendalltau(np.arange(n), errors).statistic) if np.ptp(errors) else 0.0
    p = _two_sided(3 * tau * math.sqrt(size * (n - 1) / (2 * (2 * n + 5))), size)
    change = slope(errors) * (n - 1)
    text = f"observed minus predicted moves by {change:+.3g} from first row to last (p = {p:.2g})"
    return Signal("trend", "review" if p < limits.trend_alpha and abs(change) > floor else "ok", p, text)


def _coverage(metrics: CalibrationMetrics, limits: DriftThresholds) -> Signal:
    z = (metrics.nominal - metrics.coverage) / (metrics.coverage_noise / 3)
    text = f"the {metrics.nominal:.0%} intervals hold {metrics.coverage:.1%} of the observations"
    return Signal("coverage", _grade(z, limits.sigmas), z, text)


def _shifts(
    inputs: Mapping[str, Floats], train_samples: Mapping[str, ArrayLike], limits: DriftThresholds
) -> Iterator[Signal]:
    from scipy.special import kolmogorov
    from scipy.stats import ks_2samp

    for name, values in train_samples.items():
        before, now = finite(f"the training samples of {name}", values, least=1), inputs[name]
        before, now = (each.reshape(len(each), -1).mean(axis=1) for each in (before, now))
        distance = float(ks_2samp(before, now, method="asymp").statistic)
        size = effective_size(len(now), autocorrelation(now))
        p = float(kolmogorov(distance / math.sqrt(1 / len(before) + 1 / size)))
        action: Action = "review" if p < limits.shift_alpha / len(train_samples) else "ok"
        yield Signal(f"shift:{name}", action, p, f"{name} is not distributed as in training (p = {p:.2g})")
