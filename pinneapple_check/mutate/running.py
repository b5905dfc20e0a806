"""Running a target's checks on each of its mutants, in a worker process."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from pinneapple_check.config import Declaration
from pinneapple_check.engine import workers
from pinneapple_check.engine.checking import check_target, make_target
from pinneapple_check.engine.jobs import cores
from pinneapple_check.engine.plan import Plan, make_plan
from pinneapple_check.errors import PinneappleError, UsageError
from pinneapple_check.mutate.records import Advice, Mutant, Mutator, Power, TargetPower, Trial
from pinneapple_check.records import Check, Status
from pinneapple_check.schema import kebab, validate
from pinneapple_check.targets import Session

_MUTATORS = {"model": "models:ModelMutator", "result": "fields:FieldMutator", "dataset": "data:DataMutator"}
_OF_FILES = ("PC8", "PC9")
"""Hashes would catch every change on disk, right or wrong, so they say nothing of the physics."""
_SHORT_BUDGET, _MOST_JOBS = 1000, 8
Progress = Callable[[float, int], None]


def mutate(
    declarations: Sequence[Declaration[Any]],
    seed: int | None = None,
    progress: Progress | None = None,
    jobs: int | None = None,
) -> Power:
    chosen = [each for each in declarations if each.spec.kind in _MUTATORS]
    if not chosen:
        raise UsageError("faults can be planted in a model, a result or a data set, and there is none here")
    targets = []
    for done, declaration in enumerate(chosen):
        plan = make_plan(declaration, seed=seed)
        plan = plan._replace(rules=tuple(id for id in plan.rules if not id.startswith(_OF_FILES)))
        # Each worker holds a mutated field or data set whole, so those get one unless more are asked for.
        lanes = jobs or (min(cores(), _MOST_JOBS) if declaration.spec.kind == "model" else 1)
        trials: dict[int, Trial] = {}
        problem = None
        try:
            for index, trial, total in _trials(declaration, plan, lanes):
                trials[index] = trial
                if progress:
                    progress(done + len(trials) / total, len(chosen))
        except PinneappleError as error:
            problem = str(error)
        in_order = [trials[index] for index in sorted(trials)]
        targets.append(TargetPower(declaration.spec.label, declaration.spec.kind, in_order, problem))
    return Power(targets)


def _trials(declaration: Declaration[Any], plan: Plan, jobs: int) -> Iterator[tuple[int, Trial, int]]:
    """Each trial, with its index and the number of all. Each worker takes every `jobs`-th mutant.

    After a mutant that crashes or hangs, fresh workers go on from where the others were.
    """
    starts = list(range(jobs))
    while starts:
        upcoming, pending, total = dict(enumerate(starts)), {}, 0
        tasks = [
            workers.Task(_work, (declaration, plan, start, jobs), folder=declaration.project.root)
            for start in starts
        ]
        for kind, lane, value in _events(tasks, make_target(declaration).timeout):
            if kind == "pending":
                pending[lane], total = value
            elif kind == "done":
                del upcoming[lane]
            elif kind == "raised":
                raise value
            elif kind == "lost" and lane not in pending:
                raise UsageError(f"it {value}")
            elif kind in ("trial", "lost"):
                unfinished = pending.pop(lane)
                yield upcoming[lane], value if kind == "trial" else unfinished, total
                upcoming[lane] += jobs
        starts = list(upcoming.values())


def _events(tasks: Sequence[workers.Task], timeout: float) -> Iterator[workers.Event]:
    """The workers' events, until all end, or one is lost or one run of the checks outlasts `timeout`."""
    heard: dict[int, float] = {}
    with contextlib.closing(workers.run_tasks(tasks, jobs=len(tasks))) as events:
        for event in events:
            now = time.monotonic()
            if event.kind != "tick":
                heard[event.task] = now
            elif now - heard.setdefault(event.task, now) > 1.1 * timeout + 5:
                event = workers.Event(
                    "lost", event.task, f"did not return within its timeout of {timeout:g} s"
                )
            yield event
            if event.kind == "lost":
                return


