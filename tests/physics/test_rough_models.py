"""Models with kinks, with boundaries that move between frames, and with totals that are hard to sample."""

import numpy as np
import pytest

from pinneapple_check import check_model
from tests.support import fired, the_check

UNIT = (0, 1)


def check(model, **keys):
    report = check_model(model, **{"n_points": 128, "budget": 200, "ignore": ["PC206"], **keys})
    assert not report.errors, report.errors
    return report


def test_a_relu_network_does_not_solve_laplace_by_being_flat():
    random = np.random.default_rng(0)
    inner, outer = random.normal(size=(3, 32)), random.normal(size=32)

    def network(x, y):
        return {"u": np.maximum(np.column_stack([x, y, 1 + 0 * x]) @ inner, 0) @ outer}

    assert "PC302" in fired(check(network, domain={"x": UNIT, "y": UNIT}, equation="lap(u) = 0"))


@pytest.mark.parametrize(("slope", "rules"), [(0.25, set()), (0.6, {"PC103", "PC302", "PC305"})])
def test_the_flux_must_match_across_an_interface(slope, rules):
    def wall(x):
        return {"T": np.minimum(x, 0.41 + slope * (x - 0.41))}

    report = check(wall, domain={"x": UNIT}, physics="heat", parameters={"k": "where(x < 0.41, 1, 4)"})
    assert fired(report) == rules


@pytest.mark.parametrize(("speed", "status"), [(0.5, "pass"), (0.8, "fail")])
def test_a_shock_moves_at_the_speed_of_its_jump(speed, status):
    def shock(x, t):
        return {"u": 1.0 * (x < 0.1 + speed * t)}

    report = check(shock, domain={"x": UNIT, "t": UNIT}, equation="dt(u) + dx(u**2/2) = 0")
    assert the_check(report, "PC302").status == status


@pytest.mark.parametrize(("declared", "rules"), [("sin(8*pi*t)", set()), (0, {"PC201", "PC305"})])
def test_a_boundary_is_watched_between_frames(declared, rules):
    def wave(x, t):
        depth = x * np.sqrt(4 * np.pi)
        return {"T": np.exp(-depth) * np.sin(8 * np.pi * t - depth)}

    keys = {"physics": "heat", "parameters": {"alpha": 1}, "bc": {"x=0": {"T": declared}}}
    assert fired(check(wave, domain={"x": UNIT, "t": UNIT}, **keys)) == rules


@pytest.mark.parametrize(("leak", "status"), [(0, "pass"), (0.005, "fail")])
def test_the_total_of_a_narrow_puff(leak, status):
    def puff(x, y, t):
        return {
            "c": (1 - leak * t) * np.exp(-((x - 1 - t) ** 2 + (y - 2) ** 2) / (0.2 * t)) / (0.2 * np.pi * t)
        }

    domain = {"x": (0, 6), "y": (0, 5), "t": (1, 2)}
    report = check(puff, domain=domain, n_points=1024, conserved=["c"], integrals=[{"of": "c", "equals": 1}])
    assert [the_check(report, rule).status for rule in ("PC105", "PC106")] == [status] * 2


@pytest.mark.parametrize(("factor", "status"), [(1, "pass"), (1.02, "fail")])
def test_an_output_may_be_the_outflow(factor, status):
    def draining(x, t):
        return {"c": np.sin(np.pi * x) * np.exp(-3 * t), "out": factor * 6 / np.pi * np.exp(-3 * t)}

    report = check(draining, domain={"x": UNIT, "t": UNIT}, flux={"c": "out"})
    assert the_check(report, "PC105").status == status


def test_steps_follow_a_logarithmic_coordinate():
    domain = {"x": {"range": [1e-3, 10], "log": True}}
    report = check(lambda x: {"T": np.log(x)}, domain=domain, equation="dx(x*dx(T)) = 0")
    assert the_check(report, "PC302").passed


def test_a_fixed_time_is_a_snapshot():
    def cooling(x, t):
        return {"T": np.sin(np.pi * x) * np.exp(-(np.pi**2) * t)}

    report = check(cooling, domain={"x": UNIT, "t": 0.1}, physics="heat", parameters={"alpha": 1})
    assert fired(report) == {"PC004"}
    assert "give t a range" in the_check(report, "PC302").message


def test_a_bare_array_is_told_to_get_a_name():
    report = check(lambda x: 2 * x, domain={"x": UNIT}, equation="lap(u) = 0")
    assert 'add outputs = ["u"]' in the_check(report, "PC003").message
