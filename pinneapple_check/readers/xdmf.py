"""XDMF 2 and 3: meshes and grids, in collections over time and space, with arrays in XML, HDF5 or binary."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, parse

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.readers.cells import KINDS, LINE, POLY_LINE, POLY_VERTEX, POLYGON, Cells, Ragged, chain
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import MAX_NESTING, check_size, reading
from pinneapple_check.readers.numerals import parse_numbers, significant_digits
from pinneapple_check.readers.pieces import Lattice, Piece, frame_of
from pinneapple_check.readers.series import series
from pinneapple_check.readers.variables import Index, Variable
from pinneapple_check.records import Location

_TOPOLOGIES = {
    "polyvertex": (1, 2), "polyline": (2, 4), "polygon": (3, 7), "triangle": (4, 5), "quadrilateral": (5, 9),
    "tetrahedron": (6, 10), "pyramid": (7, 14), "wedge": (8, 13), "hexahedron": (9, 12), "edge_3": (34, 21),
    "quadrilateral_9": (35, 28), "triangle_6": (36, 22), "quadrilateral_8": (37, 23),
    "tetrahedron_10": (38, 24), "pyramid_13": (39, 27), "wedge_15": (40, 26), "wedge_18": (41, 32),
    "hexahedron_20": (48, 25), "hexahedron_24": (49, 33), "hexahedron_27": (50, 29),
}  # fmt: skip
"""Each cell's number in a mixed topology, and in VTK."""
_SHORT = {"tri": "triangle", "quad": "quadrilateral", "tet": "tetrahedron", "hex": "hexahedron"}
_NUMBER_TYPES = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}


def read_xdmf(path: Path, layout: Layout) -> Result:
    file = _File(path)
    steps: dict[float | None, list[Element]] = {}
    for time, grid in file.grids(file.root.find("Domain") if len(file.root) else None, None, 0):
        steps.setdefault(time, []).append(grid)
    timeless = steps.pop(None, []) if len(steps) > 1 else []
    if not steps:
        raise Unreadable("it has no Grid: write it again")
    times = sorted(steps, key=lambda time: time or 0.0)

    def frame(index: int) -> Frame:
        with reading(path):
            return file.frame([*steps[times[index]], *timeless])

    return Result(series(times, frame), times, layout.select(times))


def named_files(path: Path) -> list[Path]:
    """The files that hold the arrays."""
    with reading(path):
        items = (each for each in parse(path).iter("DataItem") if _word(each, "Format") in ("hdf", "binary"))
        return list(dict.fromkeys(_heavy(path, each)[0] for each in items))


def _word(element: Element, *names: str) -> str:
    return next((element.attrib[name].strip().lower() for name in names if name in element.attrib), "")


