"""The rules on meshes: what a solver wrote passes, a fault fails, and too little is `not_run`."""

import numpy as np
import pytest

from arena.cases import Case, Plant
from arena.fem import FAMILIES
from arena.meshes import unit_mesh
from pinneapple_check import check_result, run
from pinneapple_check.fields.geometry import CellBlock, Mesh
from pinneapple_check.fields.result import Result
from tests.numerics.scattered import frame, result, wave
from tests.support import ROOT, checks_of, fired, the_check

HEAT, COOLING, ELASTICITY, CHANNEL = FAMILIES
PLAIN = {"layout": "whole", "precision": "float64", "origin": 0, "cut": "", "aspect": 1, "fineness": 1.0}


def checked(family, plant=Plant(), seed=0, **traits):  # noqa: B008
    case = Case.drawn(family, seed)
    report = case._replace(traits={**case.traits, **PLAIN, **traits}).solve(plant).check()
    assert not report.errors
    return report


@pytest.mark.parametrize("seed", range(48))
def test_a_random_heat_problem_is_quiet_and_its_twin_is_not(seed):
    """Every trait is random but three: there is a source, a balance, and a mesh that can show them."""
    case = Case.drawn(HEAT, seed)
    layout = case.traits["layout"].replace("cloud", "pieces").replace("vertices", "shuffled")
    fixed = {"source": "varying", "typed": False, "fineness": max(case.traits["fineness"], 1.0)}
    case = case._replace(traits={**case.traits, **fixed, "layout": layout})
    assert not fired(case.solve().check())
    kind = ("coefficient", "load", "boundary-value", "scale")[seed % 4]
    assert fired(case.solve(Plant(kind, -0.5 if kind == "coefficient" else 0.5)).check())


@pytest.mark.parametrize(
    ("family", "traits", "fault", "rule"),
    [
        (HEAT, {"element": "triangle6", "layout": "vertices", "source": "uniform"}, "load", "PC301"),
        (HEAT, {"element": "triangle", "material": "inclusion"}, "boundary-flux", "PC204"),
        (HEAT, {"element": "hexahedron20", "cut": "hole"}, "boundary-flux", "PC204"),
        (HEAT, {"element": "quad", "source": "none"}, "bump", "PC404"),
        (COOLING, {"element": "triangle"}, "clock", "PC301"),
        (COOLING, {"element": "quad9"}, "coefficient", "PC103"),
        (CHANNEL, {"element": "triangle6", "cut": "corner"}, "compressible", "PC102"),
        (CHANNEL, {"element": "quad9"}, "compressible", "PC101"),
        (CHANNEL, {"element": "triangle6"}, "coefficient", "PC301"),
        (ELASTICITY, {"element": "hexahedron20", "reduced": True}, "load", "PC104"),
    ],
)
def test_a_fault_fires_its_rule(family, traits, fault, rule):
    correct = checked(family, **traits)
    assert not fired(correct)
    assert the_check(correct, rule).status == "pass"
    assert rule in fired(checked(family, Plant(fault, 0.8), **traits))


def test_a_wrong_load_on_a_slender_beam_is_not_lost_beside_the_clamp():
    traits = {"element": "triangle6", "aspect": 10, "precision": "float32"}
    assert not fired(checked(ELASTICITY, **traits))
    report = checked(ELASTICITY, Plant("load", 0.15), **traits)
    for rule, value in (("PC104", 0.15 / 2.15), ("PC305", 0.15)):
        assert (the_check(report, rule).status, the_check(report, rule).value) == (
            "fail",
            pytest.approx(value, rel=0.1),
        )


def test_a_wall_one_cell_thick_is_still_judged():
    mesh = unit_mesh("quad9", 1)
    report = check_result(result(mesh, u=mesh.points[:, 0] ** 2), equation="lap(u) = 4")
    assert the_check(report, "PC301").value > 0.2


@pytest.mark.parametrize("material", ["uniform", "inclusion"])
def test_a_singular_corner_saved_at_the_vertices_is_no_fault(material):
    traits = {"element": "triangle6", "layout": "vertices", "cut": "hole", "aspect": 0.25, "source": "none"}
    assert not fired(checked(HEAT, seed=10, material=material, **traits))


def test_rounded_coordinates_do_not_move_a_declared_profile():
    assert not fired(checked(CHANNEL, seed=42, precision="5 digits", origin=100, jitter=0.0, grading=0.0))


def test_rounding_that_a_converter_hid_is_noise():
    mesh = unit_mesh("triangle", 12, jitter=0.2)
    hidden = np.round(300 + 0.02 * wave(mesh.points), 3)
    assert not fired(check_result(result(mesh, u=hidden), equation="lap(u) + 6.25*(u - 300) = 0"))


def test_a_mesh_too_coarse_for_its_field_is_not_run():
    mesh = unit_mesh("triangle", 5, jitter=0.2)
    report = check_result(result(mesh, u=wave(3 * mesh.points)), equation="lap(u) + 56.25*u = 0")
    assert the_check(report, "PC301").status == "not_run"


def test_a_third_derivative_comes_from_fits_to_the_nodes():
    mesh = unit_mesh("quad", 24, jitter=0.2)
    stored = result(mesh, u=wave(mesh.points))
    assert the_check(check_result(stored, equation="dx(dx(dx(u))) + 4*dx(u) = 0"), "PC301").status == "pass"
    assert fired(check_result(stored, equation="dx(dx(dx(u))) + 8*dx(u) = 0")) == {"PC301"}


