import numpy as np
import pytest

from pinneapple_check import check_result, trust_card
from pinneapple_check.fields import result as stored
from pinneapple_check.records import Status
from tests.support import checks_of, fired, the_check


def hill(nx=21, ny=17, factor=1.0):
    x, y = np.linspace(0, 1, nx), np.linspace(0, 2, ny)
    return {"x": x, "y": y, "u": factor * np.outer(np.sin(np.pi * x), 1 + y)}


def as_points(grid, keep=slice(None)):
    x, y = np.meshgrid(grid["x"], grid["y"], indexing="ij")
    order = np.random.default_rng(0).permutation(x.size)[keep]
    return {"x": x.ravel()[order], "y": y.ravel()[order], "u": grid["u"].ravel()[order]}


def test_the_measures_agree_with_their_definitions(monkeypatch):
    monkeypatch.setattr(stored, "SLAB_VALUES", 50)
    result, reference = hill(), hill()
    result["u"][10, 4] += 0.6
    report = check_result(result, reference=reference, tolerances={"max-error": 0.1})
    check = the_check(report, "PC701")
    assert check.value == pytest.approx(0.6 / np.linalg.norm(reference["u"] - reference["u"].mean()))
    assert check.extent == pytest.approx({"above": 0.6, "rmse": check.evidence["rmse"]})
    declared = the_check(check_result(result, reference={"path": reference, "rel-l2": 0.01}), "PC701")
    assert declared.value == pytest.approx(0.6 / np.linalg.norm(reference["u"]))
    assert check.evidence["rmse"] == pytest.approx(0.6 / np.sqrt(21 * 17))
    assert "largest error 0.6 at x = 0.5, y = 0.5 (2.1 for 1.5)" in check.message
    assert check.figure.marks[0][1:] == (0.5, 0.5)
    assert the_check(report, "PC704").value == pytest.approx(0.2)
    assert not checks_of(check_result(result, reference=reference), "PC704")


@pytest.mark.parametrize(
    "reference",
    [{**hill(), "u": hill()["u"].T}, as_points(hill(), slice(1, None)), hill(41, 30), hill(9, 5),
     {"exact": {"u": "sin(pi*x)*(1 + y)"}},
     {"x": np.full(5, 0.5), "y": np.arange(5) / 3, "u": 1 + np.arange(5) / 3}],
    ids=["transposed", "shuffled", "finer", "coarser", "exact", "along a line"],
)  # fmt: skip
def test_a_reference_may_lie_anywhere(reference):
    assert not fired(check_result(hill(), reference=reference))
    report = check_result(hill(factor=1.03), reference=reference, tolerances={"rel-l2": 0.01})
    check = the_check(report, "PC701")
    assert check.status is Status.FAIL and check.value == pytest.approx(0.03, abs=3e-3)


@pytest.mark.parametrize("offset", [0, 273.15, 101325])
def test_an_offset_hides_nothing_and_single_precision_is_no_fault(offset):
    known = {**hill(), "u": hill(factor=0.1)["u"] + offset}
    wrong = {**known, "u": hill(factor=0.11)["u"] + offset}
    assert fired(check_result(wrong, reference=known)) == {"PC701"}
    assert the_check(check_result({**known, "u": known["u"].astype("f4")}, reference=known), "PC701").passed


def test_a_result_is_not_its_own_reference(project):
    project.write("a.csv", "x,u\n0,1\n1,2\n")
    (project.root / "b.csv").symlink_to("a.csv")
    report = project.check('[[result]]\npath = "a.csv"\nreference = "b.csv"')
    assert "its own reference" in the_check(report, "PC003").message


def test_a_bare_array_is_the_reference_of_a_lone_field():
    assert the_check(trust_card(hill(), reference=hill()["u"]), "PC701").passed
    assert "PC701" in fired(trust_card(hill(factor=1.2), reference=hill()["u"]))


def test_meshes_too_coarse_to_compare_are_not_blamed():
    assert the_check(check_result(hill(4, 3), reference=hill(5, 4)), "PC701").status is Status.NOT_RUN


def test_a_reference_in_other_units(project):
    project.write("a.csv", "x [m],T [K]\n0,300\n0.5,310\n1,320\n")
    project.write("b.csv", "x [mm],T [degC]\n0,26.85\n500,36.85\n1000,46.85\n")
    assert the_check(project.check('[[result]]\npath = "a.csv"\nreference = "b.csv"'), "PC701").value < 1e-12


def test_abs_is_a_floor_for_fields_that_should_be_zero():
    noise = [{"u": 1e-17 * np.random.default_rng(seed).standard_normal(9)} for seed in (0, 1)]
    assert "set `abs`" in the_check(check_result(noise[0], reference=noise[1]), "PC701").notes[0]
    assert not fired(check_result(noise[0], reference={"path": noise[1], "abs": 1e-12}))


def test_frames_are_matched_by_time():
    def decay(times):
        return {"t": times, "x": np.arange(7.0), "u": np.outer(np.exp(-times), np.arange(7.0))}

    check = the_check(check_result(decay(np.arange(5) / 2), reference=decay(np.arange(3.0))), "PC701")
    assert (check.value, check.notes) == (0, ("the reference has 3 of the 5 times",))
    assert the_check(
        check_result(decay(np.arange(5.0)), reference={"exact": {"u": "x*exp(-t)"}}), "PC701"
    ).passed
    assert fired(check_result(decay(np.arange(3) + 0.5), reference=decay(np.arange(3.0)))) >= {
        "PC004",
        "PC703",
    }


def test_a_time_series_against_another_and_its_last_value():
    coarse, fine = ({"t": (t := np.linspace(0, 1, n)), "Cd": 1 + t * t} for n in (11, 32))
    assert the_check(check_result(coarse, reference=fine), "PC701").passed
    report = check_result({**coarse, "Cd": coarse["Cd"] + 0.1}, reference={"path": fine, "qoi": {"Cd": {}}})
    assert the_check(report, "PC702").value == pytest.approx(0.1)


@pytest.mark.parametrize(
    "reference",
    [
        "nowhere.npz",
        {"x": np.arange(3.0), "v": np.ones(3)},
        {**hill(), "x": hill()["x"] + 5},
        hill(factor=np.nan),
    ],
    ids=["missing", "other names", "elsewhere", "not finite"],
)
def test_an_unusable_reference_is_never_a_pass(reference):
    report = check_result(hill(), reference=reference)
    assert fired(report) >= {"PC004", "PC703"} and the_check(report, "PC701").status is Status.NOT_RUN


@pytest.mark.parametrize(
    ("qoi", "findings"),
    [("drag = { rel = 0.03 }", set()), ("drag = {}", {"PC702"}), ("drag = { abs = 10 }", {"PC702"}),
     ("side = { abs = 1e-6 }", set()), ("side = { rel = 0.5 }", {"PC702"}),
     ("lift = {}", {"PC004", "PC703"}), ("yaw = {}", {"PC003"})],
)  # fmt: skip
def test_quantities(project, qoi, findings):
    project.write("a.csv", "name,value,unit\ndrag,2040,N\nside,1e-9,N\nlift,1,N\n")
    project.write("b.csv", "name,value,unit\nside,0,N\ndrag,2,kN\nyaw,1,N\n")
    config = f'[[result]]\npath = "a.csv"\nreference = {{ path = "b.csv", qoi = {{ {qoi} }} }}'
    assert fired(project.check(config)) == findings
