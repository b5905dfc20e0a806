"""The solvers' own equations: frames, porosity, buoyancy, variable density, energy, phases and species."""

import re
import shutil

import numpy as np
import pytest

from pinneapple_check.records import Decision, Status
from tests.openfoam.editing import declared, latest, replace
from tests.support import checks_of, fired, the_check

RULES = ["PC101", "PC102", "PC103", "PC105", "PC301"]
THERMO, OPTIONS = "constant/thermophysicalProperties", "constant/fvOptions"
HEATED = (
    "heated",
    "heated-liquid",
    "heated-inside",
    "heated-held",
    "room",
    "room-six-digits",
    "room-boussinesq",
)


def scale_values(path, factor):
    path.write_text(
        re.sub(r"(?m)^\d+\.\d+(e-\d+)?$", lambda x: f"{factor * float(x[0]):.12g}", path.read_text())
    )


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        *(
            (x, ["PC301"])
            for x in ("stirred", "porous", "porous-decomposed", "pushed", "single-frame", "thinning")
        ),
        *(
            (x, ["PC103", "PC301"])
            for x in (*HEATED, "conduction-heated", "rubbed", "filling", "conjugate", "two-solids")
        ),
        ("room-warming", ["PC101", "PC102", "PC103", "PC301"]),
        ("mixing", ["PC101", "PC102", "PC103", "PC105", "PC301"]),
        ("closed-tank", ["PC105"]),
    ],
)
def test_a_correct_run_holds_to_its_solvers_tolerance(case, project, name, rules):
    case(name)
    report = project.check(select=RULES)
    assert not report.findings, report.summary()
    for rule in rules:
        found = checks_of(report, rule)
        assert found and all(
            each.passed and each.value < 2e-4 + each.evidence.get("noise", 0) for each in found
        ), report.summary()


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "rule"),
    [
        ("stirred", "constant/MRFProperties", "omega 0.5", "omega -3", "PC301"),
        ("porous", OPTIONS, "e1 (1 0.5 0); e2 (-0.5 1 0)", "e1 (1 0 0); e2 (0 1 0)", "PC301"),
        ("pushed", OPTIONS, "C0 2", "C0 6", "PC301"),
        ("single-frame", "constant/SRFProperties", "rpm 5", "rpm 10", "PC301"),
        ("heated", THERMO, "As 1.5e-3", "As 3e-3", "PC301"),
        ("heated-liquid", THERMO, "Pr 0.7", "Pr 0.8", "PC103"),
        ("heated-inside", OPTIONS, "2000", "2500", "PC103"),
        ("rubbed", OPTIONS, "type", "active no; type", "PC103"),
        ("conduction-heated", OPTIONS, "60", "70", "PC103"),
        ("room", "constant/g", "-9.81", "-5", "PC301"),
        ("room-boussinesq", "constant/transportProperties", "beta 3e-3", "beta 2e-3", "PC301"),
        ("conjugate", "constant/cold/thermophysicalProperties", "kappa 20", "kappa 25", "PC103"),
        ("mixing", THERMO, "molWeight 16", "molWeight 20", "PC105"),
    ],
)
def test_a_result_of_other_settings_is_found(case, project, name, file, old, new, rule):
    replace(case(name) / file, old, new)
    assert rule in fired(project.check(select=RULES))


def test_janaf_and_internal_energy_close_to_what_the_versions_differ_by(case, project):
    case("heated-janaf")
    check = the_check(project.check(select=["PC103"]), "PC103")
    assert check.value < check.evidence["noise"] < 5e-3


def test_the_noise_in_a_fluid_at_rest_is_no_finding(case, project):
    case("room-at-rest")
    assert not project.check(select=RULES).findings


def test_an_imbalance_names_its_flows_and_a_limiter_that_clips(case, project):
    case("heated-clipped")
    check = the_check(project.check(select=["PC103"]), "PC103")
    assert check.is_finding and check.evidence["terms"]["floor"] < -2 * check.evidence["terms"]["outlet"] < 0
    assert any("limitTemperature 'cap'" in note and "320 K" in note for note in check.notes)


def test_a_run_that_was_stopped_early_fails_both_equations(case, project):
    case("heated-stopped-early")
    assert {"PC103", "PC301"} <= fired(project.check(select=RULES))


def test_the_interface_is_blamed_where_each_region_balances(case, project):
    replace(case("two-solids") / "constant/cold/thermophysicalProperties", "kappa 20", "kappa 40")
    found = project.check(select=["PC103"]).findings
    assert {each.subject for each in found} == {"hot_to_cold", "cold_to_hot"}


def test_a_fitted_pressure_passes_no_wrong_flow(case, project):
    folder = case("room-six-digits")
    assert "fitted" in the_check(project.check(select=["PC301"]), "PC301").evidence["method"]
    replace(folder / THERMO, "As 1.5e-3", "As 3e-3")
    assert not the_check(project.check(select=["PC301"]), "PC301").passed


