"""Tecplot's text format. VTK's reader keeps neither times nor digits, and the core install lacks it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.files import decode
from pinneapple_check.readers.cells import NO_ROWS, Cells, Ragged
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import MAX_TEXT_BYTES, check_size, reading
from pinneapple_check.readers.names import coordinate_names, split_heading, with_coordinates
from pinneapple_check.readers.numerals import parse_numbers, significant_digits
from pinneapple_check.readers.pieces import Lattice, Piece, frame_of_named, shape_on
from pinneapple_check.readers.series import series
from pinneapple_check.readers.variables import Variable
from pinneapple_check.records import Location

_ELEMENTS = {
    "LINESEG": (3, 2), "TRIANGLE": (5, 3), "QUADRILATERAL": (9, 4), "TETRAHEDRON": (10, 4), "BRICK": (12, 8),
}  # fmt: skip
"""VTK's number of each, and its nodes."""
_ASIDES = re.compile(
    r"(?im)^[ \t]*(?:#|(?:DATASET|VAR)?AUXDATA\b|TEXT\b|TITLE\b|FILETYPE\b|CUSTOMLABELS\b).*"
)
_ZONE = re.compile(r"(?im)^[ \t]*ZONE\b")
_KEY = re.compile(r'[\s,]*([A-Za-z]+)\s*=\s*("(?:[^"\\]|\\.)*"|\'[^\']*\'|\([^)]*\)|\[[^\]]*\]|[^\s,]+)')
_NUMBERS = re.compile(r"(?im)^[ \t]*[-+]?(?:\.?\d|nan\b|inf)")


class Zone(NamedTuple):
    keys: Mapping[str, str]
    shape: tuple[int, ...]
    """Of an ordered zone, along K, J and I."""
    columns: Sequence[Variable]
    centred: Sequence[bool]
    cells: Cells | None


def read_tecplot(path: Path, layout: Layout) -> Result:
    zones = read_zones(path)
    stamps = [float(each.keys["SOLUTIONTIME"]) if "SOLUTIONTIME" in each.keys else None for each in zones]
    columns = with_coordinates(zones[0].columns, layout.coordinates)
    names = [each.name for each in columns]
    space = {x: names.index(name) for x, name in coordinate_names(names).items() if x != "t"}
    listed = all(each.cells is None and each.shape[:2] == (1, 1) and not any(each.centred) for each in zones)
    if not space or (listed and (len(zones) == 1 or "t" in coordinate_names(names))):
        from pinneapple_check.readers.points import from_columns

        return from_columns(with_coordinates(joined(zones), layout.coordinates), layout)
    if len(zones) > 1 and not any(stamps) and all(_same_places(zones[0], each, space) for each in zones):
        # Zones that lie on one another are steps or runs: each is judged.
        stamps, times = list(map(float, range(len(zones)))), [None] * len(zones)
        selected: Sequence[int] = range(len(zones))
        steps: Sequence[float | None] = stamps
    else:
        times = steps = sorted({each for each in stamps if each is not None}) or [None]  # type: ignore[assignment]
        selected = layout.select(times)

    def frame(index: int) -> Frame:
        now = [each for each, stamp in zip(zones, stamps, strict=True) if stamp in (None, steps[index])]
        with reading(path):
            return frame_of_named([(each.keys.get("T", ""), _part(each, space), False) for each in now])

    units = {axis: unit for axis, at in space.items() if (unit := columns[at].unit)}
    return Result(series(times, frame), times, selected, units)


def joined(zones: Sequence[Zone]) -> list[Variable]:
    """The columns of all zones, one below another."""
    if any(any(each.centred) for each in zones):
        raise Unreadable("it has values in cells, and so is no table: check it as a [[result]] with X and Y")
    return [
        parts[0]._replace(shape=values.shape, read=values.__getitem__)
        for parts in zip(*(each.columns for each in zones), strict=True)
        for values in [np.concatenate([part.values for part in parts])]
    ]


def _same_places(one: Zone, other: Zone, space: Mapping[str, int]) -> bool:
    return all(np.array_equal(one.columns[at].values, other.columns[at].values) for at in space.values())


def _part(zone: Zone, space: Mapping[str, int]) -> Piece | Lattice:
    if any(zone.centred[at] for at in space.values()):
        raise Unreadable("its coordinates lie in cells: write them at the nodes")
    points = np.zeros((zone.columns[min(space.values())].shape[0], 3))
    for axis, at in space.items():
        points[:, "xyz".index(axis)] = zone.columns[at].values
    fields: list[Field] = [
        each.field(each.shape, lambda read, rows: read((rows,)), on="cells" if centred else "points")
        for at, (each, centred) in enumerate(zip(zone.columns, zone.centred, strict=True))
        if at not in space.values()
    ]
    if zone.cells:
        return Piece(points, zone.cells, fields)
    if zone.shape[:2] == (1, 1) and len(space) > 1 and not any(zone.centred):
        return Piece(points, Cells(NO_ROWS.items, NO_ROWS), fields)
    box = points.reshape(*zone.shape, 3)
    lines = [box[:, 0, 0, 2], box[0, :, 0, 1], box[0, 0, :, 0]]
    is_straight = np.array_equal(Lattice(zone.shape, lines, ()).piece().points, points)
    return Lattice(zone.shape, lines if is_straight else points, fields)


