"""How fast the fluid moves on each wall."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pinneapple_check.fields.polymesh import Patch, PatchedField
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.numerics.fvm.conditions import NO_SLIP
from pinneapple_check.numerics.fvm.snapshot import Snapshot, rounding
from pinneapple_check.records import Location

_WITH_THE_MESH = ("movingWallVelocity", "movingWallSlipVelocity")
_MEANT_TO_MOVE = ("slip", "Slip", "SlipU", "symmetry", "ixedValue", "WallVelocity", "ShearStress")
"""How the names of conditions end."""
_MEANT_TO_PASS = ("ParSlipVelocity", "fixedNormalInletOutletVelocity", "flowRateInletVelocity")
"""A free surface, a paddle and a burner, which cases give the patch type of a wall."""
FACETS = 0.1
"""The flat faces of a curved wall are tangent to its velocity only within about this angle."""


class Wall(NamedTuple):
    patch: Patch
    condition: str
    location: Location | None
    speed: float = 0.0
    share: float = 0.0
    """Of the largest speed in the case."""
    place: Mapping[str, float] = {}
    crossing: bool = False
    """Whether `speed` is only that through the wall."""


def walls(snapshot: Snapshot, name: str, patches: Iterable[Patch], trust_case: bool) -> Iterator[Wall]:
    """With `trust_case`, a wall whose condition says that it slips or slides may do so, but not leak."""
    stored = snapshot.stored(name)
    assert isinstance(stored, PatchedField) and snapshot.solver
    for patch in patches:
        kind, _, _, written, _ = stored.conditions[patch.name]
        wall = Wall(patch, kind, stored.locate_setting(patch) or written)
        turning = snapshot.solver.rotating and kind == "fixedValue"
        is_open = trust_case and (
            kind.endswith(_MEANT_TO_PASS) or (kind == "fixedValue" and _is_supersonic(snapshot, name, patch))
        )
        if turning or is_open or kind in (*NO_SLIP, *_WITH_THE_MESH, "calculated"):
            yield wall
            continue
        edge = snapshot.field(name).edges[patch.name]
        speeds = whole = np.linalg.norm(edge.value, axis=0)
        if crossing := trust_case and kind.endswith(_MEANT_TO_MOVE):
            speeds = abs(dot(edge.side.normal, edge.value))
            speeds *= speeds > FACETS * whole + 2 * rounding(stored, whole)
        face = int(np.argmax(speeds))
        if (speed := float(speeds[face])) != 0:
            largest = max(stored.extremes.magnitude, float(whole.max()))
            place = snapshot.mesh.place("faces", patch.faces.start + face)
            wall = wall._replace(speed=speed, share=float(np.divide(speed, largest)), place=place)
        yield wall._replace(crossing=crossing)


def _is_supersonic(snapshot: Snapshot, name: str, patch: Patch) -> bool:
    """Whether the patch's velocity is over sqrt(p / rho) of the gas beside it: a free stream, not a wall."""
    assert snapshot.solver
    if not (snapshot.solver.compressible and all(each in snapshot.frame.fields for each in ("p", "rho"))):
        return False
    velocity, cells = snapshot.field(name).edges[patch.name].value, snapshot.mesh.owner[patch.faces]
    pressure, density = (snapshot.stored(each).values[cells] for each in ("p", "rho"))
    return bool(((density * dot(velocity, velocity) > pressure) & (pressure > 0)).all())
