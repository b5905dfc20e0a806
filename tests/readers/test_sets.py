import meshio
import numpy as np

from pinneapple_check.fields.geometry import CellBlock, Mesh
from tests.readers import solver_files
from tests.support import the_check


def test_a_side_set_holds_its_sides_and_not_those_between_its_nodes():
    square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    lids = [CellBlock("line", np.array([[1, 0], [2, 3]]))]
    cells = [CellBlock("quad", np.array([[0, 1, 2, 3]]))]
    mesh = Mesh(("x", "y"), square, cells, point_sets={"all": np.arange(4)}, side_sets={"lids": lids})
    sides = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
    assert mesh.point_sets["lids"].tolist() == [0, 1, 2, 3]
    assert mesh.in_set("lids", sides).tolist() == [True, False, True, False]
    assert mesh.in_set("all", sides).all()


def test_a_plate_that_bends_is_declined(project):
    for step in range(3):
        points = solver_files.POINTS + np.outer(np.sin(3 * solver_files.POINTS[:, 0]), [0, 0, step / 100])
        mesh = meshio.Mesh(points, [("quad", solver_files.QUADS)], {"T": solver_files.T})
        mesh.write(project.root / f"plate_t{step}.0.vtu")
    report = project.check('[[result]]\npath = "plate_t*.vtu"\ntime = "all"\nequation = "dt(T) = lap(T)"')
    assert "bent in others" in the_check(report, "PC301").message
