"""PC305 gives the true error, on every kind of data, and whole problems can be declared."""

import numpy as np
import pytest

from arena.cases import Case, Plant
from arena.fem import FAMILIES
from arena.meshes import unit_mesh
from pinneapple_check import check_model, check_result
from pinneapple_check.fields.geometry import CellBlock, Cloud, Mesh
from pinneapple_check.numerics.estimate import linear
from pinneapple_check.numerics.grid import backend
from pinneapple_check.report import render
from pinneapple_check.trust import PhysicsValidityMonitor
from tests.numerics.scattered import result
from tests.physics.test_solvers import centres, check
from tests.support import checks_of, fired, the_check

PI = np.pi
POISSON = "-lap(u) = 2*pi**2*sin(pi*x)*sin(pi*y)"
HELD = {"boundary": {"u": 0}}


def hump(x, y):
    return np.sin(PI * x) * np.sin(PI * y)


def on_grid(function, cells=24, centred=False, name="u"):
    line = centres(cells) if centred else np.linspace(0, 1, cells + 1)
    return {"x": line, "y": line, name: function(line[:, None], line)}


def stored(kind, function, cells=16):
    if kind in ("nodes", "cells"):
        return on_grid(function, cells, kind == "cells")
    mesh = unit_mesh("triangle" if kind == "cloud" else kind, cells // (1 + kind[-1].isdigit()))
    return result(Cloud(mesh.axes, mesh.points) if kind == "cloud" else mesh, u=function(*mesh.points.T))


def error(data, **keys):
    axes = {"axes": [name for name in data if name in "txyz"]} if isinstance(data, dict) else {}
    return the_check(check(data, **axes, **keys), "PC305")


@pytest.mark.parametrize("kind", ["nodes", "cells", "triangle", "quad", "triangle6", "quad8", "cloud"])
@pytest.mark.parametrize(
    "equation",
    [
        POISSON,
        "lap(u) - 3*dx(u) = -pi*(2*pi*sin(pi*x) + 3*cos(pi*x))*sin(pi*y)",
        "-lap(u) + 5*u**3 = 2*pi**2*sin(pi*x)*sin(pi*y) + 5*(sin(pi*x)*sin(pi*y))**3",
    ],
    ids=["symmetric", "convective", "nonlinear"],
)
def test_the_measure_is_the_true_error(kind, equation):
    assert error(stored(kind, hump), equation=equation, bc=HELD).passed
    found = error(stored(kind, lambda x, y: 1.3 * hump(x, y)), equation=equation, bc=HELD)
    assert found.status == "fail" and found.value == pytest.approx(0.3, rel=0.12)
    assert found.evidence["worst"] == pytest.approx({"x": 0.5, "y": 0.5}, abs=0.1) and found.figure


@pytest.mark.parametrize(("kind", "order"), [("nodes", 2), ("cells", 2), ("triangle", 2), ("triangle6", 3)])
def test_the_solution_converges_at_its_order(kind, order):
    def field(x, y):
        return np.exp(x) * np.cos(2 * y)

    keys = {
        "equation": "div((1 + x)*grad(u)) = (1 - 3*(1 + x))*exp(x)*cos(2*y)",
        "bc": {"x=max": {"u": {"gradient": "exp(1)*cos(2*y)"}}, "rest": {"u": "exp(x)*cos(2*y)"}},
        "discretization": "native",
        "tolerances": {"error": 0.0},
    }
    coarse, fine = (error(stored(kind, field, cells), **keys).value for cells in (12, 24))
    assert np.log2(coarse / fine) > order - 0.35


def test_the_message_is_in_the_users_terms_and_other_findings_stand_under_it():
    x = np.linspace(0, 0.1, 41)
    keys = {"physics": "heat", "units": {"T": "K", "x": "m"}, "parameters": {"k": 45, "q": 2e6}}
    report = check({"x": x, "T": 300 + 2e6 / 30 * x * (0.1 - x) / 2}, **keys, bc={"boundary": {"T": 300}})
    message = "T is up to 27.8 K (50 % of its range) from the solution, at x = 0.05; k = 30, or q = 3e+06"
    assert the_check(report, "PC305").message == message + " would explain it"
    lines = render(report, "text").splitlines()
    assert lines[0].startswith("PC305") and sum("| also PC" in line for line in lines) == 2


def test_a_pass_gives_the_discretisation_error():
    found = error(stored("triangle", hump), equation=POISSON, bc=HELD)
    between_nodes = (2 * PI / 16) ** 2 / 8  # along a diagonal
    assert found.passed and found.evidence["discretisation_error"] == pytest.approx(
        between_nodes / 2, rel=0.2
    )


def test_multigrid_and_boxes_agree_with_a_direct_solve(monkeypatch):
    arrays = on_grid(lambda x, y: hump(x, y) + 1.6 * x * (1 - x) * y * (1 - y), 300)
    assert error(on_grid(hump, 300), equation=POISSON, bc=HELD).passed
    assert error(arrays, equation=POISSON, discretization="native").value == pytest.approx(0.1, rel=0.01)
    monkeypatch.setattr(backend, "MOST_SOLVED", 1000)
    monkeypatch.setitem(linear._DIRECT, 2, 10**6)
    assert error(arrays, equation=POISSON).value == pytest.approx(0.1, rel=0.05)


def test_a_free_face_shows_what_held_values_hide():
    mesh = unit_mesh("quad", 12)
    x = mesh.points[:, 0]
    keys = {"equation": "-lap(u) = 1", "select": ["PC305"]}
    leaking = result(mesh, u=x * (1.2 - x / 2))
    assert error(leaking, bc={"x=min": {"u": 0}}, **keys).passed
    assert error(leaking, bc={"x=min": {"u": 0}, "rest": "free"}, **keys).value == pytest.approx(0.4)


def test_a_problem_that_fixes_no_level():
    def wave(x, y):
        return np.cos(PI * x) + 0 * y

    keys = {"equation": "-lap(u) = pi**2*cos(pi*x)", "bc": {"boundary": "free"}}
    assert error(stored("triangle", lambda x, y: 7 + wave(x, y)), **keys).passed
    assert error(stored("triangle", lambda x, y: 1.4 * wave(x, y)), **keys).value == pytest.approx(
        0.2, rel=0.05
    )


@pytest.mark.parametrize(("rate", "status"), [(1, "pass"), (1.1, "fail")])
def test_a_series_gathers_its_error_in_time(rate, status):
    x, t = np.linspace(0, 1, 41), np.linspace(0, 0.1, 41)
    arrays = {"t": t, "x": x, "u": np.exp(-rate * PI**2 * t[:, None]) * np.sin(PI * x)}
    found = error(arrays, equation="dt(u) = lap(u)", bc=HELD)
    assert found.status == status
    assert found.value == pytest.approx(np.exp(-0.1 * PI**2) - np.exp(-0.1 * rate * PI**2), abs=0.005)


@pytest.mark.parametrize("kind", ["quad9", "grid"])
@pytest.mark.parametrize(("nu", "status"), [(1 / 40, "pass"), (1 / 10, "fail")])
def test_kovasznays_flow(kind, nu, status):
    rate, line = 20 - np.hypot(20, 2 * PI), np.linspace(0, 1, 21)
    mesh = unit_mesh("quad9", 10)
    x, y = mesh.points.T if kind == "quad9" else (line[:, None], line)
    decay = np.exp(rate * x)
    fields = {"u": 1 - decay * np.cos(2 * PI * y), "v": rate / 2 / PI * decay * np.sin(2 * PI * y)}
    fields["p"] = (1 - decay**2) / 2 + 0 * y
    data = result(mesh, **fields) if kind == "quad9" else {"x": line, "y": line, **fields}
    assert error(data, physics="incompressible-flow", parameters={"nu": nu}).status == status


def test_a_solid_that_was_stopped_early():
    case = Case.drawn(next(each for each in FAMILIES if each.name == "fem-elasticity"), 0)
    case = case._replace(traits={**case.traits, "element": "quad", "aspect": 4, "layout": "whole"})
    assert case.solve().check().decision == "APPROVED"
    assert "PC305" in fired(case.solve(Plant("unconverged", 0.3)).check())


@pytest.mark.parametrize(("size", "status"), [(0, "pass"), (0.3, "fail")])
@pytest.mark.parametrize("where", [{}, {"where": "hypot(x - 0.5, y - 0.5) < 0.45"}])
def test_a_smooth_error_of_a_model(size, status, where):
    def model(x, y):
        bubble = np.maximum(1 - ((x - 0.5) ** 2 + (y - 0.5) ** 2) / 0.45**2, 0) if where else hump(x, y)
        return {"u": hump(x, y) + size * bubble}

    bc = {"boundary": {"u": "sin(pi*x)*sin(pi*y)"}}
    report = check_model(
        model, domain={"x": (0, 1), "y": (0, 1)}, equation=POISSON, bc=bc, n_points=128, **where
    )
    assert the_check(report, "PC305").status == status and the_check(report, "PC201").passed


def test_the_edge_of_where_is_boundary():
    keys = {"domain": {"x": (-1, 1), "y": (-1, 1)}, "where": "hypot(x, y) > 0.3", "n_points": 256}
    bc = {"hypot(x, y) = 0.3": {"u": 0.3}}
    for offset, status in ((0, "pass"), (0.1, "fail")):
        report = check_model(lambda x, y, c=offset: {"u": np.hypot(x, y) + c}, bc=bc, **keys)
        assert the_check(report, "PC201").status == status


def test_a_smooth_network_misses_the_joint_of_two_materials():
    keys = {"domain": {"x": (0, 1)}, "physics": "heat", "parameters": {"k": "where(x < 0.5, 1, 10)"}}
    report = check_model(lambda x: {"T": x}, n_points=128, **keys)
    assert fired(report) == {"PC103", "PC206", "PC302", "PC305"}
    assert the_check(report, "PC305").value == pytest.approx(10 / 11 - 0.5, rel=0.02)


@pytest.mark.parametrize("kind", ["nodes", "triangle", "cloud"])
def test_faces_by_a_condition_and_the_rest(kind):
    data = stored(kind, lambda x, y: 1.0 * (x < 1e-9) * (y > 0.5))
    bc = {"x = 0 and y > 0.55": {"u": 1}, "x = min and y < 0.5": {"u": 0}}
    assert not fired(check(data, bc=bc))
    assert fired(check(data, bc={"x = 0 and y > 0.3": {"u": 1}})) == {"PC201"}
    assert fired(check(data, bc={"boundary": {"u": 0}})) == {"PC201"}
    assert not fired(check(data, bc={"x=0": {"u": {"value": 0.5, "tol": 0.6}}, "rest": {"u": 0}}))


def test_a_raised_residual_raises_the_limit_on_the_error():
    data = on_grid(lambda x, y: 1.1 * hump(x, y))
    assert error(data, equation=POISSON, tolerances={"residual": 0.2}).passed
    assert not error(data, equation=POISSON, tolerances={"residual": 0.2, "error": 0.05}).passed


@pytest.mark.parametrize(("tolerances", "runs"), [({}, False), ({"error": 0.01}, True)])
def test_the_monitor_solves_only_when_asked(tolerances, runs):
    monitor = PhysicsValidityMonitor(equation=POISSON, axes=["x", "y"], tolerances=tolerances)
    assert ("PC305" in {each.rule for each in monitor.observe(on_grid(hump)).report.checks}) == runs


def test_an_equation_with_no_estimate_is_left_to_the_residual():
    x, t = np.linspace(0, 1, 41), np.linspace(0, 0.1, 11)
    report = check({"t": t, "x": x, "u": np.sin(x - t[:, None])}, equation="dt(u) + dx(u) = 0")
    assert report.decision == "APPROVED" and not checks_of(report, "PC305")


@pytest.mark.parametrize("written", ["quadratic", "subdivided"])
def test_a_linear_solution_on_finer_cells_is_judged_on_its_own(written):
    line = np.linspace(0, 1, 5)
    ends = np.column_stack([line[:-1], line[1:]])
    points = np.column_stack([ends, ends.mean(axis=1)]).reshape(-1, 1)
    nodes = np.arange(12).reshape(4, 3)
    block = (
        CellBlock("line3", nodes)
        if written == "quadratic"
        else CellBlock("line", nodes[:, [0, 2, 2, 1]].reshape(-1, 2))
    )
    data = result(Mesh(("x",), points, [block]), u=np.interp(points[:, 0], line, line * (1 - line)))
    assert check(data, equation="-lap(u) = 2", bc=HELD).decision == "APPROVED"
    assert "PC305" in fired(check(data, equation="-lap(u) = 2.1"))


def test_a_total_that_is_constant_to_round_off():
    t = np.linspace(0, 3600, 30)
    total = 0.26 + np.spacing(0.26) * np.random.default_rng(0).integers(-2, 3, 30)
    assert check({"t": t, "n": total}, equation="dt(n) = 0").decision == "APPROVED"
    assert "PC301" in fired(check({"t": t, "n": total * (1 + t * 1e-6)}, equation="dt(n) = 0"))


def test_a_fault_on_a_face_does_not_raise_its_own_uncertainty():
    def raised(x, y):
        return np.cos(y) * (2 + x) * (1 + 0.15 * (y < 1e-9))

    for kind in ("nodes", "triangle"):
        assert fired(check(stored(kind, raised, 24), bc={"y=0": {"u": {"gradient": 0}}})) == {"PC204"}


def test_a_singular_corner_excuses_no_error_throughout():
    def fan(x, y):
        return 2 / PI * np.arctan2(y + 0 * x, x)

    assert error(on_grid(fan, 32), equation="lap(u) = 0").passed
    spoilt = on_grid(lambda x, y: fan(x, y) + 0.05 * hump(x, y), 32)
    assert error(spoilt, equation="lap(u) = 0").status == "fail"


@pytest.mark.parametrize(("slope", "status"), [(200 / 3, "pass"), (64, "fail")])
def test_a_robin_condition(slope, status):
    x, bc = np.linspace(0, 1, 21), {"x=min": {"T": 400}, "x=max": {"T": {"gradient": "-2*(T - 300)"}}}
    found = error({"x": x, "T": 400 - slope * x}, equation="lap(T) = 0", bc=bc)
    assert found.status == status and found.value == pytest.approx(1 - slope * 3 / 200, abs=1e-6)


def test_a_pass_says_what_it_held_and_a_mask_has_no_known_edge():
    assert "its own boundary values" in error(on_grid(hump), equation=POISSON).message
    assert "its own boundary values" not in error(on_grid(hump), equation=POISSON, bc=HELD).message
    holed = on_grid(lambda x, y: np.ma.masked_where(np.hypot(x - 0.5, y - 0.5) < 0.2, hump(x, y)))
    assert the_check(check(holed, bc=HELD), "PC201").status == "not_run"


def test_a_negative_conductivity_explains_nothing():
    x = np.linspace(0, 1, 41)
    report = check_result({"x": x, "T": 300 + x * (1 - x)}, physics="heat", parameters={"k": 1, "q": -6})
    message = the_check(report, "PC305").message
    assert "q = 2" in message
    assert "k = -" not in message
