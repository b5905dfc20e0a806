"""What a failed run leaves behind is never passed over."""

import numpy as np
import pytest
import xarray as xr

from pinneapple_check import check_result
from tests.support import checks_of, fired, the_check

X = np.linspace(0, 1, 9)
PLATE = 300 + np.outer(X, 1 + X)
HOLED = np.where(np.outer(X > 0.5, X > 0.5), np.nan, PLATE)
RESULT = '[[result]]\npath = "r.nc"\n'


def netcdf(project, values, axes, name="r.nc", **encoding):
    project.write(name, "")
    data = xr.Dataset({"T": (axes, values)}, dict.fromkeys(axes, X))
    data.to_netcdf(project.root / name, encoding={"T": encoding})


def rod(level):
    return "x,T\n" + "".join(f"{x:g},{level + x:g}\n" for x in X)


@pytest.mark.parametrize(
    ("values", "axes", "more", "findings"),
    [
        (HOLED, ("x", "y"), "", {"PC403"}),
        (HOLED, ("x", "y"), 'mask = "nan"', set()),
        (HOLED, ("lat", "lon"), "", set()),
        (np.stack([HOLED + t for t in X]), ("t", "x", "y"), "", set()),
    ],
)
def test_the_default_fill_of_xarray_vouches_for_no_lone_frame(project, values, axes, more, findings):
    netcdf(project, values, axes)
    assert fired(project.check(RESULT + more)) == findings


def test_the_default_fill_of_xarray_vouches_for_no_sample(project):
    samples = np.stack([PLATE + step for step in X])
    samples[4] = HOLED
    netcdf(project, samples, ("sample", "x", "y"))
    assert the_check(project.check('[[dataset]]\npath = "r.nc"'), "PC451", "PC403").evidence["samples"] == [4]


def test_a_reference_that_blew_up_is_unusable(project):
    netcdf(project, PLATE, ("x", "y"))
    netcdf(project, HOLED, ("x", "y"), "old.nc")
    assert fired(project.check(RESULT + 'reference = "old.nc"')) == {"PC703", "PC004"}


@pytest.mark.parametrize(("gap", "findings"), [(X > 0.5, {"PC403"}), (X == 0.5, set()), (X < 0.2, set())])
def test_fill_values_may_not_end_a_series(project, gap, findings):
    netcdf(project, np.where(gap, np.nan, 300 + X), ("t",), _FillValue=-9999.0)
    assert fired(project.check(RESULT)) == findings


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("h,Q\n0.4,1.0016\n0.2,\n0.1,1.0001\n0.05,1.000025\n", 3),
        ("h,Q,P\n0.2,1.0004,diverged\n0.1,1.0001,diverged\n0.05,1.000025,diverged\n", 2),
        ("h,Q,P\n0.2,1.0004,3\n0.1,1.0001,failed\n0.05,1.000025,failed\n", 3),
    ],
)
def test_a_grid_that_gave_no_value_is_named(project, table, line):
    project.write("s.csv", table)
    assert the_check(project.check('[[study]]\npath = "s.csv"'), "PC001").location == ("s.csv", line)


def test_an_empty_known_output_needs_partial(project):
    project.write("m.py", "f = lambda x: {'y': x**2}")
    project.write("known.csv", "x,y\n1,1\n2,\n3,9\n")
    model = '[[model]]\npath = "m.py:f"\ndomain = { x = [0, 3] }\nreference.path = "known.csv"\n'
    report = project.check(model, select="PC7")
    assert not report.passed
    assert the_check(report, "PC703").location == ("known.csv", 3)
    assert not project.check(model + "reference.partial = true", select="PC7").findings


@pytest.mark.parametrize(("last", "findings"), [("Cl,", {"PC403"}), ("written by the solver,", set())])
def test_an_empty_last_quantity_is_no_remark(project, last, findings):
    project.write("r.csv", f"name,value\nCd,1\n{last}\n")
    assert fired(project.check('[[result]]\npath = "r.csv"')) == findings


def test_scalars_beside_fields_are_compared_but_not_the_solvers_records():
    fields = {"x": X, "T": 300 + X}
    known = {**fields, "Nu": 4.0, "wall_time": 3.0, "n_iter": 12, "final_residual": 1e-9}
    again = {**fields, "Nu": 4.0, "wall_time": 9.0, "n_iter": 30}
    assert not fired(check_result(again, reference=known))
    assert fired(check_result({**again, "Nu": 5.0}, reference=known)) == {"PC702"}
    assert fired(check_result(fields, reference=known)) == {"PC005"}


@pytest.mark.parametrize(
    ("new", "old", "unpaired"),
    [
        (["Re1", "Re3"], ["Re1", "Re2"], 1),
        (["Re1", "Re20"], ["gold_re-001", "gold_re-020"], 0),
        (["a-5", "a5"], ["a-5", "a5"], 0),
        (["copper", "steel"], ["brass", "steel"], 1),
    ],
)
def test_references_are_paired_by_name(project, new, old, unpaired):
    for level, (run, known) in enumerate(zip(new, old, strict=True)):
        project.write(f"new/{run}/T.csv", rod(level))
        project.write(f"old/{known}.csv", rod(level))
    report = project.check('[[result]]\npath = "new/*/T.csv"\nreference = "old/*.csv"')
    assert sum(check.passed for check in checks_of(report, "PC701")) == 2 - unpaired
    assert report.passed == (not unpaired)


@pytest.mark.parametrize("written", [[1], [1, 3]])
def test_a_run_that_wrote_nothing_is_missed(project, written):
    for number in written:
        project.write(f"run{number}/T.csv", rod(number))
    project.write("run_scripts/go.sh", "")
    sweep = '[[result]]\npath = "run*/T.csv"'
    assert not fired(project.check(sweep))
    project.write("run2/log", "Floating point exception")
    assert "run2/T.csv" in the_check(project.check(sweep), "PC001").message


def test_an_array_that_was_not_read_withholds_approval(project):
    np.savez(project.root / "r.npz", x=X, T=300 + X, p=X * np.nan + 1j)
    report = project.check('[[result]]\npath = "r.npz"\nbounds.T = [250, 400]')
    assert the_check(report, "PC403", "p").status == "not_run"
    assert "APPROVED" not in report.summary()
