"""PC702 and PC703 on models: golden vectors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.records import Check, Curve, Figure, Location, Mark, judge, not_run, verdict
from pinneapple_check.rules.registry import variant

if TYPE_CHECKING:
    from pinneapple_check.callables.columns import Array
    from pinneapple_check.targets.golden import Golden, Vectors
    from pinneapple_check.targets.model import ModelTarget

_ROWS_LISTED, _ROWS_DRAWN = 10, 500


def _golden(target: ModelTarget) -> Golden:
    from pinneapple_check.targets.golden import Golden

    return target.derived(Golden)


def _has_table(target: ModelTarget) -> bool:
    return target.spec.reference is not None and target.spec.reference.path is not None


@variant("PC702", on=["model"])
def golden_vectors(target: ModelTarget) -> Iterator[Check]:
    if not _has_table(target):
        return
    assert target.spec.reference
    for vectors in _golden(target).vectors:
        own = target.spec.reference.qoi.get(vectors.name)
        limits = {"mean-rel": own.mean_rel, "nrmse": own.nrmse} if own else {}
        checks = [_score(target, vectors, key, limit) for key, limit in limits.items() if limit is not None]
        if not (own and checks) or own.rel is not None or own.abs:
            checks.append(_compare(target, vectors))
        yield max(checks, key=lambda each: (each.is_finding, not each.passed))
    for subject, error in _golden(target).faults.items():
        yield not_run(
            f"the reference cannot be used: {error}", subject=subject, location=target.locate("reference")
        )


@variant("PC703", on=["model"])
def unusable_vectors(target: ModelTarget) -> Iterator[Check]:
    if not _has_table(target):
        return
    for subject, error in _golden(target).faults.items():
        path, line = getattr(error, "path", None), getattr(error, "line", None)
        location = Location(str(path), line) if path and line else target.locate("reference")
        yield verdict(False, f"the reference cannot be used: {error}", subject=subject, location=location)


def _score(target: ModelTarget, vectors: Vectors, key: str, limit: float) -> Check:
    """Of a test set as a whole."""
    from pinneapple_check.metamorphic.wording import entry
    from pinneapple_check.uncertainty.skill import row_errors, variation

    name, rows, known, found, _ = vectors
    details: dict[str, Any] = {
        "subject": name,
        "evaluations": len(rows),
        "location": target.locate("reference"),
    }
    scale = _size(known) if key == "mean-rel" else np.full(len(rows), variation(known))
    if not scale.all():
        cause, other = ("is 0 in some rows", "nrmse") if key == "mean-rel" else ("does not vary", "mean-rel")
        return not_run(f"the known {name} {cause}, so `{key}` has no value: use `{other}`", **details)
    errors = np.sqrt(row_errors(known, found)) / scale
    value, what = (
        (errors.mean(), "mean relative error") if key == "mean-rel" else (_size(errors[None])[0], "nRMSE")
    )
    row = int(rows[worst := int(np.argmax(errors))])
    check = judge(f"the {what} of {name} on {len(rows):,} known values", value, limit, **details)
    place = f"it is worst in row {row + 1}, at {errors[worst]:.3g}"
    if known.ndim == 1:
        place += f", where the model gives {found[worst]:.7g} for {known[worst]:.7g}"
    check = replace(check, message=f"{check.message}; {place}", evidence={"row": row + 1, key: value})
    if not check.is_finding:
        return check
    inputs = {each: entry(column[row]) for each, column in _golden(target).inputs.items()}
    figure = _figure(name, rows + 1, errors, worst, limit) if np.isfinite(value) else None
    return replace(
        check,
        counterexample={"input": inputs, "output": {name: entry(found[worst])}},
        notes=list(islice(_unit_notes(target, vectors), 1)),
        figure=figure,
    )


def _compare(target: ModelTarget, vectors: Vectors) -> Check:

    from pinneapple_check.fields.difference import round_off

    name, rows, known, found, rounding = vectors
    tolerance, slack, measure = _limits(target, vectors)
    size, difference = _size(known), np.nan_to_num(_size(found - known), nan=np.inf, posinf=np.inf)
    scale = np.where(size > 0, size, size.max())  # a known zero has no size of its own
    if measure == "variation" and (span := _span(known)):
        blur = np.maximum(rounding, max(round_off(found), round_off(known)))
        scale = np.minimum(scale, np.maximum(span, blur / (tolerance or 1.0)))
    elif measure == "norm":
        scale = np.full(len(rows), _size(known[None])[0])
    details: dict[str, Any] = {
        "subject": name,
        "evaluations": len(rows),
        "location": target.locate("reference"),
    }
    if not (scale.any() or slack) and 0 < difference.max() < np.inf:
        reason = f"every known {name} is 0, and the model is off by {difference.max():.3g}: set `abs`"
        return not_run(reason, **details)
    with np.errstate(divide="ignore", invalid="ignore"):
        error, noise = np.where(difference > slack, difference / scale, 0), np.nan_to_num(rounding / scale)
    wrong = error > np.maximum(tolerance, noise)
    worst = int(np.argmax(np.where(wrong, error, 0) if wrong.any() else error))
    row = int(rows[worst])
    place = f"in row {row + 1}"
    if known.ndim == 1:
        place += f" the model gives {found[worst]:.7g} for {known[worst]:.7g}"
    what = f"relative difference of {name} from {len(rows):,} known value{'s' * (len(rows) > 1)}"
    remedy = "write the table with more digits"
    value, doubt = error[worst], noise[worst]
    if measure == "norm":
        what, value, doubt = what.replace("relative", "relative L2"), *_size(np.stack([error, noise]))
    check = judge(what, value, tolerance, noise=doubt, detail=place, remedy=remedy, **details)
    if not check.is_finding:
        return check
    listed = ", ".join(map(str, rows[wrong][:_ROWS_LISTED] + 1)) + ", ..." * int(wrong.sum() > _ROWS_LISTED)
    inputs = {each: column[row] for each, column in _golden(target).inputs.items()}
    notes = [f"{wrong.sum():,} of {len(rows):,} rows differ: {listed}"] if wrong.sum() > 1 else []
    apart = np.nan_to_num(found - known)[wrong]
    sizes = {"share": wrong.mean(), "above": apart.max(initial=0.0), "below": -apart.min(initial=0.0)}
    return replace(
        check,
        extent={side: float(size) for side, size in sizes.items() if size},
        location=_golden(target).table.location(row) or check.location,
        counterexample={"input": inputs, "output": {name: found[worst]}},
        evidence={**check.evidence, "row": row + 1, "known": known[worst], "count": wrong.sum()},
        notes=[*notes, *islice(_unit_notes(target, vectors), 1)],
        figure=_figure(name, rows + 1, error, worst, tolerance),
    )


def _unit_notes(target: ModelTarget, vectors: Vectors) -> Iterator[str]:
    """What suggests that the table is in other units than the model, the surest sign first."""
    from pinneapple_check.uncertainty.skill import rms_error
    from pinneapple_check.uncertainty.slips import UNIT_FACTORS

    table, names = _golden(target).table, [*_golden(target).inputs, vectors.name]
    units = {name: table.units.get(table.find(name) or "") for name in names if name not in target.spec.units}
    if listed := ", ".join(f"{name} in {unit}" for name, unit in units.items() if unit):
        yield f"the table has {listed}, taken as written: declare the model's own in `units`"
    for name, column in _golden(target).inputs.items():
        ends = target.spec.domain[name].range if name in target.spec.domain else None
        if ends and ((column < ends[0]) | (column > ends[1])).all():
            yield f"every {name} of the table is outside [{ends[0]:.3g}, {ends[1]:.3g}]: check its unit"
    for factor in UNIT_FACTORS:
        if rms_error(vectors.known, factor * vectors.found) < _size(vectors.known[None])[0] / 4:
            yield f"the table's {vectors.name} is about {factor:g} times the model's: check its unit"


def _limits(target: ModelTarget, vectors: Vectors) -> tuple[float, float, str]:
    """The relative and the absolute one, and what the first is relative to.

    That is each row's "size", the column's "norm", or by default its "variation". A quantity with only `abs`
    is held to that alone.
    """
    reference, declared, is_field = target.spec.reference, target.spec.tolerances, vectors.known.ndim > 1
    assert reference is not None
    own = reference.qoi.get(vectors.name)
    if own and (own.rel is not None or own.abs):
        return own.rel or 0.0, max(own.abs, reference.abs), "size"
    if reference.rel_l2 is None and not is_field and "qoi" in declared:
        return declared["qoi"], reference.abs, "size"
    if (limit := declared.get("rel-l2") if reference.rel_l2 is None else reference.rel_l2) is not None:
        return limit, reference.abs, "size" if is_field else "norm"
    return target.tolerance("difference" if is_field else "qoi"), reference.abs, "variation"


def _span(known: Array) -> float:
    """How much known values vary: the range of numbers, and the standard deviation of fields."""
    return float(known.max() - known.min() if known.ndim == 1 else known.std())


def _size(values: Array) -> Array:
    """The magnitude of each row: for a field, its root mean square."""
    return abs(values) if values.ndim == 1 else (values.reshape(len(values), -1) ** 2).mean(axis=1) ** 0.5


def _figure(name: str, rows: Array, error: Array, worst: int, tolerance: float) -> Figure:
    step = len(rows) // _ROWS_DRAWN + 1
    errors = Curve(name, rows[::step].tolist(), [float(f"{each:.4g}") for each in error[::step]], "dots")
    limit = Curve("limit", [int(rows[0]), int(rows[-1])], [tolerance] * 2, "dashed")
    marks = [Mark("worst", int(rows[worst]), float(error[worst]))]
    return Figure(
        f"{name} against its known values", "row", "relative difference", [errors, limit], None, marks
    )
