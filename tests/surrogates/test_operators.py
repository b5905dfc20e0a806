"""Models that return fields, once or step after step."""

import numpy as np
import pytest

from pinneapple_check import check_model
from tests.support import fired, the_check

X = np.arange(32) / 32
WAVES = 2 * np.pi * np.fft.rfftfreq(32, 1 / 32)
STARTS = 1 + 0.5 * np.sin(2 * np.pi * (X + np.linspace(0, 1, 8)[:, None]))


def rolled(step, **keys):
    return check_model(
        step,
        domain={"u": {"samples": STARTS}},
        grid={"x": {"range": (0, 1), "periodic": True}},
        rollout={"feed": {"u": "u_next"}, "dt": 0.02, "steps": 30},
        budget=200,
        **keys,
    )


def diffused(u, nu=0.02):
    return np.fft.irfft(np.fft.rfft(u) * np.exp(-nu * WAVES**2 * 0.02))


def test_an_exact_stepper_is_approved():
    report = rolled(diffused, equation="dt(u) = 0.02*lap(u)", conserved="u", bounds={"u": (0, 2)})
    assert report.decision == "APPROVED" and the_check(report, "PC301").passed, report.summary()


def test_the_step_at_which_a_total_or_a_bound_breaks_is_found():
    report = rolled(lambda u: diffused(u, 0) * 1.00015, conserved="u", bounds={"u": (0, 1.5 * 1.00015**11.5)})
    assert the_check(report, "PC105").evidence["step"] == 7
    assert the_check(report, "PC401").evidence["step"] == 12
    assert the_check(report, "PC105").figure.marks[0].x == 7


def test_a_wrong_diffusivity_breaks_the_equation():
    assert "PC301" in fired(rolled(lambda u: diffused(u, 0.03), equation="dt(u) = 0.02*lap(u)"))


def test_a_rollout_that_blows_up_is_reported_and_the_model_gets_no_nan():
    def step(u):
        assert np.isfinite(u).all()
        return np.where(u > 5, np.nan, 2 * u)

    assert the_check(rolled(step), "PC403", "u").evidence["step"] == 3


def explicit(u, number):
    """Forward Euler for diffusion, with a small source: unstable above 0.5."""
    return u + number * (np.roll(u, 1, 1) - 2 * u + np.roll(u, -1, 1)) + 1e-3 * (-1) ** np.arange(32)


@pytest.mark.parametrize(
    ("step", "keys", "status"),
    [
        pytest.param(lambda u: explicit(u, 0.6), {"conserved": "u"}, "fail", id="unstable"),
        pytest.param(lambda u: u + np.tanh(u - 1), {}, "fail", id="saturated, and running away"),
        pytest.param(lambda u: u + 0.3 * (50 - u), {}, "warn", id="settled far off"),
        pytest.param(lambda u: u + 0.3 * (50 - u), {"bounds": {"u": (0, 60)}}, None, id="declared to"),
        pytest.param(lambda u: u * np.exp(0.1), {"equation": "dt(u) = 5*u"}, None, id="growing by its law"),
        pytest.param(lambda u: explicit(u, 0.4), {"conserved": "u"}, None, id="stable"),
        pytest.param(lambda u: diffused(u) + 0.2, {}, None, id="heated"),
    ],
)
def test_a_rollout_that_explodes_needs_no_training_table_to_be_caught(step, keys, status):
    found = {check.rule: check.status for check in rolled(step, **keys).findings}
    assert found == ({"PC601": status} if status else {})


def test_a_rollout_of_numbers_needs_no_grid():
    def oscillator(q, p):
        return {"q1": q + 0.1 * p, "p1": p - 0.1 * q}

    rollout = {"feed": {"q": "q1", "p": "p1"}, "dt": 0.1, "steps": 100}
    keys = {"domain": {"q": (-1, 1), "p": (-1, 1)}, "rollout": rollout, "budget": 400}
    assert check_model(oscillator, constraints="q**2 + p**2 < 6", **keys).passed
    assert fired(check_model(oscillator, constraints="q**2 + p**2 < 2.5", **keys)) == {"PC405"}


def profile(fault):
    x = np.linspace(0, 1, 21)
    return lambda q: {"T": q[:, None] * x * (1 - x) / 2 + fault(q)[:, None] * x}


@pytest.mark.parametrize(("size", "findings"), [(0, set()), (0.3, {"PC201"})])
def test_the_search_finds_the_input_at_which_a_curve_misses_its_boundary(size, findings):
    report = check_model(
        profile(lambda q: size * (q > 9.99)),
        domain={"q": (1, 10)},
        grid={"x": (0, 1)},
        equation="lap(T) + q = 0",
        bc={"x=min": {"T": 0}, "x=max": {"T": 0}},
        budget=2000,
    )
    assert fired(report) - {"PC305"} == findings, report.summary()
    assert not size or report.findings[0].counterexample["input"]["q"] > 9.99


@pytest.mark.parametrize(("factor", "passes"), [(1, True), (1.1, False)])
def test_an_input_may_be_the_initial_state_of_a_whole_history(factor, passes):
    def history(u0):
        return {"u": factor * np.stack([diffused(u0, 0.02 * step) for step in range(11)], axis=1)}

    grid = {"t": (0, 0.2), "x": {"range": (0, 1), "periodic": True}}
    report = check_model(history, domain={"u0": {"samples": STARTS}}, grid=grid, ic={"u": "u0"}, budget=100)
    assert the_check(report, "PC202").passed == passes


def test_vectors_in_channels_get_the_balances():
    x, y = np.meshgrid(*[2 * np.pi * np.arange(24) / 24] * 2, indexing="ij")
    axis = {"range": (0, 2 * np.pi), "periodic": True}
    for leak, passes in ((0, True), (0.5, False)):
        field = np.array([np.sin(x) * np.cos(y), -(1 + leak) * np.cos(x) * np.sin(y)])
        report = check_model(
            lambda a, field=field: {"U": a[:, None, None, None] * field},
            domain={"a": (1, 2)},
            grid={"x": axis, "y": axis},
            equation="div(U) = 0",
            budget=100,
        )
        assert report.passed == passes, report.summary()


def test_a_grid_that_does_not_fit_is_explained():
    report = check_model(
        profile(np.zeros_like), domain={"q": (1, 10)}, grid={"x": (0, 1), "y": (0, 1)}, budget=50
    )
    assert "`grid` has 2 axes" in the_check(report, "PC003").message
