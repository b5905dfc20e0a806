"""A result or a model as the rules of physics see it: its equations, and the calculus that answers them."""

from __future__ import annotations

from typing import Any

from pinneapple_check.targets.base import Target
from pinneapple_check.targets.physics.model import BoundModel
from pinneapple_check.targets.physics.problem import BoundProblem
from pinneapple_check.targets.physics.result import BoundResult

__all__ = ["BoundProblem", "bind"]


def bind(target: Target[Any]) -> BoundProblem:
    """One for each loaded target, so that its rules share what they work out."""
    if "bound_problem" not in vars(target):
        vars(target)["bound_problem"] = (BoundModel if target.spec.kind == "model" else BoundResult)(target)
    bound_problem: BoundProblem = vars(target)["bound_problem"]
    return bound_problem
