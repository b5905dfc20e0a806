"""PC305: how far the fields are from the solution of their problem."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.records import RESOLVED, TOO_COARSE, Check, not_run, number
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import (
    FIELDS,
    bound_problem,
    for_each_law,
    for_each_structure,
    structures,
)
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.physics.problem import GoverningEquation
    from pinneapple_check.physics.structures import Judged
    from pinneapple_check.targets.physics import BoundProblem


@rule(
    "PC305",
    "solution-error",
    on=FIELDS,
    tolerances=["error", "model-error"],
    critical=True,
    judges=["physics", "equation"],
    decisive=True,
    per_sample=True,
    claim=claims.RuleClaim(claims.SOLUTION, "It is the solution of its problem", True, "physics"),
)
def solution_error(target: Target[Any]) -> Iterator[Check]:
    """The fields are too far from the solution of their problem.

    Detects: What a small residual hides: a solver that was stopped early, a parameter that is a few per cent
    off, a smooth error in a network. The measure is the largest distance from the solution, over the
    solution's range or, for a vector, its largest magnitude. The finding gives it in the field's unit, with
    its place and any one parameter that would explain it. A pass gives the mesh's discretisation error,
    which over 25 % withholds APPROVED.

    Assumes: An elliptic or parabolic equation, or one in time alone. Where no condition is declared, the
    stored boundary values are right. A smooth model may also be of a wave, of advection or of a system in
    time, whose error is marched from its residual. Of waves on a grid, only speed and spreading are judged.
    For other equations PC301 and PC302 judge alone.

    Cannot see: A wrong value or load on a boundary that nothing declares, which PC206 reports as not
    judged. An error that another discretisation on this mesh could make,
    unless `discretization = "native"` or the residual shows the mesh to be the solver's own.

    Method: Newton's method from the stored fields, with the Dirichlet and Neumann conditions as declared:
    Galerkin's method on elements and clouds, and finite volumes on grids, cells and models. A series is
    marched from its first frame. docs/verdicts.md says how the uncertainty is found. A solver's deck is
    solved with its own elements, and each card that cannot be reproduced is `not_run`.

    Fix: Compare the conditions and parameters of the run, or of the training, with those declared. If they
    agree, converge or train further.
    """

    def checks(case: BoundProblem, law: GoverningEquation) -> Iterator[Check]:
        try:
            yield (check := _judged(case, law))
            if check.passed and (mesh := check.evidence["discretisation_error"] or 0.0) > TOO_COARSE:
                message = (
                    f"finer cells and steps would change the solution by about {100 * mesh:.0f} %; refine"
                )
                yield not_run(message, Reason.UNDER_RESOLVED, value=mesh)
        except CannotJudge:
            if _key(target, "PC302", "PC301") not in target.session.rules and not target.session.quick:
                raise
        except DeclarationError:
            if not {"PC201", "PC301"} <= set(target.session.rules):  # they report it, each at its own key
                raise

    if target.affords("PC305", _key(target, "model-error", "error")):
        yield from for_each_law(target, checks)
        yield from _by_deck(target)


def _by_deck(target: Target[Any]) -> Iterator[Check]:
    def checks(each: Judged) -> Iterator[Check]:
        if each.structure.is_linear:
            yield each.error(target.tolerance("error"), target.tolerance("consistency"))

    yield from for_each_structure(target, checks, declared=False)
    if (found := structures(target)) and found.omissions():
        from pinneapple_check.physics.structures import unjudged

        yield from map(unjudged, found.omissions())


def _key(target: Target[Any], of_model: str, of_result: str) -> str:
    return of_model if target.spec.kind == "model" else of_result


def _judged(case: BoundProblem, law: GoverningEquation) -> Check:
    from pinneapple_check.physics.findings import distant, with_caveat

    (equation, calculus, caveat), error = case.form(law), case.solution_error(law)
    units = getattr(case.target, "unit_text", case.spec.units.get)
    unit = units(error.variables[0].field)
    judged = partial(
        distant, equation=equation, tolerance=case.error_tolerance, axes=calculus.axes, unit=unit
    )
    if (check := judged(error)).is_finding and law.kind and (found := _confirmed(case.target, error.fits)):
        name, stored = found
        check = judged(error._replace(fits={each: error.fits[each] for each in error.fits if each != name}))
        if error.fits[name] > 0:
            loads = "loads" if name == "E" else "sources, fluxes and films"
            cause = (
                f"{stored} confirms {name}, and {number(1 / error.fits[name])} times the {loads} would fit"
            )
            check = replace(check, message=f"{check.message}; {cause}")
    return with_caveat(check, caveat)


def _confirmed(target: Target[Any], fits: Mapping[str, float]) -> tuple[str, str] | None:
    """A fitted modulus or conductivity that a stored stress or flux shows to be right, with that field.

    The material and the loads move the field alike.
    """
    if not (fits.keys() & {"E", "k"} and (found := structures(target)) and (solid := found.declared)):
        return None
    name = "k" if solid.is_heat else "E"
    with suppress(CannotJudge), found.judging():
        for stored, _, misfit in solid.consistency.misfits:
            if name in fits and misfit.value < min(abs(1 / fits[name] - 1) / 3, RESOLVED):
                return name, stored
    return None


def by_solution(target: Target[Any], where: str, name: str | None) -> Check | None:
    """PC305's check, if it solved with the condition on a boundary: of the field `name`, or of any."""
    if "PC305" not in target.session.rules or not target.affords(
        "PC305", _key(target, "model-error", "error")
    ):
        return None
    case = bound_problem(target)
    parts = name and case.problem.names.field(name)
    for law in case.problem.laws:
        with suppress(CannotJudge, DeclarationError):
            imposed = case.solution_error(law).imposed
            if any(each.boundary.name == where and (not parts or each.variable in parts) for each in imposed):
                return _judged(case, law)
    return None
