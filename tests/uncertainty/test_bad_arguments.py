import numpy as np
import pytest

from pinneapple_check import UsageError
from pinneapple_check import uncertainty as u

GOOD = np.arange(1.0, 13)
OF_TWO_ARRAYS = {
    "conformal": lambda a, b: u.ConformalPredictor().fit(a, b),
    "quantiles": lambda a, b: u.ConformalQuantilePredictor().fit(a, a, b),
    "pinball": lambda a, b: u.pinball_loss(a, b, 0.5),
    "crps_gaussian": lambda a, b: u.crps_gaussian(a, mean=b, std=1),
    "crps_ensemble": lambda a, b: u.crps_ensemble(a, [b, b]),
    "calibration": lambda a, b: u.CalibrationMetrics(a, b, 1),
    "drift": u.assess_drift,
    "nrmse": u.nrmse,
    "split_variance": u.split_variance,
    "spread_calibration": lambda a, b: u.spread_calibration([b, b + 1], a),
    "posterior": lambda a, b: u.posterior_metrics([b, b], a),
    "group_bootstrap": u.group_bootstrap,
    "samples": lambda a, b: u.TrainingSamples({"a": a, "b": b}),
}


@pytest.mark.parametrize("name", OF_TWO_ARRAYS)
@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([], "is empty"),
        (np.where(GOOD == 3, np.nan, GOOD), "nan at index 2"),
        (np.ma.masked_equal(GOOD, 3), "nan at index 2"),
        (GOOD[:-1], "differ"),
        (["a"] * 12, "real numbers"),
    ],
)
def test_empty_nan_mismatched_and_text(name, array, message):
    with pytest.raises(UsageError, match=message):
        OF_TWO_ARRAYS[name](array, GOOD)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: u.crps_gaussian(GOOD, GOOD[:, None], 1), r"y has \(12,\), mean has \(12, 1\)"),
        (lambda: u.crps_gaussian(1, 1, std=0), "std is 0: it must be above 0"),
        (lambda: u.crps_ensemble(1, [1], fair=True), "2 or more"),
        (lambda: u.ConformalPredictor(alpha=10), "between 0 and 1"),
        (lambda: u.ConformalPredictor().interval(GOOD), "call fit"),
        (lambda: u.ConformalPredictor().fit([[1, 2]], [[1, 2]]).interval([[1, 2, 3]]), "shape"),
        (lambda: u.assess_drift(GOOD, 0 * GOOD), "observed is constant"),
        (lambda: u.assess_drift(GOOD, GOOD, train_range={"x": (0, 1)}), "pass inputs="),
        (lambda: u.block_bootstrap(0 * GOOD), "constant"),
        (lambda: u.block_bootstrap([1, 2, np.inf, 4]), "inf at index 2"),
        (lambda: u.block_bootstrap(GOOD, block=12), "use 6 or less"),
        (lambda: u.group_bootstrap(GOOD, 0 * GOOD), "one group"),
        (lambda: u.ensemble_spread([GOOD]), "2 or more"),
        (lambda: u.spread_calibration([GOOD, GOOD], GOOD), "identical"),
        (lambda: u.repeated_calls(lambda x: {"y": x["a"]}, {"a": GOOD}), "same answer"),
        (lambda: u.propagate(lambda a: {"y": a}, {}), "empty"),
        (lambda: u.propagate(lambda a: {"y": a}, {"a": (2, 1)}), r"expected \(low, high\)"),
        (lambda: u.propagate(lambda a: {"y": np.log(a)}, {"a": u.Normal(0, 1)}), "output y is nan"),
        (lambda: u.propagate(lambda a: {"T": a}, {"a": 1}, limits={"t": (0, 1)}), "did you mean 'T'"),
        (lambda: u.reachable_range(lambda a: {"y": np.log(a)}, {"a": (-1, 1)}), "NaN or infinite at a = "),
        (lambda: u.reachable_range(lambda a: {"y": a, "z": a}, {"a": (0, 1)}), "choose from y, z"),
        (lambda: u.TrainingGaussian({"a": 0 * GOOD}), "which differ"),
        (lambda: u.TrainingSamples({"a": 0 * GOOD}), "10 distinct samples"),
        (lambda: u.TrainingBox({"a": (0, 1)}).excess({"b": 1}), "'a' is missing"),
    ],
)
def test_the_message_names_the_cause(call, message):
    with pytest.raises(UsageError, match=message):
        call()
