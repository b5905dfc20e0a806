"""A wall that is heated at once makes the first interval singular, whatever the scheme."""

import numpy as np
import pytest

from tests.physics.test_solvers import check, march
from tests.support import fired, the_check

KEYS = {
    "physics": "heat",
    "parameters": {"alpha": 1},
    "ic": {"T": 300},
    "bc": {"x=min": {"T": 400}, "rest": "free"},
}


def heated(theta, every, alpha=1.0, steps=50):
    """The first frame does not yet hold the wall's value, and the first step starts from it."""
    x, unit, dt = np.linspace(0, 1, 31), np.eye(31), 0.14 / steps
    second = (np.eye(31, k=1) + np.eye(31, k=-1) - 2 * unit) * alpha * dt * 30**2
    second[0], second[-1, -2] = 0, 2 * second[-1, -2]
    inverse, explicit = np.linalg.inv(unit - theta * second), unit + (1 - theta) * second
    T = march(np.full(31, 300.0), lambda T: inverse @ np.r_[400, (explicit @ T)[1:]], steps, every)
    return {"t": dt * every * np.arange(len(T)), "x": x, "T": T}


@pytest.mark.parametrize(
    ("theta", "every", "steps"),
    [(1, 1, 50), (1, 2, 50), (1, 5, 50), (1, 10, 50), (0.5, 1, 50), (0.5, 5, 50), (0, 10, 400), (0, 80, 400)],
)
def test_any_scheme_saved_at_any_interval(theta, every, steps):
    right, wrong = (check(heated(theta, every, alpha, steps), **KEYS) for alpha in (1, 1.3))
    assert not fired(right) and right.decision == "APPROVED", right.summary()
    assert wrong.decision == "REJECT"


def test_without_a_solve_the_first_interval_is_not_judged():
    found = the_check(check(heated(1, 10), **KEYS, select="PC301"), "PC301")
    assert found.status == "not_run" and "more often" in found.message


def test_a_wrong_second_frame_is_no_sudden_start():
    arrays = heated(1, 5)
    arrays["T"][1] = arrays["T"][3]
    assert "PC301" in fired(check(arrays, **KEYS))
