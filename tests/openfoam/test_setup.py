"""The input by itself (PC207) and against its result (PC209), in both lines of OpenFOAM."""

import re
import shutil

import numpy as np
import pytest

from pinneapple_check.records import Status
from pinneapple_check.solvers import case_at
from tests.mutations import mutants
from tests.openfoam.editing import latest, replace
from tests.support import checks_of, fired, the_check


@pytest.fixture(params=["meshed", "bare"])
def unrun(logged, request):
    folder = logged("turbulent")
    for path in (*folder.glob("[1-9]*"), *[folder / "constant/polyMesh"] * (request.param == "bare")):
        shutil.rmtree(path)
    (folder / "log.simpleFoam").unlink()
    return folder


def line_of(check):
    with open(check.location.path) as file:  # noqa: PTH123
        return file.readlines()[check.location.line - 1]


def test_a_case_that_has_not_run_is_a_target_and_no_error(unrun, project):
    for paths in ([], ["case/0/U"]):
        report = project.check(paths=paths)
        assert the_check(report, "PC207").passed
        assert (report.exit_status(), report.decision) == (0, "REVIEW")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("0/k", "outlet {", "exit {", "no patch exit"),
        ("0/U", "inlet { type fixedValue", "inlet { type empty", "is of the type patch"),
        ("0/U", "outlet { type zeroGradient;", "outlet { type noSlip;", None),
        (
            "0/p",
            '".*" { type zeroGradient;',
            '".*" { type fixedValue; value uniform 0;',
            "both fixed on inlet",
        ),
        ("0/p", "[0 2 -2", "[1 -1 -2", "needs p in m2/s2"),
        ("0/epsilon", "epsilonWallFunction", "zeroGradient", "needs a wall function"),
        ("0/nut", "inlet { type calculated", "inlet { type nutkWallFunction", "is no wall"),
        ("constant/transportProperties", "nu 0.0001", "nu -0.0001", "no material has"),
        ("0/nut", "\n}", "\n", "does not parse"),
        ("constant/turbulenceProperties", "kEpsilon", "kOmegaSST", "needs the field omega"),
    ],
)
def test_a_mistake_is_found_in_the_file_that_has_it(unrun, project, file, old, new, message):
    replace(unrun / file, old, new)
    check = checks_of(project.check(paths=f"case/{file}"), "PC207")[0]
    assert check.status is Status.FAIL
    if message:
        assert message in check.message and check.location.path == f"case/{file}"


def test_a_scheme_that_nothing_gives(unrun, project):
    replace(unrun / "system/fvSchemes", "    default Gauss linear;\n", "    default none;\n")
    replace(unrun / "system/fvSchemes", "k|omega|epsilon", "k|omega")
    assert {check.subject for check in project.check().findings} == {
        "div(phi,epsilon)",
        "div((nuEff*dev2(T(grad(U)))))",
    }


def test_a_pressure_that_nothing_fixes(unrun, project):
    replace(unrun / "0/p", "type fixedValue; value uniform 0;", "type zeroGradient;")
    assert not project.check().findings
    replace(unrun / "system/fvSolution", "pRefCell 0; pRefValue 0;", "")
    assert "nothing sets the level of p" in the_check(project.check(), "PC207").message


@pytest.mark.parametrize(
    ("script", "quiet"), [("cp -r 0.orig 0", False), ("runApplication makeFields", True)]
)
def test_what_a_script_may_make_is_not_missed(unrun, project, script, quiet):
    (unrun / "0").rename(unrun / "0.orig")
    (unrun / "0.orig/k").unlink()
    project.write("case/Allrun", f"{script}\nrunApplication blockMesh\nrunApplication $(getApplication)\n")
    assert the_check(project.check(), "PC207").passed == quiet


def test_an_uncorrected_scheme_needs_an_orthogonal_mesh(case, project):
    folder = case("cavity")
    replace(folder / "system/fvSchemes", "linear corrected", "linear uncorrected")
    assert the_check(project.check(), "PC207").passed
    points = folder / "constant/polyMesh/points"
    rows = [
        line.strip("()").split() if line.count(" ") == 2 and line[0] == "(" else line
        for line in points.read_text().splitlines()
    ]
    sheared = (x if isinstance(x, str) else f"({float(x[0]) + float(x[1])} {x[1]} {x[2]})" for x in rows)
    points.write_text("\n".join(sheared))
    check = the_check(project.check(), "PC207")
    assert "by 45 degrees" in check.message and "uncorrected" in line_of(check)


def test_air_in_celsius_is_seen_in_the_input(case, project):
    path = case("filling") / "0/T"
    assert not project.check().findings
    replace(path, "internalField uniform 300", "internalField uniform 20")
    assert fired(project.check()) == {"PC207"}


def test_frozen_air_is_seen_in_the_result(case, project):
    replace(case("supersonic") / "constant/thermophysicalProperties", "11640", "28.9")
    assert the_check(project.check(), "PC503", "T of air").is_finding


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("0/U", "uniform (1 0 0)", "uniform (1.001 0 0)", "is now (1.001 0 0)"),
        ("0/U", "roof { type noSlip", "roof { type slip", "is now slip"),
        ("0/nut", "nutkWall", "nutUWall", "is now nutUWallFunction"),
        ("constant/turbulenceProperties", "kEpsilon", "realizableKE", "the log names kEpsilon"),
        ("constant/turbulenceProperties", "simulationType RAS", "simulationType laminar", "now laminar"),
        ("constant/transportProperties", "nu 0.0001", "nu 0.00011", "was computed with 0.0001:"),
        ("constant/transportProperties", "nu 0.0001", "nu 1e-06", "was computed with 0.0001:"),
    ],
)
def test_an_edit_after_the_run_makes_the_result_stale(logged, project, file, old, new, message):
    folder = logged("turbulent")
    assert the_check(project.check(), "PC209").passed
    replace(folder / file, old, new)
    check = checks_of(project.check(), "PC209")[0]
    assert message in check.message and new in line_of(check)


