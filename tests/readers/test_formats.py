"""The formats that other libraries read for us, and Tecplot."""

import os
import time

import numpy as np
import openpyxl
import pytest

from pinneapple_check import check_result, extras, run
from pinneapple_check.errors import Unreadable
from pinneapple_check.readers import Layout, isolation, read_result
from pinneapple_check.readers.formats import FORMATS, named_files
from pinneapple_check.records import Status
from tests.readers import solver_files, vtk_files
from tests.readers.placing import assert_placed, linear
from tests.readers.solver_files import WRITERS
from tests.readers.test_damage import damaged
from tests.support import ROOT, the_check


def written(folder, name):
    WRITERS[name](path := folder / name)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_every_value_lies_where_it_was_written(project, name):
    result = read_result(written(project.root, name))
    assert_placed(result.frames[-1], "T", linear)
    report = run(isolate=False, cache=False)
    assert ([each.name for each in report.targets], report.findings) == ([name], [])


@pytest.mark.parametrize("name", ["plate.e", "plate.cgns", "plate.case", "text.msh", "plate.med"])
def test_a_condition_names_a_set(tmp_path, name):
    path = written(tmp_path, name)
    mesh = read_result(path).frames[-1].geometry
    assert np.allclose(mesh.points[mesh.point_sets["left"]], [[0, y] for y in solver_files.Y])
    assert len(mesh.cell_sets["plate" if "cgns" in name else "steel"]) == len(solver_files.QUADS)
    for value, status in (("300 + 10*y", Status.PASS), ("301 + 10*y", Status.FAIL)):
        assert the_check(check_result(path, bc={"left": {"T": value}}), "PC201").status is status


@pytest.mark.parametrize("name", ["plate.e", "text.msh", "binary.msh"])
def test_times(tmp_path, name):
    result = read_result(written(tmp_path, name), Layout(time=0))
    assert (result.times, result.selected) == ([0, 0.5], [0])
    assert_placed(result.frames[0], "T", lambda *place: linear(*place) - 100)


def test_a_case_stands_for_its_files(tmp_path):
    assert [each.name for each in named_files(written(tmp_path, "plate.case"))] == ["plate.geo", "plate.scl"]


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "plate.zarr"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path = written(tmp_path, name)
    cut = path.with_suffix(".scl") if name == "plate.case" else path
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 9 // 10])
    assert [each.rule for each in check_result(path).findings] == ["PC001"]


@pytest.mark.parametrize(
    "name", ["plate.e", "plate.dat", "text.msh", "plate.mat", "plate.xlsx", "plate.vtu.series"]
)
def test_random_damage_is_a_finding_and_never_an_internal_error(tmp_path, name):
    data, random = written(tmp_path, name).read_bytes(), np.random.default_rng(0)
    refused = 0
    for index in range(12):
        (copy := tmp_path / f"{index}{name}").write_bytes(damaged(data, random))
        report = check_result(copy, equation="lap(T) = 0", select=["PC0", "PC301", "PC4"])
        assert not report.errors
        refused += any(each.rule == "PC001" for each in report.findings)
    assert refused


def crash(path):
    os.abort()


def hang(path):
    time.sleep(60)


@pytest.mark.parametrize(("parser", "cause"), [(crash, "crashed"), (hang, "took over")])
def test_a_parser_that_crashes_or_hangs_costs_one_file(tmp_path, monkeypatch, parser, cause):
    path = written(tmp_path, "plate.mat")
    with monkeypatch.context() as patch, pytest.raises(Unreadable, match=cause):
        patch.setattr(isolation, "SECONDS", 0.3 if parser is hang else 60)
        isolation.isolated(parser, path)
    assert_placed(read_result(path).frames[0], "T", linear)


def test_a_missing_extra_is_named(project, monkeypatch):
    written(project.root, "plate.e")
    monkeypatch.setattr(extras.importlib.util, "find_spec", lambda name: None)
    assert "'vtk' extra" in the_check(run(isolate=False, cache=False), "PC006").message


