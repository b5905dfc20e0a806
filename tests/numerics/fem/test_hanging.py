"""Adaptive meshes, solved by scikit-fem with constraints that are found here by brute force."""

import meshio
import numpy as np
import pytest
import skfem
from skfem.helpers import dot, grad

from arena.meshes import KINDS, stored_mesh
from pinneapple_check import check_result
from tests.support import fired, the_check

HEAT = {"physics": "heat", "parameters": {"k": 1, "q": 10}, "bc": {"x=min": {"T": 0}, "x=max": {"T": 1}}}


def halves(kind, cells, ratio):
    """The unit box, whose right half has cells that are `ratio` times as fine."""
    own = KINDS[kind]
    for start, count in ((0, cells), (0.5, cells * ratio)):
        across = [np.linspace(0, 1, 2 * count + 1)] * (own.dimension - 1)
        yield skfem.Basis(
            own.mesh.init_tensor(np.linspace(start, start + 0.5, count + 1), *across), own.element()
        )


def solved(kind, cells=3, ratio=2, joint="tied"):
    """The joint is "tied", "loose" where the hanging nodes are left free, or "heated" by a stray source."""
    coarse, fine = bases = list(halves(kind, cells, ratio))
    meshes = [stored_mesh(kind, each) for each in bases]
    points = np.vstack([each.points for each in meshes])
    on_joint = np.isclose(points[:, 0], 0.5)
    seam, ties = np.flatnonzero(on_joint[coarse.N :]), np.eye(len(points))
    weights = coarse.probes(
        np.clip(fine.doflocs[:, seam], 1e-12, [[0.5 - 1e-12], *[[1 - 1e-12]] * (points.shape[1] - 1)])
    ).toarray()
    if joint == "loose":
        seam, weights = (each[weights.max(axis=1) > 0.999] for each in (seam, weights))
    ties[coarse.N + seam] = np.pad(weights, ((0, 0), (0, fine.N)))
    stiffness = skfem.bmat(
        [
            [None] * i
            + [skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))).assemble(each)]
            + [None] * (1 - i)
            for i, each in enumerate(bases)
        ]
    )
    load = np.concatenate([skfem.LinearForm(lambda v, w: 20 * w.x[1] * v).assemble(each) for each in bases])
    load += (joint == "heated") * 2 * on_joint / on_joint.sum()
    values = 1.0 * np.isclose(points[:, 0], 1)
    free = (ties.diagonal() > 0) & (np.abs(points[:, 0] - 0.5) < 0.499)
    values[free] = np.linalg.solve(
        ties[:, free].T @ (stiffness @ ties[:, free]), ties[:, free].T @ (load - stiffness @ values)
    )
    cells = np.vstack([meshes[0].blocks[0].nodes, meshes[1].blocks[0].nodes + coarse.N])
    return points, cells, ties @ values


def checked(kind, bc={}, **how):  # noqa: B006
    points, cells, values = solved(kind, **how)
    points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
    meshio.write_points_cells("adaptive.vtu", np.float32(points), [(kind, cells)], {"T": values})
    return check_result("adaptive.vtu", **HEAT | {"parameters": {"k": 1, "q": "20*y"}, "bc": HEAT["bc"] | bc})


@pytest.mark.parametrize(
    ("kind", "cells", "ratio"),
    [
        ("quad", 4, 2),
        ("quad", 2, 4),
        ("triangle", 3, 3),
        ("quad9", 2, 2),
        ("hexahedron", 2, 2),
        ("tetra10", 1, 2),
    ],
)
def test_a_joint_is_neither_boundary_nor_a_fault(project, kind, cells, ratio):
    report = checked(kind, {"rest": "free"}, cells=cells, ratio=ratio)
    assert (fired(report), report.decision) == (set(), "APPROVED")
    assert the_check(report, "PC305").value < 1e-5
    assert the_check(report, "PC301").value < 1e-4


@pytest.mark.parametrize("kind", ["quad", "triangle6", "hexahedron"])
def test_heat_that_appears_on_a_joint_is_caught(project, kind):
    assert "PC305" in fired(checked(kind, cells=2 if kind == "hexahedron" else 4, joint="heated"))


def test_hanging_nodes_that_the_solver_left_free_are_caught(project):
    assert "PC305" in fired(checked("quad", {"rest": "free"}, ratio=4, joint="loose"))
