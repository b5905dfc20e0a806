"""What the rules of physics share: a target's problem, and its subjects one by one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.records import Check
from pinneapple_check.rules.faults import fault
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_solver import Solver
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.targets.physics import BoundProblem

FIELDS = ("result", "model")


def bound_problem(target: Target[Any]) -> BoundProblem:
    """Imported on first use: a target without physics does not pay for the calculus."""
    from pinneapple_check.targets.physics import bind

    return bind(target)


def solver_of(target: Target[Any]) -> Solver | None:
    """What a case says of how it was solved."""
    result = getattr(target, "result", None)
    return getattr(result.frames[result.selected[-1]], "solver", None) if result and result.selected else None


def knows_boundary(target: Target[Any]) -> bool:
    """The boundary that a model's `where` draws is not known."""
    return getattr(target.spec, "where", None) is None


def guarded(target: Target[Any], subject: str, checks: Iterable[Check], *key: str | int) -> Iterator[Check]:
    """One subject's checks, placed at `key`. What stops them does not stop the next subject."""
    try:
        for check in checks:
            yield replace(check, subject=subject, location=check.location or target.locate(*key))
    except CannotJudge as error:
        yield replace(fault(target, error, subject), location=target.locate(*key))
    except DeclarationError as error:
        error.key = error.key or key
        yield fault(target, error)


def for_each_law(
    target: Target[Any], checks: Callable[[BoundProblem, GoverningEquation], Iterable[Check]]
) -> Iterator[Check]:
    if target.spec.physics or target.spec.equation:
        for law in bound_problem(target).problem.laws:
            yield from guarded(target, law.subject, checks(bound_problem(target), law), *law.key)
