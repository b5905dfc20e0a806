"""PC206: the conditions that a model's problem lacks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.records import Check, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import bound_problem, guarded
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.targets.physics.model import BoundModel


@rule(
    "PC206",
    "open-boundary",
    on=["model"],
    severity="warning",
    critical=True,
    claim=claims.RuleClaim(claims.SOLUTION, "Its conditions fix the solution"),
)
def open_boundary(target: Target[Any]) -> Iterator[Check]:
    """A model's equation lacks a condition that its solution depends on.

    Detects: A face, a part of the edge of `where`, an initial value or an initial velocity that nothing
    declares. An equation has a solution for every value there, so a network that was trained without a wall
    has a small residual and is wrong throughout. The finding withholds APPROVED.

    Assumes: An outflow of a first-order equation, a periodic face and an axis need nothing. A pressure stands
    for the velocity at an outlet, and `reference.exact` for all conditions of its field.

    Cannot see: Conditions that are enough in number and do not settle the solution, such as a gradient on
    every face. Whether they hold is for PC201, PC202, PC204 and PC205.

    Method: At samples of the boundary, conditions are counted: one for each field that diffuses across it,
    two in an equation of fourth order, and one for each characteristic that comes in. Where diffusion
    vanishes, Fichera's function decides.

    Fix: Declare what the model was trained with. `bc.boundary` is all of the boundary, and `bc.rest` what
    no other entry names. If the equation alone is of interest, put PC206 in the target's `ignore`.
    """
    if (target.spec.physics or target.spec.equation) and target.affords("PC206", ""):
        yield from guarded(target, "", _lacking(target), "physics" if target.spec.physics else "equation")


def _lacking(target: Target[Any]) -> Iterator[Check]:
    from pinneapple_check.numerics.interface import Boundary, Condition
    from pinneapple_check.numerics.terms import ONE
    from pinneapple_check.physics.openings import Openings

    case = cast("BoundModel", bound_problem(target))
    with suppress(CannotJudge, DeclarationError):  # the rules for the equation and its conditions say why
        equations, calculus = [case.form(law).equation for law in case.problem.laws], case.back_end
        if case.problem.is_flow:  # a solve takes none in a body of revolution
            equations[0] = equations[0]._replace(pressure=case.problem.names.field("p")[0])
        if not (openings := Openings(calculus, equations)).unknowns:
            return
        names, reference = case.problem.names, target.spec.reference
        exact = [each for name in (reference.exact if reference else ()) for each in names.field(name)]
        start = list(
            openings.at_start([*case.start(), *((each, times) for each in exact for times in range(4))])
        )
        used = [each for equation in equations for each in equation.variables]
        conditions = [*case.as_typed(used)]
        conditions += [Condition(each, Boundary("", where=ONE), "stored") for each in exact]
        parts: dict[str, list[str]] = {}
        for fields, part in openings.on_boundary(conditions):
            parts.setdefault(fields, []).append(part)
        gaps = [f"{fields} on {', '.join(each)}" for fields, each in parts.items()]
        gaps += [f"{', '.join(start)} at the start"] * bool(start)
        keys = " and ".join(["bc"] * bool(parts) + ["ic"] * bool(start))
        message = (
            f"the solution depends on {' and on '.join(gaps)}, which nothing declares; add that to {keys}"
        )
        yield verdict(
            not gaps, message if gaps else "every condition that the solution depends on is declared"
        )
