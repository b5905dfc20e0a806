"""Gmsh and MED, through meshio."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require
from pinneapple_check.fields.geometry import CellBlock
from pinneapple_check.fields.result import Field, Frame, Result
from pinneapple_check.readers.cells import KINDS, Cells, Ragged
from pinneapple_check.readers.isolation import isolated
from pinneapple_check.readers.layout import Layout
from pinneapple_check.readers.limits import reading
from pinneapple_check.readers.pieces import Piece, frame_of
from pinneapple_check.readers.series import series
from pinneapple_check.records import Location

_NUMBERS = {kind: number for number, (kind, _) in KINDS.items()}
_MIRRORED = {
    "tetra": [0, 2, 1, 3], "tetra10": [0, 2, 1, 3, 6, 5, 4, 7, 9, 8],
    "pyramid": [0, 3, 2, 1, 4], "pyramid13": [0, 3, 2, 1, 4, 8, 7, 6, 5, 9, 12, 11, 10],
    "hexahedron": [0, 3, 2, 1, 4, 7, 6, 5],
    "hexahedron20": [0, 3, 2, 1, 4, 7, 6, 5, 11, 10, 9, 8, 15, 14, 13, 12, 16, 19, 18, 17],
}  # fmt: skip
"""MED numbers a solid in the sense opposite to VTK's. meshio neither reads nor writes it so."""


class Values(NamedTuple):
    name: str
    time: float | None
    on: str
    values: NDArray[Any]
    absent: NDArray[Any]
    """The rows for which the file has no value."""


class Contents(NamedTuple):
    points: NDArray[Any]
    blocks: list[tuple[str, NDArray[Any]]]
    values: list[Values]
    groups: Mapping[str, NDArray[Any]]
    node_sets: Mapping[str, NDArray[Any]]


def read_gmsh(path: Path, layout: Layout) -> Result:
    return _result(isolated(_gmsh, path), path, layout)


def read_med(path: Path, layout: Layout) -> Result:
    return _result(isolated(_med, path), path, layout)


def _result(file: Contents, path: Path, layout: Layout) -> Result:
    if unknown := [kind for kind, _ in file.blocks if kind not in _NUMBERS]:
        raise Unreadable(f"cells of the kind {unknown[0]} are not read: export it as .vtu")
    types = np.concatenate([np.full(len(nodes), _NUMBERS[kind]) for kind, nodes in file.blocks])
    rows = [Ragged.even(nodes) for _, nodes in file.blocks]
    cells = Cells(types, Ragged.joined(rows, [0] * len(rows)))
    stamps = sorted({each.time for each in file.values if each.time is not None})
    times: list[float | None] = [*stamps] if any(stamps) else [None]
    timed = {each.name for each in file.values if each.time}

    def field(each: Values) -> Field:
        values = each.values.reshape(len(each.values), -1)
        values = values[:, 0] if values.shape[1] == 1 else values
        absent = np.broadcast_to(each.absent.reshape((-1,) + (1,) * (values.ndim - 1)), values.shape)
        made = Field.of(
            each.name, values, on=each.on, components=values[0].size, location=Location(str(path))
        )
        return replace(made, filled=absent.__getitem__ if absent.any() else None)

    def frame(index: int) -> Frame:
        now = {e.name: e for e in file.values if e.name not in timed or e.time == times[index]}
        with reading(path):
            return frame_of(
                [Piece(file.points, cells, [*map(field, now.values())], file.groups, file.node_sets)]
            )

    return Result(series(times, frame), times, layout.select(times))


def _gmsh(path: Path) -> Contents:
    """meshio drops the times of the values and the nodes that they belong to, so those are read here."""
    gmsh = require("meshio", "meshio", "reading Gmsh files").gmsh
    sections: list[tuple[str, str, float, float, NDArray[Any], NDArray[Any]]] = []
    tags: list[NDArray[Any]] = []
    with path.open("rb") as file:
        _, version, *_ = file.read(64).split()
        file.seek(max(0, path.stat().st_size - 200))
        if not re.search(rb"\$End\w+\s*$", file.read()):
            raise EOFError("its last section does not end")
    module = gmsh._gmsh22 if version.startswith(b"2") else gmsh._gmsh41 if version != b"4.0" else gmsh._gmsh40
    read_nodes, skip = module._read_nodes, module._fast_forward_to_end_block

    read_entities = gmsh._gmsh41._read_entities
    entities: list[Mapping[int, Sequence[int]]] = []

    def nodes(*arguments: Any) -> Any:
        found = read_nodes(*arguments)
        tags.append(found[1].astype(np.int64) + (module is gmsh._gmsh41))
        return found

    def data(file: IO[bytes], section: str, _: Any, size: int, is_text: bool) -> None:
        texts, reals, whole = ([file.readline() for _ in range(int(file.readline()))] for _ in range(3))
        step, width, count = map(int, whole[:3])
        if is_text:
            table = np.fromfile(file, count=count * (1 + width), sep=" ").reshape(count, -1)
            numbers, values = table[:, 0].astype(np.int64), table[:, 1:]
        else:
            records = np.fromfile(file, [("tag", "i4"), ("values", "f8", (width,))], count).reshape(count)
            numbers, values = records["tag"], records["values"]
        name, time = texts[0].decode().strip().strip('"'), float(reals[0]) if reals else 0.0
        sections.append((section, name, time, step, numbers, values))
        skip(file, section)

    def of_entities(*arguments: Any) -> Any:
        found = read_entities(*arguments)
        entities.extend(found[0])
        return found

    def other(file: IO[bytes], section: str) -> None:
        if section == "ElementNodeData":
            raise Unreadable("$ElementNodeData is not read: save the values at nodes or on elements")
        skip(file, section)

    own: dict[str, Any] = {
        "_read_nodes": nodes,
        "_read_data": data,
        "_fast_forward_to_end_block": other,
        "Mesh": _unchecked,
    }
    with patch.multiple(module, **own), patch.object(gmsh._gmsh41, "_read_entities", of_entities):
        mesh = gmsh.read(path)
    blocks = [(each.type, each.data) if hasattr(each, "type") else each for each in mesh.cells]
    count = sum(len(each) for _, each in blocks)
    stepped = len({each[2] for each in sections}) < len({each[3] for each in sections})
    values: dict[tuple[str, float], Values] = {}
    for section, name, time, step, numbers, given in sections:
        if section == "NodeData":
            order = np.argsort(tags[-1])
            on, size, rows = "points", len(order), order[np.searchsorted(tags[-1], numbers, sorter=order)]
        else:  # as Gmsh numbers the elements that it saves
            on, size, rows = "cells", count, numbers - 1
        if (tags[-1][rows] != numbers).any() if on == "points" else not 0 <= rows.min() <= rows.max() < count:
            raise Unreadable(
                f"'{name}' has values for {on} that the mesh lacks: renumber it and save it again"
            )
        empty = np.full((size, given.shape[1]), np.nan)
        time = step if stepped else time
        step_values = values.setdefault((name, time), Values(name, time, on, empty, np.ones(size, bool)))
        step_values.values[rows], step_values.absent[rows] = given, False
    return Contents(mesh.points, blocks, list(values.values()), _physical_groups(mesh, blocks, entities), {})


