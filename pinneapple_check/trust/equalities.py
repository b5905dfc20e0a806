"""Constitutive laws and invariants, as the constraints that PC405 judges."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pinneapple_check.errors import UsageError
from pinneapple_check.expressions import Expression, Number, parse
from pinneapple_check.schema import Table, Tolerance, read_expression, validate

_CLOSE = parse("abs(left - right) <= rel_tol*abs(right) + abs_tol")


class _Equality(Table):
    holds: str
    rel_tol: Tolerance | None = None
    abs_tol: Tolerance | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping) else {"holds": data}


def as_constraints(groups: Iterable[Any], rel_tol: float, abs_tol: float) -> dict[str, Expression]:
    """By their text. Each is "left = right", or a mapping with that under `holds` and its own tolerances."""
    constraints = {}
    for group in groups:
        for given in [group] if isinstance(group, str | Mapping) else group:
            own = validate(_Equality, given)
            rel = rel_tol if own.rel_tol is None else own.rel_tol
            absolute = abs_tol if own.abs_tol is None else own.abs_tol
            left, right = _sides(own.holds)
            if not absolute and Number(0) in (left, right):
                raise UsageError(f"in '{own.holds}', nothing is within a share of 0: give abs_tol")
            parts = {"left": left, "right": right, "rel_tol": Number(rel), "abs_tol": Number(absolute)}
            constraints[own.holds] = _CLOSE.substitute(parts)
    return constraints


def _sides(text: str) -> list[Expression]:
    sides = re.split(r"(?<![<>!=])==?", text)
    if len(sides) != 2:
        raise UsageError(f"found '{text}', expected an equality such as 'p = rho*R*T'")
    try:
        return [read_expression(side) for side in sides]
    except ValueError as error:
        raise UsageError(str(error)) from None
