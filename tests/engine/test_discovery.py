import pickle

import h5py
import numpy as np
import pytest

from pinneapple_check.engine.discovery import discover
from tests.support import checks_of, fired

VTU = """
    <VTKFile type="ImageData"><ImageData WholeExtent="0 1 0 0 0 0"><Piece Extent="0 1 0 0 0 0"><PointData>
    <DataArray type="Float64" Name="T" format="ascii">1 {}</DataArray>
    </PointData></Piece></ImageData></VTKFile>
"""
PVD = '<VTKFile><Collection><DataSet timestep="0" file="steps/a.vti"/></Collection></VTKFile>'


def found(project, path=".", excluded=lambda path: False):
    return sorted(
        (each.kind, each.path.relative_to(project.root).as_posix())
        for each in discover(project.root / path, excluded)
    )


def test_pieces_environments_and_excluded_folders_are_passed_over(project):
    project.write("run.pvd", PVD)
    project.write("env/pyvenv.cfg", "")
    for folder in ("steps", ".cache", "env/lib", "scratch", "other"):
        project.write(f"{folder}/a.vti", VTU.format(2))
    (project.root / "model.pkl").write_bytes(pickle.dumps([]))
    expected = [("artefact", "model.pkl"), ("result", "other/a.vti"), ("result", "run.pvd")]
    assert found(project, excluded=lambda path: path.name == "scratch") == expected
    assert found(project, "steps/a.vti") == [("result", "steps/a.vti")]


def test_ordinary_files_are_no_results(project):
    project.write("people.csv", "name,age,time\nAda,36,NaN\nAlan,41,3\n")
    project.write("ragged.csv", "a,b\n1,2,3\n4\n5,6\n")
    project.write("empty.csv", "")
    project.write("notes.txt", "1 apple\n2 pears\n")
    project.write("figure.plt", "set terminal png\nplot 'a.dat'\n")
    np.savez("weights.npz", W1=np.full((3, 3), np.nan), b1=np.ones(3))
    np.save("labels.npy", np.array(["a", None]))
    with h5py.File("keras.h5", "w") as file:
        file["dense/kernel:0"] = np.ones((3, 3))
    assert found(project) == []
    assert found(project, "weights.npz") == [("result", "weights.npz")]


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:aa\nsize 3\n"
UNREADABLE = {
    "pointer.vtu": POINTER,
    "pointer.onnx": POINTER,
    "empty.npz": "",
    "text.npz": "no archive",
    "job.odb": "binary",
    "wall.xy": '(title "Static Pressure")\n(labels "Position" "Static Pressure")\n',
    "broken.csv": "x,T\n0,300\n1,3O1\n2,302\n",
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_cannot_be_read_is_named_in_a_folder_and_an_error_when_named(project, name):
    project.write("good.csv", "x,T\n0,300\n1,301\n")
    project.write(name, UNREADABLE[name])
    report = project.check()
    assert [(check.rule, check.subject) for check in report.findings] == [("PC006", name)]
    assert report.exit_status() == 0
    assert fired(project.check(paths=[name])) == {"PC001"}


def test_a_commit_with_no_physics_is_quiet(project):
    project.write("prices.csv", "item,price,stock\nbolt,0.25,\nnut,0.10,7\n")
    project.write("logo.png", POINTER)
    project.write("notes.txt", "")
    report = project.check(paths=["prices.csv", "logo.png", "notes.txt"])
    assert (report.checks, report.exit_status()) == ([], 0)


def test_a_named_result_is_judged_though_no_target_reads_it(project):
    project.write("good.csv", "x,T\n0,300\n1,301\n")
    project.write("cases.csv", "case,Cd\nbase,0.31\nwide,nan\n")
    assert fired(project.check('[[result]]\npath = "good.csv"')) == set()
    assert fired(project.check(paths=["cases.csv"])) == {"PC403"}


def test_linked_folders_are_followed_once(project, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    (scratch / "r.csv").write_text("x,T\n0,300\n1,nan\n")
    (scratch / "back").symlink_to(project.root)
    project.write("own/r.csv", "x,T\n0,300\n1,301\n")
    for name, folder in {"runs": scratch, "twice": scratch, "alias": project.root / "own"}.items():
        (project.root / name).symlink_to(folder)
    (project.root / "gone.vtu").symlink_to("nowhere.vtu")
    assert found(project) == [("result", "own/r.csv"), ("result", "runs/r.csv"), ("unread", "gone.vtu")]


def test_results_of_every_kind_are_found_and_judged(project):
    project.write("line.csv", "x,T\n0,300\n1,nan\n")
    np.savez("grid.npz", x=np.arange(3.0), c=np.ones(3))
    whole = (project.root / "grid.npz").read_bytes()
    (project.root / "cut.npz").write_bytes(whole[: len(whole) // 2])
    report = project.check()
    assert fired(report) == {"PC001", "PC403"}
    assert {check.target: check.passed for check in checks_of(report, "PC403")} == {
        "grid.npz": True,
        "line.csv": False,
    }


def test_a_changed_piece_picks_its_series(project):
    project.write("run.pvd", PVD)
    project.write("steps/a.vti", VTU.format("inf"))
    assert fired(project.check('[[result]]\npath = "run.pvd"', paths=["steps/a.vti"])) == {"PC403"}


def test_another_package_can_add_a_reader(project, monkeypatch):
    from pinneapple_check.readers.formats import plugins

    project.write("site/lines-1.dist-info/METADATA", "Name: lines\nVersion: 1\n")
    project.write(
        "site/lines-1.dist-info/entry_points.txt", "[pinneapple_check.readers]\nlines = lines_reader:read\n"
    )
    project.write(
        "site/lines_reader.py",
        """
        import numpy as np
        from pinneapple_check.readers import read_result

        def read(path, layout):
            return read_result({"u": np.loadtxt(path)}, layout)
        """,
    )
    project.write("a.lines", "1\nnan\n")
    monkeypatch.syspath_prepend(project.root / "site")
    plugins.cache_clear()
    try:
        assert fired(project.check()) == {"PC403"}
    finally:
        plugins.cache_clear()
