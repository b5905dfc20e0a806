import json
import re
import subprocess
import sys

import pytest

from pinneapple_check.errors import UsageError
from pinneapple_check.records import Report, Status
from pinneapple_check.report import FORMATS, render
from pinneapple_check.report.counterexample import tabulate
from tests.report.records import check, report_of
from tests.support import ROOT


def test_findings_then_decisions_then_one_summary_line(mixed):
    assert render(mixed, "text").splitlines() == [
        "pinneapple.toml:2: PC502 (warning) T has no unit [slab]",
        "pinneapple.toml:8: PC303 T rises with k [slab]",
        "  |       sample  follow-up",
        "  |    q  100000",
        "  |    k  1       2",
        "  | -> T  310     320.5",
        "  | in 9 of 64",
        "",
        "pinneapple.toml:8: PC401 (baselined) T is too high [slab]",
        "run.vtu:1: PC301 (not run) too coarse: refine",
        "note: a baseline entry is stale",
        "",
        "REVIEW   slab (failed: PC303, PC401)",
        "REVIEW   run.vtu (only 0 of 1 checks could run)",
        "not judged: PC301 in run.vtu",
        "1 error, 1 warning, 1 baselined, 1 not run, 1 passed in 2 targets",
    ]


def test_passed_checks_are_shown_on_request(mixed):
    assert "PC403 (passed) all finite" in render(mixed, "text", show_passed=True)


def test_colour_changes_nothing_else(mixed):
    coloured = render(mixed, "text", colour=True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == render(mixed, "text")


def test_a_thousand_clean_targets_take_one_line():
    report = report_of(*(check(Status.PASS, target=f"run{index}.vtu") for index in range(1000)))
    decision, _ = render(report, "text", width=60).splitlines()
    assert decision == "APPROVED run0.vtu, run1.vtu, run2.vtu and 997 more"


def test_many_different_reasons_are_folded():
    report = report_of(*(check(rule=f"PC{index}", target=f"t{index}") for index in range(30)))
    decisions = [line for line in render(report, "text").splitlines() if line.startswith("REVIEW")]
    assert len(decisions) == 8
    assert decisions[-1].endswith("more (for other reasons)")


def test_numbers_that_differ_look_different():
    table = tabulate({"input": {"k": 1.0}, "follow_up": {"k": 1.000000001}})
    assert table.rows[0].cells == ["1", "1.000000001"]


def test_a_mirrored_field_does_not_look_unchanged():
    table = tabulate({"input": {"a": [1, 2, 3, 4, 5]}, "follow_up": {"a": [5, 4, 3, 2, 1]}})
    assert table.rows[0].cells == ["5 values, 1 to 5", "changed, with the same range"]


def test_a_field_is_shown_by_shape_and_range():
    table = tabulate({"input": {"a": [[1.0, 2.0, 3.0], [4.0, 5.0, float("nan")]], "U": [1.0, 0.0]}})
    assert [row.cells[0] for row in table.rows] == ["2x3 values, 1 to 5, 1 not finite", "[1, 0]"]


def test_json_is_strict_and_reads_back(mixed, hostile):
    for report in (mixed, hostile, report_of(check(value=float("inf")))):
        data = json.loads(render(report, "json"), parse_constant=pytest.fail)
        assert data == report.to_json() == Report.from_json(data).to_json()


@pytest.mark.parametrize("format", FORMATS)
def test_no_text_becomes_a_command_of_a_runner_or_terminal(hostile, format):
    text = render(hostile, format)
    text.encode()
    assert not re.search(r"##\[|[\x00\x1b\r\u202e]", text)
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == (3 if format == "github" else 0)


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_of_nothing_is_still_a_file(format):
    assert render(Report([], []), format).endswith("\n")


def test_an_unknown_format_names_the_nearest(mixed):
    with pytest.raises(UsageError, match="did you mean 'sarif'"):
        render(mixed, "sarf")


def test_plain_text_does_not_import_rich():
    script = (
        "import sys; from pinneapple_check.records import Report; from pinneapple_check.report import render;"
        "render(Report([], []), 'text'); sys.exit('rich' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=False).returncode == 0


def test_a_rule_s_cure_follows_the_first_finding_that_names_none(project):
    project.write("a.csv", "x,T,p\n0,1,1\n1,9,9\n")
    report = project.check(
        '[[result]]\npath = "a.csv"\nbounds = { T = [0, 2], p = [0, 2] }\nreference = "b.csv"'
    )
    assert [(each.rule, bool(each.cure)) for each in report.findings] == [
        ("PC004", False),
        ("PC401", True),
        ("PC401", True),
        ("PC703", False),
    ]
    assert render(report, "text").count("  | fix: ") == 1
    assert render(report, "github").count("%0Afix: ") == 2
