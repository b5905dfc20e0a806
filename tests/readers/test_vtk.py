import itertools
import re

import numpy as np
import pytest

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.geometry import Grid
from pinneapple_check.readers import Layout, read_result
from pinneapple_check.readers.formats import named_files
from pinneapple_check.readers.vtk import encoding
from tests.readers import vtk_files as files
from tests.readers.placing import assert_placed, linear

MODES = [
    ("SetDataModeToBinary",),
    ("SetDataModeToAppended",),
    ("SetDataModeToAppended", "EncodeAppendedDataOff"),
]
ENCODINGS = [
    (*mode, f"SetCompressorTypeTo{compressor}", f"SetHeaderTypeTo{header}", f"SetByteOrderTo{order}Endian")
    for mode, compressor, (header, order) in itertools.product(
        MODES, ("None", "ZLib", "LZMA"), (("UInt32", "Little"), ("UInt64", "Big"))
    )
]
DATA_SETS = {
    "mixed.vtu": files.mixed_mesh,
    "polyhedra.vtu": lambda: files.mixed_mesh(polyhedron=True),
    "surface.vtp": files.surface,
    "points.vti": files.image,
    "cells.vti": lambda: files.image(["cells"]),
    "both.vti": lambda: files.image(["points", "cells"]),
    "points.vtr": files.rectilinear,
    "cells.vtr": lambda: files.rectilinear(["cells"]),
    "bent.vts": files.curvilinear,
}


def check_frame(path):
    frame = read_result(path).frames[-1]
    assert frame.fields
    for name in frame.fields:
        assert_placed(frame, name, (lambda *place: np.column_stack(place)) if name == "U" else linear)
    return frame


@pytest.mark.parametrize("settings", [("SetDataModeToAscii",), *ENCODINGS], ids=" ".join)
def test_every_encoding(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(encoding, "KEPT_BYTES", 0)
    frame = check_frame(files.write(files.mixed_mesh(), tmp_path / "mesh.vtu", *settings))
    assert [(block.kind, len(block.nodes)) for block in frame.geometry.blocks] == [
        ("tetra", 2),
        ("hexahedron", 1),
        ("pyramid", 1),
    ]
    assert frame.fields["U"].values.dtype == np.float32


@pytest.mark.parametrize("name", DATA_SETS)
def test_every_kind_of_data_set(tmp_path, name):
    frame = check_frame(files.write(DATA_SETS[name](), tmp_path / name))
    assert isinstance(frame.geometry, Grid) == name.startswith(("points", "cells"))
    assert (getattr(frame.geometry, "centering", None) == "cell") == name.startswith("cells")


@pytest.mark.parametrize("name", DATA_SETS)
@pytest.mark.parametrize("form", ["ASCII", "Binary"])
@pytest.mark.parametrize("version", [42, 51])
def test_legacy_files(tmp_path, name, form, version):
    check_frame(
        files.write(
            DATA_SETS[name](), tmp_path / "old.vtk", f"SetFileTypeTo{form}", f"SetFileVersion {version}"
        )
    )


@pytest.mark.parametrize("name", ["points.vti", "cells.vtr", "bent.vts", "mixed.vtu", "surface.vtp"])
def test_pieces_in_several_files_with_ghosts(tmp_path, name):
    from vtkmodules import vtkIOParallelXML
    from vtkmodules.vtkFiltersParallel import vtkExtractPolyDataPiece, vtkExtractUnstructuredGridPiece

    data, path = DATA_SETS[name](), tmp_path / name.replace(".", ".p")
    writer = getattr(vtkIOParallelXML, f"vtkXMLP{data.GetClassName().removeprefix('vtk')}Writer")()
    splitters = {"mixed.vtu": vtkExtractUnstructuredGridPiece, "surface.vtp": vtkExtractPolyDataPiece}
    if name in splitters:
        splitter = splitters[name]()
        splitter.SetInputData(data)
        writer.SetInputConnection(splitter.GetOutputPort())
    else:
        writer.SetInputData(data)
    writer.SetFileName(str(path))
    writer.SetNumberOfPieces(2)
    writer.SetEndPiece(1)
    writer.SetGhostLevel(1)
    writer.Write()
    frame = check_frame(path)
    assert len(named_files(path)) == 2
    if "C" in frame.fields:
        assert frame.fields["C"].values.size == data.GetNumberOfCells()


@pytest.mark.parametrize("on", ["points", "cells"])
def test_pieces_of_a_lattice_are_laid_side_by_side(tmp_path, on):
    for name, extent in {"a.vti": (0, 2, 0, 3, 0, 2), "b.vti": (2, 5, 0, 3, 0, 2)}.items():
        files.write(files.image([on], extent), tmp_path / name)
    (path := tmp_path / "all.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 5 0 3 0 2">'
        '<Piece Source="b.vti"/><Piece Source="a.vti"/></PImageData></VTKFile>'
    )
    assert check_frame(path).geometry.shape == ((3, 4, 6) if on == "points" else (2, 3, 5))


def test_a_turned_image_keeps_its_places(tmp_path):
    data = files.image([])
    data.SetDirectionMatrix(0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1)
    check_frame(files.write(files.with_fields(data), tmp_path / "turned.vti"))


def test_blanked_values_are_absent(tmp_path):
    data = files.image()
    data.BlankPoint(3)
    field = read_result(files.write(data, tmp_path / "hole.vti")).frames[0].fields["T"]
    assert (
        np.flatnonzero(field.filled(slice(None))).tolist()
        == np.flatnonzero(np.isnan(field.values)).tolist()
        == [3]
    )


def test_time_and_units_come_from_the_file(tmp_path):
    data = files.mixed_mesh()
    files.attach(data.GetFieldData(), "TimeValue", np.array([2.5]))
    files.attach(data.GetPointData(), "p [kPa]", np.ones(11))
    array = data.GetPointData().GetArray("T")
    array.GetInformation().Set(array.UNITS_LABEL(), "K")
    for mode in ("Ascii", "Binary", "Appended"):
        result = read_result(files.write(data, tmp_path / "mesh.vtu", f"SetDataModeTo{mode}"))
        assert result.times == [2.5]
        assert {name: field.unit for name, field in result.frames[0].fields.items()} == {
            "T": "K",
            "U": None,
            "p": "kPa",
            "C": None,
        }


def test_a_series_is_sorted_and_shares_its_mesh(tmp_path):
    for step in (1, 2, 10):
        files.write(files.mixed_mesh(), tmp_path / f"step {step}.vtu")
    entries = "".join(f'<DataSet timestep="{step / 10}" file="step {step}.vtu"/>' for step in (10, 1, 2))
    (path := tmp_path / "run.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    )
    result = read_result(path, Layout(time=0.2))
    assert (result.times, list(result.selected)) == ([0.1, 0.2, 1.0], [1])
    assert result.frames[0].geometry is result.frames[2].geometry
    (tmp_path / "step 10.vtu").unlink()
    with pytest.raises(Unreadable, match=r"step 10\.vtu: No such file"):
        read_result(path).frames[-1]


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.vtu", {}), ("a.vtu", {"compression": None}), ("a.vtu", {"compression": "lzma"}),
     ("a.vtu", {"binary": False}), ("a.vtk", {}), ("a.vtk", {"binary": False}), ("a.xdmf", {}),
     ("a.xdmf", {"data_format": "XML"}), ("a.xdmf", {"data_format": "Binary"})],
)  # fmt: skip
@pytest.mark.parametrize("kinds", [1, 2])
def test_files_of_meshio(tmp_path, name, options, kinds):
    meshio = pytest.importorskip("meshio")
    points = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0.5, 0], [0.5, 2, 0]], float)
    cells = [("triangle", np.array([[1, 4, 2], [3, 2, 5]])), ("quad", np.array([[0, 1, 2, 3]]))][:kinds]
    centres = [files.temperature(points[nodes].mean(axis=1)) for _, nodes in cells]
    meshio.Mesh(points, cells, {"T": files.temperature(points)}, {"C": centres}).write(
        tmp_path / name, **options
    )
    frame = check_frame(tmp_path / name)
    assert (frame.geometry.axes, set(frame.fields)) == (("x", "y"), {"T", "C"})


