"""`pinneapple card`."""

from pathlib import Path

import click

from pinneapple_check.card import FORMATS, make_card, render_card
from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.errors import UsageError
from pinneapple_check.records.secrecy import masked


@click.command()
@click.argument("name", required=False, metavar="[TARGET]")
@click.option("--target", metavar="NAME", help="The same as TARGET, which is needed if there are several.")
@shared.config
@shared.choice("--format", FORMATS, "The default follows --output, else markdown.")
@shared.output
@shared.seed
def command(
    name: str | None,
    target: str | None,
    config: Path | None,
    format: str | None,
    output: Path | None,
    seed: int | None,
) -> None:
    """Write a credibility card: what a target may be used for, and on what evidence.

    The exit status is 0 whatever the card says. `pinneapple check` is the gate.
    """
    if name and target and name != target:
        raise UsageError("a card is for one target: name it once")
    by_suffix = {".html": "html", ".htm": "html", ".json": "json"}.get(
        output.suffix.lower() if output else ""
    )
    format = format or by_suffix or "markdown"
    destination = Destination("--output", output, f"card {format}")
    reserve([destination], [config])
    card = make_card(name or target, config, seed=seed)
    shared.emit(render_card(masked(card), format), destination)
