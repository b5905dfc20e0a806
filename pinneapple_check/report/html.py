"""One HTML page that needs no network and runs no script."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, groupby
from pathlib import Path
from textwrap import dedent
from typing import Any

from pinneapple_check.extras import require
from pinneapple_check.files import decode
from pinneapple_check.records import Check, Figure, Location, Report, number, plain
from pinneapple_check.report import View
from pinneapple_check.report.counterexample import show, tabulate
from pinneapple_check.report.outline import by_decision, by_target, standing, worst_first
from pinneapple_check.report.plots import draw
from pinneapple_check.report.text import harmless
from pinneapple_check.rules import RULES
from pinneapple_check.version import __version__

MOST_FIGURES = 40
MOST_IN_FULL = 200
"""Further findings are rows of their target's table, so that a page of thousands still opens."""
MOST_OPEN_TARGETS = 12


def write(report: Report, view: View) -> str:
    checks = worst_first(report.checks)
    findings = [check for check in checks if check.is_finding]
    lines_of = cache(_lines_of)

    def declaration(location: Location | None) -> str:
        return "".join(lines_of(location.path)[location.line - 1 : location.line]).strip() if location else ""

    return fill(
        "report.html",
        report=report,
        targets=by_decision(report),
        anchors={target.name: f"target-{index}" for index, target in enumerate(report.targets)},
        counts=Counter(map(standing, checks)),
        findings=findings[:MOST_IN_FULL],
        findings_of=_numbered_by_target(findings[:MOST_IN_FULL]),
        further_findings=len(findings[MOST_IN_FULL:]),
        not_run=[check for check in checks if standing(check) == "not run"][:MOST_IN_FULL],
        checks_of=by_target(checks),
        most_open=MOST_OPEN_TARGETS,
        show_passed=view.show_passed,
        declaration=declaration,
        provenance={key: show(value) for key, value in plain(report.provenance).items() if value},
    )


def fill(template: str, **values: Any) -> str:
    """A page from this package's templates, in which every value is escaped."""
    jinja2 = require("jinja2", "html", "writing an HTML page")
    markup = require("markupsafe", "html", "writing an HTML page").Markup
    commonmark = (
        require("markdown_it", "html", "writing an HTML page").MarkdownIt("js-default").disable("image")
    )
    numbers = count(1)

    def picture(figure: Figure | None) -> Any:
        if figure is None or (index := next(numbers)) > MOST_FIGURES:
            return ""
        return markup(draw(figure, f"figure{index}"))

    def finalize(value: Any) -> Any:
        return value if isinstance(value, markup) else harmless(str(value))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pinneapple_check.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        picture=picture,
        standing=standing,
        tabulate=tabulate,
        measure=_measure,
        paragraphs=_paragraphs,
        prose=cache(lambda text: markup(commonmark.render(text))),
    )
    page: str = environment.get_template(template).render(rules=RULES, version=__version__, **values)
    return page


def _numbered_by_target(findings: Sequence[Check]) -> dict[str, list[tuple[int, Check]]]:
    groups = defaultdict(list)
    for index, check in enumerate(findings, 1):
        groups[check.target].append((index, check))
    return groups


def _measure(check: Check) -> str:
    if check.value is None:
        return ""
    return number(check.value) + ("" if check.tolerance is None else f" / {number(check.tolerance)}")


def _paragraphs(notes: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Each with whether it is code, which a run of indented lines is."""
    lines = (line for note in notes for line in note.splitlines())
    for is_code, run in groupby(lines, key=lambda line: line.startswith(" ")):
        text = dedent("\n".join(run))
        yield from [(True, text)] if is_code else ((False, line) for line in text.splitlines())


def _lines_of(path: str) -> list[str]:
    """Only configurations are quoted: any other file may be huge, binary or not meant for the reader."""
    file = Path(path)
    try:
        return decode(file.read_bytes()).split("\n") if file.suffix == ".toml" and file.is_file() else []
    except OSError:
        return []
