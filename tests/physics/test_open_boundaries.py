"""What nothing declares is not vouched for (PC206)."""

import numpy as np
import pytest

from pinneapple_check import check_model
from tests.physics.test_solvers import check
from tests.support import checks_of, fired, the_check

X = np.linspace(0, 1, 21)
ENDS = {"x=min": {"u": 0}, "x=max": {"u": 1}}


@pytest.mark.parametrize("leak", [0, 0.05])
def test_a_flux_through_an_undeclared_face_withholds_approved(leak):
    u = X[:, None] + leak * np.outer(np.sin(np.pi * X), np.cosh(np.pi * X))
    arrays, keys = {"x": X, "y": X, "u": u}, {"axes": ["x", "y"], "equation": "lap(u) = 0"}
    report = check(arrays, **keys, bc=ENDS)
    assert report.passed and report.decision == ("REVIEW" if leak else "APPROVED")
    if leak:
        assert "gradient of u is 1.8 at x = 0.5, y = 1" in the_check(report, "PC206").message
    whole = ENDS | {"y=max": {"u": {"gradient": f"{leak}*pi*sin(pi*x)*sinh(pi)"}}}
    assert check(arrays, **keys, bc=whole).decision == "APPROVED"


@pytest.mark.parametrize("propped", [False, True])
def test_a_support_that_nothing_declares_withholds_approved(propped):
    """A column under its own weight, which may also be held at its top."""
    sag = np.broadcast_to(X * (X - (1 if propped else 2)) / 200, (21, 21))
    arrays = {"x": X, "y": X, "D": np.dstack([0 * sag, sag])}
    keys = {
        "axes": ["x", "y"],
        "physics": "elasticity",
        "parameters": {"E": 100, "nu": 0, "body-force": [0, -1]},
    }
    report = check(arrays, **keys, bc={"y=min": {"D": [0, 0]}})
    assert report.passed and report.decision == ("REVIEW" if propped else "APPROVED")
    assert ["holds or loads" in each.message for each in checks_of(report, "PC206")] == [True] * propped


@pytest.mark.parametrize(("inflow", "decision"), [(0, "APPROVED"), (0.04, "REVIEW")])
def test_stored_values_on_a_face_that_looks_free_do_not_hide_an_error(inflow, decision):
    """A weak flux enters through the insulated face of a strip, and moves the field by 2 %."""
    y = X / 4
    mode = np.outer(np.sin(np.pi * X), np.cosh(np.pi * (y - y[-1]))) / (np.pi * np.sinh(np.pi * y[-1]))
    keys = {"axes": ["x", "y"], "equation": "lap(u) = 0", "bc": ENDS | {"y=min": {"u": {"gradient": 0}}}}
    report = check({"x": X, "y": y, "u": X[:, None] + inflow * mode}, **keys)
    assert report.decision == decision
    assert ["looks free" in each.message for each in checks_of(report, "PC206")] == [True] * bool(inflow)


@pytest.mark.parametrize(("hole", "decision"), [(0, "APPROVED"), (0.2, "REVIEW")])
def test_a_cloud_does_not_show_what_crosses_the_wall_of_a_hole(hole, decision):
    x, y = (each.ravel() for each in np.meshgrid(X, X))
    shifts = np.random.default_rng(0).uniform(-0.01, 0.01, (2, x.size)) * (x * y * (1 - x) * (1 - y) > 0)
    x, y = (np.array([x, y]) + shifts)[:, np.hypot(x - 0.5, y - 0.5) >= hole]
    report = check({"x": x, "y": y, "u": x}, equation="lap(u) = 0", bc=ENDS)
    assert report.passed and report.decision == decision
    assert ["store the mesh" in each.message for each in checks_of(report, "PC206")] == [True] * bool(hole)


SLOPES = {"x=min": {"u": {"gradient": 0}}, "x=max": {"u": {"gradient": 2}}}


@pytest.mark.parametrize(
    ("keys", "floats"),
    [
        ({}, True),
        ({"integrals": [{"of": "u", "equals": "1/3"}]}, False),
        ({"bc": SLOPES | {"x=max": {"u": {"gradient": "3 - u"}}}}, False),
        ({"equation": "lap(u) = 2 + u - x**2"}, False),
    ],
)
def test_gradients_alone_do_not_fix_the_level(keys, floats):
    keys = {"equation": "lap(u) = 2", "bc": SLOPES} | keys
    model = check_model(lambda x: {"u": x**2}, domain={"x": (0, 1)}, **keys)
    result = check({"x": (x := np.linspace(0, 1, 101)), "u": x**2}, **keys)
    assert fired(model) == ({"PC206"} if floats else set()) and not fired(result)
    assert model.decision == result.decision == ("REVIEW" if floats else "APPROVED")


def test_periodic_faces_are_declared_though_a_solve_keeps_their_stored_values():
    x, t = (np.arange(40) + 0.5) / 40, np.linspace(0, 0.01, 11)
    u = np.exp(-4 * np.pi**2 * t)[:, None] * np.sin(2 * np.pi * x)
    keys = {"equation": "dt(u) = lap(u)", "bc": {"x=min": {"u": {"periodic": "x=max"}}}, "centering": "cell"}
    assert check({"x": x, "t": t, "u": u}, **keys).decision == "APPROVED"
