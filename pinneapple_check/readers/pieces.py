"""The parts of a mesh file, and the one frame that they make."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import AXES, CellBlock, Cloud, Grid, Mesh, without_flat_axes
from pinneapple_check.fields.result import Field, Frame
from pinneapple_check.readers.cells import POLY_VERTEX, Cells
from pinneapple_check.readers.names import split_heading
from pinneapple_check.readers.sets import Patch, matched, tagged, with_groups, with_patches

GHOSTS = ("vtkGhostType", "vtkGhostLevels")
MAX_BARE_POINTS = 10**6
"""Along the axes of a grid that stores nothing but its extent."""
TIME_NAMES = ("TimeValue", "TIME", "Time", "time")
_is_vtks_own = re.compile("vtk(?:Ghost|ValidPoint|Original|Block|Composite|Process)").match
_HIDDEN = {"points": 2, "cells": 32}
"""The bits of vtkGhostType that blank a value."""


class Piece(NamedTuple):
    points: NDArray[Any]
    cells: Cells
    fields: Sequence[Field]
    """With a row for each point or cell, in the order of the file."""
    groups: Mapping[str, NDArray[Any]] = {}
    """Named cells of any dimension, by their rows."""
    node_sets: Mapping[str, NDArray[Any]] = {}


class Lattice(NamedTuple):
    """Points in rows and layers, with x running fastest."""

    shape: tuple[int, ...]
    """Along z, y and x."""
    places: Sequence[NDArray[Any]] | NDArray[Any]
    """The positions along z, y and x or, where it is bent, every point."""
    fields: Sequence[Field]

    @classmethod
    def image(
        cls,
        first: NDArray[Any],
        shape: tuple[int, ...],
        fields: Sequence[Field],
        origin: NDArray[Any] | None = None,
        spacing: NDArray[Any] | None = None,
        direction: NDArray[Any] | None = None,
    ) -> Lattice:
        """Even steps from the indices `first`. As in VTK, the last three are listed from x to z."""
        origin = np.zeros(3) if origin is None else origin
        _check_rows(fields, {on: math.prod(shape_on(shape, on)) for on in _HIDDEN})  # before allocating
        if not fields and sum(shape) > MAX_BARE_POINTS:
            raise Unreadable(f"it has no values for its {math.prod(shape):,} points: write it again")
        steps = zip(first, shape, np.ones(3) if spacing is None else spacing[::-1], strict=True)
        lines = [(start + np.arange(size)) * step for start, size, step in steps]
        if direction is None or np.array_equal(direction, np.eye(3).ravel()):
            return cls(shape, [line + at for line, at in zip(lines, origin[::-1], strict=True)], fields)
        return cls(shape, origin + cls(shape, lines, ()).piece().points @ direction.reshape(3, 3).T, fields)

    def piece(self) -> Piece:
        points = self.places
        if not isinstance(points, np.ndarray):
            points = np.column_stack([each.ravel() for each in np.meshgrid(*points, indexing="ij")[::-1]])
        return Piece(points, Cells.of_lattice(self.shape), self.fields)


def shape_on(shape: Sequence[int], on: str) -> tuple[int, ...]:
    """Of the points or the cells of a lattice. A flat one has one layer of cells."""
    return tuple(size - (on == "cells" and size > 1) for size in shape)


def frame_of(parts: Sequence[Piece | Lattice], axes: Sequence[str] = AXES) -> Frame:
    """A straight lattice with values only at its points, or only in its cells, is a grid."""
    if not parts:
        raise Unreadable("it holds no mesh: write it again")
    first = parts[0]
    if any(isinstance(part, Lattice) and min(part.shape) < 1 for part in parts):
        raise Unreadable("it has a grid without points: write it again")
    if len(parts) == 1 and isinstance(first, Lattice) and not isinstance(first.places, np.ndarray):
        places = {field.on for field in first.fields if not _is_vtks_own(field.name)}
        if len(places) < 2 and all(np.diff(line).all() for line in first.places):  # no doubled layer
            return _grid_frame(first, places.pop() if places else "points")
    pieces = [part.piece() if isinstance(part, Lattice) else part for part in parts]
    for piece in pieces:
        piece.cells.check(len(piece.points))
        _check_rows(piece.fields, {"points": len(piece.points), "cells": len(piece.cells.types)})
    return _mesh_frame(_joined([piece for piece in pieces if len(piece.points)] or pieces[:1]), axes)


def frame_of_named(parts: Sequence[tuple[str, Piece | Lattice, bool]]) -> Frame:
    """Each part has a name, and whether it is a set. One that lies on a body is a patch of it."""
    if len(parts) < 2 and not (parts and isinstance(parts[0][1], Piece)):
        return frame_of([part for _, part, _ in parts])
    pieces = [(name, part.piece() if isinstance(part, Lattice) else part, flag) for name, part, flag in parts]
    patches = [patch_of(name, piece) for name, piece, _ in pieces]
    sizes = [
        -1
        if is_set
        else 3
        if piece.cells.faces
        else max((each.dimension for each in patch.blocks), default=0)
        for (_, piece, is_set), patch in zip(pieces, patches, strict=True)
    ]
    is_body = [size == max(sizes) for size in sizes]
    if lower := [at for at, size in enumerate(sizes) if 0 <= size < max(sizes)]:
        body = np.concatenate([each.points for each, chosen in zip(patches, is_body, strict=True) if chosen])
        apart = matched(body, np.concatenate([patches[at].points for at in lower])) == len(body)
        for at, own in zip(
            lower, np.split(apart, np.cumsum([len(patches[at].points) for at in lower])), strict=False
        ):
            is_body[at] = bool(own.any())
    frame = frame_of(
        [
            piece._replace(groups={name: np.arange(len(piece.cells.types))} if name else {})
            for (name, piece, _), chosen in zip(pieces, is_body, strict=True)
            if chosen
        ]
    )
    if isinstance(frame.geometry, Mesh):
        frame.geometry = with_patches(
            frame.geometry, [p for p, b in zip(patches, is_body, strict=True) if p.name and not b]
        )
    on_patches: dict[str, list[Field]] = {}
    for (_, piece, _), chosen in zip(pieces, is_body, strict=True):
        for name, field in () if chosen else _named(piece.fields).items():
            if field.on == "cells" or name not in frame.fields:
                on_patches.setdefault(name, []).append(field)
    return with_unplaced(frame, [_end_to_end(each) for each in on_patches.values()])


def patch_of(name: str, piece: Piece) -> Patch:
    piece.cells.check(len(piece.points))
    return Patch(name, piece.points, piece.cells.grouped(np.ones(len(piece.cells.types), bool))[0])


def _end_to_end(fields: Sequence[Field]) -> Field:
    values = np.concatenate([each.values for each in fields])
    return replace(fields[0], read=values.__getitem__, shape=values.shape)


def with_unplaced(frame: Frame, fields: Sequence[Field]) -> Frame:
    """Values on faces or edges get the checks on values. A solver's face flux alone is called phi there."""
    names = (f"{f.name}.faces" if f.name in (*frame.fields, "phi") else f.name for f in fields)
    added = {name: replace(each, name=name, on="faces") for name, each in zip(names, fields, strict=True)}
    return replace(frame, fields={**frame.fields, **added})


