"""Results from named arrays: grids with their coordinates, or columns of points."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import DeclarationError, Unreadable
from pinneapple_check.fields.geometry import AXES, Globe, Grid, StaggeredGrid
from pinneapple_check.fields.places import NOWHERE
from pinneapple_check.fields.result import SLAB_VALUES, Faces, Field, Frame, LazyFrames, Quantity, Result
from pinneapple_check.readers.axes import COMPONENT, Axes, Labels, find_axes, line_of, varying_axis
from pinneapple_check.readers.cells import NO_ROWS, Cells
from pinneapple_check.readers.groups import shortened, split_groups
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import MAX_FRAMES
from pinneapple_check.readers.names import (
    coordinate_names,
    is_geographic,
    possible_coordinates,
    with_coordinates,
)
from pinneapple_check.readers.pieces import Piece, frame_of
from pinneapple_check.readers.staggering import centred
from pinneapple_check.readers.variables import Index, Variable, finite_coordinate

_POINT_ARRAYS = ("points", "coords", "coordinates", "nodes", "xy", "xyz")


def from_arrays(variables: Sequence[Variable], layout: Layout) -> Result:
    shared, groups = split_groups(variables)
    if groups:
        from pinneapple_check.readers.series import from_parts

        return from_parts(list(groups), lambda name, own: _one_group([*shared, *groups[name]], own), layout)
    return _one_group(shared, layout)


def _one_group(variables: Sequence[Variable], layout: Layout) -> Result:
    variables, layout = centred(
        with_coordinates(shortened(variables), layout.coordinates_among(each.name for each in variables)),
        layout,
    )
    arrays = {each.name: each for each in _with_coordinate_columns(variables) if math.prod(each.shape)}
    unread = {each.name: each.unread for each in variables if each.unread}
    if not arrays:
        causes = "".join(f"; '{name}': {why}" for name, why in list(unread.items())[:1])
        raise Unreadable(f"there is no array of real numbers to check{causes}")
    names = coordinate_names(possible_coordinates(list(arrays.values())))
    if not any(each.shape for name, each in arrays.items() if name not in names.values()):
        names = {}  # alone, x and y are a model's input and output
    coordinates = {axis: arrays.pop(name) for axis, name in names.items()}
    stamp = coordinates.pop("t") if "t" in coordinates and coordinates["t"].shape == () else None
    coordinates = {axis: each for axis, each in coordinates.items() if each.shape}
    fields = [each for each in arrays.values() if each.shape]
    if "t" in coordinates:
        coordinates["t"] = _without_extra_time(coordinates["t"], fields)
    try:
        result = _arranged(fields, coordinates, layout) if fields else _unplaced(())
    except Unreadable:
        # Named dimensions cannot disagree, and an axis more than there are coordinates counts samples.
        sound = any(each.dimensions or len(each.shape) > max(2, len(coordinates)) for each in fields)
        if not (sound and layout.values_only):
            raise
        result = _unplaced([*fields, *coordinates.values()])
    if stamp and result.times == [None]:
        result.frames[0].time = float(stamp.values)
        result.times = [result.frames[0].time]
    scalars = (each for each in arrays.values() if not (each.shape or (each.filled and each.filled(()))))
    result.quantities = {
        each.name: Quantity(float(each.values), each.unit, each.location) for each in scalars
    }
    result.unread = unread
    result.coordinate_units = {axis: each.unit for axis, each in coordinates.items() if each.unit}
    return result


def _without_extra_time(time: Variable, fields: Sequence[Variable]) -> Variable:
    """PDEBench's `t-coordinate` ends with a time that has no frame."""
    shape = max((each.shape for each in fields), key=math.prod, default=())
    if time.name != "t-coordinate" or len(time.shape) > 1 or time.shape[0] - 1 not in shape[:2]:
        return time
    return time if time.shape[0] in shape[:2] else Variable.of(time.name, time.values[:-1], unit=time.unit)


