"""PC201, PC202, PC204 and PC205: what is declared on the boundary and at the start."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, DeclarationError, Key, Reason
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.records import Check, is_outweighed, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.solutions import by_solution
from pinneapple_check.rules.subjects import (
    FIELDS,
    bound_problem,
    by_stored_forces,
    for_each_structure,
    guarded,
)
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.config.target import BoundarySpec
    from pinneapple_check.numerics.interface import Calculus, Trace
    from pinneapple_check.physics.conditions import TraceComparison
    from pinneapple_check.targets.physics.model import BoundModel

_GRADIENT_RESOLVED = 0.2
"""A gradient is an order less accurate than a value, and moves the field by a part of its own error only."""


def _for_each_condition(
    target: Target[Any],
    kinds: tuple[str, ...],
    checks: Callable[[str, str, BoundarySpec, Key], Iterator[Check]],
) -> Iterator[Check]:
    for where, conditions in target.spec.bc.items():
        for name, condition in conditions.items():
            if any(getattr(condition, kind) for kind in kinds):
                key = ("bc", where, name)
                found = (_or_by_solution(target, where, name, c) for c in checks(where, name, condition, key))
                yield from guarded(target, f"{name} on {where}", found, *key)


def _or_by_solution(target: Target[Any], where: str, name: str | None, check: Check) -> Check:
    """What a face cannot show, the whole field does, if it is the solution with that condition."""
    if check.passed or not (whole := by_solution(target, where, name)) or not whole.passed:
        return check
    if check.is_finding and not is_outweighed(check, whole.value or 0.0):
        return check
    message = (
        f"the condition on {where} holds as far as the field shows: it is the solution with that condition"
    )
    return verdict(True, f"{message}, to {number(100 * (whole.value or 0.0))} %")


def _traces(
    target: Target[Any], where: str, name: str, take: Callable[[Calculus], Callable[..., Trace]]
) -> tuple[Calculus, float, Iterator[TraceComparison]]:
    """The back end, the field's scale, and what `take` finds of an entry beside what is declared."""
    from pinneapple_check.physics.conditions import on_boundary

    case = bound_problem(target)
    calculus = case.calculus(parts := case.problem.names.field(name, ("bc", where, name)))
    conditions, equation = case.entry(where, name, calculus.axes), case.equation_of(parts[0])
    declared = [(each.variable, each.value) for each in conditions]
    found = on_boundary(calculus, conditions[0].boundary, declared, lambda *at: take(calculus)(*at, equation))
    return calculus, case.scale(parts), found


@rule(
    "PC201",
    "wrong-boundary-value",
    on=FIELDS,
    tolerances=["bc"],
    critical=True,
    judges=["bc"],
    per_sample=True,
    claim=claims.CONDITION_MET,
)
def wrong_boundary_value(target: Target[Any]) -> Iterator[Check]:
    """A field does not have its declared value on a boundary.

    Detects: A Dirichlet condition with another value, on another face or in another unit, and a model that
    has not learnt it. The measure is the largest difference over the field's scale. For `slip`, it is the
    normal component. A solver's deck is held to its own supports and constraints.

    Assumes: A bare number is in the field's own unit, and a position in that of the coordinates.

    Cannot see: Points where two faces meet, which can hold only one value, and the first frame of a series.
    Where values lie at cell centres, a fault smaller than the error of extrapolating to the face.

    Method: Values on the boundary are compared directly. From cell centres they are extrapolated by a
    parabola, or found from the balance of the cell beside the face. Where that is too uncertain, the
    condition passes if PC305 finds the field to be the solution that has it.

    Fix: Correct the condition in the solver, or weight it more in training. If the points are cell centres,
    declare `centering = "cell"`.
    """

    def checks(where: str, name: str, condition: BoundarySpec, key: Key) -> Iterator[Check]:
        from pinneapple_check.physics.conditions import compared, through_boundary

        case = bound_problem(target)
        calculus, scale, found = _traces(target, where, name, lambda calculus: calculus.boundary_value)
        if condition.slip:
            names = case.problem.names
            parts = names.field(name, key)
            along = dict(zip(names.axes, names.along_axes(parts, f"for slip, {name}", key), strict=True))
            found = through_boundary(calculus, case.boundary(where, calculus.axes, parts), name, along)
        what = f"the error of {name} on {where}"
        yield compared(what, found, lambda _: scale, case.limit(condition, "bc"), calculus.axes)

    yield from _for_each_condition(target, ("value", "components", "slip"), checks)
    yield from for_each_structure(target, lambda each: each.supports(target.tolerance("bc")), declared=False)