def test_a_surface_in_space_is_not_run_and_says_why():
    flat = unit_mesh("triangle", 4)
    tilted = Mesh(("x", "y", "z"), flat.points[:, [0, 1, 0]], flat.blocks)
    check = the_check(check_result(result(tilted, u=wave(flat.points)), equation="lap(u) = 0"), "PC301")
    assert check.status == "not_run"
    assert "store the solid" in check.message


def test_a_cell_field_skips_the_stray_cells_before_it():
    solid = unit_mesh("quad", 8)
    mesh = Mesh(solid.axes, solid.points, [CellBlock("line", np.array([[0, 1], [1, 2]])), *solid.blocks])
    k, x = np.where(mesh.coordinates("cells")[:, 0] < 0.5, 1.0, 4.0), mesh.points[:, 0]
    keys = {"physics": "heat", "parameters": {"k": "conductivity"}}
    kinked = 300 + np.minimum(4 * x, 1.5 + x)
    assert the_check(check_result(result(mesh, T=kinked, conductivity=k), **keys), "PC301").value < 1e-9
    assert "PC301" in fired(check_result(result(mesh, T=300 + x, conductivity=k), **keys))


def test_boundaries_by_name_by_table_and_in_pairs(project):
    mesh = unit_mesh("triangle6", 6, cut="corner")
    x, y = mesh.points.T
    mesh.point_sets = {"inlet": np.flatnonzero(x == 0)}
    table = project.write("wall.csv", "x,y\n0.25,0.3\n0.25,0.41\n")
    velocity = np.column_stack([x, 0 * y])
    stored = result(mesh, u=4 * x, U=velocity)

    def statuses(value, slipping):
        bc = {"inlet": {"u": value}, str(table): {"u": 1 + value}, "x=0.5": {"u": 2 + value}}
        report = check_result(stored, bc={**bc, slipping: {"U": {"slip": True}}})
        return [check.status for check in checks_of(report, "PC201")]

    assert statuses(0, "y=min") == ["pass"] * 4
    assert statuses(0.1, "x=max") == ["fail"] * 4
    assert fired(check_result(stored, bc={"x=min": {"u": {"periodic": "x=max"}}})) == {"PC205"}
    assert "did you mean 'inlet'" in the_check(check_result(stored, bc={"inlt": {"u": 0}}), "PC003").message


@pytest.mark.parametrize(("loss", "rules"), [(0.0, set()), (0.05, {"PC105"})])
def test_a_conserved_total(loss, rules):
    mesh = unit_mesh("quad", 16, grading=0.3)
    mode = np.cos(np.pi * mesh.points[:, 0])
    frames = [frame(mesh, t, c=2 - loss * t + np.exp(-t) * mode) for t in (0.0, 0.5, 1.0)]
    stored = Result(frames, [0.0, 0.5, 1.0], [0, 1, 2])
    assert fired(check_result(stored, physics="conservation", conserved=["c"])) == rules


def test_the_example_and_its_twin():
    folder, options = ROOT / "examples" / "heat-plate", {"isolate": False, "cache": False}
    assert run(folder / "pinneapple.toml", **options).decision == "APPROVED"
    faulty = run(folder / "faulty.toml", **options)
    assert fired(faulty) == {"PC103", "PC301", "PC305"}
    assert "fits k = 30, not 45" in the_check(faulty, "PC301").message


FLAT_CLOUD = {"layout": "cloud", "aspect": 0.25, "fineness": 1.4}
TOO_COARSE = {
    "a cloud round a hole": (HEAT, "PC301", FLAT_CLOUD | {"element": "hexahedron", "cut": "hole"}),
    "a cloud round an obstacle": (CHANNEL, "PC102", FLAT_CLOUD | {"element": "quad9", "cut": "hole"}),
    "a fitted slope beside a notch": (
        HEAT,
        "PC204",
        FLAT_CLOUD | {"element": "tetra", "cut": "corner", "source": "uniform"},
    ),
    "a fitted slope from one side": (
        HEAT,
        "PC204",
        FLAT_CLOUD | {"element": "hexahedron", "jitter": 0.2, "source": "varying"},
    ),
    "eight inner vertices": (
        HEAT,
        "PC301",
        {"element": "tetra10", "layout": "vertices", "source": "varying"},
    ),
    "vertices round an obstacle": (CHANNEL, "PC102", {"layout": "vertices", "cut": "hole", "aspect": 4}),
    "a reaction beside an inclusion": (
        HEAT,
        "PC204",
        {"element": "quad8", "layout": "vertices", "material": "inclusion", "aspect": 0.25},
    ),
}


@pytest.mark.parametrize("name", TOO_COARSE)
def test_a_correct_result_that_is_saved_too_coarsely_is_quiet(name):
    family, rule, traits = TOO_COARSE[name]
    report = Case.named(family, **traits).solve().check()
    assert checks_of(report, rule)
    assert fired(report) <= {"PC004"}


def test_a_cloud_round_a_hole_still_shows_a_wrong_source():
    traits = {"element": "quad", "layout": "cloud", "cut": "hole", "material": "uniform", "source": "uniform"}
    assert not fired(checked(HEAT, **traits))
    assert "PC301" in fired(checked(HEAT, Plant("load", 0.8), **traits))
