"""A field beside its known values, slab by slab."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import PinneappleError
from pinneapple_check.fields.difference import Difference
from pinneapple_check.fields.places import Spot, spot_at
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.numerics.estimate.measures import thinned


class Unusable(PinneappleError):
    """The reference cannot settle this. The fault is not the result's."""


def _aligned(found: NDArray[Any], known: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A plane vector may be stored with two components or with three."""
    widths = sorted({found.shape[1], known.shape[1]})
    if len(widths) > 1 and widths != [2, 3]:
        raise Unusable(f"it has {known.shape[1]} components where the result has {found.shape[1]}")
    found, known = (np.pad(a, [(0, 0), (0, 1)]) if a.shape[1] < widths[-1] else a for a in (found, known))
    return found, known


def compare_slabs(
    frame: Frame, field: Field, known: Callable[[slice, int], NDArray[Any]], noise: float, into: Difference
) -> None:
    """`known(rows, count)` gives the reference at the `count` places of one slab."""

    def slabs() -> Iterator[tuple[NDArray[Any], NDArray[Any], float]]:
        for rows in field.slabs():
            found = field.read(rows).reshape(-1, field.components)
            yield found, known(rows, len(found)), noise

    compare(frame, field, slabs(), into)


def compare(frame: Frame, field: Field, slabs: Iterable[tuple[Any, Any, Any]], into: Difference) -> None:
    """Each slab has values found, values known and their noise, at the next places of `field`."""
    first, before, indices, values = 0, into.largest, [], []

    def spot(row: int) -> Spot:
        return spot_at(frame, field, first + row, 0.0)

    for found, known, noise in slabs:
        apart = into.add(*_aligned(found, known), spot, noise)
        shown = thinned(len(apart), int(np.argmax(np.nan_to_num(apart))) // apart.shape[1])
        indices.append(first + shown)
        values.append(apart[shown].max(axis=1))
        first += len(found)
    if into.largest > before and (axes := frame.geometry.axes) and field.on != "faces":
        into.map = axes, frame.geometry.coordinates(field.on, np.concatenate(indices)), np.concatenate(values)
