"""SARIF 2.1.0, within what GitHub code scanning reads and accepts."""

from __future__ import annotations

import os
import zlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from pinneapple_check.records import Check, Report, Status
from pinneapple_check.report import View
from pinneapple_check.report.identity import Repository, fingerprints
from pinneapple_check.report.json import dumps
from pinneapple_check.report.outline import details, fit, standing, worst_first
from pinneapple_check.report.text import harmless
from pinneapple_check.rules import RULES, Rule
from pinneapple_check.version import __version__

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MAX_RESULTS = 25_000
MAX_GZIPPED_BYTES = 9_900_000
MAX_DESCRIPTION = 1024


def write(report: Report, view: View) -> str:
    # GitHub opens an alert for every result, even a suppressed one, so only new findings are results.
    # What could not run is a notification.
    wanted = [check for check in worst_first(report.checks) if not check.passed and not check.baselined]
    marks = fingerprints(report)
    entries = [(check, marks[id(check)]) for check in wanted]
    repository = Repository(report)
    return fit(
        entries[:MAX_RESULTS],
        lambda some: dumps(_log(report, some, len(entries) - len(some), repository), indent=1) + "\n",
        lambda data: len(zlib.compress(data)) <= MAX_GZIPPED_BYTES,
    )


def _log(
    report: Report, entries: Sequence[tuple[Check, str]], left_out: int, repository: Repository
) -> dict[str, Any]:
    ids = sorted({check.rule or "unnamed" for check in report.checks})
    results = []
    notifications = [_notification("error", error) for error in report.errors]
    notifications += [_notification("note", notice) for notice in report.notices]
    if left_out:
        notifications.append(_notification("warning", f"{left_out} more were left out, to fit an upload"))
    for check, fingerprint in entries:
        id, locations = check.rule or "unnamed", _locations(check, repository)
        if check.status is Status.NOT_RUN:
            reason = _notification("note", f"{id} could not run on {check.target}: {check.message}")
            notifications.append({**reason, "associatedRule": {"id": id}, "locations": locations})
            continue
        record = check.to_json()
        results.append(
            {
                "ruleId": id,
                "ruleIndex": ids.index(id),
                "level": standing(check),
                "message": _message([f"{check.message} [{check.target}]", *details(check)]),
                "locations": locations,
                "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
                "properties": {key: record[key] for key in ("target", "subject", "value", "tolerance")},
            }
        )
    rules = [_rule(RULES.get(id) or Rule(id, id, "error", f"Rule {id}.")) for id in ids]
    run = {
        "tool": {"driver": {"name": "pinneapple-check", "semanticVersion": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}
        ],
        "results": results,
    }
    if category := _category(report):
        run["automationDetails"] = {"id": f"{category}/"}
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _category(report: Report) -> str:
    """Uploads of one category replace each other. Without one, GitHub derives it from the job."""
    chosen = os.environ.get("PINNEAPPLE_SARIF_CATEGORY", "").strip("/")
    if report.shard is None:
        return chosen
    index, count = report.shard
    return f"{chosen or 'pinneapple-check'}/shard-{index}-of-{count}"


def _rule(rule: Rule) -> dict[str, Any]:
    sections = rule.sections.items()
    detects = " ".join(f"{rule.summary} {rule.sections.get('Detects', '')}".split())
    return {
        "id": rule.id,
        "name": rule.name[:255],
        "shortDescription": {"text": _unbraced(rule.summary)[:MAX_DESCRIPTION]},
        "fullDescription": {"text": _unbraced(detects)[:MAX_DESCRIPTION]},
        "help": {
            "text": rule.doc,
            "markdown": "\n\n".join([rule.summary, *(f"**{title}:** {text}" for title, text in sections)]),
        },
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["physics"]},
    }


def _locations(check: Check, repository: Repository) -> list[dict[str, Any]]:
    path, line = repository.locate(check)
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    # The region is the whole line: a viewer stops at the line's end.
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1000}
    return [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]


def _notification(level: str, text: str) -> dict[str, Any]:
    return {"level": level, "message": _message(text.splitlines())}


def _message(lines: Sequence[str]) -> dict[str, str]:
    """Even in plain text, SARIF reads `[text](target)` as a link."""
    return {"text": _unbraced("\n".join(map(harmless, lines)).replace("](", "] (")) or "no message"}


def _unbraced(text: str) -> str:
    """A single brace would start a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