def _unplaced(variables: Sequence[Variable]) -> Result:
    return Result([Frame(NOWHERE, {})], [None], [0], loose={each.name: each.whole() for each in variables})


def _with_coordinate_columns(variables: Sequence[Variable]) -> list[Variable]:
    """An array of points, `(n, 2)` or `(n, 3)`, as a column for each coordinate, and `(n, 1)` as `(n,)`."""
    found = []
    for each in variables:
        if each.name.lower() in _POINT_ARRAYS and len(each.shape) == 2 and each.shape[1] <= 3:
            found += [Variable.of(x, c, unit=each.unit) for x, c in zip(AXES, each.values.T, strict=False)]
        elif len(each.shape) == 2 and 1 in each.shape and not each.dimensions:
            found.append(_as_line(each))
        else:
            found.append(each)
    return found


def _as_line(variable: Variable) -> Variable:
    """A row or a column, as MATLAB and sparse `meshgrid` store a vector."""

    def view(read: Callable[[Index], NDArray[Any]]) -> Callable[[Index], NDArray[Any]]:
        return lambda index: read((0, *index) if variable.shape[0] == 1 else (*(index or [slice(None)]), 0))

    filled = variable.filled and view(variable.filled)
    return variable._replace(shape=(math.prod(variable.shape),), read=view(variable.read), filled=filled)


def _arranged(fields: list[Variable], coordinates: dict[str, Variable], layout: Layout) -> Result:
    shapes = {each.shape for each in coordinates.values()}
    if len(shapes) == 1 and len(shape := shapes.pop()) == 1 and _are_columns(fields, coordinates, layout):
        from pinneapple_check.readers.points import from_columns

        columns = [each for each in fields if each.shape[0] == shape[0] and len(each.shape) <= 2]
        result = from_columns([*coordinates.values(), *columns], layout)
        result.loose = {each.name: each.whole() for each in fields if all(each is not c for c in columns)}
        return result
    space = {axis: each for axis, each in coordinates.items() if axis != "t"}
    if any(
        len(each.shape) > 1 and varying_axis(each) is None and np.ptp(each.values) for each in space.values()
    ):
        return _curvilinear(fields, coordinates, layout)
    if _are_scattered(fields, space, layout):
        return _curvilinear(fields, coordinates, layout)
    coordinates = {a: c for a, c in coordinates.items() if len(c.shape) == 1 or varying_axis(c) is not None}
    return _gridded(fields, coordinates, find_axes(fields, coordinates, layout), layout)


def _are_columns(fields: list[Variable], coordinates: Mapping[str, Variable], layout: Layout) -> bool:
    """Whether each coordinate has a value for each row, and not for each step along its own axis."""
    rows, *rest = max((each.shape for each in fields), key=math.prod)
    if (rows,) != next(iter(coordinates.values())).shape or len(rest) > 1:
        return False
    return not rest or (rest[0] <= 9 and rest[0] != rows and len(layout.axes) < 2)


def _are_scattered(fields: list[Variable], space: Mapping[str, Variable], layout: Layout) -> bool:
    """Whether several coordinates share one axis of the arrays, as for probes over time."""
    shapes = {each.shape for each in space.values()}
    if len(space) < 2 or len(shapes) > 1 or len(shape := shapes.pop()) > 1 or layout.axes:
        return False
    main = max((each.shape for each in fields), key=math.prod)
    return main.count(shape[0]) == 1 and shape[0] - 1 not in main


