"""`pinneapple merge`."""

from pathlib import Path
from typing import Annotated

import typer

from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import reserve
from pinneapple_check.engine.shards import merge, read_report


def command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT", help="The JSON report of each shard.")],
    format: shared.Format = "text",
    output: shared.Output = None,
    json: shared.JsonFile = None,
    sarif: shared.SarifFile = None,
    junit: shared.JunitFile = None,
    gitlab: shared.GitlabFile = None,
    summary: shared.SummaryFile = None,
    html: shared.HtmlFile = None,
    fail_on: shared.FailOn = None,
    exit_zero: shared.ExitZero = False,
    show_passed: shared.ShowPassed = False,
) -> None:
    """Join the reports of `check --shard I/N` into one. A missing shard is an error."""
    destinations = shared.report_destinations(
        format, output, json=json, sarif=sarif, junit=junit, gitlab=gitlab, summary=summary, html=html
    )
    reserve(destinations, reports)
    report = merge([read_report(path) for path in reports])
    gate = "never" if exit_zero else fail_on
    shared.publish(report, destinations, show_passed=show_passed, fail_on=gate)
