"""A Python function where a file would have an expression."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pinneapple_check.expressions.functions import Given
from pinneapple_check.expressions.tree import Call, Expression, ExpressionError, Name


def call_of(function: Callable[..., Any]) -> Expression:
    """Its parameters name the coordinates, fields or inputs that it takes, as arrays."""
    names = arguments_of(function)

    def apply(*values: Any) -> Any:
        arrays = [np.array(each, float) for each in np.broadcast_arrays(*values)]
        try:
            found = np.asarray(function(**dict(zip(names, arrays, strict=True))), float)
            return found.reshape(np.shape(arrays[0])) if found.ndim else found
        except Exception as error:
            cure = "it must take arrays and give a number for each place; for a vector, list a function each"
            raise ExpressionError(f"{name}({', '.join(names)}) fails ({error}): {cure}") from None

    if not names:
        raise ValueError("a function must name what it takes, as in lambda x, y: ...")
    name = Given(getattr(function, "__name__", "function").strip("<>"))
    name.function = apply
    return Call(name, tuple(map(Name, names)))


def arguments_of(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [
        p.name
        for p in parameters
        if p.default is p.empty and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    ]
