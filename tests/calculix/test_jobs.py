"""Jobs that CalculiX solved, checked with no configuration."""

from dataclasses import replace

import meshio
import numpy as np
import pytest

from pinneapple_check import check_result
from pinneapple_check.fields.result import Field
from pinneapple_check.records import Status
from pinneapple_check.solvers import read_result
from tests.support import checks_of, fired, the_check

LINEAR = (
    "pressure binary field-only weight spin point thermal steps tilted C3D8 C3D8I C3D8R C3D20 slender-C3D8I"
)
LINEAR += " CPS4 CPS4R CPS8 CPE4R CPE8R ring disc tied film pipe cooling rigid"


def line_of(deck, text):
    return next(number for number, line in enumerate(deck.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("name", LINEAR.split())
def test_each_element_and_load_is_reproduced(project, job, name):
    job(name)
    report = project.check()
    assert not fired(report), report.summary()
    assert report.targets[0].decision == "APPROVED"
    assert max(check.value for check in checks_of(report, "PC305")) < (4e-3 if "CP" in name else 3e-4)


@pytest.mark.parametrize(
    ("name", "old", "new", "card", "factor"),
    [
        ("pressure", "TOP,P2,0.1", "TOP,P2,0.105", "*DLOAD", 1 / 1.05),
        ("pressure", "210000", "220500", "*ELASTIC", 1 / 1.05),
        ("rigid", "902,1,500", "902,1,1000", "*CLOAD", 0.5),
        ("weight", "GRAV,9810", "GRAV,9.81", "*DLOAD", 1000),
        ("steps", "TIP,2,4", "TIP,2,10", "*CLOAD", 0.5),
        ("film", "S4,5000", "S4,50000", "*DFLUX", 0.1),
    ],
)
def test_a_card_that_changed_after_the_run_is_named_at_its_line(project, job, name, old, new, card, factor):
    deck = job(name, old, new)
    (found,) = [check for check in checks_of(project.check(), "PC305") if check.is_finding]
    assert found.location.line == line_of(deck, card)
    assert next(iter(found.evidence["fits"].values())) == pytest.approx(factor, rel=0.05)


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("field-only", "210000", "220500", "PC305"),
        ("thermal", "210000", "220500", "PC306"),
        ("thermal", "NALL,393", "NALL,398", "PC305"),
        ("pressure", "FIX,1,3", "FIX,1,3\nTIP,3", "PC201"),
        ("pressure", "FIX,1,3", "FIX,1,2\n1,3", "PC305"),
        ("tilted", "40,1,1,50", "40,1,2,50", "PC201"),
        ("pressure", "\n2,0,0,2.5\n", "\n2,0,0,2.6\n", "PC209"),
        ("steps", "*STEP\n*STATIC\n*CLOAD", "*CLOAD", "PC209"),
        ("pressure", "*END STEP", "*END STEP\n*STEP\n*STATIC\n*END STEP", "PC005"),
        ("far", "TOP,P2,0.4", "TOP,P2,0.42", "PC104"),
        ("far", "210000", "220500", "PC306"),
        ("plastic", "TOP,P2,3", "TOP,P2,3.15", "PC104"),
        ("plastic", "210000", "220500", "PC306"),
        ("unloading", "210000", "220500", "PC306"),
        ("shell", "EALL,P,0.01", "EALL,P,0.0105", "PC104"),
        ("cooling", "HEAT\n460", "HEAT\n500", "PC305"),
        ("pipe", "F2,300,500", "F2,27,500", "PC305"),
    ],
)
def test_a_result_that_its_deck_did_not_make_is_caught(project, job, name, old, new, rule):
    job(name, old, new)
    assert rule in fired(project.check())


@pytest.mark.parametrize(
    ("name", "card"), [("far", "NLGEOM"), ("plastic", "*PLASTIC"), ("shell", "TYPE=S8R")]
)
def test_what_is_not_linear_or_solid_is_balanced_and_named(project, job, name, card):
    deck = job(name)
    report = project.check()
    assert not fired(report), report.summary()
    assert the_check(report, "PC104").passed
    gap = the_check(report, "PC305")
    assert (gap.status, gap.reason, gap.location.line) == (Status.NOT_RUN, "unsupported", line_of(deck, card))
    assert report.targets[0].decision == "REVIEW"


@pytest.mark.parametrize("name", ["burst", "unloading", "bent", "necking"])
def test_plastic_flow_is_quiet_whatever_its_history(project, job, name):
    job(name)
    assert not fired(report := project.check()), report.summary()
    assert any(check.passed for check in checks_of(report, "PC306"))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("pressure", "*DENSITY", "*PLASTIC\n2,0\n*DENSITY", "solved without *PLASTIC"),
        ("far", "*STEP,NLGEOM", "*STEP", "solved with NLGEOM"),
    ],
)
def test_a_kind_of_analysis_that_changed_is_named(project, job, name, old, new, cause):
    job(name, old, new)
    assert cause in next(check for check in checks_of(project.check(), "PC306") if check.is_finding).message


def test_a_changed_yield_stress_is_named_at_its_card(project, job):
    deck = job("burst", "200,0\n400,0.1", "250,0\n500,0.1")
    [found] = [check for check in checks_of(project.check(), "PC306") if check.is_finding]
    assert found.location.line == line_of(deck, "*PLASTIC")
    assert found.evidence["factor"] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    "card", ["*CLAOD\nTIP,3,5", "*DLOAD\nTOP,P2NU,5", "*CLOAD,USER\nTIP,3", "*MODEL CHANGE,REMOVE\nEND"]
)
def test_a_card_that_cannot_be_reproduced_is_never_passed_over(project, job, card):
    job("pressure", "*NODE FILE", f"{card}\n*NODE FILE")
    report = project.check()
    assert [c.subject[:6] for c in checks_of(report, "PC305") if c.status is Status.NOT_RUN] == [card[:6]]
    assert report.targets[0].decision == "REVIEW"


