"""GitHub-flavoured Markdown, for a step summary or a comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from pinneapple_check.records import Check, Decision, Report, TargetSummary
from pinneapple_check.report import View
from pinneapple_check.report.counterexample import tabulate
from pinneapple_check.report.outline import by_decision, fit, remarks, shown, standing, worst_first
from pinneapple_check.report.text import harmless

MAX_BYTES = 900_000
"""A step summary holds 1 MiB, and the step may have written some of it already."""
MOST_TARGETS = 50

_MARKUP = re.compile(
    r"[\\`*\[\]|~$#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, an underscore is only itself
    r"|:(?=//|[\w+-]+:)|(?<=www)\."  # bare links and emoji
    r"|^[-+=](?![\d.])",  # lists and underlined headings
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def escape(text: object) -> str:
    """`text` as one line that shows as it stands: no markup, link or mention."""
    line = _MARKUP.sub(r"\\\g<0>", harmless(str(text)).strip())
    return _LIST_NUMBER.sub(r"\g<0>\\", line).translate(_ENTITIES)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(escape, headings), ["---"] * len(headings), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def write(report: Report, view: View) -> str:
    checks = worst_first(shown(report.checks, view.show_passed))
    head = [f"## pinneapple check: {report.decision}" if report.targets else "## pinneapple check"]
    head += map(escape, filter(None, (report.tally(), report.unjudged())))
    head += _targets(by_decision(report))
    entries = [
        f"**Internal error:** {escape(error.strip().rpartition(chr(10))[2])}" for error in report.errors
    ]
    entries += ["\n\n".join(_check(check)) for check in checks]
    entries += [f"**Note:** {escape(notice)}" for notice in report.notices]

    def page(some: Sequence[str]) -> str:
        left_out = len(entries) - len(some)
        rest = [f"{left_out} more were left out, to fit a step summary: see the log."] if left_out else []
        return "\n\n".join([*head, *some, *rest]) + "\n\n"

    return fit(entries, page, lambda data: len(data) <= MAX_BYTES)


def _targets(targets: Sequence[TargetSummary]) -> Iterator[str]:
    if targets:
        yield table(
            ("Target", "Decision", "Why", "Coverage", "Score"),
            (
                (
                    each.name[:300],
                    each.decision,
                    each.reason[:300],
                    f"{each.coverage:.0%}",
                    f"{each.score:.2f}",
                )
                for each in targets[:MOST_TARGETS]
            ),
        )
    if rest := [target.decision for target in targets[MOST_TARGETS:]]:
        counts = (f"{rest.count(decision)} {decision}" for decision in reversed(Decision) if decision in rest)
        yield f"Further targets: {', '.join(counts)}."


def _check(check: Check) -> Iterator[str]:
    place = f" at {escape(check.location)}" if check.location else ""
    heading = f"**{escape(check.rule)} {standing(check)}** in {escape(check.target)}{place}"
    yield f"{heading}\\\n{escape(check.message)}"
    if check.passed or check.baselined:
        return
    if check.counterexample:
        headings, rows = tabulate(check.counterexample)
        yield table(["", *headings], ([f"{'→ ' * row.is_output}{row.name}", *row.cells] for row in rows))
    if notes := [line for line in remarks(check) if line.strip()]:
        yield "\\\n".join(f"> {escape(line)}" for line in notes)
