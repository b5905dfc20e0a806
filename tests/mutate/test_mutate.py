import json

import numpy as np
import pytest
import tomli

from pinneapple_check.api import declare
from pinneapple_check.engine.picking import Picked
from pinneapple_check.mutate import mutate
from pinneapple_check.mutate.text import render
from tests.support import ROOT

DOMAIN = {"q": [0, 1e5], "L": [0.01, 0.1], "k": [1, 400]}
SLAB = {"path": "slab.py:predict", "domain": DOMAIN, "budget": 200, "ignore": ["PC403"]}
MONOTONIC = [
    {"kind": "monotonic", "input": "q", "direction": "increasing"},
    {"kind": "monotonic", "input": "k", "direction": "decreasing"},
]


@pytest.fixture(autouse=True)
def slab(project):
    project.write("slab.py", "def predict(q, L, k):\n    return {'T': 300 + q * L**2 / (8 * k)}")


def power_of(kind, **keys):
    (target,) = mutate([declare(kind, keys)]).targets
    return target


def outcomes(target, kind):
    return {trial.outcome for trial in target.trials if trial.kind == kind}


def test_two_monotonic_relations_score_low_and_the_advice_raises_the_score(project):
    weak = power_of("model", **SLAB, relations=MONOTONIC)
    assert 0 < weak.score < 0.5
    assert (outcomes(weak, "scale"), outcomes(weak, "sign flip")) == ({"survived"}, {"caught"})
    survivors = [trial for trial in weak.trials if trial.outcome == "survived"]
    assert all(trial.advice for trial in survivors)
    pasted = [tomli.loads(text) for text in dict.fromkeys(trial.advice for trial in survivors)]
    added = [relation for keys in pasted for relation in keys.get("relations", ())]
    assert power_of("model", **SLAB, relations=MONOTONIC + added).score > 0.9
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "slab.py"]


def test_an_exact_reference_scores_high_and_gates_the_exit_status(project):
    project.write(
        "pinneapple.toml",
        """
        [[model]]
        path = "slab.py:predict"
        domain = { q = [0, 1e5], L = [0.01, 0.1], k = [1, 400] }
        reference = { exact = { T = "300 + q*L**2/(8*k)" }, rel-l2 = 1e-6 }
        budget = 200
        """,
    )
    done = project.cli("mutate", "slab.py", "--format", "json", "--min-score", 0.95)
    report = json.loads(done.stdout)
    assert (done.returncode, report["score"] >= 0.95) == (0, True)
    scale = {"kind": "scale", "caught": 4, "total": 4, "smallest_caught": 0.01, "rules": ["PC701"]}
    assert scale in report["targets"][0]["kinds"]


def test_mutants_that_change_nothing_or_cannot_run_are_left_out(project):
    project.write(
        "m.py", "import os\ndef f(a, b):\n    return {'y': a * b} if a.min() > 0.5 else os._exit(1)"
    )
    declared = [declare("model", {"path": "m.py:f", "domain": {"a": [1, 2], "b": [1, 2]}, "budget": 50})]
    power = mutate(declared, jobs=3)
    assert power == mutate(declared, jobs=1)
    found = {(trial.kind, trial.subject): trial.outcome for trial in power.targets[0].trials}
    assert (found["swapped inputs", "a and b"], found["unit slip", "a"]) == ("unchanged", "broken")
    assert (power.exit_status(power.score), power.exit_status(power.score + 0.01)) == (0, 1)
    assert "1 more changed nothing" in render(power)


def test_a_training_table_catches_every_fault_of_serving(project):
    inputs = dict(zip("ab", np.random.default_rng(0).uniform([1, 10], [2, 30], (200, 2)).T, strict=True))
    project.write("m.py", "def f(a, b):\n    return {'y': a**2 * b}")
    keys, table = {"path": "m.py:f", "budget": 200}, {**inputs, "y": inputs["a"] ** 2 * inputs["b"]}
    (target,) = mutate([declare("model", {**keys, "train-samples": table})]).targets
    caught = {each.kind for each in target.tallies() if each.caught == each.total}
    scalers = {"no input scaler", "no output scaler", "refitted scaler"}
    assert caught >= scalers | {"swapped inputs", "unit slip", "dropout left on", "weights not loaded"}