def _positions(
    axis: str, length: int, coordinate: Variable | None, layout: Layout
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Of the values, and of the edges of their cells where those are known."""
    if coordinate is not None and len(line := line_of(coordinate)) in (length, length + 1):
        if axis == "x" and _is_in_degrees(coordinate):  # as from 180 to 355, and on from 0
            line = np.unwrap(line, period=360)
            line -= 360 * (line.max() > 360)
        steps = np.diff(line)
        if not ((steps > 0).all() or (steps < 0).all() or (axis == "t" and (steps >= 0).all())):
            raise Unreadable(
                f"the coordinate '{coordinate.name}' neither rises nor falls throughout: sort it"
            )
    elif coordinate is not None:
        message = f"the coordinate '{coordinate.name}' has {len(line)} values for an axis of {length}"
        raise Unreadable(f"{message}: store one for each")
    elif axis in layout.domain:
        line = np.linspace(*layout.domain[axis], length + (layout.centering == "cell" and axis != "t"))
    else:
        line = np.arange(length, dtype=float)
    return (line, None) if len(line) == length else ((line[1:] + line[:-1]) / 2, line)


def _is_in_degrees(coordinate: Variable | None) -> bool:
    """Whether it is a longitude or a latitude. Without a unit, a range within 2 pi may be in radians."""
    if not (
        coordinate
        and (is_geographic(coordinate.name) or re.match("(?i)degrees?_?[en]", coordinate.unit or ""))
    ):
        return False
    return "deg" in coordinate.unit.lower() if coordinate.unit else np.abs(line_of(coordinate)).max() > 7


def _gridded(
    fields: list[Variable], coordinates: Mapping[str, Variable], axes: Axes, layout: Layout
) -> Result:
    if unknown := set(layout.domain) - {"t", *AXES}:
        raise DeclarationError(f"domain takes t, x, y and z, not '{min(unknown)}'", ("domain", min(unknown)))
    if axes.lengths.get("t", 0) > MAX_FRAMES:
        raise Unreadable(f"a series may have {MAX_FRAMES:,} frames at most: split it")
    by_dimension = {
        axes.dimensions[f.name]: f for f in fields if f.name in axes.dimensions and len(f.shape) == 1
    }
    fields = [each for each in fields if all(each is not other for other in by_dimension.values())]
    coordinates = {**by_dimension, **coordinates}
    placed = {x: _positions(x, length, coordinates.get(x), layout) for x, length in axes.lengths.items()}
    falling = {axis for axis, (line, _) in placed.items() if line[0] > line[-1]}
    space = [axis for axis, length in axes.lengths.items() if axis != "t" and length > 1]
    if fields and max(fields, key=lambda each: math.prod(each.shape)).column_major:
        space.reverse()  # so that a slab lies in one piece of the file
    edges = [placed[axis][1] for axis in space]
    known = tuple(np.sort(each) for each in edges if each is not None)
    cells = bool(space) and len(known) == len(space)
    is_globe = all(axis in space and _is_in_degrees(coordinates.get(axis)) for axis in "xy")
    is_globe = is_globe and np.abs(placed["y"][0]).max() <= 90.001
    grid = (Globe if is_globe else StaggeredGrid if any(each.faces for each in fields) else Grid)(
        tuple(space),
        tuple(np.sort(placed[axis][0]) for axis in space),
        "cell" if cells else layout.centering,
        known if cells else None,
        unplaced=any(n > 1 and x not in {*coordinates, *layout.domain} for x, n in axes.lengths.items()),
        order_assumed=axes.assumed,
    )
    laid = [(each, axes.labels(each)) for each in fields]
    moving = [
        (_kept(each), labels)
        for each, labels in laid
        if labels and "t" in labels and (labels != ("t",) or not space)
    ]
    still = {v.name: _view(v, labels, space, falling) for v, labels in laid if labels and "t" not in labels}
    times: list[float | None] = np.sort(placed["t"][0]).tolist() if "t" in placed else [None]

    def frame(index: int) -> Frame:
        step = len(times) - 1 - index if "t" in falling else index
        now = {each.name: _view(each, labels, space, falling, step) for each, labels in moving}
        return Frame(grid, now | still, times[index])

    series = {
        each.name: _view(each, labels, ["t", *space], falling) for each, labels in moving if not each.faces
    }
    return Result(
        LazyFrames(len(times), frame, series) if "t" in placed else [frame(0)],
        times,
        layout.select(times, whole=True),
        history={v.name: _view(v, labels, ["t"], falling) for v, labels in laid if labels == ("t",)},
        loose={each.name: each.whole() for each, labels in laid if not labels},
    )


def _kept(variable: Variable) -> Variable:
    """A series that is no larger than a slab is read once, and not again for each of its frames."""
    if math.prod(variable.shape) > SLAB_VALUES:
        return variable
    whole = cache(lambda: variable.values)
    return variable._replace(read=lambda index: np.array(whole()[index]))


def _view(
    variable: Variable, labels: Labels, order: Sequence[str], falling: set[str], step: int = 0
) -> Field:
    """An array at one `step` in time, with its axes in `order` and rising, and its components last."""
    sizes = dict(zip(labels, variable.shape, strict=True))
    wanted = [*order, COMPONENT] if sizes.get(COMPONENT, 1) > 1 else list(order)
    kept = [label for label in labels if label in wanted]

    def view(read: Callable[[Index], NDArray[Any]], rows: slice) -> NDArray[Any]:
        index: dict[str, int | slice] = {"t": step, **dict.fromkeys(wanted, slice(None))}
        stride = 1
        if wanted:
            length = sizes[wanted[0]]
            start, stop, stride = rows.indices(length)
            index[wanted[0]] = (
                slice(length - stop, length - start) if wanted[0] in falling else slice(start, stop)
            )
        part = read(tuple(index.get(label, 0) for label in labels)).transpose([kept.index(x) for x in wanted])
        part = np.flip(part, tuple(at for at, x in enumerate(wanted) if x in falling)) if wanted else part
        return part[::stride] if wanted else part

    field = variable.field(tuple(sizes[x] for x in wanted), view, components=sizes.get(COMPONENT, 1))
    if variable.faces:
        axis, (low, high) = (
            labels[variable.faces[0]],
            (_view(v, labels, order, falling, step) for v in variable.faces[1:]),
        )
        field.faces = Faces(axis, high, low) if axis in falling else Faces(axis, low, high)
    return field


def _curvilinear(fields: list[Variable], coordinates: Mapping[str, Variable], layout: Layout) -> Result:
    """Coordinates that are given for every point: a bent grid makes a mesh, and a list a cloud."""
    space = {axis: each for axis, each in coordinates.items() if axis != "t"}
    shape = max((each.shape for each in space.values()), key=len)
    space = {axis: each for axis, each in space.items() if each.shape == shape}
    points = np.column_stack([finite_coordinate(each).ravel() for each in space.values()])
    cells = Cells.of_lattice(shape) if 1 < len(shape) <= 3 else Cells(NO_ROWS.items, NO_ROWS)
    geometry = frame_of([Piece(points, cells, ())], list(space)).geometry
    times: list[float | None] = line_of(coordinates["t"]).tolist() if "t" in coordinates else [None]

    def lying(variable: Variable, before: tuple[int, ...]) -> bool:
        size = len(before) + len(shape)
        return variable.shape[:size] == before + shape and math.prod(variable.shape[size:]) <= 9

    def flat(variable: Variable, index: Index) -> Field:
        components = math.prod(variable.shape[len(index) + len(shape) :])
        size = (len(points), components) if components > 1 else (len(points),)
        return variable.field(size, lambda read, rows: read(index).reshape(size)[rows], components=components)

    moving = {each.name: each for each in fields if "t" in coordinates and lying(each, (len(times),))}
    still = {each.name: flat(each, ()) for each in fields if each.name not in moving and lying(each, ())}

    def frame(index: int) -> Frame:
        return Frame(geometry, {name: flat(v, (index,)) for name, v in moving.items()} | still, times[index])

    loose = {each.name: each.whole() for each in fields if each.name not in {*moving, *still}}
    frames = LazyFrames(len(times), frame) if "t" in coordinates else [frame(0)]
    return Result(frames, times, layout.select(times, whole=True), loose=loose)
