"""What the value rules need to know of a field over all its frames, gathered in one pass."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.geometry import Cloud, Grid, Mesh
from pinneapple_check.fields.places import Spot, parts, patch_parts, spot_of, when
from pinneapple_check.fields.result import Extremes, Field, Frame


class Gaps(NamedTuple):
    """The values of one frame that are not finite, and not marked as absent."""

    bad: int
    total: int
    first: Spot | None
    pattern: int | None
    """A hash of where they are, if they could be a mask: no Inf, and not all of the field."""


def gaps_in(frame: Frame, field: Field) -> Gaps:
    count = total = pattern = 0
    first = infinite = None
    for values, rows, spot in parts(frame, field):
        bad = ~np.isfinite(values)
        if field.filled and rows:
            bad = bad & ~field.filled(rows)
        count, total = count + int(np.count_nonzero(bad)), total + bad.size
        pattern = zlib.crc32(np.packbits(bad.ravel()).tobytes(), pattern)
        first = first or (spot(int(np.argmax(bad))) if bad.any() else None)
        infinite = infinite or (spot(int(np.argmax(np.isinf(values)))) if np.isinf(values).any() else None)
    maskable = isinstance(frame.geometry, Grid | Mesh | Cloud) and count < total and not infinite
    return Gaps(count, total, infinite or first, pattern if maskable else None)


class Survey:
    """Frames are given by a function that reads them again, so that none stays in memory."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.extremes = Extremes(math.inf, -math.inf)
        self.precision = 0.0
        """Of the stored values, relative."""
        self.first_magnitude = 0.0
        """In the first frame that is not all zero."""
        self.flaw: Gaps | None = None
        """The first frame that has non-finite values, unless they are a mask."""
        self._holders: dict[float, Callable[[], Frame]] = {}
        self._gaps: list[Gaps | None] = []
        self._empty: Gaps | None = None
        self._last: Field | None = None

    def add(self, read: Callable[[], Frame]) -> None:
        frame = read()
        if (field := frame.fields[self.name]) is self._last:
            return
        self._last, found = field, field.extremes
        for part in patch_parts(frame, field):
            found = found.joined(Extremes.of(part.values))
        self.extremes = self.extremes.joined(found)
        holders = {found.low: read, found.high: read, **self._holders}
        self._holders = {value: holders[value] for value in self.extremes[:2]}
        self.first_magnitude = self.first_magnitude or found.magnitude
        if not self.precision and field.extremes.magnitude:
            self.precision = field.rounding / field.extremes.magnitude
        gaps = None if found.all_finite else gaps_in(frame, field)
        if gaps and found.low > found.high and gaps.total > 1 and self.has_values:
            self._empty = self._empty or gaps._replace(bad=gaps.total, first=Spot(math.nan, when(frame)))
        self._gaps.append(gaps if gaps and gaps.bad else None)

    def conclude(self, earlier: Callable[[], Frame] | None) -> None:
        """A mask is the same in every frame. `earlier` is one that was not added, to compare with."""
        field, self._last = self._last, None
        faulty = [gaps for gaps in self._gaps if gaps]
        patterns = [gaps and gaps.pattern for gaps in self._gaps]
        if faulty and earlier and faulty[0].pattern is not None and self.name in (frame := earlier()).fields:
            patterns += [] if (other := frame.fields[self.name]) is field else [gaps_in(frame, other).pattern]
        attested = len(patterns) > 1 or bool(field and field.nan_fills)
        masked = attested and None not in patterns and len(set(patterns)) == 1
        # Clouds come and go in a field whose fill value is NaN, where a blow-up only spreads.
        moving = None not in patterns and len(set(patterns)) == len(patterns) and field and field.nan_fills
        if faulty and not (masked or (moving and any(a.bad > b.bad for a, b in pairwise(faulty)))):
            changed = (gaps for gaps in faulty if gaps.pattern is None or gaps.pattern != patterns[0])
            self.flaw = next(changed, faulty[0])
        elif self.has_values:  # a writer turns the NaNs of a blow-up into fill values
            self.flaw = self._empty

    @property
    def has_values(self) -> bool:
        return self.extremes.low <= self.extremes.high

    def spot(self, extreme: float) -> Spot:
        """Where the lowest or the highest value lies."""
        frame = self._holders[extreme]()
        return spot_of(frame, frame.fields[self.name], extreme)

    def beyond(self, low: float, high: float) -> tuple[float, float]:
        """How far the values leave a range, past round-off, and the extreme that does so."""
        least, most, _ = self.extremes
        noise = 16 * np.finfo(float).eps * self.extremes.magnitude
        ends = [(low - least, low, least), (most - high, high, most)]
        return max((by if by > self.precision * abs(end) + noise else 0.0, value) for by, end, value in ends)
