"""The VTK XML family: one data set, its pieces in several files, and a `.pvd` series."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Field, Frame, Quantity, Result
from pinneapple_check.readers.cells import NO_ROWS, POLYHEDRON, Cells, Ragged
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import check_size, reading
from pinneapple_check.readers.pieces import GHOSTS, TIME_NAMES, Lattice, Piece, frame_of, shape_on
from pinneapple_check.readers.series import series
from pinneapple_check.readers.variables import as_float
from pinneapple_check.readers.vtk.encoding import Array, VtkDocument
from pinneapple_check.readers.vtk.legacy import legacy_part
from pinneapple_check.records import Location

_PLACES = {"PointData": "points", "CellData": "cells"}
_POLY_SECTIONS = ("Verts", "Lines", "Polys", "Strips")
_MAX_LEVELS = 3
"""Of files that name files: a series, of blocks, of pieces."""


def read_vtk_xml(path: Path, layout: Layout) -> Result:
    document = VtkDocument(path)
    constants = constants_of(document)
    time = next((constants.pop(name).value for name in TIME_NAMES if name in constants), None)
    listed = document.root[0].get("TimeValues", "").split() if len(document.root) else []
    times: list[float | None] = [*map(float, listed)] or [time]

    def frame(index: int) -> Frame:
        with reading(path):
            return frame_of(parts_of(_at_step(VtkDocument(path), index) if listed else document))

    return Result(series(times, frame), times, layout.select(times), quantities=constants)


def constants_of(document: VtkDocument, step: int = 0, steps: int = 1) -> dict[str, Quantity]:
    """Field data of one value, or of one for each of a file's `steps`."""
    return {
        each.name: Quantity(float(each.read()[step % each.size]), location=Location(str(document.path)))
        for each in _arrays(document, document.root.find("*/FieldData"))
        if each.size in (1, steps) and each.components == 1
    }


def _at_step(document: VtkDocument, step: int) -> VtkDocument:
    """In a file of several times, an array holds until a later one of its name takes its place."""
    for parent in list(document.root.iter()):
        stepped = [each for each in parent if each.get("TimeStep")]
        firsts = {each: min(map(int, each.attrib["TimeStep"].split())) for each in stepped}
        due = {
            each.get("Name"): each for each in sorted(stepped, key=firsts.__getitem__) if firsts[each] <= step
        }
        parent[:] = [each for each in parent if each not in firsts or due.get(each.get("Name")) is each]
    return document


def read_pvd(path: Path, layout: Layout) -> Result:
    steps: dict[float | None, list[Path]] = {}
    for entry in VtkDocument(path).root.iter("DataSet"):
        time = float(entry.attrib["timestep"]) if entry.get("timestep") else None
        steps.setdefault(time, []).append(_source(path, entry))
    if not steps:
        raise Unreadable("it lists no file: run the solver to its first output")
    times = sorted(steps, key=lambda time: time or 0.0)

    def frame(index: int) -> Frame:
        with reading(path):
            files = dict.fromkeys(steps[times[index]])
            return frame_of([part for file in files for part in _parts_of_file(file, 1)])

    return Result(series(times, frame), times, layout.select(times))


def named_files(path: Path, level: int = 0) -> list[Path]:
    """The files that an index file names, and those that they name."""
    if level >= _MAX_LEVELS or not path.suffix.lower().startswith((".pv", ".vtm", ".vtpc", ".vtpd")):
        return []
    with reading(path):
        sources = dict.fromkeys(_source(path, entry) for entry in _entries(VtkDocument(path)))
    return [
        file
        for source in sources
        for file in (source, *(named_files(source, level + 1) if source.exists() else ()))
    ]


def _entries(document: VtkDocument) -> list[Element]:
    return [each for each in document.root.iter() if each.get("Source") or each.get("file")]


def _source(index: Path, entry: Element) -> Path:
    return index.parent / (entry.get("Source") or entry.attrib["file"]).replace("\\", "/")


def _parts_of_file(path: Path, level: int) -> list[Piece | Lattice]:
    if level > _MAX_LEVELS:
        raise Unreadable(f"files may name other files {_MAX_LEVELS} levels deep at most")
    with reading(path):
        return [legacy_part(path)] if path.suffix.lower() == ".vtk" else parts_of(VtkDocument(path), level)


def parts_of(document: VtkDocument, level: int = 0) -> list[Piece | Lattice]:
    data = document.root[0]
    sources = dict.fromkeys(_source(document.path, entry) for entry in _entries(document))
    if "WholeExtent" in data.attrib:
        return [_whole_lattice([VtkDocument(source) for source in sources] or [document])]
    if sources:
        return [part for source in sources for part in _parts_of_file(source, level + 1)]
    return [_piece(document, piece) for piece in data.findall("Piece")]


def _arrays(document: VtkDocument, parent: Element | None) -> Iterator[Array]:
    return (Array(document, each) for each in _numeric(parent))


def _numeric(parent: Element | None) -> list[Element]:
    """Text and bits are no values to check."""
    arrays = (each for each in (() if parent is None else parent) if each.tag in ("DataArray", "Array"))
    return [each for each in arrays if each.get("type") not in ("String", "Bit")]


def _fields(document: VtkDocument, piece: Element) -> list[Field]:
    def field(element: Element, on: str) -> Field:
        unit = element.findtext("InformationKey[@name='UNITS_LABEL']", "").strip()
        array = Array(document, element)
        details: dict[str, Any] = {
            "unit": unit or None,
            "digits": array.digits,
            "location": Location(str(document.path)),
        }
        return Field(
            array.name, lambda rows: as_float(array.read(rows)), array.shape, on, array.components, **details
        )

    return [field(element, on) for tag, on in _PLACES.items() for element in _numeric(piece.find(tag))]


