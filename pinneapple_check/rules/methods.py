"""PC901: the catalog of methods."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pinneapple_check.errors import nearest
from pinneapple_check.records import Check, Decision, summarise, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.targets import Target


@rule(
    "PC901",
    "unvalidated-method",
    on=["model", "result", "dataset", "study"],
    severity="warning",
    stage="last",
    claim=claims.RuleClaim(claims.CODE, "Its method is validated in the catalog"),
)
def unvalidated_method(target: Target[Any]) -> Iterator[Check]:
    """A target rests on a method that is not validated, or whose evidence no longer holds.

    Detects: A `method` that the `[[method]]` catalog lacks, lists as `experimental` or `untested`, or lists
    as `validated` with no `evidence` or with an evidence target that is not APPROVED in this run. Evidence
    targets get every rule that the configuration does not ignore, whatever `--select` says, and no baseline.

    Assumes: The evidence targets exercise the method as this target uses it.

    Cannot see: Whether the evidence is strong enough, or covers this target's regime.

    Method: Traceability from a claim to its evidence, as the credibility standards ASME V&V 40 and
    NASA-STD-7009 ask for.

    Fix: Repair the failing evidence, or add targets that validate the method and then mark it `validated`.
    """
    if (name := target.spec.method) is None:
        return
    flaw = _flaw(target, name)
    message = f"method '{name}' {flaw or 'is validated, and its evidence passes'}"
    yield verdict(not flaw, message, subject=name, location=target.locate("method"))


def _flaw(target: Target[Any], name: str) -> str:
    catalog, limits = target.project.methods, target.project.check
    if name not in catalog:
        return f"is not in the catalog: add a [[method]] with this id; {nearest(name, catalog)}"
    if catalog[name].status != "validated":
        return f"is {catalog[name].status}, not validated"
    if not catalog[name].evidence:
        return "is marked validated with no evidence: name the targets that show it"
    summaries = (
        summarise(evidence, "", "", checks, limits.min_coverage, limits.min_score)
        for evidence, checks in target.session.evidence.items()
    )
    failing = [
        f"'{each.name}' ({each.reason})" for each in summaries if each.decision is not Decision.APPROVED
    ]
    return f"is marked validated, but its evidence does not pass: {', '.join(failing)}" if failing else ""
