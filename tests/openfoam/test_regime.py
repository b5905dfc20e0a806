"""The figures of the mesh and the flow, against those that OpenFOAM's own tools printed."""

import json
import re

import pytest

from pinneapple_check.records import Status
from pinneapple_check.solvers import case_at
from tests.openfoam.editing import declared, replace
from tests.support import ROOT, checks_of, fired, the_check


def test_the_figures_of_the_mesh_are_those_of_check_mesh():
    folder = ROOT / "rules/PC751/tangled"
    mesh, known = case_at(folder).mesh(), json.loads((folder / "measured.json").read_text())
    assert mesh.quality.angles.max() == pytest.approx(known["angle"], rel=1e-4)
    assert mesh.quality.mean_angle == pytest.approx(known["mean"], rel=1e-4)
    assert mesh.skewed_faces(4)[1].max() == pytest.approx(known["skewness"], rel=1e-4)


def test_y_plus_is_near_that_of_the_wall_function(logged, project):
    """OpenFOAM forms it from k, which agrees with the shear only in equilibrium."""
    known = json.loads((logged("turbulent") / "measured.json").read_text())["floor"]
    check = the_check(project.check(), "PC753", "floor")
    assert check.passed and check.evidence["mean"] == pytest.approx(known, rel=0.1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("constant/transportProperties", "0.0001", "1", "under the 5"),
        ("[1-9]*/nut", "nutkWallFunction", "nutLowReWallFunction", "over the 5"),
    ],
)
def test_y_plus_must_suit_the_wall_treatment(logged, project, file, old, new, message):
    replace(next(logged("turbulent").glob(file)), old, new)
    check = the_check(project.check(), "PC753", "floor")
    assert check.status is Status.WARN and message in check.message


def test_the_courant_number_is_the_one_that_the_solver_printed(logged, project):
    """icoFoam prints it from the flux of the step before."""
    folder = logged("large-steps")
    printed = float(re.findall(r"Courant.* max: (\S+)", (folder / "log.icoFoam").read_text())[-1])
    from_log = the_check(project.check(declared("time = 1.2")), "PC754")
    (folder / "log.icoFoam").unlink()
    report = project.check(declared("time = 1.2"))
    assert the_check(report, "PC754").value == pytest.approx(printed, rel=1e-4)
    assert from_log.status is Status.WARN and report.decision == "REVIEW"
    assert the_check(project.check(declared("courant = 3")), "PC754").passed


@pytest.mark.parametrize("key", ["courant = 1", "y-plus = [0, 1]"])
def test_a_declared_limit_that_nothing_can_judge_fails(project, key):
    project.write("line.csv", "x,T\n0,300\n1,301\n")
    assert fired(project.check(f'[[result]]\npath = "line.csv"\n{key}')) == {"PC004"}


def test_the_reynolds_number_is_on_the_width_of_the_inlet(logged, project):
    logged("fast")
    assert the_check(project.check(), "PC505").value == pytest.approx(1 * 1 / 2e-5)


def test_backflow_needs_an_outlet_that_does_not_provide_for_it(case, project):
    folder = case("stopped-early")
    assert the_check(project.check(), "PC208", "outlet").is_finding
    replace(folder / "4/U", "zeroGradient;", "inletOutlet; value uniform (0 0 0);")
    assert not checks_of(project.check(), "PC208")


def test_one_phase_only(case, project):
    folder = case("sloshing")
    assert the_check(project.check(), "PC406").passed
    (folder / "0.1/alpha.water").write_text(
        re.sub(r"(?s)nonuniform.*?\)\s*;", "uniform 0;", (folder / "0.1/alpha.water").read_text())
    )
    assert "alpha.water is 0 everywhere" in the_check(project.check(), "PC406").message


def test_a_mean_y_plus_that_suits_does_not_cover_for_much_of_the_wall(case, project):
    case("turbulent")
    spread = the_check(project.check(), "PC753", "floor").evidence
    assert the_check(
        project.check(declared(f"y-plus = [{1.01 * spread['min']}, 1e4]")), "PC753", "floor"
    ).passed
    check = the_check(project.check(declared(f"y-plus = [{0.99 * spread['mean']}, 1e4]")), "PC753", "floor")
    assert check.status is Status.WARN and "on a third of floor" in check.message
