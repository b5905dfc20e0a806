"""Legacy `.vtk` files of versions 1.0 to 5.1, as text or big-endian binary."""

from __future__ import annotations

import math
import re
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
from pinneapple_check.readers.numerals import parse_numbers, significant_digits
from pinneapple_check.readers.pieces import Lattice, Piece, frame_of
from pinneapple_check.readers.variables import as_float
from pinneapple_check.readers.vtk.xml import TIME_NAMES
from pinneapple_check.records import Location

_TYPES = {
    "char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2", "unsigned_short": "u2",
    "int": "i4", "unsigned_int": "u4", "long": "i8", "unsigned_long": "u8", "vtkidtype": "i4",
    "vtktypeint32": "i4", "vtktypeint64": "i8", "vtktypeuint64": "u8", "float": "f4", "double": "f8",
}  # fmt: skip
_COMPONENTS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6, "GLOBAL_IDS": 1, "PEDIGREE_IDS": 1}
_POLY_SECTIONS = ("VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS")
_LINE = re.compile(rb"\s*+([^\n]*+)\n?")
_NEXT_WORD = re.compile(rb"\n[ \t]*+(?!(?:nan|inf|infinity)\s)[^\s\d.+-]", re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\n\r?\n|\Z")


def read_legacy_vtk(path: Path, layout: Layout) -> Result:
    file = _File(path)
    while words := file.words():
        file.section(words[0].upper(), words[1:])
    frame = frame_of([file.part()])
    frame.time = next((file.constants.pop(name).value for name in TIME_NAMES if name in file.constants), None)
    return Result([frame], [frame.time], layout.select([frame.time]), quantities=file.constants)


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.data = path, path.read_bytes()
        head = re.match(rb"# vtk DataFile[^\n]*\n[^\n]*\n\s*(ASCII|BINARY)", self.data, re.IGNORECASE)
        if not head:
            raise Unreadable("it does not start with '# vtk DataFile', a title, and ASCII or BINARY")
        self.at, self.binary = head.end(), head[1].upper() == b"BINARY"
        self.on, self.rows = "", 0
        self.digits: int | None = None
        self.arrays: dict[str, NDArray[Any]] = {}
        self.lists: dict[str, Ragged] = {}
        self.fields: list[Field] = []
        self.constants: dict[str, Quantity] = {}

    def words(self) -> list[str]:
        """The next line that is not empty and no metadata."""
        while (line := _LINE.match(self.data, self.at)) and line[1].strip() == b"METADATA":
            self.at = next(_BLANK_LINE.finditer(self.data, line.end() - 1)).end()
        assert line
        self.at = line.end()
        return line[1][:1000].decode(errors="replace").split()

    def follows(self, keyword: bytes) -> bool:
        return self.data[self.at : self.at + 100].lstrip().upper().startswith(keyword)

    def numbers(self, name: str, count: int, kind: str) -> NDArray[Any]:
        if kind.lower() not in _TYPES:
            raise Unreadable(f"'{name}' is of type {kind[:20]}, which is not read: save it as VTK XML")
        dtype = np.dtype(_TYPES[kind.lower()])
        if self.binary:
            held = (len(self.data) - self.at) // dtype.itemsize
            values = np.frombuffer(self.data, dtype.newbyteorder(">"), max(0, min(count, held)), self.at)
            self.at += values.nbytes
        else:
            end = found.start() if (found := _NEXT_WORD.search(self.data, self.at - 1)) else len(self.data)
            text, self.at = self.data[self.at : end].decode(), max(end, self.at)
            values = parse_numbers(text, dtype, name)
            self.digits = significant_digits(text) if dtype.kind == "f" else None
        if len(values) != count:
            raise Unreadable(f"'{name}' should have {count:,} values and has {len(values):,}: write it again")
        return values.astype(dtype, copy=False)

    def field(self, name: str, kind: str, components: int, rows: int) -> None:
        name = unquote(name)
        values = as_float(self.numbers(name, rows * components, kind))
        location = Location(str(self.path))
        if self.on:
            shaped = values.reshape(rows, components) if components > 1 else values
            details = {"components": components, "digits": self.digits, "location": location}
            self.fields.append(Field.of(name, shaped, on=self.on, **details))
        elif len(values) == 1:
            self.constants[name] = Quantity(float(values[0]), location=location)

    def cell_list(self, name: str, count: int, size: int) -> Ragged:
        if self.follows(b"OFFSETS"):
            offsets = self.numbers(name, count, self.words()[1])
            return Ragged.ending(self.numbers(name, size, self.words()[1]), offsets[1:])
        stream = self.numbers(name, size, "int")
        firsts = chain(stream + 1, count)
        return Ragged.cut(stream, firsts + 1, stream[firsts])

    def section(self, keyword: str, words: list[str]) -> None:
        if keyword in ("DIMENSIONS", "ORIGIN", "SPACING", "ASPECT_RATIO"):
            self.arrays[keyword.replace("ASPECT_RATIO", "SPACING")] = np.array(words[2::-1], float)
        elif keyword == "POINTS":
            self.arrays[keyword] = as_float(self.numbers(keyword, 3 * int(words[0]), words[1])).reshape(-1, 3)
        elif keyword.endswith("_COORDINATES") or keyword == "CELL_TYPES":
            self.arrays[keyword] = self.numbers(keyword, int(words[0]), words[1] if words[1:] else "int")
        elif keyword == "CELLS" or keyword in _POLY_SECTIONS:
            self.lists[keyword] = self.cell_list(keyword, int(words[0]), int(words[1]))
        elif keyword in ("POINT_DATA", "CELL_DATA"):
            self.on, self.rows = "points" if keyword == "POINT_DATA" else "cells", int(words[0])
        elif keyword == "SCALARS":
            if self.follows(b"LOOKUP_TABLE"):
                self.words()
            self.field(words[0], words[1], int(words[2]) if words[2:] else 1, self.rows)
        elif keyword in _COMPONENTS:
            self.field(words[0], words[1], _COMPONENTS[keyword], self.rows)
        elif keyword == "TEXTURE_COORDINATES":
            self.field(words[0], words[2], int(words[1]), self.rows)
        elif keyword in ("COLOR_SCALARS", "LOOKUP_TABLE"):
            count = int(words[1]) * (4 if keyword == "LOOKUP_TABLE" else self.rows)
            self.numbers(keyword, count, "unsigned_char" if self.binary else "float")
        elif keyword == "FIELD":
            for _ in range(int(words[1])):
                name, components, rows, kind = self.words()
                self.field(name, kind, int(components), int(rows))
        elif keyword != "DATASET":
            raise Unreadable(f"'{keyword[:40]}' stands where a section should start: write it again")

    def part(self) -> Piece | Lattice:
        arrays = self.arrays
        if "DIMENSIONS" in arrays:
            shape = tuple(int(size) for size in arrays["DIMENSIONS"])
            check_size("DIMENSIONS", math.prod(shape), len(self.data), self.path)
            if "POINTS" in arrays:
                return Lattice(shape, arrays["POINTS"], self.fields)
            if "X_COORDINATES" in arrays:
                return Lattice(shape, [arrays[f"{axis}_COORDINATES"] for axis in "ZYX"], self.fields)
            steps = zip(
                arrays.get("ORIGIN", np.zeros(3)), arrays.get("SPACING", np.ones(3)), shape, strict=True
            )
            return Lattice(shape, [at + step * np.arange(size) for at, step, size in steps], self.fields)
        if "POINTS" not in arrays:
            raise Unreadable("it has no POINTS and no DIMENSIONS: write it again")
        if "CELLS" not in self.lists:
            cells = Cells.of_polygons([self.lists.get(name, NO_ROWS) for name in _POLY_SECTIONS])
            return Piece(arrays["POINTS"], cells, self.fields)
        cells = Cells(arrays.get("CELL_TYPES", NO_ROWS.items), self.lists["CELLS"])
        if (general := cells.types == POLYHEDRON).any():
            cells = cells.with_face_stream(cells.nodes.items, cells.nodes.starts[:-1][general])
        return Piece(arrays["POINTS"], cells, self.fields)
