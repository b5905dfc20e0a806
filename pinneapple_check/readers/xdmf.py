"""XDMF 2 and 3: meshes and grids, in collections over time and space, with arrays in XML, HDF5 or binary."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.readers.cells import KINDS, LINE, POLY_LINE, POLY_VERTEX, POLYGON, Cells, Ragged, chain
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import MAX_NESTING, check_size, reading
from pinneapple_check.readers.pieces import Lattice, Piece, frame_of, shape_on, with_unplaced
from pinneapple_check.readers.series import series
from pinneapple_check.readers.sets import Patch, by_tag, with_patches
from pinneapple_check.readers.variables import Index, Variable
from pinneapple_check.readers.xdmf_items import Document, word
from pinneapple_check.records import Location

_TOPOLOGIES = {
    "polyvertex": (1, 2), "polyline": (2, 4), "polygon": (3, 7), "triangle": (4, 5), "quadrilateral": (5, 9),
    "tetrahedron": (6, 10), "pyramid": (7, 14), "wedge": (8, 13), "hexahedron": (9, 12), "edge_3": (34, 21),
    "quadrilateral_9": (35, 28), "triangle_6": (36, 22), "quadrilateral_8": (37, 23),
    "tetrahedron_10": (38, 24), "pyramid_13": (39, 27), "wedge_15": (40, 26), "wedge_18": (41, 32),
    "hexahedron_20": (48, 25), "hexahedron_24": (49, 33), "hexahedron_27": (50, 29),
}  # fmt: skip
"""Each cell's number in a mixed topology, and in VTK."""
_OTHER_CENTRES = ("face", "edge", "grid")
MAX_GRIDS = 10**6
_SIMPLICES = {"interval": 1, "triangle": 2, "tetrahedron": 3}
_LAGRANGE = {"edge": 68, "triangle": 69, "quadrilateral": 70, "tetrahedron": 71, "hexahedron": 72}
"""VTK's numbers for cells of any order, such as DOLFINx's `Triangle_10`."""
_SHORT = {"tri": "triangle", "quad": "quadrilateral", "tet": "tetrahedron", "hex": "hexahedron"}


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
    """The files that it includes, and those that hold the arrays."""
    with reading(path):
        file = _File(path)
        for parent in file.root.iter():
            if any(child.get("href") for child in parent):
                file.children(parent, "Grid")
        items = (item for each in (file, *file.included.values()) for item in each.root.iter("DataItem"))
        heavy = (file.heavy(item)[0] for item in items if word(item, "Format") in ("hdf", "binary"))
        return list(dict.fromkeys([*file.included, *heavy]))