def _check_rows(fields: Sequence[Field], counts: Mapping[str, int]) -> None:
    for field in fields:
        if field.shape[0] != counts[field.on]:
            message = f"'{field.name}' has {field.shape[0]:,} values for {counts[field.on]:,} {field.on}"
            raise Unreadable(f"{message}: write it again")


def _named(fields: Sequence[Field]) -> dict[str, Field]:
    """VTK's own arrays are left out. Of two with one name, the one at points was interpolated."""
    in_cells = {field.name for field in fields if field.on == "cells"}
    named: dict[str, Field] = {}
    for field in (field for field in fields if not _is_vtks_own(field.name)):
        name, unit = split_heading(field.name)
        name += ".points" if field.on == "points" and field.name in in_cells else ""
        name = field.name if name in named else name
        name += f".{len(named)}" if name in named else ""
        named[name] = replace(field, name=name, unit=field.unit or unit)
    return named


def _blanked(field: Field, fields: Sequence[Field]) -> Field:
    """Values that VTK hides, or that a probe found outside its source, are absent."""
    marks = {each.name: each for each in fields if each.on == field.on}
    if "vtkValidPointMask" in marks:
        absent = marks["vtkValidPointMask"].values == 0
    elif "vtkGhostType" in marks:
        absent = marks["vtkGhostType"].values.astype(int) & _HIDDEN[field.on] > 0
    else:
        return field
    if not absent.any() or _is_vtks_own(field.name):
        return field
    absent = np.broadcast_to(absent.reshape((-1,) + (1,) * (len(field.shape) - 1)), field.shape)
    return replace(
        field, read=lambda rows: np.where(absent[rows], np.nan, field.read(rows)), filled=absent.__getitem__
    )


