import numpy as np
import pytest

from pinneapple_check import UsageError
from pinneapple_check.expressions import parse
from pinneapple_check.units import unit
from pinneapple_check.verification import dimensional_analysis, manufacture

POINTS = dict(zip(("x", "y", "z", "t", "nu"), np.random.default_rng(0).uniform(0.1, 1, (5, 20)), strict=True))
VORTEX = {"U": ["sin(x)*cos(y)", "-cos(x)*sin(y)"], "p": "(cos(2*x) + cos(2*y))/4"}


@pytest.mark.parametrize(
    ("equation", "solution", "parameters", "source"),
    [
        ("-lap(u) = 0", "sin(pi*x)*sin(pi*y)", {}, "2*pi**2*sin(pi*x)*sin(pi*y)"),
        ("dt(u) + u*dx(u) = nu*lap(u)", "exp(-t)*x**2", {}, "exp(-t)*(2*x**3*exp(-t) - x**2 - 2*nu)"),
        ("div(k*grad(T)) = 0", {"T": "x**2/3"}, {"k": "1 + x"}, "(2 + 4*x)/3"),
        ("lap(lap(w)) = 1", "z**4 + arctan(t)", {}, "23"),
        ("dx(u) = 0", "sqrt(x) + exp(1)*erf(x)", {}, "0.5/sqrt(x) + 2*exp(1 - x**2)/sqrt(pi)"),
        ("div(U) = 0", VORTEX, {}, "0"),
        ("dot(U, grad(U)) + div(p*I) = nu*lap(U)", VORTEX, {}, "2*nu*[sin(x)*cos(y), -cos(x)*sin(y)]"),
    ],
)
def test_sources_match_those_derived_by_hand(equation, solution, parameters, source):
    pytest.importorskip("sympy")
    found = parse(manufacture(equation, solution, parameters)).evaluate(POINTS)
    assert found == pytest.approx(parse(source).evaluate(POINTS))


@pytest.mark.parametrize(
    ("equation", "solution", "message"),
    [
        ("dt(u) = lap(v)", {"u": "x"}, "differentiates 'v'"),
        ("dt(u) = lap(v)", "x", "say which field"),
        ("lap(u) = 0", "abs(x)", "smooth solution"),
        ("lap(u) = 0", "floor(x)", "cannot differentiate"),
        ("lap(u) = 0", "x**2/(y - y)", "no value"),
    ],
)
def test_what_cannot_be_manufactured(equation, solution, message):
    pytest.importorskip("sympy")
    with pytest.raises(UsageError, match=message):
        manufacture(equation, solution)


PIPE = {"dp": "Pa", "rho": "kg/m3", "U": "m/s", "D": "m", "mu": "Pa s", "L": "mm"}


@pytest.mark.parametrize(
    ("units", "repeating", "groups"),
    [
        (PIPE, ["rho", "U", "D"], ["dp/(rho*U**2)", "mu/(rho*U*D)", "L/D"]),
        (PIPE, None, ["dp/(rho*U**2)", "mu/(rho*U*D)", "L/D"]),
        ({"T": "s", "L": "m", "g": "m/s2", "m": "kg", "angle": "rad"}, None, ["T**2*g/L", "angle"]),
        ({"R": "m", "E": "J", "t": "s", "rho": "kg/m3"}, None, ["R**5*rho/(E*t**2)"]),
        ({"m": "kg", "L": "m", "R": "m"}, None, ["R/L"]),
        ({"Re": "1"}, None, ["Re"]),
        ({"L": "m"}, None, []),
    ],
)
def test_textbook_groups(units, repeating, groups):
    assert list(map(str, dimensional_analysis(units, repeating=repeating).groups)) == groups


def test_groups_are_dimensionless_independent_and_complete():
    units = PIPE | {"h": "W/(m2 K)", "k": "W/(m K)", "cp": "J/(kg K)", "beta": "1/K", "g": "m/s2"}
    exponents = np.array(
        [[g.powers.get(name, 0) for name in units] for g in dimensional_analysis(units).groups]
    )
    assert not (exponents @ [unit(text).powers for text in units.values()]).any()
    assert np.linalg.matrix_rank(exponents) == len(exponents) == len(units) - 4
    assert np.abs(exponents).max() <= 2


@pytest.mark.parametrize(
    ("equation", "mismatch"),
    [
        ("rho*(dt(U) + dot(U, grad(U))) = -grad(dp) + mu*lap(U)", None),
        ("U = where(x > 0, sqrt(2*dp/rho)*exp(-L/D), 0)", None),
        ("dt(U) = mu*lap(U)", "mu*lap(U) has the unit kg m-2 s-2, but dt(U) has m s-2"),
        ("L = D*sin(t)", "t has the unit s, but sin(t) needs a pure number there"),
        ("L = D + 1", "1 has the unit 1, but D has m"),
    ],
)
def test_homogeneity(equation, mismatch):
    found = dimensional_analysis(PIPE, equation)
    assert found.mismatches == ([mismatch] if mismatch else [])
    assert found.consistent == (mismatch is None)


def test_bad_dimensional_arguments():
    with pytest.raises(UsageError, match="empty"):
        dimensional_analysis({})
    with pytest.raises(UsageError, match="'k' has no unit"):
        dimensional_analysis(PIPE, "U = k")
    with pytest.raises(UsageError, match="independent"):
        dimensional_analysis(PIPE, repeating=["D", "L", "U"])


def test_an_equation_with_its_own_source_term_gets_that_term():
    pytest.importorskip("sympy")
    assert manufacture("-lap(u) = f", "x**3") == manufacture("lap(u) + q = 0", "x**3") == "-6*x"
    assert manufacture("lap(u) = f", "x**2", {"f": 2}) == "0"
    assert "f" in manufacture("dt(u) = f*u", "x*t")  # a coefficient is no source
    assert manufacture(["dt(u) = dx(v)", "dt(v) = dx(u)"], {"u": "2*t", "v": "5*t"}) == ["2", "5"]
