"""Heat conduction on a finite-element mesh of a million nodes, and of a tenth of that."""

from collections.abc import Iterator
from pathlib import Path

import meshio
import numpy as np

from benchmarks.measure import Row, against, check, compare

CORNERS = [(*corner, layer) for layer in (0, 1) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))]
DECLARATION = """
[[result]]
path = "block.vtu"
physics = "heat"
parameters = { k = 2, q = 40 }
units = { T = "K" }
bc."x=min".T = "300 + 5*sinh(y)*cos(z)"
bc."z=min".T = { gradient = 0 }
"""


def write_block(folder: Path, kind: str, shape: tuple[int, ...], error: float = 0.0) -> Path:
    """An exact solution on a mesh whose inner nodes are moved at random, so that it is no grid."""
    if not (folder / "pinneapple.toml").exists():
        folder.mkdir(exist_ok=True)
        axes = [np.linspace(0, 1, count) for count in shape]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(shape))
        numbers = np.arange(len(points), dtype=np.int32).reshape(shape)
        cells = numbers[:-1, :-1, :-1].reshape(-1, 1) + [numbers[corner] for corner in CORNERS]
        inner = (points > 0) & (points < 1)
        points += inner * np.random.default_rng(0).uniform(-0.1, 0.1, points.shape) / shape
        x, y, z = points.T
        temperature = 300 + 10 * x * (1 - x) + 5 * np.sinh(y) * np.cos(z)
        temperature += error * np.sin(np.pi * points).prod(axis=1)
        if kind == "tetra":
            cells = cells[:, [[0, a, b, 6] for a, b in ((1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1))]]
        mesh = meshio.Mesh(
            points, [(kind, cells.reshape(-1, 4 if kind == "tetra" else 8))], {"T": temperature}
        )
        mesh.write(folder / "block.vtu", compression=None)
        (folder / "pinneapple.toml").write_text(DECLARATION)
    return folder


def rows(work: Path) -> Iterator[Row]:
    for kind, plural in (("hexahedron", "hexahedra"), ("tetra", "tetrahedra")):
        shapes = ((46, 46, 47), (100, 100, 100))
        folders = [write_block(work / f"{kind}-{shape[0]}", kind, shape) for shape in shapes]
        small, large = compare(*(check(each, "--ignore", "PC305") for each in folders), repeats=1)
        growth = large.seconds / small.seconds
        yield Row(
            f"100,000 nodes, {plural}, every heat check but PC305",
            f"{small.seconds:.1f} s, {small.mebibytes:.0f} MiB",
        )
        measured = f"{large.seconds:.1f} s, {large.mebibytes:.0f} MiB: {growth:.1f} x the time"
        yield Row(f"1,000,000 nodes, {plural}", measured, "11 x", growth <= 11)
        wrong = write_block(work / f"{kind}-wrong", kind, shapes[1], error=1.0)
        for name, folder in (("right", folders[1]), ("wrong", wrong)):
            commands = check(folder), check(folder, "--ignore", "PC305")
            whole, without = compare(*commands, repeats=1, statuses=(0, 1))
            yield against(f"the same with PC305, {name}", whole, without, "the check without PC305", 2, 2048)
