"""What examples/zoo says of its models is what a run finds."""

import re

import pytest

from pinneapple_check import check_model
from pinneapple_check.card import Support, make_card, render_card
from tests.support import ROOT

pytest.importorskip("onnxruntime")
ZOO = ROOT / "examples" / "zoo"


@pytest.fixture(scope="module")
def cards():
    return {name: make_card(name, ZOO / "pinneapple.toml") for name in ("airfoil", "heat-sink")}


def test_the_table_of_worst_violations_is_true(cards):
    rows = re.findall(
        r"^\| `([\w-]+)` \|.*\| (\S+) \| (\S+) \|$", (ZOO / "README.md").read_text(), re.MULTILINE
    )
    checks = {c.subject: c for card in cards.values() for c in card.checks if c.rule == "PC303"}
    assert len(rows) == len(checks) == 8
    for name, worst, limit in rows:
        assert checks[name].passed
        assert checks[name].value == pytest.approx(float(worst), rel=0.1, abs=1e-5)
        assert checks[name].tolerance == float(limit)


@pytest.mark.parametrize(
    ("name", "support"), [("airfoil", Support.INFERRED), ("heat-sink", Support.VERIFIED)]
)
def test_published_errors_are_inferred_and_measured_ones_verified(cards, name, support):
    card = cards[name]
    assert {claim.support for claim in card.claims if claim.factor == "validation"} == {support}
    assert card.regions[0].support is support
    assert render_card(card).splitlines()[:5] == (ZOO / name / "card.md").read_text().splitlines()[:5]


def test_lift_falls_on_the_section_that_the_domain_leaves_out():
    section = {"camber_front": -0.04, "camber_aft": 0.1, "thickness": 0.19, "Re": 2e5, "alpha": [5, 6]}
    relation = {"kind": "monotonic", "input": "alpha", "output": "CL", "direction": "increasing"}
    path = f"{ZOO / 'airfoil' / 'network.py'}:predict"
    report = check_model(path, domain=section, relations=[relation], budget=200, select="PC303")
    assert [check.rule for check in report.findings] == ["PC303"]
