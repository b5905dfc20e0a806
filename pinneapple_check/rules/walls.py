"""PC203: walls hold the fluid still, unless something says otherwise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.records import Check, judge
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import bound_problem

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget


@rule(
    "PC203",
    "undeclared-wall-velocity",
    on=["result"],
    severity="warning",
    tolerances=["wall-velocity"],
    claim=claims.RuleClaim(claims.SOLUTION, "Its walls hold the fluid"),
    names_cure=True,
)
def undeclared_wall_velocity(target: ResultTarget) -> Iterator[Check]:
    """Fluid moves on a wall, and nothing declares that it should.

    Detects: A wall that was left slipping, or has an inlet's or outlet's condition. The measure is the
    largest speed on a patch of type `wall` over the largest in the case. In a case that is discovered and not
    declared, a wall whose own condition says that it slips or slides is only checked for flow through it.

    Assumes: An OpenFOAM case. A wall that moves with the mesh (`movingWallVelocity`) or with a rotating frame
    counts as still.

    Cannot see: A wall that the mesh calls a `patch`, and one that should move but does not, which PC201 finds
    once its velocity is declared.

    Method: The no-slip condition, on the patch values that the solver wrote or that its condition implies.

    Fix: Set the patch to `noSlip` in `0/U`. If it is meant to move, declare `bc.<patch>.U = [1, 0, 0]`, and
    if to slip, `bc.<patch>.U = { slip = true }`.
    """
    result, names = target.result, target.spec.roles.get("U", ("U",))
    frame = result.frames[result.selected[-1]] if result.selected else None
    # A solver of heat or of a tracer is only given its velocity.
    solves_flow = (
        frame
        and hasattr(frame, "solver")
        and (not (kind := KINDS.get(frame.solver.physics)) or kind.solenoidal)
    )
    if frame and solves_flow and len(names) == 1 and names[0] in frame.fields:
        yield from _checks(target, names[0])


def _checks(target: ResultTarget, name: str) -> Iterator[Check]:
    from pinneapple_check.numerics.fvm import VolumeCalculus
    from pinneapple_check.numerics.terms import Variable
    from pinneapple_check.physics.findings import at

    if target.result.frames[target.result.selected[-1]].fields[name].components != 3:
        return
    calculus = bound_problem(target).calculus([Variable(name, name)])
    assert isinstance(calculus, VolumeCalculus)
    declared = [
        bound_problem(target).boundary(where, calculus.axes)
        for where, fields in target.spec.bc.items()
        if {"u", name.lower()} & {each.lower() for each in fields}
    ]
    for wall in calculus.walls(name, declared, trust_case=target.declaration.discovered):
        patch = wall.patch.name
        yield judge(
            f"the relative speed {'through' if wall.crossing else 'on'} the wall {patch}",
            wall.share,
            target.tolerance("wall-velocity"),
            detail=f"it is {wall.speed:.3g} m/s{at(wall.place)}, by the condition {wall.condition}",
            subject=patch,
            location=wall.location,
            evidence={"worst": wall.place, "speed": wall.speed},
            notes=[f"if that is meant, declare bc.{patch}.{name} as a velocity or as {{ slip = true }}"]
            * bool(wall.share),
        )
