"""GitLab's Code Quality report, which puts findings on the lines of a merge request."""

from __future__ import annotations

from pinneapple_check.records import Check, Report
from pinneapple_check.report import View
from pinneapple_check.report.identity import Repository, fingerprints
from pinneapple_check.report.json import dumps
from pinneapple_check.report.outline import shown, standing, worst_first

_SEVERITIES = {"error": "major", "warning": "minor", "not run": "info"}


def write(report: Report, view: View) -> str:
    repository, marks = Repository(report), fingerprints(report)

    def issue(check: Check) -> dict[str, object]:
        path, line = repository.locate(check)
        is_critical = check.critical and standing(check) == "error"
        return {
            "check_name": check.rule,
            "description": f"{check.rule} in {check.target}: {check.message}"
            if check.is_finding
            else f"{check.rule} not run on {check.target}: {check.message}",
            "fingerprint": marks[id(check)],
            "severity": "critical" if is_critical else _SEVERITIES[standing(check)],
            "location": {"path": path, "lines": {"begin": line}},
        }

    checks = worst_first(shown(report.checks, show_passed=False))
    return dumps([issue(each) for each in checks if standing(each) in _SEVERITIES], indent=2) + "\n"
