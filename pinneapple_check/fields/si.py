"""A result as the physics wants it: values, coordinates and times in SI."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Result
from pinneapple_check.units import Unit, si_name


def in_si(result: Result, unit_of: Callable[[str], Unit | None]) -> Result:
    """`unit_of` gives the unit of a field, a coordinate or "t". Without one, a value is taken to be SI."""

    def factor(name: str) -> float:
        return unit.factor if (unit := unit_of(name)) else 1.0

    @lru_cache(3)
    def placed(geometry: Geometry) -> Geometry:
        factors = [factor(axis) for axis in geometry.axes]
        return geometry if set(factors) <= {1.0} else geometry.scaled(factors)

    def converted(fields: Mapping[str, Field]) -> dict[str, Field]:
        return {name: _converted(field, unit_of(name)) for name, field in fields.items()}

    def frame(index: int) -> Frame:
        stored = result.frames[index]
        geometry, fields = placed(stored.geometry), converted(stored.fields)
        return replace(stored, geometry=geometry, fields=fields, time=times[index])

    second = factor("t")
    times = [None if time is None else time * second for time in result.times]
    return replace(
        result,
        frames=LazyFrames(len(times), frame),
        times=times,
        coordinate_units={},
        history=converted(result.history),
    )


def _converted(field: Field, unit: Unit | None) -> Field:
    if unit is None or (unit.factor, unit.offset) == (1.0, 0.0):
        return field
    return replace(
        field,
        read=lambda rows: unit.to_si(field.read(rows).astype(np.float64)),
        unit=si_name(unit.powers),
        stored_rounding=lambda: field.rounding * unit.factor,
    )
