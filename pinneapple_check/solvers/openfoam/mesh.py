"""The files of `polyMesh` as one `PolyMesh`. The parts of a decomposed case are joined up again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.polymesh import Patch, PolyMesh
from pinneapple_check.fields.polymesh_metrics import Polygons, chunks
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Quoted
from pinneapple_check.solvers.openfoam.layout import Store
from pinneapple_check.solvers.openfoam.lists import read_faces, read_list
from pinneapple_check.solvers.openfoam.sources import find
from pinneapple_check.solvers.openfoam.syntax import Parser

_AGAIN = "make the mesh again"


class Piece(NamedTuple):
    """A patch as one rank has it."""

    rank: int
    patch: Patch
    entry: Dictionary


class StoredMesh:
    """The mesh, and how its cells and faces are spread over the ranks. A whole case is one rank."""

    def __init__(self, store: Store, topology: str, points: str) -> None:
        self._store, self._topology, self._points = store, topology, points
        owners, noted_cells = [], []
        for parser in self._open("owner"):
            owners.append(_read_labels(parser))
            noted_cells.append(parser.noted_cells)
        boundaries = list(self._open("boundary"))
        self._same_ranks(boundaries, owners)
        self.ranks = len(owners)
        pieces = [_read_patches(rank, each, len(owners[rank])) for rank, each in enumerate(boundaries)]
        self._face_counts = [len(owner) for owner in owners]
        self.inner_counts = [
            len(owner) - sum(piece.patch.size for piece in own)
            for owner, own in zip(owners, pieces, strict=True)
        ]
        self._neighbours: list[NDArray[Any]] | None = None
        self.cell_counts = self._count_cells(owners, noted_cells)
        self._first_cells = np.cumsum([0, *self.cell_counts])
        self._numbering = self._whole_numbering()
        self.seams, far_sides, self.pieces = self._join([piece for own in pieces for piece in own])
        self._behind_seams = [self._cells(far.rank, owners[far.rank][far.patch.faces]) for far in far_sides]
        self._runs = [(rank, slice(0, count)) for rank, count in enumerate(self.inner_counts)]
        self._runs += [(piece.rank, piece.patch.faces) for piece in self.seams]
        patches, start = [], sum(faces.stop - faces.start for _, faces in self._runs)
        for group in self.pieces.values():
            size = sum(piece.patch.size for piece in group)
            whole = next(piece.patch for piece in group if piece.patch.name in self.pieces)
            patches.append(whole._replace(faces=slice(start, start + size)))
            self._runs += [(piece.rank, piece.patch.faces) for piece in group]
            start += size
        owner = (
            owners[0] if self.ranks == 1 else join(self._cells(r, owners[r][run]) for r, run in self._runs)
        )
        self.mesh = PolyMesh(owner, sum(self.cell_counts), patches, self._neighbour, self._polygons)

    def in_cell_order(self, parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
        values = join(parts)
        if self._numbering is None:
            return values
        ordered = np.empty(values.shape, values.dtype)
        ordered[self._numbering] = values
        return ordered

    def selection(self, kind: str, name: str) -> NDArray[Any] | None:
        """The cells of a "cellZone" or a "cellSet", if the mesh has that."""
        file = "cellZones" if kind == "cellZone" else f"sets/{name}"
        if not name or "/" in name or not find(self._store.folder(self._topology) / "polyMesh" / file):
            return None
        parts = []
        for rank, parser in enumerate(self._open(file)):
            listed = [_read_labels(parser)] if kind == "cellSet" else _zone(parser.named_list(), name)
            if not listed:
                return None
            cells = np.concatenate(listed)
            if len(cells) and not 0 <= cells.min() <= cells.max() < self.cell_counts[rank]:
                raise Unreadable(f"it names a cell that does not exist; {_AGAIN}", parser.source.path)
            parts.append(self._cells(rank, cells))
        return join(parts)

    def _count_cells(self, owners: list[NDArray[Any]], noted: list[int | None]) -> list[int]:
        """The last cell may own no face, so `neighbour` counts too, unless the header agrees without it."""
        counts = [int(owner.max(initial=-1)) + 1 for owner in owners]
        if counts != noted:
            self._neighbours = self._read_neighbours()
            counts = [
                max(n, int(each.max(initial=-1)) + 1)
                for n, each in zip(counts, self._neighbours, strict=True)
            ]
        if not sum(counts) or any(count > len(owner) for count, owner in zip(counts, owners, strict=True)):
            raise Unreadable(
                f"the mesh has no cells, or more cells than faces; {_AGAIN}", self._path("owner")
            )
        return counts

    def _whole_numbering(self) -> NDArray[Any] | None:
        """The number that each cell had before decomposition, so that both forms compare cell by cell."""
        if self.ranks == 1 or not all(
            find(root / self._topology / self._store.region / "polyMesh" / "cellProcAddressing")
            for root in self._store.roots
        ):
            return None
        numbering = join(self._labels("cellProcAddressing"))
        whole = np.array_equal(np.sort(numbering), np.arange(sum(self.cell_counts)))
        return numbering if whole else None

    def _cells(self, rank: int, local: NDArray[Any]) -> NDArray[Any]:
        cells = local + int(self._first_cells[rank]) if rank else local
        return cells if self._numbering is None else self._numbering[cells]

    def _join(self, pieces: list[Piece]) -> tuple[list[Piece], list[Piece], dict[str, list[Piece]]]:
        """The two sides of each seam between ranks, and the pieces of each patch."""
        between = {(each.rank, _far_rank(each)): each for each in pieces if each.patch.kind == "processor"}
        for (rank, far), piece in between.items():
            if rank == far or (far, rank) not in between or between[far, rank].patch.size != piece.patch.size:
                raise Unreadable(
                    f"{piece.patch.name} has no counterpart on processor {far}: "
                    "a processor folder is missing or from another decomposition",
                    self._path("boundary"),
                )
        named: dict[str, list[Piece]] = {
            each.patch.name: []
            for each in pieces
            if each.patch.kind != "processor" and not each.entry.word("referPatch")
        }
        for piece in pieces:
            if piece.patch.kind != "processor":
                cyclic = piece.entry.word("referPatch")
                named.setdefault(cyclic if cyclic in named else piece.patch.name, []).append(piece)
        for name, group in named.items():
            # Both sides of a cyclic pair must list their faces in one order, whichever ranks they fell to.
            step = 1 if name < max(piece.patch.partner or "" for piece in group) else -1
            if any(piece.patch.partner for piece in group):
                group.sort(key=lambda piece: (piece.rank, _far_rank(piece))[::step])
        pairs = [pair for pair in between if pair[0] < pair[1]]
        return [between[pair] for pair in pairs], [between[pair[::-1]] for pair in pairs], named

    def _read_neighbours(self) -> list[NDArray[Any]]:
        # Old meshes go on with -1 for each boundary face.
        parts = (_read_list(parser, "label") for parser in self._open("neighbour"))
        found = [each[: np.argmin(each)] if len(each) and each[-1] == -1 else each for each in parts]
        if any(each.min(initial=0) < 0 for each in found):
            raise Unreadable(f"it holds a negative number; {_AGAIN}", self._path("neighbour"))
        if [len(each) for each in found] != self.inner_counts:
            raise Unreadable(f"it does not match the file boundary; {_AGAIN}", self._path("neighbour"))
        return found

    def _neighbour(self) -> NDArray[Any]:
        parts, self._neighbours = self._neighbours or self._read_neighbours(), None
        if any(part.max(initial=-1) >= count for part, count in zip(parts, self.cell_counts, strict=True)):
            raise Unreadable(f"it names a cell that does not exist; {_AGAIN}", self._path("neighbour"))
        return join([*(self._cells(rank, part) for rank, part in enumerate(parts)), *self._behind_seams])

    @cached_property
    def points(self) -> list[NDArray[Any]]:
        """`(points, 3)` of each rank."""
        return [_read_points(each) for each in self._store.open(self._points, "polyMesh/points")]

    def _polygons(self) -> Polygons:
        faces = [_read_faces(parser) for parser in self._open("faces")]
        points = [np.ascontiguousarray(each.T, float) for each in self.points]
        self._same_ranks(faces, points)
        self._same_ranks(faces, self._face_counts)
        for (nodes, starts), own, count in zip(faces, points, self._face_counts, strict=True):
            if len(starts) != count + 1 or nodes.max(initial=-1) >= own.shape[1]:
                raise Unreadable(
                    f"it does not match the files owner and points; {_AGAIN}", self._path("faces")
                )
        if self.ranks == 1:
            return Polygons(points[0], *faces[0])
        first_points = np.cumsum([0, *(each.shape[1] for each in points)]).tolist()
        runs = [(rank, faces[rank][1][run.start : run.stop + 1]) for rank, run in self._runs]
        return Polygons(
            np.concatenate(points, axis=1),
            join(faces[rank][0][starts[0] : starts[-1]] + first_points[rank] for rank, starts in runs),
            np.cumsum(join([np.zeros(1, int), *(np.diff(starts) for _, starts in runs)])),
        )

    def _labels(self, name: str) -> list[NDArray[Any]]:
        return [_read_labels(parser) for parser in self._open(name)]

    def _open(self, name: str) -> Iterable[Parser]:
        return self._store.open(self._topology, f"polyMesh/{name}")

    def _path(self, name: str) -> Path:
        path = self._store.folder(self._topology) / "polyMesh" / name
        return find(path) or path

    def _same_ranks(self, one: Sequence[Any], other: Sequence[Any]) -> None:
        if len(one) != len(other) or not one:
            raise Unreadable(
                f"the mesh files hold different numbers of processors; {_AGAIN}", self._path("owner")
            )


def join(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """One array, without a copy if it is one already."""
    arrays = list(parts)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _zone(zones: Dictionary, name: str) -> list[NDArray[Any]]:
    """The cells of each zone that has this name, matches it or is in a group of it."""
    wanted, found = Dictionary(), []
    for own, zone in zones.children():
        wanted.put(Quoted(name), zones.entries[own])
        groups = [each for item in zone.items("inGroups") if isinstance(item, list) for each in item]
        if wanted.find(own) or name in groups:
            try:
                found.append(np.asarray(zone.items("cellLabels")[-1], np.intp).ravel())
            except (IndexError, TypeError, ValueError):
                raise Unreadable(
                    f"{own} lists no cells; {_AGAIN}", *zones.entries[own].location[:2]
                ) from None
    return found


def _far_rank(piece: Piece) -> int:
    far = piece.entry.number("neighbProcNo")
    return piece.rank if far is None else int(far)


def _read_patches(rank: int, parser: Parser, face_count: int) -> list[Piece]:
    """From the last face backwards, the patches must leave no gap."""
    listed, pieces, stop = parser.named_list(), [], face_count
    for name, entry in reversed(list(listed.children())):
        size, kind = entry.number("nFaces"), entry.word("type", "patch")
        if size is None or not 0 <= size <= stop or (size and entry.number("startFace") != stop - int(size)):
            place = listed.entries[name].location
            raise Unreadable(
                f"the faces of {name} do not match the file owner; {_AGAIN}", place.path, place.line
            )
        groups = [str(each) for item in entry.items("inGroups") if isinstance(item, list) for each in item]
        # OpenFOAM puts each patch in a group named after its type, unless that is plain "patch".
        groups += [kind] * (kind != "patch")
        faces, partner = slice(stop - int(size), stop), entry.word("neighbourPatch") or None
        pieces.append(
            Piece(rank, Patch(str(name), kind, faces, tuple(dict.fromkeys(groups)), partner), entry)
        )
        stop = faces.start
    return pieces[::-1]


def _read_list(parser: Parser, element: str) -> NDArray[Any]:
    values, parser.offset = read_list(parser.source, parser.offset, element, parser.encoding)
    if len(values) > len(parser.source.data):
        raise Unreadable(f"one value stands for a whole list of {len(values)}; {_AGAIN}", parser.source.path)
    return values


def _read_labels(parser: Parser) -> NDArray[Any]:
    labels = _read_list(parser, "label")
    if labels.min(initial=0) < 0:
        raise Unreadable(f"it holds a negative number; {_AGAIN}", parser.source.path)
    return labels


def _read_points(parser: Parser) -> NDArray[Any]:
    points = _read_list(parser, "vector")
    if not np.isfinite([points.min(initial=0), points.max(initial=0)]).all():
        raise Unreadable(f"a point is not finite; {_AGAIN}", parser.source.path)
    return points


def _read_faces(parser: Parser) -> tuple[NDArray[Any], NDArray[Any]]:
    if parser.kind == "faceCompactList":
        starts = _read_labels(parser)
        nodes = _read_list(parser, "label")
    else:
        nodes, starts = read_faces(parser.source, parser.offset)
    if not len(starts):
        starts = np.zeros(1, int)
    if (
        starts[0]
        or starts[-1] != len(nodes)
        or any((starts[1:][faces] - starts[faces] < 3).any() for faces in chunks(len(starts) - 1))
    ):
        raise Unreadable(f"a face has fewer than three points; {_AGAIN}", parser.source.path)
    if nodes.min(initial=0) < 0:
        raise Unreadable(f"it holds a negative number; {_AGAIN}", parser.source.path)
    return nodes, starts