@rule(
    "PC202",
    "wrong-initial-value",
    on=FIELDS,
    tolerances=["ic"],
    judges=["ic"],
    per_sample=True,
    claim=claims.CONDITION_MET,
)
def wrong_initial_value(target: Target[Any]) -> Iterator[Check]:
    """A field does not start from its declared initial value.

    Detects: A run from another state, and a model that has not learnt its start. The measure is the largest
    difference in the first frame over the field's scale or, for an initial velocity `dt(u)`, over the
    greatest speed.

    Assumes: The first frame, or the low end of a model's `t`, is the start. A first frame that is later than
    t = 0 and differs is `not_run`.

    Cannot see: The outermost points, which may hold the boundary's value, and the cells that a jump in the
    declared value passes through.

    Method: The declared expression is evaluated at the stored points, or at a model's samples.

    Fix: Correct the initial state, or store the frame at t = 0.
    """

    def checks(name: str) -> Iterator[Check]:
        from pinneapple_check.physics.conditions import at_start, compared, initial, speed
        from pinneapple_check.units import unit

        case, key = bound_problem(target), ("ic", name)
        field, of_rate = initial(name)
        calculus = case.calculus(parts := case.problem.names.field(field, key))
        if (start := calculus.times[0]) is None:
            raise CannotJudge("there are no times, so no frame is known to be the start; add t")
        if calculus.steady and (target.spec.physics or target.spec.equation):
            raise CannotJudge(
                "the solver sought a steady state, so its times are iterations and no history; "
                "solve with a time scheme, or remove ic"
            )
        scale = case.scale(parts, with_start=True)
        per = (case.problem.names.field_table.unit_of("t") or unit("s")) if of_rate else None
        if of_rate:
            scale = speed(calculus, parts, scale)
        found = at_start(calculus, case.declared(target.spec.ic[name], parts, key, per), scale, bool(of_rate))
        check = compared(
            f"the error of {name} at the start", found, lambda _: scale, target.tolerance("ic"), calculus.axes
        )
        late = check.is_finding and start > 0 and target.spec.kind != "model"
        yield (
            not_run(f"the first frame is at t = {start:g}, after the start; store t = 0 too")
            if late
            else check
        )

    for name in target.spec.ic:
        yield from guarded(target, name, checks(name), "ic", name)


