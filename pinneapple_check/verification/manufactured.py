"""The method of manufactured solutions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.expressions import OPERATORS, Call, Expression, Name, Number, parse, parse_equation
from pinneapple_check.extras import require
from pinneapple_check.numerics.terms.expansion import components

Formula = str | float | Sequence[str | float]
SPACE = ("x", "y", "z")

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "neg": operator.neg,
    "square": lambda value: value**2,
}
_SMOOTH = "sqrt exp log sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc"
_TO_SYMPY = {name: name for name in _SMOOTH.split()} | {"abs": "Abs", "sign": "sign"}
_FROM_SYMPY = {theirs: ours for ours, theirs in _TO_SYMPY.items()}
_SOURCES = ("f", "q", "s", "source")


def manufacture(
    equation: str | Sequence[str],
    solution: Mapping[str, Formula] | str,
    parameters: Mapping[str, Formula] | None = None,
) -> Any:
    """The source `s` with which `solution` solves `left = right + s`, as text that a configuration takes.

    If the equation has a term f, q, s or source of its own, without a formula, the answer is that term.
    `solution` maps each field to a formula of x, y, z and t, or to a list of them for a vector. One bare
    formula is for the only field that the equation differentiates. Other names stay as constants unless
    `parameters` gives their formula. A vector equation gives "[sx, sy]", and a list of equations a list.
    Needs the `sympy` extra.

    Guarantees: exact derivatives, with the operators read just as the residual rules read them.
    Assumes: a smooth solution, in Cartesian coordinates.
    Cannot see: whether the solution exercises every term. A linear one tests no second derivative.
    """
    if not isinstance(equation, str):
        return [manufacture(each, solution, parameters) for each in equation]
    sympy = require("sympy", "sympy", "manufacturing a solution")
    tree = parse_equation(equation)
    given = {name: _read(formula) for name, formula in (parameters or {}).items()}
    fields = _fields(tree, solution, known={*given, *SPACE, "t"})
    given |= fields
    axes = _axes([tree, *given.values()])
    scalars: dict[str, Expression] = {}

    def meaning(name: str) -> Expression | list[Expression]:
        formula = given.get(name)
        if name == "I" and formula is None:
            return Name(name).evaluate({})  # type: ignore[no-any-return]  # unknown, and so the identity
        if not _is_vector(formula):
            return Name(name)
        assert isinstance(formula, Call)
        parts = (*formula.arguments, Number(0), Number(0))
        scalars.update({f"{name}.{axis}": part for axis, part in zip(axes, parts, strict=False)})
        return [Name(f"{name}.{axis}") for axis in axes]

    rows = [_to_sympy(row, given | scalars, sympy) for row in components(tree, meaning, axes)]
    sources = [_from_sympy(sympy.factor_terms(_source(row))) for row in rows]
    return str(sources[0] if len(sources) == 1 else Call("vector", tuple(sources)))


def _source(residual: Any) -> Any:
    """What the equation's own source term must be, if it has one, or else the residual itself."""
    own = [each for each in residual.free_symbols if each.name.lower() in _SOURCES]
    terms = [each for each in own if residual.diff(each) in (1, -1)]
    return -residual.subs(terms[0], 0) / residual.diff(terms[0]) if len(terms) == 1 else residual


def _read(formula: Formula) -> Expression:
    if isinstance(formula, list | tuple):
        return parse(f"[{', '.join(map(str, formula))}]")
    return parse(str(formula))


def _is_vector(node: Expression | None) -> bool:
    return isinstance(node, Call) and node.function == "vector"


def _fields(
    tree: Expression, solution: Mapping[str, Formula] | str, known: set[str]
) -> dict[str, Expression]:
    operands = [
        node.arguments[0] for node in tree.walk() if isinstance(node, Call) and node.function in OPERATORS
    ]
    differentiated = {operand.name for operand in operands if isinstance(operand, Name)} - known
    if not isinstance(solution, Mapping):
        if len(differentiated) != 1:
            raise UsageError("say which field the solution is for, as in {'u': 'sin(pi*x)'}")
        solution = dict.fromkeys(differentiated, solution)
    if missing := differentiated - solution.keys():
        raise UsageError(f"the equation differentiates '{min(missing)}': give a solution for it")
    if not solution.keys() & tree.names:
        raise UsageError(f"the solution names no field of the equation; {nearest('', tree.names - known)}")
    return {name: _read(formula) for name, formula in solution.items()}


def _axes(trees: Sequence[Expression]) -> tuple[str, ...]:
    """As many as the names, the derivatives and the longest vector call for."""
    calls = [node for tree in trees for node in tree.walk() if isinstance(node, Call)]
    used = {name for tree in trees for name in tree.names} | {call.function[1:] for call in calls}
    lengths = [len(call.arguments) for call in calls if _is_vector(call)]
    if max(lengths, default=0) > len(SPACE):
        raise UsageError("a vector has three components at most")
    return SPACE[: max([1, *lengths, *(i + 1 for i, axis in enumerate(SPACE) if axis in used)])]


def _to_sympy(node: Expression, formulas: Mapping[str, Expression], sympy: Any) -> Any:
    if isinstance(node, Number):
        simple = Fraction(node.value).limit_denominator(1000)
        exact = simple if float(simple) == node.value else Fraction(repr(node.value))
        return sympy.pi if node.value == math.pi else sympy.Rational(exact.numerator, exact.denominator)
    if isinstance(node, Name):
        others = {name: formula for name, formula in formulas.items() if name != node.name}
        known = node.name in formulas
        return _to_sympy(formulas[node.name], others, sympy) if known else sympy.Symbol(node.name, real=True)
    assert isinstance(node, Call)
    arguments = [_to_sympy(each, formulas, sympy) for each in node.arguments]
    if node.function in OPERATORS:
        return sympy.diff(*arguments, sympy.Symbol(node.function[1], real=True))
    if node.function in _ARITHMETIC:
        return _ARITHMETIC[node.function](*arguments)
    if (name := _TO_SYMPY.get(node.function.replace("arc", "a"))) is None:
        raise UsageError(f"cannot differentiate {node}: build the solution from arithmetic and {_SMOOTH}")
    return getattr(sympy, name)(*arguments)


def _from_sympy(term: Any) -> Expression:
    if term.is_Symbol:
        return Name(term.name)
    if term.is_Atom and term.is_real:
        return Number(float(term))
    if term.is_Add:
        first, *rest = term.as_ordered_terms()
        signed = (("-", -each) if each.could_extract_minus_sign() else ("+", each) for each in rest)
        return reduce(lambda a, b: Call(b[0], (a, _from_sympy(b[1]))), signed, _from_sympy(first))
    if term.is_Mul:
        factors = [_from_sympy(each) for each in term.as_ordered_factors() if each != -1]
        if -1 in term.as_ordered_factors():
            factors[0] = Call("neg", (factors[0],))
        return reduce(lambda a, b: Call("*", (a, b)), factors)
    if (name := "**" if term.is_Pow else _FROM_SYMPY.get(type(term).__name__)) is None:
        raise UsageError(f"the source holds {term}, which has no value at a point: choose a smooth solution")
    return Call(name, tuple(map(_from_sympy, term.args)))
