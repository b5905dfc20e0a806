"""A model's whole problem: curved edges, loads, initial velocities, waves, and what is left undeclared."""

import numpy as np
import pytest
from numpy import cos, exp, hypot, log, pi, sin
from scipy.special import j0

from pinneapple_check import check_model, check_result
from tests.support import checks_of, fired, the_check

RULES = ["PC0", "PC1", "PC2", "PC302", "PC305", "PC404", "PC701"]
LINE, SQUARE = {"x": (0, 1), "t": (0, 1)}, {"x": (-1, 1), "y": (-1, 1)}
RING = {"domain": SQUARE, "where": "0.09 <= x**2 + y**2 and x**2 + y**2 <= 1"}
INNER, OUTER = "hypot(x, y) = 0.3", "hypot(x, y) = 1"
ENDS = {"x=min": {"u": 0}, "x=max": {"u": 0}}
PERIODIC = {"x=min": {"u": {"periodic": "x=max"}}}


def check(model, **keys):
    report = check_model(model, **{"n_points": 256, "budget": 200, "select": RULES, **keys})
    assert not report.errors, report.errors[0]
    return report


def judged(report):
    assert not [each.message for each in report.checks if each.status == "not_run"]
    return fired(report)


def pipe(x, y):
    return {"T": -3 * log(hypot(x, y))}


@pytest.mark.parametrize(
    ("inner", "rules"),
    [
        ({"gradient": 10}, set()),
        ({"gradient": -10}, {"PC204"}),
        ({"flux": 20}, set()),
        ({"flux": 22}, {"PC204"}),
        ({"h": 5, "ambient": 4 - 3 * log(0.3)}, set()),
        ({"h": 6, "ambient": 4 - 3 * log(0.3)}, {"PC204"}),
    ],
)
def test_the_edge_of_where_has_normals(inner, rules):
    report = check(
        pipe, **RING, physics="heat", parameters={"k": 2}, bc={INNER: {"T": inner}, OUTER: {"T": 0}}
    )
    assert judged(report) - {"PC305"} == rules
    assert the_check(report, "PC103").passed and the_check(report, "PC404").passed


def test_a_ring_has_a_balance_and_a_maximum_principle():
    def hot(x, y):
        return {"T": pipe(x, y)["T"] + 40 * (hypot(x, y) - 0.3) * (1 - hypot(x, y))}

    assert {"PC103", "PC404"} <= fired(check(hot, **RING, physics="heat", parameters={"k": 2}))


def test_a_kink_is_a_source_on_a_ring_too():
    report = check(lambda x, y: {"T": np.abs(x - 0.1)}, **RING, equation="lap(T) = 0", n_points=1024)
    assert {"PC103", "PC305"} <= fired(report)


@pytest.mark.parametrize("normals", [0, 1, -2])
@pytest.mark.parametrize(("slope", "rules"), [(10, set()), (9, {"PC204"})])
def test_a_table_has_its_own_normals_or_those_of_where(project, normals, slope, rules):
    rows = [(0.3 * cos(a), 0.3 * sin(a), normals * cos(a), normals * sin(a)) for a in np.arange(24) * pi / 12]
    lines = [",".join(f"{each:.5f}" for each in row[: 4 if normals else 2]) for row in rows]
    project.write("hole.csv", "\n".join(["x,y,nx,ny" if normals else "x,y", *lines]))
    bc = {"hole.csv": {"T": {"gradient": slope}}, "rest": {"T": 0}}
    assert judged(check(pipe, **RING, equation="lap(T) = 0", bc=bc)) - {"PC305"} == rules


def test_a_hole_may_grow_with_an_input():
    keys = {"domain": {**SQUARE, "a": (0.2, 0.5)}, "where": "hypot(x, y) >= a", "select": ["PC204"]}
    keys["bc"] = {"hypot(x, y) < 0.9": {"u": {"gradient": 0}}}
    assert check(lambda x, y, a: {"u": x * (1 + a**2 / (x**2 + y**2))}, **keys).passed
    assert fired(check(lambda x, y, a: {"u": x * (1 + 0.1 / (x**2 + y**2))}, **keys)) == {"PC204"}


@pytest.mark.parametrize(("pressure", "rules"), [(1, set()), (1.1, {"PC204"})])
@pytest.mark.parametrize("body", ["ring", "cylinder", "sphere"])
def test_a_vessel_under_pressure(body, pressure, rules):
    """Lamé's solutions, with no Poisson's ratio."""

    def radial(r, n):
        return 0.3**n / (1 - 0.3**n) * (r + r ** (1 - n) / (n - 1)) / 100

    inside = {"D": {"pressure": pressure}}
    model, keys = {
        "ring": (
            lambda x, y: {"D": np.c_[x, y] * (radial(hypot(x, y), 2) / hypot(x, y))[:, None]},
            {**RING, "bc": {INNER: inside}},
        ),
        "cylinder": (
            lambda r, z: {"D": np.c_[radial(r, 2), 0 * z]},
            {"domain": {"r": (0.3, 1), "z": (0, 1)}, "axisymmetric": "z", "bc": {"r=min": inside}},
        ),
        "sphere": (
            lambda r: {"D": radial(r, 3)},
            {"domain": {"r": (0.3, 1)}, "spherical": True, "bc": {"r=min": inside}},
        ),
    }[body]
    report = check(model, physics="elasticity", parameters={"E": 100, "nu": 0}, **keys)
    floats = set() if body == "sphere" else {"PC206"}  # nothing holds it in its place
    assert judged(report) - ({"PC305"} if rules else set()) == rules | floats


