"""Relations on fields, against a finite-volume solver and a neural operator that was trained on it."""

import json

import numpy as np
import pytest

from pinneapple_check import check_model
from tests.metamorphic.models import check, darcy_example, replayed
from tests.support import ROOT, the_check

solve, operator = darcy_example("solver")["solve"], darcy_example("fno")["predict"]
FIELDS = {name: each.astype(float) for name, each in np.load(ROOT / "examples/darcy/fields.npz").items()}
SAMPLES = {name: {"samples": each[:6]} for name, each in FIELDS.items()}
DRAWN = {"a": {"shape": [8, 8], "range": (0.1, 10)}, "f": {"shape": [8, 8], "range": (0, 1)}}
LINEAR = {"kind": "superposition", "inputs": ["f"], "tol": 1e-10}
TOGETHER = {"kind": "invariant", "inputs": {"a": "c*a", "f": "c*f"}, "vary": {"c": (0.5, 2)}, "tol": 1e-10}


def symmetry(move):
    inputs = {name: move.format(name) for name in "af"}
    return {"kind": "symmetric", "inputs": inputs, "outputs": {"u": move.format("u")}, "tol": 1e-10}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_solver_is_second_order():
    def error(n):
        wave = np.sin(np.pi * (np.arange(n) + 0.5) / n)
        exact = np.outer(wave, wave)[None]
        return rms(solve(np.ones_like(exact), 2 * np.pi**2 * exact)["u"] - exact)

    assert np.log2(error(8) / error(16)) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("relation", [LINEAR, symmetry("flip({}, 0)"), symmetry("rot90({}, 1)"), TOGETHER])
def test_the_solver_holds_to_round_off(relation):
    found = check(solve, DRAWN, relation, budget=800)
    assert found.passed and found.value < 1e-11, found.message


def test_half_the_resolution_gives_nearly_the_same_mean_pressure():
    relation = {"kind": "resolution", "inputs": ["a", "f"], "quantity": "mean(u)", "tol": 0.05}
    found = check(solve, SAMPLES, relation)
    assert found.passed and found.value > 1e-3
    assert found.evaluations < 400, "36 pairs of fields need not be tried over and over"


def test_a_solver_that_ignores_the_source_fails_similarity():
    def deaf(a, f):
        return solve(a, np.ones_like(f))

    relation = {"kind": "similarity", "inputs": {"f": "f/2"}, "dimensionless": "mean(u)*mean(a)/mean(f)"}
    domain = DRAWN | {"f": {"shape": [8, 8], "range": (0.1, 1)}}
    assert check(solve, domain, relation, budget=400).passed
    found = check(deaf, domain, relation, budget=800)
    sides = [found.counterexample["input"] | found.counterexample[side] for side in ("input", "follow_up")]
    groups = [replayed(deaf, found)["u"].mean() * np.mean(each["a"]) / np.mean(each["f"]) for each in sides]
    assert found.value == pytest.approx(abs(groups[1] - groups[0]) / found.evidence["scale"])


def test_a_tilted_solver_fails_reflection():
    def tilted(a, f):
        return {"u": solve(a, f)["u"] * np.linspace(0.95, 1.05, 8)[:, None]}

    found = check(tilted, DRAWN, symmetry("flip({}, 0)") | {"tol": 0.01}, budget=800)
    gap = replayed(tilted, found, "follow_up")["u"] - replayed(tilted, found)["u"][::-1]
    assert found.is_finding and found.value == pytest.approx(rms(gap) / found.evidence["scale"])


def test_the_operator_breaks_superposition():
    assert rms(operator(**FIELDS)["u"] - solve(**FIELDS)["u"]) < 0.06 * rms(solve(**FIELDS)["u"])
    assert check(operator, SAMPLES, LINEAR, budget=500).value > 0.1


def test_a_fault_that_only_a_spike_shows_is_found():
    def model(T):
        peak = T.max(axis=(1, 2)) - T.mean(axis=(1, 2))
        return {"y": T.mean(axis=(1, 2)) - 9 * np.maximum(peak - 0.98, 0)}

    relation = {"kind": "holds", "equal": ["y", "mean(T)"]}
    assert check(model, {"T": {"shape": [16, 16], "range": (0, 1)}}, relation).is_finding


def test_a_large_field_keeps_the_report_small():
    domain = {"T": {"shape": [300, 300], "range": (0, 1)}}
    relation = {"kind": "invariant", "inputs": {"T": "flip(T, 0)"}}
    found = check(lambda T: {"y": T[:, :150].mean(axis=(1, 2))}, domain, relation, budget=40)
    assert found.counterexample["input"]["T"]["shape"] == [300, 300]
    assert len(json.dumps(found.to_json())) < 5000


def disturbed(model, domain, **keys):
    return the_check(check_model(model, domain=domain, select=["PC606"], **keys), "PC606")


def test_the_attack_beats_random_disturbances_threefold_and_the_solver_passes():
    fields, random = {name: each[:1, ::2, ::2] for name, each in FIELDS.items()}, np.random.default_rng(0)
    ranges = {name: (each.min(), each.max()) for name, each in fields.items()}
    keys = {"perturb": {"size": 0.1, "share": 0.008}, "budget": 3500}
    domain = {name: {"samples": each} for name, each in fields.items()}
    assert disturbed(solve, domain, **keys).passed

    noisy = {name: np.repeat(each, 200, axis=0) for name, each in fields.items()}
    for name, (low, high) in ranges.items():
        chosen = random.random((200, 256)).argsort(axis=1).reshape(-1, 16, 16) < 2
        noisy[name] = np.clip(
            noisy[name] + 0.1 * (high - low) * chosen * random.choice([-1, 1], chosen.shape), low, high
        )
    usual = operator(**fields)["u"]
    by_chance = np.mean([rms(each) for each in operator(**noisy)["u"] - usual]) / rms(usual)
    assert disturbed(operator, domain, **keys).value > 3 * by_chance


def test_the_attack_finds_the_signs_of_a_linear_model():
    weights = np.random.default_rng(0).normal(size=400)
    domain = {"x": {"shape": [400], "range": (0, 1)}}

    def model(x):
        return {"y": 100 + x @ weights}

    found = disturbed(model, domain, perturb={"size": 0.05}, budget=8000)
    change = replayed(model, found, "follow_up")["y"] - replayed(model, found)["y"]
    assert found.status == "warn" and abs(change) > 0.85 * 0.05 * np.abs(weights).sum()


def test_with_a_second_implementation_only_the_error_counts():
    def steep(x):
        return {"y": np.exp(30 * x)}

    keys = {"perturb": {"size": 0.01}, "budget": 8000}
    assert disturbed(steep, {"x": (0, 1)}, **keys).is_finding
    assert disturbed(steep, {"x": (0, 1)}, agrees_with=steep, **keys).passed
    assert disturbed(
        lambda x: {"y": 1 + x + (x > 0.7)}, {"x": (0, 1)}, agrees_with=lambda x: {"y": 1 + x}, **keys
    ).is_finding
