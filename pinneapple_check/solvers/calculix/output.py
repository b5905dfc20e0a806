"""What a job stored, from its .frd or from a file that was converted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pinneapple_check import readers
from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import AXES, Mesh, without_flat_axes
from pinneapple_check.fields.result import Field
from pinneapple_check.fields.structure import Array
from pinneapple_check.solvers.calculix.frd import DIGITS, Frd, Values

_NAMES = {
    "DISP": "U",
    "STRESS": "S",
    "FORC": "RF",
    "NDTEMP": "NT",
    "FLUX": "HFL",
    "TOSTRAIN": "E",
    "MESTRAIN": "ME",
}
"""As a deck asks for them."""


class Output(NamedTuple):
    path: Path
    mesh: Mesh
    points: Array
    """`(nodes, 3)`"""
    times: Sequence[float | None]
    steps: Sequence[int]
    """Of each frame, counted from 1; 0 where it is not known."""
    modes: Sequence[bool]
    fields: Callable[[int], Mapping[str, Field]]
    numbers: tuple[Array, list[Array]] | None = None
    """The deck's own, of the nodes and of each block's elements."""
    is_closed: bool = True
    version: tuple[int, int] | None = None


def from_frd(path: Path) -> Output:
    frd = Frd(path)
    (numbers, points), increments = frd.nodes, frd.increments
    if increments and not len(numbers):
        raise Unreadable(f"{path.name} holds no mesh: write it again", path)

    def field(name: str, block: Values, is_mode: bool) -> Field:
        @cache
        def read() -> tuple[Array, Array]:
            given, values = frd.read(block)
            whole, places = (
                np.full((len(numbers) + 1, block.components), np.nan, values.dtype),
                frd.places(given),
            )
            whole[places] = values
            absent = np.ones(whole.shape, bool)
            absent[places] = False
            return whole[:-1].reshape(shape), absent[:-1].reshape(shape)

        shape = (len(numbers), *[block.components] * (block.components > 1))
        return Field(
            name,
            lambda rows: read()[0][rows],
            shape,
            components=block.components,
            digits=DIGITS if block.form < 2 else None,
            filled=(lambda rows: read()[1][rows]) if block.length < len(numbers) else None,
            meaning="mode" if is_mode else None,
        )

    def fields(index: int) -> dict[str, Field]:
        _, _, is_mode, blocks = increments[index]
        named = {
            _NAMES.get(name, name): block
            for name, block in blocks.items()
            if block.components and block.length
        }
        return {name: field(name, block, is_mode) for name, block in named.items()}

    mesh = Mesh(*without_flat_axes(points), [block for _, block in frd.blocks])
    steps, times = [each.step for each in increments], [each.time for each in increments]
    modes = [each.is_mode for each in increments]
    elements = [each for each, _ in frd.blocks]
    return Output(
        path, mesh, points, times, steps, modes, fields, (numbers, elements), frd.is_closed, frd.version
    )


def converted(path: Path) -> Output:
    result = readers.read_result(path, readers.Layout(time="all"))
    if not isinstance(mesh := result.frames[-1].geometry, Mesh):
        raise Unreadable(f"{path.name} holds no cells, so it is not the deck's result: rename it", path)
    points, count = np.zeros((len(mesh.points), 3)), len(result.times)
    points[:, [AXES.index(axis) for axis in mesh.axes]] = mesh.points

    def fields(index: int) -> dict[str, Field]:
        return dict(result.frames[index].fields)

    return Output(path, mesh, points, result.times, [0] * count, [False] * count, fields)
