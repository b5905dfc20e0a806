"""A wrong frame, which a measure that is pooled over a long series would dilute."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from pinneapple_check.numerics.estimate.scales import median
from pinneapple_check.numerics.interface import Array, Calculus, Measure, Outlier

APART = 5.0
"""Times the upper quartile: a measure that stands out, which the worst of a million round-offs does not."""
JUMP = 3.0
"""Times the gap between two time rules: their error where a term jumps between frames."""
_MOST = 4


def outliers(stretches: Array, errors: Array, sizes: Array, unsure: Array, leads: Array) -> list[Outlier]:
    """The worst first. Each array has an entry for each stretch: its frames, and then sums of squares."""
    # Where a field has all but come to rest, its residual counts against the usual size of the terms.
    values, unsure, leads = np.sqrt([errors, unsure, leads] / np.maximum(sizes, median(sizes)))
    usual = np.sort(values)[3 * (len(values) - 1) // 4]
    excess = np.where(values > APART * usual, values - unsure - JUMP * leads, 0.0)
    # A wrong frame spoils every stretch that holds it.
    blame = np.bincount(stretches.ravel(), np.repeat(errors, stretches.shape[1]))
    return [
        Outlier(int(stretches[i, -1]), float(values[i]), int(max(stretches[i], key=blame.__getitem__)))
        for i in np.argsort(-excess)[:_MOST]
        if excess[i] > 0
    ]


def by_frame(calculus: Calculus, take: Callable[[], Measure], tolerance: float) -> Measure:
    """What `take` measures of the selected frames, or of one that stands out and fails when judged alone."""
    pooled = take()
    least = max(tolerance, APART * pooled.uncertainty)
    for last, value, frame in (each for each in pooled.outliers if each.value > least):
        alone = _of([last], calculus, take)
        if (value := min(value, alone.value)) > max(tolerance, alone.uncertainty):
            fails = pooled.value > max(tolerance, pooled.uncertainty)
            found, time = pooled if fails else alone._replace(value=value, fits={}), calculus.times[frame]
            note = f"frame {frame + 1:,} of {len(calculus.times):,} stands out from the others"
            worst = alone.worst if time is None else {**alone.worst, "t": time}
            return found._replace(worst=worst, terms=alone.terms, map=alone.map, notes=[note, *found.notes])
    return pooled


def past_the_start(calculus: Calculus, take: Callable[[], Measure], tolerance: float) -> Measure:
    """As `by_frame`, for diffusion. After a sudden start, no rule integrates it from the first frame."""
    found, later = by_frame(calculus, take, tolerance), [each for each in calculus.selected if each > 2]
    if found.value <= max(tolerance, found.uncertainty) or len(later) in (0, len(calculus.selected)):
        return found
    rest = _of(later, calculus, lambda: by_frame(calculus, take, tolerance))
    if rest.value > max(tolerance, rest.uncertainty):
        return found
    return found._replace(uncertainty=found.value, remedy="store frames more often just after the start")


def _of(frames: Sequence[int], calculus: Calculus, take: Callable[[], Measure]) -> Measure:
    selected, calculus.selected = calculus.selected, frames
    try:
        return take()
    finally:
        calculus.selected = selected
