"""Cases that SU2 solved."""

import shutil
import tarfile

import pytest

from tests.mutations import mutants
from tests.openfoam.editing import replace
from tests.su2.make_cases import ARCHIVE
from tests.support import checks_of, fired, the_check


@pytest.fixture
def case(project):
    def unpack(name):
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(project.root, [x for x in archive if x.name.startswith(name)])
        return (project.root / name).rename(project.root / "case")

    return unpack


@pytest.mark.parametrize("name", ["liquid", "scaled"])
def test_the_folder_is_one_target_with_its_physics_walls_and_history(case, project, name):
    case(name)
    report = project.check()
    assert [(target.name, target.decision) for target in report.targets] == [("case/duct.cfg", "APPROVED")]
    assert {"PC005", "PC102", "PC201", "PC209", "PC301", "PC755"} <= {
        x.rule for x in report.checks if x.passed
    }
    assert not report.findings


@pytest.mark.parametrize("name", ["gas", "unsteady"])
def test_an_equation_that_is_not_known_is_no_finding_and_no_pass(case, project, name):
    case(name)
    report = project.check()
    assert not report.findings and report.decision == "REVIEW"
    assert the_check(report, "PC005").passed


@pytest.mark.parametrize("path", ["case", "case/duct.cfg", "case/history.csv", "case/duct.su2"])
def test_an_early_stop_is_caught_from_any_of_its_files(case, project, path):
    lines = (case("stopped-early") / "duct.cfg").read_text().splitlines()
    check = the_check(project.check(paths=path), "PC755", "residuals")
    assert check.is_finding and lines[check.location.line - 1] == "ITER= 8"


def test_a_history_that_breaks_off_is_incomplete(case, project):
    history = case("liquid") / "history.csv"
    history.write_text(history.read_text()[:5000])
    assert {"PC005", "PC755"} <= fired(project.check())


def test_coefficients_are_quantities(case, project):
    drag = float((case("liquid") / "history.csv").read_text().splitlines()[-1].split(",")[-2])
    check = the_check(project.check('[[result]]\npath = "case"\nbounds = { CD = [-2, -1] }'), "PC401")
    assert check.is_finding and check.evidence["max"] == drag


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("( outlet, 0 )", "( exit, 0 )", "marker outlet has no boundary condition"),
        ("INC_NAVIER_STOKES", "INC_RANS", "needs a turbulence model"),
        ("CFL_NUMBER= 50", "CFL_NUMBER= 50\nCFL_NUMBER= 5", "given twice"),
    ],
)
def test_the_input_is_checked_before_a_run(case, project, old, new, message):
    folder = case("liquid")
    for name in ("history.csv", "vol_solution.vtu"):
        (folder / name).unlink()
    assert the_check(project.check(), "PC207").passed
    replace(folder / "duct.cfg", old, new)
    assert message in the_check(project.check(), "PC207").message


@pytest.mark.parametrize(
    ("name", "key", "old", "new", "was"),
    [
        ("liquid", "MU_CONSTANT", "2.0", "2.1", "2"),
        ("liquid", "MARKER_INLET", "( inlet, 300, 0.5", "( inlet, 300, 0.6", "0.49"),
        ("heated", "MARKER_ISOTHERMAL", "( floor, 350", "( floor, 355", "350"),
        ("heated", "MARKER_HEATFLUX", "( roof, 20000", "( roof, 0", "2e+04"),
        ("heated", "THERMAL_CONDUCTIVITY_CONSTANT", "500", "510", "500"),
        ("scaled", "MARKER_OUTLET", "( outlet, 0", "( outlet, 50", ""),
        ("gas", "MACH_NUMBER", "0.5", "0.51", "0.5"),
        ("cylinder", "AOA", "3", "3.5", "3"),
        ("cylinder", "FREESTREAM_PRESSURE", "90000", "101325", "9e+04"),
        ("turbulent", "REYNOLDS_NUMBER", "100000", "110000", "1e+05"),
        ("turbulent", "KIND_TURB_MODEL", "SA", "SST", "SA"),
    ],
)
def test_an_option_that_was_edited_after_the_run(case, project, name, key, old, new, was):
    path = case(name) / "duct.cfg"
    assert the_check(project.check(), "PC209").passed
    replace(path, f"{key}= {old}", f"{key}= {new}")
    found = the_check(project.check(), "PC209")
    assert found.is_finding
    assert f" {was}" in found.message.partition("but")[2]
    assert path.read_text().splitlines()[found.location.line - 1].startswith(key)


@pytest.mark.parametrize(("viscosity", "rules"), [(2, set()), (4, {"PC301", "PC305"})])
def test_what_is_declared_in_si_holds_of_a_scaled_solution(case, project, viscosity, rules):
    case("heated")
    keys = f'parameters.mu = "{viscosity} Pa s"\nbc.floor.Temperature = {{ value = "350 K", tol = 0.01 }}'
    assert fired(project.check(f'[[result]]\npath = "case"\n{keys}')) == rules


def test_heat_is_approved_only_once_its_equation_is_declared(case, project):
    case("heated")
    assert project.check().targets[0].decision == "REVIEW"
    keys = (
        'equation = "dot(Velocity, grad(Temperature)) = alpha*lap(Temperature)"\nparameters.alpha = 5.53e-4'
    )
    assert project.check(f'[[result]]\npath = "case"\n{keys}').targets[0].decision == "APPROVED"


def test_a_criterion_on_the_pressure_does_not_speak_for_the_heat(case, project):
    case("lukewarm")
    assert "add h to the criterion" in the_check(project.check(), "PC755", "residuals").message


def test_an_unsteady_run_that_ended_before_both_its_limits(case, project):
    path = case("unsteady") / "duct.cfg"
    replace(path, "TIME_ITER= 4", "TIME_ITER= 8")
    assert "PC005" in fired(project.check())
    replace(path, "TIME_ITER= 8", "TIME_ITER= 8\nMAX_TIME= 0.04")
    assert "PC005" not in fired(project.check())


def test_options_as_people_type_them(case, project):
    path = case("liquid") / "duct.cfg"
    clean = [(check.rule, check.message) for check in project.check().checks]
    text = (
        path.read_text()
        .replace("= ", " = ")
        .replace("floor, 0, ", "floor; 0 \\\n ")
        .replace("SOLVER", "solver")
    )
    path.write_bytes(text.replace("\n", "\r\n").replace("NONE", "none % off").encode("utf-8-sig"))
    assert [(check.rule, check.message) for check in project.check().checks] == clean


def test_a_second_file_of_options_does_not_claim_the_result(case, project):
    folder = case("liquid")
    replace(shutil.copy(folder / "duct.cfg", folder / "another.cfg"), "MINVAL= -10", "MINVAL= -13")
    project.write("case/setup.cfg", "[metadata]\nname = x\n")
    report = project.check()
    assert {x.name: x.kind for x in report.targets} == {
        "case/another.cfg": "setup",
        "case/duct.cfg": "result",
    }


@pytest.mark.parametrize("name", ["duct.cfg", "history.csv", "duct.su2"])
def test_no_damage_is_an_internal_error(case, project, name):
    """Forty mutants of each file. `check` itself fails on an internal error."""
    path = case("stopped-early") / name
    for text in mutants(path.read_text(), 40):
        path.write_text(text)
        report = project.check(select=["PC005", "PC20", "PC403", "PC755"])
        assert any(checks_of(report, rule) for rule in ("PC001", "PC403"))
