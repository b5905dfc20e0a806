import numpy as np
import pytest
from scipy import signal, stats

from pinneapple_check.uncertainty import DriftThresholds, assess_drift, input_drift, nrmse

N = 300
RANDOM = np.random.default_rng(0)
X, NOISE, TRAIN = RANDOM.random(N), RANDOM.normal(size=N), RANDOM.random(1000)


def raised(drift):
    return {name: signal.action for name, signal in drift.signals.items() if signal.action != "ok"}


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        (NOISE, {}),
        (NOISE + 0.4, {"bias": "review"}),
        (NOISE + np.linspace(-0.6, 0.6, N), {"trend": "review"}),
        (8 * NOISE, {"nrmse": "review"}),
        (25 * NOISE, {"nrmse": "retrain"}),
        (np.zeros(N), {}),
        (np.full(N, 0.01), {}),
        (np.full(N, 1.0), {"bias": "review"}),
    ],
)
def test_each_kind_of_error_raises_its_own_signal(errors, expected):
    drift = assess_drift(100 * X, 100 * X + errors)
    assert raised(drift) == expected
    assert drift.action == next(iter(expected.values()), "ok")
    assert len(drift.reasons) == len(expected)


def test_coverage_is_tested_only_from_below():
    assert raised(assess_drift(100 * X, 100 * X + NOISE, std=0.6)) == {"coverage": "review"}
    assert raised(assess_drift(100 * X, 100 * X + NOISE, std=5)) == {}


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (X, {}),
        (X**2, {"shift:x": "review"}),
        (1.04 * X, {"outside": "review"}),
        (X + 0.3, {"outside": "retrain", "shift:x": "review"}),
    ],
)
def test_inputs_are_compared_with_the_training(x, expected):
    drift = assess_drift(x, x, inputs={"x": x}, train_samples={"x": TRAIN}, train_range={"x": (0, 1)})
    assert raised(drift) == expected


def test_statistics_agree_with_scipy_on_uncorrelated_data():
    errors = (
        NOISE - 0.5 * np.roll(NOISE, 1) + np.linspace(-0.1, 0.3, N)
    )  # no positive correlation to allow for
    signals = assess_drift(100 * X, 100 * X + errors).signals
    assert signals["bias"].value == pytest.approx(stats.ttest_1samp(errors, 0).statistic, rel=0.01)
    assert signals["trend"].value == pytest.approx(stats.kendalltau(np.arange(N), errors).pvalue, rel=0.05)
    now = np.sort(X)[np.arange(N) * 149 % N] ** 1.15
    expected = stats.ks_2samp(TRAIN, now).pvalue
    assert input_drift({"x": now}, {"x": TRAIN}).signals["shift:x"].value == pytest.approx(expected, rel=0.15)
    assert nrmse(np.full(N, X.mean()), X) == pytest.approx(1)


@pytest.mark.parametrize("rho", [0, 0.8])
def test_false_alarms_are_rare_also_with_correlated_errors(rho):
    white = np.random.default_rng(1).normal(size=(300, N + 50))
    series = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], white)[:, 50:]
    no_floor = DriftThresholds(floor=0)
    actions = [assess_drift(100 * X, 100 * X + e, std=1, thresholds=no_floor).action for e in series]
    assert np.mean(np.array(actions) != "ok") < 0.04
