"""The .frd file: a mesh and blocks of nodal values, each in fixed-width text or in binary."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import CellBlock
from pinneapple_check.fields.structure import Array
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.numerals import parse_numbers

_CELLS = {
    1: ("hexahedron", range(8)),
    2: ("wedge", range(6)),
    3: ("tetra", range(4)),
    4: ("hexahedron20", [*range(12), *range(16, 20), *range(12, 16)]),
    5: ("wedge15", [*range(9), *range(12, 15), *range(9, 12)]),
    6: ("tetra10", range(10)),
    7: ("triangle", range(3)),
    8: ("triangle6", range(6)),
    9: ("quad", range(4)),
    10: ("quad8", range(8)),
    11: ("line", range(2)),
    12: ("line3", range(3)),
}
"""By the file's code: the kind, and where it keeps each of VTK's nodes."""
_WIDE_EXPONENT = re.compile(rb"E[-+]\d{3}(?:[-\r\n ]|\d\.)")
_JOINED = re.compile(rb"(?<=[^Ee ])-(?=\d\.|[IN])|(?<=E[-+]\d{3})(?=\d\.)")
DIGITS = 6


class Values(NamedTuple):
    """A block that has been found, and not yet read."""

    name: str
    components: int
    length: int
    form: int
    """0 and 1 are text with numbers of 5 and 10 places; 2 and 3 are floats of 4 and 8 bytes."""
    span: slice


class Increment(NamedTuple):
    step: int
    time: float
    """Or a mode's frequency, or its buckling factor."""
    is_mode: bool
    blocks: dict[str, Values]