def test_a_firm_s_tables_are_no_results(project, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT", "1")
    rows = [
        ["Region", "Revenue (USD)", "Margin (%)", "Wait (min)"],
        ["North", 1.5, 12, 3],
        ["South", None, 9, 4],
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("sales.xlsx")
    solver_files.pandas.DataFrame(rows[1:], columns=rows[0]).to_parquet("sales.parquet")
    project.write("sales.csv", "\n".join(",".join(str(cell or "") for cell in row) for row in rows))
    project.write("locked.xlsx", "not a workbook")
    assert not run(paths=["sales.xlsx", "sales.parquet", "sales.csv", "locked.xlsx"], isolate=False).checks


def test_every_sheet_of_a_workbook_is_judged(tmp_path):
    book = openpyxl.load_workbook(path := written(tmp_path, "plate.xlsx"))
    sheet = book.create_sheet("Second")
    for row in (["x", "T (K)"], [0, 300], [1, -5]):
        sheet.append(row)
    book.save(path)
    assert [(each.rule, each.subject) for each in check_result(path).findings] == [("PC402", "T @ Second")]


ZONES = """TITLE = "plate"
VARIABLES = "X [mm]", "Y [mm]"
"T [K]" "C"
ZONE T="first", I=3, J=2, DATAPACKING=BLOCK, SOLUTIONTIME=1
 VARLOCATION=([4]=CELLCENTERED)
 AUXDATA note="a"
0 1 2 0 1 2
3*0 3*1
6*0
0 0
ZONE I=3 J=2 DATAPACKING=BLOCK SOLUTIONTIME=2 VARLOCATION=([4]=CELLCENTERED) VARSHARELIST=([1-2]=1)
300, 301, 302, 310, 311, 3.12D2
305.5 306.5
"""


def test_tecplot_zones_in_time(project):
    result = read_result(project.write("a.plt", ZONES))
    assert (result.times, result.coordinate_units["x"], result.frames[1].fields["T"].unit) == (
        [1, 2],
        "mm",
        "K",
    )
    for name in "TC":
        assert_placed(result.frames[1], name, linear)


def test_a_tecplot_history_is_a_table(project):
    result = read_result(project.write("history.dat", 'VARIABLES = "Time","CD"\n0, 1.5\n1, 1.25\n'))
    assert result.history["CD"].values.tolist() == [1.5, 1.25]


def test_a_finding_names_the_block_s_own_file(project):
    for name, shift in (("a", np.nan), ("b", 0)):
        mesh = vtk_files.mixed_mesh()
        vtk_files.attach(mesh.GetCellData(), "p", np.arange(4.0) + np.array([0, shift, 0, 0]))
        vtk_files.write(mesh, project.root / f"{name}.vtu")
    blocks = '<DataSet index="0" file="a.vtu"/><DataSet index="1" file="b.vtu"/>'
    path = project.write("m.vtm", f"<VTKFile><vtkMultiBlockDataSet>{blocks}</vtkMultiBlockDataSet></VTKFile>")
    assert the_check(check_result(path), "PC403").location.path.endswith("a.vtu")


def test_several_times_in_one_vtk_file(tmp_path):
    writer, image = vtk_files.vtkIOXML.vtkXMLImageDataWriter(), vtk_files.image()
    writer.SetFileName(str(path := tmp_path / "a.vti"))
    writer.SetInputData(image)
    writer.SetNumberOfTimeSteps(2)
    writer.Start()
    writer.WriteNextTime(0.25)
    image.GetPointData().GetArray("T").Fill(7)
    image.GetPointData().GetArray("T").Modified()
    image.GetPointData().Modified()
    writer.WriteNextTime(0.5)
    writer.Stop()
    result = read_result(path)
    assert (result.times, list(result.frames[1].fields)) == ([0.25, 0.5], ["T", "U"])
    assert_placed(result.frames[0], "T", linear)
    assert (result.frames[1].fields["T"].values == 7).all()


def test_xdmf_tags_and_values_on_edges(project):
    points = '<Geometry GeometryType="XY"><DataItem Dimensions="4 2">0 0 1 0 1 1 0 1</DataItem></Geometry>'

    def grid(kind, nodes, size, attributes):
        cells = f'<DataItem NumberType="Int" Dimensions="2 {size}">{nodes}</DataItem>'
        topology = f'<Topology TopologyType="{kind}" NodesPerElement="{size}">{cells}</Topology>'
        return f"<Grid>{topology}{points}{attributes}</Grid>"

    def values(name, centre, text, kind="Float"):
        item = f'<DataItem NumberType="{kind}">{text}</DataItem>'
        return f'<Attribute Name="{name}" Center="{centre}">{item}</Attribute>'

    grids = (
        grid(
            "Triangle", "0 1 2 0 2 3", 3, values("T", "Node", "1 2 2 1") + values("q", "Edge", "1 2 nan 4 5")
        ),
        grid("PolyLine", "3 0 1 2", 2, values("facets", "Cell", "5 6", "Int")),
        grid("Triangle", "0 2 3 0 1 2", 3, values("cells", "Cell", "1 2", "Int")),
    )
    path = project.write("a.xdmf", f"<Xdmf><Domain>{''.join(grids)}</Domain></Xdmf>")
    assert {n: each.tolist() for n, each in read_result(path).frames[0].geometry.cell_sets.items()} == {
        "1": [1],
        "2": [0],
    }
    report = check_result(path, bc={"5": {"T": 1}, "6": {"T": 1}})
    assert [each.rule for each in report.findings] == ["PC201", "PC403"]


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(path := tmp_path / "a.csv")
    with pytest.raises(Unreadable, match="pipe"):
        read_result(path)


def test_the_manual_lists_every_suffix():
    listed = (ROOT / "docs/formats.md").read_text().replace("`", " ").split()
    assert not {suffix for each in FORMATS for suffix in each.suffixes.split()} - {*listed, "*"}


@pytest.mark.parametrize(
    ("text", "is_result"),
    [
        ("region,volume,density\nEU,10,4\nUS,,5\n", False),
        ("name,Time (h),Rate\nAnn,3,40\nBob,,30\n", False),
        ("term,t,p\na,2.1,0.04\nb,NA,NA\n", False),
        ("year,q1,q2\n2020,1,2\n2021,3,\n", False),
        ("case,Time (s),lift\na,3,40\nb,4,\n", True),
        ("case,lift\na,0.12345678\nb,\n", True),
        ("Re,lift\n100,2\n200,\n", True),
    ],
)
def test_a_hook_needs_a_sign_of_physics_in_a_table(project, monkeypatch, text, is_result):
    monkeypatch.setenv("PRE_COMMIT", "1")
    project.write("table.csv", text)
    assert bool(run(paths=["table.csv"], isolate=False, cache=False).findings) is is_result
