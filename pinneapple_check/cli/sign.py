"""`pinneapple sign`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pinneapple_check.cli.manifest import nearest_project
from pinneapple_check.cli.shared import ConfigFile, emit
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.release import make_key, sign_files
from pinneapple_check.report.text import harmless


def command(
    key: Annotated[
        Path,
        typer.Option(
            "--key",
            "--private-key",
            "-k",
            metavar="FILE",
            help="The private key: PEM, Ed25519 or ECDSA P-256.",
        ),
    ],
    files: Annotated[
        list[Path] | None, typer.Argument(help="The files to sign. By default, those that `signed` names.")
    ] = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="First make an Ed25519 key there, and its .pub beside it.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Write a detached signature, FILE.sig, for each file, as openssl does."""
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
