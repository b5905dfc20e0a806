"""PC201, PC202, PC204 and PC205: what is declared on the boundary and at the start."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import CannotJudge, DeclarationError, Key
from pinneapple_check.records import Check, not_run
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import FIELDS, bound_problem, guarded
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.config.target import BoundarySpec


def _for_each_condition(
    target: Target[Any],
    kinds: tuple[str, ...],
    checks: Callable[[str, str, BoundarySpec, Key], Iterator[Check]],
) -> Iterator[Check]:
    for where, conditions in target.spec.bc.items():
        for name, condition in conditions.items():
            if any(getattr(condition, kind) for kind in kinds):
                key = ("bc", where, name)
                yield from guarded(target, f"{name} on {where}", checks(where, name, condition, key), *key)


@rule("PC201", "wrong-boundary-value", on=FIELDS, tolerances=["bc"], critical=True, judges=["bc"])
def wrong_boundary_value(target: Target[Any]) -> Iterator[Check]:
    """A field does not have its declared value on a boundary.

    Detects: A condition that was set to another value, on another face or in another unit, and a model that
    has not learnt it. The measure is the largest difference over the field's scale. For `slip`, it is the
    normal component.

    Assumes: A bare number is in the field's own unit, and a position in that of the coordinates.

    Cannot see: Points where two faces meet, which can hold only one value, and the first frame of a series.
    Where values lie at cell centres, a fault smaller than the error of extrapolating to the face.

    Method: Values on the boundary are compared directly. From cell centres they are extrapolated by a
    parabola, whose differences from a straight line and from a cubic set the allowance.

    Fix: Correct the condition in the solver, or weight it more in training. If the points are cell centres,
    declare `centering = "cell"`.
    """

    def checks(where: str, name: str, condition: BoundarySpec, key: Key) -> Iterator[Check]:
        from pinneapple_check.physics.conditions import (
            compared,
            on_boundary,
            through_boundary,
            value_on,
        )

        case = bound_problem(target)
        names = case.problem.names
        calculus = case.calculus(parts := names.field(name, key))
        boundary, scale = case.boundary(where, calculus.axes), case.scale(parts)
        if condition.value:
            declared = case.declared(condition.value, parts, key)
            take = partial(value_on, calculus, boundary, case.equation_of(parts[0]))
            found = on_boundary(calculus, boundary, declared, take)
        else:
            along = dict(zip(names.axes, names.along_axes(parts, f"for slip, {name}", key), strict=True))
            found = through_boundary(calculus, boundary, name, along)
        what = f"the error of {name} on {where}"
        yield compared(what, found, lambda _: scale, target.tolerance("bc"), calculus.axes)

    return _for_each_condition(target, ("value", "slip"), checks)


@rule("PC202", "wrong-initial-value", on=FIELDS, tolerances=["ic"], judges=["ic"])
def wrong_initial_value(target: Target[Any]) -> Iterator[Check]:
    """A field does not start from its declared initial value.

    Detects: A run from another state, and a model that has not learnt its start. The measure is the largest
    difference in the first frame over the field's scale.

    Assumes: The first frame, or the low end of a model's `t`, is the start. A first frame that is later than
    t = 0 and differs is `not_run`.

    Cannot see: The outermost points, which may hold the boundary's value, and the cells that a jump in the
    declared value passes through.

    Method: The declared expression is evaluated at the stored points, or at a model's samples.

    Fix: Correct the initial state, or store the frame at t = 0.
    """

    def checks(name: str) -> Iterator[Check]:
        from pinneapple_check.physics.conditions import at_start, compared

        case, key = bound_problem(target), ("ic", name)
        calculus = case.calculus(parts := case.problem.names.field(name, key))
        if (start := calculus.times[0]) is None:
            raise CannotJudge("there are no times, so no frame is known to be the start; add t")
        scale = case.scale(parts, with_start=True)
        found = at_start(calculus, case.declared(target.spec.ic[name], parts, key), scale)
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


@rule("PC204", "wrong-boundary-gradient", on=FIELDS, tolerances=["bc-gradient"], judges=["bc"])
def wrong_boundary_gradient(target: Target[Any]) -> Iterator[Check]:
    """A field does not have its declared normal gradient on a boundary.

    Detects: An insulated face that leaks, and a flux of the wrong size or sign. The measure is the largest
    difference of the outward normal derivative, over the larger of the declared gradient and the field's
    scale divided by the depth of the domain behind the face.

    Assumes: `gradient` is a derivative, not a flux: a heat flux q into the body is q / k.

    Cannot see: Points near the edges of the face, and a fault smaller than the error of the one-sided
    derivative.

    Method: One-sided differences of second order, with an allowance like that of PC201.
    With a steady equation, the balance of the cells beside the face on a grid of cells, and the nodal
    reactions on elements.

    Fix: Correct the condition in the solver. Check its sign: the normal points out of the domain.
    """

    def checks(where: str, name: str, condition: BoundarySpec, key: Key) -> Iterator[Check]:
        import numpy as np

        from pinneapple_check.physics.conditions import TraceComparison, compared, on_boundary
        from pinneapple_check.units import Unit

        case = bound_problem(target)
        names = case.problem.names
        calculus = case.calculus(parts := names.field(name, key))
        boundary, equation = case.boundary(where, calculus.axes), case.equation_of(parts[0])
        length = names.field_table.unit_of(boundary.axis or names.axes[0]) or Unit(
            1.0, 0.0, (0, 1, 0, 0, 0, 0, 0)
        )
        assert condition.gradient
        declared = case.declared(condition.gradient, parts, key, per=length)
        found = on_boundary(
            calculus, boundary, declared, lambda v, i: calculus.normal_gradient(v, boundary, i, equation)
        )
        found = (each._replace(name=f"the gradient of {each.name}") for each in found)
        extents, scale = np.ptp(calculus.bounds(), axis=0), case.scale(parts)

        def typical(each: TraceComparison) -> float:
            normals = each.trace.normals
            depth = extents.max() if normals is None else np.mean(np.abs(normals) @ extents)
            return float(max(np.nanmax(np.abs(each.wanted)), scale / depth))

        what = f"the error of the normal gradient of {name} on {where}"
        yield compared(what, found, typical, target.tolerance("bc-gradient"), calculus.axes)

    return _for_each_condition(target, ("gradient",), checks)


@rule("PC205", "not-periodic", on=FIELDS, tolerances=["bc"], judges=["bc"])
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
        yield compared(what, found, lambda _: scale, target.tolerance("bc"), calculus.axes, math.inf)

    return _for_each_condition(target, ("periodic",), checks)
