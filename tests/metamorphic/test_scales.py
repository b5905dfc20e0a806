"""Neither an offset nor an ignored input may hide a fault, and a finding says how large it is."""

import numpy as np
import pytest

from pinneapple_check import check_model
from pinneapple_check.uncertainty.ensembles import ensemble_spread
from tests.metamorphic.models import COOLER, SLAB, check, slab
from tests.support import the_check

YAW = {"yaw": (-1, 1)}
MIRROR = {"kind": "invariant", "inputs": {"yaw": "-yaw"}}
OFFSETS = pytest.mark.parametrize("offset", [0, 101325, 1e10])


@OFFSETS
@pytest.mark.parametrize(
    "relation",
    [
        MIRROR,
        {"kind": "similarity", "inputs": {"yaw": "-yaw"}, "dimensionless": "p/2"},
        {"kind": "superposition", "inputs": ["yaw"], "affine": True},
    ],
)
def test_an_offset_hides_no_broken_relation(offset, relation):
    def sound(yaw):
        return offset + 400 * (yaw if "affine" in relation else yaw**2)

    assert check(lambda yaw: {"p": sound(yaw)}, YAW, relation, 1000).passed
    assert check(lambda yaw: {"p": sound(yaw) + 20 * yaw**3}, YAW, relation).is_finding


def test_an_offset_hides_no_fault_in_an_output_that_is_otherwise_constant():
    assert check(lambda yaw: 101325 + 400 * (yaw > 0.999), YAW, MIRROR).is_finding


@pytest.mark.parametrize("amplitude", [400, 1, 0.1])
def test_a_float32_model_on_an_offset_stays_quiet(amplitude):
    def even(yaw):
        yaw = yaw.astype(np.float32)
        return (np.float32(101325) + yaw + np.float32(amplitude) * yaw**2) - yaw

    assert check(even, YAW, MIRROR).passed


def test_what_is_meant_to_be_constant_is_not_held_to_its_own_error():
    def fitted(U, rho):
        return {"dp": rho * U**2 * (1 + 1e-3 * np.sin(U))}

    domain = {"U": (1, 10), "rho": (1, 2)}
    similar = {"kind": "similarity", "inputs": {"U": "2*U"}, "dimensionless": "dp/(rho*U**2)"}
    assert check(fitted, domain, similar).passed
    at_rest = {"kind": "holds", "equal": ["T", "300"], "domain": {"q": 0}}
    assert check(lambda q, k: {"T": 300 + q + 0.01 * k}, {"q": (0, 50), "k": (0, 1)}, at_rest).passed
    assert check(lambda q, k: {"T": 300 + q + 2 * k}, {"q": (0, 50), "k": (0, 1)}, at_rest).is_finding


def test_a_faint_fault_is_no_pass_for_want_of_rows():
    assert check(lambda yaw: 1e10 + yaw, YAW, MIRROR, 300).reason == "under-resolved"


def test_an_offset_hides_no_noise():
    random = np.random.default_rng(0)
    assert check(lambda yaw: 101325 + random.random(len(yaw)), YAW, MIRROR).reason == "unsupported"


@OFFSETS
def test_an_offset_hides_no_disagreement_and_no_fragility(offset):
    def judged(model, rule, **keys):
        return the_check(check_model(model, domain=YAW, budget=2000, **keys), rule)

    def line(yaw):
        return offset + 4 * yaw

    assert judged(line, "PC705", agrees_with=lambda yaw: offset + (4 + 1e-7) * yaw).passed
    assert judged(line, "PC705", agrees_with=lambda yaw: offset + 5 * yaw).is_finding
    assert judged(line, "PC606", perturb={}).passed
    assert judged(lambda yaw: offset + np.sin(200 * yaw), "PC606", perturb={}).is_finding
    assert ensemble_spread(offset + np.outer([1, 2, 3], np.linspace(0, 1, 9))).relative > 0.1


@pytest.mark.parametrize("relation", [COOLER, {"kind": "superposition", "inputs": ["k"], "affine": True}])
def test_a_relation_in_an_ignored_input_is_vacuous(relation):
    found = check(lambda q, L, k, T0: slab(q, L, 50, T0), SLAB, relation, 500)
    assert found.rule == "PC304" and "does not depend" in found.message


def test_only_a_named_output_must_respond():
    def model(q, L, k, T0):
        return slab(q, L, k, T0) | {"flux": q * L}

    assert check(model, SLAB, COOLER, 500).passed
    assert check(model, SLAB, COOLER | {"output": ["T", "flux"]}, 500).rule == "PC304"


@pytest.mark.parametrize("budget", [300, 20_000])
def test_the_extent_grows_with_a_fault_whose_violation_does_not(budget):
    slip = check(lambda q, L, k, T0: slab(q, L, np.where(k > 399, k / 1000, k), T0), SLAB, COOLER)
    reverse = check(lambda q, L, k, T0: slab(q, L, 1e4 / k, T0), SLAB, COOLER, budget)
    assert reverse.value < slip.value and reverse.extent["share"] > slip.extent.get("share", 0) + 0.05


def test_the_extent_has_a_size_for_each_side_in_the_unit_of_the_output():
    def extent(shift):
        return check(lambda x: {"y": x + shift}, {"x": (0, 1)}, {"kind": "identity"}, 2000).extent

    assert extent(3) == {"share": 1, "y above": pytest.approx(3)}
    assert extent(-2) == {"share": 1, "y below": pytest.approx(2)}
