"""Faults that a held boundary or the spread of the schemes would hide, and right results that look alike."""

import pytest

from arena import fem
from arena.cases import Case, Plant
from tests.support import fired, the_check

HEAT, COOLING, SOLID, CHANNEL = fem.FAMILIES
VERTICES = {"layout": "vertices", "fineness": 1.0}
THIN = {"element": "triangle", "aspect": 4, "source": "uniform"}
HIDDEN = {
    "a thin plate with undeclared sides": (HEAT, THIN, Plant("load", 0.05)),
    "the vertices of quadratic triangles round a hole": (
        HEAT,
        VERTICES | {"element": "triangle6", "cut": "hole", "source": "varying", "material": "inclusion"},
        Plant("coefficient", 0.05),
    ),
    "a mesh with no inner node": (
        HEAT,
        VERTICES | {"element": "tetra10", "cut": "hole", "source": "uniform"},
        Plant("coefficient", 0.2),
    ),
    "a rate that one Euler step could mimic": (
        COOLING,
        {"element": "line", "fineness": 1.0, "steps a frame": 20},
        Plant("clock", 0.07),
    ),
    "a bump among coarse cells that meet their equations": (
        HEAT,
        {"element": "triangle", "cut": "hole", "jitter": 0.2, "grading": 0.6}
        | {"source": "varying", "material": "inclusion"},
        Plant("bump", 0.008),
    ),
    "a pressure beside five digits far from the origin": (
        CHANNEL,
        {"element": "quad9", "fineness": 1.0, "precision": "5 digits", "origin": 100},
        Plant("coefficient", 0.04),
    ),
}


def report(family, traits, plant=Plant()):  # noqa: B008
    return Case.named(family, **traits).solve(plant).check()


@pytest.mark.parametrize("name", HIDDEN)
def test_the_fault_is_found_and_its_twin_is_quiet(name):
    family, traits, plant = HIDDEN[name]
    assert not fired(report(family, traits)) - {"PC004"}
    assert "PC305" in fired(report(family, traits, plant))


def test_the_finding_names_the_factor_and_the_boundary_that_it_found():
    evidence = the_check(report(HEAT, THIN, Plant("load", 0.05)), "PC305").evidence
    assert evidence["fits"] == pytest.approx({"q": 1.05, "k": 1 / 1.05})
    assert "undeclared boundary free" in evidence["method"]


@pytest.mark.parametrize("element", ["triangle", "quad9"])
def test_a_flux_through_the_side_of_a_thin_plate_is_not_taken_for_a_source(element):
    traits = THIN | VERTICES | {"element": element}
    assert the_check(report(HEAT, traits, Plant("undeclared-boundary", 0.3)), "PC305").passed


def test_few_euler_steps_between_frames_are_not_taken_for_a_rate():
    assert the_check(report(COOLING, {"element": "line", "theta": 1.0, "steps a frame": 2}), "PC305").passed


def test_the_locking_of_a_clouds_own_cells_is_not_taken_for_a_modulus():
    traits = {"element": "tetra10", "fineness": 1.4, "jitter": 0.2, "aspect": 4, "poisson": 0.45}
    assert "PC305" not in fired(report(SOLID, traits | {"layout": "cloud"}))


def test_the_vertices_of_bricks_with_reduced_integration_are_their_solution():
    found = report(
        SOLID, VERTICES | {"element": "hexahedron20", "reduced": True, "cut": "hole", "aspect": 0.25}
    )
    assert not fired(found)
    assert the_check(found, "PC305").value < 1e-6
