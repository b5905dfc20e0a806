"""Input that was switched off, or changed after the run, where no log tells."""

import numpy as np
import pytest

from pinneapple_check.records import Decision, Status
from pinneapple_check.solvers import case_at
from tests.mutations import mutants
from tests.openfoam.editing import latest, replace
from tests.support import fired, the_check

MODEL, FLUID = "constant/turbulenceProperties", "constant/transportProperties"
THERMO, BLOCKS = "constant/thermophysicalProperties", "system/blockMeshDict"


def test_a_model_that_is_switched_off_is_one_finding(case, project):
    folder = case("turbulence-off")
    assert fired(project.check()) == {"PC207"}
    replace(folder / "system/controlDict", "startFrom startTime", "startFrom latestTime")
    report = project.check()
    assert fired(report) == {"PC505"} and report.decision is Decision.REVIEW
    replace(folder / MODEL, "turbulence off", "turbulence on")
    assert "k was not solved for" in the_check(project.check(), "PC209").message


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("spalding", "kEpsilon", "RNGkEpsilon", "0.09 k^2/epsilon and not 0.0845"),
        ("spalding", "turbulence on;", "turbulence on; kEpsilonCoeffs { Cmu 0.1; }", "and not 0.1 k"),
        ("spalding", "kEpsilon", "realizableKE", "0.09 k^2/epsilon in every cell"),
        ("realizable", "realizableKE", "kEpsilon", "is not 0.09 k^2/epsilon"),
        ("k-omega", "kOmega", "kOmegaSST", "is k/omega in every cell"),
        ("turbulent", "kOmegaSST", "kOmega", "is not k/omega"),
    ],
)
def test_nut_tells_models_with_the_same_fields_apart(case, project, name, old, new, message):
    path = case(name) / MODEL
    assert the_check(project.check(select=["PC209"]), "PC209").passed
    replace(path, old, new)
    assert message in the_check(project.check(select=["PC209"]), "PC209").message


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "rule", "message"),
    [
        ("k-omega", FLUID, "1e-05", "1.2e-05", "PC209", "computed with 1e-05"),
        ("spalding", FLUID, "1e-05", "1.2e-05", "PC209", "computed with 1e-05"),
        ("turbulent-gas", THERMO, "mu 1e-4", "mu 2e-4", "PC209", "0.5 times the viscosity"),
        ("realizable", FLUID, "1e-05", "2e-05", "PC301", "fits nu = 1e-05"),
        ("rough-gas", THERMO, "mu 1e-4", "mu 2e-4", "PC301", "0.5 times the molecular viscosity"),
    ],
)
def test_the_eddy_viscosity_hides_no_edit_of_the_molecular_one(
    case, project, name, file, old, new, rule, message
):
    path = case(name) / file
    assert the_check(project.check(select=[rule]), rule).passed
    replace(path, old, new)
    check = the_check(project.check(select=[rule]), rule)
    assert check.status is Status.FAIL and message in " ".join([check.message, *check.notes])


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("(8 5 1)", "(16 5 1)", Status.FAIL),
        ("(8 5 1)", "(10 4 1)", Status.FAIL),
        ("(1 2 1)", "(1 3 1)", Status.FAIL),
        ("vertices", "scale 2; vertices", Status.WARN),
    ],
)
def test_blocks_are_held_against_the_mesh_itself(case, project, old, new, status):
    folder = case("renumbered")
    assert project.check().decision is Decision.APPROVED
    replace(folder / BLOCKS, old, new)
    report = project.check()
    assert the_check(report, "PC209").status is status and report.decision is Decision.REVIEW
    (folder / "Allrun").write_text("blockMesh\nrefineMesh -overwrite\ntransformPoints -scale 0.5\n")
    assert the_check(project.check(), "PC209").passed


def test_a_mesh_that_was_refined_by_hand_is_not_stale(case, project):
    case("refined")
    assert the_check(project.check(), "PC209").passed


def test_a_mesh_that_moves_has_left_its_blocks(case, project):
    folder = case("piston")
    mesh = latest(folder).geometry
    high = " ".join(map(str, np.ptp(mesh.read_polygons().points, axis=1)))
    made = f"Exec   : blockMesh\n boundingBox: (0 0 0) ({high})\n nPoints: 1\n nCells: {mesh.cell_count}\n"
    (folder / "log.blockMesh").write_text(made)
    assert the_check(project.check(), "PC209").passed


def test_no_damage_to_the_blocks_is_an_internal_error(case):
    folder = case("renumbered")
    frame = latest(folder)
    for text in mutants((folder / BLOCKS).read_text(), 100):
        (folder / BLOCKS).write_text(text)
        assert all(flaw.message for flaw in case_at(folder).changes(frame))
