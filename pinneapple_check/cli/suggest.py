"""`pinneapple suggest`."""

from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.cli.shared import emit, find_declarations
from pinneapple_check.errors import PinneappleError, UsageError


@click.command()
@shared.config
@shared.targets("Only this model.")
@shared.seed
@shared.output
def command(config: Path | None, target: Sequence[str], seed: int | None, output: Path | None) -> None:
    """Probe each model, and print the relations that it obeys as TOML to paste."""
    from pinneapple_check.engine.workers import call_isolated
    from pinneapple_check.suggest import render, suggest

    destination = Destination("--output", output, "suggest")
    reserve([destination], [config])
    models = [each for each in find_declarations(config, target) if each.spec.kind == "model"]
    if not models:
        raise UsageError("relations can be suggested for a [[model]] with a domain, and there is none here")
    found, problems = [], []
    for model in models:
        try:
            found.append(
                call_isolated(suggest, model, seed, timeout=model.spec.timeout, folder=model.project.root)
            )
        except PinneappleError as error:
            problems.append(f"cannot probe {model.spec.label}: {error}")
    if found:
        emit(render(found), destination)
    if problems:
        raise UsageError("\n".join(problems))
