import numpy as np
import pytest

from pinneapple_check import UsageError
from pinneapple_check.verification import mesh_independence_study, observed_orders, richardson_extrapolate


def test_table_1_of_celik_et_al():
    found = richardson_extrapolate([6.063, 5.972, 5.863], cells=[18_000, 8000, 4500], dimensions=2)
    assert (round(found.order, 2), round(found.extrapolated, 4)) == (1.53, 6.1685)
    assert round(100 * found.gci_fine, 2) == 2.17
    assert found.asymptotic
    assert not found.warning


def test_a_power_law_is_recovered_at_any_ratios_and_in_any_order():
    random = np.random.default_rng(0)
    for _ in range(200):
        h, p = random.permutation(np.cumprod(random.uniform(1.1, 5, 3))) / 20, random.uniform(0.3, 4)
        found = richardson_extrapolate(3 - 2 * h**p, h=h)
        assert (found.order, found.extrapolated) == pytest.approx((p, 3), rel=1e-6)


def test_the_indices_follow_their_definitions():
    found = richardson_extrapolate([1.01, 1.04, 1.16], h=[1, 2, 4])
    assert found.gci_fine == pytest.approx(1.25 * 0.03 / 1.01 / 3)
    assert found.gci_coarse == pytest.approx(1.25 * 0.12 / 1.04 / 3)
    assert found.asymptotic_ratio == pytest.approx(found.gci_coarse / (4 * found.gci_fine))


def test_arrays_are_measured_in_l2():
    x, h = np.linspace(0, 6, 40), np.array([0.1, 0.15, 0.3])
    found = richardson_extrapolate(np.cos(x) + np.outer(h**2, np.sin(x)), h=h)
    assert found.order == pytest.approx(2)
    assert found.extrapolated == pytest.approx(np.cos(x))
    assert found.gci_fine == pytest.approx(1.25 * 0.01, rel=0.05)


@pytest.mark.parametrize(
    ("values", "h", "behaviour"),
    [
        ([1.01, 0.96, 1.16], [1, 2, 4], "oscillatory"),
        ([1.3, 1.1, 1.0], [1, 2, 4], "divergent"),
        ([1.3, 1.2, 1.1], [1, 2, 4], "divergent"),
        ([1.3, 1.0, 1.1], [1, 2, 4], "divergent"),
        ([1.3, 1.0, 1.0], [1, 2, 4], "divergent"),
        (np.array([1, 1.3, 5]) ** -0.5, [1, 1.3, 5], "divergent"),  # the coarse change is the larger one
        ([2, 2, 2], [1, 2, 4], "identical"),
        ([0, 0, 0], [1, 2, 4], "identical"),
    ],
)
def test_other_behaviour_gets_a_clear_answer(values, h, behaviour):
    found = richardson_extrapolate(values, h=h)
    assert found.behaviour == behaviour
    assert found.warning
    assert not found.asymptotic
    assert np.isinf(found.gci_fine) == (behaviour == "divergent")


def test_a_study_calls_the_solver_and_names_the_coarsest_adequate_grid():
    def trapezoid(cells):
        return np.trapezoid(np.sin(np.linspace(0, np.pi, cells + 1)), dx=np.pi / cells)

    study = mesh_independence_study(trapezoid, cells=[4, 8, 16, 32, 64], dimensions=1, tolerance=0.005)
    assert [each.order for each in study.triplets] == pytest.approx([2, 2, 2], abs=0.02)
    assert study.finest.extrapolated == pytest.approx(2, abs=1e-6)
    assert (study.converged, study.coarsest_adequate) == (True, 1 / 16)
    assert observed_orders(study.values - 2, study.h) == pytest.approx([2] * 4, abs=0.02)
    assert not mesh_independence_study(trapezoid, cells=[2, 3, 4], dimensions=1).converged


@pytest.mark.parametrize(
    ("values", "grids", "message"),
    [
        ([], {"h": [1]}, "empty"),
        ([1, 2], {"h": [1, 2]}, "3 or more"),
        ([1, np.nan, 3], {"h": [1, 2, 4]}, "nan at index 1"),
        ([1, 2, 4], {"h": [1, 2]}, "shapes differ"),
        ([1, 2, 4], {"h": [1, 1, 1]}, "same size"),
        ([1, 2, 4], {"h": [0, 1, 2]}, "above 0"),
        ([1, 2, 4], {"cells": [400, 200, 100]}, "dimensions"),
        ([1, 2, 4], {}, "h="),
    ],
)
def test_bad_arguments(values, grids, message):
    with pytest.raises(UsageError, match=message):
        richardson_extrapolate(values, **grids)
