"""Correct runs of ordinary schemes stay quiet, and their faulty twins do not."""

import numpy as np
import pytest
from scipy.special import erf

from pinneapple_check import check_result, run
from tests.support import ROOT, fired, the_check

PERIODIC = {"x=min": {"u": {"periodic": "x=max"}}}


def check(arrays, **keys):
    report = check_result(arrays, **keys)
    assert not report.errors, report.errors
    return report


def centres(n):
    return (np.arange(n) + 0.5) / n


def march(u, step, count, every=1):
    frames = [u]
    for _ in range(count):
        frames.append(step(frames[-1]))
    return np.array(frames[::every])


@pytest.mark.parametrize(
    ("theta", "dt", "every"), [(1, 4e-3, 1), (0.5, 4e-4, 5), (0, 4e-4, 1), (0, 4e-4, 10)]
)
def test_a_quench_by_any_time_scheme(theta, dt, every):
    n, unit = 24, np.eye(24)
    second = (np.eye(n, k=1) + np.eye(n, k=-1) - np.diag([3] + [2] * (n - 2) + [1])) * n**2
    step = np.linalg.solve(unit - theta * dt * second, unit + (1 - theta) * dt * second)
    T = 300 + march(np.full(n, 500.0), step.dot, 30 * every, every)
    arrays = {"t": dt * every * np.arange(31), "x": centres(n), "T": T}
    keys = {"physics": "heat", "ic": {"T": 800}, "bc": {"x=max": {"T": {"gradient": 0}}}}
    assert not fired(check(arrays, **keys, parameters={"alpha": 1}))
    assert not the_check(check(arrays, **keys, parameters={"alpha": 3}), "PC301").passed


