"""Equations become the terms that the mathematics gives."""

import numpy as np
import pytest

from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Call, ExpressionError, Name, Number, parse, parse_equation
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.numerics.terms.algebra import chain_rule, degree, simplify
from pinneapple_check.numerics.terms.expansion import expand

U = [Variable("U.x", "U", 0), Variable("U.y", "U", 1)]


def meaning(name):
    if name == "I":
        raise ExpressionError(name)
    return {"U": U, "k": Number(2.0), "zero": Number(0.0)}.get(name, Variable(name, name))


def terms(text, **options):
    return expand(parse_equation(text), meaning, ["x", "y"], **options)


def test_each_axis_is_a_term_in_flux_form():
    x, y = terms("div(a*grad(T)) = 0")
    assert (x.label, x.axis, x.kind, x.of.name, x.coefficient.name) == (
        "dx(a*dx(T))",
        "x",
        "diffusion",
        "T",
        "a",
    )
    assert y.label == "dy(a*dy(T))"


def test_the_terms_of_momentum_are_recognised():
    found = terms("dt(U) + dot(U, grad(U)) + grad(p) = k*lap(U)", parameters=["k"])
    second = [term for term in found if term.row == 1]
    assert [term.kind for term in second] == [
        "storage",
        "convection",
        "convection",
        "gradient",
        "diffusion",
        "diffusion",
    ]
    assert (second[1].velocity, second[1].of) == (U[0], U[1])
    assert (second[-1].factor, second[-1].powers) == (Number(-2.0), {"k": 1.0})


def test_fluxes_of_different_orders_are_split_and_a_stress_is_not():
    assert [term.kind for term in terms("div(U*c - grad(c))")] == ["convection", "diffusion"] * 2
    assert [term.kind for term in terms("div(grad(U) + transpose(grad(U)) + div(U)*I)")] == ["stress"] * 4


def test_a_difference_without_derivatives_stays_whole():
    assert [term.label for term in terms("dt(T) = -h*(T - 300)")] == ["dt(T)", "h*(T - 300)"]


def test_terms_that_are_zero_are_dropped():
    assert len(terms("lap(T) + zero*T + dx(k) = 0")) == 2


def test_units_of_length_scale_each_derivative():
    assert [term.factor.value for term in terms("lap(T)", lengths={"x": 1e-3})] == pytest.approx([1e6, 1])


def test_time_derivatives_come_outermost():
    (term,) = terms("dx(dt(dt(u)))")
    assert (term.kind, term.time_order, str(term.flux)) == ("storage", 2, "dx(u)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dx(lap(lap(u)))", "4 deep"),
        ("dz(u)", "needs a coordinate z"),
        ("div(u)", "needs a vector"),
        ("dt(c) + U*grad(c)", "dot"),
        ("U[2]", "names no component"),
        ("mean(u)", "no value at a point"),
        ("*".join(["(dx(u) + dy(u))"] * 12), "terms at most"),
    ],
)
def test_a_malformed_equation_is_explained(text, message):
    with pytest.raises(ExpressionError, match=message):
        terms(text)


@pytest.mark.parametrize(
    "text",
    [
        "sin(x)*cos(x) - tan(x)/sqrt(x)",
        "x**x + exp(-x)*log(x)",
        "sinh(x)*cosh(x) + tanh(x) + arctan(x) + square(x)",
        "hypot(x, 2*x) + abs(x - 2) + maximum(x, 2*x) + minimum(x, 2*x)",
        "where(x < 0.55, x**2, 3*x)",
    ],
)
def test_the_chain_rule_agrees_with_differences(text):
    tree, x = parse(text), np.linspace(0.2, 1, 9)
    numerical = (tree.evaluate({"x": x + 1e-6}) - tree.evaluate({"x": x - 1e-6})) / 2e-6
    assert chain_rule(Call("dx", (tree,))).evaluate({"x": x}) == pytest.approx(numerical, rel=1e-6)
    assert simplify(tree).evaluate({"x": x}) == pytest.approx(tree.evaluate({"x": x}))


def test_a_function_without_a_known_slope_cannot_be_judged():
    with pytest.raises(CannotJudge, match="store it as a field"):
        chain_rule(Call("dx", (Call("sinc", (Name("x"),)),)))


@pytest.mark.parametrize(
    ("text", "power"), [("c**2*u", 2), ("u/c", -1), ("u", 0), ("c*u + u", None), ("exp(c)", None)]
)
def test_the_power_of_a_parameter(text, power):
    assert degree(parse(text), "c") == power
