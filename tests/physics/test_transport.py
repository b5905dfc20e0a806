"""A pulse on a ring, whose every step nearly meets the equation while its faults add up."""

import numpy as np
import pytest

from pinneapple_check import check_result
from tests.support import fired

RING = {"equation": "dt(u) + dx(u) = 0", "bc": {"x=min": {"u": {"periodic": "x=max"}}}, "units": "SI"}


def carried(start, diffusion, sink, steps, every, cells=100, courant=0.5):
    """By central differences. A `diffusion` of 1 makes that Lax and Wendroff's scheme, and of 0 unstable."""
    x = (np.arange(cells) + 0.5) / cells
    u, frames = start(x), []
    for _ in range(steps + 1):
        frames.append(u)
        right, left = np.roll(u, -1), np.roll(u, 1)
        u = u - courant / 2 * (right - left) + diffusion * courant**2 / 2 * (right - 2 * u + left)
        u *= 1 - sink * courant / cells
    return {"t": np.arange(0, steps + 1, every) * courant / cells, "x": x, "u": np.array(frames[::every])}


def pulse(x):
    return np.exp(-(((x - 0.3) / 0.1) ** 2))


def square(x):
    return 1.0 * (abs(x - 0.3) < 0.15)


@pytest.mark.parametrize(
    ("start", "diffusion", "sink", "steps", "rule"),
    [
        (pulse, 1, 0, 1000, None),
        (square, 1, 0, 400, None),
        (pulse, 0, 0, 100, "PC404"),
        (pulse, 1, 0.05, 1000, "PC105"),
    ],
    ids=["right", "ripples", "unstable", "leaking"],
)
def test_growth_and_loss_are_judged_over_the_whole_series(start, diffusion, sink, steps, rule):
    found = fired(check_result(carried(start, diffusion, sink, steps, 2), centering="cell", **RING))
    assert found & {"PC105", "PC404"} == {rule} - {None}
