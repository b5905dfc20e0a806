"""What the back ends for stored fields share, and the choice among them."""

from __future__ import annotations

from collections.abc import Collection
from importlib import import_module

import numpy as np

from pinneapple_check.errors import CannotJudge, DeclarationError, Reason
from pinneapple_check.fields.geometry import Cloud, Geometry, Globe, Grid, Mesh, StaggeredGrid
from pinneapple_check.fields.result import Extremes, Field, Frame, Result, is_long
from pinneapple_check.numerics.digits import precision_of
from pinneapple_check.numerics.interface import Array, Calculus, Span, Trace
from pinneapple_check.numerics.terms import Variable

_BACK_ENDS = (
    (Globe, ("points", "cells"), "grid.globe:GlobeCalculus"),
    (StaggeredGrid, ("points", "cells"), "grid.staggered:StaggeredCalculus"),
    (Grid, ("points", "cells"), "grid:GridCalculus"),
    (Cloud, ("points",), "cloud:CloudCalculus"),
    (Mesh, ("points",), "cloud.meshes:MeshCalculus"),
    (Geometry, ("points", "cells", "faces"), "fvm:VolumeCalculus"),
)


def back_end(frame: Frame, on: str, frames: int = 1) -> type[Stored]:
    """The calculus for unknowns that lie `on` the points or the cells of so many such frames."""
    geometry = frame.geometry
    path = next(path for kind, places, path in _BACK_ENDS if isinstance(geometry, kind) and on in places)
    module, name = ("grid.series:SeriesCalculus" if is_long(frames, frame) else path).split(":")
    found: type[Stored] = getattr(import_module(f"{__package__}.{module}"), name)
    return found


class Stored(Calculus):
    def __init__(self, result: Result, periodic: Collection[str] = ()) -> None:
        """`periodic` names the axes that the declaration calls so. Rules see to it that fields are finite."""
        self.result = result
        self.periodic = periodic
        self.times = result.times
        self.selected = result.selected
        self.axes = result.frames[result.selected[-1]].geometry.axes
        self._require_same_axes(result.selected[0])

    def _require_same_axes(self, frame: int) -> None:
        if self.result.frames[frame].geometry.axes != self.axes:
            cause = "the mesh is flat in some frames and bent in others; store it undeformed"
            raise CannotJudge(cause, Reason.UNSUPPORTED)

    def field(self, variable: Variable, frame: int) -> Field:
        self._require_same_axes(frame)
        fields = self.result.frames[frame].fields
        if variable.field not in fields:
            raise DeclarationError(f"the frame at t = {self.times[frame]} has no field '{variable.field}'")
        return fields[variable.field]

    def values(self, variable: Variable, frame: int, slab: slice = slice(None)) -> Array:
        """In float64, shaped as the geometry, and NaN where masked."""
        values = self.field(variable, frame).read(slab)
        return np.asarray(values if variable.component is None else values[..., variable.component], float)

    def precision(self, variable: Variable, frame: int) -> float:
        return precision_of(self.field(variable, frame))

    def bounds(self) -> tuple[Array, Array]:
        places = self.result.frames[self.selected[-1]].geometry.coordinates("points")
        return places.min(axis=0), places.max(axis=0)

    def sample(self, variable: Variable, frame: int) -> Trace:
        places = self.result.frames[frame].geometry.coordinates(self.field(variable, frame).on)
        values = self.values(variable, frame).ravel()
        return Trace(places, values, self.precision(variable, frame) * np.abs(values))

    def span(self, variable: Variable, frame: int) -> Span:
        field = self.field(variable, frame)
        if variable.component is None:
            return Span(field.extremes.low, field.extremes.high)
        parts = [Extremes.of(field.read(rows)[..., variable.component]) for rows in field.slabs()]
        return Span(min(part.low for part in parts), max(part.high for part in parts))
