"""The value and the normal gradient on a patch, most of which OpenFOAM does not write."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.fields.polymesh import Condition
from pinneapple_check.fields.polymesh_metrics import cross, dot, ratio
from pinneapple_check.numerics.fvm.faces import SINGLE, Side
from pinneapple_check.numerics.interface import Array

MIRRORS = ("slip", "symmetry", "symmetryPlane")
NO_SLIP = ("noSlip", "MRFnoSlip")
_OPENINGS = (
    "inletOutlet outletInlet totalPressure pressureInletOutletVelocity freestreamVelocity freestreamPressure"
)
_PLAIN = (
    "fixedValue zeroGradient fixedGradient mixed calculated fixedFluxPressure empty wedge cyclic cyclicAMI"
)
TIMELESS = frozenset((*MIRRORS, *NO_SLIP, *_OPENINGS.split(), *_PLAIN.split()))
"""Conditions that take no function of time."""
SYMMETRIC = [0, 1, 2, 1, 3, 4, 2, 4, 5]
"""Where each of the nine entries of a symmetric tensor is among its six components."""


class PatchField:
    """A field on one side. `own` holds the values of the cells beside it, as `(components, faces)`."""

    def __init__(self, name: str, condition: Condition, side: Side, own: Array) -> None:
        self.name, self.condition, self.side, self.own = name, condition, side, own

    @cached_property
    def value(self) -> Array:
        kind, value, gradient, *_ = self.condition
        assert self.side.patch
        if value is not None:
            return by_component(value)
        if gradient is not None:
            return np.asarray(self.own + by_component(gradient) * self.side.depth)
        if kind in NO_SLIP:
            return np.zeros_like(self.own)
        if kind in (*MIRRORS, "wedge"):
            return on_constraint(self.own, kind, self.side)
        if kind == "zeroGradient" or self.side.patch.is_coupled:
            return self.own
        raise CannotJudge(
            f"{self.name} has no value on {self.side.patch.name}, and its type '{kind}' does not imply "
            "one; have the solver write a value"
        )

    @cached_property
    def jump(self) -> Array:
        return (self.value - self.own).astype(SINGLE)

    @property
    def has_set_gradient(self) -> bool:
        return self.condition.gradient is not None or self.condition.kind == "zeroGradient"

    @cached_property
    def slope(self) -> Array:
        """The outward normal gradient."""
        if self.condition.gradient is not None:
            return by_component(self.condition.gradient)
        if self.condition.mixed:  # its written value may be that of the step before
            fraction, value, gradient = self.condition.mixed
            return np.asarray(fraction * ratio(value - self.own, self.side.depth) + (1 - fraction) * gradient)
        if self.condition.kind == "wedge":  # the cell behind it is this one, turned by the whole angle
            behind = on_constraint(self.value, "wedge", self.side)
            return ratio((behind - self.own) / 2, self.side.depth)
        return ratio(self.jump, self.side.depth)


def has_value(condition: Condition) -> bool:
    """Whether the value is written or follows from the type."""
    implied = condition.kind in (*NO_SLIP, *MIRRORS, "wedge", "zeroGradient")
    return implied or condition.value is not None or condition.gradient is not None


def by_component(values: Array) -> Array:
    """`(n,)` or `(n, components)` as `(components, n)`."""
    return np.ascontiguousarray(values.reshape(len(values), -1).T, float)


def on_constraint(own: Array, kind: str, side: Side) -> Array:
    """Scalars, vectors or tensors on a mirror plane or on the side of a wedge."""
    normal = side.normal.astype(float)
    if kind == "wedge":
        mean = normal.mean(axis=1)
        middle = np.zeros_like(normal)  # a wedge straddles a coordinate plane
        middle[np.argmax(abs(mean))] = np.sign(mean[np.argmax(abs(mean))])
        axis, cosine = cross(middle, normal), dot(middle, normal)
        return _mapped(own, lambda v: cosine * v + cross(axis, v) + axis * dot(axis, v) / (1 + cosine))
    return np.asarray((own + _mapped(own, lambda v: v - 2 * normal * dot(normal, v))) / 2)


def _mapped(values: Array, turn: Callable[[Array], Array]) -> Array:
    """Apply a linear map of vectors to every index."""
    if len(values) == 1:
        return values
    if len(values) == 3:
        return turn(values)
    tensor = (values[SYMMETRIC] if len(values) == 6 else values).reshape(3, 3, -1)
    for _ in range(2):
        tensor = np.stack([turn(row) for row in tensor], axis=1)
    return tensor.reshape(9, -1)[[0, 1, 2, 4, 5, 8] if len(values) == 6 else slice(None)]
