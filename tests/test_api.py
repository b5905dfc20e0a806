import numpy as np
import pytest

from pinneapple_check import UsageError, check_model, check_result, load_model, trust_card
from tests.support import fired, the_check

X = np.linspace(0, 1, 33)
U = np.outer(np.sinh(np.pi * X), np.sin(np.pi * X))
LAPLACE = {"axes": ["x", "y"], "equation": "lap(u) = 0", "bc": {"x=min": {"u": 0}}}
COOLER = {
    "domain": {"k": (1, 400)},
    "budget": 300,
    "relations": [{"name": "cooler", "kind": "monotonic", "input": "k", "direction": "decreasing"}],
}


def plate(u):
    return {"x": X, "y": X, "u": u}


def test_a_callable_and_its_file_get_the_same_checks(project):
    project.write("slab.py", "def predict(k):\n    return {'T': 300 + k}")
    in_memory = the_check(check_model(lambda k: {"T": 300 + k}, **COOLER), "PC303")
    from_file = the_check(check_model("slab.py:predict", **COOLER), "PC303")
    assert in_memory.status == "fail"
    assert (from_file.value, from_file.counterexample) == (in_memory.value, in_memory.counterexample)
    assert load_model("slab.py:predict")({"k": [2.0]})["T"] == [302.0]


def test_a_file_that_kills_its_process_does_not_kill_the_caller(project):
    project.write("slab.py", "import os\ndef predict(k):\n    os._exit(1)")
    assert fired(check_model("slab.py:predict", **COOLER)) == {"PC003"}


def test_settings_are_keywords_too():
    report = check_model(lambda k: {"T": k}, **COOLER, select=["PC303"], severity={"PC3": "warning"})
    assert [(check.rule, check.status) for check in report.checks] == [("PC303", "warn")]
    assert (report.passed, report.decision) == (True, "REVIEW")


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(UsageError, match="did you mean 'equation'"):
        check_result(plate(U), equaton="lap(u) = 0")


def test_the_trust_card_is_looser_and_its_limits_can_be_replaced():
    slightly_off = plate(U + 0.01 * U.max())
    assert fired(check_result(slightly_off, **LAPLACE)) == {"PC201"}
    assert trust_card(slightly_off, **LAPLACE).decision == "APPROVED"
    assert trust_card(slightly_off, **LAPLACE, tolerances={"bc": 1e-3}).decision == "REJECT"


def test_the_trust_card_balances_an_equation_in_divergence_form():
    assert the_check(trust_card(plate(U), **LAPLACE), "PC103").passed
    assert not the_check(trust_card(plate(U + 20 * X[:, None] ** 2), **LAPLACE), "PC103").passed


def test_a_field_that_is_not_finite_stops_at_reject():
    u = U.copy()
    u[5, 7] = np.nan
    report = trust_card(plate(u), **LAPLACE)
    assert (report.decision, fired(report)) == ("REJECT", {"PC004", "PC403"})
    assert not any(check.passed for check in report.checks if check.rule == "PC301")
