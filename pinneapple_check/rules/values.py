"""PC401 to PC403, and PC405: values that cannot be, or that a declaration rules out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import DeclarationError, PinneappleError, Reason, Unreadable
from pinneapple_check.records import Check, Status, not_run, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.expressions import Expression
    from pinneapple_check.fields.limits import Limit
    from pinneapple_check.fields.survey import Survey
    from pinneapple_check.targets.result import ResultTarget


def readable_surveys(target: ResultTarget) -> Iterator[Survey | Check]:
    """The survey of each field, or the finding that it cannot be read."""
    target.take_surveys(target.fields)
    for name in target.fields:
        try:
            yield target.survey(name)
        except Unreadable as error:
            yield fault(target, error)


@rule("PC401", "out-of-bounds", on=["result"], judges=["bounds"], per_sample=True, claim=claims.POSSIBLE)
def out_of_bounds(target: ResultTarget) -> Iterator[Check]:
    """A field or an output leaves its declared bounds.

    Detects: The largest distance of a value outside `bounds`, in the field's own unit. Stored fields are
    read at every point, cell and boundary face of the judged times. A model is searched over its domain.

    Assumes: Bounds include their ends, and hold for each component of a vector. An excess within the
    round-off of the stored precision is none. Fill values and masked places are left out.

    Cannot see: A wrong value inside the bounds. For a model, a region too small for the search to find.

    Method: The least and the greatest value are compared with the bounds.

    Fix: Retrain a model near the counterexample. In a result, an overshoot beside a front comes from an
    unbounded scheme or too long a time step, and a uniform offset from a unit.
    """
    for declared, (low, high) in target.spec.bounds.items():
        try:
            survey = target.survey(target.stored_name(declared, ("bounds", declared)))
        except PinneappleError as error:
            yield fault(target, error, declared)
            continue
        name, (least, most, _), span = survey.name, survey.extremes, f"[{low:g}, {high:g}]"
        if not survey.has_values:
            yield not_run(f"{name} has no finite value to compare with its bounds", subject=name)
            continue
        excess, extreme = survey.beyond(low, high)
        message = f"{name} stays within {span}: it spans [{least:g}, {most:g}]"
        evidence: dict[str, Any] = {"min": least, "max": most}
        location = target.locate("bounds", declared)
        if excess:
            spot = survey.spot(extreme)
            message = f"{name} is {_beside(extreme, low, high)}{spot}, outside {span}"
            evidence["worst"] = spot.place
            location = spot.location if spot.location and spot.location.line > 1 else location
        yield verdict(
            not excess,
            message,
            subject=name,
            value=excess,
            tolerance=0.0,
            location=location,
            evidence=evidence,
            extent=survey.extent(low, high) if excess else {},
        )


def _beside(value: float, *ends: float) -> str:
    """With enough digits to differ from the ends of a range."""
    digits = next((n for n in (4, 8, 12) if all(f"{value:.{n}g}" != f"{end:.{n}g}" for end in ends)), 17)
    return f"{value:.{digits}g}"


@rule(
    "PC402",
    "impossible-value",
    on=["result"],
    tolerances=["fraction-slack", "phase-slack"],
    per_sample=True,
    claim=claims.POSSIBLE,
)
def impossible_value(target: ResultTarget) -> Iterator[Check]:
    """A value is physically impossible.

    Detects: An absolute temperature or a density at or below 0, a fraction outside [0, 1], and a negative
    value of a quantity that has none, such as a viscosity, a heat capacity or rain. Rain, humidity and the
    like may undershoot by a little of their greatest value.
    The measure is the distance past the limit. Fractions
    get `fraction-slack`, and the phase fraction of a free surface `phase-slack`; within ten times that, its
    finding is a warning.

    Assumes: A quantity is known by its name together with a fitting unit, or with the company it keeps: `k`
    beside `epsilon` and a velocity, `rho` beside a velocity, a pressure and an energy. A name alone is not
    enough, since `k` may be a wavenumber and `T` a tracer.

    Cannot see: A quantity under an unusual name, or with no unit. Declare `units` or `bounds` for it.

    Method: The least and the greatest value are compared with the limits of the quantity.

    Fix: Check `units`: a negative temperature is often Celsius, labelled kelvin. Otherwise bound the scheme,
    or the model's output.
    """
    from pinneapple_check.fields.limits import physical_limit

    names = list(target.fields)
    for survey in readable_surveys(target):
        if isinstance(survey, Check):
            yield survey
            continue
        name, text, field = survey.name, target.unit_text(survey.name), target.fields[survey.name]
        limit = physical_limit(name, text, names, field.meaning)
        if not (limit and survey.has_values and field.components == 1):
            continue
        broken, extreme = limit.broken(survey.ranges, target.tolerance)
        if not broken:
            yield possible_check(name, limit)
            continue
        spot = survey.spot(float(extreme))
        yield replace(
            impossible_check(name, limit, target.tolerance, float(extreme), text, str(spot)),
            location=spot.location,
            evidence={"worst": spot.place, "min": survey.extremes.low, "max": survey.extremes.high},
            extent=survey.extent(limit.low, limit.high),
        )


def possible_check(name: str, limit: Limit) -> Check:
    return verdict(True, f"{name} is possible everywhere: {limit.why}", subject=name, value=0.0)


def impossible_check(
    name: str, limit: Limit, tolerance: Callable[[str], float], value: float, unit: str | None, where: str
) -> Check:
    shown = _beside(value, limit.high) + (f" {unit}" if unit and unit != "1" else "")
    is_slight = "phase-slack" in limit.slack and limit.distance(value) < 10 * tolerance("phase-slack")
    return Check(
        Status.WARN if is_slight else Status.FAIL,
        f"{name} is {shown}{where}, but {limit.why}",
        subject=name,
        value=float(limit.distance(value)),
        tolerance=limit.low - limit.widened(tolerance)[0],
    )


@rule(
    "PC403",
    "not-finite",
    on=["result"],
    critical=True,
    stage="first",
    per_sample=True,
    claim=claims.RuleClaim(claims.CODE, "Its values are finite"),
)
def not_finite(target: ResultTarget) -> Iterator[Check]:
    """A field or an output holds NaN or Inf.

    Detects: Values that are not finite, in any stored field of the judged times or in a model's outputs over
    its domain. The measure is their number. One finding covers all the fields of a result.

    Assumes: An empty cell is NaN, and Fortran's `********` Inf. Only a fill value or a mask in the file, or
    `mask = "nan"`, marks a value as absent. Even then NaN is a fault if it only spreads from frame to frame,
    fills a whole frame or all but the rim of a grid, or ends a time series. NaN as the fill value, which is
    xarray's default, counts only on a map or where there are other frames to compare.

    Cannot see: A blow-up that is still finite (see PC503), and one that has the look of a mask where NaN is
    declared to be one. For a model, a region too small for the search to find.

    Method: Every value is tested.

    Fix: Shorten the time step or relax the solver where it first appears, or narrow a model's `domain`.
    """
    for name, cause in target.result.unread.items():
        yield not_run(f"{name} was not read, as {cause}", Reason.UNSUPPORTED, subject=name)
    surveys = []
    for survey in readable_surveys(target):
        if isinstance(survey, Check):
            yield survey
        else:
            surveys.append(survey)
    flaws = [
        (survey.name, survey.flaw, survey.flaw.first)
        for survey in surveys
        if survey.flaw and survey.flaw.first
    ]
    if flaws:
        flaws.sort(key=lambda each: (each[2].place.get("t", 0.0), each[1].bad == each[1].total))
        (name, flaw, spot), *others = flaws
        share = (
            f"all {flaw.total:,} values"
            if flaw.bad == flaw.total
            else f"{flaw.bad:,} of {flaw.total:,} values"
        )
        word = "NaN" if spot.value != spot.value else "Inf"
        notes = [f"also not finite: {', '.join(other for other, _, _ in others)}"] if others else []
        if flaw.pattern is not None and flaw.total > 1 and not target.spec.mask:
            notes.append('if NaN or an empty cell marks a place outside the domain, set mask = "nan"')
        yield verdict(
            False,
            f"{name} is not finite in {share}: {word}{spot}" if flaw.total > 1 else f"{name} is {word}{spot}",
            subject=name,
            value=float(flaw.bad),
            tolerance=0.0,
            location=spot.location,
            notes=notes,
            extent={each.name: each.share_not_finite or 1.0 for each in surveys if each.flaw},
            evidence={"worst": spot.place, "fields": {each: gaps.bad for each, gaps, _ in flaws}},
        )
    elif held := [survey.name for survey in surveys if survey.has_values]:
        empty = [f"{survey.name} holds no value" for survey in surveys if not survey.has_values]
        listed = ", ".join(held[:8]) + (f" and {len(held) - 8} more" if held[8:] else "")
        yield verdict(True, f"every value of {listed} is finite", value=0.0, tolerance=0.0, notes=empty)
    elif surveys:
        yield not_run("every value is marked as absent: write the result again")
    elif target.declaration.discovered and not target.fields:  # a solver's input, beside its results
        yield verdict(True, "it holds a mesh with finite coordinates, and no field", value=0.0, tolerance=0.0)


@rule(
    "PC405",
    "constraint-broken",
    on=["result"],
    judges=["constraints"],
    per_sample=True,
    claim=claims.CONSTRAINED,
)
def constraint_broken(target: ResultTarget) -> Iterator[Check]:
    """A declared constraint does not hold.

    Detects: Places of a stored result, or inputs of a model, at which a condition in `constraints` is false.
    The measure is the largest difference between the sides of the comparison that makes it fail.

    Assumes: Fields and coordinates are in their stored units, and parameters in SI. In a result, `max`,
    `min`, `sum` and `mean` of a scalar field run over the frame, unweighted. Absent values are left out.

    Cannot see: What happens between the stored points, or in a region too small for the search to find. A
    condition has no tolerance, so write one into it: `abs(a + b - 1) < 1e-6`.

    Method: The condition is evaluated at every stored place.

    Fix: Correct the solver's set-up, the model or the constraint.
    """
    for index, condition in enumerate(target.spec.constraints):
        try:
            yield replace(_constraint(target, condition), location=target.locate("constraints", index))
        except DeclarationError as error:
            yield fault(target, DeclarationError(str(error), ("constraints", index)), str(condition))


def _constraint(target: ResultTarget, declared: Expression) -> Check:
    import numpy as np

    from pinneapple_check.expressions import Name
    from pinneapple_check.fields.statements import breaches, with_parameters

    condition, subject = with_parameters(declared, target.constants), str(declared)
    names = {name: target.stored_name(name) for name in condition.names - {"x", "y", "z", "t"}}
    condition = condition.substitute({name: Name(stored) for name, stored in names.items()})
    frames = (view() for view in target.views())
    found = [
        breaches(condition, f) for f in frames if f.fields and all(n in f.fields for n in names.values())
    ]
    if not found:
        raise DeclarationError(f"{subject} mixes arrays that lie on different axes: use one kind")
    count, total = sum(each[0] for each in found), sum(each[1] for each in found)
    if not total:
        return not_run(f"{subject} has no finite values to be tested on", subject=subject)
    if not count:
        return verdict(True, f"{subject} holds at all {total:,} places", subject=subject, value=0.0)
    spot, values = max(
        ((spot, values) for _, _, spot, values in found if spot), key=lambda each: each[0].value
    )
    shown = ", ".join(
        f"{n} = {np.array2string(v, formatter={'all': '{:.4g}'.format})}" for n, v in values.items()
    )
    where = (
        f"at {count:,} of {total:,} places, most{spot}, where {shown}"
        if values
        else f"by {spot.value:.4g}{spot}"
    )
    evidence = {"worst": spot.place, "values": values, "count": count}
    extent = {"share": count / total, "excess": spot.value}
    message = f"{subject} fails {where}"
    return verdict(False, message, subject=subject, value=spot.value, evidence=evidence, extent=extent)
