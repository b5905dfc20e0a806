"""Derivatives, rigid motions and the order of points."""

import numpy as np
import pytest

from pinneapple_check import check_model
from pinneapple_check.api import declare
from pinneapple_check.metamorphic import Derivative, check_relations
from pinneapple_check.suggest import render, suggest
from tests.support import fired, the_check

CORNERS = 2.6 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
RANDOM = np.random.default_rng(0)
CLUSTERS = CORNERS + 0.2 * RANDOM.normal(size=(20, 5, 3))
RELATIONS = [
    {"name": "force", "kind": "derivative", "of": "E", "by": "pos", "equals": "-F"},
    {"name": "frame", "kind": "rigid-motion", "points": "pos", "vectors": "F"},
    {"name": "order", "kind": "reorder", "together": ["pos", "F"]},
]


def morse(pos, factor=1.0, field=0.0, first=0.0, dtype=float):
    assert np.isfinite(pos).all()
    pos = pos.astype(dtype)
    apart = pos[:, :, None] - pos[:, None]
    r = np.linalg.norm(apart, axis=-1) + 1e3 * np.eye(pos.shape[1], dtype=dtype)
    weight = np.ones(r.shape[1:], dtype)
    weight[0] = weight[:, 0] = 1 + first
    e = np.exp(-1.4 * (r - 2.6))
    forces = -(apart * (weight * 2.8 * (e - e**2) / r)[..., None]).sum(2)
    return {
        "E": (weight * (e**2 - 2 * e)).sum((1, 2)) / 2 - field * pos.sum((1, 2)),
        "F": factor * forces + field,
    }


@pytest.mark.parametrize("sizes", ["one size", "several sizes"])
@pytest.mark.parametrize(
    ("fault", "broken"),
    [
        ({}, set()),
        ({"dtype": np.float32}, set()),
        ({"factor": 1.005}, {"force"}),
        ({"factor": 1.005, "dtype": np.float32}, {"force"}),
        ({"field": 0.01}, {"frame"}),
        ({"first": 0.02}, {"order"}),
    ],
    ids=str,
)
def test_each_fault_of_a_potential_breaks_its_own_relation(project, fault, broken, sizes):
    count = (lambda at: 5) if sizes == "one size" else (lambda at: 3 + at % 3)
    np.savez("clusters.npz", **{f"pos_{at}": each[: count(at)] for at, each in enumerate(CLUSTERS)})
    domain = {"pos": {"samples": "clusters.npz:pos_*"}}
    report = check_model(lambda pos: morse(pos, **fault), domain=domain, relations=RELATIONS, budget=1500)
    assert {check.subject for check in report.findings} == broken, report.summary()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(("slip", "status"), [(1, "pass"), (1.005, "fail")])
def test_a_kink_is_no_fault_but_a_slope_that_is_off_is(slip, status, log):
    def gas(T):
        return {
            "h": 1e3 * T + 0.1 * T**2 + 300 * np.maximum(T - 1000, 0),
            "cp": slip * (1e3 + 0.2 * T + 300 * (T > 1000)),
        }

    domain = {"T": {"range": (200, 1800), "log": log}}
    assert (
        check_relations(gas, [Derivative(of="h", by="T", equals="cp")], domain, budget=4000).checks[0].status
        == status
    )


def test_permutation_on_a_point_set_points_to_reorder():
    report = check_model(
        lambda pos: morse(pos),
        domain={"pos": {"samples": CLUSTERS}},
        relations={"kind": "permutation"},
        budget=200,
    )
    assert fired(report) == {"PC304"} and "reorder" in the_check(report, "PC304").message
    with pytest.raises(ValueError, match="reorder"):
        check_model(morse, relations={"kind": "permutation", "together": ["pos"]})


def test_suggest_finds_the_relations_of_a_potential():
    keys = {"path": lambda pos: morse(pos), "domain": {"pos": {"samples": CLUSTERS}}, "budget": 300}
    held = {each.keys["name"] for each in suggest(declare("model", keys)).held}
    assert held >= {"F-is-minus-dE-by-pos", "rigid-motion-of-pos", "order-of-pos", "E-never-positive"}
    assert "F-is-dE-by-pos" not in held


@pytest.mark.parametrize(("start", "is_likely"), [(0.98, True), (0.6, False)])
def test_suggest_calls_a_miss_a_likely_fault_only_if_few_samples_break_it(start, is_likely):
    def wave(x, angle):
        return {"y": np.sin(angle) * (2 + x) + 0.5 * (x > start) * (angle > 6.3)}

    found = suggest(
        declare("model", {"path": wave, "domain": {"x": (0, 1), "angle": (0, 12)}, "budget": 2000})
    )
    missed = [each for each in found.near_misses if each.keys["name"] == "y-periodic-in-angle"]
    assert ("likely faults" in render([found._replace(near_misses=missed)])) == is_likely and missed
