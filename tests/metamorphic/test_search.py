"""What the search finds, what it spends, and what it leaves alone."""

import time

import numpy as np
import pytest

from benchmarks.search import faults, finders
from pinneapple_check.metamorphic import box_sampler, check_relations
from pinneapple_check.metamorphic.search import maximise
from tests.metamorphic.models import (
    COOLER,
    RISES,
    SAME_Q_L2,
    SLAB,
    UNIT,
    Counted,
    check,
    replayed,
    slab,
    unit_slip,
)


@pytest.mark.parametrize("kind", faults.KINDS)
def test_planted_faults_are_found(kind):
    with np.errstate(all="ignore"):
        assert all(
            finders.guided(finders.probe_for(faults.plant(kind, seed), 20_000, seed)) for seed in range(3)
        )


def test_uniform_sampling_misses_a_special_value_that_hypothesis_adds(project):
    def model(x):
        return {"y": np.where(x == 0, 0, 1 + x)}

    relation, domain = {"kind": "holds", "equal": ["y", "1 + x"]}, {"x": (-0.3, 2)}
    assert "rows of random search" in check(model, domain, relation, search="random").message
    assert check(model, domain, relation, search="hypothesis").counterexample["input"] == {"x": 0}
    runs = [check(slab, SLAB, SAME_Q_L2, search="hypothesis", budget=400) for _ in range(2)]
    assert runs[0] == runs[1] and runs[0].evidence["search"] == "hypothesis"
    assert [path.name for path in project.root.iterdir()] == [".git"]


@pytest.mark.parametrize("budget", [1, 2, 3, 17, 255, 300, 1001, 2500])
@pytest.mark.parametrize("function", [slab, unit_slip])
def test_the_budget_is_never_exceeded(function, budget):
    model = Counted(function)
    found = check(model, SLAB, COOLER, budget=budget)
    assert found.evaluations == model.rows <= budget
    assert found.status == "not_run" if budget == 1 else function is unit_slip or found.passed


@pytest.mark.parametrize("seconds_a_row", [0.01, 0.2, 1])
def test_a_slow_model_is_answered_in_time_and_a_budget_repeats_the_run(monkeypatch, seconds_a_row):
    model = Counted(unit_slip)
    monkeypatch.setattr(time, "monotonic", lambda: model.rows * seconds_a_row)
    relations = [{**COOLER, "input": "q", "direction": "increasing"}, COOLER]
    quiet, found = check_relations(model, relations, SLAB, timeout=100).checks
    assert model.rows * seconds_a_row <= 100
    assert quiet.cut_short and found.is_finding
    assert quiet.passed if quiet.evaluations >= 1000 else quiet.reason == "under-resolved"
    for relation, first in zip(relations, (quiet, found), strict=True):
        if first.cut_short:
            assert f"budget = {first.evaluations} " in first.message
            again = check(unit_slip, SLAB, relation, budget=first.evaluations)
            assert again.passed if first.reason else again.value == first.value
            assert again.counterexample == first.counterexample
            assert again.notes[:2] == first.notes[:2]


def test_no_number_depends_on_the_other_relations():
    together = check_relations(unit_slip, [SAME_Q_L2, COOLER], SLAB, budget=4000).checks[1]
    assert together == check(unit_slip, SLAB, COOLER)


def test_a_counterexample_is_plain_and_says_where_and_how_often():
    def model(Re, Pr):
        return {"Nu": Re**0.4 * Pr ** (1 / 3) * np.where(Re > 40, 0.98, 1)}

    relation = {**RISES, "input": "Re", "per-sample": True}
    found = check(model, {"Re": (1, 1e3), "Pr": (0.7, 7)}, relation)
    numbers = [*found.counterexample["input"].values(), found.counterexample["follow_up"]["Re"]]
    assert all(number == pytest.approx(float(f"{number:.3g}"), rel=1e-12) for number in numbers)
    assert 1 - replayed(model, found, "follow_up")["Nu"] / replayed(model, found)["Nu"] == pytest.approx(
        found.value
    )
    low, high = found.evidence["region"]["Re"]
    assert 37 < low <= 40 <= high < 43 and found.evidence["free"] == ["Pr"]
    assert found.notes[0].endswith("whatever the others") and found.evidence["share"] < 0.01
    assert min(found.figure.curves[0].x) < 40 < max(found.figure.curves[0].x)


def test_examples_are_tried_first_and_find_what_no_search_would():
    model = Counted(lambda x: {"y": x + (np.abs(x - 0.612345) < 1e-12)})
    relation = {"kind": "holds", "equal": ["y", "x"]}
    assert check(model, UNIT, relation).passed
    model.batches.clear()
    assert check(model, UNIT, {**relation, "examples": [{"x": 0.612345}]}).is_finding
    assert model.batches[0]["x"] == [0.612345]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_answer_that_is_not_finite_is_never_a_pass(value):
    assert check(lambda x: {"y": np.where(x > 0.999, value, x)}, UNIT, RISES).status == "fail"
    assert (
        check(lambda x: {"y": x * value}, UNIT, {"kind": "holds", "condition": "not y < 0"}).status == "fail"
    )


def test_a_model_may_edit_its_input_and_reuse_its_output():
    buffer = np.empty(10_000)

    def model(q, L, k, T0):
        q *= L**2 / (8 * k)
        return {"T": np.add(q, T0, out=buffer[: len(q)])}

    assert check(model, SLAB, SAME_Q_L2).passed
    assert check(model, SLAB, {**COOLER, "direction": "increasing"}).is_finding


def test_maximise_climbs_to_the_top():
    domain = box_sampler({f"x{i}": (0, 1) for i in range(8)})
    best, value = maximise(lambda x: -sum((each - 0.37) ** 2 for each in x.values()), domain, 3000)
    assert value > -1e-6 and best["x3"] == pytest.approx(0.37, abs=1e-3)
