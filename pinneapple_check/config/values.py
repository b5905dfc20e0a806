"""The kinds of value that several keys share."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import ValidationInfo

from pinneapple_check.config.tolerances import DEFAULT_TOLERANCES, OPTIONAL_TOLERANCES
from pinneapple_check.errors import nearest
from pinneapple_check.expressions import Call, Expression, Name, Number, parse_equation
from pinneapple_check.expressions.given import call_of
from pinneapple_check.schema import TEXT, kebab, read_expression, read_finite, read_with, shown
from pinneapple_check.units import unit

_AMOUNT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d].*|[%°\[].*|1/.*)")


class Amount(NamedTuple):
    """A declared number, expression or vector. If it was typed with a `unit`, `expression` is in SI."""

    expression: Expression
    unit: str | None = None
    blocks: tuple[tuple[str, float], ...] = ()
    """Its value in each named block of a mesh. `expression` then names the cell field that these make."""


def _read_parameter(value: Any) -> Amount:
    if not isinstance(value, Mapping):
        return _read_amount(value)
    parts = {str(block): _read_amount(each) for block, each in value.items()}
    numbers = tuple(
        (block, each.expression.value) for block, each in parts.items() if isinstance(each.expression, Number)
    )
    if (
        not parts
        or len(numbers) < len(parts)
        or len({each.unit and unit(each.unit).powers for each in parts.values()}) > 1
    ):
        raise ValueError(f"found {shown(value)}, expected a number for each block, all with a unit or none")
    name = ", ".join(f"{number:g} in {block}" for block, number in numbers)
    return Amount(Name(f"({name})"), next(iter(parts.values())).unit, numbers)


def _read_amount(value: Any) -> Amount:
    if callable(value):
        return Amount(call_of(value))
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        if not 1 <= len(value) <= 9 or any(isinstance(part, list | tuple) for part in value):
            raise ValueError(f"found {shown(value)}, expected a vector of 1 to 9 components")
        parts = [_read_amount(part) for part in value]
        units = [part.unit for part in parts if part.unit]
        if len({unit(each).powers for each in units}) > 1:
            raise ValueError(f"the components of {shown(value)} differ in dimension: use one unit")
        return Amount(Call("vector", tuple(part.expression for part in parts)), next(iter(units), None))
    try:
        return Amount(read_expression(value))
    except ValueError:
        if not (isinstance(value, str) and (typed := _AMOUNT.fullmatch(value))):
            raise
    return Amount(Number(read_finite(unit(typed[2]).to_si(float(typed[1])))), typed[2].strip())


def _read_unit(value: Any) -> str:
    unit(str(value))
    return str(value).strip()


def read_path(value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise ValueError(f"found {shown(value)}, expected a path in quotes")
    return text.strip().replace("\\", "/")


def is_in_memory(value: Any) -> bool:
    """Whether a Python caller gave arrays or a data frame where a file gives a path."""
    if isinstance(value, Mapping):
        # Plain numbers may stand beside arrays, but beside `path` they are its limits.
        rest = [each for each in value.values() if "path" in value or not isinstance(each, int | float)]
        return bool(rest) and all(hasattr(column, "shape") for column in rest)
    return hasattr(value, "shape")


def _read_data(value: Any) -> Any:
    return value if is_in_memory(value) or isinstance(value, Mapping) else read_path(value)


def _read_selector(value: Any, info: ValidationInfo) -> str:
    selector = str(value).strip().upper()
    rules = (info.context or {}).get("rules")
    if rules and selector != "ALL" and not (selector and any(rule.startswith(selector) for rule in rules)):
        raise ValueError(
            f"{shown(value)} matches no rule: give ALL, an id or the start of one, such as PC3 "
            "(--list-rules shows them)"
        )
    return selector


def _read_tolerance_key(value: Any) -> str:
    known = (*DEFAULT_TOLERANCES, *OPTIONAL_TOLERANCES)
    if (key := kebab(value)) not in known:
        raise ValueError(f"unknown tolerance {shown(value)}; {nearest(key, known)}")
    return key


Declared = Annotated[Amount, read_with(_read_amount, {"type": ["number", "string", "array"]})]
Parameter = Annotated[Amount, read_with(_read_parameter, {"type": ["number", "string", "array", "object"]})]
Equation = Annotated[Expression, read_with(lambda value: read_expression(value, parse_equation), TEXT)]
UnitText = Annotated[str, read_with(_read_unit, {"type": ["string", "integer"]})]
PathText = Annotated[str, read_with(read_path, TEXT)]
Data = Annotated[Any, read_with(_read_data, TEXT)]
"""A path or, from Python, the columns themselves."""
Selector = Annotated[str, read_with(_read_selector, TEXT, info=True)]
ToleranceKey = Annotated[str, read_with(_read_tolerance_key, TEXT)]
ParameterName = Annotated[str, read_with(lambda name: str(name).strip().replace("-", "_"), TEXT)]