class Frd:
    def __init__(self, path: Path) -> None:
        self.path, self._at = path, 0
        self.increments: list[Increment] = []
        self.is_closed = False
        self.version: tuple[int, int] | None = None
        self._nodes = Values("coordinates", 3, 0, 1, slice(0, 0))
        self._cells: list[tuple[str, Array, Array]] = []
        with reading(path):
            if not path.stat().st_size:
                return
            with path.open("rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if self._line()[:6].split() != [b"1C"]:
                raise Unreadable("it does not start as a result of CalculiX does: write it again")
            self._index()

    def _line(self) -> bytes:
        end = self._data.find(b"\n", self._at) + 1 or len(self._data)
        line, self._at = self._data[self._at : min(end, self._at + 200)], end
        return line

    def _index(self) -> None:
        """A block that is cut short ends the file: the run was killed, or is still going."""
        step, counter = 1, b""
        while line := self._line():
            key = line[:6].strip()
            if key == b"9999":
                self.is_closed = True
            elif not line.endswith(b"\n"):
                return
            elif line.startswith(b"    1PSTEP"):
                step = int(line[48:60])
            elif version := re.match(rb" +1UVERSION +Version +(\d+)\.(\d+)", line):
                self.version = int(version[1]), int(version[2])
            elif key == b"2C":
                self._nodes = self._block("coordinates", 3, _whole(line[6:36]), _whole(line[36:])) or _cut()
            elif key == b"3C":
                self._cells = list(self._elements(_whole(line[6:36]), _whole(line[36:])))
            elif key == b"100C":
                if not (found := self._result(_whole(line[24:36]), _whole(line[73:]))):
                    return
                if counter != (counter := line[6:24] + b"%d" % step):
                    self.increments.append(
                        Increment(step, float(line[12:24]), _whole(line[56:58]) in (2, 4), {})
                    )
                self.increments[-1].blocks[found.name] = found

    def _result(self, count: int, form: int) -> Values | None:
        title = self._line()
        listed = int(title[13:18]) if title.endswith(b"\n") else 0
        lines = [self._line() for _ in range(min(listed, 1000))]
        if not lines or not lines[-1].endswith(b"\n"):
            return None
        stored = sum(line[33:38].strip() != b"1" for line in lines)  # a viewer works out the others
        return self._block(title[5:13].decode("latin-1").strip(), stored, count, form)

    def _block(self, name: str, components: int, count: int, form: int) -> Values | None:
        start = self._at
        if form not in range(4) or count < 0:
            raise ValueError(f"the header of {name}")
        if form > 1:
            end = self._at = start + count * (4 + components * 4 * (form - 1))
        elif end := self._data.find(b"\n -3", start - 1) + 1:
            self._at, count = end, (count or self._data[start:end].count(b"\n")) * (end > start)
        return (
            Values(name, components, count, form, slice(start, end)) if 0 < end <= len(self._data) else None
        )

    def _elements(self, count: int, form: int) -> Iterator[tuple[str, Array, Array]]:
        """Runs of one kind. Each element is its number, its kind, its group, its material and its nodes."""
        if form > 1:
            most = min(24 * count, (len(self._data) - self._at) // 4)
            flat = np.frombuffer(self._data[self._at : self._at + 4 * most], "<i4")
        else:
            text = self._data[(self._block("elements", 0, count, form) or _cut()).span]
            if re.search(rb"[A-Za-z]", text[:80]):  # the writer for fluids names the material
                text = re.sub(rb"(?m)^( -1.{20}).*$", rb"\1 0", text)
            if not form:  # numbers of five places may touch
                text = b" ".join(
                    re.findall(rb"(?<!^ )(?<!\n )[ \d]{4}\d", re.sub(rb"(?m)^ -[12]", b"|", text))
                )
            flat = parse_numbers(text.decode("latin-1"), np.dtype(np.int64), "elements")
            flat, count = flat[flat >= 0], len(flat)
        runs: dict[int, list[Array]] = {}
        at = 0
        while count > 0 and (form > 1 or at < len(flat)):
            width = 4 + len(_CELLS[code := int(flat[at + 1])][1])
            most = min(count, 4096, (len(flat) - at) // width) or _cut()
            rows = flat[at : at + most * width].reshape(most, width)
            runs.setdefault(code, []).append(rows := rows[: np.argmax(np.append(rows[:, 1] != code, True))])
            at, count = at + rows.size, count - len(rows)
        self._at += 4 * at * (form > 1)
        for code, parts in runs.items():
            table = np.vstack(parts)
            yield _CELLS[code][0], table[:, 0], table[:, 4:][:, list(_CELLS[code][1])]

    def read(self, block: Values) -> tuple[Array, Array]:
        """The numbers of its nodes, and their values."""
        with reading(self.path):
            if not (text := self._data[block.span] if block.length else b""):
                return np.zeros(0, int), np.zeros((0, block.components))
            if block.form > 1:
                kind = np.dtype([("node", "<i4"), ("values", f"<f{4 * block.form - 4}", (block.components,))])
                table = np.frombuffer(text, kind)
                return table["node"].astype(np.int64), table["values"].copy()
            if block.components > 6:  # further values run on in lines of their own
                text = re.sub(rb"\r?\n -2 {%d}" % (5 + 5 * block.form), b"", text)
            return _fixed_width(text, 8 + 5 * block.form, block.components, block.name)

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """Their numbers, ascending, and their places."""
        numbers, points = self.read(self._nodes)
        if not np.isfinite(points).all():
            raise Unreadable(
                f"{self.path.name} has coordinates that are not finite: write it again", self.path
            )
        numbers, first = np.unique(numbers, return_index=True)
        return numbers, points[first].astype(float)

    def places(self, numbers: Array) -> Array:
        """Among `nodes`, and -1 where there is none."""
        known = np.append(self.nodes[0], -1)
        found = np.searchsorted(known[:-1], numbers)
        return np.where(known[found] == numbers, found, -1)

    @cached_property
    def blocks(self) -> list[tuple[Array, CellBlock]]:
        """The numbers of some elements, and their nodes. The open ends of a network have none."""
        found = []
        for kind, numbers, nodes in self._cells:
            whole = ((places := self.places(nodes)) >= 0).all(axis=1)
            found += [(numbers[whole], CellBlock(kind, places[whole]))] * bool(whole.any())
        return found


def _whole(text: bytes) -> int:
    """The writer for fluids leaves its counts blank."""
    return int(text.strip() or 0)


def _cut() -> NoReturn:
    raise EOFError("it ends within the mesh")


def _fixed_width(text: bytes, lead: int, components: int, name: str) -> tuple[Array, Array]:
    """Numbers touch, so a blank goes between the columns. Some builds for Windows write longer exponents."""
    width = text.find(b"\n") + 1
    if (
        len(text) % width
        or not 0 < width - lead - 12 * components <= 2
        or _WIDE_EXPONENT.search(text, 0, width)
    ):
        lines = (line[3:lead] + b" " + line[lead:] for line in text.splitlines())
        spaced = _JOINED.sub(lambda sign: b" " + sign[0], b" ".join(lines))
    else:
        rows = np.frombuffer(text, np.uint8).reshape(-1, width)[:, 3:]
        spaced = np.insert(rows, lead - 3 + 12 * np.arange(components), ord(" "), axis=1).tobytes()
    table = parse_numbers(spaced.decode("latin-1"), np.dtype(float), name).reshape(-1, 1 + components)
    return table[:, 0].astype(np.int64), table[:, 1:]
