"""Decks for CalculiX, of a bar along x, and a way to solve them."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pinneapple_check.numerics.fem.shapes import shape_of

STEEL = (
    "*MATERIAL,NAME=STEEL\n*ELASTIC\n210000,0.3\n*DENSITY\n7.85e-9\n"
    "*EXPANSION,ZERO=293\n1.2e-5\n*CONDUCTIVITY\n50\n"
)
SOLID = "*SOLID SECTION,ELSET=EALL,MATERIAL=STEEL\n"
STORED = "*NODE FILE\nU,RF\n*EL FILE\nS\n"
STORED_HEAT = "*NODE FILE\nNT,RFL\n*EL FILE\nHFL\n"


def bar(
    element: str,
    cells: Sequence[int],
    size: Sequence[float],
    start: float = 0.0,
    first: int = 1,
    tag: str = "",
) -> str:
    """Bricks or quadrilaterals, with the nodes FIX and TIP, and the elements TOP, ROOT and END."""
    count = int(re.findall(r"\d+", element)[-1])
    shape = shape_of("hexahedron" if len(cells) == 3 else "quad", count)
    corners = np.indices(cells).reshape(len(cells), -1).T
    steps = (2 * (corners[:, None] + shape.nodes)).astype(int).reshape(-1, len(cells))
    lattice, nodes = np.unique(steps, axis=0, return_inverse=True)
    points = np.zeros((len(lattice), 3))
    points[:, : len(cells)] = lattice * np.divide(size, cells) / 2
    lines = [f"*NODE,NSET=NALL{tag}"]
    lines += [f"{first + i},{x + start:.10g},{y:.10g},{z:.10g}" for i, (x, y, z) in enumerate(points)]
    lines.append(f"*ELEMENT,TYPE={element},ELSET=EALL")
    for number, own in enumerate(nodes.reshape(-1, count) + first, first):
        words = [str(each) for each in (number, *own)]
        lines.append(",\n".join(",".join(words[at : at + 16]) for at in range(0, len(words), 16)))
    sets = {
        "NSET": {"FIX": lattice[:, 0] == 0, "TIP": lattice[:, 0] == 2 * cells[0]},
        "ELSET": {
            "TOP": corners[:, -1] == cells[-1] - 1,
            "ROOT": corners[:, 0] == 0,
            "END": corners[:, 0] == cells[0] - 1,
        },
    }
    for card, members in sets.items():
        for name, chosen in members.items():
            lines += [f"*{card},{card}={name}{tag}", *(f"{each}," for each in np.flatnonzero(chosen) + first)]
    return "\n".join([*lines, ""])


def cantilever(
    mesh: str,
    loads: str = "*DLOAD\nTOP,P2,0.1\n",
    model: str = STEEL + SOLID,
    step: str = "*STEP",
    stored: str = STORED,
) -> str:
    return f"{mesh}{model}*BOUNDARY\nFIX,1,3\n{step}\n*STATIC\n{loads}{stored}*END STEP\n"


def solve(deck: Path, timeout: float | None = None) -> bool:
    """Whether it ran to its end. CalculiX also leaves with status 0 after some errors."""
    try:
        done = subprocess.run(
            ["ccx", deck.stem],
            cwd=deck.parent,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0 and b"Job finished" in done.stdout