@pytest.mark.parametrize(("geometry", "rules"), [({"spherical": True}, set()), ({}, {"PC003"})])
def test_a_radius_needs_its_geometry_and_its_centre_no_condition(geometry, rules):
    keys = {"physics": "heat", "parameters": {"k": 1, "q": 6}, "bc": {"r=max": {"T": 0}}}
    assert fired(check(lambda r: {"T": 1 - r**2}, domain={"r": (0, 1)}, **geometry, **keys)) == rules


@pytest.mark.parametrize(("kick", "rules"), [(0, set()), (0.1, {"PC202"})])
def test_an_initial_velocity(kick, rules):
    def string(x, t):
        return {"u": sin(pi * x) * (cos(pi * t) + kick * sin(pi * t))}

    keys = {"equation": "dt(dt(u)) = lap(u)", "ic": {"u": "sin(pi*x)", "dt(u)": 0}, "bc": ENDS}
    assert judged(check(string, domain=LINE, **keys)) == rules
    x = t = np.linspace(0, 1, 41)
    assert fired(check_result({"x": x, "t": t, **string(x, t[:, None])}, ic=keys["ic"])) == rules


WAVES = {
    "string": (lambda x, t: {"u": sin(pi * x) * cos(pi * t)}, "dt(dt(u)) = lap(u)", ENDS),
    "pipe": (lambda x, t: {"u": cos(pi * x) * cos(pi * t)}, "dt(dt(u)) = lap(u)", {"boundary": "free"}),
    "advection": (lambda x, t: {"u": sin(2 * pi * (x - t / 2))}, "dt(u) + dx(u)/2 = 0", PERIODIC),
    "acoustics": (
        lambda x, t: {"u": sin(pi * x) * cos(pi * t), "p": -cos(pi * x) * sin(pi * t)},
        ["dt(u) + dx(p) = 0", "dt(p) + dx(u) = 0"],
        ENDS,
    ),
    "spring": (lambda t: {"u": cos(pi * t)}, "dt(dt(u)) + pi**2*u = 0", {}),
}


@pytest.mark.parametrize("name", WAVES)
@pytest.mark.parametrize("slip", [0, 0.01])
def test_a_small_residual_adds_up_in_a_wave(name, slip):
    wave, equation, bc = WAVES[name]
    domain = {"t": (0, 6)} | ({"x": (0, 1)} if bc else {})
    report = check(
        lambda **at: wave(**at | {"t": at["t"] * (1 + slip)}), domain=domain, equation=equation, bc=bc
    )
    assert all(each.passed for each in checks_of(report, "PC302"))
    at = dict(zip(domain, np.meshgrid(*(np.linspace(*ends, 301) for ends in domain.values())), strict=True))
    exact, found = wave(**at), wave(**at | {"t": at["t"] * (1 + slip)})
    error = max(np.abs(found[each] - exact[each]).max() / 2 for each in exact)
    assert checks_of(report, "PC305")[0].value == pytest.approx(error, rel=0.05, abs=1e-4)
    assert ("PC305" in fired(report)) == bool(slip)


@pytest.mark.parametrize(("edge", "root"), [(0, 2.404826), ({"gradient": 0}, 3.831706)])
@pytest.mark.parametrize(("speed", "rules"), [(1, set()), (1.02, {"PC305"})])
def test_a_drum_that_is_out_of_tune(edge, root, speed, rules):
    def drum(x, y, t):
        return {"u": j0(root * hypot(x, y)) * cos(root * speed * t)}

    keys = {"domain": {**SQUARE, "t": (0, 5)}, "where": "hypot(x, y) <= 1", "bc": {"boundary": {"u": edge}}}
    assert fired(check(drum, equation="dt(dt(u)) = lap(u)", ignore=["PC206"], **keys)) == rules


def test_an_edge_may_move():
    keys = {"where": "x <= 0.5 + t/4", "equation": "dt(u) = lap(u)", "ic": {"u": "x**2"}}
    bc = {"boundary": {"u": {"gradient": "2*x"}}}
    assert judged(check(lambda x, t: {"u": x**2 + 2 * t}, domain=LINE, bc=bc, **keys)) == set()


