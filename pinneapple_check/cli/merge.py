"""`pinneapple merge`."""

from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import reserve
from pinneapple_check.engine.shards import merge, read_report


@click.command()
@click.argument("reports", nargs=-1, required=True, type=shared.PATH, metavar="REPORT...")
@shared.reporting
def command(
    reports: Sequence[Path],
    format: str,
    output: Path | None,
    fail_on: str | None,
    exit_zero: bool,
    show_passed: bool,
    **files: Path | None,
) -> None:
    """Join the JSON reports of `check --shard I/N` into one. A missing shard is an error."""
    destinations = shared.report_destinations(format, output, **files)
    reserve(destinations, reports)
    report = merge([read_report(path) for path in reports])
    gate = "never" if exit_zero else fail_on
    shared.publish(report, destinations, show_passed=show_passed, fail_on=gate)
