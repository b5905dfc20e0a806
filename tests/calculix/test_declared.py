"""CalculiX's results without their decks, against the problem as an engineer declares it."""

import meshio
import numpy as np
import pytest

from pinneapple_check.records import Status
from pinneapple_check.solvers import read_result
from tests.support import checks_of, fired, the_check

SOLID = 'physics = "elasticity"\nroles = { D = "U" }\nparameters = { E = 210000, nu = 0.3 }\n'
CLAMPED = SOLID + 'bc."x=min".U = [0, 0, 0]\n'
HEAT = 'physics = "heat"\nroles = { T = "NT" }\nparameters = { k = 50 }\nbc."x=min".NT = 600\n'
FREE = CLAMPED + 'bc.rest = "free"\n'
PROBLEMS = {
    "pressure": ("pressure", CLAMPED + 'bc."z=max".U = { pressure = 0.1 }', "0.1", "0.105"),
    "traction": ("pressure", CLAMPED + 'bc."z=max".U = { traction = [0, 0, -0.1] }', "-0.1", "0.1"),
    "force": ("pressure", CLAMPED + 'bc."z=max".U = { force = [0, 0, -60] }', "60", "63"),
    "system": (
        "pressure",
        CLAMPED.replace("210000", '"210 GPa"') + 'units = "mm-N-s"\nbc."z=max".U = { pressure = "1 bar" }',
        "1 bar",
        "1.05 bar",
    ),
    "gravity": ("weight", FREE.replace("0.3", "0.3, rho = 7.85e-9, gravity = [0, 0, -9810]"), "7.85", "8.25"),
    "weight": (
        "weight",
        FREE.replace("0.3", '0.3, rho = "7850 kg/m3", g = [0, 0, "-9.81 m/s2"]') + 'units = "mm-t-s"',
        "7850",
        "8250",
    ),
    "thermal": ("thermal", FREE.replace("0.3", "0.3, alpha = 1.2e-5, T = 393, T-ref = 293"), "393", "398"),
    "ring": (
        "ring",
        SOLID
        + (
            'axisymmetric = "y"\nbc."r=min".U = { pressure = 100 }\nbc."y=min".U = { y = 0 }\n'
            'bc."y=max".U = { slip = true }'
        ),
        "100 }",
        "105 }",
    ),
    "disc": (
        "disc",
        CLAMPED + 'axisymmetric = "y"\nbc."y=max".U = { force = [0, -23562] }',
        "23562",
        "24740",
    ),
    "film": (
        "film",
        HEAT + 'bc."z=max".NT = { h = 80, emissivity = 0.8, ambient = 300 }\nbc."x=max".NT = { flux = 5000 }',
        "0.8",
        "0.4",
    ),
    "pipe": (
        "pipe",
        HEAT
        + 'axisymmetric = "y"\nunits = { NT = "K" }\nbc."x=max".NT = { h = 500, ambient = "26.85 degC" }',
        "500",
        "550",
    ),
}


@pytest.fixture
def declared(project, job):
    def check(name, keys):
        job(name).unlink()
        return project.check(f'[[result]]\npath = "job.frd"\n{keys}')

    return check


@pytest.mark.parametrize(("name", "keys", "right", "wrong"), PROBLEMS.values(), ids=PROBLEMS)
def test_a_declared_load_is_judged(declared, name, keys, right, wrong):
    report = declared(name, keys)
    assert not fired(report), report.summary()
    assert the_check(report, "PC305").passed
    assert all(check.passed for check in checks_of(report, "PC204"))
    assert "PC305" in fired(declared(name, keys.replace(right, wrong)))


@pytest.mark.parametrize("name", ["C3D8I", "C3D8R", "slender-C3D8I"])
def test_enriched_elements_are_recognised_from_their_field(declared, name):
    keys = CLAMPED + 'bc."z=max".U = { pressure = 0.1 }'
    report = declared(name, keys)
    assert not fired(report), report.summary()
    assert the_check(declared(name, keys.replace("0.1", "0.105")), "PC305").value == pytest.approx(
        0.048, 0.05
    )


def test_a_material_for_each_block(project, job):
    job("tied")
    keys = '[[result]]\npath = "job.inp"\nunits = "mm-N-s"\n' + SOLID.replace(
        "210000", '{ eall = "210 GPa", ROOT = "210 GPa" }'
    )
    assert "PC306" not in fired(project.check(keys))
    assert "PC306" in fired(project.check(keys.replace('ROOT = "210', 'ROOT = "70')))
    assert "some cells have no E" in checks_of(project.check(keys.replace("eall", "END")), "PC003")[0].message


def test_a_system_of_units_is_what_pc502_asks_for(declared):
    assert "mm-N-s" in the_check(declared("pressure", CLAMPED), "PC502").message
    assert declared("pressure", CLAMPED + 'units = "mm-N-s"').findings == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (SOLID.replace("0.3", "0.3, rho = 1"), "nothing uses rho"),
        (SOLID.replace("0.3", "0.3, alpha = 1, T = 1"), "needs T_ref"),
        (SOLID + 'bc."z=max".U = { pressure = "1 N" }', "like Pa"),
        (SOLID + 'bc."z=max".U = { flux = 1 }', "is a vector"),
        (SOLID + 'axisymmetric = "y"', "body of revolution"),
        ('bc."z=max".U = { pressure = 1 }', "needs an equation"),
    ],
)
def test_what_cannot_be_honoured_is_refused(declared, keys, cause):
    assert cause in checks_of(declared("pressure", keys), "PC003")[0].message


