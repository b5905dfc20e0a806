"""Whether every boundary, and the start, has a condition that was checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pinneapple_check.card.claims import Claim, Support
from pinneapple_check.config.target import TargetSpec
from pinneapple_check.records import Check
from pinneapple_check.rules import RULES
from pinneapple_check.rules.claims import SOLUTION


def conditions(spec: TargetSpec, checks: Sequence[Check]) -> Iterator[Claim]:
    judged = [check for check in checks if {"bc", "ic"} & set(RULES[check.rule].judges)]
    if not (judged or spec.physics or spec.equation):
        return
    held = sum(check.passed for check in judged)
    evidence = f"{held} of {len(judged)} checked conditions hold" if judged else "no bc or ic was checked"
    declared = [*(f"{name} on {where}" for where, names in spec.bc.items() for name in names), *spec.ic]
    gaps, covering = [], [check for check in checks if check.rule == "PC206"]
    if unchecked := [each for each in declared if each not in {check.subject for check in judged}]:
        gaps.append(f"no rule checked {', '.join(unchecked)}")
    gaps += [check.message for check in covering if not check.passed]
    if not covering:
        gaps.append("whether they cover the whole boundary was not measured")
    text, evidence = "Every boundary, and the start, has a condition that holds", "; ".join([evidence, *gaps])
    support = Support.VERIFIED if judged and held == len(judged) and not gaps else Support.UNSUPPORTED
    yield Claim(
        "conditions",
        SOLUTION,
        text,
        support,
        evidence,
        decisive=False,
        unmet=any(check.is_finding for check in (*judged, *covering)),
    )
