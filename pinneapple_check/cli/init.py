"""`pinneapple init`."""

from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.shared import emit
from pinneapple_check.report.text import harmless
from pinneapple_check.scaffold.automation import PLACEHOLDER
from pinneapple_check.scaffold.start import start


@click.command()
@click.argument("folder", type=shared.PATH, default=".")
@shared.switch("--workflow", "Also write a GitHub workflow.")
@shared.switch("--hook", "Also write a pre-commit configuration.")
@shared.switch("--schema", "Also write the JSON Schema, for editors.")
@click.option(
    "--action",
    default=PLACEHOLDER,
    show_default=True,
    metavar="OWNER/REPO@REF",
    help="Where the workflow finds the action.",
)
def command(folder: Path, workflow: bool, hook: bool, schema: bool, action: str) -> None:
    """Write a first configuration from the results and models in a folder.

    It never overwrites a file or imports code.
    """
    for line in start(folder, workflow=workflow, hook=hook, schema=schema, action=action):
        emit(harmless(line) + "\n")
