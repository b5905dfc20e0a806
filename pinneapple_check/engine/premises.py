"""What an earlier answer rests on, in a form that a later run can hold against the disk."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.engine.watch import PACKAGE, Reads, look, variable
from pinneapple_check.files import walk

HASHED_BYTES = 32 * 2**20
"""Of one target. Files past this are known by size, inode and change time, as hashing would cost as much
as checking."""
_PATHS = ("files", "written", "folders", "searched")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


class Premises(NamedTuple):
    reads: Reads
    declared: Sequence[Path]
    """Files and folders that count whether they were read or not."""
    by_name: bool
    """Only the names in a listed folder mattered. A model may also go by sizes and times, to choose its
    newest checkpoint."""
    state: str

    @classmethod
    def of(cls, reads: Reads, declared: Sequence[Path] = (), by_name: bool = False) -> Premises:
        seen = [
            list(_signatures(_inputs(declared, reads), {*declared, *map(Path, reads.files)})),
            [
                (path, look(path, closely=not by_name))
                for each in sorted(reads.folders)
                for path in _entries(each)
            ],
            [[path for path in _entries(each) if _may_be_module(path)] for each in sorted(reads.searched)],
            [sorted(seen.items()) for seen in (reads.kinds, reads.stamps, reads.variables)],
        ]
        return cls(reads, declared, by_name, digest(seen))

    @classmethod
    def renewed(cls, entry: Mapping[str, Any]) -> Premises | None:
        """Those that `to_json` gave, if they still hold."""
        reads = Reads()
        for name in _PATHS:
            setattr(reads, name, set(entry[name]))
        reads.kinds = {path: look(path, closely=False) for path in entry["kinds"]}
        reads.stamps = {path: look(path, closely=True) for path in entry["stamps"]}
        reads.variables = {name: variable(name) for name in entry["variables"]}
        now = cls.of(reads, [Path(path) for path in entry["declared"]], entry["by_name"])
        return now if now.state == entry["state"] else None

    def to_json(self) -> dict[str, Any]:
        seen = {name: sorted(getattr(self.reads, name)) for name in (*_PATHS, "kinds", "stamps", "variables")}
        return {
            **seen,
            "declared": list(map(str, self.declared)),
            "by_name": self.by_name,
            "state": self.state,
        }

    def changed_since(self, time_ns: int) -> bool:
        folders = self.reads.folders
        listed = folders if self.by_name else (path for each in folders for path in _entries(each))
        watched = (*_inputs(self.declared, self.reads), *map(Path, listed))
        return any(path.stat().st_ctime_ns >= time_ns for path in watched if path.exists())


def software() -> str:
    """Python, every installed package, and the source of the checker."""
    # A package may be installed again, changed, under the same version.
    packages = [
        [folder, *((_stamp(path), look(f"{path}{os.sep}entry_points.txt", closely=True)) for path in found)]
        for folder in sys.path
        for found in [[path for path in _entries(folder or ".") if path.endswith("-info")]]
    ]
    return digest([sys.version, sys.prefix, packages, list(map(_stamp, _files_under(str(PACKAGE))))])


def _files_under(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from (folder + os.sep + name for name in sorted(names))


def _stamp(path: str) -> tuple[str, str]:
    return path, look(path, closely=True)


def _entries(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [folder + os.sep + name for name in sorted(os.listdir(folder)) if name != "__pycache__"]  # noqa: PTH208
    return []


def _may_be_module(path: str) -> bool:
    return path.endswith((".py", ".pyd", ".so")) or (Path(path).name.isidentifier() and Path(path).is_dir())


def _inputs(declared: Iterable[Path], reads: Reads) -> list[Path]:
    """What is declared and what was seen to be read, less what was only written, such as a log."""
    files = {str(file) for path in declared for file in walk(path)}
    return [Path(path) for path in sorted((files - reads.written) | reads.files)]


def _signatures(paths: Iterable[Path], worth_hashing: set[Path]) -> Iterable[Any]:
    """The other files of a folder, such as the earlier times of a case, are never opened."""
    budget = HASHED_BYTES
    for path in paths:
        if path.is_symlink():
            yield path.resolve()
        if not path.is_file():
            yield path, path.exists()
        elif (status := path.stat()).st_size > budget or path not in worth_hashing:
            yield path, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        else:
            budget -= status.st_size
            with path.open("rb") as file:
                yield path, hashlib.file_digest(file, "sha256").hexdigest()
