"""A result or a model as the rules of physics see it: its equations, and the calculus that answers them."""

from __future__ import annotations

from functools import cache
from typing import Any

from pinneapple_check.targets.base import Target
from pinneapple_check.targets.physics.problem import BoundProblem

__all__ = ["BoundProblem", "bind"]


def bind(target: Target[Any]) -> BoundProblem:
    """One for each loaded target, so that its rules share what they work out."""
    return target.derived(_bound)


def _bound(target: Target[Any]) -> BoundProblem:
    bound = _class_for(target.spec.kind)(target)
    if target.like:
        shared = bound.problem = bind(target.like).problem
        vars(shared).setdefault("equation", cache(shared.equation))
    return bound


def _class_for(kind: str) -> type[BoundProblem]:
    if kind == "model":
        from pinneapple_check.targets.physics.model import BoundModel

        return BoundModel
    from pinneapple_check.targets.physics.result import BoundResult

    return BoundResult
