"""The library on its own, called as people call it."""

import time

import numpy as np
import pytest

from pinneapple_check import check_model
from pinneapple_check.metamorphic import (
    Continuity,
    Holds,
    Invariance,
    Symmetry,
    box_sampler,
    check_relations,
    reflect_field,
    relations_from_spec,
    rotate_field,
)

RANGES = {"q": (1e3, 1e5), "L": (0.01, 0.1), "k": (1, 400), "T0": (250, 350)}
SPECS = [
    {"name": "cooler", "kind": "monotonic", "input": "k", "output": "T", "direction": "decreasing"},
    {"name": "same-q-L2", "kind": "invariant", "inputs": {"q": "4 * q", "L": "L / 2"}, "tol": 1e-9},
]


def slab(x):
    return {"T": x["T0"] + x["q"] * x["L"] ** 2 / (8 * x["k"])}


def slipped(x):
    return slab(x | {"k": 1 / x["k"]})


@pytest.mark.parametrize("search", ["guided", "random", "hypothesis"])
def test_relations_made_from_specs_are_checked_by_each_search(search):
    relations, box = relations_from_spec(SPECS), box_sampler(RANGES)
    assert check_relations(slab, relations, box, n=64, search=search, budget=300).passed
    report = check_relations(slipped, relations, box, n=64, search=search, budget=300)
    assert [check.status for check in report.checks] == ["fail", "pass"]


def test_check_model_takes_relations_made_from_specs():
    assert check_model(slab, domain=RANGES, relations=relations_from_spec(SPECS), budget=300).passed
    assert not check_model(slipped, domain=RANGES, relations=relations_from_spec(SPECS), budget=300).passed


def statuses(model, relation, ranges):
    return [check.status for check in check_relations(model, relation, ranges, budget=400).checks]


@pytest.mark.parametrize(
    "inputs",
    [
        lambda x: {"q": 4 * x["q"], "L": x["L"] / 2},
        lambda q, L: {"q": 4 * q, "L": L / 2},
        {"q": lambda x: 4 * x["q"], "L": lambda L: L / 2},
        {"q": lambda old: 4 * old, "L": "L/2"},
    ],
)
def test_a_function_takes_a_dict_or_columns_by_name_or_the_column_that_it_replaces(inputs):
    relation = Invariance(inputs=inputs, tol=1e-9)
    assert statuses(slab, relation, RANGES) == ["pass"]
    assert statuses(lambda x: {"T": x["q"] * x["L"]}, relation, RANGES) == ["fail"]


@pytest.mark.parametrize("move", [reflect_field, rotate_field])
def test_the_moves_of_a_field_serve_as_transforms_as_they_are(move):
    ranges = {"a": {"shape": [4, 4], "range": (1, 2)}, "c": (1, 2)}
    for relation in (Symmetry(inputs=move, outputs=move), Symmetry(inputs={"a": move}, outputs={"u": move})):
        assert statuses(lambda a, c: {"u": a**2 * c[:, None, None]}, relation, ranges) == ["pass"]
        assert statuses(lambda a, c: {"u": a.cumsum(axis=1)}, relation, ranges) == ["fail"]


def test_a_function_that_gives_one_number_is_applied_to_each_sample():
    relation = Holds(condition=lambda u: u.mean() < 1.9)
    assert statuses(lambda a: {"u": a}, relation, {"a": {"shape": [4], "range": (1, 2)}}) == ["fail"]


def test_a_function_that_raises_is_a_fault_of_the_declaration():
    report = check_model(slab, domain=RANGES, relations=[Invariance(inputs=lambda x: {"q": x["Q"]})])
    (finding,) = (check for check in report.checks if not check.passed)
    assert finding.rule == "PC003" and "KeyError ('Q')" in finding.message


def test_checks_name_their_rule():
    assert check_relations(slipped, iter(SPECS), RANGES, budget=300).checks[0].rule == "PC303"
    assert check_relations(lambda x: {"T": 0 * x["q"]}, SPECS, RANGES, budget=300).checks[0].rule == "PC304"


def test_a_search_is_not_begun_if_its_first_trial_would_overrun_the_timeout(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def slow(x):
        now[0] += len(x["q"])
        return slab(x)

    affine = {"kind": "superposition", "inputs": ["q"], "affine": True}
    report = check_relations(slow, [*SPECS, affine], RANGES, timeout=5)
    assert [bool(check.evaluations) for check in report.checks] == [True, True, False]
    assert {check.reason for check in report.checks} == {"under-resolved"}
    assert now[0] <= 5 and "raise timeout" in report.checks[2].message


def test_the_stairs_of_a_steep_float32_model_are_no_jump():
    relation, ranges = Continuity(input="a"), {"a": (299.9, 300.1)}
    assert check_relations(lambda a: np.tanh(1e3 * (np.float32(a) - 300)), relation, ranges).passed
    assert not check_relations(lambda a: np.sin(np.float32(a)) + (a > 300.03), relation, ranges).passed


def test_a_broken_relation_of_stored_fields_has_a_map():
    samples = np.random.default_rng(0).random((3, 60, 60))
    relation = Symmetry(inputs=reflect_field, outputs=reflect_field)
    report = check_relations(lambda a: {"u": a.cumsum(axis=1)}, relation, {"a": {"samples": samples}})
    points = report.checks[0].figure.points
    assert len(points.value) == 30 * 30 and max(points.x) == 58
