"""Running the rules on one target, in this process."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pinneapple_check.config import Declaration
from pinneapple_check.engine.accounting import left_out, unanswered, unsupported, weighed
from pinneapple_check.engine.plan import Plan
from pinneapple_check.errors import PinneappleError, Reason, Unreadable
from pinneapple_check.records import Check, Location, Status, not_run
from pinneapple_check.rules import RULES
from pinneapple_check.rules.faults import fault, not_judged, nothing_applied
from pinneapple_check.targets import Session, Target, target_class
from pinneapple_check.targets.mentions import unused_parameters


class Outcome(NamedTuple):
    checks: list[Check]
    errors: list[str]
    """Faults of the checker itself, with their tracebacks."""


def make_target(declaration: Declaration[Any], session: Session | None = None) -> Target[Any]:
    return target_class(declaration.spec.kind)(declaration, session or Session())


def check_target(
    declaration: Declaration[Any],
    plan: Plan,
    session: Session | None = None,
    on_check: Callable[[Check], None] | None = None,
) -> Outcome:
    """Load the target and run its rules. `on_check` hears of each check as soon as it is made."""
    session = replace(session or Session(), seed=plan.seed, rules=plan.rules, thorough=plan.thorough)
    target = make_target(declaration, session)
    examination = Examination(target, plan, on_check)
    examination.run_stage("before-load")
    statuses = {check.status for check in examination.checks if check.is_finding}
    if statuses == {Status.WARN}:  # which alone would leave the run green
        later = (id for id in plan.rules if RULES[id].stage in ("first", "main"))
        cause = f"{declaration.spec.shown_path} was not loaded, as a check of its files failed"
        examination.extend(left_out(declaration, later, cause))
    for examination.target in () if statuses else target.runs():
        if not plan.loads or examination.load():
            examination.run("PC003", lambda own: (fault(own, error) for error in unused_parameters(own)))
            examination.run_stage("first")
            examination.run_stage("main")
    return Outcome(examination.checks, examination.errors)


def conclude(
    declaration: Declaration[Any], plan: Plan, outcome: Outcome, evidence: Mapping[str, Sequence[Check]]
) -> Outcome:
    """Add the checks that rest on other checks, and put all in the order of the registry."""
    examination = Examination(Target(declaration, Session(plan.seed, plan.rules, evidence=evidence)), plan)
    examination.run_stage("last")
    examination.extend(unsupported(declaration, plan.rules))
    examination.extend(left_out(declaration, plan.withheld, "--no-code keeps the model from being run"))
    checks_something = any(not id.startswith("PC0") for id in plan.rules)
    if not (outcome.checks or examination.checks) and checks_something and "PC002" in plan.rules:
        examination.run("PC002", nothing_applied)
    checks = accounted(examination.target, plan, [*outcome.checks, *examination.checks])
    return Outcome(sorted(checks, key=lambda check: check.rule), [*outcome.errors, *examination.errors])


def accounted(target: Target[Any], plan: Plan, checks: Sequence[Check]) -> list[Check]:
    """The checks, weighed as evidence, with a PC004 for each declaration that none of them judged."""
    checks = weighed(target.declaration, checks)
    if "PC004" in plan.rules:
        gaps = (check for gap in unanswered(target.declaration, checks) for check in not_judged(gap))
        checks += [stamp(replace(gap, decisive=False), "PC004", target, plan) for gap in gaps]
    return checks


class Examination:
    """Collects one target's checks, and turns whatever a rule raises into one."""

    def __init__(
        self, target: Target[Any], plan: Plan, on_check: Callable[[Check], None] | None = None
    ) -> None:
        self.target, self.plan, self.on_check = target, plan, on_check
        self.checks: list[Check] = []
        self.errors: list[str] = []

    def load(self) -> bool:
        def load(target: Target[Any]) -> Iterable[Check]:
            target.load()
            return ()

        return self.run("PC001", load)

    def run_stage(self, stage: str) -> None:
        for done, id in enumerate(self.plan.rules):
            if RULES[id].stage == stage and (judge := RULES[id].judge_for(self.target.spec.kind)):
                if stage == "main":
                    self.target.reached(done / len(self.plan.rules))
                self.run(id, judge)

    def run(self, id: str, judge: Callable[[Target[Any]], Iterable[Check]]) -> bool:
        """Whether the rule ran to its end."""
        try:
            for check in _with_file_errors(judge, self.target):
                self.add(id, check)
        except PinneappleError as error:
            self.add(id, fault(self.target, error))
        except Exception as error:
            name = self.target.spec.label
            self.errors.append(f"internal error in {id} on {name}:\n{traceback.format_exc()}")
            self.add(
                id,
                not_run(
                    f"the checker itself failed ({type(error).__name__}); please report this",
                    Reason.UNSUPPORTED,
                ),
            )
        else:
            return True
        return False

    def extend(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self.add(check.rule, check)

    def add(self, id: str, check: Check) -> None:
        check = self.target.attributed(check)
        if check.rule == "PC003" and self.plan.ignores_faults:
            check = replace(check, rule=id, status=Status.NOT_RUN)
        id = check.rule or id
        if id.startswith("PC0") and any((id, check.message) == (c.rule, c.message) for c in self.checks):
            return  # several rules stumble over one fault
        stamped = stamp(check, id, self.target, self.plan)
        # Plain values cross a pipe and come back from the cache unchanged.
        self.checks.append(Check.from_json(stamped.to_json(strict=False)))
        if self.on_check:
            self.on_check(self.checks[-1])


def stamp(check: Check, id: str, target: Target[Any], plan: Plan) -> Check:
    """Make a bare judgement the check of a rule on a target."""
    status = check.status
    if check.is_finding:
        status = Status.WARN if id in plan.warnings else Status.FAIL if id in plan.errors else status
    return replace(
        check,
        rule=id,
        target=target.spec.label,
        status=status,
        weight=check.weight if check.critical and not check.rule else RULES[id].weight,
        reason=(check.reason or Reason.MISSING_DATA) if check.status is Status.NOT_RUN else None,
        location=check.location or target.locate() or _own_file(target),
        cure=(check.cure or RULES[id].cure) if check.is_finding else "",
    )


def _own_file(target: Target[Any]) -> Location | None:
    if not target.declaration.discovered:
        return None
    from pinneapple_check.solvers import case_at

    path = target.path(target.spec.path)
    case = case_at(path) if path.is_dir() else None  # an annotation needs a file
    return Location(str(case.main_file if case else path))


def _with_file_errors(
    judge: Callable[[Target[Any]], Iterable[Check]], target: Target[Any]
) -> Iterator[Check]:
    """Files are read lazily, so any rule may be the first to meet one that the system will not give."""
    try:
        yield from judge(target)
    except MemoryError:
        raise Unreadable("there is not enough memory to check it: lower --jobs, or store less") from None
    except OSError as error:
        if isinstance(error, PinneappleError) or not isinstance(error.filename, str | os.PathLike):
            raise
        path = os.fspath(error.filename)
        raise Unreadable(f"cannot read {target.show(path)}: {error.strerror}", path) from None
