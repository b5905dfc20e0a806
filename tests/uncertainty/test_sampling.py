import numpy as np
import pytest
from scipy import signal, stats

from pinneapple_check.uncertainty import (
    Normal,
    Uniform,
    block_bootstrap,
    group_bootstrap,
    propagate,
    wilson_interval,
)


@pytest.mark.parametrize("successes", [0, 3, 40])
def test_wilson_interval_agrees_with_scipy(successes):
    expected = stats.binomtest(successes, 40).proportion_ci(0.9, method="wilson")
    assert wilson_interval(successes, 40, 0.9)[1:] == pytest.approx(tuple(expected))


def test_tolerances_propagate_through_a_linear_model():
    inputs = {"a": Normal(10, 0.3), "b": Uniform(-1, 1), "c": 5}
    limits = {"sum": (-np.inf, 15), "a2": (19.4, 20.6)}
    found = propagate(lambda a, b, c: {"sum": a + b + c, "a2": 2 * a}, inputs, limits=limits, n=40_000)
    assert found.mean["sum"] == pytest.approx(15, abs=0.01)
    assert found.std["sum"] == pytest.approx(np.sqrt(0.09 + 1 / 3), rel=0.01)
    assert found.pass_shares["a2"].low < 0.6827 < found.pass_shares["a2"].high
    assert found.pass_share.value == pytest.approx(0.6827 / 2, abs=0.01)


def test_an_input_is_drawn_alike_whatever_the_others():
    one = propagate(lambda a: {"y": a}, {"a": (0, 1)}, n=5)
    two = propagate(lambda b, a: {"y": a}, {"b": (0, 1), "a": (0, 1)}, n=5)
    assert one.outputs["y"].tolist() == two.outputs["y"].tolist()
    assert one.pass_share is None


def covered(estimates):
    return np.mean([each.low <= 0 <= each.high for each in estimates])


@pytest.mark.parametrize("rho", [0, 0.8])
def test_block_bootstrap_covers_the_mean_of_an_ar1_series(rho):
    series = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(150, 450)))[:, 50:]
    assert 0.89 <= covered(block_bootstrap(each, resamples=150) for each in series) <= 0.99
    if rho:
        assert covered(block_bootstrap(each, block=1, resamples=100) for each in series[:60]) < 0.7


def test_group_bootstrap_covers_the_mean_of_clustered_rows():
    random, groups = np.random.default_rng(1), np.tile(list("abcdefghijkl"), 10)
    tables = np.tile(random.normal(size=(150, 12)), 10) + 0.3 * random.normal(size=(150, 120))
    assert 0.89 <= covered(group_bootstrap(each, groups, resamples=150) for each in tables) <= 0.99


def test_a_statistic_may_take_whole_rows():
    x = np.random.default_rng(2).normal(size=(300, 2)) @ [[1, 0.6], [0, 0.8]]
    found = block_bootstrap(x, lambda rows: np.corrcoef(rows.T)[0, 1], resamples=200)
    assert 0.45 < found.low < 0.6 < found.high < 0.75
