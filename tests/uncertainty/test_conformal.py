import numpy as np
import pytest

from pinneapple_check.uncertainty import ConformalPredictor, ConformalQuantilePredictor, crossing_quantiles


def test_twenty_points_cover_nineteen_in_twenty_one():
    errors = np.random.default_rng(0).random((4000, 20))  # a new error is under q with probability q
    widths = [ConformalPredictor(alpha=0.1).fit(0 * each, each).quantile for each in errors]
    assert np.mean(widths) == pytest.approx(19 / 21, abs=0.003)


@pytest.mark.parametrize(
    ("n", "alpha", "rank"), [(20, 0.1, 19), (9, 0.1, 9), (8, 0.1, np.inf), (9, 0.7, 3), (99, 0.05, 95)]
)
def test_the_half_width_is_an_order_statistic(n, alpha, rank):
    errors = np.random.default_rng(1).permutation(n) + 1.0
    low, high = ConformalPredictor(alpha=alpha).fit(np.zeros(n), -errors).interval([10.0])
    assert (low[0], high[0]) == (10 - rank, 10 + rank)


def test_outputs_are_covered_jointly_each_on_its_scale():
    errors = np.random.default_rng(2).normal(size=(22_000, 3)) * [1, 10, 100]
    predictor = ConformalPredictor(0.1, scale=[1, 10, 100]).fit(0 * errors[:2000], errors[:2000])
    low, high = predictor.interval(np.zeros((20_000, 3)))
    assert ((low <= errors[2000:]) & (errors[2000:] <= high)).all(axis=1).mean() == pytest.approx(
        0.9, abs=0.02
    )
    assert high[0] / high[0, 0] == pytest.approx([1, 10, 100])


@pytest.mark.parametrize("factor", [0.5, 3])
def test_quantiles_that_are_too_narrow_or_too_wide_come_to_cover(factor):
    random = np.random.default_rng(3)
    std = random.uniform(1, 2, 20_000)
    y, end = random.normal(0, std), factor * std
    low, high = ConformalQuantilePredictor(0.1).fit(-end[:5000], end[:5000], y[:5000]).interval(-end, end)
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.015)


def test_crossing_quantiles_are_marked():
    assert crossing_quantiles([[0, 0, 0], [1, -1, 0], [2, 2, 0]]).tolist() == [False, True, False]
