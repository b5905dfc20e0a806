"""Meshes of the unit box for scikit-fem, and its solutions as the cells and nodes that a file would hold."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import skfem
from numpy.typing import NDArray

from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.numerics.fem.shapes import shape_of

Array = NDArray[Any]


class Kind(NamedTuple):
    mesh: Any
    element: Any
    dimension: int
    degree: int


KINDS = {
    "line": Kind(skfem.MeshLine1, skfem.ElementLineP1, 1, 1),
    "line3": Kind(skfem.MeshLine1, skfem.ElementLineP2, 1, 2),
    "triangle": Kind(skfem.MeshTri, skfem.ElementTriP1, 2, 1),
    "triangle6": Kind(skfem.MeshTri, skfem.ElementTriP2, 2, 2),
    "quad": Kind(skfem.MeshQuad, skfem.ElementQuad1, 2, 1),
    "quad8": Kind(skfem.MeshQuad, skfem.ElementQuadS2, 2, 2),
    "quad9": Kind(skfem.MeshQuad, skfem.ElementQuad2, 2, 2),
    "tetra": Kind(skfem.MeshTet, skfem.ElementTetP1, 3, 1),
    "tetra10": Kind(skfem.MeshTet, skfem.ElementTetP2, 3, 2),
    "hexahedron": Kind(skfem.MeshHex, skfem.ElementHex1, 3, 1),
    "hexahedron20": Kind(skfem.MeshHex, skfem.ElementHexS2, 3, 2),
    "hexahedron27": Kind(skfem.MeshHex, skfem.ElementHex2, 3, 2),
}


def box_mesh(
    kind: str, cells: int, *, jitter: float = 0.0, grading: float = 0.0, cut: str = "", seed: int = 0
) -> Any:
    """`cells` along each axis. `jitter` is in cells, and `cut` takes out a "corner" or a "hole"."""
    dimension = KINDS[kind].dimension
    mesh = KINDS[kind].mesh.init_tensor(*[np.linspace(0, 1, cells + 1)] * dimension)
    if cut and dimension > 1:
        boxes = (np.floor(mesh.p[:2, mesh.t].mean(axis=1) * cells) + 0.5) / cells
        removed = (boxes > 0.55).all(axis=0) if cut == "corner" else (np.abs(boxes - 0.5) < 0.17).all(axis=0)
        mesh = mesh.remove_elements(np.flatnonzero(removed))
    points = mesh.p.copy()
    inner = mesh.interior_nodes()
    points[:, inner] += np.random.default_rng(seed).uniform(-jitter, jitter, (dimension, len(inner))) / cells
    return type(mesh)(points + grading * points * (points - 1), mesh.t)


def stored_mesh(kind: str, basis: Any) -> Mesh:
    """The nodes of a scalar basis, in the order of its unknowns, with VTK's order within each cell."""
    shape = shape_of(kind.rstrip("0123456789"), len(basis.element_dofs))
    order = np.abs(shape.nodes[:, None] - basis.elem.doflocs[None]).sum(axis=-1).argmin(axis=1)
    return Mesh(
        tuple("xyz"[: shape.dimension]),
        basis.doflocs.T.copy(),
        [CellBlock(kind, basis.element_dofs[order].T)],
    )


def unit_mesh(kind: str, cells: int, **distortion: Any) -> Mesh:
    return stored_mesh(
        kind, skfem.Basis(box_mesh(kind, cells, **distortion), KINDS[kind].element(), intorder=1)
    )


def in_pieces(mesh: Mesh, pieces: int) -> tuple[Mesh, Array]:
    """The mesh as a parallel run saves it, and the original of each of its points."""
    originals, blocks, count = [], [], 0
    for block in mesh.blocks:
        for nodes in np.array_split(block.nodes, pieces):
            original, local = np.unique(nodes, return_inverse=True)
            blocks.append(CellBlock(block.kind, local.reshape(nodes.shape) + count))
            originals.append(original)
            count += len(original)
    index = np.concatenate(originals)
    return Mesh(mesh.axes, mesh.points[index], blocks), index
