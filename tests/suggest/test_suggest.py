import numpy as np
import tomli

from pinneapple_check import check_model
from pinneapple_check.api import declare
from pinneapple_check.suggest import render, suggest
from tests.metamorphic.models import SLAB, darcy_example, slab, unit_slip


def suggested(model, domain, **keys):
    found = suggest(declare("model", {"path": model, "domain": domain, "budget": 1500, **keys}))
    return {each.keys["name"]: each.keys for each in found.held}, found


def test_the_slab_gives_its_relations_as_toml_that_passes():
    held, found = suggested(slab, SLAB)
    assert {
        "T-rises-with-q",
        "T-rises-with-L",
        "T-falls-with-k",
        "T-affine-in-q",
        "T-affine-in-T0",
    } < held.keys()
    assert held["T-same-q-L2"]["inputs"] == {"q": "4*q", "L": "L/2"} and not found.near_misses
    text = render([found])
    assert "not known to be physics" in text
    report = check_model(slab, domain=SLAB, relations=tomli.loads(text)["relations"], budget=1500, seed=1)
    assert all(each.passed for each in report.checks)


def test_a_unit_slip_is_a_near_miss_with_its_counterexample():
    held, found = suggested(unit_slip, SLAB)
    assert "T-falls-with-k" not in held
    assert "T-falls-with-k" in [each.keys["name"] for each in found.near_misses]
    assert "likely faults" in (text := render([found])) and "follow-up" in text
    assert len(tomli.loads(text)["relations"]) == len(held)


def test_ignored_inputs_power_laws_mirrors_and_swaps():
    def model(v, r1, r2, s, colour):
        return {"y": v * np.abs(v) * np.exp(-(r1**2) - r2**2) * s**0.8}

    held, _ = suggested(model, {"v": (-2, 2), "r1": (0, 1), "r2": (0, 1), "s": (1, 50), "colour": (3, 4)})
    assert {"y-ignores-colour", "y-odd-in-v", "y-even-swapping-r1-r2"} < held.keys()
    assert held["y-power-of-s"]["outputs"] == {"y": "2**0.8*y"}
    assert [name for name in held if "colour" in name] == ["y-ignores-colour"]


def test_units_give_similarity_or_expose_a_dimensional_constant():
    domain = {"U": (0.1, 10), "D": (0.01, 1), "nu": (1e-6, 1e-4)}
    units = {"U": "m/s", "D": "m", "nu": "m2/s", "f": "1/s"}

    def shedding(U, D, nu):
        return {"f": 0.2 * (1 - 20 * nu / (U * D + 40 * nu)) * U / D}

    held, _ = suggested(shedding, domain, units=units)
    assert held["f-similar-in-length"]["inputs"] == {"U": "2*U", "D": "2*D", "nu": "4*nu"}
    _, found = suggested(lambda U, D, nu: shedding(U, D + 0.01, nu), domain, units=units)
    assert "f-similar-in-length" in [each.keys["name"] for each in found.near_misses]


def test_fields_give_their_symmetries():
    domain = {"a": {"shape": [4, 4], "range": (0.5, 4)}, "f": {"shape": [4, 4], "range": (0, 1)}}
    held, _ = suggested(darcy_example("solver")["solve"], domain, budget=400)
    assert {"u-linear-in-f", "u-flip-0-a-f", "u-quarter-turn-a-f", "u-power-of-a"} <= held.keys()


def test_the_command_reports_one_model_and_the_failure_of_another(project):
    project.write("m.py", "def f(x):\n    print('noise')\n    return 2 * x\n")
    model = '[[model]]\npath = "m.py:{}"\ndomain = {{ x = [0, 1] }}\nbudget = 400\n'
    project.write("pinneapple.toml", model.format("f") + model.format("g"))
    done = project.cli("suggest")
    assert done.returncode == 2 and "cannot probe m.py:g" in done.stderr and "Traceback" not in done.stderr
    assert "output-linear-in-x" in [each["name"] for each in tomli.loads(done.stdout)["relations"]]


def test_an_offset_within_the_default_tolerance_is_a_near_miss():
    held, found = suggested(lambda x, y: {"z": x**3 * y + 0.002}, {"x": (-1, 1), "y": (1, 2)})
    assert "z-odd-in-x" not in held and "z-affine-in-y" in held
    assert "z-odd-in-x" in [each.keys["name"] for each in found.near_misses]
