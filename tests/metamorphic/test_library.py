"""The library on its own, called as people call it."""

import pytest

from pinneapple_check import check_model
from pinneapple_check.metamorphic import box_sampler, check_relations, relations_from_spec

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
