import numpy as np

from pinneapple_check.fields.geometry import CellBlock, Mesh


def test_a_side_set_holds_its_sides_and_not_those_between_its_nodes():
    square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    lids = [CellBlock("line", np.array([[1, 0], [2, 3]]))]
    cells = [CellBlock("quad", np.array([[0, 1, 2, 3]]))]
    mesh = Mesh(("x", "y"), square, cells, point_sets={"all": np.arange(4)}, side_sets={"lids": lids})
    sides = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
    assert mesh.point_sets["lids"].tolist() == [0, 1, 2, 3]
    assert mesh.in_set("lids", sides).tolist() == [True, False, True, False]
    assert mesh.in_set("all", sides).all()