def test_a_source_that_is_not_reproduced_is_left_out_only_if_it_is_local(case, project):
    options = case("porous") / OPTIONS
    options.write_text("disk { type rotorDisk; selectionMode cellSet; cellSet rotor; }")
    assert "no cellZone or cellSet" in the_check(project.check(select=["PC301"]), "PC301").message
    options.write_text("disk { type rotorDisk; cellZone middle; }")
    check = the_check(project.check(select=["PC301"]), "PC301")
    assert check.value < 1e-4 and "outside the cells of the source 'disk'" in check.evidence["method"]
    options.write_text("disk { type coded; cellZone middle; }")
    assert the_check(project.check(select=["PC301"]), "PC301").status is Status.NOT_RUN


ORG_POROSITY = """
    filter { type porosityForce; porosityForce {
        cellZone middle; type DarcyForchheimer; d (200 -3 0); f (2 4 0);
        coordinateSystem { type cartesian; coordinateRotation { type axesRotation; e1 (2 1 0); e3 (0 0 1); } }
    } }"""
ORG_FAN = """
    fan { type semiImplicitSource; cellZone middle; volumeMode absolute;
          sources { U { explicit (0.1 0.02 0); implicit -0.02; } } }
    screen { type porosityForce; porosityForce { cellZone middle; type powerLaw; C0 2; C1 1.5; } }"""
ORG_HEATER = """
    heater { type heatSource; cellZone middle; Q 2000; }
    screen { type porosityForce; porosityForce { cellZone middle; type powerLaw; C0 2; C1 1.5; } }"""
ORG_FRAME = "rotor { cellZone rotor; origin (1 0.45 0); axis (0 0 2); omega 4.774648 [rpm]; }"


@pytest.mark.parametrize(
    ("name", "file", "text", "rule"),
    [
        ("porous", "fvModels", ORG_POROSITY, "PC301"),
        ("pushed", "fvModels", ORG_FAN, "PC301"),
        ("heated-inside", "fvModels", ORG_HEATER, "PC103"),
        ("stirred", "MRFProperties", ORG_FRAME, "PC301"),
    ],
)
def test_the_same_terms_as_openfoam_org_spells_them(case, project, name, file, text, rule):
    folder = case(name)
    (folder / OPTIONS).unlink(missing_ok=True)
    (folder / "constant" / file).write_text(text)
    check = the_check(project.check(select=[rule]), rule)
    assert check.value < 1e-4 and "outside" not in check.evidence["method"]


def test_a_wall_in_a_rotating_zone_turns_with_it(case):
    folder = case("stirred")
    replace(
        folder / "constant/MRFProperties", "cellZone rotor;", "cellZone all; nonRotatingPatches (outlet);"
    )
    frame = latest(folder)
    conditions, mesh = frame.fields["U"].conditions, frame.geometry
    x = mesh.face_centres(mesh.patches["floor"].faces)[0]
    assert np.allclose(conditions["floor"].value, np.c_[0 * x + 0.5 * 0.45, 0.5 * (x - 1), 0 * x], atol=1e-6)
    assert conditions["outlet"].value is None


def test_a_declared_flow_gets_the_porosity_of_its_case(case, project):
    case("porous")
    report = project.check(declared('physics = "incompressible-flow"', "parameters = { nu = 0.01 }"))
    assert the_check(report, "PC301").value < 1e-4


def test_the_density_from_the_equation_of_state_is_the_one_that_the_solver_wrote(case):
    folder = case("heated")
    written = latest(folder).fields["rho"].values
    (folder / "600/rho").unlink()
    assert np.allclose(latest(folder).known("rho").values, written, rtol=1e-5)


def test_water_that_a_closed_tank_has_lost_is_found(case, project):
    scale_values(case("closed-tank") / "0.1/alpha.water", 0.9)
    assert "drift of the total of alpha.water" in project.check(select=["PC105"]).findings[0].message


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("constant/radiationProperties", "radiationModel P1;", "the radiation"),
        ("constant/combustionProperties", "combustionModel laminar;", "heat of reaction"),
        (THERMO, "thermoType { type heRhoThermo; properties liquid; energy sensibleEnthalpy; }", "'liquid'"),
    ],
)
def test_energy_that_cannot_be_accounted_for_is_not_run(case, project, file, text, reason):
    (case("heated") / file).write_text(text)
    check = the_check(project.check(select=["PC103"]), "PC103")
    assert check.status is Status.NOT_RUN and reason in check.message


def test_times_that_are_far_apart_get_the_one_setting_for_their_write_control(case, project):
    folder = case("room-warming")
    shutil.rmtree(folder / "0.19")
    replace(folder / "system/controlDict", "writeControl timeStep", "writeControl runTime")
    assert "with `writeInterval 0.01` in" in the_check(project.check(select=["PC301"]), "PC301").message


def test_no_heated_flow_is_approved_without_its_energy_balance(case, project):
    folder = case("room")
    assert project.check().decision is Decision.APPROVED
    (folder / "constant/radiationProperties").write_text("radiation on; radiationModel P1;")
    report = project.check()
    assert the_check(report, "PC301").passed and not report.findings
    assert report.decision is Decision.REVIEW and "PC103" in report.targets[0].reason
