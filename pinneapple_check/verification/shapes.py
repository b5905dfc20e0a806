"""Is a geometry like those that a model was trained on?"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.arrays import finite, positive
from pinneapple_check.errors import UsageError

_LEAST_SPREAD = 1e-3
"""Of a descriptor's size: what meshing and rounding may change in a shape that is the same."""
_EXTENTS = ("length", "width", "thickness")


class ShapeNovelty(NamedTuple):
    in_distribution: bool
    z_scores: dict[str, float]
    worst: str
    """The descriptor with the largest absolute z-score."""


def shape_descriptors(mesh: Any) -> dict[str, float]:
    """Area, volume, sphericity and three extents of a surface: standard deviations along its principal axes.

    `mesh` is `(vertices, faces)` or has those attributes. Faces are triangles or other flat polygons.

    Guarantees: exact integrals over the faces, so neither position, rotation nor tessellation matters.
    Assumes: convex faces and, for the volume, a closed surface whose faces all turn the same way.
    Cannot see: small features, and the difference between a shape and its mirror image.
    """
    try:
        vertices, faces = (mesh.vertices, mesh.faces) if hasattr(mesh, "faces") else mesh
    except (TypeError, ValueError):
        raise UsageError("a mesh is a pair of arrays, (vertices, faces)") from None
    vertices, faces = finite("vertices", vertices), finite("faces", faces).astype(np.intp)
    if vertices.shape[1:] != (3,) or faces.ndim != 2 or faces.shape[1] < 3:
        raise UsageError(f"vertices and faces have shapes {vertices.shape} and {faces.shape}, not (n, 3)")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise UsageError(f"faces must count the {len(vertices)} vertices from 0, and do not")
    fans = np.concatenate([faces[:, [0, i, i + 1]] for i in range(1, faces.shape[1] - 1)])
    corners = vertices[fans]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas = np.linalg.norm(normals, axis=1)
    if not (area := float(areas.sum())):
        raise UsageError("the mesh has no area: its vertices coincide or lie on a line")
    corners -= areas @ corners.mean(axis=1) / area
    volume = abs(float(np.sum(normals * corners[:, 0]))) / 3
    midpoints = (corners + np.roll(corners, 1, axis=1)) / 2  # of the edges: exact for a quadratic
    moments = np.einsum("f,fmi,fmj->ij", areas / (3 * area), midpoints, midpoints, optimize=True)
    extents = np.sqrt(np.linalg.eigvalsh(moments).clip(0))[::-1]
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    return {"area": area, "volume": volume, "sphericity": sphericity} | dict(
        zip(_EXTENTS, extents.tolist(), strict=True)
    )


def geometry_ood_guardrail(mesh: Any, reference: Iterable[Any], *, threshold: float = 3.0) -> ShapeNovelty:
    """Whether every descriptor of `mesh` is within `threshold` standard deviations of a reference set.

    Any mesh may be given as its descriptors instead: those of `shape_descriptors`, or your own.

    Guarantees: the answer is the same in any unit of length, if all meshes use the same.
    Assumes: a reference set of one family, large enough to show its spread: twenty shapes or more.
    Cannot see: an unusual combination of usual descriptors, and whatever the descriptors miss.
    """
    limit = float(positive("threshold", threshold))
    own, *others = (m if isinstance(m, Mapping) else shape_descriptors(m) for m in (mesh, *reference))
    if len(others) < 3:
        raise UsageError(f"reference needs three shapes or more to show a spread, and has {len(others)}")
    if any(other.keys() != own.keys() for other in others):
        raise UsageError(f"the descriptors differ: give {', '.join(own)} for every shape")
    table = finite("the descriptors", [[shape[name] for name in own] for shape in (own, *others)])
    mean, std = table[1:].mean(axis=0), table[1:].std(axis=0, ddof=1)
    # The volume and thickness of a sheet are round-off, so their size comes from its area.
    side = math.sqrt(abs(own.get("area", 0.0)))
    sizes = {"volume": side**3, "thickness": side, "sphericity": 1.0}
    floor = _LEAST_SPREAD * np.maximum(
        np.abs(mean), [_LEAST_SPREAD * sizes.get(name, 1e-300) for name in own]
    )
    z = dict(zip(own, ((table[0] - mean) / np.maximum(std, floor)).tolist(), strict=True))
    worst = max(z, key=lambda name: abs(z[name]))
    return ShapeNovelty(abs(z[worst]) <= limit, z, worst)
