"""Cells as files list them, and as a `Mesh` holds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import CellBlock, Polyhedra

VERTEX, POLY_VERTEX, LINE, POLY_LINE, TRIANGLE, STRIP, POLYGON, QUAD, HEXAHEDRON = 1, 2, 3, 4, 5, 6, 7, 9, 12
POLYHEDRON = 42
_LAGRANGE = ("CURVE", "TRIANGLE", "QUADRILATERAL", "TETRAHEDRON", "HEXAHEDRON", "WEDGE", "PYRAMID")
KINDS: dict[int, tuple[str, int | None]] = {
    1: ("vertex", 1), 2: ("poly_vertex", None), 3: ("line", 2), 4: ("poly_line", None), 5: ("triangle", 3),
    6: ("triangle_strip", None), 7: ("polygon", None), 8: ("pixel", 4), 9: ("quad", 4), 10: ("tetra", 4),
    11: ("voxel", 8), 12: ("hexahedron", 8), 13: ("wedge", 6), 14: ("pyramid", 5), 21: ("line3", 3),
    22: ("triangle6", 6), 23: ("quad8", 8), 24: ("tetra10", 10), 25: ("hexahedron20", 20),
    26: ("wedge15", 15), 27: ("pyramid13", 13), 28: ("quad9", 9), 29: ("hexahedron27", 27),
    32: ("wedge18", 18), 33: ("hexahedron24", 24), 34: ("triangle7", 7), 35: ("line4", 4),
    **{68 + at: (f"VTK_LAGRANGE_{shape}", None) for at, shape in enumerate(_LAGRANGE)},
}  # fmt: skip
"""By VTK's number of a cell type: its name, and its number of nodes if that is fixed."""

_SQUARE = ((0, 0), (0, 1), (1, 1), (1, 0))
_BOXES: dict[int, tuple[int, Sequence[tuple[int, ...]]]] = {
    0: (VERTEX, [()]),
    1: (LINE, [(0,), (1,)]),
    2: (QUAD, _SQUARE),
    3: (HEXAHEDRON, [(layer, *corner) for layer in (0, 1) for corner in _SQUARE]),
}


class Ragged(NamedTuple):
    """Rows of different lengths: row `i` is `items[starts[i]:starts[i + 1]]`."""

    items: NDArray[Any]
    starts: NDArray[Any]

    @classmethod
    def ending(cls, items: NDArray[Any], ends: NDArray[Any], what: str = "cells") -> Ragged:
        starts = np.concatenate([[0], ends], dtype=np.int64, casting="unsafe")
        if (starts[1:] < starts[:-1]).any() or starts[-1] > len(items):
            raise Unreadable(f"the offsets of the {what} do not fit their {len(items):,} entries")
        return cls(items[: starts[-1]], starts)

    @classmethod
    def even(cls, rows: NDArray[Any]) -> Ragged:
        return cls(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1])

    @classmethod
    def cut(cls, stream: NDArray[Any], firsts: NDArray[Any], lengths: NDArray[Any]) -> Ragged:
        """The rows that begin at `firsts` in a stream which holds other numbers between them."""
        if len(firsts) and (lengths.min() < 0 or (firsts + lengths).max() > len(stream)):
            raise Unreadable("a cell reaches past the end of the list of cells")
        if lengths.sum() > len(stream):
            raise Unreadable("cells overlap in the list of cells")
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(stream[np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)], starts)

    @classmethod
    def joined(cls, parts: Sequence[Ragged], shifts: Sequence[int]) -> Ragged:
        """One after another, with `shifts` added to the items of each."""
        items = [part.items.astype(np.int64) + shift for part, shift in zip(parts, shifts, strict=False)]
        return cls.ending(np.concatenate(items), np.cumsum(np.concatenate([part.lengths for part in parts])))

    @property
    def lengths(self) -> NDArray[Any]:
        return np.diff(self.starts)

    def take(self, rows: NDArray[Any]) -> Ragged:
        return self.cut(self.items, self.starts[rows], self.lengths[rows])

    def check(self, count: int, holder: str, held: str) -> None:
        if len(self.items) and not 0 <= self.items.min() <= self.items.max() < count:
            wrong = self.items.min() if self.items.min() < 0 else self.items.max()
            raise Unreadable(f"a {holder} names {held} {wrong}, and there are {count:,}: write it again")