def read_zones(path: Path) -> list[Zone]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"a text file may have {MAX_TEXT_BYTES >> 30} GiB at most: export it as .vtu")
    text = decode(path.read_bytes()).replace("\r", "\n").lstrip("\N{ZERO WIDTH NO-BREAK SPACE}")
    text = re.sub(r'(?i)\A\s*TITLE\s*=\s*"[^"\n]*"', "", text)
    head, *bodies = _ZONE.split(_ASIDES.sub("", text))
    start = found.start() if (found := _NUMBERS.search(head)) else len(head)
    if not (declared := re.search(r"(?is)VARIABLES\s*=?(.*)", head[:start])):
        raise Unreadable("it names no VARIABLES: list them above the first zone")
    names = ["".join(each) for each in re.findall(r'"([^"]*)"|\'([^\']*)\'|([^\s,\\]+)', declared[1])]
    zones: list[Zone] = []
    for body in [head[start:]] * bool(found) + bodies:
        zones.append(_zone(body, names, zones, path))
    if not zones:
        raise Unreadable("it has no zone: run the solver to its first output")
    return zones


def _zone(text: str, names: Sequence[str], earlier: Sequence[Zone], path: Path) -> Zone:
    keys, at = {}, 0
    while found := _KEY.match(text, at):
        keys[found[1].upper()], at = found[2].strip("\"'"), found.end()
    text = text[at:].replace(",", " ")
    if "*" in text:  # 3*0.5 stands for three values
        repeats = sum(int(count) for count in re.findall(r"(?<!\S)(\d+)\*", text))
        check_size("a repeated value", 32 * repeats, len(text), path)
        text = re.sub(r"(?<!\S)(\d+)\*(\S+)", lambda each: f"{each[2]} " * int(each[1]), text)
    title = f"zone {len(earlier) + 1}"
    numbers, digits = parse_numbers(text, np.dtype(float), title), significant_digits(text)
    packing = keys.get("DATAPACKING", keys.get("F", "")).upper()
    element = keys.get("ZONETYPE", keys.get("ET", "QUADRILATERAL" * packing.startswith("FE"))).upper()
    if (element := element.removeprefix("FE").replace("ORDERED", "")) and element not in _ELEMENTS:
        raise Unreadable(f"a zone of the type {element[:20]} is not read: export it as .vtu or CGNS")
    shared = {
        at: earlier[int(zone) - 1 if zone else -1].columns[at]
        for listed, zone in re.findall(r"\[([^\]]*)\]\s*(?:=\s*(\d+))?", keys.get("VARSHARELIST", ""))
        for at in _listed(listed, len(names))
    } | {at: earlier[-1].columns[at] for at in _listed(keys.get("D", ""), len(names))}
    passive = set(_listed(keys.get("PASSIVEVARLIST", ""), len(names)))
    places = keys.get("VARLOCATION", "").upper()
    in_cells = {
        at for each in re.findall(r"\[([^\]]*)\]\s*=\s*CELL", places) for at in _listed(each, len(names))
    }
    if "[" not in places:
        in_cells = {at for at, word in enumerate(re.findall("[A-Z]+", places)) if word.startswith("CELL")}
    own = [at for at in range(len(names)) if at not in shared and at not in passive]
    shape = (
        int(keys.get("K", 1)),
        int(keys.get("J", 1)),
        int(keys.get("I", -(-len(numbers) // len(own or [0])))),
    )
    points, count = math.prod(shape), math.prod(shape_on(shape, "cells"))
    if element:
        points = int(keys.get("NODES") or keys.get("N") or keys["I"])
        count = int(keys.get("ELEMENTS") or keys.get("E") or keys["J"])
    sizes = [count if at in in_cells else points for at in range(len(names))]
    stored = sum(sizes[at] for at in own)
    borrowed = keys.get("CONNECTIVITYSHAREZONE", "0" if "FECONNECT" in keys.get("D", "").upper() else "")
    needed = stored + (count * _ELEMENTS[element][1] if element and not borrowed else 0)
    if len(numbers) != needed or min(points, count, *shape) < 1:
        raise Unreadable(f"{title} holds {len(numbers):,} numbers, where {needed:,} belong: write it again")
    check_size(title, 8 * points * len(names), path.stat().st_size, path)
    # Tecplot's own default is BLOCK. Files that say nothing are older, and list a point on each line.
    if (
        "BLOCK" in packing
        or in_cells
        or (not packing and len(text.lstrip().partition("\n")[0].split()) != len(own))
    ):
        arrays = np.split(numbers[:stored], np.cumsum([sizes[at] for at in own])[:-1])
    else:
        arrays = list(numbers[:stored].reshape(points, len(own)).T)
    given = dict(zip(own, arrays, strict=False)) | {at: np.zeros(sizes[at]) for at in passive}
    columns = [
        shared.get(at) or Variable.of(name, given[at], unit=unit, digits=digits, location=Location(str(path)))
        for at, (name, unit) in enumerate(map(split_heading, names))
    ]
    cells = earlier[int(borrowed) - 1].cells if borrowed else None
    if element and not borrowed:
        cells = _cells(element, numbers[stored:].astype(np.int64).reshape(count, -1) - 1)
    return Zone(keys, shape, columns, [at in in_cells for at in range(len(names))], cells)


def _listed(text: str, count: int) -> Iterator[int]:
    """`1-3,5`, from zero."""
    for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", text):
        yield from range(max(int(first) - 1, 0), min(int(last or first), count))


def _cells(element: str, nodes: NDArray[Any]) -> Cells:
    """A zone has one kind of element, so a triangle among quadrilaterals repeats its last node."""
    types, lengths = (np.full(len(nodes), each) for each in _ELEMENTS[element])
    if element == "QUADRILATERAL":
        is_triangle = (nodes[:, 3] == nodes[:, 2]) | (nodes[:, 3] == nodes[:, 0])
        types[is_triangle], lengths[is_triangle] = _ELEMENTS["TRIANGLE"]
    return Cells(types, Ragged.cut(nodes.ravel(), np.arange(len(nodes)) * nodes.shape[1], lengths))
