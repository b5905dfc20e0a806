"""`pinneapple mutate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.cli.progress import progress_bar
from pinneapple_check.cli.shared import ConfigFile, Output, choice, emit
from pinneapple_check.engine.picking import Picked
from pinneapple_check.records.secrecy import masked


def command(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Only the targets that read these.")
    ] = None,
    config: ConfigFile = None,
    target: Annotated[
        list[str] | None, typer.Option("--target", metavar="NAME", help="Only this target. May be repeated.")
    ] = None,
    min_score: Annotated[
        float, typer.Option("--min-score", min=0, max=1, help="Exit with 1 if a target scores less.")
    ] = 0.0,
    seed: Annotated[int | None, typer.Option("--seed", help="Plant and search with this seed.")] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", metavar="N", min=1, help="Mutants at a time.")] = None,
    format: Annotated[str, choice("--format", ["text", "json"], "The form of the report.")] = "text",
    output: Output = None,
) -> None:
    """Plant known faults in memory, and report which of them the checks catch."""
    from pinneapple_check.mutate import mutate
    from pinneapple_check.mutate.text import render

    destination = Destination("--output", output, f"mutate {format}")
    reserve([destination], [*(paths or ()), config])
    declarations = Picked(config, paths or (), target or ()).declarations
    with progress_bar("mutating") as progress:
        power = masked(mutate(declarations, seed, progress, jobs))
    emit(
        json.dumps(power.to_json(), indent=2) + "\n" if format == "json" else render(power, min_score),
        destination,
    )
    raise typer.Exit(power.exit_status(min_score))
