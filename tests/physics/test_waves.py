"""A wave's speed is judged whatever scheme carried it, and numerical diffusion is no fault."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from pinneapple_check import check_model
from tests.physics.test_solvers import PERIODIC, centres, check, march
from tests.support import fired, the_check

ADVECTION = {"equation": "dt(u) + c*dx(u) = 0", "parameters": {"c": 1}, "bc": PERIODIC}
SHAPES = {"sine": lambda x: np.sin(2 * np.pi * x), "square": lambda x: 1.0 * (abs(x - 0.3) < 0.15)}


def muscl(u, courant):
    back, ahead = u - np.roll(u, 1), np.roll(u, -1) - u
    slope = np.where(back * ahead > 0, np.sign(back) * np.minimum(abs(back), abs(ahead)), 0)
    face = u + (1 - courant) * slope / 2
    return u - courant * (face - np.roll(face, 1))


def central(viscosity):
    def step(u, courant):
        before, after = np.roll(u, 1), np.roll(u, -1)
        return u - courant * (after - before) / 2 + viscosity(courant) * (after - 2 * u + before) / 2

    return step


def spectral(u, courant):
    return np.fft.irfft(np.fft.rfft(u) * np.exp(-2j * np.pi * courant * np.fft.rfftfreq(len(u))))


SCHEMES = {
    "upwind": central(abs),
    "Lax-Wendroff": central(np.square),
    "Lax-Friedrichs": central(np.sign),
    "MUSCL": muscl,
    "spectral": spectral,
}


def advected(scheme, shape, cells, speed, frames=20):
    x = centres(cells)
    u = march(SHAPES[shape](x), lambda u: SCHEMES[scheme](u, speed / 2), 2 * cells, 2 * cells // frames)
    return {"x": x, "t": np.linspace(0, 1, frames + 1), "u": u}


@pytest.mark.parametrize(("shape", "cells"), [("square", 50), ("sine", 100), ("square", 200)])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_speed_that_is_a_little_off(scheme, shape, cells):
    right, wrong = (check(advected(scheme, shape, cells, speed), **ADVECTION) for speed in (1, 1.04))
    error = np.abs((u := advected(scheme, shape, cells, 1)["u"])[-1] - u[0]).sum() / np.abs(u[0]).sum()
    assert not fired(right)
    assert right.decision == "APPROVED" or (error > 0.2 and "spreads" in the_check(right, "PC305").message)
    assert the_check(wrong, "PC305").evidence["fits"]["c"] == pytest.approx(1.04, abs=0.012)
    assert wrong.decision == "REJECT"


@pytest.mark.parametrize(("diffusivity", "decision"), [(0, "APPROVED"), (0.004, "REVIEW")])
def test_a_diffusion_that_nothing_declares_is_not_put_down_to_a_fine_grid(diffusivity, decision):
    x, t = centres(400), np.linspace(0, 1, 41)[:, None]
    u = np.exp(-diffusivity * (2 * np.pi) ** 2 * t) * np.sin(2 * np.pi * (x - t))
    assert check({"x": x, "t": t.ravel(), "u": u}, **ADVECTION).decision == decision


def test_a_lag_that_one_implicit_step_to_a_frame_would_have_is_left_open():
    found = check(advected("spectral", "sine", 100, 0.96, frames=10), **ADVECTION)
    assert (found.decision, the_check(found, "PC305").status) == ("REVIEW", "not_run")


@pytest.mark.parametrize(("viscosity", "status"), [(0, "pass"), (0.15, "fail")])
def test_no_scheme_is_allowed_any_diffusion(viscosity, status):
    arrays = advected("Lax-Friedrichs", "square", 100, 1)
    decay = np.exp(-viscosity * np.outer(arrays["t"], (2 * np.pi * np.arange(51)) ** 2))
    arrays["u"] = np.fft.irfft(np.fft.rfft(arrays["u"]) * decay)
    assert the_check(check(arrays, **ADVECTION), "PC301").status == status


@pytest.mark.parametrize(("speed", "rules"), [(1, set()), (1.03, {"PC305"})])
def test_a_dam_break_by_lax_and_friedrichs(speed, rules):
    def step(q):
        flux = np.array([q[1], q[1] ** 2 / q[0] + speed**2 * q[0] ** 2 / 2])
        return (np.roll(q + 0.4 * flux, 1, 1) + np.roll(q - 0.4 * flux, -1, 1)) / 2

    x = centres(100)
    h, m = march(np.array([1 + (abs(x - 0.5) < 0.15), 0 * x]), step, 100, 5).transpose(1, 0, 2)
    equations = ["dt(h) + dx(m) = 0", "dt(m) + dx(m**2/h + g*h**2/2) = 0"]
    report = check(
        {"t": np.linspace(0, 0.4, 21), "x": x, "h": h, "m": m}, equation=equations, parameters={"g": 1}
    )
    assert fired(report) - ({"PC103"} if rules else set()) == rules


@pytest.mark.parametrize(("frequency", "rules"), [(1, set()), (1.02, {"PC305"})])
def test_a_pendulum_that_gains_time(frequency, rules):
    t = np.linspace(0, 40, 400)
    run = solve_ivp(lambda _, y: [y[1], -(frequency**2) * np.sin(y[0])], (0, 40), [1, 0], t_eval=t)
    assert fired(check({"t": t, "u": run.y[0]}, equation="dt(dt(u)) + sin(u) = 0")) == rules


@pytest.mark.parametrize(("speed", "rules"), [(1, set()), (1.04, {"PC305"})])
def test_periodic_cells_with_diffusion(speed, rules):
    x, scheme = centres(100), central(lambda courant: courant**2 + 0.2)
    u = march(SHAPES["sine"](x), lambda u: scheme(u, speed / 2), 200, 5)
    keys = ADVECTION | {"equation": "dt(u) + c*dx(u) = 0.002*lap(u)"}
    report = check({"x": x, "t": np.linspace(0, 1, 41), "u": u}, **keys)
    assert fired(report) == rules and the_check(report, "PC305").passed == (not rules)


@pytest.mark.parametrize(("speed", "rules"), [(1, set()), (1.015, {"PC305"}), (0.985, {"PC305"})])
def test_a_model_of_a_square_wave(speed, rules):
    def wave(x, t):
        return {"u": 1.0 * ((x - speed * t - 0.1) % 1 < 0.3)}

    keys = ADVECTION | {"domain": {"x": (0, 1), "t": (0, 1)}, "ic": {"u": "(x > 0.1)*(x < 0.4)"}}
    assert fired(check_model(wave, **keys)) == rules
