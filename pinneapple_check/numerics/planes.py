"""Boundaries among points that lie on no grid."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.fields.geometry import Geometry
from pinneapple_check.numerics.interface import Array, Boundary, Trace
from pinneapple_check.numerics.interpolation import interpolate


def position_of(along: Array, boundary: Boundary) -> float:
    assert boundary.position is not None
    ends = {-np.inf: along.min(), np.inf: along.max()}
    return float(ends.get(boundary.position, boundary.position))


def on_plane(along: Array, boundary: Boundary) -> Array:
    """Which coordinates are the plane's, but for the rounding of a mesher, a file or a typed number."""
    position = position_of(along, boundary)
    distances = np.abs(along.astype(float) - position)
    rounding = max(1e-7 * float(np.ptp(along)), float(np.spacing(along.dtype.type(abs(position)))))
    typed = min(1e-5 * abs(position), 1e-4 * float(np.ptp(along)))
    return np.asarray(distances <= min(distances.min(), typed) + rounding)


def no_such_patch(boundary: Boundary, axes: Sequence[str], patches: Iterable[str] = ()) -> DeclarationError:
    known = [*patches, *(f"{axis}={end}" for axis in axes for end in ("min", "max"))]
    return DeclarationError(f"there is no boundary '{boundary.name}'; {nearest(boundary.name, known)}")


def at_table(geometry: Geometry, on: str, values: Array, boundary: Boundary, precision: float) -> Trace:
    """The values at a boundary that is given as a table of points."""
    assert boundary.points is not None
    found = interpolate(geometry, on, values, boundary.points)
    if not found.inside.any():
        raise DeclarationError(f"no point of '{boundary.name}' lies in the domain; are the units the same?")
    uncertainty = found.error + precision * np.abs(found.values)
    return Trace(boundary.points[found.inside], found.values[found.inside], uncertainty[found.inside])
