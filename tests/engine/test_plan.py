import pytest

from pinneapple_check import UsageError
from pinneapple_check.api import declare
from pinneapple_check.engine.plan import Selection, make_plan
from tests.support import checks_of, the_check


@pytest.mark.parametrize(
    ("file", "command", "wanted"),
    [
        ({}, Selection(), "PC003 PC303 PC304 PC401"),
        ({"select": ["PC3"], "ignore": ["PC304"]}, Selection(), "PC303"),
        ({"select": ["PC304"], "ignore": ["PC3"]}, Selection(), "PC304"),
        ({"select": ["PC3", "PC4"], "ignore": ["PC3"]}, Selection(), "PC401"),
        ({"ignore": ["PC303"]}, Selection(["PC3"]), "PC303 PC304"),
        ({"ignore": ["PC303"]}, Selection(extend_select=["PC"]), "PC003 PC303 PC304 PC401"),
        ({"select": ["PC303", "PC4"]}, Selection(ignore=["PC3"]), "PC401"),
        ({}, Selection(extend_select=["PC8"], ignore=["ALL"]), ""),
    ],
)
def test_layers_combine_as_in_ruff(file, command, wanted):
    rules = make_plan(declare("result", {"path": "a", **file}), command).rules
    assert {"PC003", "PC303", "PC304", "PC401"} & set(rules) == set(wanted.split())
    assert "PC001" in rules


def test_a_selector_that_matches_nothing_is_refused(project):
    with pytest.raises(UsageError, match="'PC99' matches no rule"):
        project.check("", select="pc3,PC99")


def test_a_target_ignores_rules_whatever_is_selected(project, slabs):
    slabs.add(more='ignore = ["PC401"]')
    report = project.check(select=["PC4"])
    assert checks_of(report, "PC403")
    assert not checks_of(report, "PC401")


def test_severity_and_fail_on(project, slabs):
    slabs.add(more='[check]\nseverity = { PC = "error", PC4 = "warning" }')
    slabs.overheat()
    report = project.check()
    assert the_check(report, "PC401").status == "warn"
    assert [report.exit_status(level) for level in (None, "warning", "never")] == [0, 1, 0]


def test_a_fault_is_reported_under_any_selection_and_is_never_a_pass(project, slabs):
    slabs.add(code="def predict(q, k):\n    raise RuntimeError('no licence')")
    assert the_check(project.check(select=["PC401"]), "PC003").status == "fail"
    ignoring = project.check(ignore=["PC003"])
    assert {check.status for check in ignoring.checks if check.rule != "PC004"} == {"not_run"}
    assert not ignoring.passed
    assert ignoring.decision == "REVIEW"


def test_an_unreadable_target_cannot_be_ignored(project):
    report = project.check('[[result]]\npath = "gone.npz"', ignore=["PC0"])
    assert the_check(report, "PC001").location == ("pinneapple.toml", 2)
    assert report.decision == "REJECT"


def test_severity_raises_a_finding_that_its_rule_would_only_warn_of(project):
    project.write("jet.csv", "x [m],u [m/s]\n0,1\n1,2e5\n")
    assert the_check(project.check(), "PC503").status == "warn"
    assert the_check(project.check('[check]\nseverity = { PC503 = "error" }'), "PC503").status == "fail"
