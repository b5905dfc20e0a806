"""What the value rules need to know of a field over all its frames, gathered in one pass."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.excess import SampleRanges
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.places import Spot, parts, patch_parts, spot_of, when
from pinneapple_check.fields.result import Extremes, Field, Frame


class Gaps(NamedTuple):
    """The values of one frame that are not finite, and not marked as absent."""

    bad: int
    total: int
    first: Spot | None
    pattern: int | None
    """A hash of where they are, if they could be a mask: no Inf, and some of the field is left."""


def gaps_in(frame: Frame, field: Field) -> Gaps:
    count = total = pattern = 0
    first = infinite = None
    inside = False
    last = (
        np.isnan(field.read(slice(field.shape[0] - 1, None))) if frame.geometry.axes == ("t",) else np.False_
    )
    # A run that died leaves the rest of its series as fill values.
    filled = None if last.all() and field.extremes.low <= field.extremes.high else field.filled
    for values, rows, spot in parts(frame, field):
        bad = ~np.isfinite(values)
        inside = inside or (rows is not None and _has_inner_value(frame, ~bad, rows))
        if filled and rows:
            bad = bad & ~filled(rows)
        count, total = count + int(np.count_nonzero(bad)), total + bad.size
        pattern = zlib.crc32(np.packbits(bad.ravel()).tobytes(), pattern)
        first = first or (spot(int(np.argmax(bad))) if bad.any() else None)
        infinite = infinite or (spot(int(np.argmax(np.isinf(values)))) if np.isinf(values).any() else None)
    maskable = (inside or total == 1) and not (infinite or last.any())
    return Gaps(count, total, infinite or first, pattern if maskable else None)


def nan_is_fill(field: Field) -> bool:
    """Without a second frame to agree. xarray declares NaN as the fill of every array, blown up or not."""
    return field.nan_fills and field.geographic


def _has_inner_value(frame: Frame, finite: NDArray[Any], rows: slice) -> bool:
    """A blow-up spares the fixed values on a grid's rim, where a mask leaves a domain with an inside."""
    grid = frame.geometry
    if not isinstance(grid, Grid) or not grid.axes:
        return bool(finite.any())
    inner = [slice(1, size - 1) if size > 3 else slice(0, size) for size in grid.shape]
    inner[0] = slice(max(inner[0].start - rows.start, 0), max(inner[0].stop - rows.start, 0))
    return bool(finite[tuple(inner)].any())


class Survey:
    """Frames are given by a function that reads them again, so that none stays in memory."""

    def __init__(self, name: str, masked: bool = False) -> None:
        self.name = name
        self.masked = masked
        """The declaration says that NaN marks places outside the domain."""
        self.extremes = Extremes(math.inf, -math.inf)
        self.precision = 0.0
        """Of the stored values, relative."""
        self.first_magnitude = 0.0
        """In the first frame that is not all zero."""
        self.flaw: Gaps | None = None
        """The first frame that has non-finite values, unless they are a mask."""
        self._holders: dict[float, Callable[[], Frame]] = {}
        self._reads: list[Callable[[], Frame]] = []
        self._gaps: list[Gaps | None] = []
        self._empty: Gaps | None = None
        self._last: Field | None = None
        self._frames = 0

    def add(self, read: Callable[[], Frame]) -> None:
        frame = read()
        self._frames += 1
        if (field := frame.fields[self.name]) is self._last:
            return
        self._reads.append(read)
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

    def add_series(self, frames: Sequence[Frame], series: Field) -> None:
        """Of a finite `series`, only the first frame with values and those with its extremes tell."""
        ranges = [SampleRanges.of(series.read(rows)) for rows in series.slabs()]
        least, most = (np.concatenate(each) for each in list(zip(*ranges, strict=True))[:2])
        telling = {np.argmax((least != 0) | (most != 0)), np.argmin(least), np.argmax(most)}
        for index in sorted(telling):
            self.add(partial(frames.__getitem__, int(index)))
        self._reads[-len(telling) :] = [partial(Frame, frames[0].geometry, {self.name: series})]

    def conclude(self, earlier: Callable[[], Frame] | None) -> None:
        """`earlier` is a frame that was not added, to compare a mask with."""
        field, self._last = self._last, None
        if faulty := [gaps for gaps in self._gaps if gaps]:
            self.flaw = faulty[0]
            is_lone = self._frames == 1 and not earlier
            if field and (self.masked or (nan_is_fill(field) if is_lone else field.nan_fills)):
                frames = list(self._gaps)
                if earlier and (other := (frame := earlier()).fields.get(self.name, field)) is not field:
                    frames.insert(0, gaps if (gaps := gaps_in(frame, other)).bad else None)
                self.flaw = self._beyond_mask(frames)
        if self.has_values:  # a writer turns the NaNs of a blow-up into fill values
            self.flaw = self.flaw or self._empty

    def _beyond_mask(self, frames: list[Gaps | None]) -> Gaps | None:
        """A mask stays, or comes and goes as clouds do. A blow-up only spreads."""
        faulty = [gaps for gaps in frames if gaps]
        for gaps in faulty:
            if gaps.pattern is None or (gaps.total == 1 and not self.masked):
                return gaps
        counts = [gaps.bad if gaps else 0 for gaps in frames]
        patterns = [gaps and gaps.pattern for gaps in frames]
        recedes = any(a > b for a, b in pairwise(counts))
        if self.masked:
            is_mask = recedes or counts[0] == counts[-1]
        else:  # xarray gives every array this fill value, so it vouches for less
            distinct = len(set(patterns))
            is_mask = None not in patterns and (distinct == 1 or (distinct == len(patterns) and recedes))
        return None if is_mask else next((gaps for gaps in faulty if gaps.pattern != patterns[0]), faulty[0])

    @property
    def share_not_finite(self) -> float:
        return sum(gaps.bad / gaps.total for gaps in self._gaps if gaps) / len(self._gaps)

    @property
    def has_values(self) -> bool:
        return self.extremes.low <= self.extremes.high

    def spot(self, extreme: float) -> Spot:
        """Where the lowest or the highest value lies."""
        frame = self._holders[extreme]()
        return spot_of(frame, frame.fields[self.name], extreme)

    def extent(self, low: float, high: float) -> dict[str, float]:
        """How far the values leave a range on each side, and the share of them that does."""
        least, most, _ = self.extremes
        outside = total = 0
        for read in self._reads:
            frame = read()
            for values, _, _ in parts(frame, frame.fields[self.name]):
                outside += int(np.count_nonzero((values < low) | (values > high)))
                total += values.size
        sizes = {"below": low - least, "above": most - high, "share": outside / total}
        return {name: size for name, size in sizes.items() if size > 0}

    @property
    def ranges(self) -> SampleRanges:
        """Of the whole result as one sample."""
        return SampleRanges(np.array(self.extremes.low), np.array(self.extremes.high), self.precision)

    def beyond(self, low: float, high: float) -> tuple[float, float]:
        """How far the values leave a range, past round-off, and the extreme that does so."""
        by, extreme = self.ranges.beyond(low, high)
        return float(by), float(extreme)
