"""Many checks, and the decision that they add up to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from pinneapple_check.errors import UsageError
from pinneapple_check.records.check import Check, Location, Status, plain
from pinneapple_check.version import __version__

SCHEMA_VERSION = 1
MIN_COVERAGE = 0.6
MIN_SCORE = 0.8
FAIL_ON = ("never", "error", "warning", "review")
"""What gives exit status 1: nothing, an error, also a warning, or also any decision but APPROVED."""
_MOST_NAMED = 6
_POINTS = {Status.PASS: 1.0, Status.WARN: 0.5, Status.FAIL: 0.0}


class Decision(StrEnum):
    """From best to worst."""

    APPROVED = "APPROVED"
    REVIEW = "REVIEW"
    REJECT = "REJECT"


class TargetSummary(NamedTuple):
    name: str
    kind: str
    path: str
    decision: Decision
    coverage: float
    score: float
    reason: str = ""
    """Why the decision is not APPROVED."""
    location: Location | None = None
    """Where it is declared."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> TargetSummary:
        location = Location(**data["location"]) if data.get("location") else None
        return cls(**data)._replace(decision=Decision(data["decision"]), location=location)


def summarise(
    name: str,
    kind: str,
    path: str,
    checks: Sequence[Check],
    min_coverage: float = MIN_COVERAGE,
    min_score: float = MIN_SCORE,
) -> TargetSummary:
    """Decide on one target. A baseline changes the exit status, never the decision."""
    ran = [check for check in checks if check.status is not Status.NOT_RUN]
    failed = [check for check in ran if check.status is Status.FAIL]
    unjudged = [check for check in checks if check.is_unjudged]
    coverage = len(ran) / (len(ran) + len(unjudged)) if ran else 0.0
    weight = sum(check.weight for check in ran)
    score = sum(check.weight * _POINTS[check.status] for check in ran) / weight if weight else 0.0

    def names(some: Sequence[Check]) -> str:
        return ", ".join(dict.fromkeys(check.rule or check.subject for check in some))

    decision = Decision.REVIEW
    if critical := [check for check in failed if check.critical]:
        decision, reason = Decision.REJECT, f"a critical check failed: {names(critical)}"
    elif failed:
        reason = f"failed: {names(failed)}"
    elif not checks:
        reason = "no check applied"
    elif critical := [check for check in unjudged if check.critical]:
        reason = f"a critical check could not run: {names(critical)}"
    elif critical := [check for check in ran if check.critical and check.is_finding]:
        reason = f"a critical check warned: {names(critical)}"
    elif coverage < min_coverage:
        reason = f"only {len(ran)} of {len(ran) + len(unjudged)} checks could run"
    elif not any(check.decisive for check in ran):
        reason = "nothing that ran is evidence: declare what must hold"
    elif score < min_score:
        reason = f"the score is {score:.2f}, under {min_score:g}"
    else:
        decision, reason = Decision.APPROVED, ""
    return TargetSummary(name, kind, path, decision, coverage, score, reason)


def strictest(levels: Iterable[str]) -> str:
    """Of several `fail-on`. Neither of the last two covers the other, so together they are both."""
    ordered = sorted(set(levels), key=FAIL_ON.index) or ["error"]
    return "+".join(ordered[-2:]) if ordered[-2:] == ["warning", "review"] else ordered[-1]


@dataclass(frozen=True)
class Report:
    checks: Sequence[Check]
    targets: Sequence[TargetSummary]
    notices: Sequence[str] = ()
    """Remarks on the run that judge no target, such as a stale baseline entry."""
    errors: Sequence[str] = ()
    """Faults of the checker itself."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    shard: tuple[int, int] | None = None
    fail_on: str = "error"
    empty: bool = False
    """The run was meant to check something, and found nothing."""

    @classmethod
    def of(cls, checks: Sequence[Check], name: str = "model", kind: str = "model") -> Report:
        """The report on one target in memory."""
        return cls(list(checks), [summarise(name, kind, name, checks)])

    @property
    def findings(self) -> list[Check]:
        return [check for check in self.checks if check.is_finding]

    @property
    def passed(self) -> bool:
        """No failure outside the baseline. `decision` also weighs warnings and what could not run."""
        return self.exit_status("error") == 0

    @property
    def decision(self) -> Decision:
        """The worst of the targets' decisions."""
        decisions = (target.decision for target in self.targets)
        return max(decisions, key=list(Decision).index, default=Decision.REVIEW)

    def __bool__(self) -> bool:
        return self.passed

    def require(self) -> Report:
        """Raise `AssertionError`, with the text report, unless the decision is APPROVED."""
        if self.decision is not Decision.APPROVED or not self.passed:
            from pinneapple_check.report import render

            raise AssertionError(render(self, "text"))
        return self

    def exit_status(self, fail_on: str | None = None) -> int:
        if self.errors or self.empty:
            return 2
        levels = (fail_on or self.fail_on).split("+")
        statuses = {check.status for check in self.checks if not check.baselined}
        return int(
            (Status.FAIL in statuses and "never" not in levels)
            or (Status.WARN in statuses and "warning" in levels)
            or ("review" in levels and any(each.decision is not Decision.APPROVED for each in self.targets))
        )

    def unjudged(self) -> str:
        """One line, "not judged: PC301 T in rod; PC102 U in duct", or none."""
        several = len(self.targets) > 1
        named = [
            " ".join(filter(None, (check.rule, check.subject, f"in {check.target}" * several)))
            for check in self.checks
            if check.is_unjudged
        ]
        more = [f"and {len(named) - _MOST_NAMED} more"] if named[_MOST_NAMED:] else []
        return f"not judged: {'; '.join([*named[:_MOST_NAMED], *more])}" if named else ""

    def tally(self) -> str:
        """One line: "1 error, 2 warnings, 9 passed in 2 targets"."""
        counts = Counter("baselined" if check.baselined else check.status for check in self.checks)
        parts = [
            counted(counts[Status.FAIL], "error"),
            counted(counts[Status.WARN], "warning"),
            f"{counts['baselined']} baselined",
            f"{counts[Status.NOT_RUN]} not run",
        ]
        parts = [part for part in parts if not part.startswith("0 ")] + [f"{counts[Status.PASS]} passed"]
        return f"{', '.join(parts)} in {counted(len(self.targets), 'target')}"

    def summary(self) -> str:
        """Every check that did not pass, a line each, then the tally and the decision."""
        lines = [
            " ".join(part for part in (check.status, check.rule, check.message) if part)
            for check in self.checks
            if not check.passed
        ]
        return "\n".join(filter(None, [*lines, self.unjudged(), f"{self.tally()}: {self.decision}"]))

    def to_json(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "version": __version__,
            "targets": plain(self.targets),
            "checks": [check.to_json() for check in self.checks],
            "notices": list(self.notices),
            "errors": list(self.errors),
            "shard": plain(self.shard),
            "fail_on": self.fail_on,
            "empty": self.empty,
            "provenance": plain(self.provenance),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Report:
        if (version := data["schema_version"]) != SCHEMA_VERSION:
            raise UsageError(f"this report has schema version {version}: upgrade pinneapple-check to read it")
        return cls(
            [Check.from_json(check) for check in data["checks"]],
            [TargetSummary.from_json(target) for target in data["targets"]],
            data.get("notices", ()),
            data.get("errors", ()),
            data.get("provenance", {}),
            tuple(data["shard"]) if data.get("shard") else None,
            data.get("fail_on", "error"),
            data.get("empty", False),
        )


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
