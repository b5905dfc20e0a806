"""Frames that were written twice."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.result import Field, Frame, series_of

_CLEAR = 100
"""A change of this many round-offs cannot fall to none in one step by settling."""


class Change(Enum):
    NONE, FAINT, CLEAR = range(3)


def change(before: Frame, after: Frame) -> Change:
    found = Change.NONE
    for name in after.fields:
        if (
            name not in before.fields
            or (new := after.fields[name]).shape != (old := before.fields[name]).shape
        ):
            return Change.CLEAR
        for rows in new.slabs() if new is not old else ():
            with np.errstate(invalid="ignore", over="ignore"):
                step = np.fmax.reduce(np.abs(new.read(rows) - old.read(rows)), axis=None, initial=0.0)
            if step > _CLEAR * new.rounding:
                return Change.CLEAR
            found = Change.FAINT if step else found
    return found


def _changes(series: Field, start: int, stop: int) -> NDArray[Any]:
    """The value of `change` for each step in one field."""
    found = []
    for rows in series.slabs():
        if (low := max(rows.start, start + 1)) < (high := min(rows.stop, stop)):
            with np.errstate(invalid="ignore", over="ignore"):
                steps = np.abs(np.diff(series.read(slice(low - 1, high)), axis=0)).reshape(high - low, -1)
            step = np.fmax.reduce(steps, axis=1, initial=0.0)
            found.append(np.add(step > 0, step > _CLEAR * series.roundings(slice(low, high)), dtype=int))
    return np.concatenate(found)


def repeated_frames(frames: Sequence[Frame], indices: Sequence[int]) -> list[int]:
    """Those that equal the one before, between frames that clearly change.

    A series may rest at its start and settle at its end, and an oscillation may turn between two frames.
    """
    if (series := series_of(frames)) and indices[-1] - indices[0] == len(indices) - 1:
        steps_of = (_changes(field, indices[0], indices[-1] + 1) for field in series.values())
        changes = list(map(list(Change).__getitem__, np.max(list(steps_of), axis=0)))
    else:
        changes = [change(frames[a], frames[b]) for a, b in pairwise(indices)]
    repeated: list[int] = []
    for kind, run in groupby(range(len(changes)), changes.__getitem__):
        first, *_, last = 2 * (steps := list(run))
        inside = kind is Change.NONE and first > 0 and last + 1 < len(changes)
        if inside and changes[first - 1] is changes[last + 1] is Change.CLEAR:
            turns = change(frames[indices[first - 1]], frames[indices[last + 2]]) is not Change.CLEAR
            repeated += [] if turns else [indices[step + 1] for step in steps]
    return repeated