def _heavy(path: Path, item: Element) -> tuple[Path, str]:
    text = (item.text or "").strip()
    name, _, inside = text.rpartition(":") if _word(item, "Format") == "hdf" else (text, "", "")
    return path.parent / name, inside


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.root = path, parse(path).getroot()
        self.top = Element("document")
        self.top.append(self.root)
        self.select, self.archive = cache(self._select), cache(_archive)

    def _select(self, pointer: str) -> list[Element]:
        """The part of XPath that writers use to share a mesh between times."""
        if steps := re.fullmatch(r"element\(((?:/\d+)+)\)", pointer):
            found = self.top
            for step in steps[1].split("/")[1:]:
                found = found[int(step) - 1]
            return [found]
        way = re.sub(r"^xpointer\((.*)\)$", r"\1", pointer.strip())
        way, _, choice = way.partition("[self::")
        if not (chosen := [e for e in self.top.findall("." + way) if not choice or e.tag in choice]):
            raise Unreadable(f"nothing is at the reference {pointer[:80]}: write it again")
        return chosen

    def children(self, parent: Element, tag: str) -> list[Element]:
        """With what they include, or refer to, in their place."""
        found = []
        for child in parent:
            if child.tag.endswith("include"):
                if child.get("href"):
                    raise Unreadable(
                        "it includes another XML file, which is not read: check that file itself"
                    )
                found += self.select(child.attrib["xpointer"])
            elif reference := child.get("Reference"):
                found += self.select((child.text or "") if reference == "XML" else reference)[:1]
            else:
                found.append(child)
        return [each for each in found if each.tag == tag]

    def grids(
        self, parent: Element | None, time: float | None, level: int
    ) -> Iterator[tuple[float | None, Element]]:
        if level > MAX_NESTING:
            raise Unreadable(f"grids may nest {MAX_NESTING} levels at most")
        if parent is None:
            return
        listed = [self.array(item).values.ravel() for item in parent.findall("Time/DataItem")]
        for index, grid in enumerate(parent.findall("Grid")):
            own = grid.find("Time[@Value]")
            now = time
            if own is not None:
                now = float(own.attrib["Value"])
            elif listed and _word(parent.findall("Time")[0], "TimeType", "Type") == "hyperslab":
                now = float(listed[0][0] + index * listed[0][1])
            elif _word(parent, "CollectionType") == "temporal":
                now = float(listed[0][index] if listed else index)
            yield from self.grids(grid, now, level + 1) if grid.find("Grid") is not None else [(now, grid)]

    def array(self, item: Element) -> Variable:
        kind, form = _word(item, "ItemType", "Type"), _word(item, "Format") or "xml"
        if kind == "hyperslab":
            choice, source = (self.array(each) for each in item.findall("DataItem"))
            box = tuple(
                slice(at, at + step * n, step) for at, step, n in choice.values.astype(int).reshape(3, -1).T
            )
            return Variable.of("", source.read(box))
        if kind not in ("", "uniform"):
            raise Unreadable(f"a DataItem of type {kind[:20]} is not read: store its values")
        if form == "hdf":
            path, name = _heavy(self.path, item)
            with reading(path):
                stored: Variable = self.archive(path).stored(name)
                return stored
        shape = tuple(map(int, item.attrib["Dimensions"].split()))
        code = _NUMBER_TYPES[_word(item, "NumberType", "DataType") or "float"]
        if form == "xml":
            values = parse_numbers(item.text or "", np.dtype(code + "8"), "a DataItem")
            return Variable.of("", values.reshape(shape), digits=significant_digits(item.text or ""))
        width = 1 if "char" in _word(item, "NumberType", "DataType") else int(item.get("Precision", 4))
        dtype = np.dtype(f"{'>' if _word(item, 'Endian') == 'big' else '='}{code}{width}")
        path, start = _heavy(self.path, item)[0], int(item.get("Seek", 0))
        if start + math.prod(shape) * width > path.stat().st_size:
            raise Unreadable(f"{path.name} is too short for an array of shape {shape}: write it again", path)
        return Variable.of("", np.fromfile(path, dtype, math.prod(shape), offset=start).reshape(shape))

    def arrays(self, holder: Element) -> list[NDArray[Any]]:
        return [self.array(item).values for item in self.children(holder, "DataItem")]

    def frame(self, grids: Sequence[Element]) -> Frame:
        """Grids on one mesh pool their fields, as FEniCS writes one grid for each. Others are pieces."""
        meshes: dict[str, tuple[Element, Element, list[Element]]] = {}
        for grid in grids:
            (topology, *_), (geometry, *_) = self.children(grid, "Topology"), self.children(grid, "Geometry")
            key = "".join([*topology.itertext(), *geometry.itertext()])
            meshes.setdefault(key, (topology, geometry, []))[2].extend(self.children(grid, "Attribute"))
        with_fields = [mesh for mesh in meshes.values() if mesh[2]] or list(meshes.values())
        return frame_of([self.part(*mesh) for mesh in with_fields])

    def part(self, topology: Element, geometry: Element, attributes: list[Element]) -> Piece | Lattice:
        kind, form = _word(topology, "TopologyType", "Type"), _word(geometry, "GeometryType", "Type") or "xyz"
        arrays = [each.astype(float) if each.dtype.kind != "f" else each for each in self.arrays(geometry)]
        places: Any = arrays[0].reshape(-1, len(form)) if form in ("xy", "xyz") else None
        if form in ("x_y", "x_y_z"):
            places = np.column_stack([each.ravel() for each in arrays])
        if not kind.endswith("mesh"):
            cells = _cells(kind, topology, self.arrays(topology), len(places))
            return Piece(places, cells, self.fields(attributes, len(places), len(cells.types)))
        sizes = [int(size) for size in _word(topology, "Dimensions", "NumberOfElements").split()]
        shape = (1, 1, *sizes)[-3:]
        check_size("the topology", math.prod(shape), 2**23, self.path)
        if form.startswith("origin"):  # listed from z to x, like the dimensions
            places = [at + step * np.arange(size) for at, step, size in zip(*arrays, sizes, strict=True)]
        elif form.startswith("vx"):
            places = arrays[::-1]
        places = [np.zeros(1), np.zeros(1), *places][-3:] if isinstance(places, list) else places
        cell_count = math.prod(max(size - 1, 1) for size in shape)
        return Lattice(shape, places, self.fields(attributes, math.prod(shape), cell_count))

    def fields(self, attributes: list[Element], points: int, cells: int) -> list[Field]:
        found = []
        for attribute in attributes:
            name, centre = attribute.attrib["Name"], _word(attribute, "Center") or "node"
            if _word(attribute, "ItemType") == "finiteelementfunction":
                raise Unreadable(
                    f"'{name}' is a FEniCS checkpoint, not values at nodes: save it with write()"
                )
            if centre in ("node", "cell"):
                stored = self.array(self.children(attribute, "DataItem")[0])
                stored = stored._replace(name=name, location=Location(str(self.path)))
                found.append(
                    _in_rows(stored, *(("points", points) if centre == "node" else ("cells", cells)))
                )
        return found