@rule(
    "PC204",
    "wrong-boundary-gradient",
    on=FIELDS,
    tolerances=["bc-gradient"],
    judges=["bc"],
    per_sample=True,
    claim=claims.CONDITION_MET,
)
def wrong_boundary_gradient(target: Target[Any]) -> Iterator[Check]:
    """A field does not have its declared normal gradient on a boundary.

    Detects: A Neumann condition that does not hold: an insulated or "free" face that leaks, and a flux of the
    wrong size or sign. The measure is the largest difference of the outward normal derivative, over the
    larger of the declared gradient and the field's scale divided by the depth of the domain behind the face.
    On a patch of an OpenFOAM case, the depth of a thin body is its length squared over eight thicknesses.

    Assumes: `gradient` is the outward derivative. A `flux` or a film is divided by the conductivity to give
    one. A pressure, traction or force holds if PC305 finds the field to be the solution that has it. A
    model's flux or traction is compared at each point, over the larger of the load and its RMS inside.

    Cannot see: Points near the edges of the face, and a fault smaller than the error of the one-sided
    derivative.

    Method: One-sided differences of second order, with an uncertainty like that of PC201.
    With a steady equation, the balance of the cells beside the face on a grid of cells, and the nodal
    reactions on elements.

    Fix: Correct the condition in the solver. Check its sign: the normal points out of the domain.
    """

    def checks(where: str, name: str, condition: BoundarySpec, key: Key) -> Iterator[Check]:
        calculus, scale, found = _traces(target, where, name, lambda calculus: calculus.normal_gradient)
        tolerance = bound_problem(target).limit(condition, "bc-gradient")
        yield gradient_error(f"{name} on {where}", calculus, found, scale, tolerance)

    yield from _for_each_condition(target, ("gradient",), checks)
    natural = _loads_on_model if target.spec.kind == "model" else _natural
    for where, conditions in target.spec.bc.items():
        for name in (name for name, each in conditions.items() if each.is_load):
            yield from guarded(target, f"{name} on {where}", natural(target, where, name), "bc", where, name)
    for where in (where for where, conditions in target.spec.bc.items() if not conditions):
        yield from guarded(target, where, natural(target, where), "bc", where)


def gradient_error(
    subject: str, calculus: Calculus, found: Iterable[TraceComparison], scale: float, tolerance: float
) -> Check:
    import numpy as np

    from pinneapple_check.physics.conditions import compared

    extents = np.ptp(calculus.bounds(), axis=0)

    def typical(each: TraceComparison) -> float:
        normals = each.trace.normals
        depth = extents.max() if normals is None else np.mean(np.abs(normals) @ extents)
        if each.trace.is_exact:  # along a thin body a leak adds up, as a source between two held ends does
            depth = max(depth, extents.max() ** 2 / (8 * depth))
        return float(max(np.nanmax(np.abs(each.wanted)), scale / depth))

    found = (each._replace(name=f"the gradient of {each.name}") for each in found)
    what = f"the error of the normal gradient of {subject}"
    return compared(what, found, typical, tolerance, calculus.axes, resolved=_GRADIENT_RESOLVED)


def _natural(target: Target[Any], where: str, name: str | None = None) -> Iterator[Check]:
    """The flux of a scalar that diffuses sets its gradient.

    Others are judged by the solution that has them.
    """
    from pinneapple_check.expressions import Call
    from pinneapple_check.numerics.estimate.weak_form import conductance, unknowns_of
    from pinneapple_check.numerics.interface import Condition, normal
    from pinneapple_check.numerics.terms import order
    from pinneapple_check.numerics.terms.algebra import product, total
    from pinneapple_check.physics.conditions import on_boundary

    case, is_known = bound_problem(target), False
    if target.spec.physics and KINDS[target.spec.physics].is_solid and (solid := by_stored_forces(target)):
        if (forces := solid.residual(target.tolerance("residual"))).passed:
            yield verdict(True, f"the condition on {where} holds, as the stored nodal forces show")
        elif not forces.is_finding:
            yield forces
        return
    for law in case.problem.laws:
        equation, calculus, _ = case.form(law)
        parts = unknowns_of(equation, calculus.axes)
        free = (Condition(each, case.boundary(where, calculus.axes, [each]), "flux") for each in parts)
        conditions = [
            c for c in (case.entry(where, name, calculus.axes) if name else free) if c.variable in parts
        ]
        is_known |= bool(conditions)
        if not any(calculus.faces(each.boundary) for each in conditions):
            continue
        if (
            len(parts) == 1
            and conditions[0].kind == "flux"
            and all(t.kind == "diffusion" for t in equation.terms if order(t.flux))
        ):
            variable, boundary, _, wanted = conditions[0]
            if name:
                across = total(
                    product(conductance(equation.terms, variable, a), normal(a), normal(a))
                    for a in calculus.axes
                )
                wanted = Call("/", (product(equation.weight, wanted), Call("abs", (across,))))
            take = partial(calculus.normal_gradient, equation=equation)
            try:
                if not (found := list(on_boundary(calculus, boundary, [(variable, wanted)], take))):
                    continue
                tolerance = (
                    case.limit(target.spec.bc[where][name], "bc-gradient")
                    if name
                    else target.tolerance("bc-gradient")
                )
                check = gradient_error(
                    f"{variable.name} on {where}", calculus, found, case.scale(parts), tolerance
                )
            except CannotJudge as error:
                check = not_run(str(error), error.reason)
        elif (whole := by_solution(target, where, name)) and whole.is_finding:
            continue
        else:
            message = (
                f"the {'load on' if name else 'flux through'} {where} is judged by "
                "PC305, which cannot solve with it here"
            )
            cure = "declare every support or held face, and store the solver's own mesh"
            check = not_run(f"{message}; {cure}", Reason.UNSUPPORTED)
        yield _or_by_solution(target, where, name, check)
    if not is_known:
        what = f"a load on {name}" if name else '"free"'
        raise DeclarationError(f"{what} needs an equation to say what the flux is: add physics or equation")


