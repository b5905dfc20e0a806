"""PC451 to PC453: the samples of a data set, and the frames of a series."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pinneapple_check.records import Check, verdict
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.targets.result import ResultTarget


@rule("PC452", "repeated-sample", on=["result"], severity="warning")
def repeated_frame(target: ResultTarget) -> Iterator[Check]:
    """A data set repeats samples, or a series repeats a frame.

    Detects: Samples whose inputs equal those of an earlier one, also after rounding or a change of precision,
    as when a generator reuses its seed. In a result, a frame that equals the one before while the frames on
    both sides change, as after a restart. The measure is the share of repeats.

    Assumes: Samples are meant to be distinct. A series may rest at its start and settle at its end.

    Cannot see: Samples that are close but not equal, or mirrored or shifted copies. A repeat of the first or
    the last frame.

    Method: Samples are sorted by a random projection, and neighbours are compared value by value, to the
    precision that they were stored in. Frames are compared with their neighbours.

    Fix: Seed each job of the generator differently, or drop the repeats. In a series, remove the frames that
    a restart wrote twice.
    """
    result = target.result
    if len(result.selected) < 4 or not result.frames[result.selected[-1]].geometry.axes:
        return
    from pinneapple_check.fields.repeats import repeated_frames

    count = len(result.selected)
    if not (repeats := repeated_frames(result.frames, result.selected)):
        yield verdict(
            True,
            f"none of the {count:,} frames repeats while the series changes",
            subject="frames",
            value=0.0,
        )
        return
    first, time = repeats[0], result.times[repeats[0]]
    when = "" if time is None else f" (t = {time:g})"
    more = f"; {len(repeats):,} of {count:,} frames are such repeats" if repeats[1:] else ""
    yield verdict(
        False,
        f"frame {first}{when} equals frame {first - 1}, while the series changes before and after{more}",
        subject="frames",
        value=len(repeats) / count,
        evidence={"frames": repeats[:100]},
    )
