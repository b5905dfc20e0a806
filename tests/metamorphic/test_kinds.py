"""Every kind of relation stays quiet on a sound model and fires on a faulty one."""

import numpy as np
import pytest

from pinneapple_check import metamorphic
from pinneapple_check.errors import DeclarationError
from pinneapple_check.metamorphic import box_sampler, check_relations, relations_from_spec
from pinneapple_check.metamorphic.spec import KINDS
from tests.metamorphic.models import COOLER, SAME_Q_L2, SLAB, UNIT, Counted, check, replayed, slab, unit_slip

UNITS = {"q": "W/m3", "L": "mm", "k": "W/(m K)", "T0": "degC", "T": "degC"}
AIRFOIL = {"alpha": (-0.2, 0.2), "camber": (-0.05, 0.05)}
MIRROR = {"kind": "symmetric", "inputs": {"alpha": "-alpha", "camber": "-camber"}, "outputs": {"Cl": "-Cl"}}
ROD = {"T": {"shape": [16], "range": (1, 2)}}


def airfoil(alpha, camber):
    return {"Cl": 2 * np.pi * (alpha + 2 * camber), "Cd": 0.01 + alpha**2}


def offset_airfoil(alpha, camber):
    return airfoil(alpha, camber) | {"Cl": airfoil(alpha, camber)["Cl"] + 0.03}


def cubic(q, L, k, T0):
    return slab(q * L / 0.05, L, k, T0)


def springs(p, field=0.0, stiffness=(1, 1, 1)):
    return {"E": np.square(p - np.roll(p, 1, axis=1)).sum(axis=2) @ stiffness + field * p[:, 0, 0]}


TRIANGLE = {"p": {"shape": [3, 2], "range": (0, 1)}}
CASES = {
    "derivative": (
        UNIT,
        {"of": "y", "by": "x", "equals": "slope"},
        lambda x: {"y": np.sin(9 * x), "slope": 9 * np.cos(9 * x)},
        lambda x: {"y": np.sin(9 * x), "slope": 9.05 * np.cos(9 * x)},
    ),
    "rigid-motion": (TRIANGLE, {"points": "p"}, lambda p: springs(p), lambda p: springs(p, 0.1)),
    "reorder": (TRIANGLE, {"together": "p"}, lambda p: springs(p), lambda p: springs(p, 0, (1, 1, 1.1))),
    "monotonic": (SLAB, COOLER, slab, unit_slip),
    "invariant": (SLAB, SAME_Q_L2, slab, cubic),
    "symmetric": (AIRFOIL, MIRROR, airfoil, offset_airfoil),
    "similarity": (
        SLAB,
        {"inputs": {"L": "c*L"}, "vary": {"c": (0.5, 2)}, "dimensionless": "(T - T0)*k/(q*L**2)"},
        slab,
        cubic,
    ),
    "superposition": (
        SLAB,
        {"inputs": "q", "affine": True},
        slab,
        lambda q, **rest: slab(q**2 / 1e5, **rest),
    ),
    "resolution": (ROD, {"inputs": "T"}, lambda T: {"y": 2 * T}, lambda T: {"y": T.sum(axis=1)}),
    "round-trip": (
        UNIT,
        {"inverse": lambda y: np.log(y)},
        lambda x: {"y": np.exp(x)},
        lambda x: {"y": 1 + x},
    ),
    "idempotent": (UNIT, {}, lambda x: np.minimum(x, 0.5), lambda x: 0.9 * x),
    "identity": (UNIT, {"where": "x < 0.5"}, lambda x: np.minimum(x, 0.5), lambda x: np.minimum(x, 0.49)),
    "permutation": (UNIT, {"tol": 1e-4}, lambda x: x**2, lambda x: x + 0.01 * (x.mean() - x)),
    "holds": (SLAB, {"condition": "T0 < T < T0 + 126"}, slab, unit_slip),
    "dimensional": (
        SLAB | {"L": (10, 100)},
        {"extrapolate": True, "tol": 1e-9},
        lambda L, **rest: slab(L=L / 1000, **rest),
        lambda L, **rest: cubic(L=L / 1000, **rest),
    ),
    "continuous": (
        UNIT,
        {"input": "x"},
        lambda x: np.abs(x - 0.3) ** 0.1,
        lambda x: 9 * x + 0.1 * (x > 0.6137),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_quiet_on_a_sound_model_and_fires_on_a_faulty_one(kind):
    domain, keys, sound, faulty = CASES[kind]
    relation = {"kind": kind, **keys}
    assert (quiet := check(sound, domain, relation, units=UNITS)).passed, quiet.message
    found = check(faulty, domain, relation, units=UNITS)
    assert found.status == "fail", found.message
    assert found.counterexample["output"] == pytest.approx(replayed_any(faulty, found))
    pinned = {**relation, "examples": parse_examples(found)}
    assert check(faulty, domain, pinned, units=UNITS, search="random").evidence["failed_examples"] == [0]


def replayed_any(model, found):
    answer = model(**{name: np.array([value]) for name, value in found.counterexample["input"].items()})
    return {
        name: values[0]
        for name, values in (answer if isinstance(answer, dict) else {"output": answer}).items()
    }


def parse_examples(found):
    import tomli

    return tomli.loads(found.evidence["example"])["examples"]


def test_a_lift_offset_breaks_the_mirror_by_what_the_replay_gives():
    found = check(offset_airfoil, AIRFOIL, MIRROR)
    gap = replayed(offset_airfoil, found)["Cl"] + replayed(offset_airfoil, found, "follow_up")["Cl"]
    assert gap == pytest.approx(0.06)
    assert found.value == pytest.approx(gap / found.evidence["scale"])


@pytest.mark.parametrize(
    ("keys", "scale"),
    [
        ({"scale": 5}, lambda y: 5),
        ({"per-sample": True}, lambda y: y),
        ({}, lambda y: pytest.approx(12**-0.5, rel=0.2)),
    ],
)
def test_the_three_scales(keys, scale):
    found = check(lambda x: {"y": 1 + x}, UNIT, {"kind": "invariant", "inputs": {"x": "1 - x"}, **keys})
    assert found.evidence["scale"] == scale(found.counterexample["output"]["y"])


def test_both_sides_stay_in_the_domain_unless_the_relation_extrapolates():
    model, relation = Counted(slab), {"kind": "invariant", "inputs": {"q": "4*q", "L": "L/2"}}
    domain = box_sampler(SLAB, where="q*L < 2000")
    assert check(model, domain, relation).passed
    assert all(domain.contains(batch).all() for batch in model.batches)
    assert model.seen("L").min() == 0.01
    assert check(model, domain, {**relation, "extrapolate": True}).passed
    assert model.seen("q").max() > 1e5


def test_a_transform_that_fits_a_millionth_of_the_box_is_still_tried():
    domain = {f"x{i}": (1, 3) for i in range(12)}
    relation = {"kind": "invariant", "inputs": {name: f"2*{name}" for name in domain}, "tol": 1e-9}
    assert check(lambda x: x["x0"] / x["x1"], domain, relation).passed


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        ({"kind": "invariant", "inputs": {"T0": "2*T0"}}, "extrapolate = true"),
        ({**COOLER, "where": "L > 5"}, "no sample of the domain meets"),
        ({**COOLER, "input": "kk"}, "did you mean 'k'"),
        ({**COOLER, "output": "t"}, "did you mean 'T'"),
        ({**COOLER, "examples": [{"k": 500}]}, "outside the domain"),
        ({"kind": "dimensional"}, "must have `units`"),
        ({"kind": "resolution", "inputs": "q"}, "name fields"),
        ({"kind": "holds", "equal": ["sqrt(-T)", "1"]}, "never finite"),
    ],
)
def test_a_relation_that_cannot_be_honoured_says_why(relation, message):
    with pytest.raises(DeclarationError, match=message):
        check(slab, SLAB, relation)


