"""Remembering a target's checks for as long as nothing that they depend on changes.

The cache lives in the user's cache folder: one inside the repository would let a commit forge a pass.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from pinneapple_check.config.positions import Positions
from pinneapple_check.engine.checking import Outcome
from pinneapple_check.engine.jobs import Done, Job
from pinneapple_check.engine.watch import PACKAGE, Reads, look, variable
from pinneapple_check.errors import UsageError
from pinneapple_check.files import walk, write_atomically
from pinneapple_check.records import Check
from pinneapple_check.rules import RULES

HASHED_BYTES = 32 * 2**20
"""Of one target. Files past this are known by size, inode and change time, as hashing would cost as much
as checking."""
KEPT_DAYS = 30
_PATHS = ("files", "written", "folders", "searched")


class Cache:
    def __init__(self) -> None:
        self.folder = Path(os.environ.get("PINNEAPPLE_CACHE_DIR") or user_cache_path("pinneapple-check"))
        self.started = time.time_ns()
        self.software = _software()

    def get(self, job: Job) -> Done | None:
        """Anything amiss with an entry is a miss."""
        try:
            seal, _, body = self._slot(job).read_text(encoding="utf-8").partition("\n")
            if seal != _digest(body):
                return None
            entry = json.loads(body)
            reads = Reads()
            for name in _PATHS:
                setattr(reads, name, set(entry[name]))
            reads.kinds = {path: look(path, closely=False) for path in entry["kinds"]}
            reads.stamps = {path: look(path, closely=True) for path in entry["stamps"]}
            reads.variables = {name: variable(name) for name in entry["variables"]}
            if entry["state"] != _state(job, reads, self.software):
                return None
            return Done(Outcome([Check.from_json(check) for check in entry["checks"]], []), reads)
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, job: Job, done: Done) -> None:
        """A cache that cannot be written only costs time."""
        (checks, errors), reads = done
        if reads is None or not reads.complete or errors:
            return
        if any(check.cut_short or check.rule in ("PC001", "PC003") for check in checks):
            return
        with contextlib.suppress(OSError, UsageError):
            state = _state(job, reads, self.software)
            watched = [*_inputs(job, reads), *(file for each in reads.folders for file in _entries(each))]
            if any(path.stat().st_ctime_ns >= self.started for path in watched if path.exists()):
                return  # it changed under the run, so the checks may be of its earlier content
            entry = {name: sorted(getattr(reads, name)) for name in (*_PATHS, "kinds", "stamps", "variables")}
            body = json.dumps({**entry, "state": state, "checks": [c.to_json(strict=False) for c in checks]})
            write_atomically(self._slot(job), f"{_digest(body)}\n{body}")

    def prune(self) -> None:
        """Once a day, drop the entries of targets that nobody has checked for a while."""
        now, stamp = time.time(), self.folder / "pruned"
        with contextlib.suppress(OSError):
            if not stamp.exists() or now - stamp.stat().st_mtime > 86400:
                stamp.touch()
                for entry in self.folder.glob("*.checks"):
                    if now - entry.stat().st_mtime > KEPT_DAYS * 86400:
                        entry.unlink()

    def _slot(self, job: Job) -> Path:
        project, name = job.declaration.project, job.declaration.spec.label
        return (
            self.folder
            / f"{_digest([project.root, project.file, name, job.plan.rules, job.plan.seed])}.checks"
        )


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


def _state(job: Job, reads: Reads, software: str) -> str:
    """One digest of everything that the job's checks depend on."""
    declaration, plan = job.declaration, job.plan
    return _digest(
        [
            software,
            plan._replace(warnings=frozenset()),
            sorted(plan.warnings),
            [declaration.spec.kind, declaration.keys, declaration.discovered, _lines(declaration.positions)],
            [declaration.project.integrity, declaration.named],
            list(_signatures(_inputs(job, reads), {*job.files, *map(Path, reads.files)})),
            # With sizes and times, by which a model may choose its newest checkpoint.
            [
                (path, look(str(path), closely=True))
                for each in sorted(reads.folders)
                for path in _entries(each)
            ],
            [[path for path in _entries(each) if _may_be_module(path)] for each in sorted(reads.searched)],
            [sorted(seen.items()) for seen in (reads.kinds, reads.stamps, reads.variables)],
        ]
    )


def _lines(positions: Positions | None) -> Any:
    return positions and [positions.line, [_lines(child) for child in positions.children.values()]]


def _entries(folder: str) -> list[Path]:
    return sorted(path for path in Path(folder).glob("*") if path.name != "__pycache__")


def _may_be_module(path: Path) -> bool:
    return path.suffix in (".py", ".pyd", ".so") or (path.name.isidentifier() and path.is_dir())


def _inputs(job: Job, reads: Reads) -> list[Path]:
    """What the target declares and what it was seen to read, less what it only wrote, such as a log."""
    declared = {str(file) for path in job.files for file in walk(path)}
    return [Path(path) for path in sorted((declared - reads.written) | reads.files)]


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


def _software() -> str:
    """Python, every installed package, and the source of the checker and its plug-ins."""
    # A package may be installed again, changed, under the same version.
    packages = [[folder, *map(_stamp, sorted(Path(folder).glob("*-info")))] for folder in sys.path]
    judges = (
        rule.judge_for(kind) for rule in RULES.values() for kind in ("model", "result", "dataset", "study")
    )
    plugins = {Path(judge.__code__.co_filename) for judge in judges if hasattr(judge, "__code__") and judge}
    sources = sorted({*walk(PACKAGE), *(path for path in plugins if path.is_file())})
    return _digest([sys.version, sys.prefix, packages, [_stamp(path) for path in sources]])


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns
