"""JUnit XML as GitLab and Jenkins read it: a suite for each target, a test for each check."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pinneapple_check.records import Check, Report, Status
from pinneapple_check.report import View
from pinneapple_check.report.identity import Repository, fingerprints
from pinneapple_check.report.outline import details, fit, standing, worst_first
from pinneapple_check.report.text import harmless

MAX_BYTES = 29_000_000
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def write(report: Report, view: View) -> str:
    repository = Repository(report)
    marks = fingerprints(report)
    cases = [
        (check.target, _case(check, marks[id(check)], repository, report.fail_on))
        for check in worst_first(report.checks)
    ]
    return fit(cases, lambda some: _document(report, some), lambda data: len(data) <= MAX_BYTES)


def _document(report: Report, cases: Sequence[tuple[str, Element]]) -> str:
    own = [("error", f"internal error {number}", error) for number, error in enumerate(report.errors, 1)]
    if left_out := len(report.checks) - len(cases):
        own.append(("skipped", "left out", f"{left_out} more checks were left out, to fit an upload"))
    if not report.checks:  # Jenkins fails a build whose report has no test
        own.append(("skipped", "nothing to check", "no check applied"))
    cases = list(cases)
    for outcome, name, text in own:
        case = Element("testcase", classname="pinneapple.run", name=name)
        _outcome(case, outcome, text.splitlines() or [name])
        cases.append(("pinneapple check", case))

    root = Element("testsuites", name="pinneapple check")
    suites: dict[str, Element] = {}
    for target, case in cases:
        if target not in suites:
            suites[target] = SubElement(root, "testsuite", name=harmless(target))
        suites[target].append(case)
    for group in (root, *root):
        for attribute, tag in _COUNTED.items():
            group.set(attribute, str(sum(1 for _ in group.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(check: Check, fingerprint: str, repository: Repository, fail_on: str) -> Element:
    location = repository.locate(check)
    case = Element(
        "testcase",
        # Jenkins takes what follows the last dot for the class.
        classname=f"pinneapple.{harmless(check.target).replace('.', '_')}",
        # GitLab keeps one of the tests whose names have the same letters and digits.
        name=harmless(" ".join(filter(None, (check.rule, check.subject, f"[{fingerprint[:8]}]")))),
        file=harmless(location.path),
        line=str(location.line),
    )
    lines = [f"{check.rule} {check.message}", f"at {check.location or location}", *details(check)]
    word = standing(check)
    if word == "error" or (word == "warning" and "warning" in fail_on):
        _outcome(case, "failure", lines).set("type", check.rule)
    elif check.baselined or check.status is Status.NOT_RUN:
        _outcome(case, "skipped", [f"{word}: {lines[0]}", *lines[1:]])
    elif word == "warning":
        SubElement(case, "system-out").text = "\n".join(map(harmless, [f"warning: {lines[0]}", *lines[1:]]))
    return case


def _outcome(case: Element, tag: str, lines: Sequence[str]) -> Element:
    outcome = SubElement(case, tag, message=harmless(lines[0]))
    outcome.text = "\n".join(map(harmless, lines))
    return outcome
