"""Which samples meet a condition, and by how much: for stored fields, data sets, gates and searches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import DeclarationError
from pinneapple_check.expressions.functions import COMPARISONS, align
from pinneapple_check.expressions.tree import Call, Expression

Array = NDArray[Any]
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}


def meets(condition: Expression, values: Mapping[str, Any], rows: int) -> Array:
    """For each row, whether the condition is true of all its entries."""
    if (holds := np.asarray(condition.evaluate(values))).dtype.kind != "b":
        raise DeclarationError(f"{condition} is no condition: compare it with something, as in T > 0")
    return np.broadcast_to(holds.all(axis=tuple(range(1, holds.ndim))), rows)


def margin(condition: Expression, values: Mapping[str, Any], negated: bool = False) -> tuple[Array, Array]:
    """By how much the condition is false, negative where it is true, and the size of what it compares."""
    function = condition.function if isinstance(condition, Call) else ""
    if not isinstance(condition, Call) or function not in (*_OPPOSITE, "not"):
        false = np.asarray(condition.evaluate(values), bool) == negated
        return np.where(false, 1.0, -1.0), np.ones(false.shape)
    if function == "not":
        return margin(condition.arguments[0], values, not negated)
    function = _OPPOSITE[function] if negated else function
    if function in COMPARISONS:
        left, right = align(*(np.multiply(side.evaluate(values), 1.0) for side in condition.arguments))
        over = np.asarray(left - right if "<" in function else right - left)
        over = {"==": np.abs(over), "!=": -np.abs(over)}.get(function, over)
        sizes = (np.where(np.isfinite(side), np.abs(side), 0.0) for side in (left, right))
        return over, np.maximum(*sizes)
    first, size, second, other = align(
        *(x for each in condition.arguments for x in margin(each, values, negated))
    )
    decides = (first >= second if function == "and" else first <= second) | np.isnan(second)
    return np.where(decides, first, second), np.where(decides, size, other)


def parts(expression: Expression, *joins: str) -> Iterator[Expression]:
    """The operands of a chain of `joins`, such as the terms of a sum."""
    if isinstance(expression, Call) and expression.function in joins:
        for argument in expression.arguments:
            yield from parts(argument, *joins)
    else:
        yield expression
