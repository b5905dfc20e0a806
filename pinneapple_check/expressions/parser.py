"""Text to tree, by precedence climbing.

Python's own parser would refuse `lambda`, a common name in physics, and `alpha.water`.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple, NoReturn

import numpy as np

from pinneapple_check.errors import nearest
from pinneapple_check.expressions.functions import COMPARISONS, FUNCTIONS
from pinneapple_check.expressions.tree import BINDING, Call, Expression, ExpressionError, Name, Number

MAX_LENGTH = 20_000
MAX_DEPTH = 100
OPERATORS = frozenset({"dt", "dx", "dy", "dz", "lap", "grad", "div"})
"""Functions that only an equation may use."""

_CONSTANTS = {"pi": math.pi, "inf": math.inf}
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<symbol>(?:and|or|not)\b|\*\*|//|[<>=!]=|[-+*/%^<>=()\[\],])
    | (?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*|`[^`]+`)
    | (?P<end>\Z) | (?P<other>.))""",
    re.VERBOSE | re.DOTALL,
)
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "\N{MIDDLE DOT}": "*"})


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(text: str) -> Expression:
    parser = _Parser(text, operators=frozenset())
    return parser.finish(parser.expression())


def parse_equation(text: str) -> Expression:
    """`left = right` as the tree of `left - right`; without `=`, the text itself equals zero."""
    parser = _Parser(text, OPERATORS)
    left = parser.expression(BINDING["+"])
    if not (parser.take("=") or parser.take("==")):
        return parser.finish(left)
    right = parser.expression(BINDING["+"])
    return parser.finish(left if right == Number(0) else Call("-", (left, right)))


class _Parser:
    def __init__(self, text: str, operators: frozenset[str]) -> None:
        if len(text) > MAX_LENGTH:
            raise ExpressionError(f"an expression may have {MAX_LENGTH:,} characters at most: shorten it")
        self.text = text.translate(_TYPOGRAPHY)
        self.operators = operators
        self.nesting = 0
        self.position = 0
        self.token = _Token("start", "", 0)
        self.advance()

    def advance(self) -> _Token:
        match = _TOKEN.match(self.text, self.position)
        assert match and match.lastgroup
        kind, self.position = match.lastgroup, match.end()
        text = "**" if match[kind] == "^" else match[kind]
        taken, self.token = self.token, _Token(kind, text, match.start(kind))
        return taken

    def take(self, symbol: str) -> bool:
        found = self.token.text == symbol
        if found:
            self.advance()
        return found

    def fail(self, expected: str) -> NoReturn:
        token = self.token
        found = "the end" if token.kind == "end" else f"'{token.text[:20]}' at character {token.start + 1}"
        hint = " (write == to compare)" if token.text == "=" and not self.operators else ""
        raise ExpressionError(f"expected {expected}, found {found}{hint}")

    def expression(self, least: int = 0) -> Expression:
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            _too_deep()
        left = self.operand()
        compared: Expression | None = None
        while self.token.kind == "symbol" and self.token.text != "not":
            symbol = self.token.text
            if BINDING.get(symbol, -1) < least:
                break
            self.advance()
            right = self.expression(BINDING["neg"] if symbol == "**" else BINDING[symbol] + 1)
            if symbol in COMPARISONS and compared is not None:  # a < b < c
                left = Call("and", (left, Call(symbol, (compared, right))))
            else:
                left = Call(symbol, (left, right))
            compared = right if symbol in COMPARISONS else None
        self.nesting -= 1
        return left

    def operand(self) -> Expression:
        if self.take("not"):
            return Call("not", (self.expression(BINDING["not"]),))
        if self.take("-"):
            return Call("neg", (self.expression(BINDING["neg"]),))
        if self.take("+"):
            return self.expression(BINDING["neg"])
        node = self.atom()
        while self.take("["):
            node = self.call("component", (node, *self.arguments("]")))
        return node

    def atom(self) -> Expression:
        if self.take("("):
            inner = self.expression()
            return inner if self.take(")") else self.fail("')'")
        if self.take("["):
            return self.call("vector", self.arguments("]"))
        if self.token.kind not in ("number", "name"):
            self.fail("a number, a name or '('")
        kind, text, _ = self.advance()
        if kind == "number":
            if math.isinf(value := float(text)):
                raise ExpressionError(f"{text[:20]} is too large for a number")
            return Number(value)
        bare = text.removeprefix("np.")
        if self.take("("):
            self.require_function(bare)
            return self.call(bare, self.arguments(")"))
        return Number(_CONSTANTS[bare]) if bare in _CONSTANTS else Name(text.strip("`"))

    def arguments(self, closing: str) -> tuple[Expression, ...]:
        found = [self.expression()]
        while self.take(","):
            found.append(self.expression())
        return tuple(found) if self.take(closing) else self.fail(f"',' or '{closing}'")

    def require_function(self, name: str) -> None:
        if name in OPERATORS and name not in self.operators:
            raise ExpressionError(f"{name}() is a derivative, which only an equation may use")
        if name not in FUNCTIONS and name not in self.operators:
            known = [each for each in (*FUNCTIONS, *self.operators) if each not in BINDING]
            raise ExpressionError(f"unknown function '{name[:40]}'; {nearest(name, known)}")

    def call(self, name: str, arguments: tuple[Expression, ...]) -> Call:
        least, most = (1, 1) if name in OPERATORS else FUNCTIONS[name][1:]
        if not least <= len(arguments) <= most:
            wanted = f"{least}" if least == most else f"{least} to {most}"
            raise ExpressionError(f"{name}() takes {wanted} argument{'s' * (most > 1)}, not {len(arguments)}")
        return Call(name, arguments)

    def finish(self, tree: Expression) -> Expression:
        if self.token.kind != "end":
            self.fail("an operator such as *")
        _constant(tree, 1, budget=[MAX_LENGTH])
        return tree


def _too_deep() -> NoReturn:
    raise ExpressionError(
        f"an expression may nest {MAX_DEPTH} levels at most: use fewer brackets, or group a long sum"
    )


def _constant(node: Expression, depth: int, budget: list[int]) -> float | None:
    """The value of a constant node. On the way, refuse a deep tree and a constant such as 9**9**9**9."""
    budget[0] -= 1  # a chained comparison shares its middle, so a tree can outgrow its text
    if depth > MAX_DEPTH or budget[0] < 0:
        _too_deep()
    if not isinstance(node, Call):
        return node.value if isinstance(node, Number) else None
    values = [_constant(argument, depth + 1, budget) for argument in node.arguments]
    known = [value for value in values if value is not None]
    if len(known) < len(values) or node.function in (*OPERATORS, "vector"):
        return None
    value = float(Call(node.function, tuple(map(Number, known))).evaluate({}))
    if not math.isfinite(value) and np.isfinite(known).all():
        raise ExpressionError(f"{str(node)[:60]} is not a finite number")
    return value
