"""Whether a stored velocity and a stored flux belong together."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.polymesh import PatchedField
from pinneapple_check.fields.polymesh_metrics import dot, ratio
from pinneapple_check.fields.polymesh_solver import SolvedFrame
from pinneapple_check.fields.result import Frame
from pinneapple_check.numerics.fvm.conditions import MIRRORS, NO_SLIP
from pinneapple_check.numerics.fvm.faces import add_side
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.interface import Measure

SMOOTHING = 0.1
"""What Rhie and Chow's smoothing may leave between the two, in the first steps after an impulsive start."""

SAME_FLOW = 0.5
"""Two fluxes that differ by less than this share of the later one are of the same flow."""

_CONSTANT = {"fixedValue", "zeroGradient", "inletOutlet", "empty", "wedge", "cyclic", *NO_SLIP, *MIRRORS}
"""Conditions on a velocity that cannot shut."""


def unexplained_mismatch(
    now: Snapshot, earlier: Callable[[], Snapshot], start: Frame, velocity: str, tolerance: float
) -> Measure | None:
    """A mismatch that no sudden stop can have left.

    A pressure impulse stops the flux at once, and leaves a rest in the cell velocities that may be
    all there is of them. So where a flow may have been stopped, as by a valve, a mismatch is a fault
    only if the same flow did not have it at the time before.
    """
    found = flux_mismatch(now, velocity)
    if not found.value > max(found.uncertainty, tolerance):
        return None
    if _never_stopped(start, velocity):
        return found
    before = earlier()
    if before.step.initial or velocity not in before.frame.fields or not _same_flow(now, before):
        return None
    return found if found.value > found.uncertainty + 2 * flux_mismatch(before, velocity).value else None


def _never_stopped(start: Frame, velocity: str) -> bool:
    """Whether the run began at rest, under conditions that do not change."""
    try:
        field = start.fields.get(velocity)
        return (
            isinstance(start, SolvedFrame)
            and start.step.initial
            and isinstance(field, PatchedField)
            and not field.values.any()
            and all(condition.kind in _CONSTANT for condition in field.conditions.values())
        )
    except Unreadable:  # initial conditions may hold code
        return False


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
