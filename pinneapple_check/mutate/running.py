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
from pinneapple_check.engine.checking import check_target, conclude, make_target
from pinneapple_check.engine.machine import cores
from pinneapple_check.engine.plan import Plan, make_plan
from pinneapple_check.engine.run import summary_of
from pinneapple_check.errors import PinneappleError, UsageError
from pinneapple_check.mutate.records import Advice, Mutant, Mutator, Power, TargetPower, Trial
from pinneapple_check.records import Check, Report, Status
from pinneapple_check.schema import kebab, validate
from pinneapple_check.targets import Session

_MUTATORS = {"model": "models:ModelMutator", "result": "fields:FieldMutator", "dataset": "data:DataMutator"}
_OF_FILES = ("PC8", "PC9")
"""Hashes would catch every change on disk, right or wrong, so they say nothing of the physics."""
_CRASHES = ("PC001", "PC003")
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
        if declaration.project.check.fail_on == "never":
            raise UsageError('with fail-on = "never" no fault would fail the run: set it to "error"')
        if _fails(declaration, checks):
            failing = [check for check in checks if check.status is Status.FAIL] or _findings(checks)
            why = f"{failing[0].rule}: {failing[0].message}" if failing else "to be APPROVED"
            raise UsageError(f"it must pass first, and fails {why}")
        self.known = {(check.rule, check.subject, check.status) for check in _findings(checks)}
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
        outcome, rules = self._fate(self.declaration, self.plan, source)
        if outcome == "survived" and rules:
            remark = f"{', '.join(rules)} only warns of this, so the run passes: raise its `severity`"
            return Trial(*mutant[:3], outcome, remark=remark), source
        return Trial(*mutant[:3], outcome, rules), source

    def _fate(self, declaration: Declaration[Any], plan: Plan, source: Any) -> tuple[str, list[str]]:
        """The outcome, with the rules that caught it or, for a survivor, that warned.

        A run that fails only because a check could not be made has not seen the fault. Most faults show in
        a short search, which saves the long one.
        """
        attempts = [declaration]
        if getattr(declaration.spec, "budget", 0) > 2 * _SHORT_BUDGET:
            short = declaration.spec.model_copy(update={"budget": _SHORT_BUDGET})
            attempts.insert(0, replace(declaration, spec=short))
        for attempt in attempts:
            checks = _check(attempt, plan, source)
            new = [
                check
                for check in _findings(checks)
                if not check.rule.startswith("PC0")
                and (check.rule, check.subject, check.status) not in self.known
            ]
            if rules := {
                check.rule for check in new if _fails(attempt, _with_its_effects(check, new, checks))
            }:
                return "caught", sorted(rules)
        if any(check.rule in _CRASHES for check in checks):
            return "broken", []
        return "survived", sorted({check.rule for check in new})

    def advise(self, trial: Trial, source: Any) -> Trial:
        """The first declaration that the original meets and the mutant does not."""
        for advice in (each for each in self.candidates if not each.kinds or trial.kind in each.kinds):
            amended, plan = self._amended(advice), self.plan._replace(rules=advice.rules)
            if str(advice) not in self._sound:
                checks = _check(amended, plan, self.original)
                self._sound[str(advice)] = bool(checks) and all(check.passed for check in checks)
            if self._sound[str(advice)] and self._fate(amended, plan, source)[0] == "caught":
                return trial._replace(advice=str(advice), remark=advice.remark)
        return trial._replace(
            remark=trial.remark or f"no declaration that was tried catches this: {self.mutator.last_resort}"
        )

    def _amended(self, advice: Advice) -> Declaration[Any]:
        keys = {kebab(key): value for key, value in self.declaration.keys.items()}
        keys[advice.key] = advice.value if advice.stand_in is None else advice.stand_in
        return replace(self.declaration, spec=validate(type(self.declaration.spec), keys), keys=keys)


def _findings(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.is_finding]


def _with_its_effects(finding: Check, new: Sequence[Check], checks: Sequence[Check]) -> list[Check]:
    """The run as far as this finding and its like decide it. A vacuous relation is also one not judged."""
    alike = [check for check in new if check.status is finding.status]
    gaps = [
        check
        for check in checks
        if check.rule == "PC004"
        and any(subject == finding.subject for _, subject in check.evidence["not_run"])
    ]
    return [*alike, *gaps, *(check for check in checks if check.passed)]


def _fails(declaration: Declaration[Any], checks: Sequence[Check]) -> bool:
    level = declaration.project.check.fail_on
    return bool(Report(checks, [summary_of(declaration, checks)]).exit_status(level))


def _check(declaration: Declaration[Any], plan: Plan, source: Any) -> list[Check]:
    workers.send("alive", None)
    checks, errors = conclude(declaration, plan, check_target(declaration, plan, Session(source=source)), {})
    if errors:
        raise RuntimeError("\n".join(errors))
    return checks
