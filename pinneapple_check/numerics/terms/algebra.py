"""Just enough algebra on scalar trees: products, sums, constants and the chain rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression, Name, Number, parse
from pinneapple_check.expressions.functions import COMPARISONS
from pinneapple_check.numerics.terms.equation import ONE, ZERO, axis_of, order


def factors(node: Expression) -> tuple[float, list[Expression]]:
    """A product as its number and its other factors."""
    if isinstance(node, Number):
        return node.value, []
    if isinstance(node, Call) and node.function in ("*", "neg"):
        number = -1.0 if node.function == "neg" else 1.0
        rest: list[Expression] = []
        for argument in node.arguments:
            each, others = factors(argument)
            number, rest = number * each, rest + others
        return number, rest
    if isinstance(node, Call) and node.function == "/" and node.arguments[1] != ZERO:
        (number, rest), below = factors(node.arguments[0]), node.arguments[1]
        if isinstance(below, Number):
            return number / below.value, rest
        return number, [*rest, Call("/", (ONE, below))]
    return 1.0, [node]


def product(*parts: Expression) -> Expression:
    number, rest = factors(Call("*", parts))
    if not rest or number == 0:
        return Number(number + 0.0)
    return reduce(_times, rest if number == 1 else [Number(number), *rest])


def _times(left: Expression, right: Expression) -> Expression:
    if isinstance(right, Call) and right.function == "/" and right.arguments[0] == ONE:
        return Call("/", (left, right.arguments[1]))
    return Call("*", (left, right))


def total(parts: Iterable[Expression]) -> Expression:
    kept = [part for part in parts if part != ZERO]
    return reduce(lambda a, b: Call("+", (a, b)), kept) if kept else ZERO


def addends(node: Expression) -> list[Expression]:
    """The signed parts of a sum."""
    if not isinstance(node, Call) or node.function not in ("+", "-", "neg"):
        return [node]
    *first, last = map(addends, node.arguments)
    signed = last if node.function == "+" else [product(Number(-1.0), part) for part in last]
    return [*(first[0] if first else ()), *signed]


def derivative(axis: str, node: Expression) -> Expression:
    """d(node)/d(axis), with a constant factor outside.

    A constant part is dropped, but for that of a stress.
    """
    parts = [part for part in addends(node) if part.names or order(node)]
    if not parts:
        return ZERO
    number, rest = factors(total(parts))
    if number != 1 or rest != [node]:
        inner = product(*rest)
        if inner != node:
            return product(Number(number), derivative(axis, inner))
    return Call(f"d{axis}", (node,))


def simplify(node: Expression, lengths: Mapping[str, float] = {}) -> Expression:
    """Fold constants. `lengths` gives the SI size of the unit of each axis that has another."""
    if not isinstance(node, Call):
        return node
    arguments = tuple(simplify(each, lengths) for each in node.arguments)
    if axis := axis_of(node):
        return product(Number(1 / lengths.get(axis, 1.0)), derivative(axis, arguments[0]))
    node = Call(node.function, arguments)
    if all(isinstance(each, Number) for each in arguments):
        return Number(float(node.evaluate({})))
    if node.function in ("*", "/", "neg"):
        return product(node)
    return total(addends(node)) if node.function in ("+", "-") else node


def degree(node: Expression, name: str) -> float | None:
    """`p` if the node grows as `name**p`, counting the components "name.x" and so on. Else None."""
    if not isinstance(node, Call):
        return float(isinstance(node, Name) and name in (node.name, node.name.rpartition(".")[0]))
    found = [degree(each, name) for each in node.arguments]
    degrees = [each for each in found if each is not None]
    if len(degrees) < len(found):
        return None
    if node.function in ("*", "/"):
        return degrees[0] + degrees[1] * (1 if node.function == "*" else -1)
    if node.function == "**" and isinstance(power := node.arguments[1], Number):
        return degrees[0] * power.value
    linear = node.function in ("+", "-", "neg") or axis_of(node)
    return degrees[0] if len(set(degrees)) == 1 and (linear or not degrees[0]) else None


_SLOPES = {
    "+": ("1", "1"),
    "-": ("1", "-1"),
    "neg": ("-1",),
    "*": ("b", "a"),
    "/": ("1/b", "-a/b**2"),
    "**": ("b*a**(b - 1)", "a**b*log(a)"),
    "abs": ("sign(a)",),
    "sqrt": ("0.5/sqrt(a)",),
    "square": ("2*a",),
    "exp": ("exp(a)",),
    "log": ("1/a",),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "tan": ("1/cos(a)**2",),
    "sinh": ("cosh(a)",),
    "cosh": ("sinh(a)",),
    "tanh": ("1 - tanh(a)**2",),
    "arctan": ("1/(1 + a**2)",),
    "maximum": ("a > b", "a <= b"),
    "minimum": ("a < b", "a >= b"),
    "hypot": ("a/hypot(a, b)", "b/hypot(a, b)"),
}
"""The derivative of each function by its arguments `a` and `b`."""


@lru_cache(1024)
def chain_rule(node: Expression) -> Expression:
    """The same value, with derivatives only of variables and of their derivatives, as in dx(dy(T))."""
    if not isinstance(node, Call) or not order(node):
        return node
    arguments = tuple(map(chain_rule, node.arguments))
    axis = axis_of(node)
    return _slope(arguments[0], axis) if axis else Call(node.function, arguments)


def _slope(node: Expression, axis: str) -> Expression:
    def of_leaf(leaf: Expression) -> Expression:
        return Call(f"d{axis}", (leaf,)) if type(leaf) is not Name else ONE if leaf.name == axis else ZERO

    return _differentiated(node, of_leaf)


@lru_cache(1024)
def partial_derivative(node: Expression, leaf: Expression) -> Expression:
    """By a name, or by a derivative such as dx(T), with all others held."""
    return _differentiated(node, lambda each: ONE if each == leaf else ZERO)


def _differentiated(node: Expression, of_leaf: Callable[[Expression], Expression]) -> Expression:
    if isinstance(node, Number):
        return ZERO
    if not isinstance(node, Call) or axis_of(node):
        return of_leaf(node)
    if node.function in (*COMPARISONS, "and", "or", "not", "sign", "heaviside", "floor", "ceil"):
        return ZERO
    inner = [_differentiated(each, of_leaf) for each in node.arguments]
    if all(each == ZERO for each in inner):
        return ZERO
    if node.function == "where":  # the jump between the branches has no slope that a point could have
        return ZERO if inner[1:] == [ZERO, ZERO] else Call("where", (node.arguments[0], *inner[1:]))
    if node.function not in _SLOPES:
        raise CannotJudge(
            f"{node} has no derivative that these data can give; store it as a field", Reason.UNSUPPORTED
        )
    named = dict(zip("ab", node.arguments, strict=False))
    outer = (parse(text).substitute(named) for text in _SLOPES[node.function])
    return total(product(simplify(a), b) for a, b in zip(outer, inner, strict=True) if b != ZERO)
