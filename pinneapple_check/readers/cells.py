"""Meshes from the forms in which files list their cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import AXES, CellBlock, Cloud, Mesh, without_flat_axes

_SQUARE = ((0, 0), (0, 1), (1, 1), (1, 0))
_BOXES: dict[int, tuple[str, Sequence[tuple[int, ...]]]] = {
    1: ("line", ((0,), (1,))),
    2: ("quad", _SQUARE),
    3: ("hexahedron", [(layer, *corner) for layer in (0, 1) for corner in _SQUARE]),
}


def structured_mesh(points: NDArray[Any], shape: Sequence[int], names: Sequence[str] = AXES) -> Mesh | Cloud:
    """The cells between the points of a bent lattice, listed with the last index running fastest."""
    axes, points = without_flat_axes(points, names)
    sizes = [size for size in shape if size > 1]
    if len(sizes) not in _BOXES or len(sizes) == 1 < len(axes):
        return Cloud(axes, points)
    kind, corners = _BOXES[len(sizes)]
    numbers = np.arange(len(points)).reshape(sizes)
    first = numbers[(slice(-1),) * len(sizes)].ravel()
    return Mesh(axes, points, [CellBlock(kind, first[:, None] + [numbers[corner] for corner in corners])])