@pytest.mark.parametrize("mean", [lambda a, b: 2 / (1 / a + 1 / b), lambda a, b: (a + b) / 2])
def test_jumps_in_a_coefficient_by_either_mean(mean):
    n = 40
    a = np.where(np.random.default_rng(0).random(n // 4) < 0.5, 0.3, 12.0).repeat(4)
    faces = np.r_[2 * a[0], mean(a[1:], a[:-1]), 2 * a[-1]] * n**2
    matrix = np.diag(faces[1:] + faces[:-1]) - np.diag(faces[1:-1], 1) - np.diag(faces[1:-1], -1)
    arrays = {"x": centres(n), "u": np.linalg.solve(matrix, np.ones(n)), "a": a}
    keys = {"physics": "darcy", "parameters": {"a": "a", "f": 1}, "bc": {"x=0": {"u": 0}}}
    assert not fired(check(arrays, **keys))
    assert "PC301" in fired(check(arrays | {"a": np.roll(a, 7)}, **keys))


@pytest.mark.parametrize("equation", ["dt(u) + dx(u**2/2) = 0", "dt(u) + u*dx(u) = 0"])
def test_a_shock_by_godunovs_scheme(equation):
    def step(u):
        flux = np.maximum(np.maximum(u, 0) ** 2, np.minimum(np.roll(u, -1), 0) ** 2) / 2
        return u - 0.25 * (flux - np.roll(flux, 1))

    x = centres(200)
    arrays = {"x": x, "t": np.arange(25) * 0.025, "u": march(0.5 + np.sin(2 * np.pi * x), step, 480, 20)}
    keys = {"equation": equation, "conserved": "u", "bc": PERIODIC}
    assert check(arrays, **keys).decision == "APPROVED"
    assert fired(check(arrays | {"t": 1.4 * arrays["t"]}, **keys)) == {"PC301", "PC305"}


def test_a_square_wave_by_upwinding():
    x = centres(50)
    u = march(1.0 * (abs(x - 0.3) < 0.1), lambda u: (u + np.roll(u, 1)) / 2, 30)
    arrays = {"x": x, "t": np.arange(31) / 100, "u": u}
    report = check(arrays, equation="dt(u) + dx(u) = 0", ic={"u": "abs(x - 0.3) < 0.1"}, bc=PERIODIC)
    assert report.decision == "APPROVED" and not fired(report)
    assert fired(check(arrays, ic={"u": "abs(x - 0.4) < 0.1"})) == {"PC202"}


@pytest.mark.parametrize("waves", [1, 8, 16])
def test_windows_do_not_average_short_waves_away(waves):
    x, t = np.linspace(0, 1, 129), np.linspace(0, 1, 11) / (2 * np.pi * waves) ** 2
    arrays = {"x": x, "t": t, "u": np.exp(-np.linspace(0, 1, 11))[:, None] * np.sin(2 * np.pi * waves * x)}
    statuses = [the_check(check(arrays, equation=f"dt(u) = {a}*lap(u)"), "PC301").status for a in (1, 1.4)]
    assert statuses == ["pass", "fail"]


@pytest.mark.parametrize(
    ("frames", "speed", "status"), [(40, 2, "pass"), (40, 2.4, "fail"), (6, 2, "not_run")]
)
def test_the_wave_equation(frames, speed, status):
    x, t = np.linspace(0, 1, 51), np.linspace(0, 2, frames)
    arrays = {"x": x, "t": t, "u": np.sin(np.pi * x) * np.cos(2 * np.pi * t[:, None])}
    found = the_check(check(arrays, equation="dt(dt(u)) = c**2*lap(u)", parameters={"c": speed}), "PC301")
    assert found.status == status
    assert ("store frames more often" in found.message) == (status == "not_run")


@pytest.mark.parametrize(
    ("points", "nu", "status"), [(32, 0.1, "pass"), (32, 0.25, "fail"), (8, 0.1, "not_run")]
)
def test_the_taylor_green_vortex(points, nu, status):
    x, t = np.arange(points) * 2 * np.pi / points, np.linspace(0, 2, 7)
    decay, X, Y = np.meshgrid(np.exp(-0.2 * t), x, x, indexing="ij")
    u, v = np.cos(X) * np.sin(Y) * decay, -np.sin(X) * np.cos(Y) * decay
    arrays = {"t": t, "x": x, "y": x, "u": u, "v": v, "p": -(np.cos(2 * X) + np.cos(2 * Y)) / 4 * decay**2}
    report = check(
        arrays, axes=["t", "x", "y"], physics="incompressible-flow", parameters={"nu": nu}, ignore="PC305"
    )
    assert the_check(report, "PC301").status == status
    assert fired(report) <= {"PC004", "PC301"}


@pytest.mark.parametrize(("alpha", "rules"), [(1, set()), (2, {"PC103", "PC301", "PC305"})])
def test_snapshots_after_a_sudden_start(alpha, rules):
    x, t = np.linspace(0, 1, 41), np.linspace(0, 0.02, 11)
    arrays = {"x": x, "t": t, "T": erf(x / 2 / np.sqrt(t[:, None] + 1e-30))}
    keys = {"ic": {"T": 1}, "bc": {"x=min": {"T": 0}}, "parameters": {"alpha": alpha}}
    assert fired(check(arrays, physics="heat", **keys)) == rules


def test_float32_with_an_offset():
    x, y = np.linspace(0, 1, 161), np.linspace(0, 1, 141)
    arrays = {"x": x, "y": y, "T": (300 + 0.3 * np.outer(np.sin(np.pi * x), np.sin(np.pi * y))).astype("f4")}
    source = "0.6*pi**2*sin(pi*x)*sin(pi*y)"
    assert not fired(check(arrays, physics="heat", parameters={"k": 1, "q": source}))
    assert fired(check(arrays, physics="heat", parameters={"k": 1.5, "q": source})) == {
        "PC103",
        "PC301",
        "PC305",
    }


@pytest.mark.parametrize("slope", [0, 20])
def test_a_linear_or_constant_field_is_not_noise_over_noise(slope):
    x, y = np.linspace(0, 1, 21), np.linspace(0, 1, 15)
    T = 300 + slope * x[:, None] + 1e-8 * np.random.default_rng(0).normal(size=(21, 15))
    assert not fired(check({"x": x, "y": y, "T": T}, physics="heat", parameters={"k": 1}))


@pytest.mark.parametrize(("profile", "rules"), [(np.log, set()), (np.square, {"PC103", "PC301", "PC305"})])
def test_a_masked_hole(profile, rules):
    x, y = np.linspace(-1, 1, 60), np.linspace(-1, 1, 51)
    radius = np.hypot(x[:, None], y)
    arrays = {"x": x, "y": y, "T": np.ma.masked_where(radius < 0.3, profile(radius))}
    assert fired(check(arrays, physics="heat", parameters={"k": 1})) == rules


def test_one_snapshot_of_a_series_is_not_held_to_the_steady_equation():
    x = np.linspace(0, 1, 21)
    report = check({"x": x, "T": np.sin(np.pi * x)}, physics="heat", parameters={"k": 1, "rho-cp": 1})
    assert {the_check(report, rule).status for rule in ("PC103", "PC301", "PC404")} == {"not_run"}


@pytest.mark.parametrize(
    ("source", "sign", "status"), [(0, 1, "fail"), (1, 1, "pass"), (1, -1, "fail"), (-1, -1, "pass")]
)
def test_a_source_allows_an_extreme_on_its_own_side_only(source, sign, status):
    x = np.linspace(0, 1, 21)
    report = check({"x": x, "T": sign * x * (1 - x)}, physics="heat", parameters={"k": 1, "q": source})
    assert the_check(report, "PC404").status == status


@pytest.mark.parametrize(("share", "status"), [(1, "pass"), (0.9, "fail")])
def test_a_tank_with_its_outflow_in_other_units(share, status):
    minutes = np.linspace(0, 3, 100)
    arrays = {"t": minutes, "V": np.exp(-minutes), "out": share * np.exp(-minutes) * 1000 / 60}
    report = check(arrays, flux={"V": "out"}, units={"t": "min", "V": "m3", "out": "l/s"})
    assert the_check(report, "PC105").status == status
    assert bool(the_check(report, "PC105").figure) == (status == "fail")


def test_a_time_series_against_an_ordinary_differential_equation():
    t = np.linspace(0, 5, 60)
    arrays = {"t": t, "a": np.exp(-2 * t), "b": 1 - np.exp(-2 * t)}
    report = check(arrays, equation="dt(a) = -k*a", parameters={"k": 3}, conserved="a + b", ic={"a": 1})
    assert fired(report) == {"PC301", "PC305"}
    assert "fits k = 2" in the_check(report, "PC301").message


@pytest.mark.parametrize(("radius", "status"), [(0.5, "pass"), (0.7, "fail")])
def test_a_wall_given_by_points(project, radius, status):
    angles, x, y = np.linspace(0, 6, 12), np.linspace(-1, 1, 41), np.linspace(-1, 1, 37)
    rows = (f"{radius * np.cos(angle)},{radius * np.sin(angle)}" for angle in angles)
    project.write("wall.csv", "\n".join(["x,y", *rows]))
    arrays = {"x": x, "y": y, "u": np.maximum(np.hypot(x[:, None], y) - 0.5, 0)}
    assert the_check(check(arrays, bc={"wall.csv": {"u": 0}}), "PC201").status == status


def test_the_example_network_and_its_twin():
    good, bad = (
        run(ROOT / "examples" / "pinn" / name, cache=False, provenance=False)
        for name in ("pinneapple.toml", "faulty.toml")
    )
    assert good.decision == "APPROVED" and fired(bad) == {"PC103", "PC302", "PC305"}
    assert "fits alpha = 0.15, not 0.1" in the_check(bad, "PC302").message
