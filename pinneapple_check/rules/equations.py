"""PC301, PC302, PC404 and PC504: the equation itself, its maximum principle and its dimensions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.records import Check, judge, not_run, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.laws import own_residuals
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import (
    FIELDS,
    as_bricks,
    bound_problem,
    for_each_law,
    for_each_structure,
    solver_of,
    structures,
)
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.physics.structures import Judged
    from pinneapple_check.targets.physics import BoundProblem
    from pinneapple_check.targets.physics.model import BoundModel


def residual_checks(target: Target[Any], points: Mapping[str, Any] | None = None) -> Iterator[Check]:
    """The residual of each equation. For a model, `points` replace its own samples."""
    tolerance = target.tolerance("model-residual" if target.spec.kind == "model" else "residual")

    def checks(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
        from pinneapple_check.numerics.estimate.outliers import by_frame, past_the_start
        from pinneapple_check.physics.findings import measured, with_caveat

        equation, calculus, caveat = case.form(law)
        calculus = calculus if points is None else cast("BoundModel", case).at(calculus, points)
        diffuses = equation.time_order == 1 and any(term.kind == "diffusion" for term in equation.terms)
        measure = (past_the_start if diffuses and target.spec.kind != "model" else by_frame)(
            calculus, lambda: calculus.residual(equation, tolerance), tolerance
        )
        if measure.value > tolerance and law.kind and (layer := as_bricks(target)):
            yield layer.residual(tolerance)
            return
        yield with_caveat(
            measured(f"the residual of {law.name}", measure, equation, tolerance, calculus.axes), caveat
        )

    return for_each_law(target, checks)


@rule(
    "PC301",
    "pde-residual",
    on=["result"],
    tolerances=["residual"],
    critical=True,
    judges=["physics", "equation"],
    decisive=True,
    per_sample=True,
    claim=claims.SOLVED,
)
def pde_residual(target: Target[Any]) -> Iterator[Check]:
    """Stored fields do not solve their equation.

    Detects: A wrong parameter, source or unit, and a solver that was stopped early. The measure is the RMS
    of the residual over the RMS of the sum of the absolute terms, with each axis as a term of its own. The
    finding gives the worst place, the term that is out of balance there, and any one parameter whose
    change would remove the residual.

    Assumes: `physics` or `equation` is what the solver was meant to solve.

    Cannot see: A wrong factor on every term at once, such as a uniform conductivity without a source; a spike
    at one point of a fine mesh; wrong boundary values, which PC201 finds; and a smooth error or a parameter
    that is off by less than about a tenth, which PC305 finds.

    Method: Terms are evaluated in flux form: by finite volumes on grids and cells, in the weak form of the
    stored element on meshes, and by local polynomial fits on clouds. They are also summed under smooth
    windows, as in the method of weighted residuals, and the smaller ratio counts. Between frames, the time
    rule that fits best is used. Frames are pooled, and one that stands out is judged alone as well. A
    residual that round-off or the checker's own truncation error could explain is `not_run`.

    Fix: Compare the declared parameters and units with the solver's input, starting with the one that the
    message fits. If they agree, run the solver to a tighter tolerance.
    """
    if (own := own_residuals(target)) is not None:
        return chain(own, residual_checks(target))
    is_posed = (
        target.spec.physics or target.spec.equation or ((found := structures(target)) and found.is_known)
    )
    if (case := getattr(target, "case", None)) and not is_posed:
        if (solver := solver_of(target)) and solver.physics:
            raise CannotJudge(f"the last time lacks a field of the {solver.physics} equation; write them all")
        raise CannotJudge(
            "the solver's equation is not known; declare `physics` or `equation`", Reason.UNSUPPORTED
        )

    def checks(each: Judged) -> Iterator[Check]:
        if each.native or not each.structure.is_linear:
            yield each.residual(target.tolerance("residual"))

    others = (
        not_run(
            f"the solver's {name} equation is not known; declare it as `equation`",
            Reason.UNSUPPORTED,
            subject=name,
        )
        for name in (case.unposed() if case and not target.spec.equation else ())
    )
    return chain(residual_checks(target), for_each_structure(target, checks, _is_solid(target)), others)


def _is_solid(target: Target[Any]) -> bool:
    return bool(target.spec.physics and KINDS[target.spec.physics].is_solid)


@rule(
    "PC302",
    "model-residual",
    on=["model"],
    tolerances=["model-residual"],
    critical=True,
    judges=["physics", "equation"],
    decisive=True,
    claim=claims.SOLVED,
)
def model_residual(target: Target[Any]) -> Iterator[Check]:
    """A model's outputs do not solve their equation.

    Detects: An undertrained physics-informed network, and one that was trained on other parameters. The
    measure is that of PC301, at `n-points` samples of the domain.

    Assumes: The coordinates are the inputs `x`, `y`, `z` and `t`. Other inputs act as parameters. With a
    `where`, kinks are left to the balances and PC305.

    Cannot see: A fault in a region too small to hold a sample, and a trivial solution such as a constant,
    which only boundary and initial values rule out.

    Method: Fourth-order finite differences whose points all stay inside the domain and its `where`. The
    step is the finest at which two successive steps agree, so float32 round-off does not pass for a fault.
    Where no two agree, a torch or JAX model is differentiated by autograd.
    A model with kinks or jumps, such as a ReLU network, is sampled on a grid and judged as for PC301. So is
    one whose coefficient jumps, which must leave the flux the same on both sides.

    Fix: Train further, with more collocation points near the place that is named. If the message fits
    another value of a parameter, compare the declaration with the training script.
    """
    return residual_checks(target)


@rule(
    "PC404",
    "maximum-principle-broken",
    on=FIELDS,
    tolerances=["maximum-principle"],
    per_sample=True,
    claim=claims.CONSTRAINED,
)
def maximum_principle_broken(target: Target[Any]) -> Iterator[Check]:
    """A field that diffuses or is carried has an extreme that nothing could have made.

    Detects: An interior value above the greatest or below the least value on the boundary and, in a series,
    at the start. The measure is the overshoot over the field's scale. With a source of one sign, only the
    other side is checked. Stable schemes ripple behind a front, so a stored field that is only carried
    is reported only if its variance grows while nothing comes in, or it overshoots by its whole range.

    Assumes: A scalar equation with diffusion along every axis or none, no reaction, and no stored velocity
    inside a divergence. In a series, the frames show the extremes that the boundary went through.

    Cannot see: An error that stays within the boundary's range.

    Method: The weak maximum principle for elliptic and parabolic equations (Protter and Weinberger, Maximum
    Principles in Differential Equations, 1967).

    Fix: Declare the source if there is one. Otherwise use a bounded convection scheme, a smaller time step
    or better-shaped cells near the place that is named.
    """

    def checks(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
        from pinneapple_check.physics.findings import at, with_caveat
        from pinneapple_check.physics.principle import carried, diffused, instability, overshoots

        if law.kind and not law.kind.is_scalar:
            return
        equation, calculus, caveat = case.form(law)
        limit, worst, scale = target.tolerance("maximum-principle"), None, 1.0
        if unknown := diffused(equation, calculus.axes):
            found = (
                each for setting in calculus.settings() for each in overshoots(equation, unknown, setting)
            )
            worst, scale = (
                max(found, key=lambda each: each.amount, default=None),
                case.scale([unknown]) or 1.0,
            )
        elif target.spec.kind == "result" and (unknown := carried(equation)):
            worst = instability(equation, unknown, calculus, limit)
        if not (unknown and worst):
            return
        bound = "the boundary and the start reach" if equation.time_order else "the boundary reaches"
        check = judge(
            f"the interior overshoot of {unknown.name}",
            max(0.0, worst.amount) / scale,
            limit,
            detail=f"it is {worst.found:.6g}{at(worst.place)}, and {bound} only {worst.bound:.6g}",
            evidence={"worst": worst.place, "found": worst.found, "bound": worst.bound},
        )
        yield with_caveat(check, caveat)

    return for_each_law(target, checks)


@rule("PC504", "parameter-dimension", on=FIELDS, claim=claims.RIGHT_UNITS)
def parameter_dimension(target: Target[Any]) -> Iterator[Check]:
    """A parameter is given in a unit of the wrong dimension.

    Detects: A dynamic viscosity given as `nu`, a film coefficient given as `k`, and the like. A built-in
    physics fixes each parameter's dimension. In a typed `equation`, the parameter's term must have the
    dimension of another term.

    Assumes: The parameter is written with its unit, and for a typed equation the fields have `units`.

    Cannot see: A bare number, and a wrong value in the right unit.

    Method: Dimensional homogeneity: the powers of the base units are compared.

    Fix: Give the quantity that the equation asks for, or rename the parameter, for example `nu` to `mu`.
    """
    spec = target.spec
    if (spec.physics or spec.equation) and any(amount.unit for amount in spec.parameters.values()):
        for name, found, needed, fits in bound_problem(target).dimensions:
            tail = "as the equation needs" if fits else f"but the equation needs a unit like {needed}"
            location = target.locate("parameters", name)
            yield verdict(fits, f"{name} is in {found}, {tail}", subject=name, location=location)
