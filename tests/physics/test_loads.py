"""Bodies of revolution, films and point loads: one declaration for grids, elements and models."""

import meshio
import numpy as np
import pytest
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity
from skfem.models.poisson import laplace

from pinneapple_check import check_model, check_result
from tests.support import checks_of, fired, the_check

HEATED = {"physics": "heat", "parameters": {"k": 20, "q": 6e5}}
BODIES = {"cylinder": ({"axisymmetric": "z"}, 2), "sphere": ({"spherical": True}, 3)}


def heated(r, dimension):
    """Of radius 0.1, with a film of 500 to 300."""
    return 300 + 6e5 * 0.1 / (dimension * 500) + 6e5 * (0.01 - r**2) / (2 * dimension * 20)


def written(project, mesh, fields, **more):
    kind = {2: "line", 3: "triangle"}[len(mesh.t)]
    points = np.pad(mesh.p.T, ((0, 0), (0, 3 - len(mesh.p))))
    meshio.Mesh(points, [(kind, mesh.t.T)], fields, **more).write(path := project.root / "result.vtu")
    return path


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("where", ["grid", "cells", "elements", "model"])
def test_a_heated_body_of_revolution(project, body, where):
    (keys, dimension), r = BODIES[body], np.linspace(0, 0.1, 41)

    def check(h, **geometry):
        declared = {**HEATED, **geometry, "bc": {"r=max": {"T": {"h": h, "ambient": 300}}}}
        if where == "model":
            return check_model(lambda r: {"T": heated(r, dimension)}, domain={"r": [0, 0.1]}, **declared)
        if where == "elements":
            return check_result(written(project, skfem.MeshLine(r), {"T": heated(r, dimension)}), **declared)
        places = r if where == "grid" else (r[1:] + r[:-1]) / 2
        return check_result({"r": places, "T": heated(places, dimension)}, **declared)

    right = check(500, **keys)
    assert not fired(right), right.summary()
    assert {"PC103", "PC204", "PC305"} <= {each.rule for each in right.checks if each.passed}
    assert {"PC204", "PC305"} <= fired(check(400, **keys))
    assert fired(check(500, **BODIES["sphere" if body == "cylinder" else "cylinder"][0])) & {"PC301", "PC302"}
    assert "PC003" in fired(check(500))


def test_the_operators_of_revolution_are_of_second_order():
    def residual(count):
        r, z = np.linspace(1, 2, count), np.linspace(0, 1, count)
        R, Z = np.meshgrid(r, z, indexing="ij")
        distance = np.hypot(R, Z + 1)  # Kelvin's point force, with nu = 0.25
        fields = {"ux": R * (Z + 1) / distance**3, "uz": 2 / distance + (Z + 1) ** 2 / distance**3}
        keys = {"physics": "elasticity", "parameters": {"E": 1, "nu": 0.25}, "axisymmetric": "z"}
        report = check_result({"r": r, "z": z, **fields}, axes=["x", "z"], **keys)
        assert not fired(report), report.summary()
        return the_check(report, "PC301").value

    assert residual(21) / residual(41) > 3.5


def test_a_total_counts_the_whole_body():
    r = np.linspace(0, 2, 201)
    report = check_result(
        {"r": r, "c": 1 + 0 * r}, spherical=True, integrals=[{"of": "c", "equals": 32 * np.pi / 3}]
    )
    assert the_check(report, "PC106").passed


@pytest.mark.parametrize(("k", "quiet"), [([1, 4], True), ([4, 1], False)])
def test_orthotropic_conduction(k, quiet):
    x = np.linspace(0, 1, 31)
    T = np.outer(np.sin(2 * x), np.exp(x))
    report = check_result({"x": x, "y": x, "T": T}, axes=["x", "y"], physics="heat", parameters={"k": k})
    assert the_check(report, "PC305").passed == the_check(report, "PC301").passed == quiet


@pytest.mark.parametrize("place", [(1.0, 1.0), (0.5, 0.5)])
def test_a_point_load_and_an_inner_support(project, place):
    mesh = skfem.MeshTri().refined(3)
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP1()))
    load = basis.zeros()
    load[basis.nodal_dofs[1, (place == mesh.p.T).all(axis=1)]] = -2.0
    held = np.append(
        basis.nodal_dofs[:, mesh.p[0] == 0], basis.nodal_dofs[0, (mesh.p.T == (0.75, 0.25)).all(axis=1)]
    )
    solution = skfem.solve(
        *skfem.condense(linear_elasticity(*lame_parameters(1e3, 0.3)).assemble(basis), load, D=held)
    )
    path = written(project, mesh, {"D": solution[basis.nodal_dofs].T})

    def check(force):
        bc = {"x=min": {"D": 0}, "x = 0.75 and y = 0.25": {"D": {"x": 0}}}
        bc["x = {} and y = {}".format(*place)] = {"D": {"force": [0, force]}}
        return check_result(path, physics="elasticity", parameters={"E": 1e3, "nu": 0.3}, bc=bc)

    report = check(-2.0)
    assert not fired(report), report.summary()
    assert the_check(report, "PC305").value < 1e-9
    assert "PC305" in fired(check(-2.1))


@pytest.mark.parametrize("condition", [{"gradient": "-3*(T - 1)/k"}, {"h": 3, "ambient": 1}])
def test_a_film_on_a_material_that_is_stored_on_cells(project, condition):
    mesh = skfem.MeshTri().refined(4)
    basis, top = skfem.Basis(mesh, skfem.ElementTriP1()), mesh.facets_satisfying(lambda x: x[1] == 1)
    film = skfem.BilinearForm(lambda u, v, _: 3 * u * v).assemble(basis.boundary(top))
    matrix = 2 * laplace.assemble(basis) + film
    T = skfem.solve(
        *skfem.condense(matrix, film @ basis.ones(), basis.ones() * 9, D=np.flatnonzero(mesh.p[0] == 0))
    )
    for k, passes in ((2.0, True), (3.0, False)):
        path = written(project, mesh, {"T": T}, cell_data={"k": [np.full(mesh.nelements, k)]})
        report = check_result(path, physics="heat", parameters={"k": "k"}, bc={"y=max": {"T": condition}})
        assert checks_of(report, "PC204", "T on y=max")[0].is_finding != passes


@pytest.mark.parametrize("where", ["grid", "model"])
def test_a_thick_cylinder_under_pressure(where):
    def lame(r, z):
        return {"ux": 1.3 / 1e3 * (0.4 * r + 4 / r) / 3, "uz": 0 * z}

    def check(pressure):
        bc = {
            "r=min": {"D": {"pressure": pressure}},
            "z=min": {"D": {"z": 0}},
            "z=max": {"D": {"slip": True}},
        }
        keys = {"physics": "elasticity", "parameters": {"E": 1e3, "nu": 0.3}, "axisymmetric": "z", "bc": bc}
        if where == "model":
            return check_model(lame, domain={"r": [1, 2], "z": [0, 1]}, **keys)
        r, z = np.linspace(1, 2, 31), np.linspace(0, 1, 21)
        return check_result({"r": r, "z": z, **lame(*np.meshgrid(r, z, indexing="ij"))}, **keys)

    report = check(1.0)
    assert not fired(report), report.summary()
    assert "PC305" in fired(check(1.1))
