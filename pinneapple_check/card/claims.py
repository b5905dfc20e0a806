"""What a card says, and how a check becomes one of its claims."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from pinneapple_check.records import Check
from pinneapple_check.rules import RULES
from pinneapple_check.rules.claims import CODE, REPRODUCED, VALIDATION, RuleClaim


class Support(StrEnum):
    """From best to worst."""

    VERIFIED = "VERIFIED"
    INFERRED = "INFERRED"
    UNSUPPORTED = "UNSUPPORTED"


class Claim(NamedTuple):
    topic: str
    """The id of the rule behind it, or the name of a study."""
    factor: str
    text: str
    support: Support
    evidence: str
    contradicted: bool = False
    """It was measured and is false, which is worse than having no evidence."""
    decisive: bool = True
    """It is enough for its factor. Finite values, say, are needed and prove little."""
    unmet: bool = False
    """It is false and nobody claimed it, so it fails its item of the checklist and contradicts nothing."""

    @classmethod
    def of(cls, check: Check, topic: str, factor: str, text: str, decisive: bool = True) -> Claim:
        support = Support.VERIFIED if check.passed else Support.UNSUPPORTED
        contradicted = check.is_finding and check.weight > 0
        return cls(topic, factor, text, support, check.message, contradicted, decisive)


def worst(*supports: Support) -> Support:
    return max(supports, key=list(Support).index)


_EXACT = RuleClaim(CODE, "It matches an exact solution", True)
_INDEPENDENT = RuleClaim(VALIDATION, "It agrees with an independent reference", True)


def from_rule(check: Check, *, exact: bool = False, independent: bool = False) -> Claim:
    """Only its owner knows whether a reference is the truth or the model's own earlier answer."""
    declared = RULES[check.rule].claim
    if declared == REPRODUCED:
        declared = _INDEPENDENT if independent else _EXACT if exact else declared
    claim = Claim.of(check, check.rule, declared.factor, declared.text, declared.sufficient)
    return claim._replace(text=claim.text.format(check.subject), evidence=f"{check.rule}: {check.message}")


def item_of(claim: Claim) -> str:
    """The item of the checklist that it answers."""
    return RULES[claim.topic].claim.item if claim.topic in RULES else claim.topic