def _archive(path: Path) -> Any:
    from pinneapple_check.readers.hdf5 import Archive

    return Archive(path)


def _in_rows(stored: Variable, on: str, count: int) -> Field:
    """An array of any shape as a row for each point or cell."""
    size = math.prod(stored.shape)
    if not count or not size or size % count:
        raise Unreadable(f"'{stored.name}' has {size:,} values for {count:,} {on}: write it again")
    shape = (count, size // count) if size > count else (count,)
    layer = count // stored.shape[0] if stored.shape and count % stored.shape[0] == 0 else 0

    def view(read: Any, rows: slice) -> Any:
        start, stop, stride = rows.indices(count)
        index: Index = (slice(start // layer, -(-stop // layer)),) if layer else ()
        skipped = start % layer if layer else start
        return read(index).reshape(-1, *shape[1:])[skipped : skipped + stop - start : stride]

    return stored.field(shape, view, on=on, components=size // count)


def _cells(kind: str, topology: Element, arrays: list[NDArray[Any]], points: int) -> Cells:
    stream = arrays[0].ravel().astype(np.int64) if arrays else np.arange(points)
    if kind == "mixed":
        return _mixed_cells(stream, int(_word(topology, "NumberOfElements", "Dimensions")))
    stem, bar, order = kind.partition("_")
    if (kind := _SHORT.get(stem, stem) + bar + order) not in _TOPOLOGIES:
        raise Unreadable(f"the topology '{kind[:40]}' is not read: save it as VTK XML")
    number = _TOPOLOGIES[kind][1]
    length = KINDS[number][1] or int(topology.get("NodesPerElement", 2 if number == POLY_LINE else 1))
    nodes = stream.reshape(-1, length) - int(topology.get("BaseOffset", 0))
    return Cells(
        np.full(len(nodes), LINE if (number, length) == (POLY_LINE, 2) else number), Ragged.even(nodes)
    )


def _mixed_cells(stream: NDArray[Any], count: int) -> Cells:
    """Each cell is its type, then its number of nodes if that can vary, then its nodes."""
    types, lengths = np.zeros(64, np.int64), np.zeros(64, np.int64)
    for code, number in _TOPOLOGIES.values():
        types[code], lengths[code] = number, KINDS[number][1] or 0
    codes = np.clip(stream, 0, 63)
    counted = np.isin(types[codes], (POLY_VERTEX, POLY_LINE, POLYGON))
    sizes = np.where(counted, np.roll(stream, -1), lengths[codes])
    firsts = chain(1 + counted + sizes, count)
    if not (kinds := types[codes[firsts]]).all():
        raise Unreadable("its mixed topology has a type of cell that is not read: save it as VTK XML")
    kinds[(kinds == POLY_LINE) & (sizes[firsts] == 2)] = LINE
    return Cells(kinds, Ragged.cut(stream, firsts + 1 + counted[firsts], sizes[firsts]))