def test_the_fields_tell_the_model_where_there_is_no_log(logged, project):
    folder = logged("turbulent")
    (folder / "log.simpleFoam").unlink()
    replace(folder / "constant/turbulenceProperties", "kEpsilon", "kOmegaSST")
    assert "holds epsilon and no omega" in the_check(project.check(), "PC209").message


def test_conditions_are_not_compared_after_a_restart(logged, project):
    replace(logged("edited") / "log.simpleFoam", "mesh for time = 0", "mesh for time = 20")
    assert not checks_of(project.check(), "PC209")


@pytest.mark.parametrize("directive", ["#print", "#dump", '#codeBlock\n#codeInclude "a.H"\n#endCodeBlock'])
def test_a_directive_without_an_argument_hides_nothing(logged, project, directive):
    replace(logged("turbulent") / "constant/turbulenceProperties", "on; }", f"on;\n{directive}\n}}")
    assert the_check(project.check(), "PC301").passed


def test_a_viscosity_law_in_the_block_of_the_model(logged, project):
    replace(
        logged("turbulent") / "constant/turbulenceProperties", "on; }", "on; viscosityModel BirdCarreau; }"
    )
    assert "BirdCarreau" in the_check(project.check(), "PC301").message


@pytest.mark.parametrize(
    ("name", "application", "file"),
    [
        ("conduction", "laplacianFoam", None),
        ("tracer", "scalarTransportFoam", None),
        ("hump", "simpleFoam", "constant/porosityProperties"),
    ],
)
def test_the_files_tell_a_solver_that_is_not_named(case, project, name, application, file):
    folder = case(name)
    replace(folder / "system/controlDict", f"application {application};", "")
    if file:
        (folder / file).write_text("filter { type DarcyForchheimer; cellZone all; d (9 9 9); f (9 9 9); }")
    assert the_check(project.check(), "PC301").passed == (not file)  # only porousSimpleFoam reads that


def test_zonal_initial_values_are_no_fault_and_no_missing_field(case, project):
    folder = case("far-apart")
    for time in ("0.1", "0.2"):
        shutil.rmtree(folder / time, ignore_errors=True)
    replace(
        folder / "0/U",
        "internalField uniform (0 0 0);",
        "internalField { type zonal; defaultValue (0 0 0); }",
    )
    report = project.check()
    assert not report.findings and "has written only this time" in the_check(report, "PC301").message


def test_named_dimensions_and_values_with_units(case):
    folder = case("hump")
    replace(folder / "0/p", "[0 2 -2 0 0 0 0]", "[pressure]")
    replace(folder / "0/p", "internalField uniform 0", "internalField uniform 2 [bar]")
    replace(folder / "0/U", "(1 0 0)", "(#neg 3 0 0)")
    fields = latest(folder, time=0).fields
    assert (fields["p"].unit, fields["p"].values[0]) == ("kg m-1 s-2", 2e5)
    assert fields["U"].conditions["inlet"].value[0].tolist() == [-3, 0, 0]


def test_local_time_steps_are_steady_and_dissipation_adds_no_mass(case, project):
    folder = case("filling")
    project.write("case/constant/fvOptions", "heating { type viscousDissipation; }")
    assert the_check(project.check(), "PC101").passed
    replace(folder / "system/fvSchemes", "default Euler", "default localEuler")
    assert latest(folder).solver.steady


@pytest.mark.parametrize(
    "name", ["0/U", "0/nut", "system/blockMeshDict", "system/fvSchemes", "system/fvSolution"]
)
def test_no_damage_to_the_input_is_an_internal_error(unrun, name):
    """Forty mutants of each file."""
    for text in mutants((unrun / name).read_text(), 40):
        (unrun / name).write_text(text)
        case = case_at(unrun)
        assert all(flaw.message for flaw in case.flaws(case.mesh()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"(hex \([\d ]+\) \()", r"\g<1>1", "blocks now have"),
        ("vertices", "scale 2; vertices", "now have a corner"),
    ],
)
def test_blocks_that_were_edited_after_meshing(logged, project, old, new, message):
    folder = logged("turbulent")
    mesh, blocks = case_at(folder).mesh(), folder / "system/blockMeshDict"
    low, high = (" ".join(map(str, end(mesh.read_polygons().points, axis=1))) for end in (np.min, np.max))
    made = f"Exec   : blockMesh\n  boundingBox: ({low}) ({high})\n  nPoints: 1\n  nCells: {mesh.cell_count}\n"
    (folder / "log.blockMesh").write_text(made)
    assert the_check(project.check(), "PC209").passed
    blocks.write_text(re.sub(old, new, blocks.read_text()))
    assert message in the_check(project.check(), "PC209").message
    replace(folder / "log.blockMesh", "nCells: ", "nCells: 9")  # another tool went on from there
    assert the_check(project.check(), "PC209").passed


def test_a_time_that_an_earlier_run_left_behind(logged, project):
    folder = logged("turbulent")
    shutil.copytree(folder / "43", folder / "90")
    assert "converged at 43, so time 90 is from another" in the_check(project.check(), "PC209").message
