"""From claims to what a reviewer decides by: the factors, the checklist and the decision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pinneapple_check.card.claims import Claim, Support, item_of
from pinneapple_check.config.card import FACTORS
from pinneapple_check.records import Decision, Status, TargetSummary
from pinneapple_check.rules.claims import APPLICABILITY, VALIDATION

REQUIRED = {"low": (2, ()), "medium": (3, (VALIDATION,)), "high": (5, FACTORS)}
"""By risk: how many factors must be VERIFIED, and which must be among them."""

MOST_NAMED = 4

_WHAT_WOULD_VERIFY = dict(
    zip(
        FACTORS,
        (
            "declare relations, an exact reference or agrees-with",
            "declare an equation or conditions, or name a grid study in card.studies",
            "declare card.truth, observations or an independent reference",
            "declare card.seeds, an ensemble, or std with observations",
            "declare card.truth, or queries with train-range",
        ),
        strict=True,
    )
)

_CHECKLIST = (
    # The item, the topics of the claims that answer it, and how to get such claims.
    ("Training reached a plateau", ("plateau",), "no loss history is declared"),
    ("Trainings with other seeds agree", ("seeds",), "no card.seeds or ensemble is declared"),
    ("Trainings with other loss weights agree", ("loss-weights",), "no card.loss-weights is declared"),
    ("The physics holds", ("physics",), "no relation, balance or equation is declared"),
    ("Boundary and initial conditions are covered", ("conditions",), "no equation is declared"),
    ("Errors are within the accepted ones", ("accuracy",), "no card.accepted-errors is declared"),
    ("Error bars are calibrated", ("calibration",), "there are no error bars with a reference"),
    ("Use stays where there is evidence", (APPLICABILITY,), "no train-range or card.truth is declared"),
)


class Factor(NamedTuple):
    name: str
    support: Support
    basis: str


class Item(NamedTuple):
    text: str
    status: Status
    evidence: str


def weigh(name: str, claims: Sequence[Claim]) -> Factor:
    """As good as its best decisive claim, unless any claim under it is contradicted."""
    own = [claim for claim in claims if claim.factor == name]
    if against := [claim for claim in own if claim.contradicted]:
        return Factor(name, Support.UNSUPPORTED, f"contradicted: {_texts(against)}")
    for support in (Support.VERIFIED, Support.INFERRED):
        if basis := [claim for claim in own if claim.decisive and claim.support is support]:
            unmet = ", ".join(f'"{claim.text}"' for claim in own if claim.unmet)
            caveat = f". Found false: {unmet}" if unmet else ""
            return Factor(name, support, _texts(basis) + caveat)
    return Factor(name, Support.UNSUPPORTED, f"no evidence that would settle it: {_WHAT_WOULD_VERIFY[name]}")


def _texts(claims: Sequence[Claim]) -> str:
    texts = Counter(
        "It keeps its relations" if claim.topic == "PC303" and not claim.contradicted else claim.text
        for claim in claims
    )
    counted = [text + (f" ({count} checks)" if count > 1 else "") for text, count in texts.items()]
    return ". ".join(counted[:MOST_NAMED]) + (
        f", and {len(rest)} more" if (rest := counted[MOST_NAMED:]) else ""
    )


def checklist(claims: Sequence[Claim]) -> list[Item]:
    items = []
    for text, topics, missing in _CHECKLIST:
        own = [claim for claim in claims if item_of(claim) in topics or claim.factor in topics]
        failed = [claim for claim in own if claim.contradicted or claim.unmet]
        if "accuracy" in topics:  # any comparison with the truth can refute it, and only its own confirms it
            failed = [claim for claim in claims if claim.factor == VALIDATION and claim.contradicted]
        measured = [claim for claim in own if claim.support is Support.VERIFIED]
        # Any one measurement settles a factor, and the truth settles what PC605 has no observations for.
        settled = {"PC605"} if any(claim.topic == "calibration" for claim in measured) else set()
        lacking = [claim for claim in own if claim.support is not Support.VERIFIED]
        unsettled = [claim for claim in lacking if claim.factor not in topics and claim.topic not in settled]
        if failed:
            items.append(Item(text, Status.FAIL, _evidence(failed)))
        elif measured and not unsettled:
            items.append(Item(text, Status.PASS, _evidence(measured)))
        else:
            items.append(Item(text, Status.NOT_RUN, _evidence(unsettled or own) or missing))
    return items


def _evidence(claims: Sequence[Claim]) -> str:
    texts = list(dict.fromkeys(claim.evidence for claim in claims))
    return "; ".join(texts) if len(texts) <= 2 else f"{len(texts)} claims, listed below"


def requirement(context: str | None, risk: str | None) -> tuple[int, Sequence[str], str]:
    """What is not stated is taken at its strictest, so that leaving a key out never helps."""
    count, among = REQUIRED[risk if context and risk else "high"]
    if not (context and risk):
        return count, among, f"With no {'risk' if context else 'context-of-use'} declared, all 5 are needed"
    including = f", {' and '.join(among)} among them" if 0 < len(among) < count else ""
    return count, among, f"{risk.capitalize()} risk needs {count}{including}"


def decide(
    summary: TargetSummary,
    claims: Sequence[Claim],
    factors: Sequence[Factor],
    context: str | None,
    risk: str | None,
) -> tuple[Decision, str]:
    """Never better than the decision of the checks alone."""
    verified = [factor.name for factor in factors if factor.support is Support.VERIFIED]
    count, among, rule = requirement(context, risk)
    reasons = [f"{len(verified)} of 5 factors {'is' if len(verified) == 1 else 'are'} VERIFIED", rule]
    against = sum(claim.contradicted for claim in claims)
    if against:
        reasons.insert(0, f"This run contradicts {against} claim{'s' * (against > 1)}")
    if summary.decision is not Decision.APPROVED:
        reasons.append(f"The checks alone give {summary.decision} ({summary.reason})")
    enough = len(verified) >= count and set(among) <= set(verified) and bool(context) and not against
    decision = Decision.REVIEW if summary.decision is Decision.APPROVED and not enough else summary.decision
    return decision, ". ".join(reasons) + "."
