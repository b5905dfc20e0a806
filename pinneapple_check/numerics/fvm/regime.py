"""The numbers that say whether a mesh, a time step and a model suit a flow: y+, Courant and Reynolds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.fields.polymesh import Patch, PatchedField, holds_fluid
from pinneapple_check.fields.polymesh_metrics import dot, gather
from pinneapple_check.numerics.fvm.conditions import PatchField, by_component
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.interface import Array

TRANSITION = {True: 1e4, False: 5e5}
"""The Reynolds number beyond which no flow stays laminar: in a duct, and along a plate."""


def _patched(snapshot: Snapshot, name: str) -> PatchedField:
    field = snapshot.stored(name)
    assert isinstance(field, PatchedField)
    return field


def no_slip_walls(snapshot: Snapshot) -> list[Patch]:
    conditions = _patched(snapshot, "U").conditions
    return [
        each for each in snapshot.mesh.boundary if each.is_wall and holds_fluid(conditions[each.name].kind)
    ]


def _on(snapshot: Snapshot, name: str, patch: Patch) -> PatchField:
    """Without the copy of all cells that `Snapshot.field` makes."""
    field, side = _patched(snapshot, name), snapshot.cells.sides[patch.name]
    return PatchField(name, field.conditions[patch.name], side, by_component(field.values[side.owner]))


def _viscosity(snapshot: Snapshot, patch: Patch) -> Array:
    assert snapshot.solver
    stored = snapshot.frame.fields
    found = snapshot.solver.viscosity(
        lambda name: _on(snapshot, name, patch).value[0] if name in stored else None
    )
    if found is None:
        raise CannotJudge("the fluid's viscosity follows a law that the checker lacks", Reason.UNSUPPORTED)
    return np.broadcast_to(found, patch.size)


def y_plus(snapshot: Snapshot, patch: Patch) -> Array:
    """Of the first cell on each face, from the shear stress that the solver applied there."""
    velocity, viscosity = _on(snapshot, "U", patch), _viscosity(snapshot, patch)
    eddy = _on(snapshot, "nut", patch).value[0] if "nut" in snapshot.frame.fields else 0.0
    slope = np.linalg.norm(velocity.slope.astype(float), axis=0)
    return np.asarray(velocity.side.depth * np.sqrt(np.maximum(viscosity + eddy, 0) * slope) / viscosity)


def area_quantiles(values: Array, areas: Array, shares: list[float]) -> list[float]:
    return list(np.quantile(values, shares, weights=areas.astype(float), method="inverted_cdf").tolist())


def courant(snapshot: Snapshot) -> Array | None:
    """Of each cell: half the sum of its face fluxes over a step, over what it holds."""
    flux, step = snapshot.flux(), snapshot.step.size
    if flux is None or not step:
        return None
    held = abs(snapshot.mesh.volumes)
    if flux.field.powers and flux.field.powers[0]:
        try:
            held = held * snapshot.at("rho")
        except CannotJudge:
            return None
    return np.asarray(0.5 * step * flux.sums[1] / held)


class Outlet(NamedTuple):
    patch: Patch
    share: float
    """The inflow over the outflow."""
    faces: int
    """That let flow in."""


def open_outlets(snapshot: Snapshot) -> Iterator[Outlet]:
    """Those on which nothing says what flows in: the pressure is fixed, and the velocity free."""
    fields, flux = snapshot.frame.fields, snapshot.flux()
    pressure = next((name for name in ("p_rgh", "p") if name in fields), None)
    if flux is None or pressure is None:
        return
    for patch in snapshot.mesh.boundary:
        kinds = [_patched(snapshot, name).conditions[patch.name].kind for name in ("U", pressure)]
        if kinds[0] == "zeroGradient" and "fixed" in kinds[1].lower() and "Flux" not in kinds[1]:
            through = flux.on(patch)
            leaving, entering = float(through.clip(0).sum()), float(-through.clip(None, 0).sum())
            if leaving > max(entering / 2, 1e-3 * flux.field.extremes.magnitude):  # else an inlet, or at rest
                yield Outlet(patch, entering / leaving, int((through < 0).sum()))


class Inflow(NamedTuple):
    patch: Patch
    speed: float
    length: float
    reynolds: float
    is_internal: bool


def inflows(snapshot: Snapshot) -> Iterator[Inflow]:
    """In a duct the length is the inlet's width. Past a body, or along one wall, it is that's extent."""
    mesh, sides, walls = snapshot.mesh, snapshot.cells.sides, no_slip_walls(snapshot)
    if not walls:
        return
    wetted = sum(float(sides[each.name].size.sum()) for each in walls)
    net = np.linalg.norm(sum(sides[each.name].area.sum(axis=1) for each in walls))
    is_enclosed = net < 0.5 * wetted or any(each.kind == "wedge" for each in mesh.sides)
    beside = np.concatenate([sides[each.name].owner for each in walls])
    for patch in (each for each in mesh.boundary if not each.is_wall):
        velocity, side = _on(snapshot, "U", patch), sides[patch.name]
        area = float(side.size.sum())
        speed = -float(dot(velocity.value, side.area).sum()) / area
        if not (speed > 0 and (viscosity := float(_viscosity(snapshot, patch).mean())) > 0):
            continue
        is_internal = bool(is_enclosed and np.isin(side.owner, beside).any())
        if is_internal:
            length = min(_width(snapshot, area), 4 * float(mesh.volumes.sum()) / wetted)
        else:
            length = float(np.ptp(gather(mesh.metrics.centres, beside), axis=1).max())
        yield Inflow(patch, speed, length, speed * length / viscosity, is_internal)


def _width(snapshot: Snapshot, area: float) -> float:
    mesh = snapshot.mesh
    flat = [each.faces for each in mesh.patches.values() if each.kind == "empty" and each.size]
    if not flat:
        return float(np.sqrt(area))
    return area / (2 * float(np.linalg.norm(mesh.metrics.arms[:, flat[0].start])))
