"""Cantilevers of linear triangles and tetrahedra, solved by scikit-fem, against beam theory."""

import meshio
import numpy as np
import pytest
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity

from pinneapple_check import check_result
from tests.support import checks_of, the_check

KEYS = """
[[result]]
path = "beam.vtu"
physics = "elasticity"
parameters = { E = 1e9, nu = 0 }
"""


def stiffening(path, cells, along):
    """Store a beam of 10 by 1 under a unit force at its tip. By what factor is it too stiff?"""
    size = len(cells)
    kind = skfem.MeshTet if size == 3 else skfem.MeshTri
    mesh = kind.init_tensor(
        *(np.linspace(0, n, count + 1) for n, count in zip((10, 1, 1), cells, strict=False))
    )
    basis = skfem.Basis(mesh, skfem.ElementVector(mesh.elem()))
    tip, loads = basis.nodal_dofs[along, mesh.p[0] == 10], basis.zeros()
    loads[tip] = 1 / len(tip)
    matrix = linear_elasticity(*lame_parameters(1e9, 0)).assemble(basis)
    motion = skfem.solve(*skfem.condense(matrix, loads, D=basis.get_dofs(lambda x: x[0] == 0)))
    points, moved = (np.pad(each.T, [(0, 0), (0, 3 - size)]) for each in (mesh.p, motion[basis.nodal_dofs]))
    meshio.write_points_cells(path, points, [("tetra" if size == 3 else "triangle", mesh.t.T)], {"D": moved})
    return (4000 if along else 10) / 1e9 / motion[tip].mean()


@pytest.mark.parametrize(
    ("cells", "along", "locks"),
    [
        ((5, 1), 1, True),
        ((6, 1, 1), 1, True),
        ((40, 4), 1, False),
        ((30, 3, 3), 1, False),
        ((6, 1, 1), 0, False),
    ],
)
def test_the_measure_is_about_the_factor_by_which_simplices_are_too_stiff(project, cells, along, locks):
    factor = stiffening(project.root / "beam.vtu", cells, along)
    report = project.check(KEYS)
    assert the_check(report, "PC756").value == pytest.approx(factor, rel=0.5 if locks else 0.2)
    assert the_check(report, "PC756").is_finding == locks
    assert not locks or report.targets[0].decision == "REVIEW"


def test_a_beam_that_is_twice_too_stiff_is_not_approved(project):
    assert 2 < stiffening(project.root / "beam.vtu", (14, 2), 1) < 4
    report = project.check(KEYS + 'bc."x=min".D = [0, 0]\nignore = ["PC206"]')
    assert the_check(report, "PC756").status == "not_run" and report.targets[0].decision == "REVIEW"


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("modulus", "is_wrong"), [(1e9, False), (2e9, True)])
def test_triangles_on_a_lattice_are_not_taken_for_its_cells(mirrored, modulus, is_wrong):
    mesh = skfem.MeshTri.init_tensor(np.linspace(0, 4, 9), np.linspace(0, 1, 5))
    mesh = skfem.MeshTri(np.array([mesh.p[0], 1 - mesh.p[1]]), mesh.t) if mirrored else mesh
    basis = skfem.Basis(mesh, skfem.ElementVector(mesh.elem()))
    weight = skfem.LinearForm(lambda v, _: -1e3 * v[1]).assemble(basis)
    matrix = linear_elasticity(*lame_parameters(1e9, 0.3)).assemble(basis)
    motion = skfem.solve(*skfem.condense(matrix, weight, D=basis.get_dofs(lambda x: x[0] == 0)))
    report = check_result(
        {"points": mesh.p.T, "D": motion[basis.nodal_dofs].T},
        physics="elasticity",
        parameters={"E": modulus, "nu": 0.3, "body-force": [0, -1e3]},
        bc={"x=min": {"D": [0, 0]}, "rest": "free"},
    )
    assert the_check(report, "PC305").is_finding == is_wrong
    assert is_wrong or "linear triangles" in the_check(report, "PC305").evidence["method"]


@pytest.mark.parametrize(("rest", "rule"), [('bc.rest = "free"', "PC305"), ("", "PC206")])
@pytest.mark.parametrize("cells", [6, 40])
def test_a_mesh_far_too_coarse_solves_its_own_equations_and_is_not_approved(project, cells, rest, rule):
    mesh = skfem.MeshQuad.init_tensor(np.linspace(0, 10, cells + 1), np.linspace(0, 1, 4))
    basis = skfem.Basis(mesh, skfem.ElementVector(mesh.elem()))
    weight = skfem.LinearForm(lambda v, _: -1e3 * v[1]).assemble(basis)
    matrix = linear_elasticity(*lame_parameters(1e9, 0)).assemble(basis)
    motion = skfem.solve(*skfem.condense(matrix, weight, D=basis.get_dofs(lambda x: x[0] == 0)))
    points, moved = (np.pad(each.T, [(0, 0), (0, 1)]) for each in (mesh.p, motion[basis.nodal_dofs]))
    meshio.write_points_cells(project.root / "beam.vtu", points, [("quad", mesh.t.T)], {"D": moved})
    keys = KEYS.replace("nu = 0", "nu = 0, body-force = [0, -1e3]") + 'bc."x=min".D = [0, 0]'
    report = project.check(f"{keys}\n{rest}", ignore=["PC756"])
    assert report.passed and report.targets[0].decision == ("REVIEW" if cells == 6 else "APPROVED")
    assert [each.status for each in checks_of(report, rule) if not each.passed] == ["not_run"] * (cells == 6)
