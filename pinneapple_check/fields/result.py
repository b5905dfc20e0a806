"""A stored result: frames in time, each with fields on a geometry. Values are read when first asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.digits import binary_precision, half_digit
from pinneapple_check.fields.ending import Ending
from pinneapple_check.fields.geometry import Geometry, Grid
from pinneapple_check.records import Location

SLAB_VALUES = 2**19
"""How many values are read at once."""
LONG_SERIES, SMALL_FRAME = 32, 2**12


class Extremes(NamedTuple):
    """Of the finite values. Without any, `low` is inf and `high` is -inf."""

    low: float
    high: float
    all_finite: bool = True

    @classmethod
    def of(cls, values: NDArray[Any]) -> Extremes:
        if not np.size(values):
            return cls(math.inf, -math.inf)
        low, high = float(np.min(values)), float(np.max(values))
        if math.isfinite(low) and math.isfinite(high):
            return cls(low, high)
        return cls.of(values[np.isfinite(values)])._replace(all_finite=False)

    def joined(self, other: Extremes) -> Extremes:
        finite = self.all_finite and other.all_finite
        return Extremes(min(self.low, other.low), max(self.high, other.high), finite)

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high, 0.0)

    @property
    def scale(self) -> float:
        """The larger of the range and 1e-4 of the largest magnitude: what a difference is measured by."""
        return max(self.high - self.low, 1e-4 * self.magnitude)


class Faces(NamedTuple):
    """The stored values of a staggered field, before and after each cell. NaN where the file has none."""

    axis: str
    low: Field
    high: Field


@dataclass(eq=False)
class Field:
    name: str
    read: Callable[[slice], NDArray[Any]]
    """A slab along the first axis, in the stored precision. Fill values and masked places are NaN."""
    shape: tuple[int, ...]
    """The geometry's shape, and then one axis of components for a vector or tensor."""
    on: str = "points"
    """Or "cells", or "faces" for a finite-volume flux. Every value of a `Grid` is on its "points"."""
    components: int = 1
    unit: str | None = None
    digits: int | None = None
    """Significant digits, where the file holds rounded text."""
    filled: Callable[[slice], NDArray[Any]] | None = None
    """Where the file marks a value as absent with a fill value other than NaN."""
    location: Location | None = None
    lines: NDArray[Any] | None = None
    """In a table, the line of each value, by flat index."""
    source: Callable[[int], Location | None] | None = None
    """The file of each value, by flat index, where it was joined from several."""
    faces: Faces | None = None
    """`read` gives their mean."""
    stored_rounding: Callable[[], float] | None = None
    """Stands in for `rounding` where `read` unpacks whole numbers."""
    nan_fills: bool = False
    """The file declares NaN as its fill value."""
    geographic: bool = False
    """It lies on a map, where land or sea is usually masked."""
    meaning: str | None = None
    """What the file says that it is: a name in the table of quantities, "tracer" or "difference"."""

    @classmethod
    def of(cls, name: str, values: NDArray[Any], **details: Any) -> Field:
        """A field whose values are in memory."""
        return cls(name, lambda rows: values[rows] if values.ndim else values, values.shape, **details)

    def stored_patches(self) -> Iterator[tuple[str, NDArray[Any], Location | None]]:
        """Values on named boundaries, where a finite-volume code stores them apart."""
        for side in self.faces[1:] if self.faces else ():
            for values in map(side.read, side.slabs()):
                yield "cell faces", values[np.isfinite(values)], self.location

    @property
    def values(self) -> NDArray[Any]:
        return self.read(slice(None))

    def slabs(self) -> Iterator[slice]:
        """Slices for `read` that cover the field, each of about `SLAB_VALUES` values."""
        length = self.shape[0] if self.shape else 1
        rows = max(1, SLAB_VALUES // max(1, math.prod(self.shape[1:])))
        return (slice(start, min(start + rows, length)) for start in range(0, length, rows))

    @cached_property
    def extremes(self) -> Extremes:
        """Over all components, in one pass that every rule shares."""
        found = Extremes(math.inf, -math.inf)
        for rows in self.slabs():
            found = found.joined(Extremes.of(self.read(rows)))
        return found

    @property
    def scale(self) -> float:
        return self.extremes.scale

    @property
    def rounding(self) -> float:
        """The most that storing, in binary or as rounded text, can have changed a value."""
        if self.stored_rounding:
            return self.stored_rounding()
        return float(self._rounding_of(self.extremes.magnitude))

    def roundings(self, rows: slice) -> NDArray[Any]:
        """The same for each of these rows, as for each frame of a series."""
        values = np.abs(self.read(rows), dtype=float)
        if self.stored_rounding:
            return np.full(len(values), self.stored_rounding())
        largest = np.max(
            values.reshape(len(values), -1),
            axis=1,
            initial=0.0,
            where=np.isfinite(values).reshape(len(values), -1),
        )
        return np.asarray(self._rounding_of(largest))

    def _rounding_of(self, largest: Any) -> Any:
        binary = binary_precision(self.read(slice(0, 1)).dtype) * largest
        return np.maximum(binary, half_digit(largest, self.digits)) if self.digits else binary


@dataclass(eq=False)
class Frame:
    geometry: Geometry
    fields: Mapping[str, Field]
    time: float | None = None


class LazyFrames(Sequence[Frame]):
    """Frames that are made when asked for. The last three stay, as a time derivative needs them."""

    def __init__(self, count: int, make: Callable[[int], Frame], series: Mapping[str, Field] = {}) -> None:
        self.series = series
        self._indices = range(count)
        self._make = lru_cache(3)(make)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return [self._make(each) for each in chosen] if isinstance(chosen, range) else self._make(chosen)


def series_of(frames: Sequence[Frame]) -> Mapping[str, Field]:
    """The fields that change in time, with all frames along their first axis, where a reader has them so."""
    return frames.series if isinstance(frames, LazyFrames) and is_long(len(frames), frames[0]) else {}


def is_long(count: int, frame: Frame) -> bool:
    """Whether so many frames like this one cost more to step through than to compute on."""
    return (
        count >= LONG_SERIES and type(grid := frame.geometry) is Grid and math.prod(grid.shape) <= SMALL_FRAME
    )


class Quantity(NamedTuple):
    """One number of a `name,value[,unit]` table."""

    value: float
    unit: str | None = None
    location: Location | None = None


@dataclass(eq=False)
class Result:
    frames: Sequence[Frame]
    """Every stored time in order, read on access. Frames on one mesh share one `Geometry` object."""
    times: Sequence[float | None]
    selected: Sequence[int]
    """The frames that the declaration asks to judge. Their neighbours serve for time derivatives."""
    coordinate_units: Mapping[str, str] = field(default_factory=dict)
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    declarations: Mapping[str, Any] = field(default_factory=dict)
    """What the files say of their own physics, in the keys of a target. The user's keys override these."""
    flat_axes: Mapping[str, float] = field(default_factory=dict)
    """Coordinates of a table that have one value, as along a probe's line."""
    history: Mapping[str, Field] = field(default_factory=dict)
    """Values with one entry for each of `times` and no place: a time series, or an outflow rate."""
    loose: Mapping[str, Field] = field(default_factory=dict)
    """Arrays that fit no axis of the frames. Only their values can be checked."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """Why these names in the file are no fields."""
    ending: Ending | None = None
    """How the run ended, where a solver's files tell."""
