"""A sharp search must not report noise, and noise must not hide a fault."""

import numpy as np
import pytest

from tests.metamorphic.models import RISES, SLAB, UNIT, check, slab

SEEDS = pytest.mark.parametrize("seed", range(3))
ANY_SCALE = {"kind": "invariant", "inputs": {"a": "3*a", "b": "b/3"}, "tol": 1e-9}
PAIR = {"a": (1, 20), "b": (1, 20)}


def single(x, slope):
    """300 + slope x, by way of two float32 terms that round apart."""
    x = x.astype(np.float32)
    return (np.float32(300) + np.float32(slope + 1) * x) - x


@SEEDS
@pytest.mark.parametrize("shift", [0, 273.15])
def test_float32_steps_on_a_large_offset_are_noise(seed, shift):
    def model(slope):
        return lambda x: {"T": single(x, slope).astype(float) - shift + 273.15 * (shift > 0) * 1.0001}

    assert check(model(20), UNIT, RISES, seed=seed).passed
    hidden = check(model(0.01), UNIT, RISES, seed=seed)
    assert hidden.status == "not_run" and "float64" in hidden.message


def test_a_fault_just_above_float32_noise_is_found():
    assert check(lambda x: single(x, 1) - np.float32(0.003) * (x > 0.4), UNIT, RISES).is_finding


@SEEDS
def test_a_per_sample_scale_near_zero_is_noise(seed):
    relation = {
        "kind": "symmetric",
        "inputs": {"x": "-x"},
        "outputs": {"y": "-y"},
        "per-sample": True,
        "tol": 1e-6,
    }
    assert check(lambda x: {"y": (300 + x) - 300}, {"x": (-1, 1)}, relation, seed=seed).passed
    assert check(
        lambda x: {"y": (300 + x * x) - 300 - x * x / 2}, UNIT, {**RISES, "per-sample": True}, seed=seed
    ).passed


def test_a_small_output_is_still_judged_by_its_own_size():
    def rate(x):
        return np.exp(25 * x) * np.where(x > 0.05, 0.9, 1)

    assert check(rate, UNIT, {**RISES, "per-sample": True}).is_finding


@SEEDS
def test_cancellation_in_an_expression_is_noise(seed):
    relation = {
        "kind": "similarity",
        "inputs": {"q": "3*q"},
        "dimensionless": "(T - T0)*k/(q*L**2)",
        "tol": 1e-10,
    }
    assert check(slab, SLAB, relation, seed=seed).passed
    assert check(slab, SLAB, {"kind": "holds", "equal": ["T - T0 - q*L*L/k/8", 0]}, seed=seed).passed
    assert check(slab, SLAB, {"kind": "holds", "condition": "T - T0 >= q*L*L/k/8"}, seed=seed).passed


@SEEDS
def test_round_off_across_a_joint_is_no_violation(seed):
    def branches(a, b):
        return {"y": np.where(a * b < 40, 0.75 * (a * b) ** 0.4, 0.4 * (a * b) ** 0.5)}

    assert check(branches, PAIR, ANY_SCALE, budget=20_000, seed=seed).passed


@SEEDS
def test_a_joint_in_float32_is_no_violation_even_at_the_end_of_the_budget(seed):
    def branches(a, b):
        return np.where(a.astype(np.float32) * b.astype(np.float32) < 41.3, 1, 2) * a * b

    assert check(branches, PAIR, ANY_SCALE, budget=6000, seed=seed).passed


def test_an_output_of_pure_round_off_asks_for_a_scale():
    relation = {"kind": "holds", "equal": ["output", 0]}
    assert "give a scale" in check(lambda a, b: (a + b) - a - b, PAIR, relation).message
    assert check(lambda a, b: (a + b) - a - b, PAIR, relation | {"scale": 1}).passed
    assert check(lambda a, b: 1e-6 * a, PAIR, relation).is_finding


def test_a_faulty_special_value_is_not_taken_for_a_joint():
    assert check(lambda a, b: {"y": np.where(a == b, 0, a * b)}, PAIR, ANY_SCALE).is_finding


@pytest.mark.parametrize("relation", [ANY_SCALE, {"kind": "permutation"}, {**RISES, "input": "a"}])
def test_a_stochastic_model_is_reported_with_the_remedy(relation):
    random = np.random.default_rng(0)
    found = check(lambda a, b: {"y": a * b + 10 * random.normal(size=len(a))}, PAIR, relation)
    assert found.status == "not_run" and "stochastic" in found.message and "dropout" in found.message


def test_a_model_that_is_stochastic_in_one_corner_is_noticed_there():
    random = np.random.default_rng(0)
    found = check(lambda a, b: {"y": a * b + (a > 19.9) * random.normal(size=len(a))}, PAIR, ANY_SCALE)
    assert "stochastic" in found.message


def test_a_fault_that_needs_a_large_batch_says_so():
    found = check(lambda x: {"y": np.where(np.arange(len(x)) > 100, 0, x)}, UNIT, {"kind": "permutation"})
    assert found.is_finding and "large batch" in found.notes[0]
