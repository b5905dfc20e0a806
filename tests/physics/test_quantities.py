import numpy as np
import pytest
import xarray

from pinneapple_check import check_model, check_result
from pinneapple_check.fields import quantities
from pinneapple_check.fields.limits import physical_limit
from pinneapple_check.fields.quantities import QuantityKind, fields_in_role
from pinneapple_check.records import Status
from pinneapple_check.units import unit
from tests.support import fired, the_check


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("U", "x-velocity, y-velocity"), ("U", "Velocity[i], Velocity[j]"), ("U", "Velocity u, Velocity v"),
        ("U", "Velocity_x, Velocity_y"), ("U", "U_0, U_1"), ("U", "VelocityX, VelocityY"),
        ("U", "SV_U, SV_V"), ("U", "u @ Re=100, v @ Re=100"), ("U", "eastward_wind, northward_wind"),
        ("U", "X Velocity, Y Velocity"), ("U", "u_component_of_wind, v_component_of_wind"), ("U", "vx, vy"),
        ("U", "Ux, Uy"), ("D", "disp_x, disp_y"), ("D", "U1, U2"), ("D", "UX, UY"), ("D", "solid.u, solid.v"),
        ("T", "Static Temperature"), ("T", "NDTEMP"), ("T", "ht.T"), ("p", "static-pressure"),
    ],
)  # fmt: skip
def test_roles_under_the_names_of_vendors(role, names):
    others = ["velocity-magnitude", "Total Temperature", "Total Pressure", "Momentum_x", "Momentum_y"]
    fields = dict.fromkeys([*others, *names.split(", ")[::-1]], 1)
    assert fields_in_role(role, fields, "xy") == names.split(", ")
    assert not fields_in_role(role, dict.fromkeys(others, 1), "xy")


def test_discovery_tells_a_solver_s_names_from_a_firm_s():
    assert all(map(quantities.is_field_name, "u T Ux U_0 rho Cd x-velocity Temperature".split()))
    assert not any(map(quantities.is_field_name, "V1 eta D ui price rain speed fraction energy".split()))


def test_the_runs_of_a_sweep_leave_a_role_open():
    assert not fields_in_role("T", {"T @ q=1": 1, "T @ q=2": 1}, "x")


@pytest.mark.parametrize(
    ("name", "text", "has_sign"),
    [
        ("cp", "J/kg-K", True), ("Cp", None, False), ("Cp", "1", False), ("specific-heat-cp", "j/kg-k", True),
        ("k", "W/m-K", True), ("total_precipitation_6hr", "m", True),
        ("precipitation_minus_evaporation", "m", False), ("Equivalent (von-Mises) Stress", "psi", True),
        ("Normal Stress", "psi", False), ("T @ q0=200", "K", True), ("spf.mu", "Pa*s", True),
        ("TurbulentEnergyKinetic", "m2/s2", True), ("temperature_flux", "K", False),
        ("thermal_diffusivity", "m2/s", True), ("pressure", "Pa", False),
        ("temperature_difference", "K", False), ("Absolute Pressure", "bar", True),
    ],
)  # fmt: skip
def test_signs(name, text, has_sign):
    assert bool(physical_limit(name, text)) == has_sign


def test_every_unit_in_the_table_is_coherent():
    assert {unit(text)[:2] for kind in quantities.BUILT_IN for text in kind.units} == {(1, 0)}


@pytest.mark.parametrize(("least", "rules"), [(-1e-6, set()), (-1e-3, {"PC402"})])
def test_rain_is_known_by_its_standard_name(least, rules):
    attributes = {"units": "m", "standard_name": "lwe_thickness_of_precipitation_amount"}
    assert fired(check_result(xarray.Dataset({"var228": ("x", [least, 0, 0.01], attributes)}))) == rules


@pytest.mark.parametrize(("size", "status"), [(1e21, Status.PASS), (7.7e37, Status.FAIL)])
def test_a_viscosity_past_the_mantle_s(size, status):
    units = {"mu": "Pa s"}
    stored = check_result({"mu": np.array([1.0, size])}, units=units)
    answered = check_model(lambda a: {"mu": size * a}, domain={"a": (0, 1)}, units=units, budget=50)
    assert [the_check(report, "PC503").status for report in (stored, answered)] == [status, status]


def test_another_package_adds_a_quantity(monkeypatch):
    dose = QuantityKind("dose", ["J/kg"], names="absorbed dose", sign="non-negative")
    entry = type("Entry", (), {"load": lambda self: [dose]})()
    monkeypatch.setattr(quantities, "entry_points", lambda group: [entry] * (group == quantities.GROUP))
    quantities.kinds.cache_clear()
    try:
        assert physical_limit("AbsorbedDose", "Gy").why == "dose is not negative"
    finally:
        quantities.kinds.cache_clear()


def test_months_and_members_are_no_components():
    values = np.ones((2, 3, 4, 5))
    by_month = xarray.Dataset({"h": (("month", "level", "lat", "lon"), values)})
    by_member = xarray.Dataset({"h": (("member", "level", "lat", "lon"), values)})
    from pinneapple_check.readers import read_result

    assert (len(read_result(by_month).times), read_result(by_month).frames[0].fields["h"].components) == (
        2,
        1,
    )
    assert list(read_result(by_member).loose) == ["h"]
