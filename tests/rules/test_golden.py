import numpy as np
import pytest

from pinneapple_check import check_model
from tests.support import fired, the_check


def check(project, table, reference='"known.csv"', more=""):
    project.write("model.py", "f = lambda x, c: {'y': c * x**2}")
    project.write("known.csv", table)
    toml = (
        f'[[model]]\npath = "model.py:f"\ndomain = {{ x = [0, 3], c = 1 }}\nreference = {reference}\n{more}'
    )
    return project.check(toml, select="PC7")


@pytest.mark.parametrize(
    "table",
    [
        "x,y\n0,0\n1.5,2.25\n3,9\n",
        "Known values\n\nY;X;source\n2,25;1,5;book\n\n9;3;book\n",
    ],
)
def test_true_values_pass_however_they_are_saved(project, table):
    report = check(project, table)
    assert the_check(report, "PC702").passed
    assert not report.findings


def test_the_finding_points_at_the_worst_row(project):
    found = the_check(check(project, "# from a handbook\nx,y\n1,1.02\n2,5\n3,9\n"), "PC702")
    assert (found.location, found.value) == (("known.csv", 4), pytest.approx(0.2))
    assert found.counterexample == {"input": {"x": 2, "c": 1}, "output": {"y": 4}}
    assert found.notes == ("2 of 3 rows differ: 1, 2",)


@pytest.mark.parametrize(
    ("limits", "findings"),
    [
        ("qoi.y.rel = 0.3", set()),
        ("qoi.y.abs = 1.1", set()),
        ("abs = 1.1", set()),
        ("qoi.y.abs = 0.9", {"PC702"}),
    ],
)
def test_own_limits(project, limits, findings):
    assert fired(check(project, "x,y\n2,5\n", f'{{ path = "known.csv", {limits} }}')) == findings


def test_columns_are_converted_to_the_models_units(project):
    report = check(project, "x [mm],y [cm2]\n1000,10000\n2000,40000\n", more='units = { x = "m", y = "m2" }')
    assert the_check(report, "PC702").passed


def test_the_rounding_of_the_table_is_no_finding(project):
    assert the_check(check(project, "x,y\n0.12,0.01\n2.5,6.25\n"), "PC702").status == "not_run"
    assert the_check(check(project, "x,y\n0.12,0.03\n2.5,6.25\n"), "PC702").status == "fail"


@pytest.mark.parametrize(
    ("table", "words"),
    [("z,y\n1,1\n", "no column of numbers 'x'"), ("x,z\n1,1\n", "named like an output"), ("", "known.csv")],
)
def test_an_unusable_table_is_never_a_pass(project, table, words):
    report = check(project, table)
    assert words in the_check(report, "PC703").message
    assert the_check(report, "PC702").status == "not_run"


@pytest.mark.parametrize(("factor", "status"), [(2, "pass"), (2.1, "fail"), (np.nan, "fail")])
def test_fields_in_memory(factor, status):
    fields = np.random.default_rng(0).random((3, 4, 4))
    report = check_model(
        lambda a: {"u": factor * a}, inputs="a", reference={"a": fields, "u": 2 * fields}, select="PC702"
    )
    assert the_check(report, "PC702").status == status


def test_a_unit_that_nothing_converts_is_pointed_out(project):
    assert "x in mm, taken as written" in the_check(check(project, "x [mm],y\n2000,4\n"), "PC702").notes[0]
