"""Results from columns with a row for each point, each time or each quantity."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import Cloud, Geometry, Grid, without_flat_axes
from pinneapple_check.fields.result import Field, Frame, LazyFrames, Quantity, Result
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.names import (
    coordinate_names,
    find_name,
    split_heading,
    vectors_among,
    with_coordinates,
)
from pinneapple_check.readers.pieces import taken
from pinneapple_check.readers.tables import Table, read_table
from pinneapple_check.readers.variables import Variable, finite_coordinate

_AT_TIME = re.compile(
    r"(.+? ?@.*?)[ ,;]*\b(?:t|time)=([-+]?\d+\.?\d*(?:e[-+]?\d+)?)(?: ?[a-z]+)?(?:[,;](.*))?", re.IGNORECASE
)
_LENGTH_UNIT = re.compile(r"%\s*Length unit[\s:,;]+([^\s,;]+)")


def read_rows(path: Path, layout: Layout) -> Result:
    table = read_table(path)
    aside = {each.name: each.whole() for each in table.aside}
    if quantities := _quantities(table):
        return Result([Frame(Grid((), ()), {})], [None], [0], quantities=quantities, loose=aside)
    result = from_columns(
        _by_time(
            with_coordinates(table.variables, layout.coordinates_among(each.name for each in table.variables))
        ),
        layout,
    )
    result.loose = aside
    if length := _LENGTH_UNIT.search("\n".join(table.preamble)):  # as COMSOL states it
        result.coordinate_units = {**dict.fromkeys("xyz", length[1]), **result.coordinate_units}
    return result


def _quantities(table: Table) -> dict[str, Quantity]:
    """The rows of a `name,value[,unit]` table."""
    value, unit = table.find("value"), find_name("unit", table.texts) or find_name("units", table.texts)
    labels = [name for name in table.texts if name != unit]
    if not (value and labels) or coordinate_names(table.columns):
        return {}
    quantities: dict[str, Quantity] = {}
    for row, label in enumerate(table.texts[find_name("name", labels) or labels[0]]):
        name, own_unit = split_heading(label)
        number, location = float(table.columns[value][row]), table.location(row)
        if name in quantities and quantities[name].value != number:
            line = location.line if location else None
            raise Unreadable(f"'{name}' has a second value on line {line}: keep one", line=line)
        quantities[name] = Quantity(number, (table.texts[unit][row] if unit else own_unit) or None, location)
    return quantities


def _by_time(columns: Sequence[Variable]) -> Sequence[Variable]:
    """COMSOL's column for each time, `T (K) @ t=0.5`, as rows with a column of times."""
    stamped: dict[str, dict[float, Variable]] = {}
    for column in columns:
        if found := _AT_TIME.fullmatch(column.name):
            name = (found[1] + (found[3] or "")).rstrip(" @")  # other parameters stay in the name
            stamped.setdefault(name, {})[float(found[2])] = column
    times = sorted(next(iter(stamped.values()), ()))
    if not times or any(sorted(each) != times for each in stamped.values()):
        return columns
    stamped |= {
        each.name: dict.fromkeys(times, each) for each in columns if not _AT_TIME.fullmatch(each.name)
    }
    joined = [Variable.of("t", np.repeat(times, columns[0].shape[0]))]
    for name, parts in stamped.items():
        first, values = parts[times[0]], np.concatenate([parts[time].values for time in times])
        lines = None if first.lines is None else np.tile(first.lines, len(times))
        details = {"unit": first.unit, "digits": first.digits, "location": first.location, "lines": lines}
        joined.append(Variable.of(name, values, **details))
    return joined


