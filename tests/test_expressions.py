import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinneapple_check.expressions import ExpressionError, parse, parse_equation

X = np.array([0.5, 2.0, 3.0])
FIELD = np.arange(12.0).reshape(3, 2, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x - x/4", 1 + 2 * X - X / 4),
        ("-x**2", -(X**2)),
        ("2**-x", 2**-X),
        ("2**x**2", 2 ** (X**2)),
        ("x^2", X**2),
        ("8/2/x", 4 / X),
        ("1 - x - 1", -X),
        ("np.sin(np.pi*x)", np.sin(np.pi * X)),
        ("1 < x <= 2", [False, True, False]),
        ("x < 1 or x > 1 and not x == 2", [True, False, True]),
        ("(x > 1) + (x > 2) - (x > 9)", [0, 1, 2]),
        ("where(x > 1, x, 0)", [0, 2, 3]),
        ("max(x, 1, 2.5)", [2.5, 2.5, 3]),
        ("lambda * alpha.water * `wall flux`", X**3),
        ("mag([3*x, 4*x]) + [x, 1][1]", 5 * X + 1),
        ("x * a", X[:, None, None] * FIELD),
        ("a - mean(a)", FIELD - FIELD.mean(axis=(1, 2), keepdims=True)),
        ("max(a) - min(a) + sum(a)", 3 + FIELD.sum(axis=(1, 2))),
        ("flip(a, 0)", FIELD[:, ::-1]),
        ("rot90(a, 1)", [np.rot90(each) for each in FIELD]),
        ("roll(a, 1, -1)", FIELD[:, :, ::-1]),
    ],
)
def test_values(text, expected):
    values = {"x": X, "a": FIELD, "lambda": X, "alpha.water": X, "wall flux": X}
    np.testing.assert_allclose(parse(text).evaluate(values), expected)
    assert parse(str(parse(text))) == parse(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').system('true')", "unknown function"),
        ("(lambda: 1)()", "expected '\\)'"),
        ("[x for x in y]", "expected ','"),
        ("9**9**9**9", "not a finite number"),
        ("x + 1/0", "not a finite number"),
        ("1e999", "too large"),
        ("(" * 5000 + "x" + ")" * 5000, "nest 100 levels"),
        ("-" * 5000 + "x", "nest 100 levels"),
        ("x" + "+x" * 5000, "nest 100 levels"),
        ("(0<" * 45 + "x" + "<1)" * 45, "nest 100 levels"),
        ("x" * 30_000, "20,000 characters"),
        ("2 x", "an operator such as"),
        ("x = 1", "write == to compare"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("sin(x, x)", "takes 1 argument, not 2"),
        ("dx(u)", "only an equation"),
        ("", "found the end"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text)


@pytest.mark.parametrize(("text", "cause"), [("X + 1", "did you mean 'x'"), ("flip(x, 0)", "no axis 0")])
def test_what_cannot_be_evaluated_says_why(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text).evaluate({"x": X})


def test_an_equation_is_the_difference_of_its_sides():
    assert str(parse_equation("dt(u) = nu*lap(u) + f")) == "dt(u) - (nu*lap(u) + f)"
    assert parse_equation("lap(u) = 0") == parse_equation("lap(u)")
    with pytest.raises(ExpressionError):
        parse_equation("u = v = w")


PIECES = "x a 1 0 9e9 . + - * / ** % ( ) [ ] , < == and not sin( max( flip( roll( where( rot90( ` é"


@given(st.lists(st.sampled_from(PIECES.split()), max_size=12).map(" ".join))
@settings(max_examples=400, derandomize=True, database=None, deadline=None)
def test_any_text_is_refused_or_survives_printing(text):
    try:
        tree = parse(text)
        tree.evaluate({"x": X, "a": FIELD})
    except ExpressionError:
        return
    assert parse(str(tree)) == tree
