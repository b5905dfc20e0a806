"""Where in a field something is worst, in words and as a line to change."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import Grid
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.records import Location

NOWHERE = Grid((), ())


class Spot(NamedTuple):
    value: float
    place: dict[str, Any]
    """Coordinates and time, or a patch, or an index."""
    location: Location | None = None

    def __str__(self) -> str:
        """As the end of a sentence: " at x = 0.5, t = 2", or nothing."""
        parts = [f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in self.place.items()]
        return " at " + ", ".join(parts) if parts else ""


def when(frame: Frame) -> dict[str, float]:
    return {} if frame.time is None else {"t": float(frame.time)}


def spot_at(frame: Frame, field: Field, index: int, value: float) -> Spot:
    """`index` counts the places of the field, whatever its components."""
    geometry, location = frame.geometry, field.source(index) if field.source else field.location
    place: dict[str, Any]
    if field.lines is not None and location:
        location = location._replace(line=int(field.lines[index]))
    if field.on == "faces":
        place = {"face": index} if field.shape else {}
    elif not isinstance(geometry, Grid) or (geometry.axes and not geometry.unplaced):
        place = dict(sorted(geometry.place(field.on, index).items()))
    elif field.lines is not None:
        place = {"line": int(field.lines[index])}
    else:
        steps = np.unravel_index(index, geometry.shape or field.shape or (1,))
        place = {"index": [int(step) for step in steps]} if field.shape else {}
    return Spot(value, place | when(frame), location)


class Part(NamedTuple):
    """A slab of a field, or its values on one patch."""

    values: NDArray[Any]
    rows: slice | None
    spot: Callable[[int], Spot]
    """By flat index into `values`."""


def slab_parts(frame: Frame, field: Field) -> Iterator[Part]:
    for rows in field.slabs():
        values = field.read(rows)

        def spot(at: int, values: NDArray[Any] = values, first: int = rows.start) -> Spot:
            index = (first * math.prod(field.shape[1:]) + at) // field.components
            return spot_at(frame, field, index, float(values.flat[at]))

        yield Part(values, rows, spot)


def patch_parts(frame: Frame, field: Field) -> Iterator[Part]:
    for name, values, location in field.stored_patches():

        def spot(at: int, values: Any = values, name: str = name, location: Any = location) -> Spot:
            return Spot(float(np.asarray(values).flat[at]), {"patch": name, **when(frame)}, location)

        yield Part(np.asarray(values), None, spot)


def parts(frame: Frame, field: Field) -> Iterator[Part]:
    yield from slab_parts(frame, field)
    yield from patch_parts(frame, field)


def spot_of(frame: Frame, field: Field, value: float) -> Spot:
    """The first place at which the field has this value."""
    for part in parts(frame, field):
        if (found := part.values == value).any():
            return part.spot(int(np.argmax(found)))
    return Spot(value, {})
