"""Roles, parameters and units, and what is said when they are missing."""

import numpy as np
import pytest

from pinneapple_check import check_result, trust_card
from tests.support import fired, the_check

x, y = np.linspace(0, 0.2, 21), np.linspace(0, 0.1, 16)
X, Y = np.meshgrid(x, y, indexing="ij")
T = 300 + 1e5 / 10 * X * (0.2 - X) / 2  # k = 10, q = 1e5
PLATE = {"x": x, "y": y, "T": T}
HEAT = {"physics": "heat", "parameters": {"k": 10, "q": 1e5}}
CHANNEL = {"x": x, "y": y, "u": Y * (0.1 - Y), "v": 0 * X, "p": -2e-3 * X}  # nu = 1e-3


def check(arrays, **keys):
    report = check_result(arrays, **keys)
    assert not report.errors, report.errors
    return report


def holds(arrays, **keys):
    report = check(arrays, **keys)
    return not fired(report) and the_check(report, "PC301").value < 1e-6


@pytest.mark.parametrize(
    "parameters",
    [
        {"k": "0.1 W/(cm K)", "q": "100 kW/m3"},
        {"k": "conductivity", "q": "1e4*k"},
        {"k": "2*half", "half": 5, "q": "1e5 + 0*x"},
        {"alpha": 1e-5, "rho-cp": 1e6, "q": 1e5},
        {"alpha": 1e-5, "rho": 1000, "cp": 1000, "q": 1e5},
    ],
)
def test_the_ways_to_give_parameters(parameters):
    assert holds(PLATE | {"conductivity": 10 + 0 * T}, physics="heat", parameters=parameters)


def test_a_typed_equation_measures_the_same_as_the_built_in_one():
    wrong = {"parameters": {"k": 15, "q": 1e5}}
    built_in = the_check(check(PLATE, physics="heat", **wrong), "PC301")
    typed = the_check(check(PLATE, equation="div(k*grad(T)) + q = 0", **wrong), "PC301")
    assert typed.value == pytest.approx(built_in.value)
    assert "fits k = 10, not 15, or q = 1.5e+05, not 1e+05" in typed.message
    assert "dx(k*dx(T)) is out of balance" in typed.message and typed.figure.points


def test_other_units_change_nothing():
    arrays = {"x": 1000 * x, "y": 100 * y, "theta": (T - 273.15) * 1.8 + 32}
    bc = {"x=200": {"theta": "300 K"}, "x=min": {"T": {"gradient": "-1000 K/m"}}}
    assert holds(arrays, **HEAT, roles={"T": "theta"}, units={"x": "mm", "y": "cm", "theta": "degF"}, bc=bc)
    assert not holds(arrays, **HEAT, roles={"T": "theta"})


@pytest.mark.parametrize(
    ("arrays", "keys"),
    [
        (CHANNEL, {"parameters": {"nu": 1e-3}}),
        (CHANNEL | {"p": -2 * X}, {"parameters": {"mu": "1 Pa s", "rho": 1000}}),
        (CHANNEL | {"p": 0 * X}, {"parameters": {"nu": 1e-3, "body-force": [2e-3, 0, 0]}}),
        (CHANNEL | {"eddy": 1e-3 + 0 * X}, {"parameters": {"nu": "eddy"}}),
        (CHANNEL | {"a": CHANNEL["u"], "u": X}, {"parameters": {"nu": 1e-3}, "roles": {"U": ["a", "v"]}}),
        (
            {
                "x": x,
                "y": y,
                "Velocity": np.stack([CHANNEL["u"], 0 * X, 0 * X], -1),
                "Pressure": CHANNEL["p"],
            },
            {
                "parameters": {"nu": 1e-3},
                "bc": {"y=min": {"U": [0, 0]}, "y=max": {"Velocity": {"slip": True}}},
            },
        ),
    ],
)
def test_the_ways_to_give_a_flow(arrays, keys):
    assert holds(arrays, physics="incompressible-flow", **keys)