def _grid_frame(lattice: Lattice, on: str) -> Frame:
    _check_rows(lattice.fields, {each: math.prod(shape_on(lattice.shape, each)) for each in _HIDDEN})
    counts = dict(zip("zyx", shape_on(lattice.shape, on), strict=True))
    lines = {
        x: np.asarray(line, float) for x, line in zip("zyx", lattice.places, strict=True) if counts[x] > 1
    }
    for axis, line in lines.items():
        if len(line) != counts[axis] + (on == "cells") or abs(np.sign(np.diff(line)).sum()) != len(line) - 1:
            raise Unreadable(
                f"the {axis} coordinates do not fit the grid, or neither rise nor fall throughout"
            )
    falling = [at for at, line in enumerate(lines.values()) if line[0] > line[-1]]
    nodes = tuple(np.sort(line) for line in lines.values())
    centres = tuple((line[1:] + line[:-1]) / 2 for line in nodes)
    grid = Grid(tuple(lines), centres, "cell", nodes) if on == "cells" else Grid(tuple(lines), nodes)

    def laid(field: Field) -> Field:
        shape, layer = grid.shape + field.shape[1:], math.prod(grid.shape[1:])

        def view(read: Callable[[slice], NDArray[Any]]) -> Callable[[slice], NDArray[Any]]:
            def slab(rows: slice) -> NDArray[Any]:
                start, stop, stride = rows.indices(shape[0])
                start, stop = (shape[0] - stop, shape[0] - start) if 0 in falling else (start, stop)
                part = read(slice(start * layer, stop * layer)).reshape(-1, *shape[1:])
                return np.flip(part, tuple(falling))[::stride]

            return slab if lines else lambda rows: read(slice(None)).reshape(shape)

        filled = field.filled and view(field.filled)
        return replace(field, read=view(field.read), shape=shape, on="points", filled=filled)

    return Frame(grid, _named([laid(_blanked(f, lattice.fields)) for f in lattice.fields if f.on == on]))


