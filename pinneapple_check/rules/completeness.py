"""PC005: a result that is only a part of what its run should have left."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pinneapple_check.records import Check, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.reference import comparison_of
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.fields.ending import Ending
    from pinneapple_check.fields.result import Result
    from pinneapple_check.targets.result import ResultTarget


@rule(
    "PC005",
    "incomplete-result",
    on=["result"],
    critical=True,
    stage="first",
    claim=claims.RuleClaim(claims.CODE, "It is complete"),
    names_cure=True,
)
def incomplete_result(target: ResultTarget) -> Iterator[Check]:
    """A run died or ended early, or a result lacks fields, rows or frames.

    Detects: A solver's log that breaks off, a run that missed a write before its end time, and a last time
    without a field that was solved for. In a series, a last frame that lacks fields or rows of those before
    it. A result that does not reach all the times or places of its `reference`, or lacks some of its fields,
    quantities or values. A run of a sweep that alone has only the first rows of most others. The measure is
    the share that is missing.

    Assumes: The log lies in the case. A steady run with a criterion of convergence may stop before its end
    time. A result may be coarser than its reference, and end less than one of its own steps short of it.

    Cannot see: A run that was set to end too soon. A plain file that was cut at the end of a row or a
    frame, if neither a reference nor other runs say how long it should be.

    Method: The tail of the log is read, and the stored times, names and coordinates are compared.

    Fix: Fix what stopped the run, and finish it. If the result is meant to cover only a part of its
    reference, set `partial = true` there, or list its `fields`.
    """
    from pinneapple_check.fields.coverage import Extent

    if ending := target.result.ending:
        yield from _ending(ending)
    else:
        yield from _last_frame(target.result)
        if target.sweep and (short := target.sweep.shortfall(Extent.of(target.result))):
            message = (
                f"the run is shorter than the others: {short.message}; finish it, or give it its own target"
            )
            yield _finding(message, "run", short.share)
    if (reference := target.spec.reference) and reference.path is not None and not reference.partial:
        for subject, (share, message) in comparison_of(target).shortfalls.items():
            cure = "complete the result, or set `partial = true` in `reference`"
            yield _finding(f"{message}: {cure}", subject, share, location=target.locate("reference"))


def _finding(message: str, subject: str, share: float, **details: Any) -> Check:
    return verdict(False, message, subject=subject, value=share, extent={"share": share}, **details)


def _ending(ending: Ending) -> Iterator[Check]:
    if interruption := ending.interruption:
        share = 1 - (ending.written or 0.0) / ending.goal if ending.goal else 1.0
        location = ending.log if ending.closed is False else ending.goal_location
        yield _finding(interruption, "run", max(share, 0.0), location=location)
    elif ending.closed or ending.due is not None:
        yield verdict(True, "the run reached its end", subject="run", value=0.0)
    for name in ending.missing:
        message = f"time {ending.written:g} lacks {name}, which the solver solves for: write it again"
        yield _finding(message, name, 1.0)


def _last_frame(result: Result) -> Iterator[Check]:
    """Only what the two frames before it agree on is expected, as a mesh may adapt."""
    from pinneapple_check.fields.geometry import Mesh

    if len(result.times) < 2 or result.selected[-1] != len(result.times) - 1:
        return
    *before, last = result.frames[-3:]
    for name in before[-1].fields:
        if not all(name in frame.fields for frame in before):
            continue
        if name not in last.fields:
            if len(before) > 1 or not last.fields.keys() - before[-1].fields.keys():
                yield _finding(
                    f"the last frame lacks {name}, which earlier ones hold: write it again", name, 1.0
                )
        elif len(before) > 1 and not isinstance(last.geometry, Mesh):
            *usual, size = (math.prod(each.fields[name].shape) for each in (*before, last))
            if size < usual[0] == usual[1]:
                message = f"the last frame has {size:,} values of {name}, and earlier ones {usual[0]:,}"
                yield _finding(f"{message}: write it again", name, 1 - size / usual[0])
