import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.fields import result as stored
from pinneapple_check.fields.limits import physical_limit
from pinneapple_check.records import Status
from tests.support import checks_of, fired, the_check

X, Y, T = np.linspace(0, 1, 6), np.linspace(0, 2, 5), np.arange(4.0)


def series(**fields):
    return {"t": T, "x": X, "y": Y, **fields}


def changing():
    return 300 + T[:, None, None] ** 2 + X[:, None] + 0 * Y


@pytest.fixture(autouse=True)
def small_slabs(monkeypatch):
    monkeypatch.setattr(stored, "SLAB_VALUES", 12)


def test_bounds_name_the_worst_place_and_time():
    values = changing()
    assert the_check(check_result(series(T=values), bounds={"T": [300, 310]}), "PC401").passed
    values[1, 4, 3], values[2, 0, 0] = 350, 320
    check = the_check(check_result(series(T=values), bounds={"T": [300, 310]}), "PC401")
    assert (check.value, check.message) == (40, "T is 350 at x = 0.8, y = 1.5, t = 1, outside [300, 310]")


def test_round_off_does_not_break_a_bound():
    values = np.array([0.1, 0.05, -1e-18], "f4")
    assert float(values[0]) > 0.1
    assert not fired(check_result({"c": values}, bounds={"c": [0, 0.1]}))
    assert fired(check_result({"c": values * 1.00001}, bounds={"c": [0, 0.1]})) == {"PC401"}


def test_a_finding_in_a_table_points_at_its_row(project):
    project.write("a.csv", "t,V\n2,5\n0,1\n\n1,nan\n")
    report = project.check('[[result]]\npath = "a.csv"\nbounds = { v = [0, 3], W = [0, 1] }')
    assert [str(the_check(report, rule).location) for rule in ("PC401", "PC403", "PC003")] == [
        "a.csv:2",
        "a.csv:5",
        "pinneapple.toml:3",
    ]


@pytest.mark.parametrize(
    ("name", "unit", "beside", "low"),
    [
        ("T", "K", "", 0), ("Temperature", "degC", "", -273.15), ("T", None, "", None),
        ("delta_temperature", "K", "", None), ("T", "s", "", None), ("rho", "g/cm3", "", 0),
        ("rho", None, "lag", None), ("rho", None, "u p", None), ("rho", None, "u p E", 0),
        ("k", None, "omega E", None), ("k", None, "U epsilon", 0), ("k", "m2/s2", "", 0),
        ("omega", "1/s", "U psi", None), ("omega", "1/s", "U k", 0), ("epsilon", None, "sigma", None),
        ("nut", "m2/s", "", 0), ("alpha", None, "Cl", None), ("alpha.water", "1", "", 0),
        ("alphat", "kg/m/s", "", None), ("Y", None, "X", None), ("porosity", "%", "", 0),
    ],
)  # fmt: skip
def test_a_name_needs_a_unit_or_company(name, unit, beside, low):
    limit = physical_limit(name, unit, beside.split())
    assert (limit and limit.low) == (low and pytest.approx(low))


@pytest.mark.parametrize(
    ("name", "unit", "possible", "impossible"),
    [("T", "K", 1e-3, 0), ("T", "degC", -200, -274), ("k", "m2/s2", 0, -1e-6),
     ("alpha.water", "1", -5e-4, 1.01), ("mass_fraction", "1", 1 + 1e-7, 1.0005),
     ("porosity", "%", 40, 101)],
)  # fmt: skip
def test_impossible_values(name, unit, possible, impossible):
    for value, status in ((possible, Status.PASS), (impossible, Status.FAIL)):
        assert (
            the_check(check_result({name: np.array([0.5, value])}, units={name: unit}), "PC402").status
            is status
        )


def test_nan_in_several_fields_is_one_finding_that_rejects():
    values = changing()
    values[2:, 1, 1] = np.nan
    report = check_result(
        series(T=values, p=values, q=changing()), bounds={"T": [0, 400]}, constraints=["p > 0"]
    )
    assert [check.message for check in report.findings] == [
        "T is not finite in 1 of 30 values: NaN at x = 0.2, y = 0.5, t = 2"
    ]
    assert report.decision == "REJECT"


@pytest.mark.parametrize(
    ("where", "value", "sound"),
    [
        (np.s_[:, :2], np.nan, True),
        (np.s_[:, 0, 0], np.inf, False),
        (np.s_[:], np.nan, False),
        (np.s_[2:, 0], np.nan, False),
        (np.s_[:, 1:-1, 1:-1], np.nan, False),
    ],
)
def test_nan_is_a_mask_only_where_it_is_declared_and_could_be_one(where, value, sound):
    values = changing()
    values[where] = value
    assert not the_check(check_result(series(T=values)), "PC403").passed
    assert the_check(check_result(series(T=values), mask="nan"), "PC403").passed == sound


