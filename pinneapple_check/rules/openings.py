"""PC206: the conditions that a problem lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.records import RESOLVED, TOO_COARSE, Check, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.boundaries import gradient_error
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import FIELDS, bound_problem, for_each_law, guarded
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.numerics.interface import Condition
    from pinneapple_check.numerics.terms import Equation, Variable
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.targets.physics import BoundProblem
    from pinneapple_check.targets.physics.model import BoundModel

_UNSEEN = "these data do not show where all of the boundary is"


@rule(
    "PC206",
    "open-boundary",
    on=FIELDS,
    severity="warning",
    critical=True,
    claim=claims.RuleClaim(claims.SOLUTION, "Its conditions fix the solution"),
    names_cure=True,
)
def open_boundary(target: Target[Any]) -> Iterator[Check]:
    """An equation lacks a condition that its solution depends on.

    Detects: A face, a part of the edge of `where`, an initial value or an initial velocity that nothing
    declares. An equation has a solution for every value there, so a network that was trained without a wall
    has a small residual and is wrong throughout. Also a level that nothing fixes, as with a gradient on every
    face. On a result these are `not_run`, and a face counts only if a flux or traction crosses it. Either
    withholds APPROVED.

    Assumes: An outflow of a first-order equation, a periodic face and an axis need nothing. A pressure stands
    for the velocity at an outlet, and `reference.exact` for all conditions of its field.

    Cannot see: A support or a load that is missing from both a result and its declaration, since a free face
    needs no entry. Whether conditions hold is for PC201, PC202, PC204 and PC205.

    Method: At samples of the boundary, conditions are counted: one for each field that diffuses across it,
    two in an equation of fourth order, and one for each characteristic that comes in. Where diffusion
    vanishes, Fichera's function decides. What a result leaves undeclared is judged as if it
    were declared free, as by PC204.

    Fix: Declare what the model was trained with, or the solver given; `integrals` may fix a level.
    `bc.boundary` is all of the boundary, and `bc.rest` what
    no other entry names. If the equation alone is of interest, put PC206 in the target's `ignore`.
    """
    if not (target.spec.physics or target.spec.equation) or not target.affords("PC206", ""):
        return
    if target.spec.kind == "model":
        yield from guarded(target, "", _lacking(target), "physics" if target.spec.physics else "equation")
    elif not (
        getattr(target, "case", None) or target.declaration.discovered
    ):  # a case has its own conditions
        yield from for_each_law(target, _undeclared)


def _undeclared(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
    from pinneapple_check.numerics.estimate.weak_form import unknowns_of

    with suppress(CannotJudge, DeclarationError):  # the rules for the equation and its conditions say why
        equation, calculus, _ = case.form(law)
        unknowns = unknowns_of(equation, calculus.axes)[: equation.rows]
        if calculus.axes and (acting := _acting(case, law, unknowns)):
            cure = "store the mesh, or give bc that edge's points" if acting == _UNSEEN else "add that to bc"
            yield not_run(f"{acting}; the result is judged only given its values there, so {cure}")
        elif loose := _floating(case, [equation], unknowns):
            yield not_run(loose)


def _acting(case: BoundProblem, law: GoverningEquation, unknowns: Sequence[Variable]) -> str | None:
    """What shows that the rest of the boundary is not free."""
    from pinneapple_check.numerics.estimate.solution_error import severity
    from pinneapple_check.physics.findings import at

    with suppress(CannotJudge):
        if "PC305" in case.target.session.rules and not case.solution_error(law).holds_stored:
            return None
    equation, calculus, _ = case.form(law)
    free = (problem := case.posed(equation, calculus.axes)).rest_free(unknowns)
    is_unseen = False
    try:
        if not any(calculus.faces(each.boundary) for each in free):
            return None
    except CannotJudge:  # the wall of a hole, unless a table or a curve declares it
        is_unseen = all(each.boundary.axis for each in problem.conditions)
    crossing, slope = None, _gradient(case, law, free)
    if slope and slope.is_finding:
        found = f"{number(slope.evidence['found'])}{at(slope.evidence['worst'])}"
        crossing = (
            f"a flux crosses an undeclared boundary: the outward gradient of {unknowns[0].name} is {found}"
        )
        if not equation.time_order:  # in a series it has no nodal reactions to go by
            return crossing
    looks_free = slope and slope.passed and slope.evidence.get("allowed", 0.0) <= RESOLVED
    try:
        held, tolerance = case.solution_error(law), case.error_tolerance
    except CannotJudge:
        return crossing
    if not held.holds_stored:
        return None
    if held.value > max(tolerance, min(held.uncertainty.total, tolerance + RESOLVED)):
        return None  # PC305 withholds APPROVED itself
    try:  # on a thin body, stored boundary values pin the field to within any limit
        error = case.solved(law, calculus, problem._replace(conditions=[*problem.conditions, *free]))
    except CannotJudge:
        return None if looks_free else crossing or "nothing shows whether an undeclared boundary is free"
    is_sure = severity(error, tolerance)[0]
    if not is_sure and error.value <= tolerance + RESOLVED:
        if (mesh := error.discretisation_error or 0.0) > TOO_COARSE >= (held.discretisation_error or 0.0):
            return f"with the undeclared boundary free, the discretisation error is about {100 * mesh:.0f} %"
        return _UNSEEN if is_unseen and error.holds_stored else None
    change = (
        f"{error.variables[0].field} would differ by {number(error.value * error.scale)}{at(error.worst)}"
    )
    if looks_free:  # its stored values hid most of the error
        return f"an undeclared boundary looks free, but if it is, {change}"
    acts = "holds or loads" if is_sure else "may hold or load"
    return crossing or f"something {acts} an undeclared boundary: if it were free, {change}"


def _gradient(case: BoundProblem, law: GoverningEquation, free: Sequence[Condition]) -> Check | None:
    """Of one diffusing scalar, which needs no solve."""
    from pinneapple_check.numerics.terms import ZERO, order
    from pinneapple_check.physics.conditions import on_boundary

    (equation, calculus, _), (unknown, rest, *_) = case.form(law), free[0]
    with suppress(CannotJudge):
        if len(free) == 1 and all(t.kind == "diffusion" for t in equation.terms if order(t.flux)):
            take = partial(calculus.normal_gradient, equation=equation)
            if not (found := list(on_boundary(calculus, rest, [(unknown, ZERO)], take))):
                return verdict(True, "all of the boundary is declared")
            limit = case.target.tolerance("bc-gradient")
            return gradient_error(unknown.name, calculus, found, case.scale([unknown]), limit)
    return None


def _floating(case: BoundProblem, equations: Sequence[Equation], unknowns: Sequence[Variable]) -> str:
    """Says of which unknowns any constant may be added to a solution."""
    from pinneapple_check.numerics.terms import ZERO, variables
    from pinneapple_check.numerics.terms.algebra import chain_rule, partial_derivative

    spec, names, axes = case.spec, case.problem.names, case.calculus(unknowns).axes
    fixed = {each for name in (spec.reference.exact if spec.reference else ()) for each in names.field(name)}
    fixed.update(variables(*(names.integrand(each.of) for each in spec.integrals)))
    for where, entries in spec.bc.items():
        for name in (name for name, entry in entries.items() if not entry.periodic):
            for variable, _, kind, value in case.entry(where, name, axes):
                fixed.update([variable] if kind in ("value", "stored") else variables(value))
    for term in (
        term for each in equations for term in each.terms if term.kind not in ("diffusion", "stress")
    ):
        own = chain_rule(term.flux if term.time_order else term.expression)
        fixed.update(each for each in unknowns if partial_derivative(own, each) != ZERO)
    loose = ", ".join(each.name for each in unknowns if each not in fixed)
    cure = "give a value in bc, or a total in integrals"
    return loose and f"nothing fixes the level of {loose}, so the problem has many solutions or none; {cure}"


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
        diffusing = [each for each in openings.unknowns if openings.order(each, calculus.axes) > 1]
        lacking = message if gaps else _floating(case, equations, diffusing)
        yield verdict(not lacking, lacking or "every condition that the solution depends on is declared")