def test_a_pipe_needs_no_condition_on_its_axis_and_a_pressure_at_its_outlet():
    keys = {**FLOW, "domain": {"r": (0, 1), "z": (0, 2)}, "axisymmetric": "z"}
    bc = {"r=max": {"U": 0}, "z=min": {"U": [0, "1 - r**2"]}, "z=max": {"p": -8}}
    assert judged(check(lambda r, z: {"U": np.c_[0 * r, 1 - r**2], "p": -4 * z}, bc=bc, **keys)) == set()


def flat(**inputs):
    return {"u": 1 + 0 * inputs["x"], "v": 0 * inputs["x"], "p": 0 * inputs["x"]}


L_SHAPE = {"domain": SQUARE, "where": "x <= 0 or y <= 0", "equation": "lap(u) = 0"}
BOX = {f"{axis}={end}": {"u": 1} for axis in "xy" for end in ("min", "max")}
STARTED = {"domain": LINE, "ic": {"u": 1}}
FLOW = {"domain": SQUARE, "physics": "incompressible-flow", "parameters": {"nu": 1}}


@pytest.mark.parametrize(
    ("keys", "lacking"),
    [
        ({**L_SHAPE, "bc": BOX}, "u on the edge of where"),
        ({**L_SHAPE, "bc": {**BOX, "x = 0 and y > 0": {"u": 1}}}, "u on the edge of where with x from 0"),
        ({**L_SHAPE, "bc": {**BOX, "x=0": {"u": 1}, "y=0": {"u": {"gradient": 0}}}}, None),
        ({**L_SHAPE, "bc": {"boundary": {"u": 1}}}, None),
        ({**L_SHAPE, "reference": {"exact": {"u": 1}}}, None),
        ({**STARTED, "equation": "dt(dt(u)) = lap(u)", "bc": ENDS}, "dt(u) at the start"),
        ({"domain": LINE, "equation": "dt(u) = lap(u)", "bc": PERIODIC}, "u at the start"),
        ({**STARTED, "equation": "dt(u) + u*dx(u) = 0", "bc": {"x=min": {"u": 1}}}, None),
        ({**STARTED, "equation": "dt(u) = u*dx(u)", "bc": {"x=min": {"u": 1}}}, "u on x=max"),
        ({**STARTED, "equation": "dt(u) = x**2*dx(dx(u)) + x*dx(u)", "bc": {"x=max": {"u": 1}}}, None),
        ({**STARTED, "equation": "dt(u) = dx(dx(u)) + dx(u)/x", "bc": {"x=max": {"u": 1}}}, None),
        (
            {**STARTED, "equation": "dt(u) + lap(lap(u)) = 0", "bc": ENDS},
            "a second condition on u on x=min, x=max",
        ),
        ({"domain": {"x": (0, 1)}, "equation": "dx(u) = 0", "bc": {"x=max": {"u": 1}}}, None),
        ({"domain": SQUARE, "equation": "dx(u) = 0", "bc": {"y=max": {"u": 1}}}, "u on x=m"),
        ({"domain": LINE, "equation": WAVES["acoustics"][1], "ic": {"u": 1, "p": 0}, "bc": ENDS}, None),
        ({**FLOW, "bc": {"x=max": {"p": 0}, "x < 1": {"U": [1, 0]}}}, None),
        ({**FLOW, "bc": {"x=max": {"u": 1}, "x < 1": {"U": [1, 0]}}}, "v on x=max"),
    ],
)
def test_what_the_solution_depends_on(keys, lacking):
    found = the_check(report := check(flat, **keys, select=["PC206", "PC302"]), "PC206")
    assert f"depends on {lacking}" in found.message if lacking else found.passed, found.message
    assert report.targets[0].decision == ("REVIEW" if lacking else "APPROVED")


@pytest.mark.parametrize(("factor", "rules"), [(1, set()), (1.2, {"PC201", "PC701"})])
def test_a_closed_form_may_be_a_function(factor, rules):
    def exact(x, y, k):
        return exp(k * x) * sin(k * y)

    keys = {"bc": {"boundary": {"u": exact}}, "reference": {"exact": {"u": exact}}, "parameters": {"k": 2}}
    report = check(lambda x, y: {"u": factor * exact(x, y, 2)}, domain=SQUARE, equation="lap(u) = 0", **keys)
    assert judged(report) - {"PC305"} == rules


def test_a_function_that_fails_is_named():
    report = check(flat, domain=SQUARE, bc={"x=min": {"u": lambda x: x[:, 0]}})
    assert "lambda(x) fails" in the_check(report, "PC003").message


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_autograd_sees_through_round_off(library):
    xp = pytest.importorskip(library)

    def residual(k, hidden=lambda x: 0):
        def model(x, y):
            return {"u": 3e4 + xp.sin(9 * x) * xp.sin(k * y) + hidden(x)}

        return the_check(
            check(model, domain=SQUARE, equation="dx(dx(u)) = dy(dy(u))", select=["PC302"]), "PC302"
        )

    right = residual(9)
    assert right.value < 1e-5 and "autograd" in str(right.evidence)
    assert residual(10).is_finding
    if library == "torch":
        assert not residual(9, lambda x: xp.sin(9 * x).detach()).passed
