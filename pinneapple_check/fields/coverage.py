"""How much of another's places, or times, a result reaches."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import Cloud, Geometry, Grid
from pinneapple_check.fields.result import Result


class Shortfall(NamedTuple):
    share: float
    """Of what should be there, the part that is not."""
    message: str


class Extent(NamedTuple):
    """The times and places of a table or an array. A mesh cannot be cut short and still be read."""

    times: NDArray[Any]
    geometry: Grid | Cloud

    @classmethod
    def of(cls, result: Result) -> Extent | None:
        geometry = result.frames[0].geometry
        times = np.array([each for each in result.times if each is not None])
        return cls(times, geometry) if isinstance(geometry, Grid | Cloud) else None

    @property
    def size(self) -> int:
        own = self.geometry
        return max(len(self.times), 1) * (math.prod(own.shape) if isinstance(own, Grid) else len(own.points))

    def cut_from(self, whole: Extent) -> Shortfall | None:
        """Whether this is what a file of the `whole` would give, had it lost its last rows."""
        ours, theirs = self.geometry, whole.geometry
        if self.size >= whole.size or ours.axes != theirs.axes:
            return None
        if not np.array_equal(self.times, whole.times[: len(self.times)]):
            return None
        if len(self.times) < len(whole.times):
            end = f"t = {self.times[-1]:.6g}, and they reach {whole.times[-1]:.6g}" if len(self.times) else ""
            return Shortfall(1 - self.size / whole.size, f"it ends at {end}") if end else None
        if not short_places(ours, theirs, dict.fromkeys(ours.axes, 1.0)):
            return None
        if not _are_among(ours.coordinates("points"), theirs.coordinates("points")):
            return None
        return Shortfall(1 - self.size / whole.size, f"it has {self.size:,} of their {whole.size:,} rows")


def short_span(axis: str, ours: NDArray[Any], theirs: NDArray[Any], spacing: float = 0.0) -> Shortfall | None:
    """Less than one of our steps at an end is no gap: cell centres lie half a step inside their nodes."""
    low, high, first, last = ours.min(), ours.max(), theirs.min(), theirs.max()
    blur = 1e-6 * max(last - first, high - low, 0.1 * abs(last))
    inner = ours[ours > low + blur], ours[ours < high - blur]
    steps = (inner[0].min() - low, high - inner[1].max()) if all(map(len, inner)) else (0.0, 0.0)
    gaps = zip((low - first, last - high), steps, strict=True)
    if not (lost := sum(gap for gap, step in gaps if gap > max(0.9 * max(step, spacing), blur))):
        return None
    return Shortfall(
        float(min(1.0, lost / max(last - first, blur))),
        f"the result spans {axis} = {low:.6g} to {high:.6g}, and its reference {first:.6g} to {last:.6g}",
    )


def short_times(ours: NDArray[Any], theirs: NDArray[Any], whole: bool) -> Shortfall | None:
    """Unless the `whole` series is judged, only its end matters. Its start may lack the initial state."""
    theirs = np.unique(theirs)
    start = ours.min() - np.ptp(ours[:2]) if whole else -np.inf
    kept = theirs[theirs >= ours.min()] if not whole or theirs[0] >= start - 1e-6 * abs(start) else theirs
    if len(kept) and (short := short_span("t", ours, kept)):
        return short
    return _holes("t", ours, theirs) if whole else None


def _holes(axis: str, ours: NDArray[Any], theirs: NDArray[Any]) -> Shortfall | None:
    """Steps that are left out, where most follow the reference's one by one."""
    blur = 1e-6 * np.ptp(theirs)
    at = np.searchsorted(theirs, np.unique(ours) - blur).clip(max=len(theirs) - 1)
    steps = np.diff(at)
    if len(at) < 3 or np.abs(theirs[at] - np.unique(ours)).max() > blur or np.median(steps) != 1:
        return None
    if not (count := int((steps[steps > 1] - 1).sum())):
        return None
    first = theirs[at[np.argmax(steps > 1)] + 1]
    message = f"the result lacks {count:,} of its reference's values of {axis}, first {first:.6g}"
    return Shortfall(count / len(theirs), message)


def short_places(own: Geometry, other: Geometry, stretch: Mapping[str, float]) -> Shortfall | None:
    """`stretch` takes each axis that both have from the reference's unit to the result's."""
    if isinstance(own, Grid) and isinstance(other, Grid):
        for axis, factor in stretch.items():
            ours, theirs = (
                own.positions[own.axes.index(axis)],
                other.positions[other.axes.index(axis)] * factor,
            )
            if short := short_span(axis, ours, theirs) or _holes(axis, ours, np.sort(theirs)):
                return short
        return None
    ours, theirs = (
        each.coordinates("points")[:, [each.axes.index(x) for x in stretch]] for each in (own, other)
    )
    theirs = theirs * list(stretch.values())
    for at, axis in enumerate(stretch):
        spacing = np.ptp(ours[:, at]) / len(ours) ** (1 / len(own.axes))
        if short := short_span(axis, ours[:, at], theirs[:, at], float(spacing)):
            return short
    if stretch and len(ours) < len(theirs) and _is_cut_from(ours, theirs):
        message = f"the result has {len(ours):,} of its reference's {len(theirs):,} places"
        return Shortfall(1 - len(ours) / len(theirs), message)
    return None


def _is_cut_from(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    """A coarser mesh may share its nodes with the reference too, but has about half of them at most."""
    return 3 * len(ours) > 2 * len(theirs) and _are_among(ours, theirs)


def _are_among(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    weights = np.sqrt([2.0, 3.0, 5.0])[: ours.shape[1]]
    return bool(np.isin((ours * weights).sum(axis=1), (theirs * weights).sum(axis=1)).all())