def _joined(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    by_name = [{(field.name, field.on): field for field in piece.fields} for piece in pieces]

    def whole(name: str, on: str, like: Field) -> Field:
        sizes = [len(piece.points if on == "points" else piece.cells.types) for piece in pieces]
        parts = [each.get((name, on)) for each in by_name]
        if any(part and part.shape[1:] != like.shape[1:] for part in parts):
            raise Unreadable(f"the pieces give '{name}' different numbers of components: write it again")
        shape, gap = (sum(sizes), *like.shape[1:]), 0 if name in GHOSTS else np.nan

        @cache
        def values() -> NDArray[Any]:
            known = zip(parts, sizes, strict=True)
            return np.concatenate([p.values if p else np.full((n, *shape[1:]), gap) for p, n in known])

        absent = np.repeat([part is None for part in parts], sizes).reshape((-1,) + (1,) * (len(shape) - 1))
        filled = np.broadcast_to(absent, shape).__getitem__ if absent.any() else None
        files = [part.location if part else None for part in parts]
        ends = np.cumsum(sizes)
        source = (lambda row: files[np.searchsorted(ends, row, "right")]) if len(set(files)) > 1 else None
        return replace(like, read=lambda rows: values()[rows], shape=shape, filled=filled, source=source)

    def shifted(sets: Iterable[Mapping[str, NDArray[Any]]], starts: Iterable[int]) -> dict[str, NDArray[Any]]:
        found: dict[str, list[NDArray[Any]]] = {}
        for each, start in zip(sets, starts, strict=False):
            for name, rows in each.items():
                found.setdefault(name, []).append(rows + start)
        return {name: np.concatenate(rows) for name, rows in found.items()}

    firsts = np.cumsum([0, *(len(piece.points) for piece in pieces)]).tolist()
    every = {key: field for each in by_name for key, field in each.items()}
    return Piece(
        np.concatenate([piece.points for piece in pieces]),
        Cells.joined([piece.cells for piece in pieces], firsts),
        [whole(name, on, field) for (name, on), field in every.items()],
        shifted((piece.groups for piece in pieces), np.cumsum([0, *(len(p.cells.types) for p in pieces)])),
        shifted((piece.node_sets for piece in pieces), firsts),
    )


def _mesh_frame(piece: Piece, names: Sequence[str]) -> Frame:
    points, cells, fields, groups, node_sets = piece
    if not np.isfinite(points).all():
        raise Unreadable(f"point {np.argmin(np.isfinite(points).all(axis=1))} has no finite coordinates")
    kept = np.ones(len(cells.types), bool)
    for field in fields:
        if field.name in GHOSTS and field.on == "cells":  # another piece owns these, or they are blanked
            kept &= field.values.astype(int) & (1 | _HIDDEN["cells"] if field.name == GHOSTS[0] else ~0) == 0
    blocks, polyhedra, order = cells.grouped(kept)
    rows: dict[str, NDArray[Any] | None] = {"points": None, "cells": order}
    if len(order) == len(kept) and (order[1:] > order[:-1]).all():
        rows["cells"] = None
    if not kept.all():
        used = np.zeros(len(points), bool)
        for nodes in (*(block.nodes for block in blocks), *(polyhedra or ())[:1]):
            used[nodes] = True
        rows["points"], points, numbers = np.flatnonzero(used), points[used], np.cumsum(used) - 1
        blocks = [CellBlock(kind, numbers[nodes]) for kind, nodes in blocks]
        polyhedra = polyhedra and polyhedra._replace(face_nodes=numbers[polyhedra.face_nodes])
        node_sets = {name: numbers[nodes[used[nodes]]] for name, nodes in node_sets.items()}
    axes, points = without_flat_axes(points, names)
    fields = [taken(_blanked(field, fields), rows[field.on]) for field in fields]
    if (cells.types <= POLY_VERTEX).all() and all(field.on == "points" for field in fields):
        return Frame(Cloud(axes, points), _named(fields))
    if groups:
        place = np.full(len(kept), -1)
        place[order] = np.arange(len(order))
        groups = {name: np.sort(place[own][place[own] >= 0]) for name, own in groups.items()}
    mesh = Mesh(axes, points, blocks, polyhedra, node_sets)
    return Frame(with_groups(mesh, {**tagged(fields), **groups}), _named(fields))


def taken(field: Field, rows: NDArray[Any] | None) -> Field:
    """The field at these `rows`, in their shape."""
    if rows is None:
        return field

    def view(read: Callable[[slice], NDArray[Any]]) -> Callable[[slice], NDArray[Any]]:
        whole = cache(lambda: read(slice(None)))
        return lambda part: np.asarray(whole()[rows[part] if rows.ndim else rows])

    source = field.source
    return replace(
        field,
        source=source and (lambda row: source(int(rows.flat[row]))),
        read=view(field.read),
        shape=rows.shape + field.shape[1:],
        filled=field.filled and view(field.filled),
        lines=None if field.lines is None else field.lines[rows.ravel()],
    )
