"""Whether `blockMeshDict` still describes the mesh of a result."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.inputs import Inputs, constant
from pinneapple_check.solvers.openfoam.layout import listing
from pinneapple_check.solvers.openfoam.mesh import StoredMesh
from pinneapple_check.solvers.openfoam.sources import head

MOST_PROBES = 200
"""Each costs a pass over the points."""
_CURE = "make the mesh and run the solver again"


class Block(NamedTuple):
    corners: list[int]
    cells: list[int]
    grading: list[Any]


def changed_blocks(inputs: Inputs, stored: StoredMesh) -> Iterator[Flaw]:
    """Only where blockMesh's log, or the patches and the lack of other tools, say that it made the mesh."""
    keys, mesh = inputs.settings.system("blockMeshDict"), stored.mesh
    if inputs.region or keys.gaps or not (blocks := _blocks(keys)):
        return
    cells, box = _logged(inputs)
    named = {each.name for each in inputs.patches} | {"defaultFaces", keys.child("defaultPatch").word("name")}
    is_alone = not inputs.may_be_remeshed and mesh.patches.keys() <= named and len(mesh.patches) > 1
    if not (cells == mesh.cell_count if cells else is_alone):
        return
    count = sum(math.prod(each.cells) for each in blocks)
    corners = None if inputs.may_be_reshaped else _corners(keys, blocks)
    slack = 0.0 if corners is None else 2e-5 * abs(corners).max()  # points may have six digits
    lost = None if corners is None else _lost(stored, np.unique(corners.reshape(-1, 3), axis=0), slack)
    if count != mesh.cell_count:
        if cells or _is_numbered_by_blocks(stored):
            message = f"the blocks now have {count:,} cells, but the result has {mesh.cell_count:,}: {_CURE}"
            yield Flaw("mesh", message, keys.locate("blocks"), bool(cells) or lost is None)
    elif lost is not None:
        points = np.concatenate(stored.points)
        is_as_made = box is not None and np.allclose(np.ptp(points, axis=0), box, rtol=1e-3, atol=0)
        if is_as_made or (is_alone and box is None):
            other = "" if is_as_made else "; if transformPoints moved the mesh, keep its log"
            message = (
                f"the blocks now have a corner at {lost} m, where the result has no point: {_CURE}{other}"
            )
            yield Flaw("mesh", message, keys.locate("vertices"), is_as_made)
    elif (
        is_alone and corners is not None and (lost := _lost(stored, _midpoints(keys, blocks, corners), slack))
    ):
        message = f"the blocks now put a point at {lost} m, where the result has none: {_CURE}"
        yield Flaw("mesh", message, keys.locate("blocks"))


def _logged(inputs: Inputs) -> tuple[int | None, Any]:
    """The number of cells and the extent that blockMesh made from the usual dictionary."""
    logs = [name for name in listing(inputs.case, folders=False) if re.search(r"(?i)blockMesh(?!Dict)", name)]
    text = head(inputs.case / logs[0]).decode(errors="replace") if len(logs) == 1 else ""
    corner = r"\(((?:-?\d+\.?\d*(?:e[-+]?\d+)? ?){3})\)"
    made = re.search(rf"boundingBox: {corner} {corner}\s+nPoints: \d+\s+nCells: (\d+)", text)
    if not (made and re.search(r"(?m)^Exec +: *\S*blockMesh *$", text)):
        return None, None
    low, high = (np.array(each.split(), float) for each in made.groups()[:2])
    return int(made[3]), high - low if len(low) == len(high) == 3 else None


def _blocks(keys: Dictionary) -> list[Block]:
    """Each is `hex (corners) [zone] (cells) grading (...)`. None, unless all are plain."""
    items = [item for each in keys.items("blocks") if isinstance(each, list) for item in each]
    lists = [item for item in items if isinstance(item, list)]
    if len(lists) != 3 * sum(isinstance(item, str) and item == "hex" for item in items):
        return []
    found = [Block(*lists[at : at + 3]) for at in range(0, len(lists), 3)]
    are_known = all(len(x.cells) == 3 and all(isinstance(n, int) and n > 0 for n in x.cells) for x in found)
    return found if are_known else []


def _corners(keys: Dictionary, blocks: list[Block]) -> Any:
    """`(blocks, 8, 3)` in metres, unless something moves them."""
    scale = next((constant(keys, key) for key in ("scale", "convertToMeters") if keys.find(key)), 1.0)
    is_moved = any(map(keys.find, ("transform", "prescale"))) or any(keys.items("mergePatchPairs"))
    vertices = constant(keys, "vertices")
    if is_moved or scale is None or vertices is None:
        return None
    if vertices.shape[1:] != (3,) or np.shape(scale) not in ((), (3,)):
        return None
    used = [each.corners for each in blocks]
    are_known = all(
        len(x) == 8 and all(isinstance(i, int) and 0 <= i < len(vertices) for i in x) for x in used
    )
    return vertices[used] * scale if are_known else None


def _midpoints(keys: Dictionary, blocks: list[Block], corners: Any) -> Iterator[Any]:
    """A point near the middle of each straight edge from a block's first corner, that no coarser edge has."""
    curves = [x for each in keys.items("edges") if isinstance(each, list) for x in each]
    ends = [x for x in curves if isinstance(x, int)]
    is_unread = any(keys.items("faces")) or (curves and not ends)
    for block, places in zip(blocks, corners, strict=True) if not is_unread else ():
        for end, count, ratio in zip((1, 3, 4), block.cells, block.grading, strict=False):
            is_straight = not all(block.corners[each] in ends for each in (0, end))
            if (
                is_straight
                and count > 1
                and len(block.grading) == 3
                and isinstance(ratio, int | float)
                and 1e-30 < ratio < 1e30
            ):
                growth = math.log(ratio) / (count - 1) or 1e-12
                index = next(i for i in range(count // 2, 0, -1) if math.gcd(i, count) == 1)
                share = math.expm1(growth * index) / math.expm1(growth * count)
                yield places[0] + share * (places[end] - places[0])


def _lost(stored: StoredMesh, probes: Any, slack: float) -> str | None:
    """The first of them that is no point of the mesh."""
    abscissae = [np.ascontiguousarray(each[:, 0]) for each in stored.points]
    for probe in islice(probes, MOST_PROBES):
        beside = ((x >= probe[0] - slack) & (x <= probe[0] + slack) for x in abscissae)
        near = (each[np.flatnonzero(chosen)] for each, chosen in zip(stored.points, beside, strict=True))
        if not any((abs(each - probe) <= slack).all(axis=1).any() for each in near):
            return f"({' '.join(f'{each:.4g}' for each in probe)})"
    return None


def _is_numbered_by_blocks(stored: StoredMesh) -> bool:
    """blockMesh numbers points along an edge, and a tool that splits cells puts new ones between them."""
    _, nodes, starts = stored.mesh.read_polygons()
    first, second = (np.searchsorted(starts, np.flatnonzero(nodes == point), "right") for point in (0, 1))
    return bool(np.intersect1d(first, second).size) and np.diff(starts).max() <= 4
