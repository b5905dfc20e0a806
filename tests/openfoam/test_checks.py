"""Whole runs on cases that OpenFOAM solved: quiet on the correct ones, and sharp on their faulty twins."""

import re
import shutil
from pathlib import Path

import pytest

from pinneapple_check.records import Status
from pinneapple_check.report import render
from tests.openfoam.editing import declared, replace, scale_vectors
from tests.openfoam.make_cases import SCHEMES
from tests.support import ROOT, checks_of, fired, the_check

FLOW = ("PC101", "PC102", "PC301")


def line_of(check):
    path, line = check.location
    return path, Path(path).read_text().splitlines()[line - 1].strip()


@pytest.mark.parametrize(
    ("name", "rules", "most"),
    [
        *((name, FLOW, 1e-5) for name in ("hump", "binary", "decomposed", "collated", "warped", "polyhedra")),
        *(
            (name, FLOW, 1e-5)
            for name in ("turbulent", "cavity", "periodic", "periodic-decomposed", "slip-roof")
        ),
        *((name, FLOW, 1e-3) for name in ("uniform", "swirl", "three-digits", "euler")),
        ("backward", FLOW, 1e-4),
        ("conduction", ("PC103", "PC301", "PC404"), 1e-5),
        ("two-materials", ("PC103", "PC301"), 1e-5),
        ("warming", ("PC103", "PC301", "PC404"), 2e-3),
        ("tracer", ("PC301",), 1e-3),
        ("bracket", ("PC104",), 1e-5),
        *((name, ("PC101", "PC102"), 1e-5) for name in ("sloshing", "filling", "piston", "stirred")),
    ],
)
def test_a_correct_run_holds_to_its_solvers_tolerance_with_no_configuration(case, project, name, rules, most):
    case(name)
    report = project.check()
    assert not report.findings, report.summary()
    for rule in rules:
        found = the_check(report, rule)
        assert found.passed and found.value < most + found.evidence.get("noise", 0.0)


@pytest.mark.parametrize("name", [name for name in SCHEMES if name != "QUICK"])
def test_each_scheme_is_reproduced_and_told_from_the_default(solved, case, project, name):
    folder = case(f"scheme-{name}")
    own = the_check(project.check(select=["PC301"]), "PC301").value
    assert own < (5e-3 if name == "vanLeer" else 3e-5)  # with this limiter on |U|, the solver itself stalls
    shutil.copy(solved / "hump/system/fvSchemes", folder / "system")
    assert the_check(project.check(select=["PC301"]), "PC301").value > max(5 * own, 1e-3)


@pytest.mark.parametrize(
    ("name", "rule", "file", "text"),
    [
        ("stopped-early", "PC301", "system/controlDict", "endTime 4;"),
        ("loose-pressure", "PC101", "system/fvSolution", "tolerance 0.5"),
        ("loose-pressure", "PC102", "system/fvSolution", "tolerance 0.5"),
        ("conduction-stopped-early", "PC103", "system/controlDict", "endTime 1;"),
        ("conduction-stopped-early", "PC301", "system/controlDict", "endTime 1;"),
        ("bracket-stopped-early", "PC104", "system/controlDict", "endTime 1;"),
        ("open-roof", "PC203", "0/U", "roof {"),
    ],
)
def test_a_faulty_run_is_caught_at_the_line_to_change(case, project, name, rule, file, text):
    case(name)
    [finding] = [check for check in checks_of(project.check(), rule) if check.is_finding]
    path, line = line_of(finding)
    assert path == f"case/{file}"
    assert text in line


@pytest.mark.parametrize(
    ("name", "rule", "reason"),
    [
        ("scheme-QUICK", "PC301", "convection scheme 'bounded Gauss QUICK'"),
        ("crank-nicolson", "PC301", "not 'CrankNicolson 0.9'"),
        ("far-apart", "PC301", "three more steps with `writeInterval 1` in"),
        ("piston", "PC301", "motion of the mesh"),
        ("bracket", "PC301", "PC104"),
        ("still-water", "PC101", "at rest"),
        ("still-water", "PC102", "at rest"),
        ("come-to-rest", "PC102", "come to rest"),
    ],
)
def test_what_cannot_be_reproduced_is_not_run_with_the_reason(case, project, name, rule, reason):
    case(name)
    report = project.check()
    assert not report.findings
    assert the_check(report, rule).status is Status.NOT_RUN
    assert reason in the_check(report, rule).message


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("constant/fvModels", "fan { type actuationDisk; }", "the source 'fan'"),
        ("system/fvOptions", '#includeEtc "somewhere"', "#includeEtc"),
        ("constant/transportProperties", "transportModel BirdCarreau; nu 0.01;", "viscosity law BirdCarreau"),
        ("constant/transportProperties", 'nu #calc "0.1*0.1";', "nu"),
        ("constant/turbulenceProperties", "simulationType RAS; RAS { RASModel LRR; }", "model 'LRR'"),
        ("constant/turbulenceProperties", "simulationType RAS; RAS { model kOmega; }", "keep nut"),
        ("system/fvSchemes", "ddtSchemes { default steadyState; } gradSchemes {", "fvSchemes, line 1"),
    ],
)
def test_a_term_that_the_settings_add_or_hide_stops_only_the_residual(case, project, file, text, reason):
    (case("hump") / file).write_text(text)
    report = project.check()
    assert fired(report) <= {"PC207", "PC754"}
    assert the_check(report, "PC301").status is Status.NOT_RUN
    assert reason in the_check(report, "PC301").message


