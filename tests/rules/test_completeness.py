import numpy as np
import pytest

from pinneapple_check import check_model, check_result
from tests.support import fired, the_check

X = np.linspace(0, 1, 11)
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:aa\nsize 3\n"


def cooling(times=range(10), x=X):
    t = np.array(times, float)
    return {"t": t, "x": x, "u": np.outer(np.exp(-t / 9), 1 + x)}


def rod(level):
    return "x,T\n" + "".join(f"{x:g},{level + x:g}\n" for x in X)


def masked():
    values = np.ma.masked_array(cooling()["u"], False)
    values[:, 4] = np.ma.masked
    return {**cooling(), "u": values}


@pytest.mark.parametrize(
    "part",
    [cooling(range(2)), cooling(range(9)), cooling(range(5, 10)), cooling([0, 1, 2, 6, 7, 8, 9]),
     cooling(x=X[:7]), cooling(x=np.delete(X, [4, 5])), masked()],
    ids=["killed", "last frame", "late start", "hole in time", "short", "hole in space", "masked"],
)  # fmt: skip
def test_a_part_of_the_reference_is_not_the_whole(part):
    assert fired(check_result(part, reference=cooling())) == {"PC005"}
    assert not fired(check_result(part, reference={"path": cooling(), "partial": True}))


@pytest.mark.parametrize(
    "whole", [cooling(range(1, 10)), cooling(range(0, 10, 3)), cooling(x=X[::2]), cooling(x=X[1:] - 0.05)]
)
def test_a_coarser_result_is_whole(whole):
    assert not fired(check_result(whole, reference=cooling()))


def test_a_field_or_a_quantity_of_the_reference_is_missed():
    assert the_check(check_result(cooling(), reference={**cooling(), "v": cooling()["u"]}), "PC005", "v")
    assert fired(check_result({"Cd": 1.0}, reference={"path": {"Cd": 1.0, "Cl": 2.0}})) == {"PC005"}


def test_a_last_frame_that_is_cut_short(project):
    rows = [f"{t},{x},{t + x}" for t in range(4) for x in range(5)]
    project.write("a.csv", "\n".join(["t,x,u", *rows[:-2]]))
    assert the_check(project.check('[[result]]\npath = "a.csv"'), "PC005").value == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("name", "key", "found"),
    [("Re{}/r.csv", "", True), ("run_{}.csv", "", True), ("T{}.csv", "", True), ("step_{}.csv", "", False),
     ("step_{}.csv", "series = false", True), ("run_{}.csv", "series = true", False)],
)  # fmt: skip
def test_every_run_of_a_sweep_is_judged_and_so_is_a_named_file(project, name, key, found):
    for number, level in ((1, 900), (2, 300), (3, 300)):
        project.write(name.format(number), rod(level))
    report = project.check(f'[[result]]\npath = "{name.format("*")}"\nbounds.T = [250, 400]\n{key}')
    assert fired(report) == ({"PC401"} if found else set())
    assert fired(project.check(paths=[name.format(1)], cache=True)) == {"PC401"}
    assert not fired(project.check(paths=[name.format(2)], cache=True))


def table(axis, rows, step=0.1):
    return f"{axis},T\n" + "".join(f"{row * step:g},{300 + row}\n" for row in range(rows))


@pytest.mark.parametrize("axis", ["x", "t"])
@pytest.mark.parametrize(
    ("runs", "short"),
    [
        ([(11, 0.1), (7, 0.1), (11, 0.1)], ["Re1/T.csv: run"]),
        ([(11, 0.1), (10, 0.1), (11, 0.1), (3, 0.1), (11, 0.1)], ["Re1/T.csv: run", "Re3/T.csv: run"]),
        ([(11, 0.1), (6, 0.2), (11, 0.1)], []),
        ([(11, 0.1), (11, 0.05), (11, 0.1)], []),
        ([(5, 0.1), (8, 0.1), (11, 0.1)], []),
        ([(5, 0.1), (5, 0.1), (11, 0.1), (11, 0.1), (11, 0.1)], []),
    ],
    ids=["one-cut", "two-cut", "coarser", "smaller", "lengths", "two-lengths"],
)
def test_a_run_that_alone_ends_before_the_others_is_incomplete(project, axis, runs, short):
    for number, (rows, step) in enumerate(runs):
        project.write(f"Re{number}/T.csv", table(axis, rows, step))
    report = project.check('[[result]]\npath = "Re*/T.csv"\nbounds.T = [250, 400]')
    assert [(each.rule, each.subject) for each in report.findings] == [("PC005", name) for name in short]


def test_each_run_of_a_sweep_meets_its_own_reference(project):
    for number in (1, 2):
        project.write(f"new/Re{number}.csv", rod(2))
        project.write(f"old/Re{number}.csv", rod(number))
    report = project.check('[[result]]\npath = "new/*.csv"\nreference = "old/*.csv"')
    assert the_check(report, "PC701", "new/Re1.csv: T").is_finding
    assert the_check(report, "PC701", "new/Re2.csv: T").passed


@pytest.mark.parametrize(("text", "cure"), [(POINTER, "git lfs pull"), ("", "it is empty")])
@pytest.mark.parametrize(
    "file", ["result a.csv", "result a.vtu", "result a.npz", "result a.nc", "result a.xdmf", "result a.vtk",
             "dataset a.h5", "dataset a.csv", "study a.csv", "model a.onnx"],
)  # fmt: skip
def test_a_file_without_data_says_so(project, file, text, cure):
    kind, name = file.split()
    project.write(name, text)
    assert cure in the_check(project.check(f'[[{kind}]]\npath = "{name}"'), "PC001").message


def test_a_models_table_is_measured_by_its_variation_or_as_declared():
    s = np.linspace(0, 6.3, 200)

    def judged(model, known, **keys):
        reference = {"path": {"s": s, "v": known}, **keys}
        return the_check(check_model(model, outputs="v", domain={"s": (0, 7)}, reference=reference), "PC702")

    assert judged(lambda s: 101325 - np.sin(s), 101325 + np.sin(s)).is_finding
    assert judged(lambda s: (101325 + np.sin(s) / 9).astype("f4"), 101325 + np.sin(s) / 9).passed
    norm = judged(lambda s: np.sin(s) + 1e-4, np.sin(s), rel_l2=1e-3)
    assert norm.passed and norm.value == pytest.approx(1e-4 / np.sqrt(np.mean(np.sin(s) ** 2)))


def test_an_overflow_is_not_passed_over_like_an_empty_cell(project):
    project.write("a.csv", "h,v\n1,1.01\n2,1.04\n4,1.16\n8,********\n")
    assert "overflowed" in the_check(project.check('[[study]]\npath = "a.csv"'), "PC001").message
    report = check_model(lambda h: 1 + h * h / 100, inputs="h", outputs="v", reference="a.csv")
    assert "PC004" in fired(report)
