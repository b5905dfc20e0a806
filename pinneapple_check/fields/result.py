"""A stored result: frames in time, each with fields on a geometry. Values are read when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.records import Location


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

    @property
    def values(self) -> NDArray[Any]:
        return self.read(slice(None))


@dataclass(eq=False)
class Frame:
    geometry: Geometry
    fields: Mapping[str, Field]
    time: float | None = None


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