def _physical_groups(
    mesh: Any, blocks: list[tuple[str, NDArray[Any]]], entities: Sequence[Mapping[int, Sequence[int]]]
) -> dict[str, NDArray[Any]]:
    """By number, and by name. Each dimension has numbers of its own, and an entity may have several."""
    members: dict[tuple[int, int], list[NDArray[Any]]] = {}
    listed = mesh.cell_data.get("gmsh:geometrical" if entities else "gmsh:physical", ())
    first = 0
    for block, tags in zip(blocks, listed, strict=False):
        dimension = CellBlock(*block).dimension
        for tag in np.unique(tags).tolist():
            for number in entities[dimension].get(tag, ()) if entities else [tag] * (tag != 0):
                members.setdefault((int(number), dimension), []).append(first + np.flatnonzero(tags == tag))
        first += len(block[1])
    named = {name: members.get(tuple(key.tolist()), []) for name, key in mesh.field_data.items()}
    for (number, _), rows in members.items():
        named[str(number)] = named.get(str(number), []) + rows
    return {name: np.concatenate(rows) for name, rows in named.items() if rows}


def _unchecked(points: NDArray[Any], cells: Any, **rest: Any) -> Any:
    """In place of meshio's mesh, which refuses a field that only some kinds of cell have."""
    return SimpleNamespace(points=points, cells=cells, **rest)


def _med(path: Path) -> Contents:
    import h5py

    med = require("meshio", "meshio", "reading MED files").med._med
    read_families = med._read_families

    def families(group: Any) -> Any:
        return read_families({name: each for name, each in group.items() if "GRO" in each})

    with patch.multiple(med, Mesh=_unchecked, _read_families=families):
        mesh = med.read(path)
    flawed: set[str] = set()  # meshio gives NaN where a field covers only a part of the mesh

    def visit(name: str, item: Any) -> None:
        if name.endswith("/CO") and np.isnan(item[()]).any():
            flawed.add(name.partition("/")[0])

    with h5py.File(path) as file:
        if "CHA" in file:
            file["CHA"].visititems(visit)
    stored = [(name, "points", each) for name, each in mesh.point_data.items() if name != "point_tags"]
    for name, parts in mesh.cell_data.items():
        width = max(each[0].size for each in parts if each is not None)
        table = [np.full((len(nodes), width), np.nan) for _, nodes in mesh.cells]
        for rows, each in zip(table, parts, strict=False):
            if each is not None:  # cells with fewer Gauss points repeat theirs
                rows[:] = each.reshape(len(rows), -1)[:, np.arange(width) % each[0].size]
        stored += [(name, "cells", np.concatenate(table))] * (name != "cell_tags")
    values = []
    for title, on, array in stored:
        step = re.fullmatch(r"(.*)\[\d+\] - (\S+)", title)
        name, time = (step[1], float(step[2])) if step else (title, None)
        absent = np.isnan(array.reshape(len(array), -1)).all(axis=1) & (name not in flawed)
        values.append(Values(name, time, on, array.astype(float), absent))
    blocks = [(kind, _right_handed(kind, nodes, mesh.points)) for kind, nodes in mesh.cells]
    cell_tags = np.concatenate(mesh.cell_data.get("cell_tags", [[]]))
    node_sets = _groups(mesh.point_tags, mesh.point_data.get("point_tags", ()))
    return Contents(mesh.points, blocks, values, _groups(mesh.cell_tags, cell_tags), node_sets)


def _groups(families: Mapping[int, list[str]], tags: Any) -> dict[str, NDArray[Any]]:
    names = dict.fromkeys(name for each in families.values() for name in each)
    return {n: np.flatnonzero(np.isin(tags, [tag for tag in families if n in families[tag]])) for n in names}


def _right_handed(kind: str, nodes: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    if kind not in _MIRRORED:
        return nodes
    corners = points[nodes[:1000, [0, 1, 2, 3] if kind.startswith("tetra") else [0, 1, 3, 4]]]
    is_mirrored = np.median(np.linalg.det(corners[:, 1:] - corners[:, :1])) < 0
    return nodes[:, _MIRRORED[kind]] if is_mirrored else nodes
