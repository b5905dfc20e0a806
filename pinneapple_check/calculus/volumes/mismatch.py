"""Whether a stored velocity and a stored flux belong together."""

from __future__ import annotations

import math

import numpy as np

from pinneapple_check.calculus.interface import Measure
from pinneapple_check.calculus.volumes.faces import add_side
from pinneapple_check.calculus.volumes.snapshot import Snapshot
from pinneapple_check.fields.polymesh_metrics import dot, ratio

SMOOTHING = 0.1
"""What Rhie and Chow's smoothing may leave between the two, in the first steps after an impulsive start."""


def flux_mismatch(snapshot: Snapshot, velocity: str) -> Measure:
    """How far the stored velocity is from the stored flux, which needs no time step.

    Each face is allowed as much as the velocity changes across it. That change is
    taken from the flux, so that noise in the velocity cannot pass for it.
    """
    cells, flux, values = snapshot.cells, snapshot.flux(), snapshot.field(velocity).values
    assert flux
    implied = np.zeros_like(values)
    for faces in cells.inner():
        faces.spread(
            implied, flux.through(faces) * faces.arm, flux.through(faces) * (faces.reach - faces.arm)
        )
    for side in cells.sides.values():
        add_side(implied, side, flux.through(side) * side.arm)
    implied /= cells.mesh.volumes
    excess, size, local = 0.0, 0.0, np.zeros(cells.count)
    for faces in cells.inner():
        middle, change = faces.between(values), np.linalg.norm(faces.jump(implied).astype(float), axis=0)
        apart = abs(dot(faces.normal, middle) - ratio(flux.through(faces), faces.size))
        faces.spread(local, beyond := np.maximum(apart - change, 0) ** 2)
        excess, size = excess + beyond.sum(), size + np.vdot(middle, middle)
    return Measure(
        math.sqrt(excess / size) if size else 0.0,
        SMOOTHING,
        method=f"as the difference between {velocity} and phi",
        worst=cells.mesh.place("cells", int(np.argmax(local))),
        notes=[f"{velocity} is not the velocity whose flux is phi: one was changed, or is from another run"],
        location=snapshot.stored(velocity).location,
    )
