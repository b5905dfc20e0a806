"""The arena measures the product, so its own cases, labels and sums must be right."""

import numpy as np
import pytest

pytest.importorskip("fipy")

from arena.__main__ import main
from arena.cases import Case, Plant, change
from arena.faults import FAULTS
from arena.hunt import loudest_correct, worst_escape
from arena.rates import END, START, rate, tables, verdict, with_tables
from arena.trials import FAMILIES, Trial, judged
from pinneapple_check.records import Status
from pinneapple_check.rules import RULES
from tests.support import ROOT


@pytest.mark.parametrize("name", FAMILIES)
def test_a_case_repeats_is_quiet_and_differs_from_its_twin(name):
    case = Case.drawn(FAMILIES[name], 1)
    trial, solved = judged(case)
    assert not trial.flagged
    assert Status.PASS in trial.statuses.values()
    assert np.array_equal(solved.values, case.solve().values)
    assert change(solved, case.solve(Plant(case.family.faults[-1], 0.5))) > 0.05


def test_the_list_of_faults_names_real_rules_and_every_planted_kind():
    pytest.importorskip("torch")  # which trains the surrogates
    assert {kind for family in FAMILIES.values() for kind in family.faults} == set(FAULTS)
    assert {rule for fault in FAULTS.values() for rule in fault.rules} <= set(RULES)


@pytest.mark.parametrize(
    "traits",
    [
        pytest.param({"convection": "central", "aspect": 4}, id="central differences in long cells"),
        pytest.param({"convection": "upwind"}, id="upwinding in twelve cells"),
        pytest.param({"inclusion": True}, id="an inclusion"),
        pytest.param(
            {"inclusion": True, "stretch": 0.2, "aspect": 0.25}, id="an inclusion in stretched cells"
        ),
    ],
)
def test_finite_volumes_beside_an_inflow_or_an_interface_are_quiet(traits):
    assert not judged(Case.named(FAMILIES["fv-steady"], source="varying", **traits))[0].flagged


def test_the_adversaries_improve_on_their_start():
    family = FAMILIES["fem-cooling"]._replace(traits={**FAMILIES["fem-cooling"].traits, "element": ("line",)})
    assert loudest_correct(family, 8, 0).margin >= loudest_correct(family, 1, 0).margin
    escape = worst_escape(family, 4, 0)
    assert FAULTS[escape.plant.kind].rules
    assert escape.change > 0


def test_the_solvers_faults_are_counted_apart_from_edits_and_from_what_no_rule_can_see():
    case = Case.drawn(FAMILIES["fem-heat"], 0)

    def trial(kind, status, rule="PC301"):
        return Trial(case, Plant(kind, 0.5), 0.5 * bool(kind), {rule: status}, 0.0, status is Status.PASS)

    quiet = [trial("", Status.PASS), trial("", Status.FAIL), *[trial("", Status.FAIL, "PC004")] * 2]
    twins = [trial("load", Status.FAIL), trial("load", Status.FAIL, "PC004"), trial("bump", Status.FAIL)]
    trials = [*quiet, *twins, trial("undeclared-boundary", Status.PASS)]
    lines = f"{verdict(trials)}\n{tables(trials)}".splitlines()
    rows = {line.split(" | ")[0].strip("|` "): line.strip("| ").split(" | ")[1:] for line in lines}
    assert rows["fem-heat"] == ["1 of 4", "2 of 4", "1 of 2", "1 of 1"]
    assert rows["undeclared-boundary"][1:] == ["0 of 1", "1 of 1"]
    assert rows["Errors on correct cases, PC004 aside"][1] == "25.0 (4.6-69.9) of 4"
    assert rows["Solver faults caught, 10 % or more"][1] == rate([True, False])


@pytest.mark.parametrize(("alarms", "caught", "met"), [(0, 99, "yes"), (1, 98, "no")])
def test_the_page_says_whether_each_goal_is_met(alarms, caught, met):
    case = Case.drawn(FAMILIES["fem-heat"], 0)
    trials = [
        Trial(case, plant, plant.size, {"PC301": Status.FAIL if number < errors else Status.PASS}, 0.0)
        for plant, errors in ((Plant(), alarms), (Plant("load", 0.2), caught))
        for number in range(100)
    ]
    assert [verdict(trials).splitlines()[row].split(" | ")[-1] for row in (2, 5)] == [f"{met} |"] * 2


def test_a_run_on_worker_processes_writes_its_tables(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    page = tmp_path / "page.md"
    page.write_text(f"before\n{START}\nold\n{END}\nafter\n")
    options = "--family fem-heat --steps 1 --cases 2 --seed 0 --jobs 1 --page".split()
    main([*options, str(page)], standalone_mode=False)
    printed = capsys.readouterr()
    assert "2 of 2 cases" in printed.err
    assert "loudest correct case" in printed.out
    assert "of 2 | yes |" in page.read_text()
    assert "\nold\n" not in page.read_text()


def test_only_the_tables_of_the_page_are_rewritten():
    page = (ROOT / "docs" / "accuracy.md").read_text(encoding="utf-8")
    rewritten = with_tables(page, "new")
    assert rewritten == f"{page.partition(START)[0]}{START}\nnew\n{END}{page.partition(END)[2]}"


FLAT, HOLED = {"aspect": 0.25, "source": "uniform"}, {"cut": "hole", "aspect": 4, "source": "varying"}
HIDDEN = {
    "a leak beside coarse cells": ("fv-steady", FLAT, Plant("boundary-flux", 1), "PC204"),
    "a leak beside two materials": ("fv-steady", {"inclusion": True}, Plant("boundary-flux", 0.7), "PC204"),
    "a bump beside a hole": ("fem-heat", HOLED | {"element": "quad"}, Plant("bump", 0.2), "PC305"),
    "an unconverged quadratic field": (
        "fem-heat",
        FLAT | {"element": "tetra10", "fineness": 1.0, "cut": "corner"},
        Plant("unconverged", 0.1),
        "PC305",
    ),
    "a bump in a cloud": (
        "fem-heat",
        HOLED | {"element": "triangle", "fineness": 1.4, "layout": "cloud"},
        Plant("bump", 0.5),
        "PC305",
    ),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_fault_that_noise_could_hide_is_caught_and_its_correct_twin_is_quiet(name):
    family, traits, plant, rule = HIDDEN[name]
    case = Case.named(FAMILIES[family], **traits)
    assert not judged(case)[0].flagged
    assert judged(case, plant)[0].statuses[rule] is Status.FAIL
