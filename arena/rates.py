"""From trials to the tables of docs/accuracy.md."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from arena.faults import FAULTS
from arena.trials import Trial
from pinneapple_check.records import Status
from pinneapple_check.uncertainty import wilson_interval

START, END = "<!-- written by python -m arena -->", "<!-- end -->"
LARGE = 0.1
ENOUGH = 4000
"""Correct cases, for rates that are worth publishing."""
MOST_ALARMS, MOST_DECLINED = 0.003, 0.03
LEAST_CAUGHT = {(LARGE, math.inf): 0.99, (0.03, LARGE): 0.95, (0.01, 0.03): 0.85}
LEAST_STOPPED = 0.98
_WARNINGS = {"PC004", "PC203", "PC304", "PC452", "PC502", "PC503"}
"""These find no fault in a result, so they have no rates here."""
_SIZES = [*pairwise((0.01, 0.03, LARGE, 0.3, float("inf"))), (LARGE, float("inf"))]
_HEADS = ["1-3 %", "3-10 %", "10-30 %", "over 30 %", "**10 % or more**"]


def rate(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    if not listed:
        return ""
    share, low, high = wilson_interval(sum(listed), len(listed))
    return f"{100 * share:.1f} ({100 * low:.1f}-{100 * high:.1f}) of {len(listed)}"


def must_be_caught(trial: Trial) -> bool:
    return bool(trial.plant.kind and FAULTS[trial.plant.kind].rules) and trial.change >= LARGE


def verdict(trials: Sequence[Trial]) -> str:
    """The goals, and whether these trials meet them."""
    correct = [trial for trial in trials if not trial.plant.kind]
    visible = [trial for trial in trials if trial.plant.kind and FAULTS[trial.plant.kind].rules]

    def row(what: str, outcomes: list[bool], share: float) -> list[str]:
        met = sum(outcomes) >= share * len(outcomes) if share > 0.5 else sum(outcomes) < share * len(outcomes)
        goal = f"{'' if share > 0.5 else 'under '}{100 * share:g} %"
        return [what, goal, rate(outcomes), "yes" if outcomes and met else "no"]

    rows = [
        row("Errors on correct cases, PC004 aside", [each.flagged for each in correct], MOST_ALARMS),
        row("Correct cases that get PC004", [each.declined for each in correct], MOST_DECLINED),
    ]
    for (low, high), least in LEAST_CAUGHT.items():
        size = f"{100 * low:g} % or more" if high == math.inf else f"{100 * low:g} to {100 * high:g} %"
        caught = [each.flagged for each in visible if low <= each.change < high]
        rows.append(row(f"Visible faults caught, {size}", caught, least))
    stopped = [each.flagged for each in visible if each.plant.kind == "unconverged" and each.change >= LARGE]
    rows.append(row("Solves that were stopped early, 10 % or more", stopped, LEAST_STOPPED))
    return _markdown(["", "Goal", "Found", "Met"], rows)


def tables(trials: Sequence[Trial]) -> str:
    correct = [trial for trial in trials if not trial.plant.kind]
    faulty = [trial for trial in trials if trial.plant.kind]
    visible = [trial for trial in faulty if FAULTS[trial.plant.kind].rules]

    def row(
        name: str, quiet: list[Trial], twins: list[Trial], has: Callable[[Trial, Status], bool]
    ) -> list[str]:
        errors = [rate(has(t, Status.FAIL) for t in twins if low <= t.change < high) for low, high in _SIZES]
        return [
            name,
            *(rate(has(t, status) for t in quiet) for status in (Status.FAIL, Status.NOT_RUN)),
            *errors,
        ]

    def of_rule(rule: str) -> list[str]:
        twins = [t for t in faulty if rule in t.statuses and rule in FAULTS[t.plant.kind].rules]
        quiet = [t for t in correct if rule in t.statuses]
        return row(rule, quiet, twins, lambda trial, status: trial.statuses[rule] == status)

    def any_rule(trial: Trial, status: Status) -> bool:
        return trial.flagged if status is Status.FAIL else status in trial.statuses.values()

    def within(family: str, among: list[Trial]) -> list[Trial]:
        return [trial for trial in among if trial.case.family.name == family]

    rows = [
        row("**Any rule, faults that a check can see**", correct, visible, any_rule),
        row("**Any rule, all faults**", correct, faulty, any_rule),
        *map(of_rule, sorted({rule for trial in correct for rule in trial.statuses} - _WARNINGS)),
        *(
            row(f"Any rule, `{name}`", within(name, correct), within(name, visible), any_rule)
            for name in dict.fromkeys(trial.case.family.name for trial in correct)
        ),
    ]
    kinds = [
        [
            f"`{kind}`",
            fault.what,
            ", ".join(fault.rules) or "none: a limit",
            rate(t.flagged for t in faulty if t.plant.kind == kind and t.change >= LARGE),
        ]
        for kind, fault in FAULTS.items()
    ]
    return "\n\n".join(
        [
            _markdown(
                ["", "False alarms", "Correct, `not_run`", *(f"Caught, {head}" for head in _HEADS)], rows
            ),
            _markdown(["Fault", "What is wrong", "Rules that can see it", "Caught, 10 % or more"], kinds),
        ]
    )


def with_tables(page: str, text: str) -> str:
    return f"{page[: page.index(START)]}{START}\n{text}\n{page[page.index(END) :]}"


def _markdown(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))
