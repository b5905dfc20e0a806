"""Running the rules for results on the samples of one piece of a data set."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import PinneappleError
from pinneapple_check.records import Check
from pinneapple_check.rules.faults import fault
from pinneapple_check.rules.registry import RULES

if TYPE_CHECKING:
    from pinneapple_check.readers.samples import SamplePiece
    from pinneapple_check.targets.dataset import DatasetTarget
    from pinneapple_check.targets.result import ResultTarget

SPOT_CHECKED = 3
ENOUGH = 5
"""After this many samples of a piece have broken a rule, its other suspects are only counted."""
ENOUGH_VALUES = 1000
"""Rows of a table are quick to judge, so they go on until they hold this many values."""
Sample = tuple[str, int]
"""Its part of the data set, and its index there."""


class Tally:
    """Of one rule on some samples. Only the worst keeps its whole check."""

    def __init__(self, applies: bool = True) -> None:
        self.broken: list[tuple[float, Sample]] = []
        """With the measure over its tolerance."""
        self.worst: tuple[float, Sample, Check] | None = None
        self.unsettled: list[Sample] = []
        self.reason: Check | None = None
        """Why the first of `unsettled` could not be judged."""
        self.faults: dict[str, Check] = {}
        """The declaration's or the file's, and no sample's."""
        self.suspects = 0
        self.applies = applies
        self.only = 0
        """How many samples it is of, where that is not all."""

    def add(self, sample: Sample, checks: Sequence[Check]) -> None:
        self.applies |= bool(checks)
        self.faults |= {check.message: check for check in checks if check.rule}
        if findings := [check for check in checks if check.is_finding]:
            check = max(findings, key=_severity)
            self.broken.append((_severity(check), sample))
            self._keep_worst((_severity(check), sample, check))
        elif unsettled := [check for check in checks if not check.passed]:
            self.unsettled.append(sample)
            self.reason = self.reason or unsettled[0]

    def merge(self, later: Tally) -> None:
        self.broken += later.broken
        self.unsettled += later.unsettled
        self.faults |= later.faults
        self.suspects += later.suspects
        self.reason = self.reason or later.reason
        self._keep_worst(later.worst)

    def _keep_worst(self, other: tuple[float, Sample, Check] | None) -> None:
        if other and (self.worst is None or other[0] > self.worst[0]):
            self.worst = other


def _severity(check: Check) -> float:
    return (check.value or 0.0) / (check.tolerance or 1.0)


def field_rules(target: DatasetTarget) -> list[str]:
    """Selecting PC451 selects them all, apart from those that the configuration ignores."""
    ignored = tuple(each for each in (*target.spec.ignore, *target.project.check.ignore) if each != "ALL")
    own = [id for id in RULES if RULES[id].per_sample]
    return [id for id in own if id == "PC452" or not id.startswith(ignored)]


def checks_on(sample: ResultTarget, id: str) -> Iterator[Check]:
    judge = RULES[id].judge_for("result")
    try:
        yield from judge(sample) if judge else ()
    except PinneappleError as error:
        yield fault(sample, error)


def examine(target: DatasetTarget, task: tuple[str, SamplePiece]) -> dict[str, Tally]:
    """The tally of each rule that applies."""
    label, piece = task
    batch = target.parts[label].read(piece)
    rules = _rules_that_may_apply(target)
    first = target.sample(batch, 0, target.first)
    screens, tallies = target.screens(batch, first), {}
    enough = max(ENOUGH, ENOUGH_VALUES // sum(math.prod(each.shape[1:]) for each in batch.own))
    for id, applies in rules.items():
        tally, scores = Tally(applies), screens.scores(id) if screens else None
        for done, index in enumerate(queue := _queue(scores, batch.size)):
            if tally.faults or (scores is not None and len(tally.broken) >= enough):
                tally.suspects = len(queue) - done
                break
            sample = target.sample(batch, index, target.first) if index else first
            tally.add((label, piece.first + index), list(checks_on(sample, id)))
        if tally.applies:
            tallies[id] = tally
    return tallies


def spot_checks(target: DatasetTarget, done: Collection[str]) -> dict[str, Tally]:
    """Of the rules that are too costly for every sample, on the first few: a generator's fault is in all."""
    piece = target.train.pieces[0]
    batch = target.train.read(piece._replace(stop=min(piece.stop, SPOT_CHECKED)))
    tallies = {id: Tally(False) for id in field_rules(target) if id not in done}
    for index in range(batch.size):
        sample = target.sample(batch, index)
        sample.session = replace(sample.session, quick=False)
        for id, tally in tallies.items():
            # What these samples cannot settle is left to the residual, which all of them get.
            if judged := [
                each for each in checks_on(sample, id) if each.passed or (each.value and each.is_finding)
            ]:
                tally.add(("sample", index), judged)
                tally.only += 1
    return {id: tally for id, tally in tallies.items() if tally.applies}


def _rules_that_may_apply(target: DatasetTarget) -> dict[str, bool]:
    """With whether they apply to the first sample. For most, the declaration alone decides."""
    if not target.applicable:
        by_values = {"PC402", "PC503", *(["PC404"] if target.spec.physics or target.spec.equation else [])}
        found = {id: bool(list(checks_on(target.first, id))) for id in field_rules(target)}
        target.applicable = {id: applies for id, applies in found.items() if applies or id in by_values}
    return target.applicable


def _queue(scores: Any, count: int) -> Sequence[int]:
    """The samples that need the full rule, the most suspect first."""
    if scores is None:
        return range(count)
    return list((-scores).argsort(kind="stable")[: (scores > 1).sum()].tolist())