@pytest.mark.parametrize("name", ["pressure", "C3D8", "C3D8I", "C3D8R", "C3D20", "CPE8R", "CPE4R"])
def test_the_stored_stress_shows_a_modulus_with_no_load_declared(declared, name):
    assert the_check(declared(name, SOLID), "PC306", "S").value < 0.02
    found = the_check(declared(name, SOLID.replace("210000", "220500")), "PC306", "S")
    assert found.is_finding
    assert found.evidence["factor"] == pytest.approx(1 / 1.05, rel=0.01)


def test_shear_stresses_in_another_order(project, job):
    frame = read_result([job("spin")]).frames[-1]
    fields = {"D": frame.fields["U"].values, "stress": frame.fields["S"].values[:, [0, 1, 2, 4, 5, 3]]}
    meshio.Mesh(frame.geometry.points, list(frame.geometry.blocks), fields).write(project.root / "other.vtu")
    report = project.check(
        '[[result]]\npath = "other.vtu"\nphysics = "elasticity"\nparameters = { E = 210000, nu = 0.3 }'
    )
    assert "in the order yz, xz, xy" in the_check(report, "PC306").message
    labels = " ".join(f'ComponentName{i}="S{each}"' for i, each in enumerate((11, 22, 33, 23, 13, 12)))
    path = project.root / "other.vtu"
    path.write_text(path.read_text().replace('Name="stress"', f'Name="stress" {labels}'))
    assert the_check(project.check(), "PC306").passed


@pytest.mark.parametrize(("name", "pressure"), [("far", 0.4), ("plastic", 3)])
def test_a_run_that_is_not_linear_is_judged_by_its_stress_and_forces(declared, name, pressure):
    for keys in (CLAMPED, CLAMPED + f'bc."z=max".U = {{ pressure = {pressure} }}'):
        report = declared(name, keys)
        assert not fired(report), report.summary()
        assert any(check.passed for check in checks_of(report, "PC301"))
    assert "PC104" in fired(declared(name, keys.replace(f"= {pressure} ", f"= {1.05 * pressure} ")))


def test_a_flat_shell_is_no_plane_solid(declared):
    report = declared("shell", CLAMPED)
    assert fired(report) == {"PC004"}
    assert the_check(report, "PC301").status is Status.NOT_RUN


def test_locking_is_told_from_incompatible_modes(declared):
    assert the_check(declared("locking", SOLID), "PC756").value == pytest.approx(7.7, rel=0.05)
    assert "PC756" not in fired(declared("slender-C3D8I", SOLID))


def test_parts_that_were_not_merged(declared):
    report = declared("loose", CLAMPED)
    assert np.isin(["PC751", "PC301", "PC305"], list(fired(report))).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("name", "load"),
    [("CPS8", 'bc."y=max".U = { pressure = 0.1 }'), ("thick", 'bc."x=max".U = { pressure = -10 }')],
)
def test_a_thick_plate_is_recognised_as_a_layer_of_bricks(declared, name, load):
    keys = SOLID + 'plane-stress = true\nbc."x=min".U = [0, 0]\n'
    for each in (keys, keys + load):
        report = declared(name, each)
        assert not fired(report), report.summary()
        assert the_check(report, "PC301").passed
    assert "PC305" in fired(
        declared(name, keys + load.replace(" }", '" }').replace("pressure = ", 'pressure = "1.05*'))
    )


def test_plane_strain_is_no_thick_plate(declared):
    keys = SOLID + 'plane-stress = true\nbc."x=min".U = [0, 0]\nbc."y=max".U = { pressure = 0.1 }'
    assert "PC305" in fired(declared("CPE8R", keys))


def test_the_stored_stress_tells_a_wrong_load_from_a_wrong_modulus(declared):
    keys = CLAMPED + 'bc."z=max".U = { pressure = 0.1 }'
    load = the_check(declared("pressure", keys.replace("0.1", "0.105")), "PC305").message
    assert "S confirms E, and 0.952 times the loads" in load
    assert "E =" not in load
    assert "E = 2.1e+05" in the_check(declared("pressure", keys.replace("210000", "200000")), "PC305").message


def test_a_strain_is_limited_only_where_it_has_units(declared):
    keys = CLAMPED.replace("210000", "210") + 'bc."x=max".U = { pressure = -100 }\n'
    assert "PC503" not in fired(declared("stretched", keys))
    assert "PC503" in fired(declared("stretched", keys + 'units = "mm-N-s"'))


@pytest.mark.parametrize(("jump", "is_quiet"), [((0, 1), True), ((1, 0), False), ((0, -1), False)])
def test_a_cut_that_does_not_open_may_be_a_joint_that_was_not_merged(project, jump, is_quiet):
    points = np.indices((5, 3)).reshape(2, -1).T.astype(float)
    cells = np.array([[at, at + 3, at + 4, at + 1] for at in range(11) if at % 3 < 2])
    points, cells[-1, 1] = np.vstack([points, points[13]]), 15
    motion = np.zeros(points.shape)
    motion[15] = 1e-3 * np.array(jump)
    meshio.Mesh(np.pad(points, ((0, 0), (0, 1))), [("quad", cells)], {"U": motion}).write(
        project.root / "cut.vtu"
    )
    assert the_check(project.check(f'[[result]]\npath = "cut.vtu"\n{SOLID}'), "PC751").passed == is_quiet