def _loads_on_model(target: Target[Any], where: str, name: str | None = None) -> Iterator[Check]:
    """A model has its flux or traction at every point, so no solve is needed."""
    from pinneapple_check.physics.conditions import compared
    from pinneapple_check.physics.fluxes import fluxes, loads_compared

    case = cast("BoundModel", bound_problem(target))
    calculus, key = case.back_end, "bc-gradient"
    diffusing = {
        each: of
        for law in case.problem.laws
        for each, of in fluxes(case.form(law).equation, calculus.axes).items()
    }
    loads = case.entry(where, name, calculus.axes) if name else case.free(where, list(diffusing))
    if not loads or any(each.variable not in diffusing for each in loads):
        raise DeclarationError(
            f"a load on {where} needs an equation with a flux of that field: add physics or equation"
        )
    found, scale = loads_compared(calculus, loads, diffusing, case.volume())
    if found or name:
        tolerance = case.limit(target.spec.bc[where][name], key) if name else target.tolerance(key)
        yield compared(
            f"the error of the load on {where}",
            found,
            lambda _: scale,
            tolerance,
            calculus.axes,
            _GRADIENT_RESOLVED,
        )


@rule(
    "PC205",
    "not-periodic",
    on=FIELDS,
    tolerances=["bc"],
    judges=["bc"],
    per_sample=True,
    claim=claims.CONDITION_MET,
)
def not_periodic(target: Target[Any]) -> Iterator[Check]:
    """A field differs between two faces that are declared periodic.

    Detects: A jump across the seam. The measure is the largest difference between matching places over the
    field's scale.

    Assumes: One face is a translation of the other. A pressure that drives the flow is not periodic.

    Cannot see: A kink at the seam. Where the end point may not be repeated, a jump no larger than the steps
    between neighbours inside the domain.

    Method: The two faces are compared place by place. On a grid, one and a half times the largest
    such step is allowed.

    Fix: Make the solver's boundary periodic, or build the period into the model's inputs.
    """

    def checks(where: str, name: str, condition: BoundarySpec, key: Key) -> Iterator[Check]:
        from pinneapple_check.physics.conditions import TraceComparison, compared, frames_with_conditions

        case = bound_problem(target)
        calculus = case.calculus(parts := case.problem.names.field(name, key))
        assert condition.periodic
        here, there = (case.boundary(each, calculus.axes) for each in (where, condition.periodic))
        if here.axis != there.axis or (here.axis and here.position == there.position) or where == there.name:
            raise DeclarationError(f"{there.name} is not the face opposite {where}", key)
        found = (
            TraceComparison(
                f"the jump of {part.name}", calculus.jump(part, here, there, i), 0.0, calculus.times[i]
            )
            for i in frames_with_conditions(calculus)
            for part in parts
        )
        what, scale = f"the difference of {name} between {where} and {there.name}", case.scale(parts)
        yield compared(what, found, lambda _: scale, case.limit(condition, "bc"), calculus.axes, math.inf)

    return _for_each_condition(target, ("periodic",), checks)
