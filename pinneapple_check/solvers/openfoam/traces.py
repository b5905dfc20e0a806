"""What a result still shows of input that the solver does not write back: its viscosity and its blocks."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pinneapple_check.fields.polymesh import PolyMesh
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.solvers.interface import Flaw
from pinneapple_check.solvers.openfoam.dictionary import Dictionary
from pinneapple_check.solvers.openfoam.fields import Fields
from pinneapple_check.solvers.openfoam.inputs import Inputs, constant
from pinneapple_check.solvers.openfoam.layout import listing
from pinneapple_check.solvers.openfoam.sources import head

FITS = 1e-4
"""The relative misfit of a wall function that six written digits leave."""
_FACES = 200
_LOG_LAW = {"Cmu": 0.09, "kappa": 0.41, "E": 9.8}


def changed_viscosity(frame: SolvedFrame) -> Iterator[Flaw]:
    """In a turbulent flow `nut` hides `nu` from the residual, but on a wall it is a function of `nu`."""
    nu = frame.solver.viscosity(lambda name: None) if frame.solver.physics else None
    if not nu or nu < 0 or frame.step.moving or not (walls := list(_log_layer(frame))):
        return
    faces = np.concatenate(walls, axis=1)
    nut, scale, kappa, roughness = faces[:, :: -(-faces.shape[1] // _FACES)]

    def misfit(trials: Any) -> Any:
        nus = np.reshape(trials, (-1, 1))
        due = kappa * scale / np.log(np.maximum(roughness * scale / nus, 2)) - nus
        return np.median(abs(due - nut) / nut, axis=1)

    if (present := misfit(nu)[0]) < FITS:
        return
    best = nu
    for span in (1e4, 1.02, 1.0001):
        trials = best * np.geomspace(1 / span, span, 2001)
        best = trials[np.argmin(misfit(trials))]
    # Where no viscosity fits, the wall function is not the one that is reproduced here.
    if misfit(best)[0] < min(FITS, present / 10) and abs(best / nu - 1) > 0.01:
        why = f"nut on the walls at time {frame.time:g} was computed with {best:.3g}"
        place = frame.solver.locations.get("coefficient")
        yield Flaw("nu", f"nu is now {nu:g}, but {why}: run the solver again", place)


def _log_layer(frame: SolvedFrame) -> Iterator[Any]:
    """Of the faces of each wall that lie in it: nut, the friction velocity times the depth, kappa and E."""
    fields, mesh = frame.fields, frame.geometry
    assert isinstance(fields, Fields) and isinstance(mesh, PolyMesh)
    for patch in mesh.boundary if "nut" in fields and "k" in fields else ():
        condition = fields["nut"].conditions[patch.name]
        if condition.kind != "nutkWallFunction" or condition.value is None:
            continue
        keys = fields.entries("nut")[patch.name]
        cmu, kappa, roughness = (keys.number(key) or usual for key, usual in _LOG_LAW.items())
        areas, arms = mesh.metrics.areas[:, patch.faces], mesh.metrics.arms[:, patch.faces]
        depth = dot(arms, areas) / np.linalg.norm(areas, axis=0)
        scale = abs(cmu) ** 0.25 * np.sqrt(abs(fields["k"].values[mesh.owner[patch.faces]])) * depth
        rows = np.array(np.broadcast_arrays(condition.value, scale, kappa, roughness), float)
        if (sound := ((rows > 0) & np.isfinite(rows)).all(axis=0)).any():
            yield rows[:, sound]


def changed_blocks(inputs: Inputs, mesh: PolyMesh) -> Iterator[Flaw]:
    """Only blockMesh's log shows that no other tool made, refined or scaled the mesh."""
    blocks = inputs.settings.system("blockMeshDict")
    logs = [name for name in listing(inputs.case, folders=False) if re.search(r"(?i)blockMesh(?!Dict)", name)]
    text = head(inputs.case / logs[0]).decode(errors="replace") if len(logs) == 1 else ""
    made = re.search(r"boundingBox: \((.*)\) \((.*)\)\s+nPoints: \d+\s+nCells: (\d+)", text)
    is_plain = re.search(r"(?m)^Exec +: *\S*blockMesh *$", text) and not (inputs.region or blocks.gaps)
    if not (made and is_plain and int(made[3]) == mesh.cell_count):
        return
    cure = "make the mesh and run the solver again"
    if (count := _cell_count(blocks)) and count != mesh.cell_count:
        message = f"the blocks now have {count:,} cells, but the result has {mesh.cell_count:,}: {cure}"
        yield Flaw("mesh", message, blocks.locate("blocks"))
    elif (now := _extent(blocks)) is not None and re.fullmatch(
        r"(?:-?\d[\d.e+-]* ){6}", f"{made[1]} {made[2]} "
    ):
        logged = np.array(made[2].split(), float) - np.array(made[1].split(), float)

        def is_logged(extent: Any) -> bool:
            return bool(np.allclose(extent, logged, rtol=1e-3, atol=0))

        if not is_logged(now) and is_logged(was := np.ptp(mesh.read_polygons().points, axis=1)):
            new, old = (" x ".join(f"{each:g}" for each in extent) for extent in (now, was))
            message = f"the blocks now span {new} m, but the result spans {old} m: {cure}"
            yield Flaw("mesh", message, blocks.locate("vertices"))


def _cell_count(blocks: Dictionary) -> int | None:
    """Each block is `hex (corners) [zone] (cells) grading (...)`."""
    items = [item for each in blocks.items("blocks") if isinstance(each, list) for item in each]
    starts = [at for at, item in enumerate(items) if isinstance(item, str) and item == "hex"]
    cells = [next((x for x in items[at + 2 : at + 4] if isinstance(x, list)), []) for at in starts]
    are_known = all(len(each) == 3 and all(isinstance(n, int) for n in each) for each in cells)
    is_whole = len(starts) == sum(isinstance(item, list) for item in items) / 3
    return sum(map(math.prod, cells)) if are_known and is_whole else None


def _extent(blocks: Dictionary) -> Any:
    """Of the corners that the blocks use, unless curves or a transformation reach beyond them."""
    scale = next((constant(blocks, key) for key in ("scale", "convertToMeters") if blocks.find(key)), 1.0)
    is_bent = any(any(blocks.items(key)) for key in ("edges", "faces"))
    is_moved = any(map(blocks.find, ("transform", "prescale")))
    vertices = constant(blocks, "vertices")
    if is_bent or is_moved or scale is None or vertices is None or not _cell_count(blocks):
        return None
    corners = [x for each in blocks.items("blocks") if isinstance(each, list) for x in each]
    used = [index for each in [x for x in corners if isinstance(x, list)][::3] for index in each]
    if vertices.shape[1:] != (3,) or np.shape(scale) not in ((), (3,)):
        return None
    are_known = all(isinstance(index, int) and 0 <= index < len(vertices) for index in used)
    return np.ptp(vertices[used] * scale, axis=0) if are_known else None
