"""PC303, PC304 and PC705, and PC401, PC403 and PC405 on models, from a configuration."""

import json

import numpy as np
import pytest

from pinneapple_check import check_model, run
from tests.metamorphic.models import COOLER, SAME_Q_L2, SLAB, UNIT, Counted, slab
from tests.support import ROOT, checks_of, fired, the_check

MODELS = """
    import numpy as np

    def slip(q, L, k, T0):
        return {"T": T0 + q * L**2 / (8 * np.where(k > 200, k / 1000, k))}

    def source(T, L, k, T0):
        return {"q": (T - T0) * 8 * k / L**2}

    def tilt(f):
        return {"y": f[:, 0, 0]}
"""
TOML = """
    [[model]]
    path = "models.py:slip"
    domain = { q = [1e3, 1e5], L = [0.01, 0.1], k = [1, 400], T0 = [250, 350] }
    budget = 3000
    relations = [
      { name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" },
      { name = "impossible", kind = "invariant", inputs = { T0 = "2*T0" } },
      { name = "back", kind = "round-trip", inverse = "models.py:source" },
    ]

    [[model]]
    path = "models.py:tilt"
    domain = { f = { shape = [10, 10], range = [0, 1] } }
    budget = 600
    relations = [{ name = "turn", kind = "invariant", inputs = { f = "rot90(f)" } }]
"""


def test_each_relation_is_judged_at_its_own_line_and_its_python_reproduces_it(project, capsys):
    project.write("models.py", MODELS)
    report = project.check(TOML)
    project.write("report.json", json.dumps(report.to_json()))
    assert the_check(report, "PC003").location.line == 7
    assert [(each.subject, each.location.line) for each in checks_of(report, "PC303")][:2] == [
        ("cooler", 6),
        ("back", 8),
    ]
    for found in checks_of(report, "PC303"):
        answers = []
        exec(found.evidence["reproduce"], {"print": lambda *each, into=answers: into.extend(each)})
        recorded = [value for key, value in found.counterexample.items() if key.endswith("output")]
        assert [{name: values[0] for name, values in each.items()} for each in answers] == recorded


def test_a_model_that_returns_zero_holds_vacuously():
    report = check_model(lambda x: 0 * x["q"], domain=SLAB, relations=[COOLER, SAME_Q_L2], budget=500)
    assert fired(report) == {"PC004", "PC304"} and len(checks_of(report, "PC304")) == 2
    assert report.decision == "REVIEW"


def test_an_output_that_is_constant_only_on_the_relation_is_not_vacuous():
    relation = {"kind": "holds", "inputs": {"b": "a"}, "equal": ["d", 0], "scale": 1}
    report = check_model(
        lambda a, b: {"d": abs(a - b)}, domain={"a": (0, 1), "b": (0, 1)}, relations=[relation]
    )
    assert report.decision == "APPROVED" and the_check(report, "PC304").passed


def test_a_transform_that_moves_nothing_is_seen_without_pc303():
    relations = [{"kind": "invariant", "inputs": {"q": "3*q/3"}}]
    report = check_model(slab, domain=SLAB, relations=relations, select=["PC304"], budget=500)
    assert "never moves an input" in the_check(report, "PC304").message


def test_bounds_and_constraints_are_searched_to_the_corner():
    quiet = check_model(slab, domain=SLAB, bounds={"T": (250, 475)}, constraints=["T > T0"], budget=2000)
    assert quiet.decision == "APPROVED"
    report = check_model(slab, domain=SLAB, bounds={"T": (0, 474)}, constraints=["T < T0 + 124"], budget=2000)
    assert fired(report) == {"PC401", "PC405"}
    assert the_check(report, "PC401", "T").counterexample["input"] == {"q": 1e5, "L": 0.1, "k": 1, "T0": 350}


def test_nan_at_equal_inputs_is_one_critical_finding():
    def log_mean(a, b):
        return {"y": (a - b) / np.log(a / b)}

    report = check_model(log_mean, domain={"a": (5, 80), "b": (12, 130)}, bounds={"y": (0, 130)}, budget=2000)
    sample = the_check(report, "PC403").counterexample["input"]
    assert fired(report) == {"PC403"} and report.decision == "REJECT" and sample["a"] == sample["b"]


def test_the_share_of_the_domain_that_is_nan_is_the_measure():
    report = check_model(lambda x: np.sqrt(x - 0.3), domain=UNIT)
    assert the_check(report, "PC403").value == pytest.approx(0.3, abs=0.05)


def test_a_small_budget_still_draws_the_curve():
    report = check_model(lambda k: np.abs(k - 0.6), domain={"k": (0, 1)}, relations=[COOLER], budget=500)
    assert len(the_check(report, "PC303").figure.curves[0].x) > 20


def test_two_implementations_get_the_same_inputs_and_their_worst_gap_is_found():
    first, second = (
        Counted(lambda x: {"y": np.sin(3 * x)}),
        Counted(lambda x: {"y": np.sin(3 * x) + 1e-4 * x * (1 - x)}),
    )
    found = the_check(check_model(first, domain=UNIT, agrees_with=second, select=["PC705"]), "PC705")
    assert found.is_finding and found.counterexample["input"]["x"] == pytest.approx(0.5, abs=0.16)
    assert (first.seen("x") == second.seen("x")).all()


def test_a_float32_port_agrees_and_other_outputs_are_an_error():
    def port(x):
        return np.exp(x.astype(np.float32))

    assert the_check(check_model(lambda x: {"y": np.exp(x)}, domain=UNIT, agrees_with=port), "PC705").passed
    report = check_model(lambda x: {"y": x, "z": x}, domain=UNIT, agrees_with=lambda x: {"y": x})
    assert "same names" in the_check(report, "PC003").message


def test_all_the_searches_of_a_slow_target_share_its_timeout(monkeypatch):
    model = Counted(slab)
    monkeypatch.setattr("time.monotonic", lambda: model.rows * 0.1)
    report = check_model(
        model, domain=SLAB, relations=[COOLER, SAME_Q_L2], bounds={"T": (0, 500)}, timeout=100
    )
    rows = [each.evaluations for each in report.checks if each.cut_short]
    assert len(rows) == 4 and min(rows) > 190 and 800 < model.rows <= 850


def test_the_colour_example_says_truthfully_which_relations_hold():
    pytest.importorskip("colour")
    report = run(ROOT / "examples/colour/pinneapple.toml", cache=False, isolate=False, ignore=["PC403"])
    assert len(checks_of(report, "PC303")) == 9 and all(each.passed for each in checks_of(report, "PC702"))
    assert [each.subject for each in report.checks if not each.passed] == ["idempotent-at-full-severity"]
