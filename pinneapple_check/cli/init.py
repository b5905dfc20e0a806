"""`pinneapple init`."""

from pathlib import Path
from typing import Annotated

import typer

from pinneapple_check.cli.shared import emit
from pinneapple_check.report.text import harmless
from pinneapple_check.scaffold.automation import PLACEHOLDER
from pinneapple_check.scaffold.start import start


def command(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where to look and write.")] = Path(),
    workflow: Annotated[bool, typer.Option("--workflow", help="Also write a GitHub workflow.")] = False,
    hook: Annotated[bool, typer.Option("--hook", help="Also write a pre-commit configuration.")] = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Also write the JSON Schema, for editors.")
    ] = False,
    action: Annotated[
        str, typer.Option(metavar="OWNER/REPO@REF", help="Where the workflow finds the action.")
    ] = PLACEHOLDER,
) -> None:
    """Write a first configuration from the results and models in a folder.

    It never overwrites a file or imports code.
    """
    for line in start(folder, workflow=workflow, hook=hook, schema=schema, action=action):
        emit(harmless(line) + "\n")