def _points(document: VtkDocument, piece: Element, count: int) -> NDArray[Any]:
    array = next(_arrays(document, piece.find("Points")), None)
    if (found := array.shape[0] if array else 0) != count:
        raise Unreadable(f"it promises {count:,} points and holds {found:,}: write it again")
    return as_float(array.read()).reshape(count, -1) if array and count else np.zeros((0, 3))


def _piece(document: VtkDocument, piece: Element) -> Piece:
    def lists(tag: str) -> dict[str, NDArray[Any]]:
        return {array.name: array.indices() for array in _arrays(document, piece.find(tag))}

    def nodes(found: dict[str, NDArray[Any]]) -> Ragged:
        return Ragged.ending(found["connectivity"], found["offsets"]) if "offsets" in found else NO_ROWS

    fields = _fields(document, piece)
    points = _points(document, piece, int(piece.attrib["NumberOfPoints"]))
    if document.root[0].tag == "PolyData":
        return Piece(points, Cells.of_polygons([nodes(lists(tag)) for tag in _POLY_SECTIONS]), fields)
    found = lists("Cells")
    cells = Cells(found.get("types", NO_ROWS.items), nodes(found))
    if len(cells.types) != (count := int(piece.attrib["NumberOfCells"])):
        raise Unreadable(f"it promises {count:,} cells and holds {len(cells.types):,}: write it again")
    if "face_connectivity" in found:
        cells = cells._replace(
            faces=Ragged.ending(found["face_connectivity"], found["face_offsets"], "faces"),
            cell_faces=Ragged.ending(found["polyhedron_to_faces"], found["polyhedron_offsets"], "polyhedra"),
        )
    elif "faces" in found and (cells.types == POLYHEDRON).any():
        ends = found["faceoffsets"][cells.types == POLYHEDRON]
        cells = cells.with_face_stream(found["faces"], np.concatenate([[0], ends[:-1]]))
    return Piece(points, cells, fields)


def _lattice(document: VtkDocument, piece: Element) -> tuple[NDArray[Any], Lattice]:
    """A piece of a structured file, and the indices of its first point along z, y and x."""
    data = document.root[0]
    first, last = np.array(piece.attrib["Extent"].split(), int).reshape(3, 2)[::-1].T
    shape = tuple(np.maximum(last - first + 1, 0).tolist())
    fields = _fields(document, piece)
    if data.tag == "StructuredGrid":
        return first, Lattice(shape, _points(document, piece, math.prod(shape)), fields)
    if data.tag == "RectilinearGrid":
        return first, Lattice(
            shape, [each.read() for each in _arrays(document, piece.find("Coordinates"))][::-1], fields
        )
    check_size("the extent", math.prod(shape), document.size, document.path)
    placing = (data.get(name) for name in ("Origin", "Spacing", "Direction"))
    numbers = (np.array(text.split(), float) if text else None for text in placing)
    return first, Lattice.image(first, shape, fields, *numbers)


def _whole_lattice(documents: Sequence[VtkDocument]) -> Lattice:
    """Pieces laid into their common extent. Where they overlap, ghosts give way."""
    parts = [_lattice(each, piece) for each in documents for piece in each.root[0].findall("Piece")]
    parts = [(first, part) for first, part in parts if math.prod(part.shape)]
    if not parts:
        raise Unreadable("it holds no points: write it again")
    if len(parts) == 1:
        return parts[0][1]
    origin = np.min([first for first, _ in parts], axis=0)
    shape = tuple((np.max([first + part.shape for first, part in parts], axis=0) - origin).tolist())
    if math.prod(shape) > sum(math.prod(part.shape) for _, part in parts):
        raise Unreadable("its pieces leave part of the extent empty: write it again")

    def laid(on: str, pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
        whole = np.full(shape_on(shape, on) + pieces[0].shape[1:], np.nan, pieces[0].dtype)
        for (first, part), values in zip(parts, pieces, strict=True):
            sizes = shape_on(part.shape, on)
            box = whole[tuple(slice(at, at + size) for at, size in zip(first - origin, sizes, strict=True))]
            ghosts = next((f.values for f in part.fields if f.name in GHOSTS and f.on == on), np.zeros(sizes))
            owned = (ghosts.reshape(sizes).astype(int) & 1 == 0) | np.isnan(box.reshape(*sizes, -1)[..., 0])
            box[owned] = values.reshape(box.shape)[owned]
        return whole.reshape(-1, *whole.shape[3:])

    def field(at: int, like: Field) -> Field:
        @cache
        def values() -> NDArray[Any]:
            with reading(documents[0].path):
                return laid(like.on, [part.fields[at].values for _, part in parts])

        return replace(
            like,
            read=lambda rows: values()[rows],
            shape=(math.prod(shape_on(shape, like.on)), *like.shape[1:]),
        )

    fields = [field(at, like) for at, like in enumerate(parts[0][1].fields)]
    if isinstance(parts[0][1].places, np.ndarray):
        return Lattice(shape, laid("points", [np.asarray(part.places) for _, part in parts]), fields)
    lines = [np.full(size, np.nan) for size in shape]
    for first, part in parts:
        for line, at, own in zip(lines, first - origin, part.places, strict=True):
            line[at : at + len(own)] = own
    return Lattice(shape, lines, fields)
