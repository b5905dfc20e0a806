"""The value that a flux carries through a face, by each convection scheme."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pinneapple_check.fields.polymesh import Condition
from pinneapple_check.fields.polymesh_metrics import dot, gather, ratio
from pinneapple_check.fields.polymesh_solver import Scheme
from pinneapple_check.numerics.fvm.conditions import PatchField
from pinneapple_check.numerics.fvm.faces import Inner
from pinneapple_check.numerics.fvm.gradients import CellField, gradient, is_fraction, unknown_scheme
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.interface import Array

Rise = Callable[[Inner, Array, Array], Array]
"""From faces, whether the flow leaves the owner, and the field's jump: the face value less the owner's."""
Limiter = Callable[[Array], Array]

LIMITERS: dict[str, Limiter] = {
    "vanLeer": lambda r: (r + abs(r)) / (1 + abs(r)),
    "Minmod": lambda r: r.clip(0, 1),
    "MUSCL": lambda r: np.minimum(2 * r, (r + 1) / 2).clip(0, 2),
}
"""Sweby's functions of the ratio of successive slopes: 0 is upwind, and 1 is linear."""


def face_rise(snapshot: Snapshot, name: str, scheme: Scheme) -> Rise:
    words = scheme.words[scheme.words[0] == "bounded" :]
    match words:
        case ("Gauss", "linear"):
            return linear
        case ("Gauss", "upwind"):
            return upwind
        case ("Gauss", "linearUpwind" | "linearUpwindV" as kind, key):
            return _linear_upwind(snapshot.solver_gradient(name, key), limited=kind.endswith("V"))
        case ("Gauss", "LUST", key):
            second_order = _linear_upwind(snapshot.solver_gradient(name, key), limited=False)
            return lambda *at: 0.75 * linear(*at) + 0.25 * second_order(*at)
        case ("Gauss", "limitedLinear" | "limitedLinearV" as kind, strength) if is_fraction(strength):
            steepness = 2 / max(float(strength), 1e-15)
            return _limited(snapshot, name, lambda r: (steepness * r).clip(0, 1), kind.endswith("V"))
        case ("Gauss", kind) if kind.removesuffix("V") in LIMITERS:
            return _limited(snapshot, name, LIMITERS[kind.removesuffix("V")], kind.endswith("V"))
    raise unknown_scheme("convection", scheme)


def has_limiter(scheme: Scheme) -> bool:
    return any(word.removesuffix("V") in (*LIMITERS, "limitedLinear") for word in scheme.words)


def linear(faces: Inner, outward: Array, jump: Array) -> Array:
    return np.asarray(faces.share * jump)


def upwind(faces: Inner, outward: Array, jump: Array) -> Array:
    return np.asarray(~outward * jump)


def _upstream(faces: Inner, outward: Array, slopes: Array) -> Array:
    return gather(slopes, np.where(outward, faces.owner, faces.neighbour))


def _linear_upwind(slopes: Array, limited: bool) -> Rise:
    """Extrapolate from the upstream cell. The V form goes no further than linear interpolation would."""

    def rise(faces: Inner, outward: Array, jump: Array) -> Array:
        arm = faces.arm - ~outward * faces.reach
        correction = dot(arm[:, None], _upstream(faces, outward, slopes))
        if limited:
            wide = correction.astype(float)
            correction = wide * ratio(dot(wide, (faces.share - ~outward) * jump), dot(wide, wide)).clip(0, 1)
        return np.asarray(upwind(faces, outward, jump) + correction)

    return rise


def _limited(snapshot: Snapshot, name: str, limiter: Limiter, along_jump: bool) -> Rise:
    """One limiter serves all components: from the direction of steepest change (V), or else from |U|²."""
    field = sensor = snapshot.derived(name)
    if along_jump or len(field.values) == 1:
        slopes = snapshot.solver_gradient(name)
    else:
        assert snapshot.solver
        sensor = _squared(field)
        slopes = gradient(
            snapshot.cells, sensor, snapshot.solver.scheme("gradSchemes", f"grad({sensor.name})")
        )

    def rise(faces: Inner, outward: Array, jump: Array) -> Array:
        across = (jump if sensor is field else faces.jump(sensor.values)).astype(float)
        upstream = dot(faces.reach[:, None], _upstream(faces, outward, slopes))
        square = dot(across, across)
        slope_ratio = np.where(square > 0, ratio(dot(across, upstream), square).clip(-1000, 1000), 1000)
        blend = limiter(2 * slope_ratio - 1)
        return np.asarray((blend * faces.share + (1 - blend) * ~outward) * jump)

    return rise


def _squared(field: CellField) -> CellField:
    name = f"magSqr({field.name})"
    edges = {
        patch: PatchField(
            name, Condition("", dot(edge.value, edge.value)), edge.side, dot(edge.own, edge.own)[None]
        )
        for patch, edge in field.edges.items()
    }
    for patch, edge in field.edges.items():
        if edge.condition.kind in ("symmetry", "symmetryPlane", "wedge"):  # a scalar is the same behind these
            edges[patch].condition = Condition("zeroGradient")
    return CellField(name, dot(field.values, field.values)[None], edges)
