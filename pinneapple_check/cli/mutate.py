"""`pinneapple mutate`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.cli.progress import progress_bar
from pinneapple_check.cli.shared import emit
from pinneapple_check.engine.picking import Picked
from pinneapple_check.records.secrecy import masked


@click.command()
@click.argument("paths", nargs=-1, type=shared.PATH, metavar="[PATH]...")
@shared.config
@shared.targets("Only this target.")
@click.option(
    "--min-score", type=click.FloatRange(0, 1), default=0.0, help="Exit with 1 if a target scores less."
)
@shared.seed
@shared.jobs("Mutants at a time.")
@shared.choice("--format", ["text", "json"], "The form of the report.", "text")
@shared.output
def command(
    paths: Sequence[Path],
    config: Path | None,
    target: Sequence[str],
    min_score: float,
    seed: int | None,
    jobs: int | None,
    format: str,
    output: Path | None,
) -> None:
    """Plant known faults in memory, and report which of them the checks catch.

    With a PATH, only in the targets that read it.
    """
    from pinneapple_check.mutate import mutate
    from pinneapple_check.mutate.text import render

    destination = Destination("--output", output, f"mutate {format}")
    reserve([destination], [*paths, config])
    declarations = Picked(config, paths, target).declarations
    with progress_bar("mutating") as progress:
        power = masked(mutate(declarations, seed, progress, jobs))
    emit(
        json.dumps(power.to_json(), indent=2) + "\n" if format == "json" else render(power, min_score),
        destination,
    )
    sys.exit(power.exit_status(min_score))
