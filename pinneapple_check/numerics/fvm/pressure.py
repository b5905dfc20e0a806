"""The pressure's force where it acts on the faces, and the part of it that the written digits have lost."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pinneapple_check.fields.polymesh import PatchedField
from pinneapple_check.fields.polymesh_metrics import dot
from pinneapple_check.numerics.fvm.diffusion import Laplacian
from pinneapple_check.numerics.fvm.faces import Volumes, add_side
from pinneapple_check.numerics.fvm.gradients import GAUSS, solve
from pinneapple_check.numerics.fvm.snapshot import Snapshot
from pinneapple_check.numerics.interface import Array

MAX_REFIT_CELLS = 100_000
REFIT_ITERATIONS = 600


def _shown(cells: Volumes) -> Array:
    """The tensor that turns a cell's force into the sum of its normal parts on the faces."""
    shown = np.zeros((3, 3, cells.count))
    for faces in cells.inner():
        faces.spread(shown, faces.area[:, None] * faces.normal)
    for side in cells.sides.values():
        add_side(shown, side, side.area[:, None] * side.normal)
    return np.asarray(shown + np.eye(3)[..., None] * 1e-9 * np.trace(shown))


def _normal(snapshot: Snapshot, name: str) -> Laplacian:
    assert snapshot.solver
    scheme = snapshot.solver.scheme("snGradSchemes", f"snGrad({name})")
    return Laplacian.of(scheme._replace(words=GAUSS.words + scheme.words))


def buoyant_force(snapshot: Snapshot, pressure: str, density: str) -> Array:
    """grad(p_rgh) + gh grad(rho), as the vector in each cell that best fits its parts across the faces."""
    cells, potential, gravity = snapshot.cells, snapshot.derived("gh"), snapshot.at("g")
    sums = np.zeros((3, 1, cells.count))
    for name in (pressure, density):
        field, normal, slopes = (
            snapshot.derived(name),
            _normal(snapshot, name),
            snapshot.solver_gradient(name),
        )
        for faces in cells.inner():
            slope, _ = normal.gradient(faces, faces.jump(field.values), normal.closeness(faces), slopes)
            height = potential.values[0, faces.owner] + dot(gravity, faces.arm) if name == density else 1.0
            faces.spread(sums, faces.area[:, None] * slope * height)
        for patch, edge in field.edges.items():
            height = potential.edges[patch].value if name == density else 1.0
            add_side(sums, edge.side, edge.side.area[:, None] * edge.slope * height)
    return solve(_shown(cells), sums)[:, 0]


def _couplings(snapshot: Snapshot, name: str, on_faces: bool) -> Iterator[tuple[Array, Array, Array]]:
    """Cells, the cells whose pressure acts on them, and how, but for the non-orthogonal correction."""
    for faces in snapshot.cells.inner():
        shares = (faces.share, 1 - faces.share)
        weights = [_normal(snapshot, name).closeness(faces)] * 2 if on_faces else shares
        for cell, weight in zip((faces.owner, faces.neighbour), weights, strict=True):
            yield cell, faces.neighbour, faces.area * weight
            yield cell, faces.owner, -faces.area * weight
    for edge in snapshot.field(name).edges.values():
        if edge.condition.value is not None and not edge.has_set_gradient:
            yield edge.side.owner, edge.side.owner, -edge.side.area / (edge.side.depth if on_faces else 1)


def refitted(
    snapshot: Snapshot, name: str, on_faces: bool, residual: Array, judged: Array | None
) -> Snapshot:
    """With the pressure that leaves the least residual.

    Six digits of 1 bar resolve 1 Pa, which is more than drives most rooms. But no pressure can balance
    the curl of the other terms, so that is still judged.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    cells, stored = snapshot.cells, snapshot.stored(name)
    assert isinstance(stored, PatchedField)
    rows, columns, weights = (
        np.concatenate(x, axis=-1) for x in zip(*_couplings(snapshot, name, on_faces), strict=True)
    )
    if on_faces:
        weights = np.einsum("fab,bf->af", np.linalg.inv(_shown(cells).T)[rows], weights)
    else:
        weights = weights / cells.mesh.volumes[rows]
    weights = weights * (1.0 if judged is None else judged[rows])
    shape = (cells.count, cells.count)
    matrix = sparse.vstack(
        [sparse.csr_array((weights[axis], (rows, columns)), shape) for axis in cells.solved_axes]
    )
    scales = 1 / np.maximum(np.sqrt(matrix.power(2).sum(axis=0)), 1e-30)
    change = (
        scales * lsmr(matrix * scales, -residual.ravel(), atol=1e-9, btol=1e-9, maxiter=REFIT_ITERATIONS)[0]
    )
    values = stored.values + change
    conditions = {
        patch: each._replace(value=None) if each.gradient is not None else each
        for patch, each in stored.conditions.items()
    }
    field = replace(stored, read=lambda rows: values[rows], read_conditions=lambda: conditions, digits=None)
    return Snapshot(replace(snapshot.frame, fields=ChainMap({name: field}, snapshot.frame.fields)), cells)  # type: ignore[arg-type]
