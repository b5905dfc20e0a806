"""What every format agrees on: the word for a check, its details, and what comes first."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pinneapple_check.records import Check, Decision, Report, Status, TargetSummary
from pinneapple_check.report.counterexample import tabulate

Item = TypeVar("Item")

_WORDS = {Status.FAIL: "error", Status.WARN: "warning", Status.NOT_RUN: "not run", Status.PASS: "passed"}
_ONE_FAULT = ("PC305", "PC301", "PC302", "PC103", "PC104", "PC404")
"""Rules that see a broken equation, from the one that says most about it."""
_CAUSE = re.compile(r"first \((PC\d+)\)|not (?:all )?finite")
"""How a check that did not run names the finding that stopped it."""
_ORDER = ("error", "warning", "baselined", "not run", "passed")


def standing(check: Check) -> str:
    """The word under which the summary line counts this check."""
    return "baselined" if check.baselined else _WORDS[check.status]


def shown(checks: Sequence[Check], show_passed: bool) -> list[Check]:
    """What people are to read: no `not_run` that a PC004 repeats, or that another rule made up for."""
    if show_passed:
        return list(checks)
    repeated = {
        (check.target, *each)
        for check in checks
        if check.rule == "PC004"
        for each in check.evidence["not_run"]
    }
    return [
        check
        for check in checks
        if check.is_finding
        or (check.cut_short and check.passed)
        or (check.is_unjudged and (check.target, check.rule, check.subject) not in repeated)
    ]


def worst_first(checks: Iterable[Check]) -> list[Check]:
    """Formats with a limit cut from the end. Otherwise equal checks keep their order."""
    return sorted(checks, key=lambda check: (_ORDER.index(standing(check)), not check.critical))


def by_decision(report: Report) -> list[TargetSummary]:
    """The targets, those that need attention first."""
    return sorted(report.targets, key=lambda target: -list(Decision).index(target.decision))


def by_target(checks: Iterable[Check]) -> dict[str, list[Check]]:
    groups = defaultdict(list)
    for check in checks:
        groups[check.target].append(check)
    return groups


def with_symptoms(checks: Sequence[Check]) -> list[tuple[Check, list[Check]]]:
    """In order, each check with the checks of other rules that its fault explains, and those left out."""
    symptoms: dict[int, list[Check]] = {id(check): [] for check in checks}
    for own in by_target(check for check in checks if standing(check) == "error").values():
        leads: dict[str, Check] = {}
        for check in sorted((c for c in own if c.rule in _ONE_FAULT), key=lambda c: _ONE_FAULT.index(c.rule)):
            if leads.setdefault(check.subject, check) is not check:
                symptoms[id(leads[check.subject])].append(check)
        # A field that is far from the solution, and meets its equation, has its conditions to blame.
        condition = next((check for check in own if check.rule.startswith("PC20")), None)
        for lead in leads.values():
            if condition and lead.rule == _ONE_FAULT[0] and not symptoms[id(lead)]:
                symptoms[id(condition)].append(lead)
    errors = {(c.target, c.rule): c for c in reversed(checks) if standing(c) == "error"}
    for check in (c for c in checks if c.rule == "PC004" or c.status is Status.NOT_RUN):
        if (named := _CAUSE.search(check.message)) and (
            cause := errors.get((check.target, named[1] or "PC403"))
        ):
            symptoms[id(cause)].append(check)
    under = {id(check) for each in symptoms.values() for check in each}
    return [(check, symptoms[id(check)]) for check in checks if id(check) not in under]


def details(check: Check) -> list[str]:
    """The lines of plain text under a check: its counterexample, its notes and its cure."""
    table = tabulate(check.counterexample).lines() if check.counterexample else []
    return table + remarks(check)


def remarks(check: Check) -> list[str]:
    notes = [*check.notes, *[f"fix: {check.cure}"] * bool(check.cure)]
    return [line for note in notes for line in note.splitlines()]


def fit(items: Sequence[Item], write: Callable[[Sequence[Item]], str], fits: Callable[[bytes], bool]) -> str:
    """`write` as many of the first `items` as a service takes, since it drops a larger file whole."""
    while not fits((text := write(items)).encode()) and items:
        items = items[: len(items) * 2 // 3]
    return text
