"""From a claim to a `Check`: search, shrink, describe."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import count
from pinneapple_check.callables import as_model
from pinneapple_check.errors import CannotJudge, DeclarationError, Reason, UsageError, nearest
from pinneapple_check.metamorphic import wording
from pinneapple_check.metamorphic.budget import Pace, SearchBudget
from pinneapple_check.metamorphic.claims import SearchClaim
from pinneapple_check.metamorphic.domain import Domain, box_sampler
from pinneapple_check.metamorphic.kinds import Relation, relations_from_spec
from pinneapple_check.metamorphic.probe import Probe
from pinneapple_check.metamorphic.search import BUDGET, FIRST_SAMPLES, SearchResult, search
from pinneapple_check.records import Check, Report, Status, judge, not_run, verdict

METHODS = ("guided", "random", "hypothesis")
LEAST_SHARE = 0.05
"""A search that time cuts to less of its budget than this, and that found nothing, has judged nothing."""


class Effort(NamedTuple):
    method: str = "guided"
    budget: int = BUDGET
    seconds: float = math.inf
    seed: int = 0
    first_samples: int = FIRST_SAMPLES
    pace: Pace | None = None
    stochastic: bool = False
    thorough: bool = False
    """The search goes on after a violation, for the other places that break."""


def check_relations(
    model: Callable[..., Any],
    relations: Any,
    domain: Domain | Mapping[str, Any],
    n: int = FIRST_SAMPLES,
    search: str = "guided",
    *,
    budget: int = BUDGET,
    timeout: float | None = None,
    seed: int = 0,
    outputs: Sequence[str] = (),
    call: str | None = None,
    units: Mapping[str, str] | None = None,
) -> Report:
    """Search for a counterexample to each relation. One that holds vacuously gives a warning.

    The first `n` samples set the scales. `budget` is in model rows for each relation, and `timeout` in
    seconds for them all.
    """
    if search not in METHODS:
        raise UsageError(f"unknown search '{search}'; {nearest(str(search), METHODS)}")
    domain = domain if isinstance(domain, Domain) else box_sampler(domain)
    adapted = as_model(
        model, tuple(domain.inputs), outputs, call, categories=domain.categories, point_sets=domain.point_sets
    )
    claims = [relation.on(adapted, domain, units) for relation in relations_from_spec(relations)]
    timeout = math.inf if timeout is None else timeout
    if not timeout > 0:
        raise UsageError(f"found timeout = {timeout}, expected seconds above zero")
    effort = Effort(search, count("budget", budget), timeout, seed, count("n", n), Pace(timeout))
    deadline, checks = time.monotonic() + timeout, []
    for index, claim in enumerate(claims):
        seconds = (deadline - time.monotonic()) / (len(claims) - index)
        check = examine(
            claim,
            effort._replace(seconds=seconds),
            wording.preamble({"model": model}, {"outputs": outputs, "call": call}),
        )
        vacuous = check.evidence.get("vacuous")
        checks.append(
            replace(check, rule="PC304", status=Status.WARN) if vacuous else replace(check, rule="PC303")
        )
    return Report.of(checks)


def examine(claim: SearchClaim, effort: Effort, preamble: Sequence[str] = ()) -> Check:
    """`preamble` is the Python that defines `model`, for the lines that reproduce a counterexample."""
    budget, pace = SearchBudget(effort.budget, effort.seconds), effort.pace or Pace()
    if not pace.allows(claim.rows):
        reason = f"{claim.name}: time ran out before its first trial: raise timeout"
        return not_run(reason, Reason.UNDER_RESOLVED, subject=claim.name, evaluations=0, cut_short=True)
    with np.errstate(all="ignore"):
        probe = Probe(claim, budget, effort.seed)
        try:
            if effort.stochastic and (isinstance(claim, Relation) or not claim.exact):
                from pinneapple_check.metamorphic.stochastic import examine_draws

                check = examine_draws(probe)
                check, searched = _unless_vacuous(probe, check) if check.passed else check, budget.spent
            else:
                outcome = search(probe, effort.method, effort.first_samples)
                searched = budget.spent
                if outcome.counterexample is None:
                    check = _quiet(probe, outcome, effort)
                else:
                    from pinneapple_check.metamorphic.findings import finding

                    onward = effort.method if effort.thorough else None
                    check = finding(probe, outcome, outcome.counterexample, onward, preamble)
        except CannotJudge as error:
            check, searched = not_run(f"{claim.name}: {error}", error.reason), budget.spent
    pace.note(budget)
    evidence = {"search": effort.method, "searched": searched, **check.evidence}
    if budget.cut_short:
        evidence["budget"] = budget.spent
        check = _cut_short(check, claim, budget)
    return replace(
        check, subject=claim.name, evaluations=budget.spent, evidence=evidence, cut_short=budget.cut_short
    )


def _cut_short(check: Check, claim: SearchClaim, budget: SearchBudget) -> Check:
    if check.passed and budget.spent < LEAST_SHARE * budget.rows:
        return not_run(
            f"{claim.name}: time ran out after {budget.spent:,} of {budget.rows:,} rows, too few to go by: "
            f"raise timeout, or set budget = {budget.spent} to accept so short a search",
            Reason.UNDER_RESOLVED,
        )
    return replace(check, message=f"{check.message}; time ran out, and budget = {budget.spent} repeats this")


def _quiet(probe: Probe, outcome: SearchResult, effort: Effort) -> Check:
    claim, spent = probe.claim, probe.budget.spent
    if math.isnan(outcome.closest):
        if probe.names and not claim.needs_finite:
            raise CannotJudge("it has no finite value at any sample: fix the model or the expression")
        if probe.names:
            raise DeclarationError(
                "no sample can be judged: an expression is never finite, or every answer that is used again "
                "is outside the domain; correct the expression, or set extrapolate = true"
            )
        message = f"no trial could be judged in {spent} rows: raise budget or timeout"
        raise CannotJudge(message, Reason.UNDER_RESOLVED)
    if probe.unsettled:
        message = f"{spent:,} rows are too few to tell a faint violation from noise: raise budget or timeout"
        raise CannotJudge(message, Reason.UNDER_RESOLVED)
    what = f"{claim.name}: {claim.measure(wording.listed(list(dict.fromkeys(probe.names))))}"
    looked = f"{spent:,} row{'s' * (spent != 1)} of {effort.method} search"
    if claim.exact:
        check = verdict(True, f"{what} in all {looked}", value=0.0)
    elif outcome.noise > claim.tolerance:
        remedy = "raise the tolerance or give a scale, or compute in float64 and without a large offset"
        return judge(
            what, outcome.hidden, claim.tolerance, noise=max(outcome.hidden, outcome.noise), remedy=remedy
        )
    else:
        check = judge(f"{what} at its worst in {looked}", outcome.closest, claim.tolerance)
    return _unless_vacuous(probe, check)


def _unless_vacuous(probe: Probe, check: Check) -> Check:
    claim, spent = probe.claim, probe.budget.spent
    if not probe.varied and spent >= FIRST_SAMPLES:
        reason = "the output is the same over the whole domain: check that the model uses its inputs"
    elif claim.transforms and not probe.moved:
        reason = "it never moves an input: correct its transform, or give the input a range"
    elif spent >= FIRST_SAMPLES and (ignoring := _unresponsive(probe)):
        moved = claim.line or "the inputs that it moves"
        reason = f"{ignoring} does not depend on {moved}: check that the model uses its inputs"
    else:
        return check
    if not isinstance(claim, Relation):
        return check
    return not_run(f"{claim.name} holds only because {reason}", evidence={"vacuous": True})


def _unresponsive(probe: Probe) -> str:
    """A named output that ignores what the claim moves. Where none is named, one that responds will do."""
    if not probe.claim.needs_response:
        return ""
    named = (name for name in probe.claim.outputs if name not in probe.responsive)
    return next(named, "" if probe.responsive else "the output")
