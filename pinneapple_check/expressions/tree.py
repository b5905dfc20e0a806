"""The parsed form of an expression, its value and its text."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions.functions import COMPARISONS, FUNCTIONS

BINDING = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "//", "%"), 6),
    "neg": 7,
    "**": 8,
}
"""How tightly each operator holds its operands, as in Python."""
_ATOM = 9


class ExpressionError(DeclarationError):
    """An expression cannot be parsed, or cannot be evaluated on these values."""


class Expression:
    """A `Number`, a `Name` or a `Call`. Trees are immutable and compare by value."""

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The value, as NumPy broadcasts it: a constant stays a scalar. Overflow gives inf, silently."""
        with np.errstate(all="ignore"):
            return _value(self, values)

    def walk(self) -> Iterator[Expression]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if isinstance(node, Call):
                pending.extend(reversed(node.arguments))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.name for node in self.walk() if isinstance(node, Name))

    def substitute(self, replacements: Mapping[str, Expression]) -> Expression:
        if isinstance(self, Call):
            return Call(self.function, tuple(each.substitute(replacements) for each in self.arguments))
        return replacements.get(self.name, self) if isinstance(self, Name) else self

    def __str__(self) -> str:
        """Text that parses back to an equal value."""
        return _text(self, 0)


@dataclass(frozen=True)
class Number(Expression):
    value: float


@dataclass(frozen=True)
class Name(Expression):
    name: str


@dataclass(frozen=True)
class Call(Expression):
    """A function or operator. `-a` is "neg", `[a, b]` is "vector" and `U[0]` is "component"."""

    function: str
    arguments: tuple[Expression, ...]


def _value(node: Expression, values: Mapping[str, Any]) -> Any:
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Name):
        if node.name not in values:
            raise ExpressionError(f"unknown name '{node.name}'; {nearest(node.name, values)}")
        return values[node.name]
    assert isinstance(node, Call)
    if node.function not in FUNCTIONS:
        raise ExpressionError(f"{node.function}() has a value only in an equation")
    arguments = [_value(argument, values) for argument in node.arguments]
    try:
        return FUNCTIONS[node.function].apply(*arguments)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise ExpressionError(f"cannot evaluate {node}: {error}") from None


def _text(node: Expression, context: int) -> str:
    text, binding = _bare_text(node)
    return f"({text})" if binding < context else text


def _bare_text(node: Expression) -> tuple[str, int]:
    if isinstance(node, Number):
        text = "pi" if node.value == math.pi else repr(float(node.value)).removesuffix(".0")
        return text, BINDING["neg"] if text.startswith("-") else _ATOM
    if isinstance(node, Name):
        simple = all(part.isidentifier() for part in node.name.split("."))
        return node.name if simple else f"`{node.name}`", _ATOM
    assert isinstance(node, Call)
    function, arguments = node.function, node.arguments
    binding = BINDING.get(function, _ATOM)
    if function in ("neg", "not"):
        return ("-" if function == "neg" else "not ") + _text(arguments[0], binding), binding
    if function in BINDING:
        left = _text(arguments[0], binding + (function == "**" or function in COMPARISONS))
        right = _text(arguments[1], binding + (function != "**"))
        return left + (function if binding > BINDING["+"] else f" {function} ") + right, binding
    if function == "component":
        return f"{_text(arguments[0], _ATOM)}[{arguments[1]}]", _ATOM
    listed = ", ".join(map(str, arguments))
    return f"[{listed}]" if function == "vector" else f"{function}({listed})", _ATOM