@pytest.mark.parametrize(("plane_stress", "modulus"), [(True, 1 / (1 - 0.3**2)), (False, 0.7 / 1.3 / 0.4)])
def test_plane_stress_and_plane_strain(plane_stress, modulus):
    arrays = {"x": x, "y": y, "ux": -(X**2) / 2 / modulus, "uy": 0 * X}
    keys = {"physics": "elasticity", "parameters": {"E": 1, "nu": 0.3, "body-force": [1, 0]}}
    assert holds(arrays, **keys, plane_stress=plane_stress)
    assert fired(check(arrays, **keys, plane_stress=not plane_stress)) == {"PC104", "PC301", "PC305"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"physics": "heat"}, "the heat equation needs k: add parameters = { k = ... }"),
        (
            {"physics": "darcy", "parameters": {"a": 1}},
            'needs the field u: name it with roles = { u = "..." }',
        ),
        (HEAT | {"roles": {"T": "Temp"}}, "there is no field 'Temp'"),
        ({"physics": "heat", "parameters": {"k": "cond"}}, "in the parameter k: 'cond' is no field"),
        ({"physics": "heat", "parameters": {"k": "2*j", "j": "k"}}, "cannot be its own value"),
        (
            {"physics": "elasticity", "roles": {"D": ["T", "T"]}, "parameters": {"E": 1, "nu": 0.5}},
            "infinite",
        ),
        ({"physics": "heat", "parameters": {"k": 1, "q": [1, 2]}}, "q must be a scalar"),
        ({"physics": "conservation"}, "add conserved"),
        ({"equation": "lap(T) = qq + q", "parameters": {"q": 1}}, "did you mean 'q'?"),
        ({"equation": "x = 1"}, "checks nothing"),
        ({"bc": {"inlet": {"T": 1}}}, "a grid has no patch 'inlet'"),
        ({"bc": {"z=min": {"T": 1}}}, "there is no axis z"),
        ({"bc": {"x=3": {"T": 1}}}, "x runs from 0 to 0.2"),
        ({"bc": {"x=left": {"T": 1}}}, "min, max or a number"),
        ({"bc": {"x=min": {"T": [1, 2]}}}, "T is a scalar"),
        ({"bc": {"x=min": {"T": "3 m"}}, "units": {"T": "K"}}, "calls for a unit like K"),
        ({"bc": {"x=min": {"T": {"periodic": "y=max"}}}}, "not the face opposite"),
    ],
)
def test_what_is_missing_is_named(keys, message):
    assert message in the_check(check(PLATE, **keys), "PC003").message


def test_a_missing_viscosity_stops_only_the_residual():
    report = check(CHANNEL, physics="incompressible-flow")
    assert (
        fired(report) == {"PC003"} and the_check(report, "PC101").passed and the_check(report, "PC102").passed
    )


def test_velocities_alone_leave_only_the_momentum_unjudged():
    report = check({name: CHANNEL[name] for name in "xyuv"}, physics="incompressible-flow")
    assert fired(report) == {"PC004"} and the_check(report, "PC102").passed
    assert "needs the pressure" in the_check(report, "PC301").message


def test_a_stored_heat_flux_is_no_source():
    arrays = {"x": x, "y": y, "T": 300 + X, "q": np.stack([0 * X - 10, 0 * X], -1)}
    assert holds(arrays, physics="heat", parameters={"k": 10})


@pytest.mark.parametrize(("unit", "passed"), [("W/(m K)", True), ("W/(m2 K)", False)])
@pytest.mark.parametrize("law", [{"physics": "heat"}, {"equation": "-k*lap(T) = q"}])
def test_dimensions(law, unit, passed):
    report = check(PLATE, **law, parameters={"k": f"10 {unit}", "q": "1e5 W/m3"}, units={"T": "K"})
    assert the_check(report, "PC504", "k").passed == passed
    assert the_check(report, "PC301").status == ("pass" if passed else "not_run")


def test_arrays_without_coordinates_are_not_judged():
    report = check({"T": T}, **HEAT, bc={"x=min": {"T": 300}})
    assert "declare domain" in the_check(report, "PC301").message
    assert the_check(report, "PC201").passed and fired(report) == {"PC004"}


def test_a_field_that_is_not_finite_is_blamed_on_nothing_else():
    report = check(
        PLATE | {"T": np.where((x[3] == X) & (y[4] == Y), np.inf, T)}, **HEAT, bc={"x=min": {"T": 300}}
    )
    assert fired(report) == {"PC004", "PC403"}
    assert {the_check(report, rule).status for rule in ("PC103", "PC201", "PC301", "PC404")} == {"not_run"}


@pytest.mark.parametrize(("source", "status"), [(1e4, "pass"), (2e4, "fail")])
def test_a_typed_equation_is_balanced(source, status):
    assert the_check(trust_card(PLATE, equation=f"-lap(T) = {source}"), "PC103").status == status
    assert the_check(check(PLATE, equation=f"-lap(T) = {source}"), "PC103").status == status
