"""The named boundaries of a `.su2` mesh, and the conditions that the options give them."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.su2.options import Options

NO_SLIP = ("MARKER_HEATFLUX", "MARKER_ISOTHERMAL")
_WIDTHS = {"MARKER_EULER": 1, "MARKER_FAR": 1, "MARKER_SYM": 1, "MARKER_INLET": 6, "MARKER_OUTLET": 2}
_WIDTHS |= dict.fromkeys(NO_SLIP, 2)
"""How many words each marker takes, its name first."""
_NO_CONDITION = re.compile(r"MARKER_(?:MONITORING|PLOTTING|DESIGNING|ANALYZE|MOVING|WALL_FUNCTIONS)")
_MARKER = re.compile(rb"MARKER_TAG *= *(\S+)\s+MARKER_ELEMS *= *\d+([\d\s]*)")
_POINTS = re.compile(rb"NPOIN *= *(\d{1,15})")
_NODES = {3: 2, 5: 3, 9: 4}
"""Of a line, a triangle and a quadrilateral, by VTK's number."""


class Markers(NamedTuple):
    point_count: int
    elements: dict[str, bytes]

    def points(self, name: str) -> NDArray[Any] | None:
        """Each line is the kind of an element, its nodes, and perhaps its own number."""
        rows = [line.split() for line in self.elements.get(name, b"").splitlines()]
        with suppress(KeyError, OverflowError, ValueError):
            nodes = np.unique(
                np.array([x for row in rows if row for x in row[1 : 1 + _NODES[int(row[0])]]], int)
            )
            return nodes if len(nodes) and nodes[-1] < self.point_count else None
        return None


def read_markers(path: Path) -> Markers | None:
    """Only of a mesh of one zone, in SU2's own format."""
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if re.search(rb"NZONE *= *(?:[2-9]|\d\d)", data[:4096]) or b"NDIME" not in data[:4096]:
            return None
        points, start = _POINTS.match(data, max(data.find(b"NPOIN", 0), 0)), data.rfind(b"NMARK", 0)
        if points and start >= 0:
            found = _MARKER.findall(data, start)
            return Markers(int(points[1]), {name.decode(errors="replace"): rows for name, rows in found})
    return None


def named_by(options: Options, key: str) -> list[str]:
    return options.words(key)[:: _WIDTHS[key]]


def marker_flaws(options: Options, markers: Markers) -> Iterator[Flaw]:
    keys = [key for key in options.entries if key.startswith("MARKER_") and not _NO_CONDITION.fullmatch(key)]
    given = {word for key in keys for word in options.words(key)}
    strays = {name: key for key in _WIDTHS for name in named_by(options, key) if name not in markers.elements}
    bare = [name for name in markers.elements if name not in given and name != "SEND_RECEIVE"]
    for name in bare:
        cure = f"it has no {', '.join(strays)}, so correct that" if strays else "name it in a MARKER_ option"
        place = options.locate(*strays.values(), *keys)
        yield Flaw(name, f"the mesh's marker {name} has no boundary condition: {cure}", place)
    for name, key in () if bare else strays.items():
        yield Flaw(name, f"{key} names {name}, which the mesh lacks: remove it", options.locate(key), False)
