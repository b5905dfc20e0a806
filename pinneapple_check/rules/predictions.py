"""The model variants of PC402, PC503, PC701 and PC704."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError
from pinneapple_check.expressions.functions import align
from pinneapple_check.records import Check
from pinneapple_check.rules.reference import l2_check, largest_check
from pinneapple_check.rules.registry import variant
from pinneapple_check.rules.searches import searched
from pinneapple_check.rules.subjects import bound_problem, guarded

if TYPE_CHECKING:
    from pinneapple_check.fields.difference import Difference
    from pinneapple_check.targets.model import ModelTarget


@variant("PC402", on=["model"])
def impossible_output(target: ModelTarget) -> Iterator[Check]:
    spec = target.spec
    outputs = spec.outputs or [name for name in spec.units if name not in target.inputs]
    if not (outputs and spec.domain):
        return
    from pinneapple_check.fields.limits import physical_limit
    from pinneapple_check.metamorphic.claims import Constraint, within

    for name in outputs:
        if limit := physical_limit(name, spec.units.get(name), [*target.inputs, *outputs]):
            possible = within(name, *limit.widened(target.tolerance), limit.strict)
            claim = partial(
                Constraint, f"the physical range of {name}", target.model, target.domain, possible
            )
            check = searched(target, ("units", name), name, claim)
            yield replace(check, notes=[limit.why, *check.notes]) if check.is_finding else check


@variant("PC503", on=["model"])
def implausible_output(target: ModelTarget) -> Iterator[Check]:
    if not (target.spec.units and target.spec.domain):
        return
    from pinneapple_check.fields.limits import plausible_ceiling
    from pinneapple_check.metamorphic.claims import Constraint, within

    spec = target.spec
    for name, text in spec.units.items():
        is_output = name in spec.outputs if spec.outputs else name not in (*target.inputs, *spec.parameters)
        if is_output and (ceiling := plausible_ceiling(name, text)):
            plausible = within(name, -ceiling[0], ceiling[0])
            claim = partial(
                Constraint, f"the plausible size of {name}", target.model, target.domain, plausible
            )
            check = searched(target, ("units", name), name, claim)
            why = f"{ceiling[0]:.3g} is the limit for {ceiling[1]}"
            yield replace(check, notes=[why, *check.notes]) if check.is_finding else check


def _against_exact(
    target: ModelTarget, judge: Callable[[ModelTarget, str, Difference], Check | None]
) -> Iterator[Check]:
    def checks(name: str) -> Iterator[Check]:
        if check := judge(target, name, _difference(target, name)):
            yield check

    for name in target.spec.reference.exact if target.spec.reference else ():
        yield from guarded(target, name, checks(name), "reference", "exact", name)


def _difference(target: ModelTarget, name: str) -> Difference:

    from pinneapple_check.fields.difference import Difference
    from pinneapple_check.fields.places import Spot
    from pinneapple_check.numerics.model.differences import column
    from pinneapple_check.numerics.terms import evaluate
    from pinneapple_check.targets.physics.model import BoundModel

    case, reference, key = bound_problem(target), target.spec.reference, ("reference", "exact", name)
    assert isinstance(case, BoundModel) and reference
    calculus = case.back_end
    columns, count = calculus.centres, calculus.count
    if name in columns and name not in calculus.outputs:  # a whole field for each sample
        found, exact = (
            columns[name],
            reference.exact[name].expression.evaluate({**target.parameters, **columns}),
        )
        known = np.asarray(align(exact, found)[0])
        if (
            any(a not in (1, b) for a, b in zip(known.shape, found.shape, strict=False))
            or known.ndim > found.ndim
        ):
            raise DeclarationError(f"the exact {name} has the shape {known.shape[1:]}, not {found.shape[1:]}")
        known = np.broadcast_to(known, found.shape)
    else:
        declared = case.declared(reference.exact[name], case.problem.names.field(name, key), key)
        found = np.column_stack([column(columns, variable) for variable, _ in declared])
        values = (evaluate(value, partial(column, columns)) for _, value in declared)
        known = np.column_stack([np.broadcast_to(each, count) for each in values])
    if not np.isfinite(found).all():
        raise CannotJudge(f"{name} is not finite everywhere; fix that first (PC403)")
    if not np.isfinite(known).any():
        raise CannotJudge(f"the exact {name} is nowhere a finite number; correct it")
    inputs = [*calculus.coordinates, *calculus.parameters]
    difference = Difference(reference.abs)
    apart = difference.add(
        found,
        known,
        lambda row: Spot(0.0, {each: float(columns[each][row]) for each in inputs}),
    )
    if shown := tuple(inputs[:2]):
        difference.map = (shown, np.column_stack([columns[each] for each in shown]), apart.max(axis=1))
    return difference


@variant("PC701", on=["model"])
def differs_from_exact(target: ModelTarget) -> Iterator[Check]:
    return _against_exact(target, l2_check)


@variant("PC704", on=["model"])
def differs_locally_from_exact(target: ModelTarget) -> Iterator[Check]:
    return _against_exact(target, largest_check) if "max-error" in target.spec.tolerances else iter(())
