import h5py
import numpy as np
import pytest

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers import read_result
from pinneapple_check.readers.formats import named_files
from tests.readers.placing import assert_placed, linear

POINTS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
TRIANGLES = np.array([[0, 1, 2], [0, 2, 3]])


def item(values):
    values = np.asarray(values)
    shape, text = (" ".join(map(str, each)) for each in (values.shape, values.ravel()))
    return f'<DataItem Dimensions="{shape}">{text}</DataItem>'


def write(path, body):
    path.write_text(f'<Xdmf xmlns:xi="http://www.w3.org/2001/XInclude"><Domain>{body}</Domain></Xdmf>')
    return path


def test_a_series_of_meshio(project):
    meshio = pytest.importorskip("meshio")
    with meshio.xdmf.TimeSeriesWriter("run.xdmf") as writer:
        writer.write_points_cells(POINTS, [("triangle", TRIANGLES)])
        for time in (0.0, 0.5):
            writer.write_data(time, point_data={"T": linear(*POINTS.T, time)})
    result = read_result("run.xdmf")
    assert result.times == [0.0, 0.5]
    assert_placed(result.frames[1], "T", lambda x, y, _: linear(x, y, 0.5))
    assert result.frames[0].geometry is result.frames[1].geometry
    assert named_files(project.root / "run.xdmf") == [project.root / "run.h5"]


def test_one_collection_for_each_field_gives_one_frame(tmp_path):
    mesh = (
        f'<Grid Name="mesh" GridType="Uniform"><Topology TopologyType="Triangle">{item(TRIANGLES)}</Topology>'
        f'<Geometry GeometryType="XY">{item(POINTS)}</Geometry></Grid>'
    )
    pointer = "xpointer(/Xdmf/Domain/Grid[@GridType='Uniform'][1]/*[self::Topology or self::Geometry])"
    collections = (
        f'<Grid GridType="Collection" CollectionType="Temporal"><Grid><xi:include xpointer="{pointer}"/>'
        f'<Time Value="2"/><Attribute Name="{name}">{item(linear(*POINTS.T, 0)[:, None])}</Attribute>'
        "</Grid></Grid>"
        for name in "Tp"
    )
    result = read_result(write(tmp_path / "run.xdmf", mesh + "".join(collections)))
    assert (result.times, len(result.frames[0].geometry.points)) == ([2.0], 4)
    for name in "Tp":
        assert_placed(result.frames[0], name, linear)


@pytest.mark.parametrize("kind", ["3DCoRectMesh", "3DRectMesh", "3DSMesh"])
def test_structured_grids_agree_with_vtk(tmp_path, kind):
    x, y, z = 1 + 0.5 * np.arange(4), 2 + 0.25 * np.arange(3), 3 + 2.0 * np.arange(2)
    places = np.meshgrid(z, y, x, indexing="ij")[::-1]
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["T"] = linear(*places)
    geometry = {
        "3DCoRectMesh": ("ORIGIN_DXDYDZ", [[3, 2, 1], [2, 0.25, 0.5]]),
        "3DRectMesh": ("VXVYVZ", [x, y, z]),
        "3DSMesh": ("X_Y_Z", places),
    }[kind]
    path = write(
        tmp_path / "grid.xmf",
        f'<Grid><Topology TopologyType="{kind}" Dimensions="2 3 4"/>'
        f'<Geometry GeometryType="{geometry[0]}">{"".join(map(item, geometry[1]))}</Geometry>'
        '<Attribute Name="T"><DataItem Dimensions="2 3 4" Format="HDF" Precision="8">data.h5:/T'
        "</DataItem></Attribute></Grid>",
    )
    assert_placed(read_result(path).frames[0], "T", linear)
    reader = pytest.importorskip("vtkmodules.vtkIOXdmf2").vtkXdmfReader()
    reader.SetFileName(str(path))
    reader.Update()
    assert reader.GetOutputDataObject(0).GetBounds() == (1, 2.5, 2, 2.5, 3, 5)


def test_a_missing_array_file_is_named(tmp_path):
    heavy = '<DataItem Format="HDF" Dimensions="2 3">gone.h5:/cells</DataItem>'
    geometry = f'<Geometry Type="XY">{item(POINTS)}</Geometry>'
    body = f'<Grid><Topology Type="Triangle">{heavy}</Topology>{geometry}</Grid>'
    with pytest.raises(Unreadable, match=r"cannot read gone\.h5"):
        read_result(write(tmp_path / "run.xdmf", body)).frames[0]