def test_polyhedra_in_the_older_face_stream(tmp_path):
    meshio = pytest.importorskip("meshio")
    points = np.array(files.CUBE, float)
    cells = [("polyhedron8", [[np.array(face) for face in files.CUBE_FACES]] * 2)]
    meshio.Mesh(points, cells, cell_data={"C": [np.full(2, 355.5)]}).write(tmp_path / "a.vtu")
    assert len(check_frame(tmp_path / "a.vtu").geometry.polyhedra.cell_faces) == 12


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            'NumberOfPoints="11"',
            'NumberOfPoints="99999999999"',
            "promises 99,999,999,999 points and holds 11",
        ),
        ('NumberOfCells="4"', 'NumberOfCells="5"', "promises 5 cells"),
        ("1 9 2 5", "1 90 2 5", "names point 90, and there are 11"),
        ("10 12 14 10", "10 10 14 10", "tetra with 8 nodes"),
        ("300 301", "300", "'T' has 10 values for 11 points"),
        ("300 301", "300 ***", "'T' holds text"),
    ],
)
def test_an_inconsistent_file_names_the_cause(tmp_path, old, new, cause):
    path = files.write(files.mixed_mesh(), tmp_path / "mesh.vtu", "SetDataModeToAscii")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Unreadable, match=re.escape(cause)):
        read_result(path).frames[0]


def test_a_block_may_not_claim_or_unpack_to_any_size(tmp_path):
    import zlib

    def read(claimed, held):
        block = zlib.compress(bytes(held))
        head = (
            '<VTKFile type="ImageData" header_type="UInt64" compressor="vtkZLibDataCompressor">'
            '<ImageData WholeExtent="0 1 0 0 0 0"><Piece Extent="0 1 0 0 0 0"><PointData>'
            '<DataArray type="Float64" Name="T" format="appended" offset="0"/>'
            "</PointData></Piece></ImageData>"
            '<AppendedData encoding="raw">_'
        )
        (path := tmp_path / "a.vti").write_bytes(
            head.encode() + np.array([1, claimed, 0, len(block)], "<u8").tobytes() + block
        )
        return read_result(path).frames[0].fields["T"].values

    assert read(16, 16).tolist() == [0, 0]
    with pytest.raises(Unreadable, match="claims 8,589,934,592 bytes"):
        read(2**33, 16)
    with pytest.raises(Unreadable, match="does not unpack to its stated size"):
        read(16, 10**6)


def test_lz4(tmp_path):
    path = files.write(files.mixed_mesh(), tmp_path / "a.vtu", "SetCompressorTypeToLZ4")
    assert_placed(read_result(path).frames[0], "T", linear)
