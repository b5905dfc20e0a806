"""`pinneapple manifest`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pinneapple_check.cli.shared import ConfigFile, emit
from pinneapple_check.config import Project, find_config, load_config
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative
from pinneapple_check.integrity.manifest import DEFAULT_NAME
from pinneapple_check.integrity.release import record


def nearest_project(config: Path | None) -> Project:
    file = config or find_config(Path.cwd())
    return load_config(file).project if file else Project(Path.cwd())


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="A folder, or files. By default, the configured manifest's folder, or this one."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the manifest here.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Record the SHA-256 of every file in a folder, as sha256sum does."""
    project, given = nearest_project(config), [path.absolute() for path in paths or ()]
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
