"""Targets that are files and nothing more: they are hashed and scanned, and never loaded."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pinneapple_check.config.files import ArtefactSpec, ReleaseSpec
from pinneapple_check.errors import Unreadable
from pinneapple_check.files import expand
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.manifest import files_to_list, is_inside
from pinneapple_check.models.sources import main_file
from pinneapple_check.readers.recognition import obstacle
from pinneapple_check.targets.base import Target


class ArtefactTarget(Target[ArtefactSpec]):
    """A discovered model file."""

    def load(self) -> None:
        if not self.path(self.spec.path).is_file():
            raise Unreadable(f"there is no file {self.spec.path}")
        if cause := obstacle(self.path(self.spec.path)):
            raise Unreadable(f"cannot read {self.spec.path}: {cause}")


class ReleaseTarget(Target[ReleaseSpec]):
    """Everything that `[integrity]` covers."""

    def files(self) -> Iterator[Path]:
        guard = guard_of(self)
        covered = [
            *guard.signed,
            *(
                [guard.manifest, *files_to_list(guard.manifest, self.project.excludes)]
                if guard.manifest
                else ()
            ),
        ]
        if guard.manifest and guard.manifest.is_file():
            listed = (guard.file_of(entry) for entry in guard.entries if entry.digest)
            covered += [file for file in listed if is_inside(file, guard.manifest.parent)]
        yield from dict.fromkeys([*covered, *guard.evidence(covered)])


def guard_of(target: Target[Any]) -> Guard:
    settings = target.project.integrity
    return Guard(
        target.project.root.absolute(),
        manifest=settings.manifest,
        public_key=settings.public_key,
        signed=settings.signed,
        allow_pickle=settings.allow_pickle,
        pinned={file: target.spec.sha256} if target.spec.sha256 and (file := pinned_file(target)) else None,
    )


def pinned_file(target: Target[Any]) -> Path | None:
    """The file that `sha256` is the hash of, unless `path` names several or none."""
    if target.spec.kind == "model":
        return main_file(target.spec.path, target.project.root)
    files = expand(target.project.root, target.spec.path) or [target.path(target.spec.path)]
    return files[0] if len(files) == 1 and not files[0].is_dir() else None
