"""Every rule has a page that is up to date, a good example and a bad one."""

import contextlib
import runpy

import pytest

from pinneapple_check import run
from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.rules import RULES, claims
from pinneapple_check.rules.registry import SECTIONS
from tests.support import ROOT, checks_of, fired


def example(rule, name):
    with contextlib.chdir(ROOT / "rules" / rule):
        report = run(f"{name}.toml", cache=False, provenance=False)
    assert not report.errors, report.errors
    return report


@pytest.mark.parametrize("rule", RULES)
def test_the_good_example_is_quiet(rule):
    report = example(rule, "good")
    assert not fired(report), report.summary()
    ran = report.checks if rule.startswith("PC0") else checks_of(report, rule)  # PC0xx speak only of faults
    assert any(check.passed for check in ran)
    assert not any(check.is_finding for check in checks_of(report, rule))


@pytest.mark.parametrize("rule", RULES)
def test_the_bad_example_fires(rule):
    report = example(rule, "bad")
    findings = [check for check in checks_of(report, rule) if check.is_finding]
    assert findings, report.summary()
    assert all(check.location and "\n" not in check.message for check in findings)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_docstring_has_every_section(rule):
    assert tuple(rule.sections) == SECTIONS


def test_every_default_tolerance_belongs_to_a_rule():
    assert set(DEFAULT_TOLERANCES) <= {key for rule in RULES.values() for key in rule.tolerances}


def test_the_generated_pages_are_fresh():
    pages = runpy.run_path(str(ROOT / "rules" / "generate.py"))["pages"]()
    stale = [path.parent.name for path, text in pages if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `make rules`"


def test_every_rule_says_what_it_claims_on_a_card():
    own = [rule for id, rule in RULES.items() if id.startswith("PC")]
    assert not [rule.id for rule in own if rule.claim == claims.FURTHER]
    assert all(rule.judge_for("result") for rule in own if rule.per_sample)