@pytest.mark.parametrize(
    ("name", "nu"), [("hump", 0.01), ("euler", 0.01), ("backward", 0.01), ("cavity", 0.05)]
)
def test_a_declared_viscosity_overrides_the_case_and_the_finding_fits_the_true_one(case, project, name, nu):
    case(name)
    check = the_check(project.check(declared(f"parameters = {{ nu = {3 * nu} }}")), "PC301")
    assert check.status is Status.FAIL
    assert check.evidence["fits"]["nu"] == pytest.approx(1 / 3, rel=0.01)
    assert check.location.path == "pinneapple.toml"


def test_a_viscosity_that_was_edited_after_the_run_is_found_at_its_line(case, project):
    replace(case("hump") / "constant/transportProperties", "nu 0.01", "nu 0.002")
    check = the_check(project.check(), "PC301")
    assert "fits nu = 0.01, not 0.002" in check.message
    assert line_of(check) == ("case/constant/transportProperties", "nu 0.002;")


def test_the_viscosity_of_a_turbulent_run_is_fitted_too(case, project):
    replace(case("turbulent") / "constant/transportProperties", "1e-05", "0.01")
    check = the_check(project.check(), "PC301")
    assert check.is_finding and line_of(check) == ("case/constant/transportProperties", "nu 0.01;")
    assert check.evidence["fits"]["nu"] < 0.01


def test_a_large_split_step_is_not_judged(case, project):
    case("large-steps")
    check = the_check(project.check(declared("tolerances = { residual = 1e-3 }")), "PC301")
    assert check.status is Status.NOT_RUN
    assert "smaller steps" in check.message


def test_a_velocity_that_is_not_that_of_its_flux_is_caught_between_distant_times(case, project):
    scale_vectors(case("far-apart") / "0.3/U", 1.5)
    check = the_check(project.check(), "PC301")
    assert check.status is Status.FAIL
    assert check.location.path == "case/0.3/U"


@pytest.mark.parametrize(("start", "is_blamed"), [("(0 0 0)", True), ("(1 0 0)", False)])
def test_a_lasting_difference_from_the_flux_is_a_fault_in_a_run_from_rest(case, project, start, is_blamed):
    folder = case("far-apart")
    for path in folder.glob("0.*/U"):
        scale_vectors(path, 1.5)
    initial = folder / "0/U"
    initial.write_text(re.sub(r"(internalField\s+uniform) \(.*?\)", rf"\1 {start}", initial.read_text()))
    assert ("between U and phi" in the_check(project.check(), "PC301").evidence["method"]) == is_blamed


def test_times_that_are_a_few_steps_apart_give_a_rate_to_judge_by(case, project):
    properties = case("settling") / "constant/transportProperties"
    check = the_check(project.check(), "PC301")
    assert check.passed and check.value < check.evidence["noise"] < check.tolerance
    replace(properties, "nu 0.1", "nu 0.13")
    check = the_check(project.check(), "PC301")
    assert check.status is Status.FAIL and check.evidence["fits"]["nu"] == pytest.approx(1 / 1.3, rel=0.03)


@pytest.mark.parametrize(("name", "nu"), [("hump", 0.01), ("cavity", 0.05), ("settling", 0.1)])
@pytest.mark.parametrize(("factor", "status"), [(1.02, Status.PASS), (1.08, Status.FAIL)])
def test_larger_terms_do_not_hide_a_wrong_viscosity(case, project, name, nu, factor, status):
    replace(case(name) / "constant/transportProperties", f"nu {nu}", f"nu {nu * factor}")
    assert the_check(project.check(select=["PC301"]), "PC301").status is status


def test_such_a_rate_clears_a_budget_that_closes_and_no_other(case, project):
    properties = case("warming-far-apart") / "constant/transportProperties"
    assert the_check(project.check(), "PC103").passed
    replace(properties, "DT 0.1", "DT 0.15")
    report = project.check()
    assert the_check(report, "PC103").status is Status.NOT_RUN and "PC301" in fired(report)


