import numpy as np
import pytest

from pinneapple_check.uncertainty import (
    ensemble_spread,
    posterior_metrics,
    reachable_range,
    repeated_calls,
    split_variance,
    spread_calibration,
)


def test_an_offset_does_not_hide_the_spread():
    x = np.linspace(0, 10, 11)
    spread = ensemble_spread([300 + x - 1, 300 + x, 300 + x + 1])
    assert spread.mean == pytest.approx(300 + x)
    assert spread.relative == pytest.approx(1 / 10)


def test_a_constant_output_is_measured_by_its_size():
    assert ensemble_spread([[99, 99], [100, 100], [101, 101]]).relative == pytest.approx(0.01)
    assert ensemble_spread(np.zeros((2, 3))).relative == 0


def test_the_split_adds_up_to_the_variance_of_the_mixture():
    means, variances = np.array([0.0, 1, 5]), np.array([1.0, 4, 0.25])
    draws = np.random.default_rng(0).normal(means, np.sqrt(variances), size=(200_000, 3))
    split = split_variance(means, variances)
    assert split.aleatoric == pytest.approx(1.75)
    assert split.total == pytest.approx(draws.var(), rel=0.005)


def test_repeated_calls_show_the_variance_of_dropout():
    random = np.random.default_rng(1)

    def network(x):
        return {"y": x["a"] * (random.random((len(x["a"]), 25)) < 0.5).mean(axis=1) / 0.5}

    members = repeated_calls(network, {"a": np.ones(200)}, calls=50)["y"]
    assert members.shape == (50, 200)
    assert ensemble_spread(members, scale=1).relative == pytest.approx(1 / 5, rel=0.03)


@pytest.mark.parametrize(("width", "factor"), [(1, 1), (0.5, np.sqrt(4.25 / 1.25))])
def test_spread_is_calibrated_with_only_four_members(width, factor):
    random = np.random.default_rng(2)
    std = random.uniform(0.1, 2, 30_000)
    found = spread_calibration(random.normal(0, width * std, (4, 30_000)), random.normal(0, std))
    assert found.factor == pytest.approx(factor, rel=0.02)
    assert found.correlation > 0.3


def test_ranks_are_flat_for_a_true_posterior_and_a_u_for_a_narrow_one():
    random = np.random.default_rng(3)
    members, truth = random.normal(size=(9, 20_000)), random.normal(size=20_000)
    true, narrow = posterior_metrics(members, truth), posterior_metrics(members / 2, truth)
    assert true.coverage == pytest.approx({0.5: 0.5, 0.9: 0.9, 0.95: 0.95}, abs=0.01)
    assert true.p_value > 0.01 > narrow.p_value
    assert min(narrow.ranks[[0, -1]]) > 3 * narrow.ranks[5]


def test_ties_do_not_pile_up_in_one_rank():
    assert posterior_metrics(np.zeros((4, 5000)), np.zeros(5000)).ranks.min() > 900


def test_the_search_reaches_a_corner_and_an_interior_peak():
    def model(x):
        return {"y": -sum((x[name] - 0.3) ** 2 for name in x)}

    reach = reachable_range(model, dict.fromkeys("abcdef", (0, 1)), budget=10_000)
    assert (reach.low, reach.high) == pytest.approx((-6 * 0.49, 0), abs=1e-3)
    assert reach.low_at == dict.fromkeys("abcdef", 1.0)
