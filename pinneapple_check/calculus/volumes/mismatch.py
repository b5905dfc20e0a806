"""Whether a stored velocity and a stored flux belong together."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pinneapple_check.calculus.interface import Measure
from pinneapple_check.calculus.volumes.faces import add_side
from pinneapple_check.calculus.volumes.snapshot import Snapshot
from pinneapple_check.fields.polymesh_metrics import dot, ratio

SMOOTHING = 0.1
"""What Rhie and Chow's smoothing may leave between the two, in the first steps after an impulsive start."""

SAME_FLOW = 0.5
"""Two fluxes that differ by less than this share of the later one are of the same flow."""


def new_mismatch(
    now: Snapshot, earlier: Callable[[], Snapshot], velocity: str, tolerance: float
) -> Measure | None:
    """A mismatch that the same flow did not have at the time before.

    A pressure impulse stops the flux at once, and leaves a rest in the cell velocities that may be
    all there is of them. So a mismatch alone, as after a valve has shut, is no fault.
    """
    found = flux_mismatch(now, velocity)
    if not found.value > max(found.noise, tolerance):
        return None
    before = earlier()
    if before.step.initial or velocity not in before.frame.fields or not _same_flow(now, before):
        return None
    return found if found.value > found.noise + 2 * flux_mismatch(before, velocity).value else None


def _same_flow(now: Snapshot, before: Snapshot) -> bool:
    new, old = now.flux(), before.flux()
    if not (new and old) or new.field.shape != old.field.shape:
        return False
    change = np.linalg.norm(new.field.values - old.field.values)
    return bool(change < SAME_FLOW * np.linalg.norm(new.field.values))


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
