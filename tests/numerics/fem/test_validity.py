"""PC751 on elements."""

import meshio
import numpy as np
import pytest
import skfem

from pinneapple_check import check_result
from pinneapple_check.numerics.fem.shapes import shape_of
from pinneapple_check.records import Status
from tests.support import the_check


def judged(project, points, kind, cells, values=None, **keys):
    points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
    fields = {"temperature": 300 + points[:, 0] if values is None else values}
    meshio.Mesh(points, [(kind, cells)], fields).write(project.root / "mesh.vtu")
    return the_check(check_result(project.root / "mesh.vtu", **keys), "PC751")


@pytest.mark.parametrize(
    ("mesh", "kind"), [(skfem.MeshTri(), "triangle"), (skfem.MeshQuad(), "quad"), (skfem.MeshTet(), "tetra")]
)
def test_a_node_past_its_neighbours_folds_cells_that_are_numbered_either_way(project, mesh, kind):
    mesh = mesh.refined(2)
    points, cells = mesh.p.T.copy(), mesh.t.T.copy()
    cells[::3] = cells[::3, ::-1]
    inner = np.argmin(np.linalg.norm(points - 0.5, axis=1))
    points[inner, 0] += 0.05
    assert judged(project, points, kind, cells).passed
    points[inner, 0] += 0.35
    assert judged(project, points, kind, cells).status is Status.FAIL


def test_mid_side_nodes_in_another_order(project):
    points, own = shape_of("tetra", 10).nodes, np.arange(10)
    assert judged(project, points, "tetra10", own[None]).passed
    assert judged(project, points, "tetra10", own[None, [*range(8), 9, 8]]).subject == "node order"


def test_a_jump_between_parts_is_a_fault_and_one_between_cells_is_not(project):
    mesh = skfem.MeshTri().refined(3)
    points, cells = (
        np.vstack([mesh.p.T, mesh.p.T + np.array([1, 0])]),
        np.vstack([mesh.t.T, mesh.t.T + mesh.nvertices]),
    )
    stepped, heat = np.repeat([300.0, 310.0], mesh.nvertices), {"physics": "heat", "parameters": {"k": 1}}
    assert judged(project, points, "triangle", cells, **heat).passed
    assert judged(project, points, "triangle", cells, stepped, **heat).status is Status.FAIL
    assert judged(project, points, "triangle", cells, stepped).status is Status.WARN
    apart = np.arange(cells.size).reshape(-1, 3)
    assert judged(project, points[cells.ravel()], "triangle", apart, stepped[cells.ravel()], **heat).passed


@pytest.mark.parametrize(("share", "status"), [(1.0, Status.PASS), (0.01, Status.FAIL)])
def test_cells_that_only_their_stored_displacement_crushed_are_sound(project, share, status):
    mesh = skfem.MeshTet().refined(2)
    motion = np.zeros_like(mesh.p.T)
    motion[np.argmin(np.linalg.norm(mesh.p.T - 0.5, axis=1)), 0] = 0.4
    meshio.Mesh(mesh.p.T + motion, [("tetra", mesh.t.T)], {"displacement": share * motion}).write("can.vtu")
    assert the_check(check_result("can.vtu"), "PC751").status is status
