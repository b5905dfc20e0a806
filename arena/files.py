"""A solution as the files that a solver would write. The checker gets only their path."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import meshio
import numpy as np

from arena.cases import Array
from pinneapple_check import check_result
from pinneapple_check.fields.geometry import Mesh
from pinneapple_check.records import Report

Fields = Mapping[str, Array]
Writer = Callable[[Path], Path]
"""Fills a folder, and gives the file to check."""


def checker(write: Writer, check: Callable[..., Report] = check_result, **keys: Any) -> Callable[[], Report]:
    def checked() -> Report:
        with TemporaryDirectory() as folder:
            return check(str(write(Path(folder))), **keys)

    return checked


def write_mesh(path: Path, mesh: Mesh, on_points: Fields, on_cells: Fields, precision: str) -> Path:
    """VTK XML by meshio or, as meshio's text always has twelve digits, legacy VTK."""
    points, on_points = _in_space(mesh.points), {name: _in_space(each) for name, each in on_points.items()}
    kind, nodes = mesh.blocks[0].kind, np.vstack([block.nodes for block in mesh.blocks])
    if precision.startswith("float"):
        meshio.write_points_cells(
            path := path.with_suffix(".vtu"),
            points.astype(precision),
            [(kind, nodes)],
            {name: each.astype(precision) for name, each in on_points.items()},
            {name: [each.astype(precision)] for name, each in on_cells.items()},
        )
        return path
    with (path := path.with_suffix(".vtk")).open("w") as file:

        def section(head: str, rows: Array, form: str = _format(precision)) -> None:
            np.savetxt(file, rows, form, header=head, comments="")

        file.write("# vtk DataFile Version 2.0\nsolution\nASCII\nDATASET UNSTRUCTURED_GRID\n")
        section(f"POINTS {len(points)} double", points)
        section(f"CELLS {len(nodes)} {nodes.size + len(nodes)}", np.insert(nodes, 0, nodes.shape[1], 1), "%d")
        section(f"CELL_TYPES {len(nodes)}", np.full(len(nodes), _VTK_TYPES[kind]), "%d")
        for place, fields, rows in (("POINT", on_points, points), ("CELL", on_cells, nodes)):
            file.write(f"{place}_DATA {len(rows)}\n" * bool(fields))
            for name, each in fields.items():
                head = "VECTORS {} double" if each.ndim > 1 else "SCALARS {} double\nLOOKUP_TABLE default"
                section(head.format(name), each)
    return path


def write_series(folder: Path, files: Sequence[Path], times: Sequence[float]) -> Path:
    listed = (
        f'<DataSet timestep="{t:.12g}" file="{file.name}"/>' for t, file in zip(times, files, strict=True)
    )
    (path := folder / "run.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{"".join(listed)}</Collection></VTKFile>'
    )
    return path


def write_table(folder: Path, fields: Fields, precision: str) -> Path:
    """A row for each point, with ParaView's names for components."""
    columns: dict[str, Array] = {}
    for name, values in fields.items():
        columns |= (
            {f"{name}:{i}": each for i, each in enumerate(values.T)} if values.ndim > 1 else {name: values}
        )
    rows = np.column_stack(list(columns.values()))
    np.savetxt(
        path := folder / "points.csv", rows, _format(precision), ",", header=",".join(columns), comments=""
    )
    return path


def write_grid(folder: Path, axes: Fields, fields: Fields, precision: str) -> Path:
    """NumPy's archive, or a table of the lattice. The fields have the axes in their order."""
    if precision.startswith("float"):
        arrays: dict[str, Any] = {name: each.astype(precision) for name, each in {**axes, **fields}.items()}
        np.savez(path := folder / "grid.npz", **arrays)
        return path
    lattice = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    return write_table(
        folder, {name: each.ravel() for name, each in {**lattice, **fields}.items()}, precision
    )


_VTK_TYPES = {
    "vertex": 1,
    "line": 3,
    "triangle": 5,
    "quad": 9,
    "tetra": 10,
    "hexahedron": 12,
    "line3": 21,
    "triangle6": 22,
    "quad8": 23,
    "tetra10": 24,
    "hexahedron20": 25,
    "quad9": 28,
    "hexahedron27": 29,
}


def _format(precision: str) -> str:
    return f"%.{precision[0]}g"


def _in_space(values: Array) -> Array:
    """VTK's points and vectors have three components."""
    return np.pad(values, ((0, 0), (0, 3 - values.shape[1]))) if values.ndim > 1 else values
