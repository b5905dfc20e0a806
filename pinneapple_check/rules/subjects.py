"""What the rules of physics share: a target's problem, and its subjects one by one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.records import Check
from pinneapple_check.rules.faults import fault
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.fields.polymesh_solver import Solver
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.physics.structures import Judged
    from pinneapple_check.targets.physics import BoundProblem
    from pinneapple_check.targets.physics.structures import Structures
    from pinneapple_check.targets.result import ResultTarget

FIELDS = ("result", "model")


def bound_problem(target: Target[Any]) -> BoundProblem:
    """Imported on first use: a target without physics does not pay for the calculus."""
    from pinneapple_check.targets.physics import bind

    return bind(target)


def solver_of(target: Target[Any]) -> Solver | None:
    """What a case says of how it was solved."""
    result = getattr(target, "result", None)
    return getattr(result.frames[result.selected[-1]], "solver", None) if result and result.selected else None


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


def structures(target: Target[Any]) -> Structures | None:
    """Imported on first use: only a result on a mesh has any."""
    from pinneapple_check.fields.geometry import Mesh

    if not isinstance(getattr(target, "result", None) and cast("ResultTarget", target).geometry, Mesh):
        return None
    from pinneapple_check.targets.physics.structures import structures_of

    return structures_of(cast("ResultTarget", target))


def by_stored_forces(target: Target[Any]) -> Judged | None:
    """A declared solid that is not linear, and whose nodal forces can be held against its loads."""
    solid = (found := structures(target)) and found.declared
    return solid if solid and not solid.structure.is_linear and solid.carries_loads else None


def as_bricks(target: Target[Any]) -> Judged | None:
    """A declared plate that fits a layer of bricks. That takes solves, so ask only of one that fails."""
    return found.layer if target.spec.plane_stress and (found := structures(target)) else None


def for_each_structure(
    target: Target[Any], checks: Callable[[Judged], Iterable[Check]], declared: bool = True
) -> Iterator[Check]:
    """Each step of a solver's deck and, if wanted, the solid that is `declared`."""
    if not (found := structures(target)):
        return
    for each in found.all(declared and not target.session.quick):
        try:
            with found.judging():
                made = list(checks(each))
            yield from made
        except CannotJudge as error:
            yield replace(fault(target, error, each.subject), location=target.locate("physics"))


def for_each_law(
    target: Target[Any], checks: Callable[[BoundProblem, GoverningEquation], Iterable[Check]]
) -> Iterator[Check]:
    if target.spec.physics or target.spec.equation:
        for law in bound_problem(target).problem.laws:
            yield from guarded(target, law.subject, checks(bound_problem(target), law), *law.key)
