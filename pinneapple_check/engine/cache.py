"""Remembering a target's checks for as long as nothing that they depend on changes.

The cache lives in the user's cache folder: one inside the repository would let a commit forge a pass.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from pinneapple_check.engine.premises import Premises, digest, software
from pinneapple_check.engine.watch import PACKAGE, look
from pinneapple_check.errors import UsageError
from pinneapple_check.files import write_atomically
from pinneapple_check.records import Check

if TYPE_CHECKING:
    from pinneapple_check.config.positions import Positions
    from pinneapple_check.engine.jobs import Done, Job

KEPT_DAYS = 30


class Cache:
    def __init__(self) -> None:
        self.folder = Path(os.environ.get("PINNEAPPLE_CACHE_DIR") or user_cache_path("pinneapple-check"))
        self.started = time.time_ns()
        self.software = software()
        self.premises: list[Premises | None] = []
        """Of every answer so far. None stands for one that cannot be kept, nor can any that rests on it."""

    def load(self, key: Any, terms: Any = None, **now: Any) -> tuple[Any, list[Premises]] | None:
        """What was stored on the same `terms`, if its premises hold. Anything amiss with it is a miss.

        `now` has the parts of the premises that were found anew.
        """
        try:
            seal, _, body = self._slot(key).read_text(encoding="utf-8").partition("\n")
            if seal != digest([self.software, terms, body]):
                return None
            value, stored = json.loads(body)
            premises = []
            for each in stored:
                if not (renewed := Premises.renewed(each | now)):
                    return None
                premises.append(renewed)
        except (OSError, ValueError, KeyError, TypeError):
            return None
        self.premises += premises
        return value, premises

    def store(self, key: Any, value: Any, premises: Sequence[Premises | None], terms: Any = None) -> None:
        """A cache that cannot be written only costs time."""
        if all(premises):
            body = json.dumps([value, [each.to_json() for each in premises if each]])
            with contextlib.suppress(UsageError):
                write_atomically(self._slot(key), f"{digest([self.software, terms, body])}\n{body}")

    def get(self, job: Job) -> Done | None:
        from pinneapple_check.engine.checking import Outcome
        from pinneapple_check.engine.jobs import Done

        if not (found := self.load(_key(job), self._terms(job), declared=job.files)):
            return None
        checks, (premises,) = found
        return Done(Outcome([Check.from_json(check) for check in checks], []), premises.reads)

    def put(self, job: Job, done: Done) -> None:
        (checks, errors), reads = done
        self.premises.append(None)
        if reads is None or not reads.complete or errors:
            return
        if any(check.cut_short or check.rule in ("PC001", "PC003") for check in checks):
            return
        with contextlib.suppress(OSError):
            premises = Premises.of(reads, job.files)
            if not premises.changed_since(self.started):  # or the checks may be of an earlier content
                self.premises[-1] = premises
                self.store(_key(job), [c.to_json(strict=False) for c in checks], [premises], self._terms(job))

    def prune(self) -> None:
        """Once a day, drop the entries of targets that nobody has checked for a while."""
        now, stamp = time.time(), self.folder / "pruned"
        with contextlib.suppress(OSError):
            if not stamp.exists() or now - stamp.stat().st_mtime > 86400:
                stamp.touch()
                for entry in self.folder.glob("*.checks"):
                    if now - entry.stat().st_mtime > KEPT_DAYS * 86400:
                        entry.unlink()

    @cached_property
    def plugin_sources(self) -> dict[str, str]:
        """The size and time of each file that has another package's rule."""
        from pinneapple_check.rules import RULES

        kinds = ("model", "result", "dataset", "study")
        judges = (rule.judge_for(kind) for rule in RULES.values() for kind in kinds)
        files = {judge.__code__.co_filename for judge in judges if hasattr(judge, "__code__") and judge}
        others = (file for file in sorted(files) if not file.startswith(f"{PACKAGE}{os.sep}"))
        return {file: look(file, closely=True) for file in others}

    def _slot(self, key: Any) -> Path:
        return self.folder / f"{digest(key)}.checks"

    def _terms(self, job: Job) -> Any:
        """All that the job's checks depend on, but for what is read."""
        declaration, plan = job.declaration, job.plan
        return [
            self.plugin_sources,
            plan._replace(warnings=frozenset()),
            sorted(plan.warnings),
            [declaration.spec.kind, declaration.keys, declaration.discovered, _lines(declaration.positions)],
            [declaration.project.integrity, declaration.named],
        ]


def _key(job: Job) -> Any:
    project = job.declaration.project
    return [project.root, project.file, job.declaration.spec.label, job.plan.rules, job.plan.seed]


def _lines(positions: Positions | None) -> Any:
    return positions and [positions.line, [_lines(child) for child in positions.children.values()]]
