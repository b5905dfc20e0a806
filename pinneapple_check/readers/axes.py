"""Which coordinate runs along each axis of some arrays."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import DeclarationError
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.names import axis_of
from pinneapple_check.readers.variables import Variable, finite_coordinate

COMPONENT = "component"
MAX_COMPONENTS = 9
_CALENDAR = re.compile(r"(?i)month|season|year|day(ofyear)?|hour|step|date|lead.*|.*time(_counter|delta)?")
_COUNTS = re.compile(
    _CALENDAR.pattern + "|member.*|number|realization|ens.*|sample.*|run|case|p?lev.*|depth.*|height"
)
"""Dimensions that hold no components, however short they are."""
Labels = tuple[str, ...]
"""For each axis of an array: t, x, y, z or `COMPONENT`."""


class Axes(NamedTuple):
    lengths: dict[str, int]
    """Of the main array along each coordinate, in its own order."""
    assumed: bool = False
    dimensions: Mapping[str, str] = {}
    """The coordinate of each dimension that the file names."""

    def labels(self, variable: Variable) -> Labels | None:
        """How an array lies on these axes: on all of them, on those of space, or on time alone."""
        space = {axis: length for axis, length in self.lengths.items() if axis != "t"}
        if variable.dimensions and self.dimensions:
            labels = tuple(self.dimensions.get(name, COMPONENT) for name in variable.dimensions)
            sizes = dict(zip(labels, variable.shape, strict=True))
            counted = any(
                name not in self.dimensions and _COUNTS.fullmatch(name) for name in variable.dimensions
            )
            extra = sizes.pop(COMPONENT, 1)
            fits = len(set(labels)) == len(labels) and extra <= (1 if counted else MAX_COMPONENTS)
            return (
                labels if fits and (labels == ("t",) or (sizes and sizes in (self.lengths, space))) else None
            )
        for lengths in (self.lengths, space):
            if lengths and (found := _fit(variable.shape, lengths)):
                return found[0]
        return ("t",) if variable.shape == (self.lengths.get("t"),) else None


def _fit(shape: tuple[int, ...], lengths: Mapping[str, int]) -> list[Labels]:
    """Every way to lay these coordinates on an array, their own order first. Components are at an end."""
    if not 0 <= len(shape) - len(lengths) <= 1:
        return []
    orders: list[Labels] = list(permutations(lengths))
    if len(shape) > len(lengths):
        orders = [(*order, COMPONENT) for order in orders] + [(COMPONENT, *order) for order in orders]
    return [
        labels
        for labels in orders
        if all(
            size <= MAX_COMPONENTS if axis == COMPONENT else size == lengths[axis]
            for axis, size in zip(labels, shape, strict=True)
        )
    ]


def find_axes(fields: Sequence[Variable], coordinates: Mapping[str, Variable], layout: Layout) -> Axes:
    """From the declaration, else the file's names, its coordinate arrays, or the lengths."""
    by_size = sorted(fields, key=lambda each: -math.prod(each.shape))
    if layout.axes:
        return _declared(by_size, coordinates, layout.axes)
    if by_size[0].dimensions:
        return _named(by_size[0], {**{each.axis: each for each in fields if each.axis}, **coordinates})
    lengths = {axis: each.shape[0] for axis, each in coordinates.items() if len(each.shape) == 1}
    meshed = _meshed(coordinates)
    lengths |= meshed
    spanned = {axis: length for axis, length in lengths.items() if length > 1}  # arrays may omit the others
    for wanted, omitted in product((lengths, spanned), ("", "t")):
        for slack in (0, 1):  # coordinates one longer than the values are the edges of cells
            sizes = {
                axis: length - slack * (axis != "t") for axis, length in wanted.items() if axis != omitted
            }
            for variable in by_size:
                ways = _fit(variable.shape, sizes) if sizes else []
                if (
                    ways := [way for way in ways if [axis for axis in way if axis in meshed] == list(meshed)]
                    or ways
                ):
                    return Axes({axis: sizes[axis] for axis in ways[0] if axis != COMPONENT}, len(ways) > 1)
    return _guessed(by_size[0].shape, lengths, layout)


