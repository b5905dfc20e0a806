"""Gradients on faces, and the diffusive and viscous fluxes that follow from them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.fields.polymesh_metrics import dot, gather, ratio
from pinneapple_check.fields.polymesh_solver import Scheme
from pinneapple_check.numerics.fvm.conditions import MIRRORS, PatchField, on_constraint
from pinneapple_check.numerics.fvm.faces import SINGLE, Faces, Inner
from pinneapple_check.numerics.fvm.gradients import is_fraction, unknown_scheme
from pinneapple_check.numerics.interface import Array


class Coefficient(NamedTuple):
    """A diffusivity: a number, or values on the cells and on each side."""

    cells: Any
    sides: Mapping[str, Any]


class Laplacian(NamedTuple):
    """How a Laplacian takes its coefficient and its normal gradient."""

    correction: float = 1.0
    """The share of the gradient that the non-orthogonal correction may be: 0 for none, 1 for no limit."""
    orthogonal: bool = False
    """Divide by the distance between the centres, as if the line between them were normal to the face."""
    harmonic: bool = False

    @classmethod
    def of(cls, scheme: Scheme) -> Laplacian:
        match scheme.words:
            case ("Gauss", "linear" | "harmonic" as mean, *normal):
                found = cls(harmonic=mean == "harmonic")
                match normal:
                    case ["corrected"]:
                        return found
                    case ["uncorrected" | "orthogonal" as kind]:
                        return found._replace(correction=0.0, orthogonal=kind == "orthogonal")
                    case ["limited", share] | ["limited", "corrected", share] if is_fraction(share):
                        return found._replace(correction=float(share))
        raise unknown_scheme("Laplacian", scheme)

    def coefficient(self, faces: Inner, values: Any) -> Any:
        if not np.ndim(values):
            return values
        if not self.harmonic:
            return faces.between(values)
        own, other = gather(values, faces.owner), gather(values, faces.neighbour)
        return ratio(own * other, faces.share * other + (1 - faces.share) * own)

    def closeness(self, faces: Inner) -> Array:
        """One over the distance across each face."""
        distance = np.sqrt(dot(faces.reach, faces.reach))
        across = distance if self.orthogonal else np.maximum(dot(faces.normal, faces.reach), distance / 20)
        return ratio(np.ones(1, SINGLE), across)

    def gradient(
        self, faces: Inner, jump: Array, closeness: Array, slopes: Array
    ) -> tuple[Array, Array | None]:
        """The normal gradient, and the interpolated one if any flux depends on it."""
        slope = jump * closeness
        skew = faces.normal - faces.reach * closeness if self.correction else np.zeros(1)
        corrected = abs(skew).max() > 1e-5
        if not corrected and faces.axis is not None:
            return slope, None
        mean = faces.between(slopes)
        if corrected:
            correction = dot(skew[:, None], mean)
            if self.correction < 1:
                allowed = self.correction / (1 - self.correction) * np.linalg.norm(slope, axis=0)
                correction *= np.minimum(ratio(allowed, np.linalg.norm(correction, axis=0)), 1)
            slope += correction
        return slope, mean


def with_normal(faces: Faces, slope: Array, mean: Array | None) -> Array:
    """The whole gradient on faces: `mean` within each, and `slope` across it."""
    normal = faces.normal[:, None]
    whole: Array = normal * slope if mean is None else mean + normal * (slope - dot(normal, mean))
    return whole


def side_gradient(edge: PatchField, slopes: Array) -> Array:
    """The whole gradient on a side."""
    own, patch = gather(slopes, edge.side.owner), edge.side.patch
    if patch and patch.kind in (*MIRRORS, "wedge"):
        own = on_constraint(own.reshape(-1, own.shape[-1]), patch.kind, edge.side).reshape(own.shape)
    return with_normal(edge.side, edge.slope, own)


def transposed_stress(area: Array, slopes: Array) -> Array:
    """The flux of grad(U) transposed, less two thirds of its trace."""
    flux: Array = np.einsum("acf,cf->af", slopes, area) - (2 / 3) * np.trace(slopes) * area
    return flux