def from_columns(columns: Sequence[Variable], layout: Layout) -> Result:
    """Points on a full lattice make a grid, in any order of rows. Others make a cloud."""
    by_name = {column.name: column for column in columns}
    names = coordinate_names(column.name for column in columns if len(column.shape) == 1)
    coordinates = {axis: by_name.pop(name) for axis, name in names.items()}
    units = {axis: column.unit for axis, column in coordinates.items() if column.unit}
    places = {axis: finite_coordinate(column) for axis, column in coordinates.items()}
    fields = {
        name: _joined(name, [by_name[p] for p in parts]) for name, parts in vectors_among(by_name).items()
    }
    clock = places.pop("t", None)
    if not places and clock is None:
        count = columns[0].shape[0] if columns else 0
        places_of_rows = np.linspace(*layout.domain.get("x", (0, count - 1)), count)
        grid = Grid(("x",), (places_of_rows,), layout.centering, unplaced="x" not in layout.domain)
        return Result([Frame(grid, fields)], [None], [0])
    points = np.column_stack(list(places.values())) if places else np.empty((len(columns[0].values), 0))
    axes, points = without_flat_axes(points, list(places))
    flat = {axis: float(column[0]) for axis, column in places.items() if axis not in axes}
    if clock is None:
        only = _frame(axes, points, np.arange(len(points)), fields, layout)
        return Result([only], [None], [0], units, flat_axes=flat)
    order = np.argsort(clock, kind="stable")
    if not axes:
        return _grid_series(Grid((), ()), clock[order].tolist(), order, fields, layout, units)
    times, starts = np.unique(clock[order], return_index=True)
    if 2 * len(times) > len(clock):  # a trajectory, or samples scattered in space and time
        moving = {axis: Field.of(axis, places[axis], unit=units.get(axis)) for axis in places}
        return _grid_series(Grid((), ()), clock[order].tolist(), order, fields | moving, layout, units)
    groups = [order[start:stop] for start, stop in pairwise([*starts, len(order)])]
    first = _frame(axes, points, groups[0], {}, layout).geometry

    if isinstance(first, Grid) and len(set(map(len, groups))) == 1:
        # The rows of each time, in the order of the grid's places.
        rows = np.lexsort((*points.T[::-1], clock)).reshape(len(times), -1)
        if (points[rows] == points[rows[0]]).all():
            return _grid_series(first, times.tolist(), rows.reshape(-1, *first.shape), fields, layout, units)

    def frame(index: int) -> Frame:
        made = _frame(axes, points, groups[index], fields, layout)
        unmoved = np.array_equal(made.geometry.coordinates("points"), first.coordinates("points"))
        return Frame(first if unmoved else made.geometry, made.fields, float(times[index]))

    return Result(LazyFrames(len(times), frame), times.tolist(), layout.select(times.tolist(), True), units)


def _joined(name: str, parts: Sequence[Variable]) -> Field:
    first = parts[0]
    if len(parts) == 1:
        return replace(first.whole(), components=math.prod(first.shape[1:]))
    values = np.column_stack([part.values for part in parts])
    digits = max((part.digits for part in parts if part.digits), default=None)
    details: dict[str, Any] = {"unit": first.unit, "location": first.location, "lines": first.lines}
    if any(part.filled for part in parts):
        marks = [part.filled(()) if part.filled else np.zeros(part.shape, bool) for part in parts]
        details["filled"] = np.column_stack(marks).__getitem__
    return Field.of(name, values, components=len(parts), digits=digits, **details)


def _frame(
    axes: tuple[str, ...],
    points: NDArray[Any],
    rows: NDArray[Any],
    fields: Mapping[str, Field],
    layout: Layout,
) -> Frame:
    geometry: Geometry = Cloud(axes, points[rows])
    along = [np.unique(column, return_inverse=True) for column in points[rows].T]
    shape = tuple(len(positions) for positions, _ in along)
    if axes and math.prod(shape) == len(rows):
        lattice = np.full(shape, -1)
        lattice[tuple(steps for _, steps in along)] = rows
        if lattice.min() >= 0:
            geometry, rows = Grid(axes, tuple(positions for positions, _ in along), layout.centering), lattice
    return Frame(geometry, {name: taken(field, rows) for name, field in fields.items()})


def _grid_series(
    grid: Grid,
    times: list[float],
    rows: NDArray[Any],
    fields: Mapping[str, Field],
    layout: Layout,
    units: dict[str, str],
) -> Result:
    """`rows` are by time and place. On a grid with no axes, that is a time series."""

    def frame(index: int) -> Frame:
        own = np.asarray(rows[index])
        return Frame(grid, {name: taken(field, own) for name, field in fields.items()}, times[index])

    series = {name: taken(field, rows) for name, field in fields.items()}
    frames = LazyFrames(len(times), frame, series)
    return Result(frames, times, layout.select(times, True), units, history={} if grid.axes else series)