@pytest.mark.parametrize(
    "text", ["t,T\n0,1\n1,\n2,3", "t,T\n0,1\n1,********\n2,3", 'T\n1\n""\n3', "name,value\nCd,\nCl,1"]
)
def test_an_empty_cell_or_an_overflow_is_not_finite(project, text):
    project.write("a.csv", text)
    assert fired(project.check('[[result]]\npath = "a.csv"')) == {"PC403"}
    assert bool(fired(project.check('[[result]]\npath = "a.csv"\nmask = "nan"'))) == ("*" in text)


def test_a_breach_of_bounds_has_a_size_on_each_side():
    report = check_result({"x": np.arange(4.0), "u": np.array([-2.0, 0, 1, 6])}, bounds={"u": (0, 1)})
    assert the_check(report, "PC401").extent == {"below": 2, "above": 5, "share": 0.5}


@pytest.mark.parametrize(("peak", "status"), [(2e9, "warn"), (1e18, "fail")])
def test_far_past_a_plausible_magnitude_is_an_error(peak, status):
    report = check_result({"x": np.arange(2.0), "T": np.array([300, peak])}, units={"T": "K"})
    assert the_check(report, "PC503").status == status


def test_fill_values_are_no_fault_unless_a_whole_frame_is_filled():
    values = np.ma.masked_array(changing(), np.zeros((4, 6, 5), bool))
    values.mask[1, :2] = True
    assert the_check(check_result(series(T=values)), "PC403").passed
    values.mask[3] = True
    assert the_check(check_result(series(T=values)), "PC403").evidence["worst"] == {"t": 3}


@pytest.mark.parametrize(
    ("constraint", "count"),
    [("mag(U) < limit", 0), ("mag(U) < 1", 20), ("U[0] <= x", 0), ("T - t**2 < 300.9", 20),
     ("max(T) - min(T) < 1.1", 0), ("mean(T) < 305", 1), ("T > 300 and y < 2", 28)],
)  # fmt: skip
def test_constraints_see_fields_coordinates_and_parameters(constraint, count):
    velocity = np.stack(np.broadcast_arrays(X[:, None], np.zeros((4, 6, 5))), axis=-1)
    report = check_result(
        series(T=changing(), U=velocity), constraints=[constraint], parameters={"limit": "2*half", "half": 1}
    )
    assert the_check(report, "PC405").evidence.get("count", 0) == count


@pytest.mark.parametrize(
    ("constraint", "excess"), [("T > 0 and T < 5", 3), ("T < 5 or T > 9", 1), ("not T > 8", 0)]
)
def test_a_compound_constraint_is_measured_by_the_part_that_decides(constraint, excess):
    report = check_result({"x": np.arange(3.0), "T": np.array([1.0, 2.0, 8.0])}, constraints=[constraint])
    assert the_check(report, "PC405").value == excess and report.passed == (not excess)


@pytest.mark.parametrize("constraint", ["Q > 0", "T + 1"])
def test_a_constraint_that_cannot_be_tested_is_no_pass(constraint):
    report = check_result(series(T=changing()), constraints=[constraint])
    assert fired(report) == {"PC003"} and not checks_of(report, "PC405")


@pytest.mark.parametrize(("declared", "status"), [("N/m2", "pass"), ("kPa", "fail"), ("m2/s2", "fail")])
def test_units_are_compared_by_meaning(project, declared, status):
    project.write("a.csv", "x,p [Pa]\n0,1\n1,2\n")
    assert (
        the_check(
            project.check(f'[[result]]\npath = "a.csv"\nunits = {{ p = "{declared}" }}'), "PC501"
        ).status
        == status
    )


def test_physics_wants_a_unit_of_the_right_dimension():
    arrays, heat = {"x": X, "T": 300 + X}, {"physics": "heat", "parameters": {"k": 1}}
    assert the_check(check_result(arrays, **heat), "PC502").status is Status.WARN
    assert not check_result(arrays, **heat, units={"T": "K"}).findings
    assert "PC501" in fired(check_result(arrays, **heat, units={"T": "Pa"}))


def test_a_finite_blow_up_is_implausible():
    assert not fired(check_result({"U": 3e4 * X}, units={"U": "m/s"}))
    assert fired(check_result({"U": 3e4 * X}, units={"U": "km/s"})) == {"PC503"}
    assert not fired(check_result(series(n=1e23 * changing())))
    assert fired(check_result(series(n=changing() * 1e5 ** T[:, None, None]))) == {"PC503"}


@pytest.mark.parametrize(
    ("amplitudes", "repeats"),
    [
        ([5, 4, 3, 3, 1, 0.5], [3]),
        ([0, 0, 0, 1, 2, 3], None),
        ([5, 4, 3, 3, 3, 3], None),
        ([1, 2, 3, 3, 2, 1], None),
    ],
    ids=["restart", "rests first", "settles", "turns"],
)
def test_a_frame_repeats_only_while_the_series_changes(amplitudes, repeats):
    report = check_result({"t": np.arange(6.0), "x": Y, "u": np.outer(amplitudes, Y)})
    assert the_check(report, "PC452").evidence.get("frames") == repeats
