"""What a card says, and how a check becomes one of its claims."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from pinneapple_check.config.card import FACTORS
from pinneapple_check.records import Check

CODE, SOLUTION, VALIDATION, UNCERTAINTY, APPLICABILITY = FACTORS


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


_BY_RULE: dict[str, tuple[str, str, bool]] = {
    # The longest prefix of the rule's id: its factor, what it claims, and whether that is decisive.
    "": (CODE, "A further rule finds nothing", False),
    "PC0": (CODE, "It can be loaded and checked as declared", False),
    "PC002": (CODE, "Something is declared that can be checked", False),
    "PC1": (SOLUTION, "What must be conserved is conserved", True),
    "PC2": (SOLUTION, "It meets its boundary or initial condition", True),
    "PC301": (SOLUTION, "It solves its equation", True),
    "PC302": (SOLUTION, "It solves its equation", True),
    "PC305": (SOLUTION, "It is the solution of its problem", True),
    "PC303": (CODE, "It keeps the relation {}", True),
    "PC304": (CODE, "No relation holds merely because nothing moves", False),
    "PC4": (CODE, "Its values are physically possible", False),
    "PC403": (CODE, "Its values are finite", False),
    "PC45": (CODE, "Its samples are sound", False),
    "PC5": (CODE, "Its units are right", False),
    "PC601": (APPLICABILITY, "The queries lie in the training range", True),
    "PC602": (APPLICABILITY, "The queries lie near training data", True),
    "PC603": (UNCERTAINTY, "The members of its ensemble agree", True),
    "PC604": (VALIDATION, "It agrees with observations", True),
    "PC605": (UNCERTAINTY, "Its error bars are calibrated", True),
    "PC606": (UNCERTAINTY, "A small disturbance changes little", False),
    "PC70": (CODE, "It reproduces its stored reference, which pins regressions only", False),
    "PC705": (CODE, "A second implementation agrees", True),
    "PC706": (SOLUTION, "The solution is grid-converged", True),
    "PC707": (CODE, "The scheme reaches its formal order", True),
    "PC8": (CODE, "Its files are the released ones, and safe to load", False),
    "PC9": (CODE, "Its method is validated in the catalog", False),
}
_EXACT = (CODE, "It matches an exact solution", True)
_INDEPENDENT = (VALIDATION, "It agrees with an independent reference", True)


def from_rule(check: Check, *, exact: bool = False, independent: bool = False) -> Claim:
    """Only its owner knows whether a reference is the truth or the model's own earlier answer."""
    prefix = max((each for each in _BY_RULE if check.rule.startswith(each)), key=len)
    entry = _BY_RULE[prefix]
    if prefix == "PC70":
        entry = _INDEPENDENT if independent else _EXACT if exact else entry
    claim = Claim.of(check, check.rule, *entry)
    return claim._replace(text=claim.text.format(check.subject), evidence=f"{check.rule}: {check.message}")
