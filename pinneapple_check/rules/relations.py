"""PC303, PC304 and PC705: a model against itself, and against a second implementation."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.records import Check, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.searches import searched

if TYPE_CHECKING:
    from pinneapple_check.callables import Model
    from pinneapple_check.targets.model import ModelTarget


def _examined(target: ModelTarget) -> list[Check]:
    return []


def _relation_checks(target: ModelTarget) -> Iterator[Check]:
    """One search a relation, whichever of PC303 and PC304 asks first."""
    if not target.spec.relations:
        return
    from pinneapple_check.metamorphic.kinds import relations_from_spec

    def load_inverse(index: int, source: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Model:
        return target.load_model(source, ("relations", index, "inverse"), inputs, outputs)

    done = target.derived(_examined)
    for index, relation in enumerate(relations_from_spec(target.spec.relations)):
        if index == len(done):
            make = partial(
                relation.on, target.model, target.domain, target.spec.units, partial(load_inverse, index)
            )
            check = searched(target, ("relations", index), relation.name, make)
            done.append(_beside_known_error(target, check) if relation.kind == "monotonic" else check)
        yield done[index]


def _beside_known_error(target: ModelTarget, check: Check) -> Check:
    """A fitted model wiggles by about its own error, which its owner may decide to accept."""
    if not check.is_finding or "scale" not in check.evidence:
        return check
    from pinneapple_check.targets.predictions import known_error

    name, worst = check.evidence["of"], check.evidence["worst"]
    if not (math.isfinite(worst) and (known := known_error(target, name))):
        return check
    (error, source), size = known, worst * check.evidence["scale"]
    note = (
        f"at its worst that is {number(size)}, or {number(size / error)} times the model's RMS error "
        f"on {source}; to accept such wiggles, set tol = {1.5 * worst:.2g}"
    )
    return replace(check, notes=[note, *check.notes], evidence={**check.evidence, "known_error": error})


@rule(
    "PC303",
    "broken-relation",
    on=["model"],
    judges=["relations"],
    claim=claims.RuleClaim(claims.CODE, "It keeps the relation {}", True, "physics"),
)
def broken_relation(target: ModelTarget) -> Iterator[Check]:
    """A model breaks a declared metamorphic relation.

    Detects: An input at which two or more answers of the model contradict the relation by more than its
    `tol`. The measure is the difference (for a field, its RMS) over that output's standard deviation on the
    first samples, over the sample's own magnitude with `per-sample`, or over a fixed `scale`. An answer that
    is NaN or infinite breaks every relation.

    Assumes: The relation is true of the physics on its whole domain, and the model gives the same answer to
    the same input unless it is declared `stochastic`. A `tol` below the model's own round-off, and a search
    that `timeout` cuts to under 5 % of its `budget`, give `not_run`.

    Cannot see: An error that keeps every relation, such as a constant factor: add a `reference`. A search
    finds violations and cannot prove their absence; a narrow fault inside the domain that leaves no trace
    around it can escape.

    Method: Metamorphic testing (Chen, Cheung and Yiu, 1998). Within `budget` rows, a batched search tries
    corners, faces, decades and special values, scans lines for joints, and climbs the violation's own
    signal. Round-off is measured by differences (Moré and Wild, 2011). A counterexample is run again on its
    own, and shrunk to plain numbers.

    Fix: Repair or retrain the model around the counterexample, and keep its `examples` entry so that the
    next version meets it first. If the physics allows the behaviour there, narrow the relation with its own
    `domain` or `where`.
    """
    yield from _relation_checks(target)


@rule(
    "PC304",
    "vacuous-relation",
    on=["model"],
    severity="warning",
    claim=claims.RuleClaim(claims.CODE, "No relation holds merely because nothing moves", item="physics"),
    names_cure=True,
)
def vacuous_relation(target: ModelTarget) -> Iterator[Check]:
    """A relation holds for a reason that says nothing about the model.

    Detects: A relation that was not broken, and whose outputs are the same over the target's whole domain,
    or whose transform never moves an input; and a `monotonic` or `superposition` relation in an input that
    the output ignores. PC303 is then `not_run`. Also `permutation` on a point set, where `reorder` is meant.

    Assumes: A model is meant to depend on its inputs, and a transform to change them.

    Cannot see: A relation that is merely weak, such as a trend that is right in sign and wrong in size.
    `pinneapple mutate` measures that.

    Method: The inputs and answers of the search for PC303 are compared, along with samples of the whole
    domain.

    Fix: Check that the model's weights are loaded and its inputs passed on, or correct the transform.
    """
    held, kinds = [], [each.kind for each in target.spec.relations]
    for kind, check in zip(kinds, _relation_checks(target), strict=True):
        if (
            check.passed
            and kind == "permutation"
            and "reorder" not in kinds
            and (points := _point_set(target))
        ):
            message = (
                f"{check.subject} reorders the rows of a batch, and not the points of {points}: "
                f'for those declare {{ kind = "reorder", together = ["{points}"] }}'
            )
            yield verdict(False, message, subject=check.subject, location=check.location)
        elif check.evidence.get("vacuous"):
            yield verdict(False, check.message, subject=check.subject, location=check.location)
        elif check.passed:
            held.append(check.subject)
        elif check.rule and "PC303" not in target.session.rules:
            yield check
    if held:
        yield verdict(True, f"no vacuous pass among {', '.join(held)}", subject="relations")


def _point_set(target: ModelTarget) -> str | None:
    inputs = target.domain.inputs.items()
    return next((name for name, each in inputs if each.shape[1:] in ((2,), (3,))), None)


@rule(
    "PC705",
    "implementations-disagree",
    on=["model"],
    tolerances=["agreement"],
    judges=["agrees-with"],
    claim=claims.RuleClaim(claims.CODE, "A second implementation agrees", True),
)
def implementations_disagree(target: ModelTarget) -> Iterator[Check]:
    """Two implementations of one model give different answers.

    Detects: An input at which an output of `path` and of `agrees-with` differ by more than the `agreement`
    tolerance, relative to that output's standard deviation on the first samples, or at which either is not
    finite.

    Assumes: Both take the same inputs in the same units. Outputs are paired by name, else by order.

    Cannot see: An error that both share, and which of the two is wrong. A tolerance below the round-off
    of a float32 model gives `not_run`.

    Method: Differential testing (McKeeman, 1998): both get identical inputs, and the search of PC303 looks
    for their worst disagreement.

    Fix: Compare both with a third source at the counterexample. If one is an approximation by design,
    set `tolerances = { agreement = ... }` to the error that you accept.
    """
    if target.spec.agrees_with is None:
        return
    from pinneapple_check.metamorphic.claims import Agreement

    def make() -> Agreement:
        second = target.load_model(target.spec.agrees_with, ("agrees-with",))
        return Agreement("agrees-with", target.model, target.domain, second, target.tolerance("agreement"))

    yield searched(target, ("agrees-with",), "agrees-with", make)
