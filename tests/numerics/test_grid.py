"""The grid back end: its orders of accuracy, its layouts and its slabs."""

import math

import numpy as np
import pytest

from pinneapple_check.expressions import Name, parse, parse_equation
from pinneapple_check.fields import result as results
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.numerics.estimate.windows import lattice
from pinneapple_check.numerics.grid import GridCalculus, sweeps
from pinneapple_check.numerics.grid.axes import axes_of
from pinneapple_check.numerics.interface import Boundary
from pinneapple_check.numerics.terms import Equation, Variable
from pinneapple_check.numerics.terms.expansion import expand

u = Variable("u", "u")


def line(n, stretched=False, centred=False):
    edges = np.linspace(0, 1, n + 1)
    edges = np.expm1(edges) / np.expm1(1) if stretched else edges
    return (edges[1:] + edges[:-1]) / 2 if centred else edges


def calculus(solution, *lines, times=(None,)):
    axes = tuple("xyz"[: len(lines)])
    grid, places = Grid(axes, lines), dict(zip(axes, lattice(lines).T, strict=True))
    values = (parse(solution).evaluate({**places, "t": time}).reshape(grid.shape) for time in times)
    frames = [Frame(grid, {"u": Field.of("u", each)}, time) for each, time in zip(values, times, strict=True)]
    return GridCalculus(Result(frames, list(times), range(len(times))))


def equation(text, axes="xy"):
    return Equation(text, expand(parse_equation(text), lambda name: u if name == "u" else Name(name), axes))


def observed_order(error):
    return math.log2(error(48) / error(96))


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("stretched", [False, True])
@pytest.mark.parametrize(
    ("text", "solution"),
    [
        ("lap(u) = 0", "exp(3*x)*sin(3*y)"),
        ("-lap(u) = 13*sin(2*x)*cos(3*y)", "sin(2*x)*cos(3*y)"),
        ("div(exp(x)*grad(u)) = 6*exp(3*x)", "exp(2*x) + y"),
        ("dx(u**2/2) + u*dy(u) = 3*u**2", "exp(x + 2*y)"),
        ("dx(dy(u)) = 2*u", "exp(x + 2*y)"),
        ("lap(lap(u)) = 169*u", "sin(2*x)*cos(3*y)"),
    ],
)
def test_residuals_are_of_second_order(text, solution, stretched, centred):
    def error(n):
        return calculus(solution, *[line(n, stretched, centred)] * 2).residual(equation(text), 1).value

    assert observed_order(error) > 1.85


@pytest.mark.parametrize("stretched", [False, True])
def test_the_heat_equation_is_of_second_order(stretched):
    def error(n):
        rod = calculus("exp(-4*t)*sin(2*x)", line(n, stretched), times=np.linspace(0, 1e-5, 5))
        return rod.residual(equation("dt(u) = lap(u)", "x"), 1).value

    assert observed_order(error) > 1.85


@pytest.mark.parametrize(
    ("text", "solution"), [("dt(u) = -u", "exp(-t) + 0*x"), ("dt(dt(u)) = -u", "sin(t) + 0*x")]
)
def test_time_rules_are_of_fourth_order(text, solution):
    def error(n):
        return calculus(solution, line(2), times=line(n // 6) * 3).residual(equation(text, "x"), 1).value

    assert observed_order(error) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("stretched", [False, True])
def test_balances_integrals_and_boundaries_are_of_second_order_or_more(stretched):
    def errors(n):
        grid = calculus("exp(3*x)*sin(3*y + 1)", *[line(n, stretched, centred=True)] * 2)
        face = Boundary("x=max", "x", math.inf)
        value, slope = grid.trace(u, face, 0), grid.normal_gradient(u, face, 0, None)
        exact = np.exp(3) * np.sin(3 * value.places[:, 1] + 1)
        assert (np.abs(value.values - exact) <= value.uncertainty).all()
        assert (np.abs(slope.values - 3 * exact) <= slope.uncertainty).all()
        return np.array(
            [
                grid.balance(equation("lap(u) = 0"), 1).value,
                abs(grid.integral(u, 0).value - np.expm1(3) * (np.cos(1) - np.cos(4)) / 9),
                np.abs(value.values - exact).max(),
                np.abs(slope.values - 3 * exact).max(),
            ]
        )

    assert (np.log2(errors(48) / errors(96)) > 1.85).all()


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("stretched", [False, True])
def test_a_slope_from_the_balance_of_cells_is_of_second_order_and_surer(stretched, end):
    def error(n):
        grid = calculus("exp(3*x)*sin(3*y + 1)", *[line(n, stretched, centred=True)] * 2)
        face = Boundary("face", "x", (-math.inf, math.inf)[end])
        plain, sharp = (grid.normal_gradient(u, face, 0, each) for each in (None, equation("lap(u) = 0")))
        errors = np.abs(sharp.values - (-3, 3 * np.exp(3))[end] * np.sin(3 * sharp.places[:, 1] + 1))
        assert (errors <= sharp.uncertainty).all()
        assert np.median(sharp.uncertainty) < np.median(plain.uncertainty) / 4
        return errors[1:-1].max()

    assert observed_order(lambda n: error(2 * n)) > 1.85


@pytest.mark.parametrize(
    ("positions", "centred"),
    [
        (line(10), False),
        (line(10) + 1, False),
        (line(10)[:-1] * 2 - 1, False),
        (line(12, stretched=True), False),
        (np.arange(16) * np.pi / 8, False),
        (line(10, centred=True), True),
        (line(12, stretched=True, centred=True), True),
        (line(200, centred=True) * 2 - 1, True),
        (line(7, centred=True).round(4), True),
    ],
)
def test_cell_centres_are_told_from_nodes(positions, centred):
    assert axes_of(Grid(("x",), (positions,)), ())[0].centred == centred


@pytest.mark.parametrize(
    "solution", ["exp(x)*sin(y) + z**2", "where(hypot(x - 0.5, y - 0.4) < 0.2, sqrt(-x), x*y + z**2)"]
)
def test_slabs_change_no_measure(monkeypatch, solution):
    def measures():
        grid = calculus(solution, line(14), line(11, stretched=True), line(9))
        wrong = equation("lap(u) = 1", "xyz")
        inside, edge = grid.extremes(u, 0)
        found = (grid.residual(wrong, 0.05), grid.balance(wrong, 0.01))
        face = grid.trace(u, Boundary("y=max", "y", math.inf), 0).values.sum()
        return [
            *(n for each in found for n in each[:2]),
            *inside[:2],
            *edge[:2],
            grid.integral(u, 0).value,
            face,
        ]

    whole = measures()
    monkeypatch.setattr(sweeps, "SLAB_TERMS", 1)
    monkeypatch.setattr(results, "SLAB_VALUES", 250)
    assert measures() == pytest.approx(whole, abs=1e-9)
    assert whole[0] > 0.15


@pytest.mark.parametrize("axes", ["x", "xy", "xyz"])
def test_a_large_grid_is_shown_in_boxes_that_keep_the_worst_place(monkeypatch, axes):
    monkeypatch.setattr(sweeps, "MAX_PLACES", 10 ** len(axes))
    monkeypatch.setattr(sweeps, "SLAB_TERMS", 20_000)
    grid = calculus("x + 0.2*exp(-(x - 0.3)**2/0.02)", *[line(40)] * len(axes))
    measure = grid.residual(equation("lap(u) = 0", axes), 0.05)
    assert measure.value > 0.5
    assert measure.worst["x"] == pytest.approx(0.3, abs=0.06)
