"""The text report, after the workflow commands that annotate a pull request."""

from __future__ import annotations

from collections import Counter

from pinneapple_check.records import Check, Report
from pinneapple_check.report import View, text
from pinneapple_check.report.identity import Repository
from pinneapple_check.report.outline import details, standing, worst_first

MAX_MESSAGE = 4096
_LEVELS = {"error": "error", "warning": "warning", "not run": "notice"}
_ROOM = {"error": 10, "warning": 10, "notice": 9}
"""A step keeps ten annotations of a level. One notice is kept back, to say how many were left out."""

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = {**_IN_MESSAGE, ":": "%3A", ",": "%2C"}


def write(report: Report, view: View) -> str:
    repository = Repository(report)
    wanted = [("error", error.splitlines(), {"title": "Internal error"}) for error in report.errors]
    wanted += [
        (_LEVELS[standing(check)], [check.message, *details(check)], _properties(check, repository))
        for check in worst_first(report.checks)
        if standing(check) in _LEVELS
    ]
    counts: Counter[str] = Counter()
    commands = []
    for level, lines, properties in wanted:
        counts[level] += 1
        if counts[level] <= _ROOM[level]:
            commands.append(_command(level, lines, properties))
    if left_out := len(wanted) - len(commands):
        message = f"{left_out} more are not annotated: see the step's log or summary. {report.tally()}"
        commands.append(_command("notice", [message], {"title": "pinneapple check"}))
    return "".join(commands) + text.write(report, view)


def _properties(check: Check, repository: Repository) -> dict[str, str]:
    path, line = repository.locate(check)
    title = (
        f"{check.rule} in {check.target}" if check.is_finding else f"{check.rule} not run on {check.target}"
    )
    return {"file": path, "line": str(line), "title": title}


def _command(level: str, lines: list[str], properties: dict[str, str]) -> str:
    pairs = (f"{key}={_escape(text.harmless(value), _IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(map(text.harmless, lines))[:MAX_MESSAGE]
    return f"::{level} {','.join(pairs)}::{_escape(message, _IN_MESSAGE)}\n"


def _escape(value: str, codes: dict[str, str]) -> str:
    return value.translate(str.maketrans(codes))