@pytest.mark.parametrize(
    ("name", "rules"),
    [("loose", {"PC751", "PC503"}), ("locking", {"PC756"}), ("unloaded", {"PC406"}), ("soft", {"PC503"})],
)
def test_a_fault_of_the_model_is_not_put_down_to_the_solution(project, job, name, rules):
    job(name)
    assert fired(project.check()) == rules


@pytest.mark.parametrize(
    ("name", "motion"),
    [
        ("sliding", "from sliding along y or sliding along z or turning about x,"),
        ("hinged", "from turning about z,"),
    ],
)
def test_too_few_supports_leave_a_motion_that_is_named(project, job, name, motion):
    job(name)
    found = the_check(project.check(), "PC751")
    assert found.status is Status.FAIL
    assert motion in found.message


def test_a_modulus_in_gigapascals_is_caught_though_the_body_moves_by_less_than_its_size(project, job):
    deck = job("stretched")
    report = project.check()
    (found,) = [check for check in checks_of(report, "PC503") if check.is_finding]
    assert (found.status, found.location.line) == (Status.FAIL, line_of(deck, "*ELASTIC"))
    assert 0.05 * found.value == pytest.approx(100 / 210 * np.sqrt(1 + 2 * 0.3**2), rel=0.03)


def test_a_step_that_did_not_converge_is_incomplete(project, job):
    job("collapsed")
    found = the_check(project.check(), "PC005")
    assert "failure to converge in step 1" in found.message
    assert found.location.path == "job.sta"


@pytest.mark.parametrize("name", ["pressure", "binary"])
def test_a_result_that_is_cut_short_is_incomplete(project, job, name):
    result = job(name).with_suffix(".frd")
    result.write_bytes(result.read_bytes()[:-1500])
    assert fired(project.check()) == {"PC005"}


def test_the_solvers_side_files_are_no_targets(project, job):
    job("pressure")
    for name in ("ResultsForLastIterations.frd", "job.net.frd", "job.dat"):
        project.write(name, "    1C\n 9999\n")
    assert [target.decision for target in project.check().targets] == ["APPROVED"]


def test_the_fields_of_the_frame_are_judged_and_not_those_of_the_file(job):
    result = read_result([job("field-only")])
    frame = result.frames[-1]
    scaled = {"U": Field.of("U", 1.05 * frame.fields["U"].values, components=3)}
    assert "PC305" in fired(check_result(replace(result, frames=[replace(frame, fields=scaled)])))


def test_binary_and_text_hold_the_same(solved):
    text, binary = (read_result([solved / name / "job.frd"]).frames[-1] for name in ("pressure", "binary"))
    assert np.array_equal(text.geometry.blocks[0].nodes, binary.geometry.blocks[0].nodes)
    for name in ("U", "S", "RF"):
        assert text.fields[name].values == pytest.approx(binary.fields[name].values, rel=1e-5, abs=1e-8)


def test_a_deck_as_people_type_it(project, job):
    deck = job(
        "pressure",
        "210000,0.3",
        " 2.1d5 , .3 ,",
        "*DLOAD\n",
        "*Dload , op = mod\n** a remark\n\n",
        "FIX,1,3",
        "Fix, ENCASTRE",
    )
    mesh, _, rest = deck.read_text().partition("*MATERIAL")
    head, _, nodes = mesh.partition("\n")
    project.write("mesh/All Nodes.inp", nodes)
    deck.write_bytes(
        f"** Träger\n{head}\n*Include, input=mesh/All Nodes.inp\n*Material{rest.lower()}".replace(
            "\n", "\r\n"
        ).encode("cp1252")
    )
    report = project.check()
    assert [target.decision for target in report.targets] == ["APPROVED"], report.summary()


@pytest.mark.parametrize(("pressure", "rules"), [("0.1", set()), ("0.11", {"PC104", "PC305"})])
def test_a_deck_beside_a_converted_result(project, job, pressure, rules):
    deck = job("pressure", "P2,0.1", f"P2,{pressure}")
    frame = read_result([deck]).frames[-1]
    order = np.random.default_rng(0).permutation(len(frame.geometry.points))
    cells = [(kind, np.argsort(order)[nodes]) for kind, nodes in frame.geometry.blocks]
    fields = {name: frame.fields[name].values[order] for name in ("U", "S", "RF")}
    meshio.Mesh(frame.geometry.points[order], cells, fields).write(deck.with_suffix(".vtu"))
    deck.with_suffix(".frd").unlink()
    report = project.check()
    assert fired(report) - {"PC301"} == rules
    assert len(report.targets) == 1
    assert checks_of(report, "PC305")


def test_a_deck_that_has_not_run_is_read_for_faults(project, job):
    deck = job("pressure", "TOP,P2", "TOPS,P2")
    for suffix in (".frd", ".sta"):
        deck.with_suffix(suffix).unlink()
    found = the_check(project.check(), "PC207")
    assert "did you mean 'TOP'" in found.message
    assert found.location.line == line_of(deck, "TOPS")


def test_a_changed_include_is_not_hidden_by_the_cache(project, job):
    job("pressure", "*DLOAD\nTOP,P2,0.1", "*INCLUDE,INPUT=loads.txt")
    project.write("loads.txt", "*DLOAD\nTOP,P2,0.1\n")
    assert not fired(project.check(cache=True))
    project.write("loads.txt", "*DLOAD\nTOP,P2,0.25\n")
    assert "PC305" in fired(project.check(cache=True))
