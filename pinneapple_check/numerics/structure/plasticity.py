"""Von Mises plasticity from the total strain alone, which is Hencky's deformation theory.

The mean stress is right after any history, as the flow keeps the volume. The rest is right where the strain
grew in one direction.
"""

from __future__ import annotations

import numpy as np

from pinneapple_check.fields.structure import Array, Part

NO_YIELD = 1e9
"""A multiple of the yield stress that nothing reaches."""
_NORMAL = np.array([1.0, 1, 1, 0, 0, 0])


def mean_stress(stress: Array) -> Array:
    return np.asarray(stress[..., :3].mean(axis=-1, keepdims=True))


def with_strength(part: Part, factor: float) -> Part:
    curve = part.material.hardening
    return (
        part
        if curve is None
        else part._replace(material=part.material._replace(hardening=curve * [factor, 1]))
    )


def logarithmic_strain(gradient: Array) -> tuple[Array, Array]:
    """In the deformed body, from the gradient of the displacement; and the ratio of the volumes."""
    stretch = gradient + np.eye(3)
    squares, axes = np.linalg.eigh(stretch @ stretch.swapaxes(-1, -2))
    strain = (axes * np.log(squares)[..., None, :] / 2) @ axes.swapaxes(-1, -2)
    return strain[..., [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]] * (2 - _NORMAL), np.linalg.det(stretch)


def radial_return(trial: Array, shear: Array, curve: Array) -> Array:
    """The elastic stress, brought back to the hardening curve. Past its last point that is flat."""
    if not len(curve):
        return trial
    deviator = trial - mean_stress(trial) * _NORMAL
    mises = np.sqrt(1.5 * deviator**2 @ (2 - _NORMAL))
    reach = curve[:, 0] + 3 * np.asarray(shear)[..., None] * curve[:, 1]
    shares = np.clip((mises[..., None] - reach[..., :-1]) / np.maximum(np.diff(reach), 1e-300), 0, 1)
    strength = curve[0, 0] + shares @ np.diff(curve[:, 0])
    return np.asarray(trial - deviator * (1 - np.minimum(strength / mises, 1))[..., None])
