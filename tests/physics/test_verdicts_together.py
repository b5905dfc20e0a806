"""How the error of a solution, the residual and the conditions settle what one of them leaves open."""

import numpy as np
import pytest

from arena import differences, fem
from arena.cases import Case, Plant
from arena.meshes import unit_mesh
from pinneapple_check import check_result
from pinneapple_check.numerics.cloud.gaps import round_gaps
from pinneapple_check.numerics.least_squares import Neighbours
from tests.support import fired, the_check

HEAT, _, ELASTICITY, _ = fem.FAMILIES
PLATE, BURGERS = differences.FAMILIES


def test_an_error_that_cannot_be_settled_is_not_approved_for_its_small_residual():
    case = Case.named(BURGERS, nodes=51, convection="upwind")
    report = case.solve(Plant("coefficient", 0.3)).check()
    assert (the_check(report, "PC305").status, the_check(report, "PC301").status) == ("not_run", "pass")
    assert (report.decision, fired(report)) == ("REVIEW", set())


def test_upwinding_outside_a_flux_is_a_scheme_of_its_own():
    report = Case.named(BURGERS, nodes=51, frames=21, convection="upwind").solve().check()
    assert the_check(report, "PC305").value < 0.01


def test_a_mesh_with_no_inner_node_passes_only_as_the_solution_with_free_faces():
    case = Case.named(HEAT, element="hexahedron", cut="hole", source="uniform")
    assert "undeclared boundary free" in the_check(case.solve().check(), "PC305").evidence["method"]
    assert case.solve(Plant("load", 0.5)).check().decision != "APPROVED"


def test_reduced_integration_excuses_no_early_stop():
    case = Case.named(HEAT, element="hexahedron20", fineness=1.0, jitter=0.1, cut="hole", aspect=0.25)
    assert "PC305" in fired(case.solve(Plant("unconverged", 0.22)).check())


def test_a_faint_imbalance_gives_way_to_the_solution():
    case = Case.named(ELASTICITY, element="quad9", layout="vertices", aspect=4, poisson=0.3, jitter=0.1)
    assert not fired(case.solve().check())
    assert "PC305" in fired(case.solve(Plant("load", 1)).check())


def test_a_parameter_is_fitted_whatever_the_solver_does_on_the_boundary():
    volumes = pytest.importorskip("arena.volumes")
    case = Case.named(volumes.FAMILIES[0], convection="central", source="uniform", cells=20, stretch=3)
    assert not fired(case.solve().check())
    assert "PC305" in fired(case.solve(Plant("coefficient", 0.08)).check())


@pytest.mark.parametrize(("shift", "rules"), [(0, set()), (0.1, {"PC201"})])
def test_rounded_places_on_a_grid_do_not_move_a_declared_profile(project, shift, rules):
    x, y = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 11), 10.0004 + np.arange(15) / 140))
    rows = np.column_stack([x, y, x * np.cos(30 * (y - 10)) + shift])
    np.savetxt("u.csv", rows, "%.5g", ",", header="x,y,u", comments="")
    assert fired(check_result("u.csv", bc={"x=max": {"u": "cos(30*(y - 10))"}})) == rules


@pytest.mark.parametrize("cut", ["", "hole"])
def test_a_narrow_hole_shows_among_even_points(cut):
    points = unit_mesh("hexahedron27", 5, cut=cut).points
    assert round_gaps(Neighbours(points)).any() == bool(cut)
