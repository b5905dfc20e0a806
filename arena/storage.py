"""The many ways in which one solution reaches the checker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.cases import Array, Traits
from arena.files import Fields, Writer, write_mesh, write_series, write_table
from arena.meshes import in_pieces
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.fem.shapes import FAMILIES

STORAGE = {
    "precision": ("float64", "float64", "float32", "float32", "6 digits", "5 digits"),
    "length": ("m", "mm"),
    "origin": (0, 0, 3, 100),
}
LAYOUTS = ("whole", "whole", "shuffled", "pieces", "vertices", "cloud")


class Box(NamedTuple):
    """Where the unit box lies in space. The problem's axis `i` is the file's axis `names[i]`."""

    names: tuple[str, ...]
    sides: Array
    origin: Array
    length_unit: str

    @classmethod
    def drawn(cls, dimension: int, traits: Traits, random: np.random.Generator) -> Box:
        sides = 10 ** random.uniform(-2, 1) * random.uniform(0.7, 1.4, dimension)
        sides[0] *= traits.get("aspect", 1)
        origin = traits["origin"] * sides * random.uniform(-1, 1, dimension)
        names = tuple("xyz"[axis] for axis in random.permutation(dimension))
        return cls(names, sides, origin, traits["length"])

    @property
    def per_metre(self) -> float:
        return 1000.0 if self.length_unit == "mm" else 1.0

    @property
    def units(self) -> dict[str, str]:
        return dict.fromkeys(self.names, self.length_unit)

    def face(self, axis: int, end: str) -> str:
        return f"{self.names[axis]}={end}"

    def in_file_order(self, columns: Any) -> Array:
        return np.asarray(columns)[..., np.argsort(self.names)]

    def stored(self, local: Array) -> Array:
        return self.in_file_order((local + self.origin) * self.per_metre)

    def axes(self, lines: Sequence[Array]) -> dict[str, Array]:
        along = zip(self.names, lines, self.origin, strict=True)
        return {name: (values + origin) * self.per_metre for name, values, origin in along}

    def unit_coordinate(self, axis: int, stored: bool = False) -> str:
        """Text that runs from 0 to 1 along an axis, of the coordinate in SI or as stored."""
        factor = self.per_metre if stored else 1.0
        return f"(({self.names[axis]} - {self.origin[axis] * factor:.17g})/{self.sides[axis] * factor:.17g})"


class Wave(NamedTuple):
    """A smooth positive function, as numbers for a solver and as text for a declaration."""

    box: Box
    mean: float
    depth: float
    numbers: Array
    phase: float

    @classmethod
    def drawn(cls, box: Box, mean: float, depth: float, random: np.random.Generator) -> Wave:
        return cls(box, mean, depth, random.uniform(-4, 4, len(box.names)), random.uniform(0, 6))

    def __call__(self, local: Array) -> Array:
        """`local` has the axis first."""
        angle = np.tensordot(self.numbers / self.box.sides, local, 1) + self.phase
        return np.asarray(self.mean * (1 + self.depth * np.sin(angle)))

    @property
    def declared(self) -> float | str:
        if not (self.depth and self.mean):
            return float(self.mean)
        parts = (
            f"{number:.17g}*{self.box.unit_coordinate(axis)}" for axis, number in enumerate(self.numbers)
        )
        return f"{self.mean:.17g}*(1 + {self.depth}*sin({' + '.join(parts)} + {self.phase:.17g}))"


def mesh_files(
    mesh: Mesh,
    box: Box,
    traits: Traits,
    frames: Sequence[Fields],
    per_cell: Mapping[str, Array] = {},
    times: Sequence[float] = (),
) -> Writer:
    """In the case's layout and precision. A cloud in text is a table, and in binary VTK's vertices."""
    precision, layout = traits["precision"], traits["layout"]
    geometry, index = _laid_out(mesh, layout)
    geometry = Mesh(tuple(sorted(box.names)), box.stored(geometry.points), geometry.blocks)
    frames = [{name: values[index] for name, values in frame.items()} for frame in frames]
    if layout == "cloud":
        materials = {name: _at_nodes(mesh, values) for name, values in per_cell.items()}
        frames, per_cell = [{**frame, **materials} for frame in frames], {}
        geometry = Mesh(geometry.axes, geometry.points, [CellBlock("vertex", index[:, None])])

    def write(folder: Path) -> Path:
        if layout == "cloud" and "digits" in precision:
            places = dict(zip(geometry.axes, geometry.points.T, strict=True))
            clock = {"t": np.repeat(times, len(index))} if times else {}
            rows = [{**places, **frame} for frame in frames]
            columns = {name: np.concatenate([each[name] for each in rows]) for name in rows[0]}
            return write_table(folder, clock | columns, precision)
        files = [
            write_mesh(folder / f"frame{number}", geometry, frame, per_cell, precision)
            for number, frame in enumerate(frames)
        ]
        return write_series(folder, files, times) if times else files[0]

    return write


def _laid_out(mesh: Mesh, layout: str) -> tuple[Mesh, Array]:
    ((kind, nodes),) = mesh.blocks
    index = np.arange(len(mesh.points))
    if layout == "pieces":
        return in_pieces(mesh, 3)
    if layout == "vertices":
        kind = kind.rstrip("0123456789")
        nodes = nodes[:, : min(FAMILIES[kind].elements)]
        index = np.unique(nodes)
    if layout == "shuffled":
        index = np.random.default_rng(0).permutation(index)
    renumbered = np.zeros(len(mesh.points), dtype=np.int32)
    renumbered[index] = np.arange(len(index))
    return Mesh(mesh.axes, mesh.points[index], [CellBlock(kind, renumbered[nodes])]), index


def _at_nodes(mesh: Mesh, per_cell: Array) -> Array:
    values = np.zeros(len(mesh.points))
    values[mesh.blocks[0].nodes] = per_cell[:, None]
    return values
