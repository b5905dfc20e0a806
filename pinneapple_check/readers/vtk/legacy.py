"""Legacy `.vtk` files of versions 1.0 to 5.1, as text or big-endian binary."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Field, Quantity, Result
from pinneapple_check.readers.cells import NO_ROWS, POLYHEDRON, Cells, Ragged, chain
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import check_size
from pinneapple_check.readers.numerals import is_number
from pinneapple_check.readers.pieces import TIME_NAMES, Lattice, Piece, frame_of
from pinneapple_check.readers.variables import as_float
from pinneapple_check.readers.vtk.words import TEXT_TYPES, Words
from pinneapple_check.records import Location

_COMPONENTS = {
    "VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6, "GLOBAL_IDS": 1, "PEDIGREE_IDS": 1,
    "EDGE_FLAGS": 1,
}  # fmt: skip
_POLY_SECTIONS = ("VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS")
_LATTICE_NUMBERS = {
    "DIMENSIONS": 3,
    "EXTENT": 6,
    "ORIGIN": 3,
    "SPACING": 3,
    "ASPECT_RATIO": 3,
    "DIRECTION": 9,
}


def read_legacy_vtk(path: Path, layout: Layout) -> Result:
    file = _File(path)
    frame = frame_of([file.part()])
    frame.time = next((file.constants.pop(name).value for name in TIME_NAMES if name in file.constants), None)
    loose = {} if frame.fields else file.loose
    return Result([frame], [frame.time], layout.select([frame.time]), quantities=file.constants, loose=loose)


def legacy_part(path: Path) -> Piece | Lattice:
    return _File(path).part()


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.words = path, Words(path.read_bytes())
        self.on, self.rows = "", 0
        self.arrays: dict[str, NDArray[Any]] = {}
        self.lists: dict[str, Ragged] = {}
        self.fields: list[Field] = []
        self.loose: dict[str, Field] = {}
        self.constants: dict[str, Quantity] = {}
        while keyword := self.words.keyword():
            self.section(keyword)

    def field(self, name: str, kind: str, components: int, rows: int) -> None:
        name = unquote(name)
        if kind.lower() in TEXT_TYPES:
            self.words.skip_texts(name, rows * components, kind)
            self.words.metadata(components)
        else:
            self.keep(name, self.words.numbers(name, rows * components, kind), components)

    def keep(self, name: str, values: NDArray[Any], components: int) -> None:
        unit, location = self.words.metadata(components), Location(str(self.path))
        values = as_float(values).reshape(-1, components) if components > 1 else as_float(values)
        field = Field.of(name, values, components=components, digits=self.words.digits, unit=unit)
        if self.on:
            self.fields.append(replace(field, on=self.on, location=location))
        elif values.size == 1:
            self.constants[name] = Quantity(float(values[0]), unit, location)
        else:
            self.loose[name] = replace(field, location=location)

    def cell_list(self, name: str, count: int, size: int) -> Ragged:
        words = self.words
        if words.take("OFFSETS"):
            offsets = words.numbers(name, count, words.word())
            words.metadata(1)
            words.take("CONNECTIVITY")
            return Ragged.ending(words.numbers(name, size, words.word()), offsets[1:])
        stream = words.numbers(name, size, "int")
        firsts = chain(stream + 1, count)
        return Ragged.cut(stream, firsts + 1, stream[firsts])

    def section(self, keyword: str) -> None:
        words = self.words
        if keyword == "DATASET":
            words.word()
        elif keyword in _LATTICE_NUMBERS:
            numbers = [words.word() for _ in range(_LATTICE_NUMBERS[keyword])]
            self.arrays[keyword.replace("ASPECT_RATIO", "SPACING")] = np.array(numbers, float)
        elif keyword == "POINTS":
            points = words.numbers(keyword, 3 * words.count(), words.word())
            self.arrays[keyword] = as_float(points).reshape(-1, 3)
            words.metadata(3)
        elif keyword.endswith("_COORDINATES") and keyword[0] in "XYZ":
            self.arrays[keyword] = words.numbers(keyword, words.count(), words.word())
        elif keyword == "CELL_TYPES":
            self.arrays[keyword] = words.numbers(keyword, words.count(), "int")
        elif keyword == "CELLS" or keyword in _POLY_SECTIONS:
            self.lists[keyword] = self.cell_list(keyword, words.count(), words.count())
        elif keyword == "BLANKING":
            shown = words.numbers(keyword, words.count(), words.word())
            self.fields.append(Field.of("vtkValidPointMask", shown))
        elif keyword in ("POINT_DATA", "CELL_DATA"):
            self.on, self.rows = "points" if keyword == "POINT_DATA" else "cells", words.count()
        else:
            self.attribute(keyword)
        words.metadata(1)

    def attribute(self, keyword: str) -> None:
        words = self.words
        name = words.word()
        if keyword == "SCALARS":
            kind, components = words.word(), words.optional_count(1)
            if words.take("LOOKUP_TABLE"):
                words.word()
            self.field(name, kind, components, self.rows)
        elif keyword in _COMPONENTS:
            self.field(name, words.word(), _COMPONENTS[keyword], self.rows)
        elif keyword == "TEXTURE_COORDINATES":
            components = words.count()
            self.field(name, words.word(), components, self.rows)
        elif keyword == "COLOR_SCALARS":  # as VTK writes any scalars of one byte, colours or not
            components = words.count()
            self.keep(unquote(name), self.colours(name, components * self.rows), components)
        elif keyword == "LOOKUP_TABLE":
            self.colours(name, 4 * words.count())
        elif keyword == "FIELD":
            for _ in range(words.count()):
                if (name := words.word()) != "NULL_ARRAY":
                    components, rows = words.count(), words.count()
                    self.field(name, words.word(), components, rows)
        elif is_number(keyword):
            raise Unreadable("an array has more values than its count says: write it again")
        else:
            raise Unreadable(f"'{keyword[:40]}' stands where a section should start: write it again")

    def colours(self, name: str, count: int) -> NDArray[Any]:
        """Bytes, which text holds as shares of 255."""
        if self.words.binary:
            return self.words.numbers(name, count, "unsigned_char")
        return np.asarray(255 * self.words.numbers(name, count, "float")).round()

    def lattice(self) -> Lattice:
        arrays = self.arrays
        extent = arrays["EXTENT"] if "EXTENT" in arrays else np.outer(arrays["DIMENSIONS"] - 1, [0, 1])
        first, last = extent.reshape(3, 2)[::-1].astype(int).T
        shape = tuple((last - first + 1).tolist())
        check_size("DIMENSIONS", math.prod(shape), len(self.words.data), self.path)
        if "POINTS" in arrays:
            return Lattice(shape, arrays["POINTS"], self.fields)
        if "X_COORDINATES" in arrays:
            return Lattice(shape, [arrays[f"{axis}_COORDINATES"] for axis in "ZYX"], self.fields)
        return Lattice.image(first, shape, self.fields, *map(arrays.get, ("ORIGIN", "SPACING", "DIRECTION")))

    def part(self) -> Piece | Lattice:
        arrays = self.arrays
        if "DIMENSIONS" in arrays or "EXTENT" in arrays:
            return self.lattice()
        if "POINTS" not in arrays and not (self.loose or self.constants):
            raise Unreadable("it has no POINTS and no DIMENSIONS: write it again")
        points = arrays.get("POINTS", np.zeros((0, 3)))
        if "CELLS" not in self.lists:
            cells = Cells.of_polygons([self.lists.get(name, NO_ROWS) for name in _POLY_SECTIONS])
            return Piece(points, cells, self.fields)
        cells = Cells(arrays.get("CELL_TYPES", NO_ROWS.items), self.lists["CELLS"])
        if (general := cells.types == POLYHEDRON).any():
            cells = cells.with_face_stream(cells.nodes.items, cells.nodes.starts[:-1][general])
        return Piece(points, cells, self.fields)
