"""Arrays that lie on the faces of a grid's cells: found by their coordinates, attributes or shapes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.quantities import fields_in_role
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.names import axis_of
from pinneapple_check.readers.variables import Index, Variable, as_float

Read = Callable[[Index], NDArray[Any]]


def centred(variables: Sequence[Variable], layout: Layout) -> tuple[Sequence[Variable], Layout]:
    """With such arrays at the centres of the cells. Each keeps its values on the faces, in `faces`."""
    arrays = [each for each in variables if len(each.shape) > 1]
    if any(each.dimensions for each in arrays):
        found = _by_dimension(variables, arrays)
    else:
        found, layout = _by_shape(variables, arrays, layout)
    return (variables, layout) if found is None else (found, layout._replace(centering="cell"))


def _by_dimension(variables: Sequence[Variable], arrays: Sequence[Variable]) -> list[Variable] | None:
    lines = {each.name: each for each in variables if each.dimensions == (each.name,)}
    sizes = {name: size for each in arrays for name, size in zip(each.dimensions, each.shape, strict=False)}
    uses = Counter(name for each in arrays for name in each.dimensions)
    together = {frozenset(pair) for each in arrays for pair in combinations(each.dimensions, 2)}
    slots = {name: len(each.dimensions) - at for each in arrays for at, name in enumerate(each.dimensions)}
    moved: dict[str, tuple[str, int]] = {}

    def centrality(name: str) -> tuple[Any, ...]:
        return bool(name in lines and lines[name].shift), sizes[name], not axis_of(name), -uses[name]

    for centre, face in combinations(sorted((n for n in sizes if axis_of(n) != "t"), key=centrality), 2):
        is_free = not ({centre, face} & moved.keys() or frozenset((centre, face)) in together)
        own, other = lines.get(centre), lines.get(face)
        labels = {each.axis if each else None for each in (own, other)}
        is_alike = len(labels) == 1 if None not in labels else slots[centre] == slots[face]
        if not (is_free and is_alike and abs(sizes[face] - sizes[centre]) < 2 < sizes[centre]):
            continue
        is_kin = face.startswith(centre[:-1] or centre)
        if other and other.shift:  # xgcm: -0.5 is the left face, and 0.5 the right one
            missing = sizes[face] < sizes[centre] or (sizes[face] == sizes[centre] and other.shift > 0)
            moved[face] = centre, int(missing)
        elif own and other and (first := _interleaved(own.values, other.values)) is not None:
            moved[face] = centre, first
        elif sizes[face] > sizes[centre] and is_kin and not (own and other):
            moved[face] = centre, 0
    if not moved:
        return None
    found = {each.name: each for each in variables if each.name not in moved}
    for name, each in found.items():
        for at, dimension in enumerate(each.dimensions):
            if dimension in moved:
                centre, first = moved[dimension]
                each = _between(each, at, sizes[centre], first)
                names = tuple(centre if own == dimension else own for own in each.dimensions)
                found[name] = each = each._replace(dimensions=names)
    for face, (centre, _) in moved.items():
        has_edges = face in lines and centre in lines and sizes[face] > sizes[centre] and axis_of(centre)
        if has_edges and _interleaved(lines[centre].values, lines[face].values) == 0:
            found[centre] = lines[centre]._replace(shape=lines[face].shape, read=lines[face].read)
    return list(found.values())


def _interleaved(centres: NDArray[Any], faces: NDArray[Any]) -> int | None:
    """If one face lies about midway between each two centres: how many are missing before the first."""
    gaps = np.diff(centres)
    for first in (0, 1):
        inner = faces[1 - first :][: len(gaps)]
        if len(inner) == len(gaps) and (np.abs(inner - centres[:-1] - gaps / 2) < np.abs(gaps) / 4).all():
            return first
    return None


def _by_shape(
    variables: Sequence[Variable], arrays: Sequence[Variable], layout: Layout
) -> tuple[list[Variable] | None, Layout]:
    """The components of a velocity, each one longer than the others along an axis of its own."""
    for axes in ("xyz", "xy", "xz"):
        names = fields_in_role("U", {each.name: 1 for each in arrays}, tuple(axes))
        shapes = [each.shape for name in names for each in arrays if each.name == name]
        if len(shapes) == len(axes) and len(set(map(len, shapes))) == 1:
            break
    else:
        return None, layout
    cells = np.min(shapes, axis=0)
    extra = np.subtract(shapes, cells)
    # With a pressure that is longer along every axis, the surplus is a layer of ghost cells.
    has_ghosts = any(
        each.name.lower() == "p" and each.shape == tuple(np.max(shapes, axis=0)) for each in arrays
    )
    if (extra.sum(axis=1) != 1).any() or extra.sum(axis=0).max() > 1 or has_ghosts:
        return None, layout
    along: Mapping[int, str] = dict(zip(extra.argmax(axis=1).tolist(), axes, strict=True))
    found = []
    for each in variables:
        surplus = np.subtract(each.shape, cells) if len(each.shape) == len(cells) else np.array([2])
        if np.isin(surplus, (0, 1)).all() and along.keys() >= set(np.flatnonzero(surplus).tolist()):
            for at in np.flatnonzero(surplus).tolist():
                each = _between(each, at, int(cells[at]), 0)
        found.append(each)
    order = [along.get(at, "t") for at in range(len(cells))]
    is_timed = "t" in layout.domain or any(axis_of(each.name) == "t" for each in variables)
    if not layout.axes and len(set(cells.tolist())) < len(cells) and order.count("t") <= is_timed:
        layout = layout._replace(axes=order)  # equal lengths do not tell the order, and the faces do
    return found, layout


def _between(stored: Variable, axis: int, cells: int, first: int) -> Variable:
    """`stored` starts at the face numbered `first`. For the mean, a face that it lacks is extrapolated."""
    shape = (*stored.shape[:axis], cells, *stored.shape[axis + 1 :])

    def view(read: Read, combine: Callable[[Any, Any], Any], **padding: Any) -> Read:
        def part(index: Index) -> NDArray[Any]:
            index = (*index, *[slice(None)] * (len(shape) - len(index)))
            chosen = range(cells)[index[axis]]
            rows = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
            start, stop = max(rows.start - first - 1, 0), min(rows.stop - first + 2, stored.shape[axis])
            at = sum(isinstance(each, slice) for each in index[:axis])
            faces = np.moveaxis(read((*index[:axis], slice(start, stop), *index[axis + 1 :])), at, 0)
            faces = np.pad(faces, [(1, 1)] + [(0, 0)] * (faces.ndim - 1), **padding)
            faces = faces[rows.start - first - start + 1 :][: len(rows) + 1]
            values = combine(faces[:-1], faces[1:])
            return np.asarray(values[0] if isinstance(chosen, int) else np.moveaxis(values, 0, at))

        return part

    def read(index: Index) -> NDArray[Any]:
        return as_float(stored.read(index))

    low, high = (
        stored._replace(shape=shape, read=view(read, side, constant_values=np.nan), filled=None, faces=None)
        for side in (lambda low, _: low, lambda _, high: high)
    )
    return stored._replace(
        shape=shape,
        read=view(read, lambda low, high: (low + high) / 2, mode="reflect", reflect_type="odd"),
        filled=stored.filled and view(stored.filled, np.logical_or, mode="reflect"),
        faces=None if stored.faces else (axis, low, high),
    )
