"""Running cases: each correct one, and its twins with a fault."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from arena import fem, foam, trained, volumes
from arena.cases import Case, Family, Plant, Solved, change
from pinneapple_check.records import Report, Status

FAMILIES = {family.name: family for module in (fem, volumes, foam, trained) for family in module.FAMILIES}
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

    @property
    def flagged(self) -> bool:
        return Status.FAIL in self.statuses.values()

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
    if report.errors:
        raise RuntimeError(f"internal error on {case.family.name} {case.seed}:\n{report.errors[0]}")
    changed = change(correct or case.solve(), solved) if plant.kind else 0.0
    ordered = sorted(report.checks, key=lambda check: (check.rule, -_WORST_FIRST.index(check.status)))
    return Trial(
        case, plant, changed, {check.rule: check.status for check in ordered}, _margin(report)
    ), solved


def _margin(report: Report) -> float:
    measured = (check for check in report.checks if check.tolerance and check.value and check.rule != "PC503")
    return max((c.value / max(c.tolerance, c.evidence.get("noise", 0.0)) for c in measured), default=0.0)


def trials(families: Sequence[Family], count: int, first_seed: int, twins: int = 1) -> Iterator[Trial]:
    """At least `count` correct cases, shared among the families, each followed by its twins."""
    whole = sum(family.share for family in families)
    for family in families:
        for seed in range(first_seed, first_seed + int(-(-count * family.share // whole))):
            case = Case.drawn(family, seed)
            trial, correct = judged(case)
            yield trial
            yield from (judged(case, case.plant(number), correct)[0] for number in range(twins))