def chain(steps: NDArray[Any], count: int) -> NDArray[Any]:
    """Where `count` records begin, if one at `i` is `steps[i]` long. The reach doubles on each pass."""
    size = len(steps)
    if not count or (size == count * int(steps[0]) and (steps[:: steps[0]] == steps[0]).all()):
        return np.arange(count) * (size // max(count, 1))
    following = np.append(np.minimum(np.arange(size) + np.maximum(steps, 1), size), size)
    firsts = np.zeros(1, np.int64)
    while len(firsts) < min(count, size + 1):
        firsts, following = np.concatenate([firsts, following[firsts]]), following[following]
    if count > size or firsts[count - 1] == size:
        raise Unreadable(f"the list of cells ends before the {count:,} that it should hold")
    return firsts[:count]


class Cells(NamedTuple):
    types: NDArray[Any]
    nodes: Ragged
    faces: Ragged | None = None
    """The nodes of each face of the polyhedra."""
    cell_faces: Ragged | None = None
    """For every cell, its faces."""

    @classmethod
    def of_lattice(cls, shape: Sequence[int]) -> Cells:
        """Between points that are listed with the last index running fastest."""
        sizes = [size for size in shape if size > 1]
        kind, corners = _BOXES[len(sizes)]
        numbers = np.arange(np.prod(sizes, dtype=int)).reshape(sizes)
        first = numbers[(slice(-1),) * len(sizes)].ravel()
        return cls(np.full(len(first), kind), Ragged.even(first[:, None] + [numbers[at] for at in corners]))

    @classmethod
    def of_polygons(cls, sections: Sequence[Ragged]) -> Cells:
        """VTK's poly data list vertices, lines, polygons and strips apart, and give no types."""
        plain = {POLY_VERTEX: {1: VERTEX}, POLY_LINE: {2: LINE}, POLYGON: {3: TRIANGLE, 4: QUAD}, STRIP: {}}
        types = []
        for kind, nodes in zip(plain, sections, strict=True):
            types.append(np.full(len(nodes.lengths), kind))
            for length, simple in plain[kind].items():
                types[-1][nodes.lengths == length] = simple
        return cls(np.concatenate(types), Ragged.joined(sections, [0] * len(sections)))

    @classmethod
    def joined(cls, parts: Sequence[Cells], first_points: Sequence[int]) -> Cells:
        types = np.concatenate([part.types for part in parts])
        nodes = Ragged.joined([part.nodes for part in parts], first_points)
        if not any(part.faces for part in parts):
            return cls(types, nodes)
        faces = [part.faces or NO_ROWS for part in parts]
        owned = [part.cell_faces or Ragged.even(np.zeros((len(part.types), 0), int)) for part in parts]
        first_faces = np.cumsum([0, *(len(each.lengths) for each in faces)]).tolist()
        return cls(types, nodes, Ragged.joined(faces, first_points), Ragged.joined(owned, first_faces))

    def with_face_stream(self, stream: NDArray[Any], firsts: NDArray[Any]) -> Cells:
        """At each of `firsts`, a polyhedron's number of faces, then each face's length and nodes."""
        counts = stream[firsts].astype(np.int64)
        if counts.min(initial=0) < 0 or counts.sum() > len(stream):
            raise Unreadable("a polyhedron has more faces than the list of faces can hold")
        starts = np.cumsum(counts) - counts
        heads, at = np.zeros(counts.sum(), np.int64), firsts + 1
        open_cells = np.arange(len(counts))
        for face in range(counts.max(initial=0)):
            open_cells = open_cells[counts[open_cells] > face]
            heads[starts[open_cells] + face] = at[open_cells]
            at[open_cells] += stream[at[open_cells]] + 1
        per_cell = np.zeros(len(self.types), np.int64)
        per_cell[self.types == POLYHEDRON] = counts
        faces = Ragged.cut(stream, heads + 1, stream[heads])
        return self._replace(
            faces=faces, cell_faces=Ragged.ending(np.arange(len(heads)), np.cumsum(per_cell))
        )

    def check(self, points: int) -> None:
        if len(self.types) != len(self.nodes.lengths):
            raise Unreadable(
                f"there are {len(self.types):,} cell types for {len(self.nodes.lengths):,} cells"
            )
        self.nodes.check(points, "cell", "point")
        if self.faces and self.cell_faces:
            self.faces.check(points, "face", "point")
            self.cell_faces.check(len(self.faces.lengths), "polyhedron", "face")

    def grouped(self, kept: NDArray[Any]) -> tuple[list[CellBlock], Polyhedra | None, NDArray[Any]]:
        """The `kept` cells in blocks of one kind, and the place in the file of each cell in that order."""
        general, lengths = self.types == POLYHEDRON, self.nodes.lengths
        rows = np.flatnonzero(kept & ~general & (lengths > 0))
        kinds = self.types[rows].astype(np.int64) << 32 | lengths[rows]
        groups = [rows] if len(rows) else []
        if len(rows) and (kinds != kinds[0]).any():
            order = np.argsort(kinds, kind="stable")
            groups = np.split(rows[order], np.flatnonzero(np.diff(kinds[order])) + 1)
        blocks = [self._block(group, int(lengths[group[0]])) for group in groups]
        polyhedra = np.flatnonzero(kept & general)
        return blocks, self._polyhedra(polyhedra), np.concatenate([*groups, polyhedra])

    def _block(self, rows: NDArray[Any], length: int) -> CellBlock:
        number = int(self.types[rows[0]])
        kind, fixed = KINDS.get(number, (f"VTK type {number}", None))
        kind = "line" if (number, length) == (POLYGON, 2) else kind  # a face of Fluent's plane meshes
        if fixed not in (None, length):
            raise Unreadable(f"cell {rows[0]} is a {kind} with {length} nodes, where {fixed} belong")
        nodes = self.nodes if len(rows) == len(self.types) else self.nodes.take(rows)
        return CellBlock(kind, nodes.items.reshape(-1, length))

    def _polyhedra(self, rows: NDArray[Any]) -> Polyhedra | None:
        if not len(rows):
            return None
        if not (
            self.faces
            and self.cell_faces
            and self.cell_faces.lengths[rows].all()
            and self.faces.lengths.all()
        ):
            raise Unreadable("it has polyhedra without their faces: write it again")
        own = self.cell_faces.take(rows)
        used, numbers = np.unique(own.items, return_inverse=True)
        return Polyhedra(*self.faces.take(used), numbers, own.starts)


NO_ROWS = Ragged(np.zeros(0, np.int64), np.zeros(1, np.int64))
