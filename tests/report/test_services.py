"""Annotations, JUnit and Markdown, read back as GitHub, GitLab and Jenkins read them."""

import re
from dataclasses import replace
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pinneapple_check.records import Location, Report, Status
from pinneapple_check.report import render
from pinneapple_check.report.markdown import escape
from pinneapple_check.report.text import harmless
from tests.report.records import check, report_of

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def annotations(report):
    return [line for line in render(report, "github").splitlines() if line.startswith("::")]


def cases(report):
    return list(ElementTree.fromstring(render(report, "junit").encode()).iter("testcase"))


def test_annotations_escape_message_and_properties(project):
    finding = check(message="5% off", notes=["see: x"], location=Location("a,b:c.toml", 3))
    assert annotations(report_of(finding)) == [
        "::error file=a%2Cb%3Ac.toml,line=3,title=PC303 in slab::5%25 off%0Asee: x"
    ]


def test_annotations_come_worst_first_without_the_baselined(mixed):
    assert [line.split()[0] for line in annotations(mixed)] == ["::error", "::warning", "::notice"]


def test_annotations_past_the_limit_are_counted(project):
    lines = annotations(report_of(*[check()] * 14, check(rule="PC403", weight=2, message="x" * 5000)))
    assert len(lines) == 11
    assert lines[0].endswith("PC403 in slab::" + "x" * 4096)
    assert "5 more are not annotated" in lines[-1]


def test_junit_lists_every_check_and_skips_what_is_no_pass(mixed):
    outcomes = {case.get("name").split()[0]: [child.tag for child in case] for case in cases(mixed)}
    assert outcomes == {
        "PC303": ["failure"],
        "PC502": ["system-out"],
        "PC401": ["skipped"],
        "PC301": ["skipped"],
        "PC403": [],
    }
    assert {case.get("classname") for case in cases(mixed)} == {"pinneapple.slab", "pinneapple.run_vtu"}
    assert sum(case.find("failure") is not None for case in cases(replace(mixed, fail_on="warning"))) == 2


def test_junit_names_differ_in_letters_and_digits_and_outlast_a_fix(project):
    checks = [check(subject="x=min"), check(subject="x-min"), check(subject="x-min")]
    names = {case.get("name") for case in cases(report_of(*checks))}
    assert len({re.sub(r"\W", "", name) for name in names}) == 3
    checks[1] = replace(checks[1], status=Status.PASS)
    assert {case.get("name") for case in cases(report_of(*checks))} == names


def test_junit_is_never_empty_and_always_xml(hostile):
    assert [case[0].tag for case in cases(Report([], []))] == ["skipped"]
    assert [case[0].tag for case in cases(hostile)] == ["failure", "skipped", "error"]


def test_markdown_has_decisions_and_the_counterexample(mixed):
    page = GFM.render(render(mixed, "markdown"))
    assert page.count("<table>") == 2
    assert page.index("REVIEW") < page.index("T rises with k") < page.index("<td>320.5</td>")


def test_markdown_holds_only_our_own_markup(hostile):
    tags = set(re.findall(r"<(\w+)", GFM.render(render(hostile, "markdown"))))
    assert tags == {"h2", "p", "br", "strong", "blockquote", "table", "thead", "tbody", "tr", "th", "td"}


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text("\\`*_[]()<>!#&|~$:/.-+= \n1aw;", min_size=1, max_size=12))
def test_escaped_text_shows_as_it_stands(text):
    tokens = GFM.parse(escape(text))
    shown = "".join(
        child.content for token in tokens for child in token.children or () if child.type == "text"
    )
    assert shown == harmless(text).strip()
    assert {token.tag for token in tokens} <= {"p", ""}


def test_markdown_fits_a_step_summary_by_bytes(project):
    text = render(report_of(*[check(message="é" * 2000)] * 400), "markdown")
    assert 2**19 < len(text.encode()) < 2**20
    assert re.search(r"\d+ more were left out", text)
