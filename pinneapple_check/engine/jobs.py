"""Checking many targets: in worker processes, or in this one."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pinneapple_check.config import Declaration
from pinneapple_check.engine import machine, workers
from pinneapple_check.engine.checking import Examination, Outcome, check_target, make_target
from pinneapple_check.engine.plan import Plan
from pinneapple_check.engine.watch import Reads, watching
from pinneapple_check.errors import ModelFailure, PinneappleError, Unreadable
from pinneapple_check.files import walk
from pinneapple_check.records import Check
from pinneapple_check.rules.faults import fault
from pinneapple_check.targets import Session

Progress = Callable[[int, float], None]
"""Hears the index of a job, and the share of it that is done."""


def declared_files(declaration: Declaration[Any]) -> list[Path]:
    """The files and folders that a target reads. What is wrong with them is for the check to say."""
    found = []
    with contextlib.suppress(PinneappleError, OSError):
        for path in make_target(declaration).files():
            found.append(Path(os.path.normpath(path)))
    return list(dict.fromkeys(found))


class Job:
    def __init__(self, declaration: Declaration[Any], plan: Plan) -> None:
        self.declaration, self.plan = declaration, plan

    @cached_property
    def files(self) -> list[Path]:
        return declared_files(self.declaration)

    @property
    def runs_code(self) -> bool:
        return bool(self.declaration.spec.kind == "model")


class Done(NamedTuple):
    outcome: Outcome
    reads: Reads | None = None
    """Known when a worker saw the job through."""


def run_here(jobs: Sequence[Job], progress: Progress) -> Iterator[tuple[int, Done]]:
    for index, job in enumerate(jobs):
        yield index, Done(check_target(job.declaration, job.plan))


def run_in_workers(
    jobs: Sequence[Job], progress: Progress, count: int | None = None
) -> Iterator[tuple[int, Done]]:
    """Each job's index and result, as they finish. A job that is lost keeps the checks that it had made."""
    tasks = [
        workers.Task(
            _check,
            (job.declaration, job.plan, job.runs_code),
            fresh=job.runs_code,
            timeout=make_target(job.declaration).timeout,
            memory=_memory_needed(job) if len(jobs) > 1 else 0,
            folder=job.declaration.project.root,
        )
        for job in jobs
    ]
    made: list[list[Check]] = [[] for _ in jobs]
    shares = [0.0] * len(jobs)
    memory = 0.75 * machine.memory() if len(jobs) > 1 else math.inf
    with contextlib.closing(workers.run_tasks(tasks, count or machine.cores(), memory)) as events:
        for kind, index, value in events:
            if kind == "check":
                made[index].append(value)
            elif kind == "progress":
                shares[index] = value
            elif kind == "done":
                yield index, Done(Outcome(made[index], value[0]), value[1])
            elif kind == "raised":
                yield index, Done(Outcome(made[index], [f"internal error in a worker:\n{value}"]))
            elif kind == "lost":
                yield index, Done(Outcome([*made[index], *lost(jobs[index], value)], []))
            if kind in ("progress", "tick"):
                progress(index, shares[index])


def lost(job: Job, cause: str) -> list[Check]:
    """The finding on a target whose process died."""
    target = make_target(job.declaration)
    error = ModelFailure(f"the model {cause}") if job.runs_code else Unreadable(f"reading it {cause}")
    examination = Examination(target, job.plan)
    examination.add("PC003", fault(target, error))
    return examination.checks


def _check(declaration: Declaration[Any], plan: Plan, runs_code: bool) -> tuple[list[str], Reads]:
    session = Session(progress=lambda done, total: workers.send("progress", done / max(total, 1)))
    with watching(runs_code) as reads:
        outcome = check_target(declaration, plan, session, lambda check: workers.send("check", check))
    return outcome.errors, reads


def _memory_needed(job: Job) -> int:
    """A process, and room for a few copies of one time level, which the largest file stands for."""
    largest = 0
    for path in job.files:
        with contextlib.suppress(OSError):
            largest = max(largest, max((file.stat().st_size for file in walk(path)), default=0))
    return 200 * 2**20 + 10 * largest