def _declared(fields: Sequence[Variable], coordinates: Mapping[str, Variable], names: Sequence[str]) -> Axes:
    axes = [axis_of(name.lower()) or "" for name in names]
    if not all(axes) or len(set(axes)) < len(axes):
        raise DeclarationError(f"axes must be distinct, from t, x, y and z, not {list(names)}", ("axes",))
    stored = {axis: each.shape[0] for axis, each in coordinates.items() if len(each.shape) == 1}
    for variable in sorted(fields, key=lambda each: len(each.shape) != len(axes)):
        for sizes in (variable.shape, variable.shape[:-1], variable.shape[1:]):
            lengths = dict(zip(axes, sizes, strict=False))
            agree = all(stored.get(axis, size) - size in (0, axis != "t") for axis, size in lengths.items())
            if len(sizes) == len(axes) and agree and _fit(variable.shape, lengths):
                return Axes(lengths)
    known = "".join(f", {axis} has {length} values" for axis, length in stored.items())
    message = f"axes {list(names)} do not fit '{fields[0].name}' of shape {fields[0].shape}{known}"
    raise DeclarationError(f"{message}: list them in the order of the array", ("axes",))


def _named(main: Variable, coordinates: Mapping[str, Variable]) -> Axes:
    """A dimension of another name, such as a depth or a station, takes a coordinate that is free."""
    along = {each.dimensions[0]: axis for axis, each in coordinates.items() if len(each.dimensions) == 1}
    dimensions: dict[str, str] = {}
    for name in main.dimensions:
        if (axis := along.get(name) or axis_of(name)) and axis not in dimensions.values():
            dimensions[name] = axis
    if "t" not in dimensions.values():
        dimensions |= dict.fromkeys([*filter(_CALENDAR.fullmatch, main.dimensions)][:1], "t")
    free = [axis for axis in "xyz" if axis not in dimensions.values()]
    for name, size in reversed(list(zip(main.dimensions, main.shape, strict=True))):
        is_component = name.lower().startswith(("comp", "vec", "dim", "channel")) and size <= MAX_COMPONENTS
        if name not in dimensions and free and not is_component:
            dimensions[name] = free.pop(0)
    named = zip(main.dimensions, main.shape, strict=True)
    return Axes({dimensions[name]: size for name, size in named if name in dimensions}, False, dimensions)


def _meshed(coordinates: Mapping[str, Variable]) -> dict[str, int]:
    """Arrays from `meshgrid` show their own order."""
    found = {}
    for axis, variable in coordinates.items():
        if len(variable.shape) > 1 and (along := varying_axis(variable)) is not None:
            found[along] = (axis, variable.shape[along])
    return dict(found[along] for along in sorted(found))


def varying_axis(variable: Variable) -> int | None:
    """The only axis along which a coordinate array changes."""
    field = variable.whole()
    corner = variable.read((slice(0, 1),)).astype(float)
    changes = np.zeros(len(variable.shape))
    for rows in field.slabs():
        slab = field.read(rows)
        spreads = [np.ptp(slab, axis=axis).max() for axis in range(1, slab.ndim)]
        changes = np.maximum(changes, [np.abs(slab - corner).max(), *spreads])
    varying = np.flatnonzero(changes > 1e-7 * changes.max())
    return int(varying[0]) if len(varying) == 1 else None


def line_of(variable: Variable) -> NDArray[Any]:
    """The positions that a coordinate array holds along its own axis."""
    if len(variable.shape) > 1:
        along = varying_axis(variable)
        index = tuple(slice(None) if axis == along else 0 for axis in range(len(variable.shape)))
        variable = Variable.of(variable.name, variable.read(index))
    return finite_coordinate(variable)


def _guessed(shape: tuple[int, ...], lengths: Mapping[str, int], layout: Layout) -> Axes:
    """Coordinates that the file lacks are taken in the order t, x, y, z."""
    if len(shape) > max(1, len(layout.domain)) and shape[-1] <= 3:
        shape = shape[:-1]
    names: list[str | None] = [None] * len(shape)
    for axis, length in lengths.items():
        if free := [at for at, size in enumerate(shape) if size == length and not names[at]]:
            names[free[0]] = axis
    timed = "t" in layout.domain or (len(shape) > 3 and "t" not in names)
    spare = [axis for axis in ("txyz" if timed else "xyz") if axis not in names]
    spare.sort(key=lambda axis: axis != "t" and axis not in layout.domain)
    if names.count(None) > len(spare):
        return Axes({})
    order = [name or spare.pop(0) for name in names]
    return Axes(dict(zip(order, shape, strict=True)), names.count(None) > 1)