def test_a_failing_target_is_not_mutated():
    power = mutate([declare("model", {**SLAB, "bounds": {"T": [0, 1]}})])
    assert "must pass first, and fails PC401" in render(power)
    assert (power.score, power.exit_status()) == (0, 1)


def test_onnx_weights():
    pytest.importorskip("onnx")
    folder = ROOT / "examples/heat-sink"
    target = power_of(
        "model",
        path=folder / "surrogate.onnx",
        inputs=["speed", "height", "k", "power"],
        outputs=["R", "dp"],
        reference={"path": folder / "test.csv", "rel-l2": 0.006},
        ignore="PC403",
        budget=50,
    )
    assert outcomes(target, "dead unit") == outcomes(target, "disturbed weights") == {"caught"}


def test_fields():
    t, x, y = np.linspace(0, 0.2, 5), np.linspace(0, 1, 21), np.linspace(0, 1, 25)
    u = np.exp(-0.5 * np.pi**2 * t)[:, None, None] * np.outer(np.sin(np.pi * x), np.sin(2 * np.pi * y))
    np.savez("u.npz", t=t, x=x, y=y, u=u)
    keys = {"path": "u.npz", "equation": "dt(u) = 0.1*lap(u)"}
    weak = power_of("result", **keys)
    assert (outcomes(weak, "repeated frame"), outcomes(weak, "wrong boundary")) == ({"caught"}, {"survived"})
    advice = next(trial.advice for trial in weak.trials if trial.kind == "wrong boundary")
    assert power_of("result", **keys, **tomli.loads(advice)).score > weak.score
    exact = {"exact": {"u": "exp(-0.5*pi**2*t)*sin(pi*x)*sin(2*pi*y)"}, "rel-l2": 1e-6}
    strong = power_of("result", path="u.npz", reference=exact)
    assert strong.score >= 0.95
    assert {"shift", "smoothing", "transposition", "leak"} < {tally.kind for tally in strong.tallies()}


def test_data():
    random = np.random.default_rng(0)
    for name, rows in (("train", 60), ("test", 20)):
        speed = random.uniform(1, 5, rows)
        np.savez(f"{name}.npz", speed=speed, drag=0.6 * speed**2)
    keys = {"path": "train.npz", "test": "test.npz"}
    weak = power_of("dataset", **keys)
    assert (outcomes(weak, "leakage"), outcomes(weak, "drift")) == ({"caught"}, {"survived"})
    strong = power_of("dataset", **keys, constraints="abs(drag - 0.6*speed**2) < 1e-6")
    survivors = [trial for trial in strong.trials if trial.outcome == "survived"]
    assert {trial.kind for trial in survivors} == {"repeated samples"}
    assert all("PC452 only warns" in trial.remark for trial in survivors)


def test_a_fault_counts_as_caught_only_if_its_finding_fails_the_run(project):
    def fates(settings):
        project.write(
            "pinneapple.toml",
            f"""
            check = {{ {settings} }}
            [[model]]
            path = "guarded.py:predict"
            domain = {{ k = [1, 400] }}
            relations = [{{ kind = "monotonic", input = "k", direction = "decreasing" }}]
            budget = 200
            """,
        )
        (target,) = mutate(Picked(None).declarations, jobs=1).targets
        return {(trial.kind, trial.subject): trial.outcome for trial in target.trials}

    project.write("guarded.py", "def predict(k):\n    assert k.min() > 0.0011\n    return {'T': 1 / k}")
    strict, lax = fates(""), fates('severity = { PC303 = "warning" }')
    assert (strict["sign flip", "T"], lax["sign flip", "T"]) == ("caught", "survived")
    assert strict["unit slip", "k"] == "broken"
    assert strict["ignored input", "k"] == "caught"
