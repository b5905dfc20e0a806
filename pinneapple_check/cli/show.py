"""`pinneapple show`."""

import os
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.shared import emit, find_declarations
from pinneapple_check.config import Declaration, Project
from pinneapple_check.config.result import ResultSpec
from pinneapple_check.errors import UsageError
from pinneapple_check.files import expand
from pinneapple_check.schema import validate


@click.command()
@click.argument("subject", metavar="FILE|TARGET")
@shared.config
def command(subject: str, config: Path | None) -> None:
    """Print what is read from a file, or how a target's problem is understood."""
    from pinneapple_check.engine.checking import make_target
    from pinneapple_check.engine.picking import Picked
    from pinneapple_check.engine.workers import call_isolated
    from pinneapple_check.records.secrecy import masked
    from pinneapple_check.report.text import harmless
    from pinneapple_check.scaffold.description import describe

    if not expand(Path.cwd(), subject):
        try:
            declarations = find_declarations(config, [subject])
        except UsageError as error:
            raise UsageError(f"there is no file {subject}, and {error}") from None
    else:  # a target that has no name of its own is called by its path
        declared = Picked(config, [subject]).declarations if os.path.lexists(subject) else []
        declarations = [each for each in declared if each.spec.label == subject and not each.discovered]
        keys = {"path": subject}
        declarations = declarations or [
            Declaration(validate(ResultSpec, keys), Project(Path.cwd()), keys, None, True)
        ]
    for each in declarations:
        lines = call_isolated(describe, each, timeout=make_target(each).timeout, folder=each.project.root)
        emit("".join(f"{harmless(masked(line))}\n" for line in lines))
