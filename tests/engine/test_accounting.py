"""Exit status 0 means that all that was declared was judged, and APPROVED needs evidence."""

import numpy as np
import pytest

from pinneapple_check import check_model, check_result
from pinneapple_check.report import render
from tests.support import checks_of, fired, the_check

ROD = "x [m],T [K]\n" + "".join(f"{i / 20},{300 + 2.5 * i}\n" for i in range(21))
COMPARED = '[[result]]\npath = "rod.csv"\nreference = { path = "gone.csv", fields = ["T"] }\n'
SLAB = """
[[model]]
path = "slab.py:predict"
domain = { k = [1, 10] }
bounds = { T = [300, 302] }
"""


@pytest.fixture
def rod(project):
    project.write("rod.csv", ROD)
    return project


@pytest.fixture
def slab(project):
    project.write("slab.py", "open('ran', 'w').close()\ndef predict(k):\n    return {'T': 300 + 1 / k}")
    return project


def test_a_declaration_that_is_not_judged_fails_once_with_cause_and_way_out(rod):
    report = rod.check(COMPARED + "tolerances = { max-error = 0.1 }")
    gap = the_check(report, "PC004")
    assert (gap.location.line, report.exit_status(), report.decision) == (3, 1, "REVIEW")
    assert "gone.csv" in gap.message
    assert 'ignore = ["PC701", "PC704"]' in gap.notes[-1]
    assert the_check(report, "PC701").to_json()["reason"] == "missing-data"
    assert "not judged: PC701 T; PC704 T\n" in render(report, "text")


def test_it_is_reported_under_any_selection_that_meets_it(rod):
    assert fired(rod.check(COMPARED, select="PC701")) == {"PC004"}
    assert fired(rod.check(select="PC4")) == set()


def test_it_is_accepted_by_ignore_or_by_the_baseline(rod):
    assert rod.check(COMPARED + 'ignore = ["PC701"]').passed
    assert not rod.check(COMPARED).passed
    rod.check(write_baseline=True)
    assert rod.check().passed


def test_a_key_that_no_rule_judges_on_this_kind_of_target(project):
    project.write("grids.csv", "h,drag\n0.4,1.16\n0.2,1.04\n0.1,1.01\n")
    report = project.check('[[study]]\npath = "grids.csv"\nbounds = { drag = [0, 1] }')
    assert the_check(report, "PC004").evidence["reason"] == "unsupported"


def test_an_ignored_fault_still_leaves_its_declaration_unjudged(rod):
    report = rod.check('[[result]]\npath = "rod.csv"\nbounds = { Temp = [0, 1] }\nignore = ["PC003"]')
    assert fired(report) == {"PC004"}


def test_a_hash_that_only_warns_does_not_hide_that_nothing_was_loaded(rod):
    target = f'[[result]]\npath = "rod.csv"\nbounds = {{ T = [0, 1] }}\nsha256 = "{"0" * 64}"\n'
    assert fired(rod.check(target)) == {"PC801"}
    assert fired(rod.check(target + '[check]\nseverity = { PC801 = "warning" }')) == {"PC801", "PC004"}


def test_finite_values_and_units_are_no_evidence(rod):
    found = rod.check()
    assert (found.decision, found.exit_status(), found.exit_status("review")) == ("REVIEW", 0, 1)
    assert rod.check('[[result]]\npath = "rod.csv"\nunits = { T = "K" }').decision == "REVIEW"
    bounded = rod.check(
        '[check]\nfail-on = "review"\n[[result]]\npath = "rod.csv"\nbounds = { T = [0, 400] }'
    )
    assert (bounded.decision, bounded.exit_status()) == ("APPROVED", 0)


def test_the_gates_of_several_configurations_all_hold(rod):
    rod.write("sub/pinneapple.toml", '[check]\nfail-on = "review"\n[[result]]\npath = "../rod.csv"')
    report = rod.check('[check]\nfail-on = "warning"\n[[result]]\npath = "rod.csv"')
    assert (report.fail_on, report.exit_status()) == ("warning+review", 1)


def test_a_report_is_true_if_it_passed_and_require_needs_approval():
    keys = {"outputs": "T", "domain": {"q": (1, 2)}}
    assert check_model(lambda q: q, bounds={"T": (0, 9)}, **keys).require()
    broken = check_model(lambda q: -q, bounds={"T": (0, 9)}, **keys)
    assert not broken
    with pytest.raises(AssertionError, match="PC401"):
        broken.require()
    with pytest.raises(AssertionError, match="nothing that ran is evidence"):
        check_result({"x": np.arange(3.0), "T": np.ones(3)}).require()


def test_a_method_needs_evidence_that_judges_something(slab):
    method = '[[method]]\nid = "m"\nstatus = "validated"\nevidence = ["slab.py:predict"]\n'
    assert fired(slab.check(method + SLAB + 'method = "m"')) == set()
    assert fired(slab.check(method + SLAB.partition("bounds")[0] + 'method = "m"')) == {"PC901"}


def test_no_code_runs_no_model_and_says_what_is_left(slab):
    report = slab.check(SLAB, no_code=True)
    assert not (slab.root / "ran").exists()
    assert [check.status for check in checks_of(report, "PC401")] == ["not_run"]
    assert fired(report) == {"PC004"}


@pytest.mark.parametrize(("select", "runs"), [("PC8", False), ("PC601", False), ("PC401", True)])
def test_a_model_is_loaded_only_for_a_rule_that_needs_it(slab, select, runs):
    slab.check(SLAB, select=select)
    assert (slab.root / "ran").exists() == runs
