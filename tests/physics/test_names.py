"""No parameter is dropped, and no coordinate becomes a parameter, in silence."""

import numpy as np
import pytest

from pinneapple_check import check_model, check_result
from tests.support import fired, the_check

X = np.linspace(0, 1, 21)
HEAT = {"physics": "heat", "parameters": {"alpha": 0.1}}


def decay(x, t):
    return {"T": np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)}


def nonsense(x, t):
    return {"T": x * np.sin(20 * t)}


def rod(solution, x, t, **keys):
    domain = {x: (0, 1), t: (0, 1)}
    return check_model(lambda given: solution(given[x], given[t]), domain=domain, **HEAT, **keys)


def test_a_source_under_a_wrong_name_is_refused():
    report = check_result({"x": X, "T": 300 + X}, physics="heat", parameters={"k": 30, "Q": 2e6})
    assert "nothing uses the parameter Q; did you mean 'q'?" in the_check(report, "PC003").message


def test_parameters_without_their_physics_are_refused():
    assert fired(check_result({"x": X, "T": 300 + X}, parameters={"k": 30})) == {"PC003"}


@pytest.mark.parametrize(
    "keys",
    [
        {"bc": {"x=min": {"T": "T0"}}},
        {"constraints": ["T >= T0"]},
        {"reference": {"exact": {"T": "T0 + x"}}},
        {"parameters": {"k": "T0/10", "T0": 300}},
    ],
)
def test_a_parameter_may_serve_anywhere(keys):
    keys = {"physics": "heat", "parameters": {"k": 30, "T0": 300}, **keys}
    assert fired(check_result({"x": X, "T": 300 + X}, **keys)) == set()


@pytest.mark.parametrize(
    ("x", "t", "coordinates"),
    [
        ("x", "time", {}),
        ("X", "Time", {}),
        ("pos", "age", {"x": "pos", "t": "age"}),
        ("t", "x", {"x": "t", "t": "x"}),
    ],
)
def test_inputs_are_coordinates_under_other_names(x, t, coordinates):
    assert the_check(rod(decay, x, t, coordinates=coordinates), "PC302").passed
    assert "PC302" in fired(rod(nonsense, x, t, coordinates=coordinates))


def test_conditions_may_use_either_name():
    keys = {"coordinates": {"x": "pos"}, "ic": {"T": "sin(pi*pos)"}, "bc": {"pos=max": {"T": "0*time"}}}
    report = rod(decay, "pos", "time", **keys)
    assert the_check(report, "PC201").passed
    assert the_check(report, "PC202").passed


@pytest.mark.parametrize("name", ["t_s", "tau", "elapsed", "time_h"])
def test_an_input_that_looks_like_a_coordinate_is_no_parameter_unless_said(name):
    assert f'coordinates = {{ t = "{name}" }}' in the_check(rod(nonsense, "x", name), "PC003").message
    assert "PC003" not in fired(rod(nonsense, "x", name, coordinates={"x": "x"}))


def test_stored_coordinates_under_other_names(project):
    t = np.linspace(0, 0.5, 41)
    keys = {**HEAT, "coordinates": {"x": "pos", "t": "age"}}
    np.savez("rod.npz", pos=X, age=t, **decay(X, t[:, None]))
    rows = np.column_stack(
        [each.ravel() for each in np.broadcast_arrays(X, t[:, None], decay(X, t[:, None])["T"])]
    )
    np.savetxt("rod.csv", rows, delimiter=",", header="pos,age,T", comments="")
    for path in ("rod.npz", "rod.csv"):
        assert the_check(check_result(path, **keys), "PC301").passed
    wrong = check_result("rod.csv", **HEAT, coordinates={"x": "poss"})
    assert "did you mean 'pos'?" in the_check(wrong, "PC003").message
