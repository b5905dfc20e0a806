"""Running cases: each correct one, and its twin with a fault."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module, util
from typing import NamedTuple

from arena.cases import Case, Family, Plant, Solved, change
from pinneapple_check.records import Report, Status

_MODULES = ["fem", "volumes", "differences", "foam", "calculix", *["trained"] * bool(util.find_spec("torch"))]
FAMILIES: dict[str, Family] = {
    family.name: family for name in _MODULES for family in import_module(f"arena.{name}").FAMILIES
}
_WORST_FIRST = (Status.FAIL, Status.NOT_RUN, Status.WARN, Status.PASS)


class Trial(NamedTuple):
    case: Case
    plant: Plant
    change: float
    """The relative L2 difference from the correct solution."""
    statuses: Mapping[str, Status]
    """The worst of each rule that applied."""
    margin: float
    """The largest measure, over the larger of its tolerance and its noise. An error needs more than 1."""
    approved: bool = False

    @property
    def flagged(self) -> bool:
        """Whether a rule found a fault. That nothing could be judged is no catch, and no false alarm."""
        return any(status is Status.FAIL and rule != "PC004" for rule, status in self.statuses.items())

    @property
    def declined(self) -> bool:
        return "PC004" in self.statuses

    def __str__(self) -> str:
        traits = ", ".join(f"{name} = {value!r}" for name, value in self.case.traits.items())
        fault = (
            f"{self.plant.kind} {self.plant.size:+g} changes it by {self.change:.0%}; "
            if self.plant.kind
            else ""
        )
        unusual = [
            f"{rule} {status.value}" for rule, status in self.statuses.items() if status != Status.PASS
        ]
        return (
            f"{self.case.family.name} {self.case.seed} ({traits}): {fault}{', '.join(unusual) or 'all pass'}"
        )


def judged(case: Case, plant: Plant = Plant(), correct: Solved | None = None) -> tuple[Trial, Solved]:  # noqa: B008
    """The trial, and its solution. A twin is measured against the `correct` one."""
    solved = case.solve(plant)
    report = solved.check()
    changed = change(correct or case.solve(), solved) if plant.kind else 0.0
    ordered = sorted(report.checks, key=lambda check: (check.rule, -_WORST_FIRST.index(check.status)))
    statuses = {check.rule: check.status for check in ordered}
    if report.errors:  # it counts against the product either way: as an alarm, and as no catch
        statuses["internal error"] = Status.NOT_RUN if plant.kind else Status.FAIL
    return Trial(case, plant, changed, statuses, _margin(report), report.decision == "APPROVED"), solved


def _margin(report: Report) -> float:
    measured = (check for check in report.checks if check.tolerance and check.value and check.rule != "PC503")
    return max((c.value / max(c.tolerance, c.evidence.get("noise", 0.0)) for c in measured), default=0.0)


def drawn(families: Sequence[Family], count: int, first_seed: int) -> list[Case]:
    """At least `count` cases, shared among the families."""
    whole = sum(family.share for family in families)
    return [
        Case.drawn(family, first_seed + number)
        for family in families
        for number in range(int(-(-count * family.share // whole)))
    ]


def with_twin(case: Case) -> tuple[Trial, Trial]:
    trial, correct = judged(case)
    return trial, judged(case, case.plant(), correct)[0]
