import numpy as np
import pytest
from scipy.optimize import minimize

from pinneapple_check import UsageError
from pinneapple_check.trust import project_integral

RANDOM = np.random.default_rng(0)
FIELDS, WEIGHTS = RANDOM.normal(1, 1, (3, 4, 5)), RANDOM.uniform(0.5, 2, (4, 5))


@pytest.mark.parametrize("mode", ["additive", "multiplicative", "positive"])
def test_each_field_gets_its_total(mode):
    projected = project_integral(FIELDS, [5, 20, 80], WEIGHTS, mode=mode)
    assert (projected * WEIGHTS).sum(axis=(1, 2)) == pytest.approx([5, 20, 80], rel=1e-14)
    assert project_integral(projected[0], 5, WEIGHTS, mode=mode) == pytest.approx(projected[0])


def test_one_mode_shifts_and_one_scales():
    assert project_integral([0, 1, 3], 10).tolist() == [2, 3, 5]
    assert project_integral([0, 1, 3], 10, mode="multiplicative").tolist() == [0, 2.5, 7.5]


def test_positive_is_the_nearest_field_without_negative_values():
    u, w = FIELDS[0].ravel(), WEIGHTS.ravel()
    total = {"type": "eq", "fun": lambda v: w @ v - 5}
    best = minimize(lambda v: w @ (v - u) ** 2, u, bounds=[(0, None)] * 20, constraints=total, tol=1e-12)
    assert project_integral(u, 5, w, mode="positive") == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "mode", "message"),
    [
        (([], 1), "additive", "empty"),
        (([1, np.nan], 1), "additive", "nan at index 1"),
        (([1, 2], 1, [1, 2, 3]), "additive", "shapes differ"),
        (([1, 2], 1, [1, -1]), "additive", "not be negative"),
        (([1, -1], 1), "multiplicative", "no factor fits"),
        (([1, 2], -1), "positive", "negative total"),
        (([1, 2], 1), "postive", "did you mean 'positive'"),
    ],
)
def test_bad_arguments(arguments, mode, message):
    with pytest.raises(UsageError, match=message):
        project_integral(*arguments, mode=mode)