class _File(Document):
    visits = 0
    """Of grids, which includes can multiply."""

    def grids(
        self, parent: Element | None, time: float | None, level: int
    ) -> Iterator[tuple[float | None, Element]]:
        if level > MAX_NESTING:
            raise Unreadable(f"grids may nest {MAX_NESTING} levels at most")
        if parent is None:
            return
        listed = [self.array(item).values.ravel() for item in parent.findall("Time/DataItem")]
        for index, grid in enumerate(self.children(parent, "Grid")):
            self.visits += 1
            if self.visits > MAX_GRIDS:
                raise Unreadable(f"it may hold {MAX_GRIDS:,} grids at most: split it")
            own = grid.find("Time[@Value]")
            now = time
            if own is not None:
                now = float(own.attrib["Value"])
            elif listed and word(parent.findall("Time")[0], "TimeType", "Type") == "hyperslab":
                now = float(listed[0][0] + index * listed[0][1])
            elif word(parent, "CollectionType") == "temporal":
                now = float(listed[0][index] if listed else index)
            nested = word(grid, "GridType") in ("collection", "tree") or grid.find("Grid") is not None
            yield from self.grids(grid, now, level + 1) if nested else [(now, grid)]

    def frame(self, grids: Sequence[Element]) -> Frame:
        """Grids on one mesh pool their fields, as FEniCS writes one grid for each. Others are pieces."""
        meshes: dict[str, tuple[Element, Element, list[Element]]] = {}
        for grid in grids:
            topology, *_ = self.children(grid, "Topology") or [Element("Topology", Type="Polyvertex")]
            if not (geometry := next(iter(self.children(grid, "Geometry")), Element(""))).tag:
                raise Unreadable("a Grid has no Geometry: write it again")
            key = "".join([*topology.itertext(), *geometry.itertext()])
            meshes.setdefault(key, (topology, geometry, []))[2].extend(self.children(grid, "Attribute"))
        parts = {key: self.part(*mesh) for key, mesh in meshes.items() if mesh[2] or len(meshes) == 1}
        tags = {key: part for key, part in parts.items() if len(meshes) > 1 and self.are_tags(meshes[key][2])}
        bodies = [part for key, part in parts.items() if key not in tags]
        bodies = bodies or [self.part(*mesh) for mesh in meshes.values() if not mesh[2]]
        if not bodies:
            bodies, tags = list(tags.values()), {}
        frame = frame_of(bodies)
        if isinstance(frame.geometry, Mesh):
            patches = [each for part in tags.values() for each in _patches(part)]
            frame.geometry = with_patches(frame.geometry, patches)
        others = (a for mesh in meshes.values() for a in mesh[2] if word(a, "Center") in _OTHER_CENTRES)
        return with_unplaced(frame, [self.values(each).whole() for each in others])

    def are_tags(self, attributes: list[Element]) -> bool:
        """DOLFINx gives the tags of facets and of cells a grid each, with whole numbers on its cells."""
        return all(
            word(each, "Center") == "cell" and self.values(each).read((slice(0, 1),)).dtype.kind in "iu"
            for each in attributes
        )

    def values(self, attribute: Element) -> Variable:
        stored = self.array(self.children(attribute, "DataItem")[0])
        return stored._replace(name=attribute.attrib["Name"], location=Location(str(self.path)))

    def part(self, topology: Element, geometry: Element, attributes: list[Element]) -> Piece | Lattice:
        kind, form = word(topology, "TopologyType", "Type"), word(geometry, "GeometryType", "Type") or "xyz"
        arrays = [each.astype(float) if each.dtype.kind != "f" else each for each in self.arrays(geometry)]
        places: Any = arrays[0].reshape(-1, len(form)) if form in ("xy", "xyz") else None
        if form in ("x_y", "x_y_z"):
            places = np.column_stack([each.ravel() for each in arrays])
        if not kind.endswith("mesh"):
            cells = _cells(kind, topology, self.arrays(topology), len(places))
            functions = [each for each in attributes if word(each, "ItemType") == "finiteelementfunction"]
            fields = self.fields([a for a in attributes if a not in functions], len(places), len(cells.types))
            fields += [field for each in functions for field in self.checkpoint(each, cells, len(places))]
            return Piece(places, cells, fields)
        sizes = [int(size) for size in word(topology, "Dimensions", "NumberOfElements").split()]
        shape = (1, 1, *sizes)[-3:]
        check_size("the topology", math.prod(shape), 2**23, self.path)
        fields = self.fields(attributes, math.prod(shape), math.prod(shape_on(shape, "cells")))
        if form.startswith("origin"):  # listed from z to x, like the dimensions
            origin, spacing = (np.append([0, 0], each.ravel()[-len(sizes) :])[:-4:-1] for each in arrays)
            return Lattice.image(np.zeros(3), shape, fields, origin, spacing)
        if form.startswith("vx"):
            places = arrays[::-1]
        places = [np.zeros(1), np.zeros(1), *places][-3:] if isinstance(places, list) else places
        return Lattice(shape, places, fields)

    def fields(self, attributes: list[Element], points: int, cells: int) -> list[Field]:
        places = {"node": ("points", points), "": ("points", points), "cell": ("cells", cells)}
        centres = ((each, word(each, "Center")) for each in attributes)
        return [_in_rows(self.values(each), *places[at]) for each, at in centres if at not in _OTHER_CENTRES]

    def checkpoint(self, function: Element, cells: Cells, points: int) -> list[Field]:
        """FEniCS lists the unknowns of each cell one component after another, with its vertices first."""
        name, family = function.attrib["Name"], word(function, "ElementFamily")
        degree, space = int(function.attrib["ElementDegree"]), _SIMPLICES.get(word(function, "ElementCell"))
        numbers, vector, *_ = self.arrays(function)
        unknowns = vector.ravel()[numbers.reshape(len(cells.types), -1)].astype(float)

        def field(name: str, values: NDArray[Any], on: str) -> Field:
            stored = Variable.of(name, values, location=Location(str(self.path)))
            return _in_rows(stored, on, len(values))

        if family in ("dg", "dq") and degree == 0:
            return [field(name, unknowns, "cells")]
        every = field(f"{name}.dofs", unknowns, "cells")
        if family != "cg" or not space:
            return [every]
        by_component = unknowns.reshape(len(unknowns), -1, math.comb(degree + space, space))
        values = np.zeros((points, by_component.shape[1]))
        values[cells.nodes.items.reshape(-1, space + 1)] = by_component[..., : space + 1].swapaxes(1, 2)
        return [field(name, values, "points"), *([every] if degree > 1 else [])]


def _patches(part: Piece | Lattice) -> Iterator[Patch]:
    piece = part.piece() if isinstance(part, Lattice) else part
    piece.cells.check(len(piece.points))
    points = np.pad(piece.points, ((0, 0), (0, 3 - piece.points.shape[1])))
    for field in piece.fields:
        for name, rows in by_tag(field.values).items():
            yield Patch(name, points, piece.cells.grouped(np.isin(np.arange(field.shape[0]), rows))[0])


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
        if not (count := word(topology, "NumberOfElements", "Dimensions")):
            raise Unreadable("its mixed topology has no NumberOfElements: add it")
        return _mixed_cells(stream, int(count))
    stem, bar, order = kind.partition("_")
    if (kind := (stem := _SHORT.get(stem, stem)) + bar + order) in _TOPOLOGIES:
        number = _TOPOLOGIES[kind][1]
        length = KINDS[number][1] or int(topology.get("NodesPerElement", 2 if number == POLY_LINE else 1))
    elif stem in _LAGRANGE and order.isdecimal():
        number, length = _LAGRANGE[stem], int(order)
    else:
        raise Unreadable(f"the topology '{kind[:40]}' is not read: save it as VTK XML")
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
