"""What a grid's own resolution explains is no finding, and a larger fault still is one."""

import numpy as np
import pytest

from tests.physics.test_solvers import centres, check, march
from tests.support import fired, the_check


@pytest.mark.parametrize(
    "stored",
    [lambda T: T.round().astype(np.int16), lambda T: T.round(1), lambda T: T.round(1).astype(np.float32)],
)
def test_values_that_were_rounded_before_they_were_stored(stored):
    line = np.linspace(0, 1, 41)
    x, y = np.meshgrid(line, line, indexing="ij")
    arrays = {"x": line, "y": line, "T": stored(300 + 7 * x + 20 * np.sin(np.pi * x) * np.sin(np.pi * y))}
    keys = {"axes": ["x", "y"], "physics": "heat", "bc": {"y=0": {"T": "300 + 7*x"}}}
    source = "40*pi**2*sin(pi*x)*sin(pi*y)"
    assert not fired(check(arrays, **keys, parameters={"k": 1, "q": source}))
    assert "PC301" in fired(check(arrays, **keys, parameters={"k": 1.5, "q": source}))


def test_an_exact_polynomial_is_not_taken_for_rounded():
    line = np.arange(21.0)
    report = check({"x": line, "u": line**2}, equation="lap(u) = 3", bc={"x=0": {"u": 0.45}})
    assert fired(report) == {"PC103", "PC201", "PC301", "PC305"}


@pytest.mark.parametrize("inside", [np.less, np.less_equal])
def test_a_stored_conductivity_that_changes_on_a_node(inside):
    x = np.linspace(0, 1, 21)
    arrays = {"x": x, "T": np.minimum(10 * x, 4.5 + x), "k": np.where(inside(x, 0.5), 1.0, 10.0)}
    assert the_check(check(arrays, physics="heat", parameters={"k": "k"}), "PC301").passed


@pytest.mark.parametrize(("factor", "status"), [(1, "pass"), (1.5, "fail")])
def test_a_shock_that_a_first_order_scheme_smeared(factor, status):
    def rusanov(u):
        left, right = u, np.roll(u, -1)
        flux = (left**2 + right**2) / 4 - np.maximum(left, right) * (right - left) / 2
        return u - (flux - np.roll(flux, 1)) / 2

    x = centres(50)
    arrays = {"t": np.arange(52) / 100, "x": x, "u": march(1.0 * (abs(x - 0.25) < 0.155), rusanov, 51)}
    assert the_check(check(arrays, equation=f"dt(u) + {factor}*u*dx(u) = 0"), "PC301").status == status


@pytest.mark.parametrize(("sign", "status"), [(1, "not_run"), (-1, "fail")])
def test_a_spectral_run_with_few_points_to_a_wave(sign, status):
    k, dt = np.fft.rfftfreq(64, 80 / 64) * 2 * np.pi, 0.01

    def step(modes):
        return np.exp(dt * (k**2 - k**4)) * (modes - 0.5j * k * dt * np.fft.rfft(np.fft.irfft(modes) ** 2))

    start = np.fft.rfft(np.random.default_rng(0).normal(size=64))
    u = np.fft.irfft(march(start, step, 5000, 25)[-21:])
    arrays = {"t": np.arange(21) / 4, "x": np.arange(64) * 80 / 64, "u": u}
    report = check(arrays, equation=f"dt(u) + {sign}*u*dx(u) + lap(u) + lap(lap(u)) = 0")
    assert the_check(report, "PC301").status == status
