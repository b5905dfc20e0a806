"""From trials to the tables of docs/accuracy.md."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from arena.faults import EDITS, FAULTS
from arena.trials import Trial
from pinneapple_check.uncertainty import wilson_interval

START, END = "<!-- written by python -m arena -->", "<!-- end -->"
LARGE = 0.1
ENOUGH = 4000
"""Correct cases, for rates that are worth publishing."""
MOST_ALARMS, MOST_DECLINED = 0.003, 0.03
LEAST_CAUGHT = {(LARGE, math.inf): 0.99, (0.03, LARGE): 0.95, (0.01, 0.03): 0.85}
LEAST_STOPPED = 0.98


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
    rows.append(["Correct cases that are not APPROVED", "", rate(not each.approved for each in correct), ""])
    for origin, twins in _by_origin(visible).items():
        for (low, high), least in LEAST_CAUGHT.items():
            size = f"{100 * low:g} % or more" if high == math.inf else f"{100 * low:g} to {100 * high:g} %"
            caught = [each.flagged for each in twins if low <= each.change < high]
            rows.append(row(f"{origin} caught, {size}", caught, least))
    stopped = [each.flagged for each in visible if each.plant.kind == "unconverged" and each.change >= LARGE]
    rows.append(row("Solves that were stopped early, 10 % or more", stopped, LEAST_STOPPED))
    return _markdown(["", "Goal", "Found", "Met"], rows)


def _by_origin(twins: Sequence[Trial]) -> dict[str, list[Trial]]:
    return {
        "Solver faults": [each for each in twins if each.plant.kind not in EDITS],
        "Edits of the output": [each for each in twins if each.plant.kind in EDITS],
    }


def tables(trials: Sequence[Trial]) -> str:
    """By family, and by kind of fault."""
    large = [each for each in trials if each.plant.kind and each.change >= LARGE]

    def of_group(title: str, own: Sequence[Trial]) -> list[str]:
        correct = [each for each in own if not each.plant.kind]
        twins = _by_origin([each for each in own if must_be_caught(each)])
        return [
            title,
            _count(each.flagged for each in correct),
            _count(each.declined for each in correct),
            *(_count(each.flagged for each in some) for some in twins.values()),
        ]

    def of_fault(kind: str) -> list[str]:
        twins = [each for each in large if each.plant.kind == kind]
        return [
            f"`{kind}`",
            FAULTS[kind].what + ("" if FAULTS[kind].rules else " (no rule can see it)"),
            _count(each.flagged for each in twins),
            _count(each.approved for each in twins),
        ]

    heads = ["Family", "False alarms", "PC004", "Solver faults caught, 10 % or more", "Edits caught"]
    groups = defaultdict(list)
    for each in trials:
        groups[f"`{each.case.family.name}`"].append(each)
    for each in trials:
        is_reduced = each.case.traits.get("layout") in ("cloud", "vertices")
        groups["all saved as a cloud, or at the vertices" if is_reduced else "all others"].append(each)
    kinds = sorted(FAULTS, key=lambda kind: kind in EDITS)
    return "\n\n".join(
        [
            _markdown(heads, [of_group(*each) for each in groups.items()]),
            _markdown(
                ["Fault of 10 % or more", "What is wrong", "Caught", "APPROVED"], list(map(of_fault, kinds))
            ),
        ]
    )


def _count(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    return f"{sum(listed)} of {len(listed)}" if listed else ""


def with_tables(page: str, text: str) -> str:
    return f"{page[: page.index(START)]}{START}\n{text}\n{page[page.index(END) :]}"


def _markdown(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))
