"""A carried pulse, whose every step nearly meets the equation while its faults add up."""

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


def through_a_pipe(start, inflow, diffusion, steps, every, courant=0.5):
    x = np.linspace(0, 2, 201)
    u, frames, times = start(x), [], np.arange(steps + 1) * courant * x[1]
    for time in times:
        u[0] = inflow(time)
        frames.append(u)
        inner = u[1:-1] - courant / 2 * (u[2:] - u[:-2]) + diffusion * courant**2 / 2 * np.diff(u, 2)
        u = np.r_[0, inner, u[-1] - courant * (u[-1] - u[-2])]
    return {"t": times[::every], "x": x, "u": np.array(frames[::every])}


@pytest.mark.parametrize(
    ("start", "inflow", "diffusion", "steps", "every", "grows"),
    [
        (pulse, lambda t: 0, 0, 150, 5, True),
        (pulse, lambda t: 0, 0, 500, 5, True),
        (pulse, lambda t: 0, 1, 500, 5, False),
        (square, lambda t: 0, 1, 300, 5, False),
        (np.zeros_like, lambda t: 1, 1, 300, 5, False),
        (lambda x: pulse(x) / 10, lambda t: np.sin(2 * np.pi * t), 1, 300, 100, False),
    ],
    ids=["unstable", "unstable and gone", "right", "ripples", "a front comes in", "an inflow between frames"],
)
def test_growth_in_an_open_domain_is_told_from_what_came_in(start, inflow, diffusion, steps, every, grows):
    arrays = through_a_pipe(start, inflow, diffusion, steps, every)
    assert ("PC404" in fired(check_result(arrays, equation=RING["equation"], units="SI"))) == grows


@pytest.mark.parametrize(("inlet", "rules"), [(1, set()), (1.05, {"PC201"})])
def test_upwind_cells_lag_their_inlet_by_half_a_cell(inlet, rules):
    x, c = (np.arange(100) + 0.5) / 100, inlet / 1.02 ** np.arange(1, 101)
    keys = {"equation": "dx(c) = -2*c", "bc": {"x=min": {"c": 1}}, "centering": "cell", "units": "SI"}
    assert fired(check_result({"x": x, "c": c}, **keys)) == rules
