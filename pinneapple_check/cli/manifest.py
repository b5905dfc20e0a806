"""`pinneapple manifest`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.shared import emit
from pinneapple_check.config import Project, find_config, load_config
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative
from pinneapple_check.integrity.manifest import DEFAULT_NAME
from pinneapple_check.integrity.release import record


def nearest_project(config: Path | None) -> Project:
    file = config or find_config(Path.cwd())
    return load_config(file).project if file else Project(Path.cwd())


@click.command()
@click.argument("paths", nargs=-1, type=shared.PATH)
@shared.file("--output", "-o", help="Write the manifest here.")
@shared.config
def command(paths: Sequence[Path], output: Path | None, config: Path | None) -> None:
    """Record the SHA-256 of every file in a folder, as sha256sum does.

    PATHS is a folder, or files. By default, the configured manifest's folder, or this one.
    """
    project, given = nearest_project(config), [path.absolute() for path in paths]
    declared = project.root / project.integrity.manifest if project.integrity.manifest else None
    if str(output) == "-":
        raise UsageError("a manifest's names are relative to its own folder: name a file with --output")
    if output:
        manifest = output
    elif declared and all(path.is_relative_to(declared.parent) for path in given):
        manifest = declared
    else:
        folders = [path if path.is_dir() else path.parent for path in given or [Path.cwd()]]
        manifest = Path(os.path.commonpath(map(os.path.normpath, folders))) / DEFAULT_NAME
    changes = record(manifest.absolute(), given, project.excludes)
    emit(f"{relative(manifest)}: {changes}\n")
    if manifest.absolute() != declared:
        emit(f'To check it, add manifest = "{relative(manifest, project.root)}" under [integrity].\n')