def test_a_flow_that_is_written_once_in_each_period_is_not_taken_for_steady(case, project):
    case("pulsed")
    check = the_check(project.check(), "PC301")
    assert check.status is Status.NOT_RUN and "period of its written times" in check.message


def test_what_a_value_that_is_not_finite_stops_stands_under_its_finding(case, project):
    path = case("heated") / "600/U"
    path.write_text(re.sub(r"(?m)^\(\S+ (\S+ \S+)\)$", r"(nan \1)", path.read_text(), count=1))
    text = render(project.check(), "text")
    assert "(not run) U is not finite" not in text
    assert re.search(r"\| also .*PC103.*PC301: U is not finite", text)


@pytest.mark.parametrize("removed", [(), ("0.02",), ("0.01", "0.02")])
def test_what_a_sudden_stop_leaves_in_the_cell_velocities_is_no_fault(case, project, removed):
    folder = case("just-stopped")
    for time in removed:
        shutil.rmtree(folder / time)
    assert not project.check().findings


def test_a_stalled_run_is_told_that_its_limiter_may_be_why(case, project):
    case("stalled")
    check = the_check(project.check(), "PC301")
    assert check.status is Status.FAIL
    assert any("limiter of 'bounded Gauss MUSCL'" in note for note in check.notes)


def test_a_supersonic_stream_is_no_wall_but_a_slow_one_leaks(case, project):
    folder = case("supersonic")
    assert not project.check().findings
    replace(folder / "0.05/U", "(3 -0.5 0)", "(0.3 -0.05 0)")
    assert [check.rule for check in project.check().findings] == ["PC203", "PC209"]


def test_a_wall_whose_condition_is_made_to_pass_flow_may_do_so(case, project):
    path = case("open-roof") / "400/U"
    replace(path, "fixedValue", "fixedNormalInletOutletVelocity")
    assert not project.check(select=["PC203"]).findings


def test_without_phi_only_the_balance_is_judged_and_more_loosely(case, project):
    folder = case("hump")
    (folder / "400/phi").unlink()
    report = project.check()
    assert [the_check(report, rule).status.value for rule in FLOW] == ["pass", "not_run", "not_run"]
    assert the_check(report, "PC101").tolerance == 5e-2
    scale_vectors(folder / "400/U", 0.6)
    assert the_check(project.check(), "PC101").value == pytest.approx(0.25, abs=0.01)


def test_the_balance_reads_neither_cell_fields_nor_geometry(case, project):
    folder = case("hump")
    for name in ("points", "faces", "neighbour"):
        (folder / "constant/polyMesh" / name).unlink()
    for name in ("U", "p"):
        (folder / "400" / name).write_bytes((folder / "400" / name).read_bytes()[:1000])
    assert [(check.rule, check.passed) for check in project.check(select=["PC101"]).checks] == [
        ("PC101", True)
    ]
    assert "PC001" in fired(project.check())


def test_the_layout_of_openfoam_org(case, project):
    folder = case("turbulent")
    replace(
        folder / "system/controlDict",
        "application simpleFoam;",
        "application foamRun; solver incompressibleFluid;",
    )
    for old in ("transportProperties", "turbulenceProperties"):
        (folder / "constant" / old).unlink()
    project.write("case/constant/physicalProperties", "viscosityModel constant; nu 1e-05 [m^2/s];")
    project.write("case/constant/momentumTransport", "simulationType RAS; RAS { model kOmegaSST; }")
    assert the_check(project.check(), "PC301").value < 3e-5


def test_a_case_without_an_application_is_known_by_its_fields(case, project):
    replace(case("stopped-early") / "system/controlDict", "application simpleFoam;", "")
    assert fired(project.check()) == {"PC208", "PC301"}


def test_each_region_is_discovered_and_a_solid_can_be_declared(case, project):
    case("two-solids")
    assert {check.target for check in project.check().checks} == {"case:cold", "case:hot"}
    report = project.check(declared('region = "hot"', 'physics = "heat"', "parameters = { k = 20 }"))
    assert all(the_check(report, rule, "T").passed for rule in ("PC103", "PC301", "PC404"))


