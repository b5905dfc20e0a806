"""The types of element, and how CalculiX integrates each. Their nodes are in VTK's order already."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from pinneapple_check.fields.structure import Formulation


class ElementType(NamedTuple):
    family: str
    size: int
    formulation: Formulation
    kind: Any = "solid"


_SOLIDS = {
    "4": ElementType("tetra", 4, Formulation((1,), 1)),
    "10": ElementType("tetra", 10, Formulation((2,), 2)),
    "6": ElementType("wedge", 6, Formulation((1, 2), 1)),
    "15": ElementType("wedge", 15, Formulation((2, 4), 2)),
    "8": ElementType("hexahedron", 8, Formulation((2, 2, 2), 2, temperature="mean")),
    "8I": ElementType("hexahedron", 8, Formulation((2, 2, 2), 2, "incompatible", "mean")),
    "8R": ElementType("hexahedron", 8, Formulation((2, 2, 2), 1, "hourglass", "mean")),
    "20": ElementType("hexahedron", 20, Formulation((4, 4, 4), 4, temperature="linear")),
    "20R": ElementType("hexahedron", 20, Formulation((2, 2, 2), 2)),
}
_FLAT = {
    "3": ElementType("triangle", 3, Formulation((1,), 1)),
    "6": ElementType("triangle", 6, Formulation((2,), 2)),
    "4": ElementType("quad", 4, Formulation((2, 2), 2, temperature="mean")),
    "4R": ElementType("quad", 4, Formulation((2, 2), 1, "hourglass", "mean")),
    "8": ElementType("quad", 8, Formulation((4, 4), 4, temperature="linear")),
    "8R": ElementType("quad", 8, Formulation((2, 2), 2)),
}
_KINDS = {"CPS": "plane-stress", "CPE": "plane-strain", "CAX": "axisymmetric", "S": "shell", "M3D": "shell"}
TYPES = {
    **{f"{prefix}{name}": each for prefix in ("C3D", "DC3D") for name, each in _SOLIDS.items()},
    **{
        f"{prefix}{n}": each._replace(kind=kind)
        for prefix, kind in _KINDS.items()
        for n, each in _FLAT.items()
    },
    **dict.fromkeys(
        ("B21", "B31", "B31R", "T2D2", "T3D2"), ElementType("line", 2, Formulation((2,), 1), "beam")
    ),
    **dict.fromkeys(("B32", "B32R", "T3D3"), ElementType("line", 3, Formulation((4,), 1), "beam")),
}
SIDES = {
    "hexahedron": (4, 5, 2, 1, 3, 0),
    "tetra": (0, 1, 2, 3),
    "wedge": (0, 1, 2, 3, 4),
    "quad": (0, 1, 2, 3),
    "triangle": (0, 1, 2),
    "line": (),
}
"""The reference cell's side for each of the deck's faces 1, 2, ..."""
OWN_TO_ABAQUS = re.compile(r"C3D8[IR]?|C3D6|C3D15|(?:CPE|CAX)4R?|CPS4R")
"""Abaqus integrates these in ways of its own."""
