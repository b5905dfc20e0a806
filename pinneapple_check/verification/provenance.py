"""What a run read and what ran it."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from pinneapple_check.files import relative
from pinneapple_check.version import __version__

PathLike = str | os.PathLike[str]

LIBRARIES = ("numpy", "scipy", "onnxruntime", "scikit-learn", "torch")
"""Those whose version can change a number."""
_NOT_INPUTS = {".git", "__pycache__"}


def provenance(
    paths: PathLike | Iterable[PathLike], *, seed: int = 0, root: PathLike | None = None
) -> dict[str, Any]:
    """The SHA-256 of each file in `paths` (a folder means its files), with versions and the seed.

    `inputs` maps each path, relative to `root` (the working directory), to its hash, or to `None`
    if it cannot be read.

    Guarantees: equal inputs give an equal record, which holds no time, host or user. Files are
    hashed in a stream.
    Assumes: no file changes while it is read.
    Cannot see: files that a model opens by itself, and folders behind a symbolic link inside a folder.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = {relative(file, root or "."): file for path in given for file in _files(Path(path))}
    versions = {"pinneapple-check": __version__, "python": sys.version.split()[0]}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "seed": seed,
        "versions": versions,
        "inputs": {name: _sha256(files[name]) for name in sorted(files)},
    }


def _files(path: Path) -> Iterator[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises where it may not look)
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = set(folders) - _NOT_INPUTS
        yield from (Path(folder, name) for name in names)


def _sha256(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():  # reading a pipe or a device may never end
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
