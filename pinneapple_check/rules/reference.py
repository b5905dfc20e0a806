"""PC701 to PC704: a result against a stored or an exact reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import PinneappleError, Reason
from pinneapple_check.records import Check, judge, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import rule, variant

if TYPE_CHECKING:
    from pinneapple_check.fields.difference import Difference
    from pinneapple_check.targets import Target
    from pinneapple_check.targets.reference import ReferenceComparison
    from pinneapple_check.targets.result import ResultTarget

_REMEDY = "store the result and its reference on one mesh, or on finer ones"


def comparison_of(target: ResultTarget) -> ReferenceComparison:
    from pinneapple_check.targets.reference import ReferenceComparison

    return target.derived(ReferenceComparison)


def _judged(
    target: ResultTarget, quantities: bool, check: Callable[[Any, str, Any], Check | None]
) -> Iterator[Check]:
    """The check of each field, or of each quantity, or else why there is none."""
    from pinneapple_check.targets.reference import Unusable

    comparison = comparison_of(target)
    for name, outcome in comparison.outcomes.items():
        is_whole = name == "reference" and quantities and "PC701" not in target.session.rules
        if comparison.is_quantity(name) != quantities and not is_whole:
            continue
        if isinstance(outcome, Unusable):
            reason = f"the reference cannot be used: {outcome}"
            yield not_run(reason, subject=name, location=target.locate("reference"))
        elif isinstance(outcome, PinneappleError):
            yield fault(target, outcome, name)
        elif not target.is_sound(target.stored_name(name.removesuffix(".amplitude"))):
            yield not_run(f"{name} is not finite everywhere; fix that first (PC403)", subject=name)
        elif found := check(target, name, outcome):
            yield found


def _field_check(
    target: Target[Any],
    name: str,
    difference: Difference,
    what: str,
    value: float,
    limit: float,
    noise: float,
) -> Check:
    found, known = difference.worst_pair
    worst = difference.worst
    check = judge(
        f"the {what} difference of {name} from its reference",
        value,
        limit,
        noise=noise,
        detail=f"RMSE {number(difference.rmse)}, relative L2 {number(difference.relative_l2)}, largest error "
        f"{number(difference.largest)}{worst or ''} ({found:.6g} for {known:.6g})",
        remedy=_REMEDY,
        subject=name,
        location=target.locate("reference"),
        notes=difference.notes,
        evidence={
            "rmse": difference.rmse,
            "relative_l2": difference.relative_l2,
            "max_error": difference.largest,
            "worst": worst.place if worst else {},
        },
    )
    if not check.is_finding:
        return check
    sides = {"above": difference.above, "below": difference.below, "rmse": difference.rmse}
    check = replace(check, extent={side: size for side, size in sides.items() if size})
    if difference.known.magnitude < 1e-12:
        check = replace(check, notes=[*check.notes, f"the reference of {name} is all but zero: set `abs`"])
    if difference.map:
        from pinneapple_check.physics.findings import map_figure

        title = f"Difference of {name} from its reference"
        check = replace(check, figure=map_figure(title, "difference", *difference.map))
    return check


def l2_check(target: Target[Any], name: str, difference: Difference) -> Check:
    from pinneapple_check.fields.difference import ratio

    own = target.spec.reference.rel_l2
    if (limit := target.spec.tolerances.get("rel-l2") if own is None else own) is not None:
        value, noise = difference.relative_l2, difference.noise
        return _field_check(target, name, difference, "relative L2", value, limit, noise)
    scale = difference.scale(limit := target.tolerance("difference"))
    value, noise = ratio(difference.rmse, scale), difference.rms_noise / scale if scale else 0.0
    check = _field_check(target, name, difference, "L2", value, limit, noise)
    note = f"measured against {number(scale)}, by which the reference varies; `rel-l2` measures by its size"
    return replace(check, notes=[*check.notes, note]) if check.is_finding and scale else check


def largest_check(target: Target[Any], name: str, difference: Difference) -> Check | None:
    from pinneapple_check.fields.difference import ratio

    if "max-error" not in target.spec.tolerances:
        return None
    scale = difference.known.scale
    value, noise = ratio(difference.largest, scale), difference.largest_noise / scale if scale else 0.0
    return _field_check(
        target, name, difference, "largest relative", value, target.tolerance("max-error"), noise
    )


@rule(
    "PC701",
    "differs-from-reference",
    on=["result"],
    tolerances=["difference", "rel-l2"],
    critical=True,
    judges=["reference"],
    per_sample=True,
    claim=claims.REPRODUCED,
)
def differs_from_reference(target: ResultTarget) -> Iterator[Check]:
    """A field differs from its reference.

    Detects: A regression against a stored baseline, and an error against an `exact` solution. The measure is
    the root mean square of the difference, across all places, components and shared times, over that of the
    reference about its mean. So an offset, such as 273 K or 1 bar, hides nothing down to round-off. A uniform
    reference is taken to vary by 1e-4 of its size. With `rel-l2` set, the measure is the L2 norm of the
    difference over that of the reference.
    The finding also gives the RMSE and the largest error with its place.

    Assumes: The reference is right. It may list its nodes in another order, lie on another mesh or use other
    units. Without `fields`, every field that both hold is compared. A difference under `abs` counts as none.

    Cannot see: A local error in a large field (set `max-error`).

    Method: The field with more values is interpolated to the places of the other. A difference that this
    interpolation or round-off could explain is `not_run`. Every place has the same weight.

    Fix: Find what changed near the place given. If the change is intended, replace the reference. For a
    field that is zero but for round-off, set `abs`.
    """
    return _judged(target, False, l2_check) if target.spec.reference else iter(())


@variant("PC701", on=["dataset"])
def stored_reference_of_samples(target: Target[Any]) -> Iterator[Check]:
    if target.spec.reference and not target.spec.reference.exact:
        message = "a stored reference is not compared with samples: give `exact`, or declare a [[result]]"
        yield not_run(message, Reason.UNSUPPORTED, subject="reference", location=target.locate("reference"))


@rule(
    "PC702",
    "quantity-differs",
    on=["result"],
    tolerances=["qoi"],
    critical=True,
    judges=["reference"],
    claim=claims.REPRODUCED,
)
def quantity_differs(target: ResultTarget) -> Iterator[Check]:
    """A quantity of interest differs from its known value.

    Detects: A change in a stored number, such as a drag coefficient, or in a model's answers to a table of
    known inputs and outputs. The measure is the difference over the known value. Unless `rel` or the
    tolerance `qoi` is set, it is over the range of the known series or column where that is less, so that
    an offset hides nothing. With `rel-l2`, a model's column is measured by its L2 norm.

    Assumes: A quantity is a row of a `name,value` table, a scalar array, or the last value of a time series.
    A solver's monitor that oscillates is compared by its mean and its amplitude over its last half.
    It passes within `rel` or within `abs`, and one with only `abs` is held to that alone.

    Cannot see: Errors that cancel in the quantity, and a model's errors between the rows of its table.

    Method: A relative or absolute comparison, in the result's unit.

    Fix: Find what changed, or replace the reference. Give `abs` to a quantity whose known value is zero.
    """

    def check(target: Any, name: str, pair: Any) -> Check:
        from pinneapple_check.fields.difference import ratio

        reference, apart = target.spec.reference, abs(pair.found - pair.known)
        own = reference.qoi.get(name) or reference.qoi.get(name.removesuffix(".amplitude"))
        floor = max(reference.abs, own.abs if own else 0.0)
        limit = (own.rel or 0.0) if own and (own.rel is not None or own.abs) else target.tolerance("qoi")
        is_declared = (own and own.rel is not None) or "qoi" in target.spec.tolerances
        size = abs(pair.known) if is_declared or not pair.span else min(abs(pair.known), pair.span)
        size = getattr(pair, "size", 0.0) or size
        return judge(
            f"the relative difference of {name} from its reference",
            0.0 if apart <= floor else ratio(apart, size),
            limit,
            detail=f"it is {pair.found:.7g} for {pair.known:.7g}"
            + (f", and `abs` is {floor:g}" if floor else ""),
            subject=name,
            location=target.locate("reference", "qoi", name),
            evidence={"found": pair.found, "known": pair.known},
            extent={"above" if pair.found > pair.known else "below": apart} if apart > limit * size else {},
        )

    return _judged(target, True, check) if target.spec.reference else iter(())


@rule(
    "PC703", "unusable-reference", on=["result"], severity="warning", claim=claims.REPRODUCED, names_cure=True
)
def unusable_reference(target: ResultTarget) -> Iterator[Check]:
    """A reference cannot be compared with its target.

    Detects: A reference that is missing or damaged, that lacks a named field, column or time, that is not
    finite, or that lies in another domain or has units of another dimension. The comparison is then
    `not_run`.

    Assumes: The reference is read with the target's `axes`, `domain` and `region`.

    Cannot see: A reference that can be read and is wrong.

    Method: The reference is opened and matched as for PC701 and PC702.

    Fix: The message names the cause. Write the reference again, or name the shared fields under `fields`.
    """
    if target.spec.reference is None:
        return
    from pinneapple_check.targets.reference import Unusable

    causes = {
        str(each): name for name, each in comparison_of(target).outcomes.items() if isinstance(each, Unusable)
    }
    if not causes:
        yield verdict(True, "the reference can be compared", subject="reference")
    for cause, name in causes.items():
        yield verdict(
            False, f"the reference cannot be used: {cause}", subject=name, location=target.locate("reference")
        )


@rule(
    "PC704",
    "local-difference",
    on=["result"],
    tolerances=["max-error"],
    critical=True,
    judges=["reference"],
    per_sample=True,
    claim=claims.REPRODUCED,
)
def local_difference(target: ResultTarget) -> Iterator[Check]:
    """A field differs from its reference at some place.

    Detects: A spike or a local error that an L2 norm dilutes. The measure is the largest absolute difference
    over the reference's scale: its range, or 1e-4 of its largest magnitude if that is more. It runs only when
    the tolerance `max-error` is set.

    Assumes: As for PC701.

    Cannot see: An error between the stored places. Across two meshes, a sharp front that is shifted by one
    cell gives a large difference.

    Method: The maximum norm of the difference that PC701 measures.

    Fix: Find what changed at that place. If the change is intended, replace the reference.
    """
    applies = target.spec.reference and "max-error" in target.spec.tolerances
    return _judged(target, False, largest_check) if applies else iter(())
