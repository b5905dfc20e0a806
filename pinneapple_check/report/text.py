"""The report for a terminal or a CI log."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pinneapple_check.records import Check, Decision, Report, Status
from pinneapple_check.report import View
from pinneapple_check.report.outline import by_decision, details, shown, standing, with_symptoms

Line = Sequence[tuple[str, str]]
"""Pieces of text, each with its rich style."""

MOST_LINES_A_DECISION = 8
DEFAULT_WIDTH = 100
_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "baselined": "dim",
    "not run": "cyan",
    "passed": "green",
    Decision.REJECT: "bold red",
    Decision.REVIEW: "bold yellow",
    Decision.APPROVED: "bold green",
}
_LOG_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\w*\[)")


def harmless(text: str) -> str:
    """`text` as one line that neither a terminal nor a CI runner takes for a command."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _LOG_COMMAND.sub(r"\g<0>\\", text)


def write(report: Report, view: View) -> str:
    lines: list[Line] = []
    cures: set[str] = set()
    for check, symptoms in with_symptoms(list(shown(report.checks, view.show_passed))):
        once = replace(check, cure="") if check.cure in cures else check
        lines += _check(once, symptoms, name_target=len(report.targets) > 1)
        cures.add("" if check.baselined else check.cure)
    lines += ([("note:", "bold cyan"), (notice, "")] for notice in report.notices)
    for error in report.errors:
        first, *rest = error.splitlines() or [""]
        lines += [[("internal error:", "bold red"), (first, "")], *([(f"    {line}", "")] for line in rest)]
    if lines and lines[-1]:
        lines.append([])
    lines += _decisions(report, view)
    lines += [[(report.unjudged(), "cyan")]] if report.unjudged() else []
    lines.append([(report.tally(), "bold")])
    return "".join(_paint(line, view.colour) + "\n" for line in lines)


def _check(check: Check, symptoms: Sequence[Check], name_target: bool) -> Iterator[Line]:
    word = standing(check)
    line = [(f"{check.location}:", "bold")] if check.location else []
    line.append((check.rule if word == "error" else f"{check.rule} ({word})", _STYLES[word]))
    line.append((check.message, ""))
    if name_target and not (check.location and check.location.path == check.target):
        line.append((f"[{check.target}]", "dim"))
    yield line
    alike: dict[str, dict[str, None]] = defaultdict(dict)
    for each in symptoms:
        alike[each.message][each.rule] = None
    more = [*details(check), *(f"also {', '.join(rules)}: {message}" for message, rules in alike.items())]
    if check.status is not Status.PASS and not check.baselined and more:
        yield from ([("  |", "blue"), (text, "")] for text in more)
        yield []


def _decisions(report: Report, view: View) -> Iterator[Line]:
    """Targets that share a decision and its reason share a line, so a thousand take no more than ten."""
    groups: dict[Decision, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for target in by_decision(report):
        groups[target.decision][target.reason].append(target.name)
    for decision, reasons in groups.items():
        label = (f"{decision:8}", _STYLES[decision])
        rows = list(reasons.items())
        if not view.show_passed and len(rows) > MOST_LINES_A_DECISION:
            rest = [name for _, names in rows[MOST_LINES_A_DECISION - 1 :] for name in names]
            rows[MOST_LINES_A_DECISION - 1 :] = [("for other reasons", rest)]
        for reason, names in rows:
            room = (view.width or DEFAULT_WIDTH) - len(reason) - 14
            listed = names if view.show_passed else [_some_of(names, room)]
            for text in listed:
                yield [label, (text, ""), *([(f"({reason})", "dim")] if reason else [])]


def _some_of(names: Sequence[str], room: int) -> str:
    if len(everyone := ", ".join(names)) <= room or len(names) == 1:
        return everyone
    room -= len(f" and {len(names)} more")
    count = 1
    while count < len(names) - 1 and len(", ".join(names[: count + 1])) <= room:
        count += 1
    return f"{', '.join(names[:count])} and {len(names) - count} more"


def _paint(line: Line, colour: bool) -> str:
    pieces = [(harmless(text), style) for text, style in line if text]
    if not colour:
        return " ".join(text for text, _ in pieces)
    from rich.style import Style

    return " ".join(Style.parse(style or "none").render(text) for text, style in pieces)
