"""A verdict does not depend on how many right frames or points surround the wrong ones."""

import numpy as np
import pytest

from pinneapple_check.numerics.grid import sweeps
from pinneapple_check.numerics.grid.sweeps import Sweep
from tests.physics.test_solvers import check, march
from tests.support import fired, the_check

HEAT = {"equation": "dt(u) = a*lap(u)", "parameters": {"a": 0.1}, "bc": {"boundary": {"u": 0}}}


def cooling(frames, diffusivity=0.1, end=1.0):
    x, t = np.linspace(0, 1, 21), np.linspace(0, end, frames)
    return {"x": x, "t": t, "u": np.outer(np.exp(-diffusivity * np.pi**2 * t), np.sin(np.pi * x))}


@pytest.mark.parametrize("frames", [300, 10_000])
def test_one_wrong_frame_is_found_and_named(frames):
    arrays, wrong = cooling(frames), frames // 3
    assert check(arrays, **HEAT).decision == "APPROVED"
    arrays["u"][wrong] = arrays["u"][wrong - 1]
    report = check(arrays, **HEAT)
    assert {"PC103", "PC301"} <= fired(report)
    found = the_check(report, "PC301")
    assert found.value == pytest.approx(0.28, abs=0.01)
    assert found.evidence["worst"]["t"] == arrays["t"][wrong] and f"frame {wrong + 1:,} of" in found.notes[1]


@pytest.mark.parametrize("stored", [lambda u: u.round(5), lambda u: (300 + u).astype("f4")])
def test_the_worst_round_off_of_many_frames_is_no_fault(stored):
    arrays = cooling(10_000)
    u = stored(arrays["u"])
    assert not fired(check(arrays | {"u": u}, **HEAT | {"bc": {"boundary": {"u": float(u[0, 0])}}}))


def test_a_source_that_is_switched_between_frames_is_no_fault():
    t = np.linspace(0, 4, 1000)
    for on in 2 + t[1] * np.array([0.1, 0.3, 0.5, 0.8]):
        arrays = {"t": t, "u": np.exp(-t) + (t > on) * (1 - np.exp(on - t))}
        assert not fired(check(arrays, equation=f"dt(u) + u = (t > {on})"))


@pytest.mark.parametrize("frames", [60, 10_000])
def test_a_wrong_rate_adds_up_over_the_whole_series(frames):
    found = the_check(check(cooling(frames, 0.11), **HEAT), "PC305")
    assert found.is_finding and found.value == pytest.approx(0.033, abs=0.005)


@pytest.mark.parametrize(("diffusivity", "decision"), [(0.1, "APPROVED"), (0.08, "REVIEW")])
def test_a_rate_that_looks_like_one_euler_step_to_a_frame_is_not_approved(diffusivity, decision):
    report = check(cooling(5, diffusivity, end=2), **HEAT)
    assert report.decision == decision and not fired(report)


def test_two_euler_steps_to_a_frame_are_no_fault():
    arrays = cooling(11, end=2)
    assert not fired(
        check(arrays | {"u": march(arrays["u"][0], lambda u: u / (1 + 0.01 * np.pi**2), 20, 2)}, **HEAT)
    )


@pytest.mark.parametrize(("patch", "rules"), [(0, set()), (0.1, {"PC305"})])
@pytest.mark.parametrize("frames", [1, 4])
def test_a_small_patch_in_a_large_grid(frames, patch, rules):
    x, t = np.linspace(0, 1, 400), np.linspace(0, 0.1, frames)
    u = np.einsum("i,j,k", np.exp(-0.2 * np.pi**2 * t), np.sin(np.pi * x), np.sin(np.pi * x))
    u[-1, 100:120, 150:170] += patch
    equation = HEAT["equation"] if frames > 1 else "-a*lap(u) = 0.2*pi**2*sin(pi*x)*sin(pi*y)"
    report = check({"t": t, "x": x, "y": x, "u": u}, axes=["t", "x", "y"], **HEAT | {"equation": equation})
    assert fired(report) == rules
    assert not rules or the_check(report, "PC305").evidence["worst"]["x"] == pytest.approx(0.275, abs=0.03)


@pytest.mark.parametrize(
    "equation", ["(1 + t)*dt(u) + 2*dx(u) + y*dy(u) = 0.1*lap(u)", "dt(u) + dx(u**2) = dy(dy(dy(u)))"]
)
def test_a_large_grid_under_windows_alone_gives_the_same_sums(monkeypatch, equation):
    seen, residual = [], Sweep.residual
    monkeypatch.setattr(Sweep, "residual", lambda *given: seen.append(given) or residual(*given))
    monkeypatch.setattr(sweeps, "SLAB_TERMS", 1_000)
    x, y, t = np.linspace(0, 1, 30) ** 1.2, np.linspace(0, 2, 25), np.linspace(0, 1, 3)
    u = np.sin(3 * x[:, None] + 2 * y + t[:, None, None])
    check({"t": t, "x": x, "y": y, "u": u}, equation=equation, select="PC301")
    sweep, *frames = seen[0]
    assert sweep.windowed(*frames)[0].values == pytest.approx(residual(sweep, *frames)[1].values)
