"""Running a target's checks and studies, and putting their claims together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pinneapple_check.api import run
from pinneapple_check.card.claims import Claim, Support, from_rule, worst
from pinneapple_check.card.conditions import conditions
from pinneapple_check.card.review import Factor, Item, checklist, decide, weigh
from pinneapple_check.card.studies import failure, measure
from pinneapple_check.config import Declaration
from pinneapple_check.config.card import FACTORS
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.engine.checking import make_target
from pinneapple_check.engine.picking import PathLike, Picked
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.engine.workers import call_isolated
from pinneapple_check.errors import PinneappleError, UsageError
from pinneapple_check.metamorphic.spec import InputSpec
from pinneapple_check.records import Check, Decision, Status, TargetSummary
from pinneapple_check.rules import RULES
from pinneapple_check.rules.claims import APPLICABILITY, CODE, VALIDATION
from pinneapple_check.verification.provenance import provenance


class Range(NamedTuple):
    input: str
    unit: str
    use: str
    trained: str


class Card(NamedTuple):
    target: TargetSummary
    """With the decision of the checks alone."""
    context_of_use: str | None
    risk: str | None
    decision: Decision
    reason: str
    ranges: Sequence[Range]
    where: str | None
    regions: Sequence[Claim]
    factors: Sequence[Factor]
    checklist: Sequence[Item]
    claims: Sequence[Claim]
    shifts: Sequence[Claim]
    rules_off: Sequence[str]
    checks: Sequence[Check]
    provenance: Mapping[str, Any]


def make_card(
    target: str | None = None,
    config: PathLike | None = None,
    *,
    seed: int | None = None,
    isolate: bool = True,
) -> Card:
    """The card of the named target, or of the only one. Nothing comes from the cache or a baseline."""
    declaration = _the_target(config, target)
    spec, plan = declaration.spec, make_plan(declaration, seed=seed)
    names = [spec.label, *spec.card.studies]
    report = run(config, targets=names, seed=seed, cache=False, baseline=False, isolate=isolate)
    if report.errors:
        raise UsageError("\n".join(report.errors))
    summary = next(each for each in report.targets if each.name == spec.label)
    own = [check for check in report.checks if check.target == spec.label]

    claims = [_claim(spec, check) for check in report.checks]
    claims += conditions(spec, own)
    if not any(check.rule.startswith(("PC001", "PC8")) and check.status is Status.FAIL for check in own):
        claims += _studies(declaration, plan.seed, isolate)
    claims += _citations(spec)
    # Behaviour outside the domain of use is shown, and does not count for or against use inside it.
    shells, shifts = ([c for c in claims if c.topic == t and not c.contradicted] for t in ("shell", "shift"))
    claims = [claim for claim in claims if claim not in shells and claim not in shifts]

    factors = [weigh(name, claims) for name in FACTORS]
    decision, reason = decide(summary, claims, factors, spec.context_of_use, spec.risk)
    inside = _domain_of_use(claims, factors)
    model = spec if isinstance(spec, ModelSpec) else None
    return Card(
        summary,
        spec.context_of_use,
        spec.risk,
        decision,
        reason,
        list(_ranges(model)) if model else [],
        str(model.where) if model and model.where else None,
        [inside, *(_no_better_than(inside, shell) for shell in shells)] if model else [],
        factors,
        checklist(claims),
        sorted(claims, key=lambda claim: FACTORS.index(claim.factor)),
        [_no_better_than(inside, shift) for shift in shifts],
        [id for id, rule in RULES.items() if id not in plan.rules and rule.judge_for(spec.kind)],
        report.checks,
        _with_card_files(report.provenance, declaration),
    )


def _the_target(config: PathLike | None, name: str | None) -> Declaration[Any]:
    declarations = Picked(config, names=[name] if name else ()).declarations
    candidates = [each for each in declarations if each.spec.kind != "integrity" or name]
    if not candidates:
        raise UsageError("there is no target here: `pinneapple init` writes a configuration")
    if len(candidates) > 1:
        names = ", ".join(each.spec.label for each in candidates[:20])
        raise UsageError(f"a card is for one target: name one of {names}")
    return candidates[0]


def _studies(declaration: Declaration[Any], seed: int, isolate: bool) -> list[Claim]:

    try:
        if not isolate:
            return measure(declaration, seed)
        timeout = make_target(declaration).timeout
        return call_isolated(measure, declaration, seed, timeout=timeout, folder=declaration.project.root)
    except PinneappleError as error:
        return [failure("robustness", CODE, error)]


def _with_card_files(record: Mapping[str, Any], declaration: Declaration[Any]) -> dict[str, Any]:
    card = declaration.spec.card
    sources = filter(None, (card.truth, *card.seeds, *card.loss_weights))
    files = (declaration.project.root / (each.rpartition(":")[0] or each) for each in sources)
    own = provenance(file for file in files if file.is_file())
    return {**record, "inputs": {**record["inputs"], **own["inputs"]}}


def _claim(spec: TargetSpec, check: Check) -> Claim:
    if check.target != spec.label:
        claim = from_rule(check)
        return claim._replace(evidence=f"{check.target}, {claim.evidence}")
    exact = bool(spec.reference and spec.reference.exact)
    claim = from_rule(check, exact=exact, independent=spec.card.independent_reference)
    for relation in spec.relations if isinstance(spec, ModelSpec) and check.rule == "PC303" else ():
        limits = [f"{name} is {_values(each)}" for name, each in relation.domain.items()]
        limits += [str(relation.where)] if relation.where else []
        if relation.name == check.subject and limits:
            return claim._replace(evidence=f"{claim.evidence} (only where {' and '.join(limits)})")
    return claim


def _citations(spec: TargetSpec) -> Iterator[Claim]:
    for each in spec.card.cite:
        support = Support.INFERRED if each.source else Support.UNSUPPORTED
        evidence = f"not measured here; from {each.source}" if each.source else "only stated: add its source"
        yield Claim("cited", each.factor, each.claim, support, evidence)


def _domain_of_use(claims: Sequence[Claim], factors: Sequence[Factor]) -> Claim:
    """It takes evidence of accuracy, evidence that this covers the domain, and nothing against it."""
    support = {factor.name: factor.support for factor in factors}
    measured = next((claim for claim in claims if claim.topic == "domain"), None)
    solved = any(claim.topic == "PC302" and claim.support is Support.VERIFIED for claim in claims)
    if any(claim.contradicted for claim in claims):
        standing, evidence = Support.UNSUPPORTED, "this run contradicts claims about the model"
    elif measured:
        standing, evidence = measured.support, measured.evidence
    elif Support.UNSUPPORTED not in (support[VALIDATION], support[APPLICABILITY]):
        standing, evidence = Support.INFERRED, "the checks hold, and errors known elsewhere should carry over"
    elif solved:
        standing, evidence = Support.INFERRED, "it solves its equation there, but its error was not measured"
    else:
        standing, evidence = Support.UNSUPPORTED, "nothing shows that its answers are accurate all over it"
    return Claim("domain", APPLICABILITY, "The domain of use", standing, evidence)


def _no_better_than(inside: Claim, outside: Claim) -> Claim:
    if (support := worst(inside.support, outside.support)) is outside.support:
        return outside
    return outside._replace(
        support=support, evidence=f"{outside.evidence}; but the domain of use itself is {support}"
    )


def _ranges(spec: ModelSpec) -> Iterator[Range]:
    for name, declared in spec.domain.items():
        trained = "{:g} to {:g}".format(*spec.train_range[name]) if name in spec.train_range else ""
        fallback = "" if spec.train_samples is None else f"see {spec.train_samples}"
        yield Range(name, spec.units.get(name, ""), _values(declared), trained or fallback or "not declared")


def _values(declared: InputSpec) -> str:
    if declared.choices:
        return "one of " + ", ".join(declared.categories or (f"{each:g}" for each in declared.choices))
    if declared.range is None:
        return f"like {declared.samples}"
    low, high = declared.range
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