@pytest.mark.parametrize(
    ("name", "condition", "rule", "holds"),
    [
        ("hump", "bc.inlet.U = [1, 0, 0]", "PC201", True),
        ("hump", "bc.inlet.U = [1.1, 0, 0]", "PC201", False),
        ("hump", "bc.wall.U = [0, 0, 0]", "PC201", True),
        ("hump", 'bc."y=max".U = [0, 0, 0]', "PC201", True),
        ("hump", 'bc."y=max".U = [1, 0, 0]', "PC201", False),
        ("slip-roof", "bc.roof.U = { slip = true }", "PC201", True),
        ("open-roof", "bc.roof.U = { slip = true }", "PC201", False),
        ("conduction", "bc.floor.T = { gradient = 40 }", "PC204", True),
        ("conduction", "bc.floor.T = { gradient = -40 }", "PC204", False),
        ("conduction", "bc.roof.T = { gradient = 0 }", "PC204", True),
        ("conduction", "bc.inlet.T = { gradient = 0 }", "PC204", False),
        ("periodic", 'bc.inlet.U = { periodic = "outlet" }', "PC205", True),
        ("conduction", 'bc.inlet.T = { periodic = "outlet" }', "PC205", False),
        ("warming", "ic = { T = 300 }", "PC202", True),
        ("warming", "ic = { T = 350 }", "PC202", False),
        ("sloshing", 'conserved = ["alpha.water"]', "PC105", True),
        ("filling", 'conserved = ["p"]', "PC105", False),
        ("cavity", 'integrals = [{ of = "1 + 0*p", equals = 0.2 }]', "PC106", True),
        ("cavity", 'integrals = [{ of = "1 + 0*p", equals = 0.21 }]', "PC106", False),
    ],
)
def test_declared_conditions(case, project, name, condition, rule, holds):
    case(name)
    check = the_check(project.check(declared(condition), select=[rule]), rule)
    assert check.status is (Status.PASS if holds else Status.FAIL), check.message


def test_a_wrong_boundary_value_points_at_the_patch_in_the_initial_field(case, project):
    case("hump")
    path, line = line_of(the_check(project.check(declared("bc.inlet.U = [2, 0, 0]")), "PC201"))
    assert (path, line.split()[0]) == ("case/0/U", "inlet")


def test_a_misspelt_patch_is_a_fault_of_the_declaration(case, project):
    case("hump")
    assert (
        "did you mean 'inlet'"
        in the_check(project.check(declared("bc.Inlet.U = [1, 0, 0]")), "PC003").message
    )


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("cavity", "bc.roof.U = [1, 0, 0]"),
        ("cavity", 'bc."y=max".U = [1, 0, 0]'),
        ("slip-roof", "bc.roof.U = { slip = true }"),
    ],
)
def test_a_wall_that_moves_needs_a_declaration_only_in_a_declared_target(case, project, name, cure):
    case(name)
    assert not project.check().findings
    warning = the_check(project.check(declared()), "PC203", "roof")
    assert warning.status is Status.WARN
    assert warning.value > 0.5
    assert not project.check(declared(cure)).findings


@pytest.mark.parametrize("name", ["piston", "stirred"])
def test_a_wall_that_moves_with_its_mesh_or_frame_never_does(case, project, name):
    case(name)
    walls = checks_of(project.check(declared("bc.roof.U = [1, 0, 0]"), select=["PC203"]), "PC203")
    assert walls
    assert all(check.passed for check in walls)


def test_a_typed_equation_is_judged_too(case, project):
    case("conduction")
    for source, holds in ((0, True), (500, False)):
        assert (
            the_check(project.check(declared(f'equation = "lap(T) = {source}"')), "PC301", "equation").passed
            is holds
        )


@pytest.mark.parametrize(
    ("name", "equation"),
    [
        ("tracer", '"dt(T) + dot(U, grad(T)) = D*lap(T)"'),
        ("hump", '"dot(U, grad(U)) + grad(p) = D*lap(U)"'),
        ("euler", '"D*lap(U) - grad(p) = dt(U) + dot(U, grad(U))"'),
    ],
)
def test_a_typed_equation_gets_the_solvers_schemes(case, project, name, equation):
    case(name)
    right, wrong = (
        the_check(
            project.check(declared(f"equation = {equation}\nparameters.D = {each}")), "PC301", "equation"
        )
        for each in (0.01, 0.1)
    )
    assert right.value < 1e-3
    assert right.evidence["method"] == "under the solver's own schemes"
    assert wrong.status is Status.FAIL


def test_a_wrong_velocity_does_not_swell_the_size_of_its_own_terms(case, project):
    case("turbulent")
    path = max(Path("case").glob("[1-9]*/U"), key=lambda each: float(each.parent.name))
    scale_vectors(path, 1000)
    assert the_check(project.check(select=["PC301"]), "PC301").status is Status.FAIL


def test_the_example(project):
    example = ROOT / "examples/openfoam"
    assert not project.check(paths=[example / "converged"]).findings
    assert fired(project.check(paths=[example / "stopped-early"])) == {"PC208", "PC301"}
    assert not project.check(config=example / "declared.toml", targets=["as-specified"]).findings
    assert fired(project.check(config=example / "declared.toml", targets=["another-oil"])) == {"PC301"}
