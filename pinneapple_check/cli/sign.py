"""`pinneapple sign`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.manifest import nearest_project
from pinneapple_check.cli.shared import emit
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.release import make_key, sign_files
from pinneapple_check.report.text import harmless


@click.command()
@click.argument("files", nargs=-1, type=shared.PATH)
@shared.file(
    "--key", "--private-key", "-k", required=True, help="The private key: PEM, Ed25519 or ECDSA P-256."
)
@shared.switch("--new-key", "First make an Ed25519 key there, and its .pub beside it.")
@shared.config
def command(files: Sequence[Path], key: Path, new_key: bool, config: Path | None) -> None:
    """Write a detached signature, FILE.sig, for each file, as openssl does.

    By default, FILES are those that `signed` names.
    """
    project = nearest_project(config)
    guard = Guard(project.root, public_key=project.integrity.public_key, signed=project.integrity.signed)
    files = files or guard.signed
    if new_key:
        emit(f"Wrote {relative(key)}, to keep secret, and {relative(make_key(key))} for `public-key`.\n")
    elif not files:
        raise UsageError("name the files to sign, or set `signed` under [integrity] to match some")
    password = os.fsencode(os.environ.get("PINNEAPPLE_KEY_PASSWORD", ""))
    for signature in sign_files(files, key, password, None if new_key else guard):
        emit(f"{harmless(relative(signature))}\n")
