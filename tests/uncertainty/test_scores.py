import numpy as np
import pytest
from scipy import integrate, stats

from pinneapple_check.uncertainty import CalibrationMetrics, crps_ensemble, crps_gaussian, pinball_loss


def test_gaussian_crps_is_its_defining_integral():
    cdf = stats.norm(1, 2).cdf
    exact = integrate.quad(lambda x: cdf(x) ** 2, -30, 2.5)[0]
    exact += integrate.quad(lambda x: (1 - cdf(x)) ** 2, 2.5, 30)[0]
    assert crps_gaussian(2.5, mean=1, std=2) == pytest.approx(exact)


def test_ensemble_crps_is_the_sum_over_pairs():
    random = np.random.default_rng(0)
    members, y = random.normal(size=(7, 4, 3)), random.normal(size=(4, 3))
    pairs = np.abs(members[:, None] - members).mean(axis=(0, 1))
    assert crps_ensemble(y, members) == pytest.approx(np.abs(members - y).mean(axis=0) - pairs / 2)
    assert crps_ensemble(1.0, [3.0]) == 2


def test_fair_crps_is_unbiased_with_five_members():
    members = np.random.default_rng(1).normal(size=(5, 200_000))
    exact = crps_gaussian(0.5, mean=0, std=1)
    assert crps_ensemble(0.5, members, fair=True).mean() == pytest.approx(exact, abs=0.002)
    assert crps_ensemble(0.5, members).mean() == pytest.approx(exact + 1 / (5 * np.sqrt(np.pi)), abs=0.002)


def test_pinball_loss_weighs_the_two_sides():
    assert pinball_loss([3, 0], [1, 1], 0.9) == pytest.approx((0.9 * 2 + 0.1 * 1) / 2)


def test_pinball_loss_trains_a_quantile_in_torch():
    torch = pytest.importorskip("torch")
    y, guess = torch.linspace(0, 1, 1001), torch.zeros((), requires_grad=True)
    for _ in range(60):
        (slope,) = torch.autograd.grad(pinball_loss(y, guess, 0.9), guess)
        guess = guess - 0.5 * slope
    assert guess.item() == pytest.approx(0.9, abs=0.005)


@pytest.mark.parametrize(("std", "ece"), [(1, 0), (0.5, 0.102), (2, 0.102)])
def test_calibration_against_closed_forms(std, ece):
    y = np.random.default_rng(2).normal(size=10_000)
    found = CalibrationMetrics(y, mean=0, std=std)
    assert found.ece == pytest.approx(ece, abs=0.01)
    assert found.coverage == pytest.approx(2 * stats.norm.cdf(1.6449 * std) - 1, abs=0.015)
    assert found.nll == pytest.approx(-stats.norm(0, std).logpdf(y).mean())
    assert found.sharpness == std
    assert found.std_factor == pytest.approx(1 / std, rel=0.02)


def test_chance_rarely_exceeds_the_noise_of_calibration():
    found = [CalibrationMetrics(y, 0, 1) for y in np.random.default_rng(3).normal(size=(1000, 50))]
    assert np.mean([m.ece > m.ece_noise or abs(m.coverage - 0.9) > m.coverage_noise for m in found]) < 0.01