def test_monotonic_steps_stay_on_choices():
    model = Counted(lambda n, x: {"y": np.where(n == 10, 3, n) + x})
    found = check(
        model, {"n": {"choices": [2, 4, 10, 20]}, **UNIT}, {**COOLER, "input": "n", "direction": "increasing"}
    )
    assert (found.counterexample["input"]["n"], found.counterexample["follow_up"]["n"]) == (4, 10)
    assert set(model.seen("n")) == {2, 4, 10, 20}


def test_a_strict_inequality_is_broken_by_a_tie():
    assert check(lambda x: {"y": np.minimum(2 * x, 1)}, UNIT, {"kind": "holds", "condition": "y <= 1"}).passed
    assert check(
        lambda x: {"y": np.minimum(2 * x, 1)}, UNIT, {"kind": "holds", "condition": "y < 1"}
    ).is_finding


def test_relation_objects_take_python_functions():
    flip = metamorphic.reflect_field
    relations = [
        metamorphic.Symmetry(
            "mirror", inputs=lambda x: {"T": flip(x["T"])}, outputs={"y": lambda x: flip(x["y"])}
        ),
        metamorphic.Similarity("scale", inputs={"T": "1.1*T"}, dimensionless=lambda x: x["y"] / x["T"]),
    ]
    assert check_relations(lambda T: {"y": 3 * T}, relations, ROD, budget=600).decision == "APPROVED"
    report = check_relations(lambda T: {"y": T.cumsum(axis=1) + 9}, relations, ROD, budget=600)
    assert [each.subject for each in report.findings] == ["mirror", "scale"]


def test_unnamed_relations_get_distinct_names():
    assert [each.name for each in relations_from_spec([COOLER, COOLER])] == ["monotonic-k", "monotonic-k-2"]