def _work(declaration: Declaration[Any], plan: Plan, start: int, step: int) -> None:
    bench = _Bench(declaration, plan)
    mutants = list(bench.mutator.mutants())
    for mutant in mutants[start::step]:
        workers.send("pending", (Trial(*mutant[:3], "broken"), len(mutants)))
        trial, source = bench.run(mutant)
        if trial.outcome == "survived":
            workers.send("pending", (trial, len(mutants)))
            trial = bench.advise(trial, source)
        workers.send("trial", trial)


class _Bench:
    def __init__(self, declaration: Declaration[Any], plan: Plan) -> None:
        self.declaration, self.plan = declaration, plan
        target = make_target(declaration, Session(plan.seed, plan.rules))
        target.load()
        self.original = getattr(target, "model", None)
        checks = _check(declaration, plan, self.original)
        for check in (check for check in checks if check.status is Status.FAIL):
            raise UsageError(f"it must pass first, and fails {check.rule}: {check.message}")
        self.known = {(check.rule, check.subject) for check in checks if check.is_finding}
        module, name = _MUTATORS[declaration.spec.kind].split(":")
        self.mutator: Mutator = getattr(import_module(f"{__package__}.{module}"), name)(target)
        self.candidates = list(self.mutator.advice())
        self._sound: dict[str, bool] = {}

    def run(self, mutant: Mutant) -> tuple[Trial, Any]:
        try:
            source = mutant.make()
        except PinneappleError:
            return Trial(*mutant[:3], "broken"), None
        if source is None:
            return Trial(*mutant[:3], "unchanged"), None
        rules = self._caught_by(self.declaration, self.plan, source)
        return Trial(*mutant[:3], "caught" if rules else "survived", rules), source

    def _caught_by(self, declaration: Declaration[Any], plan: Plan, source: Any) -> list[str]:
        """The rules with a new finding. Most faults show in a short search, which saves the long one."""
        attempts = [declaration]
        if getattr(declaration.spec, "budget", 0) > 2 * _SHORT_BUDGET:
            short = declaration.spec.model_copy(update={"budget": _SHORT_BUDGET})
            attempts.insert(0, replace(declaration, spec=short))
        for attempt in attempts:
            findings = (check for check in _check(attempt, plan, source) if check.is_finding)
            if rules := {check.rule for check in findings if (check.rule, check.subject) not in self.known}:
                return sorted(rules)
        return []

    def advise(self, trial: Trial, source: Any) -> Trial:
        """The first declaration that the original meets and the mutant does not."""
        for advice in (each for each in self.candidates if not each.kinds or trial.kind in each.kinds):
            amended, plan = self._amended(advice), self.plan._replace(rules=advice.rules)
            if str(advice) not in self._sound:
                checks = _check(amended, plan, self.original)
                self._sound[str(advice)] = bool(checks) and all(check.passed for check in checks)
            if self._sound[str(advice)] and self._caught_by(amended, plan, source):
                return trial._replace(advice=str(advice), remark=advice.remark)
        return trial._replace(
            remark=f"no declaration that was tried catches this: {self.mutator.last_resort}"
        )

    def _amended(self, advice: Advice) -> Declaration[Any]:
        keys = {kebab(key): value for key, value in self.declaration.keys.items()}
        keys[advice.key] = advice.value if advice.stand_in is None else advice.stand_in
        return replace(self.declaration, spec=validate(type(self.declaration.spec), keys), keys=keys)


def _check(declaration: Declaration[Any], plan: Plan, source: Any) -> list[Check]:
    workers.send("alive", None)
    checks, errors = check_target(declaration, plan, Session(source=source))
    if errors:
        raise RuntimeError("\n".join(errors))
    return checks
